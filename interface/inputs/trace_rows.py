"""The rows of a trace, or of positions, as arrays: a code for each label, and numbers."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from privgame.inputs.coordinates import coordinates
from privgame.inputs.files import Origin
from privgame.inputs.moments import DATE_ORDERS
from privgame.inputs.table import SHEET_ERRORS, Codes, Table, Vocabulary, check_rows, lookalikes
from privgame.inputs.times import DAY, TimeColumn, TimesByOrder, are_dates, by_order
from privgame.inputs.trace_columns import Columns
from privgame.inputs.unused_columns import People
from privgame.models.checks import Flags, Floats, one_of
from privgame.models.errors import InputError, warn
from privgame.models.limits import MAX_CONTEXTS
from privgame.models.wording import counted, listing

_LABELS = ("context", "user", "device", "key", "name")
_NO_LABEL = {"": -1, **dict.fromkeys(SHEET_ERRORS, -2)}
_SPELLS_ABSENCE = {"NA", "<NA>", "N/A", "nan", "NaN", "NULL", "null", "None", "\\N"}


class Rows:
    """The tables of one source, which may differ in format and in columns. `add` each, and `join`.

    `arrays` holds each row's line and roles, and by how many minutes its time is ahead of UTC. A
    label is a code into its role's vocabulary, or -1. A row whose user is -1 is left out.
    """

    def __init__(self, date_order: str | None, most_rows: int | None = None) -> None:
        if date_order is not None:
            one_of("date order", date_order, DATE_ORDERS)
        self._date_order, self._most_rows = date_order, most_rows
        self.origin = Origin()
        self.described: dict[str, None] = {}
        self.vocabularies = {role: Vocabulary(reserved=_NO_LABEL) for role in _LABELS}
        self.arrays: dict[str, np.ndarray] = {}
        self.times: dict[str | None, Sequence[Floats]] = {None: []}
        """The starts and any ends, under each date order that fits, or None if no order matters."""
        self.clocks: list[TimeColumn] = []
        self.grain = 0
        """A day or an hour, if the times tell no more than that."""
        self._parts: dict[str, list[np.ndarray]] = defaultdict(list)
        self._starts: list[TimesByOrder] = []
        self._ends: list[TimesByOrder] = []
        self._untimed: list[str] = []
        self._count = 0

    def add(self, columns: Columns, user: str | None = None) -> None:
        """Read a table. Where it has no user column, its rows are those of `user`."""
        table, people = columns.table, People(columns)
        timed = (role for role in columns.roles if role in ("time", "end"))
        clocks = {role: TimeColumn(table.where, self._date_order) for role in timed}
        if not (read := self._read(columns, clocks, people)):
            table.notes.add(f"{table.source} has no rows below its header")
            self.origin.append(table, 0)
            return
        lines, detail, starts = read["line"], "", None
        if "user" not in read:
            read["user"] = np.full_like(lines, self.vocabularies["user"][user] if user else 0)
        users = read["user"]
        _leave_out(table, "user", users < 0, lines)
        if "context" not in read:  # A square of about a kilometre stands in for it.
            squares = np.nan_to_num(1e5 * read["latitude"].round(2) + read["longitude"].round(2))
            read["context"] = pd.factorize(squares)[0].astype(np.int32)
        if clocks:
            starts, detail = self._keep_times(columns, clocks, len(lines))
        else:
            self._untimed.append(table.source)
        if people.watched and users[users >= 0].min() == users.max():
            people.check(read["context"], starts)
        if starts is not None:
            _leave_out(table, "time", np.isnan(starts) & (users >= 0), lines)
            users[np.isnan(starts)] = -1
        self.described[columns.describe(detail)] = None
        if user and "user" not in columns.roles:
            self.described["each file is a user; --user-column none makes them one"] = None
        lines += self.origin.append(table, int(lines[-1]))
        for name, values in read.items():
            self._parts[name].append(values)

    def join(self) -> None:
        if not self._parts:
            raise InputError(f"{self.origin} has no rows below its header.")
        self.arrays = {name: _joined(self._parts.pop(name)) for name in list(self._parts)}
        if not self.clocks:
            return
        if self._untimed:
            raise InputError(
                f"{self._untimed[0]} has no time column, and other files have one. Name it with "
                "--time-column, or keep the order of all rows with --time-column none."
            )
        local = [clock for clock in self.clocks if "local" in clock.kinds]
        if local and any("zoned" in clock.kinds for clock in self.clocks):
            line, cell = local[0].kinds["local"]
            fault = "has no zone as other times do, and is read as UTC"
            warn(f"{local[0].where(line)}: {cell!r} {fault}.")
        source, has_ends = str(self.origin), len(self.clocks) > len(self._starts)
        sides = (self._starts, self._ends) if has_ends else (self._starts,)
        self.times = by_order(source, list, [by_order(source, _joined, each) for each in sides])
        del self._starts, self._ends
        (order, first), *others = self.times.items()
        if not has_ends and all(np.array_equal(first[0], e[0], equal_nan=True) for _, e in others):
            self.times = {order: first}

    @cached_property
    def is_zoned(self) -> bool:
        return any("zoned" in each.kinds or "Unix" in each.description for each in self.clocks)

    @cached_property
    def ambiguity(self) -> str:
        """Why the times may mean something else, if they may."""
        clock = max(self.clocks, key=lambda each: each.may_be_serial)
        if clock.may_be_serial:
            fault = "may count a spreadsheet's days, or seconds. Write dates, or Unix seconds"
        elif len(self.times) > 1:
            flags = " or ".join(f"--date-order {order}" for order in self.times)
            fault = f"does not show which number is the day, and that matters here. Give {flags}"
        else:
            return ""
        line, cell = min(clock.kinds.values())
        return f"{clock.where(line)}: the time {cell!r} {fault}."

    def _read(
        self, columns: Columns, clocks: dict[str, TimeColumn], people: People
    ) -> dict[str, np.ndarray]:
        table = columns.table
        parts: dict[str, list[np.ndarray]] = defaultdict(list)
        for by_role, (watched, lines) in columns.chunks(people.watched):
            self._count += len(lines)
            check_rows(table.source, self._count, self._most_rows)
            parts["line"].append(lines.astype(np.int32))
            for role, cells in by_role.items():
                if role in clocks:
                    offsets = clocks[role].add(cells, lines)
                    if role == "time":
                        parts["offset"].append(offsets)
                elif role in _LABELS:
                    codes = self.vocabularies[role].encode(cells)
                    remark = f"read {{}} among the {role}s as empty"
                    table.notes.count_rows(remark, "spreadsheet error", codes < -1, lines)
                    parts[role].append(np.maximum(codes, -1))
                else:
                    parts[role].append(coordinates(cells))
            users = len(self.vocabularies["user"].labels) + ("user" not in by_role)
            if len(self.vocabularies["context"].labels) > MAX_CONTEXTS * max(users, 1):
                raise too_many_contexts(table.source, "a user")
            people.add(watched)
        return {name: np.concatenate(parts.pop(name)) for name in list(parts)}

    def _keep_times(
        self, columns: Columns, clocks: dict[str, TimeColumn], count: int
    ) -> tuple[Floats, str]:
        """Keep a table's starts and ends. Gives the starts, and how they were read."""
        time, roles = clocks["time"], columns.roles
        starts = time.finish()
        absent: TimesByOrder = {None: np.broadcast_to(np.nan, count)}
        ends = clocks["end"].finish() if "end" in clocks else absent
        both = by_order(columns.table.source, list, [starts, ends])
        if len(roles.get("end", ())) == 2 and roles["end"][0] == roles["time"][0]:
            ends = {order: end + DAY * (end < start) for order, (start, end) in both.items()}
        self._starts.append(starts)
        self._ends.append(ends)
        self.clocks += clocks.values()
        first, _ = next(iter(both.values()))
        if time.description == "numbers":  # They may count a spreadsheet's days, or a study's.
            is_daily = columns.keys[roles["time"][0]].endswith("date")
        else:
            is_daily = "time of day" not in time.kinds and are_dates(first)
        self.grain = max(self.grain, DAY if is_daily else DAY // 24 * columns.has_only_hours)
        return first, " or ".join(filter(None, [time.description, *both]))


def too_many_contexts(source: str, who: str) -> InputError:
    return InputError(
        f"{source}: {who} has more than the limit of {MAX_CONTEXTS:,} contexts. Check "
        "--context-column, or group the contexts into coarser ones, such as buildings."
    )


def warn_of_labels(noun: str, names: Sequence[str]) -> None:
    """Point out labels that are probably no label, or one label typed in two ways."""
    if absent := sorted(_SPELLS_ABSENCE.intersection(names)):
        warn(
            f"The {noun} include {listing(absent)}, which is kept as a label. If it stands for a "
            "missing value, leave those cells empty."
        )
    if twins := [listing(alike) for alike in lookalikes(names)]:
        rest = f", and {counted(len(twins) - 5, 'more group')}" if len(twins) > 5 else ""
        warn(
            f"These {noun} differ only in letter case, width, spaces, or a final period or .0, and "
            f"are kept apart: {'; '.join(twins[:5])}{rest}."
        )


def _leave_out(table: Table, role: str, absent: Flags, lines: Codes) -> None:
    """Count the rows that lack something, and refuse a table in which half of them do."""
    if 2 * absent.sum() >= len(absent):
        raise InputError(
            f"{table.where(lines[absent.argmax()])} has no {role}, and nor have half the rows or "
            f"more. Fill them in, or name another column with --{role}-column (`none` for none)."
        )
    table.notes.count_rows(f"skipped {{}} with no {role}", "row", absent, lines)


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
