"""Finding where a function of one number jumps or has a kink, from its values alone."""

from collections.abc import Callable

import numpy as np

from privgame.models.checks import Floats

_NOISE = 1e-9


def rough_places(values: Floats, most: int) -> list[int]:
    """The places, in evenly spaced values, near which they are least like a cubic."""
    if len(values) < 5 or not np.isfinite(values).any():
        return []
    sizes = np.pad(np.nan_to_num(np.abs(np.diff(values, 4))), 2)
    # A smooth bend is as rough next door, and a change of regime is not.
    around = np.lib.stride_tricks.sliding_window_view(np.pad(sizes, 7, "reflect"), 15)
    standing = sizes * (sizes > 3 * np.median(around, axis=1))
    standing[sizes <= _NOISE * np.nanmax(np.abs(values))] = 0.0
    found: list[int] = []
    while len(found) < most and standing.any():
        found.append(place := int(standing.argmax()))
        standing[max(place - 3, 0) : place + 4] = 0.0
    return found


def narrowed(function: Callable[[float], float], low: float, high: float, width: float) -> float:
    """Halve a bracket down to `width`, each time around the sharpest bend of five points."""
    values = [function(each) for each in (low, (low + high) / 2, high)]
    while high - low > width:
        step = (high - low) / 4
        five = [values[0], function(low + step), values[1], function(high - step), values[2]]
        start = int(np.nan_to_num(np.abs(np.diff(five, 2))).argmax())
        low, high, values = low + start * step, low + (start + 2) * step, five[start : start + 3]
    return (low + high) / 2
