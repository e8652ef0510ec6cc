"""From the rows of a trace to each user's steps."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from privgame.inputs.slots import in_slots, silences, without_idle_breaks
from privgame.inputs.table import Codes, Notes
from privgame.inputs.times import DAY, SECOND
from privgame.inputs.trace_rows import Rows, too_many_contexts
from privgame.models.checks import Floats
from privgame.models.context.trace import BREAK, Timeline, Trace, zone_that_fits
from privgame.models.errors import InputError, warn
from privgame.models.limits import MAX_CONTEXTS, MAX_TRACE_ROWS
from privgame.models.wording import counted, listing

_CLOCK_CHANGE = 3600 * SECOND
_MANY_ROWS = 10


class Slotting(NamedTuple):
    """The slot and the longest silence, in microseconds."""

    slot: int | None
    max_silence: int | None


def build_traces(rows: Rows, slotting: Slotting) -> list[Trace]:
    """The traces, if every date order that fits the file gives the same ones."""
    if len(rows.vocabularies["context"].labels) >= len(rows.arrays["line"]) >= _MANY_ROWS:
        warn("No context occurs twice. Check the separator, and --context-column.")
    if any(slotting) and any(clock.may_be_serial for clock in rows.clocks):
        raise InputError(rows.ambiguity)
    results: list[list[Trace]] = []
    errors = []
    for times in rows.times.values():
        try:
            notes = Notes() if results else rows.origin
            results.append(_Builder(rows, slotting, notes, *times).traces())
        except InputError as error:
            errors.append(error)
    if not results:
        raise errors[0]
    outcomes = (frozenset((t.contexts, t.steps.tobytes(), t.user) for t in e) for e in results)
    if errors or (len(results) > 1 and len(set(outcomes)) > 1):
        raise InputError(rows.ambiguity)
    if rows.grain and (effect := _effect_of_ties(rows, slotting)):
        unit = "a date" if rows.grain == DAY else "an hour"
        warn(f"Some rows tell no more of their time than {unit} that they share, so {effect}.")
    return results[0]


class _Builder:
    """The traces under one reading of the times."""

    def __init__(
        self,
        rows: Rows,
        slotting: Slotting,
        notes: Notes,
        starts: Floats | None = None,
        ends: Floats | None = None,
    ) -> None:
        self.rows, self.slotting, self.notes = rows, slotting, notes
        self.starts, self.ends = starts, ends
        self.users, self.contexts, self.lines = (
            rows.arrays[e] for e in ("user", "context", "line")
        )
        self.room = MAX_TRACE_ROWS

    def traces(self) -> list[Trace]:
        if any(self.slotting) and self.starts is not None and self.ends is not None:
            self._skip_reversed(self.starts - self.ends)
        names: Sequence[str | None] = self.rows.vocabularies["user"].labels or [None]
        # numpy sorts 16-bit numbers in linear time.
        keys = self.users.astype(np.int16) if len(names) < 2**15 else self.users
        order = np.argsort(keys, kind="stable").astype(np.int32)
        bounds = pairwise(np.bincount(self.users + 1).cumsum().tolist())
        traces = [
            self._trace(user, order[low:high])
            for user, (low, high) in zip(names, bounds, strict=False)
            if high > low
        ]
        is_empty = (self.contexts == BREAK) & (self.users >= 0)
        self.notes.count_rows("{} with no context broke a run", "row", is_empty, self.lines)
        held = {name for each in traces if each.timeline for name in each.timeline.labels}
        if brief := held.difference(*(each.contexts for each in traces)):
            self.notes.add(f"too brief to take any slot: {listing(sorted(brief))}")
        if idle := [trace.user for trace in traces if not trace.contexts]:
            self.notes.add(
                f"left out {counted(len(idle), 'user')} with no context: {listing(idle)}"
            )
        return [trace for trace in traces if trace.contexts]

    def _skip_reversed(self, early: Floats) -> None:
        is_wrong = early > _CLOCK_CHANGE
        if 2 * is_wrong.sum() >= len(early):
            raise InputError(
                f"{self.rows.origin.where(self.lines[is_wrong][0])} ends before it starts, as do "
                "half the rows or more. Correct them, or let each last to the next with "
                "--end-column none."
            )
        remark = (
            "took {} ending up to an hour before its start, as at a clock change, as an instant"
        )
        self.notes.count_rows(remark, "row", (early > 0) & ~is_wrong, self.lines)
        self.notes.count_rows("skipped {} ending before its start", "row", is_wrong, self.lines)
        self.users = np.where(is_wrong, np.int32(-1), self.users)

    def _trace(self, user: str | None, own: Codes) -> Trace:
        rows, timeline = self.rows, None
        own = own if self.starts is None else self._in_time_order(own, self.starts)
        labels, steps = _renumbered(rows.vocabularies["context"].labels, self.contexts[own])
        if self.starts is not None and (rows.clocks[0].is_dated or any(self.slotting)):
            starts, ends = self.starts[own], None if self.ends is None else self.ends[own]
            zone = rows.clocks[0].zone
            if rows.is_zoned and not zone:
                zone = zone_that_fits(starts, rows.arrays["offset"][own])
            timeline = Timeline(labels, steps, starts, ends, zone, *self.slotting, rows.ambiguity)
            if any(self.slotting):
                labels, steps = _renumbered(labels, self._cut(timeline, self.lines[own]))
                self.room -= len(steps)
        if len(labels) > MAX_CONTEXTS:
            raise too_many_contexts(str(rows.origin), f"the user {user!r}" if user else "a user")
        return Trace(labels, without_idle_breaks(steps), user, timeline)

    def _in_time_order(self, own: Codes, starts: Floats) -> Codes:
        """A user's rows, sorted, and without those that repeat an earlier one in everything."""
        gaps = np.diff(starts[own])
        if (backwards := own[1:][gaps < 0]).size:
            if "time of day" in self.rows.clocks[0].kinds:
                raise InputError(
                    f"{self.rows.origin.where(self.lines[backwards[0]])}: the time of day runs "
                    "backwards, and no column gives the date. Name one with --date-column, or keep "
                    "the order with --time-column none."
                )
            remark = "sorted by time, which ran backwards at {}"
            self.notes.count_rows(remark, "row", backwards, self.lines)
            own = own[np.argsort(starts[own], kind="stable")]
            gaps = np.diff(starts[own])
        if self.rows.grain or gaps.all():  # One can be at a place twice in a day, or in an hour.
            return own
        keys = [self.contexts[own], starts[own]]
        if self.ends is not None:
            keys.insert(0, np.nan_to_num(self.ends[own], nan=-1e30))
        order = np.lexsort(keys)
        repeats = np.sort(order[1:][np.all([np.diff(key[order]) == 0 for key in keys], axis=0)])
        self.notes.count_rows("dropped {}", "duplicate row", own[repeats], self.lines)
        return np.delete(own, repeats)

    def _cut(self, timeline: Timeline, lines: Codes) -> Codes:
        """A user's steps, with silences as breaks, and in slots if there are any."""
        resumed = silences(timeline)
        self.notes.count_rows("{} broke a run", "silence", resumed, lines)
        if not timeline.slot:
            return np.insert(timeline.contexts, resumed, BREAK)
        if (steps := in_slots(timeline, timeline.slot, resumed, self.room)) is None:
            raise InputError(
                f"{self.rows.origin} fills more than the limit of {MAX_TRACE_ROWS:,} slots. Give a "
                "longer --slot, or a --max-silence so that long gaps stay empty."
            )
        return steps


def _effect_of_ties(rows: Rows, slotting: Slotting) -> str:
    """Rows that share a date or an hour have only the file's order, and no length."""
    (starts, *ends), users = next(iter(rows.times.values())), rows.arrays["user"]
    gaps = pd.Series(starts).groupby(users).diff()[users >= 0]
    if not (gaps == 0).any():
        return ""
    if slotting.slot and not ends:
        return "all but the last of them take no time, and so no slot. Leave --slot out"
    if (gaps < 0).sum() > (gaps > 0).sum():
        return "they keep the file's order, which runs backwards. Sort it with the oldest first"
    return ""


def _renumbered(labels: Sequence[str], steps: Codes) -> tuple[tuple[str, ...], Codes]:
    """Number a user's own contexts as they first appear."""
    seen = pd.unique(np.append(np.int32(BREAK), steps))
    numbering = np.empty(len(labels) + 1, dtype=np.int32)
    numbering[seen] = np.arange(BREAK, len(seen) - 1)
    return tuple(map(labels.__getitem__, seen[1:].tolist())), numbering[steps]
