"""From the rows of a trace to each user's steps."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from privgame.inputs.slots import Codes, Stays, duplicates, silences, without_idle_breaks
from privgame.inputs.table import Notes
from privgame.inputs.times import DAY, SECOND
from privgame.inputs.trace_rows import Times, TraceRows, too_many_contexts
from privgame.models.checks import Floats, Integers
from privgame.models.context.trace import BREAK, Timeline, Trace, zone_that_fits
from privgame.models.errors import InputError, PrivgameWarning
from privgame.models.limits import MAX_CONTEXTS, MAX_TRACE_ROWS
from privgame.models.wording import counted, listing

_CLOCK_CHANGE = 3600 * SECOND


@dataclass(frozen=True)
class Slotting:
    """The slot and the longest silence, in microseconds."""

    slot: int | None
    max_silence: int | None

    @property
    def is_timed(self) -> bool:
        return bool(self.slot or self.max_silence)


def build_traces(rows: TraceRows, slotting: Slotting) -> tuple[list[Trace], Notes]:
    """The traces, if every date order that fits the file gives the same ones."""
    if slotting.is_timed and any(clock.may_be_serial for clock in rows.clocks):
        raise InputError(rows.ambiguity)
    results, errors = [], []
    for times in rows.readings.values():
        try:
            results.append(_traces(rows, times, slotting))
        except InputError as error:
            errors.append(error)
    if not results:
        raise errors[0]
    if errors or not all(_are_same(results[0][0], traces) for traces, _ in results[1:]):
        raise InputError(rows.ambiguity)
    if rows.grain:
        _warn_of_ties(rows, slotting)
    return results[0]


def _timeline(rows: TraceRows, own: Integers, times: Times, slotting: Slotting) -> Timeline | None:
    slot, silence = slotting.slot, slotting.max_silence
    (starts, ends), clock = times, rows.clocks[0]
    is_undated = clock.description == "numbers" and not clock.may_be_serial
    if starts is None or ((is_undated or "time of day" in clock.kinds) and not slot):
        return None
    zone = clock.zone
    if rows.is_zoned and not zone:
        zone = zone_that_fits(starts[own], rows.others["offset"][own])
    labels, contexts = _renumbered(rows, rows.contexts[own])
    own_ends = None if ends is None else ends[own]
    return Timeline(labels, contexts, starts[own], own_ends, zone, slot, silence, rows.ambiguity)


def _warn_of_ties(rows: TraceRows, slotting: Slotting) -> None:
    """Rows that share a date or an hour have only the file's order, and no length."""
    starts, ends = next(iter(rows.readings.values()))
    assert starts is not None
    gaps = np.concatenate([[1], *(np.diff(starts[own]) for _, own in _by_user(rows))])
    unit = "a date" if rows.grain == DAY else "an hour"
    if not (gaps == 0).any():
        return
    if slotting.slot and ends is None:
        effect = "all but the last of them take no time, and so no slot. Leave --slot out"
    elif (gaps < 0).sum() > (gaps[1:] > 0).sum():
        effect = "they keep the file's order, which runs backwards. Sort it with the oldest first"
    else:
        return
    message = f"Some rows tell no more of their time than {unit} that they share, so {effect}."
    warnings.warn(message, PrivgameWarning, stacklevel=4)


def _are_same(ours: list[Trace], theirs: list[Trace]) -> bool:
    return len(ours) == len(theirs) and all(
        one.contexts == other.contexts and np.array_equal(one.steps, other.steps)
        for one, other in zip(ours, theirs, strict=True)
    )


def _traces(rows: TraceRows, times: Times, slotting: Slotting) -> tuple[list[Trace], Notes]:
    notes = Notes(spell=rows.origin.line)
    starts, ends = times
    if slotting.is_timed and starts is not None and ends is not None:
        rows = _without_reversed(rows, starts, ends, notes)
    planned: dict[str | None, Codes | Stays] = {}
    timelines: dict[str | None, Timeline | None] = {}
    slots = 0
    for user, own in _by_user(rows):
        if starts is None:
            planned[user] = rows.contexts[own]
            continue
        own = _in_time_order(rows, own, starts, ends, notes)
        timelines[user] = _timeline(rows, own, times, slotting)
        planned[user] = plan = _plan(rows, own, starts, ends, slotting, notes)
        slots += plan.slot_count() if isinstance(plan, Stays) else 0
        if slots > MAX_TRACE_ROWS:
            raise InputError(
                f"{rows.origin} fills more than the limit of {MAX_TRACE_ROWS:,} slots. Give a "
                "longer --slot, or a --max-silence so that long gaps stay empty."
            )
    is_empty = (rows.contexts == BREAK) & (rows.users >= 0)
    notes.count_rows("{} with no context broke a run", "row", is_empty, rows.lines)
    traces = [_trace(rows, user, planned.pop(user), timelines.get(user)) for user in list(planned)]
    if slotting.slot:
        kept = {name for trace in traces for name in trace.contexts}
        held = np.bincount(rows.contexts[rows.users >= 0] + 1, minlength=1)[1:]
        named = (rows.labels["context"][code] for code in np.flatnonzero(held))
        if brief := [name for name in named if name not in kept]:
            notes.add(f"too brief to take any slot: {listing(brief)}")
    if left_out := [str(trace.user) for trace in traces if not trace.contexts]:
        notes.add(f"left out {counted(len(left_out), 'user')} with no context: {listing(left_out)}")
    return [trace for trace in traces if trace.contexts], notes


