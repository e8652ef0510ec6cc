"""Proving a policy's stated bounds, with no solver and no closed form.

Let V be the stated values, B the stated bound, T the Bellman operator and T_π the policy's own.
Both are monotone γ-contractions, so

    T_π V ≥ V − (1 − γ)·B in every state    proves that the releases earn at least V − B, and
    T V   ≤ V + (1 − γ)·B in every state    proves that no policy earns more than V + B.

The first needs only the releases. The second is bounded by the certificate's attacks.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import flint
import numpy as np
from flint import arb

from privgame.models.checks import Floats
from privgame.models.context.policy import Policy, Statement
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError
from privgame.models.maxmin.polytope import FEASIBILITY
from privgame.models.maxmin.results import Status, mean_release
from privgame.validation.proof.intervals import ExactGame, above

MAX_PROVED_CONTEXTS = 2_000
_BITS = 128
_AGREEMENT = 1e-9  # for figures that are stated without a bound of their own
_MOST_NAMED = 5


@dataclass(frozen=True)
class Proof:
    """What was proved of one policy. True if that covers all that the policy states.

    The releases earn at least the stated values less `shortfall`, and no policy earns more than
    the stated values plus `excess`. Either is None where nothing was proved.
    """

    user: str | None
    stated_bound: float | None
    shortfall: float | None
    excess: float | None
    failures: tuple[str, ...]
    caveats: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.passed


def prove(statement: Statement) -> Proof:
    policy = statement.policy
    if len(policy.contexts) > MAX_PROVED_CONTEXTS:
        raise InputError(
            f"A proof is dense, and takes at most {MAX_PROVED_CONTEXTS:,} contexts, not "
            f"{len(policy.contexts):,}. Compare two solvers with --against instead."
        )
    if faults := tuple(_illegal_moves(policy)):
        return Proof(policy.user, policy.error_bound, None, None, faults[:_MOST_NAMED])
    with flint.ctx.workprec(_BITS):
        exact = ExactGame(policy.game)
        ahead = exact.look_ahead(policy.values)
        shortfalls, excesses = _residuals(policy, exact, ahead)
        misstated = list(_misstatements(statement, exact, ahead))

    uncovered = _uncovered(policy)
    bound = policy.error_bound
    # A policy with no bound states its exact values, which rounding alone may move.
    allowed = (
        _AGREEMENT * (1 + np.abs(policy.values).max()) / (1 - policy.game.discount)
        if bound is None
        else bound
    )
    failures = [
        *_worst(policy, shortfalls, allowed, "the release is not shown to earn the stated value")
    ]
    if bound is not None or uncovered:
        failures += _worst(policy, excesses, allowed, "more than the stated value may be earned")
    caveats = (
        [f"The upper bound rests on the solver: no certificate covers {uncovered}."]
        if uncovered
        else []
    )
    if "constraints" in policy.custom_code:
        caveats.append("That the releases meet the game's own constraints rests on the solver too.")
    if bound is None:
        caveats.append("The policy states no error bound, so it is not claimed to be optimal.")
    return Proof(
        policy.user,
        bound,
        _finite(shortfalls),
        None if uncovered else _finite(excesses),
        (*failures, *misstated[:_MOST_NAMED]),
        tuple(caveats),
    )


def _uncovered(policy: Policy) -> str | None:
    """What keeps attacks alone from bounding this game tightly, if anything."""
    stage = policy.game.stage
    if policy.custom_code:
        return "a game with constraints of your own"
    if stage.choices:
        return "a game with levels"
    return (
        "a mixed game with a cap on the leak"
        if stage.mixed and stage.max_leak is not None
        else None
    )


def _residuals(
    policy: Policy, exact: ExactGame, ahead: dict[tuple[int, int], tuple[arb, arb]]
) -> tuple[Floats, Floats]:
    """Upper bounds on (V − T_π V)/(1 − γ) and (T V − V)/(1 − γ), in each state.

    Where T is out of reach, T_π stands in for it: that still catches a value stated too low.
    """
    stage, covered = policy.game.stage, _uncovered(policy) is None
    shortfalls, excesses = np.zeros((2, *policy.game.shape))
    attacks = (
        policy.certificate.attacks if policy.certificate else np.empty((0, len(stage.weights)))
    )
    shared = exact.stage.pieces(attacks)
    for (context, column), (price, rest) in ahead.items():
        charged, value = price.max(arb(0)), float(policy.values[context, column])
        quality, leak = exact.stage.play(policy.plays[context][column])
        most = earned = quality - charged * leak
        if covered:
            pieces = (
                exact.stage.pieces(policy.attacks[context, column, None]) if stage.mixed else shared
            )
            most = exact.stage.most_payoff(pieces, charged)
        shortfalls[context, column] = above((value - earned - rest) / (1 - exact.discount))
        excesses[context, column] = above((most + rest - value) / (1 - exact.discount))
    return shortfalls, excesses


def _worst(policy: Policy, residuals: Floats, allowed: float, fault: str) -> Iterator[str]:
    broken = sorted(
        (state for state in policy.states() if not residuals[state] <= allowed),
        key=lambda state: -residuals[state],
    )
    for state in broken[:_MOST_NAMED]:
        yield (
            f"{policy.game.state_name(*state)}: {fault}; the residual there needs a bound of "
            f"{residuals[state]:.3g}, and {allowed:.3g} is stated"
        )


def _finite(residuals: Floats) -> float | None:
    largest = max(float(residuals.max()), 0.0)
    return largest if math.isfinite(largest) else None


def _illegal_moves(policy: Policy) -> Iterator[str]:
    stage = policy.game.stage
    if "quality" in policy.custom_code:
        yield "the quality curve is Python code, which interval arithmetic cannot follow"
    if policy.error_bound is not None and policy.error_bound < 0:
        yield f"error_bound: it is negative, {policy.error_bound:g}"
    for context, column in policy.states():
        place = policy.game.state_name(context, column)
        if fault := policy.fault(context, column):
            yield f"{place}: {fault}"
        if fault := _illegal_attack(stage, policy.attacks[context, column]):
            yield f"{place}: the attack {fault}"
    for row, attack in enumerate(policy.certificate.attacks if policy.certificate else ()):
        if fault := _illegal_attack(stage, attack):
            yield f"certificate: attack {row + 1} {fault}"


def _illegal_attack(stage: Stage, attack: Floats) -> str | None:
    if attack.min() < 0 or attack.max() > 1:
        return "has an entry outside [0, 1]"
    spent = float(stage.costs @ attack)
    # A plug-in's attack is accepted within 1e-7; the bounds scale any such excess away.
    return (
        f"spends {spent:.8g} of the power {stage.power:g}"
        if spent > stage.power * (1 + FEASIBILITY) + 1e-7
        else None
    )


def _misstatements(
    statement: Statement, exact: ExactGame, ahead: dict[tuple[int, int], tuple[arb, arb]]
) -> Iterator[str]:
    """The figures beside the values, each against what the game itself gives."""
    policy, game = statement.policy, statement.policy.game
    bound = policy.error_bound

    def differs(place: str, stated: float, true: arb, slack: float = 0.0) -> Iterator[str]:
        if not abs(true - float(stated)) <= slack + _AGREEMENT * (1 + abs(float(true))):
            yield f"{place} is stated as {stated:.10g}, and is {float(true):.10g}"

    if bound is None and policy.status is not Status.FEASIBLE:
        yield f"status: it is {policy.status}, with no error bound"
    for name in sorted(set(statement.sensitive) ^ set(game.sensitive)):
        yield f"context {name!r}: it is marked sensitive in one place and not in another"
    mean = exact.mean([arb(each) for each in policy.values[:, 0].tolist()])
    if not abs(mean - statement.value) <= 1e-13 * (1 + np.abs(policy.values).max()):
        yield f"value is stated as {statement.value:.15g}, and its states give {float(mean):.15g}"
    yield from differs("omega", statement.omega, exact.omega)
    for context, name in enumerate(game.contexts):
        yield from differs(
            f"context {name!r}: the prior", statement.prior[context], exact.prior[context]
        )
        yield from differs(
            f"context {name!r}: the sensitivity",
            statement.sensitivity[context],
            exact.sensitivity[context],
        )
    for state, (price, _) in ahead.items():
        place = game.state_name(*state)
        if bound is not None:  # The prices come from the step before the stated values.
            yield from differs(f"{place}: the price", policy.prices[state], price, 2 * bound)
        release = mean_release(policy.plays[state[0]][state[1]])
        missed = game.stage.leak(release) - game.stage.accuracy(policy.attacks[state] * release)
        if not game.stage.mixed and policy.prices[state] > 0 and missed > _AGREEMENT:
            yield f"{place}: the attack is no best answer to the release; it misses {missed:.3g}"
