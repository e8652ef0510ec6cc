"""The rows of a trace, or of positions, as arrays: a code for each label, and numbers."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from privgame.inputs.coordinates import coordinates
from privgame.inputs.files import Origin
from privgame.inputs.slots import Codes
from privgame.inputs.table import SHEET_ERRORS, Table, Vocabulary, check_rows, lookalikes, name_key
from privgame.inputs.times import DAY, TimeColumn, TimesByOrder, are_dates, common_orders
from privgame.inputs.trace_columns import TraceColumns
from privgame.inputs.unused_columns import People
from privgame.models.checks import Flags, Floats
from privgame.models.errors import InputError, PrivgameWarning
from privgame.models.limits import MAX_CONTEXTS
from privgame.models.wording import counted, listing

Times = tuple[Floats | None, Floats | None]

_LABELS = ("context", "user", "device", "key", "name")
_NUMBERS = ("latitude", "longitude", "accuracy", "level")
_SPELLS_ABSENCE = {"NA", "<NA>", "N/A", "nan", "NaN", "NULL", "null", "None", "\\N"}


@dataclass(frozen=True)
class TraceRows:
    """A code indexes the `labels` of its role, or is -1. A row whose user is -1 is left out."""

    origin: Origin
    contexts: Codes
    users: Codes
    lines: Codes
    others: dict[str, np.ndarray]
    """By how many minutes each time is ahead of UTC, and the roles that only positions have."""
    labels: dict[str, list[str]]
    readings: dict[str | None, Times]
    """The starts and ends under each date order that fits, or under None if no order matters."""
    clocks: list[TimeColumn]
    grain: int
    """A day or an hour, if the times tell no more than that; otherwise 0."""

    @cached_property
    def is_dated(self) -> bool:
        """Whether the times are moments in history, and not step numbers or times of day."""
        clock = self.clocks[0]
        is_count = clock.description == "numbers" and not clock.may_be_serial
        return not is_count and "time of day" not in clock.kinds

    @cached_property
    def is_zoned(self) -> bool:
        return any("zoned" in each.kinds or "Unix" in each.description for each in self.clocks)

    @cached_property
    def ambiguity(self) -> str:
        """Why the times may mean something else, if they may."""
        clock = max(self.clocks, key=lambda each: each.may_be_serial)
        if clock.may_be_serial:
            fault = "may count a spreadsheet's days, or seconds. Write dates, or Unix seconds"
        elif len(self.readings) > 1:
            flags = " or ".join(f"--date-order {order}" for order in self.readings)
            fault = f"does not show which number is the day, and that matters here. Give {flags}"
        else:
            return ""
        line, cell = min(clock.kinds.values())
        return f"{clock.where(line)}: the time {cell!r} {fault}."


class RowReader:
    """Reads the tables of one trace in turn. They may differ in format and in columns."""

    def __init__(self, date_order: str | None, most_rows: int | None = None) -> None:
        self._date_order, self._most_rows = date_order, most_rows
        self.origin = Origin()
        self.described: dict[str, None] = {}
        self._labels = {role: Vocabulary() for role in _LABELS}
        for vocabulary in self._labels.values():
            vocabulary.encode([""])  # It takes the code 0, which becomes -1 below.
        self._parts: dict[str, list[np.ndarray]] = defaultdict(list)
        self._times: dict[str, list[TimesByOrder]] = {"time": [], "end": []}
        self._clocks: list[TimeColumn] = []
        self._untimed: list[str] = []
        self._rows = self._grain = 0

    def add(self, table: Table, columns: TraceColumns, user: str | None) -> None:
        """Read a table. Where it has no user column, its rows are those of `user`."""
        timed = (role for role in self._times if role in columns.roles)
        clocks = {role: TimeColumn(table.where, self._date_order) for role in timed}
        people = People(table, columns)
        read = self._read(table, columns, clocks, people)
        if not read:
            table.notes.add(f"{table.source} has no rows below its header")
            self.origin.add(table, 0)
            return
        lines, details, starts = read["line"], "", None
        if "user" not in read:
            read["user"] = np.full_like(lines, self._labels["user"][user] - 1 if user else 0)
        users = read["user"]
        _leave_out(table, "user", users < 0, lines)
        if "context" not in read:  # A square of about a kilometre stands in for it.
            squares = np.nan_to_num(1e5 * read["latitude"].round(2) + read["longitude"].round(2))
            read["context"] = pd.factorize(squares)[0].astype(np.int32)
        if clocks:
            details = self._finish_times(table, columns, clocks, len(lines))
            read["offset"] = clocks["time"].offsets()
            starts = next(iter(self._times["time"][-1].values()))
        else:
            self._untimed.append(table.source)
        if people.watched and users[users >= 0].min() == users.max():
            people.check(read["context"], starts)
        if starts is not None:
            _leave_out(table, "time", np.isnan(starts) & (users >= 0), lines)
            users[np.isnan(starts)] = -1
        self.described[columns.describe(table, {"time": details})] = None
        if user is not None and "user" not in columns.roles:
            self.described["each file is a user; --user-column none makes them one"] = None
        lines += self.origin.add(table, int(lines[-1]))
        for name, values in read.items():
            self._parts[name].append(values)

    def finish(self) -> TraceRows:
        if not self._parts:
            raise InputError(f"{self.origin} has no rows below its header.")
        if self._untimed and self._clocks:
            raise InputError(
                f"{self._untimed[0]} has no time column, and other files have one. Name it with "
                "--time-column, or keep the order of all rows with --time-column none."
            )
        whole = {name: _joined(self._parts.pop(name)) for name in list(self._parts)}
        contexts, users, lines = map(whole.pop, ("context", "user", "line"))
        labels = {role: each.labels[1:] for role, each in self._labels.items()}
        times = self._readings(), self._clocks, self._grain
        return TraceRows(self.origin, contexts, users, lines, whole, labels, *times)

    def _read(
        self, table: Table, columns: TraceColumns, clocks: dict[str, TimeColumn], people: People
    ) -> dict[str, np.ndarray]:
        parts: dict[str, list[np.ndarray]] = defaultdict(list)
        for chunk in table.chunks([*columns.positions, *people.watched]):
            if not len(chunk.lines):
                continue
            self._rows += len(chunk.lines)
            check_rows(table.source, self._rows, self._most_rows)
            parts["line"].append(chunk.lines.astype(np.int32))
            for role in columns.roles:
                cells = columns.cells(chunk, role)
                if role in _LABELS:
                    parts[role].append(self._labels[role].encode(cells) - 1)
                elif role in _NUMBERS:
                    parts[role].append(coordinates(cells))
                else:
                    clocks[role].add(cells, chunk.lines)
            users = len(self._labels["user"].labels) - ("user" in columns.roles)
            if len(self._labels["context"].labels) - 1 > MAX_CONTEXTS * max(users, 1):
                raise too_many_contexts(table.source, "a user")
            people.add(chunk.columns[len(columns.positions) :])
        read = {name: np.concatenate(parts.pop(name)) for name in list(parts)}
        for role in (role for role in _LABELS if role in read):
            vocabulary = self._labels[role]
            errors = [vocabulary[name] - 1 for name in SHEET_ERRORS if name in vocabulary]
            rows, remark = np.isin(read[role], errors), f"read {{}} among the {role}s as empty"
            table.notes.count_rows(remark, "spreadsheet error", rows, read["line"])
            read[role][rows] = -1
        return read

    def _finish_times(
        self, table: Table, columns: TraceColumns, clocks: dict[str, TimeColumn], rows: int
    ) -> str:
        """Keep a table's starts and ends, and say how they were read."""
        time, starts = clocks["time"], clocks["time"].finish()
        absent: TimesByOrder = {None: np.broadcast_to(np.nan, rows)}
        ends = clocks["end"].finish() if "end" in clocks else absent
        orders = common_orders(table.source, [starts, ends])
        starts, ends = ({at: _under(each, at) for at in orders} for each in (starts, ends))
        if columns.ends_on_start_date:
            ends = {at: end + DAY * (end < starts[at]) for at, end in ends.items()}
        self._times["time"].append(starts)
        self._times["end"].append(ends)
        self._clocks += clocks.values()
        is_number = time.description == "numbers"
        if is_number and name_key(table.names[columns.roles["time"][0]]).endswith("date"):
            self._grain = DAY  # A spreadsheet's days, or a study's.
        elif not is_number and "time of day" not in time.kinds and are_dates(starts[orders[0]]):
            self._grain = DAY
        elif columns.clock_digits == 2:
            self._grain = max(self._grain, DAY // 24)
        return " or ".join(filter(None, [time.description, *orders]))

    def _readings(self) -> dict[str | None, Times]:
        if not self._clocks:
            return {None: (None, None)}
        local = [clock for clock in self._clocks if "local" in clock.kinds]
        if local and any("zoned" in clock.kinds for clock in self._clocks):
            line, cell = local[0].kinds["local"]
            message = f"{cell!r} has no zone as other times do, and is read as UTC."
            warnings.warn(f"{local[0].where(line)}: {message}", PrivgameWarning, stacklevel=4)
        starts, ends = self._times.pop("time"), self._times.pop("end")
        has_ends = len(self._clocks) > len(starts)
        readings = {
            order: (
                _joined([_under(each, order) for each in starts]),
                _joined([_under(each, order) for each in ends]) if has_ends else None,
            )
            for order in common_orders(str(self.origin), starts)
        }
        (order, first), *others = readings.items()
        are_alike = all(np.array_equal(first[0], each[0], equal_nan=True) for _, each in others)
        return {order: first} if are_alike and not has_ends else dict(readings)


def too_many_contexts(source: str, who: str) -> InputError:
    return InputError(
        f"{source}: {who} has more than the limit of {MAX_CONTEXTS:,} contexts. Check "
        "--context-column, or group the contexts into coarser ones, such as buildings."
    )


def warn_of_labels(noun: str, names: Sequence[str]) -> None:
    """Point out labels that are probably no label, or one label typed in two ways."""
    if absent := sorted(_SPELLS_ABSENCE.intersection(names)):
        warnings.warn(
            f"The {noun} include {listing(absent)}, which is kept as a label. If it stands for a "
            "missing value, leave those cells empty.",
            PrivgameWarning,
            stacklevel=4,
        )
    if twins := [listing(alike) for alike in lookalikes(names)]:
        rest = f", and {counted(len(twins) - 5, 'more group')}" if len(twins) > 5 else ""
        warnings.warn(
            f"These {noun} differ only in letter case, width, spaces, or a final period or .0, and "
            f"are kept apart: {'; '.join(twins[:5])}{rest}.",
            PrivgameWarning,
            stacklevel=4,
        )


def _leave_out(table: Table, role: str, absent: Flags, lines: Codes) -> None:
    """Count the rows that lack something, and refuse a table in which half of them do."""
    if 2 * absent.sum() >= len(absent):
        raise InputError(
            f"{table.where(lines[absent.argmax()])} has no {role}, and nor have half the rows or "
            f"more. Fill them in, or name another column with --{role}-column (`none` for none)."
        )
    table.notes.count_rows(f"skipped {{}} with no {role}", "row", absent, lines)


def _under(readings: TimesByOrder, order: str | None) -> Floats:
    return readings[order if order in readings else None]


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
