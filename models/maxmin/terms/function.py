"""What every kind of term knows. A kind is a frozen dataclass, whose fields are its parameters.

The numerical methods take one array for each argument, with one entry for each term. Their
signatures are left open here, so that each kind can name its own arguments.
"""

import enum
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.checks import Floats
from privgame.models.errors import InputError

Range = tuple[float, float]


class Curvature(enum.Flag):
    """What a rule can show. An affine function is both convex and concave."""

    UNKNOWN = 0
    CONVEX = 1
    CONCAVE = 2
    AFFINE = 3

    def times(self, weight: float) -> "Curvature":
        """The curvature of a multiple of the function."""
        return ~self if weight < 0 and len(self) == 1 else self


class Domain(NamedTuple):
    """The values of one argument at which a function is defined: those from `low` up."""

    low: float = -math.inf
    strict: bool = False
    """Whether `low` itself is left out."""


REAL, NONNEGATIVE, POSITIVE = Domain(), Domain(0.0), Domain(0.0, strict=True)


class Function(ABC):
    """A function of a few numbers. At an end of its domain, a derivative may be infinite."""

    kind: ClassVar[str] = ""
    """Its name in a saved file. A function that is code has none, and cannot be saved."""
    apex: ClassVar[bool] = False
    """Whether it is undefined where all of its arguments are 0, although each alone may be."""

    @property
    @abstractmethod
    def domain(self) -> tuple[Domain, ...]:
        """One for each argument."""

    @abstractmethod
    def expression(self, library: Any, /, *arguments: Any, **_: Any) -> Any:
        """The formula, in any library that has `exp` and `log`, such as Pyomo or SymPy."""

    def values(self, *arguments: Any, **_: Any) -> Floats:
        """A kind overrides this where its formula overflows, or fails at an end of its domain."""
        return np.asarray(self.expression(np, *(np.asarray(u, np.float64) for u in arguments)))

    @abstractmethod
    def gradient(self, *arguments: Any, **_: Any) -> Sequence[Floats]:
        """The derivative in each argument. At a kink, it is the slope of some supporting line."""

    @abstractmethod
    def hessian(self, *arguments: Any, **_: Any) -> Sequence[Sequence[Floats]]:
        """The second derivative in each pair of arguments."""

    @abstractmethod
    def curvature(self, ranges: Sequence[Range], varying: Sequence[bool]) -> Curvature:
        """Jointly in the `varying` arguments, wherever the others are held within their ranges."""

    @property
    def curve(self) -> "Univariate | None":
        """The curve of the first argument, if the function is a nonnegative multiple of one."""
        return None

    def saved(self) -> dict[str, Any]:
        """The kind and its parameters, as JSON."""
        parameters = {
            name: each.saved() if isinstance(each, Function) else each
            for name, each in vars(self).items()
        }
        return {"kind": self.kind, **parameters}


class Univariate(Function):
    """A function of one argument, whose curvature changes at most once, at its `turn`."""

    spellings: ClassVar[tuple[str, ...]] = ()
    """What Pyomo and CVXPY call it, if they have it as a function of its own."""
    below: ClassVar[Curvature] = Curvature.CONVEX
    """Its curvature up to the turn. Past that, it has the opposite one."""
    linear_pieces: ClassVar[tuple[float, ...]] = ()
    """If it is the largest of some multiples of its argument, and so has a kink: their slopes."""

    @property
    def turn(self) -> float:
        """The inflection point, which is infinite if there is none."""
        return math.inf

    @property
    def mirror(self) -> float | None:
        """h(u) + h(−u), if that is the same for every u."""
        return None

    @property
    def domain(self) -> tuple[Domain, ...]:
        return (REAL,)

    @property
    def curve(self) -> "Univariate":
        return self

    @abstractmethod
    def slopes(self, u: ArrayLike, /) -> Floats:
        """The first derivative."""

    @abstractmethod
    def second_derivatives(self, u: Floats, /) -> Floats:
        """The second derivative."""

    def at(self, u: float, /) -> float:
        """The value at one point."""
        return float(self.values(u))

    def slope_at(self, u: float, /) -> float:
        """The first derivative at one point."""
        with np.errstate(divide="ignore", over="ignore"):
            return float(self.slopes(u))

    def gradient(self, u: Any) -> Sequence[Floats]:
        return (self.slopes(u),)

    def hessian(self, u: Any) -> Sequence[Sequence[Floats]]:
        return ((self.second_derivatives(u),),)

    def curvature(self, ranges: Sequence[Range], varying: Sequence[bool] = (True,)) -> Curvature:
        low, high = ranges[0]
        if high <= self.turn:
            return self.below
        return ~self.below if low >= self.turn else Curvature.UNKNOWN


class SCurve(Univariate):
    """A rising curve that is convex below its `inflection`, and concave above it.

    The branch and bound on linear programs needs to know no more of a term.
    """

    inflection: float

    @property
    def turn(self) -> float:
        return self.inflection

    @abstractmethod
    def peak(self, slope: float) -> float:
        """The argument, from the inflection up, at which the curve has this slope."""

    def where_slope_is(self, slopes: Floats) -> Floats:
        """`peak` for an array."""
        return np.asarray(np.vectorize(self.peak, otypes=[float])(slopes))

    def refuse_unseen_changes(self) -> None:
        """Raise an error if it is code, and no longer gives what it gave when it was made."""

    def log_odds(self, u: Any) -> Any:
        """log(h/(1 − h)) as a formula in u, for a curve h that rises from 0 to 1."""
        raise InputError(f"The curve {self.kind or self} has no formula for its log-odds.")
