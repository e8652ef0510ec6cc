"""How to judge a play of any stage. Every payoff here is the form's, which the user maximises."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, Self

import numpy as np

from privgame.formulations.maxmin.curved import Smoothed, attack_costs, mixing
from privgame.models.checks import Floats, Integers, real
from privgame.models.errors import SolverError
from privgame.models.maxmin.declared import DeclaredStage
from privgame.models.maxmin.polytope import Polytope
from privgame.models.maxmin.results import Draw, Mixture, mean_release
from privgame.models.maxmin.scaling import PayoffSize
from privgame.models.maxmin.stage import BaseStage
from privgame.models.wording import listing
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.responder import Responder
from privgame.solvers.stage.saddle_search import SaddleSearch

# An action this close to a feasible one is taken to mean it: other solvers have tolerances too.
NUDGE = 1e-7
LOOSENESS = 100.0
"""The most by which loose bounds may raise a scale, above the payoff's size near an answer."""


class Problem:
    """A stage judged by its standard form, whose payoff is linear in the attack.

    An action is what a result shows. A point is an action and any further variables of the form.
    Wherever an action is asked for, a point will do.
    """

    stage: BaseStage
    attack: Floats | None = None
    """The attack that the adversary is held to, if it is not free to answer."""
    contested = True
    """Whether the adversary attacks at all, so that there is someone to hide a draw from."""
    newton_applies = True
    """Whether the interior-point method takes it. That has no robust rows, and no curve in code."""

    def __init__(self, stage: DeclaredStage) -> None:
        self.stage, self.form, self.prices = stage, stage.form, stage.prices
        self.payoff = stage.bilinear
        """The bilinear part of the payoff, at the stage's prices."""

    @property
    def has_saddle_point(self) -> bool:
        return not (self.form.nonconcave or self.form.user.integer.any())

    def scale(self, value: float = 0.0) -> float:
        """What gaps and tolerances are relative to, for a play that earns `value`."""
        return self.stage.scale(value) or 1.0

    def scale_near(self, action: Floats, attack: Floats) -> float:
        """The size of the payoff's parts at one play. Loose bounds inflate `scale`, not this."""
        return self._size_of_parts(action, attack) or 1e-8 * self.scale()

    def _size_of_parts(self, action: Floats, attack: Floats) -> float:
        form, payoff, x, y = self.form, self.payoff, np.abs(action), np.abs(attack)
        curves = form.term_values(form.argument_values(action, attack))
        parts = [payoff.constant], payoff.x * x, payoff.y * y, payoff.xy.scaled(x, y).values, curves
        return float(np.abs(np.concatenate(parts)).sum())

    def scale_at(self, value: float, draws: Mixture, attack: Floats) -> float:
        """The scale by which a play is judged."""
        scale = self.scale(value)
        return scale if scale <= LOOSENESS else min(scale, self.most_scale(draws, attack))

    def most_scale(self, draws: Mixture, attack: Floats) -> float:
        """The parts may all be 0 at a play, so what a step of 1 from it changes counts too."""
        form, action = self.form, mean_release(draws)
        user, adversary = (
            own.within(np.maximum(own.lower, at - 1), np.minimum(own.upper, at + 1))
            for own, at in ((form.user, action), (form.adversary, attack))
        )
        nearby = replace(form, user=user, adversary=adversary, implied_ranges=())
        step = PayoffSize.of(nearby, self.payoff).typical
        return LOOSENESS * max(self._size_of_parts(action, attack), step, 1.0)

    def rounding(self) -> float:
        """The error in any payoff, from the size of its constant."""
        return 2e-16 * abs(self.payoff.constant) if self.form.terms else 0.0

    def against(self, attack: Floats) -> Self:
        """The user's problem when the attack is known."""
        twin = copy.copy(self)
        twin.attack = attack
        return twin

    def checked_action(self, given: Any) -> Floats:
        """The feasible action that `given` means, or a ValueError that says what it is instead."""
        return _checked_point("action", given, self.form.user, self.form.adversary)

    def checked_attack(self, given: Any) -> Floats:
        return _checked_point("attack", given, self.form.adversary, self.form.user)

    def violation(self, action: Floats) -> str | None:
        """The first bound or row that an action breaks."""
        return self.stage.violation(action)

    def conflict(self, is_feasible: Callable[[BaseStage], bool]) -> str:
        """Why no action is feasible."""
        rows = listing(self.form.user.row_names)
        return f"The user's set is empty: no values of the integer variables meet the rows {rows}."

    def feasible_near(self, point: Floats) -> Floats | None:
        """A feasible point next to a back end's, if there is one."""
        return self.form.user.near(point)

    def admissible(self, attack: Floats) -> Floats | None:
        """A feasible attack next to one that was read from a back end's multipliers."""
        return self.form.adversary.near(attack, 1e-12)

    def best_answer(self, draws: Mixture) -> Floats:
        """The attack that does most harm to a play, whose draw the adversary does not see."""
        costs = sum(p * attack_costs(self.form, self.payoff, point) for p, point in draws)
        return _responder(self.form.adversary).minimiser(np.asarray(costs))

    def earned(self, draws: Mixture, attack: Floats) -> float:
        """The payoff of a play against one attack."""
        curves = sum(chance * self.form.curves_at(point, attack) for chance, point in draws)
        return curves + self.payoff(mean_release(draws), attack)

    def worst_case(self, draws: Mixture) -> tuple[float, Floats]:
        """What a play earns against the best answer to it, and that answer."""
        attack = self.best_answer(draws)
        return self.earned(draws, attack), attack

    def answered(self, draws: Mixture, offered: Floats | None) -> tuple[float, Floats]:
        """The same, with the attack that a solver has `offered` if that is fit to show.

        Among best answers, that of the multipliers also holds the user, where one can.
        """
        value, attack = self.worst_case(draws)
        if offered is None or self.stage.mixed:
            return value, attack if offered is None else offered
        fits = self.earned(draws, offered) <= value + 1e-9 * self.scale_at(value, draws, attack)
        return value, offered if fits else attack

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

    def mixing(
        self, points: Floats, chances: Sequence[float] | None, deadline: Deadline
    ) -> tuple[SaddleSearch, Integers]:
        """The game of `curved.mixing`, solved, and the places of its arguments."""
        form, places = mixing(self.form, self.payoff, points, chances)
        gaps = np.array([1e-9 * min(self.scale(), 1.0)])
        search = SaddleSearch([Smoothed.of(form, form.base)], gaps, deadline)
        search.run()
        return search, places


