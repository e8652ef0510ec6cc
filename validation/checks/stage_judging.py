"""Judging every part of a claim about one stage against its known value.

Payoffs here are those of the standard form, which the user maximises. Only what a `Fault` reports
is in the sense of the stage's own objective. A `tolerance` is in the payoff's units.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from privgame.models.checks import Floats
from privgame.models.maxmin.declared import DeclaredStage
from privgame.models.maxmin.form import Bilinear
from privgame.models.maxmin.results import Claim, Draw, Mixture, mean_release
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.solvers.stage.claims import checked_claim
from privgame.solvers.stage.problem import problem_of
from privgame.validation.checks.reference import most_against, reference_for, second_opinion
from privgame.validation.checks.trials import (
    PARTS,
    Failure,
    Trial,
    judging_scale,
)


@dataclass(frozen=True)
class Fault:
    """`payoff` is what the claim earns or states. `false_claim` marks an untrue stated figure.

    `solved` is the optimum that it was held to, where that is not the stage's own.
    """

    reason: str
    payoff: float | None = None
    false_claim: bool = False
    solved: StageResult | None = None


def stage_trial(
    stage: BaseStage, reply: object, tolerance: float, built_in_on_trial: bool = False
) -> Trial:
    """Solve the stage that a reply is about, and judge it to a share of the payoff's scale.

    Before a fault stands, a second solver gets its chance to raise the optimum, so that a true
    value is never refuted by one program alone.
    """
    claim = _read(stage, reply)
    # A mixture is a claim about the game in which the user may randomise, if that is another game.
    if getattr(claim, "mixture", None) and getattr(stage, "adversary", None) != "offline":
        stage = stage if stage.mixed else stage.replace(mixed=True)
    gap = min(1e-8, tolerance / 10)
    solved = reference_for(stage, built_in_on_trial).solve(stage, gap)
    problem = problem_of(stage)
    near = problem.scale_near(mean_release(solved.draws), solved.attack)
    scale = judging_scale(problem.scale(solved.value), solved.value, near)
    if isinstance(claim, Failure):
        return Trial(stage, solved, scale, solved.value, reason=claim.reason)
    allowed, equilibrium = tolerance * scale, not isinstance(reply, StageResult)
    fault = judge(stage, claim, *bounds_of(solved), allowed, equilibrium)
    if fault and (other := second_opinion(stage, solved.solver)):
        second = other.solve(stage, gap)
        if stage.sense * (second.value - solved.value) > gap * scale:
            solved, fault = second, judge(stage, claim, *bounds_of(second), allowed, equilibrium)
    if fault is None:
        return Trial(stage, solved, scale, solved.value, solved.value)
    solved, draws = fault.solved or solved, (Claim(claim.release) if fault.solved else claim).draws
    release = mean_release(draws) if draws else None
    return Trial(stage, solved, scale, solved.value, fault.payoff, fault.reason, release=release)


def _read(stage: BaseStage, reply: object) -> Claim | Failure:
    if isinstance(reply, Failure):
        return reply
    user, adversary = stage.names
    if isinstance(reply, Mapping):
        if reply.keys() & set(user) or not reply.keys() & PARTS:
            reply = Claim(reply)
        elif reply.keys() <= PARTS:
            reply = Claim(**reply)
        else:
            return Failure(f"it returned the keys {[*reply]!r:.100}, and not all are a claim's")
    # A table of the user's variables that names the adversary's too states both actions.
    if isinstance(reply, Claim) and reply.attack is None and isinstance(reply.release, Mapping):
        reply = replace(
            reply, attack=reply.release if reply.release.keys() & {*adversary} else None
        )
    try:
        return checked_claim(stage, reply)
    except (TypeError, ValueError, OverflowError) as error:
        return Failure(f"it returned {error}")


def bounds_of(solved: StageResult) -> tuple[float, float]:
    """What the stage's value lies between."""
    lower = solved.value * solved.stage.sense
    return lower, lower + (np.inf if solved.gap is None else solved.gap)


def earned(stage: BaseStage, draws: Mixture, attack: Floats | None = None) -> float:
    """Against one attack, or against the best answer. Only a mixed stage hides the draw."""
    if attack is None and len(draws) > 1 and not stage.mixed:
        return sum(chance * earned(stage, (Draw(1.0, each),)) for chance, each in draws)
    problem = problem_of(stage)
    return problem.mixed_value(draws) if attack is None else problem.earned(draws, attack)


