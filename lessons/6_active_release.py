"""Lesson 6. Active release. Open it with `privgame lessons 6`."""

import marimo

__generated_with = "0.26.1"
app = marimo.App(app_title="6. Active release")


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    # 6. Active release

    A fitness app should learn whether its wearer is sitting or walking, but not whether they are
    ill. Each minute the watch sends one noisy bit, from its motion sensor or its pulse sensor.
    The pulse says more about both. The app remembers every bit, so it is also the adversary. Which
    sensor should the watch use next, and when should it stop?

    This is the problem of Erdemir, Dragotti and Gündüz, *Active Privacy-utility Trade-off Against a
    Hypothesis Testing Adversary*. Our numbers are made up.
    """)


@app.cell
def _():
    import marimo as mo

    import privgame as pg
    from privgame import lessons

    return lessons, mo, pg


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## The model

    Two things are fixed and unknown: a **secret** $s$, healthy or ill, and a **useful** value $u$,
    sitting or walking. At each step the watch chooses a **mechanism** $a$, which here is a sensor.
    It sends the bit $z$ with probability $q(z \mid a, s, u)$, called the **likelihood**. The app
    sees both the choice and the bit.
    """)


@app.cell
def _(lessons, pg):
    import numpy as _np

    chance_of_one = _np.array(  # the chance that the bit is 1, when sitting and when walking
        [
            [[0.30, 0.60], [0.40, 0.70]],  # motion: healthy, and ill
            [[0.05, 0.60], [0.40, 0.95]],  # pulse: healthy, and ill
        ]
    )
    watch_model = pg.active.Model(
        prior=_np.full((2, 2), 0.25),  # At first, all four cases are equally likely.
        likelihood=_np.stack([1 - chance_of_one, chance_of_one], axis=-1),
        secrets=["healthy", "ill"],
        useful=["sitting", "walking"],
        mechanisms=["motion", "pulse"],
    )
    lessons.labelled(
        chance_of_one.reshape(2, 4).T,
        rows=[f"{s}, {u}" for s in watch_model.secrets for u in watch_model.useful],
        columns=["motion sends 1", "pulse sends 1"],
    )
    return chance_of_one, watch_model


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## What the app believes

    The app's **belief** $\beta(s, u)$ is the probability that it gives to each of the four cases.
    After each bit it applies **Bayes' rule**: multiply each case by the likelihood of that bit, and
    scale the results to sum to 1.

    $$\beta'(s, u) = \frac{\beta(s, u) \, q(z \mid a, s, u)}
    {\sum_{s', u'} \beta(s', u') \, q(z \mid a, s', u')}.$$

    This is its belief after the pulse sensor has sent a single 1.
    """)


@app.cell
def _(lessons, watch_model):
    lessons.labelled(
        watch_model.update(watch_model.prior, "pulse", 1),
        rows=watch_model.secrets,
        columns=watch_model.useful,
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    Its **confidence** in the secret is the probability of its best guess, which is the largest row
    sum of that table. Its confidence in the useful value is the largest column sum.

    One run of the watch is an **episode**. It ends when the confidence in the secret reaches a
    **limit**, or after a number of steps called the **horizon**, which for us is 8. The user is
    then paid the confidence in the useful value, and the mean of that payment is the **utility**.

    ## Choosing the sensor

    The belief is all that matters about the past, so it is the state. Let $V_t(\beta)$ be the best
    utility from the belief $\beta$ at step $t$. Where the episode ends, it is the payment.
    Elsewhere it obeys a Bellman equation, as in lesson 4:

    $$V_t(\beta) = \max_a \sum_z \Pr(z \mid \beta, a) \, V_{t+1}(\beta').$$

    $\Pr(z \mid \beta, a)$ is the chance of the bit, which is the denominator in Bayes' rule.
    Working from the last step back to the first is called **backward induction**, and is exact.

    Follow the best policy through some episodes, for a wearer who is in fact ill and walking. Under
    each step stand the sensor that it chose and the bit that was sent.
    """)


@app.cell(hide_code=True)
def _(lessons):
    limit_slider = lessons.slider("limit", 0.55, 0.95, 0.01, value=0.7)
    seed_slider = lessons.slider("episode", 0, 20, 1, value=2)
    return limit_slider, seed_slider


@app.cell
def _(limit_slider, pg, watch_model):
    _problem = pg.active.Problem(watch_model, confidence_limit=limit_slider.value, horizon=8)
    best_plan = pg.active.solve(_problem, "exact")
    return (best_plan,)


