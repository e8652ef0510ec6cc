"""One solver's attempt at one stage or game, and its verdict. `conform` and `compare` share it.

Figures over states are in the sense of the standard form, which the user maximises. A stage has
one state.
"""

import enum
import math
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np

from privgame.models.checks import Floats
from privgame.models.errors import DeclinedError, PrivgameError, PrivgameWarning
from privgame.models.maxmin.dynamics import Profile
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.results import Claim
from privgame.models.maxmin.stage import BaseStage
from privgame.solvers.game.fixed_play import scale_at
from privgame.solvers.game.once import as_game
from privgame.solvers.stage.plays import LOOSENESS
from privgame.solvers.stage.plugins import BadAnswerError
from privgame.solvers.stage.problem import problem_of
from privgame.validation.checks.evaluating import Subject, played
from privgame.validation.checks.stage_judging import earned, judge
from privgame.validation.checks.trials import Fault, judging_scale, loses


class SolverVerdict(enum.StrEnum):
    """What `conform` and `compare` make of one answer."""

    RIGHT = "right"
    """It earns the optimum to within the tolerance, and all that it states is true."""
    WRONG = "wrong"
    """It earns less, or the solver raised, crashed, hung or returned something infeasible."""
    FALSELY_CLAIMED = "falsely claimed"
    """It states an untrue value or bound, or calls an answer optimal that is not."""
    DECLINED = "declined"
    """The solver says that it does not take this game."""


@dataclass(frozen=True)
class SolverCase:
    """A solver's verdict on one stage or game."""

    name: str
    """The name of the stage or game."""
    feature: str
    """What the conformance kit tests with it."""
    verdict: SolverVerdict
    """Whether the answer is right."""
    shortfall: float | None
    """How much less than the optimum the answer earns, in the state where that is most.

    It is infinite if the answer was unusable, and None if the solver declined.
    """
    scale: float
    """The size of the payoff, by which the tolerance was multiplied."""
    seconds: float
    """How long the solver took."""
    detail: str
    """What is wrong, or why the solver declined."""
    stage: Subject = field(repr=False)
    """The stage or game, for running it again."""

    @property
    def failed(self) -> bool:
        """Whether it is wrong or falsely claimed."""
        return self.verdict in (SolverVerdict.WRONG, SolverVerdict.FALSELY_CLAIMED)


class Optimum(NamedTuple):
    """A named stage or game, whose value in each state lies between `lower` and `upper`."""

    name: str
    subject: Any
    lower: Floats
    upper: Floats
    feature: str = ""
    most_scale: float = math.inf
    """From the payoff's size near an optimal play, if one is known."""

    @property
    def scale(self) -> float:
        value = float(np.abs(self.lower[np.isfinite(self.lower)]).max(initial=0.0))
        game = as_game(self.subject)
        scale = (game.single_stage.scale(value) if game.single_stage else game.dynamics.scale) or 1
        near = min(scale, self.most_scale) / LOOSENESS
        return max(judging_scale(scale, value, near), 1e-6 * value)


class StageAnswer(NamedTuple):
    claim: Claim

    @property
    def upper(self) -> float:
        """What it claims that no play can exceed."""
        return math.inf if self.claim.upper_bound is None else self.claim.upper_bound

    def earns(self, stage: BaseStage) -> Floats:
        """In each state, against the worst adversary."""
        return np.array([earned(stage, self.claim.draws)])

    def scale(self, stage: BaseStage) -> float:
        problem = problem_of(stage)
        value, attack = problem.worst_case(self.claim.draws)
        return problem.scale_at(value, self.claim.draws, attack)

    def fault(self, optimum: Optimum, earns: Floats, allowed: float) -> Fault | None:
        return judge(optimum.subject, self.claim, optimum.lower[0], optimum.upper[0], allowed)


class GameAnswer(NamedTuple):
    """The same for a policy. It leaves out its game, which may hold code that will not pickle."""

    profiles: tuple[Profile, ...]
    values: Floats
    error_bound: float

    @property
    def upper(self) -> Floats:
        return self.values + self.error_bound

    def earns(self, game: MarkovGame) -> Floats:
        return game.sense * played(game, self.profiles).values.ravel()

    def scale(self, game: MarkovGame) -> float:
        return scale_at(game, self.profiles)

    def fault(self, optimum: Optimum, earns: Floats, allowed: float) -> Fault | None:
        game, regrets = optimum.subject, optimum.lower - earns
        worst = np.max([regrets, optimum.lower - self.values, self.values - optimum.upper])
        untrue = bool(worst > self.error_bound + allowed)
        if regrets[at := regrets.argmax()] > allowed:
            reason = f"in {game.where(at)}, its policy {loses(game.sense, regrets[at])}"
        elif untrue:
            reason = f"the values that it states are off by {worst:.3g}"
        else:
            return None
        boast = f", and it bounds its error by {self.error_bound:.3g}" if untrue else ""
        return Fault(reason + boast, false_claim=untrue)


class Attempt(NamedTuple):
    """What a solver made of one stage or game. Without an answer, `detail` says why."""

    seconds: float
    detail: str = ""
    declined: bool = False
    answer: StageAnswer | GameAnswer | None = None

    @classmethod
    def of(cls, solve: Callable[[], StageAnswer | GameAnswer]) -> Self:
        started, detail, declined, answer = time.perf_counter(), "", False, None
        try:
            with warnings.catch_warnings(action="ignore", category=PrivgameWarning):
                answer = solve()
        except BadAnswerError as error:
            declined = error.misreads_a_declared_stage
            detail = error.MISREADING if declined else f"it {error.fault}"
        except PrivgameError as error:
            declined, detail = isinstance(error, DeclinedError), str(error)
        return cls(time.perf_counter() - started, detail, declined, answer)

    def judged(self, optimum: Optimum, tolerance: float, earns: Floats | None = None) -> SolverCase:
        """`earns` is what the answer earns, if that is known already."""
        verdict, detail, scale = SolverVerdict.RIGHT, self.detail, optimum.scale
        if self.answer is None:
            verdict = SolverVerdict.DECLINED if self.declined else SolverVerdict.WRONG
            shortfall = None if self.declined else math.inf
        else:
            earns = self.answer.earns(optimum.subject) if earns is None else earns
            shortfall = float((optimum.lower - earns).max(initial=0.0))
            if fault := self.answer.fault(optimum, earns, tolerance * scale):
                lied = fault.false_claim
                verdict = SolverVerdict.FALSELY_CLAIMED if lied else SolverVerdict.WRONG
                detail = fault.reason
        figures = (shortfall, scale, self.seconds)
        return SolverCase(optimum.name, optimum.feature, verdict, *figures, detail, optimum.subject)
