"""The paper's figures 3 to 10, and the replay, drawn from the tables of a study."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from privgame.models.checks import Floats
from privgame.plots.style import (
    BLUE,
    GREEN,
    GREY,
    NARROW,
    ORANGE,
    PURPLE,
    VERMILION,
    new_axes,
    plain,
)
from privgame.validation.papers.experiments import MAIN_RULES, OPTIMUMS, OWN_WORST
from privgame.validation.papers.summaries import PAYOFF_FIGURES

_POLICIES = {"proposed": BLUE, "myopic": ORANGE, "fixed": GREEN}
_LEARNERS = {
    "algorithm-1": ("Algorithm 1", BLUE, "-"),
    "update-both": ("Algorithm 1, updating both values", PURPLE, "--"),
    "traditional": ("traditional", VERMILION, "-"),
}
_AXES = {"share": "share of contexts that are sensitive", "threshold": "satisfaction threshold"}
_PAYOFF = "sum of discounted payoffs"


def draw(name: str, table: pd.DataFrame, cohort: str) -> tuple[Figure, dict[str, Figure]]:
    """A panel for each game under the cohort's name, and each panel alone, to fit a phone."""
    games = list(table["game"].unique())
    whole = _panels(name, table, games, 9.6 if len(games) > 1 else 7.8, cohort)
    apart = {game: _panels(name, table, [game], NARROW[0]) for game in games}
    for each in apart.values():
        each.axes[0].set(xlim=whole.axes[0].get_xlim(), ylim=whole.axes[0].get_ylim())
    return whole, apart


def _panels(
    name: str, table: pd.DataFrame, games: list[str], width: float, title: str = ""
) -> Figure:
    rows = len(MAIN_RULES) if name == "fig3" else 1
    figure = Figure(figsize=(width, height := 2.1 + 2.2 * rows))
    grid = figure.subplots(rows, len(games), sharex=True, sharey=True, squeeze=False)
    for panels, game in zip(grid.T, games, strict=True):
        part = table[table["game"] == game]
        ax, *_ = map(new_axes, panels)
        ax.set_title(game)
        if name == "fig3":
            for each, rule in zip(panels, MAIN_RULES, strict=True):
                _convergence(each, part[part["rule"] == rule], rule)
        elif name == "fig7":
            _responses(ax, part, table)
        elif name == "replay":
            _replay(ax, part)
        elif (varied := PAYOFF_FIGURES[name][0]) == "power":
            _by_power(ax, part)
        else:
            _curves(ax, part, varied)
    for each in grid.flat:
        each.grid(axis="y", color="0.92")
        each.set_axisbelow(True)
        each.label_outer()
    handles, labels = figure.axes[0].get_legend_handles_labels()
    columns, size, above = (3, 9, 0.55) if title else (1, 10, 0.3)
    figure.legend(handles, labels, loc="lower center", ncols=columns, frameon=False, fontsize=size)
    figure.suptitle(plain(title), fontsize=9, color=GREY)
    # The margins are known, in inches, and searching for them would double the time to draw.
    below = 0.7 + 0.22 * math.ceil(len(labels) / columns)
    figure.subplots_adjust(0.88 / width, below / height, 0.97, 1 - above / height, 0.05, 0.08)
    return figure


def _convergence(ax: Axes, rows: pd.DataFrame, rule: str) -> None:
    limit = int(rows["step_limit"].max())
    for learner, (label, colour, line) in _LEARNERS.items():
        steps = rows.loc[rows["learner"] == learner, "steps"]
        reached = np.sort(steps.dropna().to_numpy(np.float64))
        shares = np.r_[: len(reached) + 1, len(reached)] / len(steps)
        ax.step([1, *reached, limit], shares, line, where="post", color=colour, label=label)
    ax.set(xscale="log", xlabel="steps", ylabel=f"share of users with\n{rule}", ylim=(-0.04, 1.04))


