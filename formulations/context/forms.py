"""What the hand-written programs have in common, whichever library declares them."""

import enum

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.compiler import Compiled
from privgame.models.context.stage import Stage

LINES = 32


class Form(enum.StrEnum):
    """How a program removes the adversary's minimum."""

    SUBSETS = "subsets"
    """By fixing the attacked set, [21]. The best of all sets wins."""
    ANY_SUBSET = "any-subset"
    """By choosing that set with binaries, so that one exported file holds the whole game."""
    DUAL = "dual"
    """By LP duality, in one program of size O(K)."""


def budget(stage: Stage) -> tuple[Floats, float]:
    """The attack costs and the power, in a unit of their own if a solver could not read them."""
    largest = float(stage.costs.max())
    unit = 1.0 if largest == 0 or 1e-3 <= largest <= 1e3 else largest
    return stage.costs / unit, stage.power / unit


def point_of(compiled: Compiled, signal: Floats, own: Floats) -> Floats:
    """The standard form's variables, from the signal z = κ∘x and the user's own variables."""
    weights = compiled.stage.weights
    return compiled.point(np.divide(signal, weights, out=0 * signal, where=weights > 0), own)
