"""Checked answers to the context game's stage, at one price and at many."""

from dataclasses import dataclass, field

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.stage import Stage
from privgame.models.display import Displayed
from privgame.models.maxmin.results import Draw, Mixture, Status


@dataclass(frozen=True, eq=False)
class StageResult(Displayed):
    """A checked answer: `value` is recomputed, and the optimum is at most `upper_bound`.

    A mixed result has `mixture` and no `release`. Its `accuracy` and `leak` are expectations, and
    its `attack` holds the user to `upper_bound`. Any other attack is a best answer to the release.
    """

    stage: Stage = field(repr=False)
    value: float
    upper_bound: float | None
    release: Floats | None
    attack: Floats
    accuracy: float
    leak: float
    status: Status
    solver: str
    mixture: Mixture | None = None

    @property
    def gap(self) -> float | None:
        return None if self.upper_bound is None else self.upper_bound - self.value

    @property
    def draws(self) -> Mixture:
        """The user's play as a mixture, which for a single release has one draw."""
        return self.mixture or (Draw(1.0, np.asarray(self.release)),)


@dataclass(frozen=True, eq=False)
class Sweep:
    """One stage solved at many prices. Each array has the shape of `prices`."""

    prices: Floats
    values: Floats
    upper_bounds: Floats | None
    accuracies: Floats
    leaks: Floats
    solver: str
