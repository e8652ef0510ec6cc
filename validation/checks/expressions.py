"""Formulas in SymPy. Whoever holds one has imported SymPy, so a plain formula never needs to."""

import functools
import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any

from privgame.models.errors import InputError
from privgame.models.maxmin.results import Claim


class Expressions:
    """An expression, or a claim, table or list of them, as a function of its symbols' names."""

    def __init__(self, given: object) -> None:
        self._given, found = given, list[Any]()
        self.reply(found.append)
        self.names = sorted({str(each) for part in found for each in part.free_symbols})
        for name in (each for each in self.names if not each.isidentifier()):
            raise InputError(f"The symbol {name!r} cannot name a parameter.")
        keywords = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY) for name in self.names]
        self.__signature__, self.is_empty = inspect.Signature(keywords), not found

    def __call__(self, **parameters: object) -> object:
        return self.reply(lambda each: _in_floats(each)(parameters))

    def reply(self, evaluate: Callable[[Any], object]) -> Any:
        """The same shape, with each expression evaluated."""

        def walk(part: Any) -> Any:
            if is_symbolic(part) and not part.is_Matrix:
                return evaluate(part.expr if type(part).__name__ == "Lambda" else part)
            if isinstance(part, Claim):
                return Claim(**walk(vars(part)))
            if isinstance(part, Mapping):
                return {key: walk(each) for key, each in part.items()}
            is_list = isinstance(part, list | tuple) or bool(getattr(part, "shape", None))
            return [*map(walk, part)] if is_list else part

        return walk(self._given)


def is_symbolic(given: object) -> bool:
    return "sympy" in sys.modules and isinstance(given, sys.modules["sympy"].Basic)


@functools.lru_cache(256)
def _in_floats(expression: Any) -> Callable[[Mapping[str, object]], object]:
    import sympy

    from privgame.solvers.symbolic import numerics

    symbols = sorted(expression.free_symbols, key=str)
    # Python's own conditionals, unlike NumPy's, never evaluate a branch that does not apply. And
    # SymPy would print a float to 15 digits only.
    in_full = expression.xreplace({f: sympy.Float(f, 17) for f in expression.atoms(sympy.Float)})
    function = sympy.lambdify(symbols, in_full, ["math", "mpmath"], dummify=True)

    def evaluated(parameters: Mapping[str, object]) -> object:
        values = [parameters[str(each)] for each in symbols]
        try:
            return function(*values)
        except (ArithmeticError, ValueError, TypeError, NameError):
            # Floats fail on 1/(1 + exp(1000)), and on a condition that is undefined and so false.
            found = numerics.evaluated(expression, dict(zip(symbols, values, strict=True)))
            if not found.is_finite():
                raise
            return float(found)

    return evaluated
