"""What a proof says: each claim of a file is proved, fails, or is left open with a reason."""

import enum
import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

# Both are shares of the payoff's scale. They are fixed here, so that no file can widen them.
AGREEMENT = 1e-9
"""How closely a figure that has no stated bound must match."""
OPTIMALITY = 1e-6
"""How narrow both bounds must be for "optimal": the tolerance that a solve has by default."""
_MOST_NAMED = 5


class FileClaim(enum.StrEnum):
    """The kinds of claim that a saved policy makes."""

    ACTIONS = "actions"
    """Every action of the user is allowed, and every mixture is a distribution."""
    TERMS = "terms"
    """No argument of a curved term can leave its domain."""
    CHANCES = "chances"
    """The chances of the moves are probabilities, wherever the bounds rest on that."""
    ENDS = "ends"
    """A game with no discount and no horizon ends, wherever the bounds rest on that."""
    LOWER_BOUND = "lower_bound"
    """The policy earns at least this. If the user minimises, no policy costs less."""
    UPPER_BOUND = "upper_bound"
    """No policy earns more. If the user minimises, the policy costs at most this."""
    OPTIMAL = "optimal"
    """Both bounds hold within 10⁻⁶ of the payoff's scale."""
    ATTACKS = "attacks"
    """The adversary's actions are allowed, and are best answers."""
    PRICES = "prices"
    """The context game's prices follow from its values."""
    FIGURES = "figures"
    """The other numbers in the file are right."""

    def __repr__(self) -> str:
        return repr(self.value)


class DisprovedError(Exception):
    """A claim is false, and the bounds, which rest on it, mean nothing."""

    def __init__(self, claim: FileClaim, fault: str) -> None:
        super().__init__(fault)
        self.claim = claim


@dataclass(frozen=True)
class Proof:
    """What was proved of one policy. It is true only if all that the policy claims was."""

    user: str | None
    """Whose policy it is, in a file of several."""
    stated_bound: float | None
    """A game's error bound, or a stage's gap."""
    shortfall: float | None
    """The policy does worse than the stated values by at most this, if that was proved."""
    excess: float | None
    """No policy does better than the stated values by more than this, if that was proved."""
    failures: tuple[str, ...]
    """Each statement that is wrong, or that its certificate does not show."""
    caveats: tuple[str, ...] = ()
    """Why something was left open."""
    proved: tuple[FileClaim, ...] = ()
    """The claims that were proved."""
    not_proved: tuple[FileClaim, ...] = ()
    """All the others, whether or not the policy makes them."""
    unsupported: tuple[FileClaim, ...] = ()
    """Those of `not_proved` that the policy makes and that failed, or lack their evidence."""

    @property
    def passed(self) -> bool:
        """Whether all that the policy claims is proved."""
        return not self.unsupported

    @property
    def regret(self) -> float | None:
        """The most by which another policy can do better than this one."""
        if self.shortfall is None or self.excess is None:
            return None
        return math.nextafter(self.shortfall + self.excess, math.inf)

    def __bool__(self) -> bool:
        return self.passed


class Findings:
    """What stands against the claims. `open` tells, of each one not proved, whether it is made."""

    def __init__(self) -> None:
        self.open: dict[FileClaim, bool] = {}
        self.failures: list[str] = []
        self.caveats: list[str] = []

    def check(self, claim: FileClaim, faults: Iterable[str]) -> bool:
        if named := list(islice(faults, _MOST_NAMED)):
            self.failures += named
            self.leave(claim)
        return not named

    def leave(self, claim: FileClaim, *reasons: str, claimed: bool = True) -> None:
        """With no reason, it is that of another claim, on which this one rests."""
        self.open[claim] = claimed or self.open.get(claim, False)
        self.caveats += reasons
