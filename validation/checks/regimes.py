"""Finding where a function of one number jumps or has a kink, from its values alone."""

from collections.abc import Callable

import numpy as np

from privgame.models.checks import Floats

_NOISE = 1e-9


def changes(
    function: Callable[[float], float], grid: list[float], most: int, width: float
) -> list[float]:
    """The sharpest changes along an even grid, to within `width`. `function` should be cached."""
    values = np.array([*map(function, grid)])
    if not np.isfinite(values).any():
        return []
    # How unlike a cubic the values are. A smooth bend is as rough next door, and a change is not.
    sizes = np.pad(np.nan_to_num(np.abs(np.diff(values, 4))), 2)
    # One change makes four places rough, so two close together stand out only among many places.
    usual = np.minimum(_median_around(sizes, 7), _median_around(sizes, 15))
    sizes *= sizes > np.maximum(3 * usual, _NOISE * np.nanmax(np.abs(values)))
    found: list[float] = []
    while len(found) < most and sizes.any():
        place = int(sizes.argmax())
        sizes[max(place - 3, 0) : place + 4] = 0.0
        five = grid[place - 2 : place + 3]
        while five[-1] - five[0] > width:  # Halve the bracket around the sharpest bend.
            start = np.nan_to_num(np.abs(np.diff([*map(function, five)], 2))).argmax()
            low, middle, high = five[start : start + 3]
            five = [low, (low + middle) / 2, middle, (middle + high) / 2, high]
        found.append(five[2])
    return found


def _median_around(sizes: Floats, reach: int) -> Floats:
    padded = np.pad(sizes, reach, "reflect")
    return np.median(np.lib.stride_tricks.sliding_window_view(padded, 2 * reach + 1), axis=1)
