"""The ways to tie the quality q to σ(g), equation [6], in a model from `pyomo_games`."""

from dataclasses import astuple

import pyomo.environ as pyo

from privgame.formulations.maxmin.pyomo_model import Expression, Model
from privgame.formulations.maxmin.pyomo_pieces import add_pieces, close_knots
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError
from privgame.models.maxmin.terms.sigmoid import Sigmoid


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
    add_pieces(
        model, stage.quality, model.accuracy, model.quality, close_knots(stage.quality, 0.0, 1.0)
    )
    return model


def sigmoid_parameters(model: Model, stage: Stage) -> None:
    if not isinstance(stage.quality, Sigmoid):
        raise InputError("A quality curve given as Python code has no algebraic form.")
    steepness, threshold = astuple(stage.quality)
    model.steepness = pyo.Param(
        initialize=steepness, mutable=True, doc="θ: the steepness of the sigmoid"
    )
    model.threshold = pyo.Param(
        initialize=threshold, mutable=True, doc="η: the accuracy that half satisfies"
    )
