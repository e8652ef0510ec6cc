"""Lesson 3. Duality and the closed form. Open it with `privgame lessons 3`."""

import marimo

__generated_with = "0.26.1"
app = marimo.App(app_title="3. Duality and the closed form")


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    # 3. Duality and the closed form

    Twenty sensors and an adversary of power 5 make thousands of attacked sets. Yet the adversary's
    own problem is easy. Can the user build its solution into one program, instead of trying every
    set?

    Recall the adversary's linear program (LP) from lesson 1. It is given the signals $z_i$ and has
    the power $L$. It chooses attacks $y_i$ to make the leak as large as it can:

    $$\begin{aligned} \max_y \quad & \textstyle\sum_i z_i y_i \\
    \text{subject to} \quad & \textstyle\sum_i y_i \le L, \\
    & 0 \le y_i \le 1. \end{aligned}$$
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
    ## Deriving the dual

    Any attack shows that the best leak is *at least* so large. To show that it is *at most* so
    large, we combine the constraints.

    **Step 1. Give each constraint a multiplier.** Take a number $t \ge 0$ for the power constraint,
    and a number $u_i \ge 0$ for each $y_i \le 1$. Multiplying by a number that is not negative
    keeps an inequality true:

    $$t \sum_i y_i \le t L, \qquad u_i y_i \le u_i.$$

    **Step 2. Add them all up,** and collect the terms in each $y_i$:

    $$\sum_i (t + u_i) \, y_i \le L t + \sum_i u_i.$$

    **Step 3. Cover the objective.** Suppose that $t + u_i \ge z_i$ for every sensor. As
    $y_i \ge 0$, the left side is then at least the leak. So for every attack,

    $$\sum_i z_i y_i \le L t + \sum_i u_i.$$

    **Step 4. Look for the best such bound.** That is another LP, called the **dual**. The
    adversary's own is called the **primal**.

    $$\begin{aligned} \min_{t, u} \quad & L t + \textstyle\sum_i u_i \\
    \text{subject to} \quad & t + u_i \ge z_i \quad \text{for all } i, \\
    & t \ge 0, \quad u_i \ge 0. \end{aligned}$$

    We have shown **weak duality**: no leak exceeds any dual bound. The theorem of **strong
    duality** says more: when an LP has an optimum, its dual has the same one.

    Check that in the picture. For a given $t$, the smallest $u_i$ allowed is $\max(z_i - t, 0)$,
    the part of the signal that stands above the level $t$. Move the level until the bound meets the
    leak. How many signals reach it then?
    """)


@app.cell
def _(pg):
    example_stage = pg.Stage({"gps": 0.4, "wifi": 0.3, "cell": 0.2, "noise": 0.1}, power=2, price=1)
    example_signals = example_stage.weights  # Everything is released.
    return example_signals, example_stage


@app.cell(hide_code=True)
def _(lessons):
    level_slider = lessons.slider("level t", 0, 0.5, 0.01, value=0.05)
    power_slider = lessons.slider("power L", 0.5, 4, 0.5, value=2.0)
    return level_slider, power_slider


@app.cell(hide_code=True, expand_output=True)
def _(example_signals, example_stage, lessons, level_slider, power_slider):
    import numpy as _np

    _t, _u = level_slider.value, _np.maximum(example_signals - level_slider.value, 0)
    _bound = power_slider.value * _t + _u.sum()
    _leak = example_stage.replace(power=power_slider.value).leak([1, 1, 1, 1])
    _ax = lessons.canvas("Sensor", "Signal z")
    _ax.bar(example_stage.sensors, example_signals - _u, color="0.85")
    _ax.bar(
        example_stage.sensors, _u, bottom=example_signals - _u, color=lessons.RED, label="excess u"
    )
    _ax.axhline(_t, color=lessons.BLUE, linestyle="--", label="level t")
    _ax.set(ylim=(0, 0.52), title=f"Bound {_bound:.3f}, leak {_leak:.3f}")
    _ax.legend(frameon=False)
    lessons.beside(
        [level_slider, power_slider],
        _ax,
        f"The bound is {power_slider.value:g} × {_t:g} + {_u.sum():.2f} = **{_bound:.3f}**. The "
        f"best attack takes **{_leak:.3f}**." + " They meet!" * bool(_bound - _leak < 1e-9),
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## One program for both players

    The user maximises the quality $\sigma(g)$ at the accuracy $g = \sum_i z_i$, less the price $C$
    times the leak. The leak is now a *minimum*, and the user wants it small too. So $t$ and $u$
    simply join the user's own variables, and one program with a constraint for each sensor holds
    the whole game.

    Here is the package's model. It calls the quality $q$ and the leak $b$, and it allows each
    sensor an attack cost $w_i$, which is 1 for us. The adversary has not gone: its attack comes
    back as the multipliers of the constraints $t + u_i \ge z_i$.
    """)


