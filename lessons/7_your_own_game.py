"""Lesson 7. A game of your own. Open it with `privgame lessons 7`."""

import marimo

__generated_with = "0.26.1"
app = marimo.App(app_title="7. A game of your own")


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    # 7. A game of your own

    So far the games were ours. Your own problem will differ: it has a battery, or a second app, or
    no sensors at all. In this lesson you write a new game as you would on paper, and the package
    derives the dual of lesson 3 and solves it. Then you guess a formula for the game, and refute
    it.

    Here is the story. A phone must upload a day's readings, and can split them between two links.
    Wi-Fi is free, and the mobile network costs money. An eavesdropper has one receiver, and so can
    listen to only one link at a time. How should the phone split the data?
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
    ## From the story to a model

    Ask four questions of any game.

    **1. What does each player choose?** The user sends a share $x_i$ of the data over link $i$. The
    adversary spends a share $y_i$ of its time listening to link $i$.

    **2. What limits each player?** No share is negative, and each player's shares add up to 1.

    **3. What is at stake?** Sending all of the data over the mobile link has the **cost** $e$. Each
    link has a **risk** $r_i$: the harm done if all of the data went that way and the adversary
    listened all the time. Write $m$ for mobile and $w$ for Wi-Fi. The user's **loss** is

    $$e \, x_m + r_m x_m y_m + r_w x_w y_w.$$

    **4. Who knows what?** The adversary knows the user's split, and answers it. The game is
    **zero-sum**: the user wants the loss small, and the adversary wants it large. The smallest loss
    that the user can guarantee, $\min_x \max_y$ of the loss, is the game's **value**.

    In Pyomo both players go in one model, with the user's objective. `pg.declare` reads that model,
    and needs to be told only which variables are the adversary's.
    """)


@app.cell
def _(pg):
    def upload_game(mobile, wifi, cost):
        """The game for these two risks and this cost."""
        import pyomo.environ as pyo

        risk = {"mobile": mobile, "wifi": wifi}
        model = pyo.ConcreteModel()
        model.links = pyo.Set(initialize=list(risk))
        model.x = pyo.Var(model.links, bounds=(0, 1))
        model.y = pyo.Var(model.links, bounds=(0, 1))
        model.all_data = pyo.Constraint(expr=sum(model.x.values()) == 1)
        model.all_time = pyo.Constraint(expr=sum(model.y.values()) == 1)
        harm = sum(risk[i] * model.x[i] * model.y[i] for i in model.links)
        loss = cost * model.x["mobile"] + harm
        model.loss = pyo.Objective(expr=loss, sense=pyo.minimize)
        return pg.declare(model, adversary=[model.y])

    return (upload_game,)


@app.cell(expand_output=True)
def _(pg, upload_game):
    pg.solve_stage(upload_game(mobile=0.4, wifi=0.6, cost=0.1))


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    The value is what this split really loses against the best answer to it, and no split loses less
    than the bound. In code they are the result's `.value` and `.bound`, and `.actions` has each
    variable by name.

    With two links we can see the whole game. The adversary does best by spending all of its time on
    one link, so the loss is the higher of two lines. The user looks for the lowest point on them.
    """)


@app.cell(hide_code=True)
def _(lessons):
    mobile_slider = lessons.slider("risk of mobile", 0.1, 1, 0.05, value=0.4)
    wifi_slider = lessons.slider("risk of Wi-Fi", 0.1, 1, 0.05, value=0.6)
    cost_slider = lessons.slider("cost e", 0, 1, 0.05, value=0.1)
    return cost_slider, mobile_slider, wifi_slider


