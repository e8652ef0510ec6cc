"""One proof for every game. A stage is a game of one state, which ends after one step.

Let V be the stated values, T the Bellman operator and T_π the policy's own. Both preserve order. If
a step removes at least the share d of any error in the values, as a discount of 1 − d does, then

    T_π V ≥ V − d·B in every state    proves that the policy earns at least V − B, and
    T V   ≤ V + d·B in every state    proves that no policy earns more than V + B.

With a horizon, the errors of the steps are added up backwards from the last.
"""

import math
from collections.abc import Iterator

import flint
import numpy as np
from flint import arb

from privgame.models.checks import Floats
from privgame.models.maxmin.results import Status
from privgame.models.maxmin.statements import Statement
from privgame.validation.proof.context_game import ContextGame
from privgame.validation.proof.findings import AGREEMENT, OPTIMALITY, FileClaim, Findings, Proof
from privgame.validation.proof.games import ExactGame, SingleStage, StochasticGame
from privgame.validation.proof.intervals import BITS, ZERO, above, largest
from privgame.validation.proof.plays import DisprovedError, Judged

_LAST_DIGITS = 1e-13  # of a stated number, which no float calculation can be held to
_LOOSENED = (
    "An action meets its rows only to within their rounding, as 0.1 + 0.2 meets 0.3. What it earns "
    "is proved for the game with those rows loosened by that much."
)


def prove(statement: Statement) -> Proof:
    kind = (
        SingleStage if statement.result else ContextGame if statement.contexts else StochasticGame
    )
    with flint.ctx.workprec(BITS):
        return _Prover(kind(statement)).run()


def _payoff_scale(sizes: Floats, value: float) -> tuple[float, float]:
    """The largest part of the payoff, or the value if that is larger and the parts add up to it.

    A huge penalty must not make every margin vacuous. So a part counts for no more than a hundred
    times the median part, or the largest that the stated play makes use of. With the scale comes
    the noise that floats leave in any sum of such parts.
    """
    near, used = sizes[(sizes[:, 0] > 0) & np.isfinite(sizes).all(axis=1)].T
    if not len(near):
        return 0.0, 0.0
    ordinary = float(min(near.max(), 100 * np.quantile(near, 0.5, method="lower")))
    usual = min(ordinary, 100 * max(used.max(), near.min()))
    return float(max(usual, min(abs(value), near.sum()))), 1e-14 * ordinary


