"""Lesson 6. Active release. Open it with `privgame lessons 6`."""

# A cell shows its last expression.
# ruff: noqa: B018

import marimo

__generated_with = "0.26.1"
app = marimo.App(app_title="6. Active release")


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    # 6. Active release

    ## The story

    A fitness app should learn whether its wearer is sitting or walking, but not whether they are
    ill. Each minute the watch sends one noisy bit, from its step counter or from its pulse sensor.
    The pulse says more about both. The app remembers every bit. Which should the watch send next,
    and when should it stop? The numbers here are made up.
    """)


@app.cell
def _():
    import marimo as mo
    import numpy as np

    import privgame as pg
    from privgame.lessons import check, check_function

    return check, check_function, mo, np, pg


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## The mathematics

    This is the problem of Erdemir, Dragotti and Gündüz, *Active Privacy-utility Trade-off Against
    a Hypothesis Testing Adversary*. A **secret** $s$ and a **useful** value $u$ are fixed and
    unknown. The **mechanism** $a$ releases $z$ with probability $q(z \mid a, s, u)$, and the
    adversary updates its **belief** by Bayes' rule:

    $$\beta'(s, u) = \frac{\beta(s, u) \, q(z \mid a, s, u)}
    {\sum_{s', u'} \beta(s', u') \, q(z \mid a, s', u')}.$$

    The episode ends when its confidence in the secret, $\max_s \sum_u \beta(s, u)$, reaches a
    **limit**, or when time runs out. The user is then paid its confidence in the useful value. The
    belief is all that matters about the past, so backward induction over beliefs solves this
    exactly.

    ## The code
    """)


@app.cell
def _(pg):
    model = pg.active.Model(
        prior=[[0.25, 0.25], [0.25, 0.25]],
        likelihood=[  # by mechanism, secret, useful value and bit
            [[[0.70, 0.30], [0.40, 0.60]], [[0.60, 0.40], [0.30, 0.70]]],
            [[[0.95, 0.05], [0.40, 0.60]], [[0.60, 0.40], [0.05, 0.95]]],
        ],
        secrets=["healthy", "ill"],
        useful=["sitting", "walking"],
        mechanisms=["steps", "pulse"],
    )
    return (model,)


@app.cell
def _(mo):
    limit = mo.ui.slider(0.55, 0.95, 0.01, value=0.7, label="limit", show_value=True)
    seed = mo.ui.slider(0, 20, 1, value=2, label="episode", show_value=True)
    mo.hstack([limit, seed], justify="start")
    return limit, seed


@app.cell
def _(limit, model, pg):
    problem = pg.active.Problem(model, confidence_limit=limit.value, horizon=8)
    planned = pg.active.solve(problem, "exact")
    return (planned,)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    Follow one episode. The wearer is in fact ill and walking.
    """)


@app.cell
def _(model, np, pg, planned, seed):
    _rng = np.random.default_rng(seed.value)
    episode = pg.active.LiveRelease(planned.policy, seed=seed.value)
    while episode.mechanism is not None:
        _chances = model.likelihood[model.mechanisms.index(episode.mechanism), 1, 1]
        episode.observe(_rng.choice(2, p=_chances))
    pg.plots.belief_path(episode)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ### The limit does not protect the secret

    The episode ends *after* the bit that crosses the limit, and that bit has been sent. The repair
    is a **risk**: the user may stop at any time, and the chance of ever reaching the limit is
    capped.
    """)


@app.cell
def _(mo):
    risk = mo.ui.slider(0, 0.5, 0.01, value=0.05, label="risk", show_value=True)
    risk
    return (risk,)


@app.cell
def _(limit, mo, model, pg, planned, risk):
    careful = pg.active.solve(pg.active.Problem(model, limit.value, horizon=8, risk=risk.value))
    _rows = [
        f"| {name} | {result.value:.4f} | {result.crossing_probability:.1%} "
        f"| {result.summary.worst_secret_confidence:.3f} |"
        for name, result in (("as in the paper", planned), ("with the risk", careful))
    ]
    _headings = "| policy | utility | reaches the limit | worst confidence in the secret |"
    mo.md("\n".join([_headings, "|:--|--:|--:|--:|", *_rows]))


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Exercises

    **1.** Be the adversary. `belief` is an array over $(s, u)$, and `chances` holds
    $q(z \mid a, s, u)$ in the same layout, for the bit that has just arrived. Return the new
    belief.
    """)


@app.function
def my_update(belief, chances):
    return ...


@app.cell(hide_code=True)
def _(check_function, model, np):
    check_function(
        lambda belief, a, z: my_update(belief, model.likelihood[a, :, :, z].copy()),
        model.update,
        [(model.prior, 1, 0), (np.array([[0.1, 0.2], [0.3, 0.4]]), 0, 1)],
        hint="A belief sums to 1 over the secret and the useful value together.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **2.** Put a price on safety. At a limit of 0.6 and a horizon of 8, what is the least risk that
    buys a utility of 0.77? Give it to within 0.01.
    """)


@app.cell
def _():
    my_risk = ...
    return (my_risk,)


@app.cell(hide_code=True)
def _(check, model, my_risk, pg):
    def _fault(guess):
        below, above = (
            pg.active.solve(
                pg.active.Problem(model, 0.6, horizon=8, risk=min(max(each, 0), 1))
            ).value
            for each in (guess - 0.01, guess + 0.01)
        )
        if above < 0.77:
            return "That risk buys too little."
        return None if below <= 0.77 else "A smaller risk is enough."

    check(my_risk, _fault)


if __name__ == "__main__":
    app.run()
