"""Proving a policy of the context game, with no solver and no closed form.

Let V be the stated values, B the stated bound, T the Bellman operator and T_π the policy's own.
Both are monotone γ-contractions, so

    T_π V ≥ V − (1 − γ)·B in every state    proves that the releases earn at least V − B, and
    T V   ≤ V + (1 − γ)·B in every state    proves that no policy earns more than V + B.

The first needs only the releases. The second needs the certificate's attacks or trees.
"""

import math
from collections import defaultdict
from collections.abc import Iterator

import flint
from flint import arb

from privgame.models.context.policy import Certificate, Policy
from privgame.models.context.statements import PolicyStatement
from privgame.models.maxmin.results import Status
from privgame.validation.proof.context_game import ExactGame
from privgame.validation.proof.context_stage import ExactStage, unprovable
from privgame.validation.proof.findings import (
    AGREEMENT,
    OPTIMALITY,
    FileClaim,
    Findings,
    Proof,
    allowed_error,
    beyond,
)
from privgame.validation.proof.intervals import BITS, ZERO, above, dot, exact

_CLAIMS = set(FileClaim) - {FileClaim.CHANCES}


def prove(statement: PolicyStatement) -> Proof:
    policy = statement.policy
    findings = Findings(_CLAIMS, policy.user, policy.error_bound)
    if unfit := list(_unprovable(policy)):
        findings.check(FileClaim.FIGURES, unfit)
    else:
        with flint.ctx.workprec(BITS):
            _Prover(statement, findings).run()
    return findings.proof()


def _unprovable(policy: Policy) -> Iterator[str]:
    yield from unprovable({*policy.game.extensions, *policy.custom_code})
    if policy.error_bound is not None and policy.error_bound < 0:
        yield f"error_bound: it is negative, {policy.error_bound:g}"


