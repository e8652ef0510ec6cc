"""GPX, OwnTracks and GeoJSON, each as a table with a row for each fix."""

import io
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import pandas as pd

from privgame.inputs.coordinates import coordinates
from privgame.inputs.decoding import MEGABYTE, read_text
from privgame.inputs.documents import MAX_JSON_BYTES, parse_json
from privgame.inputs.paths import PathLike
from privgame.inputs.table import Notes, check_rows
from privgame.models.errors import InputError

MAX_GPX_BYTES = 100 * MEGABYTE
MAX_GPX_ELEMENTS = MAX_MESSAGES = 3_000_000

_MESSAGE_KEYS = {
    *("_type", "data", "locations", "topic", "username", "device", "tid"),
    *("tst", "created_at", "lat", "lon", "acc"),
}
_RECORDER_LINE = re.compile(r"^\d{4}-\S+\t[^\t\n]*\t", re.MULTILINE)


def pruned_json(text: str, where: object, keys: Collection[str]) -> Any:
    """Other keys are dropped as they are parsed, since a year of them would fill the memory."""
    return parse_json(
        text, where, object_pairs_hook=lambda pairs: {k: v for k, v in pairs if k in keys} or None
    )


def under(value: object, *keys: str) -> Any:
    """What stands under nested keys, or None if anything on the way is absent."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def listed(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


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
        document = pruned_json(text, path, _MESSAGE_KEYS)
        inner = under(document, "data") or under(document, "locations") or document
        yield from inner if isinstance(inner, list) else [inner]
        return
    check_rows(str(path), text.count("\n"), MAX_MESSAGES)
    for number, line in enumerate(re.finditer(r"^.*", text, re.MULTILINE), start=1):
        try:
            if message := _RECORDER_LINE.sub("", line[0]).strip():
                yield pruned_json(message, path, _MESSAGE_KEYS)
        except InputError:  # The Recorder stores whatever is published, and may be cut off.
            notes.count("skipped {} with no valid JSON", "message", number)


def geojson_points(path: PathLike, notes: Notes) -> pd.DataFrame:
    """Points, whose properties become columns, and lines that have a time for each vertex."""
    document = parse_json(read_text(path, MAX_JSON_BYTES), path)
    rows = []
    for number, feature in enumerate(listed(under(document, "features")) or [document], start=1):
        shape, own = under(feature, "geometry", "type"), under(feature, "properties")
        points = listed(under(feature, "geometry", "coordinates"))
        times = listed(under(own, "coordTimes") or under(own, "coordinateProperties", "times"))
        if shape == "MultiLineString":
            points, times = ([e for part in each for e in listed(part)] for each in (points, times))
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
    return dict(zip(("longitude", "latitude"), listed(point), strict=False))
