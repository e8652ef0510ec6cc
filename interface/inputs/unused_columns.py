"""Judging the columns that no role took by what they hold, since no list of names is complete.

A time that is missed fits a chain in the wrong order, and a user that is missed makes two people
one. Either gives a plausible answer, so a column that plainly holds such a role is used, or stops
the run. One that merely might is left alone.
"""

import math
import re
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from privgame.inputs.layout import mostly
from privgame.inputs.slots import Codes
from privgame.inputs.table import Column, Table, Vocabulary, name_key
from privgame.inputs.times import DAY, SECOND, SERIAL_DAYS, TimeKind, are_dates, sampled_times
from privgame.inputs.trace_columns import Given, TraceColumns, choose_columns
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
_MEASUREMENT = re.compile(r"[-+]?\d*[.,]\d*[1-9]\d*(e[-+]?\d+)?|true|false|yes|no", re.IGNORECASE)
_HOLDS_A_TIME = re.compile(r"(?<![\w:])\d\d?:\d\d(?!:\w\w:)|\b\d{4}-\d\d-\d\d\b")


def complete_columns(table: Table, given: Given, *, ends_matter: bool) -> TraceColumns:
    """As `choose_columns`, with times under any name either used or refused."""
    columns = choose_columns(table, given)
    if not columns.roles.keys() & {"context", "latitude"}:
        return columns
    found = {at: _times_in(table, columns, at) for at in _unused(table, columns)}
    kinds = {at: kind for at, (kind, _) in found.items() if kind}
    dated = [at for at, kind in kinds.items() if kind != TimeKind.CLOCK]
    if "time" in columns.open_roles and len(dated) == 1:
        changes = _changes(table, columns, found[dated[0]][1])
        fewer, more = sorted([np.sum(changes < 0), np.sum(changes > 0)])
        if 5 * fewer < more:  # The file is sorted by it, one way or the other.
            columns = choose_columns(table, {**given, "time": dated[0] + 1})
            kinds = {at: kind for at, kind in kinds.items() if at not in columns.positions}

    def refuse(suspects: Sequence[int], holds: str, flag: str, otherwise: str) -> None:
        for at in suspects:
            raise InputError(
                f"{table.source}: the column {_name(table, at)} {holds}. To use it, give "
                f"--{flag}-column {_name(table, at)}; if not, {otherwise}."
            )

    in_order = "keep the file's order with --time-column none"
    if "time" in columns.open_roles:
        refuse([*kinds], "holds times", "time", in_order)
        falling = [at for at in found if _runs_backwards(table, columns, at, found[at][1])]
        refuse(falling, "seems to count time, and is out of order", "time", in_order)
    if len(time := columns.roles.get("time", ())) != 1:
        return columns
    used, starts = sampled_times([row[time[0]] for row in table.sample])
    if used == TimeKind.DATES and given.get("time") is None:
        finer = [at for at, kind in kinds.items() if kind != TimeKind.DATES]
        refuse(finer, "holds times of day", "time", f"--time-column {_name(table, time[0])}")
    if used == TimeKind.CLOCK or (not used and (np.diff(starts) < 0).any()):
        days = [at for at in found if name_key(table.names[at]) in ("d", "day")]
        days = [at for at in (*dated, *days) if len(set(table.cells(at))) > 1 and at != time[0]]
        refuse(days, "holds the dates that the times lack", "date", in_order)
    if ends_matter and "end" in columns.open_roles:
        ends = [at for at in kinds if _are_ends(starts, found[at][1])]
        refuse(ends, "seems to hold when each row ends", "end", "--end-column none")
    return columns


def _unused(table: Table, columns: TraceColumns) -> list[int]:
    taken = set(columns.positions)
    return [at for at in range(len(table.names)) if at not in taken][:_MOST_COLUMNS]


def _name(table: Table, at: int) -> str:
    return repr(table.names[at][:60]) if table.names[at] and table.has_header else str(at + 1)


def _times_in(table: Table, columns: TraceColumns, at: int) -> tuple[TimeKind | None, Floats]:
    """A sample's kind of times, and its values. Times that we cannot read are still times."""
    cells = [row[at] for row in table.sample]
    labels = (columns.roles[role][0] for role in ("user", "context") if role in columns.roles)
    keys = [[""] * len(cells), *([row[each] for row in table.sample] for each in labels)]
    # The day on which a user enrolled, or a venue opened, says nothing about a row.
    describes = any(len({*zip(key, cells, strict=True)}) == len({*key}) < len(key) for key in keys)
    if describes or not cells or _NO_TIME.fullmatch(name_key(table.names[at])):
        return None, np.full(len(cells), np.nan)
    kind, times = sampled_times(cells)
    if mostly(lambda cell: len(cell) < 60 and _HOLDS_A_TIME.search(cell), cells):
        return kind or TimeKind.MOMENTS, times
    return kind if 2 * len(table.cells(at)) >= len(cells) else None, times


def _changes(table: Table, columns: TraceColumns, times: Floats) -> Floats:
    """In the sample, from each row to the same user's next."""
    users = ["".join(row[at] for at in columns.roles.get("user", ())) for row in table.sample]
    changes = pd.Series(times[: len(users)]).groupby(np.array(users)).diff()
    return np.asarray(changes.dropna(), np.float64)


def _runs_backwards(table: Table, columns: TraceColumns, at: int, times: Floats) -> bool:
    """Numbers that count time fall only where a user or a day starts."""
    numbers = times / SECOND
    changes = _changes(table, columns, numbers)
    key = name_key(table.names[at])
    are_days = ((SERIAL_DAYS[0] < numbers) & (numbers < SERIAL_DAYS[1])).all()
    if _COUNTS_TIME.fullmatch(key) or (are_days and (numbers % 1).any()):
        return bool(2 * np.sum(changes < 0) > np.sum(changes > 0))
    if _CYCLES.fullmatch(key):
        return bool(np.sum(changes < 0) > 2 * np.sum(changes > 0))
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

    def __init__(self, table: Table, columns: TraceColumns) -> None:
        self._table = table
        is_open = "user" in columns.open_roles or columns.is_user_guessed
        suspects = filter(self._may_name_people, _unused(table, columns) if is_open else ())
        self.watched = sorted(suspects, key=lambda at: len(set(table.cells(at))))[:_MOST_WATCHED]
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
            key, codes = name_key(self._table.names[at]), np.concatenate(parts)
            is_key = key.endswith("id") and _runs(codes) == len(values)
            is_named = (
                is_key
                or bool(_PERSON.fullmatch(key))
                or all(
                    re.fullmatch(r"(p|s|u|vp|tn|id|user|subj\w*?)[-_ ]?\d+|\d{9,}", value, re.I)
                    for value in values
                )
            )
            if _like_people(codes, is_named, contexts, starts):
                raise InputError(
                    f"{self._table.source}: the column {name} has {len(values):,} values that "
                    f"behave like people. If they are, give --user-column {name}; if all rows are "
                    "one user's, --user-column none."
                )

    def _may_name_people(self, at: int) -> bool:
        cells = self._table.cells(at)
        return (
            2 * len(cells) > len(self._table.sample)
            and (cells[0].isdigit() or not sampled_times(cells)[0])
            and not any(map(_MEASUREMENT.fullmatch, cells))
            and not _NO_PERSON.fullmatch(name_key(self._table.names[at]))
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
