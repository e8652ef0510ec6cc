"""What a policy achieves, and how far from the best that can be."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from privgame.models.active.policy import Policy
from privgame.models.checks import Flags, Floats, Integers

RISK_CONFIDENCE = 0.99
_BOUNDS_MEET = 1e-8


class Estimate(NamedTuple):
    """A `mean` and its `standard_error`, which is 0 where nothing was sampled."""

    mean: float
    standard_error: float = 0.0

    @classmethod
    def of(cls, samples: Floats | Integers | Flags) -> "Estimate":
        """The estimate from independent samples."""
        return cls(float(samples.mean()), float(samples.std(ddof=1) / np.sqrt(len(samples))))


@dataclass(frozen=True)
class Summary:
    """How episodes end under a policy. `episodes` is None where the figures are exact."""

    episodes: int | None
    belief: Estimate
    """The adversary's final confidence in the useful variable."""
    information: Estimate
    """The information released about the useful variable, in nats."""
    steps: Estimate
    """The number of releases."""
    median_steps: float
    """Their median. A few very long episodes can make the mean far larger."""
    cut_off: Estimate
    """The share of episodes that the horizon ended."""
    crossing: Estimate
    """The share that reached the confidence limit."""
    crossing_by_secret: dict[str, Estimate]
    """The same given each secret that came up."""
    secret_confidence: Estimate
    """The adversary's final confidence in the secret."""
    secret_confidence_if_crossed: float | None
    """Its mean over the episodes that reached the limit, if any did."""
    worst_secret_confidence: float
    """The largest that was found."""


@dataclass(frozen=True)
class Result:
    """A policy, what it achieves, and a proved bound on what any policy could.

    With a risk, `risk_bound` and `risk_per_secret_bound` bound the policy's own: for certain if
    the figures are exact, and otherwise with 99% confidence.
    """

    method: str
    """The method that ran, which is never "auto"."""
    policy: Policy
    """The policy that it found."""
    summary: Summary
    """How that policy's episodes end."""
    upper_bound: float
    """No policy earns more. A sampled `value` can pass it by sampling error."""
    risk_bound: float | None = None
    risk_per_secret_bound: float | None = None

    @property
    def value(self) -> float:
        """The policy's mean utility."""
        return self._utility.mean

    @property
    def standard_error(self) -> float:
        """The sampling error of `value`, which is 0 for "exact" and "lp"."""
        return self._utility.standard_error

    @property
    def crossing_probability(self) -> float:
        """The chance that the adversary reaches the confidence limit."""
        return self.summary.crossing.mean

    @property
    def secret_confidence(self) -> float:
        """The adversary's mean final confidence in the secret."""
        return self.summary.secret_confidence.mean

    @property
    def mean_steps(self) -> float:
        """The mean number of releases."""
        return self.summary.steps.mean

    @property
    def status(self) -> Literal["optimal", "feasible"]:
        """It is "optimal" if an exact value is within 1e-8 of the bound."""
        proved = self.summary.episodes is None and self.upper_bound - self.value <= _BOUNDS_MEET
        return "optimal" if proved else "feasible"

    @property
    def _utility(self) -> Estimate:
        on_belief = self.policy.problem.utility == "belief"
        return self.summary.belief if on_belief else self.summary.information
