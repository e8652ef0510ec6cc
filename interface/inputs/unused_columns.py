"""Judging the columns that no role took by what they hold, since no list of names is complete.

A time that is missed fits a chain in the wrong order, and a user that is missed makes two people
one. Either gives a plausible answer, so each is warned of; neither is reason to refuse a file.
"""

import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from privgame.inputs.layout import mostly
from privgame.inputs.slots import Codes
from privgame.inputs.table import Column, Table, Vocabulary, name_key
from privgame.inputs.times import DAY, SERIAL_DAYS, TimeKind, time_kind
from privgame.inputs.trace_columns import TraceColumns
from privgame.models.checks import Floats

_MOST_COLUMNS = 100
_MOST_WATCHED = 12
_MOST_VALUES = 30_000
_MEASUREMENT = re.compile(r"[-+]?\d*[.,]\d*[1-9]\d*(e[-+]?\d+)?|true|false|yes|no", re.IGNORECASE)
_CALENDAR = re.compile(r"(day|week|month|year|hour|minute|second)(day|end|of\w+|name)?")
_COUNTS_TIME = re.compile(
    r"t|(step|tick|order|slot|period|round|visit)(no|nr|number|index)?|seq\w*|elapsed\w*|epoch"
    rf"|\w*(time|stamp)\w*|{_CALENDAR.pattern}"
)
_HOLDS_A_TIME = re.compile(r"(?<![\w:])\d\d?:\d\d(?!:\w\w:)|\b\d{4}-\d\d-\d\d\b")


class UnusedColumns:
    """Read the columns at `watched` into `add`, and then ask for `warnings`."""

    def __init__(self, table: Table, columns: TraceColumns, *, ends_matter: bool) -> None:
        self._table, self._columns, self._ends_matter = table, columns, ends_matter
        taken = set(columns.positions)
        unused = [at for at in range(len(table.names)) if at not in taken][:_MOST_COLUMNS]
        self._kinds = {at: _kind_even_if_unreadable(table.cells(at)) for at in unused}
        wanted = unused if "user" in columns.open_roles or columns.is_user_guessed else []
        self.watched = sorted(filter(self._may_name_people, wanted), key=self._variety)
        del self.watched[_MOST_WATCHED:]
        self._values = {at: Vocabulary() for at in self.watched}
        self._codes: dict[int, list[NDArray[np.int16]]] = {at: [] for at in self.watched}

    def add(self, columns: list[Column]) -> None:
        for at, column in zip(self.watched, columns, strict=True):
            if at in self._values:
                self._codes[at].append(self._values[at].encode(column).astype(np.int16))
                if len(self._values[at].labels) > _MOST_VALUES:
                    del self._values[at], self._codes[at]

    def warnings(
        self, contexts: Codes, starts: Floats | None, users: Codes | None
    ) -> Iterator[str]:
        roles, open_roles = self._columns.roles, self._columns.open_roles
        time = roles.get("time", ())
        used = time_kind(self._table.cells(time[0])) if len(time) == 1 else None
        # What the time lacks, which flag gives it, and what follows from the lack.
        if "time" in open_roles:
            yield from self._about({*TimeKind}, "time", "rows are taken in the file's order")
            for at in [at for at in self._kinds if self._runs_backwards(at)][:1]:
                yield (
                    f"Rows are taken in the file's order, in which the column {self._name(at)} "
                    f"often falls. If it is the time, give --time-column {self._name(at)}; if it "
                    "is a part of the time, join the parts in one column."
                )
        elif used == TimeKind.DATES:
            lack = "the time is only a date"
            yield from self._about({TimeKind.CLOCK, TimeKind.MOMENTS}, "time", lack)
        elif "date" in open_roles and (used == TimeKind.CLOCK or (not used and self._recurs(time))):
            days = [at for at in self._kinds if name_key(self._table.names[at]) in ("d", "day")]
            self._kinds |= {at: TimeKind.DATES for at in days if self._variety(at) > 1}
            for warning in self._about(
                {TimeKind.DATES, TimeKind.MOMENTS}, "date", "the time has no date"
            ):
                yield f"{warning} To keep the file's order, give --time-column none."
        if time and "end" in open_roles and self._ends_matter:
            kinds = {used} if used else {TimeKind.CLOCK, TimeKind.MOMENTS}
            yield from self._about(kinds, "end", "each row lasts until the next")
        is_one_user = not self._codes or users is None or users[users >= 0].min() == users.max()
        for at, parts in self._codes.items() if is_one_user else ():
            values = self._values[at].labels
            is_named = name_key(self._table.names[at]).endswith("id") or not any(
                re.fullmatch(r"[-+]?[\d.]+%?", value) for value in values
            )
            if how := _like_people(np.concatenate(parts), is_named, contexts, starts):
                yield (
                    f"All rows are taken as one user's, but the column {self._name(at)} has "
                    f"{len(values):,} values that {how}. If they are people, give --user-column "
                    f"{self._name(at)}; if not, --user-column none."
                )

    def _about(self, kinds: set[TimeKind], role: str, lack: str) -> Iterator[str]:
        for at in [at for at, kind in self._kinds.items() if kind in kinds][:3]:
            yield (
                f"The column {self._name(at)} holds {self._kinds[at]} and is not used, so {lack}. "
                f"To use it, give --{role}-column {self._name(at)}."
            )

    def _runs_backwards(self, at: int) -> bool:
        """Numbers that count time fall only where a user or a day starts."""
        if self._kinds[at]:
            return False
        changes = np.diff(numbers := _numbers(self._table.cells(at)))
        falls, rises = int(np.sum(changes < 0)), int(np.sum(changes > 0))
        are_sheet_days = falls and SERIAL_DAYS[0] < numbers.min() and numbers.max() < SERIAL_DAYS[1]
        is_named = _COUNTS_TIME.fullmatch(name_key(self._table.names[at]))
        if is_named or (are_sheet_days and (numbers % 1).any() and np.ptp(numbers) < 3_660):
            return 2 * falls > rises
        return falls > 4 * max(rises, 1)

    def _recurs(self, time: tuple[int, ...]) -> bool:
        """Small numbers that start again may be the hours, or the slots, of each day."""
        return len(time) == 1 and bool((np.diff(_numbers(self._table.cells(time[0]))) < 0).any())

    def _name(self, at: int) -> str:
        name = self._table.names[at]
        return repr(name[:60]) if name and self._table.has_header else str(at + 1)

    def _variety(self, at: int) -> int:
        return len(set(self._table.cells(at)))

    def _may_name_people(self, at: int) -> bool:
        cells = self._table.cells(at)
        is_spelled_time = self._kinds[at] is not None and not cells[0].isdigit()
        return (
            2 * len(cells) > len(self._table.sample)
            and not is_spelled_time
            and not any(map(_MEASUREMENT.fullmatch, cells))
            and not _CALENDAR.fullmatch(name_key(self._table.names[at]))
        )


