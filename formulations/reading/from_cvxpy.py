"""Reading a CVXPY problem that holds both players. It need not pass CVXPY's own curvature rules.

Each expression becomes an array of its shape, with a `Sum` in each entry.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom
from numpy.typing import NDArray
from scipy import sparse

from privgame.formulations.reading import algebra
from privgame.formulations.reading.algebra import Outside, Source, Sum
from privgame.formulations.reading.players import Written
from privgame.models.errors import InputError
from privgame.models.maxmin.polytope import Row, Variable
from privgame.models.maxmin.rules import LARGEST, finite
from privgame.models.wording import shortened

Entries = NDArray[Any]
_UNDERSTOOD = {"nonneg", "nonpos", "pos", "neg", "boolean", "integer", "bounds"}
# Atoms that only move entries about.
_SELECTIONS = {
    *("index", "special_index", "reshape", "transpose", "Promote", "broadcast_to", "Wrap"),
    *("Hstack", "Vstack", "Concatenate", "diag_vec", "diag_mat", "upper_tri"),
}
# The sides between which each kind of constraint keeps its `expr`.
_SIDES = {
    cp.constraints.Inequality: (-math.inf, 0.0),
    cp.constraints.NonNeg: (0.0, math.inf),
    cp.constraints.Equality: (0.0, 0.0),
    cp.constraints.Zero: (0.0, 0.0),
}


def read(problem: cp.Problem, adversary: object, chances: Mapping[str, Any]) -> Written:
    """Parameters count as their present values."""
    if not isinstance(problem, cp.Problem):
        raise InputError(f"declare takes a CVXPY Problem, not {type(problem).__name__}.")
    moves = {name: _as_expression(name, chance) for name, chance in chances.items()}
    variables = variables_of([problem, *moves.values()])
    reader, known = _Reader(variables), {each.id for each in variables}
    written = reader.written
    written.sense = 1 if isinstance(problem.objective, cp.Maximize) else -1
    written.payoff = reader.whole(problem.objective.expr, written.name).item() * written.sense
    written.chances = {name: reader.whole(each, name).item() for name, each in moves.items()}
    for at, constraint in enumerate(problem.constraints):
        reader.add_rows(constraint, constraint.label or f"constraints[{at}]")
    for given in expressions_in(adversary):
        for variable in (each for each in given.variables() if each.id not in known):
            raise InputError(f"The adversary's {variable.name()} is no part of this problem.")
        for entry in reader.whole(given, "adversary").flat:
            if entry.products or entry.constant or list(entry.linear.values()) != [1]:
                raise _no_variable(given)
            written.theirs.update(entry.linear)
    return written


class _Reader:
    def __init__(self, variables: Iterable[cp.Variable]) -> None:
        self.written, self._owner = Written(), ""
        # A node stays beside its entries, so that no other can take its id.
        self._read: dict[int, tuple[cp.Expression, Entries]] = {}
        for variable in variables:
            first = len(self.written.variables)
            self.written.variables += _entries_of(variable)
            sums = (Sum(0.0, [(at, 1.0)]) for at in range(first, first + variable.size))
            self._read[id(variable)] = variable, _array(sums, variable.shape)

    def whole(self, expression: cp.Expression, owner: str) -> Entries:
        self._owner = owner
        try:
            return self._entries(expression)
        except InputError:
            raise
        except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
            raise InputError(f"{owner} cannot be read: {error}") from error

    def add_rows(self, constraint: cp.Constraint, name: str) -> None:
        """A limit on one variable alone becomes its bound."""
        if type(constraint) not in _SIDES or not constraint.expr.is_affine():
            raise InputError(
                f"The row {name} is not linear, and a player's set must be a polytope."
            )
        entries, variables = self.whole(constraint.expr, f"The row {name}"), self.written.variables
        for label, entry in zip(entry_names(name, entries.shape), entries.flat, strict=True):
            terms, constant = entry.affine
            for number in (*entry.linear.values(), 0.0 if math.isinf(constant) else constant):
                if not abs(number) <= LARGEST:
                    finite(number, f"The row {label}")
            lower, upper = (s if math.isinf(s) else s - constant for s in _SIDES[type(constraint)])
            if len(terms) == 1 and abs(terms[0][1]) == 1:
                (at, a), old = terms[0], variables[terms[0][0]]
                lower, upper = (lower, upper) if a > 0 else (0.0 - upper, 0.0 - lower)
                variables[at] = Variable(
                    old.name, max(old.lower, lower), min(old.upper, upper), old.integer
                )
            else:
                self.written.rows.append(Row(label, dict(terms), lower, upper))

    def _entries(self, node: cp.Expression) -> Entries:
        if id(node) not in self._read:
            source = Source(self._owner, node)
            try:
                entries = self._translated(node, source)
            except Outside as reason:
                raise reason.at(source) from None
            if not isinstance(entries, np.ndarray):
                entries = _array([entries], ())
            self._read[id(node)] = node, entries.reshape(node.shape)
        return self._read[id(node)][1]

    def _translated(self, node: cp.Expression, source: Source) -> Any:
        if node.is_constant():
            return _array(map(Sum, _dense(node).ravel().tolist()), node.shape)
        names, args = [each.__name__ for each in type(node).__mro__], node.args

        def each(function: Callable[..., Sum], *arrays: Any) -> Any:
            def entry(*parts: Any) -> Sum:
                return function(*parts).found_in(source)

            return np.frompyfunc(entry, len(arrays), 1)(*arrays)

        if "Power" in names:
            exponent, base = float(node.p.value), args[0]
            if _norm_order(base) == exponent:  # The power undoes the norm's root.
                return _along(base, _total, self._sizes(base, exponent, source))
            if exponent and (exponent < 1 or math.log2(exponent) % 1):
                for entry in self._entries(base).flat:  # CVXPY's domain, even for a cube.
                    self.written.require_nonnegative(entry, source)
            return each(lambda u: algebra.power(u, exponent), self._entries(base))
        if _norm_order(node) == 1:
            return _along(node, _total, self._sizes(node, 1.0, source))
        if "multiply" in names:
            left, right = sorted(args, key=lambda part: part.is_constant())
            other = _dense(right) if right.is_constant() else self._entries(right)
            return each(Sum.__mul__, self._entries(left), other)
        if "MulExpression" in names:
            return self._matrix_product(args[0], args[1], source)
        if "QuadForm" in names:
            column = cp.vec(args[0], order="C")
            return self._matrix_product(column, args[1] @ column, source)
        parts = [self._entries(part) for part in args]
        if _SELECTIONS.intersection(names):
            return _selected(node, parts)
        if "AddExpression" in names:
            stacked = np.stack(np.broadcast_arrays(*parts), axis=-1).reshape(-1, len(parts))
            return _array(map(_total, stacked.tolist()), node.shape)
        if "Sum" in names:
            return _along(node, _total, parts[0])
        if "NegExpression" in names:
            return -parts[0]
        if "DivExpression" in names:
            return each(algebra.divide, *parts)
        if "quad_over_lin" in names:
            squares = each(lambda u: algebra.power(u, 2.0), parts[0])
            return each(algebra.divide, _along(node, _total, squares), parts[1])
        if names[0] in _REDUCTIONS:
            return each(Sum.__mul__, _along(node, _REDUCTIONS[names[0]], parts[0]), 1.0)
        if names[0] in algebra.functions():
            for entry in parts[0].flat if names[0] in ("log", "entr", "rel_entr", "kl_div") else ():
                self.written.require_nonnegative(entry, source)
            return each(algebra.functions()[names[0]], *parts)
        varying = [at for at, part in enumerate(args) if not part.is_constant()]
        # The class is not enough: cumprod is an AffAtom too.
        if isinstance(node, AffAtom) and node.is_atom_affine() and len(varying) == 1:
            return _linear_map(node, varying[0], parts[varying[0]])
        raise Outside(f"{names[0].removesuffix('Approx')} is no kind of term")

    def _sizes(self, norm: cp.Expression, order: float, source: Source) -> Entries:
        """|u|ᵖ for each entry u of a norm's argument."""
        inside = self._entries(norm.args[0])
        sizes = (algebra.power(algebra.apply(algebra.ABS, u), order) for u in inside.flat)
        return _array((each.found_in(source) for each in sizes), inside.shape)

    def _matrix_product(self, left: cp.Expression, right: cp.Expression, source: Source) -> Entries:
        if max(left.ndim, right.ndim) > 2:
            raise Outside("a matrix product may have at most two dimensions")
        inner = right.shape[0] if right.ndim else 1
        if left.is_constant():
            return _times(_matrix(left, (-1, inner)), self._entries(right).reshape(inner, -1))
        rows = self._entries(left).reshape(-1, inner)
        if right.is_constant():
            return _times(_matrix(right, (inner, -1)).T.tocsr(), rows.T).T
        columns = self._entries(right).reshape(inner, -1).T
        sums = (_total(row * column, source) for row in rows for column in columns)
        return _array(sums, (len(rows), len(columns)))


