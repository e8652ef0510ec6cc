"""Lesson 1. The stage game. Open it with `privgame lessons 1`."""

import marimo

__generated_with = "0.26.1"
app = marimo.App(app_title="1. The stage game")


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    # 1. The stage game

    A phone has three sensors: GPS, Wi-Fi and Bluetooth. An app uses them to recognise its owner's
    **context**, such as the place where they are, and works better the more data it gets. An
    **adversary** is listening too, but can tap only some of the sensors at a time. The owner, whom
    we call the **user**, may blur each sensor before handing it over. How much?

    In this lesson you turn that story into a game, and write your first optimisation model. The
    course follows Wang and Zhang, *Privacy Preservation for Context Sensing on Smartphone*, but you
    need not have read it. You need some Python, and to have seen sums and derivatives.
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
    ## What the app gets

    Number the sensors $i = 1, \dots, K$. Each has a **weight** $\kappa_i$, which is its share of
    the evidence about the context, so the weights sum to 1. Ours are 0.5 for GPS, 0.3 for Wi-Fi and
    0.2 for Bluetooth.

    The user chooses a **release** $x_i$ for each sensor, from 0 (nothing) to 1 (full detail). What
    gets through is the **signal** $z_i = \kappa_i x_i$. The signals add up to the app's
    **accuracy**, $g = \sum_i z_i$.

    An app that is right half of the time is almost useless, and one that is nearly always right
    gains little from more. So its **quality** is an S-shaped function of the accuracy, called a
    **sigmoid**:

    $$\sigma(g) = \frac{1}{1 + e^{-\theta (g - \eta)}}.$$

    The **threshold** $\eta$ is the accuracy at which the quality is one half. The **steepness**
    $\theta$ says how sharply it rises there. After this picture we keep $\eta = 0.7$ and
    $\theta = 10$.
    """)


@app.cell(hide_code=True)
def _(lessons):
    threshold_slider = lessons.slider("threshold η", 0.1, 0.9, 0.05, value=0.7)
    steepness_slider = lessons.slider("steepness θ", 2, 40, 1, value=10)
    return steepness_slider, threshold_slider


@app.cell(hide_code=True, expand_output=True)
def _(lessons, pg, steepness_slider, threshold_slider):
    import numpy as _np

    _sigma = pg.Stage(steepness=steepness_slider.value, threshold=threshold_slider.value).quality
    _g = _np.linspace(0, 1, 201)
    _ax = lessons.canvas("Accuracy g", "Quality σ(g)")
    _ax.plot(_g, _sigma.values(_g), linewidth=2.2)
    _ax.plot(threshold_slider.value, 0.5, "o", color=lessons.RED, label="threshold η")
    _ax.set_ylim(-0.03, 1.03)
    _ax.legend(frameon=False)
    lessons.beside(
        [threshold_slider, steepness_slider],
        _ax,
        f"Releasing nothing gives a quality of **{_sigma.at(0):.3f}**, and releasing everything "
        f"**{_sigma.at(1):.3f}**.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## What the adversary gets

    The adversary chooses an **attack** $y_i$ on each sensor, from 0 (ignore it) to 1 (tap it
    fully). It cannot do everything: $\sum_i y_i \le L$, where $L$ is its **power**. The attack
    reveals the context with probability $\sum_i y_i z_i$, which we call the **leak**.

    A leak costs the user a **price** $C$, measured in units of quality. The user's **payoff** is
    the quality less the expected cost of the leak:

    $$\sigma(g) - C \sum_i y_i z_i.$$

    Play the user yourself, at $C = 1$ and $L = 1$. The adversary sees your release and taps where
    it takes the most. How close can you get to the best payoff?
    """)


@app.cell
def _(pg):
    example_phone = pg.Stage({"gps": 0.5, "wifi": 0.3, "bluetooth": 0.2}, power=1, price=1)
    return (example_phone,)


