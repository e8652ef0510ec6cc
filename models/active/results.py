"""What a policy achieves, and how far from the best that can be."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from privgame.models.active.policy import Policy
from privgame.models.checks import Flags, Floats, Integers

RISK_CONFIDENCE = 0.99
_BOUNDS_MEET = 1e-8


class Estimate(NamedTuple):
    mean: float
    standard_error: float = 0.0

    @classmethod
    def of(cls, samples: Floats | Integers | Flags) -> "Estimate":
        return cls(float(samples.mean()), float(samples.std(ddof=1) / np.sqrt(len(samples))))


@dataclass(frozen=True)
class Summary:
    """How episodes end under a policy. `episodes` is None where the figures are exact."""

    episodes: int | None
    belief: Estimate  # the final confidence in the useful variable
    information: Estimate  # about the useful variable, in nats
    steps: Estimate
    median_steps: float
    cut_off: Estimate  # the share that the horizon ended
    crossing: Estimate  # the share that reached the limit
    crossing_by_secret: dict[str, Estimate]  # the same given each secret, if it came up
    secret_confidence: Estimate  # the final confidence in the secret
    secret_confidence_if_crossed: float | None
    worst_secret_confidence: float


@dataclass(frozen=True)
class Result:
    """A policy, what it achieves, and a proved bound on what any policy could.

    With a risk, `risk_bound` and `risk_per_secret_bound` bound the policy's own: for certain if
    the figures are exact, and otherwise with 99% confidence.
    """

    method: str
    policy: Policy
    summary: Summary
    upper_bound: float
    risk_bound: float | None = None
    risk_per_secret_bound: float | None = None

    @property
    def value(self) -> float:
        return self._utility.mean

    @property
    def standard_error(self) -> float:
        return self._utility.standard_error

    @property
    def crossing_probability(self) -> float:
        return self.summary.crossing.mean

    @property
    def secret_confidence(self) -> float:
        return self.summary.secret_confidence.mean

    @property
    def mean_steps(self) -> float:
        return self.summary.steps.mean

    @property
    def status(self) -> Literal["optimal", "feasible"]:
        proved = self.summary.episodes is None and self.upper_bound - self.value <= _BOUNDS_MEET
        return "optimal" if proved else "feasible"

    @property
    def _utility(self) -> Estimate:
        on_belief = self.policy.problem.utility == "belief"
        return self.summary.belief if on_belief else self.summary.information
