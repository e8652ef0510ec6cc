"""Searching for a stage on which a formula is wrong, and shrinking it to one worth reading.

The optimum always comes from a solved program, never from our closed form.
"""

import itertools
import warnings
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.results import StageResult
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError, PrivgameWarning
from privgame.models.maxmin.results import Claim, mean_release
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.plugins import BadAnswerError, PlugIn
from privgame.validation.checks.game_judging import wants_a_game
from privgame.validation.checks.judging import Fault, judge, trial
from privgame.validation.checks.reference import BY_ACCURACY, least_leak, traced_once
from privgame.validation.checks.search_space import SearchSpace, complexity, simpler_shapes
from privgame.validation.checks.searching import SHRINKING_SHARE, Verification

_MOST_EMPTY_SHAPES = 500
_SWEPT_PER_GAME = 4


@dataclass(frozen=True, eq=False)
class Counterexample:
    """`claimed` and `optimal` are payoffs. `release` is the formula's, if it gave one."""

    stage: Stage
    reason: str
    claimed: float | None
    release: Floats | None
    solved: StageResult

    @property
    def optimal(self) -> float:
        return self.solved.value

    @property
    def where(self) -> str:
        return repr(self.stage)


class Verifier:
    """`ours` says that the formula is one of our own solvers."""

    def __init__(
        self, formula: PlugIn, space: SearchSpace, tolerance: float, seed: int, ours: bool = False
    ) -> None:
        self._formula, self._space, self._tolerance, self._ours = formula, space, tolerance, ours
        self._random = np.random.default_rng(seed)
        self._gap = min(1e-8, tolerance / 10)
        self._mixes = self._shared = False

    def search(self, games: int, time_limit: float) -> Verification[Counterexample, Stage]:
        deadline, found, first, swept = Deadline(time_limit), None, None, 0
        tried: Counter[str] = Counter()
        for family, stage in itertools.islice(self._games(), games):
            tried[family] += 1
            first = first or stage
            if (found := self.check(stage)) or deadline.passed:
                break
        if first is None:
            raise InputError(
                "There is no game to try: none is feasible and accepted in these ranges."
            )
        for stage in self._space.sweep(_SWEPT_PER_GAME * games, self._random):
            # A mixture is judged in the mixed game, where every price costs many LPs.
            if found or self._mixes or deadline.passed:
                break
            if not self._formula.opts_out(stage):
                found, swept = self.check(stage), swept + 1
        timed_out = found is None and deadline.passed
        if found:
            found = self._shrink(found, Deadline(SHRINKING_SHARE * time_limit))
        elif self._shared:
            warnings.warn(
                "Some of these games have constraints in code, or very many sensors or levels. On "
                "those the reference was `highs`, which shares its program with our other solvers.",
                PrivgameWarning,
                stacklevel=3,
            )
        return Verification(found, dict(tried), self._tolerance, timed_out, first, swept)

    def check(self, stage: Stage) -> Counterexample | None:
        claim, failure = None, None
        try:
            claim = self._formula.claim(stage, self._gap, Deadline())
        except BadAnswerError as error:
            if wants_a_game(self._formula.plugged, stage, error):
                raise InputError(
                    f"{self._formula.name} seems to be a function of a whole game: given a stage, "
                    f'it {error.fault}. Verify it with --of game, or of="game".'
                ) from error
            failure = Fault(f"it {error.fault}")
        if claim and self._plainly_right(stage, claim):
            return None
        if self._ours and not self._shared:
            self._shared = BY_ACCURACY.declines(stage.replace(mixed=False)) is not None
        fault, solved = trial(stage, claim, self._tolerance, self._ours)
        if (fault := failure or fault) is None:
            return None
        assert isinstance(solved, StageResult)
        draws = (Claim(claim.release) if fault.solved else claim).draws if claim else ()
        return Counterexample(
            stage, fault.reason, fault.payoff, mean_release(draws) if draws else None, solved
        )

    def _plainly_right(self, stage: Stage, claim: Claim) -> bool:
        """The quick way through most games, which reads the value off the traced curve."""
        self._mixes |= claim.mixture is not None
        if claim.mixture is not None or not traced_once(stage):
            return False
        value = least_leak(stage).best(max(stage.price, 0.0))[1]
        return judge(stage, claim, value, value, self._tolerance) is None

    def _games(self) -> Iterator[tuple[str, Stage]]:
        seen, empty = set(), 0
        for family, shape in self._space.shapes(self._random):
            empty += 1
            for stage in self._priced(shape):
                if (stage.key, stage.price) not in seen:
                    seen.add((stage.key, stage.price))
                    empty = 0
                    yield family, stage
            if empty > _MOST_EMPTY_SHAPES:
                return

    def _priced(self, shape: Stage | None) -> Iterator[Stage]:
        for price in [] if shape is None else self._space.prices(shape, self._random):
            stage = shape.at_price(price)  # type: ignore[union-attr]
            if not self._formula.opts_out(stage):
                yield stage

    def _shrink(self, found: Counterexample, deadline: Deadline) -> Counterexample:
        """Take any simpler game that still fails, until there is none. The price is sought anew."""
        while smaller := next(self._simpler_failures(found.stage, deadline), None):
            found = smaller
        stage, (low, high) = found.stage, self._space.price or (0, np.inf)
        prices = [stage.price, *(each.price for each in self._priced(stage))]
        for digits, price in itertools.product(range(1, 10), prices):
            rounded = stage.at_price(float(f"{price:.{digits}g}"))
            if rounded.price == stage.price:
                break
            # Out of time, only the price in hand is still rounded.
            wanted = low <= rounded.price <= high and (price == stage.price or not deadline.passed)
            if wanted and not self._formula.opts_out(rounded) and (still := self.check(rounded)):
                return still
        return found

    def _simpler_failures(self, stage: Stage, deadline: Deadline) -> Iterator[Counterexample]:
        for shape in itertools.starmap(self._space.stage, simpler_shapes(stage)):
            if shape is None or complexity(shape) >= complexity(stage):
                continue
            for candidate in itertools.chain([shape.at_price(stage.price)], self._priced(shape)):
                if deadline.passed:
                    return
                if not self._formula.opts_out(candidate) and (found := self.check(candidate)):
                    yield found
