"""Reading what a formula or a solver says about a stage. A ValueError says what is wrong."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from privgame.models.checks import Floats, real
from privgame.models.maxmin.results import Claim, Draw, Mixture
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.solvers.stage.problem import NUDGE, problem_of

_PARTS = ("release", "value", "attack", "mixture", "upper_bound", "status")
_OVER_STATES = ("releases", "values", "prices")


def checked_claim(stage: BaseStage, reply: Any) -> Claim:
    """With each part well formed and feasible. Any part may be missing."""
    problem = problem_of(stage)
    parts = {name: part for name, part in _parts(stage, reply).items() if part is not None}
    if parts.keys() <= {"status"}:
        raise ValueError(f"a claim with none of {', '.join(_PARTS[:-1])}")
    checks: dict[str, Callable[[Any], Any]] = {
        "release": problem.checked_action,
        "value": partial(_finite, "value"),
        "attack": problem.checked_attack,
        "mixture": lambda given: checked_mixture(given, problem.checked_action),
        "upper_bound": lambda given: None if given == math.inf else _finite("upper bound", given),
        "status": str,
    }
    return Claim(**{name: checks[name](part) for name, part in parts.items()})


def checked_mixture(given: Any, checked_action: Callable[[Any], Floats]) -> Mixture:
    pairs = [
        (each["probability"], each["release"])
        if isinstance(each, Mapping) and each.keys() >= {"probability", "release"}
        else each
        for each in given
    ]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError("a mixture that is not a list of (probability, release) pairs")
    chances = [_finite("probability", chance) for chance, _ in pairs]
    if abs(sum(chances) - 1) > NUDGE or min(chances) < -NUDGE:
        raise ValueError(f"a mixture whose probabilities {chances} are no distribution")
    total = sum(chance for chance in chances if chance > 0)
    return tuple(
        Draw(chance / total, checked_action(action))
        for chance, (_, action) in zip(chances, pairs, strict=True)
        if chance > 0
    )


def _parts(stage: BaseStage, reply: Any) -> dict[str, Any]:
    """From a bare release, or anything with a claim's parts as keys or as attributes."""
    if reply is None:
        raise ValueError("None, and not a release")
    if isinstance(reply, Mapping) and reply.keys().isdisjoint(stage.names[0]):
        return {name: reply.get(name) for name in _PARTS}
    if not (hasattr(reply, "release") or hasattr(reply, "mixture")):
        return {"release": reply}
    parts = {name: getattr(reply, name, None) for name in _PARTS}
    if isinstance(reply, Claim):
        for name in (name for name in _OVER_STATES if getattr(reply, name) is not None):
            raise ValueError(f"a claim with {name}, which only a whole game has")
    elif isinstance(reply, StageResult):  # A claim's bound is on the standard form's value.
        parts["upper_bound"] = reply.bound and reply.stage.sense * reply.bound
        parts["mixture"] = parts["mixture"] and reply.draws
    return parts


def _finite(what: str, given: Any) -> float:
    try:
        value = float(real(given))
    except (TypeError, ValueError):
        raise ValueError(f"{given!r:.80} as its {what}, which is not a number") from None
    if not math.isfinite(value):
        raise ValueError(f"{'NaN' if math.isnan(value) else value} as its {what}")
    return value
