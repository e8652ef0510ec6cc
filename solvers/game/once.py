"""The front door: whatever a verb is given becomes a game or a policy here.

A single stage is the simplest game: one state, after which the game ends.
"""

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.game import Game
from privgame.models.context.policy import Policy
from privgame.models.errors import InputError
from privgame.models.maxmin.dynamics import Dynamics, Outcomes, Profile
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy, Solution
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.solvers.stage.problem import problem_of


def as_game(subject: object, verb: str = "This") -> MarkovGame:
    """A game itself, or the game in which a stage is played once, at its own prices."""
    if isinstance(subject, MarkovGame):
        return subject
    if isinstance(subject, BaseStage):
        return _OneStage(subject)
    is_model = hasattr(subject, "component_objects") or hasattr(subject, "is_dcp")
    hint = " Read a Pyomo or CVXPY model with privgame.declare." * is_model
    raise InputError(f"{verb} takes a stage or a game, not {type(subject).__name__}.{hint}")


def policy_in(given: object) -> MarkovPolicy | None:
    """The policy that any answer holds, or None for what is no answer."""
    match given:
        case Solution(policy=policy) | (MarkovPolicy() as policy):
            return policy
        case StageResult():
            profile = Profile.of(np.arange(1), [given.draws], [given.attack])
            about = (given.gap, given.status, given.solver, None, given.tolerance)
            values = np.array([given.value])
            return MarkovPolicy(_OneStage(given.stage), (profile,), (values,), *about)
    return None


def as_policy(answer: object, verb: str = "This") -> MarkovPolicy:
    """Any answer as the policy of a game."""
    if (policy := policy_in(answer)) is None:
        raise InputError(f"{verb} takes a solved stage or game, not {type(answer).__name__}.")
    return policy


def unwrap(subject: object, verb: str = "This") -> tuple[MarkovGame, MarkovPolicy | None]:
    """The game of a stage, a game or an answer, with its policy if it has been solved."""
    policy = policy_in(subject)
    return (policy.game if policy else as_game(subject, verb)), policy


def papers_game(subject: object, verb: str) -> tuple[Game, Policy | None]:
    """The same, for a verb that takes only the context game or an answer to it."""
    match policy_in(subject) or subject:
        case Game() as game:
            return game, None
        case Policy() as policy:
            return policy.game, policy
    name = type(subject).__name__
    raise InputError(f"{verb} takes the context game, a privgame.Game, not a {name}.")


class _OneStage(MarkovGame):
    def __init__(self, stage: BaseStage) -> None:
        super().__init__(["stage"], Once(stage), 0.0)
        self.single_stage = stage

    def where(self, index: int, step: int | None = None) -> str:
        return "the stage"


class Once(Dynamics):
    def __init__(self, stage: BaseStage) -> None:
        self._stage, self.sense = stage, stage.sense
        self.starts = np.array([0, len(stage.prices)])

    @property
    def scale(self) -> float:
        return problem_of(self._stage).scale()

    def stage(self, state: int) -> BaseStage:
        return self._stage

    def prices(self, worth: Floats) -> Floats:
        return np.array(self._stage.prices, np.float64)

    def outcomes(self, profile: Profile) -> Outcomes:
        entries, chances, points = profile.each_draw()
        against = problem_of(self._stage).against(profile.attacks[0])
        payoffs = np.array(list(map(against.value, points)))
        return Outcomes(entries, chances, payoffs, np.zeros((len(entries), 1)))
