"""A column of times as microseconds since 1970, in every date order that fits all of it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from enum import StrEnum

import numpy as np
import pandas as pd

from privgame.inputs.moments import (
    CLOCK,
    DATE_ORDERS,
    EPOCH,
    ISO,
    NO_DATE,
    PLAUSIBLE,
    UNIX_UNITS,
    OpenOrderError,
    read_time,
    since_midnight,
)
from privgame.inputs.table import SHEET_ERRORS, Column, Vocabulary, cleaned, texts
from privgame.models.checks import Floats, Integers, one_of
from privgame.models.errors import InputError

SECOND = 1_000_000
DAY = 86_400 * SECOND
SERIAL_DAYS = (25_569, 73_050)  # 1970 to 2100, as spreadsheets count

TimesByOrder = dict[str | None, Floats]
"""The times by each date order that fits them all, or under None if no order matters."""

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


def sampled_times(cells: Sequence[str]) -> tuple[TimeKind | None, Floats]:
    """Whether some cells are times, and their values if they are times or numbers."""
    column = TimeColumn(str, None)
    try:
        column.add(cells or [""], np.arange(len(cells) or 1))
        times = next(iter(column.finish().values()))
    except InputError:
        return None, np.full(len(cells), np.nan)
    if "time of day" in column.kinds or not column.kinds:
        return TimeKind.CLOCK if column.kinds else None, times
    if "number" in column.kinds and not PLAUSIBLE[0] < np.nanmin(times) < PLAUSIBLE[1]:
        return None, times
    return TimeKind.DATES if are_dates(times) else TimeKind.MOMENTS, times


def time_kind(cells: Sequence[str]) -> TimeKind | None:
    return sampled_times(cells)[0]


def is_absent(cell: str) -> bool:
    return cleaned(cell).upper() in _ABSENT


def are_dates(times: Floats) -> bool:
    """Whether times are all at midnight. The first few usually settle it."""
    return not any((part % DAY > 0).any() for part in (times[:1000], times))


class TimeColumn:
    """Takes cells a chunk at a time. An absent time is NaN."""

    def __init__(self, where: Callable[[int], str], date_order: str | None) -> None:
        self.where = where
        self._parts: dict[str | None, list[Floats]] = {date_order: []}
        self._offsets: list[Integers] = []
        self._refuted = ""
        self.kinds: dict[str, tuple[int, str]] = {}
        """The first line and cell of each kind: number, time of day, local and zoned."""
        self.zone: str | None = None
        """The name of the time zone, which only a typed column has."""
        self.description = ""
        self.may_be_serial = False

    def add(self, column: Column, lines: Integers) -> None:
        for order in list(self._parts):
            try:
                times, offsets = self._read(column, lines, order)
            except OpenOrderError as error:
                self._parts = {each: [*self._parts[None]] for each in error.orders}
                return self.add(column, lines)
            except InputError:
                del self._parts[order]
                if not self._parts:
                    raise
            else:
                self._parts[order].append(times)
        minutes = np.asarray(offsets / 60).astype(np.int16)
        return self._offsets.append(np.broadcast_to(minutes, len(lines)))

    def offsets(self) -> Integers:
        """How many minutes each time is ahead of UTC."""
        if any(part.any() for part in self._offsets):
            return np.concatenate(self._offsets)
        return np.broadcast_to(np.int16(0), sum(map(len, self._offsets)))

    def finish(self) -> TimesByOrder:
        kinds = {re.sub("local|zoned", "date", kind): at for kind, at in self.kinds.items()}
        if len(kinds) > 1:
            first, second = sorted(kinds, key=kinds.__getitem__)[:2]
            raise InputError(
                f"{self.where(kinds[second][0])}: {kinds[second][1]!r} is a {second}, and "
                f"{kinds[first][1]!r} above it is a {first}. Write all times alike."
            )
        times = {order: np.concatenate(self._parts.pop(order)) for order in list(self._parts)}
        return {None: self._from_numbers(times.popitem()[1])} if "number" in kinds else times

    def _read(
        self, column: Column, lines: Integers, order: str | None
    ) -> tuple[Floats, Floats | float]:
        """The times, and their offsets in seconds. Numbers stay as they are."""
        if isinstance(column, pd.Series) and column.dtype.kind in "Miuf":
            for row in np.flatnonzero(column.notna())[:1]:
                self._one(str(column.iloc[row]), lines[row], order)
            if column.dtype.kind != "M":
                return column.to_numpy(float, True, np.nan), 0
            index = pd.DatetimeIndex(column)
            self.zone = getattr(index.tz, "key", None)
            times = _microseconds(index)
            return times, np.nan_to_num(_microseconds(index.tz_localize(None)) - times) / SECOND
        cells = texts(column)
        self._one(cleaned(cells[0]), lines[0], order)
        with suppress(ValueError):  # Most columns are of one kind, with no gaps.
            if "number" in self.kinds:
                if np.isfinite(numbers := np.array(cells, float)).all():
                    return numbers, 0
            elif "time of day" not in self.kinds:
                return _at_once(cells, order)
        distinct = Vocabulary()
        codes = distinct.encode(cells)
        firsts = lines[np.unique(codes, return_index=True)[1]].tolist()
        read = (self._one(*each, order) for each in zip(distinct.labels, firsts, strict=True))
        times, offsets = np.array([*read]).T
        return times[codes], offsets[codes]

    def _one(self, cell: str, line: int, order: str | None) -> tuple[float, float]:
        if cell.upper() in _ABSENT:
            return np.nan, 0
        try:
            value = read_time(cell, order)
        except OpenOrderError:
            raise
        except ValueError:
            fault = f"{cell!r:.60} is not a time that we can read"
            if order:
                self._refuted += f" {cell!r:.60} (line {line}) is no {order} date."
                fault = f"the dates fit no one order.{self._refuted[:-1]}"
            raise InputError(
                f"{self.where(line)}: {fault}. Write it as 2024-03-01 08:30:00, or name another "
                "column with --time-column or --end-column (`none` for no column)."
            ) from None
        if isinstance(value, float):
            self.kinds.setdefault("number", (line, cell))
            return value, 0
        kind = "zoned" if value.tzinfo else "local"
        self.kinds.setdefault("time of day" if value.year == NO_DATE.year else kind, (line, cell))
        return _since_1970(value)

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


def _at_once(cells: Sequence[str], order: str | None) -> tuple[Floats, Floats | float]:
    """As `read_time` of each cell, or a ValueError if they are not all alike."""
    if (iso := ISO.fullmatch(cells[0])) and len({*map(len, cells)}) == 1:
        times, cut = _parsed(cells), iso.end(1)
        if cut == len(cells[0]):
            return times, 0
        return times, (_parsed([cell[:cut] for cell in cells]) - times) / SECOND
    parts = CLOCK.split("\n".join(cells).upper())
    days = Vocabulary(str.strip)
    codes = days.encode("00:00".join(parts[::5]).split("\n"))
    hours, minutes = (np.array(parts[at::5], float) for at in (1, 2))
    seconds = np.array([each or 0 for each in parts[3::5]], float)
    passed = since_midnight(hours, minutes, seconds, np.array([e or "" for e in parts[4::5]]))
    midnights = [read_time(day, order) for day in days.labels]
    dated = [each for each in midnights if isinstance(each, datetime) and each.year != NO_DATE.year]
    are_alike = len(dated) == len(midnights) and len({not each.tzinfo for each in dated}) == 1
    if not (are_alike and len(cells) == len(codes) == len(passed)):
        raise ValueError
    times, offsets = np.array([*map(_since_1970, dated)]).T
    return times[codes] + np.round(passed * SECOND), offsets[codes]


def _since_1970(moment: datetime) -> tuple[float, float]:
    """In microseconds, with the offset in seconds. A time of day is counted from its midnight."""
    ahead = moment.utcoffset() or timedelta()
    passed = moment.replace(tzinfo=None) - (NO_DATE if moment.year == NO_DATE.year else EPOCH)
    return (passed - ahead) / timedelta(microseconds=1), ahead.total_seconds()


def _parsed(cells: Sequence[str]) -> Floats:
    return _microseconds(pd.to_datetime([*cells], format="ISO8601", utc=True, cache=False))


def _microseconds(index: pd.DatetimeIndex) -> Floats:
    whole = index.as_unit("us").to_numpy("datetime64[us]").view(np.int64)
    return np.where(index.isna(), np.nan, whole)
