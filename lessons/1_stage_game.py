"""Lesson 1. The stage game. Open it with `privgame lessons 1`."""

# A cell shows its last expression.
# ruff: noqa: B018

import marimo

__generated_with = "0.26.1"
app = marimo.App(app_title="1. The stage game")


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    # 1. The stage game

    ## The story

    A phone has three sensors: GPS, Wi-Fi and Bluetooth. An app uses them to tell where its owner
    is, and works better the more it gets. Someone else is listening, but can only tap some of the
    sensors at a time. The owner may blur each sensor before handing it over. How much?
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

    Sensor $i$ has a **weight** $\kappa_i$, and the weights sum to 1. The user picks a **release**
    $x_i \in [0, 1]$ for it, which lets through the **signal** $z_i = \kappa_i x_i$.

    - The app recognises the context with **accuracy** $g = \sum_i z_i$.
    - Its **quality** is the sigmoid $\sigma(g) = 1 / (1 + e^{-\theta (g - \eta)})$: useless well
      below the threshold $\eta = 0.7$, and hardly improving well above it.
    - The adversary picks an **attack** $y_i \in [0, 1]$ with $\sum_i y_i \le L$, its **power**.
      The attack succeeds with probability $\sum_i y_i z_i$, the **leak**.

    A leak has a **price** $C$. The user commits to a release, and the adversary answers it:

    $$\max_x \min_y \; \sigma\Big(\sum_i z_i\Big) - C \sum_i y_i z_i$$

    This is equation 20 of Wang and Zhang, *Privacy Preservation for Context Sensing on Smartphone*.

    ## The code

    Set the price and the adversary's power. Everything below follows the sliders.
    """)


@app.cell
def _(mo):
    price = mo.ui.slider(0, 3, 0.05, value=1.0, label="price C", show_value=True)
    power = mo.ui.slider(0, 3, 0.25, value=1.0, label="power L", show_value=True)
    mo.hstack([price, power], justify="start")
    return power, price


@app.cell
def _(pg, power, price):
    stage = pg.Stage({"gps": 0.5, "wifi": 0.3, "bluetooth": 0.2}, power.value, price.value)
    stage
    return (stage,)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    Play the user yourself first. How close can you get to the best payoff?
    """)


@app.cell
def _(mo):
    gps = mo.ui.slider(0, 1, 0.01, value=0.5, label="gps", show_value=True)
    wifi = mo.ui.slider(0, 1, 0.01, value=0.5, label="wifi", show_value=True)
    bluetooth = mo.ui.slider(0, 1, 0.01, value=0.5, label="bluetooth", show_value=True)
    mo.hstack([gps, wifi, bluetooth], justify="start")
    return bluetooth, gps, wifi


@app.cell
def _(bluetooth, gps, mo, np, pg, stage, wifi):
    release = np.array([gps.value, wifi.value, bluetooth.value])
    result = pg.solve_stage(stage)
    mo.md(f"""
    Your accuracy is {stage.accuracy(release):.3f} and your leak {stage.leak(release):.3f}, so you
    earn **{stage.payoff(release):.4f}**. The best release earns **{result.value:.4f}**.
    """)
    return (result,)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    Here is the solver's answer. Its upper bound is what makes it *optimal*, and not merely good.
    Notice which sensor is blurred first as the price rises, and that at some price the user gives
    up all at once.
    """)


@app.cell
def _(result):
    result


@app.cell
def _(pg, stage):
    pg.plots.water_filling(stage)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Exercises

    **1.** Write the adversary. Given a list of signals and a whole number `power`, return the
    largest leak that an attack can cause.
    """)


@app.function
def my_leak(signals, power):
    return ...


@app.cell(hide_code=True)
def _(check_function, pg):
    check_function(
        my_leak,
        lambda signals, power: sum(signals) * pg.Stage(signals, power).leak([1] * len(signals)),
        [([0.5, 0.3, 0.2], 1), ([0.1, 0.3, 0.2], 2), ([0.2, 0.1, 0.2, 0.4], 3), ([0.4, 0.1], 0)],
        hint="Which signals would you tap first?",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **2.** Against an adversary of power 2, at what price does the owner of this phone stop
    releasing anything? Give it to within 0.01. The sliders get you close, and `pg.solve_stage`
    closer.
    """)


@app.cell
def _():
    my_price = ...
    return (my_price,)


@app.cell(hide_code=True)
def _(check, my_price, pg):
    def _fault(guess):
        phone = pg.Stage([0.5, 0.3, 0.2], power=2)
        below, above = pg.sweep(phone, [guess - 0.01, guess + 0.01]).accuracies
        if above > 0:
            return "Just above that price the user still releases data."
        return None if below > 0 else "The user has stopped well before that price."

    check(my_price, _fault)


if __name__ == "__main__":
    app.run()