class _Prover:
    """Lists run over the states, by context and then by breached."""

    def __init__(self, statement: PolicyStatement, findings: Findings) -> None:
        self.statement, self.findings, self.policy = statement, findings, statement.policy
        self.game, self.states = self.policy.game, list(self.policy.states())
        self.certificate = self.policy.certificate or Certificate()
        made = {stage.key: ExactStage(stage) for stage, _ in self.game.stage_groups}
        self.stages = [made[stage.key] for stage in self.game.stages]

    def run(self) -> None:
        findings = self.findings
        allowed = findings.check(FileClaim.ACTIONS, self._illegal_releases())
        if not (findings.check(FileClaim.ATTACKS, self._illegal_attacks()) and allowed):
            findings.leave(FileClaim.ATTACKS)
            return
        game = ExactGame(self.game, self.stages)
        prices, rests = zip(*game.look_ahead(self.policy.values), strict=True)
        self._check_bounds([price.max(ZERO) for price in prices], list(rests), 1 - game.discount)
        if self.policy.lacks_code:
            findings.leave(
                FileClaim.ACTIONS,
                "That the releases meet the game's own constraints rests on the solver: the file "
                "says that there are some, and does not hold them.",
            )
        self._check_attacks()
        self._check_prices(list(prices))
        findings.check(FileClaim.FIGURES, self._misstatements(game))

    def _name(self, place: int) -> str:
        return self.game.state_name(*self.states[place])

    def _illegal_releases(self) -> Iterator[str]:
        for place, (context, column) in enumerate(self.states):
            witnesses = self.certificate.witnesses.get((context, column), ())
            draws = self.policy.plays[context][column]
            for fault in self.stages[context].play_faults(draws, witnesses):
                yield f"{self._name(place)}: {fault}"

    def _illegal_attacks(self) -> Iterator[str]:
        for place, state in enumerate(self.states):
            if fault := self.stages[state[0]].attack_fault(self.policy.attacks[state]):
                yield f"{self._name(place)}: the attack {fault}"
        for stage, context in {stage: at for at, stage in enumerate(self.stages)}.items():
            for row, attack in enumerate(self.certificate.attacks_in(context), 1):
                if stage.convex and (fault := stage.attack_fault(attack)):
                    yield f"certificate: attack {row} {fault}"

    def _check_bounds(self, prices: list[arb], rests: list[arb], share: arb) -> None:
        policy, findings = self.policy, self.findings
        values, bound = policy.values.ravel().tolist(), policy.error_bound
        earned = [
            self.stages[context].earned(policy.plays[context][column], price)
            for (context, column), price in zip(self.states, prices, strict=True)
        ]
        shortfalls, understated = (
            [
                above(sign * (v - e - r) / share)
                for v, e, r in zip(values, earned, rests, strict=True)
            ]
            for sign in (1, -1)
        )
        excesses = [
            None if most is None else above((most + rest - value) / share)
            for most, rest, value in zip(self._ceilings(prices), rests, values, strict=True)
        ]
        allowed = [allowed_error(bound, value) for value in values]
        fault = "the release is not shown to earn the stated value"
        findings.check(FileClaim.LOWER_BOUND, beyond(shortfalls, allowed, self._name, fault))
        # Where T is out of reach or not claimed, T_π still catches a value stated too low.
        needed = [
            own if excess is None or bound is None else excess
            for own, excess in zip(understated, excesses, strict=True)
        ]
        fault = "more than the stated value may be earned"
        findings.check(FileClaim.UPPER_BOUND, beyond(needed, allowed, self._name, fault))
        findings.leave_uncovered(FileClaim.UPPER_BOUND, excesses.count(None), len(excesses))
        findings.measure(max(shortfalls), max(math.inf if e is None else e for e in excesses))

    def _ceilings(self, prices: list[arb]) -> list[arb | None]:
        """An upper bound on each state's stage value, where there is a certificate."""
        ceilings: list[arb | None] = [None] * len(prices)
        sharing: dict[tuple[ExactStage, int, bytes], list[int]] = defaultdict(list)
        for place, state in enumerate(self.states if not self.policy.lacks_code else ()):
            stage, attack = self.stages[state[0]], self.policy.attacks[state]
            mixed = stage.stage.mixed
            if stage.convex:
                attacks = attack[None] if mixed else self.certificate.attacks_in(state[0])
                ceilings[place] = stage.most_under(attacks, prices[place])
            elif (tree := self.certificate.trees.get(state)) is not None:
                sharing[stage, id(tree), attack.tobytes() * mixed].append(place)
        for (stage, _, _), places in sharing.items():
            # A stage's value never rises with the price, so the least price serves them all.
            state, price = self.states[places[0]], prices[places[0]]
            for place in places:
                price = price.min(prices[place])
            tree, attack = self.certificate.trees[state], self.policy.attacks[state]
            most = stage.most_by_tree(tree, price.lower().max(ZERO), attack)
            for place in places:
                ceilings[place] = most
        return ceilings

    def _check_attacks(self) -> None:
        """Beside a mixture, an attack is judged by the upper bound that it gives."""
        self.findings.check(FileClaim.ATTACKS, self._poor_answers())
        if "mixed" in self.game.extensions and not self.findings.holds(FileClaim.UPPER_BOUND):
            self.findings.leave(FileClaim.ATTACKS)

    def _poor_answers(self) -> Iterator[str]:
        policy = self.policy
        for place, state in enumerate(self.states):
            stage, price = self.stages[state[0]], max(float(policy.prices[state]), 0.0)
            if not stage.stage.mixed:
                _, gains = stage.facing(policy.plays[state[0]][state[1]], arb(price))
                missed = stage.adversary.most(gains) - dot(gains, exact(policy.attacks[state]))
                if not missed <= 2 * AGREEMENT * price:
                    yield (
                        f"{self._name(place)}: the attack is no best answer to the release; it "
                        f"misses {float(missed):.3g}"
                    )

    def _check_prices(self, prices: list[arb]) -> None:
        """A solver's prices come from the step before its values, so may be off by twice its bound.

        A learner's come from the values that it learned, and may be off by any amount.
        """
        bound, stated = self.policy.error_bound, self.policy.prices.ravel().tolist()
        misses = [
            above(abs(true - price) - AGREEMENT * (1 + abs(true)))
            for true, price in zip(prices, stated, strict=True)
        ]
        faults = (
            f"{self._name(at)}: the price is stated as {stated[at]:.10g}, and is "
            f"{float(prices[at]):.10g}"
            for at, miss in enumerate(misses)
            if bound is not None and not miss <= 2 * bound
        )
        if self.findings.check(FileClaim.PRICES, faults) and max(misses) > 2 * OPTIMALITY:
            self.findings.leave(
                FileClaim.PRICES,
                "The prices were not checked, as no narrow bound ties them to the values. They "
                f"differ from those that the values give by up to {max(misses):.3g}.",
            )

    def _misstatements(self, game: ExactGame) -> Iterator[str]:
        """The figures beside the values, each against what the game itself gives."""
        statement, policy = self.statement, self.policy

        def differs(place: str, stated: float, true: arb, unit: float = 1.0) -> Iterator[str]:
            if not abs(true - float(stated)) <= AGREEMENT * (unit + abs(true)):
                yield f"{place} is stated as {stated:.10g}, and is {float(true):.10g}"

        if policy.error_bound is None and policy.status is not Status.FEASIBLE:
            yield f"status: it is {policy.status}, with no error bound"
        for name in sorted(set(statement.sensitive) ^ set(self.game.sensitive)):
            yield f"context {name!r}: it is marked sensitive in one place and not in another"
        mean = dot(game.prior, exact(policy.values[:, 0]))
        rounding = 1e-13 * (1 + dot(game.prior, exact(abs(policy.values[:, 0]))))
        if not abs(mean - statement.value) <= rounding.min(AGREEMENT * (1 + abs(mean))):
            stated = f"{statement.value:.15g}"
            yield f"value is stated as {stated}, and its states give {float(mean):.15g}"
        top = max(self.game.grades, default=1.0)
        yield from differs("omega", statement.omega, game.omega, min(1 / top, 1.0))
        for at, name in enumerate(self.game.contexts):
            yield from differs(f"context {name!r}: the prior", statement.prior[at], game.prior[at])
            place = f"context {name!r}: the sensitivity"
            yield from differs(place, statement.sensitivity[at], game.sensitivity[at], top)
