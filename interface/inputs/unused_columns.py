"""Judging the columns that no role took by what they hold, since no list of names is complete.

A time that is missed fits a chain in the wrong order, and a user that is missed makes two people
one. Either gives a plausible answer, so a column that plainly holds such a role is used, or stops
the run. One that merely might is left alone.
"""

import math
import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from privgame.inputs.layout import mostly
from privgame.inputs.table import Codes, Column, Table, Vocabulary
from privgame.inputs.times import DAY, SECOND, SERIAL_DAYS, TimeKind, are_dates
from privgame.inputs.trace_columns import Columns, Derived, Given
from privgame.models.checks import Floats, Integers
from privgame.models.errors import InputError

_MOST_COLUMNS, _MOST_WATCHED, _MOST_VALUES = 100, 12, 30_000
_CALENDAR = r"(day|week|month|year|hour|minute|second)(day|end|of\w+|name)?"
_COUNTS_TIME = re.compile(
    r"t|(time)?(step|tick|order|round|visit|point)(no|nr|number|index)?|seq\w*|elapsed\w*|epoch"
    r"|\w*(stamp|datetime)\w*|timem?s|day|week|year"
)
_CYCLES = re.compile(rf"(time)?slot|period|{_CALENDAR}")
_NO_TIME = re.compile(r"\w*(duration|dwell|spent|pace|zone|offset|birth|phone|imei)\w*|\w*id|dob")
_NO_PERSON = re.compile(
    r"\w*(accuracy|provider|source|battery|speed|altitude|bearing|heading|signal|version|session"
    rf"|trip|track(?!er)|segment|network|ssid|cell|sensor|type|mode|status|event|level)\w*|{_CALENDAR}"
)
_PERSON = re.compile(r"\w*(user|person|subj|particip|teilnehm|proband)\w{0,4}|(uu|\w)?id|who|name")
_CODE_NAME = re.compile(r"(p|s|u|vp|tn|id|user|subj\w*?)[-_ ]?\d+|\d{9,}", re.IGNORECASE)
_MEASUREMENT = re.compile(r"[-+]?\d*[.,]\d*[1-9]\d*(e[-+]?\d+)?|true|false|yes|no", re.IGNORECASE)
_HOLDS_A_TIME = re.compile(r"(?<![\w:])\d\d?:\d\d(?!:\w\w:)|\b\d{4}-\d\d-\d\d\b")


def complete_columns(
    table: Table, given: Given, derived: Mapping[str, Derived], *, ends_matter: bool
) -> Columns:
    """The table's columns, with times under any name either used or refused."""
    columns = Columns(table, given, derived)
    if not columns.roles.keys() & {"context", "latitude"}:
        return columns
    unused = [at for at in columns.unused[:_MOST_COLUMNS] if _may_hold_times(columns, at)]
    kinds = {at: kind for at in unused if (kind := _time_kind(columns, at))}
    dated = [at for at, kind in kinds.items() if kind != TimeKind.CLOCK]
    if "time" in columns.open_roles and len(dated) == 1:
        fewer, more = sorted(np.sum(sign * _changes(columns, dated[0]) > 0) for sign in (1, -1))
        if 5 * fewer < more:  # The file is sorted by it, one way or the other.
            columns = Columns(table, {**given, "time": dated[0] + 1}, derived)

    def refuse(suspects: Sequence[int], holds: str, flag: str, otherwise: str) -> None:
        for at in (at for at in suspects if at not in columns.positions):
            raise InputError(
                f"{table.source}: the column {_name(table, at)} {holds}. To use it, give "
                f"--{flag}-column {_name(table, at)}; if not, {otherwise}."
            )

    in_order = "keep the file's order with --time-column none"
    if "time" in columns.open_roles:
        refuse([*kinds], "holds times", "time", in_order)
        falling = [at for at in unused if _runs_backwards(columns, at)]
        refuse(falling, "seems to count time, and is out of order", "time", in_order)
    if len(time := columns.roles.get("time", ())) != 1:
        return columns
    used, starts = columns.times(time[0])
    if used == TimeKind.DATES and given.get("time") is None:
        finer = [at for at, kind in kinds.items() if kind != TimeKind.DATES]
        refuse(finer, "holds times of day", "time", f"--time-column {_name(table, time[0])}")
    if used == TimeKind.CLOCK or (not used and (np.diff(starts) < 0).any()):
        days = [at for at in columns.unused if columns.keys[at] in ("d", "day")]
        days = [at for at in (*dated, *days) if len(set(table.cells(at))) > 1]
        refuse(days, "holds the dates that the times lack", "date", in_order)
    if ends_matter and "end" in columns.open_roles:
        ends = [at for at in kinds if _are_ends(starts, columns.times(at)[1])]
        refuse(ends, "seems to hold when each row ends", "end", "--end-column none")
    return columns


