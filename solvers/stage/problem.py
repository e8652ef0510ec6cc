"""`problem_of` is the one place that asks how a stage was built. The paper's has its own judge."""

from collections.abc import Callable, Mapping
from typing import Any, Self, cast

import numpy as np

from privgame.formulations.maxmin.curved import linear_in_attack
from privgame.models.checks import Floats
from privgame.models.context.compiler import Compiled
from privgame.models.context.settings import FURTHER
from privgame.models.context.stage import Stage
from privgame.models.maxmin.declared import DeclaredStage
from privgame.models.maxmin.form import Bilinear, StandardForm
from privgame.models.maxmin.results import Draw, Mixture, mean_release
from privgame.models.maxmin.stage import BaseStage
from privgame.models.wording import shortened
from privgame.solvers.shared import per_stage
from privgame.solvers.stage.plays import NUDGE, CurvedProblem, Problem, in_order, vector
from privgame.solvers.stage.responder import any_point

__all__ = ["NUDGE", "Problem", "compiled", "moved_inside", "problem_of"]


def problem_of(stage: BaseStage) -> Problem:
    if isinstance(stage, Stage):
        return ContextProblem(stage)
    declared = cast(DeclaredStage, stage)
    return (Problem if linear_in_attack(declared.form) else CurvedProblem)(declared)


class ContextProblem(Problem):
    """The paper's stage, judged by its own arithmetic. Its form is compiled only when needed."""

    stage: Stage
    newton_applies = False
    # No `cached_property`, whose lock would be taken in the other order than the cache's.
    _made: Compiled | None = None
    _payoff: Bilinear | None = None

    def __init__(self, stage: Stage) -> None:
        self.stage, self.prices = stage, (max(stage.price, 0.0),)
        self._count, self.contested = len(stage.weights), stage.price > 0

    @property
    def form(self) -> StandardForm:  # type: ignore[override]
        return self._compiled.form

    @property
    def payoff(self) -> Bilinear:  # type: ignore[override]
        self._payoff = self._payoff or self.form.at(self.prices)
        return self._payoff

    @property
    def has_saddle_point(self) -> bool:
        """It counts as having none, whatever its threshold."""
        return False

    def scale_near(self, action: Floats, attack: Floats) -> float:
        return 1.0

    def scale_at(self, value: float, draws: Mixture, attack: Floats) -> float:
        """Its variables lie in [0, 1], so no bound is loose."""
        return self.stage.size.scale(value)

    def rounding(self) -> float:
        return 0.0

    @property
    def _compiled(self) -> Compiled:
        self._made = self._made or compiled(self.stage)
        return self._made

    def against(self, attack: Floats) -> Self:
        """This adversary attacks at any price, and at a negative one a leak pays."""
        twin = super().against(attack)
        if twin.prices != self.stage.prices:
            twin.prices, twin._payoff = self.stage.prices, None
        return twin

    def checked_action(self, given: Any) -> Floats:
        if isinstance(given, Mapping):
            given = in_order("a release", given, *self.stage.names, {})
        release = vector("a release", given, self._count, "sensors")
        if self._plainly_feasible(release):
            return release + 0.0  # and −0 becomes 0
        moved = moved_inside(self.stage, release)
        close = np.abs(moved - release).max() <= NUDGE
        if violation := self.violation(moved if close else release):
            raise ValueError(f"an infeasible release: {violation}")
        return moved

    def checked_attack(self, given: Any) -> Floats:
        stage = self.stage
        if isinstance(given, Mapping):
            given = in_order("an attack", given, stage.names[1], stage.names[0], {})
        attack = vector("an attack", given, self._count, "sensors")
        if attack.min() < -NUDGE or attack.max() > 1 + NUDGE:
            raise ValueError("an infeasible attack: an entry is outside [0, 1]")
        attack = np.clip(attack, 0.0, 1.0)
        if (spent := stage.costs @ attack) > stage.power * (1 + NUDGE) + NUDGE * stage.costs.min():
            raise ValueError(
                f"an infeasible attack: it spends {spent:.8g} of the power {stage.power:g}"
            )
        return attack

    def violation(self, action: Floats) -> str | None:
        if self._plainly_feasible(action):
            return None
        if (broken := self.stage.violation(action)) or not self.stage.constraints:
            return broken
        return "it breaks the game's own constraints" if self.witness(action) is None else None

    def _plainly_feasible(self, release: Floats) -> bool:
        inside = np.count_nonzero((release >= 0) & (release <= 1))
        return not self.stage.extensions and bool(inside == len(release))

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
            if (found := any_point(user.within(lower, upper))) is not None:
                return found[len(known) :]
        return None

    def feasible_near(self, point: Floats) -> Floats | None:
        made = self._compiled
        stage, user = made.stage, self.form.user  # That stage has its limits worked out already.
        release = moved_inside(stage, point[: self._count])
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

    def answered(self, draws: Mixture, offered: Floats | None) -> tuple[float, Floats]:
        """The attack on a single release shares ties equally."""
        return super().answered(draws, offered if self.stage.mixed else None)

    def conflict(self, is_feasible: Callable[[BaseStage], bool]) -> str:
        """Drop each restriction in turn, and keep it only if the rest can hold without it."""
        stage = self.stage
        used = [each.name for each in FURTHER if each.restricts and each.name in stage.extensions]
        for name in used:
            if not is_feasible(loosened := stage.replace(**{name: None})):
                stage = loosened
        for constraint in stage.constraints:
            others = [each for each in stage.constraints if each is not constraint]
            if not is_feasible(loosened := stage.replace(constraints=others)):
                stage = loosened
        settings = stage.settings()
        named = [f"{name} = {shortened(settings[name])}" for name in used if name in settings]
        named += [f"the constraint {each.name!r}" for each in stage.constraints]
        return f"These cannot all hold: {'; '.join(named)}."

    def action(self, point: Floats) -> Floats:
        return point[: self._count]


@per_stage
def compiled(stage: Stage) -> Compiled:
    if not stage.constraints:
        return Compiled(stage)
    from privgame.formulations.context.own_rows import own_rows

    return Compiled(stage, own_rows(stage))


def moved_inside(stage: Stage, release: Floats) -> Floats:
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
