"""GPX, OwnTracks, GeoJSON and Google Timeline, each as a table of fixes or of visits."""

import io
import os
import re
from collections.abc import Collection, Iterator
from datetime import timedelta
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from privgame.inputs.coordinates import coordinates
from privgame.inputs.decoding import MEGABYTE, read_text
from privgame.inputs.documents import MAX_JSON_BYTES, parse_json
from privgame.inputs.moments import parse_time
from privgame.inputs.paths import PathLike
from privgame.inputs.table import Notes, check_rows
from privgame.models.errors import InputError, located

MAX_GPX_BYTES = 100 * MEGABYTE
MAX_GPX_ELEMENTS = MAX_MESSAGES = 3_000_000

_MESSAGE_KEYS = {
    *("_type", "data", "locations", "topic", "username", "device", "tid"),
    *("tst", "created_at", "lat", "lon", "acc"),
}
_RECORDER_LINE = re.compile(r"^\d{4}-\S+\t[^\t\n]*\t", re.MULTILINE)
_TIMELINE_KEYS = {
    *("semanticSegments", "startTime", "endTime", "visit", "hierarchyLevel", "topCandidate"),
    *("placeId", "placeID", "semanticType", "placeLocation", "latLng"),
    *("timelineObjects", "placeVisit", "location", "name", "latitudeE7", "longitudeE7"),
    *("duration", "startTimestamp", "endTimestamp", "startTimestampMs", "endTimestampMs"),
    *("locations", "timestamp", "timestampMs", "accuracy", "deviceTag"),
}
_MINUTES = "durationMinutesOffsetFromStartTime"
_PATH_KEYS = {"semanticSegments", "startTime", "timelinePath", "point", "time", _MINUTES}
_NAMES_NOTHING = {"unknown", "searched address", "aliased location"}

_Record = dict[str, object]


def gpx_points(path: PathLike, notes: Notes) -> pd.DataFrame:
    """The points of every track. Routes and waypoints are plans, and not where someone was."""
    text = read_text(path, MAX_GPX_BYTES).lstrip()
    if text.count("<") - text.count("</") > MAX_GPX_ELEMENTS:
        raise InputError(f"{path} has more than the limit of {MAX_GPX_ELEMENTS:,} elements.")
    if "<!ENTITY" in text:
        raise InputError(f"{path} declares XML entities, which GPX has no use for.")
    points = []
    try:
        for _, element in ElementTree.iterparse(io.StringIO(text)):
            if element.tag.endswith("trkpt"):
                time = (element.findtext("{*}time") or "").strip() or None
                points.append((time, element.get("lat"), element.get("lon")))
                element.clear()
    except ElementTree.ParseError as error:
        raise InputError(f"{path} is not valid GPX: {error}.") from error
    return pd.DataFrame(points, columns=["time", "latitude", "longitude"], dtype=object)


def owntracks_messages(path: PathLike, notes: Notes) -> pd.DataFrame:
    """Location messages: a Recorder's `.rec` file, its JSON export, or a message on each line."""
    folder = Path(os.path.abspath(path)).parent
    is_stored = folder.parent.parent.name == "rec"  # The Recorder keeps rec/USER/DEVICE/.
    rows = []
    for number, message in enumerate(_messages(path, notes), start=1):
        if not isinstance(message, dict) or message.get("_type", "location") != "location":
            notes.count("skipped {} of another type than location", "message", number)
            continue
        owner = [*str(message.get("topic", "")).split("/")[1:3], None, None]
        owner = [folder.parent.name, folder.name] if is_stored else owner
        user = message.get("username") or owner[0]
        device = message.get("device") or owner[1] or message.get("tid")
        rows.append((user, device, *map(message.get, ("lat", "lon", "acc", "tst", "created_at"))))
    names = ["user", "device", "latitude", "longitude", "accuracy", "time", "sent"]
    frame = pd.DataFrame(rows, columns=names, dtype=object)
    # A phone that lies still sends its last fix again, with that fix's time.
    sent = frame.pop("sent")
    return frame.assign(
        time=sent.where(coordinates(sent) > coordinates(frame["time"]), frame["time"])
    )


def _messages(path: PathLike, notes: Notes) -> Iterator[object]:
    text = read_text(path, MAX_JSON_BYTES).strip()
    if not (
        _RECORDER_LINE.search(text[:MEGABYTE]) or re.match(r"\{.*\}\s*\n\s*\{", text[:MEGABYTE])
    ):
        document = _pruned_json(text, path, _MESSAGE_KEYS)
        inner = _under(document, "data") or _under(document, "locations") or document
        yield from inner if isinstance(inner, list) else [inner]
        return
    check_rows(str(path), text.count("\n"), MAX_MESSAGES)
    for number, line in enumerate(re.finditer(r"^.*", text, re.MULTILINE), start=1):
        try:
            if message := _RECORDER_LINE.sub("", line[0]).strip():
                yield _pruned_json(message, path, _MESSAGE_KEYS)
        except InputError:  # The Recorder stores whatever is published, and may be cut off.
            notes.count("skipped {} with no valid JSON", "message", number)


