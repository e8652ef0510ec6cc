"""Plots of one stage game."""

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from privgame.api.solving import solve_stage
from privgame.formulations.maxmin.envelope import Envelope
from privgame.models.checks import number, positive
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError
from privgame.models.maxmin.results import mean_release
from privgame.plots.style import (
    BLUE,
    COLOURS,
    GREEN,
    GREY,
    SKY,
    VERMILION,
    brief,
    expected,
    new_axes,
)
from privgame.solvers.stage import closed_form, landscape

_MOST_BARS = 40
_DASHES = ("--", "-.", (0, (5, 1)), (0, (3, 1, 1, 1, 1, 1)), (0, (2, 2)), (0, (8, 2)))
_TANGENT_STRIDE = 10  # All of the program's tangents would hide the curve.


def quality_curve(
    stage: Stage, low: float = 0.0, high: float = 1.0, *, ax: Axes | None = None
) -> Axes:
    """The quality curve, under the chord and tangents that stand in for it from `low` to `high`."""
    quality = expected(stage, Stage).quality
    low = number("low", low, 0, 1)
    high = number("high", high, low, 1)
    envelope, ax = Envelope.over(quality, low, high), new_axes(ax)
    whole, span = np.linspace(0, 1, 401), np.linspace(low, high, 201)
    curve = quality.values(whole)
    ax.plot(whole, curve, color=BLUE, linewidth=2.2, label="quality σ(g)")
    ceiling = [envelope.at(each) for each in span]
    ax.fill_between(
        span, quality.values(span), ceiling, color=SKY, alpha=0.3, lw=0, label="what the LP adds"
    )
    touching = [] if envelope.is_chord else envelope.points[::_TANGENT_STRIDE]
    chord_end = touching[0] if len(touching) else high
    if chord_end > low:
        ends = [low, chord_end]
        ax.plot(ends, quality.values(ends), "s--", color=VERMILION, ms=4, label="chord")
    for place, point in enumerate(touching):
        reach = point + np.array([-0.12, 0.0, 0.12])
        line = quality.at(point) + quality.slope_at(point) * (reach - point)
        label = None if place else "tangents"
        ax.plot(reach, line, "o-", color=GREEN, lw=1, ms=4, markevery=[1], label=label)
    ax.axvline(quality.inflection, color=GREY, linestyle=":", lw=1, label="inflection η")
    margin = 0.06 * (np.ptp(curve) or 1.0)
    ax.set(xlabel="Accuracy g", ylabel="Quality", xlim=(-0.01, 1.01))
    ax.set_ylim(curve[0] - margin, curve[-1] + margin)
    ax.legend(frameon=False, loc="best")
    return ax


def water_filling(stage: Stage, accuracy: float | None = None, *, ax: Axes | None = None) -> Axes:
    """Each sensor's weight as a vessel, filled with the signal that is released.

    By default that is the optimum. With `accuracy`, it is the least leaky release that reaches it.
    """
    refusal = closed_form.ClosedForm().declines(expected(stage, Stage))
    if accuracy is None:
        release = mean_release(solve_stage(stage).draws)
    elif refusal:
        raise InputError(f"Water-filling does not hold here, as {refusal}. Leave accuracy out.")
    else:
        release = closed_form.water_filling(stage).release(number("accuracy", accuracy, 0, 1))
    signal = stage.weights * release
    taken = signal * stage.best_attack(release)
    order = np.argsort(-stage.weights, kind="stable")[:_MOST_BARS]
    places, ax = np.arange(len(order)), new_axes(ax, (max(6.4, 0.2 * len(order)), 4.0))
    ax.bar(places, stage.weights[order], fill=False, edgecolor=GREY, label="weight κ")
    ax.bar(places, signal[order], color=SKY, label="released κ·x")
    ax.bar(places, taken[order], fill=False, hatch="//", edgecolor=VERMILION, lw=0, label="leaked")
    if not refusal:
        ax.axhline(signal.max(), color=BLUE, linestyle="--", label=f"level χ = {signal.max():.3g}")
    names = [brief(stage.sensors[sensor]) for sensor in order]
    if len(names) > 12:
        ax.set_xticks(places, names, rotation=90, fontsize=8)
    elif len(names) * max(map(len, names)) > 40:
        ax.set_xticks(places, names, rotation=35, ha="right", rotation_mode="anchor")
    else:
        ax.set_xticks(places, names)
    part = f" (the {len(order)} heaviest of {len(release):,})" * (len(order) < len(release))
    ax.set(xlabel=f"Sensor{part}", ylabel="Signal")
    ax.set_title(f"Accuracy {signal.sum():.3f}, leak {taken.sum():.3f}")
    _legend_beside(ax)
    return ax


