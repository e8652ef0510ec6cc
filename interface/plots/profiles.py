"""The performance profile of Dolan and Moré."""

import itertools
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from privgame.models.errors import InputError
from privgame.plots.style import brief, new_axes

if TYPE_CHECKING:
    import pandas as pd


def performance_profile(results: "pd.DataFrame", *, ax: Axes | None = None) -> Axes:
    """For each solver in `compare`'s table, the share of games that it gets right within τ times
    the fastest right answer's time (Dolan and Moré, 2002)."""
    if not {"solver", "stage", "verdict", "seconds"} <= set(getattr(results, "columns", ())):
        raise InputError("This plots the table that privgame.compare returns.")
    seconds = results["seconds"].clip(lower=1e-9).where(results["verdict"] == "right")
    ratios = seconds / seconds.groupby(results["stage"]).transform("min")
    ax, top, lines = new_axes(ax), 2 * ratios.fillna(1.0).max(), []
    by_solver = ratios.groupby(results["solver"], sort=False)
    for (_, own), style in zip(by_solver, itertools.cycle(["-", "--", "-.", ":"]), strict=False):
        steps = np.unique([1.0, *own.dropna(), top])
        shares = [(own <= step).mean() for step in steps]
        lines += ax.step(steps, shares, where="post", linestyle=style, linewidth=2)
    ax.set_xscale("log", base=2)
    ax.set(xlim=(1, top), ylim=(-0.02, 1.02), ylabel="share of games right within τ")
    ax.set_xlabel("τ: time as a multiple of the fastest right answer's")
    names = [brief(str(name)) for name, _ in by_solver]
    ax.legend(lines, names, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax
