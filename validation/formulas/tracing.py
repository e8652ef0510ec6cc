"""Running a formula on symbolic numbers, once for each way that its comparisons can go.

A comparison that can go both ways takes one, and leaves the other for a later run. So the paths'
conditions cover the ranges, and on each path the formula is plain algebra.
"""

import math
import numbers
import operator
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Generic, NoReturn, TypeVar

import numpy as np
import sympy

from privgame.solvers.symbolic.polynomials import negation, relation

Reply = TypeVar("Reply")
Conditions = tuple[sympy.Basic, ...]
_MOST_COMPARISONS = 200  # on one path


class ObstacleError(Exception):
    """Something stands in the way of a proof. The message is a clause that says what."""


@dataclass(frozen=True)
class Requirement:
    """Wherever `given` holds, the formula must have `needs`, or else `fault` happens."""

    given: Conditions
    needs: sympy.Basic
    fault: str


@dataclass
class Path(Generic[Reply]):
    """One run. It ends in a `reply`, or else in an `error`."""

    possible: Callable[[Conditions], bool] = field(repr=False)
    forks: list[bool]
    """The way taken at each comparison so far."""
    others: list[list[bool]] = field(default_factory=list)
    """The forks that lead to the ways not taken."""
    compared: dict[sympy.Basic, bool] = field(default_factory=dict)
    conditions: Conditions = ()
    requirements: list[Requirement] = field(default_factory=list)
    reply: Reply | None = None
    error: BaseException | None = None

    @property
    def known(self) -> Conditions:
        """All that holds on this path, once its requirements are proved."""
        return (*self.conditions, *(each.needs for each in self.requirements))

    def decide(self, condition: sympy.Basic, may_be_undefined: bool = False) -> bool:
        if condition in (sympy.true, sympy.false):
            return bool(condition)
        if condition not in self.compared:
            if (depth := len(self.compared)) > _MOST_COMPARISONS:
                refuse(f"makes over {_MOST_COMPARISONS} comparisons of its parameters in one call")
            # Only a condition that is written in SymPy can be undefined, and it is then false.
            opposite = negation(condition) if may_be_undefined else ~condition
            if depth == len(self.forks):
                self.forks.append(self.possible((*self.known, condition)))
                if self.forks[-1] and self.possible((*self.known, opposite)):
                    self.others.append([*self.forks[:-1], False])
            self.compared[condition] = self.forks[depth]
            self.conditions += (condition if self.forks[depth] else opposite,)
        return self.compared[condition]

    def require(self, needs: sympy.Basic, fault: str) -> None:
        """SymPy cancels p/p, so each division, root and logarithm is noted as it is made."""
        if needs == sympy.false:
            refuse(fault)
        if needs != sympy.true and needs not in self.known:
            self.requirements.append(Requirement(self.known, needs, fault))


_path: ContextVar[Path[Any]] = ContextVar("path")


def paths(
    run: Callable[[], Reply], possible: Callable[[Conditions], bool]
) -> Iterator[Path[Reply]]:
    """Every path through `run`. `possible` may say yes when in doubt, and never no."""
    waiting: list[list[bool]] = [[]]
    while waiting:
        token = _path.set(path := Path[Reply](possible, waiting.pop()))
        try:
            path.reply = run()
        except (Exception, SystemExit) as error:
            path.error = path.error or error
        finally:
            _path.reset(token)
        waiting += path.others
        yield path


def holds(condition: sympy.Basic) -> bool:
    """Fork on a condition that is written in SymPy."""
    is_plain = condition.is_Relational and (condition.lhs - condition.rhs).is_polynomial()
    return _path.get().decide(condition, not is_plain)


def refuse(what: str) -> NoReturn:
    """End this path. The path keeps the error, since NumPy swallows some that pass through it."""
    path = _path.get()
    path.error = path.error or ObstacleError(what)
    raise path.error


def exact(value: object) -> sympy.Expr:
    """A float is the decimal or simple fraction that rounds to it, so no two are read alike."""
    if isinstance(value, Symbolic):
        return value.expression
    if isinstance(value, numbers.Rational):
        return sympy.Rational(int(value.numerator), int(value.denominator))
    if not math.isfinite(plain := float(value)):  # type: ignore[arg-type]
        raise ObstacleError(f"computes with {plain}")
    if plain == math.e:
        return sympy.E
    spelled, simple = Fraction(repr(plain)), Fraction(plain).limit_denominator(10**5)
    return exact(simple if float(simple) == plain else spelled)