def geojson_points(path: PathLike, notes: Notes) -> pd.DataFrame:
    """Points, whose properties become columns, and lines that have a time for each vertex."""
    document = parse_json(read_text(path, MAX_JSON_BYTES), path)
    rows = []
    for number, feature in enumerate(_listed(_under(document, "features")) or [document], start=1):
        shape, own = _under(feature, "geometry", "type"), _under(feature, "properties")
        points = _listed(_under(feature, "geometry", "coordinates"))
        times = _listed(_under(own, "coordTimes") or _under(own, "coordinateProperties", "times"))
        if shape == "MultiLineString":
            points, times = (
                [e for part in each for e in _listed(part)] for each in (points, times)
            )
        if shape == "Point" and isinstance(own, dict):
            rows.append({**own, **_position(points)})
        elif times and len(times) == len(points):
            rows += [
                {"time": t, **_position(point)} for t, point in zip(times, points, strict=True)
            ]
        else:
            notes.count("skipped {} with no point, or no times", "feature", number)
    return pd.DataFrame(rows, dtype=object)


def _position(point: object) -> dict[str, object]:
    return dict(zip(("longitude", "latitude"), _listed(point), strict=False))


def google_records(path: PathLike, notes: Notes) -> pd.DataFrame:
    """Takeout's fixes; or the visits that Google found; or, with none, the points of its paths."""
    text = read_text(path, MAX_JSON_BYTES)
    document = _pruned_json(text, path, _TIMELINE_KEYS)
    if records := _listed(_under(document, "locations")):
        rows = [
            {"time": _time(each, "timestamp"), **_from_e7(each)}
            | {"accuracy": _under(each, "accuracy"), "device": _under(each, "deviceTag")}
            for each in records
        ]
    elif not (rows := list(_visits(document))):
        segments = _segments(_pruned_json(text, path, _PATH_KEYS))
        with located(path):
            rows = list(_paths(segments))
    return pd.DataFrame(rows, dtype=object)


def _segments(document: object) -> list[Any]:
    inner = _under(document, "semanticSegments") or _under(document, "timelineObjects")
    return _listed(inner or document)


def _visits(document: object) -> Iterator[_Record]:
    for segment in _segments(document):
        if visit := _under(segment, "visit"):
            place = _under(visit, "topCandidate")
            start, end = _under(segment, "startTime"), _under(segment, "endTime")
            where = _under(place, "placeLocation")
            position = _from_text(_under(where, "latLng") or where)
        elif visit := _under(segment, "placeVisit"):
            place, span = _under(visit, "location"), _under(visit, "duration")
            start, end = _time(span, "startTimestamp"), _time(span, "endTimestamp")
            position = _from_e7(place)
        else:
            continue
        kind = str(_under(place, "semanticType") or "").lower().replace("_", " ")
        kind = kind.removeprefix("type ").removeprefix("inferred ")
        kind = "" if kind in _NAMES_NOTHING else kind
        name = kind if kind in ("home", "work") else _under(place, "name") or kind
        key = _under(place, "placeId") or _under(place, "placeID") or ("" if position else name)
        level = _under(visit, "hierarchyLevel") or 0
        yield {
            "time": start,
            "end": end or "",
            "key": key,
            "name": name,
            "level": level,
            **position,
        }


def _paths(segments: list[Any]) -> Iterator[_Record]:
    """Android gives each point its time, and iOS its minutes since the path began."""
    for segment in segments:
        for point in _listed(_under(segment, "timelinePath")):
            time, minutes = _under(point, "time"), str(_under(point, _MINUTES))
            if re.fullmatch("[0-9]{1,5}", minutes):
                time = parse_time(_under(segment, "startTime")) + timedelta(minutes=int(minutes))
            yield {"time": time, **_from_text(_under(point, "point"))}


def _time(record: object, key: str) -> object:
    return _under(record, key) or _under(record, f"{key}Ms")


def _from_text(text: object) -> _Record:
    """Android writes "52.5°, 13.4°", and iOS "geo:52.5,13.4"."""
    numbers = re.findall(r"-?\d+\.?\d*(?:[eE]-\d+)?", str(text or "")[:200])
    return dict(zip(("latitude", "longitude"), numbers, strict=False))


def _from_e7(record: object) -> _Record:
    """Degrees, from ten-millionths. Takeout has written negative ones as unsigned numbers."""
    values = {name: str(_under(record, f"{name}E7")) for name in ("latitude", "longitude")}
    return {
        name: ((float(value) + 2**31) % 2**32 - 2**31) / 1e7
        for name, value in values.items()
        if re.fullmatch(r"-?[0-9]{1,10}(\.0)?", value)
    }


def _pruned_json(text: str, where: object, keys: Collection[str]) -> Any:
    """Other keys are dropped as they are parsed, since a year of them would fill the memory."""
    return parse_json(
        text, where, object_pairs_hook=lambda pairs: {k: v for k, v in pairs if k in keys} or None
    )


def _under(value: object, *keys: str) -> Any:
    """What stands under nested keys, or None if anything on the way is absent."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
