"""A column of times as microseconds since 1970, in every reading that its text allows."""

import datetime
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd

from privgame.inputs.table import SHEET_ERRORS, Column, Vocabulary, cleaned, texts
from privgame.inputs.time_shapes import DATE_ORDERS, Shape, Span, parse_shape
from privgame.models.checks import Floats, Integers, one_of
from privgame.models.errors import InputError

SECOND = 1_000_000
DAY = 86_400 * SECOND

TimesByOrder = dict[str | None, Floats]
"""The times by each date order that fits them all, or under None if no order matters."""

_AS_SHAPE = str.maketrans(
    "012345678ABCDEFGHIJKLMNOPQRSTUVWXYZ", "9" * 9 + "abcdefghijklmnopqrstuvwxyz"
)
_ABSENT = {"", "na", "n/a", "nan", "nat", "null", "none", "?", "-", "\\n"}
_ABSENT |= {error.translate(_AS_SHAPE) for error in SHEET_ERRORS}
_ISO = re.compile(r"9999-99-99([t ]99:99(:99(\.9{1,6})?)?(z|[-+]99:?99)?)?")
_NUMBER = re.compile(r"[-+]?(9+[.,]?9*|\.9+)(e[-+]?9+)?")
_GROUPED = re.compile(r"9{1,3}([,.'\s])999(?:(?:\1)999)+")
_UNITS = {"seconds": 1e6, "milliseconds": 1e3, "microseconds": 1.0, "nanoseconds": 1e-3}
_PLAUSIBLE = (3e14, 4.2e15)  # 1980 to 2100
SERIAL_DAYS = (25_569, 73_050)  # 1970 to 2100, as spreadsheets count


class TimeKind(StrEnum):
    """What the cells of a column could be."""

    DATES = "dates"
    CLOCK = "times of day"
    MOMENTS = "times"


def duration(flag: str, value: str | datetime.timedelta) -> int:
    """Microseconds, from a timedelta or from text such as `30min` or `1h 30min`."""
    seconds = value.total_seconds() if isinstance(value, datetime.timedelta) else 0.0
    if re.fullmatch(r"(\s*[0-9]*\.?[0-9]+\s*[a-z]+){1,5}\s*", text := str(value).lower()[:80]):
        text = re.sub(r"(?<=sec|min)s|(?<=hr)s|(?<=w)eeks?", "", text)
        with suppress(ValueError, OverflowError):
            span = pd.Timedelta(re.sub(r"[dw](?![a-z])(?<!nd)", lambda unit: unit[0].upper(), text))
            seconds = span.total_seconds()
    if not 1e-3 <= seconds <= 3.2e9:
        raise InputError(
            f"{flag} must be a length of time with its unit, such as 90s, 30min, 6h or 1d, "
            f"from a millisecond to a century, not {value!r:.60}."
        )
    return round(seconds * SECOND)


def check_date_order(order: str | None) -> None:
    if order is not None:
        one_of("date order", order, DATE_ORDERS)


def common_orders(source: str, columns: Iterable[Mapping[str | None, object]]) -> list[str | None]:
    """The date orders that fit each of several columns."""
    orders = [each.keys() for each in columns if None not in each]
    if not orders:
        return [None]
    if common := [order for order in orders[0] if all(order in each for each in orders)]:
        return common
    raise InputError(f"{source} has dates in different orders. Write them all alike.")


def time_kind(cells: Sequence[str]) -> TimeKind | None:
    """Whether some cells are times, judged by reading them. Small numbers are not."""
    if not cells or not any(re.search("[0-9]", cell) for cell in cells):
        return None
    column = TimeColumn(str, None)
    try:
        column.add(cells, np.arange(len(cells)))
        times = next(iter(column.finish().values()))
    except InputError:
        return None
    if "time of day" in column.kinds or not column.kinds:
        return TimeKind.CLOCK if column.kinds else None
    if "number" in column.kinds and not _PLAUSIBLE[0] < np.nanmin(times) < _PLAUSIBLE[1]:
        return None
    return TimeKind.DATES if are_dates(times) else TimeKind.MOMENTS


def is_absent(cell: str) -> bool:
    return cleaned(cell.translate(_AS_SHAPE)) in _ABSENT


def are_dates(times: Floats) -> bool:
    """Whether times are all at midnight. The first few usually settle it."""
    return not any((part % DAY > 0).any() for part in (times[:1000], times))


