"""The adversary's side of a stage: the most of y·z with Σ w·y ≤ L and y in [0, 1], equation [2]."""

import numpy as np

from privgame.models.checks import Floats

_TIE = 1e-12


def best_attack(signal: Floats, costs: Floats | None, power: float) -> Floats:
    """None stands for the paper's costs, all 1. A sensor that costs nothing is always taken."""
    if costs is None:
        return _fill_budget(signal, None, power)
    attack, paid = np.ones_like(signal), costs > 0
    if paid.any():
        attack[paid] = _fill_budget(signal[paid] / costs[paid], costs[paid], power)
    return attack


def _fill_budget(worth: Floats, costs: Floats | None, budget: float) -> Floats:
    """The greedy fractional knapsack, with the sensors that tie at the margin treated alike."""
    if costs is None:
        rank = len(worth) - min(int(budget), len(worth) - 1) - 1
        margin = np.partition(worth, rank)[rank]
    else:
        order = np.argsort(-worth)
        last = np.searchsorted(np.cumsum(costs[order]), budget, side="right")
        margin = worth[order[min(int(last), len(worth) - 1)]]
    above, reached = worth > margin * (1 + _TIE), worth >= margin * (1 - _TIE)
    if costs is None:
        spent, needed = float(np.count_nonzero(above)), float(np.count_nonzero(reached))
    else:
        spent, needed = float(costs @ above), float(costs @ reached)
    share = min(max((budget - spent) / (needed - spent), 0.0), 1.0) if needed > spent else 1.0
    return np.where(above, 1.0, reached * share)
