"""A column of times as microseconds since 1970, in every reading that its text allows."""

import datetime
import re
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from privgame.inputs.table import Vocabulary, cleaned
from privgame.inputs.time_shapes import DATE_ORDERS, Shape, Span, parse_shape
from privgame.models.checks import Floats, Integers
from privgame.models.errors import InputError

SECOND = 1_000_000
DAY = 86_400 * SECOND

Longs = NDArray[np.int64]
Digits = Callable[[Span], Longs]

_AS_SHAPE = str.maketrans(
    "012345678ABCDEFGHIJKLMNOPQRSTUVWXYZ", "9" * 9 + "abcdefghijklmnopqrstuvwxyz"
)
_ABSENT = {"", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "?", "-", "\\n"}
_NUMBER = re.compile(r"[-+]?(9+[.,]?9*|\.9+)(e[-+]?9+)?")
_GROUPED = re.compile(r"9{1,3}([,.'\s])999(?:(?:\1)999)+")
_ROUNDED = re.compile(r"\d[.,]?\d{0,5}E\+(09|1\d)")
_UNITS = {"seconds": 1e6, "milliseconds": 1e3, "microseconds": 1.0, "nanoseconds": 1e-3}
_PLAUSIBLE = (3e14, 4.2e15)  # 1980 to 2100
_SERIAL_DAYS = (25_569, 73_050)  # 1970 to 2100, as spreadsheets count
_SPANS = {
    "s(ec(ond)?s?)?": 1,
    "m(in(ute)?s?)?": 60,
    "h((ou)?rs?)?": 3600,
    "d(ays?)?": 86_400,
    "w(eeks?)?": 604_800,
}


def duration(flag: str, value: str | datetime.timedelta | None) -> int | None:
    """Microseconds, from a timedelta or from text such as `30min` or `1h 30min`."""
    if value is None:
        return None
    seconds = 0.0
    if isinstance(value, datetime.timedelta):
        seconds = value.total_seconds()
    elif re.fullmatch(r"(\s*[0-9]*\.?[0-9]+\s*[a-z]+){1,5}\s*", text := str(value).lower()[:80]):
        for amount, unit in re.findall(r"([0-9.]+)\s*([a-z]+)", text):
            sizes = (size for pattern, size in _SPANS.items() if re.fullmatch(pattern, unit))
            seconds += float(amount) * next(sizes, np.nan)
    if not 1e-3 <= seconds <= 3.2e9:
        raise InputError(
            f"{flag} must be a length of time with its unit, such as 90s, 30min, 6h or 1d, "
            f"from a millisecond to a century, not {value!r:.60}."
        )
    return round(seconds * SECOND)


def is_time_of_day(cell: str) -> bool:
    shape = parse_shape(cell[:100].translate(_AS_SHAPE))
    return shape is not None and not shape.has_date


