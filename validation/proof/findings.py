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


_OF_SOME_FILES = {FileClaim.TERMS, FileClaim.CHANCES, FileClaim.ENDS, FileClaim.PRICES}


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
    """A claim counts as proved only once it has been checked, and if nothing was left open."""

    def __init__(self, further: Iterable[FileClaim], user: str | None, bound: float | None) -> None:
        self._claims = (set(FileClaim) - _OF_SOME_FILES).union(further)
        self._user, self._bound = user, bound
        self._checked: set[FileClaim] = set()
        self._open: set[FileClaim] = set()
        self._unsupported: set[FileClaim] = set()
        self._failures: list[str] = []
        self._caveats: list[str] = []
        self.shortfall: float | None = None
        self.excess: float | None = None

    def check(self, claim: FileClaim, faults: Iterable[str]) -> bool:
        named = list(islice(faults, _MOST_NAMED))
        self._failures += named
        self._checked.add(claim)
        if named:
            self._claims.add(claim)
            self.leave(claim)
        return not named

    def leave(self, claim: FileClaim, reason: str | None = None, *, claimed: bool = True) -> None:
        """With no reason, it is that of another claim, on which this one rests."""
        self._open.add(claim)
        if claimed:
            self._unsupported.add(claim)
        if reason is not None:
            self.remark(reason)

    def remark(self, caveat: str) -> None:
        self._caveats.append(caveat)

    def holds(self, claim: FileClaim) -> bool:
        return claim in self._checked - self._open

    def proof(self) -> Proof:
        claims = [each for each in FileClaim if each in self._claims]
        return Proof(
            self._user,
            self._bound,
            self.shortfall,
            self.excess,
            tuple(self._failures),
            tuple(self._caveats),
            tuple(each for each in claims if self.holds(each)),
            tuple(each for each in claims if not self.holds(each)),
            tuple(each for each in claims if each in self._unsupported),
        )
