"""Checked answers to the context game's stage, at one price and at many."""

from dataclasses import dataclass

from privgame.models.checks import Floats
from privgame.models.context.stage import ContextResult

StageResult = ContextResult


@dataclass(frozen=True, eq=False)
class Sweep:
    """One stage solved at many prices. Each array has the shape of `prices`."""

    prices: Floats
    values: Floats
    upper_bounds: Floats | None
    accuracies: Floats
    leaks: Floats
    solver: str
