"""Lesson 9. Deriving and proving a closed form. Open it with `privgame lessons 9`."""

import marimo

__generated_with = "0.26.1"
app = marimo.App(app_title="9. Deriving and proving a closed form")


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    # 9. Deriving and proving a closed form

    A defender and an attacker fight over some data. Each spends effort, and whoever spends more is
    more likely to win. How much should they spend?

    A solver answers that for one set of numbers. A paper needs a **closed form**: a formula that
    holds for them all. In this lesson we guess one, are refuted, derive the right one, and prove
    it. Then you do the same for a second game.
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
    ## A curved game

    The defender spends $x$, the attacker spends $y$, and the defender keeps the **prize** $v$ with
    the chance $x / (x + y)$. That rule is called a **contest**. The defender pays for its own
    effort, and counts the attacker's wasted effort as a gain, which makes the game zero-sum:

    $$\max_x \, \min_y \; v \, \frac{x}{x + y} - x + y.$$

    The defender can spend at most 1, and the attacker at most 4. Each spends at least 0.01, so that
    the ratio is always defined.

    This payoff is curved, but in the right way: **concave** in $x$, like a dome, and **convex** in
    $y$, like a bowl. So it has a **saddle point**, a pair from which neither player gains by
    moving. `pg.declare` checks that curvature by rule, and refuses a term that breaks it.
    """)


@app.cell(expand_output=True)
def _(pg):
    def contest_game(prize):
        import pyomo.environ as pyo

        model = pyo.ConcreteModel()
        x = model.x = pyo.Var(bounds=(0.01, 1))
        y = model.y = pyo.Var(bounds=(0.01, 4))
        model.payoff = pyo.Objective(expr=prize * x / (x + y) - x + y, sense=pyo.maximize)
        return pg.declare(model, adversary=[y])

    pg.solve(contest_game(prize=2))
    return (contest_game,)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## A guess

    At a saddle point inside the bounds, the payoff's slope is 0 in both $x$ and $y$:

    $$\frac{v \, y}{(x + y)^2} = 1, \qquad \frac{v \, x}{(x + y)^2} = 1.$$

    So $x = y = v / 4$, and the value is $v / 2$. That matches the game above. Is it right for every
    prize from 1 to 9?
    """)


@app.cell
def _(contest_game, pg):
    prize_range = {"prize": (1, 9)}
    first_guess = pg.verify(lambda prize: prize / 2, of=contest_game, over=prize_range)
    return first_guess, prize_range


@app.cell(hide_code=True)
def _(first_guess, mo):
    _wrong = first_guess.counterexample
    mo.md(f"""
    The verdict is **{first_guess.verdict}**. At `{_wrong.where}` the guess gives
    **{_wrong.claimed:.4f}**, and the value is **{_wrong.optimal:.4f}**. Move the prize, and see
    what the guess forgot.
    """)


@app.cell(hide_code=True)
def _(contest_game, lessons, pg):
    prize_slider = lessons.slider("prize v", 1, 9, 0.25, value=2.0)
    solved_prizes = {v / 4: pg.solve(contest_game(v / 4)) for v in range(4, 37)}
    return prize_slider, solved_prizes


@app.cell(hide_code=True, expand_output=True)
def _(lessons, prize_slider, solved_prizes):
    _prize = prize_slider.value
    _best = solved_prizes[_prize]
    _ax = lessons.canvas("Prize v", "Effort")
    _ax.plot([1, 9], [1 / 4, 9 / 4], ":", color=lessons.GREY, label="the guess, v/4")
    for _name, _style, _label in (("x", "-", "defender x"), ("y", "--", "attacker y")):
        _efforts = [each.actions[_name] for each in solved_prizes.values()]
        _ax.plot(list(solved_prizes), _efforts, _style, label=_label)
        _ax.plot(_prize, _best.actions[_name], "o", color="black")
    _ax.legend(frameon=False)
    lessons.beside(
        [prize_slider],
        _ax,
        f"The value is **{_best.value:.4f}**, and the guess gives **{_prize / 2:.4f}**."
        + " The defender would spend more, but has reached its bound." * (_prize > 4),
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Deriving it

    A bound or constraint **binds** when a player is pressed against it. That player's slope then
    need not be 0, but must point into the bound. These are the **optimality conditions**, also
    named after Karush, Kuhn and Tucker (KKT). For a concave-convex payoff, any pair that meets them
    is a saddle point. `pg.derive` uses them with the prize as a symbol:

    1. Solve the game at one prize, and see what binds.
    2. Solve the optimality conditions for that case, as formulas.
    3. Find the **region** of prizes in which those formulas are feasible, and the slopes point the
       right way.
    4. Ask a theorem prover for a prize in no region, and go back to step 1 with it. When there is
       none, the regions **cover** the range, and the closed form is proved.
    """)


@app.cell(expand_output=True)
def _(contest_game, pg, prize_range):
    pg.derive(contest_game, over=prize_range)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Proving your own version

    You will want to state the result in your own way. Write it as plain Python, with `if`, `min`
    and `max`, and NumPy's `sqrt`, `log` and `exp`. `pg.verify` runs it on symbols, follows each
    branch, and proves that branch for every prize that takes it.

    The second formula below is wrong only on a patch a millionth wide. No search would be likely to
    land there, and a proof cannot pass over it.
    """)


