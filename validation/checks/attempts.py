"""One solver's attempt at one stage or game, and its verdict. `conform` and `compare` share it.

Figures over states are in the sense of the standard form, which the user maximises. A stage has
one state.
"""

import enum
import math
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.policy import policy_of
from privgame.models.errors import DeclinedError, PrivgameError, PrivgameWarning
from privgame.models.maxmin.dynamics import Profile
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy
from privgame.models.maxmin.results import Claim, Status
from privgame.models.maxmin.stage import BaseStage
from privgame.solvers.deadline import Deadline
from privgame.solvers.game.bellman import AllAtOnce
from privgame.solvers.game.fixed_play import worst_case
from privgame.solvers.stage.claims import checked_claim
from privgame.solvers.stage.plugins import BadAnswerError, PlugIn
from privgame.solvers.stage.solver import Solver, absolute_gap
from privgame.validation.checks.plugged_games import solve_with
from privgame.validation.checks.stage_judging import Fault, earned, judge
from privgame.validation.checks.trials import judging_scale

Subject = BaseStage | MarkovGame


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


class Limits(NamedTuple):
    """`gap` and `tolerance` are shares of the payoff's scale, and `seconds` is for one attempt."""

    gap: float
    tolerance: float
    seconds: float | None


class PolicyClaim(NamedTuple):
    """A solved policy without its game, which may hold code, so that it can leave a process."""

    profiles: tuple[Profile, ...]
    values: Floats
    error_bound: float | None

    @classmethod
    def of(cls, policy: MarkovPolicy) -> Self:
        return cls(policy.profiles, policy.game.sense * policy.values.ravel(), policy.error_bound)


@dataclass(frozen=True)
class Optimum:
    """A named stage or game, whose value in each state lies between `lower` and `upper`."""

    name: str
    subject: Subject
    lower: Floats
    upper: Floats
    feature: str = ""

    @cached_property
    def scale(self) -> float:
        value = float(np.abs(self.lower[np.isfinite(self.lower)]).max(initial=0.0))
        if isinstance(self.subject, BaseStage):
            scale, least = self.subject.scale(value) or 1.0, 0.0
        else:
            scale, least = self.subject.dynamics.scale or 1.0, 1e-6 * value
        return max(judging_scale(scale, value, scale / 100), least)  # A case holds no play.


