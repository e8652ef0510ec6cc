"""From one user's rows in time order to steps: silences, overlaps and slots."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from privgame.inputs.table import Codes
from privgame.models.checks import Floats, Integers
from privgame.models.context.trace import BREAK

Longs = NDArray[np.int64]

_PIECES_AT_ONCE = 2**18


def silences(starts: Floats, ends: Floats | None, longest: int) -> Integers:
    """The rows that follow a silence of more than `longest`."""
    heard = starts if ends is None else np.maximum.accumulate(np.fmax(starts, ends))
    return np.flatnonzero(starts[1:] - heard[:-1] > longest) + 1


def without_idle_breaks(steps: Codes) -> Codes:
    """Keep one break between runs, and none at either end."""
    is_context = steps != BREAK
    if is_context.all():
        return steps
    kept: Codes = steps[is_context | np.append(False, is_context[:-1])]
    return kept[:-1] if len(kept) and kept[-1] == BREAK else kept


class Stays:
    """Spans of time that do not overlap, in order, to be cut into slots counted from 1970.

    A row without an end lasts until the next; the last of a run, to the end of its slot. The rows
    at `resumed` start a run again after a silence.
    """

    def __init__(
        self, starts: Floats, ends: Floats | None, contexts: Codes, slot: int, resumed: Integers
    ) -> None:
        begin = starts.astype(np.int64)
        end, last = np.append(begin[1:], begin[-1] + slot), np.append(resumed - 1, -1)
        end[last] = np.minimum(end[last], (begin[last] // slot + 1) * slot)
        self.slot, self.resumed = slot, begin[resumed] // slot
        if ends is not None:
            # An instant takes a slot that nothing else covers.
            given = ~np.isnan(ends)
            end[given] = np.maximum(ends[given].astype(np.int64), begin[given] + 1)
            if (end[:-1] > begin[1:]).any():
                begin, end, contexts = _latest_on_top(begin, end, contexts)
        lasting = end > begin
        self.starts, self.ends, self.contexts = begin[lasting], end[lasting], contexts[lasting]

    def slot_count(self) -> int:
        first, last = self.starts // self.slot, (self.ends - 1) // self.slot
        return int((last - first + 1).sum() - (first[1:] == last[:-1]).sum())

    def steps(self) -> Codes:
        """Each slot's context: the one that covers most of it, and of equals the earliest."""
        parts, previous = [], None
        for window in self._windows():
            slots, contexts = self._winners(*window)
            gaps = np.diff(slots, prepend=slots[0] if previous is None else previous) > 1
            breaks = gaps | np.isin(slots, self.resumed)
            parts.append(np.insert(contexts, np.flatnonzero(breaks), BREAK))
            previous = slots[-1]
        return np.concatenate(parts)

    def _windows(self) -> Iterator[tuple[int, int]]:
        """Ranges of slots that are small enough to expand at once."""
        last = (self.ends - 1) // self.slot
        pieces = np.cumsum(last - self.starts // self.slot + 1)
        marks = np.arange(0, pieces[-1], _PIECES_AT_ONCE)
        stay = np.searchsorted(pieces, marks, side="right")
        cuts = dict.fromkeys((last[stay] - (pieces[stay] - 1 - marks)).tolist())
        return pairwise([*cuts, int(last[-1]) + 1])

    def _winners(self, low: int, high: int) -> tuple[Longs, Codes]:
        slot = self.slot
        inside = slice(
            np.searchsorted(self.ends, low * slot, side="right"),
            np.searchsorted(self.starts, high * slot),
        )
        starts = np.maximum(self.starts[inside], low * slot)
        ends = np.minimum(self.ends[inside], high * slot)
        first = starts // slot
        counts = (ends - 1) // slot - first + 1
        # A piece is the part of one stay that lies in one slot.
        stay = np.repeat(np.arange(len(first)), counts)
        slots = first[stay] + np.arange(len(stay)) - (np.cumsum(counts) - counts)[stay]
        contexts = self.contexts[inside][stay]
        opens = np.append(True, slots[1:] != slots[:-1])
        if opens.all():
            return slots, contexts
        covers = np.minimum(ends[stay], (slots + 1) * slot) - np.maximum(starts[stay], slots * slot)
        rank = np.cumsum(opens) - 1
        pair = np.unique((rank << 32) + contexts, return_inverse=True)[1]
        totals = np.bincount(pair, covers)[pair]
        best = np.flatnonzero(totals == np.maximum.reduceat(totals, np.flatnonzero(opens))[rank])
        earliest = best[np.append(True, rank[best[1:]] != rank[best[:-1]])]
        return slots[earliest], contexts[earliest]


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
