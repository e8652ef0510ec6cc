"""Proving an answer to a declared stage. Inside this module the user always maximises."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import flint
from flint import arb

from privgame.models.checks import Floats
from privgame.models.maxmin.certificate import Tree
from privgame.models.maxmin.results import Mixture, Status
from privgame.models.maxmin.statements import StageStatement
from privgame.validation.proof.findings import AGREEMENT, Claim, Findings, Proof, sides
from privgame.validation.proof.forms import ExactBilinear, ExactForm, Play
from privgame.validation.proof.intervals import (
    BITS,
    Vector,
    above,
    dot,
    exact,
    largest,
    normalised,
    total,
)

_CLAIMS = set(Claim) - {Claim.CHANCES, Claim.PRICES}


class IllegalActionError(Exception):
    def __init__(self, claim: Claim, fault: str) -> None:
        super().__init__(fault)
        self.claim = claim


class Judged(NamedTuple):
    """The play earns at least `earned`, and `answered` against the stated attack.

    No play earns more than `most`, when the adversary chooses among `attacks`.
    """

    earned: arb
    answered: arb
    most: arb | None
    form: ExactForm
    points: list[Vector]
    attacks: list[Vector]


def judge(
    form: ExactForm,
    prices: Sequence[arb],
    draws: Mixture,
    attack: Floats,
    mixed: bool,
    tree: Tree | None,
) -> Judged:
    """Both players' actions are first moved into their sets exactly."""
    guess = attack.tolist()
    if (answer := form.adversary.near(guess)) is None and form.adversary.inside(guess) is None:
        form = form.with_adversary(form.adversary.widened(guess))  # Rounding has left it empty.
        answer = form.adversary.near(guess)
    if answer is None:
        fault = f"the adversary's action is infeasible: {form.adversary.complaint(guess)}"
        raise IllegalActionError(Claim.ATTACKS, fault)
    chances = distribution([draw.probability for draw in draws], Claim.ACTIONS)
    if len(draws) > 1 and not mixed:
        raise IllegalActionError(Claim.ACTIONS, "the action is drawn, and the stage is not mixed")
    stated = [exact(draw.release) for draw in draws]
    allowed = [_allowed(form, draw.release.tolist()) for draw in draws]
    payoff = form.at(prices)

    def outcome(play: Play) -> tuple[arb, arb]:
        constant, pressure = form.facing(payoff, play)
        worst = form.adversary.most([-each for each in pressure], guess)
        return constant - worst, constant + dot(pressure, answer)

    versions = [stated] if allowed == stated else [stated, allowed]
    outcomes = [outcome(list(zip(chances, each, strict=True))) for each in versions]
    most, attacks = (
        (None, []) if tree is None else form.most(payoff, tree, answer if mixed else None)
    )
    earned = -largest(-least for least, _ in outcomes)
    return Judged(earned, outcomes[0][1], most, form, allowed, attacks)


def distribution(chances: list[float], claim: Claim) -> Vector:
    if not (chances and min(chances) >= 0 and abs(math.fsum(chances) - 1) <= AGREEMENT):
        raise IllegalActionError(claim, f"the probabilities {chances!r:.200} are no distribution")
    return normalised(chances)


def _allowed(form: ExactForm, point: list[float]) -> Vector:
    moved = form.user.near(point)
    moved = form.user.widened(point).near(point) if moved is None else moved
    if moved is None:
        fault = f"the user's action is infeasible: {form.user.complaint(point)}"
        raise IllegalActionError(Claim.ACTIONS, fault)
    return moved


def prove(statement: StageStatement) -> Proof:
    findings = Findings(_CLAIMS, statement.user, statement.result.gap)
    with flint.ctx.workprec(BITS):
        try:
            _check(statement, findings)
        except IllegalActionError as error:
            findings.check(error.claim, [str(error)])
    return findings.proof()


def _check(statement: StageStatement, findings: Findings) -> None:
    result, stage = statement.result, statement.result.stage
    form, prices = ExactForm.of(stage.form), exact(stage.prices or [0.0] * len(stage.moves))
    found = judge(form, prices, result.draws, result.attack, stage.mixed, statement.tree)
    findings.check(Claim.ACTIONS, ())
    earning, unbeaten = sides(stage.sense)
    value, unit = stage.sense * result.value, min(_size(form, form.at(prices)), 1.0)
    rounding = AGREEMENT * (unit + abs(value))

    def unless(miss: arb, fault: str, shown: arb) -> Iterator[str]:
        if not miss <= rounding:
            yield fault.format(float(stage.sense * shown) if shown.is_finite() else math.nan)

    fault = f"value is stated as {result.value:.12g}, and the action is shown to earn {{:.12g}}"
    findings.check(earning, unless(abs(value - found.earned), fault, found.earned))
    if result.bound is None:
        findings.leave(unbeaten, "The result states no bound, so it is not claimed to be optimal.")
    else:
        most = found.earned if found.most is None else found.most.max(found.earned)
        fault = f"the bound is stated as {result.bound:.12g}, and nothing past {{:.12g}} is shown"
        findings.check(unbeaten, unless(most - stage.sense * result.bound, fault, most))
        if found.most is None:
            findings.leave(unbeaten, "The bound rests on the solver: there is no certificate.")
    excess = math.inf if found.most is None else above(found.most - value)
    findings.measure(above(value - found.earned), excess, max(unit, abs(value)))

    if not stage.mixed:
        fault = "the adversary's action is no best answer: the user earns {:.12g} against it"
        findings.check(Claim.ATTACKS, unless(found.answered - found.earned, fault, found.answered))
    elif findings.holds(unbeaten):
        findings.check(Claim.ATTACKS, ())
    unfounded = result.bound is None and result.status is not Status.FEASIBLE
    findings.check(Claim.FIGURES, [f"status: it is {result.status}, with no bound"] * unfounded)


def _size(form: ExactForm, payoff: ExactBilinear) -> float:
    """About the most that the payoff can be, so that small units get a small allowance."""
    x, y = (
        [max(-low, high) for low, high in zip(each.lower, each.upper, strict=True)]
        for each in (form.user, form.adversary)
    )
    terms = [a * x[i] for i, a in payoff.x] + [a * y[j] for j, a in payoff.y]
    terms += [payoff.constant, *(a * x[i] * y[j] for i, j, a in payoff.xy)]
    return above(total(map(abs, terms)) + sum(curve.weight for curve in form.curves))