class TimeColumn:
    """Takes cells a chunk at a time. An absent time is NaN."""

    def __init__(self, where: Callable[[int], str], date_order: str | None) -> None:
        self._where, self._date_order = where, date_order
        self._readings: dict[str, list[Floats]] = {
            order: [] for order in ([date_order] if date_order else DATE_ORDERS)
        }
        self._refuted = ""
        self._ordered = False
        self.kinds: dict[str, tuple[int, str]] = {}
        """The first line and cell of each kind: number, time of day, local and zoned."""
        self.description = ""
        self.may_be_serial = False

    def add(self, cells: Sequence[str], lines: Integers) -> None:
        joined = "\n".join(cells)
        if joined.count("\n") >= len(cells):
            cells = [cell.replace("\n", " ") for cell in cells]
            joined = "\n".join(cells)
        shapes, codes = _shapes(joined, len(cells))
        lengths = np.array([len(shape) + 1 for shape in shapes])[codes]
        starts = np.cumsum(lengths) - lengths
        characters = np.frombuffer(joined.encode("ascii", "replace"), dtype=np.uint8)
        common = np.full(len(cells), np.nan)
        by_order: dict[str, list[tuple[Integers, Floats]]] = {}
        for code, text in enumerate(shapes):
            rows = np.flatnonzero(codes == code)
            line, cell, trimmed = int(lines[rows[0]]), cleaned(cells[rows[0]]), cleaned(text)
            if trimmed in _ABSENT:
                continue
            if len(text) <= 100 and (_NUMBER.fullmatch(trimmed) or _GROUPED.fullmatch(trimmed)):
                self._check_number(line, cell)
                common[rows] = _numbers(cells, rows, text, _digits(characters, starts[rows]))
                continue
            shape = parse_shape(text.rstrip(" \0")) if len(text) <= 100 else None
            if shape is None:
                raise self._not_a_time(line, cell)
            kind = "local" if shape.zone_hours is None else "zoned"
            self.kinds.setdefault(kind if shape.has_date else "time of day", (line, cell))
            self._ordered |= bool(shape.unordered)
            digits = _digits(characters, starts[rows])
            for order, times in self._read(shape, digits, cells, lines, rows).items():
                if shape.unordered:
                    by_order.setdefault(order, []).append((rows, times))
                else:
                    common[rows] = times
        for order, parts in self._readings.items():
            parts.append(common.copy() if order in by_order else common)
            for rows, times in by_order.get(order, ()):
                parts[-1][rows] = times

    def finish(self) -> dict[str | None, Floats]:
        """The times by each date order that fits them all, or under None if no order matters."""
        families = {
            "date" if kind in ("local", "zoned") else kind: at for kind, at in self.kinds.items()
        }
        if len(families) > 1:
            (first, (_, one)), (second, (line, other)), *_ = sorted(
                families.items(), key=lambda each: each[1]
            )
            raise InputError(
                f"{self._where(line)}: {other!r} is a {second}, and {one!r} above it is a {first}. "
                "Write all times alike."
            )
        parts, self._readings = self._readings, {}
        if self._ordered:
            return {order: np.concatenate(chunks) for order, chunks in parts.items()}
        times = np.concatenate(parts.popitem()[1])
        return {None: self._from_numbers(times) if "number" in self.kinds else times}

    def _read(
        self, shape: Shape, digits: Digits, cells: Sequence[str], lines: Integers, rows: Integers
    ) -> dict[str, Floats]:
        """The times of one shape, by each order that still fits; the others are struck off."""
        if not shape.unordered:
            times = _from_parts(shape, shape.spans, digits)
            for bad in rows[np.isnan(times)]:
                raise self._not_a_time(lines[bad], cells[bad])
            return {"": times}
        fitting, failures = {}, []
        for order in self._readings:
            spans = shape.spans | dict(zip(DATE_ORDERS[order], shape.unordered, strict=True))
            times = _from_parts(shape, spans, digits)
            if order not in shape.orders and not self._date_order:
                continue
            if np.isnan(times).any():
                failures.append((rows[np.isnan(times).argmax()], order))
            else:
                fitting[order] = times
        for bad, order in sorted(failures):
            self._refuted += f" {cleaned(cells[bad])!r} (line {lines[bad]}) is no {order} date."
        if not fitting:
            line = lines[max(failures)[0] if failures else rows[0]]
            raise InputError(f"{self._where(line)}: the dates fit no one order.{self._refuted}")
        self._readings = {order: self._readings[order] for order in fitting}
        return fitting

    def _check_number(self, line: int, cell: str) -> None:
        if _ROUNDED.fullmatch(cell):
            raise InputError(
                f"{self._where(line)}: a spreadsheet has rounded the time to {cell}. "
                "Format the column as a whole number, and save it again."
            )
        if re.fullmatch("[1-9][0-9]{0,2},[0-9]{3}", cell):
            raise InputError(
                f"{self._where(line)}: the comma in the time {cell} may mark thousands or a "
                "fraction. Write it with no comma, or with a point."
            )
        self.kinds.setdefault("number", (line, cell))

    def _from_numbers(self, numbers: Floats) -> Floats:
        least, most = float(np.nanmin(numbers)), float(np.nanmax(numbers))
        for size, scale in ((8, 1e6), (12, 1e2), (14, 1.0)):
            if least * scale > 1.9e13 and most * scale < 2.2e13:
                times = _from_compact(numbers * scale)
                if np.array_equal(np.isnan(times), np.isnan(numbers) | (numbers % 1 > 0)):
                    self.description = "YYYYMMDDhhmmss"[:size]
                    return times
        largest = max(-least, most)
        unit = next((name for name, scale in _UNITS.items() if largest * scale < 1e17), None)
        if unit is None:
            raise InputError(f"{self._where(self.kinds['number'][0])}: {largest:g} is not a time.")
        self.may_be_serial = _SERIAL_DAYS[0] < least and most < _SERIAL_DAYS[1]
        self.description = f"Unix {unit}" if largest > 1e8 else "numbers"
        if _PLAUSIBLE[0] < least * SECOND < _PLAUSIBLE[1] and unit == "milliseconds":
            self.description = "Unix seconds and milliseconds"
            return np.round(numbers * np.where(numbers * SECOND < _PLAUSIBLE[1], 1e6, 1e3))
        return np.round(np.multiply(numbers, _UNITS[unit], out=numbers), out=numbers)

    def _not_a_time(self, line: int, cell: str) -> InputError:
        return InputError(
            f"{self._where(line)}: {cell!r:.60} is not a time that we can read. Write it as "
            "2024-03-01 08:30:00, or name another column with --time-column or --end-column "
            "(`none` for no column)."
        )


