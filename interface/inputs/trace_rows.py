"""The rows of a trace as arrays: one code for each label, and times as numbers."""

import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from privgame.inputs.files import Origin
from privgame.inputs.slots import Codes
from privgame.inputs.table import SHEET_ERRORS, Table, Vocabulary, check_rows, lookalikes, name_key
from privgame.inputs.times import DAY, TimeColumn, TimesByOrder, are_dates, common_orders
from privgame.inputs.trace_columns import TraceColumns
from privgame.inputs.unused_columns import UnusedColumns
from privgame.models.checks import Flags, Floats, Integers
from privgame.models.errors import InputError, PrivgameWarning
from privgame.models.limits import MAX_CONTEXTS
from privgame.models.wording import counted, listing

Times = tuple[Floats | None, Floats | None]

_MANY_ROWS = 10
_SPELLS_ABSENCE = {"NA", "<NA>", "N/A", "nan", "NaN", "NULL", "null", "None", "\\N"}


@dataclass(frozen=True)
class TraceRows:
    """`contexts` indexes `context_names`, or is `BREAK`; a row whose user is -1 is left out."""

    origin: Origin
    contexts: Codes
    context_names: list[str]
    users: Codes
    user_names: Sequence[str | None]
    lines: Codes
    readings: dict[str | None, Times]
    """The starts and ends under each date order that fits, or under None if no order matters."""
    offsets: Integers | None
    """How many minutes each start is ahead of UTC."""
    clocks: list[TimeColumn]
    grain: int
    """A day or an hour, if the times tell no more than that; otherwise 0."""


class RowReader:
    """Reads the tables of one trace in turn. They may differ in format and in columns."""

    def __init__(self, date_order: str | None, *, is_timed: bool) -> None:
        self._date_order, self._is_timed = date_order, is_timed
        self.origin = Origin()
        self.described: dict[str, None] = {}
        self._labels = {"context": Vocabulary(), "user": Vocabulary()}
        for vocabulary in self._labels.values():
            vocabulary.encode([""])  # It takes the code 0, which becomes -1 below.
        self._codes: dict[str, list[Codes]] = defaultdict(list)
        self._times: dict[str, list[TimesByOrder]] = {"time": [], "end": []}
        self._clocks: list[TimeColumn] = []
        self._offsets: list[Integers] = []
        self._warnings: dict[str, None] = {}
        self._untimed: list[str] = []
        self._rows = self._grain = 0

    def add(self, table: Table, columns: TraceColumns, user: str | None) -> None:
        """Read a table. Where it has no user column, its rows are those of `user`."""
        clocks = {
            role: TimeColumn(table.where, self._date_order)
            for role in self._times
            if role in columns.roles
        }
        unused = UnusedColumns(table, columns, ends_matter=self._is_timed)
        codes = self._read(table, columns, clocks, unused)
        if not codes:
            table.notes.add(f"{table.source} has no rows below its header")
            self.origin.add(table, 0)
            return
        lines = codes["line"]
        if "user" in codes:
            leave_out(table, "user", codes["user"] < 0, lines)
        else:
            code = self._labels["user"][user] - 1 if user else 0
            codes["user"] = np.full_like(lines, code)
        if clocks:
            details = self._finish_times(table, columns, clocks, len(lines))
            starts = next(iter(self._times["time"][-1].values()))
            untimed = np.isnan(starts) & (codes["user"] >= 0)
            leave_out(table, "time", untimed, lines)
            codes["user"][untimed] = -1
        else:
            details, starts = "", None
            self._untimed.append(table.source)
        self._warnings |= dict.fromkeys(unused.warnings(codes["context"], starts, codes["user"]))
        self.described[columns.describe(table, {"time": details})] = None
        if user is not None and "user" not in columns.roles:
            self.described["each file is a user; --user-column none makes them one"] = None
        lines += self.origin.add(table, int(lines[-1]))
        for name, values in codes.items():
            self._codes[name].append(values)

    def finish(self) -> TraceRows:
        if not self._codes:
            raise InputError(f"{self.origin} has no rows below its header.")
        if self._untimed and self._clocks:
            raise InputError(
                f"{self._untimed[0]} has no time column, and other files have one. Name it with "
                "--time-column, or keep the order of all rows with --time-column none."
            )
        for role, vocabulary in self._labels.items():
            warn_of_labels(f"{role}s", vocabulary.labels)
        if len(self._labels["context"].labels) > self._rows >= _MANY_ROWS:
            message = "No context occurs twice. Check the separator, and --context-column."
            self._warnings = {message: None, **self._warnings}
        for message in list(self._warnings)[:6]:
            warnings.warn(message, PrivgameWarning, stacklevel=3)
        contexts, users, lines = (_joined(self._codes.pop(n)) for n in ("context", "user", "line"))
        return TraceRows(
            self.origin,
            contexts,
            self._labels["context"].labels[1:],
            users,
            self._labels["user"].labels[1:] or [None],
            lines,
            self._readings(),
            _joined(self._offsets) if self._offsets else None,
            self._clocks,
            self._grain,
        )

    def _read(
        self,
        table: Table,
        columns: TraceColumns,
        clocks: dict[str, TimeColumn],
        unused: UnusedColumns,
    ) -> dict[str, Codes]:
        parts: dict[str, list[Codes]] = defaultdict(list)
        labels = {role: each for role, each in self._labels.items() if role in columns.roles}
        for chunk in table.chunks([*columns.positions, *unused.watched]):
            if not len(chunk.lines):
                continue
            self._rows += len(chunk.lines)
            check_rows(table.source, self._rows)
            parts["line"].append(chunk.lines.astype(np.int32))
            for role, vocabulary in labels.items():
                parts[role].append(vocabulary.encode(columns.cells(chunk, role)) - 1)
            users = len(self._labels["user"].labels) - ("user" in labels)
            if len(labels["context"].labels) - 1 > MAX_CONTEXTS * max(users, 1):
                raise too_many_contexts(table.source, "a user")
            for role, clock in clocks.items():
                clock.add(columns.cells(chunk, role), chunk.lines)
            unused.add(list(chunk.columns[len(columns.positions) :]))
        codes = {name: np.concatenate(parts.pop(name)) for name in list(parts)}
        for role, vocabulary in labels.items() if codes else ():
            errors = [vocabulary[name] - 1 for name in SHEET_ERRORS if name in vocabulary]
            if errors and (rows := np.flatnonzero(np.isin(codes[role], errors))).size:
                remark = f"read {{}} among the {role}s as empty"
                table.notes.count(remark, "spreadsheet error", codes["line"][rows[0]], len(rows))
                codes[role][rows] = -1
        return codes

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
        self._offsets.append(time.offsets())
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
        return {
            order: (
                _joined([_under(each, order) for each in starts]),
                _joined([_under(each, order) for each in ends]) if has_ends else None,
            )
            for order in common_orders(str(self.origin), starts)
        }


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


def leave_out(table: Table, role: str, absent: Flags, lines: Codes) -> None:
    """Count the rows that lack something, and refuse a table in which half of them do."""
    count = int(absent.sum())
    if not count:
        return
    line = int(lines[absent.argmax()])
    if 2 * count >= len(absent):
        raise InputError(
            f"{table.where(line)} has no {role}, and nor have half the rows or more. Fill them in, "
            f"or name another column with --{role}-column (`none` for no column)."
        )
    table.notes.count(f"skipped {{}} with no {role}", "row", line, count)


def _under(readings: TimesByOrder, order: str | None) -> Floats:
    return readings[order if order in readings else None]


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)