class TimeColumn:
    """Takes cells a chunk at a time. An absent time is NaN."""

    def __init__(self, where: Callable[[int], str], date_order: str | None) -> None:
        self.where, self._date_order = where, date_order
        self._parts: dict[str, list[Floats]] = {
            order: [] for order in ([date_order] if date_order else DATE_ORDERS)
        }
        self._refuted = ""
        self._ordered = False
        self.kinds: dict[str, tuple[int, str]] = {}
        """The first line and cell of each kind: number, time of day, local and zoned."""
        self.description = ""
        self.may_be_serial = False

    def add(self, column: Column, lines: Integers) -> None:
        by_order: dict[str, Floats] = {}
        if isinstance(column, pd.Series) and column.dtype.kind in "Miuf":
            is_dated = column.dtype.kind == "M"
            times = _micro(column) if is_dated else column.to_numpy(float, True, np.nan)
            kind = ("zoned" if column.dt.tz else "local") if is_dated else "number"
            for row in np.flatnonzero(~np.isnan(times))[:1]:
                self.kinds.setdefault(kind, (int(lines[row]), str(column.iloc[row])))
        else:
            cells, times = np.array(texts(column), dtype=object), np.full(len(lines), np.nan)
            for shape, rows in _by_shape(texts(column)):
                for order, found in self._read(shape, cells[rows], lines[rows]).items():
                    if order and order not in by_order:
                        by_order[order] = np.full(len(lines), np.nan)
                    (by_order[order] if order else times)[rows] = found
        for order, parts in self._parts.items():
            parts.append(np.fmax(times, by_order[order]) if order in by_order else times)

    def finish(self) -> TimesByOrder:
        kinds = {
            "date" if kind in ("local", "zoned") else kind: at for kind, at in self.kinds.items()
        }
        if len(kinds) > 1:
            (first, (_, one)), (second, (line, other)) = sorted(kinds.items(), key=lambda k: k[1])[
                :2
            ]
            raise InputError(
                f"{self.where(line)}: {other!r} is a {second}, and {one!r} above it is a {first}. "
                "Write all times alike."
            )
        parts, self._parts = self._parts, {}
        if self._ordered:
            return {order: np.concatenate(chunks) for order, chunks in parts.items()}
        times = np.concatenate(parts.popitem()[1])
        return {None: self._from_numbers(times) if "number" in self.kinds else times}

    def _read(self, text: str, cells: np.ndarray, lines: Integers) -> TimesByOrder:
        """The times of one shape. A date order that does not fit them is struck off."""
        first, trimmed = (int(lines[0]), cleaned(cells[0])), cleaned(text)
        if trimmed in _ABSENT:
            return {}
        if len(text) <= 100 and (_NUMBER.fullmatch(trimmed) or _GROUPED.fullmatch(trimmed)):
            self.kinds.setdefault("number", first)
            return {None: _numbers(self.where(first[0]), text, cells)}
        shape = parse_shape(text.rstrip(" \0")) if len(text) <= 100 else None
        if shape is None:
            raise self._not_a_time(*first)
        kind = "local" if shape.zone_hours is None else "zoned"
        self.kinds.setdefault(kind if shape.has_date else "time of day", first)
        if not shape.unordered:
            times = _parsed(cells, "ISO8601") if _ISO.fullmatch(text) else None
            if times is None or np.isnan(times).any():  # pandas refuses 24:00 and a leap second.
                times = _from_parts(shape, shape.spans, cells)
            for bad in np.flatnonzero(np.isnan(times)):
                raise self._not_a_time(lines[bad], cells[bad])
            return {None: times}
        self._ordered = True
        fitting: TimesByOrder = {}
        failures = []
        for order in (each for each in self._parts if self._date_order or each in shape.orders):
            spans = shape.spans | dict(zip(DATE_ORDERS[order], shape.unordered, strict=True))
            if np.isnan(times := _from_parts(shape, spans, cells)).any():
                failures.append((np.isnan(times).argmax(), order))
            else:
                fitting[order] = times
        for bad, order in sorted(failures):
            self._refuted += f" {cleaned(cells[bad])!r} (line {lines[bad]}) is no {order} date."
        if not fitting:
            line = lines[max(failures)[0] if failures else 0]
            raise InputError(f"{self.where(line)}: the dates fit no one order.{self._refuted}")
        self._parts = {order: parts for order, parts in self._parts.items() if order in fitting}
        return fitting

    def _from_numbers(self, numbers: Floats) -> Floats:
        least, most = float(np.nanmin(numbers)), float(np.nanmax(numbers))
        for size, scale in ((8, 1e6), (12, 1e2), (14, 1.0)):
            if least * scale > 1.9e13 and most * scale < 2.2e13:
                digits = np.nan_to_num(numbers).astype(np.int64).astype(str)
                times = _parsed(digits, "%Y%m%d%H%M%S"[: size - 2])
                if np.array_equal(np.isnan(times), numbers % 1 != 0):
                    self.description = "YYYYMMDDhhmmss"[:size]
                    return times
        largest = max(-least, most)
        unit = next((name for name, scale in _UNITS.items() if largest * scale < 1e17), None)
        if unit is None:
            raise InputError(f"{self.where(self.kinds['number'][0])}: {largest:g} is not a time.")
        self.may_be_serial = SERIAL_DAYS[0] < least and most < SERIAL_DAYS[1]
        self.description = f"Unix {unit}" if largest > 1e8 else "numbers"
        if _PLAUSIBLE[0] < least * SECOND < _PLAUSIBLE[1] and unit == "milliseconds":
            self.description = "Unix seconds and milliseconds"
            return np.round(numbers * np.where(numbers * SECOND < _PLAUSIBLE[1], 1e6, 1e3))
        return np.round(np.multiply(numbers, _UNITS[unit], out=numbers), out=numbers)

    def _not_a_time(self, line: int, cell: str) -> InputError:
        return InputError(
            f"{self.where(line)}: {cell!r:.60} is not a time that we can read. Write it as "
            "2024-03-01 08:30:00, or name another column with --time-column or --end-column "
            "(`none` for no column)."
        )


