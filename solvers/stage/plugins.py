"""Holding a user's solver or formula at arm's length: nothing that it says is believed."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from privgame.models.errors import DeclinedError, InputError, SolverError
from privgame.models.maxmin.declared import DeclaredResult, DeclaredStage
from privgame.models.maxmin.results import Claim
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.claims import checked_claim
from privgame.solvers.stage.feasibility import feasible_point
from privgame.solvers.stage.problem import AnyStage
from privgame.solvers.stage.solver import Solver, beyond_settings

Reply = TypeVar("Reply")


class BadAnswerError(SolverError):
    """A plug-in raised, or returned something unusable. `fault` says which, without the stage."""

    MISREADING = "it reads the settings of a Stage, which a declared stage lacks"

    def __init__(self, name: str, stage: AnyStage, fault: str) -> None:
        super().__init__(f"The solver {name!r} {fault}, on {stage!r}.")
        self.fault, self._given = fault, (name, stage, fault)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._given

    @property
    def misreads_a_declared_stage(self) -> bool:
        """A plug-in that knows only `Stage` has no way to decline a declared one in words."""
        cause = self.__cause__
        declared = DeclaredStage | DeclaredResult
        return isinstance(cause, AttributeError) and isinstance(cause.obj, declared)


class PlugIn(Solver):
    """A solver object, a class that makes one, or a plain function from a stage to a release."""

    proves = False

    def __init__(self, plugged: Any, name: str | None = None) -> None:
        if isinstance(plugged, type):
            try:
                plugged = plugged()
            except Exception as error:
                raise InputError(f"Making a {plugged.__name__} raised {error!r}.") from error
        self._is_object = callable(getattr(plugged, "solve", None))
        self._has_declines = self._is_object and hasattr(plugged, "declines")
        if not (self._is_object or callable(plugged)):
            raise InputError(
                f"{name or repr(plugged)} is neither a function of a stage nor an object with "
                "name, declines(stage) and solve(stage, *, gap, time_limit)."
            )
        self.plugged = plugged
        fallback = name or getattr(plugged, "__name__", type(plugged).__name__)
        self.name = str(getattr(plugged, "name", fallback))
        self.summary = (plugged.__doc__ or "a plug-in").strip().split("\n")[0]
        self.accepts = "what it does not decline" if self._is_object else "the paper's maximin game"

    def declines(self, stage: AnyStage) -> str | None:
        if not self._has_declines:
            return beyond_settings(stage)
        try:
            reason = self._guarded(stage, lambda: self.plugged.declines(stage))
        except BadAnswerError as error:
            if not error.misreads_a_declared_stage:
                raise
            return error.MISREADING
        return str(reason) if reason else None

    def opts_out(self, stage: AnyStage) -> bool:
        """Whether it declines in its own words. A plain function never does."""
        return self._has_declines and self.declines(stage) is not None

    def claim(self, stage: AnyStage, gap: float, deadline: Deadline) -> Claim:
        """What it says, with each part well formed and feasible. Any part may be missing."""
        feasible_point(stage)
        if self._is_object:
            time_limit = None if deadline.left == math.inf else deadline.left
            reply = self._guarded(
                stage, lambda: self.plugged.solve(stage, gap=gap, time_limit=time_limit)
            )
        else:
            reply = self._guarded(stage, lambda: self.plugged(stage))
        try:
            return checked_claim(stage, reply)
        except (TypeError, ValueError, OverflowError) as error:
            raise BadAnswerError(self.name, stage, f"returned {error}") from error

    def answer(self, stage: AnyStage, gap: float, deadline: Deadline) -> Claim:
        # It was chosen at one price, and may decline another.
        if (reason := self.declines(stage)) is not None:
            raise DeclinedError(f"The solver {self.name!r} declines {stage!r}: {reason}.")
        claim = self.claim(stage, gap, deadline)
        if claim.release is None and not (stage.mixed and claim.mixture):
            raise BadAnswerError(self.name, stage, "returned no release")
        return claim if stage.mixed else replace(claim, mixture=None)

    def _guarded(self, stage: AnyStage, call: Callable[[], Reply]) -> Reply:
        try:
            return call()
        except (Exception, SystemExit) as error:
            fault = f"raised {type(error).__name__}: {error}"
            raise BadAnswerError(self.name, stage, fault) from error
