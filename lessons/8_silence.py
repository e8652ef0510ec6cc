"""Lesson 8. What silence tells an observer. Open it with `privgame lessons 8`."""

import marimo

__generated_with = "0.26.1"
app = marimo.App(app_title="8. What silence tells an observer")


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    # 8. What silence tells an observer

    The made-up person of lesson 4 wants to keep the clinic private, and has an idea: release
    everything everywhere else, and switch the phone off at the clinic. No data from the clinic can
    then leak.

    But an **observer** needs no attack. It knows the person's habits and the phone's rule, and it
    sees whether data arrives. If the phone is silent only at the clinic, then silence *means* the
    clinic. In this lesson we measure what silence gives away, and then write a linear program (LP)
    that limits it.
    """)


@app.cell
def _():
    import marimo as mo
    import numpy as np
    import pyomo.environ as pyo

    import privgame as pg
    from privgame import lessons

    return lessons, mo, np, pg, pyo


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## One silence

    As in lesson 4, $P[c, d]$ is the chance of moving from context $c$ to context $d$ in one step.
    The **prior** $\pi[c]$ is the long-run share of steps spent in $c$. It is what the observer
    believes before it has seen anything.
    """)


@app.cell
def _(np, pg):
    places = ["home", "work", "cafe", "clinic"]
    P = np.array(
        [  # to home, work, cafe and clinic
            [0.70, 0.20, 0.08, 0.02],  # from home
            [0.25, 0.65, 0.08, 0.02],  # from work
            [0.20, 0.20, 0.25, 0.35],  # from the cafe
            [0.45, 0.10, 0.05, 0.40],  # from the clinic
        ]
    )
    game = pg.Game(pg.Chain(P, places), ["clinic"], {"gps": 0.5, "wifi": 0.3, "bluetooth": 0.2})
    prior, clinic = game.chain.prior, places.index("clinic")
    return P, clinic, game, places, prior


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    The observer's **belief** $b[c]$ is its probability that the user is in $c$. Let $q[c]$ be the
    chance that the phone stays silent in $c$. A step is then silent with the chance
    $\sum_d b[d] \, q[d]$, and **Bayes' rule** gives the belief after a silence:

    $$\Pr(c \mid \text{silence}) = \frac{b[c] \, q[c]}{\sum_d b[d] \, q[d]}.$$

    Here the observer starts from the prior, and the phone is always silent at the clinic. Give the
    silence other explanations, by sometimes staying silent elsewhere too.
    """)


@app.cell(hide_code=True)
def _(lessons):
    at_cafe = lessons.slider("silence at the cafe", 0, 1, 0.05, value=0.0)
    elsewhere = lessons.slider("silence at home and work", 0, 1, 0.05, value=0.1)
    return at_cafe, elsewhere


@app.cell(hide_code=True, expand_output=True)
def _(at_cafe, clinic, elsewhere, lessons, np, places, prior):
    _q = np.array([elsewhere.value, elsewhere.value, at_cafe.value, 1])
    _after = prior * _q / (prior @ _q)
    _ax = lessons.canvas("Context", "Belief")
    _ax.bar_label(_ax.bar(np.arange(4) - 0.2, prior, 0.4, color="0.75", label="prior"), fmt="%.2f")
    _ax.bar_label(_ax.bar(np.arange(4) + 0.2, _after, 0.4, label="after a silence"), fmt="%.2f")
    _ax.set_xticks(range(4), places)
    _ax.set(ylim=(0, 1.3), yticks=[0, 0.5, 1])
    _ax.legend(frameon=False, ncols=2, loc="upper center")
    lessons.beside(
        [at_cafe, elsewhere],
        _ax,
        f"A silence takes the belief in the clinic from {prior[clinic]:.2f} to "
        f"**{_after[clinic]:.2f}**. The phone releases **{1 - prior @ _q:.0%}** of the steps.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## An observer who remembers

    A real observer has watched the earlier steps too. It keeps its belief up to date by repeating
    two moves, which together are called the **forward filter**:

    1. **Predict.** The user moves, so the belief in $d$ becomes $\sum_c b[c] \, P[c, d]$.
    2. **Update.** Apply Bayes' rule to what the phone then does.

    `pg.infer` simulates a user and runs this filter. Below it watches the *optimal* policy of
    lesson 4, and sees each sensor's release and any successful attack. The **exchange rate**
    $\omega$ is how much quality the user would give up for privacy. Does caring more keep the
    clinic hidden?
    """)


