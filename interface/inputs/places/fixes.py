"""GPS fixes from a table, a GPX track or OwnTracks."""

import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC

import numpy as np
import pandas as pd

from privgame.inputs.decoding import MEGABYTE, decode, open_bytes, read_bytes
from privgame.inputs.documents import MAX_JSON_BYTES
from privgame.inputs.formats import open_table
from privgame.inputs.json_lines import parse_json
from privgame.inputs.paths import PathLike
from privgame.inputs.places.google import json_in
from privgame.inputs.places.records import MAX_FIXES, Recording, degrees, stated_times, usable_fixes
from privgame.inputs.table import Notes, Table, Vocabulary, check_rows, cleaned, texts
from privgame.inputs.times import SECOND, TimeColumn
from privgame.inputs.trace_columns import Given, TraceColumns, choose_columns, usual_names
from privgame.inputs.trace_rows import leave_out
from privgame.inputs.unused_columns import UnusedColumns
from privgame.models.errors import InputError, PrivgameWarning, require

MAX_GPX_BYTES = 100 * MEGABYTE
MAX_GPX_ELEMENTS = 3_000_000  # gpxpy holds the whole document, and then a point for each.
MAX_MESSAGES = 3_000_000

_MESSAGE_KEYS = {"_type", "data", "topic", "username", "tid", "tst", "lat", "lon"}
_POINT = r"POINT\s*Z?\s*\(\s*(\S+)\s+([^\s)]+)"  # Well-known text, with the longitude first.
_RECORDER_LINE = re.compile(r"^\d{4}-\S+\t[^\t\n]*\t", re.MULTILINE)


def table_fixes(path: PathLike, given: Given, date_order: str | None) -> Recording:
    with open_table(path, usual_names(given), MAX_FIXES) as table:
        columns = _fix_columns(table, given)
        users, clock = Vocabulary(), TimeColumn(table.where, date_order)
        unused = UnusedColumns(table, columns, ends_matter=False)
        parts: dict[str, list[np.ndarray]] = defaultdict(list)
        count = 0
        for chunk in table.chunks([*columns.positions, *unused.watched]):
            if not len(chunk.lines):
                continue
            check_rows(table.source, count := count + len(chunk.lines), MAX_FIXES)
            clock.add(columns.cells(chunk, "time"), chunk.lines)
            unused.add(list(chunk.columns[len(columns.positions) :]))
            parts["line"].append(chunk.lines)
            if "user" in columns.roles:
                parts["user"].append(users.encode(columns.cells(chunk, "user")))
            if "point" in columns.roles:
                pairs = pd.Series(texts(columns.cells(chunk, "point"))).str.extract(_POINT)
                cells = {"longitude": pairs[0].tolist(), "latitude": pairs[1].tolist()}
            else:
                cells = {at: list(columns.cells(chunk, at)) for at in ("latitude", "longitude")}
            for role, column in cells.items():
                parts[role].append(degrees(column))
    if not parts:
        raise InputError(f"{table.source} has no rows below its header.")
    whole = {name: np.concatenate(each) for name, each in parts.items()}
    (order, starts), *others = clock.finish().items()
    _check_times(clock, [order, *(each for each, times in others if (times - starts).any())])
    table.notes.add(columns.describe(table, {"time": order or clock.description}))
    # A square of about a kilometre stands in for the context.
    squares = np.nan_to_num(1e5 * whole["latitude"].round(2) + whole["longitude"].round(2))
    for message in unused.warnings(
        pd.factorize(squares)[0].astype(np.int32), starts, whole.get("user")
    ):
        warnings.warn(message, PrivgameWarning, stacklevel=3)
    owners: pd.Categorical[str] | str = ""
    if "user" in whole:
        owners = pd.Categorical.from_codes(whole["user"], pd.Index(users.labels))
        leave_out(table, "user", np.asarray(owners == ""), whole["line"])
    position = whole["latitude"], whole["longitude"]
    fixes = usable_fixes(table.source, owners, starts, *position, whole["line"], table.notes)
    fixes = fixes[fixes["user"] != ""] if "user" in whole else fixes
    return Recording(table.source, fixes, "local" not in clock.kinds, table.notes)


