"""A CVXPY problem that holds both players, read into SymPy."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any
from unittest import mock

import cvxpy as cp
import numpy as np
import sympy
from cvxpy.atoms.affine.affine_atom import AffAtom

from privgame.solvers.symbolic.game import (
    Obstacle,
    Row,
    SymbolicStage,
    bounds,
    players,
    variable,
)
from privgame.solvers.symbolic.polynomials import Expr
from privgame.solvers.symbolic.quantities import Quantity, as_array

_ELEMENTWISE: dict[str, Callable[..., Expr]] = {
    "multiply": sympy.Mul,
    "DivExpression": lambda top, bottom: top / bottom,
    "exp": sympy.exp,
    "log": sympy.log,
    "log1p": lambda u: sympy.log(1 + u),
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
_BOUNDS = {"nonneg": (0, None), "pos": (0, None), "nonpos": (None, 0), "neg": (None, 0)}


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
    found = [each for part in (problem, *chances.values()) for each in part.variables()]
    variables = [each for _, each in sorted({each.id: each for each in found}.items())]
    listed = [adversary] if isinstance(adversary, cp.Expression) else adversary or ()
    rows = [row for at, each in enumerate(problem.constraints) for row in _rows(at, each)]
    rows += [row for each in variables for row in _bounds(each)]
    integer = (
        each for each in variables if each.attributes["integer"] or each.attributes["boolean"]
    )
    sides = players(_symbols(variables), {*_symbols(listed)}, {*_symbols(integer)}, rows)
    payoff = sense * _read(problem.objective.expr).item()
    moves = {state: _read(each).item() for state, each in chances.items()}
    # CVXPY numbers a variable that has no name anew at each call, so claims go by position.
    unnamed = [each for each in variables if each.name() == f"var{each.id}"]
    names = {
        symbol: variable(symbol.name.replace(each.name(), f"var{place}"))
        for place, each in enumerate(unnamed, 1)
        for symbol in _read(each).flat
    }
    return SymbolicStage(*sides, payoff, sense, False, moves, bool(unnamed)).renamed(names)


def _symbols(variables: Iterable[Any]) -> list[Expr]:
    return [symbol for each in variables for symbol in _read(each).flat]


def _indexed(name: str, index: tuple[int, ...]) -> str:
    return f"{name}[{','.join(map(str, index))}]" if index else name


def _rows(place: int, constraint: Any) -> Iterator[Row]:
    kind, name = type(constraint).__name__, constraint.label or f"constraints[{place}]"
    if kind not in ("Equality", "Zero", "Inequality", "NonPos", "NonNeg"):
        raise Obstacle(f"The row {name} is not linear.")
    for index, excess in np.ndenumerate(_read(constraint.expr)):
        slack = excess if kind == "NonNeg" else -excess
        yield Row(_indexed(name, index), slack, kind in ("Equality", "Zero"))


def _bounds(leaf: Any) -> Iterator[Row]:
    for name, given in leaf.attributes.items():
        if given is None or given is False or name == "integer":
            continue
        ends = {**_BOUNDS, "boolean": (0, 1), "bounds": given}.get(name)
        if ends is None:
            raise Obstacle(f"The attribute {name} of {leaf.name()} is not read into symbols.")
        arrays: list[Any] = [end if end is None else _read(cp.Expression.cast(end)) for end in ends]
        for symbol, lower, upper in np.broadcast(_read(leaf), *arrays):
            yield from bounds(symbol, lower, upper)


def _read(node: Any) -> Any:
    """An array of expressions, in the node's own shape."""
    if isinstance(node, Quantity):
        return np.array(node.expression, object)
    if isinstance(node, cp.Variable):
        entries = [variable(_indexed(node.name(), index)) for index in np.ndindex(node.shape)]
        return np.array(entries, object).reshape(node.shape)
    if isinstance(node, cp.Constant | cp.Parameter):
        if node.value is None:
            raise Obstacle(f"The parameter {node.name()} has no value.")
        value = node.value.toarray() if hasattr(node.value, "toarray") else node.value
        return as_array(value).reshape(node.shape)
    return np.array(_applied(node, [*map(_read, node.args)]), object).reshape(node.shape)


def _applied(atom: Any, parts: list[Any]) -> Any:
    name = type(atom).__name__
    if name in _ELEMENTWISE:
        return np.frompyfunc(_ELEMENTWISE[name], len(parts), 1)(*parts)
    if name in ("Power", "PowerApprox", "power"):
        return parts[0] ** _read(atom.p)
    if name in _WHOLE and getattr(atom, "axis", None) is None:
        return _WHOLE[name](*parts)
    if not isinstance(atom, AffAtom) or name in ("conv", "convolve", "cumprod", "einsum"):
        raise Obstacle(f"The problem holds {name}, which is not read into symbols.")
    # What is left is linear in all its arguments together, so CVXPY's own values give its matrix.
    total = np.zeros(atom.shape, object)
    for place, part in enumerate(parts):
        for index, entry in np.ndenumerate(part):
            units = [np.zeros(each.shape) for each in parts]
            units[place][index] = 1
            total = total + as_array(atom.numeric(units)).reshape(atom.shape) * np.array(entry)
    return total
