"""A column of times as microseconds since 1970, in every date order that fits all of it."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd

from privgame.inputs import moments
from privgame.inputs.moments import DATE_ORDERS, NO_DATE, PLAUSIBLE, UNIX_UNITS
from privgame.inputs.table import SHEET_ERRORS, Codes, Column, Vocabulary, cleaned, texts
from privgame.models.checks import Floats, Integers
from privgame.models.errors import InputError

SECOND = 1_000_000
DAY = 86_400 * SECOND
SERIAL_DAYS = (25_569, 73_050)  # 1970 to 2100, as spreadsheets count

TimesByOrder = dict[str | None, Floats]
"""The times by each date order that fits them all, or under None if no order matters."""

_DAYS_KEPT = 2**16  # Each user's rows bring the same days again.
_ABSENT = {"", "NA", "N/A", "NAN", "NAT", "NULL", "NONE", "?", "-", "\\N", *SHEET_ERRORS}
_DOUBTFUL_NUMBERS = {
    r"\d[.,]?\d{0,5}E\+(09|1\d)": "a spreadsheet has rounded the time to {}. Format the column as "
    "a whole number, and save it again.",
    r"[1-9]\d{0,2},\d{3}": "the comma in the time {} may mark thousands or a fraction. Write it "
    "with no comma, or with a point.",
}


class TimeKind(StrEnum):
    """What the cells of a column could be."""

    DATES = "dates"
    CLOCK = "times of day"
    MOMENTS = "times"


def duration(flag: str, value: str | timedelta) -> int:
    """Microseconds, from a timedelta or from text such as `30min` or `1h 30min`."""
    seconds = value.total_seconds() if isinstance(value, timedelta) else 0.0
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


def by_order(
    source: str, combine: Callable[[Any], Any], parts: Sequence[Mapping[str | None, Any]]
) -> dict[str | None, Any]:
    """What `combine` makes of several parts, under each date order that fits them all."""
    ordered = [part for part in parts if None not in part] or parts
    orders = [order for order in ordered[0] if all(order in part for part in ordered)]
    if not orders:
        raise InputError(f"{source} has dates in different orders. Write them all alike.")
    return {order: combine([e.get(order, e.get(None)) for e in parts]) for order in orders}


def sampled_times(cells: Sequence[str]) -> tuple[TimeKind | None, Floats]:
    """Whether some cells are times, and their values if they are times or numbers."""
    column = TimeColumn(str, None)
    with suppress(InputError):
        if any(cells):
            column.add(cells, np.arange(len(cells)))
            times = next(iter(column.finish().values()))
            if "time of day" in column.kinds:
                return TimeKind.CLOCK, times
            is_unix = "number" in column.kinds and PLAUSIBLE[0] < np.nanmin(times) < PLAUSIBLE[1]
            if is_unix or column.kinds.keys() - {"number"}:
                return TimeKind.DATES if are_dates(times) else TimeKind.MOMENTS, times
            return None, times
    return None, np.full(len(cells), np.nan)


def is_absent(cell: str) -> bool:
    return cleaned(cell).upper() in _ABSENT


def are_dates(times: Floats) -> bool:
    """Whether times are all at midnight. The first few usually decide it."""
    return not any((part % DAY > 0).any() for part in (times[:1000], times))


class TimeColumn:
    """Takes cells a chunk at a time. An absent time is NaN."""

    def __init__(self, where: Callable[[int], str], date_order: str | None) -> None:
        self.where, self._date_order = where, date_order
        self._parts: list[TimesByOrder] = []
        self._refuted: dict[str, str] = {}
        self._days: dict[str, dict[str | None, tuple[float, float]]] = {}
        self.kinds: dict[str, tuple[int, str]] = {}
        """The first line and cell of each kind: number, time of day, local and zoned."""
        self.zone: str | None = None
        """The name of the time zone, which only a typed column has."""
        self.description = ""
        self.may_be_serial = False

    @property
    def is_dated(self) -> bool:
        """Whether the times are moments in history, and not step numbers or times of day."""
        is_count = self.description == "numbers" and not self.may_be_serial
        return not is_count and "time of day" not in self.kinds

    def add(self, column: Column, lines: Integers) -> Integers:
        """Take in more times, and return how many minutes each is ahead of UTC."""
        if isinstance(column, pd.Series) and column.dtype.kind in "Miuf":
            times, ahead = self._typed(column, lines)
        else:
            times, ahead = self._written(texts(column), lines)
        self._parts.append(times)
        return np.full(len(lines), ahead / (60 * SECOND)).astype(np.int16)

    def finish(self) -> TimesByOrder:
        kinds = {re.sub("local|zoned", "date", kind): at for kind, at in self.kinds.items()}
        if len(kinds) > 1:
            first, second = sorted(kinds, key=kinds.__getitem__)[:2]
            raise InputError(
                f"{self.where(kinds[second][0])}: {kinds[second][1]!r} is a {second}, and "
                f"{kinds[first][1]!r} above it is a {first}. Write all times alike."
            )
        times = by_order("The column", np.concatenate, self._parts)
        self._parts.clear()
        return {None: self._from_numbers(times[None])} if "number" in kinds else times

    def _typed(self, column: "pd.Series[Any]", lines: Integers) -> tuple[TimesByOrder, Any]:
        for row in np.flatnonzero(column.notna())[:1]:
            self._one(str(column.iloc[row]), lines[row])
        if column.dtype.kind != "M":
            return {None: column.to_numpy(float, True, np.nan)}, 0
        index = pd.DatetimeIndex(column)
        self.zone = getattr(index.tz, "key", getattr(index.tz, "zone", None))  # zoneinfo, or pytz
        times = _microseconds(index)
        return {None: times}, np.nan_to_num(_microseconds(index.tz_localize(None)) - times)

    def _written(self, cells: Sequence[str], lines: Integers) -> tuple[TimesByOrder, Any]:
        """The times, and their offsets. Numbers stay as they are."""
        self._one(cells[0], lines[0])
        with suppress(ValueError):  # Most columns are numbers or ISO 8601, with no gaps.
            if "number" in self.kinds and np.isfinite(numbers := np.array(cells, float)).all():
                return {None: numbers}, 0
            if (iso := moments.ISO.fullmatch(cells[0])) and len({*map(len, cells)}) == 1:
                times, cut = _from_iso(cells), iso.end(1)
                local = _from_iso([cell[:cut] for cell in cells]) if iso[5] else times
                return {None: times}, local - times
        days, passed = _without_clocks(cells)
        distinct = Vocabulary(str)
        codes = _encode_runs(distinct, days)
        firsts = np.unique(codes, return_index=True)[1].tolist()
        if len(self._days) > _DAYS_KEPT:
            self._days.clear()
        for day, row in zip(distinct.labels, firsts, strict=True):
            if day not in self._days:
                self._days[day] = self._one(cells[row], lines[row], day)
        midnights = by_order("The column", np.array, [self._days[day] for day in distinct.labels])
        ahead = next(iter(midnights.values()))[codes, 1]
        return {order: each[codes, 0] + passed for order, each in midnights.items()}, ahead

    def _one(self, cell: str, line: int, day: str = "") -> dict[str | None, tuple[float, float]]:
        """A cell's time and offset under each order; those of its `day`, if that is given."""
        if is_absent(cell := cleaned(cell)):
            return {None: (np.nan, 0)}
        readings = moments.read_time(cleaned(day) or cell, self._date_order)
        if not readings:
            in_order = f" as {self._date_order}" if self._date_order else ""
            raise self._refusal(line, f"{cell!r:.60} is not a time that we can read{in_order}")
        for order in () if None in readings else DATE_ORDERS.keys() - readings.keys():
            self._refuted.setdefault(order, f"{cell!r:.60} (line {line}) is no {order} date")
        if len(self._refuted) == len(DATE_ORDERS):
            reasons = ". ".join(self._refuted[order] for order in DATE_ORDERS)
            raise self._refusal(line, f"the dates fit no one order. {reasons}")
        self.kinds.setdefault(_kind(next(iter(readings.values()))), (line, cell))
        return {order: _since_1970(value) for order, value in readings.items()}

    def _refusal(self, line: int, fault: str) -> InputError:
        return InputError(
            f"{self.where(line)}: {fault}. Write it as 2024-03-01 08:30:00, or name another "
            "column with --time-column or --end-column (`none` for no column)."
        )

    def _from_numbers(self, numbers: Floats) -> Floats:
        line, cell = self.kinds["number"]
        for pattern, fault in _DOUBTFUL_NUMBERS.items():
            if re.fullmatch(pattern, cell):
                raise InputError(f"{self.where(line)}: {fault.format(cell)}")
        least, most = float(np.nanmin(numbers)), float(np.nanmax(numbers))
        for size, scale in ((8, 1e6), (12, 1e2), (14, 1.0)):
            if least * scale > 1.9e13 and most * scale < 2.2e13:
                digits = np.nan_to_num(numbers).astype(np.int64).astype(str)
                pattern = "%Y%m%d%H%M%S"[: size - 2]
                times = _microseconds(pd.to_datetime(digits, format=pattern, errors="coerce"))
                if np.array_equal(np.isnan(times), numbers % 1 != 0):
                    self.description = "YYYYMMDDhhmmss"[:size]
                    self.kinds["local"] = self.kinds.pop("number")
                    return times
        largest = max(-least, most)
        unit = next((name for name, scale in UNIX_UNITS.items() if largest * scale < 1e17), None)
        if unit is None:
            raise InputError(f"{self.where(line)}: {largest:g} is not a time.")
        self.may_be_serial = SERIAL_DAYS[0] < least and most < SERIAL_DAYS[1]
        self.description = f"Unix {unit}" if largest > 1e8 else "numbers"
        if PLAUSIBLE[0] < least * SECOND < PLAUSIBLE[1] and unit == "milliseconds":
            self.description = "Unix seconds and milliseconds"
            return np.round(numbers * np.where(numbers * SECOND < PLAUSIBLE[1], 1e6, 1e3))
        return np.round(np.multiply(numbers, UNIX_UNITS[unit], out=numbers), out=numbers)


