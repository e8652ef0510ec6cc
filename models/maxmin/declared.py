"""A stage that a user declared."""

from collections.abc import Collection, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from privgame.models.checks import Floats
from privgame.models.maxmin.form import Bilinear, StandardForm
from privgame.models.maxmin.scaling import PayoffSize
from privgame.models.maxmin.stage import BaseStage, checked_mixed
from privgame.models.wording import counted

State = str | int | tuple["State", ...]


@dataclass(frozen=True, eq=False, repr=False)
class DeclaredStage(BaseStage):
    """A max-min game as plain data. It keeps nothing of the model that it was read from.

    `declare` makes one.
    """

    form: StandardForm
    """The stage as numbers. It always maximises, and so holds minus an objective to minimise."""
    mixed: bool = False
    """Whether the user may randomise unseen."""
    sense: int = 1
    """1 if the model maximises, and −1 if it minimises."""
    moves: tuple[State, ...] = ()
    """The states that may come next. The chance of `moves[k]` is `form.priced[k]`."""
    prices: tuple[float, ...] = ()
    """What arriving at each of `moves` is worth, in the sense of the form."""

    def __post_init__(self) -> None:
        if not self.prices:
            object.__setattr__(self, "prices", (0.0,) * len(self.form.priced))

    def __repr__(self) -> str:
        form = self.form
        term = "curved term" if form.curved else "sigmoid"
        counts = {"user's variable": len(form.user), "adversary's variable": len(form.adversary)}
        counts |= {term: len(form.terms)} | ({"move": len(self.moves)} if self.moves else {})
        parts = ", ".join(counted(count, noun) for noun, count in counts.items())
        return f"<declared {'mixed' if self.mixed else 'maximin'} stage: {parts}>"

    @property
    def key(self) -> Hashable:  # type: ignore[override]
        """The form, which stages at other prices share."""
        return self.form

    @property
    def extensions(self) -> tuple[str, ...]:  # type: ignore[override]
        """It has "declared", since that goes beyond the paper's game, and "mixed" if it is."""
        return ("declared", "mixed") if self.mixed else ("declared",)

    @property
    def names(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return self.form.user.names, self.form.adversary.names

    @cached_property
    def bilinear(self) -> Bilinear:
        """The payoff without its curved terms, at the stage's prices."""
        return self.form.at(self.prices if any(self.prices) else ())

    @cached_property
    def size(self) -> PayoffSize:  # type: ignore[override]
        """How far the players can move the payoff."""
        return PayoffSize.of(self.form, self.bilinear)

    def beyond(self, accepted: Collection[str] = ()) -> str:
        return "a declared stage"

    def violation(self, action: Floats, /) -> str | None:
        return self.form.user.violation(action)

    def at_prices(self, prices: Sequence[float]) -> Self:
        return replace(self, prices=tuple(prices))

    def replace(self, *, mixed: bool) -> Self:
        return replace(self, mixed=checked_mixed(mixed))