def gpx_fixes(path: PathLike) -> Recording:
    """The points of every track. Routes and waypoints are plans, and not where someone was."""
    gpxpy = require("gpxpy", "gps")
    with open_bytes(path) as stream:
        text = decode(read_bytes(stream, path, MAX_GPX_BYTES))
        if text.count("<") - text.count("</") > MAX_GPX_ELEMENTS:
            raise InputError(
                f"{path} has more than the limit of {MAX_GPX_ELEMENTS:,} elements. Split it."
            )
        if "<!ENTITY" in text:
            raise InputError(f"{path} declares XML entities, which GPX has no use for.")
        try:
            track = gpxpy.parse(text.lstrip())
        except (gpxpy.gpx.GPXException, ValueError, TypeError, OverflowError) as error:
            raise InputError(f"{path} is not valid GPX: {error!s:.200}") from error
    points = [point for each in track.tracks for part in each.segments for point in part.points]
    if not points:
        raise InputError(f"{path} has no track points; routes and waypoints are not used.")
    try:  # GPX times are in UTC unless they say otherwise.
        moments = (
            each.time and each.time.replace(tzinfo=each.time.tzinfo or UTC) for each in points
        )
        starts = np.array([each.timestamp() * SECOND if each else np.nan for each in moments])
    except ValueError as error:
        raise InputError(f"{path} has a time that we cannot read: {error}.") from error
    position = np.array([(each.latitude, each.longitude) for each in points]).T
    notes, numbers = Notes("point"), np.arange(1, len(points) + 1)
    fixes = usable_fixes(str(path), "", starts.round(), position[0], position[1], numbers, notes)
    return Recording(str(path), fixes, notes=notes)


def owntracks_fixes(path: PathLike) -> Recording:
    """Location messages: a Recorder's `.rec` file, its JSON export, or a message on each line."""
    notes = Notes("message")
    numbers, users, fixes = [], [], []
    for number, message in enumerate(_messages(path), start=1):
        if not isinstance(message, dict) or message.get("_type", "location") != "location":
            notes.count("skipped {} of another type than location", "message", number)
            continue
        topic = str(message.get("topic", "")).split("/")[1:2]
        user = message.get("username") or next(iter(topic), message.get("tid", ""))
        numbers.append(number)
        users.append(sys.intern(cleaned(str(user))))
        fixes.append((message.get("tst"), message.get("lat"), message.get("lon")))
    if not fixes:
        raise InputError(f"{path} holds no location message.")
    times, latitudes, longitudes = zip(*fixes, strict=True)
    starts = stated_times(str(path), "location", times)
    position = degrees(latitudes), degrees(longitudes)
    rows = usable_fixes(str(path), users, starts, *position, np.array(numbers), notes)
    return Recording(str(path), rows, notes=notes)


def _messages(path: PathLike) -> Iterator[object]:
    with open_bytes(path) as stream:
        text = decode(read_bytes(stream, path, MAX_JSON_BYTES)).strip()
        if not (_RECORDER_LINE.match(text) or re.match(r"\{.*\}\s*\n\s*\{", text[:MEGABYTE])):
            document = json_in(path, text, _message)
            inner = document.get("data", [document]) if isinstance(document, dict) else document
            yield from inner if isinstance(inner, list) else [inner]
            return
        check_rows(str(path), text.count("\n"), MAX_MESSAGES)
        for number, line in enumerate(re.finditer(r"^.*", text, re.MULTILINE), start=1):
            if message := _RECORDER_LINE.sub("", line[0]).strip():
                yield parse_json(message, f"{path}, line {number}")


def _message(pairs: list[tuple[str, object]]) -> dict[str, object]:
    """Keep only what is used, since a year of messages would fill the memory."""
    return {key: value for key, value in pairs if key in _MESSAGE_KEYS}


def _fix_columns(table: Table, given: Given) -> TraceColumns:
    columns = choose_columns(table, given)
    roles = columns.roles
    points = (
        at for at in range(len(table.names)) if re.match(_POINT, "".join(table.cells(at)[:1]))
    )
    if not roles.keys() & {"latitude", "longitude"} and (point := next(points, None)) is not None:
        roles = {"point": (point,), **roles}
    for role in ("time",) if "point" in roles else ("latitude", "longitude", "time"):
        if role not in roles:
            raise InputError(
                f"{table.source} is not GPX, OwnTracks or a Google Timeline export, and has no "
                f"{role} column that we know; {table.describe_columns()}. Give --{role}-column."
            )
    return replace(columns, roles=roles)


def _check_times(clock: TimeColumn, orders: list[str | None]) -> None:
    """The length of a stay depends on what the times mean, so nothing about them is assumed."""
    line, cell = min(clock.kinds.values(), default=(1, ""))
    if len(orders) > 1:
        flags = " or ".join(f"--date-order {order}" for order in orders)
        fault = f"does not show which number is the day. Give {flags}"
    elif "time of day" in clock.kinds:
        fault = "has no date. Name its column with --date-column"
    elif clock.may_be_serial:
        fault = "may count a spreadsheet's days, or seconds. Write the times as dates"
    else:
        return
    raise InputError(f"{clock.where(line)}: the time {cell!r} {fault}.")