class CurvedProblem(Problem):
    """The payoff is curved in the attack, so the best answer takes a convex program."""

    def best_answer(self, draws: Mixture) -> Floats:
        return self.worst_case(draws)[1]

    def worst_case(self, draws: Mixture) -> tuple[float, Floats]:
        """The value is that of a tangent plane, and so is never too high."""
        search = self._answering(draws)[0]
        return float(search.values[0]), search.attacks[0, : len(self.form.adversary)]

    def reply_slopes(self, draws: Mixture) -> Floats:
        search, places = self._answering(draws)
        chances = np.array([[chance or 1.0] for chance, _ in draws])
        return np.where(self.form.attacked, search.slopes[0, places] / chances, 0.0)

    def _answering(self, draws: Mixture) -> tuple[SaddleSearch, Integers]:
        chances, points = zip(*draws, strict=True)
        search, places = self.mixing(np.array(points), chances, Deadline())
        doubt = max(1e-6 * self.scale(search.values[0]), 1e-9 * self.stage.size.total)
        if not search.slacks[0] < doubt:
            raise SolverError(f"The adversary's best answer was not found, in {self.stage!r}.")
        return search, places


_responder = lru_cache(maxsize=32)(Responder)


def _checked_point(what: str, given: Any, own: Polytope, others: Polytope) -> Floats:
    """A table by name may leave out fixed variables, and may hold the other player's too."""
    if isinstance(given, Mapping):
        fixed = {each.name: each.lower for each in own.variables if each.lower == each.upper}
        given = in_order(f"an {what}", given, own.names, others.names, fixed)
    point = vector(f"an {what}", given, len(own), "variables")
    if violation := own.violation(point, NUDGE):
        raise ValueError(f"an infeasible {what}: {violation}")
    return own.rounded(point) if (moved := own.near(point)) is None else moved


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
        vector = np.ma.filled(real(np.asanyarray(given)).astype(np.float64), np.nan)
    except (TypeError, ValueError):
        raise ValueError(f"{what} that is not a list of numbers: {given!r:.80}") from None
    if vector.shape != (count,):
        size = f"length {len(vector)}" if vector.ndim == 1 else f"shape {vector.shape}"
        raise ValueError(f"{what} of the wrong {size}, for {count} {things}")
    if not np.isfinite(vector).all():
        raise ValueError(f"{what} that is not finite: it holds NaN or infinity")
    return np.asarray(vector)