@app.cell(hide_code=True)
def _(lessons):
    gps_slider = lessons.slider("release gps", 0, 1, 0.01, value=1.0)
    wifi_slider = lessons.slider("release wifi", 0, 1, 0.01, value=0.5)
    bluetooth_slider = lessons.slider("release bluetooth", 0, 1, 0.01, value=0.5)
    return bluetooth_slider, gps_slider, wifi_slider


@app.cell(hide_code=True, expand_output=True)
def _(bluetooth_slider, example_phone, gps_slider, lessons, pg, wifi_slider):
    _release = [gps_slider.value, wifi_slider.value, bluetooth_slider.value]
    lessons.beside(
        [gps_slider, wifi_slider, bluetooth_slider],
        pg.plots.water_filling(example_phone, release=_release),
        f"A quality of {example_phone.quality.at(example_phone.accuracy(_release)):.3f}, less a "
        f"leak of {example_phone.leak(_release):.3f}, earns you "
        f"**{example_phone.payoff(_release):.4f}**. "
        f"The best possible is {pg.solve_stage(example_phone).value:.4f}.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## The game

    The user commits to a release, knowing that the adversary will then do its worst:

    $$\max_x \, \min_y \; \sigma\Big(\sum_i z_i\Big) - C \sum_i y_i z_i.$$

    This is the **stage game**: one round, in one context. The release that reaches the maximum is
    called **maximin**, and its payoff is the game's **value**. `pg.solve_stage` finds both. It also
    returns an **upper bound**, a number that no release can beat. The release is proved optimal
    when the value meets that bound.
    """)


@app.cell(expand_output=True)
def _(example_phone, pg):
    pg.solve_stage(example_phone)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    Now raise the price. Which sensor is blurred first? Notice that at some price the user gives up
    all at once.
    """)


@app.cell(hide_code=True)
def _(lessons):
    price_slider = lessons.slider("price C", 0, 3, 0.05, value=1.0)
    power_slider = lessons.slider("power L", 0, 3, 0.25, value=1.0)
    return power_slider, price_slider


@app.cell(hide_code=True, expand_output=True)
def _(example_phone, lessons, pg, power_slider, price_slider):
    _stage = example_phone.replace(price=price_slider.value, power=power_slider.value)
    _best = pg.solve_stage(_stage)
    lessons.beside(
        [price_slider, power_slider],
        pg.plots.water_filling(_stage),
        f"The best release earns **{_best.value:.4f}**, with a leak of {_best.leak:.3f}. The level "
        "χ (chi) marks the largest signal."
        + " A leak costs the user nothing, so the adversary does not attack."
        * (price_slider.value == 0),
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Writing a model in Pyomo

    A **linear program**, or LP, maximises or minimises a linear function of some **variables**,
    called the **objective**, subject to linear **constraints**. Pyomo is a library in which you
    state those three things, and a **solver** such as HiGHS then finds the optimum.

    Here is an example with no adversary in it. Sensor $i$ drains $d_i$ of the battery at full
    detail, and the user can spare $B$ in all. Which release is the most accurate?

    $$\begin{aligned} \max_x \quad & \textstyle\sum_i \kappa_i x_i \\
    \text{subject to} \quad & \textstyle\sum_i d_i x_i \le B, \\
    & 0 \le x_i \le 1. \end{aligned}$$

    Each line of the mathematics becomes one component of the model.
    """)


@app.cell
def _():
    def battery_model(weights, drains, budget):
        import pyomo.environ as pyo

        model = pyo.ConcreteModel()
        model.sensors = pyo.Set(initialize=range(len(weights)))
        model.x = pyo.Var(model.sensors, bounds=(0, 1))
        model.accuracy = pyo.Objective(
            expr=sum(weights[i] * model.x[i] for i in model.sensors), sense=pyo.maximize
        )
        model.battery = pyo.Constraint(
            expr=sum(drains[i] * model.x[i] for i in model.sensors) <= budget
        )
        return model

    return (battery_model,)


@app.cell
def _(battery_model, example_phone, lessons):
    import pyomo.environ as _pyo

    example_model = battery_model(weights=[0.5, 0.3, 0.2], drains=[6, 2, 1], budget=6)
    _pyo.SolverFactory("highs").solve(example_model)
    lessons.labelled(
        [[example_model.x[i].value] for i in example_model.sensors],
        example_phone.sensors,
        ["release x"],
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    The solver spends the battery on the two thrifty sensors first, and gives GPS what is left.

    ## Exercises

    Each exercise checks itself. Keep an answer's imports and working inside its function where it
    has one: marimo lets only one cell define each name, unless that starts with an underscore.

    **1.** Be the adversary, by hand. Given a list of signals and a whole number `power`, return the
    largest leak that an attack can cause. The power may be 0, or more than the number of signals.
    """)


