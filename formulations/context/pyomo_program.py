"""A hand-written Pyomo model as a program that the search can run."""

from collections.abc import Sequence

import numpy as np
import pyomo.environ as pyo

from privgame.formulations.context.forms import LINES, point_of
from privgame.formulations.context.pyomo_restrictions import with_own_rows
from privgame.formulations.maxmin.envelope import Envelope
from privgame.formulations.maxmin.linear import Box, Program
from privgame.formulations.maxmin.pyomo_model import Expression, Model
from privgame.models.checks import Floats
from privgame.models.context.compiler import Compiled
from privgame.models.maxmin.form import Bilinear


class PyomoProgram(Program):
    """The model with q under an envelope, whose lines and range are parameters."""

    lines = LINES

    def __init__(self, model: Model, compiled: Compiled) -> None:
        self._compiled = compiled
        self._own = [] if compiled.own is None else with_own_rows(model, compiled.own)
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
