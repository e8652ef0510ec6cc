"""A formula beside the optimum, against the price."""

import math
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from privgame.models.context.stage import Stage
from privgame.models.maxmin.results import mean_release
from privgame.plots.style import BLUE, GREY, VERMILION, new_axes, save_figure
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.plugins import BadAnswerError, PlugIn
from privgame.solvers.stage.solver import DEFAULT_GAP
from privgame.validation.checks.reference import reference_for
from privgame.validation.checks.stage_judging import earned, judged_stage


def draw(formula: PlugIn, stage: Stage, fails: bool, path: Path) -> None:
    """Payoff, accuracy and the payoff lost. The formula's line breaks where it gave nothing."""
    top = 2 * stage.price if fails and stage.price > 0 else 3.0
    prices = np.union1d(np.linspace(0, top, 161), [stage.price] if fails else [])
    best, best_accuracy, theirs, their_accuracy = np.array(
        [_both(formula, stage.at_price(each)) for each in prices]
    ).T

    figure = Figure(figsize=(6.8, 7.2), layout="constrained")
    payoffs, accuracies, losses = map(new_axes, figure.subplots(3, sharex=True))
    for ax, name, optimum, claimed in (
        (payoffs, "payoff", best, theirs),
        (accuracies, "accuracy", best_accuracy, their_accuracy),
    ):
        ax.plot(prices, optimum, color=BLUE, linewidth=2.5, label="optimum")
        ax.plot(prices, claimed, color=VERMILION, linestyle="--", label="formula")
        ax.set_ylabel(name)
    losses.plot(prices, best - theirs, color=VERMILION)
    losses.set(xlabel="price of a leak", ylabel="optimum − formula")
    for ax in (payoffs, accuracies, losses) if fails else ():
        ax.axvline(stage.price, color=GREY, linestyle=":", label="counterexample")
    payoffs.legend(frameon=False)
    weights = ", ".join(f"{each:.3g}" for each in stage.weights[:6]) + ", …" * (
        len(stage.weights) > 6
    )
    payoffs.set_title(f"weights ({weights}), power {stage.power:g}")
    save_figure(figure, path)


def _both(formula: PlugIn, stage: Stage) -> tuple[float, float, float, float]:
    try:
        claim = formula.claim(stage, DEFAULT_GAP, Deadline())
    except BadAnswerError:
        claim = None
    stage = stage.replace(mixed=judged_stage(stage, claim).mixed)
    solved = reference_for(stage).solve(stage, DEFAULT_GAP)
    payoff = accuracy = math.nan
    if claim and (draws := claim.draws):
        payoff, accuracy = earned(stage, draws), stage.accuracy(mean_release(draws))
    elif claim and claim.value is not None:
        payoff = claim.value
    return solved.value, solved.accuracy, payoff, accuracy
