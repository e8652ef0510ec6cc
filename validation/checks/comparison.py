"""Scoring several solvers on the same stages, after qpbenchmark.

Whether a solver found the optimum is kept apart from whether it told the truth about its answer.
"""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from privgame.models.checks import Floats
from privgame.models.maxmin.stage import BaseStage
from privgame.validation.checks.conformance import Attempt, Verdict
from privgame.validation.checks.stage_judging import earned

if TYPE_CHECKING:
    import pandas as pd


def scored(
    stages: Mapping[str, BaseStage],
    attempts: Mapping[str, list[Attempt]],
    references: list[Attempt],
    tolerance: float,
) -> "pd.DataFrame":
    """A row for each solver and stage. Each is held to the best answer that anyone found."""
    import pandas as pd

    rows: dict[str, list[dict[str, object]]] = {solver: [] for solver in attempts}
    for place, (name, stage) in enumerate(stages.items()):
        tried, reference = [each[place] for each in attempts.values()], references[place]
        values = [
            earned(stage, each.claim.draws) if each.claim else -math.inf
            for each in (*tried, reference)
        ]
        best, bound = max(values), reference.claim.upper_bound if reference.claim else None
        upper = math.inf if bound is None else max(bound, best)
        for solver, attempt, value in zip(attempts, tried, values, strict=False):
            case = attempt.judged(name, stage, best, upper, tolerance)
            rows[solver].append(
                {
                    "solver": solver,
                    "stage": name,
                    "verdict": str(case.verdict),
                    "shortfall": math.nan if case.shortfall is None else case.shortfall,
                    "seconds": case.seconds,
                    "value": stage.sense * value if attempt.claim else math.nan,
                    "best": stage.sense * best if math.isfinite(best) else math.nan,
                    "proved": bool(upper - best <= tolerance),
                    "detail": case.detail,
                }
            )
    return pd.DataFrame([row for each in rows.values() for row in each])


def summary(results: "pd.DataFrame", time_limit: float, shift: float) -> "pd.DataFrame":
    """A row for each solver. A stage that it did not get right counts as the whole time limit."""
    import pandas as pd

    rows = []
    for solver, own in results.groupby("solver", sort=False):
        shortfalls = own["shortfall"][np.isfinite(own["shortfall"])]
        seconds = np.where(own["verdict"] == Verdict.RIGHT, own["seconds"], time_limit)
        rows.append(
            {
                "solver": solver,
                **{str(each): int((own["verdict"] == each).sum()) for each in Verdict},
                "mean shortfall": shortfalls.mean(),
                "worst shortfall": shortfalls.max(),
                "seconds (shifted geometric mean)": shifted_geometric_mean(seconds, shift),
            }
        )
    table = pd.DataFrame(rows)
    means = table["seconds (shifted geometric mean)"]
    return table.assign(**{"ratio to the fastest": means / means.min()})


def shifted_geometric_mean(seconds: Floats, shift: float) -> float:
    """exp(mean(log(t + shift))) − shift, arranged to keep its digits where t is tiny."""
    return float(shift * np.expm1(np.log1p(seconds / shift).mean()))


def performance_ratios(results: "pd.DataFrame") -> dict[str, Floats]:
    """For each solver, its time on each stage over the fastest right answer's, or infinity."""
    seconds = results["seconds"].clip(lower=1e-9).where(results["verdict"] == Verdict.RIGHT)
    ratios = (seconds / seconds.groupby(results["stage"]).transform("min")).fillna(np.inf)
    return {
        str(name): own.to_numpy() for name, own in ratios.groupby(results["solver"], sort=False)
    }
