"""The observers that a guard holds against: Markov chains whose moves may depend on the hour."""

from collections.abc import Sequence
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.chain import Chain
from privgame.models.markov import stationary_law
from privgame.models.observer.clock import WEEK_HOURS, Clock

CYCLES = (1, 24, WEEK_HOURS)
"""The hours after which an observer's moves may repeat: it knows no time, the hour, the weekday."""
_FREQUENCY_WEIGHT = 1.0


class Habits(NamedTuple):
    """One observer's evidence: `counts[hour, c, d]` moves from c into a slot in d at that hour.

    Each hour's row is shrunk towards that of the next coarser cycle, as if `shrinkage` moves had
    been seen from it. So no move is ruled out, and a rare context follows the coarser chain.
    """

    name: str
    shrinkage: float
    counts: Floats

    def matrices(self) -> Floats:
        """The transition matrix for each hour of the cycle."""
        arrivals = self.counts.sum(axis=(0, 1)) + 0.5
        fitted = (arrivals / arrivals.sum())[None, None]
        for cycle in CYCLES[: CYCLES.index(len(self.counts)) + 1]:
            weight = self.shrinkage if cycle > 1 else _FREQUENCY_WEIGHT
            fitted = folded(self.counts, cycle) + weight * fitted[np.arange(cycle) % len(fitted)]
            fitted /= fitted.sum(axis=2, keepdims=True)
        return np.asarray(fitted)


class Observers:
    """A chain that knows no time, and others over its contexts that know the `clock`.

    Arrays run over these observers, then contexts. With no clock, all steps are alike.
    """

    def __init__(
        self, chain: Chain, clock: Clock | None = None, habits: Sequence[Habits] = ()
    ) -> None:
        self.chain, self.clock, self.habits = chain, clock, tuple(habits)
        self.names = ("chain", *(each.name for each in habits))
        self.period = clock.period if clock else 1

    def hour(self, step: int) -> int:
        return self.clock.hour(step) if self.clock else 0

    def moves(self, step: int) -> Floats:
        """Each observer's matrix of moves into a step."""
        return np.asarray(self._by_hour[self.hour(step)])

    def move(self, laws: Floats, step: int) -> Floats:
        """Each observer's rows of weights on contexts, carried into a step from the one before."""
        if self.clock or isinstance(self.chain.matrix, np.ndarray):
            return laws @ self.moves(step)
        return np.asarray(self._sparse_transpose @ laws[0].T).T[None]

    @cached_property
    def priors(self) -> Floats:
        """By phase, the step modulo the period: each belief with no record, in the long run."""
        if not self.clock:
            prior, matrix = self.chain.prior, self.moves(0)[0]
            is_stationary = np.abs(prior @ matrix - prior).max() < 1e-14
            return np.asarray(prior if is_stationary else prior @ long_run_laws(matrix))[None, None]
        weeks = reduce(np.matmul, map(self.moves, range(1, self.period + 1)))
        laws = [np.array([stationary_law(each) for each in weeks])[:, None]]
        for step in range(1, self.period):
            laws.append(self.move(laws[-1], step))
        return np.array(laws)[:, :, 0]

    @cached_property
    def _by_hour(self) -> Floats:
        matrix = self.chain.matrix
        fitted = [(matrix if isinstance(matrix, np.ndarray) else matrix.toarray())[None]]
        fitted += [each.matrices() for each in self.habits]
        hours = np.arange(WEEK_HOURS if self.clock else 1)
        # The layout decides the last digits.
        return np.ascontiguousarray(np.stack([each[hours % len(each)] for each in fitted], axis=1))

    @cached_property
    def _sparse_transpose(self) -> Floats:
        return self.chain.matrix.T.tocsr()  # type: ignore[no-any-return]


def folded(counts: Floats, cycle: int) -> Floats:
    """Counts by hour, summed over a shorter cycle."""
    return np.asarray(counts.reshape(-1, cycle, *counts.shape[1:]).sum(axis=0))


def long_run_laws(matrix: Floats) -> Floats:
    """For each start, the share of time in each state. The chain need not be irreducible."""
    power = (matrix + np.eye(len(matrix))) / 2  # The lazy chain has the same shares, and no period.
    for _ in range(50):
        previous, power = power, power @ power
        power /= power.sum(axis=1, keepdims=True)
        power[power < 1e-150] = 0
        if np.allclose(power, previous, rtol=1e-13, atol=0):
            break
    return power
