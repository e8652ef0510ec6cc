"""Recomputing the share that a guard releases, and the bound that its certificate gives."""

from collections.abc import Mapping

import numpy as np

from privgame.models.checks import Flags, Floats

AGREEMENT = 1e-4
_NEGLIGIBLE = 1e-7
_LONGEST = 2_000


class Stretch:
    """From one release to the next: the law of the next, and the mean number of steps to it."""

    def __init__(self, contexts: int) -> None:
        self.endings = np.zeros(contexts)
        self.survival, self.mean_steps, self._steps = 1.0, 0.0, 0

    @property
    def is_open(self) -> bool:
        return self.survival > _NEGLIGIBLE and self._steps < _LONGEST

    def add(self, belief: Floats, chances: Floats) -> None:
        self.endings += self.survival * belief * chances
        self.mean_steps += self.survival
        self.survival *= float(belief @ (1 - chances))
        self._steps += 1


def long_run_share(stretches: Mapping[int | None, Stretch]) -> tuple[float, bool]:
    """The share, and whether every silence was followed to its end. If not, it is too large."""
    is_exact = all(each.survival <= _NEGLIGIBLE for each in stretches.values())
    first = stretches[None]
    if not first.endings.any():
        return 0.0, False
    moves, steps = np.eye(len(first.endings)), np.ones(len(first.endings))
    for last, stretch in stretches.items():
        if last is not None:
            endings = stretch.endings if stretch.endings.any() else first.endings
            moves[last], steps[last] = endings / endings.sum(), stretch.mean_steps
    return float(first.endings @ (1 / (_limit(moves) @ steps)) / first.endings.sum()), is_exact


def lagrangian(matrix: Floats, prior: Floats, releasable: Flags, prices: Floats) -> float:
    """The largest Σx − prices·(law − x), for released shares x between 0 and the long-run law.

    Silence is safe only if prices·(law − x) ≤ 0, so no guard releases more than this.
    """
    law = prior if np.abs(prior @ matrix - prior).max() < 1e-14 else prior @ _limit(matrix)
    return float(law @ np.where(releasable, np.maximum(-prices, 1), -prices))


def _limit(matrix: Floats) -> Floats:
    """The Cesàro limit of a transition matrix's powers."""
    limit = 0.5 * (np.identity(len(matrix)) + matrix)
    for _ in range(50):
        limit = np.linalg.matrix_power(np.where(limit > 1e-150, limit, 0), 2)
        limit = limit / limit.sum(axis=1)[:, None]
    return limit