def _shapes(joined: str, count: int) -> tuple[list[str], NDArray[np.int32]]:
    """The distinct shapes of some lines, and which each line has. Most columns have only one."""
    shaped = joined.translate(_AS_SHAPE) + "\n"
    first = shaped[: shaped.index("\n") + 1]
    if len(first) * count == len(shaped) and first * count == shaped:
        return [first[:-1]], np.zeros(count, dtype=np.int32)
    shapes = Vocabulary(str)
    return shapes.labels, shapes.encode(shaped.split("\n")[:-1])


def _digits(characters: NDArray[np.uint8], starts: Integers) -> Digits:
    def read(span: Span) -> Longs:
        value = np.zeros(len(starts), dtype=np.int64)
        for offset in range(*span):
            value = 10 * value + (characters[starts + offset] - ord("0"))
        return value

    return read


def _numbers(cells: Sequence[str], rows: Integers, shape: str, digits: Digits) -> Floats:
    if not shape.strip("9") and len(shape) < 19:
        return digits((0, len(shape))).astype(np.float64)
    texts = (cleaned(cells[row]) for row in rows.tolist())
    if _GROUPED.fullmatch(cleaned(shape)):
        return np.array([float(re.sub(r"\D", "", text)) for text in texts])
    return np.array([float(text.replace(",", ".")) for text in texts])


def _from_parts(shape: Shape, spans: dict[str, Span], digits: Digits) -> Floats:
    def part(name: str, default: int = 0) -> Longs:
        start, end = spans.get(name, (0, 0))
        return digits((start, min(end, start + 6))) + (default if name not in spans else 0)

    def size(name: str) -> int:
        start, end = spans.get(name, (0, 0))
        return min(end - start, 6)

    year, hour = part("year", 1970), part("hour")
    if size("year") in (1, 2):
        year += np.where(year < 69, 2000, 1900)  # the rule of POSIX
    if shape.half:
        hour = np.where(hour > 12, hour, hour % 12 + (12 if shape.half == "p" else 0))
    month = part("month", shape.month or 1)
    times = _moment(year, month, part("day", 1), hour, part("minute"), part("second"))
    offset = shape.sign * (60 * part("zone_hour") + part("zone_minute")) + 60 * (
        shape.zone_hours or 0
    )
    times += part("fraction") * 10 ** (6 - size("fraction")) - 60 * SECOND * offset
    return times if size("day") <= 2 and size("month") <= 2 else times * np.nan


def _from_compact(numbers: Floats) -> Floats:
    whole = np.nan_to_num(numbers).astype(np.int64)
    return _moment(whole // 10**10, *(whole // 10**power % 100 for power in (8, 6, 4, 2, 0)))


def _moment(
    year: Longs, month: Longs, day: Longs, hour: Longs, minute: Longs, second: Longs
) -> Floats:
    """Microseconds since 1970, and NaN where the calendar or the clock has no such value."""
    months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    first, following = (
        each.astype("datetime64[D]").view(np.int64)
        for each in (months, months + np.timedelta64(1, "M"))
    )
    seconds = 3600 * hour + 60 * minute + second
    valid = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
    valid &= (minute < 60) & (second <= 60) & (seconds <= 86_400)
    return np.where(valid, (first + day - 1) * float(DAY) + seconds * SECOND, np.nan)
