"""Lesson 4. Time, sensitivity and value iteration. Open it with `privgame lessons 4`."""

import marimo

__generated_with = "0.26.1"
app = marimo.App(app_title="4. Time, sensitivity and value iteration")


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    # 4. Time, sensitivity and value iteration

    A made-up person moves among home, work, a cafe and a clinic, and wants to keep the clinic
    private. Switching the phone off at the clinic is not enough: the cafe is next door, and a third
    of the visits to it end at the clinic.

    So far the price $C$ of a leak was given to us. In this lesson we work out what it should be in
    each place.
    """)


@app.cell
def _():
    import marimo as mo
    import numpy as np

    import privgame as pg
    from privgame import lessons

    return lessons, mo, np, pg


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## How the user moves

    Time passes in steps, and at each step the user is in one context $c$. We assume a **Markov
    chain**: the next context depends only on the present one. The **transition matrix** $P$ holds
    the chance $P[c, d]$ of moving from $c$ to $d$. Its power $P^t$ holds the chances after $t$
    steps.
    """)


@app.cell(expand_output=True)
def _(np, pg):
    places = ["home", "work", "cafe", "clinic"]
    P = np.array(
        [  # to home, work, cafe and clinic
            [0.70, 0.20, 0.08, 0.02],  # from home
            [0.25, 0.65, 0.08, 0.02],  # from work
            [0.20, 0.20, 0.25, 0.35],  # from the cafe
            [0.45, 0.10, 0.05, 0.40],  # from the clinic
        ]
    )
    chain = pg.Chain(P, places)
    game = pg.Game(chain, sensitive=["clinic"], weights={"gps": 0.5, "wifi": 0.3, "bluetooth": 0.2})
    return P, chain, game, places


@app.cell(hide_code=True, expand_output=True)
def _(game, lessons, pg):
    lessons.beside(
        [],
        pg.plots.chain(game),
        "Each arrow is a move, with its chance. The context to hide is called **sensitive**.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## What a leak reveals

    In the long run the user spends a fixed share $\pi[c]$ of the time in each context. This is the
    **stationary distribution**. It is also the adversary's **prior**: what it believes before it
    has any data.

    If the adversary learns that the user is in $c$ now, its belief that they will be in the
    sensitive context $s$ after $t$ steps moves from $\pi[s]$ to $P^t[c, s]$. The **sensitivity** of
    $c$ adds up these changes:

    $$\mathrm{Sens}(c) = \sum_{t \ge 0} \gamma^t \, \big| P^t[c, s] - \pi[s] \big|.$$

    The **discount** $\gamma$, between 0 and 1, makes each step count less than the one before.
    Set it to 0, so that only the present counts. Then raise it, and watch the cafe.
    """)


@app.cell(hide_code=True)
def _(lessons):
    discount = lessons.slider("discount γ", 0, 0.95, 0.05, value=0.8)
    return (discount,)


@app.cell(hide_code=True, expand_output=True)
def _(discount, game, lessons, places):
    _ax = lessons.canvas("Context c", "Sensitivity Sens(c)")
    _bars = _ax.bar(places, game.replace(discount=discount.value).sensitivity)
    _ax.bar_label(_bars, fmt="%.2f")
    _ax.set_ylim(0, 1.6)
    lessons.beside(
        [discount],
        _ax,
        "Home and work are a little sensitive too, because ruling the clinic out also changes the "
        "adversary's belief.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    From here on $\gamma = 0.8$, and the adversary has power 2. An **exchange rate** $\omega$ turns
    sensitivity into a **loss** in units of quality, $\ell(c) = \omega \, \mathrm{Sens}(c)$. By
    default $\omega$ is set so that the average loss equals what the app's quality gains from
    releasing everything.
    """)


