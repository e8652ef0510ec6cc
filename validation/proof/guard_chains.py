"""The observers of a guard as the prover sees them, and the share that the guard releases."""

from collections.abc import Mapping, Sequence
from math import gcd
from typing import Any, NamedTuple

import numpy as np

from privgame.models.checks import Floats, Integers

NEGLIGIBLE = 1e-7
_USUAL_LAGS, _MOST_LAGS, _MOST_FORECASTS = 200, 10_000, 100_000_000
_SPARSE_FROM, _HOUR, _WEEK = 200, 3_600, 604_800


class Chains:
    """Each observer has a matrix for every hour of its cycle. Arrays run over observers first.

    `bases[phase]` is each one's belief in the `watched` contexts with no record, from which rises
    are measured. It is the long-run law, or the given `prior` where that is less.
    """

    def __init__(
        self, cycles: Sequence[Floats], slot: int | None, prior: Floats, watched: Integers
    ) -> None:
        self._cycles, self._slot, self._watched = cycles, slot, watched
        self.period = _WEEK // gcd(_WEEK, slot) if slot else 1
        self._by_hour: dict[int, Floats] = {}
        self._sparse: Any = None
        if not slot and len(prior) > _SPARSE_FROM and (cycles[0] > 0).mean() < 0.1:
            from scipy import sparse

            self._sparse = sparse.csr_array(cycles[0][0].T)
        if not slot and np.abs(prior @ cycles[0][0] - prior).max() < 1e-14:
            laws = [prior[None]]
        else:
            whole = self.matrices(1)
            for step in range(2, self.period + 1):
                whole = whole @ self.matrices(step)
            laws = [np.array([prior @ _limit(each) for each in whole])]
        while len(laws) < self.period:
            laws.append(self.moved(laws[-1][:, None], len(laws))[:, 0])
        self.laws = np.array(laws)
        self.bases = (self.laws if slot else np.minimum(self.laws, prior))[:, :, watched]
        self.first = self.laws if slot else prior[None, None]

    def hour(self, step: int) -> int:
        return step * (self._slot or 0) // _HOUR % (_WEEK // _HOUR)

    def matrices(self, step: int) -> Floats:
        """The moves into a step."""
        if (hour := self.hour(step)) not in self._by_hour:
            self._by_hour[hour] = np.array([each[hour % len(each)] for each in self._cycles])
        return self._by_hour[hour]

    def moved(self, rows: Floats, step: int) -> Floats:
        if self._sparse is None:
            return rows @ self.matrices(step)
        return np.asarray(self._sparse @ rows[0].T).T[None]

    def forecasts(self, delta: float) -> tuple[list[Floats], bool]:
        """By phase, the rises [observer, lag, watched, context now], and whether that is all.

        Each further lag averages the one before, so once a lag is safe from every context, all are.
        We go on to a tenth of δ, so that the largest rise is known for a guard well within it.
        """
        shape = (len(self._cycles), len(self._watched), self.laws.shape[2])
        ahead = np.zeros((self.period, *shape))
        ahead[:, :, np.arange(len(self._watched)), self._watched] = 1
        most = min(_MOST_LAGS, _MOST_FORECASTS // max(ahead.size, 1))
        rises: list[Floats] = []
        while True:
            rises.append(ahead - np.roll(self.bases, -len(rises), axis=0)[..., None])
            largest = rises[-1].max(initial=0)
            enough = delta / 10 if len(rises) < _USUAL_LAGS else delta + 2e-12
            if largest <= enough or len(rises) >= most:
                return list(np.stack(rises, axis=2)), bool(largest <= delta + 2e-12)
            following = range(1, self.period + 1)
            ahead = np.array([ahead[at % self.period] @ self.matrices(at).mT for at in following])


class Stretch(NamedTuple):
    """From one release to the next: the law of the next, and the mean number of steps to it.

    `survival` is the chance of a silence longer than was followed.
    """

    endings: Floats
    mean_steps: float
    survival: float


def long_run_share(stretches: Mapping[int | None, Stretch]) -> tuple[float, bool]:
    """The share, and whether every silence was followed to its end. If not, it is too large."""
    is_exact = all(each.survival <= NEGLIGIBLE for each in stretches.values())
    first = stretches[None]
    if not first.endings.any():
        return 0.0, False
    moves, steps = np.eye(len(first.endings)), np.ones(len(first.endings))
    for last, stretch in stretches.items():
        if last is not None:
            endings = stretch.endings if stretch.endings.any() else first.endings
            moves[last], steps[last] = endings / endings.sum(), stretch.mean_steps
    # Discounted sums of steps and of releases, with a discount so near 1 as to be the long run.
    system, each = np.eye(len(steps)) - (1 - 1e-12) * moves, np.ones(len(steps))
    waited, releases = np.linalg.solve(system, np.column_stack([steps, each])).T
    return float(first.endings @ (releases / waited) / first.endings.sum()), is_exact


def _limit(matrix: Floats) -> Floats:
    """The Cesàro limit of a transition matrix's powers."""
    limit = 0.5 * (np.identity(len(matrix)) + matrix)
    for _ in range(50):
        before, limit = limit, np.linalg.matrix_power(np.where(limit > 1e-150, limit, 0), 2)
        limit = limit / limit.sum(axis=1)[:, None]
        if (np.abs(limit - before) <= 1e-13 * limit + 1e-140).all():
            break
    return limit
