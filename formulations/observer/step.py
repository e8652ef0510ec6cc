"""A guard's step as a linear program.

Observer o has the belief b[o]. Each event i is a sensitive context at one time, past or future,
and has the chance G[o, i, c] if the context now is c. The guard picks the chance of silence q[c]:

    minimise    Σ_c w[c]·b̄[c]·q[c]
    subject to  Σ_c b[o, c]·q[c]·(G[o, i, c] − u[o, i]) ≤ 0    for each observer o and event i
                q[c] = 1                                       for each barred context c
                floor ≤ q ≤ 1

Here b̄ is the mean belief. A row says that after a silence the belief in its event is at most the
limit u[o, i]. No limit is below the present belief, so total silence is feasible. With weights
w of 1, the objective is the chance of silence. `pyomo_step` writes the program to be read.
"""

from typing import NamedTuple

import highspy
import numpy as np

from privgame.models.checks import Flags, Floats, Integers
from privgame.models.observer.promise import ROUNDING, Events, Knowledge, Promise

_ROW_WISE, _MINIMISE = int(highspy.MatrixFormat.kRowwise), int(highspy.ObjSense.kMinimize)
# Below this a belief has too few digits left to divide by.
_RULED_OUT = 1e-200


class Caution(NamedTuple):
    """How far a guard holds back from greed, which offline would leave it stuck. This is none.

    A silence may use the share `ahead` of the room left below the ceiling of an event now or later,
    and `behind` of an earlier one. The guard stays wholly silent when it could release less than
    `patience` times what it could after an endless silence, so waiting always ends. Silence in a
    context that leads where the sensitive ones do counts for up to the share `cover` less. At each
    hour of the day, every context is silent with at least the chance in `floors`. So one silence
    multiplies the odds of any observer at all by at most 1 / floor.
    """

    ahead: float = 1.0
    behind: float = 1.0
    patience: float = 0.0
    cover: float = 0.0
    floors: tuple[float, ...] = (0.0,)


class Step(NamedTuple):
    """The program's data: b, b̄, the events with their G and ceilings, u, w, and the bounds."""

    beliefs: Floats
    belief: Floats
    events: Events
    limits: Floats
    weights: Floats
    barred: Flags
    floor: float

    def excess(self, chances: Floats) -> Floats:
        """For each observer and event, P(silence) times how far it lifts that above its ceiling."""
        silent = (self.beliefs * (1 - chances))[:, :, None]
        room = (self.events.ceilings + ROUNDING) * silent.sum(axis=1)
        return np.asarray((self.events.chances @ silent)[:, :, 0] - room)


def step_program(
    promise: Promise, offered: Flags, caution: Caution, margin: float, known: Knowledge, step: int
) -> Step:
    """The program for what is `known` before a step. Limits stay `margin` below the ceilings."""
    phase = step % promise.period
    belief, events = known.belief.mean(axis=0), promise.forecasts[phase]
    barred = ~(offered & promise.harmless[phase]) | (belief <= _RULED_OUT)
    spent: float | Floats = caution.ahead
    if len(known.past.about):
        barred |= known.past.exceeded().any(axis=0)
        events = Events.joined([events, known.past])
        spent = np.where(events.lags < 0, caution.behind, caution.ahead)
    now = (events.chances @ known.belief[:, :, None])[:, :, 0]
    limits = now + spent * np.maximum(events.ceilings - margin - now, 0)
    floor = caution.floors[promise.observers.hour(step) % len(caution.floors)]
    weights = 1 - caution.cover * promise.likeness
    return Step(known.belief, belief, events, limits, weights, barred, floor)


class HighsStep:
    """The program in z = b̄·(q − floor) / (the least chance of silence), and its way back.

    That keeps small beliefs out of the matrix, and makes the solver's tolerance relative to the
    chance of silence, by which Bayes' rule divides. Rows that no q can break are left out.
    """

    def __init__(self, step: Step) -> None:
        self._free, self._span = ~step.barred, 1 - step.floor
        forced = step.beliefs * np.where(step.barred, 1, step.floor)
        scale = max(float(forced.sum()) / len(forced), _RULED_OUT)
        rows = step.events.chances - step.limits[:, :, None]
        room = (rows @ forced[:, :, None]).ravel() / -scale
        self.most: Floats = step.belief[self._free] * self._span / scale
        self.is_needed = bool(self.most.size and (room < 0).any())
        """If not, the optimum is the least silence in every context that is not barred."""
        if self.is_needed:
            shares = step.beliefs[:, None, self._free] / step.belief[self._free]
            matrix = (rows[:, :, self._free] * shares).reshape(len(room), -1)
            self.costs: Floats = step.weights[self._free]
            self.rows: Integers = np.flatnonzero(np.maximum(matrix, 0) @ self.most > room)
            self.matrix: Floats = matrix[self.rows]
            self.room: Floats = room[self.rows]

    def knapsack(self) -> Floats | None:
        """The optimum under the most broken row alone, if that keeps the other rows too."""
        row = self.matrix[at := int(self.room.argmin())]
        # Of equally cheap contexts, those that do most for the other rows come first.
        order = np.lexsort((self.matrix.sum(axis=0), row / self.costs))
        order = order[row[order] < 0]
        gains = -row[order] * self.most[order]
        point = np.zeros(len(row))
        point[order] = np.clip(gains - gains.cumsum() - self.room[at], 0, gains) / -row[order]
        return point if (self.matrix @ point <= self.room + 1e-12).all() else None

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
        chances[self._free] = self._span * (1 - np.minimum(np.maximum(point, 0) / self.most, 1))
        return chances