_REDUCTIONS: dict[str, Callable[[list[Sum]], Sum]] = {
    "max": lambda parts: algebra.extreme(1.0, *parts),
    "min": lambda parts: algebra.extreme(-1.0, *parts),
    "log_sum_exp": lambda parts: algebra.log(_total(map(algebra.exp, parts))),
}


def _array(sums: Iterable[Sum], shape: tuple[int, ...]) -> Entries:
    return np.fromiter(sums, object).reshape(shape)


def _total(parts: Iterable[Sum], source: Source | None = None) -> Sum:
    total = Sum()
    for part in parts:
        total.add(part, 1.0, source)
    return total


def _along(node: cp.Expression, reduce: Callable[[list[Sum]], Sum], entries: Entries) -> Entries:
    """Reduce over an atom's axis or axes."""
    axis = getattr(node, "axis", None)
    axes = np.arange(entries.ndim) if axis is None else np.atleast_1d(axis)
    runs = np.moveaxis(entries, list(axes), range(-len(axes), 0)).reshape(node.size, -1)
    return _array(map(reduce, runs.tolist()), node.shape)


def _norm_order(node: cp.Expression) -> float | None:
    if isinstance(node, cp.Pnorm) and node.p >= 1:
        return float(node.original_p)
    return 1.0 if isinstance(node, cp.norm1) else None


