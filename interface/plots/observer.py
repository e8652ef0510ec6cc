"""An observer's belief along a path."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from privgame.models.checks import whole
from privgame.models.errors import InputError
from privgame.models.observer.results import Inference
from privgame.plots.style import COLOURS, GREY, brief, new_axes

_MOST_CONTEXTS = 4


def observer_path(inference: Inference, steps: int = 150, ax: Axes | None = None) -> Axes:
    """Draw the belief in each sensitive context over the first steps that `infer` observed.

    Dots mark the steps at which the user was there, and shading the silent ones. Of more than four
    contexts, those are drawn whose belief rose most.
    """
    if not isinstance(inference, Inference):
        raise InputError(f"This plots what infer returns, not {type(inference).__name__}.")
    beliefs, there, silent = (each[: whole("steps", steps, 1)] for each in inference.excerpt)
    ax = new_axes(ax, size=(8.0, 3.8))
    edges = np.arange(len(silent) + 1) + 0.5
    ax.stairs(silent * 1.05, edges, fill=True, color=GREY, alpha=0.15, lw=0, label="silent")
    ranked = sorted(enumerate(inference.contexts), key=lambda at: at[1].prior - at[1].worst_belief)
    for (column, context), colour in zip(ranked[:_MOST_CONTEXTS], COLOURS, strict=False):
        belief, visits = beliefs[:, column], np.flatnonzero(there[:, column])
        ax.stairs(belief, edges, baseline=None, color=colour, label=f"in {brief(context.name)}")
        ax.plot(visits + 1, belief[visits], "o", color=colour, markersize=4)
        ax.axhline(context.prior, color=colour, linestyle=":", linewidth=1)
        if inference.delta is not None:
            ax.axhline(context.prior + inference.delta, color=colour, linestyle="--", linewidth=1)
    ax.plot([], [], "o", color=GREY, markersize=4, label="user is there")
    ax.plot([], [], ":", color=GREY, label="prior")
    if inference.delta is not None:
        ax.plot([], [], "--", color=GREY, label="prior + δ")
    ax.set(xlabel="Step", ylabel=f"Belief of an {inference.observer} observer")
    ax.set(xlim=(edges[0], edges[-1]), ylim=(0, 1.05))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=5)
    return ax
