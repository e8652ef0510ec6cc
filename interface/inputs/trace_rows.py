"""The rows of a trace as arrays: one code for each label, and times as numbers."""

import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from privgame.inputs.table import Chunk, Table, Vocabulary, counted
from privgame.inputs.timeline import Codes
from privgame.inputs.times import DAY, TimeColumn
from privgame.inputs.trace_columns import TraceColumns
from privgame.models.checks import Flags, Floats
from privgame.models.errors import InputError, PrivgameWarning, listing
from privgame.models.limits import MAX_CONTEXTS

Times = tuple[Floats | None, Floats | None]


@dataclass(frozen=True)
class TraceRows:
    """`contexts` indexes `context_names`, or is `BREAK`; a row whose user is -1 is left out."""

    contexts: Codes
    context_names: list[str]
    users: Codes
    user_names: Sequence[str | None]
    lines: Codes
    readings: dict[str | None, Times]
    """The starts and ends under each date order that fits, or under None if no order matters."""
    time: TimeColumn | None


def read_rows(table: Table, columns: TraceColumns, date_order: str | None) -> TraceRows:
    roles = columns.roles
    labels: dict[str, Vocabulary] = {
        role: Vocabulary() for role in ("context", "user") if role in roles
    }
    clocks: dict[str, TimeColumn] = {
        role: TimeColumn(table.where, date_order) for role in ("time", "end") if role in roles
    }
    codes: dict[str, list[Codes]] = defaultdict(list)
    for vocabulary in labels.values():
        vocabulary.encode([""])  # It takes the code 0, which becomes -1 below.
    positions = sorted({at for each in roles.values() for at in each})
    for chunk in table.chunks(positions):
        if not len(chunk.lines):
            continue
        cells = {role: _cells(chunk, [*map(positions.index, at)]) for role, at in roles.items()}
        codes["line"].append(chunk.lines.astype(np.int32))
        for role, vocabulary in labels.items():
            codes[role].append(vocabulary.encode(cells[role]) - 1)
        users = len(labels["user"].labels) - 1 if "user" in labels else 1
        if len(labels["context"].labels) - 1 > MAX_CONTEXTS * max(users, 1):
            raise too_many_contexts(table.source, "a user")
        for role, clock in clocks.items():
            clock.add(cells[role], chunk.lines)
    if not codes:
        raise InputError(f"{table.source} has no rows below its header.")
    lines, contexts = np.concatenate(codes.pop("line")), np.concatenate(codes.pop("context"))
    owners = np.concatenate(codes.pop("user")) if "user" in labels else np.zeros_like(contexts)
    readings = _readings(table, columns, clocks)
    if "user" in labels:
        _leave_out(table, "user", owners < 0, lines)
    if (starts := next(iter(readings.values()))[0]) is not None:
        untimed = np.isnan(starts) & (owners >= 0)
        _leave_out(table, "time", untimed, lines)
        owners[untimed] = -1
    for role, vocabulary in labels.items():
        warn_of_twins(f"{role}s", vocabulary.labels)
    names = labels["user"].labels[1:] if "user" in labels else [None]
    context_names = labels["context"].labels[1:]
    return TraceRows(contexts, context_names, owners, names, lines, readings, clocks.get("time"))


def too_many_contexts(source: str, who: str) -> InputError:
    return InputError(
        f"{source}: {who} has more than the limit of {MAX_CONTEXTS:,} contexts. Check "
        "--context-column, or group the contexts into coarser ones, such as buildings."
    )


def warn_of_twins(noun: str, names: Sequence[str]) -> None:
    """Point out labels that are probably one label typed in two ways."""
    first: dict[str, str] = {}
    twins = []
    for name in names:
        key = "".join(unicodedata.normalize("NFKC", name).casefold().split()).rstrip(".")
        if first.setdefault(key, name) != name and key:
            twins.append(listing((first[key], name)))
    if twins:
        rest = f", and {counted(len(twins) - 5, 'more pair')}" if len(twins) > 5 else ""
        warnings.warn(
            f"These {noun} differ only in letter case, width, spaces or a final period, and are "
            f"kept apart: {'; '.join(twins[:5])}{rest}.",
            PrivgameWarning,
            stacklevel=4,
        )


def _cells(chunk: Chunk, indices: list[int]) -> Sequence[str]:
    if len(indices) == 1:
        return chunk.columns[indices[0]]
    # A date from a sheet or a DataFrame comes with a midnight of its own.
    days, clocks = (chunk.columns[index] for index in indices)
    dates = {day: day.partition("00:00:00")[0].removesuffix("T") for day in set(days)}
    pairs = zip(days, clocks, strict=True)
    return [
        f"{dates[day]} {clock}" if day.strip() and clock.strip() else "" for day, clock in pairs
    ]


def _readings(
    table: Table, columns: TraceColumns, clocks: dict[str, TimeColumn]
) -> dict[str | None, Times]:
    absent: Mapping[str | None, Floats | None] = {None: None}
    starts, ends = (clocks[role].finish() if role in clocks else absent for role in ("time", "end"))
    kinds = {kind: at for clock in clocks.values() for kind, at in clock.kinds.items()}
    if "local" in kinds and "zoned" in kinds:
        line, cell = kinds["local"]
        message = (
            f"{table.where(line)}: {cell!r} has no zone as other times do, and is read as UTC."
        )
        warnings.warn(message, PrivgameWarning, stacklevel=4)
    orders = [order for order in starts if order in ends or None in ends]
    orders = list(ends) if None in starts else orders
    if not orders:
        raise InputError(f"{table.source}: the starts and the ends have different date orders.")
    readings: dict[str | None, Times] = {}
    for order in orders:
        start, end = starts.get(order, starts.get(None)), ends.get(order, ends.get(None))
        if start is not None and end is not None and columns.ends_on_start_date:
            end = end + DAY * (end < start)
        readings[order] = start, end
    return readings


def _leave_out(table: Table, role: str, absent: Flags, lines: Codes) -> None:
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
