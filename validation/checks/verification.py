"""Searching for a game on which a formula is wrong, and shrinking it to one worth reading.

The optimum always comes from a solved program, never from our closed form.
"""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.results import StageResult
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError
from privgame.models.maxmin.results import Claim, mean_release
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.plugins import BadAnswerError, PlugIn
from privgame.solvers.stage.registry import BUILT_IN
from privgame.validation.checks.judging import Fault, judge
from privgame.validation.checks.search_space import SearchSpace

_MOST_EMPTY_SHAPES = 500
_SHRINKING_SHARE = 0.3  # of the time limit, on top of it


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


@dataclass(frozen=True, repr=False)
class Verification:
    """True if no counterexample was found, which is evidence and no proof."""

    counterexample: Counterexample | None
    tried: dict[str, int]
    """How many games of each family were tried."""
    tolerance: float
    timed_out: bool
    first: Stage
    """The first game tried, which is the simplest."""

    @property
    def passed(self) -> bool:
        return self.counterexample is None

    @property
    def games(self) -> int:
        return sum(self.tried.values())

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        if self.counterexample is None:
            return f"<passed {self.games:,} games within {self.tolerance:g}, which is no proof>"
        return f"<failed on {self.counterexample.stage!r}: {self.counterexample.reason}>"


class Verifier:
    def __init__(self, formula: PlugIn, space: SearchSpace, tolerance: float, seed: int) -> None:
        self._formula, self._space, self._tolerance = formula, space, tolerance
        self._random = np.random.default_rng(seed)
        self._gap = min(1e-8, tolerance / 10)

    def search(self, games: int, time_limit: float) -> Verification:
        deadline, found, first = Deadline(time_limit), None, None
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
        timed_out = found is None and deadline.passed
        if found:
            found = self._shrink(found, Deadline(_SHRINKING_SHARE * time_limit))
        return Verification(found, dict(tried), self._tolerance, timed_out, first)

    def check(self, stage: Stage) -> Counterexample | None:
        claim, fault = None, None
        try:
            claim = self._formula.claim(stage, self._gap, Deadline())
        except BadAnswerError as error:
            fault = Fault(f"it {error.fault}")
        judged = judged_stage(stage, claim)
        solved = reference(judged, self._gap)
        if claim is not None:
            fault = judge(
                judged, claim, solved.value, solved.value + (solved.gap or 0), self._tolerance
            )
        if fault is None:
            return None
        draws = claim.draws if claim else ()
        return Counterexample(
            stage, fault.reason, fault.payoff, mean_release(draws) if draws else None, solved
        )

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
        for shape in itertools.starmap(self._space.stage, _simpler_shapes(stage)):
            if shape is None or _complexity(shape) >= _complexity(stage):
                continue
            for candidate in itertools.chain([shape.at_price(stage.price)], self._priced(shape)):
                if deadline.passed:
                    return
                if not self._formula.opts_out(candidate) and (found := self.check(candidate)):
                    yield found


def judged_stage(stage: Stage, claim: Claim | None) -> Stage:
    """A mixture is a claim about the game in which the user may randomise."""
    mixes = claim is not None and claim.mixture is not None and stage.adversary == "online"
    return stage.replace(mixed=True) if mixes and not stage.mixed else stage


def reference(stage: Stage, gap: float) -> StageResult:
    solvers = (BUILT_IN[name] for name in ("highs", "pyomo-dual", "cvxpy-dual"))
    return next(each for each in solvers if each.declines(stage) is None).solve(stage, gap)


def _simpler_shapes(stage: Stage) -> Iterator[tuple[Floats, float, float, float]]:
    weights, power, theta, eta = stage.weights, stage.power, stage.steepness, stage.threshold
    count, order = len(weights), np.argsort(-weights, kind="stable")
    yield weights, power, 10, 0.7
    for kept in sorted({1, 2, 3, count // 2, count - 1} & set(range(1, count))):
        for power_then in dict.fromkeys((power, power % 1 + 1, 1.0)):
            yield weights[np.sort(order[:kept])], power_then, theta, eta
            # Keep the heaviest sensor's share, and spread the rest evenly.
            rest = np.full(kept - 1, (1 - weights.max()) / max(kept - 1, 1))
            yield np.append(weights.max(), rest), power_then, theta, eta
    for dropped in range(count if 1 < count <= 8 else 0):
        yield np.delete(weights, dropped), power, theta, eta
    for digits in range(7):
        rounded = np.maximum(weights.round(digits + 1), 10.0 ** -(digits + 1))
        rounded[order[0]] = round(1 - float(np.delete(rounded, order[0]).sum()), digits + 1)
        if rounded.min() > 0:
            yield rounded, power, theta, eta
        yield weights, round(power, digits), theta, eta
        yield weights, power, float(f"{theta:.{digits + 1}g}"), eta
        yield weights, power, theta, round(eta, digits + 1)
    yield from ((weights, 1, theta, eta), (weights, power, 10, eta), (weights, power, theta, 0.7))


def _complexity(stage: Stage) -> tuple[int, int, int]:
    """Few sensors first, then the paper's curve, then short numbers."""
    numbers = (*stage.weights.tolist(), stage.power, stage.steepness, stage.threshold)
    unusual = (stage.steepness != 10) + (stage.threshold != 0.7)
    return len(stage.weights), unusual, sum(len(f"{each:.12g}") for each in numbers)
