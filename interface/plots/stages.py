"""Plots of one stage game."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from privgame.api.solving import solve_stage
from privgame.api.states import Subject, stage_of
from privgame.formulations.maxmin.envelope import Envelope
from privgame.models.checks import Floats, number, numbers, positive
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError
from privgame.models.maxmin.results import mean_release
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.models.wording import listing
from privgame.plots.states import states_of
from privgame.plots.style import (
    BLUE,
    GREEN,
    GREY,
    NARROW,
    ORANGE,
    PURPLE,
    SKY,
    VERMILION,
    brief,
    legend_below,
    new_axes,
)
from privgame.solvers.game.once import unwrap
from privgame.solvers.stage import closed_form, landscape
from privgame.solvers.stage.registry import choose

_MOST_BARS = 40
_LINE_COLOURS = (SKY, ORANGE, GREEN, PURPLE, BLUE, VERMILION)
_MOST_LINES = len(_LINE_COLOURS)
_DECLARED_PRICES = 81
_TANGENT_STRIDE = 10  # All of the program's tangents would hide the curve.


def _with_sensors(plot: str, given: object) -> Stage:
    stage = given.stage if isinstance(given, StageResult) else given
    if not isinstance(stage, Stage):
        raise InputError(
            f"{plot} draws the sensors and the quality curve of a privgame.Stage, not "
            f"{type(stage).__name__}. Any stage or game has a policy_map."
        )
    return stage


def quality_curve(
    stage: Stage | StageResult, low: float = 0.0, high: float = 1.0, *, ax: Axes | None = None
) -> Axes:
    """The quality curve, under the chord and tangents that stand in for it from `low` to `high`."""
    quality = _with_sensors("quality_curve", stage).quality
    low = number("low", low, 0, 1)
    high = number("high", high, low, 1)
    envelope, ax = Envelope.over(quality, low, high), new_axes(ax, NARROW)
    whole, span = np.linspace(0, 1, 401), np.linspace(low, high, 201)
    curve = quality.values(whole)
    ax.plot(whole, curve, color=BLUE, linewidth=2.2, label="quality σ(g)")
    ceiling = [envelope.at(each) for each in span]
    added = ax.fill_between(span, quality.values(span), ceiling, color=SKY, alpha=0.3, lw=0)
    added.set_label("what the LP adds")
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


def water_filling(
    stage: Stage | StageResult,
    accuracy: float | None = None,
    *,
    release: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each sensor's weight as a vessel, filled with the signal that is released.

    By default that is the optimum or a result's own release, under the attack of the solved game,
    which at a price of 0 is none. It may instead be your own `release`, or the least leaky one that
    reaches an `accuracy`, under the best attack on it. The title adds up any release costs and
    fees, which have no bar.
    """
    given, stage = stage, _with_sensors("water_filling", stage)
    refusal = closed_form.ClosedForm().declines(stage)
    if release is not None:
        shown = numbers("release", release, 0, 1)
        if accuracy is not None or shown.shape != stage.weights.shape:
            raise InputError("A release needs one number for each sensor, and no accuracy.")
        attack = stage.best_attack(shown)
    elif accuracy is None:
        result = given if isinstance(given, StageResult) else solve_stage(stage)
        shown, attack = mean_release(result.draws), result.attack
    elif refusal:
        raise InputError(f"Water-filling does not hold here, as {refusal}. Leave accuracy out.")
    else:
        shown = closed_form.water_filling(stage).release(number("accuracy", accuracy, 0, 1))
        attack = stage.best_attack(shown)
    signal = stage.weights * shown
    order = np.argsort(-stage.weights, kind="stable")[:_MOST_BARS]
    taken = (stage.exposures * shown * attack)[order]
    places, ax = np.arange(len(order)), new_axes(ax, (max(NARROW[0], 0.2 * len(order)), NARROW[1]))
    ax.bar(places, stage.weights[order], fill=False, edgecolor=GREY, label="weight κ")
    ax.bar(places, signal[order], color=SKY, label="released κ·x")
    ax.bar(places, taken, fill=False, hatch="//", edgecolor=VERMILION, lw=0, label="leaked")
    if not refusal and release is None:
        ax.axhline(signal.max(), color=BLUE, linestyle="--", label=f"level χ = {signal.max():.3g}")
    names = [brief(stage.sensors[sensor]) for sensor in order]
    crowded = len(names) * max(map(len, names)) > 36
    ax.set_xticks(places, names, rotation=90 * crowded)
    part = f" (the {len(order)} heaviest of {len(shown):,})" * (len(order) < len(shown))
    ax.set(xlabel=f"Sensor{part}", ylabel="Signal")
    title = f"Accuracy {signal.sum():.3f}, leak {stage.leak_against(shown, attack):.3f}"
    paid = [
        f"Not drawn: {name} of {rates @ amounts:.3f}"
        for name, amounts in (("release_costs", shown), ("attack_fees", attack))
        if (rates := getattr(stage, name)) is not None
    ]
    ax.set_title("\n".join([title, *paid]))
    ax.set_ylim(0, 1.4 * max(stage.weights.max(), taken.max()))  # This leaves room for the legend.
    ax.legend(frameon=False, loc="upper center", ncols=2, columnspacing=1.0, borderaxespad=0)
    return ax


