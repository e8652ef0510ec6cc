"""The bound that any multipliers give, as `certificate` describes it, in floating point.

It is computed from the form itself. So it holds whatever a back end's tolerances were, and even if
the program that the multipliers came from was built wrongly.
"""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from privgame.models.checks import Floats
from privgame.models.maxmin.certificate import Multipliers
from privgame.models.maxmin.curves import Quality
from privgame.models.maxmin.form import Bilinear, Range, StandardForm
from privgame.models.maxmin.profile import most_above_line

_ROUNDING = 2e-15


class SigmoidTerm(NamedTuple):
    name: str
    weight: float
    curve: Quality


def sigmoids(form: StandardForm) -> Sequence[SigmoidTerm]:
    """The terms of a form whose only curves are the user's sigmoids, as the linear search takes."""
    return cast(Sequence[SigmoidTerm], form.terms)


class Lagrangian(NamedTuple):
    """The bound is `rest` and, for each curve, the maximum of w·σ(u) − λ·u on its range."""

    rest: float
    gains: Floats
    """What each of the user's variables earns, once everything is priced."""


def lagrangian(
    form: StandardForm, payoff: Bilinear, given: Multipliers, lower: Floats, upper: Floats
) -> Lagrangian:
    """For points within these bounds.

    The attacks must be feasible, and each row's multiplier must be for a side that it has.
    """
    user, parts = form.user, (given.slopes * form.offsets).tolist()
    gains = form.arguments.left(given.slopes)
    if len(given.rows):
        sides = np.where(given.rows > 0, user.row_upper, user.row_lower)
        used = given.rows != 0
        parts += (given.rows[used] * sides[used]).tolist()
        gains -= user.matrix.left(given.rows)
    assert given.attack is not None  # A ray shows infeasibility, and bounds no payoff.
    constant, against = payoff.against(given.attack)
    parts.append(constant)
    gains += against
    for row, (weight, attack) in zip(form.robust_rows, given.robust, strict=True):
        constant, against = row.slack.against(attack)
        parts.append(weight * constant)
        gains += weight * against
    parts += np.maximum(gains * lower, gains * upper).tolist()
    return Lagrangian(sum(parts) + _ROUNDING * sum(map(abs, parts)), gains)


def most_of_curves(form: StandardForm, slopes: Floats, ranges: Sequence[Range]) -> float:
    return sum(
        weight * most_above_line(curve, slope / weight, low, high)
        + _ROUNDING * abs(slope) * max(-low, high)
        for (_, weight, curve), slope, (low, high) in zip(
            sigmoids(form), slopes.tolist(), ranges, strict=True
        )
    )
