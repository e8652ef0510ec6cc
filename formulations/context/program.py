"""What the solvers need from a built program, whichever library declares it."""

import enum
from typing import Any, Protocol

from privgame.formulations.maxmin.envelope import Envelope
from privgame.models.checks import Floats

# How far a solution may miss a user's own constraint.
USER_TOLERANCE = 1e-7


class Form(enum.StrEnum):
    """How a program removes the adversary's minimum."""

    SUBSETS = "subsets"
    """By fixing the attacked set, [21]. The best of all sets wins."""
    ANY_SUBSET = "any-subset"
    """By choosing that set with binaries, so that one exported file holds the whole game."""
    DUAL = "dual"
    """By LP duality, in one program of size O(K)."""
    REPLY = "reply"
    """By fixing the attack: the user's best reply, which mixed equilibria are built from."""


class Program(Protocol):
    """A stage game with q ≤ σ(g) relaxed to an envelope. Only its parameters ever change."""

    @property
    def model(self) -> Any:
        """What a back end runs."""

    @property
    def integer(self) -> bool: ...

    def relax(self, price: float, envelope: Envelope) -> None: ...

    def fix_attack(self, attack: Floats) -> None:
        """Set the attacked set, as zeros and ones, or the attack that a reply answers."""

    def signal(self) -> Floats:
        """z = κ∘x at the last solution."""

    def obeys_user(self) -> bool:
        """Whether the last solution meets the user's own constraints, by evaluating them."""
