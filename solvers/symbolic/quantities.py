"""Numbers that are expressions in the parameters, on which a user's own code is run.

They do arithmetic as floats would, alone or in NumPy arrays, and never turn into plain numbers.
The `Run` in progress answers their comparisons, and is told of each division, root and logarithm
as it is made, since SymPy cancels p/p.
"""

import math
import numbers
import operator
import sys
import traceback
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextvars import ContextVar, copy_context
from pathlib import Path
from typing import Any, NoReturn, Self

import numpy as np
import sympy

from privgame.models.wording import shortened
from privgame.solvers.symbolic import Boolean, Expr
from privgame.solvers.symbolic.game import Obstacle
from privgame.solvers.symbolic.logic import relation

_LIBRARIES = {"cvxpy", "numpy", "privgame", "pyomo", "scipy", "sympy", "contextlib"}


class Run(ABC):
    """One call of a user's function."""

    error: BaseException | None = None

    def call(self, work: Callable[[], Any]) -> Any:
        """What the work returns, unless it leaves an `error`."""
        context = copy_context()
        context.run(_run.set, self)
        try:
            return context.run(work)
        except (Exception, SystemExit) as error:
            self.error = self.error or error

    @abstractmethod
    def exact(self, number: Any) -> Expr:
        """The fraction that a plain number stands for."""

    @abstractmethod
    def decide(self, condition: Boolean) -> bool:
        """The outcome of a comparison."""

    @abstractmethod
    def require(self, needs: Boolean, fault: str) -> None:
        """Note what an operation needs, and what it does otherwise."""


_run: ContextVar[Run] = ContextVar("run")
this_run: Callable[[], Any] = _run.get


def refuse(what: str) -> NoReturn:
    """End the run. It keeps the error, which NumPy or the user's code may swallow."""
    run = _run.get()
    run.error = run.error or Obstacle(what)
    raise run.error


def as_expression(number: object) -> Expr:
    number = number.item() if isinstance(number, np.ndarray) else number
    return number.expression if isinstance(number, Symbolic) else _run.get().exact(number)


def as_array(given: object) -> Any:
    """Numbers of either sort, in any nesting, as an array of expressions."""
    return np.vectorize(as_expression, otypes=[object])(np.asarray(given, dtype=object))


def divide(top: Expr, bottom: Expr) -> Expr:
    _run.get().require(relation(sympy.Ne, bottom), "divides by 0")
    return top / bottom


def _power(base: Expr, exponent: Expr) -> Expr:
    if not exponent.is_Rational:
        return sympy.exp(exponent * _log(base))
    if not exponent.is_Integer:
        _run.get().require(relation(sympy.Ge, base), "takes a root of a negative number")
    return base**exponent if exponent >= 0 else divide(sympy.S.One, base**-exponent)


def raised(base: Expr, exponent: Expr) -> Expr:
    """A power in a model. One whose exponent varies stays as it is written."""
    return _power(base, exponent) if exponent.is_Rational else base**exponent


def _log(argument: Expr) -> Expr:
    _run.get().require(relation(sympy.Gt, argument), "takes the logarithm of 0 or less")
    return sympy.log(argument)


# By their names in `math` and NumPy.
FUNCTIONS: dict[str, Callable[[Expr], Expr]] = {
    "sqrt": lambda u: _power(u, sympy.S.Half),
    "exp": sympy.exp,
    "expm1": lambda u: sympy.exp(u) - 1,
    "log": _log,
    "log2": lambda u: _log(u) / sympy.log(2),
    "log10": lambda u: _log(u) / sympy.log(10),
    "log1p": lambda u: _log(1 + u),
    "tanh": lambda u: 1 - 2 / (1 + sympy.exp(2 * u)),
}


def _operator(name: str, with_number: Callable[["Symbolic", Any], Any]) -> Any:
    """An array applies it entry by entry, and a modelling library's expression has its own."""

    def method(self: "Symbolic", other: object) -> Any:
        if isinstance(other, Symbolic | numbers.Real | np.bool_):
            return with_number(self, other)
        inherited = getattr(super(Symbolic, self), f"__{name}__", None)
        return (
            inherited(other) if inherited and not isinstance(other, np.ndarray) else NotImplemented
        )

    return method


