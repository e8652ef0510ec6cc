"""From one user's rows in time order to steps: silences, overlaps and slots."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from privgame.inputs.table import Codes
from privgame.models.checks import Integers
from privgame.models.context.trace import BREAK, Timeline

Longs = NDArray[np.int64]

_PIECES_AT_ONCE = 2**18


def silences(rows: Timeline) -> Integers:
    """The rows that follow a silence longer than the longest allowed."""
    if not rows.max_silence:
        return np.empty(0, np.intp)
    starts, ends = rows.starts, rows.ends
    heard = starts if ends is None else np.maximum.accumulate(np.fmax(starts, ends))
    return np.flatnonzero(starts[1:] - heard[:-1] > rows.max_silence) + 1


def without_idle_breaks(steps: Codes) -> Codes:
    """Keep one break between runs, and none at either end."""
    is_context = steps != BREAK
    if is_context.all():
        return steps
    kept: Codes = steps[is_context | np.append(False, is_context[:-1])]
    return kept[:-1] if len(kept) and kept[-1] == BREAK else kept


def in_slots(rows: Timeline, slot: int, resumed: Integers, most: int) -> Codes | None:
    """Each slot's context, or None for more than `most` slots. Slots are counted from 1970.

    The rows at `resumed` start a run again after a silence.
    """
    starts, ends, contexts = _stays(rows, slot, resumed)
    first, last = starts // slot, (ends - 1) // slot
    pieces = np.cumsum(last - first + 1)  # A piece is the part of one stay that lies in one slot.
    if pieces[-1] - np.sum(first[1:] == last[:-1]) > most:
        return None
    marks = np.arange(1, pieces[-1] + 1, _PIECES_AT_ONCE)
    stay = np.searchsorted(pieces, marks)
    cuts = [*dict.fromkeys((last[stay] - pieces[stay] + marks).tolist()), last[-1] + 1]
    restarts = rows.starts[resumed].astype(np.int64) // slot
    parts, previous = [], first[0]
    for low, high in pairwise(cuts):
        own = slice(np.searchsorted(last, low), np.searchsorted(first, high))
        span = np.maximum(starts[own], low * slot), np.minimum(ends[own], high * slot)
        slots, winners = _winners(*span, contexts[own], slot)
        breaks = (np.diff(slots, prepend=previous) > 1) | np.isin(slots, restarts)
        parts.append(np.insert(winners, np.flatnonzero(breaks), BREAK))
        previous = slots[-1]
    return np.concatenate(parts)


def _stays(rows: Timeline, slot: int, resumed: Integers) -> tuple[Longs, Longs, Codes]:
    """Spans of time that do not overlap, in order, and their contexts.

    A row without an end lasts until the next; the last of a run, to the end of its slot.
    """
    starts, contexts = rows.starts.astype(np.int64), rows.contexts
    ends, last = np.append(starts[1:], starts[-1] + slot), np.append(resumed - 1, -1)
    ends[last] = np.minimum(ends[last], (starts[last] // slot + 1) * slot)
    if rows.ends is not None:
        given = ~np.isnan(rows.ends)  # An instant takes a slot that nothing else covers.
        ends[given] = np.maximum(rows.ends[given].astype(np.int64), starts[given] + 1)
        if (ends[:-1] > starts[1:]).any():
            return _latest_on_top(starts, ends, contexts)
    lasting = ends > starts
    return starts[lasting], ends[lasting], contexts[lasting]


def _winners(starts: Longs, ends: Longs, contexts: Codes, slot: int) -> tuple[Longs, Codes]:
    """The slots, and the context that covers most of each; of equals, the earliest."""
    first = starts // slot
    counts = (ends - 1) // slot - first + 1
    stay = np.repeat(np.arange(len(first)), counts)
    slots = np.arange(len(stay)) + (first + counts - np.cumsum(counts))[stay]
    opens = np.append(True, slots[1:] != slots[:-1])
    if opens.all():
        return slots, contexts[stay]
    covers = np.minimum(ends[stay], (slots + 1) * slot) - np.maximum(starts[stay], slots * slot)
    rank = np.cumsum(opens) - 1
    pair = np.unique((rank << 32) + contexts[stay], return_inverse=True)[1]
    totals = np.bincount(pair, covers)[pair]
    best = np.flatnonzero(totals == np.maximum.reduceat(totals, np.flatnonzero(opens))[rank])
    earliest = best[np.diff(rank[best], prepend=-1) > 0]
    return slots[earliest], contexts[stay[earliest]]


def _latest_on_top(starts: Longs, ends: Longs, contexts: Codes) -> tuple[Longs, Longs, Codes]:
    """Of overlapping intervals the later start wins; the earlier one resumes if it lasts longer."""
    shown = np.empty((2 * len(starts), 3), dtype=np.int64)
    count = 0
    open_rows: list[int] = []
    for row in range(len(starts)):
        open_rows.append(row)
        now = starts.item(row)
        until = starts.item(row + 1) if row + 1 < len(starts) else int(ends.max())
        while open_rows and now < until:
            top = open_rows[-1]
            end = ends.item(top)
            if end > now:
                shown[count] = now, min(end, until), top
                now, count = min(end, until), count + 1
            if end <= until:
                open_rows.pop()
    return shown[:count, 0], shown[:count, 1], contexts[shown[:count, 2]]
