"""What a stage has beyond the paper's game, as named rows of a hand-written Pyomo model."""

import pyomo.environ as pyo

from privgame.formulations.context.own_rows import apply_in_pyomo
from privgame.formulations.maxmin.pyomo_model import (
    Component,
    Expression,
    Model,
    as_bounds,
    relation,
)
from privgame.models.context.compiler import Compiled
from privgame.models.context.restrictions import Constraint
from privgame.models.context.stage import Stage
from privgame.models.maxmin.polytope import Polytope


def restricted(model: Model, stage: Stage) -> Model:
    """With the stage's own settings. A user's constraints are added apart."""
    if stage.choices:
        _levels(model, stage)
    if stage.min_accuracy is not None:
        model.min_accuracy = pyo.Constraint(
            expr=model.accuracy >= stage.min_accuracy, doc="the floor on accuracy"
        )
    if stage.max_leak is not None:
        model.max_leak = pyo.Constraint(
            expr=model.leak <= stage.max_leak, doc="the cap on the leak"
        )
    return model


def with_constraints(model: Model, compiled: Compiled) -> Model:
    """For a model that people will read: the user's constraints as written, where they can be."""
    given = compiled.stage.constraints
    written = [each for each in given if isinstance(each, Constraint) and each.pyomo]
    if compiled.own is not None and len(written) < len(given):
        with_own_rows(model, compiled.own)
        return model
    for constraint in written:
        before = {id(each) for each in model.component_objects(pyo.Constraint)}
        apply_in_pyomo(model, constraint)
        for component in model.component_objects(pyo.Constraint):
            if id(component) not in before:
                component.doc = component.doc or constraint.name
    return model


def with_own_rows(model: Model, own: Polytope) -> list[Component]:
    """Add the user's constraints as they were read, and return the user's own variables."""
    variables = [*model.release.values(), model.accuracy, model.leak]
    first, lower, upper = len(variables), as_bounds(own.lower), as_bounds(own.upper)
    if len(own) > first:
        model.own = pyo.Var(range(1, len(own) - first + 1), doc="v: your own variables")
        variables += model.own.values()
    for at in range(first, len(own)):
        variables[at].domain = pyo.Integers if own.integer[at] else pyo.Reals
        variables[at].bounds = (lower[at], upper[at])
    model.own_rows = pyo.ConstraintList(doc="your own constraints")
    sides = zip(
        own.matrix.by_row(), as_bounds(own.row_lower), as_bounds(own.row_upper), strict=True
    )
    for terms, floor, ceiling in sides:
        body = sum(factor * variables[at] for at, factor in terms or [(first - 1, 0.0)])
        model.own_rows.add(relation(floor, body, ceiling))
    return variables[first:]


def _levels(model: Model, stage: Stage) -> None:
    levels = {stage.sensors[sensor]: choices.tolist() for sensor, choices in stage.choices.items()}
    model.stepped = pyo.Set(initialize=list(levels), doc="D: the sensors that have levels")
    model.options = pyo.Set(
        initialize=[(i, level) for i in levels for level in levels[i]],
        dimen=2,
        doc="O: each such sensor's levels",
    )
    model.picked = pyo.Var(
        model.options, domain=pyo.Binary, doc="p: 1 for the level that is picked"
    )

    @model.Constraint(model.stepped, doc="each such sensor picks one level")
    def one_level(model: Model, i: str) -> Expression:
        return sum(model.picked[i, level] for level in levels[i]) == 1

    @model.Constraint(model.stepped, doc="and releases it")
    def signal_of_level(model: Model, i: str) -> Expression:
        release = sum(level * model.picked[i, level] for level in levels[i])
        return model.signal[i] == model.weight[i] * release
