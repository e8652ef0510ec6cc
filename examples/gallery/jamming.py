"""Sending over Gaussian channels against a jammer, after Ghosh and Boyd, "Minimax and
Convex-Concave Games" (Stanford lecture notes): a capacity for each channel, in CVXPY.

    privgame solve jamming.py:build

The sender splits its power x over the channels, and the jammer adds its power y to their noise.
Both fill the quietest channels to one level, as water fills a basin. The numbers are synthetic.
"""

from collections.abc import Sequence

import cvxpy as cp
import numpy as np

import privgame as pg


def build(
    power: float = 2, jammer: float = 1, noise: Sequence[float] = (0.2, 0.5, 1.5)
) -> pg.DeclaredStage:
    x = cp.Variable(len(noise), name="x", nonneg=True)
    y = cp.Variable(len(noise), name="y", nonneg=True)
    capacity = cp.sum(cp.log(1 + x / (y + np.array(noise))))
    problem = cp.Problem(cp.Maximize(capacity), [cp.sum(x) == power, cp.sum(y) == jammer])
    return pg.declare(problem, adversary=[y])


def formula(
    power: float = 2, jammer: float = 1, noise: Sequence[float] = (0.2, 0.5, 1.5)
) -> pg.Claim:
    """Water-filling by the jammer, and then by the sender."""
    y = _fill(noise, jammer)
    x = _fill([n + added for n, added in zip(noise, y, strict=True)], power)
    return pg.Claim(release=x, attack=y)


def _fill(floors: Sequence[float], water: float) -> list[float]:
    rising = sorted(floors)
    level = min((water + sum(rising[:wet])) / wet for wet in range(1, len(floors) + 1))
    return [max(level - floor, 0) for floor in floors]
