"""The test behind each of the paper's statements: a verdict, and its evidence in a sentence.

Policies are compared user by user. A difference is there if its 95% interval is clear of the
solver's tolerance, is absent if the interval is not above it at all, and is otherwise undecided.
"""

import enum
import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from privgame.models.checks import Floats
from privgame.validation.papers.experiments import THRESHOLD
from privgame.validation.papers.summaries import Estimate, Study

_NOISE = 1e-5  # ten times the error bound of a solved game
_SMALL = 0.1  # "about the same" is within this share of the proposed policy's payoff
_CLOSE = 0.05  # a sensitivity that the paper reads off its figure is matched to this
_SPANS = {
    "power": "From power 1 to unlimited power",
    "share": "From the smallest sensitive share to the largest",
    "threshold": "From the lowest threshold to the highest",
}
POLICIES = ("proposed", "myopic", "fixed")


class Verdict(enum.StrEnum):
    HOLDS = "holds"
    FAILS = "fails"
    UNDECIDED = "undecided"
    PARTLY = "partly holds"
    """Only for a whole figure: some of its statements hold, and some fail."""


Judged = tuple[Verdict, str]


@dataclass(frozen=True)
class Case:
    """One game of a study. Its `variant` is the adversary of a payoff, or a rule for stopping."""

    study: Study
    game: str
    variant: str
    varied: str

    def rows(self, table: str, **wanted: str) -> pd.DataFrame:
        return self.study.select(table, game=self.game, **wanted)

    def __getitem__(self, policy: str) -> Floats:
        """A policy's payoffs, with a row for each setting, rising, and a column for each user."""
        rows = self.rows("payoffs", adversary=self.variant, varied=self.varied, policy=policy)
        return np.array([group["value"] for _, group in rows.groupby("setting")])

    def steps(self, learner: str) -> Floats:
        """Each user's steps; infinity where the run ended first."""
        rows = self.rows("convergence", learner=learner, rule=self.variant)
        return np.nan_to_num(rows["steps"].to_numpy(np.float64), nan=np.inf)

    def count(self, steps: float) -> str:
        return f"over {self.study.plan.steps:,}" if math.isinf(steps) else f"{steps:,.0f}"


def _positive(differences: Floats) -> Verdict:
    _, low, high = Estimate.of(differences)
    if low > _NOISE:
        return Verdict.HOLDS
    return Verdict.FAILS if high <= _NOISE else Verdict.UNDECIDED


def every(verdicts: Iterable[Verdict]) -> Verdict:
    found = set(verdicts)
    return next(each for each in (Verdict.FAILS, Verdict.UNDECIDED, Verdict.HOLDS) if each in found)


def _whether(true: object) -> Verdict:
    return Verdict.HOLDS if true else Verdict.FAILS


def _by_power(leads: Floats) -> str:
    one, two, unlimited = map(Estimate.of, leads)
    return f"{one} at power 1, by {two} at power 2, and by {unlimited} at unlimited power"


def beat_fixed(values: Case) -> Judged:
    leads = np.minimum(values["proposed"], values["myopic"]) - values["fixed"]
    evidence = f"The worse of the two leads the fixed policy by {_by_power(leads)}."
    return every(map(_positive, leads)), evidence


def beats_myopic(values: Case) -> Judged:
    leads = values["proposed"] - values["myopic"]
    verdict = every(map(_positive, leads))
    if np.abs(leads).max() <= _NOISE:
        return verdict, "The two policies earn the same, for every user and at every power."
    return verdict, f"The proposed policy leads by {_by_power(leads)}."


def equals_myopic(values: Case) -> Judged:
    largest = np.abs(values["proposed"] - values["myopic"]).max()
    return _whether(largest <= _NOISE), f"For no user do they differ by more than {largest:.1g}."


def fall(values: Case, policies: tuple[str, ...] = ("proposed",)) -> Judged:
    """Lower at the end than at the start, with no clear rise on the way."""
    verdicts, changes = [], []
    for policy in policies:
        curve = values[policy]
        rises = any(_positive(step) is Verdict.HOLDS for step in np.diff(curve, axis=0))
        verdicts.append(Verdict.FAILS if rises else _positive(curve[0] - curve[-1]))
        change = f"by {Estimate.of(curve[-1] - curve[0])} for the {policy} policy"
        changes.append(change + " (but it rises on the way)" * rises)
    listed = " and ".join(filter(None, [", ".join(changes[:-1]), changes[-1]]))
    return every(verdicts), f"{_SPANS[values.varied]}, the payoff changes {listed}."


def _small(allowed: float) -> str:
    return f"We count up to {allowed:.3f}, a tenth of the proposed policy's payoff, as small."