def _selected(node: cp.Expression, parts: list[Entries]) -> Entries:
    """Run the atom on the entries' numbers, which start from 1, since it may fill in with 0."""
    ends = np.cumsum([1, *(part.size for part in parts)])
    labels = [
        np.arange(p.size, dtype=float).reshape(p.shape) + e
        for p, e in zip(parts, ends, strict=False)
    ]
    places = _as_array(node.numeric(labels)).astype(np.intp).ravel()
    return np.concatenate([_array([Sum()], (1,)), *(part.ravel() for part in parts)])[places]


def _linear_map(node: cp.Expression, varying: int, entries: Entries) -> Entries:
    """Any other linear atom, such as `cumsum`, by what it makes of each unit vector."""
    values: list[Any] = [None if at == varying else _dense(a) for at, a in enumerate(node.args)]
    images = []
    for at in range(entries.size):
        values[varying] = np.eye(1, entries.size, at).reshape(entries.shape)
        images.append(sparse.csr_array(np.reshape(node.numeric(values), (1, -1))))
    return _times(sparse.vstack(images).T.tocsr(), entries.reshape(-1, 1))


def _times(matrix: sparse.csr_array, entries: Entries) -> Entries:
    product = np.empty((matrix.shape[0], entries.shape[1]), object)
    starts, places, factors = (
        each.tolist() for each in (matrix.indptr, matrix.indices, matrix.data)
    )
    for column, parts in enumerate(entries.T.tolist()):
        for row in range(matrix.shape[0]):
            product[row, column] = total = Sum()
            for at in range(starts[row], starts[row + 1]):
                total.add(parts[places[at]], factors[at])
    return product


