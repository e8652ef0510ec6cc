"""Real rows, as a model sees them."""

from dataclasses import dataclass

from privgame.models.active.model import Model
from privgame.models.checks import Integers


@dataclass(frozen=True, eq=False)
class Recording:
    """For each row, the true secret and useful value, and what each mechanism would release."""

    secret: Integers
    """The index of each row's secret."""
    useful: Integers
    """The index of each row's useful value."""
    observations: Integers
    """Indexed by row, and then by mechanism."""

    def __len__(self) -> int:
        return len(self.secret)


@dataclass(frozen=True, eq=False)
class Fit:
    """A model, the rows that were kept from it, and notes on what was read."""

    model: Model
    """The fitted model, with its quantisers."""
    held_out: Recording
    """The rows that the model has not seen, for `replay`."""
    notes: tuple[str, ...] = ()
    """What the reader of the table assumed or left out."""