@dataclass(frozen=True)
class Attempt:
    """What a solver made of one stage or game. Without a claim, `detail` says why."""

    seconds: float
    claim: Claim | PolicyClaim | None = None
    detail: str = ""
    declined: bool = False
    earns: Floats | None = None
    """What its play earns in each state against the worst adversary, once it is evaluated."""

    @classmethod
    def of(cls, solve: Callable[[], Claim | PolicyClaim]) -> Self:
        started, claim, detail, declined = time.perf_counter(), None, "", False
        try:
            with warnings.catch_warnings(action="ignore", category=PrivgameWarning):
                claim = solve()
        except BadAnswerError as error:
            declined = error.misreads_a_declared_stage
            detail = error.MISREADING if declined else f"it {error.fault}"
        except PrivgameError as error:
            declined, detail = isinstance(error, DeclinedError), str(error)
        return cls(time.perf_counter() - started, claim, detail, declined)

    def evaluated(self, subject: Subject) -> Self:
        match self.claim, subject:
            case Claim(draws=draws), BaseStage() as stage:
                return replace(self, earns=np.array([earned(stage, draws)]))
            case PolicyClaim(profiles=profiles), MarkovGame() as game:
                played = policy_of(game, *worst_case(game, profiles), None, Status.FEASIBLE, "")
                return replace(self, earns=PolicyClaim.of(played).values)
        return self

    @property
    def upper(self) -> Floats | float:
        """What it claims that no play can exceed."""
        match self.claim:
            case Claim(upper_bound=float(bound)):
                return bound
            case PolicyClaim(values=values, error_bound=float(bound)):
                return values + bound
        return math.inf

    def judged(self, optimum: Optimum, tolerance: float) -> SolverCase:
        """It must have been evaluated."""
        verdict, detail = SolverVerdict.RIGHT, self.detail
        if self.earns is None:
            verdict = SolverVerdict.DECLINED if self.declined else SolverVerdict.WRONG
            shortfall = None if self.declined else math.inf
        else:
            shortfall = max(float((optimum.lower - self.earns).max()), 0.0)
            if fault := self._fault(optimum, self.earns, tolerance * optimum.scale):
                verdict = (
                    SolverVerdict.FALSELY_CLAIMED if fault.false_claim else SolverVerdict.WRONG
                )
                detail = fault.reason
        figures = (shortfall, optimum.scale, self.seconds)
        return SolverCase(optimum.name, optimum.feature, verdict, *figures, detail, optimum.subject)

    def _fault(self, optimum: Optimum, earns: Floats, allowed: float) -> Fault | None:
        subject, lower, upper = optimum.subject, optimum.lower, optimum.upper
        if isinstance(subject, BaseStage):
            assert isinstance(self.claim, Claim)
            return judge(subject, self.claim, lower.item(), upper.item(), allowed)
        assert isinstance(self.claim, PolicyClaim)
        _, stated, bound = self.claim
        regrets, misses = lower - earns, np.maximum(lower - stated, stated - upper)
        at, worst = int(regrets.argmax()), max(regrets.max(), misses.max())
        untrue = bound is not None and worst > bound + allowed
        if regrets[at] > allowed:
            loses = ("costs {:.3g} more", "earns {:.3g} less")[subject.sense > 0].format(
                regrets[at]
            )
            reason = f"in {subject.where(at)}, its policy {loses} than the optimum"
        elif untrue:
            reason = f"the values that it states are off by {worst:.3g}"
        else:
            return None
        boast = f", and it bounds its error by {bound:.3g}" if untrue else ""
        return Fault(reason + boast, false_claim=bool(untrue))


@dataclass
class Entrant:
    """A solver as `solve` takes it, and perhaps a back end.

    `find` makes it in the process that runs it, since code from a user's file may not pickle.
    """

    find: Callable[[object, str | None], Solver]
    wanted: object
    backend: str | None = None

    @cached_property
    def solver(self) -> Solver | None:
        """It is None for our solver of games from arrays, which takes no single stage."""
        for_arrays = isinstance(self.wanted, str) and self.wanted == AllAtOnce.name
        return None if for_arrays else self.find(self.wanted, self.backend)

    @property
    def name(self) -> str:
        return self.solver.name if self.solver else AllAtOnce.name

    def attempt(self, subject: Subject, limits: Limits) -> Attempt:
        deadline = Deadline.of(limits.seconds)
        if isinstance(subject, BaseStage):
            return Attempt.of(lambda: self._claim(subject, limits.gap, deadline))
        return Attempt.of(
            lambda: PolicyClaim.of(self.policy(subject, limits.tolerance / 2, deadline))
        )

    def policy(self, game: MarkovGame, tolerance: float, deadline: Deadline) -> MarkovPolicy:
        if isinstance(self.solver, PlugIn):
            return solve_with(game, self.solver, tolerance, deadline=deadline).policy
        return solve_with(
            game, self.wanted, tolerance, backend=self.backend, deadline=deadline
        ).policy

    def _claim(self, stage: BaseStage, gap: float, deadline: Deadline) -> Claim:
        solver = self.solver
        reason = solver.declines(stage) if solver else "it takes only games from arrays"
        if reason or not solver:
            raise DeclinedError(reason)
        if isinstance(solver, PlugIn):  # Its result would hold our figures in place of its own.
            return solver.answer(stage, absolute_gap(gap, stage.scale()), deadline)
        return checked_claim(stage, solver.solve(stage, gap, deadline))