def _by_power(ax: Axes, rows: pd.DataFrame) -> None:
    for place, (policy, colour) in enumerate(_POLICIES.items()):
        centres = np.arange(3, dtype=np.float64) + 0.27 * (place - 1)
        own, other = (_series(rows, policy, adversary) for adversary in (OWN_WORST, OPTIMUMS))
        _bars(ax, centres - 0.06, own, color=colour, label=f"{policy}, {OWN_WORST}")
        label = f"{policy}, proposed's adversary"
        _bars(ax, centres + 0.06, other, color="white", edgecolor=colour, hatch="////", label=label)
    ax.set_xticks(range(3), ["1", "2", "unlimited"])
    ax.set(xlabel="the adversary's power", ylabel=_PAYOFF)


def _replay(ax: Axes, rows: pd.DataFrame) -> None:
    centres = np.arange(len(_POLICIES), dtype=np.float64)
    predicted, replayed = (rows[rows["measure"] == each] for each in ("predicted", "replayed"))
    _bars(ax, centres - 0.18, predicted, 0.34, color=BLUE, label="predicted from the first half")
    _bars(ax, centres + 0.18, replayed, 0.34, color=VERMILION, label="earned on the second half")
    ax.set_xticks(centres, list(predicted["policy"]))
    ax.set(ylabel=_PAYOFF)


def _curves(ax: Axes, rows: pd.DataFrame, varied: str) -> None:
    for policy, colour in _POLICIES.items():
        own, other = (_series(rows, policy, adversary) for adversary in (OWN_WORST, OPTIMUMS))
        # Proposed is drawn wide, so that it shows beneath myopic where the two coincide.
        width = 4.0 if policy == "proposed" else 1.6
        _band(ax, own, varied, color=colour, linewidth=width, label=f"{policy}, {OWN_WORST}")
        if policy != "proposed":
            label = f"{policy}, proposed's adversary"
            _band(ax, other, varied, color=colour, label=label, linestyle="--", marker="o", ms=4)
    if len(held := _series(rows, "omega held", OWN_WORST)):
        _band(ax, held, varied, color=GREY, linestyle=":", label="proposed, ω held as at 0.5")
    ax.set(xlabel=_AXES[varied], ylabel=_PAYOFF)


def _responses(ax: Axes, rows: pd.DataFrame, every_game: pd.DataFrame) -> None:
    for measure, colour in (("accuracy", BLUE), ("leak", VERMILION)):
        series = rows[rows["measure"] == measure]
        _band(ax, series, "sensitivity", color=colour, label=f"{measure}, mean")
        medians = series["sensitivity"], series["median"]
        ax.plot(*medians, "--", color=colour, label=f"{measure}, median")
    ax.axvspan(0.25, 0.87, color=GREY, alpha=0.12, linewidth=0, label="the paper's 0.25 to 0.87")
    visible = every_game.loc[every_game["mean"] > 0.005, "sensitivity"]
    end = 1.1 * np.max(visible.to_numpy(), initial=1.0)
    ax.set(xlabel="sensitivity of the context", ylabel="optimal accuracy and leak", xlim=(0, end))


def _series(rows: pd.DataFrame, policy: str, adversary: str) -> pd.DataFrame:
    return rows[(rows["policy"] == policy) & (rows["adversary"] == adversary)]


def _bars(
    ax: Axes, places: Floats, series: pd.DataFrame, width: float = 0.115, **style: Any
) -> None:
    margins = (series["ci_high"] - series["mean"]).fillna(0.0)
    ax.bar(places, series["mean"], width, yerr=margins, error_kw={"elinewidth": 1}, **style)
    ax.axhline(0, color=GREY, linewidth=0.8)


def _band(ax: Axes, series: pd.DataFrame, along: str, **style: Any) -> None:
    ax.plot(series[along], series["mean"], **style)
    ends = series["ci_low"], series["ci_high"]
    ax.fill_between(series[along], *ends, color=style["color"], alpha=0.15, linewidth=0)
