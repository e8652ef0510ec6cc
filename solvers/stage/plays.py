"""How to judge a play of any stage. Every payoff here is the form's, which the user maximises."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np

from privgame.models.checks import Floats
from privgame.models.maxmin.form import Bilinear, StandardForm
from privgame.models.maxmin.results import Draw, Mixture
from privgame.models.maxmin.stage import BaseStage
from privgame.models.wording import listing

# An action this close to a feasible one is taken to mean it: other solvers have tolerances too.
NUDGE = 1e-7
_ROUNDING = 1e-12


class Problem(ABC):
    """An action is what a result shows. A point is an action and any further variables of the form.

    Wherever an action is asked for, a point will do.
    """

    stage: BaseStage
    form: StandardForm
    prices: tuple[float, ...]
    attack: Floats | None = None
    """The attack that the adversary is held to, if it is not free to answer."""
    contested = True
    """Whether the adversary attacks at all, so that there is someone to hide a draw from."""

    @property
    def has_saddle_point(self) -> bool:
        """The paper's stage counts as having none, whatever its threshold."""
        return False

    @cached_property
    def payoff(self) -> Bilinear:
        """The bilinear part of the payoff, at the stage's prices."""
        return self.form.at(self.prices)

    def scale(self, value: float = 0.0) -> float:
        """What gaps and tolerances are relative to, for a play that earns `value`."""
        return self.stage.scale(value) or 1.0

    def scale_near(self, action: Floats, attack: Floats) -> float:
        """The size of the payoff's parts at one play. Loose bounds inflate `scale`, not this."""
        return self.scale()

    def rounding(self) -> float:
        """The error in any payoff, from the size of its constant."""
        return 0.0

    def against(self, attack: Floats) -> Self:
        """The user's problem when the attack is known."""
        twin = copy.copy(self)
        twin.attack = attack
        return twin

    @abstractmethod
    def checked_action(self, given: Any) -> Floats:
        """The feasible action that `given` means, or a ValueError that says what it is instead."""

    @abstractmethod
    def checked_attack(self, given: Any) -> Floats:
        """The same for the adversary."""

    @abstractmethod
    def violation(self, action: Floats) -> str | None:
        """The first bound or row that an action breaks."""

    @abstractmethod
    def feasible_near(self, point: Floats) -> Floats | None:
        """A feasible point next to a back end's, if there is one."""

    @abstractmethod
    def best_answer(self, draws: Mixture) -> Floats:
        """The attack that does most harm to a play, whose draw the adversary does not see."""

    @abstractmethod
    def earned(self, draws: Mixture, attack: Floats) -> float:
        """The payoff of a play against one attack."""

    def worst_case(self, draws: Mixture) -> tuple[float, Floats]:
        """What a play earns against the best answer to it, and that answer."""
        attack = self.best_answer(draws)
        return self.earned(draws, attack), attack

    def answered(self, draws: Mixture, offered: Floats | None) -> tuple[float, Floats]:
        """The same, with the attack that a solver has `offered` if that is fit to show."""
        value, attack = self.worst_case(draws)
        return value, offered if offered is not None and self.stage.mixed else attack

    def reply_slopes(self, draws: Mixture) -> Floats | None:
        """By draw, the terms' slopes at the best answer. None if the payoff is linear in y."""
        return None

    def action(self, point: Floats) -> Floats:
        return point

    def answer_to(self, action: Floats) -> Floats:
        return self.best_answer((Draw(1.0, action),))

    def value(self, action: Floats) -> float:
        """What one action earns, against `attack` or else against the best answer to it."""
        draws = (Draw(1.0, action),)
        return self.mixed_value(draws) if self.attack is None else self.earned(draws, self.attack)

    def mixed_value(self, draws: Mixture) -> float:
        return self.worst_case(draws)[0]

    def admissible(self, attack: Floats) -> Floats | None:
        """A feasible attack next to one that was read from a back end's multipliers."""
        return self.form.adversary.near(attack, _ROUNDING)


def in_order(
    what: str,
    given: Mapping[Any, Any],
    own: tuple[str, ...],
    others: tuple[str, ...],
    defaults: dict[str, float],
) -> list[Any]:
    if unknown := given.keys() - {*own, *others}:
        raise ValueError(
            f"{what} with the unknown variables {listing(sorted(map(str, unknown)))}, where "
            f"that player's are {listing(own)}"
        )
    table = {**defaults, **given}
    if absent := [name for name in own if name not in table]:
        raise ValueError(f"{what} without the variables {listing(absent)}")
    return [table[name] for name in own]


def vector(what: str, given: Any, count: int, things: str) -> Floats:
    try:
        vector = np.ma.filled(np.ma.array(given, dtype=np.float64, copy=True), np.nan)
    except (TypeError, ValueError):
        raise ValueError(f"{what} that is not a list of numbers: {given!r:.80}") from None
    if vector.shape != (count,):
        size = f"length {len(vector)}" if vector.ndim == 1 else f"shape {vector.shape}"
        raise ValueError(f"{what} of the wrong {size}, for {count} {things}")
    if not np.isfinite(vector).all():
        raise ValueError(f"{what} that is not finite: it holds NaN or infinity")
    return np.asarray(vector)
