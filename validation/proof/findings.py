"""What a proof says: each claim of a file is proved, fails, or is left open with a reason."""

import enum
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

# Fixed here, so that nothing in a file can widen them.
AGREEMENT = 1e-9
"""How closely a figure that has no stated bound must match, as a share of its size."""
OPTIMALITY = 1e-6
"""How narrow both bounds must be for "optimal": the tolerance that a solve has by default."""
_MOST_NAMED = 5


class FileClaim(enum.StrEnum):
    """The kinds of claim that a saved policy makes. docs/proofs.md says what each means."""

    ACTIONS = "actions"
    CHANCES = "chances"
    LOWER_BOUND = "lower_bound"
    UPPER_BOUND = "upper_bound"
    OPTIMAL = "optimal"
    ATTACKS = "attacks"
    PRICES = "prices"
    FIGURES = "figures"

    def __repr__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True)
class Proof:
    """What was proved of one policy. True unless something that it states failed.

    The policy does no worse than the stated values by `shortfall`, and no policy does better than
    them by `excess`. Either is None where nothing was proved. Every claim is in `proved` or in
    `not_proved`, and `failures` or `caveats` says why it is in the second.
    """

    user: str | None
    stated_bound: float | None
    shortfall: float | None
    excess: float | None
    failures: tuple[str, ...]
    caveats: tuple[str, ...] = ()
    proved: tuple[FileClaim, ...] = ()
    not_proved: tuple[FileClaim, ...] = ()

    @property
    def passed(self) -> bool:
        return not self.failures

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

    def __init__(self, claims: Iterable[FileClaim], user: str | None, bound: float | None) -> None:
        self._claims, self._user, self._bound = set(claims), user, bound
        self._checked: set[FileClaim] = set()
        self._open: set[FileClaim] = set()
        self._failures: list[str] = []
        self._caveats: list[str] = []
        self._shortfall: float | None = None
        self._excess: float | None = None

    def check(self, claim: FileClaim, faults: Iterable[str]) -> bool:
        named = list(islice(faults, _MOST_NAMED))
        self._failures += named
        (self._open if named else self._checked).add(claim)
        return not named

    def leave(self, claim: FileClaim, reason: str | None = None) -> None:
        """With no reason, it is that of another claim, on which this one rests."""
        self._open.add(claim)
        if reason is not None:
            self.remark(reason)

    def remark(self, caveat: str) -> None:
        self._caveats.append(caveat)

    def leave_uncovered(self, claim: FileClaim, missing: int, count: int) -> None:
        """The bound on every other policy needs a stated size, and every state's certificate."""
        if missing and self._bound is not None:
            self.leave(
                claim,
                f"The {claim.replace('_', ' ')} rests on the solver: no certificate covers "
                f"{missing:,} of the {count:,} states.",
            )
        if self._bound is None:
            self.leave(claim, "The policy states no error bound, so it is not claimed to be best.")

    def holds(self, claim: FileClaim) -> bool:
        return claim in self._checked - self._open

    def measure(self, shortfall: float, excess: float, unit: float = 1.0) -> None:
        """Record the two distances, and judge by them alone whether the policy is optimal."""
        self._shortfall, self._excess = (
            max(each, 0.0) if each < math.inf else None for each in (shortfall, excess)
        )
        if not (self.holds(FileClaim.LOWER_BOUND) and self.holds(FileClaim.UPPER_BOUND)):
            return
        if max(shortfall, excess) <= OPTIMALITY * unit:
            self.check(FileClaim.OPTIMAL, ())
        else:
            regret = max(shortfall, 0.0) + max(excess, 0.0)
            self.leave(
                FileClaim.OPTIMAL,
                f"Whatever its status says, another policy may do better by up to {regret:.3g}.",
            )

    def proof(self) -> Proof:
        claims = [each for each in FileClaim if each in self._claims]
        return Proof(
            self._user,
            self._bound,
            self._shortfall,
            self._excess,
            tuple(self._failures),
            tuple(dict.fromkeys(self._caveats)),
            tuple(each for each in claims if self.holds(each)),
            tuple(each for each in claims if not self.holds(each)),
        )


def sides(sense: int) -> tuple[FileClaim, FileClaim]:
    """The bound that the policy itself shows, and the one on every other policy."""
    both = (FileClaim.LOWER_BOUND, FileClaim.UPPER_BOUND)
    return both if sense > 0 else both[::-1]


def allowed_error(bound: float | None, value: float) -> float:
    """The stated bound. With none, a value is stated as exact, and rounding alone may move it."""
    return min(AGREEMENT * (1 + abs(value)), OPTIMALITY) if bound is None else bound


def beyond(
    needed: Sequence[float], allowed: Sequence[float], name: Callable[[int], str], fault: str
) -> Iterator[str]:
    """The states that need more than they are allowed, the worst first."""
    broken = [at for at, need in enumerate(needed) if not need <= allowed[at]]
    for at in sorted(broken, key=lambda at: -needed[at]):
        yield (
            f"{name(at)}: {fault}; it may be off by {needed[at]:.3g}, and the stated bound "
            f"allows {allowed[at]:.3g}"
        )
