"""Lesson 5. Mixed equilibria, and auditing a paper. Open it with `privgame lessons 5`."""

# A cell shows its last expression.
# ruff: noqa: B018

import marimo

__generated_with = "0.26.1"
app = marimo.App(app_title="5. Mixed equilibria, and auditing a paper")


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    # 5. Mixed equilibria, and auditing a paper

    ## The story

    So far the user has committed to one release, and the adversary has answered it. The paper
    calls that pair an equilibrium: neither side would change, knowing the other's move. Is it one?
    And how would you check the other things that a paper says?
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

    The minimax theorem needs a payoff that is concave for the maximiser, and the sigmoid is not.
    So the user may gain by tossing a coin that the adversary cannot see. With chances $p_k$ for the
    signals $z^k$, the user earns the *mean quality*, while the adversary faces the *mean signal*:

    $$\sum_k p_k \, \sigma(g^k) \; - \; C \cdot \mathrm{leak}\Big(\sum_k p_k z^k\Big).$$

    The leak is convex, so the leak of the mean is at most the mean of the leaks. The best mixture
    is a true equilibrium. **Column generation** finds it: a linear program over the releases found
    so far gives an attack, and the best reply to that attack gives the next release.

    ## The code

    Randomising pays only near a price at which the best single release jumps. Find where it starts.
    """)


@app.cell
def _(mo):
    price = mo.ui.slider(1.4, 2.2, 0.02, value=1.8, label="price C", show_value=True)
    price
    return (price,)


@app.cell
def _(mo, pg, price):
    stage = pg.Stage([0.6, 0.2, 0.2], power=1, price=price.value)
    maximin = pg.solve_stage(stage)
    mixed = pg.solve_stage(stage.replace(mixed=True))
    mo.md(f"One release earns **{maximin.value:.6f}**, and a mixture **{mixed.value:.6f}**.")
    return mixed, stage


@app.cell
def _(mixed):
    mixed


@app.cell
def _(pg, price, stage):
    _ax = pg.plots.price_path(stage, up_to=2.5)
    _ax.axvline(price.value, color="black", linewidth=0.8)
    _ax


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ### Auditing a claim

    One counterexample refutes a claim, while a thousand agreements only support it. `pg.audit`
    recomputes each claim of the paper, and stores no verdict. Pick one.
    """)


@app.cell
def _(mo):
    claim = mo.ui.dropdown(
        ["eq-21", "top-sensors", "pure-equilibrium", "unique-policy", "beats-myopic"],
        value="eq-21",
        label="claim",
    )
    claim
    return (claim,)


@app.cell
def _(claim, mo, pg):
    (audited,) = pg.audit(claim.value)
    mo.md(f"""
    > {audited.statement}

    This **{audited.verdict}**. {audited.evidence}

    Scope: {audited.scope}.
    """)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ### Auditing a formula

    Here is a plausible formula: blur every sensor alike, and search for the best common level.
    `pg.verify` hunts for a game where a solved program does better, and simplifies what it finds.
    """)


@app.cell
def _(mo, np, pg):
    def blur_alike(stage):
        levels = np.linspace(0, 1, 201)
        return max((np.full(len(stage.weights), level) for level in levels), key=stage.payoff)

    found = pg.verify(blur_alike, sensors=(2, 3), tolerance=0.01).counterexample
    mo.md(f"""
    On `{found.stage!r}` it earns **{found.claimed:.4f}**, and the optimum is
    **{found.optimal:.4f}**.
    """)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Exercises

    **1.** Return what a mixture earns. It is a list of `(chance, release)` pairs, and each release
    is a NumPy array. You may use `stage.quality.at`, `stage.accuracy`, `stage.leak` and
    `stage.price`.
    """)


@app.function
def my_value(stage, mixture):
    return ...


@app.cell(hide_code=True)
def _(check_function, pg):
    def _solved(price):
        return pg.solve_stage(pg.Stage([0.6, 0.2, 0.2], 1, price, mixed=True))

    check_function(
        lambda price: my_value(_solved(price).stage, list(_solved(price).mixture)),
        lambda price: _solved(price).value,
        [(1.8,), (1.9,), (1.0,)],
        hint="The adversary does not see the coin.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **2.** Write a formula that survives. Against an adversary of *unlimited* power the leak is the
    accuracy itself. Return an optimal release for any `stage.price`, `stage.steepness` and
    `stage.threshold`. It is checked by `pg.verify`, to within 0.001.
    """)


@app.function
def my_formula(stage):
    return ...


@app.cell(hide_code=True)
def _(check, pg):
    def _fault(formula):
        if formula(pg.Stage(power="unlimited")) is ...:
            return ...
        wrong = pg.verify(formula, power="unlimited", tolerance=1e-3, games=300).counterexample
        return wrong and f"On {wrong.stage!r}: {wrong.reason}."

    check(my_formula, _fault, hint="Compare nothing, everything, and the peak from lesson 3.")


if __name__ == "__main__":
    app.run()
