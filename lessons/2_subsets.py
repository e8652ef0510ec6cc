"""Lesson 2. Why a local solver fails, and subsets. Open it with `privgame lessons 2`."""

import marimo

__generated_with = "0.26.1"
app = marimo.App(app_title="2. Why a local solver fails, and subsets")


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    # 2. Why a local solver fails, and subsets

    A phone has one strong sensor and ten weak ones, and the adversary can tap one of them. You hand
    the game to a nonlinear solver. It converges, and reports success. Should you believe it?

    Recall from lesson 1 that sensor $i$ has a weight $\kappa_i$, and lets through a signal $z_i$
    between 0 and $\kappa_i$. The accuracy $g$ is the sum of the signals, and the quality is the
    sigmoid $\sigma(g)$, with its threshold at $\eta = 0.7$. An adversary of power $L$ takes the $L$
    largest signals, and that leak costs the user the price $C$.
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
    ## A payoff with several peaks

    Let $b(g)$ be the least leak of any release whose accuracy is $g$. The user's problem then has
    one variable:

    $$\max_{0 \le g \le 1} \; \sigma(g) - C \, b(g).$$

    A function is **concave** if it bends downwards, like a dome, and **convex** if it bends
    upwards, like a bowl. A concave function is easy to maximise, as every peak is a highest one.
    Here $b$ is convex, so $-C\,b$ is concave. But $\sigma$ is concave only above $\eta$, and convex
    below it. The point where it changes is called its **inflection**.

    So the payoff can have several **local optima**: points that beat their neighbours. The highest
    is the **global optimum**. A **local solver** walks uphill from its start, and stops at the
    first peak. Move the price, and watch where it stops.
    """)


@app.cell
def _(pg):
    lopsided_phone = pg.Stage([0.5] + [0.05] * 10, power=1)
    return (lopsided_phone,)


@app.cell(hide_code=True)
def _(lessons):
    price_slider = lessons.slider("price C", 0, 4, 0.05, value=2.0)
    return (price_slider,)


@app.cell(hide_code=True, expand_output=True)
def _(lessons, lopsided_phone, pg, price_slider):
    _stage = lopsided_phone.replace(price=price_slider.value)
    _local, _best = pg.solve_stage(_stage, "local"), pg.solve_stage(_stage)
    _ax = pg.plots.payoff_curve(_stage)
    _ax.plot(_local.accuracy, _local.value, "x", color=lessons.RED, markersize=18, mew=2)
    lessons.beside(
        [price_slider],
        _ax,
        f"The local solver stops at the cross, and earns **{_local.value:.4f}**. The global "
        f"optimum is **{_best.value:.4f}**.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    Near $C = 3$ the best peak lies *below* the threshold, so it would also be wrong to search only
    the concave part. We need a method that proves its answer. Two things stand between the game and
    a linear program (LP): the sigmoid, and the adversary. We remove one at a time.

    ## Removing the sigmoid

    On a range of accuracies, replace $\sigma$ by straight lines that lie above it. Over the convex
    part that is a **chord**, which joins two points of the curve. Over the concave part it is some
    **tangents**, each of which touches the curve at one point.

    This flatters every release, so the optimum of the new problem is an upper bound on the true
    one. Such a problem is called a **relaxation**. Narrow the range, and the excess vanishes.
    """)


@app.cell(hide_code=True)
def _(mo):
    span_slider = mo.ui.range_slider(
        0, 1, 0.01, value=[0.3, 1.0], label="range of accuracies", show_value=True, full_width=True
    )
    return (span_slider,)


