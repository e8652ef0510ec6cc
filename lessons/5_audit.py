"""Lesson 5. Mixed equilibria, and auditing a paper. Open it with `privgame lessons 5`."""

import marimo

__generated_with = "0.26.1"
app = marimo.App(app_title="5. Mixed equilibria, and auditing a paper")


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    # 5. Mixed equilibria, and auditing a paper

    So far the user has committed to one release, and the adversary has answered it. The user can do
    better by tossing a coin that the adversary cannot see, and letting it choose between two
    releases. Such a random choice is called a **mixture**.

    Here is the best mixture for a phone with weights 0.6, 0.2 and 0.2, against an adversary of
    power 1. Move the price of a leak, and find the range in which the coin is worth tossing.
    """)


@app.cell
def _():
    import marimo as mo

    import privgame as pg
    from privgame import lessons

    example_stage = pg.Stage({"gps": 0.6, "wifi": 0.2, "bluetooth": 0.2}, power=1, price=1.8)
    return example_stage, lessons, mo, pg


@app.cell(hide_code=True)
def _(lessons):
    price_slider = lessons.slider("price C", 1.2, 2.6, 0.02, value=1.8)
    return (price_slider,)


@app.cell(hide_code=True, expand_output=True)
def _(example_stage, lessons, pg, price_slider):
    import numpy as _np

    _single = pg.solve_stage(example_stage.replace(price=price_slider.value))
    _mixed = pg.solve_stage(example_stage.replace(price=price_slider.value, mixed=True))
    _ax = lessons.canvas("Sensor", "Release x")
    _width = 0.8 / len(_mixed.mixture)
    for _k, (_chance, _release) in enumerate(_mixed.mixture):
        _places = _np.arange(3) - 0.4 + (_k + 0.5) * _width
        _bars = _ax.bar(_places, _release, _width, label=f"with chance {_chance:.2f}")
        _ax.bar_label(_bars, fmt="%.2f")
    _ax.set_xticks(range(3), example_stage.sensors)
    _ax.set(ylim=(0, 1.35), yticks=[0, 0.5, 1])
    _ax.legend(frameon=False, ncols=2, loc="upper center", columnspacing=1, handlelength=1)
    lessons.beside(
        [price_slider],
        _ax,
        f"Each colour is one release. The mixture earns **{_mixed.value:.4f}**, and the best "
        f"single release **{_single.value:.4f}**.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Why one release is not an equilibrium

    An **equilibrium** is a pair of choices from which neither player wants to move, knowing the
    other's. At the price $C = 1.8$, the best single release lets most of GPS through, and the
    adversary answers by tapping GPS. Knowing that, the user would rather switch GPS off. But then
    the adversary would tap Wi-Fi, and so on in a circle.
    """)


@app.cell
def _(example_stage, lessons, pg):
    import numpy as _np

    maximin_release = pg.solve_stage(example_stage).release
    no_gps = _np.array([0.0, 1.0, 1.0])

    def payoff_against(release, attack):
        leak = _np.sum(example_stage.weights * release * attack)
        return (
            example_stage.quality.at(example_stage.accuracy(release)) - example_stage.price * leak
        )

    lessons.labelled(
        [
            [payoff_against(x, [1, 0, 0]), payoff_against(x, [0, 1, 0])]
            for x in (maximin_release, no_gps)
        ],
        rows=["maximin release", "GPS off"],
        columns=["tap gps", "tap wifi"],
    )
    return maximin_release, no_gps, payoff_against


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    These are the user's payoffs. The user picks the row and wants a high one, and the adversary
    picks the column and wants a low one. From every cell, one of them would move.

    The **minimax theorem** promises an equilibrium without coins if the payoff is concave in the
    user's choice and convex in the adversary's. Lesson 2 showed that the sigmoid $\sigma$ is not
    concave.

    ## What a mixture earns

    Let release number $k$ be drawn with chance $p_k$, and have the signals $z^k$ and the accuracy
    $g^k$. The user earns the *mean quality*. The adversary must choose before it sees the coin, so
    it faces the *mean signal*:

    $$\sum_k p_k \, \sigma(g^k) - C \cdot \mathrm{leak}\Big(\sum_k p_k z^k\Big).$$

    Here $\mathrm{leak}(z)$ is the most that an attack takes from the signals $z$. Mix the two rows
    of the table yourself.
    """)


@app.cell(hide_code=True)
def _(lessons):
    chance_slider = lessons.slider("chance of GPS off", 0, 1, 0.01, value=0.2)
    return (chance_slider,)


@app.cell(hide_code=True, expand_output=True)
def _(chance_slider, lessons, maximin_release, no_gps, payoff_against):
    import numpy as _np

    def _against(attack, p):
        return p * payoff_against(no_gps, attack) + (1 - p) * payoff_against(
            maximin_release, attack
        )

    _ends = _np.array([0.0, 1.0])
    _earned = min(_against(attack, chance_slider.value) for attack in _np.eye(3))
    _ax = lessons.canvas("Chance of GPS off", "Expected payoff")
    _ax.plot(_ends, _against([1, 0, 0], _ends), label="if gps is tapped")
    _ax.plot(_ends, _against([0, 1, 0], _ends), "--", label="if wifi is tapped")
    _ax.plot(chance_slider.value, _earned, "o", color="black", markersize=8, label="you")
    _ax.legend(frameon=False)
    lessons.beside(
        [chance_slider],
        _ax,
        f"The adversary picks the lower line, so you earn **{_earned:.4f}**. The best chance is "
        "where the lines cross, which leaves the adversary no better choice.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    The best of all mixtures, with the adversary's answer to it, is a true equilibrium. There are
    infinitely many releases to mix, so the solver uses **column generation**:

    1. Solve a small game like the table above, over the releases found so far. It is a linear
       program, and gives an attack.
    2. Find the release that does best against that attack.
    3. If it earns more than the small game's value, add it and go back to step 1. If not, stop.
    """)


