"""The context game over time, in balls: equations [8] and [7], and each state's price."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from flint import arb, arb_mat

from privgame.models.context.game import NEGLIGIBLE_SENSITIVITY
from privgame.models.context.policy import Policy
from privgame.validation.proof.context_stage import ExactStage
from privgame.validation.proof.findings import AGREEMENT, OPTIMALITY, FileClaim, Findings
from privgame.validation.proof.games import ExactGame, Judged
from privgame.validation.proof.intervals import ONE, ZERO, above, dot, exact, largest, normalised
from privgame.validation.proof.sensitivity import sensitivity


class ContextGame(ExactGame):
    """The prior and each row of the chain are scaled to sum to exactly 1."""

    policy: Policy

    def judged(self) -> Iterator[Judged]:
        policy, game = self.policy, self.policy.game
        made = {stage.key: ExactStage(stage, *policy.custom_code) for stage, _ in game.stage_groups}
        stages = [made[stage.key] for stage in game.stages]
        self.sizes.append(np.ones((1, 2)))  # The unit is the quality of a perfect service.
        self._prices, decay, lacks_code = [], 1 - arb(game.discount), policy.lacks_code
        for state, (price, rest) in enumerate(self._look_ahead(stages)):
            exactly = stages[state // game.shape[1]]
            play = self.play(0, state, exactly.stage.mixed)
            found = exactly.judge(play, price, policy.prices.item(state))
            self._prices.append(price)
            yield (found._replace(most=None) if lacks_code else found).shifted(rest, rest, decay)

    def check_figures(self, findings: Findings) -> None:
        if self.policy.lacks_code:
            findings.leave(
                FileClaim.ACTIONS,
                "That the releases meet the game's own constraints rests on the solver: the file "
                "says that there are some, and does not hold them.",
            )
        self._check_prices(findings)
        findings.check(FileClaim.FIGURES, self._misstatements())

    def _look_ahead(self, stages: list[ExactStage]) -> Iterator[tuple[arb, arb]]:
        """For each state, the price of a leak, and what it is worth besides its stage's value."""
        from scipy.sparse import csr_array

        game, matrix = self.policy.game, csr_array(self.policy.game.chain.matrix)
        grades = dict(zip(map(game.chain.index, game.sensitive), game.grades, strict=True))
        self._prior, self._omega = normalised(game.chain.prior), arb(game.given_omega or 0)
        self._sensitivity = sensitivity(matrix, game.chain.prior, grades, game.discount)
        negligible = NEGLIGIBLE_SENSITIVITY * max(game.grades, default=1.0)
        leaks = not largest(self._sensitivity) < negligible
        if leaks and game.given_omega is None:
            spans = {each: each.curve.at(ONE) - each.curve.at(ZERO) for each in set(stages)}
            span = dot(self._prior, (spans[each] for each in stages))
            self._omega = span / dot(self._prior, self._sensitivity)

        columns = [[ONE, arb(v), arb(v) - w] for v, w in self.policy.values[:, [0, -1]].tolist()]
        everywhere = arb_mat(columns)
        for each, (start, end) in zip(
            self._sensitivity, pairwise(matrix.indptr.tolist()), strict=True
        ):
            loss, following = self._omega * each * int(leaks), matrix.indices[start:end].tolist()
            full = end - start == len(columns) and following == sorted(following)
            worth = everywhere if full else arb_mat([columns[at] for at in following])
            whole, *sums = (arb_mat([matrix.data[start:end].tolist()]) * worth).entries()
            future, drop = (game.discount * part / whole for part in sums)
            for r in range(game.shape[1]):
                yield (
                    loss * (1 + arb(game.escalation) * r) + drop,
                    future - loss * game.carryover * r,
                )

    def _check_prices(self, findings: Findings) -> None:
        """A solver's prices come from the step before its values, so may be off by twice its bound.

        A learner's come from the values that it learned, and may be off by any amount.
        """
        bound, stated = self.policy.error_bound, self.policy.prices.ravel().tolist()
        misses = [
            above(abs(true - price) - AGREEMENT * (1 + abs(true)))
            for true, price in zip(self._prices, stated, strict=True)
        ]
        faults = (
            f"{self.policy.game.where(at)}: the price is stated as {stated[at]:.10g}, and is "
            f"{float(self._prices[at]):.10g}"
            for at, miss in enumerate(misses)
            if bound is not None and not miss <= 2 * bound
        )
        if findings.check(FileClaim.PRICES, faults) and max(misses) > 2 * OPTIMALITY:
            findings.leave(
                FileClaim.PRICES,
                "The prices were not checked, as no narrow bound ties them to the values. They "
                f"differ from those that the values give by up to {max(misses):.3g}.",
                claimed=False,
            )

    def _misstatements(self) -> Iterator[str]:
        """The figures beside the values, each against what the game itself gives."""
        stated, game, values = self.statement.contexts, self.policy.game, self.policy.values[:, 0]
        assert stated is not None

        def differs(place: str, given: float, true: arb, unit: float = 1.0) -> Iterator[str]:
            if not abs(true - float(given)) <= AGREEMENT * (unit + abs(true)):
                yield f"{place} is stated as {given:.10g}, and is {float(true):.10g}"

        for name in sorted(set(stated.sensitive) ^ set(game.sensitive)):
            yield f"context {name!r}: it is marked sensitive in one place and not in another"
        value, mean = self.statement.value, dot(self._prior, exact(values))
        rounding = 1e-13 * (1 + dot(self._prior, exact(abs(values))))
        if not abs(mean - value) <= rounding.min(AGREEMENT * (1 + abs(mean))):
            yield f"value is stated as {value:.15g}, and its states give {float(mean):.15g}"
        top = max(game.grades, default=1.0)
        yield from differs("omega", stated.omega, self._omega, min(1 / top, 1.0))
        for at, name in enumerate(game.contexts):
            yield from differs(f"context {name!r}: the prior", stated.prior[at], self._prior[at])
            place = f"context {name!r}: the sensitivity"
            yield from differs(place, stated.sensitivity[at], self._sensitivity[at], top)
