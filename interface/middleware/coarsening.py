"""One reading at a granularity x between 0 and 1.

    coordinates   the centre of a grid cell: one degree, halved ⌊14x⌋ times
    number        the centre of a bin: the span between two powers of 2, halved ⌊7x⌋ times
    names         the first ⌊nx⌋ of n

Halving makes the grids nest, so two releases of one reading say no more than the finer does alone.
A reading keeps its form: text stays text, and a list a list.
"""

import math
import re
from collections.abc import Mapping
from functools import lru_cache
from numbers import Real

import numpy as np

from privgame.middleware.names import is_clearly_names, mentions, names_in, unbracketed
from privgame.middleware.positions import axes, plain_position
from privgame.models.errors import InputError

COORDINATES, NUMBER, NAMES = KINDS = ("coordinates", "number", "names")

_HALVINGS = {COORDINATES: 14, NUMBER: 7}
_KIND_BY_NAME = {
    COORDINATES: re.compile(r"gps|gnss|location|position|coord(inate)?s?"),
    NAMES: re.compile(r"(wi.?fi|wlan|bluetooth|ble|bt|b?ssids?)(.?(names|scan|list))?"),
}
_ABSENT = ("", "na", "n/a", "nan", "null", "none", "[]")
_NUMERAL = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_PLAIN_POSITION = re.compile(r"(-?[0-9]{1,2}\.[0-9]{1,30}), ?(-?[0-9]{1,3}\.[0-9]{1,30})")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(?:(?P<mark>[,.'\xa0\u202f])\d{3})+(?!(?P=mark))[.,]\d+")


class MalformedError(InputError):
    """A reading is not of its sensor's kind. The message never quotes it."""


def is_absent(reading: object) -> bool:
    if isinstance(reading, str):
        return reading.strip().lower() in _ABSENT
    if isinstance(reading, list | tuple | Mapping):
        return not reading
    return reading is None or (isinstance(reading, float) and math.isnan(reading))


def kind_by_name(sensor: str) -> str | None:
    named = (kind for kind, name in _KIND_BY_NAME.items() if name.fullmatch(sensor.lower()))
    return next(named, None)


def kind_by_form(reading: object) -> str:
    values = _values(plain_position(reading), NUMBER)
    if values is not None:
        return COORDINATES if _is_position(values) else NUMBER
    if not isinstance(reading, str) or is_clearly_names(reading):
        return NAMES
    raise MalformedError("has no clear kind")


def position_in(reading: object) -> list[float] | None:
    """The latitude and the longitude, if the reading is a position."""
    if isinstance(reading, str) and (plain := _PLAIN_POSITION.fullmatch(reading)):
        values: list[float] | None = [float(plain[1]), float(plain[2])]
    else:
        values = _values(plain_position(reading), COORDINATES)
    return values if values and _is_position(values) else None


def coarsen(
    reading: object,
    kind: str,
    granularity: float,
    scale: float | None = None,
    secrets: re.Pattern[str] | None = None,
) -> object:
    """None at granularity 0, and the reading itself at 1, but for names that hold `secrets`.

    `scale` is the widest cell or bin.
    """
    if isinstance(reading, np.ndarray):
        reading = reading.tolist()
    if kind == NAMES:
        is_short = isinstance(reading, str) and len(reading) < 1_000
        return (_cut_again if is_short else _cut)(reading, granularity, secrets)
    values = position_in(reading) if kind == COORDINATES else _values(reading, kind)
    if values is None:
        raise MalformedError("is not a number" if kind == NUMBER else "is not a position")
    if granularity == 0:
        return None
    if kind == COORDINATES and not (
        isinstance(reading, str) and _PLAIN_POSITION.fullmatch(reading)
    ):
        reading = plain_position(reading)
    if granularity == 1:
        # A fix may carry more than its position, and the policy speaks of nothing more.
        return (
            {key: reading[key] for key in axes(reading)}
            if isinstance(reading, Mapping)
            else reading
        )
    halvings = _share(_HALVINGS[kind], granularity)
    if kind == NUMBER:
        return _refilled(reading, [_binned(value, scale, halvings) for value in values])
    width = math.ldexp(scale or 1.0, -halvings)
    cells = (_cell(value, width, edge) for value, edge in zip(values, (90, 180), strict=True))
    return _refilled(reading, list(cells))


def _share(count: int, granularity: float) -> int:
    return math.floor(count * granularity + 1e-9)  # 0.3 of 10 is 3, whatever the rounding.


def _binned(value: float, scale: float | None, halvings: int) -> float:
    if scale is not None:
        width = math.ldexp(scale, -halvings)
        return (value // width + 0.5) * width
    mantissa, exponent = math.frexp(abs(value))
    bins = 2 ** (halvings + 1)
    centre = math.ldexp((math.floor(mantissa * bins) + 0.5) / bins, exponent)
    return math.copysign(centre, value) if value else 0.0


def _cell(value: float, width: float, edge: float) -> float:
    """The centre of a cell. The pole and the date line belong to the cell before them."""
    low = min(value, math.nextafter(edge, 0)) // width * width
    return (max(low, -edge) + min(low + width, edge)) / 2


def _is_position(values: list[float]) -> bool:
    return len(values) == 2 and abs(values[0]) <= 90 and abs(values[1]) <= 180


def _values(reading: object, kind: str) -> list[float] | None:
    """The numbers in a reading, or None if anything else is in it."""
    if isinstance(reading, Mapping):
        parts = [reading[key] for key in axes(reading)]
    elif isinstance(reading, str):
        parts = _numerals(reading, kind)
    else:
        parts = list(reading) if isinstance(reading, list | tuple | np.ndarray) else [reading]
    if not parts or not all(map(_is_numeral, parts)):
        return None
    try:
        values = [
            float(each.replace(",", ".") if isinstance(each, str) else each) for each in parts
        ]
    except OverflowError:
        return None
    return values if all(abs(value) < 1e200 for value in values) else None


def _numerals(text: str, kind: str) -> list[str]:
    """Split text into numbers, where a comma may separate them, or mark decimals or thousands."""
    opening, inner, _ = unbracketed(text.replace("−", "-"))
    inner = inner.strip()
    if kind == NUMBER and not opening and (grouped := _GROUPED.fullmatch(inner)):
        return [inner.replace(grouped["mark"], "")]
    parts = re.split(r"\s*[;|]\s*|\s+", inner)
    is_pair = len(parts) == 1 and (kind == COORDINATES or bool(opening))
    if is_pair or "." in inner or ", " in inner or not all(map(_is_numeral, parts)):
        return re.split(r"\s*[;,|]\s*|\s+", inner)
    return parts


def _is_numeral(part: object) -> bool:
    if isinstance(part, str):
        return len(part) < 100 and bool(_NUMERAL.fullmatch(part))
    return isinstance(part, Real) and not isinstance(part, bool)


def _refilled(reading: object, values: list[float]) -> object:
    if isinstance(reading, Mapping):
        return dict(zip(axes(reading), values, strict=True))
    if isinstance(reading, str):
        opening, _, closing = unbracketed(reading)
        return opening + ",".join(f"{value:.10g}" for value in values) + closing
    if isinstance(reading, list | tuple):
        return values if isinstance(reading, list) else tuple(values)
    return values[0]


def _cut(reading: object, granularity: float, secrets: re.Pattern[str] | None) -> object:
    if (listing := names_in(reading)) is None:
        raise MalformedError("is not a list of names")
    names, rebuilt = listing
    kept = names[: _share(len(names), granularity)]
    if secrets and mentions(secrets, reading):
        kept = [name for name in kept if not mentions(secrets, name)]
    return rebuilt(kept) if kept else None


_cut_again = lru_cache(maxsize=1_024)(_cut)  # A phone that stays put scans the same names.
