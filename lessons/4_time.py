"""Lesson 4. Time, sensitivity and value iteration. Open it with `privgame lessons 4`."""

# A cell shows its last expression.
# ruff: noqa: B018

import marimo

__generated_with = "0.26.1"
app = marimo.App(app_title="4. Time, sensitivity and value iteration")


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    # 4. Time, sensitivity and value iteration

    ## The story

    A made-up person moves among home, work, a cafe and a clinic, and wants to keep the clinic
    private. Switching the phone off at the clinic is not enough: the cafe is next door, and a third
    of the visits to it end at the clinic. What is a leak worth in each place?
    """)


@app.cell
def _():
    import marimo as mo
    import numpy as np

    import privgame as pg
    from privgame.lessons import check_function

    return check_function, mo, np, pg


@app.cell
def _(pg):
    chain = pg.Chain(
        [
            [0.70, 0.20, 0.08, 0.02],
            [0.25, 0.65, 0.08, 0.02],
            [0.20, 0.20, 0.25, 0.35],
            [0.45, 0.10, 0.05, 0.40],
        ],
        contexts=["home", "work", "cafe", "clinic"],
    )
    pg.plots.chain(pg.Game(chain, ["clinic"]))
    return (chain,)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## The mathematics

    The contexts form a Markov chain $P$. With no data, the adversary believes its stationary law
    $\pi$. A context's **sensitivity** is how far knowing it moves the belief in the sensitive
    context $s$, now and later, with a discount $\gamma$:

    $$\mathrm{Sens}(c) = \sum_{t \ge 0} \gamma^t \, \big| P^t[c, s] - \pi[s] \big|.$$

    An exchange rate $\omega$ turns that into a **loss** in units of quality,
    $\ell(c) = \omega \, \mathrm{Sens}(c)$.

    The state is the context $c$, and whether the last attack succeeded, $r \in \{0, 1\}$. With
    **carryover** $\lambda$, a breach also costs $\lambda \ell$ in the next context. If the future
    is worth $V$, then each state holds lesson 1's stage game at the price

    $$C(c) = \ell(c) + \gamma \sum_d P[c, d] \, \big(V(d, 0) - V(d, 1)\big).$$

    **Value iteration** solves those stages, updates $V$, and repeats. Each step shrinks the error
    by the factor $\gamma$ or better, so the last change bounds the error that is left.

    ## The code

    The paper's game has no carryover. Set it to 0, and see whether looking ahead still pays.
    """)


@app.cell
def _(mo):
    discount = mo.ui.slider(0.1, 0.95, 0.05, value=0.8, label="discount γ", show_value=True)
    carryover = mo.ui.slider(0, 2, 0.1, value=1.0, label="carryover λ", show_value=True)
    mo.hstack([discount, carryover], justify="start")
    return carryover, discount


@app.cell
def _(carryover, chain, discount, pg):
    game = pg.Game(
        chain,
        sensitive=["clinic"],
        weights={"gps": 0.5, "wifi": 0.3, "bluetooth": 0.2},
        power=2,
        discount=discount.value,
        carryover=carryover.value,
    )
    game
    return (game,)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    Here are the first three steps by hand, from values of zero. Watch the prices settle long before
    the values do.
    """)


@app.cell
def _(game, mo, np, pg):
    _values, _lines = np.zeros(game.shape), []
    for _number in (1, 2, 3):
        _step = pg.bellman_step(game, _values)
        _values = _step.values
        _lines.append(f"{_number}. C = {_step.prices[:, 0].round(3)}, V = {_values[:, 0].round(3)}")
    mo.md("\n".join(_lines))


@app.cell
def _(game, pg):
    solution = pg.solve(game, loop="value-iteration")
    pg.plots.convergence(solution)
    return (solution,)


@app.cell
def _(pg, solution):
    pg.plots.policy_map(solution)


@app.cell
def _(game, mo, pg, solution):
    _myopic, _fixed = (pg.evaluate(game, name).value for name in ("myopic", "fixed"))
    mo.md(f"""
    This policy is worth **{solution.value:.4f}**, to within {solution.error_bound:.1e}. One that
    ignores the future is worth **{_myopic:.4f}**, and releasing a third of each sensor everywhere
    is worth **{_fixed:.4f}**.
    """)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Exercises

    **1.** Return the sensitivity of every context, as an array. `P` and `pi` are NumPy arrays, and
    `s` is the index of the one sensitive context. Two hundred terms are plenty.
    """)


@app.function
def my_sensitivity(P, pi, s, gamma):
    return ...


@app.cell(hide_code=True)
def _(chain, check_function, pg):
    check_function(
        lambda s, gamma: my_sensitivity(chain.matrix.copy(), chain.prior.copy(), s, gamma),
        lambda s, gamma: pg.Game(chain, [chain.contexts[s]], discount=gamma).sensitivity,
        [(3, 0.8), (0, 0.5), (2, 0.9)],
        hint="The sum starts at t = 0, where the power of P is the identity.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **2.** The prices settled after one step, so they need no iteration at all. Work out
    $V(d, 0) - V(d, 1)$, and return the price in every context from the array `loss`.
    """)


@app.function
def my_prices(P, loss, gamma, carryover):
    return ...


@app.cell(hide_code=True)
def _(chain, check_function, pg):
    def _game(gamma, carryover):
        return pg.Game(chain, ["clinic"], discount=gamma, carryover=carryover)

    check_function(
        lambda *case: my_prices(chain.matrix.copy(), _game(*case).loss.copy(), *case),
        lambda *case: pg.solve(_game(*case), loop="value-iteration").policy.prices[:, 0],
        [(0.8, 1.0), (0.5, 2.0), (0.8, 0.0)],
        hint="Both states of a context face the same stage. What else differs between them?",
    )


if __name__ == "__main__":
    app.run()