def _arithmetic(name: str, operation: Callable[[Expr, Expr], Expr]) -> tuple[Any, Any]:
    """An operator and its reflection."""

    def forward(left: "Symbolic", right: object) -> Any:
        return type(left)(operation(left.expression, as_expression(right)))

    def reflected(right: "Symbolic", left: object) -> Any:
        return type(right)(operation(as_expression(left), right.expression))

    return _operator(name, forward), _operator(f"r{name}", reflected)


def _comparison(name: str) -> Any:
    def compare(left: "Symbolic", right: object) -> bool:
        if isinstance(right, float) and not math.isfinite(right):
            return bool(getattr(operator, name)(0.0, right))
        kind, sides = getattr(sympy, name.title()), (left.expression, as_expression(right))
        if (difference := sides[0] - sides[1]).is_Rational:
            return bool(kind(difference, 0))
        return _run.get().decide(relation(kind, *sides))

    return _operator(name, compare)


class Symbolic:
    """A real number that depends on the parameters."""

    def __init__(self, expression: Expr) -> None:
        super().__init__()
        self.expression = expression

    __add__, __radd__ = _arithmetic("add", operator.add)
    __sub__, __rsub__ = _arithmetic("sub", operator.sub)
    __mul__, __rmul__ = _arithmetic("mul", operator.mul)
    __truediv__, __rtruediv__ = _arithmetic("truediv", divide)
    __pow__, __rpow__ = _arithmetic("pow", _power)
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("lt", "le", "gt", "ge"))
    __eq__, __ne__ = map(_comparison, ("eq", "ne"))

    def __bool__(self) -> bool:
        return bool(self != 0)

    def __neg__(self) -> Self:
        return type(self)(-self.expression)

    def __pos__(self) -> Self:
        return self


class Quantity(Symbolic):
    """What `build` is given. Each reader mixes it into its library's class of parameters."""

    __iadd__, __isub__ = Symbolic.__add__, Symbolic.__sub__
    __imul__, __itruediv__ = Symbolic.__mul__, Symbolic.__truediv__

    def __abs__(self) -> Self:
        return type(self)(abs(self.expression))

    def __getattr__(self, name: str) -> Callable[[], Self]:
        """NumPy's functions call the methods of their own names."""
        if name not in FUNCTIONS:
            raise AttributeError(f"A parameter with a range has no attribute {name!r}")
        return lambda: type(self)(FUNCTIONS[name](self.expression))

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        def boxed(each: object) -> Any:
            box = np.empty((), object)
            box[()] = each
            return box if isinstance(each, Quantity) else each

        return getattr(ufunc, method)(*map(boxed, inputs), **options)

    def __float__(self) -> NoReturn:
        misused(
            f"turns {shortened(self)} into a float",
            "Write np.exp, np.log or np.sqrt for math's, and give an array the dtype object.",
        )

    def __int__(self, *_: object) -> NoReturn:
        misused(
            f"needs {shortened(self)} to be a whole number",
            "List its values, as in [2, 3] or 2,3, and give no range.",
        )

    __round__ = __floor__ = __ceil__ = __floordiv__ = __mod__ = __int__

    def __hash__(self) -> int:
        if _is_users(sys._getframe(1)):
            misused(f"looks {shortened(self)} up", "List its values, and give no range.")
        return id(self)

    def __repr__(self, *_: str) -> str:
        return str(self.expression)

    __str__ = __format__ = __repr__

    def __deepcopy__(self, _: object) -> Self:
        return self


def misused(what: str, advice: str) -> NoReturn:
    where = users_line(traceback.walk_stack(sys._getframe()))
    refuse(f"The function that builds the game {what}{where}. {advice}")


def users_line(frames: Iterable[tuple[Any, int]]) -> str:
    """The first of some frames that is in the user's own code, as the end of a sentence."""
    own = (each for each in frames if _is_users(each[0]))
    return next((f" on line {n} of {Path(f.f_code.co_filename).name}" for f, n in own), "")


def _is_users(frame: Any) -> bool:
    module = str(frame.f_globals.get("__name__"))
    return module.partition(".")[0] not in _LIBRARIES or module.startswith("privgame.examples")
