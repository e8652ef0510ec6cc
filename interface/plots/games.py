"""Plots of a solved game: its policy, and the outer loop's progress."""

from functools import singledispatch
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from privgame.api.solving import solve
from privgame.models.checks import Floats
from privgame.models.context.policy import Policy
from privgame.models.errors import InputError
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy, Solution
from privgame.plots.heat import (
    MOST_CONTEXTS,
    Labels,
    context_grades,
    context_label,
    heat_map,
    leading_contexts,
    part,
    solved,
)
from privgame.plots.style import NARROW, brief, new_axes
from privgame.solvers.stage.problem import problem_of

_MOST_COLUMNS = 24


class _Map(NamedTuple):
    rows: Labels
    columns: list[str]
    shades: Floats
    texts: list[list[str]]
    caption: str
    notes: list[str]


def policy_map(policy: object, *, breached: bool = False, ax: Axes | None = None) -> Axes:
    """A heat map of the user's action in each state. A stage or a game is solved first.

    A mixture is shown by its mean. With a horizon, each state is shown when it is first in play.
    In the context game the dearest context comes first, and `breached` picks the states that
    follow a leak.
    """
    shown = _map(solved(policy), breached)
    width = 0.1 + 0.075 * max(len(text) for row in shown.texts for text in [*row, "0.00"])
    size = max(NARROW[0], 1.8 + width * len(shown.columns)), 1.3 + max(0.19 * len(shown.rows), 1.3)
    ax, columns = new_axes(ax, size), [(brief(name), False) for name in shown.columns]
    heat_map(ax, shown.shades, shown.rows, columns, shown.texts)
    ax.set_xlabel(f"{shown.caption}\n{'; '.join(shown.notes)}")
    return ax


@singledispatch
def _map(policy: MarkovPolicy, breached: bool) -> _Map:
    game, states = policy.game, policy.game.states[:MOST_CONTEXTS]
    if breached:
        raise InputError("breached is for a privgame.Game: this game's states have no breach.")
    cells = [_cells(policy, index) for index in range(len(states))]
    names = list(dict.fromkeys(name for each in cells for name in each))
    if not (shown := names[:_MOST_COLUMNS]):
        raise InputError("The user has no variables, so there is no policy to draw.")
    table = [[each.get(name, (0.0, "")) for name in shown] for each in cells]
    return _Map(
        [(brief(str(state)), False) for state in states],
        shown,
        np.array([[shade for shade, _ in row] for row in table]),
        [[text for _, text in row] for row in table],
        f"{'Mean action' if policy.randomises else 'Action'}, shaded within its range",
        part(len(states), len(game.states), "states") + part(len(shown), len(names), "variables"),
    )


def _cells(policy: MarkovPolicy, index: int) -> dict[str, tuple[float, str]]:
    """Where each of the user's variables lies in its range, and its value in that range's units."""
    user, cells = problem_of(policy.game.dynamics.stage(index)).form.user, {}
    action, _ = policy.strategies(policy.game.states[index])
    for name, x, low, high in zip(user.names, action, user.lower, user.upper, strict=False):
        shade = (x - low) / (high - low) if high > low else 0.0
        rounded = 0.0 if abs(x) < 1e-6 * min(high - low, 1.0) else x
        cells[name] = shade, f"{x:z.2f}" if 0.5 <= high - low <= 2 else f"{rounded:.3g}"
    return cells


@_map.register
def _(policy: Policy, breached: bool) -> _Map:
    game, column, grades = policy.game, -1 if breached else 0, context_grades(policy.game)
    rows = leading_contexts(game.chain.prior, sensitive := grades > 0, MOST_CONTEXTS)
    rows = rows[np.argsort(-policy.prices[rows, column].round(9), kind="stable")]
    weights = np.max([stage.weights for stage, _ in game.stage_groups], axis=0)
    sensors = np.sort(np.argsort(-weights, kind="stable")[:_MOST_COLUMNS])
    releases = policy.releases[rows, column][:, sensors]
    return _Map(
        [(context_label(policy.contexts[c], grades[c], 28), bool(sensitive[c])) for c in rows],
        [policy.sensors[sensor] for sensor in sensors],
        releases,
        [[f"{x:.2f}" for x in row] for row in releases],
        ("Mean release" if "mixed" in game.extensions else "Release") + ", from 0 to 1",
        ["◆ sensitive"] * bool(sensitive.any())
        + ["after a leak"] * (breached and game.online)
        + part(len(rows), len(sensitive), "contexts")
        + part(len(sensors), len(policy.sensors), "sensors"),
    )


def convergence(solution: object, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Each step's largest change in a value, and the error bound that follows from it.

    A game is solved first, by value iteration. To compare loops, draw each on the same axes with
    its own `label`.
    """
    if isinstance(solution, MarkovGame):
        solution = solve(solution, loop="auto" if solution.horizon else "value-iteration")
    if not isinstance(solution, Solution):
        raise InputError(
            "convergence draws the Bellman loop of a game or of its Solution, and "
            f"{type(solution).__name__} has none."
        )
    if solution.policy.game.horizon is not None:
        raise InputError("A game with a horizon is solved in one pass, so nothing converges.")
    if not solution.history:
        raise InputError(
            "This game was solved in closed form, so there are no steps to draw. "
            "Solve it with loop='value-iteration' or loop='policy-iteration'."
        )
    ax = new_axes(ax, NARROW)
    # A bound that is unknown, or a change of exactly 0, has no place on a log scale.
    changes, bounds = np.array(solution.history, dtype=np.float64).T
    steps, whose = np.arange(1, len(changes) + 1), f" ({brief(label)})" if label else ""
    marker = "os^Dv"[len(ax.lines) // 2 % 5]
    spacing = max(1, len(steps) // 25)
    (line,) = ax.plot(
        steps,
        np.where((changes > 0) | (not changes.any()), changes, np.nan),
        marker=marker,
        ms=4,
        markevery=spacing,
        label=f"largest change{whose}",
    )
    if not np.isnan(bounds).all():
        ax.plot(steps, bounds, "--", color=line.get_color(), label=f"error bound{whose}")
    ax.set(xlabel="Step", ylabel="Value", yscale="log" if changes.any() else "linear")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.legend(frameon=False, loc="best")
    return ax
