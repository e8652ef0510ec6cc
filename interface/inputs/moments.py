"""One time, from its text. The standard library reads ISO 8601, and dateutil the rest.

pandas is no use here: `guess_datetime_format` finds no format for `3/21/24` or `March 21, 2024
8:30 PM`, and `format="mixed"` swaps day and month from row to row.
"""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cache, lru_cache
from zoneinfo import ZoneInfo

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
LONGEST = 100
EPOCH = datetime(1970, 1, 1)
NO_DATE = datetime(1696, 1, 1)
"""The day on which a bare time of day falls."""

ISO = re.compile(
    r"(\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d+)?)?)?)(Z|[-+]\d\d(:?\d\d)?)?", re.ASCII
)
COMPACT = re.compile(r"\d{8}[T _-]\d{4}(\d\d(\.\d+)?)?(Z|[-+]\d\d(:?\d\d)?)?")
_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"\d{1,3}([,.'\s])\d{3}(\1\d{3})+")
CLOCK = re.compile(
    r"(?<![\d+])(?<! -)(?<!:\d\d-)"  # An offset is no time of day.
    r"(\d\d?)[:H](\d\d)(?::(\d\d)(?:[.,](\d+))?)?(?!\d)(?:[^\S\n]*([AP])\.?M\b\.?)?"
)
_DOTTED_CLOCK = re.compile(r"(?<=\d[T _])(\d\d?)[.-](\d\d)(?:[.-](\d\d))?()()(?=Z?$)")
_OPEN_DATE = re.compile(r"(?<![\d:])(\d\d?)([-/. ]) ?(\d\d?)\2 ?(\d{4}|\d\d?)(?![\d:])")
# dateutil takes GMT+1 to be behind Greenwich, as POSIX does, and refuses a name after an offset.
_BESIDE_AN_OFFSET = re.compile(
    r"(GMT|UTC)(?=[-+]\d)|((?<=[-+]\d{4})|(?<=[-+]\d\d:\d\d)) *(\[.*\]|\(.*\)|[A-Z]{3,5})$"
)


def parse_time(cell: object, date_order: str | None = None) -> datetime:
    """A time that must stand alone, as in a stream. No message quotes the cell."""
    text = str(cell).strip()
    value, *others = set(read_time(text, date_order).values()) or [None]
    if others:
        raise InputError("the date does not show which number is the day.")
    if isinstance(value, datetime) and value.year != NO_DATE.year:
        return value
    if isinstance(value, float):
        if re.fullmatch(r"(19|20)\d{10}(\d\d)?", text):
            return parse_time(f"{text[:8]}T{text[8:]:0<6}")
        for scale in UNIX_UNITS.values():
            if PLAUSIBLE[0] < value * scale < PLAUSIBLE[1]:
                return EPOCH.replace(tzinfo=UTC) + timedelta(microseconds=value * scale)
    raise InputError("the time is not a date with a time of day, such as 2024-03-01 08:30.")


def read_time(text: str, date_order: str | None) -> dict[str | None, datetime | float]:
    """A moment, or a number whose unit is still open, under each date order that fits it.

    It stands under None if no order matters. What is no time has no reading.
    """
    if ISO.fullmatch(text) or COMPACT.fullmatch(text):
        with suppress(ValueError):  # It refuses 24:00 and a leap second.
            return {None: datetime.fromisoformat(text)}
    if len(text) > LONGEST:
        return {}
    if _GROUPED.fullmatch(text):
        return {None: float(re.sub(r"\D", "", text))}
    if _NUMBER.fullmatch(text):
        return {None: float(text.replace(",", "."))}
    text, passed = text.upper(), timedelta()
    # dateutil takes 50 µs, so it is asked only for each day's midnight.
    if clock := CLOCK.search(text) or _DOTTED_CLOCK.search(text):
        hour, minute = int(clock[1]), int(clock[2])
        second = float(f"{clock[3] or 0}.{clock[4] or 0}")
        if clock[5] and hour <= 12:
            hour = hour % 12 + (12 if clock[5] == "P" else 0)
        passed = timedelta(seconds=3600 * hour + 60 * minute + second)
        if minute > 59 or second >= 61 or passed > timedelta(days=1):
            return {}
        day = re.sub(r"(?<=\d)[T:_-]$", "", text[: clock.start()])
        text = f"{day} 00:00 {text[clock.end() :]}"
    return {order: start + passed for order, start in _by_order(text, date_order).items()}


@lru_cache(maxsize=2**16)
def _by_order(text: str, date_order: str | None) -> dict[str | None, datetime]:
    text = " ".join(_BESIDE_AN_OFFSET.sub("", text).replace("−", "-").split())
    text = re.sub("[日일]", " ", re.sub("[年月년월] ?", "-", text))
    if not (date := _OPEN_DATE.search(text)):
        return {None: moment} if (moment := _parsed(text)) else {}
    # Told which comes first, dateutil still swaps day and month wherever only that fits.
    may_be_iso = date[2] == "-" and len(date[4]) < 4  # as 24-03-01
    found: dict[str | None, datetime] = {}
    for order in [date_order] if date_order else [*DATE_ORDERS][: 2 + may_be_iso]:
        year, month, day = (int(date.group(1, 3, 4)[at]) for at in DATE_ORDERS[order])
        year += 0 if year > 99 else 2000 if year < 69 else 1900  # the rule of POSIX
        with suppress(ValueError):
            if moment := _parsed(text.replace(date[0], str(datetime(year, month, day).date()))):
                found[order] = moment
    return found


def _parsed(text: str) -> datetime | None:
    from dateutil.parser import parse

    try:
        if ISO.fullmatch(text):
            one = other = datetime.fromisoformat(text)
        else:  # What the text leaves out comes from the default, and so differs between the two.
            one = parse(text, default=NO_DATE, tzinfos=_zone)
            other = parse(text, default=datetime(1692, 3, 3), tzinfos=_zone)
    except (ValueError, ArithmeticError, TypeError):
        return None
    is_clock = one.date() == NO_DATE.date() and re.match(r"\d\d?(:\d\d| ?[AP]\.?M)", text)
    return one if is_clock or (one == other and one.year < 9999) else None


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
