"""One time, from its text. The standard library reads ISO 8601, and dateutil the rest.

pandas is no use here: `guess_datetime_format` finds no format for `3/21/24` or `March 21, 2024
8:30 PM`, and `format="mixed"` swaps day and month from row to row.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache, lru_cache
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from privgame.models.context.trace import USUAL_ZONES
from privgame.models.errors import InputError

TIME_NAMES = (
    ("time", "timestamp", "start time"),
    ("datetime", "utc time", "time utc", "timestamp utc", "timestamp ms", "unix time", "ts"),
    ("start", "started at", "start timestamp", "start datetime", "begin", "local time"),
)
"""The usual names of a column of times, in groups from the surest to the least sure."""

DATE_ORDERS = {"day-first": (2, 1, 0), "month-first": (2, 0, 1), "year-first": (0, 1, 2)}
"""Where the year, the month and the day stand among three numbers."""

UNIX_UNITS = {"seconds": 1e6, "milliseconds": 1e3, "microseconds": 1.0, "nanoseconds": 1e-3}
PLAUSIBLE = (3e14, 4.2e15)  # 1980 to 2100, in microseconds
EPOCH = datetime(1970, 1, 1)
NO_DATE = datetime(1696, 1, 1)
"""The day on which a bare time of day falls."""

ISO = re.compile(
    r"(\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?)(Z|[-+]\d\d(:?\d\d)?)?", re.ASCII
)
_COMPACT = re.compile(r"\d{8}[T _-]\d{4}(\d\d(\.\d+)?)?(Z|[-+]\d\d(:?\d\d)?)?")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"\d{1,3}([,.'\s])\d{3}(\1\d{3})+")
CLOCK = re.compile(
    r"(?<![\d+])(?<! -)(?<!:\d\d-)"  # An offset is no time of day.
    r"(\d\d?)[:H](\d\d)(?::(\d\d(?:[.,]\d+)?))?(?!\d)(?:[^\S\n]*([AP])\.?M\b\.?)?"
)
_DOTTED_CLOCK = re.compile(r"(?<=\d[T _])(\d\d?)[.-](\d\d)(?:[.-](\d\d))?(?=Z?$)")
_OPEN_DATE = re.compile(r"(?<![\d:])(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?![\d:])")
# dateutil takes GMT+1 to be behind Greenwich, as POSIX does, and refuses a name after an offset.
_BESIDE_AN_OFFSET = re.compile(
    r"(GMT|UTC)(?=[-+]\d)|((?<=[-+]\d{4})|(?<=[-+]\d\d:\d\d)) *(\[.*\]|\(.*\)|[A-Z]{3,5})$"
)


class OpenOrderError(ValueError):
    """A date is three numbers, and could be in any of these `orders`."""

    def __init__(self, orders: list[str]) -> None:
        self.orders = orders


def parse_time(cell: object, date_order: str | None = None) -> datetime:
    """A time that must stand alone, as in a stream. No message quotes the cell."""
    text = str(cell).strip()
    try:
        value = read_time(text, date_order)
    except OpenOrderError as error:
        fitting = set()
        for order in error.orders:
            with suppress(InputError):
                fitting.add(parse_time(text, order))
        if len(fitting) == 1:
            return fitting.pop()
        raise InputError("the date does not show which number is the day.") from None
    except ValueError:
        value = None
    if isinstance(value, datetime) and value.year != NO_DATE.year:
        return value
    if isinstance(value, float):
        if re.fullmatch(r"(19|20)\d{10}(\d\d)?", text):
            return parse_time(f"{text[:8]}T{text[8:]:0<6}")
        for scale in UNIX_UNITS.values():
            if PLAUSIBLE[0] < value * scale < PLAUSIBLE[1]:
                return EPOCH.replace(tzinfo=UTC) + timedelta(microseconds=value * scale)
    raise InputError("the time is not a date with a time of day, such as 2024-03-01 08:30.")


def read_time(text: str, date_order: str | None) -> datetime | float:
    """A moment, or a number whose unit is still open. Anything else is a ValueError."""
    if ISO.fullmatch(text) or _COMPACT.fullmatch(text):
        with suppress(ValueError):  # It refuses 24:00 and a leap second.
            return datetime.fromisoformat(text)
    if len(text) > 100:
        raise ValueError(text)
    if _GROUPED.fullmatch(text):
        return float(re.sub(r"\D", "", text))
    if _NUMBER.fullmatch(text):
        return float(text.replace(",", "."))
    text = text.upper()
    clock = CLOCK.search(text) or _DOTTED_CLOCK.search(text)
    if clock is None:
        return _parsed(text, date_order)
    # dateutil takes 50 µs, so it is asked only for each day's midnight.
    hour, minute, second, half = (*clock.groups(""), "")[:4]
    passed = since_midnight(int(hour), int(minute), float(second.replace(",", ".") or 0), half)
    day = re.sub(r"(?<=\d)[T:_-]$", "", text[: clock.start()])
    return _parsed(f"{day} 00:00 {text[clock.end() :]}", date_order) + timedelta(seconds=passed)


def since_midnight(hour: Any, minute: Any, second: Any, half: Any) -> Any:
    """Seconds, from numbers or from arrays of them. The `half` of the day is "A", "P" or ""."""
    hour = hour - 12 * ((half != "") & (hour == 12)) + 12 * ((half == "P") & (hour <= 12))
    passed = 3600 * hour + 60 * minute + second
    if np.count_nonzero((minute > 59) | (second >= 61) | (passed > 86_400)):
        raise ValueError("no time of day")
    return passed


@lru_cache(maxsize=2**16)
def _parsed(text: str, date_order: str | None) -> datetime:
    from dateutil.parser import parse

    text = " ".join(_BESIDE_AN_OFFSET.sub("", text).replace("−", "-").split())
    text = re.sub("[日일]", " ", re.sub("[年月년월] ?", "-", text))
    # Told which comes first, dateutil still swaps day and month wherever only that fits.
    if date := _OPEN_DATE.search(text):
        if date_order is None:  # 24-03-01 may well be an ISO date cut short.
            raise OpenOrderError([*DATE_ORDERS][: 2 + (date[2] == "-" and len(date[4]) < 4)])
        year, month, day = (int(date.group(1, 3, 4)[at]) for at in DATE_ORDERS[date_order])
        year += 0 if year > 99 else 2000 if year < 69 else 1900  # the rule of POSIX
        text = text.replace(date[0], f"{datetime(year, month, day):%Y-%m-%d}")
    try:  # What the text leaves out comes from the default, and so differs between the two.
        one, other = (
            parse(text, default=default, tzinfos=_zone)
            for default in (NO_DATE, datetime(1692, 3, 3))
        )
    except (ArithmeticError, TypeError) as error:
        raise ValueError(text) from error
    is_clock = one.date() == NO_DATE.date() and re.match(r"\d\d?(:\d\d| ?[AP]\.?M)", text)
    if not (is_clock or (one == other and one.year < 9999)):
        raise ValueError(text)
    return one


def _zone(name: str | None, offset: int | None) -> tzinfo | int | None:
    if offset is None and name:
        offset = _offsets_by_name().get(name, 86_400)
    if offset and abs(offset) >= 86_400:
        raise ValueError(name)
    return offset


@cache
def _offsets_by_name() -> dict[str | None, int]:
    seasons = (
        datetime(2024, month, 1, tzinfo=ZoneInfo(z)) for z in USUAL_ZONES for month in (1, 7)
    )
    return {"UT": 0, "SGT": 8 * 3600} | {
        each.tzname(): int((each.utcoffset() or timedelta()).total_seconds()) for each in seasons
    }
