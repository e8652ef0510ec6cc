"""From files of positions to each user's stays and places."""

import os
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from privgame.inputs.files import TABLE_SUFFIXES, find_files, user_names
from privgame.inputs.paths import PathLike
from privgame.inputs.places.kinds import kind_of
from privgame.inputs.places.naming import named_places
from privgame.inputs.places.records import MAX_FIXES, Recording, recordings_in
from privgame.inputs.places.stays import StayRule, find_stays, with_places
from privgame.inputs.table import Notes, Report, check_rows, says_none
from privgame.inputs.times import SECOND
from privgame.inputs.trace_columns import Given
from privgame.models.context.places import Place
from privgame.models.errors import InputError
from privgame.models.progress import Progress
from privgame.models.wording import counted, listing, nearest


class Whereabouts(NamedTuple):
    """The two tables of `named_places`, and whether the times are in UTC."""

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
    """Read each file, and decide whose it is."""
    files = find_files(
        paths, notes := Notes(), (*TABLE_SUFFIXES, ".gpx", ".rec", ".json", ".geojson")
    )
    for line in notes:
        report(line)
    recordings: list[Recording] = []
    total = 0
    for done, file in enumerate(files):
        progress(done, len(files))
        kind = kind_of(file)
        if (
            kind is None
            and file not in paths
            and os.fspath(file).lower().endswith((".json", ".rec"))
        ):
            report(f"passed over {file}, which holds no positions that we know")
            continue
        recordings += (read := recordings_in(file, kind, columns, date_order, report))
        check_rows("The input", total := total + sum(len(each.rows) for each in read), MAX_FIXES)
    if not recordings:
        raise InputError(f"There is no visit, and no position with a time, in {listing(paths)}.")
    if says_none(columns["user"]):
        for each in recordings:
            each.user, each.rows = "", each.rows.assign(device="")
    else:
        _name_users(recordings, user_per_file, report)
    return recordings


def _name_users(recordings: list[Recording], user_per_file: bool, report: Report) -> None:
    sources = list(dict.fromkeys(each.source for each in recordings))
    # A copy of a Recorder's store keeps USER/DEVICE/, whatever the folder above is called.
    owners = {e: Path(e).absolute().parent.parent.name for e in sources if e.endswith(".rec")}
    for each in recordings if len(set(owners.values())) > 1 else ():
        each.user = each.user or owners.get(each.source, "")
    nameless = [each for each in recordings if not each.user]
    if user_per_file or len(nameless) < len(recordings) or _overlap(nameless):
        names = dict(zip(sources, user_names(sources), strict=True))
        for each in recordings if user_per_file else nameless:
            each.user = names[each.source]
        if nameless:
            report("a file that names no user is a user; --user-column none makes them all one")
    elif len(sources) > 1:
        report("the files do not overlap in time, and are one user's; see --user-per-file")


def find_places(
    recordings: Sequence[Recording],
    rule: StayRule,
    landmarks: Sequence[Place],
    devices: Collection[str],
    *,
    report: Report,
    progress: Progress,
) -> Whereabouts:
    by_user = defaultdict(list)
    for each in recordings:
        by_user[each.user].append(each)
    known = {name for each in recordings for name in set(each.rows.get("device", ()))}
    for name in set(devices) - known:
        raise InputError(f"No position is from the device {name!r}.{nearest(name, known - {''})}")
    found: dict[str, pd.DataFrame] = {}
    for user, own in by_user.items():
        progress(len(found), len(by_user))
        found[user] = _stays_of(own, rule, devices, report).assign(user=user)
    idle = [user for user, rows in found.items() if rows.empty]
    if len(idle) == len(found):
        as_fixes = " If the rows are fixes, give --end-column none." * ("end" in recordings[0].rows)
        raise InputError(
            f"No one stayed within {rule.radius:g} m for {rule.min_stay / 60 / SECOND:g} minutes. "
            f"Give a larger --radius or a shorter --min-stay.{as_fixes}"
        )
    if idle:
        report(f"left out {counted(len(idle), 'user')} with no stay: {listing(idle)}")
    stays = pd.concat([rows for rows in found.values() if len(rows)], ignore_index=True)
    stays, places = named_places(stays.astype({"key": str}), landmarks)
    is_zoned = {each.is_zoned for each in recordings}
    if len(is_zoned) > 1:
        report("some times have no zone as others do, and are read as UTC")
    return Whereabouts(stays, places, any(is_zoned))


def _overlap(recordings: list[Recording]) -> bool:
    """Whether two files of fixes, or two of visits, overlap for over half of the shorter."""
    spans = sorted(("end" in e.rows, *e.rows["start"].agg(["min", "max"])) for e in recordings)
    return any(
        kind == next_kind
        and 2 * (min(end, next_end) - next_start) > min(end - start, next_end - next_start)
        for (kind, start, end), (next_kind, next_start, next_end) in pairwise(spans)
    )


def _stays_of(
    recordings: list[Recording], rule: StayRule, devices: Collection[str], report: Report
) -> pd.DataFrame:
    """One user's stays, from their visits if they have any."""
    visits = [each for each in recordings if "end" in each.rows]
    if 0 < len(visits) < len(recordings):
        report("used the visits, and not the fixes of the same user")
    rows = pd.concat(each.rows for each in visits or recordings)
    rows = rows.sort_values("start", kind="stable", ignore_index=True)
    if "device" in rows:
        rows = _of_one_device(rows, recordings[0].user, devices, report)
    if visits:  # One that spans two months is in both months' files.
        rows = with_places(rows, rule.radius).drop_duplicates(["start", "key"])
        if (is_brief := rows["end"] - rows["start"] < rule.min_stay).any():
            report(f"skipped {counted(is_brief.sum(), 'visit')} shorter than --min-stay")
        return rows[~is_brief]
    if "accuracy" in rows and (is_coarse := rows["accuracy"] > rule.worst_accuracy).any():
        worse = f"an accuracy worse than {rule.worst_accuracy:g} m"
        report(f"skipped {counted(is_coarse.sum(), 'position')} with {worse}")
        rows = rows[~is_coarse]
    return find_stays(rows, rule) if len(rows) else rows


def _of_one_device(
    rows: pd.DataFrame, user: str, devices: Collection[str], report: Report
) -> pd.DataFrame:
    """A new phone follows the old one. Devices that take turns may be in different places."""
    if (is_chosen := rows["device"].isin(devices)).any():
        rows = rows[is_chosen]
    named = rows["device"][rows["device"].notna() & (rows["device"] != "")]
    counts = named.astype(object).value_counts()
    which = ", ".join(f"{name!r:.40} ({count:,} rows)" for name, count in counts.head(8).items())
    whose = f" of {user!r}" if user else ""
    if (named != named.shift()).sum() > 2 * len(counts) and not is_chosen.any():
        raise InputError(
            f"The positions{whose} come from devices that record at the same time: {which}. Give "
            "--device NAME for each one that is carried; in a table, --user-column if they are "
            "different people's."
        )
    if len(counts) > 1:
        report(f"joined the devices{whose}: {which}")
    return rows
