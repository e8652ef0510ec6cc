"""What the prover asks of a stage of any kind. Inside the prover, the user always maximises."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from flint import arb

from privgame.models.checks import Floats
from privgame.models.maxmin.certificate import Evidence
from privgame.models.maxmin.results import Mixture
from privgame.validation.proof.findings import AGREEMENT, FileClaim
from privgame.validation.proof.intervals import ONE, Vector, normalised


class DisprovedError(Exception):
    """A claim is false, and the bounds, which rest on it, mean nothing."""

    def __init__(self, claim: FileClaim, fault: str) -> None:
        super().__init__(fault)
        self.claim = claim


class Play(NamedTuple):
    """What a file states of one state at one step."""

    draws: Mixture
    attack: Floats
    evidence: Evidence

    def chances(self, mixed: bool) -> Vector:
        if len(self.draws) > 1 and not mixed:
            fault = "the action is drawn, and the stage is not mixed"
            raise DisprovedError(FileClaim.ACTIONS, fault)
        return distribution([draw.probability for draw in self.draws], FileClaim.ACTIONS)


class Judged(NamedTuple):
    """The play earns at least `earned`, and no play more than `most`. None is for no certificate.

    The stated attack is within `missed` of a best answer. That is None where the attack is judged
    by the bound that it gives, as beside a mixture.
    """

    earned: arb | None
    most: arb | None
    missed: arb | None
    points: Sequence[Vector] = ()
    """The actions, moved into their set, that `earned` rests on."""
    attacks: Sequence[Vector] = ()
    """The attacks that `most` rests on."""
    loosened: bool = False
    """Whether an action is in its set only once the rows are loosened by their rounding."""
    decay: arb = ONE
    """The least share of an error in the values that this step removes, such as 1 − discount."""

    def shifted(self, down: arb, up: arb, decay: arb) -> "Judged":
        """With something added to each bound, as a state of a game."""
        earned = None if self.earned is None else self.earned + down
        most = None if self.most is None else self.most + up
        return Judged(earned, most, self.missed, loosened=self.loosened, decay=decay)


def distribution(chances: list[float], claim: FileClaim) -> Vector:
    if not (chances and min(chances) >= 0 and abs(math.fsum(chances) - 1) <= AGREEMENT):
        raise DisprovedError(claim, f"the probabilities {chances!r:.200} are no distribution")
    return normalised(chances)