def payoff_curve(stage: Stage | StageResult, *, ax: Axes | None = None) -> Axes:
    """The best payoff of a single release at each accuracy, with every local optimum marked."""
    stage = _with_sensors("payoff_curve", stage)
    accuracies, values, sampled = landscape.payoffs(stage)
    peaks, ax = landscape.peaks(values), new_axes(ax, NARROW)
    ax.plot(accuracies, values, "." if sampled else "-", color=BLUE, lw=2, label="payoff")
    best = peaks[values[peaks].argmax()]
    if len(others := peaks[peaks != best]):
        (marks,) = ax.plot(accuracies[others], values[others], "o", label="local optimum")
        marks.set(color=VERMILION, mfc="white", mew=1.8, ms=8)
    found = f"global optimum: {values[best]:.4f} at g = {accuracies[best]:.3f}"
    ax.plot(accuracies[best], values[best], "*", color="black", ms=14, label=found)
    ax.axvline(stage.quality.inflection, color=GREY, linestyle=":", lw=1, label="inflection η")
    payoff = "Payoff σ(g) − C · least leak"
    if not landscape.only_leaks_cost(stage):
        payoff = "Best payoff σ(g) − C · leak\n"
        payoff += "− release costs " * (stage.release_costs is not None)
        payoff += "+ attack fees" * (stage.attack_fees is not None)
    ax.set(xlabel="Accuracy g", ylabel=payoff, xlim=(-0.03, 1.03))
    ax.set_title(f"Price C = {stage.price:g}")
    legend_below(ax, ax.get_legend_handles_labels()[0], columns=1)
    return ax


def price_path(
    stage: Subject,
    up_to: float | None = None,
    *,
    state: object = None,
    move: object = None,
    ax: Axes | None = None,
) -> Axes:
    """The user's best action against a price. Of a game, it is the stage of one `state`.

    In a `Stage` the price is that of a leak. It runs from 0 to `up_to`, or to a little past the
    last change, and the jumps are marked. With attack fees the best release often leaves an attack
    worth exactly its fee, so the plot shows the most that an attack could take.

    In a declared stage the price is what a `move` is worth, by default the first. It runs `up_to`
    either side of its present worth. Up to six variables have a line; a mixture's are means.
    """
    top = None if up_to is None else positive("up_to", up_to)
    game, policy = unwrap(stage, "price_path")
    if state is None and not (policy and policy.lacks_code):
        stage = states_of(game).shared_stage or stage
    stage, ax = stage_of(stage, state), new_axes(ax, (NARROW[0], 4.2))
    if not isinstance(stage, Stage):
        legend_below(ax, _along_a_worth(ax, stage, top, move))
    elif move is None:
        legend_below(ax, _along_the_price(ax, stage, top))
    else:
        raise InputError("move is for a declared stage: a privgame.Stage has only one price.")
    return ax


def _along_a_worth(ax: Axes, stage: BaseStage, reach: float | None, move: object) -> list[Line2D]:
    if not (moves := stage.moves):
        raise InputError(
            "price_path varies what a move is worth, and this stage has no moves, so no price. To "
            "vary one of its parameters, use privgame.sweep."
        )
    if move is not None and move not in moves:
        raise InputError(f"The stage has no move to {move!r:.100}, only to {listing(moves)}.")
    at, names = 0 if move is None else moves.index(move), stage.names[0]
    now = stage.sense * stage.prices[at]
    reach = reach or 2 * max(float(np.ptp(stage.prices)), stage.scale())
    worths = np.linspace(now - reach, now + reach, _DECLARED_PRICES)
    before, after = stage.prices[:at], stage.prices[at + 1 :]
    stages = [stage.at_prices((*before, stage.sense * w, *after)) for w in worths.tolist()]
    points = np.array([mean_release(r.draws) for r in choose("auto", stages[0]).solve_many(stages)])
    shown = np.sort(np.argsort(-np.ptp(points, axis=0), kind="stable")[:_MOST_LINES])
    cut = f"\n(the {len(shown)} of {len(names):,} that change most)" * (len(shown) < len(names))
    ax.set_xlabel(f"Worth of the move to {brief(repr(moves[at]))}")
    ax.set_ylabel(f"The user's action{cut}")
    lines = _lines(ax, worths, points[:, shown], [names[each] for each in shown])
    return [*lines, ax.axvline(now, color=GREY, lw=1, linestyle=":", label="present worth")]


def _along_the_price(ax: Axes, stage: Stage, top: float | None) -> list[Line2D]:
    results, switches = landscape.price_path(stage, top)
    prices = [each.stage.price for each in results]
    releases = np.array([mean_release(each.draws) for each in results])
    leaks, leak = [each.leak for each in results], "leak"
    if stage.attack_fees is not None:
        leaks, leak = [*map(stage.most_leak, releases)], "leak if attacked"
    lines = _lines(ax, prices, releases, stage.sensors * (len(stage.sensors) <= _MOST_LINES))
    lines += ax.plot(prices, releases @ stage.weights, "k-", lw=1.3, label="accuracy")
    lines += ax.plot(prices, leaks, "k:", lw=1.3, label=leak)
    named = ", ".join([f"{each:.3g}" for each in switches[:2]] + ["…"] * (len(switches) > 2))
    jumps = [
        ax.axvline(each, color=GREY, lw=1, linestyle="--", zorder=0, label=f"jump at {named}")
        for each in switches
    ]
    ax.set(xlabel="Price of a leak C", ylabel="Release, accuracy and leak")
    ax.set(xlim=(0, prices[-1]), ylim=(-0.06, 1.06))
    return lines + jumps[:1]


def _lines(ax: Axes, prices: ArrayLike, points: Floats, names: Sequence[str]) -> list[Line2D]:
    """Each line is narrower than the one beneath it, so equal ones all stay in sight."""
    lines = ax.plot(prices, points[:, : len(names)], solid_capstyle="butt")
    for at, (line, name) in enumerate(zip(lines, names, strict=True)):
        line.set(color=_LINE_COLOURS[at], lw=0.5 + 3 * (len(names) - at), label=brief(name, 18))
    return lines