@app.cell(hide_code=True, expand_output=True)
def _(cost_slider, lessons, mobile_slider, pg, upload_game, wifi_slider):
    import numpy as _np

    _best = pg.solve_stage(upload_game(mobile_slider.value, wifi_slider.value, cost_slider.value))
    _share, _x = _best.actions["x[mobile]"], _np.linspace(0, 1, 201)
    _on_mobile = (cost_slider.value + mobile_slider.value) * _x
    _on_wifi = cost_slider.value * _x + wifi_slider.value * (1 - _x)
    _ax = lessons.canvas("Share sent over the mobile link", "Loss")
    _ax.plot(_x, _np.maximum(_on_mobile, _on_wifi), color="0.85", linewidth=8, label="worst case")
    _ax.plot(_x, _on_mobile, label="it listens to mobile")
    _ax.plot(_x, _on_wifi, "--", label="it listens to Wi-Fi")
    _ax.plot(_share, _best.value, "o", color="black", markersize=8, label="the solver's answer")
    _ax.set_ylim(0, 1.6 * max(_on_mobile.max(), _on_wifi.max()))
    _ax.legend(frameon=False, loc="upper left")
    lessons.beside(
        [mobile_slider, wifi_slider, cost_slider],
        _ax,
        f"The user sends **{abs(_share):.0%}** over the mobile link, and loses "
        f"**{_best.value:.4f}**.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## What can be declared

    For any fixed $x$, the adversary's problem must be one whose optimum can be proved, as that of
    a linear program is by duality. That gives three rules.

    1. Each constraint is linear, and holds the variables of one player only. Every variable has
       bounds, which may follow from the constraints.
    2. The objective is a sum of linear terms, of products of one user's variable with one
       adversary's variable, and of sigmoids. A sigmoid is written `pg.sigmoid(u)`, and means
       $1 / (1 + \exp(-u))$. Its argument $u$ is linear in the user's variables. Lesson 9 adds
       curves such as logarithms and ratios.
    3. The user's variables may be whole numbers, and the adversary's may not.

    A model that breaks a rule is refused, and is never approximated. Suppose that the adversary
    could listen only as long as the link is in use, $y \le x$. That ties the two players together.
    The message calls a constraint a **row**, since it is one row of the program's matrix.
    """)


@app.cell
def _(mo, pg):
    import pyomo.environ as _pyo

    _tied = _pyo.ConcreteModel()
    _tied.x = _pyo.Var(bounds=(0, 1))
    _tied.y = _pyo.Var(bounds=(0, 1))
    _tied.while_in_use = _pyo.Constraint(expr=_tied.y <= _tied.x)
    _tied.loss = _pyo.Objective(expr=_tied.x * _tied.y)
    try:
        pg.declare(_tied, adversary=[_tied.y])
        _outcome = "It was accepted."
    except pg.InputError as error:
        _outcome = f"**Refused.** {error}"
    mo.md(f"> {_outcome}")


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## A formula, and its refutation

    In the picture, the best split started out where the two lines cross. There the adversary gains
    the same on either link, $r_m x_m = r_w (1 - x_m)$, so $x_m = r_w / (r_m + r_w)$. Putting that
    into the loss gives a closed form for the value:

    $$\frac{(e + r_m) \, r_w}{r_m + r_w}.$$

    For the game that we solved above it gives $0.5 \times 0.6 / 1 = 0.3$, which is right. But that
    is one game. The function `upload_game` describes a whole **family** of them, one for each
    choice of its **parameters**, and the formula claims to hold for all.

    `pg.verify` tests that claim. It takes the formula, the function that builds the game, and a
    range for each parameter. It solves many games of the family, and stops at a **counterexample**:
    a game in which the formula differs from the solved value. Then it rounds the parameters for as
    long as the formula still fails, to make the case easy to read.
    """)


@app.cell
def _(pg, upload_game):
    def crossing_loss(mobile, wifi, cost):
        return (cost + mobile) * wifi / (mobile + wifi)

    _ranges = {"mobile": (0.1, 1), "wifi": (0.1, 1), "cost": (0, 1)}
    found_game = pg.verify(crossing_loss, of=upload_game, over=_ranges).counterexample
    return crossing_loss, found_game


@app.cell(hide_code=True)
def _(found_game, mo):
    mo.md(f"""
    It fails at `{found_game.where}`. There the formula gives **{found_game.claimed:.4f}**, and
    the value is **{found_game.optimal:.4f}**.

    A counterexample says *that* a formula is wrong. To see *why*, vary one parameter and draw the
    formula beside the solved values. Move the risks, and watch where the two part.
    """)


@app.cell(hide_code=True)
def _(lessons):
    path_mobile = lessons.slider("risk of mobile", 0.1, 1, 0.05, value=0.4)
    path_wifi = lessons.slider("risk of Wi-Fi", 0.1, 1, 0.05, value=0.6)
    return path_mobile, path_wifi


