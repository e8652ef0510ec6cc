"""Judging every part of a claim about one stage, built in or declared, against its known value.

Payoffs here are those of the standard form, which the user maximises. Only what a `Fault` reports
is in the sense of a declared stage's own objective.
"""

from dataclasses import dataclass, replace

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.stage import Stage
from privgame.models.maxmin.declared import DeclaredStage
from privgame.models.maxmin.form import Bilinear
from privgame.models.maxmin.results import Claim, Draw, Mixture, mean_release
from privgame.solvers.stage.problem import AnyStage, problem_of, sense_of
from privgame.solvers.stage.registry import BUILT_IN
from privgame.solvers.stage.solver import AnyResult
from privgame.validation.checks.reference import most_against, reference_for


@dataclass(frozen=True)
class Fault:
    """`payoff` is what the claim earns or states. `false_claim` marks an untrue stated figure.

    `solved` is the optimum that it was held to, where that is not the stage's own.
    """

    reason: str
    payoff: float | None = None
    false_claim: bool = False
    solved: AnyResult | None = None


def bounds_of(solved: AnyResult) -> tuple[float, float]:
    """What the stage's value lies between."""
    lower = solved.value * sense_of(solved.stage)
    return lower, lower + (np.inf if solved.gap is None else solved.gap)


def judged_stage(stage: AnyStage, claim: Claim | None) -> AnyStage:
    """A mixture is a claim about the game in which the user may randomise."""
    offline = isinstance(stage, Stage) and stage.adversary == "offline"
    mixes = claim is not None and claim.mixture is not None and not offline
    return stage.replace(mixed=True) if mixes and not stage.mixed else stage


def earned(stage: AnyStage, draws: Mixture, attack: Floats | None = None) -> float:
    """Against one attack, or against the best answer. Only a mixed stage hides the draw."""
    if attack is None and len(draws) > 1 and not stage.mixed:
        return sum(chance * earned(stage, (Draw(1.0, each),)) for chance, each in draws)
    if isinstance(stage, Stage):
        attack = stage.answer_to(mean_release(draws)) if attack is None else attack
        return stage.outcome(draws, attack).payoff(max(stage.price, 0.0))
    problem = problem_of(stage)
    return problem.mixed_value(draws) if attack is None else problem.earned(draws, attack)


def judge(
    stage: AnyStage, claim: Claim, lower: float, upper: float, tolerance: float
) -> Fault | None:
    """The first thing that is certainly wrong, when the stage's value lies in [lower, upper]."""
    sense, draws = sense_of(stage), claim.draws
    payoff = earned(stage, draws) if draws else None
    if payoff is not None:
        lower, upper = max(lower, payoff), max(upper, payoff)
    value = None if claim.value is None else sense * claim.value
    if (bound := claim.upper_bound) is not None and bound < lower - tolerance:
        reason = f"it bounds the value by {sense * bound:.9g}, and {sense * lower:.9g} can be had"
        return Fault(reason, sense * (bound if payoff is None else payoff), false_claim=True)
    if payoff is not None and payoff < lower - tolerance:
        play = "release" if isinstance(stage, Stage) else "action"
        play = play if claim.mixture is None else "mixture"
        loses = (
            f"earns {lower - payoff:.3g} less" if sense > 0 else f"costs {lower - payoff:.3g} more"
        )
        boast = ""
        if value is not None and value > payoff + tolerance:
            boast = f", and it states {claim.value:.9g}"
        elif claim.status == "optimal":
            boast = ", and it says that it is optimal"
        return Fault(f"its {play} {loses} than the optimum{boast}", sense * payoff, bool(boast))
    if value is not None and not lower - tolerance <= value <= upper + tolerance:
        reason = f"the value that it states is off by {sense * (value - lower):+.3g}"
        return Fault(reason, claim.value, false_claim=True)
    if value is not None and payoff is not None and value > payoff + 2 * tolerance:
        return Fault(
            f"it states {claim.value:.9g}, which its play does not earn", claim.value, True
        )
    if claim.release is not None and claim.mixture is not None:
        pure = stage.replace(mixed=False)
        solved = reference_for(pure).solve(pure, tolerance / 10)
        if fault := judge(pure, Claim(claim.release), *bounds_of(solved), tolerance):
            return replace(fault, solved=solved)
    return attack_fault(stage, claim, lower, upper, tolerance)


def attack_fault(
    stage: AnyStage, claim: Claim, lower: float, upper: float, tolerance: float
) -> Fault | None:
    if claim.attack is None:
        return None
    sense, attack = sense_of(stage), np.asarray(claim.attack)
    payoff = earned(stage, claim.draws) if claim.draws else None
    if stage.mixed:
        conceded = earned(stage, (Draw(1.0, most_against(stage, attack)),), attack)
        # A mixture and an attack prove each other, whatever the reference says.
        held_to = upper if payoff is None else min(upper, payoff + tolerance)
        if conceded <= held_to + tolerance:
            return None
        reason = f"its attack is no equilibrium strategy: a reply earns {conceded - lower:.3g} more"
        return Fault(reason, sense * conceded)
    if payoff is None:
        return _lone_attack(stage, attack, lower, tolerance)
    if (conceded := earned(stage, claim.draws, attack)) <= payoff + tolerance:
        return None
    reason = f"its attack is no best answer to its release: it concedes {conceded - payoff:.3g}"
    return Fault(reason, sense * conceded)


def _lone_attack(stage: AnyStage, attack: Floats, lower: float, tolerance: float) -> Fault | None:
    """Optimal releases tie, so an attack stated alone need only be a best answer to one of them.

    Charge each release what the attack concedes to it. The value stays the same only if some
    optimal release is charged nothing, and the charged game is a standard form too.
    """
    draws = reference_for(stage).solve(stage, tolerance / 10).draws
    if (conceded := earned(stage, draws, attack)) <= earned(stage, draws) + tolerance:
        return None
    problem = problem_of(stage)
    payoff = problem.payoff
    fixed = Bilinear.of(payoff.xy.shape, *payoff.against(attack))
    charged = replace(problem.form, base=Bilinear.total((payoff, fixed), (2.0, -1.0)), priced=())
    if bounds_of(BUILT_IN["highs"].solve(DeclaredStage(charged), tolerance / 10))[1] >= (
        lower - 2 * tolerance
    ):
        return None
    return Fault("its attack is a best answer to no optimal release", sense_of(stage) * conceded)


def stage_trial(
    stage: AnyStage, claim: Claim | None, tolerance: float, built_in_on_trial: bool = False
) -> tuple[Fault | None, AnyResult]:
    """Solve the stage that a claim is about, and judge the claim.

    Before a fault stands, `highs` gets its chance to raise the optimum, so that a true value is
    never refuted by one program alone.
    """
    stage, gap = judged_stage(stage, claim), min(1e-8, tolerance / 10)
    reference = reference_for(stage, built_in_on_trial)
    solved = reference.solve(stage, gap)
    if claim is None:
        return None, solved
    fault = judge(stage, claim, *bounds_of(solved), tolerance)
    if fault and reference is not BUILT_IN["highs"]:
        second = BUILT_IN["highs"].solve(stage, gap)
        if second.value > solved.value + gap:
            solved, fault = second, judge(stage, claim, *bounds_of(second), tolerance)
    return fault, (fault and fault.solved) or solved