def _by_shape(cells: Sequence[str]) -> Iterable[tuple[str, Integers | slice]]:
    """The rows of each shape. Most columns have only one."""
    shaped = "\n".join(cells).translate(_AS_SHAPE) + "\n"
    first = cells[0].translate(_AS_SHAPE) + "\n"
    if len(first) * len(cells) == len(shaped) and first * len(cells) == shaped:
        return [(first[:-1], slice(None))]
    shapes = Vocabulary(str)
    each = shaped.split("\n")[:-1]
    codes = shapes.encode(
        each if len(each) == len(cells) else [c.translate(_AS_SHAPE) for c in cells]
    )
    return ((shape, np.flatnonzero(codes == code)) for code, shape in enumerate(shapes.labels))


def _numbers(where: str, shape: str, cells: np.ndarray) -> Floats:
    if re.fullmatch(r"\d[.,]?\d{0,5}E\+(09|1\d)", first := cleaned(cells[0])):
        raise InputError(
            f"{where}: a spreadsheet has rounded the time to {first}. "
            "Format the column as a whole number, and save it again."
        )
    if re.fullmatch("[1-9][0-9]{0,2},[0-9]{3}", first):
        raise InputError(
            f"{where}: the comma in the time {first} may mark thousands or a fraction. "
            "Write it with no comma, or with a point."
        )
    if _GROUPED.fullmatch(cleaned(shape)):
        return np.array([float(re.sub(r"\D", "", cell)) for cell in cells])
    if shape.strip("9."):
        return np.array([float(cleaned(cell).replace(",", ".")) for cell in cells])
    return cells.astype(np.float64)


def _from_parts(shape: Shape, spans: dict[str, Span], cells: np.ndarray) -> Floats:
    digits = cells.astype(str).view(np.int32).reshape(len(cells), -1) - ord("0")

    def part(name: str, default: int = 0) -> Integers:
        start, end = spans.get(name, (0, 0))
        own = digits[:, start:end][:, :6]
        places = np.arange(own.shape[1]) + (6 - own.shape[1]) * (name == "fraction")
        number: Integers = own @ 10 ** places[::-1]
        return number if name in spans else number + default

    year, month, day = part("year", 1970), part("month", shape.month or 1), part("day", 1)
    if "year" in spans and spans["year"][1] - spans["year"][0] <= 2:
        year += np.where(year < 69, 2000, 1900)  # the rule of POSIX
    codes, dates = pd.factorize(10_000 * year + 100 * month + day)
    midnights = _parsed(np.strings.zfill(dates.astype(str), 8), "%Y%m%d")[codes]
    hour, minute, second = part("hour"), part("minute"), part("second")
    if shape.half:
        hour = np.where(hour > 12, hour, hour % 12 + (12 if shape.half == "p" else 0))
    clock = 3600 * hour + 60 * minute + second
    valid = (month <= 12) & (day <= 31) & (minute < 60) & (second <= 60) & (clock <= 86_400)
    ahead = shape.sign * (60 * part("zone_hour") + part("zone_minute")) + 60 * (
        shape.zone_hours or 0
    )
    return np.where(valid, midnights + (clock - 60 * ahead) * SECOND + part("fraction"), np.nan)


def _parsed(cells: np.ndarray, pattern: str) -> Floats:
    return _micro(pd.to_datetime(cells, format=pattern, utc=True, errors="coerce", cache=False))


def _micro(moments: "pd.Series[Any] | pd.DatetimeIndex") -> Floats:
    index = pd.DatetimeIndex(moments).as_unit("us")
    return np.where(index.isna(), np.nan, index.to_numpy("datetime64[us]").view(np.int64))
