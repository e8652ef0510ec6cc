"""Where a formula holds, in one or two of a family's parameters. Each mark is a trial."""

import itertools
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from privgame.plots.style import BLUE, GREY, SKY, VERMILION, brief, new_axes, plain, save_figure
from privgame.solvers.deadline import Deadline
from privgame.validation.checks.family import Family
from privgame.validation.checks.ranges import Parameters, written
from privgame.validation.checks.trials import NoGameError, Trial

# How often a range is halved, alone and beside another parameter.
_ALONG_A_LINE, _ALONG_A_SIDE = 7, 5
# By where each stands in the plot. The first is the trial that the plot goes through.
_Trials = dict[tuple[float, ...], Trial | None]


def draw(
    family: Family, at: Parameters, fails: bool, tolerance: float, seconds: float, path: Path
) -> None:
    """The first two parameters that vary, ranges first. The others stay as in `at`."""
    varied = [*family.ranges, *(name for name, each in family.choices.items() if each[1:])]
    names = (varied or family.names)[:2]
    trials = _tried(family, at, names, tolerance, Deadline(seconds))
    figure = Figure(figsize=(6.8, 5.4), layout="constrained")
    (_map if names[1:] else _line)(figure, trials, fails)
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


def _tried(
    family: Family, at: Parameters, names: list[str], tolerance: float, deadline: Deadline
) -> _Trials:
    """Coarse to fine, so that a slow family still gets an even picture in the time."""

    def trial(point: Parameters) -> Trial | None:
        try:
            return family.trial(point, tolerance)
        except NoGameError:
            return None

    trials = {tuple(family.place(name, at[name]) for name in names): trial(at)}
    for halvings in range((_ALONG_A_SIDE if names[1:] else _ALONG_A_LINE) + 1):
        ticks = [
            family.choices.get(name) or np.linspace(*family.ranges[name], 2**halvings + 1).tolist()
            for name in names
        ]
        finer = dict(trials)
        for values in itertools.product(*ticks):
            if (place := tuple(map(family.place, names, values))) in finer:
                continue
            if deadline.passed:
                # A part of a finer grid would give a straight border a ragged look.
                return trials if halvings else finer
            finer[place] = trial(at | dict(zip(names, values, strict=True)))
        trials = finer
    return trials


def _line(figure: Figure, trials: _Trials, fails: bool) -> None:
    """The lines break where there was no game, or the formula gave no figure."""
    rows = [
        (*at, t.solved.value, t.optimal, t.claimed, bool(t.reason)) if t else (*at, *[None] * 4)
        for at, t in sorted(trials.items())
    ]
    along, value, optimal, claimed, wrong = np.array(rows, dtype=float).T
    values, errors = map(new_axes, figure.subplots(2, sharex=True))
    values.plot(along, value, color=BLUE, linewidth=2.5, label="optimum")
    values.plot(along[wrong == 1], value[wrong == 1], ".", color=VERMILION, label="formula fails")
    errors.plot(along, claimed - optimal, color=VERMILION)
    values.set_ylabel("value")
    errors.set_ylabel("formula − optimum")
    if fails:
        (first,) = next(iter(trials))
        values.axvline(first, color=GREY, linestyle=":", label="counterexample")
        errors.axvline(first, color=GREY, linestyle=":")


def _map(figure: Figure, trials: _Trials, fails: bool) -> None:
    ax = new_axes(figure.add_subplot())
    for label, is_wrong, colour, marker in (
        ("formula holds", False, SKY, "o"),
        ("formula fails", True, VERMILION, "X"),
        ("no game", None, GREY, "."),
    ):
        if own := [at for at, each in trials.items() if (each and bool(each.reason)) is is_wrong]:
            ax.plot(*np.transpose(own), marker, color=colour, markeredgewidth=0, ms=7, label=label)
    if fails:
        ax.plot(*next(iter(trials)), "k*", markersize=14, clip_on=False, label="counterexample")
