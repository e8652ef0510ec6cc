"""Traces as people save them, to one `Trace` for each user."""

import datetime
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np

from privgame.inputs.paths import PathLike
from privgame.inputs.table import Notes, Table, check_rows, counted
from privgame.inputs.tables import open_table
from privgame.inputs.time_shapes import DATE_ORDERS
from privgame.inputs.timeline import Codes, Stays, duplicates, silences, without_idle_breaks
from privgame.inputs.times import SECOND, duration
from privgame.inputs.trace_columns import USUAL_NAMES, choose_columns
from privgame.inputs.trace_rows import Times, TraceRows, read_rows, too_many_contexts, warn_of_twins
from privgame.models.checks import Floats, Integers
from privgame.models.context.trace import BREAK, Trace
from privgame.models.errors import InputError, listing, nearest
from privgame.models.limits import MAX_CONTEXTS, MAX_TRACE_ROWS

if TYPE_CHECKING:
    import pandas as pd

Report = Callable[[str], object]

_CLOCK_CHANGE = 3600 * SECOND


def read_traces(
    source: "PathLike | pd.DataFrame | Iterable[object]",
    *,
    context_column: str | int | None = None,
    user_column: str | int | None = None,
    time_column: str | int | None = None,
    end_column: str | int | None = None,
    slot: str | datetime.timedelta | None = None,
    max_silence: str | datetime.timedelta | None = None,
    date_order: str | None = None,
    report: Report | None = None,
) -> list[Trace]:
    """Read a file, a DataFrame or a list of labels, and return a trace for each user.

    Columns are found by their usual names, or given by name or by position from 1; "none" says
    that there is no such column. One row is one step, unless `slot` (such as "30min") is given:
    then each slot takes the context that covers most of it. A silence longer than `max_silence`
    breaks the run. `date_order` is "day-first", "month-first" or "year-first", for dates that do
    not show it. `report` gets each line of what was read; by default they go to standard error.
    """
    given = {"context": context_column, "user": user_column, "time": time_column, "end": end_column}
    pace = _Pace(duration("--slot", slot), duration("--max-silence", max_silence))
    if date_order is not None and date_order not in DATE_ORDERS:
        raise InputError(
            f"There is no date order {date_order!r}.{nearest(str(date_order), DATE_ORDERS)}"
        )
    is_frame = hasattr(source, "iloc") and hasattr(type(source), "columns")
    if is_frame or isinstance(source, str | os.PathLike):
        expected = [*USUAL_NAMES, *(name for name in given.values() if isinstance(name, str))]
        with open_table(cast("PathLike | pd.DataFrame", source), expected) as table:
            traces, lines = _from_table(table, given, pace, date_order)
    elif pace.is_timed or any(name is not None for name in given.values()):
        raise InputError("A list of labels has no columns and no times. Pass a DataFrame.")
    else:
        traces = [_from_labels(source)]
        lines = [_summary("the labels", traces)]
    for line in lines:
        (report or to_standard_error)(line)
    return traces


def to_standard_error(line: str) -> None:
    print(line, file=sys.stderr)


@dataclass(frozen=True)
class _Pace:
    """The slot and the longest silence, in microseconds."""

    slot: int | None
    max_silence: int | None

    @property
    def is_timed(self) -> bool:
        return bool(self.slot or self.max_silence)


def _from_labels(source: object) -> Trace:
    if not isinstance(source, Iterable) or isinstance(source, Mapping | set | bytes):
        kind = type(source).__name__
        raise InputError(f"A trace is a path, a DataFrame or a list of labels, not {kind}.")
    check_rows("The list", len(source) if isinstance(source, Sized) else 0)
    labels = list(source)
    kinds = set(map(type, labels))
    if hasattr(source, "readline") or any(
        issubclass(kind, Sized) and not issubclass(kind, str) for kind in kinds
    ):
        raise InputError("A list holds one label a step. For rows, pass a DataFrame or a path.")
    trace = Trace.from_labels(labels)
    if not trace.contexts:
        raise InputError("The list of labels holds no context.")
    if len(trace.contexts) > MAX_CONTEXTS:
        raise too_many_contexts("The list", "its user")
    warn_of_twins("contexts", trace.contexts)
    return Trace(trace.contexts, without_idle_breaks(trace.steps))