def _value(node: cp.Expression) -> Any:
    for parameter in (each for each in node.parameters() if each.value is None):
        raise InputError(f"The parameter {parameter.name()} has no value.")
    if node.is_complex():
        raise InputError(f"{shortened(node)} is complex, and a game's numbers must be real.")
    return node.value


def _dense(node: cp.Expression) -> NDArray[np.float64]:
    return _as_array(_value(node)).reshape(node.shape)


def _as_array(value: Any) -> NDArray[np.float64]:
    return np.asarray(value.toarray() if hasattr(value, "toarray") else value, np.float64)


def _matrix(node: cp.Expression, shape: tuple[int, int]) -> Any:
    return sparse.csr_array(np.reshape(_value(node), shape), dtype=float)


def entry_names(stem: str, shape: tuple[int, ...]) -> list[str]:
    return [f"{stem}[{','.join(map(str, at))}]" for at in np.ndindex(shape)] if shape else [stem]


def variables_of(parts: Iterable[Any]) -> list[cp.Variable]:
    """In the order in which they were made."""
    found = {each.id: each for part in parts for each in part.variables()}
    return [found[key] for key in sorted(found)]


def attributes_of(variable: cp.Variable) -> dict[str, Any]:
    """Those that are set."""
    given = {k: v for k, v in variable.attributes.items() if v is not None and v is not False}
    for name in sorted(given.keys() - _UNDERSTOOD):
        raise InputError(
            f"{variable.name()} has the attribute {name}, and only signs, bounds, integer and "
            "boolean are read. State it with linear constraints, if it can be."
        )
    return given


def _entries_of(variable: cp.Variable) -> Iterable[Variable]:
    given = attributes_of(variable).keys()
    lower, upper = (
        np.full(variable.shape or 1, _dense(end) if isinstance(end, cp.Expression) else end, float)
        for end in variable.bounds or (-math.inf, math.inf)
    )
    for ends in (lower, upper):
        finite(np.abs(ends[~np.isinf(ends)]).max(initial=0.0), f"A bound of {variable.name()}")
    integer, boolean = np.zeros((2, *lower.shape), bool)
    for flags, marked in ((integer, variable.integer_idx), (boolean, variable.boolean_idx)):
        if len(marked):
            flags[marked if isinstance(marked, tuple) else tuple(np.transpose(marked))] = True
    lower = np.where(boolean | bool(given & {"nonneg", "pos"}), np.maximum(lower, 0.0), lower)
    upper = np.where(boolean, np.minimum(upper, 1.0), upper)
    upper = np.minimum(upper, 0.0) if given & {"nonpos", "neg"} else upper
    columns = (each.ravel().tolist() for each in (lower, upper, integer | boolean))
    return map(Variable, entry_names(variable.name(), variable.shape), *columns)


def _as_expression(name: str, chance: object) -> cp.Expression:
    try:
        expression = chance if isinstance(chance, cp.Expression) else cp.Constant(float(chance))  # type: ignore[arg-type]
    except (TypeError, ValueError):
        expression = None
    if expression is None or expression.size != 1:
        raise InputError(f"{name} must be a number or a scalar CVXPY expression.")
    return expression


def expressions_in(given: object) -> Iterator[cp.Expression]:
    if isinstance(given, cp.Expression):
        yield given
    elif isinstance(given, Iterable) and not isinstance(given, str) and not hasattr(given, "ctype"):
        for each in given:
            yield from expressions_in(each)
    else:
        raise _no_variable(given)


def _no_variable(given: object) -> InputError:
    return InputError(
        f"adversary lists the problem's variables, such as [y], not {str(given)!r:.60}."
    )
