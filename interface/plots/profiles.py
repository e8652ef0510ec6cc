"""The performance profile of Dolan and Moré."""

import itertools
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from privgame.models.errors import InputError
from privgame.plots.style import brief, new_axes
from privgame.validation.checks.comparison import performance_ratios

if TYPE_CHECKING:
    import pandas as pd


def performance_profile(results: "pd.DataFrame", *, ax: Axes | None = None) -> Axes:
    """For each solver in `compare`'s table, the share of games that it gets right within τ times
    the fastest right answer's time (Dolan and Moré, 2002)."""
    if not {"solver", "stage", "verdict", "seconds"} <= set(getattr(results, "columns", ())):
        raise InputError("This plots the table that privgame.compare returns.")
    ax, ratios = new_axes(ax), performance_ratios(results)
    top = 2 * max(each[np.isfinite(each)].max(initial=1.0) for each in ratios.values())
    lines = []
    for own, style in zip(ratios.values(), itertools.cycle(["-", "--", "-.", ":"]), strict=False):
        steps = np.unique([1.0, *own[np.isfinite(own)], top])
        shares = (own <= steps[:, None]).mean(axis=1)
        lines += ax.step(steps, shares, where="post", linestyle=style, linewidth=2)
    ax.set_xscale("log", base=2)
    ax.set(xlim=(1, top), ylim=(-0.02, 1.02), ylabel="share of games right within τ")
    ax.set_xlabel("τ: time as a multiple of the fastest right answer's")
    ax.legend(lines, [*map(brief, ratios)], frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax
