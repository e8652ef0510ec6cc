"""Holding a user's solver or formula at arm's length: nothing that it says is believed."""

import math
import warnings
from collections.abc import Callable, Mapping
from dataclasses import fields, replace
from typing import Any, TypeVar

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.results import Claim, Draw, Mixture, StageResult
from privgame.models.context.stage import Stage
from privgame.models.errors import DeclinedError, InputError, PrivgameWarning, SolverError
from privgame.solvers.stage.feasibility import feasible_release, full_violation
from privgame.solvers.stage.relaxation import settled
from privgame.solvers.stage.solver import Deadline, Solver, refusal

Reply = TypeVar("Reply")

# A release this close to a feasible one is taken to mean it: other solvers have tolerances too.
_NUDGE = 1e-7
_PARTS = tuple(field.name for field in fields(Claim))


class BadAnswerError(SolverError):
    """A plug-in raised, or returned something unusable. `fault` says which, without the stage."""

    def __init__(self, name: str, stage: Stage, fault: str) -> None:
        super().__init__(f"The solver {name!r} {fault}, on {stage!r}.")
        self.fault, self._given = fault, (name, stage, fault)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), self._given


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
        self._plugged = plugged
        fallback = name or getattr(plugged, "__name__", type(plugged).__name__)
        self.name = str(getattr(plugged, "name", fallback))
        self.summary = (plugged.__doc__ or "a plug-in").strip().split("\n")[0]
        self.accepts = "what it does not decline" if self._is_object else "the paper's maximin game"

    def declines(self, stage: Stage) -> str | None:
        if not self._has_declines:
            return refusal(stage, *stage.extensions)
        reason = self._guarded(stage, lambda: self._plugged.declines(stage))
        return str(reason) if reason else None

    def opts_out(self, stage: Stage) -> bool:
        """Whether it declines in its own words. A plain function never does."""
        return self._has_declines and self.declines(stage) is not None

    def claim(self, stage: Stage, gap: float, deadline: Deadline) -> Claim:
        """What it says, with each part well formed and feasible. Any part may be missing."""
        feasible_release(stage)
        if self._is_object:
            time_limit = None if deadline.left == math.inf else deadline.left
            reply = self._guarded(
                stage, lambda: self._plugged.solve(stage, gap=gap, time_limit=time_limit)
            )
        else:
            reply = self._guarded(stage, lambda: self._plugged(stage))
        try:
            return _checked(stage, _as_claim(reply))
        except (TypeError, ValueError, OverflowError) as error:
            raise BadAnswerError(self.name, stage, f"returned {error}") from error

    def answer(self, stage: Stage, gap: float, deadline: Deadline) -> Claim:
        # It was chosen at one price, and may decline another.
        if (reason := self.declines(stage)) is not None:
            raise DeclinedError(f"The solver {self.name!r} declines {stage!r}: {reason}.")
        claim = self.claim(stage, gap, deadline)
        if claim.release is None and not (stage.mixed and claim.mixture):
            raise BadAnswerError(self.name, stage, "returned no release")
        return claim if stage.mixed else replace(claim, mixture=None)

    def result(self, stage: Stage, claim: Claim, gap: float) -> StageResult:
        result = super().result(stage, claim, gap)
        if claim.upper_bound is None or claim.upper_bound >= result.value - gap:
            return result
        warnings.warn(
            f"The solver {self.name!r} gave an upper bound that its own release beats; "
            "the bound is ignored.",
            PrivgameWarning,
            stacklevel=2,
        )
        return super().result(stage, replace(claim, upper_bound=None), gap)

    def _guarded(self, stage: Stage, call: Callable[[], Reply]) -> Reply:
        try:
            return call()
        except (Exception, SystemExit) as error:
            fault = f"raised {type(error).__name__}: {error}"
            raise BadAnswerError(self.name, stage, fault) from error


def _as_claim(reply: Any) -> Claim:
    """A bare release, or anything with a claim's parts as keys or as attributes."""
    if reply is None:
        raise ValueError("None, and not a release")
    if isinstance(reply, Mapping):
        parts = {name: reply[name] for name in _PARTS if name in reply}
    elif hasattr(reply, "release") or hasattr(reply, "mixture"):
        parts = {name: getattr(reply, name, None) for name in _PARTS}
    else:
        parts = {"release": reply}
    if all(parts.get(name) is None for name in _PARTS[:-1]):
        raise ValueError(f"a claim with none of {', '.join(_PARTS[:-1])}")
    return Claim(**parts)


def _checked(stage: Stage, claim: Claim) -> Claim:
    no_bound = claim.upper_bound is None or claim.upper_bound == math.inf
    return Claim(
        release=None if claim.release is None else checked_release(stage, claim.release),
        value=None if claim.value is None else _finite("value", claim.value),
        attack=None if claim.attack is None else checked_attack(stage, claim.attack),
        mixture=None if claim.mixture is None else checked_mixture(stage, claim.mixture),
        upper_bound=None if no_bound else _finite("upper bound", claim.upper_bound),
        status=None if claim.status is None else str(claim.status),
    )


def checked_release(stage: Stage, given: Any) -> Floats:
    """The feasible release that `given` means, or a ValueError that says what it is instead."""
    release = _vector(stage, "a release", given)
    moved = settled(stage, release)
    close = np.abs(moved - release).max() <= _NUDGE
    violation = full_violation(stage, moved if close else release)
    if violation:
        raise ValueError(f"an infeasible release: {violation}")
    return moved


def checked_attack(stage: Stage, given: Any) -> Floats:
    attack = _vector(stage, "an attack", given)
    if attack.min() < -_NUDGE or attack.max() > 1 + _NUDGE:
        raise ValueError("an infeasible attack: an entry is outside [0, 1]")
    if (spent := stage.costs @ attack) > stage.power + _NUDGE:
        raise ValueError(
            f"an infeasible attack: it spends {spent:.8g} of the power {stage.power:g}"
        )
    return np.clip(attack, 0.0, 1.0)


def checked_mixture(stage: Stage, given: Any) -> Mixture:
    pairs = [
        (each["probability"], each["release"])
        if isinstance(each, Mapping) and len(each.keys() & {"probability", "release"}) == 2
        else each
        for each in given
    ]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError("a mixture that is not a list of (probability, release) pairs")
    chances = np.array([_finite("probability", chance) for chance, _ in pairs])
    if abs(chances.sum() - 1) > _NUDGE or chances.min() < -_NUDGE:
        raise ValueError(f"a mixture whose probabilities {chances.tolist()} are no distribution")
    total = chances[chances > 0].sum()
    return tuple(
        Draw(float(chance / total), checked_release(stage, release))
        for chance, (_, release) in zip(chances, pairs, strict=True)
        if chance > 0
    )


def _vector(stage: Stage, what: str, given: Any) -> Floats:
    try:
        vector = np.array(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{what} that is not a list of numbers: {given!r:.80}") from None
    if vector.shape != stage.weights.shape:
        size = f"length {len(vector)}" if vector.ndim == 1 else f"shape {vector.shape}"
        raise ValueError(f"{what} of the wrong {size}, for {len(stage.weights)} sensors")
    if not np.isfinite(vector).all():
        raise ValueError(f"{what} that is not finite: it holds NaN or infinity")
    return vector


def _finite(what: str, given: Any) -> float:
    try:
        value = float(given)
    except (TypeError, ValueError):
        raise ValueError(f"{given!r:.80} as its {what}, which is not a number") from None
    if not math.isfinite(value):
        raise ValueError(f"{'NaN' if math.isnan(value) else value} as its {what}")
    return value
