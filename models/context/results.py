"""The paper's stage, solved at many prices."""

from dataclasses import dataclass

from privgame.models.checks import Floats


@dataclass(frozen=True, eq=False)
class Sweep:
    """One stage solved at many prices. Each array has the shape of `prices`."""

    prices: Floats
    values: Floats
    upper_bounds: Floats | None
    accuracies: Floats
    leaks: Floats
    solver: str
