"""Plots of active release."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from privgame.models.active.live import LiveRelease
from privgame.models.active.results import Result
from privgame.models.errors import InputError
from privgame.plots import style
from privgame.plots.style import BLUE, GREEN, GREY, ORANGE, PURPLE, VERMILION, new_axes

Curves = Mapping[str, Sequence[Result]]

_COLOURS = {"fitted": BLUE, "a2c": VERMILION, "lookahead": GREEN, "exact": ORANGE, "random": PURPLE}
_MARKERS = "os^vDPX"


def belief_path(episode: LiveRelease, ax: Axes | None = None) -> Axes:
    """Draw an episode so far: the adversary's confidence in each variable, against the limit."""
    if not isinstance(episode, LiveRelease):
        raise InputError(f"This plots a privgame.active.LiveRelease, not {type(episode).__name__}.")
    ax = new_axes(ax, style.NARROW)
    problem, beliefs = episode.policy.problem, episode.beliefs
    for name, labels, marginals, colour, marker in (
        ("useful", problem.model.useful, beliefs.sum(axis=1), BLUE, "o"),
        ("secret", problem.model.secrets, beliefs.sum(axis=2), VERMILION, "s"),
    ):
        guess = style.plain(labels[marginals[-1].argmax()])
        ax.plot(
            marginals.max(axis=1),
            color=colour,
            marker=marker if len(beliefs) <= 50 else None,
            markersize=4,
            label=f"{name} (last guess: {guess:.30})",
        )
    ax.axhline(problem.confidence_limit, color=GREY, linestyle="--", label="limit on the secret")
    ax.set(xlabel="Releases", ylabel="Adversary's confidence", ylim=(0, 1.03))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.legend(frameon=False, loc="best")
    return ax


def utility_against_limit(curves: Curves) -> Figure:
    """The paper's Figure 1, with a panel for each utility in place of its two axes."""
    figure = Figure(figsize=(10, 4.8), layout="constrained")
    titles = {"belief": "Confidence in the useful variable", "information": "Information (nats)"}
    for ax, (utility, title) in zip(figure.subplots(1, 2), titles.items(), strict=True):
        new_axes(ax)
        bounds, seen = None, set()
        for (name, results), marker in zip(curves.items(), _MARKERS, strict=False):
            limits = [result.policy.problem.confidence_limit for result in results]
            means, errors = np.transpose([getattr(result.summary, utility) for result in results])
            method = results[0].method
            line = "--" if method in seen else "-"
            ax.errorbar(
                limits,
                means,
                2 * errors,
                fmt=marker + line,
                color=_COLOURS[method],
                label=name,
                ms=5,
            )
            seen.add(method)
            if results[0].policy.problem.utility == utility:
                bounds = [result.upper_bound for result in results]
        if bounds:
            ax.plot(limits, bounds, color=GREY, linestyle=":", label="upper bound")
        ax.set(xlabel="Limit on the confidence in the secret", ylabel=title, xticks=limits)
    handles, names = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, names, loc="outside lower center", ncols=4, frameon=False)
    figure.suptitle("The paper's synthetic instance (bars: two standard errors)")
    return figure


def utility_against_risk(curves: Curves) -> Figure:
    figure = Figure(figsize=(6.4, 4.4), layout="constrained")
    ax = new_axes(figure.add_subplot())
    for (name, results), marker in zip(curves.items(), _MARKERS, strict=False):
        risks = [result.policy.problem.risk or 0.0 for result in results]
        colour = _COLOURS[results[0].method]
        ax.plot(risks, [result.value for result in results], f"{marker}-", color=colour, label=name)
        if any(result.status != "optimal" for result in results):
            bounds = [result.upper_bound for result in results]
            ax.plot(risks, bounds, ":", color=colour, label="its upper bound")
        limit = results[0].policy.problem.confidence_limit
        ax.set_xlabel(f"Allowed chance that the confidence in the secret reaches {limit:g}")
    ax.set(ylabel="Confidence in the useful variable", title="Utility against risk")
    ax.legend(frameon=False, loc="lower right")
    return figure
