"""Reading what a formula or a solver says about a stage. A ValueError says what is wrong."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from privgame.models.maxmin.results import Claim, Draw, Mixture
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.solvers.stage.plays import NUDGE
from privgame.solvers.stage.problem import problem_of

_PARTS = ("release", "value", "attack", "mixture", "upper_bound", "status")
_OVER_STATES = ("releases", "values", "prices")


def _as_claim(stage: BaseStage, reply: Any) -> Claim:
    """A bare release, or anything with a claim's parts as keys or as attributes."""
    if reply is None:
        raise ValueError("None, and not a release")
    if isinstance(reply, Claim):
        for name in (name for name in _OVER_STATES if getattr(reply, name) is not None):
            raise ValueError(f"a claim with {name}, which only a whole game has")
    parts: dict[str, Any]
    if isinstance(reply, StageResult):
        sense, mixed = reply.stage.sense, reply.stage.mixed
        parts = {"mixture": reply.draws} if mixed else {"release": reply.draws[0].release}
        parts |= {"value": reply.value, "attack": reply.attack, "status": reply.status}
        parts["upper_bound"] = None if reply.bound is None else sense * reply.bound
    elif isinstance(reply, Mapping):
        parts = {name: reply[name] for name in _PARTS if name in reply}
        if reply.keys() & set(stage.names[0]):
            parts = {"release": reply}
    elif hasattr(reply, "release") or hasattr(reply, "mixture"):
        parts = {name: getattr(reply, name, None) for name in _PARTS}
    else:
        parts = {"release": reply}
    if all(parts.get(name) is None for name in _PARTS[:-1]):
        raise ValueError(f"a claim with none of {', '.join(_PARTS[:-1])}")
    return Claim(**parts)


def checked_claim(stage: BaseStage, reply: Any) -> Claim:
    """With each part well formed and feasible. Any part may be missing."""
    claim, problem = _as_claim(stage, reply), problem_of(stage)
    no_bound = claim.upper_bound is None or claim.upper_bound == math.inf
    return Claim(
        release=None if claim.release is None else problem.checked_action(claim.release),
        value=None if claim.value is None else _finite("value", claim.value),
        attack=None if claim.attack is None else problem.checked_attack(claim.attack),
        mixture=None if claim.mixture is None else checked_mixture(stage, claim.mixture),
        upper_bound=None if no_bound else _finite("upper bound", claim.upper_bound),
        status=None if claim.status is None else str(claim.status),
    )


def checked_mixture(stage: BaseStage, given: Any) -> Mixture:
    pairs = [
        (each["probability"], each["release"])
        if isinstance(each, Mapping) and len(each.keys() & {"probability", "release"}) == 2
        else each
        for each in given
    ]
    if any(len(pair) != 2 for pair in pairs):
        raise ValueError("a mixture that is not a list of (probability, release) pairs")
    chances = np.array([_finite("probability", chance) for chance, _ in pairs])
    if abs(chances.sum() - 1) > NUDGE or chances.min() < -NUDGE:
        raise ValueError(f"a mixture whose probabilities {chances.tolist()} are no distribution")
    total = chances[chances > 0].sum()
    return tuple(
        Draw(float(chance / total), problem_of(stage).checked_action(release))
        for chance, (_, release) in zip(chances, pairs, strict=True)
        if chance > 0
    )


def _finite(what: str, given: Any) -> float:
    try:
        value = float(given)
    except (TypeError, ValueError):
        raise ValueError(f"{given!r:.80} as its {what}, which is not a number") from None
    if not math.isfinite(value):
        raise ValueError(f"{'NaN' if math.isnan(value) else value} as its {what}")
    return value