def _name(table: Table, at: int) -> str:
    return repr(table.names[at][:60]) if table.names[at] and table.has_header else str(at + 1)


def _may_hold_times(columns: Columns, at: int) -> bool:
    """The day on which a user enrolled, or a venue opened, says nothing about a row."""
    cells = columns.table.column(at)
    keys = [[""] * len(cells), _sampled(columns, "user"), _sampled(columns, "context")]
    describes = any(len({*zip(key, cells, strict=True)}) == len({*key}) < len(key) for key in keys)
    return not describes and not _NO_TIME.fullmatch(columns.keys[at])


def _sampled(columns: Columns, role: str) -> list[str]:
    return ["".join(row[at] for at in columns.roles.get(role, ())) for row in columns.table.sample]


def _time_kind(columns: Columns, at: int) -> TimeKind | None:
    """Times that we cannot read are still times."""
    cells = columns.table.column(at)
    if mostly(lambda cell: len(cell) < 60 and _HOLDS_A_TIME.search(cell), cells):
        return columns.kind(at) or TimeKind.MOMENTS
    return columns.kind(at) if 2 * cells.count("") <= len(cells) else None


def _changes(columns: Columns, at: int) -> Floats:
    """In the sample, the seconds from each row to the same user's next."""
    seconds = pd.Series(columns.times(at)[1] / SECOND)
    return np.asarray(seconds.groupby(np.array(_sampled(columns, "user"))).diff().dropna())


def _runs_backwards(columns: Columns, at: int) -> bool:
    """Numbers that count time fall only where a user or a day starts."""
    numbers, changes, key = columns.times(at)[1] / SECOND, _changes(columns, at), columns.keys[at]
    falls, rises = int(np.sum(changes < 0)), int(np.sum(changes > 0))
    are_days = ((SERIAL_DAYS[0] < numbers) & (numbers < SERIAL_DAYS[1])).all()
    if _COUNTS_TIME.fullmatch(key) or (are_days and (numbers % 1).any()):
        return 2 * falls > rises
    if _CYCLES.fullmatch(key):
        return falls > 2 * rises
    return len(changes) > 3 and bool((changes == -1).all()) and not _NO_PERSON.fullmatch(key)


def _are_ends(starts: Floats, others: Floats) -> bool:
    """An upload follows its reading closely, and a time in another zone by a fixed amount."""
    lengths = (others - starts)[~np.isnan(others - starts)]
    gaps = np.diff(np.unique(starts[~np.isnan(starts)]))
    if not (lengths.size and gaps.size) or np.mean(lengths >= 0) < 0.9:
        return False
    is_copy = len(lengths) > 2 and np.ptp(lengths) == 0 and lengths[0] > gaps.min()
    return not is_copy and bool(0.1 < np.median(lengths) / np.median(gaps) < 10)