@app.cell(expand_output=True)
def _(example_stage, pg):
    pg.explain(example_stage, "dual", format="markdown", steps=True)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Water-filling

    This game is simple enough to solve with a formula. The adversary takes the tallest signals, so
    at a given accuracy the user keeps them as level as the weights $\kappa_i$ allow:
    $z_i = \min(\kappa_i, \chi)$, for one common level $\chi$. It is like pouring water into joined
    vessels, and is called **water-filling**.
    """)


@app.cell(hide_code=True)
def _(lessons):
    accuracy_slider = lessons.slider("accuracy g", 0, 1, 0.01, value=0.8)
    return (accuracy_slider,)


@app.cell(hide_code=True, expand_output=True)
def _(accuracy_slider, example_stage, lessons, pg):
    lessons.beside(
        [accuracy_slider],
        pg.plots.water_filling(example_stage, accuracy_slider.value),
        "Each outline is a sensor's weight. This adversary has power 2. Where signals tie, its "
        "attack is drawn as spread evenly over them.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## The closed form

    Suppose that $m$ vessels are still filling. One more unit of accuracy raises each by $1/m$, and
    the adversary takes $\min(L, m)$ of them. So the leak grows with the slope $s = \min(L, m) / m$.

    The payoff peaks where the quality gained equals the cost of the added leak, $\sigma'(g) = C s$.
    With steepness $\theta$, the sigmoid's derivative is $\sigma' = \theta \sigma (1 - \sigma)$.
    That makes a quadratic equation in $\sigma$, and the peak is its larger root, on the concave
    side:

    $$\sigma(g) = \frac{1 + \sqrt{1 - 4 C s / \theta}}{2}.$$

    The optimum is one of these peaks, or a point where a vessel has just filled, or $g = 0$.
    Comparing those few points needs no solver, and such an answer is called a **closed form**. The
    dual program knows nothing of this formula, so it is an independent check.
    """)


@app.cell(hide_code=True)
def _(lessons):
    price_slider = lessons.slider("price C", 0.05, 2.5, 0.05, value=1.0)
    return (price_slider,)


@app.cell(hide_code=True, expand_output=True)
def _(example_stage, lessons, pg, price_slider):
    _formula = pg.solve_stage(example_stage.replace(price=price_slider.value), "closed-form")
    _program = pg.solve_stage(example_stage.replace(price=price_slider.value), "pyomo-dual")
    _ax = pg.plots.price_path(example_stage, up_to=2.6)
    _ax.plot(price_slider.value, _program.accuracy, "o", color="white", mec="black", mew=2, ms=10)
    lessons.beside(
        [price_slider],
        _ax,
        f"The lines come from the formula, and the circle is the program's accuracy. The formula "
        f"gives the value **{_formula.value:.6f}**, and the program **{_program.value:.6f}**.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Exercises

    **1.** Write the dual of step 4 in Pyomo. The check solves it, and compares its optimum with the
    primal's: that is strong duality, tested.

    You need one constraint for each sensor. After `model.covers = pyo.ConstraintList()`, you can
    call `model.covers.add(...)` in a loop. A variable that cannot be negative is
    `pyo.Var(bounds=(0, None))`.
    """)


@app.cell
def _():
    def my_dual(signals, power):
        import pyomo.environ as pyo

        model = pyo.ConcreteModel()
        model.sensors = pyo.Set(initialize=range(len(signals)))
        # Add t, u, the objective and the constraints. Then return the model.
        return ...

    return (my_dual,)


@app.cell(hide_code=True)
def _(lessons, my_dual, pg):
    def reference_leak(signals, power):
        return sum(signals) * pg.Stage(signals, power).leak([1] * len(signals))

    lessons.check_program(
        my_dual,
        "minimise",
        reference_leak,
        [([0.4, 0.3, 0.2, 0.1], 2), ([0.1, 0.5, 0.2], 1.5), ([0.4, 0.1], 0), ([0.4, 0.1], 3)],
    )
    return (reference_leak,)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **2.** Solve the dual by hand. Return a level $t \ge 0$ at which the bound equals the leak.
    `power` is a whole number from 0 up, and may equal or exceed the number of signals.
    """)


