"""Running a formula on symbolic numbers, once for each way that its comparisons can go.

A comparison that can go both ways takes one, and leaves the other for a later run. So the paths'
conditions cover the ranges, and on each path the formula is plain algebra.
"""

import math
import numbers
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import sympy

from privgame.solvers.symbolic import Boolean, Expr
from privgame.solvers.symbolic.game import Obstacle
from privgame.solvers.symbolic.logic import all_of, negation
from privgame.solvers.symbolic.quantities import FUNCTIONS, Run, Symbolic, as_expression, refuse

_MOST_COMPARISONS = 200  # on one path


class Path(Run):
    """One run, which starts with these `forks`. It ends in a `reply`, or else in an `error`."""

    def __init__(self, possible: Callable[[Boolean], bool], forks: list[bool]) -> None:
        self._possible, self._forks = possible, forks
        self._compared: dict[Boolean, bool] = {}
        self.reply: Any = None
        self.others: list[list[bool]] = []
        """The forks that lead to the ways not taken."""
        self.conditions: list[Boolean] = []
        self.requirements: dict[Boolean, tuple[Boolean, str]] = {}
        """For each thing that the formula needs: what is known by then, and the fault otherwise."""

    @property
    def known(self) -> Boolean:
        """All that holds on this path, once its requirements are proved."""
        return all_of([*self.conditions, *self.requirements])

    def exact(self, number: Any) -> Expr:
        return one_to_one(number)

    def decide(self, condition: Boolean, may_be_undefined: bool = False) -> bool:
        if not condition.args:
            return bool(condition)
        if condition not in self._compared:
            if (depth := len(self._compared)) > _MOST_COMPARISONS:
                refuse(f"makes over {_MOST_COMPARISONS} comparisons of its parameters in one call")
            # Only a condition that is written in SymPy can be undefined, and it is then false.
            opposite = negation(condition) if may_be_undefined else ~condition
            if depth == len(forks := self._forks):
                forks.append(self._possible(all_of([self.known, condition])))
                if forks[-1] and self._possible(all_of([self.known, opposite])):
                    self.others.append([*forks[:-1], False])
            self._compared[condition] = forks[depth]
            self.conditions.append(condition if forks[depth] else opposite)
        return self._compared[condition]

    def require(self, needs: Boolean, fault: str) -> None:
        if needs == sympy.false:
            refuse(fault)
        if needs != sympy.true and needs not in self.conditions:
            self.requirements.setdefault(needs, (self.known, fault))


def paths(run: Callable[[], Any], possible: Callable[[Boolean], bool]) -> Iterator[Path]:
    """Every path through `run`. `possible` may say yes when in doubt, and never no."""
    waiting: list[list[bool]] = [[]]
    while waiting:
        path = Path(possible, waiting.pop())
        path.reply = path.call(run)
        waiting += path.others
        yield path


def one_to_one(number: Any) -> Expr:
    """A float is the decimal or simple fraction that rounds to it, so no two are read alike."""
    if isinstance(number, numbers.Rational):
        return sympy.Rational(int(number.numerator), int(number.denominator))
    if not math.isfinite(plain := float(number)):
        raise Obstacle(f"computes with {plain}")
    if plain == math.e:
        return sympy.E
    spelled, simple = Fraction(repr(plain)), Fraction(plain).limit_denominator(10**5)
    return one_to_one(simple if float(simple) == plain else spelled)


def _refusal(what: str) -> Any:
    return lambda *_: refuse(what)


class Traced(Symbolic):
    """What a formula is given."""

    __float__ = __complex__ = _refusal("turns a parameter into a plain float")
    __int__ = __index__ = _refusal("turns a parameter into an integer")
    __round__ = __floor__ = __ceil__ = __trunc__ = _refusal("rounds a parameter")
    __floordiv__ = __rfloordiv__ = _refusal("uses // on a parameter")
    __mod__ = __rmod__ = __divmod__ = __rdivmod__ = _refusal("takes a remainder of a parameter")
    __hash__ = _refusal("hashes a parameter, as a set, a dictionary or a cache does")
    __repr__ = __format__ = _refusal("turns a parameter into text")

    def __abs__(self) -> "Traced":
        return self if self >= 0 else -self


def applied(name: str, value: object) -> Any:
    """One of `FUNCTIONS`. √2 stays exact, and √4 is a float, which can count as in Python."""
    expression = FUNCTIONS[name](as_expression(value))
    return float(expression) if expression.is_Integer else Traced(expression)
