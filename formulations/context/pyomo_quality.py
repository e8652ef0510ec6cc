"""The ways to tie the quality q to σ(g), equation [6], in a model from `pyomo_games`."""

import numpy as np
import pyomo.environ as pyo

from privgame.formulations.maxmin.pyomo_model import Expression, Model
from privgame.models.checks import Floats
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError
from privgame.models.maxmin.curves import Quality, Sigmoid

PIECEWISE_ERROR = 2e-5


def exact(model: Model, stage: Stage) -> Model:
    """The sigmoid itself, for reading and for nonlinear solvers."""
    _sigmoid_parameters(model, stage)

    @model.Constraint(doc="[6] quality is the sigmoid of accuracy; the maximum makes this tight")
    def sigmoid(model: Model) -> Expression:
        exponent = -model.steepness * (model.accuracy - model.threshold)
        return model.quality <= 1 / (1 + pyo.exp(exponent))

    return model


def piecewise(model: Model, stage: Stage) -> Model:
    """The curve as pieces within `PIECEWISE_ERROR`, filled from the left.

    Above the inflection the steeper pieces come first, so a maximiser keeps the order unasked.
    Only the pieces below it need a binary each.
    """
    knots = _knots(stage.quality)
    # Readers warn of a coefficient under 1e-9, and what rounding drops is far below the error.
    widths, rises = np.diff(knots).tolist(), np.diff(stage.quality.values(knots).round(8)).tolist()
    convex = int(np.count_nonzero(knots[1:-1] <= stage.quality.inflection))
    model.pieces = pyo.RangeSet(0, len(widths) - 1, doc="J: the pieces of the curve")
    model.convex_pieces = pyo.Set(initialize=range(convex), doc="B: those below the inflection")
    model.filled = pyo.Var(model.pieces, bounds=(0, 1), doc="δ: how much of each piece is used")
    model.full = pyo.Var(model.convex_pieces, domain=pyo.Binary, doc="e: 1 if a piece is used up")

    @model.Constraint(doc="accuracy along the pieces")
    def piecewise_accuracy(model: Model) -> Expression:
        return model.accuracy == sum(widths[j] * model.filled[j] for j in model.pieces)

    @model.Constraint(doc="[6] quality along the pieces")
    def piecewise_quality(model: Model) -> Expression:
        gained = sum(rises[j] * model.filled[j] for j in model.pieces)
        return model.quality == stage.quality.at(0.0) + gained

    @model.Constraint(model.convex_pieces, doc="a piece counts as used up only if it is")
    def used_up(model: Model, j: int) -> Expression:
        return model.full[j] <= model.filled[j]

    @model.Constraint(model.pieces, doc="a piece starts once the convex ones before it are used up")
    def in_order(model: Model, j: int) -> Expression:
        before = min(j, convex) - 1
        return model.filled[j] <= model.full[before] if before >= 0 else pyo.Constraint.Skip

    return model


def _sigmoid_parameters(model: Model, stage: Stage) -> None:
    if not isinstance(stage.quality, Sigmoid):
        raise InputError("A quality curve given as Python code has no algebraic form.")
    model.steepness = pyo.Param(initialize=stage.steepness, doc="θ: the steepness of the sigmoid")
    model.threshold = pyo.Param(
        initialize=stage.threshold, doc="η: the accuracy that half satisfies"
    )


def _knots(quality: Quality) -> Floats:
    """Halve pieces until each chord is close to the curve.

    On a convex or concave piece the largest error is at most twice the error at the middle.
    """
    knots = np.unique([0.0, quality.inflection, 1.0])
    for _ in range(50):
        values, middles = quality.values(knots), (knots[:-1] + knots[1:]) / 2
        errors = np.abs(quality.values(middles) - (values[:-1] + values[1:]) / 2)
        if errors.max() <= PIECEWISE_ERROR / 2:
            break
        knots = np.union1d(knots, middles[errors > PIECEWISE_ERROR / 2])
    return knots
