"""A guard's steps as slots of the wall clock, and a trace's rows as such steps."""

import math
from dataclasses import dataclass
from datetime import MAXYEAR, MINYEAR, UTC, datetime, timedelta, tzinfo
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from privgame.models.checks import Floats, Integers
from privgame.models.context.trace import BREAK, Timeline, time_zone
from privgame.models.errors import InputError

MINUTE, HOUR, DAY, WEEK = 60, 3_600, 86_400, 604_800
WEEK_HOURS = WEEK // HOUR
MAX_PERIOD = WEEK // MINUTE
MAX_SLOTS = 5_000_000
NO_READING, ELSEWHERE = "(no reading)", "(elsewhere)"
"""The contexts of a slot with no reading that the guard knows, and of a position in no place."""

_MONDAY = datetime(1970, 1, 5)
_USUAL_SLOTS = [MINUTE * each for each in (10, 15, 20, 30, 60, 120, 180, 240, 360, 720, 1_440)]
_LONGEST_JOURNEY = 3 * HOUR
Slot = TypeVar("Slot", int, Integers)


@dataclass(frozen=True)
class Clock:
    """Slots of `seconds` each, numbered from a Monday's midnight on the wall clock of `zone`.

    With no zone, each time is taken as it is written. The hour that daylight saving repeats is
    the same slot twice, and the hour that it skips is a slot that never begins.
    """

    seconds: int
    """The length of a slot."""
    zone: str | None = None
    """A name such as "Europe/Berlin", or an offset such as "+05:30"."""

    def __post_init__(self) -> None:
        if not 0 < self.seconds <= WEEK or self.period > MAX_PERIOD:
            raise InputError(
                "A guard's slot must be a whole number of minutes, up to a week, such as 15min or "
                f"1h, not {self.seconds:g} seconds."
            )
        self._zone  # noqa: B018 - An unknown zone is refused at once.

    def __str__(self) -> str:
        unit, name = next(
            each
            for each in ((DAY, "d"), (HOUR, "h"), (MINUTE, "min"), (1, "s"))
            if not self.seconds % each[0]
        )
        return f"slots of {self.seconds // unit}{name}" + f" in {self.zone}" * bool(self.zone)

    @property
    def period(self) -> int:
        """The number of slots after which the week's pattern repeats."""
        return WEEK // math.gcd(WEEK, self.seconds)

    def slot(self, time: datetime | None = None) -> int:
        """The number of the slot of a time, or of now. A time with no zone is on this clock."""
        time = datetime.now(self._zone) if time is None else time
        if not isinstance(time, datetime) or time != time:
            raise InputError(f"time must be a datetime, not {type(time).__name__}.")
        if not MINYEAR < time.year < MAXYEAR:
            raise InputError("the time is at the very end of the calendar.")
        if self._zone and time.tzinfo:
            time = time.astimezone(self._zone)
        since = time.replace(tzinfo=None) - _MONDAY
        return (since.days * DAY + since.seconds) // self.seconds

    def start(self, slot: int) -> datetime:
        """The time at which a slot begins."""
        return (_MONDAY + timedelta(seconds=slot * self.seconds)).replace(tzinfo=self._zone)

    def hour(self, slot: Slot) -> Slot:
        """The hour of the week in which a slot begins, from 0 at Monday's midnight."""
        return slot * self.seconds // HOUR % WEEK_HOURS

    def is_skipped(self, slot: int) -> bool:
        """Whether daylight saving leaves this slot out."""
        return bool(self._zone) and self.slot(self.start(slot).astimezone(UTC)) > slot

    @cached_property
    def _zone(self) -> tzinfo | None:
        return None if self.zone is None else time_zone(self.zone)


class Steps(NamedTuple):
    """A trace on a clock: the numbers of its slots, and each one's index in `labels`.

    `visited` holds a pair (slot, label) for every reading, also those that are not a slot's first.
    """

    labels: tuple[str, ...]
    slots: Integers
    contexts: Integers
    visited: Integers


