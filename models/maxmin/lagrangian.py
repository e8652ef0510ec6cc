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

_ROUNDING = 2e-15


class SigmoidTerm(NamedTuple):
    name: str
    weight: float
    curve: Quality


def sigmoids(form: StandardForm) -> Sequence[SigmoidTerm]:
    """The terms of a form whose only curves are the user's sigmoids, as the linear search takes."""
    return cast(Sequence[SigmoidTerm], form.terms)


def lagrangian(
    form: StandardForm, payoff: Bilinear, given: Multipliers, lower: Floats, upper: Floats
) -> tuple[float, Floats]:
    """The bound without `most_of_curves`, and what each variable earns once everything is priced.

    It is for points within these bounds. The attacks must be feasible, and the rows `usable`.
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
    return sum(parts) + _ROUNDING * sum(map(abs, parts)), gains


def most_of_curves(form: StandardForm, slopes: Floats, ranges: Sequence[Range]) -> float:
    """The sum of the maxima of w·σ(u) − λ·u, each of which is at an end or at the one peak."""
    total = 0.0
    for term, slope, (low, high) in zip(sigmoids(form), slopes.tolist(), ranges, strict=True):
        rate = slope / term.weight
        peak = min(max(term.curve.peak(rate), low), high)
        most = max(term.curve.at(u) - rate * u for u in (low, peak, high))
        total += term.weight * most + _ROUNDING * abs(slope) * max(-low, high)
    return total