@app.cell(expand_output=True)
def _(example_stage, pg):
    pg.solve_stage(example_stage.replace(mixed=True))


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Auditing a claim

    The paper calls the single release and its answer an equilibrium, and you have just seen a
    **counterexample**: a case in which the claim is false. One counterexample refutes a claim,
    while a thousand agreements only support it.

    `pg.audit` tests the paper's claims in this way, and computes each verdict afresh. Numbers in
    brackets are the paper's equations. Pick a claim.
    """)


@app.cell(hide_code=True)
def _(mo):
    claim_menu = mo.ui.dropdown(
        {
            "One release is an equilibrium": "pure-equilibrium",
            "The largest signals are tapped": "top-sensors",
            "The printed program is right": "eq-21",
            "The optimum is unique": "unique-policy",
            "Looking ahead pays": "beats-myopic",
        },
        value="One release is an equilibrium",
        label="claim",
    )
    return (claim_menu,)


@app.cell(hide_code=True, expand_output=True)
def _(claim_menu, mo, pg):
    (_audited,) = pg.audit(claim_menu.value)
    _verdict = f"This **{_audited.verdict}**. {_audited.evidence}\n\nScope: {_audited.scope}."
    mo.vstack([claim_menu, mo.md(f"> {_audited.statement}\n\n{_verdict}")])


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Auditing a formula

    Here is a plausible shortcut: blur every sensor alike, and search for the best common level.
    `pg.verify` hunts for a game in which a solved program does better, and simplifies what it
    finds.
    """)


@app.cell
def _(pg):
    def blur_alike(stage):
        import numpy as np

        levels = np.linspace(0, 1, 201)
        return max((np.full(len(stage.weights), level) for level in levels), key=stage.payoff)

    found_game = pg.verify(blur_alike, sensors=(2, 3), tolerance=0.01).counterexample
    return (found_game,)


@app.cell(hide_code=True)
def _(found_game, mo):
    _stage = found_game.stage
    mo.md(f"""
    Take the weights {", ".join(f"{each:.3g}" for each in _stage.weights)}, the power
    {_stage.power:g}, the price {_stage.price:g}, the steepness {_stage.steepness:g} and the
    threshold {_stage.threshold:g}. The shortcut earns **{found_game.claimed:.4f}**, and the optimum
    is **{found_game.optimal:.4f}**.
    """)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Exercises

    **1.** Return what a mixture earns. It is a list of `(chance, release)` pairs, and each release
    is a NumPy array. You may use `stage.quality.at(g)`, `stage.accuracy(release)`,
    `stage.leak(release)` and `stage.price`.
    """)


@app.function
def my_value(stage, mixture):
    return ...


@app.cell(hide_code=True)
def _(example_stage, lessons, pg):
    _stages = [example_stage.replace(price=each, mixed=True) for each in (1.8, 1.9, 1.0)]
    lessons.check_function(
        my_value,
        lambda stage, _: pg.solve_stage(stage).value,
        [(each, list(pg.solve_stage(each).mixture)) for each in _stages],
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **2.** Write a formula that survives. Against an adversary of *unlimited* power the leak is the
    accuracy itself. Return an optimal release, with a number for each of `stage.weights`, at any
    `stage.price`, `stage.steepness` and `stage.threshold`. `pg.verify` checks it to within 0.001.
    """)


@app.function
def my_formula(stage):
    import numpy as np

    return ...


@app.cell(hide_code=True)
def _(lessons, pg):
    def _fault(formula):
        if formula(pg.Stage(power="unlimited")) is ...:
            return ...
        wrong = pg.verify(formula, power="unlimited", tolerance=1e-3, games=300).counterexample
        return wrong and f"my_formula(stage={wrong.stage!r}) fails: {wrong.reason}."

    lessons.check(my_formula, _fault)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Summary

    - The maximin release and its answer need not be an equilibrium, because the sigmoid is not
      concave.
    - A hidden coin restores the equilibrium, and can earn more. Column generation finds it.
    - To test a claim or a formula, search for a counterexample with a program that does not rely on
      it.

    **Next:** lesson 6, *Active release*, meets an adversary who remembers everything. Open it with
    `privgame lessons 6`.
    """)


if __name__ == "__main__":
    app.run()
