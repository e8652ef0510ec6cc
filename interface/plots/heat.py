"""Heat maps over states, and which states to show when there are too many."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from privgame.api.solving import solve
from privgame.models.checks import Flags, Floats, Integers
from privgame.models.context.game import Game
from privgame.models.errors import InputError
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy, Solution
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.plots.style import VERMILION, brief
from privgame.solvers.game.once import as_policy

MOST_CONTEXTS = 60

# Each row's or column's text, and whether it is a sensitive context.
Labels = Sequence[tuple[str, bool]]


def heat_map(
    ax: Axes, shades: Floats, rows: Labels, columns: Labels, texts: Sequence[Sequence[str]]
) -> None:
    """Shade cells from 0 to 1, and write the `texts`, if any, in them."""
    ax.pcolormesh(shades, cmap="Blues", vmin=0, vmax=1, edgecolors="white", lw=0.6)
    if texts:
        for (row, column), shade in np.ndenumerate(shades):
            ink = "white" if shade > 0.6 else "black"
            cell = ax.text(
                column + 0.5, row + 0.5, texts[row][column], ha="center", va="center_baseline"
            )
            cell.set(color=ink, size=9, in_layout=False)
    for axis, labels in ((ax.yaxis, rows), (ax.xaxis, columns)):
        names = [name + " ◆" * sensitive for name, sensitive in labels]
        axis.set_ticks(np.arange(len(labels)) + 0.5, names, fontsize=9)
        for tick, (_, sensitive) in zip(axis.get_ticklabels(), labels, strict=True):
            if sensitive:
                tick.set(color=VERMILION, fontweight="bold")
    crowded = len(columns) * max(len(name) + 2 for name, _ in columns) > 36
    ax.tick_params(left=False, bottom=False)
    ax.tick_params(axis="x", labelrotation=90 * crowded)
    ax.set_ylim(len(rows), 0)
    ax.spines[:].set_visible(False)


def solved(subject: object) -> MarkovPolicy:
    """The policy of a stage, a game or an answer."""
    if isinstance(subject, BaseStage | MarkovGame):
        subject = solve(subject)
    if not isinstance(subject, Solution | MarkovPolicy | StageResult):
        raise InputError(f"This plots a stage, a game or an answer, not {type(subject).__name__}.")
    return as_policy(subject)


def part(shown: int, count: int, noun: str) -> list[str]:
    """A note, if some are left out."""
    return [f"{shown} of {count:,} {noun}"] * (shown < count)


def leading_contexts(prior: Floats, sensitive: Flags, most: int) -> Integers:
    """The sensitive contexts, and then the most frequent."""
    return np.sort(np.lexsort((-prior, ~sensitive))[:most])


def context_grades(game: Game) -> Floats:
    """How sensitive each context is, with 0 for those that are not."""
    grades = np.zeros(len(game.chain))
    grades[[game.chain.index(name) for name in game.sensitive]] = game.grades
    return grades


def context_label(name: str, grade: float, most: int) -> str:
    return brief(name, most) + f" (grade {grade:.3g})" * (grade not in (0, 1))