@app.cell(hide_code=True)
def _(lessons, pg):
    omega = lessons.slider("exchange rate ω", 0.5, 12, 0.5, value=3.5)

    def belief_path(inference):
        ax = pg.plots.observer_path(inference, steps=60, ax=lessons.canvas("", ""))
        ax.set_ylabel("Belief in the clinic")
        ax.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
        return ax

    return belief_path, omega


@app.cell(hide_code=True, expand_output=True)
def _(belief_path, game, lessons, omega, pg, places):
    _policy = pg.solve(game.replace(omega=omega.value)).policy
    _seen = pg.infer(_policy, steps=10_000)
    _silent = [each for each in places if _policy.release(each).max() < 1e-6]
    lessons.beside(
        [omega],
        belief_path(_seen),
        f"The policy is silent in: {', '.join(_silent) or 'no context'}. Over 10,000 steps, the "
        f"belief in the clinic averages **{_seen['clinic'].belief:.2f}** while the user is there. "
        f"Its prior is {_seen['clinic'].prior:.2f}.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    The game charges for successful attacks, and not for what the policy's own behaviour shows. So
    even its optimal policy can give the clinic away, unless it gives up nearly all service.

    ## A promise, and its linear program

    A **guard** sits between the phone and the apps. At each step it decides at random whether to
    release or to stay silent. We assume the worst of a release: that it reveals the context. The
    observer knows the guard's chances, but does not see its coin.

    Pick a small number $\delta$, and call $u = \pi[\text{clinic}] + \delta$ the **ceiling**. The
    guard is **$\delta$-private** if nothing that it does can lift the observer's belief above $u$,
    for a visit to the clinic now or at any later step.

    Later steps matter because of the cafe. Write $G[\tau, c] = P^\tau[c, \text{clinic}]$ for the
    chance of being at the clinic $\tau$ steps after being in $c$. We call that a **forecast**, and
    the delay $\tau$ its **lag**. As it grows, every entry tends to the prior, so a few lags are
    enough.
    """)


@app.cell(expand_output=True)
def _(P, clinic, lessons, np, places):
    G = np.array([np.linalg.matrix_power(P, lag)[:, clinic] for lag in range(7)])
    lessons.labelled(G, rows=[f"lag {lag}" for lag in range(7)], columns=places)
    return (G,)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    The guard runs the observer's filter itself, so it knows the predicted belief $b$ for the coming
    step. Its variables are the chances of silence $q[c]$.

    **Step 1. Make every release safe.** After a release in $c$ the observer's forecasts are the
    column of $c$ in the table. If any of them is above the ceiling, $c$ must never be released:
    $q[c] = 1$.

    **Step 2. Make silence safe.** After a silence, the forecast at lag $\tau$ is the mean of that
    row under the updated belief. It must stay under the ceiling:

    $$\frac{\sum_c b[c] \, q[c] \, G[\tau, c]}{\sum_c b[c] \, q[c]} \le u.$$

    **Step 3. Clear the fraction.** A ratio of variables is not linear. But its denominator is a
    probability, and is not negative, so we can multiply by it:

    $$\sum_c b[c] \, q[c] \, (G[\tau, c] - u) \le 0.$$

    **Step 4. Be silent as rarely as possible.** That makes an LP:

    $$\begin{aligned} \min_q \quad & \textstyle\sum_c b[c] \, q[c] \\
    \text{s.t.} \quad & q[c] = 1 \quad \text{if some } G[\tau, c] > u, \\
    & \textstyle\sum_c b[c] \, q[c] \, (G[\tau, c] - u) \le 0, \\
    & 0 \le q[c] \le 1, \end{aligned}$$

    where "s.t." is short for "subject to", and there is one constraint of step 3 for each lag.

    This LP always has a solution. If $q = 1$ everywhere, a silence tells nothing, and the forecasts
    stay as they were after the last step, when they were safe. So the promise passes from each step
    to the next.

    `pg.protect` makes the guard. Where several answers are equally good, its solver picks one.
    `guard.chances` gives the chances of release, $1 - q$, and the function below follows the filter
    through a silence. The picture shows the step after a release at home and some silent steps.
    """)


