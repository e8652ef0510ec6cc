"""Judging a claim about one stage against that stage's known value."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.restrictions import Constraint
from privgame.models.context.stage import Stage
from privgame.models.errors import InfeasibleError
from privgame.models.maxmin.results import Claim, Mixture, mean_release
from privgame.solvers.stage.registry import BUILT_IN
from privgame.solvers.stage.replies import best_reply, payoff_against


@dataclass(frozen=True)
class Fault:
    """`payoff` is what the claim earns or states. `false_claim` marks an untrue stated figure."""

    reason: str
    payoff: float | None = None
    false_claim: bool = False


def earned(stage: Stage, draws: Mixture) -> float:
    return stage.outcome(draws, stage.answer_to(mean_release(draws))).payoff(stage.price)


def judge(stage: Stage, claim: Claim, lower: float, upper: float, tolerance: float) -> Fault | None:
    """The first thing that is certainly wrong, when the stage's value lies in [lower, upper]."""
    draws = claim.draws
    payoff = earned(stage, draws) if draws else None
    if claim.upper_bound is not None and claim.upper_bound < lower - tolerance:
        reason = f"it bounds the value by {claim.upper_bound:.9g}, and {lower:.9g} can be had"
        return Fault(reason, claim.upper_bound if payoff is None else payoff, false_claim=True)
    if payoff is not None and payoff < lower - tolerance:
        play = "release" if claim.mixture is None else "mixture"
        boasts = claim.value is not None and claim.value > payoff + tolerance
        stated = f", and it states {claim.value:.9g}" if boasts else ""
        if claim.status == "optimal" and not boasts:
            boasts, stated = True, ", and it says that it is optimal"
        return Fault(
            f"its {play} earns {lower - payoff:.3g} less than the optimum{stated}", payoff, boasts
        )
    if claim.value is not None and not lower - tolerance <= claim.value <= upper + tolerance:
        return Fault(
            f"the value that it states is off by {claim.value - lower:+.3g}", claim.value, True
        )
    if claim.attack is None or stage.price <= 0:
        return None
    attack = np.asarray(claim.attack)
    if stage.mixed:
        return _equilibrium_attack(stage, attack, upper, tolerance)
    if payoff is None:
        return _lone_attack(stage, attack, lower, tolerance)
    missed = stage.outcome(draws, attack).payoff(stage.price) - payoff
    if missed > tolerance:
        return Fault(
            f"its attack is no best answer to its release: it concedes {missed:.3g}",
            payoff + missed,
        )
    return None


def _equilibrium_attack(
    stage: Stage, attack: Floats, upper: float, tolerance: float
) -> Fault | None:
    release, _ = best_reply(stage, attack)
    conceded = payoff_against(stage, attack, release)
    if conceded <= upper + tolerance:
        return None
    return Fault(
        f"its attack is no equilibrium strategy: a reply earns {conceded - upper:.3g} more",
        conceded,
    )


def _lone_attack(stage: Stage, attack: Floats, lower: float, tolerance: float) -> Fault | None:
    """Optimal releases tie, so an attack stated alone need only be a best answer to one of them."""
    solved = BUILT_IN["highs"].solve(stage, tolerance / 10)
    missed = stage.outcome(solved.draws, attack).payoff(stage.price) - solved.value
    if missed <= tolerance:
        return None

    def answered(model: Any) -> Any:
        taken = sum(y * z for y, z in zip(attack.tolist(), model.signal.values(), strict=True))
        return model.leak <= taken + tolerance / stage.price

    narrowed = stage.replace(constraints=[Constraint("the attack is a best answer", answered)])
    try:
        best = BUILT_IN["pyomo-dual"].solve(narrowed, tolerance / 10).upper_bound
    except InfeasibleError:
        best = None
    if best is not None and best >= lower - tolerance:
        return None
    return Fault("its attack is a best answer to no optimal release", solved.value + missed)
