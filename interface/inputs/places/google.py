"""Google Timeline: the exports of Android and iOS, and the two older files of Takeout."""

import re
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import pandas as pd

from privgame.inputs.decoding import read_text
from privgame.inputs.documents import MAX_JSON_BYTES
from privgame.inputs.moments import parse_time
from privgame.inputs.paths import PathLike
from privgame.inputs.places.exports import listed, pruned_json, under
from privgame.inputs.table import Notes
from privgame.models.errors import located

Record = dict[str, object]

_KEYS = {
    *("semanticSegments", "startTime", "endTime", "visit", "hierarchyLevel", "topCandidate"),
    *("placeId", "placeID", "semanticType", "placeLocation", "latLng"),
    *("timelineObjects", "placeVisit", "location", "name", "latitudeE7", "longitudeE7"),
    *("duration", "startTimestamp", "endTimestamp", "startTimestampMs", "endTimestampMs"),
    *("locations", "timestamp", "timestampMs", "accuracy", "deviceTag"),
}
_MINUTES = "durationMinutesOffsetFromStartTime"
_PATH_KEYS = {"semanticSegments", "startTime", "timelinePath", "point", "time", _MINUTES}
_NAMES_NOTHING = {"unknown", "searched address", "aliased location"}


def google_records(path: PathLike, notes: Notes) -> pd.DataFrame:
    """Takeout's fixes; or the visits that Google found; or, with none, the points of its paths."""
    text = read_text(path, MAX_JSON_BYTES)
    document = pruned_json(text, path, _KEYS)
    if records := listed(under(document, "locations")):
        rows = [
            {"time": _time(each, "timestamp"), **_from_e7(each)}
            | {"accuracy": under(each, "accuracy"), "device": under(each, "deviceTag")}
            for each in records
        ]
    elif not (rows := list(_visits(document))):
        segments = _segments(pruned_json(text, path, _PATH_KEYS))
        with located(path):
            rows = list(_paths(segments))
    return pd.DataFrame(rows, dtype=object)


def _segments(document: object) -> list[Any]:
    inner = under(document, "semanticSegments") or under(document, "timelineObjects")
    return listed(inner or document)


def _visits(document: object) -> Iterator[Record]:
    for segment in _segments(document):
        if visit := under(segment, "visit"):
            place = under(visit, "topCandidate")
            start, end = under(segment, "startTime"), under(segment, "endTime")
            where = under(place, "placeLocation")
            position = _from_text(under(where, "latLng") or where)
        elif visit := under(segment, "placeVisit"):
            place, span = under(visit, "location"), under(visit, "duration")
            start, end = _time(span, "startTimestamp"), _time(span, "endTimestamp")
            position = _from_e7(place)
        else:
            continue
        kind = str(under(place, "semanticType") or "").lower().replace("_", " ")
        kind = kind.removeprefix("type ").removeprefix("inferred ")
        kind = "" if kind in _NAMES_NOTHING else kind
        name = kind if kind in ("home", "work") else under(place, "name") or kind
        key = under(place, "placeId") or under(place, "placeID") or ("" if position else name)
        level = under(visit, "hierarchyLevel") or 0
        yield {
            "time": start,
            "end": end or "",
            "key": key,
            "name": name,
            "level": level,
            **position,
        }


def _paths(segments: list[Any]) -> Iterator[Record]:
    """Android gives each point its time, and iOS its minutes since the path began."""
    for segment in segments:
        for point in listed(under(segment, "timelinePath")):
            time, minutes = under(point, "time"), str(under(point, _MINUTES))
            if re.fullmatch("[0-9]{1,5}", minutes):
                time = parse_time(under(segment, "startTime")) + timedelta(minutes=int(minutes))
            yield {"time": time, **_from_text(under(point, "point"))}


def _time(record: object, key: str) -> object:
    return under(record, key) or under(record, f"{key}Ms")


def _from_text(text: object) -> Record:
    """Android writes "52.5°, 13.4°", and iOS "geo:52.5,13.4"."""
    numbers = re.findall(r"-?\d+\.?\d*(?:[eE]-\d+)?", str(text or "")[:200])
    return dict(zip(("latitude", "longitude"), numbers, strict=False))


def _from_e7(record: object) -> Record:
    """Degrees, from ten-millionths. Takeout has written negative ones as unsigned numbers."""
    values = {name: str(under(record, f"{name}E7")) for name in ("latitude", "longitude")}
    return {
        name: ((float(value) + 2**31) % 2**32 - 2**31) / 1e7
        for name, value in values.items()
        if re.fullmatch(r"-?[0-9]{1,10}(\.0)?", value)
    }
