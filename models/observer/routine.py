"""Hours of the week that are always silent, so that counting silences does not show a routine."""

import random

import numpy as np

from privgame.models.checks import Integers
from privgame.models.observer.clock import HOUR, WEEK, WEEK_HOURS, Clock

DECOYS = 3
"""For each block of routine hours, the number of others like it."""
_LEAST_WEEKS, _LEAST_SHARE = 2, 0.5
_ALIKE_WITHIN, _MOST_QUIET_HOURS = 3, 10


def routine_hours(clock: Clock, visits: Integers, slots: Integers) -> frozenset[int]:
    """The hours with a visit in two or more weeks and half of all, or in three of the last four."""
    visited, watched = _weeks_by_hour(clock, visits), _weeks_by_hour(clock, slots)
    lately = _weeks_by_hour(clock, visits[visits > slots[-1] - 4 * WEEK // clock.seconds])
    is_usual = visited >= np.maximum(_LEAST_WEEKS, _LEAST_SHARE * watched)
    hours = np.flatnonzero(is_usual | (lately >= 3))
    # A bare offset may be a zone's winter or its summer, and the visits will then move by an hour.
    shifts = (-1, 0, 1) if (clock.zone or "").startswith(("+", "-")) else (0,)
    return frozenset((hour + shift) % WEEK_HOURS for hour in hours.tolist() for shift in shifts)


def silent_hours(
    clock: Clock, routine: frozenset[int], read: Integers, kept: frozenset[int], quiet: set[int]
) -> frozenset[int]:
    """The routine, and copies of each of its blocks at about that time on days drawn at random.

    A block takes in the `quiet` hours beside it, in which the guard would release little anyway,
    or it would be the longest. The hours `kept` from an earlier guard stay, as two draws would
    share only the routine. Copies go where there are usually readings, and all these hours together
    take at most half of those that have any.
    """
    weeks = _weeks_by_hour(clock, read)
    open_hours = {*np.flatnonzero(weeks).tolist()}
    new = routine - kept
    for _ in range(_MOST_QUIET_HOURS):
        new |= quiet & {(hour + shift) % WEEK_HOURS for hour in new for shift in (-1, 1)}
    silent, system, blocks = {*kept, *new}, random.SystemRandom(), _blocks(new, clock)
    for block in blocks * DECOYS:
        copies = [
            {(hour + shift) % WEEK_HOURS for hour in block}
            for shift in range(WEEK_HOURS)
            if min(shift % 24, -shift % 24) <= _ALIKE_WITHIN
        ]
        # A copy that touched another block would make that one longer, and so less alike.
        beside = {(hour + shift) % WEEK_HOURS for hour in silent for shift in (-1, 0, 1)}
        copies = [each for each in copies if 2 * len(each & open_hours) > len(each)]
        free = [each for each in copies if each.isdisjoint(beside)]
        free = free or [each for each in copies if each.isdisjoint(silent)]
        if free and 2 * (len(silent & open_hours) + len(block)) <= len(open_hours):
            silent |= system.choices(free, [weeks[[*each]].mean() for each in free])[0]
    return frozenset(silent)


def _weeks_by_hour(clock: Clock, slots: Integers) -> Integers:
    """For each hour of the week, in how many weeks one of these slots begins in it."""
    hours = np.unique(slots * clock.seconds // HOUR)
    return np.bincount(hours % WEEK_HOURS, minlength=WEEK_HOURS)


def _blocks(hours: frozenset[int], clock: Clock) -> list[list[int]]:
    """The runs of neighbouring hours, or of neighbouring slots if those are longer."""
    ordered, reach = np.array(sorted(hours), dtype=np.intp), -(-clock.seconds // HOUR)
    runs = np.split(ordered, np.flatnonzero(np.diff(ordered) > reach) + 1)
    return [run.tolist() for run in runs if run.size]
