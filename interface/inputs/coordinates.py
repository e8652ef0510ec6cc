"""Latitudes and longitudes as people write them, and the usual names of their columns."""

import math
import re
from collections.abc import Iterable

import numpy as np

from privgame.inputs.table import AS_NUMBER
from privgame.models.checks import Floats

_OF_A_FIX = ("", "double ", "location ", "gps ", "position ")  # as in AWARE's `double_latitude`

LATITUDES = tuple(
    start + name for start in _OF_A_FIX for name in ("latitude", "lat", "latitude n/s")
)
LONGITUDES = tuple(
    start + name
    for start in _OF_A_FIX
    for name in ("longitude", "lon", "lng", "long", "longitude e/w")
)
ACCURACIES = tuple(
    start + name for start in _OF_A_FIX for name in ("accuracy", "acc", "horizontal accuracy")
)

_PART = r"(\d{1,3}(?:\.\d*)?)"
_SPELLED = re.compile(
    rf"([-+NSEW]?) ?{_PART}(?: ?[°º](?: ?{_PART} ?['′’](?: ?{_PART} ?(?:[\"″”]|''))?)?)? ?([NSEW]?)"
)


def coordinates(cells: Iterable[object]) -> Floats:
    try:
        numbers = np.array(cells, dtype=np.float64)
    except (ValueError, TypeError, OverflowError):
        return np.array([*map(coordinate, cells)])
    return np.where(np.isfinite(numbers), numbers, np.nan)


def coordinate(cell: object) -> float:
    """Degrees from `-33.9`, `-33,9`, `33.9S` or `33°54'S`, and NaN from anything else."""
    text = str(cell).translate(AS_NUMBER)
    try:
        return value if math.isfinite(value := float(text)) else math.nan
    except ValueError:
        spelled = _SPELLED.fullmatch(text.strip().upper())
    if not spelled or (spelled[1] and spelled[5]):
        return math.nan
    size = sum(float(part or 0) / 60**at for at, part in enumerate(spelled.group(2, 3, 4)))
    return -size if spelled[1] + spelled[5] in ("-", "S", "W") else size