@app.cell
def _(contest_game, mo, pg, prize_range):
    def contest_value(prize):
        return prize / 2 if prize <= 4 else 2 * prize**0.5 - 2

    def nearly_right(prize):
        return 0 if 7.3 < prize < 7.300001 else contest_value(prize)

    _right = pg.verify(contest_value, of=contest_game, over=prize_range, games=50)
    _wrong = pg.verify(nearly_right, of=contest_game, over=prize_range, games=50)
    mo.md(f"The first is **{_right.verdict}**, and the second is **{_wrong.verdict}**.")


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    Another verdict is **unrefuted**: no counterexample was found, and no proof either. It is
    only evidence, and the result's `.why` says what stood in the way.

    ## Exercises

    A firm invests $z$ in security, from 0 to 4. An attacker strikes with the chance $y$, from 0 to
    1, and pays a `fee` $f$ for trying. A strike succeeds with the chance $1 / (1 + z)$, and then
    costs the firm its `stake` $s$. The firm *minimises*

    $$z + \frac{s \, y}{1 + z} - f \, y.$$

    **1.** Declare this game, and return what `pg.declare` returns.
    """)


@app.cell
def _(pg):
    def my_game(stake, fee):
        import pyomo.environ as pyo

        model = pyo.ConcreteModel()
        # Add z, y and the objective. Then call pg.declare.
        return ...

    return (my_game,)


@app.cell(hide_code=True)
def _(lessons, my_game, pg):
    def reference_game(stake, fee):
        import cvxpy as cp

        z, y = cp.Variable(name="z", bounds=[0, 4]), cp.Variable(name="y", bounds=[0, 1])
        loss = z + stake * y * cp.inv_pos(1 + z) - fee * y
        return pg.declare(cp.Problem(cp.Minimize(loss)), adversary=[y])

    lessons.check_program(
        my_game,
        "minimise",
        lambda stake, fee: pg.solve(reference_game(stake, fee)).value,
        [(9, 4), (9, 1), (0.5, 0.25), (2, 3), (64, 2)],
        declared=True,
    )
    return (reference_game,)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **2.** Here is a natural guess. The firm invests just enough that a strike is not worth its fee,
    $s / (1 + z) = f$, and so loses $s / f - 1$. Refute it: give a pair `(stake, fee)` at which it
    is off by more than 0.01, with a stake from 4 to 16 and a fee from 1 to 4. You can let
    `pg.verify(..., of=my_game, over=...)` find one.
    """)


@app.cell
def _():
    my_pair = ...
    return (my_pair,)


@app.cell(hide_code=True)
def _(lessons, my_pair, pg, reference_game):
    def _fault(pair):
        stake, fee = pair
        if not (4 <= stake <= 16 and 1 <= fee <= 4):
            return "Keep the stake from 4 to 16, and the fee from 1 to 4."
        value = pg.solve(reference_game(stake, fee)).value
        return abs(stake / fee - 1 - value) <= 0.01 and f"The guess holds there: it is {value:.2f}."

    lessons.check(my_pair, _fault)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **3.** Derive the value over those ranges, by hand or with `pg.derive(my_game, over=...)` in a
    new cell. When is it cheaper to put up with the attack than to deter it? Write the value as a
    formula. Only a proof passes.
    """)


@app.function
def my_value(stake, fee):
    import numpy as np

    return ...


@app.cell(hide_code=True)
def _(lessons, pg, reference_game):
    def _fault(formula):
        if formula(9.0, 4.0) is ...:
            return ...
        over = {"stake": (4, 16), "fee": (1, 4)}
        result = pg.verify(formula, of=reference_game, over=over, games=50, time_limit=60)
        if wrong := result.counterexample:
            return f"my_value({wrong.where}) fails: {wrong.reason}."
        return result.verdict != "proved" and f"It is {result.verdict}, not proved. {result.why}"

    lessons.check(my_value, _fault)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Summary

    - A payoff that is concave for the maximiser and convex for the minimiser has a saddle point,
      which the optimality conditions describe.
    - Setting slopes to 0 gives a formula only where nothing binds. A closed form has a region for
      each set of bounds that do.
    - `pg.derive` finds the regions, and proves that they cover the ranges. `pg.verify` proves your
      own formula, or refutes it.

    **Next:** this is the last lesson. For a paper, `privgame derive FILE.py:BUILD --over ... -o
    FOLDER` writes the proposition in LaTeX, and `privgame example` lists more games to try.
    """)


if __name__ == "__main__":
    app.run()