def _kind_even_if_unreadable(cells: list[str]) -> TimeKind | None:
    """Times that we cannot read, or that have a stray word among them, are still times."""
    is_timed = mostly(lambda cell: len(cell) < 60 and _HOLDS_A_TIME.search(cell), cells)
    return time_kind(cells) or (TimeKind.MOMENTS if is_timed else None)


def _numbers(cells: list[str]) -> Floats:
    return np.array([float(cell) for cell in cells if re.fullmatch(r"-?\d{1,20}(\.\d*)?", cell)])


def _like_people(
    codes: NDArray[np.int16], is_named: bool, contexts: Codes, starts: Floats | None
) -> str | None:
    """How a column's values behave like people, if they do. `is_named` if they are no amounts."""
    sizes, rows = np.bincount(codes), len(codes)
    if not 2 <= len(sizes) <= rows / 2:
        return None
    order = np.argsort(codes, kind="stable")
    stays = np.diff(contexts[order])[np.diff(codes[order]) == 0] == 0
    if stays.all():
        return None  # Each value has one context, and only describes it.
    runs = 1 + np.count_nonzero(np.diff(codes))
    if runs == len(sizes) or (10 * runs <= rows and runs <= 3 * len(sizes)):
        return "each cover long stretches"
    # Ratings and levels come and go too. People take turns, or each stay put for a while.
    by_chance = 1 - np.square(sizes / rows).sum()
    take_turns = (runs - 1) / (rows - 1) > min(by_chance + 0.25, 0.98)
    stay_put = stays.mean() > np.mean(np.diff(contexts) == 0) + 0.15
    if starts is not None and rows > 200:
        hours = (np.nan_to_num(starts) % DAY * 24 // DAY).astype(np.intp)
        by_hour = np.bincount(24 * codes.astype(np.intp) + hours, minlength=24 * len(sizes))
        if by_hour.reshape(-1, 24).max(axis=0).sum() > max(0.75 * rows, (rows + sizes.max()) / 2):
            return None  # The hour tells the value, as it does a meal or a shift.
    value_of = np.empty(contexts.max() + 2, dtype=np.int16)
    value_of[contexts] = codes
    is_category = np.array_equal(value_of[contexts], codes)
    return "overlap in time" if take_turns or ((is_named or stay_put) and not is_category) else None
