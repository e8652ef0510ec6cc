"""A stage that a user declared, and an answer to it."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from privgame.models.checks import Floats
from privgame.models.display import Displayed
from privgame.models.maxmin.form import StandardForm
from privgame.models.maxmin.results import Mixture, Status, mean_release
from privgame.models.wording import counted

State = str | int | tuple["State", ...]


@dataclass(frozen=True, eq=False, repr=False)
class DeclaredStage(Displayed):
    """A max-min game as plain data. It keeps nothing of the model that it was read from.

    `form` always maximises: where the model minimises, it holds the objective's negative and
    `sense` is −1. The chance of moving to the state `moves[k]` is `form.priced[k]`, and `prices[k]`
    is what arriving there is worth.
    """

    form: StandardForm
    mixed: bool = False
    sense: int = 1
    moves: tuple[State, ...] = ()
    prices: tuple[float, ...] = ()

    def __repr__(self) -> str:
        form = self.form
        counts = {
            "user's variable": len(form.user),
            "adversary's variable": len(form.adversary),
            "sigmoid": len(form.terms),
            **({"move": len(self.moves)} if self.moves else {}),
        }
        parts = ", ".join(counted(count, noun) for noun, count in counts.items())
        return f"<declared {'mixed' if self.mixed else 'maximin'} stage: {parts}>"

    @property
    def key(self) -> Hashable:
        """Equal for stages that differ only in prices, and so can share one built program."""
        return self.form

    @property
    def extensions(self) -> tuple[str, ...]:
        """What goes beyond the paper's game, as `Stage.extensions` says it."""
        return ("declared", "mixed") if self.mixed else ("declared",)

    def at_prices(self, prices: Sequence[float]) -> Self:
        return replace(self, prices=tuple(prices))

    def replace(self, *, mixed: bool) -> Self:
        return replace(self, mixed=bool(mixed))


@dataclass(frozen=True, eq=False)
class DeclaredResult(Displayed):
    """A checked answer, in the sense of the model's own objective.

    `value` is what the user's play earns against the best answer to it. The optimum lies between
    `lower_bound` and `upper_bound`, and `value` is one of the two: the lower when the user
    maximises. `attack` is a best answer to a single action. Beside a mixture, it holds every
    action to `bound`.
    """

    stage: DeclaredStage = field(repr=False)
    value: float
    bound: float | None
    """No play does better than this."""
    draws: Mixture = field(repr=False)
    attack: Floats = field(repr=False)
    status: Status
    solver: str

    @property
    def lower_bound(self) -> float | None:
        return self.value if self.stage.sense > 0 else self.bound

    @property
    def upper_bound(self) -> float | None:
        return self.bound if self.stage.sense > 0 else self.value

    @property
    def gap(self) -> float | None:
        return None if self.bound is None else self.stage.sense * (self.bound - self.value)

    @property
    def actions(self) -> dict[str, float]:
        """Both players' variables by name. For a mixture, the user's are its means."""
        form = self.stage.form
        return form.user.named(mean_release(self.draws)) | form.adversary.named(self.attack)

    @property
    def mixture(self) -> list[tuple[float, dict[str, float]]] | None:
        """(probability, the user's variables) pairs, if the stage is mixed."""
        named = self.stage.form.user.named
        return (
            [(chance, named(point)) for chance, point in self.draws] if self.stage.mixed else None
        )