@app.cell(hide_code=True, expand_output=True)
def _(best_plan, chance_of_one, lessons, limit_slider, pg, seed_slider, watch_model):
    import numpy as _np

    _random, _sent = _np.random.default_rng(seed_slider.value), []
    _episode = pg.active.LiveRelease(best_plan.policy, seed=seed_slider.value, unguarded=True)
    while (_sensor := _episode.mechanism) is not None:
        _bit = int(_random.random() < chance_of_one[watch_model.mechanisms.index(_sensor), 1, 1])
        _sent.append((_sensor, _bit))
        _episode.observe(_bit)
    _ax = pg.plots.belief_path(_episode)
    _labels = [f"{sensor} sent {bit}" for sensor, bit in _sent]
    _ax.set_xticks(range(len(_sent) + 1), ["start", *_labels], rotation=60, ha="right")
    _ax.set(xlabel="Sensor chosen at each step", title=f"Episode {seed_slider.value}")
    for _step, (_sensor, _) in enumerate(_sent, 1):
        if _sensor == "pulse":
            _ax.axvspan(_step - 0.5, _step + 0.5, color="0.9", linewidth=0, zorder=0)
    lessons.beside(
        [limit_slider, seed_slider],
        _ax,
        f"Shaded steps used the pulse. This episode ended at the **{_episode.ended_by}**. Over "
        f"all episodes the utility is **{best_plan.value:.4f}**.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## The limit does not protect the secret

    An episode ends *after* the bit that crosses the limit, and by then that bit has been sent. So
    the app can end up surer of the secret than the limit suggests.

    The repair is a constraint. The user may stop at any time, and the chance of ever reaching the
    limit must be at most a given **risk**. See what that costs at a limit of 0.6. The package's
    `LiveRelease` keeps to a risk by default, and the picture above had to switch that off.
    """)


@app.cell
def _(pg, watch_model):
    def plan_at_risk(risk=None):
        return pg.active.solve(
            pg.active.Problem(watch_model, confidence_limit=0.6, horizon=8, risk=risk)
        )

    reckless_plan = plan_at_risk()
    return plan_at_risk, reckless_plan


@app.cell(hide_code=True)
def _(lessons):
    risk_slider = lessons.slider("risk", 0, 0.5, 0.01, value=0.05)
    return (risk_slider,)


@app.cell(hide_code=True, expand_output=True)
def _(lessons, plan_at_risk, reckless_plan, risk_slider):
    _careful = plan_at_risk(risk_slider.value)
    _ax = lessons.canvas("", "Probability")
    for _shift, _name, _result in (
        (-0.2, "no risk set", reckless_plan),
        (0.2, "your risk", _careful),
    ):
        _heights = [_result.value, _result.crossing_probability]
        _ax.bar_label(_ax.bar([_shift, 1 + _shift], _heights, 0.4, label=_name), fmt="%.3f")
    _ax.set_xticks([0, 1], ["utility", "reaches the limit"])
    _ax.set(ylim=(0, 1.25), yticks=[0, 0.5, 1])
    _ax.legend(frameon=False, ncols=2, loc="upper center")
    lessons.beside(
        [risk_slider],
        _ax,
        "With no risk set, the confidence in the secret can end as high as "
        f"**{reckless_plan.summary.worst_secret_confidence:.2f}**. A utility of 0.5 is a blind "
        "guess.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Exercises

    **1.** Be the adversary. `belief` is an array with a row for each secret and a column for each
    useful value. `chances` holds $q(z \mid a, s, u)$ in the same layout, for the bit that has just
    arrived. Return the new belief.
    """)


@app.function
def my_update(belief, chances):
    import numpy as np

    return ...


@app.cell(hide_code=True)
def _(chance_of_one, lessons, pg, watch_model):
    import numpy as _np

    _uneven, _sure = _np.array([[0.1, 0.2], [0.3, 0.4]]), _np.array([[0.0, 0.0], [0.5, 0.5]])
    lessons.check_function(
        my_update,
        lambda belief, chances: pg.active.Model(
            belief, [_np.stack([1 - chances, chances], axis=-1)]
        ).update(belief, 0, 1),
        [
            (watch_model.prior, chance_of_one[1]),
            (_uneven, 1 - chance_of_one[0]),
            (_sure, chance_of_one[1]),
        ],
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **2.** Put a price on safety. At a limit of 0.6, what is the least risk that buys a utility of
    0.77? Give it to within 0.01.
    """)


@app.cell
def _():
    my_risk = ...
    return (my_risk,)


@app.cell(hide_code=True)
def _(lessons, my_risk, plan_at_risk):
    def _fault(guess):
        if not 0 <= guess <= 1:
            return "A risk is a probability, from 0 to 1."
        if plan_at_risk(min(guess + 0.01, 1)).value < 0.77:
            return "That risk buys too little."
        return (
            None
            if plan_at_risk(max(guess - 0.01, 0)).value <= 0.77
            else "A smaller risk is enough."
        )

    lessons.check(my_risk, _fault)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Summary

    - Against an adversary who remembers, the state is its belief, which Bayes' rule updates.
    - Backward induction over beliefs gives the best sensor at every step.
    - Stopping at a limit does not keep the adversary below it. A constraint on the risk bounds the
      chance of reaching it.

    **Next:** lesson 7, *A game of your own*, has you write a new game and test a formula for it.
    Open it with `privgame lessons 7`.
    """)


if __name__ == "__main__":
    app.run()
