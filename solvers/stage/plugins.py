"""Holding a user's solver or formula at arm's length: nothing that it says is believed."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, Self

from privgame.models.errors import DeclinedError, InputError, SolverError
from privgame.models.maxmin.results import Claim
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.models.wording import counted
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.claims import checked_claim
from privgame.solvers.stage.feasibility import feasible_point
from privgame.solvers.stage.problem import problem_of
from privgame.solvers.stage.solver import (
    DEFAULT_GAP,
    Solver,
    absolute_gap,
    beyond_settings,
    context_stage,
)


class BadAnswerError(SolverError):
    """A plug-in raised, or returned something unusable. `fault` says which, without the stage."""

    MISREADING = "it reads the settings of a Stage, which a declared stage lacks"
    fault = ""

    @classmethod
    def of(cls, name: str, subject: object, fault: str) -> Self:
        error = cls(f"The solver {name!r} {fault}, on {subject!s:.2000}.")
        error.fault = fault
        return error

    @property
    def misreads_a_declared_stage(self) -> bool:
        """A plug-in that knows only `Stage` has no way to decline a declared one in words."""
        read = self.__cause__.obj if isinstance(self.__cause__, AttributeError) else None
        stage = read.stage if isinstance(read, StageResult) else read
        return isinstance(stage, BaseStage) and not context_stage(stage, stage.extensions)


class PlugIn(Solver):
    """A solver object, a class that makes one, or a plain function from a stage to a release.

    An object has at least one of these. Gaps and tolerances are in the payoff's own units.

    - `solve(stage, *, gap, time_limit)` gives a release or a claim.
    - `solve_many(stages, *, gap, time_limit)` gives one for each stage, in order.
    - `solve_game(game, *, tolerance, time_limit)` gives a policy, in a form that `evaluate` takes.

    `declines(stage)` and `declines_game(game)` may give a reason not to be asked.
    """

    proves = False

    def __init__(self, plugged: Any, name: str | None = None) -> None:
        if isinstance(plugged, type):
            try:
                plugged = plugged()
            except Exception as error:
                raise InputError(f"Making a {plugged.__name__} raised {error!r}.") from error
        methods = ("solve", "solve_many", "solve_game", "declines", "declines_game")
        self._has = {each for each in methods if callable(getattr(plugged, each, None))}
        self.takes_batches, self.takes_games = "solve_many" in self._has, "solve_game" in self._has
        is_object = self.takes_batches or "solve" in self._has
        self.takes_stages = is_object or callable(plugged)
        self._can_decline = is_object and "declines" in self._has
        if not (self.takes_stages or self.takes_games):
            raise InputError(
                f"{name or repr(plugged)} is neither a function of a stage nor an object with "
                "name, declines(stage) and solve(stage, *, gap, time_limit), solve_many or "
                "solve_game."
            )
        self.plugged = plugged
        fallback = name or getattr(plugged, "__name__", type(plugged).__name__)
        self.name = str(getattr(plugged, "name", fallback))
        self.summary = (plugged.__doc__ or "a plug-in").strip().split("\n")[0]
        own_words = is_object or self.takes_games
        self.accepts = "what it does not decline" if own_words else "the paper's maximin game"

    def declines(self, stage: BaseStage) -> str | None:
        if not self.takes_stages:
            return "it takes only whole games"
        if not self._can_decline:
            return beyond_settings(stage)
        try:
            reason = self._call(self.plugged.declines, stage)
        except BadAnswerError as error:
            if not error.misreads_a_declared_stage:
                raise
            return error.MISREADING
        return str(reason) if reason else None

    def declines_game(self, game: object) -> str | None:
        """Why it does not take this game whole, or None."""
        asked = "declines_game" in self._has
        reason = asked and self._call(self.plugged.declines_game, game)
        return str(reason) if reason else None

    def opts_out(self, stage: BaseStage) -> bool:
        """Whether it declines in its own words. A plain function never does."""
        return self._can_decline and self.declines(stage) is not None

    def claim(self, stage: BaseStage, gap: float, deadline: Deadline) -> Claim:
        """What it says, with each part well formed and feasible. Any part may be missing."""
        feasible_point(stage)
        if "solve" in self._has:
            reply = self._call(self.plugged.solve, stage, gap=gap, time_limit=_seconds(deadline))
        elif self.takes_batches:
            (reply,) = self._replies([stage], gap, deadline)
        else:
            reply = self._call(self.plugged, stage)
        return self._read(stage, reply)

    def answer(self, stage: BaseStage, gap: float, deadline: Deadline) -> Claim:
        self._refuse_declined(stage)
        return self._with_release(stage, self.claim(stage, gap, deadline))

    def solve_many(
        self,
        stages: Sequence[BaseStage],
        gap: float = DEFAULT_GAP,
        deadline: Deadline | None = None,
        *,
        absolute: bool = False,
    ) -> Iterator[StageResult]:
        if not (self.takes_batches and stages):
            yield from super().solve_many(stages, gap, deadline, absolute=absolute)
            return
        problems = list(map(problem_of, stages))
        for stage in stages:
            self._refuse_declined(stage)
            feasible_point(stage)
        sought = gap if absolute else min(absolute_gap(gap, each.scale()) for each in problems)
        replies = self._replies(stages, sought, deadline or Deadline())
        for problem, reply in zip(problems, replies, strict=True):
            claim = self._with_release(problem.stage, self._read(problem.stage, reply))
            yield self.checked(problem, claim, gap, absolute)

    def policy_for(self, game: object, tolerance: float, deadline: Deadline) -> object:
        """What it returns for a whole game, unchecked."""
        limits = {"tolerance": tolerance, "time_limit": _seconds(deadline)}
        reply = self._call(self.plugged.solve_game, game, **limits)
        return reply.releases if isinstance(reply, Claim) else reply

    def _replies(self, stages: Sequence[BaseStage], gap: float, deadline: Deadline) -> list[Any]:
        batch, limit = f"a batch of {counted(len(stages), 'stage')}", _seconds(deadline)
        replies: list[Any] = self._call(
            lambda _: [*self.plugged.solve_many([*stages], gap=gap, time_limit=limit)], batch
        )
        if len(replies) != len(stages):
            raise BadAnswerError.of(self.name, batch, f"returned {counted(len(replies), 'answer')}")
        return replies

    def _refuse_declined(self, stage: BaseStage) -> None:
        """It was chosen at one price, and may decline another."""
        if (reason := self.declines(stage)) is not None:
            raise DeclinedError(f"The solver {self.name!r} declines {stage!r}: {reason}.")

    def _read(self, stage: BaseStage, reply: object) -> Claim:
        try:
            return checked_claim(stage, reply)
        except (TypeError, ValueError, OverflowError) as error:
            raise BadAnswerError.of(self.name, stage, f"returned {error}") from error

    def _with_release(self, stage: BaseStage, claim: Claim) -> Claim:
        if claim.release is None and not (stage.mixed and claim.mixture):
            raise BadAnswerError.of(self.name, stage, "returned no release")
        return claim if stage.mixed else replace(claim, mixture=None)

    def _call(self, method: Callable[..., Any], subject: object, **limits: object) -> Any:
        try:
            return method(subject, **limits)
        except (Exception, SystemExit) as error:
            fault = f"raised {type(error).__name__}: {error}"
            raise BadAnswerError.of(self.name, subject, fault) from error


def _seconds(deadline: Deadline) -> float | None:
    return None if deadline.left == math.inf else deadline.left