@app.cell(hide_code=True, expand_output=True)
def _(crossing_loss, lessons, path_mobile, path_wifi, pg, upload_game):
    import numpy as _np

    _risks, _costs = (path_mobile.value, path_wifi.value), _np.linspace(0, 1, 21)
    _values = _np.array([pg.solve_stage(upload_game(*_risks, each)).value for each in _costs])
    _claims = crossing_loss(*_risks, _costs)
    _ax = lessons.canvas("Cost e", "Loss")
    _ax.plot(_costs, _claims, color=lessons.RED, label="the formula")
    _ax.plot(_costs, _values, "o", color="black", markersize=4, label="the solved value")
    _ax.set_ylim(0, 1.2)
    _ax.legend(frameon=False, loc="upper left")
    _right = _np.abs(_claims - _values) < 1e-6
    lessons.beside(
        [path_mobile, path_wifi],
        _ax,
        f"The formula is right up to a cost of **{_costs[_right].max():.2f}**. Which of the two "
        "risks decides that? Go back to the first picture, and see what the user does beyond it.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    Had we tried only small costs, the formula would have passed every test. So a search that finds
    nothing is evidence for the ranges that it covered, and is not a proof. Lesson 9 gets a proof.

    ## Exercises

    **1.** Repair the formula. Return the value of `upload_game` with no solver. `pg.verify`
    checks it with each parameter from 0 to 1, so a risk may now be 0, and so may both.
    """)


@app.function
def my_value(mobile, wifi, cost):
    return ...


@app.cell(hide_code=True)
def _(lessons, pg, upload_game):
    def _fault(formula):
        if (first := formula(0.4, 0.6, 0.1)) is ...:
            return first
        # A list holds choices, so the first search tries every corner. A tuple is a range.
        for values in ([0, 1], (0, 1)):
            over = dict.fromkeys(("mobile", "wifi", "cost"), values)
            if wrong := pg.verify(
                formula, of=upload_game, over=over, games=100, prove=False
            ).counterexample:
                return f"my_value({wrong.where}) fails: {wrong.reason}."
        return None

    lessons.check(my_value, _fault)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **2.** Declare a larger game. There is now one link for each number in the list `risks`, and all
    are free. The adversary has `power` receivers. So each $y_i$ lies between 0 and 1, and together
    they add up to *at most* `power`, which may be 0, a fraction, or more than the number of links.
    The user minimises $\sum_i r_i x_i y_i$. Return what `pg.declare` returns.
    """)


@app.cell
def _(pg):
    def my_links(risks, power):
        import pyomo.environ as pyo

        model = pyo.ConcreteModel()
        model.links = pyo.Set(initialize=range(len(risks)))
        # Add x, y, a constraint for each player and the objective. Then call pg.declare.
        return ...

    return (my_links,)


@app.cell(hide_code=True)
def _(lessons, my_links):
    import numpy as _np

    def _least_loss(risks, power):
        """The best split makes the harm equal on the safest few links, and uses no others."""
        if min(risks) == 0:
            return 0.0
        spread = _np.cumsum(1 / _np.sort(risks))
        return (_np.minimum(power, _np.arange(1, len(risks) + 1)) / spread).min()

    lessons.check_program(
        my_links,
        "minimise",
        _least_loss,
        [
            ([0.4, 0.6], 1),
            ([0.2, 0.9, 0.3], 2),
            ([0.5, 0.4, 0.6], 1.5),
            ([0.4, 0.6], 0),
            ([0.4, 0.6], 3),
            ([0.5], 1),
            ([0.5, 0.0], 1),
        ],
        declared=True,
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **3.** Declare the game of lesson 1, with a battery. The user releases $x_i$ and the adversary
    attacks $y_i$, each from 0 to 1, with $\sum_i y_i$ at most `power`. The `weights` $\kappa_i$ add
    up to 1, and the accuracy is $g = \sum_i \kappa_i x_i$. The quality is
    `pg.sigmoid(10 * (g - 0.7))`. Releasing all of sensor $i$ drains the battery by $e_i$, which is
    `drains[i]`. With the `price` $C$, the user *maximises*

    $$\text{quality} - \sum_i e_i x_i - C \sum_i \kappa_i x_i y_i.$$
    """)


@app.cell
def _(pg):
    def my_battery(weights, drains, power, price):
        import pyomo.environ as pyo

        model = pyo.ConcreteModel()
        model.sensors = pyo.Set(initialize=range(len(weights)))
        # Add x, y, the adversary's constraint and the objective. Then call pg.declare.
        return ...

    return (my_battery,)


@app.cell(hide_code=True)
def _(lessons, my_battery, pg):
    def _built_in(weights, drains, power, price):
        return pg.solve_stage(pg.Stage(weights, power, price, release_costs=drains)).value

    lessons.check_program(
        my_battery,
        "maximise",
        _built_in,
        [
            ([0.5, 0.3, 0.2], [0, 0, 0], 2, 0.9),
            ([0.5, 0.3, 0.2], [0, 0, 0.3], 1, 0.5),
            ([0.6, 0.4], [0.2, 0.1], 0, 1),
            ([0.6, 0.4], [0.1, 0], 3, 0.3),
            ([0.6, 0.4], [0.1, 0], 0.5, 5),
        ],
        declared=True,
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Summary

    - A game is each player's variables and constraints, and one objective. `pg.declare` reads it
      from one Pyomo model, and the solver returns the value with a bound.
    - The constraints must be linear and keep the players apart, so that the adversary can be
      removed by duality.
    - A function that builds a game describes a family. `pg.verify` searches it for a counterexample
      to a formula, and the corners of the ranges are where formulas tend to fail.

    **Next:** lesson 8, *What silence tells an observer*, meets an adversary who attacks nothing and
    only watches. Open it with `privgame lessons 8`.
    """)


if __name__ == "__main__":
    app.run()
