"""A solver plug-in, for games in which every sensor has a few discrete levels."""

import itertools
import math

import numpy as np

import privgame as pg


class EveryLevel:
    """Tries every combination of levels."""

    name = "every-level"

    def declines(self, stage: pg.Stage) -> str | None:
        if stage.mixed or len(stage.choices) < len(stage.weights):
            return "it needs a maximin game with levels on every sensor"
        if stage.constraints:
            return "it cannot check constraints that are written in code"
        if math.prod(map(len, stage.choices.values())) > 100_000:
            return "there are too many combinations of levels"
        return None

    def solve(self, stage: pg.Stage, *, gap: float, time_limit: float | None) -> pg.Claim:
        releases = map(np.array, itertools.product(*stage.choices.values()))
        best = max((x for x in releases if stage.violation(x) is None), key=stage.payoff)
        return pg.Claim(release=best, upper_bound=stage.payoff(best))