def _from_table(
    table: Table, given: Mapping[str, str | int | None], pace: _Pace, date_order: str | None
) -> tuple[list[Trace], list[str]]:
    columns = choose_columns(table, given)
    if pace.is_timed and "time" not in columns.roles:
        raise InputError(
            f"--slot and --max-silence need times, and {table.source} has no time column that we "
            f"know; {table.describe_columns()}. Name it with --time-column."
        )
    rows = read_rows(table, columns, date_order)
    if pace.is_timed and rows.time and rows.time.may_be_serial:
        line, cell = rows.time.kinds["number"]
        raise InputError(
            f"{table.where(line)}: the time {cell} may count a spreadsheet's days, or seconds, and "
            "--slot and --max-silence need to know. Write the times as dates or as Unix seconds."
        )
    traces, notes = _agreed(table, rows, pace)
    if not traces:
        name = table.names[columns.roles["context"][0]]
        raise InputError(f"{table.source} holds no context in the column {name!r}.")
    details = [rows.time.description if rows.time else "", *filter(None, rows.readings)]
    described = columns.describe(table, {"time": " or ".join(filter(None, details))})
    summary = _summary(f"{counted(len(rows.lines), 'row')} of {table.source}", traces)
    return traces, [summary, described, *table.notes, *notes]


def _agreed(table: Table, rows: TraceRows, pace: _Pace) -> tuple[list[Trace], Notes]:
    """The traces, if every date order that fits the file gives the same ones."""
    results, errors = [], []
    for times in rows.readings.values():
        try:
            results.append(_traces(table, rows, times, pace))
        except InputError as error:
            errors.append(error)
    if not results:
        raise errors[0]
    if errors or not all(_are_same(results[0][0], traces) for traces, _ in results[1:]):
        assert rows.time is not None
        line, cell = min(rows.time.kinds.values())
        flags = " or ".join(f"--date-order {order}" for order in rows.readings)
        raise InputError(
            f"{table.where(line)}: dates such as {cell!r} do not show which number is the day, "
            f"and the trace depends on it. Give {flags}."
        )
    return results[0]


def _are_same(ours: list[Trace], theirs: list[Trace]) -> bool:
    return len(ours) == len(theirs) and all(
        one.contexts == other.contexts and np.array_equal(one.steps, other.steps)
        for one, other in zip(ours, theirs, strict=True)
    )


def _traces(table: Table, rows: TraceRows, times: Times, pace: _Pace) -> tuple[list[Trace], Notes]:
    notes = Notes(table.notes.unit)
    starts, ends = times
    if pace.is_timed and starts is not None and ends is not None:
        _check_ends(table, rows, starts, ends, notes)
    planned: dict[str | None, Codes | Stays] = {}
    slots = 0
    for user, own in _by_user(rows):
        if starts is None:
            planned[user] = rows.contexts[own]
            continue
        own = _in_time_order(table, rows, own, starts, ends, notes)
        planned[user] = plan = _plan(rows, own, starts, ends, pace, notes)
        slots += plan.slot_count() if isinstance(plan, Stays) else 0
        if slots > MAX_TRACE_ROWS:
            raise InputError(
                f"{table.source} fills more than the limit of {MAX_TRACE_ROWS:,} slots. Give a "
                "longer --slot, or a --max-silence so that long gaps stay empty."
            )
    if (empty := np.flatnonzero((rows.contexts == BREAK) & (rows.users >= 0))).size:
        notes.count("{} with no context broke a run", "row", int(rows.lines[empty[0]]), len(empty))
    traces = [_trace(table, rows, user, planned.pop(user)) for user in list(planned)]
    if pace.slot:
        kept = {name for trace in traces for name in trace.contexts}
        if brief := [name for name in rows.context_names if name not in kept]:
            notes.add(f"too brief to take any slot: {listing(brief)}")
    if left_out := [str(trace.user) for trace in traces if not trace.contexts]:
        notes.add(f"left out {counted(len(left_out), 'user')} with no context: {listing(left_out)}")
    return [trace for trace in traces if trace.contexts], notes