@app.cell
def _(chain, game, lessons, np, places):
    lessons.labelled(
        np.column_stack([chain.prior, game.sensitivity, game.loss]),
        rows=places,
        columns=["prior π", "Sens", "loss ℓ"],
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## The Bellman equation

    A successful attack, or **breach**, may also hurt later: an adversary who knows where you are
    can guess where you go next. We model that by a **carryover** $\lambda$. After a breach, the
    user loses $\lambda \, \ell$ in the next context as well. The paper's own game has
    $\lambda = 0$.

    The **state** is everything that matters for the future. Here it is the context $c$, and a flag
    $r$ that is 1 if the last attack succeeded and 0 if not. A **policy** gives a release for every
    state. The **value** $V(c, r)$ is the discounted sum of all payoffs from that state on, when
    both sides play their best.

    Suppose that a release and an attack give the quality $\sigma$ and the leak $b$. The next flag
    is then 1 with probability $b$. Write $W(c, r')$ for the expected value of the next state, if
    its flag is $r'$:

    $$W(c, r') = \sum_d P[c, d] \, V(d, r').$$

    A state's value is its payoff now, plus the discounted value of what follows. With $x$ for the
    release and $y$ for the attack, that is the **Bellman equation**:

    $$\begin{aligned} & V(c, r) = \max_x \min_y \\
    & \quad \big[ \, \sigma - \ell(c) \, b - \lambda \, \ell(c) \, r \\
    & \quad + \gamma \, b \, W(c, 1) \\
    & \quad + \gamma \, (1 - b) \, W(c, 0) \, \big]. \end{aligned}$$

    Collect the terms that multiply $b$. They make a price, which is the loss now plus the harm to
    the future:

    $$C(c) = \ell(c) + \gamma \, \big(W(c, 0) - W(c, 1)\big).$$

    What the players control is then $\sigma - C(c) \, b$, which is the stage game of lesson 1. If
    $S(C)$ is the value of that game at the price $C$, then

    $$\begin{aligned} V(c, r) = {} & S\big(C(c)\big) - \lambda \, \ell(c) \, r \\
    & + \gamma \, W(c, 0). \end{aligned}$$

    ## Value iteration

    $V$ stands on both sides of that equation. So start from a guess, put it into the right side,
    and take the result as the next guess. That is one **Bellman step**, and repeating it is **value
    iteration**. Here is the first step, from values of zero and with $\lambda = 1$.
    """)


@app.cell
def _(game, lessons, np, pg, places):
    lasting = game.replace(carryover=1)
    first = pg.bellman_step(lasting, values=np.zeros((4, 2)))
    lessons.labelled(
        np.column_stack([first.prices[:, 0], first.values]),
        rows=places,
        columns=["price C", "V(c, 0)", "V(c, 1)"],
    )
    return (lasting,)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    Each step multiplies the largest error by $\gamma$ or less. So if the last step changed no value
    by more than $\delta$, then no value is off by more than $\gamma \delta / (1 - \gamma)$. That is
    the **error bound** that comes with a solved game.
    """)


@app.cell(hide_code=True)
def _(lessons):
    steps = lessons.slider("steps", 1, 25, 1, value=3)
    return (steps,)


@app.cell(hide_code=True, expand_output=True)
def _(lasting, lessons, np, pg, places, steps):
    _history = [np.zeros((4, 2))]
    for _ in range(steps.value):
        _history.append(pg.bellman_step(lasting, _history[-1]).values)
    _solved = pg.solve(lasting).values
    _ax = lessons.canvas("Bellman steps", "Value V(c, 0)")
    for _c, _place in enumerate(places):
        (_line,) = _ax.plot(np.array(_history)[:, _c, 0], "o-", ms=4 if _c else 8, label=_place)
        _ax.axhline(_solved[_c, 0], color=_line.get_color(), linestyle=":", linewidth=1)
    _ax.set(xlim=(0, 25), ylim=(-0.03, 0.58))
    _ax.legend(frameon=False, ncols=2, loc="lower right")
    _change = np.abs(_history[-1] - _history[-2]).max()
    lessons.beside(
        [steps],
        _ax,
        "The dotted lines are the true values; home and work have the same. "
        f"The last change was {_change:.4f}, so the error "
        f"is at most **{4 * _change:.4f}**. It is in fact {abs(_history[-1] - _solved).max():.4f}.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Does looking ahead pay?

    A **myopic** policy ignores the future, and solves each stage at the price $\ell(c)$. Compare it
    with the optimal policy, and then set the carryover to 0.
    """)


@app.cell(hide_code=True)
def _(lessons):
    carryover = lessons.slider("carryover λ", 0, 2, 0.1, value=1.0)
    return (carryover,)


@app.cell(hide_code=True, expand_output=True)
def _(carryover, game, lessons, pg):
    _game = game.replace(carryover=carryover.value)
    _solution = pg.solve(_game)
    lessons.beside(
        [carryover],
        pg.plots.policy_map(_solution),
        f"The picture is the optimal policy, which is worth **{_solution.value:.4f}** from a "
        f"random start. The myopic policy is worth **{pg.evaluate(_game, 'myopic').value:.4f}**.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Exercises

    **1.** Return the sensitivity of every context, as an array. `P` is the transition matrix, `pi`
    is the prior, and `s` is the position of the sensitive context. Two hundred terms are plenty,
    and `np.linalg.matrix_power(P, t)` gives $P^t$.
    """)


@app.function
def my_sensitivity(P, pi, s, gamma):
    return ...


@app.cell(hide_code=True)
def _(P, chain, game, lessons, places):
    lessons.check_function(
        my_sensitivity,
        lambda P, pi, s, gamma: game.replace(sensitive=[places[s]], discount=gamma).sensitivity,
        [(P, chain.prior, 3, 0.8), (P, chain.prior, 0, 0.5), (P, chain.prior, 2, 0.0)],
        hint="The sum starts at t = 0, where the power of P is the identity.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **2.** Write one Bellman step. `V` has a row for each context, and a column for $r = 0$ and
    $r = 1$. Return the new values in the same shape. `loss` is the array $\ell$. The function
    `stage_value` is $S$, and takes one price or an array of them.
    """)


@app.function
def my_step(V, P, loss, gamma, carryover, stage_value):
    return ...


@app.cell(hide_code=True)
def _(P, game, lessons, np, pg):
    def stage_value(prices):
        return pg.sweep(game.stage, prices).values

    def _stepped(V, P, loss, gamma, carryover, _):
        return pg.bellman_step(game.replace(discount=gamma, carryover=carryover), V).values

    _guess = np.array([[2.0, 1.5], [1.0, 0.9], [0.5, 0.0], [0.0, -1.0]])
    lessons.check_function(
        my_step,
        _stepped,
        [
            (V, P, game.replace(discount=gamma).loss, gamma, carried, stage_value)
            for V, gamma, carried in [
                (0 * _guess, 0.8, 1.0),
                (_guess, 0.5, 2.0),
                (_guess, 0.8, 0.0),
            ]
        ],
        hint="Find W for both flags, then the prices, and then the two columns of values.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **3.** The prices need no iteration at all. Use the last form of the Bellman equation to work
    out $V(d, 0) - V(d, 1)$, and return the final price in every context.
    """)


@app.function
def my_prices(P, loss, gamma, carryover):
    return ...


@app.cell(hide_code=True)
def _(P, game, lessons, pg):
    def _iterated(P, loss, gamma, carryover):
        changed = game.replace(discount=gamma, carryover=carryover)
        return pg.solve(changed, loop="value-iteration").policy.prices[:, 0]

    lessons.check_function(
        my_prices,
        _iterated,
        [
            (P, game.replace(discount=gamma).loss, gamma, carried)
            for gamma, carried in [(0.8, 1.0), (0.5, 2.0), (0.8, 0.0)]
        ],
        hint="Both states of a context face the same stage. What else differs between them?",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Summary

    - A context is sensitive as far as knowing it changes the adversary's beliefs, now or later.
    - The Bellman equation splits the game over time into stage games, each with a price that
      includes the future.
    - Value iteration solves it, and its last change bounds its error.
    - Without carryover a breach does not change the future, so the myopic policy is optimal.

    **Next:** lesson 5, *Mixed equilibria, and auditing a paper*, lets the user toss a coin. Open it
    with `privgame lessons 5`.
    """)


if __name__ == "__main__":
    app.run()
