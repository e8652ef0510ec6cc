"""What answers to every kind of stage have in common."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.checks import Floats
from privgame.models.maxmin.polytope import FEASIBILITY


class Status(enum.StrEnum):
    """How far an answer is known to be the best."""

    OPTIMAL = "optimal"
    """Our own bounds meet, within the gap or tolerance that was asked for."""
    CLAIMED = "claimed"
    """The bounds meet, but the upper one is a plug-in's unverified claim."""
    FEASIBLE = "feasible"
    """The release is allowed and its value is right. A better one may exist."""


class Draw(NamedTuple):
    """One release of a mixture. For a declared stage it holds all of the user's variables."""

    probability: float
    release: Floats


Mixture = tuple[Draw, ...]
Action = ArrayLike | Mapping[str, float]


@dataclass(frozen=True, eq=False)
class Claim:
    """What a formula or a solver says about a stage. Any part may be left out; none is trusted.

    An action gives a player's variables in the order of the standard form, or by name.
    """

    release: Action | None = None
    """The user's action."""
    value: float | None = None
    """The value of the stage, or of the whole game."""
    attack: Action | None = None
    """The adversary's action."""
    mixture: Sequence[tuple[float, Action]] | None = None
    """(probability, action) pairs, for a mixed stage."""
    upper_bound: float | None = None
    """A bound on the value of the standard form, which is always a maximum."""
    status: str | None = None
    """Saying "optimal" earns nothing, but counts against a solver whose action is not."""
    releases: object = None
    """For a whole game: any policy that `evaluate` takes."""
    values: object = None
    """For a whole game: each state's value."""
    prices: object = None
    """For a whole game: each state's price."""

    @property
    def draws(self) -> Mixture:
        """The user's play as a mixture, which is empty if the claim has none."""
        if self.mixture is not None:
            return tuple(Draw(chance, np.asarray(release)) for chance, release in self.mixture)
        return () if self.release is None else (Draw(1.0, np.asarray(self.release)),)


@dataclass(frozen=True, eq=False)
class Sweep:
    """One stage solved at many prices. Each array has the shape of `prices`."""

    prices: Floats
    """The prices, as given."""
    values: Floats
    """What the action found at each price earns."""
    lower_bounds: Floats | None
    """Each optimum is at least this. It is None if the solver gives no such bound."""
    upper_bounds: Floats | None
    """Each optimum is at most this. It is None if the solver gives no such bound."""
    accuracies: Floats | Any
    """For a `Stage`, the accuracy of each release, and otherwise None."""
    leaks: Floats | Any
    """For a `Stage`, the chance that the attack on each release succeeds, and otherwise None."""
    solver: str
    """The name of the solver."""


def mean_release(draws: Mixture) -> Floats:
    """What the adversary faces, since it does not see the draw."""
    if len(draws) == 1:
        return draws[0].release
    chances, releases = zip(*draws, strict=True)
    return np.asarray(np.array(chances) @ np.array(releases))


def status_of(distance: float | None, allowed: float, proved: bool) -> Status:
    """From the distance between an answer's bounds, and whether its upper bound is proved here."""
    if distance is None or not distance <= allowed:
        return Status.FEASIBLE
    return Status.OPTIMAL if proved else Status.CLAIMED


def distribution_fault(draws: Mixture) -> str | None:
    chances = [draw.probability for draw in draws]
    if min(chances, default=-1) < 0 or abs(sum(chances) - 1) > FEASIBILITY:
        return f"the probabilities {chances!r:.200} are no distribution"
    return None
