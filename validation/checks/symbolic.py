"""A SymPy expression as a formula. Whoever holds one has imported SymPy, so we never need to."""

import inspect
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, TypeGuard

from privgame.models.errors import InputError

if TYPE_CHECKING:
    import sympy  # type: ignore[import-untyped]


def is_symbolic(given: object) -> "TypeGuard[sympy.Expr]":
    return "sympy" in sys.modules and isinstance(given, sys.modules["sympy"].Basic)


def as_function(expression: "sympy.Expr") -> Callable[..., object]:
    """A function with a keyword for each symbol."""
    import sympy

    expression = expression.expr if isinstance(expression, sympy.Lambda) else expression
    symbols = sorted(expression.free_symbols, key=str)
    for name in (str(each) for each in symbols if not str(each).isidentifier()):
        raise InputError(f"The symbol {name!r} cannot name a parameter.")
    # Python's own conditionals, unlike NumPy's, never evaluate a branch that does not apply.
    in_floats = sympy.lambdify(symbols, expression, ["math", "mpmath"], dummify=True)

    def formula(**parameters: object) -> object:
        values = [parameters[str(each)] for each in symbols]
        try:
            return in_floats(*values)
        except (ArithmeticError, ValueError, TypeError, NameError):
            # Floats fail where the expression has a value, as 1/(1 + exp(1000)) has.
            return expression.subs(list(zip(symbols, values, strict=True))).evalf()

    keyword = inspect.Parameter.KEYWORD_ONLY
    needed = [inspect.Parameter(name, keyword) for name in dict.fromkeys(map(str, symbols))]
    vars(formula)["__signature__"] = inspect.Signature(needed)
    return formula
