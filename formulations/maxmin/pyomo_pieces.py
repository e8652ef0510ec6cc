"""A curve as linear pieces, in a program that another solver will run."""

import numpy as np
import pyomo.environ as pyo

from privgame.formulations.maxmin.pyomo_model import Component, Expression, Model
from privgame.models.checks import Floats
from privgame.models.maxmin.terms.function import Univariate

PIECEWISE_ERROR = 2e-5


def add_pieces(
    block: Model,
    curve: Univariate,
    argument: Component,
    height: Expression,
    knots: Floats,
    wanted: bool = True,
) -> None:
    """Tie `height` to the curve's chords between the knots, at `argument`.

    The pieces are filled from the left. Above the inflection the steeper ones come first, so a
    maximiser keeps the order unasked. Only the pieces below it need a binary each, and none do
    if the height of a convex curve is not `wanted`.
    """
    low = float(knots[0])
    # Readers warn of a coefficient under 1e-9, and what rounding drops is far below the error.
    heights = curve.values(knots)
    rises = np.diff(heights.round(8) if len(knots) > 3 else heights).tolist()
    widths = np.diff(knots).tolist()
    convex = int(np.count_nonzero(knots[1:-1] <= curve.turn)) * wanted
    block.pieces = pyo.RangeSet(0, len(widths) - 1, doc="J: the pieces of the curve")
    block.convex_pieces = pyo.Set(initialize=range(convex), doc="B: those below the inflection")
    block.filled = pyo.Var(block.pieces, bounds=(0, 1), doc="δ: how much of each piece is used")
    block.full = pyo.Var(block.convex_pieces, domain=pyo.Binary, doc="e: 1 if a piece is used up")

    @block.Constraint(doc="the argument along the pieces")
    def piecewise_argument(block: Model) -> Expression:
        return argument == low + sum(widths[j] * block.filled[j] for j in block.pieces)

    @block.Constraint(doc="the curve along the pieces")
    def piecewise_quality(block: Model) -> Expression:
        return height == curve.at(low) + sum(rises[j] * block.filled[j] for j in block.pieces)

    @block.Constraint(block.convex_pieces, doc="a piece counts as used up only if it is")
    def used_up(block: Model, j: int) -> Expression:
        return block.full[j] <= block.filled[j]

    @block.Constraint(block.pieces, doc="a piece starts once the convex ones before it are used up")
    def in_order(block: Model, j: int) -> Expression:
        before = min(j, convex) - 1
        return block.filled[j] <= block.full[before] if before >= 0 else pyo.Constraint.Skip


def close_knots(curve: Univariate, low: float, high: float) -> Floats:
    """Halve pieces until each chord is within `PIECEWISE_ERROR` of the curve.

    On a convex or concave piece the largest error is at most twice the error at the middle.
    """
    if high - low < 1e-9:
        return np.array([low])
    inside = low + 1e-9 < curve.turn < high - 1e-9
    knots = np.array([low, *[curve.turn] * inside, high])
    for _ in range(200):
        values, middles = curve.values(knots), (knots[:-1] + knots[1:]) / 2
        errors = np.abs(curve.values(middles) - (values[:-1] + values[1:]) / 2)
        if errors.max() <= PIECEWISE_ERROR / 2:
            break
        knots = np.union1d(knots, middles[errors > PIECEWISE_ERROR / 2])
    return knots
