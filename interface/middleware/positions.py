"""The many spellings of a position: reading those we know, and noticing the rest."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from privgame.inputs.coordinates import LATITUDES, LONGITUDES

AXES = ("latitude", "longitude")
PLAIN_POSITION = re.compile(r"(-?[0-9]{1,2}\.[0-9]{1,30}), ?(-?[0-9]{1,3}\.[0-9]{1,30})")
"""By far the most usual spelling, which needs no closer look."""
_LONGEST = 2_000
_DEGREES = r"[-+]?\d{1,3}(?:\.\d{1,30})?"
_LAT, _LON, _HEIGHT = f"(?P<lat>{_DEGREES})", f"(?P<lon>{_DEGREES})", r"[-+]?[\d.]+"
_SPELLINGS = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"geo:{_LAT},{_LON}(,{_HEIGHT})?(;(crs=wgs84|u=[\d.]+))*",
        rf"(SRID=4326;)?POINT ?Z? ?\( *{_LON} +{_LAT}( +{_HEIGHT})? *\)",
        rf"{_LAT} ?°[,; ]+{_LON} ?°",
        rf"(?=\d){_LAT} ?°? ?(?P<north>[NS])[,; ]+(?=\d){_LON} ?°? ?(?P<east>[EW])",
    )
]
# Each entry is a sign of a position or of nested data, with how often it must occur. Dotted runs,
# such as IP addresses, and the 2.4 in a network's name are no sign.
_SIGNS = [
    (re.compile(pattern), times)
    for pattern, times in (
        (r"(?<![\d.])\d++\.\d{4,}+(?!\.\d)", 1),
        (r"(?<![\d.])(?!802\.11)\d{1,5}\.\d{2,}+(?!\.\d)", 2),
        (r"(?<![\w.:-])-?\d{1,3},\d{4,}+(?![\w:])", 2),
        (r"^\W*+\d{7,10}[,; |]++-?\d{7,10}\W*+$", 1),
        (r"\d ?[°º]", 2),
        (r"""\d ?["″'′s]? ?[NS][,; ][-\d .,:'"′″dms]{1,30}[EW]\b""", 1),
        (r"\b[NSEW] ?\d{1,3}[ :]\d{1,2}\b", 2),
        (r"\b[2-9CFGHJMPQRVWX]{4,8}\+[2-9CFGHJMPQRVWX]{2,3}\b", 1),
        (r"""(?i)\b(lat|latitude|lon|lng|longitude)(E7)?["']? ?[:=]""", 1),
        (r"(?i)\b(geo:|point ?z? ?\(|wgs.?84\b|epsg:)", 1),
        (r"""\{[^{}]{0,200}[:=]|^\s*+[(\[]\s*+[(\[{]|</\w|/>""", 1),
    )
]


def plain_position(reading: object) -> object:
    """A position as plain text or keys, latitude first. Anything else is left as it is."""
    if isinstance(reading, str):
        is_plain = PLAIN_POSITION.fullmatch(reading) or len(reading) > _LONGEST
        return reading if is_plain else _in_text(reading.strip().replace("−", "-")) or reading
    return _in_object(reading) if isinstance(reading, Mapping) else reading


def axes(reading: Mapping[Any, object]) -> dict[Any, object]:
    """The entries of the latitude and the longitude, if there is exactly one of each."""
    found = [
        [key for key in reading if str(key).lower() in names] for names in (LATITUDES, LONGITUDES)
    ]
    return {key: reading[key] for (key,) in found} if all(len(each) == 1 for each in found) else {}


def may_hide_more(text: str) -> bool:
    """Whether text may hold a position or nested data, of which a first part could be exact."""
    return any(len(sign.findall(text)) >= times for sign, times in _SIGNS)


def _in_text(text: str) -> str | None:
    if text.startswith("{"):
        with suppress(ValueError, RecursionError):
            latitude, longitude = axes(_in_object(json.loads(text))).values()
            return f"{latitude},{longitude}"
    for spelling in _SPELLINGS:
        if found := spelling.fullmatch(text):
            parts = found.groupdict()
            south, west = parts.get("north") in ("S", "s"), parts.get("east") in ("W", "w")
            return f"{'-' * south}{parts['lat']},{'-' * west}{parts['lon']}"
    return None


def _in_object(fix: Mapping[Any, object]) -> Mapping[Any, object]:
    """GeoJSON, whose longitude comes first, and Google's ten-millionths of a degree."""
    match fix.get("geometry") if fix.get("type") == "Feature" else fix:
        case {"type": "Point", "coordinates": [east, north] | [east, north, _]} if "crs" not in fix:
            return {"latitude": north, "longitude": east}
    for keys in (("latitudeE7", "longitudeE7"), ("latE7", "lngE7")):
        found = [each for each in map(fix.get, keys) if type(each) is int and abs(each) < 2**31]
        if len(found) == 2:
            return {"latitude": found[0] / 10**7, "longitude": found[1] / 10**7}
    return fix
