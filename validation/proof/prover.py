"""One proof for every game. A stage is a game of one state, which ends after one step.

Let V be the stated values, T the Bellman operator and T_π the policy's own. Both preserve order. If
a step removes at least the share d of any error in the values, as a discount of 1 − d does, then

    T_π V ≥ V − d·B in every state    proves that the policy earns at least V − B, and
    T V   ≤ V + d·B in every state    proves that no policy earns more than V + B.

With a horizon, the errors of the steps are added up backwards from the last.
"""

import math
from collections.abc import Iterator
from functools import cache, partial

import flint
import numpy as np
from flint import arb

from privgame.models.checks import Floats
from privgame.models.maxmin.arrays import Arrays
from privgame.models.maxmin.moves import Stages
from privgame.models.maxmin.results import Status
from privgame.models.maxmin.statements import Statement
from privgame.validation.proof.context_game import ContextGame
from privgame.validation.proof.context_stage import ContextStage
from privgame.validation.proof.declared import ExactDeclared, SingleStage, claims_of
from privgame.validation.proof.findings import (
    AGREEMENT,
    OPTIMALITY,
    DisprovedError,
    FileClaim,
    Findings,
    Proof,
)
from privgame.validation.proof.games import ExactGame, Judged, StochasticGame
from privgame.validation.proof.intervals import BITS, ZERO, above, largest
from privgame.validation.proof.matrix_game import ExactMatrix

_OF_SOME_FILES = {FileClaim.TERMS, FileClaim.CHANCES, FileClaim.ENDS, FileClaim.PRICES}
_LAST_DIGITS = 1e-13  # of a stated number, which no float calculation can be held to
_LOOSENED = (
    "An action meets its rows only to within their rounding, as 0.1 + 0.2 meets 0.3. What it earns "
    "is proved for the game with those rows loosened by that much."
)


def prove(statement: Statement) -> Proof:
    with flint.ctx.workprec(BITS):
        return _Prover(_rebuilt(statement)).run()


