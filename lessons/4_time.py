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

    import privgame as pg
    from privgame import lessons

    return lessons, mo, pg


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
def _(pg):
    import numpy as _np

    example_places = ["home", "work", "cafe", "clinic"]
    example_moves = _np.array(
        [  # to home, work, cafe and clinic
            [0.70, 0.20, 0.08, 0.02],  # from home
            [0.25, 0.65, 0.08, 0.02],  # from work
            [0.20, 0.20, 0.25, 0.35],  # from the cafe
            [0.45, 0.10, 0.05, 0.40],  # from the clinic
        ]
    )
    example_chain = pg.Chain(example_moves, example_places)
    example_game = pg.Game(
        example_chain, sensitive=["clinic"], weights={"gps": 0.5, "wifi": 0.3, "bluetooth": 0.2}
    )
    return example_chain, example_game, example_moves, example_places


@app.cell(hide_code=True, expand_output=True)
def _(example_game, lessons, pg):
    lessons.beside(
        [],
        pg.plots.chain(example_game),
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
    discount_slider = lessons.slider("discount γ", 0, 0.95, 0.05, value=0.8)
    return (discount_slider,)


@app.cell(hide_code=True, expand_output=True)
def _(discount_slider, example_game, example_places, lessons):
    _ax = lessons.canvas("Context c", "Sensitivity Sens(c)")
    _bars = _ax.bar(
        example_places, example_game.replace(discount=discount_slider.value).sensitivity
    )
    _ax.bar_label(_bars, fmt="%.2f")
    _ax.set_ylim(0, 1.6)
    lessons.beside(
        [discount_slider],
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
def _(example_chain, example_game, example_places, lessons):
    import numpy as _np

    lessons.labelled(
        _np.column_stack([example_chain.prior, example_game.sensitivity, example_game.loss]),
        rows=example_places,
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
def _(example_game, example_places, lessons, pg):
    import numpy as _np

    lasting_game = example_game.replace(carryover=1)
    _first = pg.bellman_step(lasting_game, values=_np.zeros((4, 2)))
    lessons.labelled(
        _np.column_stack([_first.prices[:, 0], _first.values]),
        rows=example_places,
        columns=["price C", "V(c, 0)", "V(c, 1)"],
    )
    return (lasting_game,)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    Each step multiplies the largest error by $\gamma$ or less. So if the last step changed no value
    by more than $\delta$, then no value is off by more than $\gamma \delta / (1 - \gamma)$. That is
    the **error bound** that comes with a solved game.
    """)


@app.cell(hide_code=True)
def _(lessons):
    steps_slider = lessons.slider("steps", 1, 25, 1, value=3)
    return (steps_slider,)


@app.cell(hide_code=True, expand_output=True)
def _(example_places, lasting_game, lessons, pg, steps_slider):
    import numpy as _np

    _history = [_np.zeros((4, 2))]
    for _ in range(steps_slider.value):
        _history.append(pg.bellman_step(lasting_game, _history[-1]).values)
    _solved = pg.solve(lasting_game).values
    _ax = lessons.canvas("Bellman steps", "Value V(c, 0)")
    for _c, _place in enumerate(example_places):
        (_line,) = _ax.plot(_np.array(_history)[:, _c, 0], "o-", ms=4 if _c else 8, label=_place)
        _ax.axhline(_solved[_c, 0], color=_line.get_color(), linestyle=":", linewidth=1)
    _ax.set(xlim=(0, 25), ylim=(-0.03, 0.58))
    _ax.legend(frameon=False, ncols=2, loc="lower right")
    _change = _np.abs(_history[-1] - _history[-2]).max()
    lessons.beside(
        [steps_slider],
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
    carryover_slider = lessons.slider("carryover λ", 0, 2, 0.1, value=1.0)
    return (carryover_slider,)


@app.cell(hide_code=True, expand_output=True)
def _(carryover_slider, example_game, lessons, pg):
    _game = example_game.replace(carryover=carryover_slider.value)
    _solution = pg.solve(_game)
    lessons.beside(
        [carryover_slider],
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
    import numpy as np

    return ...


@app.cell(hide_code=True)
def _(example_chain, example_game, example_moves, example_places, lessons):
    lessons.check_function(
        my_sensitivity,
        lambda P, pi, s, gamma: (
            example_game.replace(sensitive=[example_places[s]], discount=gamma).sensitivity
        ),
        [
            (example_moves, example_chain.prior, 3, 0.8),
            (example_moves, example_chain.prior, 0, 0.5),
            (example_moves, example_chain.prior, 2, 0.0),
        ],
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
    import numpy as np

    return ...


@app.cell(hide_code=True)
def _(example_game, example_moves, lessons, pg):
    import numpy as _np

    def value_of_stage(prices):
        return pg.sweep(example_game.stage, prices).values

    def _stepped(V, P, loss, gamma, carryover, _):
        return pg.bellman_step(example_game.replace(discount=gamma, carryover=carryover), V).values

    _guess = _np.array([[2.0, 1.5], [1.0, 0.9], [0.5, 0.0], [0.0, -1.0]])
    lessons.check_function(
        my_step,
        _stepped,
        [
            (
                V,
                example_moves,
                example_game.replace(discount=gamma).loss,
                gamma,
                carried,
                value_of_stage,
            )
            for V, gamma, carried in [
                (0 * _guess, 0.8, 1.0),
                (_guess, 0.5, 2.0),
                (_guess, 0.8, 0.0),
            ]
        ],
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **3.** The prices need no iteration at all. Use the last form of the Bellman equation to work
    out $V(d, 0) - V(d, 1)$, and return the final price in every context.
    """)


@app.function
def my_prices(P, loss, gamma, carryover):
    import numpy as np

    return ...


@app.cell(hide_code=True)
def _(example_game, example_moves, lessons, pg):
    def _iterated(P, loss, gamma, carryover):
        changed = example_game.replace(discount=gamma, carryover=carryover)
        return pg.solve(changed, loop="value-iteration").policy.prices[:, 0]

    lessons.check_function(
        my_prices,
        _iterated,
        [
            (example_moves, example_game.replace(discount=gamma).loss, gamma, carried)
            for gamma, carried in [(0.8, 1.0), (0.5, 2.0), (0.8, 0.0)]
        ],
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
