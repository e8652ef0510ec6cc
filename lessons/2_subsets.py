"""Lesson 2. Why a local solver fails, and subsets. Open it with `privgame lessons 2`."""

# A cell shows its last expression.
# ruff: noqa: B018

import marimo

__generated_with = "0.26.1"
app = marimo.App(app_title="2. Why a local solver fails, and subsets")


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    # 2. Why a local solver fails, and subsets

    ## The story

    A phone has one strong sensor and ten weak ones, and the adversary can tap one of them. You hand
    the problem to a nonlinear solver. It converges, and reports success. Should you believe it?
    """)


@app.cell
def _():
    import math

    import marimo as mo

    import privgame as pg
    from privgame.lessons import check, check_function

    return check, check_function, math, mo, pg


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## The mathematics

    Let $b(g)$ be the least leak of any release whose accuracy is $g$. The user maximises

    $$\sigma(g) - C \, b(g).$$

    The leak $b$ is convex, which suits a maximiser. But $\sigma$ is concave only above its
    threshold $\eta$, so the payoff can have several peaks. A local method climbs the nearest.

    ## The code

    Move the price, and watch where the local solver stops. Near $C = 3$ even the best peak lies
    *below* the threshold, so it would be wrong to search only the concave part.
    """)


@app.cell
def _(mo):
    price = mo.ui.slider(0, 4, 0.05, value=2.0, label="price C", show_value=True)
    price
    return (price,)


@app.cell
def _(pg, price):
    stage = pg.Stage([0.5] + [0.05] * 10, power=1, price=price.value)
    local = pg.solve_stage(stage, "local")
    best = pg.solve_stage(stage, "pyomo-subsets")

    _ax = pg.plots.payoff_curve(stage)
    _ax.plot(local.accuracy, local.value, "x", color="black", ms=14, label="the local solver")
    _ax.legend(frameon=False)
    _ax
    return best, local, stage


@app.cell
def _(best, local, mo):
    mo.md(f"""
    The local solver earns **{local.value:.4f}**, and can only call that *{local.status}*.
    The global one earns **{best.value:.4f}**, and proves that this is the optimum.
    """)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ### Removing the sigmoid

    A proof needs a bound. On a range of accuracies, replace $\sigma$ by straight lines that lie
    above it: a chord over the convex part, and tangents to the concave part. That gives a linear
    program whose optimum is at least the true one. Narrow the range, and the excess vanishes.
    Splitting ranges until the bound meets the best release is **branch and bound**.
    """)


@app.cell
def _(mo):
    span = mo.ui.range_slider(0, 1, 0.01, value=[0.3, 1.0], label="accuracies", show_value=True)
    span
    return (span,)


@app.cell
def _(pg, span, stage):
    pg.plots.quality_curve(stage, *span.value)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ### Removing the adversary

    The adversary takes the $L$ largest signals. So guess which they are: for each set $I$ of $L$
    sensors, require $z_i \ge \chi$ inside $I$ and $z_j \le \chi$ outside it. The leak is then just
    $\sum_{i \in I} z_i$. Every release fits some set, so the best of these programs solves the
    game.

    What follows is printed from the Pyomo model itself, for three sensors at the price above.
    """)


@app.cell
def _(pg, price):
    _phone = pg.Stage({"gps": 0.5, "wifi": 0.3, "bluetooth": 0.2}, power=1, price=price.value)
    pg.explain(_phone, "subsets", format="markdown", steps=True)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Exercises

    **1.** Below the threshold, the chord from `low` to `high` lies above the curve. Return its
    height at the accuracy `g`. The curve is the function `sigma`.
    """)


@app.function
def my_chord(sigma, low, high, g):
    return ...


@app.cell(hide_code=True)
def _(check_function, pg):
    _sigma = pg.Stage().quality.at
    check_function(
        lambda low, high, g: my_chord(_sigma, low, high, g),
        lambda low, high, g: ((high - g) * _sigma(low) + (g - low) * _sigma(high)) / (high - low),
        [(0.0, 0.7, 0.35), (0.2, 0.6, 0.5), (0.5, 0.7, 0.55)],
        hint="A chord meets the curve at both ends.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **2.** How many programs does the enumeration solve for 20 sensors and a power of 5? Lesson 3
    replaces them all by one.
    """)


@app.cell
def _():
    my_count = ...
    return (my_count,)


@app.cell(hide_code=True)
def _(check, math, my_count):
    check(
        my_count,
        lambda count: count != math.comb(20, 5) and "That is not the number of attacked sets.",
        hint="The order within a set does not matter.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **3.** Three sensors are enough to fool the local solver. For
    `pg.Stage([0.5, 0.3, 0.2], power=1)`, find a price at which it loses more than 0.01.
    """)


@app.cell
def _():
    my_price = ...
    return (my_price,)


@app.cell(hide_code=True)
def _(check, my_price, pg):
    def _fault(guess):
        trial = pg.Stage([0.5, 0.3, 0.2], power=1, price=guess)
        loss = pg.solve_stage(trial).value - pg.solve_stage(trial, "local").value
        return None if loss > 0.01 else f"At that price it loses only {abs(loss):.4f}."

    check(my_price, _fault, hint="Look just past the jump in pg.plots.price_path.")


if __name__ == "__main__":
    app.run()
