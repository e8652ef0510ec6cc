"""What every stage solver is, and the check that each answer goes through."""

import math
import time
from abc import ABC, abstractmethod

import numpy as np

from privgame.models.checks import Floats, frozen, positive
from privgame.models.context.results import (
    Claim,
    Draw,
    StageResult,
    Status,
    Sweep,
    mean_quality,
    mean_release,
)
from privgame.models.context.stage import Stage

DEFAULT_GAP = 1e-7


class Deadline:
    """A time limit that several solves share. None is no limit."""

    def __init__(self, seconds: float | None = None) -> None:
        self._end = math.inf if seconds is None else time.monotonic() + seconds

    @classmethod
    def of(cls, time_limit: float | None) -> "Deadline":
        """From a user's `time_limit`, which is checked."""
        return cls(None if time_limit is None else positive("time_limit", time_limit))

    @property
    def left(self) -> float:
        return max(self._end - time.monotonic(), 0.0)

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self._end


class Solver(ABC):
    """Our own solvers, and the wrapper that holds a user's."""

    name: str
    summary: str
    accepts: str
    proves = True
    """Whether its upper bound is our own, and not someone's word."""

    def missing(self) -> str | None:
        """How to install what it lacks, if anything."""
        return None

    @abstractmethod
    def declines(self, stage: Stage) -> str | None:
        """Why it cannot take this game, or None."""

    @abstractmethod
    def answer(self, stage: Stage, gap: float, deadline: Deadline) -> Claim:
        """A feasible release or mixture, with an upper bound if there is one."""

    def solve(
        self, stage: Stage, gap: float = DEFAULT_GAP, deadline: Deadline | None = None
    ) -> StageResult:
        return self.result(stage, self.answer(stage, gap, deadline or Deadline()), gap)

    def result(self, stage: Stage, claim: Claim, gap: float) -> StageResult:
        """Recompute the payoff from the release: a solver's objective can be off by 1e-6."""
        if claim.mixture is None:
            draws: tuple[Draw, ...] = (Draw(1.0, frozen(np.asarray(claim.release))),)
        else:
            draws = tuple(Draw(p, frozen(np.asarray(x))) for p, x in claim.mixture)
        release = mean_release(draws)
        signal = stage.weights * release
        attack = stage.best_attack(release) if stage.price > 0 else np.zeros(len(release))
        leak = float(attack @ signal)
        value = mean_quality(stage, draws) - stage.price * leak
        if stage.mixed and claim.attack is not None:
            attack = np.asarray(claim.attack)
            leak = float(attack @ signal)
        upper = None if claim.upper_bound is None else max(float(claim.upper_bound), value)
        return StageResult(
            stage=stage,
            value=value,
            upper_bound=upper,
            release=None if stage.mixed else release,
            attack=frozen(attack),
            accuracy=float(signal.sum()),
            leak=leak,
            status=self.status(None if upper is None else upper - value, gap),
            solver=self.name,
            mixture=draws if stage.mixed else None,
        )

    def status(self, distance: float | None, allowed: float) -> Status:
        if distance is None or not distance <= allowed:
            return Status.FEASIBLE
        return Status.OPTIMAL if self.proves else Status.CLAIMED

    def sweep(self, stage: Stage, prices: Floats, gap: float, deadline: Deadline) -> Sweep:
        """A flat array of prices, one distinct price at a time. Array solvers do better."""
        distinct, places = np.unique(prices, return_inverse=True)
        results = [self.solve(stage.at_price(price), gap, deadline) for price in distinct.tolist()]

        def column(name: str) -> Floats:
            return np.array([getattr(each, name) for each in results], dtype=np.float64)[places]

        bounded = all(each.upper_bound is not None for each in results)
        bounds = column("upper_bound") if bounded else None
        return Sweep(prices, column("value"), bounds, column("accuracy"), column("leak"), self.name)


def refusal(stage: Stage, *features: str) -> str | None:
    """The reason to decline a stage that uses any of these keywords of `Stage`."""
    used = [each for each in features if each in stage.extensions]
    return f"it does not take {' or '.join(used)}" if used else None
