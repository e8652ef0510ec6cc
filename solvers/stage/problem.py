"""A stage as the solvers see it: a standard form at some prices, and how to judge a point of it."""

import copy
from abc import ABC, abstractmethod
from functools import cached_property
from typing import Self

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.compiler import Compiled
from privgame.models.context.stage import Stage
from privgame.models.maxmin.declared import DeclaredStage
from privgame.models.maxmin.form import Bilinear, StandardForm
from privgame.models.maxmin.polytope import FEASIBILITY, Polytope
from privgame.models.maxmin.results import Draw, Mixture, mean_release
from privgame.solvers.shared import per_stage
from privgame.solvers.stage.responder import Responder

AnyStage = Stage | DeclaredStage
# A user's own rows may have been written to fewer digits than ours.
USER_TOLERANCE = 1e-7
_ROUNDING = 1e-12


class Problem(ABC):
    """A point holds all of the user's variables in the form. A play is what a result shows."""

    stage: AnyStage
    form: StandardForm
    prices: tuple[float, ...]
    attack: Floats | None = None
    """The attack that the adversary is held to, if it is not free to answer."""

    @cached_property
    def payoff(self) -> Bilinear:
        return self.form.at(self.prices)

    def against(self, attack: Floats) -> Self:
        """The user's problem when the attack is known."""
        twin = copy.copy(self)
        twin.attack = attack
        return twin

    @abstractmethod
    def settled(self, point: Floats) -> Floats | None:
        """The feasible point next to a back end's, if there is one."""

    @abstractmethod
    def answer_to(self, point: Floats) -> Floats:
        """The adversary's best answer."""

    @abstractmethod
    def earned(self, draws: Mixture, attack: Floats) -> float:
        """The payoff of a mixture of points against one attack."""

    def play(self, point: Floats) -> Floats:
        return point

    def value(self, point: Floats) -> float:
        attack = self.answer_to(point) if self.attack is None else self.attack
        return self.earned((Draw(1.0, point),), attack)

    def mixed_value(self, draws: Mixture) -> float:
        return self.earned(draws, self.answer_to(mean_release(draws)))

    def admissible(self, attack: Floats) -> Floats | None:
        """A feasible attack next to one that was read from a back end's multipliers."""
        attacks = self.form.adversary
        attack = np.minimum(np.maximum(attack, attacks.lower), attacks.upper)
        misses = attacks.row_misses(attack)
        if not (over := misses > _ROUNDING).any():
            return attack
        # Towards the lower bounds, if that helps.
        room = np.maximum(-attacks.row_misses(attacks.lower)[over], 0.0)
        attack = attacks.lower + (attack - attacks.lower) * (room / (room + misses[over])).min()
        return attack if (attacks.row_misses(attack) <= _ROUNDING).all() else None


class ContextProblem(Problem):
    stage: Stage

    def __init__(self, stage: Stage) -> None:
        self.stage, self._compiled = stage, compiled(stage)
        self.form, self.prices = self._compiled.form, (max(stage.price, 0.0),)
        self._count = len(stage.weights)

    def against(self, attack: Floats) -> Self:
        """This adversary attacks at any price, and at a negative one a leak pays."""
        twin = super().against(attack)
        if twin.prices != (self.stage.price,):
            twin.prices = (self.stage.price,)
            twin.payoff = self.form.at(twin.prices)
        return twin

    def settled(self, point: Floats) -> Floats | None:
        made, stage = self._compiled, self._compiled.stage  # It has its limits worked out already.
        release = settled(stage, point[: self._count])
        if stage.extensions and stage.violation(release):
            return None
        if len(point) == self._count == len(self.form.user):
            return release
        point = self.form.user.rounded(made.point(release, point[made.first_own :]))
        broken = made.own is not None and self.form.user.violation(point, USER_TOLERANCE)
        return None if broken else point

    def answer_to(self, point: Floats) -> Floats:
        return self.stage.answer_to(point[: self._count])

    def earned(self, draws: Mixture, attack: Floats) -> float:
        plays = tuple(Draw(chance, point[: self._count]) for chance, point in draws)
        return self.stage.outcome(plays, attack).payoff(self.stage.price)

    def play(self, point: Floats) -> Floats:
        return point[: self._count]


class DeclaredProblem(Problem):
    stage: DeclaredStage

    def __init__(self, stage: DeclaredStage) -> None:
        self.stage, self.form = stage, stage.form
        self.prices = stage.prices or (0.0,) * len(stage.moves)
        self._adversary = _responder(stage)

    def settled(self, point: Floats) -> Floats | None:
        point = _onto_rows(self.form.user, self.form.user.rounded(point))
        for _, slack in self.form.robust_rows:
            if slack(point, self._adversary.minimiser(slack.pressure(point))) < -USER_TOLERANCE:
                return None
        return point if self.form.user.holds(point) else None

    def answer_to(self, point: Floats) -> Floats:
        return self._adversary.minimiser(self.payoff.pressure(point))

    def earned(self, draws: Mixture, attack: Floats) -> float:
        curves = sum(chance * self.form.curves_at(point) for chance, point in draws)
        return curves + self.payoff(mean_release(draws), attack)


def _onto_rows(user: Polytope, point: Floats) -> Floats:
    """The least move of the free variables back across rows that a back end let a point cross."""
    if not user.row_names:
        return point
    misses = user.row_misses(point)
    if not FEASIBILITY / 10 < misses.max() <= USER_TOLERANCE:
        return point
    tight = misses > -USER_TOLERANCE
    room = np.minimum(point - user.lower, user.upper - point) * ~user.integer
    sums = user.matrix @ point
    excess = (sums - np.clip(sums, user.row_lower, user.row_upper)) / user.row_sizes
    rows = user.matrix.dense()[tight] * room / user.row_sizes[tight, None]
    moved = user.rounded(point - room * np.linalg.lstsq(rows, excess[tight])[0])
    return moved if user.row_misses(moved).max() < misses.max() else point


def sense_of(stage: AnyStage) -> int:
    """1 if the user maximises, and −1 if the user minimises."""
    return 1 if isinstance(stage, Stage) else stage.sense


def problem_of(stage: AnyStage) -> Problem:
    return ContextProblem(stage) if isinstance(stage, Stage) else DeclaredProblem(stage)


@per_stage
def compiled(stage: Stage) -> Compiled:
    if not stage.constraints:
        return Compiled(stage)
    from privgame.formulations.context.own_rows import own_rows

    return Compiled(stage, own_rows(stage))


@per_stage
def _responder(stage: DeclaredStage) -> Responder:
    return Responder(stage.form.adversary)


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