def judge(
    stage: BaseStage,
    claim: Claim,
    lower: float,
    upper: float,
    tolerance: float,
    equilibrium: bool = False,
) -> Fault | None:
    """The first thing that is certainly wrong, when the stage's value lies in [lower, upper].

    With `equilibrium`, an attack must be part of a saddle point wherever the stage has one.
    """
    sense, draws = stage.sense, claim.draws
    payoff = earned(stage, draws) if draws else None
    if payoff is not None:
        lower, upper = max(lower, payoff), max(upper, payoff)
    value = None if claim.value is None else sense * claim.value
    if (bound := claim.upper_bound) is not None and bound < lower - tolerance:
        reason = f"it bounds the value by {sense * bound:.9g}, and {sense * lower:.9g} can be had"
        return Fault(reason, sense * (bound if payoff is None else payoff), false_claim=True)
    if payoff is not None and payoff < lower - tolerance:
        play = "action" if "declared" in stage.extensions else "release"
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
        reason = f"it states {claim.value:.9g}, which its play does not earn"
        return Fault(reason, claim.value, false_claim=True)
    if claim.release is not None and claim.mixture is not None:
        pure = stage.replace(mixed=False)
        solved = reference_for(pure).solve(pure, tolerance / 10, absolute=True)
        if fault := judge(pure, Claim(claim.release), *bounds_of(solved), tolerance):
            return replace(fault, solved=solved)
    return attack_fault(stage, claim, lower, upper, tolerance, equilibrium)


def attack_fault(
    stage: BaseStage, claim: Claim, lower: float, upper: float, tolerance: float, equilibrium: bool
) -> Fault | None:
    if claim.attack is None:
        return None
    sense, attack = stage.sense, np.asarray(claim.attack)
    payoff = earned(stage, claim.draws) if claim.draws else None
    if stage.mixed or (equilibrium and _has_saddle_point(stage)):
        reply = most_against(stage, attack, tolerance / 10)
        conceded = earned(stage, (Draw(1.0, reply),), attack)
        # A play and an attack prove each other, whatever the reference says.
        held_to = upper if payoff is None else min(upper, payoff + tolerance)
        if conceded <= held_to + tolerance:
            return None
        reason = f"its attack is no equilibrium strategy: a reply gains {conceded - lower:.3g}"
        return Fault(reason, sense * conceded)
    if payoff is None:
        return _lone_attack(stage, attack, lower, tolerance)
    if (conceded := earned(stage, claim.draws, attack)) <= payoff + tolerance:
        return None
    reason = f"its attack is no best answer to its release: it concedes {conceded - payoff:.3g}"
    return Fault(reason, sense * conceded)


def _has_saddle_point(stage: BaseStage) -> bool:
    """The paper's stage counts as having none, so that its rule does not turn on its threshold."""
    if "declared" not in stage.extensions:
        return False
    form = problem_of(stage).form
    return not (len(form.nonconcave) or form.user.integer.any())


def _lone_attack(stage: BaseStage, attack: Floats, lower: float, tolerance: float) -> Fault | None:
    """Optimal releases tie, so an attack stated alone need only be a best answer to one of them.

    Charge each release what the attack concedes to it. The value stays the same only if some
    optimal release is charged nothing, and the charged game is a standard form too.
    """
    draws = reference_for(stage).solve(stage, tolerance / 10, absolute=True).draws
    if (conceded := earned(stage, draws, attack)) <= earned(stage, draws) + tolerance:
        return None
    problem = problem_of(stage)
    payoff = problem.payoff
    if not problem.form.attacked.any():  # Otherwise the best answer is as good as unique.
        fixed = Bilinear.of(payoff.xy.shape, *payoff.against(attack))
        base = Bilinear.total((payoff, fixed), (2.0, -1.0))
        charged = DeclaredStage(replace(problem.form, base=base, priced=()))
        solved = reference_for(charged).solve(charged, tolerance / 10, absolute=True)
        if bounds_of(solved)[1] >= lower - 2 * tolerance:
            return None
    return Fault("its attack is a best answer to no optimal release", stage.sense * conceded)
