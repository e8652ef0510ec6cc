"""What a file of positions holds, whatever its format: fixes, or visits with their ends."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from privgame.inputs.formats import open_table
from privgame.inputs.frames import frame_table
from privgame.inputs.paths import PathLike
from privgame.inputs.places import exports, google
from privgame.inputs.places.kinds import PositionFormat
from privgame.inputs.table import Chunk, Notes, Report, Table, says_none, texts
from privgame.inputs.trace_columns import Given, TraceColumns, usual_names
from privgame.inputs.trace_rows import RowReader
from privgame.inputs.unused_columns import complete_columns
from privgame.models.errors import InputError
from privgame.models.wording import counted

MAX_FIXES = 10_000_000

_POINT = r"POINT\s*Z?\s*\(\s*(\S+)\s+([^\s)]+)"  # Well-known text, with the longitude first.
_READERS = {
    PositionFormat.GPX: (exports.gpx_points, "point"),
    PositionFormat.OWNTRACKS: (exports.owntracks_messages, "message"),
    PositionFormat.GEOJSON: (exports.geojson_points, "point"),
    PositionFormat.GOOGLE: (google.google_records, "record"),
}


@dataclass(frozen=True)
class Recording:
    """One user's fixes in one file, or their visits. The user is "" if the file names none.

    `rows` has the columns start (in microseconds since 1970), offset (in minutes), latitude and
    longitude, and may have accuracy and device. Visits add end; Google's add key and name, and
    their position may be NaN.
    """

    source: str
    user: str
    rows: pd.DataFrame
    is_zoned: bool

    @property
    def has_visits(self) -> bool:
        return "end" in self.rows


def recordings_in(
    path: PathLike,
    kind: PositionFormat | None,
    given: Given,
    date_order: str | None,
    report: Report,
) -> list[Recording]:
    """Every format becomes a table, so that times and positions are read in one way."""
    roles = {**given, "accuracy": None, "device": None}
    reader = RowReader(date_order, MAX_FIXES)
    if kind is None:
        with open_table(path, usual_names(given), MAX_FIXES) as table:
            reader.add(*_with_columns(table, roles), None)
    else:
        flags = [f"--{role}-column" for role, name in given.items() if name and not says_none(name)]
        if kind is not PositionFormat.GEOJSON and (flags or date_order):
            raise InputError(f"{path} is {kind.value}. Leave {(flags or ['--date-order'])[0]} out.")
        read, unit = _READERS[kind]
        frame = read(path, notes := Notes(unit)).dropna(axis="columns", how="all")
        if frame.empty or not ("time" in frame or kind is PositionFormat.GEOJSON):
            report(f"passed over {path}, which holds no position with a time")
            return []
        absent = {name: np.nan for name in ("latitude", "longitude") if name not in frame}
        table = replace(frame_table(frame.assign(**absent), str(path)), notes=notes)
        if kind is PositionFormat.GEOJSON:
            reader.add(*_with_columns(table, roles), None)
        else:
            named: dict[str, tuple[int, ...]] = {name: (at,) for at, name in enumerate(table.names)}
            reader.add(table, TraceColumns(named, frozenset()), None)
    return _recordings(reader, kind, report)


def _with_columns(table: Table, given: Given) -> tuple[Table, TraceColumns]:
    columns = complete_columns(table, given, ends_matter=True)
    if not columns.roles.keys() & {"latitude", "longitude"}:
        for at in range(len(table.names)):
            if re.match(_POINT, "".join(table.cells(at)[:1])):
                return _with_columns(_with_points_split(table, at), given)
    for role in (role for role in ("latitude", "longitude", "time") if role not in columns.roles):
        raise InputError(
            f"{table.source} has no {role} column that we know; {table.describe_columns()}. "
            f"Give --{role}-column."
        )
    return table, columns


def _with_points_split(table: Table, point: int) -> Table:
    width = len(table.names)

    def chunks(positions: Sequence[int]) -> Iterator[Chunk]:
        for chunk in table.chunks([point if at >= width else at for at in positions]):
            columns = [
                pd.Series(texts(cells)).str.extract(_POINT)[at - width] if at >= width else cells
                for at, cells in zip(positions, chunk.columns, strict=True)
            ]
            yield Chunk(columns, chunk.lines)

    names, sample = (
        [*table.names, "longitude", "latitude"],
        [[*row, "", ""] for row in table.sample],
    )
    return replace(table, names=names, sample=sample, chunks=chunks)


def _recordings(reader: RowReader, kind: PositionFormat | None, report: Report) -> list[Recording]:
    if not reader.described:
        report(f"passed over {reader.origin}, which has no rows below its header")
        return []
    rows = reader.finish()
    if rows.ambiguity:  # The length of a stay depends on what the times mean.
        raise InputError(rows.ambiguity)
    if "time of day" in rows.clocks[0].kinds:
        raise InputError(f"{rows.origin} has no dates. Name their column with --date-column.")
    ((starts, ends),) = rows.readings.values()
    frame = pd.DataFrame({"user": rows.users, "start": starts, **rows.others}, copy=False)
    for role in rows.labels.keys() & rows.others.keys():
        frame[role] = pd.Categorical.from_codes(frame[role] + 1, pd.Index(["", *rows.labels[role]]))
    if ends is not None and not np.isnan(ends).all():
        frame["end"] = ends
    is_usable = rows.users >= 0
    for fault, faulty in _faults(frame, rows.origin.where(rows.lines[0])).items():
        noun, is_skipped = "visit" if "end" in frame else "position", faulty.to_numpy() & is_usable
        rows.origin.notes.count_rows(f"skipped {{}} {fault}", noun, is_skipped, rows.lines)
        is_usable &= ~is_skipped
    report(f"read {counted(int(is_usable.sum()), noun)} from {rows.origin}")
    is_table = kind in (None, PositionFormat.GEOJSON)
    for line in (*(reader.described if is_table else ()), *rows.origin.notes):
        report(line)
    users, is_zoned = rows.labels["user"] or [""], rows.is_zoned or not is_table
    return [
        Recording(str(rows.origin), users[own["user"].iloc[0]], own, is_zoned)
        for _, own in frame[is_usable].groupby("user", sort=False)
    ]


def _faults(frame: pd.DataFrame, where: str) -> dict[str, "pd.Series[bool]"]:
    latitudes, longitudes = frame["latitude"], frame["longitude"]
    is_absent = (latitudes + longitudes).isna() | ((latitudes == 0) & (longitudes == 0))
    is_outside = (latitudes.abs() > 90) | (longitudes.abs() > 180)
    if is_outside.mean() >= 0.5:
        raise InputError(
            f"{where}: half the positions or more are not on Earth. Give a latitude and a "
            "longitude in degrees, and check that they are not swapped."
        )
    if "key" in frame:  # Google's id says which place it is.
        is_absent &= frame["key"] == ""
    faults = {"with no position, or 0, 0": is_absent, "not on Earth": is_outside}
    if "end" in frame:
        faults["with no end, or ending before its start"] = ~(frame["end"] >= frame["start"])
    if "level" in frame:
        outer = frame[~(frame["level"] > 0)].dropna(subset=["start", "end"]).sort_values("start")
        until = np.append(-np.inf, outer["end"].cummax())
        covered = until[np.searchsorted(outer["start"], frame["start"], "right")] > frame["start"]
        faults["within another, as a shop is within a mall"] = (frame["level"] > 0) & covered
    return faults
