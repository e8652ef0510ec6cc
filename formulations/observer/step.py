"""A guard's step as a linear program.

The observer's belief is b. Each event i is a sensitive context at one time, past or future, and has
the chance G[i, c] if the context now is c. The guard picks the chance of silence q[c]:

    minimise    Σ_c w[c]·b[c]·q[c]
    subject to  Σ_c b[c]·q[c]·(G[i, c] − u[i]) ≤ 0    for each event i
                q[c] = 1                               for each barred context c
                0 ≤ q ≤ 1

A row says that after a silence the belief in its event is at most the limit u[i]. No limit is below
the present belief, so total silence is feasible. Online the weights w are 1, and the objective is
the chance of silence. `pyomo_step` writes the same program to be read.
"""

from dataclasses import dataclass

import highspy
import numpy as np

from privgame.models.checks import Flags, Floats, Integers
from privgame.models.observer.promise import ROUNDING, Caution, Knowledge, Promise

_ROW_WISE, _MINIMISE = int(highspy.MatrixFormat.kRowwise), int(highspy.ObjSense.kMinimize)
# Below this a belief has too few digits left to divide by.
_RULED_OUT = 1e-200


@dataclass(frozen=True, eq=False)
class Step:
    """The program's data: b, G, u, w and the barred contexts, with each event's ceiling."""

    belief: Floats
    events: Floats
    limits: Floats
    weights: Floats
    barred: Flags
    ceilings: Floats

    def excess(self, chances: Floats) -> Floats:
        """For each event, P(silence) times how far a silence lifts it above its ceiling."""
        silent = self.belief * (1 - chances)
        return np.asarray(self.events @ silent - (self.ceilings + ROUNDING) * silent.sum())


class Steps:
    """A guard's program in each state of knowledge. Limits stay `margin` below the ceilings."""

    def __init__(self, promise: Promise, offered: Flags, caution: Caution, margin: float) -> None:
        self._promise, self._caution, self._margin = promise, caution, margin
        self._ceilings = promise.ceilings[promise.about]
        self._never = ~(offered & promise.harmless)
        self._weights = 1 - caution.cover * promise.likeness

    def at(self, known: Knowledge) -> Step:
        belief, events, ceilings = known.belief, self._promise.forecasts, self._ceilings
        barred = self._never | (belief <= _RULED_OUT)
        limits = self._limits(events @ belief, ceilings, self._caution.ahead)
        if len(known.past):
            past = known.past / np.where(belief > 0, belief, 1)
            past_ceilings = self._promise.ceilings[known.about]
            past_limits = self._limits(past @ belief, past_ceilings, self._caution.behind)
            barred |= (past > past_ceilings[:, None] + ROUNDING).any(axis=0)
            events = np.concatenate([events, past])
            limits = np.concatenate([limits, past_limits])
            ceilings = np.concatenate([ceilings, past_ceilings])
        return Step(belief, events, limits, self._weights, barred, ceilings)

    def _limits(self, now: Floats, ceilings: Floats, spent: float) -> Floats:
        return np.asarray(now + spent * np.maximum(ceilings - self._margin - now, 0))


class HighsStep:
    """The program in the variables z = b·q / (the barred share of b), and its way back.

    That keeps small beliefs out of the matrix, and makes the solver's tolerance relative to the
    chance of silence, by which Bayes' rule divides. Rows that no q can break are left out.
    """

    def __init__(self, step: Step) -> None:
        self._free = ~step.barred
        self.costs: Floats = step.weights[self._free]
        forced = step.belief * step.barred
        scale = max(float(forced.sum()), _RULED_OUT)
        rows = step.events - step.limits[:, None]
        self.most: Floats = step.belief[self._free] / scale
        room, matrix = rows @ forced / -scale, rows[:, self._free]
        self.is_needed = bool(self.most.size and (room < 0).any())
        """If not, the optimum is to release in every context that is not barred."""
        self.rows: Integers = np.flatnonzero(np.maximum(matrix, 0) @ self.most > room)
        self.matrix: Floats = matrix[self.rows]
        self.room: Floats = room[self.rows]

    def load(self, highs: highspy.Highs) -> None:
        height, width = self.matrix.shape
        entries = np.arange(height * width, dtype=np.int32)
        highs.passModel(
            *(width, height, height * width, _ROW_WISE, _MINIMISE, 0.0),
            *(self.costs, np.zeros(width), self.most, np.full(height, -np.inf), self.room),
            *(entries[::width].copy(), entries % width, self.matrix.ravel()),
            np.zeros(width, dtype=np.int32),
        )

    def chances(self, point: Floats | float) -> Floats:
        """The chance of release in each context, at a point z."""
        chances = np.zeros(len(self._free))
        chances[self._free] = 1 - np.minimum(np.maximum(point, 0) / self.most, 1)
        return chances
