"""The context game's Bellman operator: a stage game in every state, each price solved once."""

import math
import sys
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from privgame.models.checks import Flags, Floats, Integers
from privgame.models.context.game import Game
from privgame.models.context.policy import Plays
from privgame.models.context.results import StageResult
from privgame.models.context.stage import Stage
from privgame.models.maxmin.results import mean_release
from privgame.models.progress import Progress
from privgame.solvers.deadline import Deadline
from privgame.solvers.game.evaluation import worst_case, worst_values
from privgame.solvers.stage.solver import Solver


@dataclass(frozen=True, eq=False)
class SolvedStages:
    """A solved stage in every state. `gap` is the largest, or None if a bound is unknown."""

    values: Floats
    qualities: Floats
    """All of the payoff but the price of the leak: the quality, less costs and plus fees."""
    leaks: Floats
    """What the best attack takes. Without fees, whether or not the price makes it worth taking."""
    gap: float | None
    _results: list[StageResult] = field(repr=False)
    _places: Integers = field(repr=False)

    @property
    def plays(self) -> Plays:
        draws = [result.draws for result in self._results]
        return tuple(tuple(draws[place] for place in row) for row in self._places.tolist())

    @property
    def attacks(self) -> Floats:
        return np.array([result.attack for result in self._results])[self._places]

    def earned(self, game: Game) -> Floats:
        """The exact worst-case values of playing like this for ever."""
        if "attack_fees" in game.extensions:
            return worst_case(game, self.plays)[0]
        return worst_values(game, self.qualities, self.leaks)[0]


@dataclass(frozen=True, eq=False)
class BellmanStep:
    """The new `values`, and the `prices` and solved `stages` behind them.

    The exact operator's result lies between `values` and `values + stages.gap`.
    """

    values: Floats
    prices: Floats
    stages: SolvedStages

    @property
    def gap(self) -> float | None:
        return self.stages.gap


class Bellman:
    def __init__(
        self,
        game: Game,
        solver: Solver,
        gap: float,
        deadline: Deadline | None = None,
        progress: Progress | None = None,
    ) -> None:
        self.game, self.discount, self._progress = game, game.discount, progress
        self._memos = [
            (_Memo(stage, solver, gap, deadline or Deadline()), contexts)
            for stage, contexts in game.stage_groups
        ]
        self.solves = 0

    def stages(self, prices: Floats) -> SolvedStages:
        charged = np.maximum(prices, 0.0)
        wanted = [memo.missing(charged[contexts]) for memo, contexts in self._memos]
        before, total = self.solves, sum(map(len, wanted))

        def count() -> None:
            self.solves += 1
            if self._progress:
                self._progress(self.solves - before, total)

        results: list[StageResult] = []
        table, places = np.empty((*prices.shape, 4)), np.empty(prices.shape, np.intp)
        for (memo, contexts), missing in zip(self._memos, wanted, strict=True):
            found = memo.solve(charged[contexts], missing, count)
            table[contexts], places[contexts] = memo.table[found], found + len(results)
            results += memo.results
        solved_at, qualities, leaks, bounds = (table[..., column] for column in range(4))
        values = qualities - charged * leaks
        gap = float((bounds + np.maximum(solved_at - charged, 0.0) - values).max())
        known = None if math.isnan(gap) else max(gap, 0.0)
        return SolvedStages(values, qualities, leaks, known, results, places)

    def step(self, values: Floats) -> BellmanStep:
        prices = self.game.prices(values)
        stages = self.stages(prices)
        return BellmanStep(stages.values + self.game.continuation(values), prices, stages)

    def extrapolate(self, taken: BellmanStep) -> Floats:
        return taken.stages.earned(self.game)

    def error_bound(self, values: Floats, residual: float) -> float:
        return error_bound(self.game, values, residual)


def error_bound(game: Game, values: Floats, residual: float) -> float:
    """From a bound on |TV − V|, with the error in the sensitivities and rounding added."""
    rewards = game.loss_error * (1 + game.escalation + game.carryover)
    rounding = 32 * sys.float_info.epsilon * (1 + float(np.abs(values).max()))
    return (residual + rewards + rounding) / (1 - game.discount)


class _Memo:
    """Solves one stage at arrays of prices, keeping the last array's answers.

    Prices that are equal but for rounding share one solve. That is sound: the release is valued at
    the true price, and a stage's value moves by no more than its price, which widens the bound.
    With fees the best attack moves with the price too, so only equal prices share.
    """

    def __init__(self, stage: Stage, solver: Solver, gap: float, deadline: Deadline) -> None:
        self._stage, self._solver, self._gap, self._deadline = stage, solver, gap, deadline
        self._rounding = 1e-9 if stage.attack_fees is None else 0.0
        self.results: list[StageResult] = []
        # A row for each result, by rising price: price, gross payoff, leak, upper bound.
        self.table = np.empty((0, 4))

    def missing(self, prices: Floats) -> list[float]:
        """The prices to solve at, so that each of these has an answer."""
        if (found := self._look_up(prices)[1]).all():
            return []
        unknown, chosen = np.unique(prices[~found]), [-math.inf]
        for price, reach in zip(unknown.tolist(), self._reach(unknown).tolist(), strict=True):
            if chosen[-1] < price - reach:
                chosen.append(price)
        return chosen[1:]

    def solve(self, prices: Floats, missing: list[float], count: Callable[[], None]) -> Integers:
        """The place of each price's answer."""
        places, found = self._look_up(prices)
        if not missing:
            return places
        kept = np.unique(places[found])
        results, rows = [self.results[place] for place in kept], self.table[kept].tolist()
        for price in missing:
            stage = self._stage.at_price(price)
            result = self._solver.solve(stage, self._gap * 0.75, self._deadline)
            outcome = result.value + price * result.leak, result.leak
            if price == 0 or stage.mixed or price * result.leak > 1:
                attack = stage.best_attack(mean_release(result.draws))
                outcome = stage.outcome(result.draws, attack)
            results.append(result)
            rows.append(
                [price, *outcome, np.nan if result.upper_bound is None else result.upper_bound]
            )
            count()
        order = np.argsort([row[0] for row in rows])
        self.results, self.table = [results[place] for place in order], np.array(rows)[order]
        return self._look_up(prices)[0]

    def _reach(self, prices: Floats) -> Floats:
        return np.asarray(np.minimum(self._gap / 8, self._rounding * prices))

    def _look_up(self, prices: Floats) -> tuple[Integers, Flags]:
        known, reach = np.append(self.table[:, 0], np.inf), self._reach(prices)
        places = np.searchsorted(known, prices - reach)
        return places, known[places] <= prices + reach
