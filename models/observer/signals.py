"""What a policy's behaviour shows to an observer, and what that gives away with no history."""

from typing import NamedTuple

import numpy as np

from privgame.models.checks import Floats, Integers
from privgame.models.context.policy import Plays, Policy

SEES = ("release", "silence")
SOLVER_NOISE = 1e-7
"""A granularity this close to 0 or to 1 is applied as that."""
NOTABLE_RISE = 0.1
SILENCE = 0
"""The number of the signal that nothing is released."""


def signals(plays: Plays, sees: str) -> tuple[Floats, Integers]:
    """Each draw's chance, and the number of what it shows: by context, breached, then draw.

    The observer `sees` the granularities to two decimals, or only whether there are any.
    """
    shape = (len(plays), len(plays[0]), max(len(draws) for row in plays for draws in row))
    chances, shown = np.zeros(shape), np.zeros(shape, dtype=np.intp)
    numbering: dict[bytes, int] = {}
    for context, row in enumerate(plays):
        for column, draws in enumerate(row):
            for place, (chance, release) in enumerate(draws):
                chances[context, column, place] = chance
                if sees == "silence":
                    shown[context, column, place] = releases_something(release)
                elif (hundredths := np.rint(100 * release).astype(np.int8)).any():
                    number = numbering.setdefault(hundredths.tobytes(), len(numbering) + 1)
                    shown[context, column, place] = number
    return chances / chances.sum(axis=2, keepdims=True), shown


class Exposure(NamedTuple):
    """A sensitive context's prior, and the belief in it on seeing one of its releases alone."""

    name: str
    prior: float
    belief: float

    @property
    def stands_out(self) -> bool:
        return self.belief > self.prior + NOTABLE_RISE


def exposures(policy: Policy) -> list[Exposure]:
    """For each sensitive context, its prior over that of all contexts that release the same.

    This is for a user who is not breached. For a mixed policy it is the mean over the draws.
    """
    chain = policy.game.chain
    chances, shown = (each[:, 0] for each in signals(policy.plays, "release"))
    joint = chain.prior[:, None] * chances
    totals = np.bincount(shown.ravel(), joint.ravel())
    found = []
    for name in policy.game.sensitive:
        context = chain.index(name)
        own = np.bincount(shown[context], joint[context])[shown[context]]
        beliefs = own / np.maximum(totals[shown[context]], np.finfo(float).tiny)
        found.append(Exposure(name, float(chain.prior[context]), float(chances[context] @ beliefs)))
    return found


def releases_something(release: Floats) -> bool:
    return bool(release.max() >= SOLVER_NOISE)
