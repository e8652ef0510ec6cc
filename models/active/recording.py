"""Real rows, as a model sees them."""

from dataclasses import dataclass

from privgame.models.active.model import Model
from privgame.models.checks import Integers


@dataclass(frozen=True, eq=False)
class Recording:
    """For each row, the true secret and useful value, and what each mechanism would release."""

    secret: Integers
    useful: Integers
    observations: Integers  # [row, mechanism]

    def __len__(self) -> int:
        return len(self.secret)


@dataclass(frozen=True, eq=False)
class Fit:
    """A model, the rows that were kept from it, and notes on what was read."""

    model: Model
    held_out: Recording
    notes: tuple[str, ...] = ()
