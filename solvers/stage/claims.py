"""Reading what a formula or a solver says about a stage. A ValueError says what is wrong."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from privgame.models.checks import Floats
from privgame.models.maxmin.declared import DeclaredResult, DeclaredStage
from privgame.models.maxmin.polytope import Polytope
from privgame.models.maxmin.results import Claim, Draw, Mixture
from privgame.models.wording import listing
from privgame.solvers.stage.feasibility import full_violation
from privgame.solvers.stage.problem import AnyStage, settled

# A release this close to a feasible one is taken to mean it: other solvers have tolerances too.
_NUDGE = 1e-7
_PARTS = ("release", "value", "attack", "mixture", "upper_bound", "status")
_OVER_STATES = ("releases", "values", "prices")


def _as_claim(stage: AnyStage, reply: Any) -> Claim:
    """A bare release, or anything with a claim's parts as keys or as attributes."""
    if reply is None:
        raise ValueError("None, and not a release")
    if isinstance(reply, Claim):
        for name in (name for name in _OVER_STATES if getattr(reply, name) is not None):
            raise ValueError(f"a claim with {name}, which only a whole game has")
    parts: dict[str, Any]
    if isinstance(reply, DeclaredResult):
        sense, mixed = reply.stage.sense, reply.stage.mixed
        parts = {"mixture": reply.draws} if mixed else {"release": reply.draws[0].release}
        parts |= {"value": reply.value, "attack": reply.attack, "status": reply.status}
        parts["upper_bound"] = None if reply.bound is None else sense * reply.bound
    elif isinstance(reply, Mapping):
        parts = {name: reply[name] for name in _PARTS if name in reply}
        if isinstance(stage, DeclaredStage) and reply.keys() & set(stage.form.user.names):
            parts = {"release": reply}
    elif hasattr(reply, "release") or hasattr(reply, "mixture"):
        parts = {name: getattr(reply, name, None) for name in _PARTS}
    else:
        parts = {"release": reply}
    if all(parts.get(name) is None for name in _PARTS[:-1]):
        raise ValueError(f"a claim with none of {', '.join(_PARTS[:-1])}")
    return Claim(**parts)


def checked_claim(stage: AnyStage, reply: Any) -> Claim:
    """With each part well formed and feasible. Any part may be missing."""
    claim = _as_claim(stage, reply)
    no_bound = claim.upper_bound is None or claim.upper_bound == math.inf
    return Claim(
        release=None if claim.release is None else checked_release(stage, claim.release),
        value=None if claim.value is None else _finite("value", claim.value),
        attack=None if claim.attack is None else checked_attack(stage, claim.attack),
        mixture=None if claim.mixture is None else checked_mixture(stage, claim.mixture),
        upper_bound=None if no_bound else _finite("upper bound", claim.upper_bound),
        status=None if claim.status is None else str(claim.status),
    )


def checked_release(stage: AnyStage, given: Any) -> Floats:
    """The feasible release that `given` means, or a ValueError that says what it is instead."""
    if isinstance(stage, DeclaredStage):
        return checked_point("action", given, stage.form.user, stage.form.adversary)
    release = _vector("a release", given, len(stage.weights), "sensors")
    moved = settled(stage, release)
    close = np.abs(moved - release).max() <= _NUDGE
    violation = full_violation(stage, moved if close else release)
    if violation:
        raise ValueError(f"an infeasible release: {violation}")
    return moved


def checked_attack(stage: AnyStage, given: Any) -> Floats:
    if isinstance(stage, DeclaredStage):
        return checked_point("attack", given, stage.form.adversary, stage.form.user)
    attack = _vector("an attack", given, len(stage.weights), "sensors")
    if attack.min() < -_NUDGE or attack.max() > 1 + _NUDGE:
        raise ValueError("an infeasible attack: an entry is outside [0, 1]")
    if (spent := stage.costs @ attack) > stage.power + _NUDGE * stage.costs.max():
        raise ValueError(
            f"an infeasible attack: it spends {spent:.8g} of the power {stage.power:g}"
        )
    return np.clip(attack, 0.0, 1.0)


def checked_mixture(stage: AnyStage, given: Any) -> Mixture:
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


def checked_point(what: str, given: Any, own: Polytope, others: Polytope) -> Floats:
    """A table by name may leave out fixed variables, and may hold the other player's too."""
    if isinstance(given, Mapping):
        if unknown := given.keys() - {*own.names, *others.names}:
            raise ValueError(
                f"an {what} with the unknown variables {listing(sorted(map(str, unknown)))}, where "
                f"that player's are {listing(own.names)}"
            )
        table = {each.name: each.lower for each in own.variables if each.lower == each.upper}
        table |= given
        if absent := [name for name in own.names if name not in table]:
            raise ValueError(f"an {what} without the variables {listing(absent)}")
        given = [table[name] for name in own.names]
    point = _vector(f"an {what}", given, len(own), "variables")
    if violation := own.violation(point, _NUDGE):
        raise ValueError(f"an infeasible {what}: {violation}")
    return own.rounded(point)


def _vector(what: str, given: Any, count: int, things: str) -> Floats:
    try:
        vector = np.array(given, dtype=np.float64)
    except (TypeError, ValueError):
        raise ValueError(f"{what} that is not a list of numbers: {given!r:.80}") from None
    if vector.shape != (count,):
        size = f"length {len(vector)}" if vector.ndim == 1 else f"shape {vector.shape}"
        raise ValueError(f"{what} of the wrong {size}, for {count} {things}")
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