def _by_user(rows: TraceRows) -> Iterator[tuple[str | None, Integers]]:
    """Each user's rows, in the order of the file."""
    names: Sequence[str | None] = rows.labels["user"] or [None]
    # numpy sorts 16-bit numbers in linear time.
    keys = rows.users.astype(np.int16) if len(names) < 2**15 else rows.users
    order = np.argsort(keys, kind="stable")
    bounds = np.cumsum(np.bincount(rows.users + 1, minlength=len(names) + 1)).tolist()
    for user, low, high in zip(names, bounds, bounds[1:], strict=False):
        if high > low:
            yield user, order[low:high]


def _in_time_order(
    rows: TraceRows, own: Integers, starts: Floats, ends: Floats | None, notes: Notes
) -> Integers:
    times = starts[own]
    if (backwards := own[1:][times[1:] < times[:-1]]).size:
        line = int(rows.lines[backwards[0]])
        if "time of day" in rows.clocks[0].kinds:
            raise InputError(
                f"{rows.origin.where(line)}: the time of day runs backwards, and no column gives "
                "the date. Name one with --date-column, or keep the order with --time-column none."
            )
        notes.count("sorted by time, which ran backwards at {}", "row", line, len(backwards))
        own = own[np.argsort(times, kind="stable")]
        times = starts[own]
    if rows.grain:  # One can be at a place twice in a day, or in an hour.
        return own
    repeats = duplicates(times, None if ends is None else ends[own], rows.contexts[own])
    if not repeats.size:
        return own
    notes.count("dropped {}", "duplicate row", int(rows.lines[own[repeats[0]]]), len(repeats))
    return np.delete(own, repeats)


def _plan(
    rows: TraceRows,
    own: Integers,
    starts: Floats,
    ends: Floats | None,
    slotting: Slotting,
    notes: Notes,
) -> Codes | Stays:
    contexts = rows.contexts[own]
    if not slotting.is_timed:
        return contexts
    starts, ends = starts[own], None if ends is None else ends[own]
    resumed = silences(starts, ends, slotting.max_silence) if slotting.max_silence else own[:0]
    if resumed.size:
        notes.count("{} broke a run", "silence", int(rows.lines[own[resumed[0]]]), len(resumed))
    if slotting.slot:
        return Stays.of_rows(starts, ends, contexts, slotting.slot, resumed)
    return np.insert(contexts, resumed, BREAK)


def _without_reversed(rows: TraceRows, starts: Floats, ends: Floats, notes: Notes) -> TraceRows:
    early = starts - ends
    is_wrong = early > _CLOCK_CHANGE
    if 2 * is_wrong.sum() >= len(early):
        raise InputError(
            f"{rows.origin.where(rows.lines[is_wrong.argmax()])} ends before it starts, as do half "
            "the rows or more. Correct them, or let each last to the next with --end-column none."
        )
    remark = "took {} ending up to an hour before its start, as at a clock change, as an instant"
    notes.count_rows(remark, "row", (early > 0) & ~is_wrong, rows.lines)
    notes.count_rows("skipped {} ending before its start", "row", is_wrong, rows.lines)
    return replace(rows, users=np.where(is_wrong, np.int32(-1), rows.users))


def _trace(
    rows: TraceRows, user: str | None, plan: Codes | Stays, timeline: Timeline | None
) -> Trace:
    steps = without_idle_breaks(plan.steps() if isinstance(plan, Stays) else plan)
    names, steps = _renumbered(rows, steps)
    if len(names) > MAX_CONTEXTS:
        who = "a user" if user is None else f"the user {user!r}"
        raise too_many_contexts(str(rows.origin), who)
    return Trace(names, steps, user, timeline)


def _renumbered(rows: TraceRows, steps: Codes) -> tuple[tuple[str, ...], Codes]:
    """Number a user's own contexts as they first appear."""
    seen = pd.unique(np.append(np.int32(BREAK), steps))
    numbering = np.empty(len(rows.labels["context"]) + 1, dtype=np.int32)
    numbering[seen] = np.arange(BREAK, len(seen) - 1)
    names = tuple(rows.labels["context"][code] for code in seen[1:].tolist())
    return names, numbering[steps]
