"""Proving a policy of a stochastic game. Inside this module the user always maximises.

The argument is that of policies.py, state by state, and with a horizon step by step from the end.
It needs operators that are monotone and that contract, so the chances must be probabilities: for
the policy's own actions against any attack, and for any action against the certificate's attacks.

Rounding may take a chance a hair below 0. It then counts as 0, and what that could change is added
to the residual. Chances that sum to a hair above 1 weaken the contraction by as much.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import flint
from flint import arb

from privgame.models.maxmin.declared import DeclaredStage
from privgame.models.maxmin.dynamics import Arrays
from privgame.models.maxmin.results import Status
from privgame.models.maxmin.statements import GameStatement
from privgame.validation.proof.findings import (
    AGREEMENT,
    OPTIMALITY,
    FileClaim,
    Findings,
    Proof,
    allowed_error,
    beyond,
    sides,
)
from privgame.validation.proof.forms import ExactBilinear, ExactForm
from privgame.validation.proof.intervals import BITS, ONE, ZERO, above, dot, exact, largest, total
from privgame.validation.proof.plays import (
    LOOSENED,
    IllegalActionError,
    Judged,
    distribution,
    judge,
)

_CLAIMS = set(FileClaim) - {FileClaim.PRICES}
_ROUNDING = 2.0**-52


class _Found(NamedTuple):
    """One state at one step. `missed` is None where the attack is judged by the bound it gives.

    The negative chances sum to at least −`negative`, and all the chances to at most 1 + `over`.
    """

    earned: arb
    most: arb | None
    missed: arb | None
    negative: arb
    over: arb
    stake: arb
    """The largest size of what a move is worth."""


def prove(statement: GameStatement) -> Proof:
    findings = Findings(_CLAIMS, statement.user, statement.policy.error_bound)
    with flint.ctx.workprec(BITS):
        _Prover(statement, findings).run()
    return findings.proof()


class _Prover:
    """Lists run over the steps, and within each over the states that are in play."""

    def __init__(self, statement: GameStatement, findings: Findings) -> None:
        self.statement, self.findings = statement, findings
        self.policy, self.game = statement.policy, statement.policy.game
        self.values = [(self.game.sense * each).tolist() for each in self.policy.step_values]
        self.decisions = [(k, at) for k, each in enumerate(self.values) for at in range(len(each))]
        self._stages: dict[int, _Stage] = {}

    def run(self) -> None:
        findings, found = self.findings, []
        try:
            for step, values in enumerate(self.values):
                worth = self._worth(step)
                for entry in range(len(values)):
                    found.append(self._state(step, entry, worth))
        except IllegalActionError as error:
            findings.check(error.claim, [f"{self._name(len(found))}: {error}"])
            return
        findings.check(FileClaim.ACTIONS, ())
        findings.check(FileClaim.FIGURES, self._misstatements())
        if findings.check(FileClaim.CHANCES, self._improbable(found)):
            self._check_bounds(found)
            self._check_attacks(found)

    def _name(self, at: int) -> str:
        step, entry = self.decisions[at]
        return self.game.where(int(self.policy.profiles[step].places[entry]), step)

    def _worth(self, step: int) -> Mapping[int, arb]:
        """What arriving in each state is worth, discounted. Past the horizon it is 0."""
        following = step if self.game.horizon is None else step + 1
        if following == self.game.horizon:
            return defaultdict(arb)
        places, values = self.policy.profiles[following].places.tolist(), self.values[following]
        return {at: arb(v) * self.game.discount for at, v in zip(places, values, strict=True)}

    def _state(self, step: int, entry: int, worth: Mapping[int, arb]) -> _Found:
        profile, dynamics = self.policy.profiles[step], self.game.dynamics
        place, attack = int(profile.places[entry]), profile.attacks[entry]
        if isinstance(dynamics, Arrays):
            x = distribution(profile.points[entry].tolist(), FileClaim.ACTIONS)
            return _matrix_game(
                dynamics, place, worth, x, distribution(attack.tolist(), FileClaim.ATTACKS)
            )
        declared, successors = dynamics.stage(place)
        if (stage := self._stages.get(place)) is None:
            stage = self._stages[place] = _Stage(declared)
        prices = [worth[each] for each in successors.tolist()]
        tree = self.statement.trees.get((step, entry))
        judged = judge(stage.form, prices, profile.draws(entry), attack, declared.mixed, tree)
        if judged.loosened:
            self.findings.remark(LOOSENED)
        missed = None if declared.mixed else judged.answered - judged.earned
        stake = largest([ZERO, *map(abs, prices)])
        return _Found(judged.earned, judged.most, missed, *stage.chance_errors(judged), stake)

    def _improbable(self, found: list[_Found]) -> Iterator[str]:
        for at, each in enumerate(found):
            if not each.negative <= 2 * AGREEMENT:
                yield f"{self._name(at)}: a chance may be as low as {-above(each.negative):.6g}"
            if not each.over <= 2 * AGREEMENT:
                yield f"{self._name(at)}: the chances may sum to {1 + above(each.over):.12g}"

    def _check_bounds(self, found: list[_Found]) -> None:
        findings, bound = self.findings, self.policy.error_bound
        factor = self.game.discount * (1 + largest(each.over + each.negative for each in found))
        values = [value for each in self.values for value in each]
        shorts, excesses, needed = [], [], []
        for each, value in zip(found, values, strict=True):
            doubt = each.negative * each.stake
            shorts.append(value - each.earned + doubt)
            excesses.append((each.earned if each.most is None else each.most) - value + doubt)
            # Where no bound is claimed, the policy's own step still catches a value set too low.
            needed.append(each.earned - value if bound is None else excesses[-1])
        allowed = [allowed_error(bound, value) for value in values]
        earning, unbeaten = sides(self.game.sense)
        shortfalls = self._carried(shorts, factor)
        fault = "the action is not shown to earn the stated value"
        findings.check(earning, beyond(shortfalls, allowed, self._name, fault))
        fault = "a policy may do better than the stated value"
        findings.check(unbeaten, beyond(self._carried(needed, factor), allowed, self._name, fault))
        missing = sum(each.most is None for each in found)
        findings.leave_uncovered(unbeaten, missing, len(found))
        excess = math.inf if missing else max(self._carried(excesses, factor))
        findings.measure(max(shortfalls), excess)

    def _carried(self, residuals: list[arb], factor: arb) -> list[float]:
        """The bound that each residual needs, once those of the future are added to it."""
        if self.game.horizon is None:
            return [above(each / (1 - factor)) if factor < 1 else math.inf for each in residuals]
        steps, later, end = [], 0.0, len(residuals)
        for values in reversed(self.values):
            steps.append([above(r + factor * later) for r in residuals[end - len(values) : end]])
            later, end = max([0.0, *steps[-1]]), end - len(values)
        return [each for step in reversed(steps) for each in step]

    def _check_attacks(self, found: list[_Found]) -> None:
        """A solver's attacks answer the step before its values, so may miss by twice its bound."""
        findings, bound = self.findings, self.policy.error_bound
        misses = [
            0.0 if each.missed is None else above(each.missed - AGREEMENT * abs(each.earned))
            for each in found
        ]
        faults = (
            f"{self._name(at)}: the adversary's action is no best answer; it misses {miss:.3g}"
            for at, miss in enumerate(misses)
            if bound is not None and not miss <= 2 * bound + AGREEMENT
        )
        if findings.check(FileClaim.ATTACKS, faults) and max(misses) > 2 * OPTIMALITY:
            reason = f"The adversary's actions may miss a best answer by up to {max(misses):.3g}."
            findings.leave(FileClaim.ATTACKS, reason)
        _, unbeaten = sides(self.game.sense)
        if any(each.missed is None for each in found) and not findings.holds(unbeaten):
            findings.leave(FileClaim.ATTACKS)

    def _misstatements(self) -> Iterator[str]:
        policy, stated = self.policy, self.statement.value
        if policy.error_bound is None and policy.status is not Status.FEASIBLE:
            yield f"status: it is {policy.status}, with no error bound"
        if policy.error_bound is not None and policy.error_bound < 0:
            yield f"error_bound: it is negative, {policy.error_bound:g}"
        if stated != policy.value:
            yield f"value is stated as {stated!r}, and the start's is {policy.value!r}"