def clock_of(timeline: Timeline, slot: float | None, zone: str | None) -> Clock:
    """With no `slot`, in microseconds, it is the usual length nearest to the rows' spacing."""
    gaps = np.diff(np.unique(timeline.starts)) / 1e6
    if given := slot or timeline.slot:
        seconds = given / 1e6
    elif timeline.ends is not None or not gaps.size:
        seconds = HOUR
    else:
        seconds = min(_USUAL_SLOTS, key=lambda each: abs(math.log(each / np.median(gaps))))
    if seconds % 1:
        raise InputError(f"A guard's slot must be a whole number of minutes, not {seconds:g} s.")
    return Clock(int(seconds), zone or timeline.zone)


def steps_of(timeline: Timeline, clock: Clock, *, has_journeys: bool = False) -> Steps:
    """A slot's first reading is its step. A row with an end is read all through its span.

    If the trace `has_journeys`, a short gap between two stays was spent in no known place. A gap
    of over a week, or over the trace's longest silence, is left out, as the phone was off.
    """
    if timeline.ambiguity:
        raise InputError(timeline.ambiguity)
    labels = (*timeline.labels, ELSEWHERE, NO_READING)
    contexts = np.where(timeline.contexts == BREAK, len(labels) - 1, timeline.contexts)
    starts = timeline.starts
    ends = starts if timeline.ends is None else np.fmax(starts, timeline.ends - 1)
    if has_journeys and timeline.ends is not None:
        arrived, left = starts[1:], np.maximum.accumulate(ends)[:-1] + 1
        on_the_way = (left < arrived) & (arrived - left <= _LONGEST_JOURNEY * 1e6)
        starts, ends = np.r_[starts, left[on_the_way]], np.r_[ends, arrived[on_the_way] - 1]
        contexts = np.r_[contexts, np.full(on_the_way.sum(), len(labels) - 2)]
    first, last = (_slots(each, timeline, clock) for each in (starts, ends))
    rows, slots = _spans(first, np.maximum(last, first))
    # Of the rows that cover a slot's start, the one that began last is where the user is.
    at_start = _slots(starts - 1, timeline, clock)[rows] < slots
    order = np.lexsort((np.where(at_start, -starts[rows], starts[rows]), ~at_start, slots))
    read, winners = np.unique(slots[order], return_index=True)
    longest = min((timeline.max_silence or math.inf) / 1e6, WEEK) / clock.seconds
    following = np.r_[read[1:], read[-1] + 1]
    _, every = _spans(read, np.where(following - read > longest, read, following - 1))
    steps = np.full(len(every), len(labels) - 1)
    steps[np.searchsorted(every, read)] = contexts[rows[order[winners]]]
    return Steps(labels, every, steps, np.column_stack([slots, contexts[rows]]))


def _slots(moments: Floats, timeline: Timeline, clock: Clock) -> Integers:
    seconds = (moments // 1e6).astype(np.intp)
    if timeline.zone and clock.zone:
        zone = time_zone(clock.zone)
        # Offsets change only on a quarter of an hour.
        quarters, which = np.unique(seconds // 900 * 900, return_inverse=True)
        local = (datetime.fromtimestamp(each, zone) for each in quarters.tolist())
        offsets = np.array([(each.utcoffset() or timedelta()).total_seconds() for each in local])
        seconds += offsets.astype(np.intp)[which]
    return (seconds - 4 * DAY) // clock.seconds


def _spans(first: Integers, last: Integers) -> tuple[Integers, Integers]:
    """Every slot from each first to its last, with the number of the span that it is in."""
    counts = last - first + 1
    if counts.sum() > max(MAX_SLOTS, 2 * len(counts)):
        raise InputError(f"The trace fills over {MAX_SLOTS:,} slots. Give a longer --slot.")
    spans = np.repeat(np.arange(len(counts)), counts)
    return spans, first[spans] + np.arange(len(spans)) - (np.cumsum(counts) - counts)[spans]