def _without_clocks(cells: Sequence[str]) -> tuple[np.ndarray, Floats]:
    """The cells with their times of day set to zero, and the microseconds that this took off.

    Few cells then differ, and those are read one by one. pandas' strptime takes 3 µs for each.
    """
    seconds = np.zeros(len(cells))
    if max(map(len, cells)) > moments.LONGEST:
        return np.array(cells, dtype=object), seconds
    text = np.array(cells)
    characters = text.view(np.uint32).reshape(len(cells), -1)
    digits = characters - ord("0")
    zeroed = characters - digits * (digits <= 9)
    shapes = Vocabulary(str.upper)
    codes = _encode_runs(shapes, zeroed.view(text.dtype).ravel())
    for code, shape in enumerate(shapes.labels):
        if not (clock := moments.CLOCK.search(shape)) or moments.COMPACT.fullmatch(shape):
            continue
        rows = np.flatnonzero(codes == code)
        parts = (digits[rows, slice(*clock.span(group))] for group in (1, 2, 3, 4))
        hour, minute, second, fraction = (e @ 10.0 ** np.arange(e.shape[1])[::-1] for e in parts)
        is_usual = (hour < (13 if clock[5] else 24)) & (minute < 60) & (second < 60)
        hour %= 12 if clock[5] else 24
        passed = 3600 * hour + 60 * minute + second + fraction / 10 ** len(clock[4] or "")
        rows, span = rows[is_usual], slice(*clock.span())
        seconds[rows], characters[rows, span] = passed[is_usual], zeroed[rows, span]
    return text, np.round(seconds * SECOND)


