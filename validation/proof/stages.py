"""Proving the answer to a single stage, declared or of the context game."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import flint
from flint import arb

from privgame.models.context.results import StageResult
from privgame.models.context.statements import ContextStageStatement
from privgame.models.maxmin.declared import DeclaredResult
from privgame.models.maxmin.results import Status
from privgame.models.maxmin.statements import StageStatement
from privgame.validation.proof.context_stage import ExactStage, unprovable
from privgame.validation.proof.findings import (
    AGREEMENT,
    OPTIMALITY,
    FileClaim,
    Findings,
    Proof,
    sides,
)
from privgame.validation.proof.forms import ExactBilinear, ExactForm
from privgame.validation.proof.intervals import BITS, above, dot, exact, total
from privgame.validation.proof.plays import LOOSENED, IllegalActionError, judge

_CLAIMS = set(FileClaim) - {FileClaim.CHANCES, FileClaim.PRICES}


class _Found(NamedTuple):
    """As in `Judged`. `unit` is the size of the payoff, or 1 if that is less."""

    earned: arb
    answered: arb
    most: arb | None
    unit: float = 1.0


def prove(statement: StageStatement | ContextStageStatement) -> Proof:
    findings = Findings(_CLAIMS, statement.user, statement.result.gap)
    with flint.ctx.workprec(BITS):
        try:
            if isinstance(statement, StageStatement):
                result, found = statement.result, _declared(statement, findings)
                _check(findings, result, result.stage.sense, result.bound, found)
            else:
                bound = statement.result.upper_bound
                _check(findings, statement.result, 1, bound, _of_context(statement))
        except IllegalActionError as error:
            findings.check(error.claim, [str(error)])
    return findings.proof()


def _declared(statement: StageStatement, findings: Findings) -> _Found:
    result, stage = statement.result, statement.result.stage
    form, prices = ExactForm.of(stage.form), exact(stage.prices or [0.0] * len(stage.moves))
    found = judge(form, prices, result.draws, result.attack, stage.mixed, statement.tree)
    if found.loosened:
        findings.remark(LOOSENED)
    return _Found(found.earned, found.answered, found.most, min(_size(form, form.at(prices)), 1.0))


def _of_context(statement: ContextStageStatement) -> _Found:
    result, tree = statement.result, statement.tree
    for fault in unprovable(result.stage.extensions):
        raise IllegalActionError(FileClaim.FIGURES, fault)
    stage, price = ExactStage(result.stage), arb(max(result.stage.price, 0.0))
    for fault in stage.play_faults(result.draws, statement.witnesses):
        raise IllegalActionError(FileClaim.ACTIONS, fault)
    if illegal := stage.attack_fault(result.attack):
        raise IllegalActionError(FileClaim.ATTACKS, f"the attack {illegal}")
    unattacked, gains = stage.facing(result.draws, price)
    most = None if tree is None else stage.most_by_tree(tree, price, result.attack)
    answered = unattacked - dot(gains, exact(result.attack))
    return _Found(stage.earned(result.draws, price), answered, most)


def _check(
    findings: Findings,
    result: DeclaredResult | StageResult,
    sense: int,
    bound: float | None,
    found: _Found,
) -> None:
    """`found` is for a user who maximises, and the result is in its objective's own `sense`."""
    findings.check(FileClaim.ACTIONS, ())
    earning, unbeaten = sides(sense)
    value, unit = sense * result.value, found.unit
    rounding = min(AGREEMENT * (unit + abs(value)), OPTIMALITY + 1e-13 * abs(value))

    def unless(miss: arb, fault: str, shown: arb) -> Iterator[str]:
        if not miss <= rounding:
            yield fault.format(float(sense * shown) if shown.is_finite() else math.nan)

    fault = f"value is stated as {result.value:.12g}, and the action is shown to earn {{:.12g}}"
    findings.check(earning, unless(abs(value - found.earned), fault, found.earned))
    if bound is None:
        findings.leave(unbeaten, "The result states no bound, so it is not claimed to be optimal.")
    else:
        most = found.earned if found.most is None else found.most.max(found.earned)
        shown = "only {:.12g}" if most.is_finite() else "none"
        fault = f"the bound is stated as {bound:.12g}, and the certificate shows {shown}"
        findings.check(unbeaten, unless(most - sense * bound, fault, most))
        if found.most is None:
            findings.leave(unbeaten, "The bound rests on the solver: there is no certificate.")
    excess = math.inf if found.most is None else above(found.most - value)
    findings.measure(above(value - found.earned), excess, unit)

    if not result.stage.mixed:
        fault = "the adversary's action is no best answer: the user earns {:.12g} against it"
        findings.check(
            FileClaim.ATTACKS, unless(found.answered - found.earned, fault, found.answered)
        )
    elif findings.holds(unbeaten):
        findings.check(FileClaim.ATTACKS, ())
    unfounded = bound is None and result.status is not Status.FEASIBLE
    findings.check(FileClaim.FIGURES, [f"status: it is {result.status}, with no bound"] * unfounded)


def _size(form: ExactForm, payoff: ExactBilinear) -> float:
    """About the most that the payoff can be, so that small units get a small margin."""
    x, y = (
        [max(-low, high) for low, high in zip(each.lower, each.upper, strict=True)]
        for each in (form.user, form.adversary)
    )
    terms = [a * x[i] for i, a in payoff.x] + [a * y[j] for j, a in payoff.y]
    terms += [payoff.constant, *(a * x[i] * y[j] for i, j, a in payoff.xy)]
    return above(total(map(abs, terms)) + sum(curve.weight for curve in form.curves))
