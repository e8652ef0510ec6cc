"""Scoring several solvers on the same stages and games, after qpbenchmark.

Whether a solver found the optimum is kept apart from whether it told the truth about its answer.
"""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from privgame.models.checks import Floats
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy
from privgame.solvers.deadline import Deadline
from privgame.solvers.game.once import as_game
from privgame.solvers.stage.registry import find
from privgame.validation.checks.attempts import Attempt, Entrant, Optimum, SolverVerdict, Subject
from privgame.validation.checks.reference import Reference, solve_by_program

if TYPE_CHECKING:
    import pandas as pd


class _Referee(Entrant):
    def policy(self, game: MarkovGame, tolerance: float, deadline: Deadline) -> MarkovPolicy:
        return solve_by_program(game, tolerance).policy


REFERENCE = _Referee(find, Reference())
"""What `verify` holds a formula to."""


def scored(
    subjects: Mapping[str, Subject],
    attempts: Mapping[str, list[Attempt]],
    references: list[Attempt],
    tolerance: float,
) -> "pd.DataFrame":
    """A row for each solver and game. Each state is held to the most that anyone earned there."""
    import pandas as pd

    rows: dict[str, list[dict[str, object]]] = {solver: [] for solver in attempts}
    for place, (name, subject) in enumerate(subjects.items()):
        tried = [each[place].evaluated(subject) for each in (*attempts.values(), references)]
        game, earned = as_game(subject), [each.earns for each in tried if each.earns is not None]
        best = np.max(earned, axis=0) if earned else np.full(len(game.states), math.nan)
        optimum = Optimum(name, subject, best, np.maximum(best, tried[-1].upper))
        proved = bool((optimum.upper - best <= tolerance * optimum.scale).all())
        at_start = game.sense * game.initial
        for solver, attempt in zip(attempts, tried, strict=False):
            case = attempt.judged(optimum, tolerance)
            rows[solver].append(
                {
                    "solver": solver,
                    "stage": name,
                    "verdict": str(case.verdict),
                    "shortfall": math.nan if case.shortfall is None else case.shortfall,
                    "scale": case.scale,
                    "seconds": case.seconds,
                    "value": math.nan if attempt.earns is None else at_start @ attempt.earns,
                    "best": at_start @ best,
                    "proved": proved,
                    "detail": case.detail,
                }
            )
    return pd.DataFrame([row for each in rows.values() for row in each])


def summary(results: "pd.DataFrame", time_limit: float, shift: float) -> "pd.DataFrame":
    """A row for each solver, as `how_summarised` describes it."""
    import pandas as pd

    rows = []
    for solver, own in results.groupby("solver", sort=False):
        shortfalls = (own["shortfall"] / own["scale"])[np.isfinite(own["shortfall"])]
        seconds = np.where(own["verdict"] == SolverVerdict.RIGHT, own["seconds"], time_limit)
        rows.append(
            {
                "solver": solver,
                **{str(each): int((own["verdict"] == each).sum()) for each in SolverVerdict},
                "mean shortfall": shortfalls.mean(),
                "worst shortfall": shortfalls.max(),
                "seconds (shifted geometric mean)": shifted_geometric_mean(seconds, shift),
            }
        )
    table = pd.DataFrame(rows)
    means = table["seconds (shifted geometric mean)"]
    return table.assign(**{"ratio to the fastest": means / means.min()})


def how_summarised(time_limit: float, shift: float) -> str:
    """The note that goes under a summary, wherever it is shown."""
    return (
        f"A game that is not right, even a declined one, counts as {time_limit:g} s in the mean "
        f"time, whose shift is {shift:g} s. Shortfalls are shares of each payoff's scale."
    )


def shifted_geometric_mean(seconds: Floats, shift: float) -> float:
    """exp(mean(log(t + shift))) − shift, arranged to keep its digits where t is tiny."""
    return float(shift * np.expm1(np.log1p(seconds / shift).mean()))


def performance_ratios(results: "pd.DataFrame") -> dict[str, Floats]:
    """For each solver, its time on each stage over the fastest right answer's, or infinity."""
    seconds = results["seconds"].clip(lower=1e-9).where(results["verdict"] == SolverVerdict.RIGHT)
    ratios = (seconds / seconds.groupby(results["stage"]).transform("min")).fillna(np.inf)
    return {
        str(name): own.to_numpy() for name, own in ratios.groupby(results["solver"], sort=False)
    }