@app.cell(hide_code=True, expand_output=True)
def _(lessons, lopsided_phone, pg, span_slider):
    _sigma, (_low, _high) = lopsided_phone.quality, span_slider.value
    if _low >= _sigma.inflection:
        _lines = "This range is all concave, so it takes only tangents."
    elif _sigma.slope_at(_high) * (_high - _low) >= _sigma.at(_high) - _sigma.at(_low):
        _lines = "One chord, from end to end, lies above the curve on this whole range."
    else:
        _lines = "The chord runs past the inflection, until it touches the curve as a tangent."
    lessons.beside(
        [span_slider],
        pg.plots.quality_curve(lopsided_phone, _low, _high),
        f"The shaded area is what the lines add to the true quality. {_lines}",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **Branch and bound** builds a proof from this. It bounds each range, discards a range whose
    bound is below the best release found so far, and splits the others. It stops when no bound is
    above that release's payoff.

    ## Writing a model in CVXPY

    CVXPY is a modelling library like Pyomo, in which a variable can be a whole vector. Take the
    easiest adversary, one who can tap every sensor, so that the leak is $g$ itself. Keep to
    $g \ge \eta$, where tangent $k$ is the line $m_k g + c_k$ with slope $m_k$ and intercept $c_k$.

    A new variable $q$ stands for the quality. We only require it to lie under every tangent. Since
    we maximise, it rises until it meets the lowest one.

    $$\begin{aligned} \max_{z, q} \quad & q - C g \\
    \text{subject to} \quad & g = \textstyle\sum_i z_i \ge \eta, \\
    & q \le m_k g + c_k \quad \text{for all } k, \\
    & 0 \le z_i \le \kappa_i. \end{aligned}$$
    """)


@app.cell
def _(pg):
    _sigma, _points = pg.Stage().quality, [g / 100 for g in range(70, 101)]
    tangent_slopes = _sigma.slopes(_points)
    tangent_intercepts = _sigma.values(_points) - tangent_slopes * _points

    def unlimited_program(weights, price):
        import cvxpy as cp

        z, q = cp.Variable(len(weights)), cp.Variable()
        g = cp.sum(z)
        constraints = [g >= 0.7, q <= tangent_slopes * g + tangent_intercepts, z >= 0, z <= weights]
        return cp.Problem(cp.Maximize(q - price * g), constraints)

    tangent_bound = unlimited_program([0.5, 0.3, 0.2], price=0.8).solve(solver="HIGHS")
    return tangent_bound, tangent_intercepts, tangent_slopes


@app.cell(hide_code=True)
def _(mo, pg, tangent_bound):
    _true = pg.solve_stage(pg.Stage([0.5, 0.3, 0.2], "unlimited", 0.8)).value
    mo.md(
        f"With 31 tangents the bound is **{tangent_bound:.6f}**. The true value is **{_true:.6f}**."
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Removing the adversary

    The adversary takes the $L$ largest signals, but which they are depends on the release. So guess
    them. Choose an **attacked set** $I$ of $L$ sensors, and add a variable $\chi$ (chi), a level
    that separates their signals from the rest:

    $$\begin{aligned} z_i &\ge \chi \quad \text{for } i \in I, \\
    z_j &\le \chi \quad \text{for } j \notin I. \end{aligned}$$

    These constraints make the guess true, and the leak is then just $\sum_{i \in I} z_i$, which is
    linear. Every release fits some set. So we solve one program for each set, and the best of them
    solves the game.

    `pg.explain` prints that program from the model that the package's own solver runs, and then
    solves it for every set. In it, $a_i$ marks the attacked set. The term with $f$ serves a
    fractional power, and is 0 here. The last paragraph, on duals, is the subject of lesson 3.
    """)