def _encode_runs(vocabulary: Vocabulary, cells: np.ndarray) -> Codes:
    """Most cells are like the one above, and need not be looked up."""
    starts = np.flatnonzero(np.append(True, cells[1:] != cells[:-1]))
    return vocabulary.encode(cells[starts].tolist()).repeat(np.diff(starts, append=len(cells)))


def _kind(value: datetime | float) -> str:
    if not isinstance(value, datetime):
        return "number"
    return "time of day" if value.year == NO_DATE.year else "zoned" if value.tzinfo else "local"


def _since_1970(value: datetime | float) -> tuple[float, float]:
    """A time and its offset, in microseconds. A time of day is counted from its midnight."""
    if not isinstance(value, datetime):
        return value, 0
    ahead = value.utcoffset() or timedelta()
    passed = value.replace(tzinfo=None) - (NO_DATE if value.year == NO_DATE.year else moments.EPOCH)
    return (passed - ahead) / timedelta(microseconds=1), ahead.total_seconds() * SECOND


def _from_iso(cells: Sequence[str]) -> Floats:
    return _microseconds(pd.to_datetime([*cells], format="ISO8601", utc=True, cache=False))


def _microseconds(index: pd.DatetimeIndex) -> Floats:
    whole = index.as_unit("us").to_numpy("datetime64[us]").view(np.int64)
    return np.where(index.isna(), np.nan, whole)
