"""Lesson 8. What silence tells an observer. Open it with `privgame lessons 8`."""

import marimo

__generated_with = "0.26.1"
app = marimo.App(app_title="8. What silence tells an observer")


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    # 8. What silence tells an observer

    The made-up person of lesson 4 wants to keep the clinic private, and has an idea: release
    everything everywhere else, and switch the phone off at the clinic. No data from the clinic can
    then leak.

    But an **observer** needs no attack. It knows the person's habits and the phone's rule, and it
    sees whether data arrives. If the phone is silent only at the clinic, then silence *means* the
    clinic. In this lesson we measure what silence gives away, and then write a linear program (LP)
    that limits it.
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
    ## One silence

    As in lesson 4, $P[c, d]$ is the chance of moving from context $c$ to context $d$ in one step.
    The **prior** $\pi[c]$ is the long-run share of steps spent in $c$. It is what the observer
    believes before it has seen anything.
    """)


@app.cell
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
    example_game = pg.Game(
        pg.Chain(example_moves, example_places),
        ["clinic"],
        {"gps": 0.5, "wifi": 0.3, "bluetooth": 0.2},
    )
    example_prior, clinic_index = example_game.chain.prior, example_places.index("clinic")
    return clinic_index, example_game, example_moves, example_places, example_prior


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    The observer's **belief** $b[c]$ is its probability that the user is in $c$. Let $q[c]$ be the
    chance that the phone stays silent in $c$. A step is then silent with the chance
    $\sum_d b[d] \, q[d]$, and **Bayes' rule** gives the belief after a silence:

    $$\Pr(c \mid \text{silence}) = \frac{b[c] \, q[c]}{\sum_d b[d] \, q[d]}.$$

    Here the observer starts from the prior, and the phone is always silent at the clinic. Give the
    silence other explanations, by sometimes staying silent elsewhere too.
    """)


@app.cell(hide_code=True)
def _(lessons):
    cafe_slider = lessons.slider("silence at the cafe", 0, 1, 0.05, value=0.0)
    elsewhere_slider = lessons.slider("silence at home and work", 0, 1, 0.05, value=0.1)
    return cafe_slider, elsewhere_slider


@app.cell(hide_code=True, expand_output=True)
def _(cafe_slider, clinic_index, elsewhere_slider, example_places, example_prior, lessons):
    import numpy as _np

    _q = _np.array([elsewhere_slider.value, elsewhere_slider.value, cafe_slider.value, 1])
    _after = example_prior * _q / (example_prior @ _q)
    _ax = lessons.canvas("Context", "Belief")
    _ax.bar_label(
        _ax.bar(_np.arange(4) - 0.2, example_prior, 0.4, color="0.75", label="prior"), fmt="%.2f"
    )
    _ax.bar_label(_ax.bar(_np.arange(4) + 0.2, _after, 0.4, label="after a silence"), fmt="%.2f")
    _ax.set_xticks(range(4), example_places)
    _ax.set(ylim=(0, 1.3), yticks=[0, 0.5, 1])
    _ax.legend(frameon=False, ncols=2, loc="upper center")
    lessons.beside(
        [cafe_slider, elsewhere_slider],
        _ax,
        f"A silence takes the belief in the clinic from {example_prior[clinic_index]:.2f} to "
        f"**{_after[clinic_index]:.2f}**. The phone releases "
        f"**{1 - example_prior @ _q:.0%}** of the steps.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## An observer who remembers

    A real observer has watched the earlier steps too. It keeps its belief up to date by repeating
    two moves, which together are called the **forward filter**:

    1. **Predict.** The user moves, so the belief in $d$ becomes $\sum_c b[c] \, P[c, d]$.
    2. **Update.** Apply Bayes' rule to what the phone then does.

    `pg.infer` simulates a user and runs this filter. Below it watches the *optimal* policy of
    lesson 4, and sees each sensor's release and any successful attack. The **exchange rate**
    $\omega$ is how much quality the user would give up for privacy. Does caring more keep the
    clinic hidden?
    """)


@app.cell(hide_code=True)
def _(lessons, pg):
    omega_slider = lessons.slider("exchange rate ω", 0.5, 12, 0.5, value=3.5)

    def draw_beliefs(inference):
        ax = pg.plots.observer_path(inference, steps=60, ax=lessons.canvas("", ""))
        ax.set_ylabel("Belief in the clinic")
        ax.legend(frameon=False, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1))
        return ax

    return draw_beliefs, omega_slider


@app.cell(hide_code=True, expand_output=True)
def _(draw_beliefs, example_game, example_places, lessons, omega_slider, pg):
    _policy = pg.solve(example_game.replace(omega=omega_slider.value)).policy
    _seen = pg.infer(_policy, "online", steps=10_000)
    _silent = [each for each in example_places if _policy.release(each).max() < 1e-6]
    lessons.beside(
        [omega_slider],
        draw_beliefs(_seen),
        f"The policy is silent in: {', '.join(_silent) or 'no context'}. Over 10,000 steps, the "
        f"belief in the clinic averages **{_seen['clinic'].belief:.2f}** while the user is there. "
        f"Its prior is {_seen['clinic'].prior:.2f}.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    The game charges for successful attacks, and not for what the policy's own behaviour shows. So
    even its optimal policy can give the clinic away, unless it gives up nearly all service.

    ## A promise, and its linear program

    A **guard** sits between the phone and the apps. At each step it decides at random whether to
    release or to stay silent. We assume the worst of a release: that it reveals the context. The
    observer knows the guard's chances, but does not see its coin.

    Pick a small number $\delta$, and call $u = \pi[\text{clinic}] + \delta$ the **ceiling**. The
    guard is **$\delta$-private** if nothing that it does can lift the observer's belief above $u$,
    for a visit to the clinic now or at any later step.

    Later steps matter because of the cafe. Write $G[\tau, c] = P^\tau[c, \text{clinic}]$ for the
    chance of being at the clinic $\tau$ steps after being in $c$. We call that a **forecast**, and
    the delay $\tau$ its **lag**. As it grows, every entry tends to the prior, so a few lags are
    enough.
    """)