def payoff_curve(stage: Stage, *, ax: Axes | None = None) -> Axes:
    """The best payoff of a single release at each accuracy, with every local optimum marked."""
    curve, ax = landscape.payoffs(expected(stage, Stage)), new_axes(ax)
    accuracies, values = curve.accuracies, curve.values
    ax.plot(accuracies, values, "." if curve.sampled else "-", color=BLUE, lw=2, label="payoff")
    peaks = curve.peaks
    best = peaks[values[peaks].argmax()]
    if len(others := peaks[peaks != best]):
        ax.plot(
            accuracies[others],
            values[others],
            "o",
            color=VERMILION,
            mfc="white",
            mew=1.8,
            ms=8,
            label="local optimum",
        )
    found = f"global optimum: {values[best]:.4f} at g = {accuracies[best]:.3f}"
    ax.plot(accuracies[best], values[best], "*", color="black", ms=14, label=found)
    ax.axvline(stage.quality.inflection, color=GREY, linestyle=":", lw=1, label="inflection η")
    ax.set(xlabel="Accuracy g", ylabel="Payoff σ(g) − C · least leak", xlim=(-0.03, 1.03))
    ax.set_title(f"Price C = {stage.price:g}")
    ax.legend(frameon=False, loc="best")
    return ax


def price_path(stage: Stage, up_to: float | None = None, *, ax: Axes | None = None) -> Axes:
    """The best release against the price of a leak, with the prices at which it jumps.

    The prices run from 0 to `up_to`, or to a little past the last change. Each sensor has a line
    if there are six or fewer; a mixed game's lines are means.
    """
    top = None if up_to is None else positive("up_to", up_to)
    results, switches = landscape.price_path(expected(stage, Stage), top)
    ax = new_axes(ax, (7.2, 4.0))
    prices = [each.stage.price for each in results]
    ax.plot(prices, [each.accuracy for each in results], color="black", lw=2.4)
    ax.plot(prices, [each.leak for each in results], ":", color=GREY, lw=2)
    names = ["accuracy", "leak"]
    if len(stage.sensors) <= len(_DASHES):
        releases = np.array([mean_release(each.draws) for each in results]).T
        for release, colour, dashes in zip(releases, COLOURS, _DASHES, strict=False):
            ax.plot(prices, release, color=colour, linestyle=dashes)
        names += map(brief, stage.sensors)
    lines: list[Artist] = list(ax.lines[-len(names) :])
    for place, price in enumerate(switches):
        line = ax.axvline(price, color=GREY, lw=5, alpha=0.25, zorder=0)
        if not place:
            shown = ", ".join(f"{each:.3g}" for each in switches[:3])
            lines.append(line)
            names.append(f"jump at {shown}" + ", …" * (len(switches) > 3))
    ax.set(xlabel="Price of a leak C", ylabel="Release, accuracy and leak")
    ax.set(xlim=(0, prices[-1]), ylim=(-0.03, 1.03))
    _legend_beside(ax, lines, names)
    return ax


def _legend_beside(
    ax: Axes, handles: list[Artist] | None = None, names: list[str] | None = None
) -> None:
    legend = ax.legend(
        handles=handles,
        labels=names and ["-"] * len(names),
        frameon=False,
        loc="upper left",
        bbox_to_anchor=(1, 1),
    )
    # Set afterwards, since some versions of Matplotlib drop a label that starts with "_".
    for text, name in zip(legend.get_texts(), names or (), strict=False):
        text.set_text(name)
