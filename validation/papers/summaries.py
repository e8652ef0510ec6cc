"""Many users' measurements, as means with 95% confidence intervals."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from privgame.validation.papers.experiments import COLUMNS, OFFLINE, Plan, Row

# The figures of payoffs: what each varies, and whether its adversary is the offline one.
PAYOFF_FIGURES = {
    "fig4": ("power", False),
    "fig5": ("share", False),
    "fig6": ("threshold", False),
    "fig8": ("power", True),
    "fig9": ("share", True),
    "fig10": ("threshold", True),
}


class Estimate(NamedTuple):
    """A mean over users, and Student's 95% interval. With one user, its ends are NaN."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, values: ArrayLike) -> "Estimate":
        sample = np.asarray(values, dtype=np.float64)
        mean, count = float(sample.mean()), len(sample)
        if count < 2:
            return cls(mean, math.nan, math.nan)
        margin = float(stdtrit(count - 1, 0.975) * sample.std(ddof=1)) / math.sqrt(count)
        return cls(mean, mean - margin, mean + margin)

    def __str__(self) -> str:
        mean = f"{round(self.mean, 3) + 0.0:.3f}"  # Adding 0 turns −0 into 0.
        return mean if math.isnan(self.high) else f"{mean} ± {self.high - self.mean:.3f}"


@dataclass(frozen=True, eq=False)
class Study:
    """What `measure` found for each user, under one plan."""

    measured: Mapping[str | None, Mapping[str, list[Row]]]
    plan: Plan

    def select(self, table: str, **wanted: str) -> pd.DataFrame:
        """The rows with these entries, in the order of the users."""
        frame = self._frames[table]
        for column, entry in wanted.items():
            frame = frame[frame[column] == entry]
        return frame

    def tables(self) -> dict[str, pd.DataFrame]:
        """The numbers behind each figure."""
        convergence = self.select("convergence").astype({"steps": "Int64"})
        tables = {"fig3": convergence.assign(step_limit=self.plan.steps)}
        for name, (varied, offline) in PAYOFF_FIGURES.items():
            rows = self.select("payoffs", varied=varied).rename(columns={"setting": varied})
            rows = rows[(rows["game"] == OFFLINE) == offline]
            tables[name] = _means(rows, ["game", "adversary", "policy", varied], ["value"])
        tables["fig7"] = _means(
            self.select("responses"), ["game", "sensitivity"], ["accuracy", "leak"]
        )
        ordered = {f"fig{number}": tables[f"fig{number}"] for number in range(3, 11)}
        replays = _means(self.select("replays"), ["game", "policy"], ["predicted", "replayed"])
        steps, unseen, _ = self.unseen
        return ordered | {"replay": replays.assign(steps=steps, unseen_steps=unseen)}

    @property
    def unseen(self) -> tuple[int, int, int]:
        """The steps replayed, those in a context that training lacked, and the users with any."""
        rows = self.select("replays", game=OFFLINE, policy="proposed")
        return int(rows["steps"].sum()), int(rows["unseen"].sum()), int((rows["unseen"] > 0).sum())

    @cached_property
    def _frames(self) -> dict[str, pd.DataFrame]:
        return {
            table: pd.DataFrame(
                [(user, *row) for user, tables in self.measured.items() for row in tables[table]],
                columns=["user", *columns],
            )
            for table, columns in COLUMNS.items()
        }


def _means(rows: pd.DataFrame, keys: list[str], measures: list[str]) -> pd.DataFrame:
    summaries = [
        (*key, measure, *Estimate.of(group[measure]), group[measure].median(), len(group))
        for key, group in rows.groupby(keys, sort=False)
        for measure in measures
    ]
    columns = [*keys, "measure", "mean", "ci_low", "ci_high", "median", "users"]
    return pd.DataFrame(summaries, columns=columns)