@app.cell(expand_output=True)
def _(clinic_index, example_moves, example_places, lessons):
    import numpy as _np

    example_forecasts = _np.array(
        [_np.linalg.matrix_power(example_moves, lag)[:, clinic_index] for lag in range(7)]
    )
    lessons.labelled(
        example_forecasts, rows=[f"lag {lag}" for lag in range(7)], columns=example_places
    )
    return (example_forecasts,)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    The guard runs the observer's filter itself, so it knows the predicted belief $b$ for the coming
    step. Its variables are the chances of silence $q[c]$.

    **Step 1. Make every release safe.** After a release in $c$ the observer's forecasts are the
    column of $c$ in the table. If any of them is above the ceiling, $c$ must never be released:
    $q[c] = 1$.

    **Step 2. Make silence safe.** After a silence, the forecast at lag $\tau$ is the mean of that
    row under the updated belief. It must stay under the ceiling:

    $$\frac{\sum_c b[c] \, q[c] \, G[\tau, c]}{\sum_c b[c] \, q[c]} \le u.$$

    **Step 3. Clear the fraction.** A ratio of variables is not linear. But its denominator is a
    probability, and is not negative, so we can multiply by it:

    $$\sum_c b[c] \, q[c] \, (G[\tau, c] - u) \le 0.$$

    **Step 4. Be silent as rarely as possible.** That makes an LP:

    $$\begin{aligned} \min_q \quad & \textstyle\sum_c b[c] \, q[c] \\
    \text{s.t.} \quad & q[c] = 1 \quad \text{if some } G[\tau, c] > u, \\
    & \textstyle\sum_c b[c] \, q[c] \, (G[\tau, c] - u) \le 0, \\
    & 0 \le q[c] \le 1, \end{aligned}$$

    where "s.t." is short for "subject to", and there is one constraint of step 3 for each lag.

    This LP always has a solution. If $q = 1$ everywhere, a silence tells nothing, and the forecasts
    stay as they were after the last step, when they were safe. So the promise passes from each step
    to the next.

    `pg.protect` makes this guard for an **online** observer, who cares about the present and the
    future. Where several answers are equally good, its solver picks one.
    `guard.chances` gives the chances of release, $1 - q$, and the function below follows the filter
    through a silence. The picture shows the step after a release at home and some silent steps.
    """)


@app.cell(hide_code=True)
def _(lessons):
    step_delta = lessons.slider("δ", 0.05, 0.5, 0.01, value=0.1)
    silent_slider = lessons.slider("silent steps since home", 0, 5, 1, value=0)
    return silent_slider, step_delta


@app.cell
def _(example_game, example_moves, example_places, example_prior, pg):
    def guard_step(delta, last, silent):
        """b and q after a release in `last`, and then `silent` silent steps."""
        guard = pg.protect(example_game, delta, observer="online")
        b = example_prior if last is None else example_moves[example_places.index(last)]
        for earlier in range(silent):
            weights = b * (1 - guard.chances(last, earlier))
            b = weights / weights.sum() @ example_moves
        return b, 1 - guard.chances(last, silent)

    return (guard_step,)


@app.cell(hide_code=True, expand_output=True)
def _(
    clinic_index,
    example_forecasts,
    example_places,
    example_prior,
    guard_step,
    lessons,
    silent_slider,
    step_delta,
):
    _b, _q = guard_step(step_delta.value, "home", silent_slider.value)
    _ax = lessons.canvas("Context", "Predicted belief b")
    _ax.bar(example_places, _b * _q, color=lessons.GREY, label="silent")
    _bars = _ax.bar(
        example_places, _b * (1 - _q), bottom=_b * _q, color=lessons.BLUE, label="released"
    )
    _ax.bar_label(_bars, [f"q = {each:.2f}" for each in _q])
    _ax.set_ylim(0, 0.85)
    _ax.legend(frameon=False)
    lessons.beside(
        [step_delta, silent_slider],
        _ax,
        f"This step is silent with the chance **{_b @ _q:.3f}**. The highest forecast after that "
        f"silence is {(example_forecasts @ (_b * _q)).max() / (_b @ _q):.3f}, and the ceiling is "
        f"{example_prior[clinic_index] + step_delta.value:.3f}. Silence at home or at work is "
        "cover for the clinic. Why must one silence often be followed by another?",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## What the promise costs

    Now let the observer watch the guard. The same LP with $b = \pi$ also gives a **bound**:
    averaged over time, the steps of any $\delta$-private guard meet its constraints, so none
    releases more than its optimum allows.
    """)


