"""From the rows of a trace to each user's steps."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from privgame.inputs.slots import Codes, Stays, duplicates, silences, without_idle_breaks
from privgame.inputs.table import Notes
from privgame.inputs.times import DAY, SECOND
from privgame.inputs.trace_rows import Times, TraceRows, too_many_contexts
from privgame.models.checks import Floats
from privgame.models.context.trace import BREAK, Timeline, Trace, zone_that_fits
from privgame.models.errors import InputError, PrivgameWarning
from privgame.models.limits import MAX_CONTEXTS, MAX_TRACE_ROWS
from privgame.models.wording import counted, listing

_CLOCK_CHANGE = 3600 * SECOND


class Slotting(NamedTuple):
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
    outcomes = ({(t.contexts, t.steps.tobytes(), t.user) for t in traces} for traces, _ in results)
    if errors or (len(results) > 1 and len({*map(frozenset, outcomes)}) > 1):
        raise InputError(rows.ambiguity)
    if rows.grain:
        _warn_of_ties(rows, slotting)
    return results[0]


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


def _traces(rows: TraceRows, times: Times, slotting: Slotting) -> tuple[list[Trace], Notes]:
    notes = Notes(spell=rows.origin.line)
    starts, ends = times
    if slotting.is_timed and starts is not None and ends is not None:
        rows = _without_reversed(rows, starts, ends, notes)
    traces, room = [], MAX_TRACE_ROWS
    for user, own in _by_user(rows):
        own = own if starts is None else _in_time_order(rows, own, starts, ends, notes)
        labels, steps = _renumbered(rows.labels["context"], rows.contexts[own])
        timeline = None
        if starts is not None and (rows.is_dated or slotting.is_timed):
            own_times = starts[own], None if ends is None else ends[own]
            zone = rows.clocks[0].zone
            if rows.is_zoned and not zone:
                zone = zone_that_fits(own_times[0], rows.others["offset"][own])
            timeline = Timeline(labels, steps, *own_times, zone, *slotting, rows.ambiguity)
        if timeline and slotting.is_timed:
            steps = _cut(rows, own, timeline, room, notes)
            labels, steps = _renumbered(labels, steps)
            room -= len(steps)
        if len(labels) > MAX_CONTEXTS:
            who = "a user" if user is None else f"the user {user!r}"
            raise too_many_contexts(str(rows.origin), who)
        traces.append(Trace(labels, without_idle_breaks(steps), user, timeline))
    is_empty = (rows.contexts == BREAK) & (rows.users >= 0)
    notes.count_rows("{} with no context broke a run", "row", is_empty, rows.lines)
    if slotting.slot:
        held = {name for each in traces if each.timeline for name in each.timeline.labels}
        if brief := held.difference(*(each.contexts for each in traces)):
            notes.add(f"too brief to take any slot: {listing(sorted(brief))}")
    if left_out := [str(trace.user) for trace in traces if not trace.contexts]:
        notes.add(f"left out {counted(len(left_out), 'user')} with no context: {listing(left_out)}")
    return [trace for trace in traces if trace.contexts], notes


def _by_user(rows: TraceRows) -> Iterator[tuple[str | None, Codes]]:
    """Each user's rows, in the order of the file."""
    names: Sequence[str | None] = rows.labels["user"] or [None]
    # numpy sorts 16-bit numbers in linear time.
    keys = rows.users.astype(np.int16) if len(names) < 2**15 else rows.users
    order = np.argsort(keys, kind="stable").astype(np.int32)
    bounds = np.cumsum(np.bincount(rows.users + 1, minlength=len(names) + 1)).tolist()
    for user, low, high in zip(names, bounds, bounds[1:], strict=False):
        if high > low:
            yield user, order[low:high]


def _in_time_order(
    rows: TraceRows, own: Codes, starts: Floats, ends: Floats | None, notes: Notes
) -> Codes:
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


def _cut(rows: TraceRows, own: Codes, timeline: Timeline, room: int, notes: Notes) -> Codes:
    """A user's steps, with silences as breaks and in at most `room` slots."""
    starts, ends, longest = timeline.starts, timeline.ends, timeline.max_silence
    resumed = silences(starts, ends, longest) if longest else np.empty(0, np.intp)
    if resumed.size:
        notes.count("{} broke a run", "silence", int(rows.lines[own[resumed[0]]]), len(resumed))
    if not timeline.slot:
        return np.insert(timeline.contexts, resumed, BREAK)
    stays = Stays.of_rows(starts, ends, timeline.contexts, timeline.slot, resumed)
    if stays.slot_count() > room:
        raise InputError(
            f"{rows.origin} fills more than the limit of {MAX_TRACE_ROWS:,} slots. Give a longer "
            "--slot, or a --max-silence so that long gaps stay empty."
        )
    return stays.steps()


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


def _renumbered(labels: Sequence[str], steps: Codes) -> tuple[tuple[str, ...], Codes]:
    """Number a user's own contexts as they first appear."""
    seen = pd.unique(np.append(np.int32(BREAK), steps))
    numbering = np.empty(len(labels) + 1, dtype=np.int32)
    numbering[seen] = np.arange(BREAK, len(seen) - 1)
    return tuple(map(labels.__getitem__, seen[1:].tolist())), numbering[steps]
