"""A CVXPY problem that holds both players, read into SymPy."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from unittest import mock

import cvxpy as cp
import numpy as np
import sympy
from cvxpy.atoms.affine.affine_atom import AffAtom

from privgame.formulations.reading.from_cvxpy import (
    attributes_of,
    entry_names,
    expressions_in,
    variables_of,
)
from privgame.solvers.symbolic import Expr
from privgame.solvers.symbolic.game import Obstacle, Row, SymbolicStage, between, players, variable
from privgame.solvers.symbolic.quantities import FUNCTIONS, Quantity, as_array, divide, raised

_ELEMENTWISE: dict[str, Callable[..., Expr]] = {
    "multiply": sympy.Mul,
    "DivExpression": divide,
    **{name: FUNCTIONS[name] for name in ("exp", "log", "log1p")},
    "logistic": lambda u: sympy.log(1 + sympy.exp(u)),
    "entr": lambda u: -u * sympy.log(u) if u else u,
    "rel_entr": lambda u, v: u * sympy.log(u / v) if u else u,
    "kl_div": lambda u, v: (u * sympy.log(u / v) if u else u) - u + v,
    "abs": sympy.Abs,
    "maximum": sympy.Max,
    "minimum": sympy.Min,
}
_WHOLE: dict[str, Callable[..., Any]] = {
    "MulExpression": np.dot,
    "kron": np.kron,
    "QuadForm": lambda x, matrix: x.ravel() @ matrix @ x.ravel(),
    "quad_over_lin": lambda x, y: np.sum(x * x) / y.item(),
    "norm1": lambda x: np.sum(abs(x)),
}
_BOUNDS = {
    **dict.fromkeys(("nonneg", "pos"), (0, np.inf)),
    **dict.fromkeys(("nonpos", "neg"), (-np.inf, 0)),
    "boolean": (0, 1),
    "integer": (-np.inf, np.inf),
}


class Parameter(Quantity, cp.Parameter):  # type: ignore[misc]
    """A scalar parameter with no value."""


def _holds_quantities(given: object) -> bool:
    is_array = isinstance(given, list | tuple | np.ndarray | Quantity)
    return is_array and any(isinstance(each, Quantity) for each in np.array(given, object).flat)


@contextmanager
def taking_parameters() -> Iterator[None]:
    """Let an array of quantities be a constant, or a parameter's value, as one of floats can."""
    cast, validate = cp.Expression.cast, cp.Parameter._validate_value

    def as_parameter(given: Any) -> Any:
        if isinstance(given, Quantity) or not _holds_quantities(given):
            return cast(given)
        # CVXPY reads nested lists by column.
        array = np.array(given, object).T if isinstance(given, list) else np.array(given, object)
        symmetric = array.ndim == 2 and np.array_equal(as_array(array), as_array(array).T)
        return cp.Parameter(array.shape, value=array, symmetric=symmetric)

    def kept(self: Any, value: object, *args: Any, **kwargs: Any) -> Any:
        return value if _holds_quantities(value) else validate(self, value, *args, **kwargs)

    with (
        mock.patch.object(cp.Expression, "cast", staticmethod(as_parameter)),
        mock.patch.object(cp.Parameter, "_validate_value", kept),
    ):
        yield


def read(problem: Any, adversary: Any, moves: Mapping[Hashable, Any]) -> SymbolicStage:
    sense = -1 if isinstance(problem.objective, cp.Minimize) else 1
    chances = {state: cp.Expression.cast(chance) for state, chance in moves.items()}
    variables = variables_of([problem, *chances.values()])
    # CVXPY numbers a variable that has no name anew at each call, so claims go by position.
    unnamed = [each for each in variables if each.name() == f"var{each.id}"]
    names = {each.id: f"var{place}" for place, each in enumerate(unnamed, 1)}

    def entries(node: Any) -> Any:
        """An array of expressions, in the node's own shape."""
        if isinstance(node, Quantity):
            found = node.expression
        elif isinstance(node, cp.Variable):
            found = [*map(variable, entry_names(names.get(node.id, node.name()), node.shape))]
        elif not isinstance(node, cp.Constant | cp.Parameter):
            found = _applied(node, entries)
        elif node.value is None:
            raise Obstacle(f"The parameter {node.name()} has no value.")
        else:
            found = as_array(node.value.toarray() if hasattr(node.value, "toarray") else node.value)
        return np.array(found, object).reshape(node.shape)

    rows = []
    for place, constraint in enumerate(problem.constraints):
        kind, name = type(constraint).__name__, constraint.label or f"constraints[{place}]"
        if kind not in ("Equality", "Zero", "Inequality", "NonPos", "NonNeg"):
            raise Obstacle(f"The row {name} is not linear.")
        slacks = entries(constraint.expr).ravel() * (1 if kind == "NonNeg" else -1)
        labelled = zip(entry_names(name, constraint.expr.shape), slacks, strict=True)
        rows += [Row(*each, kind in ("Equality", "Zero")) for each in labelled]
    for leaf in variables:
        for name, given in attributes_of(leaf).items():
            lower, upper = (entries(cp.Expression.cast(end)) for end in _BOUNDS.get(name, given))
            rows += [
                row for each in np.broadcast(lower, entries(leaf), upper) for row in between(*each)
            ]
    symbols = [symbol for each in variables for symbol in entries(each).flat]
    theirs = {symbol for each in expressions_in(adversary) for symbol in entries(each).flat}
    integer = any(attributes_of(each).keys() & {"integer", "boolean"} for each in variables)
    payoff = sense * entries(problem.objective.expr).item()
    moves = {state: entries(each).item() for state, each in chances.items()}
    sides = players(symbols, theirs, rows)
    return SymbolicStage(*sides, payoff, sense, False, moves, bool(unnamed), integer)


def _applied(atom: Any, entries: Callable[[Any], Any]) -> Any:
    name, parts = type(atom).__name__, [*map(entries, atom.args)]
    if name in _ELEMENTWISE:
        return np.frompyfunc(_ELEMENTWISE[name], len(parts), 1)(*parts)
    if name in ("Power", "PowerApprox", "power"):
        return np.frompyfunc(raised, 2, 1)(parts[0], entries(atom.p))
    if name in _WHOLE and getattr(atom, "axis", None) is None:
        return _WHOLE[name](*parts)
    is_affine = isinstance(atom, AffAtom) and atom.is_atom_affine()
    if not is_affine or name in ("conv", "convolve"):
        raise Obstacle(f"The problem holds {name}, which is not read into symbols.")
    # What is left is linear in all its arguments together, so CVXPY's own values give its matrix.
    total = np.zeros(atom.shape, object)
    for place, part in enumerate(parts):
        for index, entry in np.ndenumerate(part):
            units = [np.zeros(each.shape) for each in parts]
            units[place][index] = 1
            total = total + as_array(atom.numeric(units)).reshape(atom.shape) * np.array(entry)
    return total
