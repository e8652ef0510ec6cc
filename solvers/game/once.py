"""A single stage as the simplest game: one state, after which the game ends."""

import numpy as np

from privgame.models.checks import Floats
from privgame.models.errors import InputError
from privgame.models.maxmin.dynamics import Dynamics, Outcomes, Profile
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy, Solution
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.solvers.stage.problem import problem_of


def as_game(subject: object) -> MarkovGame:
    """A game itself, or the game in which a stage is played once, at its own prices."""
    if isinstance(subject, MarkovGame):
        return subject
    if isinstance(subject, BaseStage):
        return _OneStage(["stage"], Once(subject), 0.0)
    is_model = hasattr(subject, "component_objects") or hasattr(subject, "is_dcp")
    hint = " Read a Pyomo or CVXPY model with privgame.declare." * is_model
    raise InputError(f"This takes a stage or a game, not {type(subject).__name__}.{hint}")


def as_policy(answer: Solution[MarkovPolicy] | MarkovPolicy | StageResult) -> MarkovPolicy:
    """Any answer as the policy of a game."""
    if not isinstance(answer, StageResult):
        return answer.policy if isinstance(answer, Solution) else answer
    profile = Profile.of(np.arange(1), [answer.draws], [answer.attack])
    about = (answer.gap, answer.status, answer.solver, None, answer.tolerance)
    return MarkovPolicy(as_game(answer.stage), (profile,), (np.array([answer.value]),), *about)


class _OneStage(MarkovGame):
    def where(self, index: int, step: int | None = None) -> str:
        return "the stage"


class Once(Dynamics):
    def __init__(self, stage: BaseStage) -> None:
        self._stage, self._problem, self.sense = stage, problem_of(stage), stage.sense
        self.starts = np.array([0, len(stage.prices)])

    @property
    def scale(self) -> float:
        return self._problem.scale()

    def stage(self, state: int) -> BaseStage:
        return self._stage

    def prices(self, worth: Floats) -> Floats:
        return np.array(self._stage.prices, np.float64)

    def outcomes(self, profile: Profile) -> Outcomes:
        entries, chances, points = profile.each_draw()
        payoffs = np.array(list(map(self._problem.against(profile.attacks[0]).value, points)))
        return Outcomes(entries, chances, payoffs, np.zeros((len(entries), 1)))
