"""Where a formula holds, in one or two of a family's parameters. Each mark is a trial."""

import itertools
from collections.abc import Callable
from pathlib import Path
from typing import cast

import numpy as np
from matplotlib.figure import Figure

from privgame.models.context.game import Game
from privgame.models.context.stage import Stage
from privgame.plots.style import BLUE, GREY, SKY, VERMILION, brief, new_axes, plain, save_figure
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.plugins import PlugIn
from privgame.solvers.stage.solver import DEFAULT_GAP
from privgame.validation.checks.family import Family
from privgame.validation.checks.ranges import Parameters, written
from privgame.validation.checks.search import SEARCHING
from privgame.validation.checks.trials import NoGameError, Trial

_ALONG_A_LINE, _ALONG_A_SIDE = 129, 33
_Trials = list[tuple[Parameters, Trial | None]]


def along_price(formula: PlugIn, stage: Stage) -> tuple[Family, Parameters]:
    def claim(price: float) -> object:
        return formula.claim(stage.at_price(price), DEFAULT_GAP, Deadline())

    over = {"price": (min(stage.price, 0.0), max(2 * stage.price, 3.0))}
    return Family(stage.at_price, claim, over), {"price": stage.price}


def along_omega(formula: Callable[[Game], object], game: Game) -> tuple[Family, Parameters]:
    """A whole game as a family in its exchange rate, which moves all of its prices."""

    def build(omega: float) -> Game:
        return game.replace(omega=omega)

    over = {"omega": (0.0, 2 * game.omega or 1.0)}
    return Family(build, lambda omega: formula(build(omega)), over), {"omega": game.omega}


def draw(
    family: Family, at: Parameters, fails: bool, tolerance: float, seconds: float | None, path: Path
) -> None:
    """The first two parameters that vary, ranges first. The others stay as in `at`."""
    varied = [*family.ranges, *(name for name, each in family.choices.items() if each[1:])]
    names = (varied or family.names)[:2]
    count = _ALONG_A_SIDE if names[1:] else _ALONG_A_LINE
    # Coarse to fine, so that a slow family still gets an even picture in the time.
    rounds = ((count - 1) // np.gcd(np.arange(count), count - 1)).tolist()
    ticks = [
        [*zip(rounds, np.linspace(*family.ranges[name], count).tolist(), strict=True)]
        if name in family.ranges
        else [(0, each) for each in family.choices[name]]
        for name in names
    ]
    deadline = Deadline(seconds or SEARCHING)

    def tried(point: Parameters) -> tuple[Parameters, Trial | None]:
        try:
            return point, family.trial(point, tolerance)
        except NoGameError:
            return point, None

    trials = [tried(at)]
    for turn in sorted({0, *rounds}):
        cells = (cell for cell in itertools.product(*ticks) if max(t for t, _ in cell) == turn)
        points = [at | {n: value for n, (_, value) in zip(names, c, strict=True)} for c in cells]
        done = [tried(each) for each in points if not deadline.passed]
        # A part of a finer grid would give a straight border a ragged look.
        trials += done if len(done) == len(points) or len(trials) == 1 else []

    places = np.array([[_place(family, n, point[n]) for n in names] for point, _ in trials])
    figure = (_map if names[1:] else _line)(places, trials, fails)
    ax = figure.axes[-1]
    for axis, name in zip((ax.xaxis, ax.yaxis), names, strict=False):
        axis.set_label_text(plain(name))
        if choices := family.choices.get(name):
            axis.set_ticks(range(len(choices)), [brief(str(each)) for each in choices])
    others = written({name: value for name, value in at.items() if name not in names})
    figure.axes[0].set_title(brief(f"at {others}", 70) if others else "")
    title = f"{len(trials):,} games"
    figure.legend(loc="outside lower center", ncols=4, frameon=False, title=title)
    save_figure(figure, path, private=False)


def _place(family: Family, name: str, value: object) -> float:
    """Choices stand at 0, 1, 2 and so on, since they need not be numbers."""
    if name in family.ranges:
        return cast(float, value)
    return [each is value for each in family.choices[name]].index(True)


def _line(places: np.ndarray, trials: _Trials, fails: bool) -> Figure:
    """The lines break where there was no game, or the formula gave no figure."""
    rows = [
        (t.solved.value, t.optimal, t.claimed, bool(t.reason)) if t else (None,) * 4
        for _, t in trials
    ]
    order = np.argsort(along := places[:, 0])
    (value, optimal, claimed, wrong), along = np.array(rows, dtype=float)[order].T, along[order]
    figure = Figure(figsize=(6.8, 5.4), layout="constrained")
    values, errors = map(new_axes, figure.subplots(2, sharex=True))
    values.plot(along, value, color=BLUE, linewidth=2.5, label="optimum")
    values.plot(along[wrong == 1], value[wrong == 1], ".", color=VERMILION, label="formula fails")
    errors.plot(along, claimed - optimal, color=VERMILION)
    values.set_ylabel("value")
    errors.set_ylabel("formula − optimum")
    if fails:
        values.axvline(places[0, 0], color=GREY, linestyle=":", label="counterexample")
        errors.axvline(places[0, 0], color=GREY, linestyle=":")
    return figure


def _map(places: np.ndarray, trials: _Trials, fails: bool) -> Figure:
    verdicts = np.array([2 if each is None else int(bool(each.reason)) for _, each in trials])
    figure = Figure(figsize=(6.8, 5.4), layout="constrained")
    ax = new_axes(figure.add_subplot())
    marks = (("formula holds", SKY, "o"), ("formula fails", VERMILION, "X"), ("no game", GREY, "."))
    for verdict, (label, colour, marker) in enumerate(marks):
        if (own := verdicts == verdict).any():
            ax.plot(*places[own].T, marker, color=colour, markeredgewidth=0, ms=7, label=label)
    if fails:
        ax.plot(*places[0], "k*", markersize=14, clip_on=False, label="counterexample")
    return figure