class _Prover:
    """Lists run over the steps, and within each over the states that are in play."""

    def __init__(self, game: ExactGame) -> None:
        self.game, self.policy, self.bound = game, game.policy, game.policy.error_bound
        self.is_stage = game.statement.result is not None
        self.findings = Findings(game.claims, self.policy.user, self.bound)
        self.values = [value for each in game.values for value in each]
        self.places = [(k, at) for k, each in enumerate(game.values) for at in range(len(each))]
        sides = (FileClaim.LOWER_BOUND, FileClaim.UPPER_BOUND)
        self.own_bound, self.rival_bound = sides[:: self.policy.game.sense]
        self.found: list[Judged] = []

    def run(self) -> Proof:
        findings, policy = self.findings, self.policy
        try:
            for step in range(len(self.game.values)):
                self.found.extend(self.game.judged(step))
        except DisprovedError as error:
            findings.check(error.claim, [self._placed(len(self.found), str(error))])
            return findings.proof()
        for claim in {FileClaim.ACTIONS, *self.game.claims}:
            findings.check(claim, ())
        if any(each.loosened for each in self.found):
            findings.remark(_LOOSENED)
        self.scale, self.noise = _payoff_scale(np.concatenate(self.game.sizes), policy.value)
        self._check_bounds()
        self._check_attacks()
        findings.check(FileClaim.FIGURES, self._misstatements())
        self.game.check_figures(findings)
        return findings.proof()

    def _check_bounds(self) -> None:
        """An exact value is allowed its rounding, and a game's error bound only its last digits."""
        findings, bound, count = self.findings, self.bound, len(self.found)
        pairs = list(zip(self.found, self.values, strict=True))
        shortfalls = self._carried([None if f.earned is None else v - f.earned for f, v in pairs])
        excesses = self._carried([None if f.most is None else f.most - v for f, v in pairs])
        surpluses = self._carried([None if f.earned is None else f.earned - v for f, v in pairs])
        if self.is_stage or bound is None:
            below = list(map(self._rounding, self.values))
            over = [(bound or 0.0) + each for each in below]
        else:
            noise = max(self._carried([arb(self.noise)] * count))
            below = over = [bound + min(bound, noise)] * count

        fault = "the action is not shown to earn the stated value"
        findings.check(self.own_bound, self._beyond(shortfalls, below, fault))
        # With no certificate, the policy's own step still catches a value that is set too low.
        fault = "a policy may do better than is stated"
        needed = surpluses if bound is None else list(map(max, surpluses, excesses))
        findings.check(self.rival_bound, self._beyond(needed, over, fault))
        if self.is_stage:
            fault = "the action earns more than the stated value"
            findings.check(FileClaim.FIGURES, self._beyond(surpluses, [self._narrow], fault))
        if bound is None:
            reason = "No bound is stated, so this is not claimed to be the best."
            findings.leave(self.rival_bound, reason, claimed=False)
        distances = []
        for claim, errors in ((self.own_bound, shortfalls), (self.rival_bound, excesses)):
            missing = errors.count(-math.inf)
            distances.append(math.inf if missing else max(0.0, *errors))
            if missing and (bound is not None or claim is self.own_bound):
                states = "" if self.is_stage else f" for {missing:,} of the {count:,} states"
                reason = f"rests on the solver: there is no certificate{states}."
                reason += " Loading the file and saving it again looks for one."
                findings.leave(claim, f"The {claim.replace('_', ' ')} {reason}")
        findings.shortfall, findings.excess = (d if d < math.inf else None for d in distances)
        self._check_optimality(*distances)

    def _check_optimality(self, shortfall: float, excess: float) -> None:
        """The distances alone decide. The status says whether it is claimed, and how closely."""
        findings, policy, distance = self.findings, self.policy, max(shortfall, excess)
        asked = policy.tolerance is not None and distance <= policy.tolerance + self._rounding(0.0)
        claimed = policy.status is not Status.FEASIBLE and not asked
        if not (findings.holds(self.own_bound) and findings.holds(self.rival_bound)):
            findings.leave(FileClaim.OPTIMAL, claimed=claimed)
        elif distance <= self._narrow:
            findings.check(FileClaim.OPTIMAL, ())
        else:
            within = f", to a tolerance of {policy.tolerance:.3g}" if asked else ""
            findings.leave(
                FileClaim.OPTIMAL,
                f"It is marked {policy.status}{within}, and another policy may do better by up to "
                f"{shortfall + excess:.3g}.",
                claimed=claimed,
            )

    def _check_attacks(self) -> None:
        """A solver's attacks answer the step before its values, so may miss by twice its bound."""
        findings = self.findings
        misses = [
            0.0 if each.missed is None else above(each.missed) - self._rounding(value)
            for each, value in zip(self.found, self.values, strict=True)
        ]
        allowed = 2 * (self._narrow if self.is_stage or self.bound is None else self.bound)
        fault = "the adversary's action is no best answer"
        faults = self._beyond(misses, [max(allowed, 0.0)] * len(misses), fault)
        if findings.check(FileClaim.ATTACKS, faults) and max(misses) > 2 * self._narrow:
            reason = f"The adversary's actions may miss a best answer by up to {max(misses):.3g}."
            findings.leave(FileClaim.ATTACKS, reason, claimed=False)
        bounded = findings.holds(self.own_bound) and findings.holds(self.rival_bound)
        if any(each.missed is None for each in self.found) and not bounded:
            findings.leave(FileClaim.ATTACKS, claimed=self.bound is not None)

    def _misstatements(self) -> Iterator[str]:
        if self.bound is None and self.policy.status is not Status.FEASIBLE:
            yield f"status: it is {self.policy.status}, with no bound"
        if self.bound is not None and self.bound < 0 and not self.is_stage:
            yield f"error_bound: it is negative, {self.bound:g}"

    @property
    def _narrow(self) -> float:
        """The distance between bounds that counts as optimal."""
        return OPTIMALITY * self.scale + _LAST_DIGITS * abs(self.policy.value) + self.noise

    def _rounding(self, value: float) -> float:
        """How far a value that is stated as exact may be from the truth."""
        size = abs(value)
        most = OPTIMALITY * self.scale + _LAST_DIGITS * size
        return min(AGREEMENT * (self.scale + size), most) + self.noise

    def _carried(self, residuals: list[arb | None]) -> list[float]:
        """The bound that each residual needs with those of the future; −∞ where there is none."""
        if self.policy.game.horizon is None:
            return [
                -math.inf if r is None else above(r / f.decay) if f.decay > 0 else math.inf
                for r, f in zip(residuals, self.found, strict=True)
            ]
        factor = largest([ZERO, *(1 - each.decay for each in self.found)])
        steps, later, end = [], 0.0, len(residuals)
        for values in reversed(self.game.values):
            here = residuals[end - len(values) : end]
            steps.append([-math.inf if r is None else above(r + factor * later) for r in here])
            later, end = max([0.0, *steps[-1]]), end - len(values)
        return [each for step in reversed(steps) for each in step]

    def _beyond(self, needed: list[float], allowed: list[float], fault: str) -> Iterator[str]:
        """The states that need more than they are allowed, the worst first."""
        broken = [at for at, need in enumerate(needed) if not need <= allowed[at]]
        for at in sorted(broken, key=lambda at: -needed[at]):
            size = f"it may be off by {needed[at]:.3g}, where {allowed[at]:.3g} is allowed"
            yield self._placed(at, f"{fault}; {size}")

    def _placed(self, at: int, fault: str) -> str:
        if self.is_stage:
            return fault
        step, entry = self.places[at]
        state = int(self.policy.profiles[step].states[entry])
        return f"{self.policy.game.where(state, step)}: {fault}"
