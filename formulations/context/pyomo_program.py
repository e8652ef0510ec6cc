"""Completing a model from `pyomo_games`: the user's constraints, and the quality q ≤ σ(g), [6].

The curve is under an envelope for our search, exact for reading, or in pieces for linear formats.
"""

from collections.abc import Sequence

import numpy as np
import pyomo.environ as pyo

from privgame.formulations.context.forms import LINES, point_of
from privgame.formulations.context.own_rows import apply_in_pyomo
from privgame.formulations.maxmin.envelope import Envelope
from privgame.formulations.maxmin.linear import Box, Program
from privgame.formulations.maxmin.pyomo_model import (
    Component,
    Expression,
    Model,
    as_bound,
    relation,
)
from privgame.formulations.maxmin.pyomo_pieces import add_pieces, close_knots
from privgame.models.checks import Floats
from privgame.models.context.compiler import Compiled
from privgame.models.context.restrictions import Constraint
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError
from privgame.models.maxmin.form import Bilinear
from privgame.models.maxmin.polytope import Polytope


class PyomoProgram(Program):
    """The model with q under an envelope, whose lines and range are parameters."""

    lines = LINES

    def __init__(self, model: Model, compiled: Compiled) -> None:
        self._compiled = compiled
        self._own = [] if compiled.own is None else _with_own_rows(model, compiled.own)
        model.lines = pyo.RangeSet(LINES, doc="J: the lines above the quality curve")
        model.slope = pyo.Param(model.lines, initialize=0.0, mutable=True, doc="m: their slopes")
        model.intercept = pyo.Param(
            model.lines, initialize=0.0, mutable=True, doc="c: their intercepts"
        )
        model.low = pyo.Param(initialize=0.0, mutable=True, doc="lo: where the lines start to hold")
        model.high = pyo.Param(initialize=1.0, mutable=True, doc="hi: where they stop")
        model.accuracy_range = pyo.Constraint(
            expr=(model.low, model.accuracy, model.high), doc="the range that the lines hold on"
        )

        @model.Constraint(model.lines, doc="[6] quality lies under each tangent or chord")
        def envelope(model: Model, j: int) -> Expression:
            return model.quality - model.slope[j] * model.accuracy <= model.intercept[j]

        self.model = model
        self.integer = any(each.is_integer() for each in model.component_data_objects(pyo.Var))
        self._lines = list(zip(model.slope.values(), model.intercept.values(), strict=True))

    def pose(self, prices: Sequence[float], payoff: Bilinear, attack: Floats | None) -> bool:
        """The attack is the attacked set, as zeros and ones."""
        self.model.price.value = prices[0]
        if attack is not None:
            for parameter, value in zip(self.model.attacked.values(), attack.tolist(), strict=True):
                parameter.value = value
        return True

    def relax(self, envelopes: Sequence[Envelope], box: Box | None) -> None:
        (envelope,) = envelopes
        self.model.low.value, self.model.high.value = envelope.low, envelope.high
        numbers = zip(*(each.tolist() for each in envelope.lines(LINES)), strict=True)
        for (slope, intercept), line in zip(self._lines, numbers, strict=True):
            slope.value, intercept.value = line

    def point(self) -> Floats:
        signal, own = (
            np.array([each.value or 0.0 for each in variables])
            for variables in (self.model.signal.values(), self._own)
        )
        return point_of(self._compiled, signal, own)


def exact(model: Model, stage: Stage) -> Model:
    """The sigmoid itself, for reading and for nonlinear solvers."""
    sigmoid_parameters(model, stage)

    @model.Constraint(doc="[6] quality is the sigmoid of accuracy; the maximum makes this tight")
    def sigmoid(model: Model) -> Expression:
        exponent = -model.steepness * (model.accuracy - model.threshold)
        return model.quality <= 1 / (1 + pyo.exp(exponent))

    return model


def piecewise(model: Model, stage: Stage) -> Model:
    """The curve as linear pieces, for the formats that hold nothing else."""
    knots = close_knots(stage.quality, 0.0, 1.0)
    add_pieces(model, stage.quality, model.accuracy, model.quality, knots)
    return model


def sigmoid_parameters(model: Model, stage: Stage) -> None:
    if "quality" in stage.extensions:
        raise InputError("A quality curve given as Python code has no algebraic form.")
    model.steepness = pyo.Param(
        initialize=stage.steepness, mutable=True, doc="θ: the steepness of the sigmoid"
    )
    model.threshold = pyo.Param(
        initialize=stage.threshold, mutable=True, doc="η: the accuracy that half satisfies"
    )


def with_constraints(model: Model, compiled: Compiled) -> Model:
    """For a model that people will read: the user's constraints as written, where they can be."""
    given = compiled.stage.constraints
    written = [each for each in given if isinstance(each, Constraint) and each.pyomo]
    if compiled.own is not None and len(written) < len(given):
        _with_own_rows(model, compiled.own)
        return model
    for constraint in written:
        before = {id(each) for each in model.component_objects(pyo.Constraint)}
        apply_in_pyomo(model, constraint)
        for component in model.component_objects(pyo.Constraint):
            if id(component) not in before:
                component.doc = component.doc or constraint.name
    return model


def _with_own_rows(model: Model, own: Polytope) -> list[Component]:
    """Add the user's constraints as they were read, and return the user's own variables."""
    variables = [*model.release.values(), model.accuracy, model.leak]
    first = len(variables)
    if len(own) > first:
        model.own = pyo.Var(range(1, len(own) - first + 1), doc="v: your own variables")
        variables += model.own.values()
    for variable, read in zip(variables[first:], own.variables[first:], strict=True):
        variable.domain = pyo.Integers if read.integer else pyo.Reals
        variable.bounds = (as_bound(read.lower), as_bound(read.upper))
    model.own_rows = pyo.ConstraintList(doc="your own constraints")
    for _, terms, floor, ceiling in own.rows:
        body = sum(factor * variables[at] for at, factor in (terms or {first - 1: 0.0}).items())
        model.own_rows.add(relation(as_bound(floor), body, as_bound(ceiling)))
    return variables[first:]
