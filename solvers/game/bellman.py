"""One step of the Bellman operator: a stage game in every state, each price solved once."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from privgame.models.checks import Floats, Integers
from privgame.models.context.game import Game
from privgame.models.context.policy import Plays
from privgame.models.context.results import StageResult, mean_quality, mean_release
from privgame.models.context.stage import Stage
from privgame.solvers.stage.solver import Deadline, Solver

Progress = Callable[[int, int], None]


@dataclass(frozen=True, eq=False)
class Stages:
    """A solved stage in every state. `gap` is the largest, or None if a bound is unknown."""

    values: Floats
    qualities: Floats
    leaks: Floats
    """What the best attack takes, whether or not the price makes it worth taking."""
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


class StageMemo:
    """Solves a stage at arrays of prices, keeping the last array's answers.

    Prices that are equal but for rounding share one solve. That is sound: the release is valued at
    the true price, and a stage's value moves by no more than its price, which widens the bound.
    """

    def __init__(
        self,
        stage: Stage,
        solver: Solver,
        gap: float,
        deadline: Deadline | None = None,
        progress: Progress | None = None,
    ) -> None:
        self._stage, self._solver, self._gap = stage, solver, gap
        self._deadline, self._progress = deadline or Deadline(), progress
        self.solves = 0
        self._results: list[StageResult] = []
        # A row for each result, by rising price: price, quality, leak, upper bound.
        self._table = np.empty((0, 4))

    def __call__(self, prices: Floats) -> Stages:
        charged = np.maximum(prices, 0.0)
        places, found = self._look_up(charged)
        if not found.all():
            self._solve(np.unique(charged[~found]), np.unique(places[found]))
            places, _ = self._look_up(charged)
        solved_at, qualities, leaks, bounds = np.moveaxis(self._table[places], -1, 0)
        values = qualities - charged * leaks
        gap = float((bounds + np.maximum(solved_at - charged, 0.0) - values).max())
        known = None if np.isnan(gap) else max(gap, 0.0)
        return Stages(values, qualities, leaks, known, self._results, places)

    def _reach(self, prices: Floats) -> Floats:
        return np.asarray(np.minimum(self._gap / 8, 1e-9 * prices))

    def _look_up(self, prices: Floats) -> tuple[Integers, np.ndarray]:
        known, reach = np.append(self._table[:, 0], np.inf), self._reach(prices)
        places = np.searchsorted(known, prices - reach)
        return places, known[places] <= prices + reach

    def _solve(self, prices: Floats, kept: Integers) -> None:
        results, rows = [self._results[place] for place in kept], self._table[kept].tolist()
        previous = -np.inf
        for done, (price, reach) in enumerate(
            zip(prices.tolist(), self._reach(prices).tolist(), strict=True)
        ):
            if previous >= price - reach:
                continue
            stage, previous = self._stage.at_price(price), price
            result = self._solver.solve(stage, self._gap * 0.75, self._deadline)
            self.solves += 1
            plain = price > 0 and not stage.mixed
            leak = result.leak if plain else stage.leak(mean_release(result.draws))
            bound = np.nan if result.upper_bound is None else result.upper_bound
            results.append(result)
            rows.append([price, mean_quality(stage, result.draws), leak, bound])
            if self._progress:
                self._progress(done + 1, len(prices))
        order = np.argsort([row[0] for row in rows])
        self._results, self._table = [results[place] for place in order], np.array(rows)[order]


@dataclass(frozen=True, eq=False)
class BellmanStep:
    """The new `values`, and the `prices` and solved `stages` behind them.

    The exact operator's result lies between `values` and `values + stages.gap`.
    """

    values: Floats
    prices: Floats
    stages: Stages


def step(game: Game, values: Floats, memo: StageMemo) -> BellmanStep:
    prices = game.prices(values)
    stages = memo(prices)
    return BellmanStep(stages.values + game.continuation(values), prices, stages)