def _rebuilt(statement: Statement) -> ExactGame:
    """The front door, past which nothing asks how the game was built."""
    match statement.kind, statement.policy.game.dynamics:
        case "context_game", _:
            return ContextGame(statement, FileClaim.PRICES)
        case "context_stage", _:
            return ContextStage(statement)
        case "stage", Stages(stages=stages):
            return SingleStage(statement, *claims_of(stages))
        case "stochastic_game", Stages(stages=stages, successors=successors):
            rebuild = cache(lambda state: ExactDeclared(stages[state], successors[state]))
            return StochasticGame(statement, rebuild, *claims_of(stages))
        case "stochastic_game", Arrays() as arrays:
            return StochasticGame(statement, partial(ExactMatrix, arrays))
    raise AssertionError(statement.kind)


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
        self.values = [value for each in game.values for value in each]
        self.sides = (FileClaim.LOWER_BOUND, FileClaim.UPPER_BOUND)[:: self.policy.game.sense]
        self.findings = Findings()
        self.found: list[Judged] = []

    def run(self) -> Proof:
        findings, game = self.findings, self.game
        shortfall = excess = math.inf
        claims = set(FileClaim) - _OF_SOME_FILES | game.claims
        try:
            self.found.extend(game.judged())
        except DisprovedError as error:
            findings.open = dict.fromkeys(claims, False)
            findings.check(error.claim, [self._placed(len(self.found), str(error))])
        else:
            if any(each.loosened for each in self.found):
                findings.caveats.append(_LOOSENED)
            self.scale, self.noise = _payoff_scale(np.concatenate(game.sizes), self.policy.value)
            shortfall, excess = self._check_bounds()
            self._check_optimality(shortfall, excess)
            self._check_attacks()
            findings.check(FileClaim.FIGURES, self._misstatements())
            game.check_figures(findings)
        return Proof(
            self.policy.user,
            self.bound,
            shortfall if shortfall < math.inf else None,
            excess if excess < math.inf else None,
            tuple(findings.failures),
            tuple(findings.caveats),
            proved=tuple(each for each in FileClaim if each in claims - findings.open.keys()),
            not_proved=tuple(each for each in FileClaim if each in findings.open),
            unsupported=tuple(each for each in FileClaim if findings.open.get(each)),
        )

    def _check_bounds(self) -> list[float]:
        """The shortfall and the excess.

        An exact value is allowed its rounding, and a game's error bound only its last digits.
        """
        findings, bound, count = self.findings, self.bound, len(self.found)
        own, rival = self.sides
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

        self._check(own, shortfalls, below, "the action is not shown to earn the stated value")
        # With no certificate, the policy's own step still catches a value that is set too low.
        needed = surpluses if bound is None else list(map(max, surpluses, excesses))
        self._check(rival, needed, over, "a policy may do better than is stated")
        if self.is_stage:
            fault = "the action earns more than the stated value"
            self._check(FileClaim.FIGURES, surpluses, [self._narrow], fault)
        if bound is None:
            reason = "No bound is stated, so this is not claimed to be the best."
            findings.leave(rival, reason, claimed=False)
        distances = []
        for claim, errors in ((own, shortfalls), (rival, excesses)):
            missing = errors.count(-math.inf)
            distances.append(math.inf if missing else max(0.0, *errors))
            if missing and (bound is not None or claim is own):
                states = "" if self.is_stage else f" for {missing:,} of the {count:,} states"
                findings.leave(
                    claim,
                    f"The {claim.replace('_', ' ')} rests on the solver: there is no certificate"
                    f"{states}. Loading the file and saving it again looks for one.",
                )
        return distances

    def _check_optimality(self, shortfall: float, excess: float) -> None:
        """The distances alone decide. The status says whether it is claimed, and how closely."""
        policy, distance = self.policy, max(shortfall, excess)
        asked = policy.tolerance is not None and distance <= policy.tolerance + self._rounding(0.0)
        claimed = policy.status is not Status.FEASIBLE and not asked
        if self.findings.open.keys() & self.sides:
            self.findings.leave(FileClaim.OPTIMAL, claimed=claimed)
        elif not distance <= self._narrow:
            within = f", to a tolerance of {policy.tolerance:.3g}" if asked else ""
            reason = f"It is marked {policy.status}{within}, and another policy may do better"
            reason += f" by up to {shortfall + excess:.3g}."
            self.findings.leave(FileClaim.OPTIMAL, reason, claimed=claimed)

    def _check_attacks(self) -> None:
        """A solver's attacks answer the step before its values, so may miss by twice its bound."""
        misses = [
            0.0 if each.missed is None else above(each.missed) - self._rounding(value)
            for each, value in zip(self.found, self.values, strict=True)
        ]
        allowed = 2 * (self._narrow if self.is_stage or self.bound is None else max(self.bound, 0))
        fault = "the adversary's action is no best answer"
        within = self._check(FileClaim.ATTACKS, misses, [allowed] * len(misses), fault)
        if within and max(misses) > 2 * self._narrow:
            reason = f"The adversary's actions may miss a best answer by up to {max(misses):.3g}."
            self.findings.leave(FileClaim.ATTACKS, reason, claimed=False)
        if self.findings.open.keys() & self.sides and any(f.missed is None for f in self.found):
            self.findings.leave(FileClaim.ATTACKS, claimed=self.bound is not None)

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
        most = OPTIMALITY * self.scale + _LAST_DIGITS * abs(value)
        return min(AGREEMENT * (self.scale + abs(value)), most) + self.noise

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

    def _check(self, claim: FileClaim, needs: list[float], limits: list[float], fault: str) -> bool:
        """Name the states that need more than they are allowed, the worst first."""
        broken = [at for at, need in enumerate(needs) if not need <= limits[at]]
        faults = (
            f"{self._placed(at, fault)}; it may be off by {needs[at]:.3g}, where {limits[at]:.3g} "
            "is allowed"
            for at in sorted(broken, key=lambda at: -needs[at])
        )
        return self.findings.check(claim, faults)

    def _placed(self, at: int, fault: str) -> str:
        steps = enumerate(self.policy.profiles)
        step, state = [(step, state) for step, profile in steps for state in profile.states][at]
        return self.game.statement.placed(fault, int(state), step)
