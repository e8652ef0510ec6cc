"""A closed form as a Python module that needs only the standard library."""

import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np
import sympy
from sympy.printing.pycode import PythonCodePrinter

from privgame.reports.propositions import PositiveFirst, spelled
from privgame.solvers.symbolic import Boolean, Expr
from privgame.solvers.symbolic.form import Case, Formulas, in_floats
from privgame.solvers.symbolic.logic import may_be_undefined

_MODULE = '''\
"""A closed form, derived by privgame."""

import math{alias}


def closed_form({parameters}):
    """The value of the game and the optimal actions, as the parts of a privgame.Claim."""
{checks}
    # Rounding may put a point on a border outside both of its regions.
    for {slack} in (0, 1e-12, 1e-9):
{regions}
    raise ValueError("No region holds these parameters.")
'''
_HOLDS = '''

def {name}(relation):
    """A relation is false where a part of it is undefined, or is a complex root."""
    try:
        return relation()
    except (ZeroDivisionError, ValueError, TypeError):
        return False
'''


class _Printer(PositiveFirst, PythonCodePrinter):  # type: ignore[misc]
    def __init__(self, taken: set[str]) -> None:
        super().__init__()
        names = (_unused(name, taken) for name in ("math", "slack", "holds"))
        self.math, self.slack, self.holds = names

    def _module_format(self, name: str, register: bool = True) -> str:
        return name.replace("math.", f"{self.math}.")

    def _print_Symbol(self, symbol: Expr) -> str:
        return str(symbol.name)

    def formula(self, expression: Expr) -> str:
        return str(self.doprint(in_floats(expression)))

    def compared(self, relation: Boolean) -> str:
        test = self._comparison(relation)
        return f"{self.holds}(lambda: {test})" if may_be_undefined(relation) else test

    def _comparison(self, relation: Boolean) -> str:
        left, right = map(self.formula, relation.args)
        if relation.rel_op == "==":
            return f"abs({left} - ({right})) <= {self.slack}"
        widened = {">=": f" - {self.slack}", "<=": f" + {self.slack}"}.get(relation.rel_op, "")
        return f"{left} {relation.rel_op} {right}{widened}"

    def nested(self, parts: Any) -> str:
        if isinstance(parts, dict):
            entries = [f"{_literal(key)}: {self.nested(each)}," for key, each in parts.items()]
        elif isinstance(parts, list):
            entries = [f"{self.nested(each)}," for each in parts]
            if len(line := f"[{' '.join(entries)[:-1]}]") < 70:
                return line
        else:
            return self.formula(parts)
        opening, closing = "{}" if isinstance(parts, dict) else "[]"
        return "\n".join([opening, *(textwrap.indent(each, "    ") for each in entries), closing])


def module(form: Formulas) -> str:
    """The source of a module whose function `closed_form` takes the parameters by name."""
    varying = [name for name, values in form.choices.items() if len(values) > 1]
    printer = _Printer({*form.ranges, *form.choices})
    checks = (
        f"if not {low!r} <= {name} <= {high!r}:\n"
        f"    raise ValueError({f'{name} must lie between {low!r} and {high!r}.'!r})"
        for name, (low, high) in form.ranges.items()
    )
    regions = (each for case in form.cases for each in _regions(case, varying, printer))
    source = _MODULE.format(
        alias=f" as {printer.math}" * (printer.math != "math"),
        parameters=", ".join([*form.ranges, *varying]),
        checks=textwrap.indent("\n".join(checks), " " * 4),
        slack=printer.slack,
        regions=textwrap.indent("\n".join(regions) or "pass", " " * 8),
    )
    relations = (each for region in form.regions for each in region.condition.atoms(sympy.Rel))
    return source + _HOLDS.format(name=printer.holds) * any(map(may_be_undefined, relations))


def _regions(case: Case, varying: list[str], printer: _Printer) -> Iterator[str]:
    chosen = [f"{name} == {_literal(case.listed[name])}" for name in varying]
    for region in case.regions:
        tests = [*chosen]
        if region.condition.args:
            tests.append(spelled(region.condition, printer.compared, nested=bool(chosen)))
        answer = f"return {printer.nested(case.claim(region))}"
        test = " and ".join(tests)
        yield f"if {test}:\n{textwrap.indent(answer, '    ')}" if test else answer


def _literal(value: object) -> str:
    """Python for plain data. Anything else is known by its text."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, list | tuple):
        inner = ", ".join(map(_literal, value))
        return f"[{inner}]" if isinstance(value, list) else f"({inner}{',' * (len(value) == 1)})"
    if isinstance(value, float) and not np.isfinite(value):
        return f"float('{value}')"
    return repr(value if type(value) in (bool, int, float, str, type(None)) else str(value))


def _unused(name: str, taken: set[str]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name
