"""Lesson 3. Duality and the closed form. Open it with `privgame lessons 3`."""

# A cell shows its last expression.
# ruff: noqa: B018

import marimo

__generated_with = "0.26.1"
app = marimo.App(app_title="3. Duality and the closed form")


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    # 3. Duality and the closed form

    ## The story

    Twenty sensors and an adversary of power 5 make thousands of attacked sets. Yet the adversary's
    own problem is easy. Can the user borrow its solution, instead of trying every set?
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

    For a fixed signal $z$ the adversary solves a linear program, which has a dual:

    $$\max_{0 \le y \le 1,\; \sum_i y_i \le L} \; \sum_i y_i z_i \;=\;
    \min_{t \ge 0} \; L t + \sum_i \max(z_i - t, 0).$$

    Read the right side as an offer: each unit of power takes $t$, and whatever stands above $t$
    is taken as well. Every $t$ bounds the leak from above, and the best $t$ gives it exactly.

    ## The code
    """)


@app.cell
def _(mo):
    level = mo.ui.slider(0, 0.5, 0.01, value=0.05, label="level t", show_value=True)
    power = mo.ui.slider(0.5, 4, 0.5, value=2.0, label="power L", show_value=True)
    price = mo.ui.slider(0, 3, 0.05, value=1.0, label="price C", show_value=True)
    mo.hstack([level, power, price], justify="start", wrap=True)
    return level, power, price


@app.cell
def _(level, mo, np, pg, power, price):
    stage = pg.Stage({"gps": 0.4, "wifi": 0.3, "cell": 0.2, "noise": 0.1}, power.value, price.value)
    _offer = stage.power * level.value + np.maximum(stage.weights - level.value, 0).sum()
    mo.md(f"""
    With everything released, this level bounds the leak by **{_offer:.3f}**. The best attack takes
    **{stage.leak([1, 1, 1, 1]):.3f}**. Move the level until they meet.
    """)
    return (stage,)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    The user wants a small leak too. So the minimum over $t$ joins the user's own maximisation, and
    one program of size $O(K)$ holds the whole game. The adversary has not gone: its attack comes
    back as the multipliers of the rows $u_i + t \ge z_i$.
    """)


@app.cell
def _(pg, stage):
    pg.explain(stage, "dual", format="markdown", steps=True)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ### Water-filling

    The adversary takes the tallest signals, so at a given accuracy the user keeps them as level as
    the weights allow: $z_i = \min(\kappa_i, \chi)$. It is like pouring water into joined vessels.
    """)


@app.cell
def _(mo):
    accuracy = mo.ui.slider(0, 1, 0.01, value=0.8, label="accuracy g", show_value=True)
    accuracy
    return (accuracy,)


@app.cell
def _(accuracy, pg, stage):
    pg.plots.water_filling(stage, accuracy.value)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    While $m$ vessels are still filling, each unit of accuracy adds $s = \min(L, m) / m$ to the
    leak. The payoff then peaks where $\sigma'(g) = C s$. Since
    $\sigma' = \theta \sigma (1 - \sigma)$,

    $$\sigma(g) = \frac{1 + \sqrt{1 - 4 C s / \theta}}{2}.$$

    The optimum is one of these peaks, or a point where a vessel has just filled, or $g = 0$. No
    solver is needed, and the program, which knows nothing of this formula, can check it.
    """)


@app.cell
def _(mo, pg, stage):
    _formula = pg.solve_stage(stage, "closed-form")
    _program = pg.solve_stage(stage, "pyomo-dual")
    mo.md(f"The formula gives **{_formula.value:.6f}**, and the program **{_program.value:.6f}**.")


@app.cell
def _(pg, stage):
    pg.plots.price_path(stage)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Exercises

    **1.** Solve the dual by hand. For a list of signals and a whole `power` from 1 to their number,
    return a level $t$ at which the bound is exact.
    """)


@app.function
def my_level(signals, power):
    return ...


@app.cell(hide_code=True)
def _(check_function):
    def _bound(signals, power):
        t = my_level(list(signals), power)
        return t if t is ... else power * t + sum(max(z - t, 0) for z in signals)

    check_function(
        _bound,
        lambda signals, power: sum(sorted(signals)[-power:]),
        [([0.4, 0.3, 0.2, 0.1], 2), ([0.1, 0.5, 0.2], 1), ([0.05, 0.3, 0.1, 0.25, 0.02], 4)],
        hint="Those are the bounds at your level. How many signals should stand above it?",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **2.** Three equal sensors face an adversary of power 2, with $\theta = 10$ and $\eta = 0.7$.
    Return the best accuracy at a price between 0.8 and 1.2, from the formula and with no solver.
    """)


@app.function
def my_accuracy(price):
    return ...


@app.cell(hide_code=True)
def _(check_function, pg):
    check_function(
        my_accuracy,
        lambda price: pg.solve_stage(pg.Stage([1, 1, 1], 2, price)).accuracy,
        [(0.8,), (1.0,), (1.2,)],
        hint="All three vessels fill together. Find σ(g), and then invert the sigmoid.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **3.** Pour the water. Give the release, as four numbers, that reaches an accuracy of 0.6 on the
    weights 0.4, 0.3, 0.2 and 0.1 with the least leak to an adversary of power 1.
    """)


@app.cell
def _():
    my_release = ...
    return (my_release,)


@app.cell(hide_code=True)
def _(check, my_release, pg):
    def _fault(release):
        exact = pg.Stage([0.4, 0.3, 0.2, 0.1], power=1, price=1e3, min_accuracy=0.6)
        if min(release) < 0 or max(release) > 1 or abs(exact.accuracy(release) - 0.6) > 0.005:
            return "That is no release with an accuracy of 0.6."
        excess = exact.leak(release) - pg.solve_stage(exact).leak
        return None if excess < 0.005 else f"It leaks {excess:.3f} more than it must."

    check(my_release, _fault, hint="The release is the signal divided by the weight.")


if __name__ == "__main__":
    app.run()
