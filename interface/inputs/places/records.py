"""What a file of positions holds, whatever its format: fixes, or visits with their ends."""

import re
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from privgame.inputs.formats import frame_table, open_table
from privgame.inputs.paths import PathLike
from privgame.inputs.places import exports, kinds
from privgame.inputs.table import Chunk, Column, Notes, Report, Table, says_none, texts
from privgame.inputs.trace_columns import Columns, Derived, Given, usual_names
from privgame.inputs.trace_rows import Rows
from privgame.inputs.unused_columns import complete_columns
from privgame.models.errors import InputError
from privgame.models.wording import counted

MAX_FIXES = 10_000_000

_POINT = r"POINT\s*Z?\s*\(\s*(?P<longitude>\S+)\s+(?P<latitude>[^\s)]+)"  # well-known text
_AXES = ("latitude", "longitude")
_READERS = {
    kinds.GPX: (exports.gpx_points, "point"),
    kinds.OWNTRACKS: (exports.owntracks_messages, "message"),
    kinds.GEOJSON: (exports.geojson_points, "point"),
    kinds.GOOGLE: (exports.google_records, "record"),
}


@dataclass
class Recording:
    """One user's fixes in one file, or their visits. The user is "" if the file names none.

    `rows` has the columns start (in microseconds since 1970), offset (in minutes), latitude
    and longitude, and may have accuracy and device. Visits add end; Google's add key and name, and
    their position may be NaN.
    """

    source: str
    user: str
    rows: pd.DataFrame
    is_zoned: bool


def recordings_in(
    path: PathLike, kind: str | None, given: Given, date_order: str | None, report: Report
) -> list[Recording]:
    """Every format becomes a table, so that times and positions are read in one way."""
    rows, is_table = Rows(date_order, MAX_FIXES), kind in (None, kinds.GEOJSON)
    flags = [f"--{role}-column" for role, name in given.items() if name and not says_none(name)]
    if not is_table and (flags or date_order):
        raise InputError(f"{path} is {kind}. Leave {(flags or ['--date-order'])[0]} out.")
    if kind is None:
        with open_table(path, usual_names(given), MAX_FIXES) as table:
            rows.add(_columns(table, given))
    else:
        read, unit = _READERS[kind]
        frame = read(path, notes := Notes(unit)).dropna(axis="columns", how="all")
        if not frame.empty and (is_table or "time" in frame):
            frame = frame.assign(**{axis: np.nan for axis in _AXES if axis not in frame})
            table = replace(frame_table(frame, str(path)), notes=notes)
            as_named = {name: name for name in table.names}
            rows.add(_columns(table, given) if is_table else Columns(table, as_named))
    if not rows.described:
        report(f"passed over {path}, which holds no position with a time")
        return []
    frame = _usable(rows)
    report(f"read {counted(len(frame), 'visit' if 'end' in frame else 'position')} from {path}")
    for line in (*(rows.described if is_table else ()), *rows.origin):
        report(line)
    return [
        Recording(str(path), str(user), own, rows.is_zoned or not is_table)
        for user, own in frame.groupby("user", sort=False, observed=True)
    ]


def _columns(table: Table, given: Given) -> Columns:
    given, derived = {**given, "accuracy": None, "device": None}, {}
    firsts = ("".join(table.cells(at)[:1]) for at in range(len(table.names)))
    points = [at for at, cell in enumerate(firsts) if re.match(_POINT, cell)]
    if points and Columns(table, given).roles.keys().isdisjoint(_AXES):
        derived = {axis: Derived(points[:1], partial(_of_points, axis)) for axis in _AXES}
    columns = complete_columns(table, given, derived, ends_matter=True)
    for role in (role for role in (*_AXES, "time") if role not in columns.roles):
        raise table.lacks(f"{role} column that we know", f"Give --{role}-column.")
    return columns


def _of_points(axis: str, chunk: Chunk) -> Column:
    return pd.Series(texts(chunk.columns[0])).str.extract(_POINT)[axis]


def _usable(rows: Rows) -> pd.DataFrame:
    """The rows that hold a time and a position. The others are noted."""
    rows.join()
    if rows.ambiguity:  # The length of a stay depends on what the times mean.
        raise InputError(rows.ambiguity)
    if "time of day" in rows.clocks[0].kinds:
        raise InputError(f"{rows.origin} has no dates. Name their column with --date-column.")
    ((starts, *ends),) = rows.times.values()
    frame = pd.DataFrame({"start": starts, **rows.arrays}, copy=False).drop(columns="context")
    for role in rows.vocabularies.keys() & set(frame):
        labels = pd.Index([*rows.vocabularies[role].labels, ""], dtype=object)
        frame[role] = pd.Categorical.from_codes(frame[role] % len(labels), labels)
    if not np.isnan(ends).all():
        frame["end"] = ends[0]
    is_usable, lines = rows.arrays["user"] >= 0, rows.arrays["line"]
    noun = "visit" if "end" in frame else "position"
    for fault, faulty in _faults(frame, rows.origin.where(lines[0])).items():
        rows.origin.count_rows(f"skipped {{}} {fault}", noun, is_usable & faulty.to_numpy(), lines)
        is_usable &= ~faulty.to_numpy()
    return frame[is_usable]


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
