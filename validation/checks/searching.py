"""What the three searches for a counterexample share: their result, and their ranges."""

import numbers
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Generic, Protocol, SupportsFloat, TypeGuard, TypeVar

from privgame.models.checks import number
from privgame.models.errors import InputError
from privgame.validation.checks.symbolic import is_symbolic

Span = tuple[float, float]
SHRINKING_SHARE = 0.3  # of the time limit, on top of it


class Refutation(Protocol):
    @property
    def reason(self) -> str: ...

    @property
    def where(self) -> str: ...


Found = TypeVar("Found", bound=Refutation)
Subject = TypeVar("Subject")


@dataclass(frozen=True, repr=False)
class Verification(Generic[Found, Subject]):
    """True if no counterexample was found, which is evidence and no proof."""

    counterexample: Found | None
    tried: dict[str, int]
    """How many games of each kind were tried."""
    tolerance: float
    timed_out: bool
    first: Subject
    """The first game tried, which is the simplest. For a family, its parameters."""
    swept: int = 0
    """How many more prices were tried, close together, on a few stages."""
    skipped: int = 0
    """How many values of a family's parameters gave no game, or none that could be solved."""
    untried: dict[str, float] = field(default_factory=dict)
    """For each of a family's ranges, its longest stretch with no trial, as a share of it."""

    @property
    def passed(self) -> bool:
        return self.counterexample is None

    @property
    def games(self) -> int:
        return sum(self.tried.values())

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        if self.counterexample is None:
            left = f" and skipped {self.skipped:,}" * bool(self.skipped)
            for name, share in self.untried.items():
                left += f", with no trial in {share:.0%} of {name}'s range" * (share > 0.01)
            return (
                f"<passed {self.games:,} games within {self.tolerance:g}{left}, which is no proof>"
            )
        return f"<failed on {self.counterexample.where}: {self.counterexample.reason}>"


def is_number(reply: object) -> TypeGuard[SupportsFloat]:
    """Whether a formula's reply is one number: Python's, NumPy's or SymPy's."""
    is_scalar_array = getattr(reply, "shape", None) == ()
    return isinstance(reply, numbers.Real) or is_scalar_array or is_symbolic(reply)


def span(name: str, given: object, least: float, most: float) -> Span | None:
    """A number, or a (low, high) pair, as a range."""
    if given is None:
        return None
    ends = tuple(given) if isinstance(given, tuple | list) else (given, given)
    if len(ends) != 2:
        raise InputError(f"{name} must be a number or a pair (low, high), not {given!r}.")
    low, high = (number(name, each, least, most) for each in ends)
    if low > high:
        raise InputError(f"The range of {name} runs backwards, from {low:g} to {high:g}.")
    return low, high


def within(value: float, limits: Span | None) -> float:
    return value if limits is None else min(max(value, limits[0]), limits[1])


def roundings(value: float) -> Iterator[float]:
    """Numbers near a value that have fewer digits, the shortest first."""
    for digits in range(1, 12):
        if (rounded := float(f"{value:.{digits}g}")) == value:
            return
        yield rounded


def digits_in(*values: float) -> int:
    return sum(len(f"{each:.12g}") for each in values)


def spread(count: int) -> list[int]:
    """0 to count − 1, in an order that covers them evenly wherever it is cut short."""
    bits = max(count - 1, 1).bit_length()
    reversals = (int(f"{each:0{bits}b}"[::-1], 2) for each in range(2**bits))
    return [each for each in reversals if each < count]
