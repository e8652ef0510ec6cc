"""What `build` is given in place of a number: an expression in the parameters.

It does arithmetic as a float would, alone or in a NumPy array, and a modelling library takes it
for one of its own parameters. It never turns into a number: a comparison is answered only if the
answer is the same over the whole ranges, and any other attempt is noted, even if it is caught.
"""

import numbers
import operator
import sys
import traceback
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np
import sympy

from privgame.models.wording import shortened
from privgame.solvers.symbolic.game import Obstacle
from privgame.solvers.symbolic.polynomials import Boolean, Expr, exact, relation
from privgame.solvers.symbolic.prover import Prover

_LIBRARIES = {"cvxpy", "numpy", "privgame", "pyomo", "scipy", "sympy", "contextlib"}


@dataclass
class Record:
    """What one call of `build` did with its parameters."""

    prover: Prover
    needs: list[Boolean] = field(default_factory=list)
    misuse: Obstacle | None = None


record: ContextVar[Record] = ContextVar("record")


def users_line(frames: Iterable[tuple[Any, int]]) -> str:
    """The first of some frames that is in the user's own code, as the end of a sentence."""
    own = (each for each in frames if _is_users(each[0]))
    return next((f" on line {n} of {Path(f.f_code.co_filename).name}" for f, n in own), "")


def _is_users(frame: Any) -> bool:
    module = str(frame.f_globals.get("__name__"))
    return module.partition(".")[0] not in _LIBRARIES or module.startswith("privgame.examples")


def _refuse(what: str, advice: str) -> NoReturn:
    where = users_line(traceback.walk_stack(sys._getframe()))
    misuse = Obstacle(f"The function that builds the game {what}{where}. {advice}")
    record.get().misuse = record.get().misuse or misuse
    raise misuse


def as_expression(number: object) -> Expr:
    if isinstance(number, np.ndarray) and number.ndim == 0:
        number = number.item()
    return number.expression if isinstance(number, Quantity) else exact(number)


def as_array(given: object) -> Any:
    """Numbers and quantities, in any nesting, as an array of expressions."""
    return np.vectorize(as_expression, otypes=[object])(np.asarray(given, dtype=object))


def _power(base: Expr, exponent: Expr) -> Expr:
    if not (exponent.is_Integer and exponent >= 0):
        sign = sympy.Ne if exponent.is_Integer else sympy.Ge if exponent.is_positive else sympy.Gt
        record.get().needs.append(relation(sign, base))
    return base**exponent


def _log(argument: Expr) -> Expr:
    record.get().needs.append(relation(sympy.Gt, argument))
    return sympy.log(argument)


def _always(kind: Any) -> Callable[[Expr, Expr], bool]:
    def compare(left: Expr, right: Expr) -> bool:
        if left.is_infinite or right.is_infinite:
            return bool(kind(*(side if side.is_infinite else 0 for side in (left, right))))
        asked, known = relation(kind, left, right), record.get()
        for answer, claim in ((True, asked), (False, asked.negated)):
            if known.prover.proves(claim):
                return answer
        _refuse(
            f"asks whether {shortened(asked)}",
            "That changes within the ranges: split them there, and take one part at a time.",
        )

    return compare


def _binary(name: str, operation: Callable[[Expr, Expr], Any]) -> Callable[[Any, Any], Any]:
    def method(self: "Quantity", other: object) -> Any:
        if isinstance(other, np.ndarray):
            return np.frompyfunc(lambda each: method(self, each), 1, 1)(other)
        if not isinstance(other, numbers.Real | Quantity):
            return getattr(super(Quantity, self), name, lambda _: NotImplemented)(other)
        result = operation(self.expression, as_expression(other))
        return result if isinstance(result, bool) else type(self)(result)

    return method


def _unary(operation: Callable[[Expr], Expr]) -> Callable[[Any], Any]:
    return lambda self: type(self)(operation(self.expression))


class Quantity:
    """The part that is common to the libraries. Each reader mixes it into a class of its own."""

    def __init__(self, expression: Expr) -> None:
        super().__init__()
        self.expression = sympy.sympify(expression)

    __add__, __radd__ = _binary("__add__", operator.add), _binary("__radd__", operator.add)
    __mul__, __rmul__ = _binary("__mul__", operator.mul), _binary("__rmul__", operator.mul)
    __sub__, __rsub__ = _binary("__sub__", operator.sub), _binary("__rsub__", lambda a, b: b - a)
    __pow__, __rpow__ = _binary("__pow__", _power), _binary("__rpow__", lambda a, b: _power(b, a))
    __truediv__ = _binary("__truediv__", lambda a, b: a * _power(b, -sympy.S.One))
    __rtruediv__ = _binary("__rtruediv__", lambda a, b: b * _power(a, -sympy.S.One))
    __iadd__, __isub__, __imul__, __itruediv__ = __add__, __sub__, __mul__, __truediv__
    __lt__, __le__ = _binary("__lt__", _always(sympy.Lt)), _binary("__le__", _always(sympy.Le))
    __gt__, __ge__ = _binary("__gt__", _always(sympy.Gt)), _binary("__ge__", _always(sympy.Ge))
    __eq__, __ne__ = _binary("__eq__", _always(sympy.Eq)), _binary("__ne__", _always(sympy.Ne))
    __neg__, __pos__, __abs__ = _unary(operator.neg), _unary(operator.pos), _unary(sympy.Abs)
    # NumPy's functions call the methods of their own names.
    exp, expm1 = _unary(sympy.exp), _unary(lambda u: sympy.exp(u) - 1)
    log, log1p = _unary(_log), _unary(lambda u: _log(1 + u))
    log2, sqrt = _unary(lambda u: _log(u) / sympy.log(2)), _unary(lambda u: _power(u, sympy.S.Half))

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        def boxed(each: object) -> Any:
            box = np.empty((), object)
            box[()] = each
            return box if isinstance(each, Quantity) else each

        return getattr(ufunc, method)(*map(boxed, inputs), **options)

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __float__(self) -> NoReturn:
        _refuse(
            f"turns {shortened(self)} into a float",
            "Write np.exp, np.log or np.sqrt for math's, and give an array the dtype object.",
        )

    def __int__(self, *_: object) -> NoReturn:
        _refuse(
            f"needs {shortened(self)} to be a whole number",
            "List its values, as in [2, 3] or 2,3, and give no range.",
        )

    __round__ = __floor__ = __ceil__ = __floordiv__ = __mod__ = __int__

    def __hash__(self) -> int:
        if _is_users(sys._getframe(1)):
            _refuse(f"looks {shortened(self)} up", "List its values, and give no range.")
        return id(self)

    def __format__(self, _: str) -> str:
        return str(self.expression)

    def __repr__(self) -> str:
        return str(self.expression)

    __str__ = __repr__

    def __deepcopy__(self, _: object) -> Self:
        return self
