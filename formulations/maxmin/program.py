"""What the search needs from a built program, whichever way it was declared."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from privgame.formulations.maxmin.envelope import Envelope
from privgame.models.checks import Floats
from privgame.models.maxmin.certificate import Multipliers
from privgame.models.maxmin.form import Bilinear

# Bounds on the integer variables alone.
Box = tuple[Floats, Floats]


class Program(ABC):
    """A stage with each curve relaxed to an envelope. Between solves only its numbers change.

    The payoff is `offset` + `unit`·(the objective).
    """

    model: Any
    """What a back end runs."""
    lines: int
    """How many lines an envelope may have."""
    integer: bool
    """Whether the back end sees integer variables."""
    branching = False
    """Whether integer variables are relaxed, and left for the search to branch on."""
    unit = 1.0
    offset = 0.0

    @abstractmethod
    def pose(self, prices: Sequence[float], payoff: Bilinear, attack: Floats | None) -> bool:
        """Set the prices, the payoff that they give, and the attack if the program fixes one.

        False means that these prices change the matrix, and need a new program.
        """

    @abstractmethod
    def relax(self, envelopes: Sequence[Envelope], box: Box | None) -> None: ...

    @abstractmethod
    def point(self) -> Floats:
        """The user's variables at the last solution."""

    def multipliers(self, duals: Floats, feasible: bool) -> Multipliers | None:
        """The rows' duals, or a ray if nothing is feasible, in the terms of the standard form."""
        return None
