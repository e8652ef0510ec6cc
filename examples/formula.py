"""Two formulas for the stage game, one right and one wrong. Try them:

    privgame verify formula.py:water_filling
    privgame verify formula.py:above_the_threshold

A formula takes a stage, with its weights, power, price, steepness and threshold, and returns the
granularity to release for each sensor.
"""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

import privgame as pg


def water_filling(stage: pg.Stage) -> NDArray[np.float64]:
    """Cap every sensor's signal at one level, and take the best level."""
    return max((release_at(stage, level) for level in levels(stage)), key=stage.payoff)


def above_the_threshold(stage: pg.Stage) -> NDArray[np.float64]:
    """A tempting shortcut: serve the user well, or release nothing."""
    releases = [release_at(stage, level) for level in levels(stage)]
    kept = [x for x in releases if stage.accuracy(x) >= stage.threshold - 1e-9 or not x.any()]
    return max(kept, key=stage.payoff)


def release_at(stage: pg.Stage, level: float) -> NDArray[np.float64]:
    return np.minimum(stage.weights, level) / np.where(stage.weights > 0, stage.weights, 1)


def levels(stage: pg.Stage) -> list[float]:
    """Each weight, and between two weights the level where quality rises as fast as its cost."""
    knots = sorted({0.0, *stage.weights.tolist()})
    peaks = []
    for low, high in pairwise(knots):
        rising = int(np.sum(stage.weights >= high))
        ratio = 4 * stage.price * min(stage.power, rising) / rising / stage.steepness
        if 0 < ratio < 1:
            odds = (1 + math.sqrt(1 - ratio)) ** 2 / ratio
            accuracy = stage.threshold + math.log(odds) / stage.steepness
            level = (accuracy - stage.weights[stage.weights < high].sum()) / rising
            peaks.append(min(max(level, low), high))
    return knots + peaks
