"""Traces as people save them, to one `Trace` for each user."""

import datetime
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import nullcontext

import numpy as np
import pandas as pd

from privgame.inputs.decoding import suffix_of
from privgame.inputs.files import LOOSE_SUFFIXES, TABLE_SUFFIXES, find_files, user_names
from privgame.inputs.formats import open_table
from privgame.inputs.paths import PathLike
from privgame.inputs.places.kinds import pointing_to_places
from privgame.inputs.slots import without_idle_breaks
from privgame.inputs.table import Report, check_rows, says_none, to_standard_error
from privgame.inputs.times import duration
from privgame.inputs.trace_columns import usual_names
from privgame.inputs.trace_forms import long_columns, one_hot_columns, wide_columns
from privgame.inputs.trace_rows import Rows, too_many_contexts, warn_of_labels
from privgame.inputs.trace_steps import Slotting, build_traces
from privgame.models.context.trace import BREAK, Trace
from privgame.models.errors import InputError
from privgame.models.limits import MAX_CONTEXTS
from privgame.models.wording import counted


def read_traces(
    source: PathLike | pd.DataFrame | Iterable[object],
    *,
    context_column: str | int | None = None,
    user_column: str | int | None = None,
    time_column: str | int | None = None,
    end_column: str | int | None = None,
    date_column: str | int | None = None,
    wide: bool = False,
    one_hot: bool = False,
    slot: str | datetime.timedelta | None = None,
    max_silence: str | datetime.timedelta | None = None,
    date_order: str | None = None,
    report: Report | None = None,
) -> list[Trace]:
    """Read a file, a folder, a list of files, a DataFrame or a list of labels: a trace a user.

    Columns are found by their usual names, or given by name or by position from 1; "none" says
    that there is no such column. Among several files, one with no user column is named after the
    file. `wide` says that there is a row for each person, and `one_hot` a column for each context.
    One row is one step, unless `slot` (such as "30min") is given: then each slot takes the context
    that covers most of it. A silence longer than `max_silence` breaks the run. `date_order` is
    "day-first", "month-first" or "year-first", for dates that do not show it. `report` gets each
    line of what was read; by default they go to standard error.
    """
    given = {"context": context_column, "user": user_column, "time": time_column}
    given |= {"end": end_column, "date": date_column}
    slotting = Slotting(
        None if slot is None else duration("--slot", slot),
        None if max_silence is None else duration("--max-silence", max_silence),
    )
    rows, is_timed = Rows(date_order), any(slotting)
    if wide and (one_hot or is_timed):
        raise InputError("--wide has no times, and goes with neither --one-hot nor slots.")
    if isinstance(source, Iterator) and not hasattr(source, "read"):
        source = list(source)
    for each, user in (tables := _tables(source, rows, is_pooled=says_none(user_column))):
        guard = nullcontext() if isinstance(each, pd.DataFrame) else pointing_to_places(each)
        with guard, open_table(each, usual_names(given), is_wide=wide) as table:
            form = one_hot_columns if one_hot else long_columns
            columns = (
                wide_columns(table, given) if wide else form(table, given, ends_matter=is_timed)
            )
            if is_timed and "time" not in columns.roles:
                advice = "--slot and --max-silence need times: name it with --time-column."
                raise table.lacks("time column that we know", advice)
            rows.add(columns, user)
    if tables:
        traces = _from_rows(rows, slotting)
        what = f"{counted(len(rows.arrays['line']), 'row')} of {rows.origin}"
    elif is_timed or wide or one_hot or any(name is not None for name in given.values()):
        raise InputError("A list of labels has no columns and no times. Pass a DataFrame.")
    else:
        traces, what = [_from_labels(source)], "the labels"
    for line in (_summary(what, traces), *rows.described, *rows.origin):
        (report or to_standard_error)(line)
    return traces


def _tables(
    source: object, rows: Rows, *, is_pooled: bool
) -> Sequence[tuple[PathLike | pd.DataFrame, str | None]]:
    """Each table, with the user that it stands for if it names none. A list of labels has none."""
    if isinstance(source, pd.DataFrame):
        return [(source, None)]
    if isinstance(source, str | os.PathLike):
        paths = [source]
    elif isinstance(source, list | tuple) and source and all(map(_is_file_name, source)):
        paths = list(source)
    else:
        return []
    files = find_files(paths, rows.origin)
    if is_pooled or (len(paths) == 1 and not os.path.isdir(paths[0])):
        return [(file, None) for file in files]
    return list(zip(files, user_names(files), strict=True))


def _is_file_name(item: object) -> bool:
    if isinstance(item, str) and "\0" not in item:
        return suffix_of(item) in (*TABLE_SUFFIXES, *LOOSE_SUFFIXES) and os.path.isfile(item)
    return isinstance(item, os.PathLike)


def _from_rows(rows: Rows, slotting: Slotting) -> list[Trace]:
    rows.join()
    for role in ("context", "user"):
        warn_of_labels(f"{role}s", rows.vocabularies[role].labels)
    if not (traces := build_traces(rows, slotting)):
        raise InputError(f"{rows.origin} holds no context; {next(iter(rows.described))}.")
    return traces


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
    warn_of_labels("contexts", trace.contexts)
    return Trace(trace.contexts, without_idle_breaks(trace.steps))


def _summary(what: str, traces: list[Trace]) -> str:
    sizes = [len(trace.contexts) for trace in traces]
    steps = sum(int(np.count_nonzero(trace.steps != BREAK)) for trace in traces)
    least = f"{min(sizes):,} to " if min(sizes) < max(sizes) else ""
    return (
        f"read {what}: {counted(len(traces), 'user')}, {counted(steps, 'step')}, "
        f"{least}{counted(max(sizes), 'context')}{' a user' if len(traces) > 1 else ''}"
    )
