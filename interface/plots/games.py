"""Plots of a solved game: its policy, and the outer loop's progress."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from privgame.models.context.policy import Policy
from privgame.models.errors import InputError
from privgame.models.maxmin.policy import Solution
from privgame.plots.heat import (
    MOST_CONTEXTS,
    context_grades,
    context_label,
    heat_map,
    leading_contexts,
)
from privgame.plots.style import NARROW, brief, expected, new_axes

_MOST_SENSORS = 24


def policy_map(
    policy: Policy | Solution, *, breached: bool = False, ax: Axes | None = None
) -> Axes:
    """A heat map of what each context releases from each sensor, the dearest context first.

    `breached` picks the states that follow a leak. A mixed policy's releases are means.
    """
    policy = policy.policy if isinstance(policy, Solution) else expected(policy, Policy)
    game, column = policy.game, -1 if breached else 0
    grades = context_grades(game)
    sensitive = grades > 0
    rows = leading_contexts(game.chain.prior, sensitive, MOST_CONTEXTS)
    rows = rows[np.argsort(-policy.prices[rows, column].round(9), kind="stable")]
    weights = np.max([stage.weights for stage, _ in game.stage_groups], axis=0)
    sensors = np.sort(np.argsort(-weights, kind="stable")[:_MOST_SENSORS])
    releases = policy.releases[rows, column][:, sensors]
    width = max(NARROW[0], 1.8 + 0.4 * len(sensors))
    ax = new_axes(ax, (width, 1.3 + max(0.19 * len(rows), 1.3)))
    names = [(context_label(policy.contexts[c], grades[c], 28), bool(sensitive[c])) for c in rows]
    headings = [(brief(policy.sensors[sensor]), False) for sensor in sensors]
    heat_map(ax, releases, names, headings, "{:.2f}".format)
    notes = ["◆ sensitive"] * bool(sensitive.any())
    notes += ["after a leak"] * (breached and game.online)
    notes += [f"{len(rows)} of {len(sensitive):,} contexts"] * (len(rows) < len(sensitive))
    notes += [f"{len(sensors)} of {len(policy.sensors):,} sensors"] * (
        len(sensors) < len(policy.sensors)
    )
    label = "Mean release" if "mixed" in game.extensions else "Release"
    ax.set_xlabel(f"{label}, from 0 to 1\n{'; '.join(notes)}")
    return ax


def convergence(solution: Solution, *, label: str | None = None, ax: Axes | None = None) -> Axes:
    """Each step's largest change in a value, and the error bound that follows from it.

    To compare loops, draw each on the same axes with its own `label`.
    """
    if not expected(solution, Solution).history:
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
        np.where(changes > 0, changes, np.nan),
        marker=marker,
        ms=4,
        markevery=spacing,
        label=f"largest change{whose}",
    )
    if not np.isnan(bounds).all():
        ax.plot(steps, bounds, "--", color=line.get_color(), label=f"error bound{whose}")
    ax.set(xlabel="Step", ylabel="Value", yscale="log")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.legend(frameon=False, loc="best")
    return ax
