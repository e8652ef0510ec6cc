"""Searching for a whole context game on which a formula is wrong, and shrinking it."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.game import Game
from privgame.models.errors import InputError
from privgame.solvers.deadline import Deadline
from privgame.validation.checks.game_judging import (
    GameCounterexample,
    GameFormula,
    game_trial,
    reads_another_kind,
    unusable,
)
from privgame.validation.checks.game_space import Draft, GameSpace
from privgame.validation.checks.searching import SHRINKING_SHARE, Verification, within
from privgame.validation.checks.stage_space import switching_prices


def check_game(
    formula: GameFormula, game: Game, tolerance: float
) -> tuple[GameCounterexample | None, Floats]:
    """A fault if there is one, and the optimal prices."""
    try:
        reply = formula(game)
    except (Exception, SystemExit) as error:
        if reads_another_kind(error, game, game.stage):
            raise InputError(
                f"The formula seems to be one of a stage: given a game, it raised {error!r}. "
                "Verify it without --of game, or read the stage's settings from game.stage."
            ) from error
        failure = unusable(game, f"it raised {type(error).__name__}: {error}", tolerance)
        return failure, failure.solved.policy.prices
    found, solved = game_trial(game, reply, tolerance)
    return found, solved.policy.prices


class GameVerifier:
    def __init__(self, formula: GameFormula, space: GameSpace, tolerance: float, seed: int) -> None:
        self._formula, self._space, self._tolerance = formula, space, tolerance
        self._random = np.random.default_rng(seed)
        # The last game's optimal prices, by which the next one is aimed.
        self._prices: Floats = np.empty((0, 0))

    def search(self, games: int, time_limit: float) -> Verification[GameCounterexample, Game]:
        deadline, found, first = Deadline(time_limit), None, None
        tried: Counter[str] = Counter()
        for kind, draft in itertools.islice(self._games(), games):
            tried[kind] += 1
            first = first or draft.game()
            if found := self._check(draft):
                found = self._shrink(draft, found, Deadline(SHRINKING_SHARE * time_limit))
            if found or deadline.passed:
                break
        if first is None:
            raise InputError("There is no game to try: no stage is feasible in these ranges.")
        timed_out = found is None and deadline.passed
        return Verification(found, dict(tried), self._tolerance, timed_out, first)

    def _check(self, draft: Draft) -> GameCounterexample | None:
        found, self._prices = check_game(self._formula, draft.game(), self._tolerance)
        return found

    def _games(self) -> Iterator[tuple[str, Draft]]:
        """Each game as drawn, and then with one state's price on both sides of a switch."""
        random = self._random
        for kind, draft in self._space.drafts(random):
            yield kind, draft
            switches = switching_prices(draft.stage)
            if not (self._space.aims and len(switches)):
                continue
            state = int(random.integers(self._prices.size))
            # The last switch, where the release drops, is the one that formulas most often miss.
            switch = random.choice([switches[-1], random.choice(switches)])
            offset = 10 ** random.uniform(-4, -1.5)
            for price in (
                switch * random.uniform(0.5, 1),
                *switch * (1 + offset * np.array([-1, 1])),
            ):
                draft = self._aimed(draft, float(self._prices.flat[state]), price)
                yield kind, draft

    def _aimed(self, draft: Draft, price: float, wanted: float) -> Draft:
        """Prices are proportional to ω, and with escalation nearly so."""
        omega = draft.game().omega if draft.omega is None else draft.omega
        scaled = omega * wanted / price if price > 1e-9 else omega
        return replace(draft, omega=within(min(float(scaled), 1e6), self._space.omega))

    def _shrink(
        self, draft: Draft, found: GameCounterexample, deadline: Deadline
    ) -> GameCounterexample:
        while smaller := next(self._simpler_failures(draft, found, deadline), None):
            draft, found = smaller
        return found

    def _simpler_failures(
        self, draft: Draft, found: GameCounterexample, deadline: Deadline
    ) -> Iterator[tuple[Draft, GameCounterexample]]:
        """A simpler chain has other prices, so ω is also set to bring the failing one back."""
        prices, complexity = found.solved.policy.prices, draft.complexity
        wanted = float(prices[found.place] if found.place else prices.max())
        for simpler in self._space.simpler(draft):
            if deadline.passed:
                return
            if simpler.complexity >= complexity:
                continue
            if still := self._check(simpler):
                yield simpler, still
            elif self._space.aims and simpler.omega == draft.omega:
                nearest = float(self._prices.flat[np.abs(self._prices - wanted).argmin()])
                # On another stage, the same mistake lies between other switches.
                is_same = simpler.stage is draft.stage
                last = np.empty(0) if is_same else switching_prices(simpler.stage)[-3:]
                for price in (wanted, *(math.sqrt(a * b) for a, b in itertools.pairwise(last))):
                    aimed = self._aimed(simpler, nearest, price)
                    if aimed.complexity < complexity and (still := self._check(aimed)):
                        yield aimed, still