@app.cell(hide_code=True)
def _(lessons):
    step_delta = lessons.slider("δ", 0.05, 0.5, 0.01, value=0.1)
    silent = lessons.slider("silent steps since home", 0, 5, 1, value=0)
    return silent, step_delta


@app.cell
def _(P, game, pg, places, prior):
    def guard_step(delta, last, silent):
        """b and q after a release in `last`, and then `silent` silent steps."""
        guard = pg.protect(game, delta=delta)
        b = prior if last is None else P[places.index(last)]
        for earlier in range(silent):
            weights = b * (1 - guard.chances(last, earlier))
            b = weights / weights.sum() @ P
        return b, 1 - guard.chances(last, silent)

    return (guard_step,)


@app.cell(hide_code=True, expand_output=True)
def _(G, clinic, guard_step, lessons, places, prior, silent, step_delta):
    _b, _q = guard_step(step_delta.value, "home", silent.value)
    _ax = lessons.canvas("Context", "Predicted belief b")
    _ax.bar(places, _b * _q, color=lessons.GREY, label="silent")
    _bars = _ax.bar(places, _b * (1 - _q), bottom=_b * _q, color=lessons.BLUE, label="released")
    _ax.bar_label(_bars, [f"q = {each:.2f}" for each in _q])
    _ax.set_ylim(0, 0.85)
    _ax.legend(frameon=False)
    lessons.beside(
        [step_delta, silent],
        _ax,
        f"This step is silent with the chance **{_b @ _q:.3f}**. The highest forecast after that "
        f"silence is {(G @ (_b * _q)).max() / (_b @ _q):.3f}, and the ceiling is "
        f"{prior[clinic] + step_delta.value:.3f}. Silence at home or at work is cover for the "
        "clinic. Why must one silence often be followed by another?",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## What the promise costs

    Now let the observer watch the guard. The same LP with $b = \pi$ also gives a **bound**:
    averaged over time, the steps of any $\delta$-private guard meet its constraints, so none
    releases more than its optimum allows.
    """)


@app.cell(hide_code=True)
def _(lessons):
    delta = lessons.slider("δ", 0.05, 0.9, 0.05, value=0.1)
    return (delta,)


@app.cell(hide_code=True, expand_output=True)
def _(belief_path, delta, game, lessons, pg):
    _guard = pg.protect(game, delta=delta.value)
    _seen = pg.infer(_guard, steps=10_000)
    lessons.beside(
        [delta],
        belief_path(_seen),
        f"In 10,000 steps the belief never passes **{_seen['clinic'].worst_belief:.3f}**. The "
        f"guard releases **{_guard.released:.1%}** of the steps, and no guard can release more "
        f"than {_guard.upper_bound:.1%}.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    The promise has limits. It is about an observer who knows the chain and no more: one who also
    knows the hour of the day can learn more. And this guard protects the present and the future. An
    **offline** observer, who stores the record and asks where the user *was*, needs the stricter
    guard `pg.protect(game, observer="offline")`.

    ## Exercises

    **1.** Be the observer. `belief` is its belief about the previous step, and `silence` is the
    array $q$. The present step is silent. Return its belief about the present step. If that silence
    had no chance at all, return the prediction unchanged. The arguments are NumPy arrays.
    """)