def _is_real(value: object) -> bool:
    return isinstance(value, Symbolic | numbers.Real | np.bool_)


def _compared(kind: type[sympy.Rel], left: sympy.Expr, right: sympy.Expr = sympy.S.Zero) -> Any:
    difference = left - right
    return kind(difference, 0) if difference.is_Rational else relation(kind, left, right)


def _divide(top: sympy.Expr, bottom: sympy.Expr) -> sympy.Expr:
    _path.get().require(_compared(sympy.Ne, bottom), "divides by 0")
    return top / bottom


def _power(base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
    if not exponent.is_Rational:
        return sympy.exp(exponent * _log(base))
    if not exponent.is_Integer:
        _path.get().require(_compared(sympy.Ge, base), "takes a root of a negative number")
    return base**exponent if exponent >= 0 else _divide(sympy.S.One, base**-exponent)


def _log(argument: sympy.Expr) -> sympy.Expr:
    _path.get().require(_compared(sympy.Gt, argument), "takes the logarithm of 0 or less")
    return sympy.log(argument)


def _arithmetic(operation: Callable[[Any, Any], Any], reflected: bool = False) -> Any:
    def method(self: "Symbolic", other: object) -> Any:
        if not _is_real(other):
            return NotImplemented
        operands = [self.expression, exact(other)]
        return Symbolic(operation(*(operands[::-1] if reflected else operands)))

    return method


def _comparison(kind: type[sympy.Rel], plain: Callable[[float, Any], bool]) -> Any:
    def method(self: "Symbolic", other: object) -> Any:
        if not _is_real(other):
            return NotImplemented
        if isinstance(other, float) and not math.isfinite(other):
            return bool(plain(0.0, other))
        return _path.get().decide(_compared(kind, self.expression, exact(other)))

    return method


def _refusal(what: str) -> Any:
    return lambda *_: refuse(what)


class Symbolic:
    """A real number that depends on the parameters. It never turns into a plain one."""

    __slots__ = ("expression",)

    def __init__(self, expression: sympy.Expr) -> None:
        self.expression = expression

    __add__ = __radd__ = _arithmetic(operator.add)
    __mul__ = __rmul__ = _arithmetic(operator.mul)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(operator.sub, reflected=True)
    __truediv__, __rtruediv__ = _arithmetic(_divide), _arithmetic(_divide, reflected=True)
    __pow__, __rpow__ = _arithmetic(_power), _arithmetic(_power, reflected=True)
    __lt__, __le__ = _comparison(sympy.Lt, operator.lt), _comparison(sympy.Le, operator.le)
    __gt__, __ge__ = _comparison(sympy.Gt, operator.gt), _comparison(sympy.Ge, operator.ge)
    __eq__, __ne__ = _comparison(sympy.Eq, operator.eq), _comparison(sympy.Ne, operator.ne)

    __float__ = __complex__ = _refusal("turns a parameter into a plain float")
    __int__ = __index__ = _refusal("turns a parameter into an integer")
    __round__ = __floor__ = __ceil__ = __trunc__ = _refusal("rounds a parameter")
    __floordiv__ = __rfloordiv__ = _refusal("uses // on a parameter")
    __mod__ = __rmod__ = __divmod__ = __rdivmod__ = _refusal("takes a remainder of a parameter")
    __hash__ = _refusal("hashes a parameter, as a set, a dictionary or a cache does")
    __repr__ = __format__ = _refusal("turns a parameter into text")

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __neg__(self) -> "Symbolic":
        return Symbolic(-self.expression)

    def __pos__(self) -> "Symbolic":
        return self

    def __abs__(self) -> "Symbolic":
        return self if self >= 0 else -self


def sqrt(value: object) -> Any:
    return _lowered(_power(exact(value), sympy.S.Half))


def exp(value: object) -> Any:
    return _lowered(sympy.exp(exact(value)))


def log(value: object, base: object = None) -> Any:
    return _lowered(_log(exact(value))) if base is None else log(value) / log(base)


def _lowered(expression: sympy.Expr) -> Symbolic | float:
    """√2 stays exact, and √4 is a float, which can count and index as it does in Python."""
    return float(expression) if expression.is_Integer else Symbolic(expression)
