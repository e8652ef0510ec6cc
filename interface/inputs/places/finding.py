"""From files of positions to each user's stays and places."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import pandas as pd

from privgame.inputs.files import TABLE_SUFFIXES, find_files, user_names
from privgame.inputs.paths import PathLike
from privgame.inputs.places.fixes import gpx_fixes, owntracks_fixes, table_fixes
from privgame.inputs.places.google import google_recording
from privgame.inputs.places.kinds import PositionFormat, kind_of
from privgame.inputs.places.naming import Landmark, named_places
from privgame.inputs.places.records import MAX_FIXES, Recording
from privgame.inputs.places.stays import StayRule, find_stays
from privgame.inputs.table import Notes, Report, check_rows, says_none
from privgame.inputs.times import SECOND, check_date_order, duration
from privgame.inputs.trace_columns import Given
from privgame.models.checks import number
from privgame.models.errors import InputError
from privgame.models.progress import Progress
from privgame.models.wording import counted, listing

_READERS = {
    PositionFormat.GPX: gpx_fixes,
    PositionFormat.GOOGLE: google_recording,
    PositionFormat.OWNTRACKS: owntracks_fixes,
}


@dataclass(frozen=True)
class Whereabouts:
    """`stays` has user, start, end and context; `places` is as `named_places` gives it."""

    stays: pd.DataFrame
    places: pd.DataFrame
    is_zoned: bool


def read_recordings(
    paths: Sequence[PathLike],
    columns: Given,
    date_order: str | None,
    *,
    user_per_file: bool,
    report: Report,
    progress: Progress,
) -> list[Recording]:
    """Read each file, and settle whose it is."""
    check_date_order(date_order)
    notes = Notes()
    recordings: list[Recording] = []
    files = find_files(paths, notes, (*TABLE_SUFFIXES, ".gpx", ".rec", ".json"))
    flags = [f"--{role}-column" for role, name in columns.items() if name and not says_none(name)]
    total = 0
    for done, file in enumerate(files):
        progress(done, len(files))
        if (kind := kind_of(file)) is None:
            if file not in paths and os.fspath(file).lower().endswith(".json"):
                notes.add(f"passed over {file}, which holds no positions that we know")
                continue
            recordings.append(table_fixes(file, columns, date_order))
        elif flags or date_order:
            raise InputError(f"{file} is {kind.value}. Leave {(flags or ['--date-order'])[0]} out.")
        else:
            recordings.append(_READERS[kind](file))
        read = recordings[-1]
        check_rows("The input", total := total + len(read.rows), MAX_FIXES)
        what = counted(len(read.rows), "visit" if read.has_visits else "position")
        for line in (f"read {what} from {file}", *read.notes):
            report(line)
    recordings = [each for each in recordings if len(each.rows)]
    if not recordings:
        raise InputError(f"There is no fix and no visit in {listing(paths)}.")
    if says_none(columns["user"]):
        recordings = [replace(each, rows=each.rows.assign(user="")) for each in recordings]
    elif len(recordings) > 1 or user_per_file:
        recordings = _with_users(recordings, user_per_file, notes)
    for line in notes:
        report(line)
    return recordings


def stay_rule(radius: float, min_stay: str, max_silence: str) -> StayRule:
    return StayRule(
        number("--radius", radius, 1, 100_000),
        duration("--min-stay", min_stay),
        duration("--max-silence", max_silence),
    )


def find_places(
    recordings: Sequence[Recording],
    rule: StayRule,
    landmarks: Sequence[Landmark],
    *,
    report: Report,
    progress: Progress,
) -> Whereabouts:
    visits, fixes = (
        _by_user([each.rows for each in recordings if each.has_visits == wanted])
        for wanted in (True, False)
    )
    if both := visits.keys() & fixes.keys():
        report("used the phone's own visits, and not the fixes of the same user")
        fixes = {user: rows for user, rows in fixes.items() if user not in both}
    found = {user: _lasting(rows, rule, report) for user, rows in visits.items()}
    done, total = 0, sum(map(len, fixes.values()))

    def advance(count: int) -> None:
        nonlocal done
        progress(done := done + count, total)

    found |= {user: find_stays(rows, rule, advance) for user, rows in fixes.items()}
    idle = [user for user, rows in found.items() if rows.empty]
    if len(idle) == len(found):
        raise InputError(
            f"No one stayed within {rule.radius:g} m for {rule.min_stay / 60 / SECOND:g} minutes. "
            "Give a larger --radius or a shorter --min-stay."
        )
    if idle:
        report(f"left out {counted(len(idle), 'user')} with no stay: {listing(idle)}")
    parts = [rows.assign(user=user) for user, rows in found.items() if not rows.empty]
    stays = pd.concat(parts, ignore_index=True).astype({"key": str})
    places = named_places(stays, landmarks, rule.radius)
    stays = stays.join(places["name"].rename("context"), on=["user", "key"])
    is_zoned = [each.is_zoned for each in recordings]
    if any(is_zoned) and not all(is_zoned):
        report("some times have no zone as others do, and are read as UTC")
    return Whereabouts(stays[["user", "start", "end", "context"]], places, any(is_zoned))


def _with_users(recordings: list[Recording], per_file: bool, notes: Notes) -> list[Recording]:
    """Files that name no user are one person's days or months, unless they overlap in time."""
    nameless = [each for each in recordings if (each.rows["user"] == "").any()]
    overlap = any(_overlap([e for e in nameless if e.has_visits == kind]) for kind in (True, False))
    if not (per_file or overlap or len(nameless) < len(recordings)):
        notes.add("the files do not overlap in time, and are one user's; see --user-per-file")
        return recordings
    if nameless:
        notes.add("a file that names no user is a user; --user-column none makes them all one")
    named = []
    for each, name in zip(recordings, user_names([r.source for r in recordings]), strict=True):
        users = each.rows["user"].astype(object).replace("", name)
        named.append(replace(each, rows=each.rows.assign(user=name if per_file else users)))
    return named


def _overlap(recordings: list[Recording]) -> bool:
    """Whether two files cover the same time, for more than half of the shorter."""
    spans = sorted((each.rows["start"].min(), each.rows["start"].max()) for each in recordings)
    return any(
        2 * (min(end, next_end) - next_start) > min(end - start, next_end - next_start)
        for (start, end), (next_start, next_end) in pairwise(spans)
    )


def _by_user(tables: list[pd.DataFrame]) -> dict[str, pd.DataFrame]:
    groups = pd.concat(tables).groupby("user", sort=False, observed=True) if tables else ()
    return {str(user): rows for user, rows in groups}


def _lasting(visits: pd.DataFrame, rule: StayRule, report: Report) -> pd.DataFrame:
    """A visit that spans two months is in both months' files."""
    visits = visits.drop_duplicates(["start", "key"]).sort_values("start", kind="stable")
    is_brief = visits["end"] - visits["start"] < rule.min_stay
    if is_brief.any():
        report(f"skipped {counted(is_brief.sum(), 'visit')} shorter than --min-stay")
    return visits[~is_brief]
