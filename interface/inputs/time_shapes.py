"""Where the parts of a date and a time stand in its text.

A time's shape is its text with every digit made a 9: `99-feb-9999 99:99`. A column has few shapes,
so each is laid out once here. Date libraries settle day-first against month-first value by value;
we need every reading of a whole column.
"""

import re
from dataclasses import dataclass, field
from functools import lru_cache

Span = tuple[int, int]

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "day-first", "month-first", "year-first"
DATE_ORDERS = {
    DAY_FIRST: ("day", "month", "year"),
    MONTH_FIRST: ("month", "day", "year"),
    YEAR_FIRST: ("year", "month", "day"),
}

_MONTHS = "january february march april may june july august september october november december"
_ZONES = (
    "z=0 ut=0 utc=0 gmt=0 wet=0 west=1 bst=1 cet=1 cest=2 eet=2 eest=3 msk=3 hkt=8 sgt=8 jst=9 "
    "kst=9 aest=10 aedt=11 nzst=12 nzdt=13 hst=-10 akst=-9 akdt=-8 pst=-8 pdt=-7 mst=-7 mdt=-6 "
    "cst=-6 cdt=-5 est=-5 edt=-4"
)
_ZONE_HOURS = {name: int(hours) for name, hours in re.findall(r"(\w+)=(\S+)", _ZONES)}
_ZONE = (
    rf"(?:\s*(?P<zone>{'|'.join(_ZONE_HOURS)})(?![a-z]))?"
    r"(?:\s*(?P<sign>[-+−])(?P<zone_hour>99?)(?::?(?P<zone_minute>99))?(?!9)"
    r"(?:\s*(?:\[.*\]|\(.*\)|[a-z]{3,5}$))?)?"
)
_FRACTION = r"(?:[.,](?P<fraction>9+))?"
_HALF = r"(?:\s*(?P<half>[ap])\.?m(?![a-z])\.?)"
_COMPACT = re.compile(
    r"\s*(?P<year>9999)(?P<month>99)(?P<day>99)[t _-]"
    rf"(?P<hour>99):?(?P<minute>99)(?::?(?P<second>99){_FRACTION})?{_ZONE}"
)
_CLOCKS = [
    re.compile(f"{clock}{_HALF}?{_ZONE}")
    for clock in (
        rf"(?<!9)(?P<hour>99?)[:h](?P<minute>99)(?::(?P<second>99){_FRACTION})?(?!9)",
        r"(?<!9)(?P<hour>99?)(?=\s*[ap]\.?m(?![a-z]))",
        r"(?<=9[t _\xa0])(?P<hour>99?)(?:[.-](?P<minute>99)(?:[.-](?P<second>99))?)?(?=z?$)",
    )
]
_WORD = re.compile(r"9+|[^\W9_]+")
_FILLER = re.compile(
    r"t|at|of|st|nd|rd|th|[年月日년월일]|(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?"
)


@dataclass(frozen=True)
class Shape:
    """`spans` locates digits by part. `unordered` holds a date whose order is open."""

    spans: dict[str, Span] = field(default_factory=dict)
    unordered: tuple[Span, ...] = ()
    orders: tuple[str, ...] = ()
    month: int | None = None
    half: str | None = None
    zone_hours: int | None = None
    sign: int = 0

    @property
    def has_date(self) -> bool:
        return "day" in self.spans or bool(self.unordered)


@lru_cache(maxsize=4096)
def parse_shape(text: str) -> Shape | None:
    """The parts of a shape in lower case, or None if it is not a date, a time of day or both."""
    if compact := _COMPACT.fullmatch(text):
        return _shape(compact)
    for clock in [*(pattern.search(text) for pattern in _CLOCKS), None]:
        start, end = clock.span() if clock else (0, 0)
        if shape := _with_date(clock, text[:start] + " " * (end - start) + text[end:]):
            return shape
    return None


def _with_date(clock: re.Match[str] | None, rest: str) -> Shape | None:
    if re.search(r"[^\w\s,./:-]", rest):
        return None
    words = [word for word in _WORD.finditer(rest) if not _FILLER.fullmatch(word[0])]
    digits = [word.span() for word in words if word[0][0] == "9"]
    months = [_month(word[0]) for word in words if word[0][0] != "9"]
    sizes = "".join("y" if end - start == 4 else "d" * (end - start < 3) for start, end in digits)
    if len(sizes) < len(digits) or None in months:
        return None
    if not words:
        return _shape(clock) if clock else None
    if len(months) == 1 and sizes in ("dy", "dd", "yd"):
        day, year = digits[::-1] if sizes == "yd" else digits
        return _shape(clock, {"day": day, "year": year}, month=months[0])
    if months or sizes not in ("ydd", "ddy", "ddd"):
        return None
    if sizes == "ydd":
        return _shape(clock, dict(zip(DATE_ORDERS[YEAR_FIRST], digits, strict=True)))
    # 24-03-01 is as often an ISO date cut short as it is anything else.
    orders = (DAY_FIRST, MONTH_FIRST, YEAR_FIRST)[: 3 if sizes == "ddd" and "9-9" in rest else 2]
    return _shape(clock, unordered=tuple(digits), orders=orders)


def _shape(
    clock: re.Match[str] | None,
    date: dict[str, Span] | None = None,
    *,
    month: int | None = None,
    unordered: tuple[Span, ...] = (),
    orders: tuple[str, ...] = (),
) -> Shape:
    parts = {name: text for name, text in clock.groupdict().items() if text} if clock else {}
    spans = {name: clock.span(name) for name, text in parts.items() if clock and text[0] == "9"}
    sign = {None: 0, "+": 1}.get(parts.get("sign"), -1)
    zone_hours = 0 if sign else _ZONE_HOURS.get(parts.get("zone", ""))
    return Shape(
        spans | (date or {}), unordered, orders, month, parts.get("half"), zone_hours, sign
    )


def _month(word: str) -> int | None:
    named = (number for number, name in enumerate(_MONTHS.split(), 1) if name.startswith(word))
    return next(named, None) if len(word) >= 3 else None
