"""Answers to a stage game: what a solver or formula claims, and what we hand back once checked."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.checks import Floats
from privgame.models.context.stage import Stage
from privgame.models.display import Displayed


class Status(enum.StrEnum):
    OPTIMAL = "optimal"
    """Our own bounds meet, within the gap or tolerance that was asked for."""
    CLAIMED = "claimed"
    """The bounds meet, but the upper one is a plug-in's word."""
    FEASIBLE = "feasible"
    """The release is allowed and its value is right. A better one may exist."""


class Draw(NamedTuple):
    """One release of a mixture."""

    probability: float
    release: Floats


Mixture = tuple[Draw, ...]


@dataclass(frozen=True, eq=False)
class Claim:
    """What a formula or a solver says about a stage. Any part may be left out; none is trusted.

    `mixture` lists (probability, release) pairs. `upper_bound` is on the value of the stage. A
    `status` of "optimal" earns nothing, but counts against a solver whose release is not.
    """

    release: ArrayLike | None = None
    value: float | None = None
    attack: ArrayLike | None = None
    mixture: Sequence[tuple[float, ArrayLike]] | None = None
    upper_bound: float | None = None
    status: str | None = None


@dataclass(frozen=True, eq=False)
class StageResult(Displayed):
    """A checked answer: `value` is recomputed, and the optimum is at most `upper_bound`.

    A mixed result has `mixture` and no `release`. Its `accuracy` and `leak` are expectations, and
    its `attack` holds the user to `upper_bound`. Any other attack is a best answer to the release.
    """

    stage: Stage = field(repr=False)
    value: float
    upper_bound: float | None
    release: Floats | None
    attack: Floats
    accuracy: float
    leak: float
    status: Status
    solver: str
    mixture: Mixture | None = None

    @property
    def gap(self) -> float | None:
        return None if self.upper_bound is None else self.upper_bound - self.value

    @property
    def draws(self) -> Mixture:
        """The user's play as a mixture, which for a single release has one draw."""
        return self.mixture or (Draw(1.0, np.asarray(self.release)),)


@dataclass(frozen=True, eq=False)
class Sweep:
    """One stage solved at many prices. Each array has the shape of `prices`."""

    prices: Floats
    values: Floats
    upper_bounds: Floats | None
    accuracies: Floats
    leaks: Floats
    solver: str


def mean_release(draws: Mixture) -> Floats:
    """What the adversary faces, since it does not see the draw."""
    if len(draws) == 1:
        return draws[0].release
    chances, releases = zip(*draws, strict=True)
    return np.asarray(np.array(chances) @ np.array(releases))


def mean_quality(stage: Stage, draws: Mixture) -> float:
    return sum(chance * stage.quality.at(stage.accuracy(release)) for chance, release in draws)
