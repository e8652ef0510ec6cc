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
from privgame.validation.checks.reference import BY_ACCURACY, least_leak, traced_once
from privgame.validation.checks.searching import SHRINKING_SHARE, Verification
from privgame.validation.checks.stage_judging import Fault, judge, stage_trial
from privgame.validation.checks.stage_space import StageSpace, complexity, simpler_shapes

_MOST_EMPTY_SHAPES = 500
_SWEPT_PER_GAME = 4
_GAMES_BEFORE_THE_SWEEP, _SWEEPING_SHARE = 300, 0.6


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


class StageVerifier:
    def __init__(
        self, formula: PlugIn, space: StageSpace, tolerance: float, seed: int, is_built_in: bool
    ) -> None:
        self._formula, self._space, self._tolerance = formula, space, tolerance
        self._is_built_in, self._seed = is_built_in, seed
        self._random = np.random.default_rng(seed)
        self._gap = min(1e-8, tolerance / 10)
        self._has_mixed = self._shares_the_reference = False
        self._tried: Counter[str] = Counter()
        self._first: Stage | None = None
        self._swept = 0

    def search(self, games: int, time_limit: float) -> Verification[Counterexample, Stage]:
        """The sweep comes early, with a share of the time, so that a slow run still has one."""
        deadline, drawn = Deadline(time_limit), self._drawn(games)
        sweep = self._sweep(_SWEPT_PER_GAME * games)
        found = self._first_failure(itertools.islice(drawn, _GAMES_BEFORE_THE_SWEEP), deadline)
        if (first := self._first) is None:
            raise InputError(
                "There is no game to try: none is feasible and accepted in these ranges."
            )
        found = found or self._first_failure(sweep, Deadline(_SWEEPING_SHARE * deadline.left))
        found = found or self._first_failure(itertools.chain(drawn, sweep), deadline)
        timed_out = found is None and deadline.passed
        if found:
            found = self._shrink(found, Deadline(SHRINKING_SHARE * time_limit))
        elif self._shares_the_reference:
            warnings.warn(
                "Some of these games have constraints in code, or very many sensors or levels. On "
                "those the reference was `highs`, which shares its program with our other solvers.",
                PrivgameWarning,
                stacklevel=3,
            )
        tried = dict(self._tried)
        return Verification(found, tried, self._tolerance, timed_out, first, self._swept)

    def _first_failure(self, stages: Iterator[Stage], deadline: Deadline) -> Counterexample | None:
        while not (self._first and deadline.passed) and (stage := next(stages, None)):
            if found := self.check(stage):
                return found
        return None

    def _drawn(self, games: int) -> Iterator[Stage]:
        for family, stage in itertools.islice(self._games(), games):
            self._tried[family] += 1
            self._first = self._first or stage
            yield stage

    def _sweep(self, count: int) -> Iterator[Stage]:
        """It has a generator of its own, so that the games do not depend on the clock."""
        for stage in self._space.sweep(count, np.random.default_rng([self._seed, 1])):
            if self._has_mixed:  # In the mixed game, every price costs many LPs.
                return
            if not self._formula.opts_out(stage):
                self._swept += 1
                yield stage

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
        if self._is_built_in and not self._shares_the_reference:
            self._shares_the_reference = (
                BY_ACCURACY.declines(stage.replace(mixed=False)) is not None
            )
        fault, solved = stage_trial(stage, claim, self._tolerance, self._is_built_in)
        if (fault := failure or fault) is None:
            return None
        assert isinstance(solved, StageResult)
        draws = (Claim(claim.release) if fault.solved else claim).draws if claim else ()
        return Counterexample(
            stage, fault.reason, fault.payoff, mean_release(draws) if draws else None, solved
        )

    def _plainly_right(self, stage: Stage, claim: Claim) -> bool:
        """The quick way through most games, which reads the value off the traced curve."""
        self._has_mixed |= claim.mixture is not None
        if claim.mixture is not None or not traced_once(stage):
            return False
        value = least_leak(stage).best(max(stage.price, 0.0))[1]
        return judge(stage, claim, value, value, self._tolerance) is None

    def _games(self) -> Iterator[tuple[str, Stage]]:
        seen, empty = set(), 0
        for family, shape in self._space.shapes(self._random):
            empty += 1
            for stage in self._priced(shape) if shape else ():
                if (stage.key, stage.price) not in seen:
                    seen.add((stage.key, stage.price))
                    empty = 0
                    yield family, stage
            if empty > _MOST_EMPTY_SHAPES:
                return

    def _priced(self, shape: Stage) -> Iterator[Stage]:
        for stage in map(shape.at_price, self._space.prices(shape, self._random)):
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
