"""The sensors, and each one's reading at a granularity x between 0 and 1.

    coordinates   the centre of a grid cell: one degree, halved ⌊14x⌋ times
    number        the centre of a bin: the span between two powers of 2, halved ⌊7x⌋ times
    names         the first ⌊nx⌋ of n

Halving makes the grids nest, so two releases of one reading say no more than the finer does alone.
A reading keeps its form: text stays text, and a list a list.
"""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import product
from numbers import Real
from typing import Any

import numpy as np

from privgame.inputs.coordinates import LATITUDES, LONGITUDES, coordinate
from privgame.inputs.table import name_key
from privgame.middleware import DoubtError, names
from privgame.middleware.positions import AXES, PLAIN_POSITION, axes, plain_position
from privgame.models.checks import label, number, one_of
from privgame.models.errors import no_such

COORDINATES, NUMBER, NAMES = KINDS = ("coordinates", "number", "names")

_HALVINGS = {COORDINATES: 14, NUMBER: 7}
_KIND_BY_NAME = {
    COORDINATES: re.compile(r"gps|gnss|location|position|coord(inate)?s?"),
    NAMES: re.compile(r"(wi.?fi|wlan|bluetooth|ble|bt|b?ssids?)(.?(names|scan|list))?"),
}
_ABSENT = ("", "na", "n/a", "nan", "null", "none", "[]")
_DECIMAL = re.compile(r"-*(\d+\.?\d*|\.\d+)")
_NUMERAL = re.compile(r"(?!.{100})[-+]?([0-9]+[.,]?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}(?:(?P<mark>[,.'\xa0\u202f])\d{3})+(?!(?P=mark))[.,]\d+")


class Sensors:
    """The sensors' kinds and scales. A kind is None until a name or a clear reading shows it.

    If one sensor gives coordinates, a pair of columns for latitude and longitude may stand for it.
    """

    def __init__(
        self,
        sensors: Iterable[str],
        kinds: Mapping[str, str] | None,
        scales: Mapping[str, float] | None = None,
        sensitive: Iterable[str] = (),
    ) -> None:
        self.kinds = {sensor: _kind_by_name(sensor.lower()) for sensor in sensors}
        for name, kind in (kinds or {}).items():
            self.kinds[self._sensor(name)] = one_of("kind", kind, KINDS)
        self._scales = {
            self._sensor(name): number(f"The scale of {name}", scale, 1e-9, 1e18)
            for name, scale in (scales or {}).items()
        }
        self._secrets = names.pattern_of(sensitive)
        self.located = [name for name, kind in self.kinds.items() if kind == COORDINATES]
        self._unknown = [name for name, kind in self.kinds.items() if kind is None]
        taken = set(map(name_key, self.kinds))
        spellings = (*LATITUDES, *LONGITUDES) if self.located else ()
        self.axis_columns = [name for name in spellings if name_key(name) not in taken]
        self._axis_keys = set(self.axis_columns)

    def coarsened(self, readings: Mapping[str, Any], draw: Sequence[float]) -> dict[str, Any]:
        """What is left of each reading. One bad value may mean that the others have slipped."""
        released, kinds = {}, {}
        for (sensor, kind), granularity in zip(self.kinds.items(), draw, strict=True):
            if _is_absent(reading := readings.get(sensor)):
                continue
            try:
                kinds[sensor] = kind = kind or _kind_by_form(reading)
                reading = reading.tolist() if isinstance(reading, np.ndarray) else reading
                if kind == NAMES:
                    value = names.cut(reading, granularity, self._secrets)
                else:
                    value = _rounded(reading, kind, granularity, self._scales.get(sensor))
            except DoubtError as error:
                raise DoubtError(f"the reading of {sensor!r} {error}") from None
            if value is not None:
                released[sensor] = value
        self.kinds.update(kinds)
        return released

    def pair(self, present: Collection[str]) -> list[str]:
        """The two columns that stand for the sensor of coordinates, if it has none of its own."""
        if len(self.located) != 1 or self.located[0] in present:
            return []
        found = [name for name in self.axis_columns if name in present]
        return found if [name in LATITUDES for name in found] == [True, False] else []

    def joined(self, values: Mapping[str, Any], pair: list[str]) -> Mapping[str, Any]:
        parts = [values[name] for name in pair]
        if all(part in ("", None) for part in parts):
            return values
        rest = {**values}
        del rest[pair[0]], rest[pair[1]]
        if not all(isinstance(part, str) for part in parts):
            return rest | {self.located[0]: dict(zip(AXES, parts, strict=True))}
        texts = (part if _DECIMAL.fullmatch(part) else str(coordinate(part)) for part in parts)
        return rest | {self.located[0]: ",".join(texts)}

    def stray_positions(self, readings: Mapping[str, Any]) -> list[Sequence[float] | None]:
        """Positions beside those of the sensors of coordinates, with None for a part of one."""
        found: list[Sequence[float] | None] = []
        for name in self._unknown:
            if position := position_in(readings.get(name)):
                found.append(position)
        north: list[float] = []
        east: list[float] = []
        for name, value in readings.items():
            if (key := str(name).lower()) in self._axis_keys and not _is_absent(value):
                (north if key in LATITUDES else east).append(coordinate(value))
        if north and east:
            return found + [each if _is_position(each) else None for each in product(north, east)]
        return [*found, None] if north or east else found

    def split(self, released: dict[str, Any]) -> dict[str, Any]:
        """What was released, with the position as a latitude and a longitude again."""
        position = position_in(released.pop(self.located[0], None)) or (None, None)
        return dict(zip(AXES, position, strict=True)) | released

    def _sensor(self, name: str) -> str:
        if label(name) not in self.kinds:
            raise no_such("sensor", name, self.kinds)
        return label(name)


