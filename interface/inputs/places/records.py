"""What a file of positions holds, whatever its format: fixes, or visits that a phone has found."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from privgame.inputs.table import Notes, check_rows
from privgame.inputs.times import TimeColumn
from privgame.models.checks import Flags, Floats
from privgame.models.errors import InputError

MAX_FIXES = 10_000_000


@dataclass(frozen=True)
class Recording:
    """One file's fixes or visits. Times are microseconds since 1970, and a user may be "".

    `rows` has the columns user, start, latitude and longitude. Visits add end, key (the place's
    identity) and name (its own, or ""), and their position may be NaN.
    """

    source: str
    rows: pd.DataFrame
    is_zoned: bool = True
    notes: Notes = field(default_factory=Notes)

    @property
    def has_visits(self) -> bool:
        return "end" in self.rows


def usable_fixes(
    source: str,
    users: "Sequence[str] | pd.Categorical[str] | str",
    starts: Floats,
    latitudes: Floats,
    longitudes: Floats,
    lines: np.ndarray,
    notes: Notes,
) -> pd.DataFrame:
    """Fixes as a table, less those with no time or no position, which are counted."""
    check_rows(source, len(lines), MAX_FIXES)
    is_absent = np.isnan(latitudes + longitudes) | ((latitudes == 0) & (longitudes == 0))
    faults = {
        "no time": np.isnan(starts),
        "no position, or 0, 0": is_absent,
        "a position that is not on Earth": (np.abs(latitudes) > 90) | (np.abs(longitudes) > 180),
    }
    for fault, rows in faults.items():
        if rows.any() and 2 * rows.sum() >= len(rows) and (rows.all() or rows is not is_absent):
            raise InputError(
                f"{source}, {notes.unit} {lines[rows.argmax()]} has {fault}, as do half the fixes "
                "or more. A fix needs a time, and a latitude and a longitude in degrees."
            )
        if rows.any():
            first = int(lines[rows.argmax()])
            notes.count(f"skipped {{}} with {fault}", notes.unit, first, int(rows.sum()))
    columns = {"user": users, "start": starts, "latitude": latitudes, "longitude": longitudes}
    fixes = pd.DataFrame(columns).astype({"user": "category"})
    is_usable: Flags = ~np.logical_or.reduce([*faults.values()])
    return fixes[is_usable]


def stated_times(source: str, unit: str, cells: Sequence[object]) -> Floats:
    """The times of a format that writes ISO 8601 or Unix times."""
    column = TimeColumn(lambda number: f"{source}, {unit} {number}", "year-first")
    for start in range(0, len(cells), 100_000):
        part = ["" if cell is None else str(cell)[:200] for cell in cells[start : start + 100_000]]
        column.add(part, np.arange(len(part)) + start + 1)
    return next(iter(column.finish().values())) if cells else np.empty(0)


def degrees(cells: Sequence[object]) -> Floats:
    """Coordinates as numbers, and NaN for what is none."""
    column = pd.Series([*map(str, cells)], dtype=object).str.strip("° ").str.replace(",", ".")
    numbers = pd.to_numeric(column, errors="coerce").to_numpy(np.float64, na_value=np.nan)
    return np.where(np.isfinite(numbers), numbers, np.nan)
