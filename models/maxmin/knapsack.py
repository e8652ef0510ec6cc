"""The fractional knapsack: the most of gains·y with costs·y ≤ budget and each y in [0, 1]."""

import numpy as np

from privgame.models.checks import Floats

_TIE = 1e-12


def fill(gains: Floats, costs: Floats | None, budget: float) -> Floats:
    """For gains of 0 or more. None stands for costs of 1. What costs nothing is always taken."""
    if costs is None:
        return _greedy(gains, None, budget)
    taken, paid = np.ones_like(gains), costs > 0
    if paid.any():
        taken[paid] = _greedy(gains[paid] / costs[paid], costs[paid], budget)
    return taken


def _greedy(worth: Floats, costs: Floats | None, budget: float) -> Floats:
    """Items that tie at the margin are treated alike."""
    if costs is None:
        rank = len(worth) - min(int(budget), len(worth) - 1) - 1
        ranked = worth.copy()
        ranked.partition(rank)
        margin = float(ranked[rank])
    else:
        order = np.argsort(-worth)
        last = np.searchsorted(np.cumsum(costs[order]), budget, side="right")
        margin = float(worth[order[min(int(last), len(worth) - 1)]])
    above, reached = worth > margin * (1 + _TIE), worth >= margin * (1 - _TIE)
    if costs is None:
        spent, needed = float(np.count_nonzero(above)), float(np.count_nonzero(reached))
    else:
        spent, needed = float(costs @ above), float(costs @ reached)
    share = min(max((budget - spent) / (needed - spent), 0.0), 1.0) if needed > spent else 1.0
    taken = np.where(reached, share, 0.0)
    taken[above] = 1.0
    return taken