def _by_user(rows: TraceRows) -> Iterator[tuple[str | None, Integers]]:
    """Each user's rows, in the order of the file."""
    # numpy sorts 16-bit numbers in linear time.
    keys = rows.users.astype(np.int16) if len(rows.user_names) < 2**15 else rows.users
    order = np.argsort(keys, kind="stable")
    bounds = np.cumsum(np.bincount(rows.users + 1, minlength=len(rows.user_names) + 1)).tolist()
    for user, low, high in zip(rows.user_names, bounds, bounds[1:], strict=False):
        if high > low:
            yield user, order[low:high]


def _in_time_order(
    table: Table, rows: TraceRows, own: Integers, starts: Floats, ends: Floats | None, notes: Notes
) -> Integers:
    times = starts[own]
    if (backwards := own[1:][times[1:] < times[:-1]]).size:
        line = int(rows.lines[backwards[0]])
        if rows.time and "time of day" in rows.time.kinds:
            raise InputError(
                f"{table.where(line)}: the time of day runs backwards, and no column gives the "
                "date. Add a `date` column, or keep the rows' order with --time-column none."
            )
        notes.count("sorted by time, which ran backwards at {}", "row", line, len(backwards))
        own = own[np.argsort(times, kind="stable")]
        times = starts[own]
    repeats = duplicates(times, None if ends is None else ends[own], rows.contexts[own])
    if not repeats.size:
        return own
    notes.count("dropped {}", "duplicate row", int(rows.lines[own[repeats[0]]]), len(repeats))
    return np.delete(own, repeats)


def _plan(
    rows: TraceRows, own: Integers, starts: Floats, ends: Floats | None, pace: _Pace, notes: Notes
) -> Codes | Stays:
    contexts = rows.contexts[own]
    if not pace.is_timed:
        return contexts
    starts, ends = starts[own], None if ends is None else ends[own]
    resumed = silences(starts, ends, pace.max_silence) if pace.max_silence else own[:0]
    if resumed.size:
        notes.count("{} broke a run", "silence", int(rows.lines[own[resumed[0]]]), len(resumed))
    if pace.slot:
        return Stays.of_rows(starts, ends, contexts, pace.slot, resumed)
    return np.insert(contexts, resumed, BREAK)


def _check_ends(table: Table, rows: TraceRows, starts: Floats, ends: Floats, notes: Notes) -> None:
    reversed_rows = np.flatnonzero(ends < starts)
    for row in reversed_rows[starts[reversed_rows] - ends[reversed_rows] > _CLOCK_CHANGE]:
        raise InputError(
            f"{table.where(rows.lines[row])} ends before it starts. Correct it, or let each row "
            "last until the next with --end-column none."
        )
    if reversed_rows.size:
        remark = (
            "took {} ending up to an hour before its start, as at a clock change, as an instant"
        )
        notes.count(remark, "row", int(rows.lines[reversed_rows[0]]), len(reversed_rows))


def _trace(table: Table, rows: TraceRows, user: str | None, plan: Codes | Stays) -> Trace:
    """Number a user's own contexts as they first appear."""
    steps = without_idle_breaks(plan.steps() if isinstance(plan, Stays) else plan)
    changes = steps[np.append(True, steps[1:] != steps[:-1])[: len(steps)]]
    seen: dict[int, None] = {BREAK: None}
    for start in range(0, len(changes), 2**16):
        seen |= dict.fromkeys(changes[start : start + 2**16].tolist())
    if len(seen) - 1 > MAX_CONTEXTS:
        raise too_many_contexts(table.source, "a user" if user is None else f"the user {user!r}")
    numbering = np.empty(len(rows.context_names) + 1, dtype=np.int32)
    numbering[list(seen)] = np.arange(BREAK, len(seen) - 1)
    names = tuple(rows.context_names[code] for code in seen if code != BREAK)
    return Trace(names, numbering[steps], user)


def _summary(what: str, traces: list[Trace]) -> str:
    sizes = [len(trace.contexts) for trace in traces]
    steps = sum(int(np.count_nonzero(trace.steps != BREAK)) for trace in traces)
    least = f"{min(sizes):,} to " if min(sizes) < max(sizes) else ""
    return (
        f"read {what}: {counted(len(traces), 'user')}, {counted(steps, 'step')}, "
        f"{least}{counted(max(sizes), 'context')}{' a user' if len(traces) > 1 else ''}"
    )
