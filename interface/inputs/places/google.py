"""Google Timeline: the exports of Android and iOS, and the two older files of Takeout."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from privgame.inputs.decoding import decode, open_bytes, read_bytes
from privgame.inputs.documents import MAX_JSON_BYTES, load_json
from privgame.inputs.paths import PathLike
from privgame.inputs.places.records import Recording, degrees, stated_times, usable_fixes
from privgame.inputs.table import Notes, cleaned
from privgame.models.errors import InputError

Pairs = list[tuple[str, Any]]

# Everything else is dropped as it is parsed: paths and raw signals are most of an export.
_KEYS = {
    *("semanticSegments", "startTime", "endTime", "visit", "hierarchyLevel", "topCandidate"),
    *("placeId", "placeID", "semanticType", "placeLocation", "latLng"),
    *("timelineObjects", "placeVisit", "location", "name", "latitudeE7", "longitudeE7"),
    *("duration", "startTimestamp", "endTimestamp", "startTimestampMs", "endTimestampMs"),
    *("locations", "timestamp", "timestampMs"),
}
_E7 = re.compile(r"-?[0-9]{1,10}(\.0)?")
_NAMES_NOTHING = {"unknown", "searched address", "aliased location"}


class _Visit(NamedTuple):
    start: object
    end: object
    key: str
    name: str
    latitude: object
    longitude: object
    is_nested: bool


def google_recording(path: PathLike) -> Recording:
    with open_bytes(path) as stream:
        document = json_in(path, decode(read_bytes(stream, path, MAX_JSON_BYTES)), _pruned)
    if isinstance(records := _at(document, "locations"), list):
        return _fixes(str(path), records)
    segments = _at(document, "semanticSegments") or _at(document, "timelineObjects") or document
    visits = list(_visits(segments if isinstance(segments, list) else []))
    notes = Notes("visit")
    rows = pd.DataFrame(visits, columns=list(_Visit._fields), dtype=object).assign(user="")
    for column in ("start", "end"):
        rows[column] = stated_times(str(path), "visit", rows[column].tolist())
    for column, most in (("latitude", 90), ("longitude", 180)):
        values = degrees(rows[column].tolist())
        rows[column] = np.where(np.abs(values) <= most, values, np.nan)
    is_nested = rows.pop("is_nested").astype(bool)
    outer = rows[~is_nested].dropna(subset=["start", "end"]).sort_values("start")
    covered_until = np.append(-np.inf, outer["end"].cummax())
    is_inside = (
        covered_until[np.searchsorted(outer["start"], rows["start"], "right")] > rows["start"]
    )
    faults = {
        "with no place": rows["key"] == "",
        "with no times, or ending before its start": ~(rows["end"] >= rows["start"]),
        "within another, as a shop is within a mall": is_nested & is_inside,
    }
    for fault, faulty in faults.items():
        if faulty.any():
            notes.count(
                f"skipped {{}} {fault}", "visit", int(faulty.argmax()) + 1, int(faulty.sum())
            )
    return Recording(str(path), rows[~np.logical_or.reduce([*faults.values()])], notes=notes)


def json_in(path: PathLike, text: str, hook: Callable[[Pairs], object]) -> object:
    try:
        return load_json(text, hook)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error!s:.200}.") from None


def _pruned(pairs: Pairs) -> dict[str, object] | None:
    return {key: value for key, value in pairs if key in _KEYS} or None


def _at(value: object, *keys: str) -> Any:
    """What stands under nested keys, or None if anything on the way is absent."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _visits(segments: list[object]) -> Iterator[_Visit]:
    position: Sequence[object]
    for segment in segments:
        if visit := _at(segment, "visit"):
            place = _at(visit, "topCandidate")
            times = _at(segment, "startTime"), _at(segment, "endTime")
            # Android writes {"latLng": "52.5°, 13.4°"}, and iOS "geo:52.5,13.4".
            text = _at(place, "placeLocation", "latLng") or _at(place, "placeLocation")
            position = [*re.findall(r"-?\d+\.?\d*", str(text or "")[:200]), None, None][:2]
        elif visit := _at(segment, "placeVisit"):
            place, span = _at(visit, "location"), _at(visit, "duration")
            times = _time(span, "startTimestamp"), _time(span, "endTimestamp")
            position = _from_e7(place)
        else:
            continue
        identity = _at(place, "placeId") or _at(place, "placeID")
        kind = str(_at(place, "semanticType") or "").lower().replace("_", " ")
        kind = kind.removeprefix("type ").removeprefix("inferred ")
        kind = "" if kind in _NAMES_NOTHING else kind
        name = kind if kind in ("home", "work") else _at(place, "name") or kind
        key = identity or (not pd.isna(position).any() and position) or name
        is_nested = str(_at(visit, "hierarchyLevel") or 0) != "0"
        yield _Visit(*times, str(key), cleaned(str(name)), position[0], position[1], is_nested)


def _fixes(source: str, records: list[object]) -> Recording:
    notes = Notes("record")
    starts = stated_times(source, "record", [_time(each, "timestamp") for each in records])
    position = np.array([_from_e7(each) for each in records], dtype=np.float64).reshape(-1, 2).T
    numbers = np.arange(1, len(records) + 1)
    fixes = usable_fixes(source, "", starts, position[0], position[1], numbers, notes)
    return Recording(source, fixes, notes=notes)


def _time(record: object, key: str) -> object:
    return _at(record, key) or _at(record, f"{key}Ms")


def _from_e7(record: object) -> list[float]:
    """Degrees, from ten-millionths. Takeout has written negative ones as unsigned numbers."""
    values = (_at(record, key) for key in ("latitudeE7", "longitudeE7"))
    numbers = (float(each) if _E7.fullmatch(str(each)) else np.nan for each in values)
    return [(each - 2**32 * (each >= 2**31)) / 1e7 for each in numbers]
