"""A stage as the solvers and the checks see it: its standard form, and how to judge a play.

`problem_of` is the one place that asks how a stage was built. Every payoff here is in the sense of
the form, which the user maximises.
"""

import copy
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Self

import numpy as np

from privgame.formulations.maxmin.curved import Smoothed, attack_costs, linear_in_attack, mixing
from privgame.models.checks import Floats, Integers
from privgame.models.context.compiler import Compiled
from privgame.models.context.stage import Stage
from privgame.models.errors import SolverError
from privgame.models.maxmin.declared import DeclaredStage
from privgame.models.maxmin.form import Bilinear, StandardForm
from privgame.models.maxmin.polytope import Polytope
from privgame.models.maxmin.results import Draw, Mixture, mean_release
from privgame.models.maxmin.stage import BaseStage
from privgame.models.wording import listing
from privgame.solvers.deadline import Deadline
from privgame.solvers.shared import per_stage
from privgame.solvers.stage.responder import Responder
from privgame.solvers.stage.saddle_search import SaddleSearch

AnyStage = BaseStage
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

    @cached_property
    def payoff(self) -> Bilinear:
        """The bilinear part of the payoff, at the stage's prices."""
        return self.form.at(self.prices)

    def scale(self, value: float = 0.0) -> float:
        """What gaps and tolerances are relative to, for a play that earns `value`."""
        return self.stage.scale(value) or 1.0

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

    def settled(self, point: Floats) -> Floats | None:
        return self.feasible_near(point)

    def play(self, point: Floats) -> Floats:
        return self.action(point)


class ContextProblem(Problem):
    """The paper's stage, judged by its own arithmetic. Its form is compiled only if needed."""

    stage: Stage
    _made: Compiled | None = None

    def __init__(self, stage: Stage) -> None:
        self.stage, self.prices = stage, (max(stage.price, 0.0),)
        self._count, self.contested = len(stage.weights), stage.price > 0

    @property
    def form(self) -> StandardForm:  # type: ignore[override]
        return self._compiled.form

    @property
    def _compiled(self) -> Compiled:
        # Not a `cached_property`, whose lock would be taken in the other order than the cache's.
        self._made = self._made or compiled(self.stage)
        return self._made

    def against(self, attack: Floats) -> Self:
        """This adversary attacks at any price, and at a negative one a leak pays."""
        twin = super().against(attack)
        if twin.prices != self.stage.prices:
            twin.prices = self.stage.prices
            twin.payoff = self.form.at(twin.prices)
        return twin

    def checked_action(self, given: Any) -> Floats:
        if isinstance(given, Mapping):
            given = _in_order("a release", given, *self.stage.names, {})
        release = _vector("a release", given, self._count, "sensors")
        moved = settled(self.stage, release)
        close = np.abs(moved - release).max() <= NUDGE
        if violation := self.violation(moved if close else release):
            raise ValueError(f"an infeasible release: {violation}")
        return moved

    def checked_attack(self, given: Any) -> Floats:
        stage = self.stage
        if isinstance(given, Mapping):
            given = _in_order("an attack", given, *reversed(stage.names), {})
        attack = _vector("an attack", given, self._count, "sensors")
        if attack.min() < -NUDGE or attack.max() > 1 + NUDGE:
            raise ValueError("an infeasible attack: an entry is outside [0, 1]")
        attack = np.clip(attack, 0.0, 1.0)
        if (spent := stage.costs @ attack) > stage.power * (1 + NUDGE) + NUDGE * stage.costs.min():
            raise ValueError(
                f"an infeasible attack: it spends {spent:.8g} of the power {stage.power:g}"
            )
        return attack

    def violation(self, action: Floats) -> str | None:
        if (broken := self.stage.violation(action)) or not self.stage.constraints:
            return broken
        return "it breaks the game's own constraints" if self.witness(action) is None else None

    def witness(self, release: Floats) -> Floats | None:
        """Values of the user's own variables with which a release meets the user's constraints."""
        if self._compiled.own is None:
            return np.empty(0)
        user, known = self.form.user, self._compiled.point(release, np.empty(0))
        if len(known) == len(user):
            return None if user.violation(known, NUDGE) else np.empty(0)
        for slack in (0.0, NUDGE / 2):
            lower, upper = user.lower.copy(), user.upper.copy()
            lower[: len(known)], upper[: len(known)] = known - slack, known + slack
            if (found := Responder(user.within(lower, upper)).any_point()) is not None:
                return found[len(known) :]
        return None

    def feasible_near(self, point: Floats) -> Floats | None:
        made = self._compiled
        stage, user = made.stage, self.form.user  # That stage has its limits worked out already.
        release = settled(stage, point[: self._count])
        if stage.extensions and stage.violation(release):
            return None
        if len(point) == self._count == len(user):
            return release
        point = user.rounded(made.point(release, point[made.first_own :]))
        return None if made.own is not None and user.violation(point, NUDGE) else point

    def best_answer(self, draws: Mixture) -> Floats:
        return self.stage.answer_to(mean_release(draws)[: self._count])

    def earned(self, draws: Mixture, attack: Floats) -> float:
        if len(draws[0].release) > self._count:
            draws = tuple(Draw(chance, point[: self._count]) for chance, point in draws)
        return self.stage.outcome(draws, attack).payoff(self.stage.price)

    def action(self, point: Floats) -> Floats:
        return point[: self._count]


