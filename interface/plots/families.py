"""Where a formula holds, in one or two of a family's parameters."""

import contextlib
import itertools
from pathlib import Path
from typing import cast

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from privgame.models.context.game import Game
from privgame.plots.style import BLUE, GREY, SKY, VERMILION, brief, new_axes, plain, save_figure
from privgame.solvers.deadline import Deadline
from privgame.validation.checks.family import Family, NoGameError, Parameters, Trial, written
from privgame.validation.checks.game_judging import GameFormula
from privgame.validation.checks.searching import spread

_ALONG_A_LINE, _ALONG_A_SIDE = 129, 33


def along_omega(formula: GameFormula, game: Game) -> tuple[Family, Parameters]:
    """A whole game as a family in its exchange rate, which moves all of its prices."""

    def build(omega: float) -> Game:
        return game.replace(omega=omega)

    over = {"omega": (0.0, 2 * game.omega or 1.0)}
    return Family(build, lambda omega: formula(build(omega)), over), {"omega": game.omega}


def draw(
    family: Family, at: Parameters, fails: bool, tolerance: float, seconds: float, path: Path
) -> None:
    """The first two parameters that vary, ranges first. The others stay as in `at`."""
    varied = [*family.ranges, *(name for name, each in family.choices.items() if each[1:])]
    names = (varied or family.names)[:2]
    count = _ALONG_A_SIDE if names[1:] else _ALONG_A_LINE
    ticks = [
        np.linspace(*family.ranges[name], count).tolist()
        if name in family.ranges
        else family.choices[name]
        for name in names
    ]
    # Coarse to fine, so that a slow family still gets an even picture in the time.
    ranks = [np.argsort(spread(len(each))) for each in ticks]
    cells = sorted(
        itertools.product(*(range(len(each)) for each in ticks)),
        key=lambda cell: max(
            int(rank[i]).bit_length() for rank, i in zip(ranks, cell, strict=True)
        ),
    )
    trials: dict[tuple[int, ...], Trial | None] = {}
    deadline = Deadline(seconds)
    for cell in itertools.takewhile(lambda _: not (trials and deadline.passed), cells):
        trials[cell] = None
        point = {name: each[i] for name, each, i in zip(names, ticks, cell, strict=True)}
        with contextlib.suppress(NoGameError):
            trials[cell] = family.check(at | point, tolerance)

    if names[1:]:
        figure = _map(family, names, ticks, trials, at if fails else None)
    else:
        judged = [each for each in trials.values() if each]
        figure = _line(family, names[0], judged, family.check(at, tolerance) if fails else None)
    others = written({name: value for name, value in at.items() if name not in names})
    figure.axes[0].set_title(brief(f"at {others}", 70) if others else "")
    save_figure(figure, path)


def _place(family: Family, name: str, value: object) -> float:
    """Choices stand at 0, 1, 2 and so on, since they need not be numbers."""
    if name in family.ranges:
        return cast(float, value)
    return [each is value for each in family.choices[name]].index(True)


def _label(figure: Figure, family: Family, names: list[str]) -> None:
    ax = figure.axes[-1]
    for axis, name in zip((ax.xaxis, ax.yaxis), names, strict=False):
        axis.set_label_text(plain(name))
        if choices := family.choices.get(name):
            axis.set_ticks(range(len(choices)), [brief(str(each)) for each in choices])


def _line(family: Family, name: str, trials: list[Trial], found: Trial | None) -> Figure:
    trials = sorted(
        [*trials, *filter(None, [found])], key=lambda t: _place(family, name, t.parameters[name])
    )
    along = np.array([_place(family, name, each.parameters[name]) for each in trials])
    optimum = np.array([each.solved.value for each in trials])
    misses = np.array([np.nan if t.claimed is None else t.claimed - t.optimal for t in trials])
    wrong = np.array([bool(each.reason) for each in trials], dtype=bool)

    figure = Figure(figsize=(6.8, 5.4), layout="constrained")
    values, errors = map(new_axes, figure.subplots(2, sharex=True))
    values.plot(along, optimum, color=BLUE, linewidth=2.5, label="optimum")
    values.plot(along[wrong], optimum[wrong], ".", color=VERMILION, label="formula fails")
    errors.plot(along, misses, color=VERMILION)
    values.set_ylabel("value")
    errors.set_ylabel("formula − optimum")
    for ax in (values, errors) if found else ():
        place = _place(family, name, found.parameters[name]) if found else 0.0
        ax.axvline(place, color=GREY, linestyle=":", label="counterexample")
    values.legend(frameon=False)
    _label(figure, family, [name])
    return figure


def _map(
    family: Family,
    names: list[str],
    ticks: list[list[object]],
    trials: dict[tuple[int, ...], Trial | None],
    found: Parameters | None,
) -> Figure:
    """A cell that there was no time for takes the verdict of the nearest that was tried."""
    tried = np.array(list(trials))
    verdicts = np.array([2 if each is None else int(bool(each.reason)) for each in trials.values()])
    shape = [len(each) for each in ticks]
    # A step between choices counts as further than any along a range.
    reach = np.array([1 if name in family.ranges else _ALONG_A_SIDE for name in names])
    cells = np.indices(shape).reshape(2, -1).T
    nearest = (((cells[:, None] - tried) * reach) ** 2).sum(axis=2).argmin(axis=1)
    across, up = (
        [_place(family, name, value) for value in each]
        for name, each in zip(names, ticks, strict=True)
    )
    figure = Figure(figsize=(6.8, 5.0), layout="constrained")
    ax, colours = new_axes(figure.add_subplot()), [SKY, VERMILION, "#DDDDDD"]
    grid = verdicts[nearest].reshape(shape).T
    ax.pcolormesh(across, up, grid, cmap=ListedColormap(colours), vmin=0, vmax=2, shading="nearest")
    labels = ["formula holds", "formula fails", "no game"][: 2 + (2 in verdicts)]
    keys: list[object] = [Patch(color=c, label=t) for c, t in zip(colours, labels, strict=False)]
    if found:
        place = [_place(family, name, found[name]) for name in names]
        keys += ax.plot(*place, "k*", markersize=12, clip_on=False, label="counterexample")
    title = f"{len(trials):,} games tried"
    figure.legend(handles=keys, loc="outside lower center", ncols=4, frameon=False, title=title)
    _label(figure, family, names)
    return figure