@app.function
def my_level(signals, power):
    return ...


@app.cell(hide_code=True)
def _(lessons, reference_leak):
    def _fault(t, signals, power):
        bound, leak = (
            power * t + sum(max(z - t, 0) for z in signals),
            reference_leak(signals, power),
        )
        if not t >= 0:
            return f"gives {t:g}, and a level must be at least 0."
        if not abs(bound - leak) <= 1e-6:
            return f"gives {t:g}, at which the bound is {bound:g}. The leak is only {leak:g}."
        return None

    lessons.check_calls(
        my_level,
        _fault,
        [
            ([0.4, 0.3, 0.2, 0.1], 2),
            ([0.1, 0.5, 0.2], 1),
            ([0.2, 0.2, 0.2], 2),
            ([0.1, 0.5, 0.2], 3),
            ([0.1, 0.5], 0),
            ([0.1, 0.5], 3),
            ([0.3, 0.05, 0.4, 0.1, 0.15], 1),
            ([0.3, 0.4, 0.02, 0.18, 0.1], 2),
            ([0.02, 0.3, 0.05, 0.4, 0.23], 4),
            ([0.4, 0.05, 0.3, 0.1, 0.15], 3),
        ],
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **3.** Three equal sensors face an adversary of power 2, with $\theta = 10$ and the threshold
    $\eta = 0.7$. Return the best accuracy at a price between 0.8 and 1.2, from the formula and with
    no solver. All three vessels fill together.
    """)


@app.function
def my_accuracy(price):
    import numpy as np

    return ...


@app.cell(hide_code=True)
def _(lessons, pg):
    lessons.check_function(
        my_accuracy,
        lambda price: pg.solve_stage(pg.Stage([1, 1, 1], 2, price), "closed-form").accuracy,
        [(0.8,), (1.0,), (1.2,)],
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **4.** Pour the water. Give the release $x$, as a list of four numbers, that reaches an accuracy
    of 0.6 on the weights 0.4, 0.3, 0.2 and 0.1 with the least leak to an adversary of power 1.
    Three decimals are enough.
    """)


@app.cell
def _():
    my_release = ...
    return (my_release,)


@app.cell(hide_code=True)
def _(lessons, my_release, pg):
    import numpy as _np

    def _fault(release):
        exact = pg.Stage([0.4, 0.3, 0.2, 0.1], power=1, price=1e3, min_accuracy=0.6)
        if _np.shape(release) != (4,) or not all(0 <= each <= 1 for each in release):
            return "A release is four numbers from 0 to 1."
        if abs(exact.accuracy(release) - 0.6) > 0.005:
            return f"Its accuracy is {exact.accuracy(release):.3f}."
        excess = exact.leak(release) - pg.solve_stage(exact).leak
        return None if excess < 0.005 else f"It leaks {excess:.3f} more than it must."

    lessons.check(my_release, _fault)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Summary

    - Multiplying an LP's constraints and adding them gives bounds on it. The best bound is the dual
      LP, which has the same optimum.
    - The dual turns the adversary's maximum into a minimum that the user can take over, so one
      small program holds the game.
    - Water-filling gives a closed form, and the program checks it.

    **Next:** lesson 4, *Time, sensitivity and value iteration*, finds out where the price comes
    from. Open it with `privgame lessons 4`.
    """)


if __name__ == "__main__":
    app.run()