class DeclaredProblem(Problem):
    stage: DeclaredStage

    def __init__(self, stage: DeclaredStage) -> None:
        self.stage, self.form = stage, stage.form
        self.prices = stage.prices
        self.payoff = stage.bilinear

    def rounding(self) -> float:
        return 2e-16 * abs(self.payoff.constant) if self.form.terms else 0.0

    def checked_action(self, given: Any) -> Floats:
        return checked_point("action", given, self.form.user, self.form.adversary)

    def checked_attack(self, given: Any) -> Floats:
        return checked_point("attack", given, self.form.adversary, self.form.user)

    def violation(self, action: Floats) -> str | None:
        return self.form.user.violation(action)

    def feasible_near(self, point: Floats) -> Floats | None:
        return self.form.user.near(point)

    def best_answer(self, draws: Mixture) -> Floats:
        costs = sum(p * attack_costs(self.form, self.payoff, point) for p, point in draws)
        return _responder(self.stage).minimiser(np.asarray(costs))

    def earned(self, draws: Mixture, attack: Floats) -> float:
        curves = sum(chance * self.form.curves_at(point, attack) for chance, point in draws)
        return curves + self.payoff(mean_release(draws), attack)

    def answered(self, draws: Mixture, offered: Floats | None) -> tuple[float, Floats]:
        """Among best answers, that of the multipliers also holds the user, where one can."""
        value, attack = super().answered(draws, offered)
        if offered is not None and self.earned(draws, offered) <= value + 1e-9 * self.scale(value):
            return value, offered
        return value, attack


class CurvedProblem(DeclaredProblem):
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
        form, places = mixing(self.form, self.payoff, np.array(points), chances)
        gaps = np.array([1e-9 * min(self.scale(), 1.0)])
        search = SaddleSearch([Smoothed.of(form, form.base)], gaps, Deadline())
        search.run()
        if search.slacks[0] > 1e-6 * self.scale(search.values[0]) or search.slacks[0] == np.inf:
            raise SolverError(f"The adversary's best answer was not found, in {self.stage!r}.")
        return search, places


def problem_of(stage: BaseStage) -> Problem:
    if isinstance(stage, Stage):
        return ContextProblem(stage)
    assert isinstance(stage, DeclaredStage)
    return (DeclaredProblem if linear_in_attack(stage.form) else CurvedProblem)(stage)


def sense_of(stage: BaseStage) -> int:
    return stage.sense


@per_stage
def compiled(stage: Stage) -> Compiled:
    if not stage.constraints:
        return Compiled(stage)
    from privgame.formulations.context.own_rows import own_rows

    return Compiled(stage, own_rows(stage))


@per_stage
def _responder(stage: DeclaredStage) -> Responder:
    return Responder(stage.form.adversary)


def checked_point(what: str, given: Any, own: Polytope, others: Polytope) -> Floats:
    """A table by name may leave out fixed variables, and may hold the other player's too."""
    if isinstance(given, Mapping):
        fixed = {each.name: each.lower for each in own.variables if each.lower == each.upper}
        given = _in_order(f"an {what}", given, own.names, others.names, fixed)
    point = _vector(f"an {what}", given, len(own), "variables")
    if violation := own.violation(point, NUDGE):
        raise ValueError(f"an infeasible {what}: {violation}")
    return own.rounded(point) if (moved := own.near(point)) is None else moved


def _in_order(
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


def _vector(what: str, given: Any, count: int, things: str) -> Floats:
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


def settled(stage: Stage, release: Floats) -> Floats:
    """Move a release back across the restrictions that a solver's tolerances let it cross."""
    least, most = stage.box
    release = np.minimum(np.maximum(release, least), most) + 0.0  # and −0 becomes 0
    if not stage.choices and stage.min_accuracy is None and stage.max_leak is None:
        return release
    free = stage.weights + stage.exposures > 0
    for sensor, levels in stage.choices.items():
        release[sensor] = levels[np.argmin(np.abs(levels - release[sensor]))]
        free[sensor] = False
    if stage.min_accuracy and (short := stage.min_accuracy - stage.accuracy(release)) > 0:
        room = (most - release) * free
        release += room * short / max(stage.accuracy(room), short)
    elif stage.max_leak is not None and (over := stage.most_leak(release) - stage.max_leak) > 0:
        # The leak is convex, so on the way down it falls at least in proportion.
        room = (release - least) * free
        fall = stage.most_leak(release) - stage.most_leak(release - room)
        release -= room * over / max(fall, over)
    return np.clip(release, least, most)
