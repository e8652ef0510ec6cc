"""The many spellings of a position: reading those we know, and noticing the rest."""

import json
import re
from collections.abc import Mapping
from typing import Any

from privgame.inputs.coordinates import LATITUDES, LONGITUDES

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
    """A position in a form that `coarsen` reads, latitude first. Anything else is left as it is."""
    if isinstance(reading, Mapping):
        found = _in_object(reading)
        return (
            reading if found is None else dict(zip(("latitude", "longitude"), found, strict=True))
        )
    if isinstance(reading, str) and len(reading) <= _LONGEST:
        found = _in_text(reading.strip().replace("−", "-"))
        return reading if found is None else "{},{}".format(*found)
    return reading


def axes(reading: Mapping[Any, object]) -> list[Any]:
    """The keys of the latitude and the longitude, if there is exactly one of each."""
    found = [
        [key for key in reading if str(key).lower() in names] for names in (LATITUDES, LONGITUDES)
    ]
    return [keys[0] for keys in found] if all(len(keys) == 1 for keys in found) else []


def may_hide_more(text: str) -> bool:
    """Whether text may hold a position or nested data, of which a first part could be exact."""
    return any(len(sign.findall(text)) >= times for sign, times in _SIGNS)


def _in_text(text: str) -> tuple[object, object] | None:
    if text.startswith("{"):
        try:
            fix = plain_position(json.loads(text))
        except (ValueError, RecursionError):
            return None
        if isinstance(fix, Mapping) and (keys := axes(fix)):
            return fix[keys[0]], fix[keys[1]]
        return None
    for spelling in _SPELLINGS:
        if found := spelling.fullmatch(text):
            parts = found.groupdict()
            south, west = parts.get("north") in ("S", "s"), parts.get("east") in ("W", "w")
            return "-" * south + parts["lat"], "-" * west + parts["lon"]
    return None


def _in_object(fix: Mapping[Any, object]) -> tuple[object, object] | None:
    """GeoJSON, whose longitude comes first, and Google's ten-millionths of a degree."""
    point = fix.get("geometry") if fix.get("type") == "Feature" else fix
    if isinstance(point, Mapping) and point.get("type") == "Point" and "crs" not in fix:
        pair = point.get("coordinates")
        if isinstance(pair, list | tuple) and len(pair) in (2, 3):
            return pair[1], pair[0]
    for keys in (("latitudeE7", "longitudeE7"), ("latE7", "lngE7")):
        found = [each for each in map(fix.get, keys) if type(each) is int and abs(each) < 2**31]
        if len(found) == 2:
            return found[0] / 10**7, found[1] / 10**7
    return None