def position_in(reading: object) -> list[float] | None:
    """The latitude and the longitude, if the reading is a position."""
    return _values(plain_position(reading), COORDINATES)


def _is_absent(reading: object) -> bool:
    if isinstance(reading, str):
        return reading.strip().lower() in _ABSENT
    if isinstance(reading, list | tuple | Mapping):
        return not reading
    return reading is None or (isinstance(reading, float) and math.isnan(reading))


def _kind_by_name(sensor: str) -> str | None:
    return next((kind for kind, name in _KIND_BY_NAME.items() if name.fullmatch(sensor)), None)


def _kind_by_form(reading: object) -> str:
    if values := _values(plain_position(reading), NUMBER):
        return COORDINATES if _is_position(values) else NUMBER
    if not isinstance(reading, str) or names.is_clearly_names(reading):
        return NAMES
    raise DoubtError("has no clear kind")


def _rounded(reading: object, kind: str, granularity: float, scale: float | None) -> object:
    """None at granularity 0, and the reading itself at 1. `scale` is the widest cell or bin."""
    reading = plain_position(reading) if kind == COORDINATES else reading
    if (values := _values(reading, kind)) is None:
        raise DoubtError("is not a number" if kind == NUMBER else "is not a position")
    if granularity == 0:
        return None
    if granularity == 1:
        # A fix may carry more than its position, and the policy speaks of nothing more.
        return axes(reading) if isinstance(reading, Mapping) else reading
    halvings = names.share(_HALVINGS[kind], granularity)
    if kind == NUMBER:
        return _refilled(reading, [_binned(value, scale, halvings) for value in values])
    width = math.ldexp(scale or 1.0, -halvings)
    return _refilled(reading, [_cell(values[0], width, 90), _cell(values[1], width, 180)])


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


def _is_position(values: Sequence[float]) -> bool:
    return len(values) == 2 and abs(values[0]) <= 90 and abs(values[1]) <= 180


def _values(reading: object, kind: str) -> list[float] | None:
    """The numbers in a reading, or None if anything else is in it, or they are not of the kind."""
    if isinstance(reading, str) and (plain := PLAIN_POSITION.fullmatch(reading)):
        values = [float(plain[1]), float(plain[2])]
        return values if kind == NUMBER or _is_position(values) else None
    parts: Iterable[object]
    if isinstance(reading, Mapping):
        parts = axes(reading).values()
    elif isinstance(reading, str):
        parts = _numerals(reading, kind)
    else:
        parts = reading if isinstance(reading, list | tuple | np.ndarray) else [reading]
    values = list(map(_value, parts))
    is_sound = values and all(abs(value) < 1e200 for value in values)
    return values if is_sound and (kind == NUMBER or _is_position(values)) else None


def _value(part: object) -> float:
    """NaN for what is no number."""
    if isinstance(part, str):
        return float(part.replace(",", ".")) if _NUMERAL.fullmatch(part) else math.nan
    try:
        return float(part) if isinstance(part, Real) and not isinstance(part, bool) else math.nan
    except OverflowError:
        return math.nan


def _numerals(text: str, kind: str) -> list[str]:
    """Split text into numbers, where a comma may separate them, or mark decimals or thousands."""
    opening, inner, _ = names.unbracketed(text.replace("−", "-"))
    inner = inner.strip()
    if kind == NUMBER and not opening and (grouped := _GROUPED.fullmatch(inner)):
        return [inner.replace(grouped["mark"], "")]
    parts = re.split(r"\s*[;|]\s*|\s+", inner)
    is_pair = len(parts) == 1 and (kind == COORDINATES or bool(opening))
    if is_pair or "." in inner or ", " in inner or not all(map(_NUMERAL.fullmatch, parts)):
        return re.split(r"\s*[;,|]\s*|\s+", inner)
    return parts


def _refilled(reading: object, values: list[float]) -> object:
    if isinstance(reading, Mapping):
        return dict(zip(axes(reading), values, strict=True))
    if isinstance(reading, str):
        opening, _, closing = names.unbracketed(reading)
        return opening + ",".join(f"{value:.10g}" for value in values) + closing
    if isinstance(reading, list | tuple):
        return values if isinstance(reading, list) else tuple(values)
    return values[0]
