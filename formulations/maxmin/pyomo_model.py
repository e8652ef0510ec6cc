"""A linear program as a Pyomo model, whose changing numbers are mutable parameters."""

import math
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
import pyomo.environ as pyo
from pyomo.core.expr import LinearExpression

from privgame.formulations.maxmin.linear import LinearProgram
from privgame.models.checks import Floats

# Pyomo ships no types for its components and expressions.
Component = Any
Expression = Any
Rule = Callable[[Callable[..., Expression]], Component]


class Model(Protocol):
    """A `ConcreteModel`. Its components are attributes."""

    Constraint: Callable[..., Rule]
    Expression: Callable[..., Rule]
    Objective: Callable[..., Rule]

    def __getattr__(self, name: str) -> Component: ...

    def __setattr__(self, name: str, value: Component) -> None: ...


class PyomoModel:
    def __init__(self, program: LinearProgram) -> None:
        model: Model = pyo.ConcreteModel("compact")
        self.model = model
        sizes = np.cumsum([len(each) for each in program.changing()]).tolist()
        model.number = pyo.Param(range(sizes[-1]), initialize=0.0, mutable=True, within=pyo.Any)
        self._numbers, self._loaded = list(model.number.values()), np.zeros(sizes[-1])
        costs, least, most, moving = (self._numbers[a:b] for a, b in pairwise([0, *sizes]))

        lower, upper = as_bounds(program.columns.lower), as_bounds(program.columns.upper)
        for column in program.ranged:
            lower[column] = upper[column] = None
        model.v = pyo.Var(range(len(lower)), bounds=lambda _, j: (lower[j], upper[j]))
        self.columns = columns = list(model.v.values())
        for column in program.integers:
            columns[column].domain = pyo.Integers

        floors, ceilings = as_bounds(program.rows.lower), as_bounds(program.rows.upper)
        for at, floor in zip(program.floored, moving, strict=True):
            floors[at] = floor
        bodies = program.matrix.by_row()

        @model.Constraint(range(len(bodies)))
        def row(_: Model, i: int) -> Expression:
            # Every row is kept, even an empty one, so that its multiplier is in its place.
            body = weighted_sum(columns, bodies[i] or [(0, 0.0)])
            return relation(floors[i], body, ceilings[i])

        # As rows, since Pyomo takes several times as long to update a variable's bounds.
        @model.Constraint(range(len(program.ranged)))
        def span(_: Model, i: int) -> Expression:
            return least[i], columns[program.ranged[i]], most[i]

        costed = zip(program.costed.tolist(), costs, strict=True)
        objective = weighted_sum(columns, list(costed) or [(0, 0.0)])
        model.payoff = pyo.Objective(expr=objective, sense=pyo.maximize)
        # A variable that is in no row is never given to the back end.
        self._idle = np.clip(0.0, program.columns.lower, program.columns.upper)

    def load(self, *changing: Floats) -> None:
        numbers = np.concatenate(changing)
        for at in np.flatnonzero(numbers != self._loaded).tolist():
            self._numbers[at].set_value(numbers.item(at))
        self._loaded = numbers

    def values(self) -> Floats:
        values = np.array([each.value for each in self.columns], dtype=np.float64)
        return np.where(np.isnan(values), self._idle, values)


def as_bound(number: float) -> Expression:
    """As Pyomo takes it, with None for one that is absent."""
    return float(number) + 0.0 if math.isfinite(number) else None


def as_bounds(numbers: Floats) -> list[Expression]:
    return list(map(as_bound, numbers.tolist()))


def weighted_sum(
    variables: Sequence[Component], terms: Iterable[tuple[int, Expression]]
) -> Expression:
    listed = list(terms)
    return LinearExpression(
        linear_coefs=[factor for _, factor in listed],
        linear_vars=[variables[place] for place, _ in listed],
    )


def relation(lower: Expression, body: Expression, upper: Expression) -> Expression:
    equal = isinstance(lower, float) and isinstance(upper, float) and lower == upper
    return body == upper if equal else (lower, body, upper)