@app.cell(hide_code=True)
def _(lessons):
    delta_slider = lessons.slider("δ", 0.05, 0.9, 0.05, value=0.1)
    return (delta_slider,)


@app.cell(hide_code=True, expand_output=True)
def _(delta_slider, draw_beliefs, example_game, lessons, pg):
    _guard = pg.protect(example_game, delta_slider.value, observer="online")
    _seen = pg.infer(_guard, "online", steps=10_000)
    lessons.beside(
        [delta_slider],
        draw_beliefs(_seen),
        f"In 10,000 steps the belief never passes **{_seen['clinic'].worst_belief:.3f}**. The "
        f"guard releases **{_guard.released:.1%}** of the steps, and no guard can release more "
        f"than {_guard.upper_bound:.1%}.",
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Observers who know more

    That promise is about one observer, and a real one may know more in three ways.

    1. **It looks back.** An **offline** observer stores the record, and asks where the user *was*.
       A release at home can point to the silent step before it. The cure is more rows in the same
       LP, about the past, and `pg.protect` adds them by default.
    2. **It has a clock.** An observer who knows that clinics open by day learns more from a silence
       at noon. So when the chain comes from a trace with times, a step is a **slot** of the clock,
       and the LP takes the rows of several observers at once: the plain chain, and chains by the
       hour and by the weekday. Each is held to $\delta$ above its own belief with no record. Total
       silence still tells none of them anything, so the LP stays feasible.
    3. **It knows what we do not.** No list of observers is complete. So each $q[c]$ also gets a
       **floor** $f$. By Bayes' rule a silence multiplies the odds of the clinic against $c$ by
       $q[\text{clinic}] / q[c]$, which is then at most $1 / f$, *whatever* the observer believed.

    Here is the default guard for six weeks of a made-up life, with a reading every two hours.
    """)


@app.cell
def _(pg):
    def timed_trace(weeks):
        import numpy as np
        import pandas as pd

        random = np.random.default_rng(0)
        times = pd.date_range("2026-01-05", periods=weeks * 7 * 12, freq="2h")
        by_day = random.choice(["work", "cafe", "clinic"], len(times), p=[0.8, 0.12, 0.08])
        is_out = (times.hour >= 8) & (times.hour < 18) & (times.day_of_week < 5)
        table = pd.DataFrame({"time": times, "context": np.where(is_out, by_day, "home")})
        return pg.read_traces(table, report=lambda note: None)[0]

    timed_guard = pg.protect(pg.Game(pg.Chain.fit(timed_trace(weeks=6)), ["clinic"]), delta=0.1)
    return (timed_guard,)


@app.cell(hide_code=True)
def _(mo, timed_guard):
    mo.md(f"""
    It holds against {len(timed_guard.observers)} observers. No guard can bound every observer, so
    `pg.protect` also measures: it fits a guard without the last quarter of the trace, and replays
    that quarter to other observers. The largest rise there was **{timed_guard.held_out.rise:.2f}**,
    beside a δ of 0.1, with **{timed_guard.held_out.released:.0%}** of the readings released.
    """)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Exercises

    **1.** Be the observer. `belief` is its belief about the previous step, and `silence` is the
    array $q$. The present step is silent. Return its belief about the present step. If that silence
    had no chance at all, return the prediction unchanged. The arguments are NumPy arrays.
    """)


