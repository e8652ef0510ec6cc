"""Judging every part of a claim about one stage against its known value.

Payoffs here are those of the standard form, which the user maximises. Only what a `Fault` reports
is in the sense of the stage's own objective. A `tolerance` is in the payoff's units.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from privgame.models.checks import Floats
from privgame.models.errors import InputError
from privgame.models.maxmin.declared import DeclaredStage
from privgame.models.maxmin.form import Bilinear
from privgame.models.maxmin.results import Claim, Draw, Mixture, mean_release
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.solvers.stage.claims import checked_claim
from privgame.solvers.stage.problem import problem_of
from privgame.solvers.stage.registry import BUILT_IN
from privgame.validation.checks.reference import most_against, reference_for
from privgame.validation.checks.trials import PARTS, Fault, Trial, judging_scale, loses


def stage_trial(
    stage: BaseStage, reply: object, tolerance: float, built_in_on_trial: bool = False
) -> Trial:
    """Solve the stage that a reply is about, and judge it to a share of the payoff's scale.

    Before a fault stands, a second solver gets its chance to raise the optimum, so that a true
    value is never refuted by one program alone.
    """
    claim = _read(stage, reply)
    if isinstance(claim, Claim) and claim.mixture and not stage.mixed:
        with suppress(InputError):  # Against an offline adversary, mixing makes no other game.
            stage = stage.replace(mixed=True)
    gap, problem, highs = min(1e-8, tolerance / 10), problem_of(stage), BUILT_IN["highs"]
    solved = reference_for(stage, built_in_on_trial).solve(stage, gap)
    near = problem.scale_near(mean_release(solved.draws), solved.attack)
    scale = judging_scale(problem.scale(solved.value), solved.value, near)
    if isinstance(claim, Fault):
        return Trial(stage, solved, scale, solved.value, reason=claim.reason)
    allowed, equilibrium = tolerance * scale, not isinstance(reply, StageResult)
    fault = judge(stage, claim, *_bounds(solved), allowed, equilibrium)
    if fault and solved.solver != highs.name and not highs.declines(stage):
        second = highs.solve(stage, gap)
        if stage.sense * (second.value - solved.value) > gap * scale:
            solved, fault = second, judge(stage, claim, *_bounds(second), allowed, equilibrium)
    if fault is None:
        return Trial(stage, solved, scale, solved.value, solved.value)
    solved, draws = fault.solved or solved, (Claim(claim.release) if fault.solved else claim).draws
    release = mean_release(draws) if draws else None
    return Trial(stage, solved, scale, solved.value, fault.claimed, fault.reason, release=release)


def _read(stage: BaseStage, reply: object) -> Claim | Fault:
    user, adversary = stage.names
    if isinstance(reply, Mapping):
        if reply.keys() & user or not reply.keys() & PARTS:
            reply = Claim(reply)
        elif reply.keys() - PARTS:
            return Fault(f"it returned the keys {[*reply]!r:.100}, and not all are a claim's")
        else:
            reply = Claim(**reply)
    match reply:
        case Fault():
            return reply
        # A table of the user's variables that names the adversary's too states both actions.
        case Claim(release=Mapping() as table, attack=None) if table.keys() & adversary:
            reply = replace(reply, attack=table)
    try:
        return checked_claim(stage, reply)
    except (TypeError, ValueError, OverflowError) as error:
        return Fault(f"it returned {error}")


def _bounds(solved: StageResult) -> tuple[float, float]:
    """What the stage's value lies between."""
    lower = solved.value * solved.stage.sense
    return lower, lower + (np.inf if solved.gap is None else solved.gap)


def _solved(stage: BaseStage, tolerance: float) -> StageResult:
    return reference_for(stage).solve(stage, tolerance / 10, absolute=True)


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
        play, boast = stage.action_name if claim.mixture is None else "mixture", ""
        if value is not None and value > payoff + tolerance:
            boast = f", and it states {claim.value:.9g}"
        elif claim.status == "optimal":
            boast = ", and it says that it is optimal"
        reason = f"its {play} {loses(sense, lower - payoff)}{boast}"
        return Fault(reason, sense * payoff, false_claim=bool(boast))
    if value is not None and not lower - tolerance <= value <= upper + tolerance:
        reason = f"the value that it states is off by {sense * (value - lower):+.3g}"
        return Fault(reason, claim.value, false_claim=True)
    if value is not None and payoff is not None and value > payoff + 2 * tolerance:
        reason = f"it states {claim.value:.9g}, which its play does not earn"
        return Fault(reason, claim.value, false_claim=True)
    if claim.release is not None and claim.mixture is not None:
        solved = _solved(stage.replace(mixed=False), tolerance)
        if fault := judge(solved.stage, Claim(claim.release), *_bounds(solved), tolerance):
            return replace(fault, solved=solved)
    return attack_fault(stage, claim, lower, upper, tolerance, equilibrium)


def attack_fault(
    stage: BaseStage, claim: Claim, lower: float, upper: float, tolerance: float, equilibrium: bool
) -> Fault | None:
    if claim.attack is None:
        return None
    sense, attack = stage.sense, np.asarray(claim.attack)
    payoff = earned(stage, claim.draws) if claim.draws else None
    if stage.mixed or (equilibrium and problem_of(stage).has_saddle_point):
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


def _lone_attack(stage: BaseStage, attack: Floats, lower: float, tolerance: float) -> Fault | None:
    """Optimal releases tie, so an attack stated alone need only be a best answer to one of them.

    Charge each release what the attack concedes to it. The value stays the same only if some
    optimal release is charged nothing, and the charged game is a standard form too.
    """
    draws = _solved(stage, tolerance).draws
    if (conceded := earned(stage, draws, attack)) <= earned(stage, draws) + tolerance:
        return None
    problem = problem_of(stage)
    payoff = problem.payoff
    if not problem.form.attacked.any():  # Otherwise the best answer is as good as unique.
        fixed = Bilinear.of(payoff.xy.shape, *payoff.against(attack))
        base = Bilinear.total((payoff, fixed), (2.0, -1.0))
        charged = DeclaredStage(replace(problem.form, base=base, priced=()))
        if _bounds(_solved(charged, tolerance))[1] >= lower - 2 * tolerance:
            return None
    return Fault("its attack is a best answer to no optimal release", stage.sense * conceded)