@app.function
def my_filter(belief, P, silence):
    return ...


@app.cell(hide_code=True)
def _(P, lessons, np, prior):
    def _filtered(belief, moves, silence):
        joint = belief[:, None] * moves * silence
        return joint.sum(axis=0) / joint.sum() if joint.any() else belief @ moves

    _swap = np.array([[0.0, 1.0], [1.0, 0.0]])
    lessons.check_function(
        my_filter,
        _filtered,
        [
            (np.eye(4)[0], P, np.array([0.1, 0.1, 1, 1])),
            (prior, P, np.array([0.0, 0, 0, 1])),
            (np.eye(4)[2], P, np.ones(4)),
            (np.array([1.0, 0.0]), _swap, np.array([1.0, 0.0])),
        ],
        hint="Predict first, and then update.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **2.** Write the guard's LP of step 4 in Pyomo. `belief` is $b$, `G[lag, c]` is the table above,
    and `ceiling` is $u$. The check solves your model, and compares its chance of silence with that
    of `pg.protect`.

    After `model.safe = pyo.ConstraintList()`, you can call `model.safe.add(...)` in a loop. The
    test in step 1 is about data and not about variables, so it is an ordinary Python `if`.
    """)


@app.cell
def _(pyo):
    def my_guard(belief, G, ceiling):
        model = pyo.ConcreteModel()
        model.contexts = pyo.Set(initialize=range(len(belief)))
        model.lags = pyo.Set(initialize=range(len(G)))
        # Add q, the objective and both kinds of constraint. Then return the model.
        return ...

    return (my_guard,)


@app.cell(hide_code=True)
def _(G, clinic, guard_step, lessons, my_guard, prior):
    _states = [(0.1, None, 0), (0.1, "home", 0), (0.1, "work", 2), (0.3, "cafe", 0), (1, None, 0)]
    _cases, _silences = [], {}
    for _delta, _last, _silent in _states:
        _b, _q = guard_step(_delta, _last, _silent)
        _cases.append((_b, G, prior[clinic] + _delta))
        _silences[*_b, prior[clinic] + _delta] = _b @ _q

    lessons.check_program(
        my_guard,
        "minimise",
        lambda belief, _, ceiling: _silences[*belief, ceiling],
        _cases,
        hint="Both a release and a silence must be safe, and at every lag.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **3.** At $\delta = 0.1$ the guard never releases at the cafe, although the cafe is not
    sensitive. What is the least $\delta$ at which step 1 allows a release there? Give it to within
    0.005.
    """)


@app.cell
def _():
    my_delta = ...
    return (my_delta,)


@app.cell(hide_code=True)
def _(G, clinic, lessons, my_delta, places, prior):
    def _fault(guess):
        if not 0 <= guess <= 1:
            return "δ is a rise in a probability, from 0 to 1."
        excess = G[:, places.index("cafe")].max() - (prior[clinic] + guess)
        if excess > 0.005:
            return "A release at the cafe would still lift a forecast above the ceiling."
        return "A smaller δ is enough." if excess < -0.005 else None

    lessons.check(my_delta, _fault, hint="The ceiling is the prior plus δ.")


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Summary

    - Silence is a message. By Bayes' rule it points to the contexts in which the phone is silent.
    - A policy that is optimal against attacks promises nothing about what an observer infers.
    - A guard hides a sensitive silence among harmless ones. Clearing the fraction in Bayes' rule
      makes that promise linear, so each step is one small LP.

    **Next:** this is the last lesson. To solve a game or make a guard from a trace of movements,
    start with `privgame example trace`, `privgame solve --help` and `privgame protect --help`.
    """)


if __name__ == "__main__":
    app.run()