class People:
    """Looks for people in the unused columns. Read those at `watched` into `add`, then `check`."""

    def __init__(self, columns: Columns) -> None:
        self._columns, self._table = columns, columns.table
        unused = columns.unused[:_MOST_COLUMNS] if columns.is_user_guessed else []
        suspects = filter(self._may_name_people, unused)
        by_variety = sorted(suspects, key=lambda at: len(set(self._table.cells(at))))
        self.watched = by_variety[:_MOST_WATCHED]
        self._values = {at: Vocabulary() for at in self.watched}
        self._codes: dict[int, list[NDArray[np.int16]]] = {at: [] for at in self.watched}

    def add(self, columns: Sequence[Column]) -> None:
        for at, column in zip(self.watched, columns, strict=True):
            if at in self._values:
                self._codes[at].append(self._values[at].encode(column).astype(np.int16))
                if len(self._values[at].labels) > _MOST_VALUES:
                    del self._values[at], self._codes[at]

    def check(self, contexts: Codes, starts: Floats | None) -> None:
        for at, parts in self._codes.items():
            values, name = self._values[at].labels, _name(self._table, at)
            key, codes = self._columns.keys[at], np.concatenate(parts)
            is_key = key.endswith("id") and _runs(codes) == len(values)
            is_named = is_key or _PERSON.fullmatch(key) or all(map(_CODE_NAME.fullmatch, values))
            if _like_people(codes, bool(is_named), contexts, starts):
                raise InputError(
                    f"{self._table.source}: the column {name} has {len(values):,} values that "
                    f"behave like people. If they are, give --user-column {name}; if all rows are "
                    "one user's, --user-column none."
                )

    def _may_name_people(self, at: int) -> bool:
        cells = self._table.cells(at)
        return (
            2 * len(cells) > len(self._table.sample)
            and (cells[0].isdigit() or not self._columns.kind(at))
            and not any(map(_MEASUREMENT.fullmatch, cells))
            and not _NO_PERSON.fullmatch(self._columns.keys[at])
        )


def _like_people(
    codes: NDArray[np.int16], is_named: bool, contexts: Codes, starts: Floats | None
) -> bool:
    """Whether a column's values behave like people. `is_named` if they also look like them."""
    sizes, rows = np.bincount(codes), len(codes)
    if not 2 <= len(sizes) <= rows / 2:
        return False
    order = np.arange(rows) if starts is None else np.argsort(starts, kind="stable")
    runs_in_file, who, where = _runs(codes), codes[order].astype(np.int64), contexts[order] + 1
    own = np.argsort(who, kind="stable")
    is_followed = np.diff(who[own]) == 0
    before, after = own[:-1][is_followed], own[1:][is_followed]
    if (where[before] == where[after]).all():
        return False  # Each value has one context, and only describes it.
    in_blocks = runs_in_file == len(sizes) or runs_in_file <= min(rows / 10, 3 * len(sizes))
    if is_named or (in_blocks and (starts is None or _runs(who) > runs_in_file)):
        return True  # One after another in the file, and if there are times, then not in time.
    if starts is not None and not are_dates(starts):
        clashes = (np.diff(starts[order]) == 0) & (np.diff(who) != 0) & (np.diff(where) != 0)
        if clashes.sum() > max(rows / 10, 1):
            return True  # No one is in two places at once.
        hours = (np.nan_to_num(starts[order]) % DAY * 24 // DAY).astype(np.intp)
        by_hour = np.bincount(24 * who + hours, minlength=24 * len(sizes)).reshape(-1, 24)
        if np.nanmax(starts) - np.nanmin(starts) > 2 * DAY and by_hour.max(0).sum() > 0.75 * rows:
            return False  # The hour tells the value, as it does a meal or a shift.
    # A person's context follows from their own last one. A sensor's follows from the last row.
    (apart, cells), (merged, _) = (
        _surprise(who[after], where[last], where[after]) for last in (before, after - 1)
    )
    take_turns = rows > 10 and _runs(who) == rows and np.ptp(sizes) <= 1
    return merged - apart > (-1 if take_turns else 2) * math.sqrt(cells)


def _runs(codes: NDArray[np.integer]) -> int:
    return 1 + int(np.count_nonzero(np.diff(codes)))


def _surprise(who: Integers, last: Codes, following: Codes) -> tuple[float, int]:
    """The negative log-likelihood of a chain for each value, and how many moves the chains have."""
    states = (who << 48) + (last.astype(np.int64) << 24)
    given, moves = (np.unique(each, return_counts=True)[1] for each in (states, states + following))
    return float(given @ np.log(given) - moves @ np.log(moves)), len(moves)
