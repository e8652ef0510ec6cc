"""The bound that any multipliers give, as `certificate` describes it, in floating point.

It is computed from the form itself. So it holds whatever a back end's tolerances were, and even if
the program that the multipliers came from was built wrongly.
"""

from collections.abc import Sequence

import numpy as np

from privgame.models.checks import Floats
from privgame.models.maxmin.certificate import Multipliers
from privgame.models.maxmin.curves import most_above_line
from privgame.models.maxmin.form import Bilinear, Range, StandardForm

_ROUNDING = 2e-15


def lagrangian(
    form: StandardForm,
    payoff: Bilinear,
    given: Multipliers,
    ranges: Sequence[Range],
    lower: Floats,
    upper: Floats,
) -> float:
    """For points within `lower` and `upper` whose arguments are in `ranges`.

    The attacks must be feasible, and each row's multiplier must be for a side that it has.
    """
    user, parts, size = form.user, [], 0.0
    gains = form.arguments.left(given.slopes)
    if given.attack is not None:
        constant, against = payoff.against(given.attack)
        parts.append(constant)
        gains += against
    for (_, weight, curve), slope, offset, (low, high) in zip(
        form.terms, given.slopes.tolist(), form.offsets.tolist(), ranges, strict=True
    ):
        if given.attack is None:
            parts.append(max(-slope * low, -slope * high))
        else:
            parts.append(weight * most_above_line(curve, slope / weight, low, high))
        parts.append(slope * offset)
        size += abs(slope) * max(-low, high)
    if len(given.rows):
        sides = np.where(given.rows > 0, user.row_upper, user.row_lower)
        used = given.rows != 0
        parts += (given.rows[used] * sides[used]).tolist()
        gains -= user.matrix.left(given.rows)
    for row, (weight, attack) in zip(form.robust_rows, given.robust, strict=True):
        constant, against = row.slack.against(attack)
        parts.append(weight * constant)
        gains += weight * against
    most = np.maximum(gains * lower, gains * upper)
    size += sum(map(abs, parts)) + float(np.abs(most).sum())
    return sum(parts) + float(most.sum()) + _ROUNDING * size