@app.function
def my_filter(belief, P, silence):
    import numpy as np

    return ...


@app.cell(hide_code=True)
def _(example_moves, example_prior, lessons):
    import numpy as _np

    def _filtered(belief, moves, silence):
        joint = belief[:, None] * moves * silence
        return joint.sum(axis=0) / joint.sum() if joint.any() else belief @ moves

    _swap = _np.array([[0.0, 1.0], [1.0, 0.0]])
    lessons.check_function(
        my_filter,
        _filtered,
        [
            (_np.eye(4)[0], example_moves, _np.array([0.1, 0.1, 1, 1])),
            (example_prior, example_moves, _np.array([0.0, 0, 0, 1])),
            (_np.eye(4)[2], example_moves, _np.ones(4)),
            (_np.array([1.0, 0.0]), _swap, _np.array([1.0, 0.0])),
        ],
    )


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **2.** Write the guard's LP of step 4 in Pyomo. `belief` is $b$, `G[lag, c]` is the table above,
    and `ceiling` is $u$. The check solves your model, and compares its chance of silence with the
    least possible, on this chain and on others.

    After `model.safe = pyo.ConstraintList()`, you can call `model.safe.add(...)` in a loop. The
    test in step 1 is about data and not about variables, so it is an ordinary Python `if`.
    """)


@app.cell
def _():
    def my_guard(belief, G, ceiling):
        import pyomo.environ as pyo

        model = pyo.ConcreteModel()
        model.contexts = pyo.Set(initialize=range(len(belief)))
        model.lags = pyo.Set(initialize=range(len(G)))
        # Add q, the objective and both kinds of constraint. Then return the model.
        return ...

    return (my_guard,)


@app.cell(hide_code=True)
def _(clinic_index, example_forecasts, example_prior, guard_step, lessons, my_guard):
    import numpy as _np
    from scipy.optimize import linprog as _linprog

    def _least_silence(belief, G, ceiling):
        bounds = [(float(unsafe), 1) for unsafe in G.max(axis=0) > ceiling]
        return _linprog(belief, belief * (G - ceiling), _np.zeros(len(G)), bounds=bounds).fun

    _states = [(0.1, None, 0), (0.1, "home", 0), (0.1, "work", 2), (0.3, "cafe", 0), (1, None, 0)]
    _cases = [
        (guard_step(*each)[0], example_forecasts, example_prior[clinic_index] + each[0])
        for each in _states
    ]
    # In each of these another lag decides, and the best cover runs out before the silence is safe.
    _table = _np.array([[0.0, 0.2, 1.0, 0.0], [0.1, 0.1, 0.3, 0.1], [0.1, 0.2, 0.2, 0.35]])
    _cases += [(_np.array([0.1, 0.7, 0.1, 0.1]), _np.roll(_table, lag, 0), 0.3) for lag in range(3)]
    lessons.check_program(my_guard, "minimise", _least_silence, _cases)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    **3.** At $\delta = 0.1$ the guard never releases at the cafe, although the cafe is not
    sensitive. What is the least $\delta$ at which step 1 allows a release there? Give it to within
    0.005.
    """)


@app.cell
def _():
    my_delta = ...
    return (my_delta,)


@app.cell(hide_code=True)
def _(clinic_index, example_forecasts, example_places, example_prior, lessons, my_delta):
    def _fault(guess):
        if not 0 <= guess <= 1:
            return "δ is a rise in a probability, from 0 to 1."
        excess = example_forecasts[:, example_places.index("cafe")].max() - (
            example_prior[clinic_index] + guess
        )
        if excess > 0.005:
            return "A release at the cafe would still lift a forecast above the ceiling."
        return "A smaller δ is enough." if excess < -0.005 else None

    lessons.check(my_delta, _fault)


@app.cell(hide_code=True)
def _(mo):
    mo.md(r"""
    ## Summary

    - Silence is a message. By Bayes' rule it points to the contexts in which the phone is silent.
    - A policy that is optimal against attacks promises nothing about what an observer infers.
    - A guard hides a sensitive silence among harmless ones. Clearing the fraction in Bayes' rule
      makes that promise linear, so each step is one small LP.
    - A guard for real use adds rows for the past and for observers with a clock, and a floor.

    **Next:** lesson 9, *Deriving and proving a closed form*, has the machine find a formula and
    prove it. Open it with `privgame lessons 9`.
    """)


if __name__ == "__main__":
    app.run()