@app.cell(expand_output=True)
def _(pg):
    example_phone = pg.Stage({"gps": 0.5, "wifi": 0.3, "bluetooth": 0.2}, power=1, price=1)
    pg.explain(example_phone, "subsets", format="markdown", steps=True)
    return (example_phone,)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Exercises

    **1.** Below the threshold, the chord from `low` to `high` lies above the curve. Return its
    height at the accuracy `g`. The curve is the function `sigma`, and `low` is less than `high`.
    """)


@app.function
def my_chord(sigma, low, high, g):
    return ...


@app.cell(hide_code=True)
def _(lessons):
    import math as _math

    import numpy as _np

    def _cases():
        def sigma(g):
            return 1 / (1 + _math.exp(-10 * (g - 0.7)))

        ranges = [(0.0, 0.7, 0.35), (0.2, 0.6, 0.5), (0.5, 0.7, 0.5), (0.5, 0.7, 0.7)]
        return [(sigma, *each) for each in ranges]

    lessons.check_function(
        my_chord,
        lambda curve, low, high, g: _np.interp(g, [low, high], [curve(low), curve(high)]),
        _cases(),
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **2.** Write one attacked set's program in CVXPY. Start from `unlimited_program`, and keep its
    tangents and $g \ge 0.7$. Add the level $\chi$ with its constraints, and change the leak.

    `weights` is a NumPy array. `attacked` lists the positions of the sensors in $I$, and may hold
    all of them. Return the `cp.Problem` without solving it. Some sets cannot reach an accuracy of
    0.7, and their program should be **infeasible**: no point meets its constraints.
    """)


@app.function
def my_program(weights, attacked, price):
    import cvxpy as cp

    # Make the variables z, q and chi, list the constraints, and return the problem.
    return ...


@app.cell(hide_code=True)
def _(lessons, tangent_intercepts, tangent_slopes):
    import math as _math

    import numpy as _np
    from scipy.optimize import linprog as _linprog

    def _optimum(weights, attacked, price):
        # The columns are z, q and χ, and linprog minimises.
        inside, count = _np.isin(_np.arange(len(weights)), attacked), len(weights)
        sides = _np.where(inside, -1.0, 1.0)
        rows = [
            [*-_np.ones(count), 0, 0],
            *([*_np.full(count, -slope), 1, 0] for slope in tangent_slopes),
        ]
        rows += _np.column_stack([_np.diag(sides), _np.zeros(count), -sides]).tolist()
        bounds = [*((0, weight) for weight in weights), (None, None), (None, None)]
        limits = [-0.7, *tangent_intercepts, *_np.zeros(count)]
        found = _linprog([*price * inside, -1, 0], rows, limits, bounds=bounds)
        return -found.fun if found.success else -_math.inf

    _weights = _np.array([0.5, 0.3, 0.2])
    lessons.check_program(
        my_program,
        "maximise",
        _optimum,
        [
            (_weights, [0], 1.0),
            (_weights, [1], 1.0),
            (_weights, [0, 1], 1.2),
            (_weights, [0], 6.0),
            (_weights, [2], 1.0),
            (_weights, [0, 1, 2], 0.5),
        ],
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **3.** How many programs does this method solve for 20 sensors and a power of 5?
    """)


@app.cell
def _():
    my_count = ...
    return (my_count,)


@app.cell(hide_code=True)
def _(lessons, my_count):
    import math as _math

    lessons.check(
        my_count,
        lambda count: count != _math.comb(20, 5) and "That is not the number of attacked sets.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **4.** Three sensors are enough to fool the local solver. Find a price at which
    `pg.solve_stage(example_phone.replace(price=...), "local")` loses more than 0.01 to
    the optimum. `pg.plots.price_path(example_phone)` shows where the optimum jumps.
    """)


@app.cell
def _():
    my_price = ...
    return (my_price,)


@app.cell(hide_code=True)
def _(example_phone, lessons, my_price, pg):
    def _fault(guess):
        trial = example_phone.replace(price=guess)
        loss = pg.solve_stage(trial).value - pg.solve_stage(trial, "local").value
        return None if loss > 0.01 else f"At that price it loses only {abs(loss):.4f}."

    lessons.check(my_price, _fault)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Summary

    - The sigmoid is not concave, so a local solver can stop on the wrong peak.
    - Chords and tangents give a linear relaxation. Branch and bound tightens it until it proves an
      answer.
    - Fixing the attacked set makes the leak linear, at the cost of one program for each set.

    **Next:** lesson 3, *Duality and the closed form*, replaces all those programs by one. Open it
    with `privgame lessons 3`.
    """)


if __name__ == "__main__":
    app.run()