@app.function
def my_leak(signals, power):
    return ...


@app.cell(hide_code=True)
def _(lessons, pg):
    def reference_leak(signals, power):
        return sum(signals) * pg.Stage(signals, power).leak([1] * len(signals))

    lessons.check_function(
        my_leak,
        reference_leak,
        [
            ([0.1, 0.3, 0.2], 2),
            ([0.5, 0.3, 0.2], 1),
            ([0.2, 0.2, 0.2], 2),
            ([0.4, 0.1], 0),
            ([0.4, 0.1], 2),
            ([0.4, 0.1], 3),
            ([0.05, 0.1, 0.3, 0.15, 0.2], 3),
        ],
    )
    return (reference_leak,)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **2.** Now write the adversary as an LP, so that the power may be a fraction. The signals $z_i$
    are given numbers, and the attacks $y_i$ are the variables:

    $$\begin{aligned} \max_y \quad & \textstyle\sum_i z_i y_i \\
    \text{subject to} \quad & \textstyle\sum_i y_i \le L, \\
    & 0 \le y_i \le 1. \end{aligned}$$

    Return the model. The check solves it for you.
    """)


@app.cell
def _():
    def my_adversary(signals, power):
        import pyomo.environ as pyo

        model = pyo.ConcreteModel()
        model.sensors = pyo.Set(initialize=range(len(signals)))
        # Add the variables, the objective and the constraint. Then return the model.
        return ...

    return (my_adversary,)


@app.cell(hide_code=True)
def _(lessons, my_adversary, reference_leak):
    lessons.check_program(
        my_adversary,
        "maximise",
        reference_leak,
        [([0.1, 0.3, 0.2], 1), ([0.5, 0.3, 0.2], 1.5), ([0.4, 0.1], 0), ([0.4, 0.1], 3)],
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **3.** Against an adversary of power 2, at what price does the owner of this phone stop
    releasing anything? Give it to within 0.01. The sliders get you close, and `pg.solve_stage`
    closer.
    """)


@app.cell
def _():
    my_price = ...
    return (my_price,)


@app.cell(hide_code=True)
def _(example_phone, lessons, my_price, pg):
    def _fault(guess):
        below, above = pg.sweep(
            example_phone.replace(power=2), [guess - 0.01, guess + 0.01]
        ).accuracies
        if above > 0:
            return "Just above that price the user still releases data."
        return None if below > 0 else "The user has stopped well before that price."

    lessons.check(my_price, _fault)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Summary

    - The user's release sets the signals. Their sum is the accuracy, and a sigmoid turns that into
      quality.
    - The adversary's problem is an LP, whose answer is to tap the $L$ largest signals.
    - The maximin release blurs the strongest sensor first. Above some price it releases nothing.

    **Next:** lesson 2, *Why a local solver fails, and subsets*, solves the user's side of the game.
    Open it with `privgame lessons 2`.
    """)


if __name__ == "__main__":
    app.run()
