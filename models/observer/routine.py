"""Hours of the week that are always silent, so that counting silences does not show a routine."""

import random

import numpy as np

from privgame.models.checks import Integers
from privgame.models.observer.clock import HOUR, WEEK, WEEK_HOURS, Clock

DECOYS = 3
"""For each block of routine hours, the number of others like it."""
_LEAST_WEEKS, _LEAST_SHARE = 2, 0.5
_ALIKE_WITHIN = 3


def routine_hours(clock: Clock, visits: Integers, slots: Integers) -> frozenset[int]:
    """The hours with a visit in at least two of the weeks, and in at least half of them."""
    visited, watched = _weeks_by_hour(clock, visits), _weeks_by_hour(clock, slots)
    hours = np.flatnonzero(visited >= np.maximum(_LEAST_WEEKS, _LEAST_SHARE * watched))
    # A bare offset may be a zone's winter or its summer, and the visits will then move by an hour.
    shifts = (-1, 0, 1) if (clock.zone or "").startswith(("+", "-")) else (0,)
    return frozenset((hour + shift) % WEEK_HOURS for hour in hours.tolist() for shift in shifts)


def silent_hours(
    clock: Clock, routine: frozenset[int], read: Integers, kept: frozenset[int]
) -> frozenset[int]:
    """The routine, and copies of each of its blocks at about that time on days drawn at random.

    The hours `kept` from an earlier guard stay, as two draws would share only the routine. Copies
    go where there are usually readings, and take at most half of the other hours that have any.
    """
    weeks = _weeks_by_hour(clock, read)
    open_hours = {*np.flatnonzero(weeks).tolist()} - routine
    silent, system = {*kept, *routine}, random.SystemRandom()
    blocks = [block for block in _blocks(routine, clock) if not kept.issuperset(block)]
    for block in blocks * DECOYS:
        copies = [
            {(hour + shift) % WEEK_HOURS for hour in block}
            for shift in range(WEEK_HOURS)
            if min(shift % 24, -shift % 24) <= _ALIKE_WITHIN
        ]
        # A copy that touched another block would make that one longer, and so less alike.
        beside = {(hour + shift) % WEEK_HOURS for hour in silent for shift in (-1, 0, 1)}
        free = [each for each in copies if each <= open_hours - beside]
        free = free or [each for each in copies if each <= open_hours - silent]
        if free and 2 * (len(silent & open_hours) + len(block)) <= len(open_hours):
            silent |= system.choices(free, [weeks[[*each]].min() for each in free])[0]
    return frozenset(silent)


def _weeks_by_hour(clock: Clock, slots: Integers) -> Integers:
    """For each hour of the week, in how many weeks one of these slots begins in it."""
    hours = np.unique(slots * clock.seconds // HOUR)
    return np.bincount(hours % WEEK_HOURS, minlength=WEEK // HOUR)


def _blocks(hours: frozenset[int], clock: Clock) -> list[list[int]]:
    """The runs of neighbouring hours, or of neighbouring slots if those are longer."""
    ordered, reach = np.array(sorted(hours), dtype=np.intp), -(-clock.seconds // HOUR)
    runs = np.split(ordered, np.flatnonzero(np.diff(ordered) > reach) + 1)
    return [run.tolist() for run in runs if run.size]