def fixed_is_flat(values: Case) -> Judged:
    means = (fixed := values["fixed"]).mean(axis=1)
    spans = fixed[means.argmax()] - fixed[means.argmin()]
    allowed = _SMALL * abs(values["proposed"].mean())
    evidence = f"Its mean payoff varies by {Estimate.of(spans)}. {_small(allowed)}"
    return _positive(allowed - spans), evidence


def lead_shrinks(values: Case) -> Judged:
    fewest, *_, most = values["proposed"] - values["myopic"]
    evidence = (
        f"The lead is {Estimate.of(fewest)} at the smallest sensitive share, "
        f"and {Estimate.of(most)} at the largest."
    )
    return _positive(most - fewest), evidence


def alike_at_first(values: Case) -> Judged:
    spread = np.ptp([values[policy][0] for policy in POLICIES], axis=0)
    allowed = _SMALL * np.abs(values["proposed"][0])
    evidence = (
        f"The best and the worst policy differ by {Estimate.of(spread)}. {_small(allowed.mean())}"
    )
    return _positive(allowed - spread), evidence


def fixed_loses_most(values: Case) -> Judged:
    fixed, proposed = (values[policy][0] - values[policy][-1] for policy in ("fixed", "proposed"))
    evidence = (
        f"{_SPANS['threshold']}, the fixed policy loses {Estimate.of(fixed)} "
        f"and the proposed policy {Estimate.of(proposed)}."
    )
    return _positive(fixed - proposed), evidence


def quick(case: Case) -> Judged:
    steps = case.steps("algorithm-1")
    evidence = (
        f"It stops within 220 steps for {(steps < 220).sum()} of {len(steps)} users. "
        f"The slowest needs {case.count(steps.max())} steps."
    )
    return _whether(steps.max() < 220), evidence


def slow(case: Case) -> Judged:
    steps, limit = case.steps("traditional"), min(case.study.plan.steps, 100_000)
    rows = case.rows("convergence", learner="traditional", rule=case.variant)
    slow = int((steps > limit).sum())
    verdict = _whether(slow > len(steps) / 2)
    evidence = f"It is still running after {limit:,} steps for {slow} of {len(steps)} users."
    if stuck := (rows["unvisited"] > 0).sum():
        evidence += f" For {stuck} it could not have stopped, as some state was never visited."
    return Verdict.UNDECIDED if verdict is Verdict.HOLDS and limit < 100_000 else verdict, evidence


def thousandfold(case: Case) -> Judged:
    """The ratio of the median steps. A run that ended first gives only a bound."""
    reduced, traditional = (
        float(np.quantile(case.steps(learner), 0.5, method="lower"))
        for learner in ("algorithm-1", "traditional")
    )
    evidence = (
        f"For the median user, Algorithm 1 needs {case.count(reduced)} steps "
        f"and the traditional learner {case.count(traditional)}."
    )
    if math.isinf(reduced):
        return Verdict.UNDECIDED if math.isinf(traditional) else Verdict.FAILS, evidence
    if math.isfinite(traditional):
        gain = traditional / reduced
        digits = 0 if gain >= 10 else 2
        return _whether(gain >= 1000), f"{evidence} The ratio is {gain:,.{digits}f}."
    least = math.floor(case.study.plan.steps / reduced)
    verdict = Verdict.HOLDS if least >= 1000 else Verdict.UNDECIDED
    return verdict, f"{evidence} The ratio is over {least:,}."


def switches(case: Case) -> Judged:
    rows = case.rows("switches")
    full, nothing = Estimate.of(rows["full_up_to"]), Estimate.of(rows["nothing_from"])
    evidence = (
        f"All is released up to a sensitivity of {full}, and nothing from {nothing}. We count an "
        f"interval within {_CLOSE} of the paper's figure as a match."
    )
    return every([_matches(full, 0.25), _matches(nothing, 0.87)]), evidence


def _matches(found: Estimate, figure: float) -> Verdict:
    if figure - _CLOSE <= found.low and found.high <= figure + _CLOSE:
        return Verdict.HOLDS
    clear = found.high < figure - _CLOSE or found.low > figure + _CLOSE
    return Verdict.FAILS if clear else Verdict.UNDECIDED


def never_rises(case: Case) -> Judged:
    rises = case.rows("switches")["largest_rise"] > 1e-9
    evidence = f"Neither ever rises, for {(~rises).sum()} of {len(rises)} users."
    return _whether(not rises.any()), evidence


def is_accurate(case: Case) -> Judged:
    least = case.rows("switches")["least_accuracy"].min()
    evidence = f"The least such accuracy is {least:.3f}, and the threshold is {THRESHOLD}."
    return _whether(least > THRESHOLD), evidence