def _matrix_game(
    arrays: Arrays, place: int, worth: Mapping[int, arb], x: list[arb], y: list[arb]
) -> _Found:
    rewards, moves = arrays.rewards[place], arrays.transitions
    ends = moves.indptr[place * rewards.size : (place + 1) * rewards.size + 1]
    block, ends = slice(ends[0], ends[-1]), (ends - ends[0]).tolist()
    chances, prices = exact(moves.data[block]), [worth[at] for at in moves.indices[block].tolist()]
    payoffs, negative, over = exact(rewards.ravel()), ZERO, ZERO
    for pair, law in enumerate(map(slice, ends, ends[1:])):
        payoffs[pair] += dot(chances[law], prices[law])
        over = over.max(total(chances[law]) - 1)
        negative = negative.max(-total(each for each in chances[law] if each < 0))
    earned = -largest(-dot(x, payoffs[b :: len(y)]) for b in range(len(y)))
    most = largest(dot(y, payoffs[a * len(y) :][: len(y)]) for a in range(len(x)))
    stake = ZERO if negative.is_zero() else largest(map(abs, prices))
    return _Found(earned, most, None, negative, over, stake)


class _Stage:
    def __init__(self, stage: DeclaredStage) -> None:
        self.form = ExactForm.of(stage.form)

    def chance_errors(self, judged: Judged) -> tuple[arb, arb]:
        """`negative` and `over`, over the pairs of actions that the two bounds rest on."""
        form, errors = judged.form, []
        for excess, on_boxes in self._excesses:
            if not on_boxes <= _ROUNDING:
                facing = (excess.facing(x, len(form.adversary.names)) for x in judged.points)
                against = (excess.against(y, len(form.user.names)) for y in judged.attacks)
                on_boxes = largest(
                    [constant + form.adversary.most(gains) for constant, gains in facing]
                    + [constant + form.user.most(gains) for constant, gains in against]
                )
            errors.append(on_boxes.max(ZERO))
        return total(errors[:-1]), errors[-1]

    @cached_property
    def _excesses(self) -> list[tuple[ExactBilinear, arb]]:
        """What must not be above 0, with the most that the variables' bounds let each be."""
        form = self.form
        excesses = [ExactBilinear.total([chance], [-ONE]) for chance in form.priced]
        parts = [ExactBilinear(-ONE, [], [], []), *form.priced]
        excesses.append(ExactBilinear.total(parts, [ONE] * len(parts)))
        return [(each, each.most_on_boxes(form.user, form.adversary)) for each in excesses]
