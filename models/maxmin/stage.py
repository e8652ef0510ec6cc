"""What every stage is, however it was built, and the answer to one."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from privgame.models.checks import Floats
from privgame.models.display import Displayed
from privgame.models.errors import InputError
from privgame.models.maxmin.results import Mixture, Status, mean_release
from privgame.models.maxmin.scaling import PayoffSize


class BaseStage(Displayed, ABC):
    """One round of a game, at some prices: a `Stage` or a `DeclaredStage`. It never changes."""

    mixed: bool
    """Whether the user may randomise unseen."""
    sense: int = 1
    """1 if the user maximises, and −1 if the user minimises."""
    prices: tuple[float, ...]
    """The numbers by which the future enters the payoff, which is linear in them."""
    key: Hashable
    """Equal for stages that differ only in prices, and so can share one built program."""
    reading: object = None
    """For a stage that holds a user's function, what marks the rows read from it as its own."""
    extensions: tuple[str, ...]
    """The names of all that goes beyond the paper's maximin game."""
    size: PayoffSize
    """How far the players can move the payoff."""
    sensors: tuple[str, ...] = ()
    """Short names that stand for both players' variables, if it has any."""
    moves: tuple[Any, ...] = ()
    """The states that may come next, if it names them."""
    action_name = "action"
    """What messages call the user's choice."""

    @property
    @abstractmethod
    def names(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The names of the entries of the user's action, and those of the adversary's."""

    @property
    def result_type(self) -> type["StageResult"]:
        """The class of its answers, which may add words of the stage's own."""
        return StageResult

    def scale(self, value: float = 0.0) -> float:
        """What gaps are shares of, for a play that earns `value`. It is in the payoff's units.

        It is how far a typical term can move the payoff, or the size of the value if that is more.
        For the paper's stage it is 1, the range of the quality.
        """
        return self.size.scale(value)

    def beyond(self, accepted: Collection[str] = ()) -> str | None:
        """In words, what it has beyond the paper's maximin game and these settings."""
        return " or ".join(each for each in self.extensions if each not in accepted) or None

    def refuse_unseen_changes(self) -> None:
        """Raise an error if a user's code has changed the game in a way that no solver sees."""

    @abstractmethod
    def violation(self, action: Floats, /) -> str | None:
        """The first bound or row that an action breaks."""

    @abstractmethod
    def at_prices(self, prices: Sequence[float]) -> Self:
        """The same stage at other prices."""

    @abstractmethod
    def replace(self, *, mixed: bool) -> Self:
        """A copy with other settings."""


def checked_mixed(mixed: object) -> bool:
    """Text is refused, since "no" would count as true."""
    if not (mixed is None or (isinstance(mixed, int | np.integer | np.bool_) and mixed in (0, 1))):
        raise InputError(f"mixed must be True or False, not {mixed!r:.60}.")
    return bool(mixed)


@dataclass(frozen=True, eq=False)
class StageResult(Displayed):
    """A checked answer to a stage, in the sense of the stage's own objective."""

    stage: BaseStage = field(repr=False)
    """The stage that was solved."""
    value: float
    """What the user's play earns against the best answer to it."""
    bound: float | None
    """No play does better than this. It is None if the solver gives no bound."""
    draws: Mixture = field(repr=False)
    """The user's play as (probability, action) pairs. A single action is one draw."""
    attack: Floats = field(repr=False)
    """A best answer to a single action. Beside a mixture, it holds every action to `bound`."""
    status: Status
    """Whether `value` and `bound` meet, and whether the bound is our own."""
    solver: str
    """The name of the solver that answered."""
    tolerance: float | None = field(default=None, repr=False)
    """The gap, in the payoff's units, up to which the bounds count as meeting."""

    @property
    def lower_bound(self) -> float | None:
        """The optimum is at least this: `value` if the user maximises, and otherwise `bound`."""
        return self.value if self.stage.sense > 0 else self.bound

    @property
    def upper_bound(self) -> float | None:
        """The optimum is at most this: `bound` if the user maximises, and otherwise `value`."""
        return self.bound if self.stage.sense > 0 else self.value

    @property
    def gap(self) -> float | None:
        """The distance between the two bounds, in the payoff's units."""
        return None if self.bound is None else self.stage.sense * (self.bound - self.value) + 0.0

    @property
    def release(self) -> Floats | None:
        """The user's action as an array, or None if the stage is mixed."""
        return None if self.stage.mixed else self.draws[0].release

    @property
    def actions(self) -> dict[str, float]:
        """Both players' variables by name. For a mixture, the user's are its means."""
        user, adversary = self.stage.names
        values = mean_release(self.draws).tolist() + self.attack.tolist()
        return dict(zip(user + adversary, values, strict=True))

    @property
    def mixture(self) -> Sequence[tuple[float, Any]] | None:
        """(probability, the user's variables by name) pairs, if the stage is mixed."""
        if not self.stage.mixed:
            return None
        names = self.stage.names[0]
        return [(p, dict(zip(names, point.tolist(), strict=True))) for p, point in self.draws]
