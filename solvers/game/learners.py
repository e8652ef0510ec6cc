"""Learning a game's values by playing it: the paper's Algorithm 1, and the traditional learner.

Both start from values of 1 and uniform play, and then repeat

    value ← value + α·(reward + γ·value of the next state − value)                    [19]

with each side playing the stage game that the present values price. Algorithm 1 keeps two values
Ṽ(r). Its reward is the exact mean over contexts, under the prior, and only the attack's result is
sampled. The traditional learner keeps every V(c, r), and follows a sampled path of contexts.
"""

import enum
import math
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from operator import mul
from typing import NamedTuple

import numpy as np

from privgame.models.checks import Floats, frozen
from privgame.models.context.game import Game
from privgame.solvers.deadline import Deadline, Progress
from privgame.solvers.game.price_grid import PriceGrid
from privgame.solvers.game.schedules import PAPERS, Schedule
from privgame.solvers.stage.solver import DEFAULT_GAP, Solver

DEFAULT_STEPS = 100_000
_RECORDS_PER_DECADE = 20
_DECADES = tuple(10.0**-digits for digits in range(1, 10))

# What one step of play teaches: (which value, its target) pairs.
_Lesson = Sequence[tuple[int, float]]


class Learner(enum.StrEnum):
    ALGORITHM_1 = "algorithm-1"
    UPDATE_BOTH = "update-both"
    """Algorithm 1, updating both values at each step and not only the visited one."""
    TRADITIONAL = "traditional"


class Record(NamedTuple):
    """The values after a step: Ṽ(r) for Algorithm 1, and V(c, r) for the traditional learner.

    `last_update` is the largest of the values' latest updates, or None while one has had none.
    """

    step: int
    values: Floats
    last_update: float | None


@dataclass(frozen=True, eq=False)
class Run:
    """`history` holds the first ten steps, twenty in each later decade, and the last.

    `settled` gives the first step at which `last_update` was below the tolerance, and below each
    power of ten that it passed. `last_step` is the size of the very last update.
    """

    history: tuple[Record, ...] = field(repr=False)
    settled: dict[float, int]
    last_step: float
    unvisited: int


def run(
    game: Game,
    solver: Solver,
    learner: Learner = Learner.ALGORITHM_1,
    *,
    steps: int = DEFAULT_STEPS,
    tolerance: float = 0.0,
    schedule: Schedule = PAPERS,
    seed: int | Sequence[int] = 0,
    gap: float = DEFAULT_GAP,
    deadline: Deadline | None = None,
    progress: Progress | None = None,
) -> Run:
    """Learn for `steps`, or until the last update of each value is below `tolerance`."""
    deadline, draw = deadline or Deadline(), _uniforms(seed).__next__
    shape = game.shape if learner is Learner.TRADITIONAL else game.shape[1:]
    values = [1.0] * math.prod(shape)
    if learner is Learner.TRADITIONAL:
        grid = PriceGrid(game.stage, np.zeros(()), _pairs, solver, gap, deadline)
        lessons = _along_a_path(game, values, grid, draw)
    else:
        means = PriceGrid(game.stage, game.leak_prices, _averaging(game), solver, gap, deadline)
        lessons = _over_contexts(game, values, means, draw, learner is Learner.UPDATE_BOTH)

    updates, visits, history = _Updates(len(values), tolerance), [0] * len(values), []
    marks = _marks()
    mark = next(marks)
    for step, lesson in enumerate(lessons, 1):
        for index, target in lesson:
            visits[index] += 1
            size = schedule.size(visits[index] if schedule.counts_visits else step)
            change = size * (target - values[index])
            values[index] += change
            updates.note(index, abs(change))
        finished = updates.settle(step) or step >= steps or deadline.passed
        if finished or step == mark:
            history.append(Record(step, frozen(np.reshape(values, shape)), updates.largest))
            mark = next(marks)
            if progress:
                progress(step, steps)
        if finished:
            break
    last_step = max(updates.latest[index] for index, _ in lesson)
    return Run(tuple(history), updates.settled, last_step, visits.count(0))


def prices_from(game: Game, values: Floats) -> Floats:
    """The price in each state under either learner's values. With two values this is [18]."""
    return game.prices(np.broadcast_to(values, game.shape))


def _over_contexts(
    game: Game,
    values: list[float],
    grid: PriceGrid[list[list[float]]],
    draw: Callable[[], float],
    update_both: bool,
) -> Iterator[_Lesson]:
    discount, last = game.discount, len(values) - 1
    quality, leak = _uniform_play(game)
    (means,) = _averaging(game)(np.full((1, *game.shape), quality), np.full((1, *game.shape), leak))
    breached = 0
    while True:
        chance = draw()
        # The leak's mean is the chance that the attack succeeds in a context drawn from the prior.
        lesson = []
        for state in range(len(values)) if update_both else (breached,):
            reward, leak = means[state]
            breached = last if chance < leak else 0
            lesson.append((state, reward + discount * values[breached]))
        yield lesson
        means = grid(discount * (values[0] - values[last]))


def _along_a_path(
    game: Game, values: list[float], grid: PriceGrid[list[float]], draw: Callable[[], float]
) -> Iterator[_Lesson]:
    (contexts, columns), discount = game.shape, game.discount
    leak_prices, breach_charges = (
        game.leak_prices.ravel().tolist(),
        game.breach_charges.ravel().tolist(),
    )
    targets: list[list[int]] = [[] for _ in range(contexts)]
    chances: list[list[float]] = [[] for _ in range(contexts)]
    for origin, target, chance in game.chain.transitions():
        targets[origin].append(target)
        chances[origin].append(chance)
    totals = [list(accumulate(row)) for row in chances]
    drops = [0.0] * contexts  # V(c, 0) − V(c, 1)

    context = _pick(list(accumulate(game.chain.prior.tolist())), draw())
    state, (quality, leak) = context * columns, _uniform_play(game)
    while True:
        following = targets[context][_pick(totals[context], draw())]
        next_state = following * columns + (columns - 1) * (draw() < leak)
        reward = quality - leak_prices[state] * leak - breach_charges[state]
        yield ((state, reward + discount * values[next_state]),)
        drops[context] = values[context * columns] - values[context * columns + columns - 1]
        context, state = following, next_state
        drop = sum(map(mul, chances[context], map(drops.__getitem__, targets[context])))
        quality, leak = grid(leak_prices[state] + discount * drop)


class _Updates:
    """The size of each value's latest update, and when all of them first fell below each level."""

    def __init__(self, count: int, tolerance: float) -> None:
        self.latest = [math.inf] * count
        self.settled: dict[float, int] = {}
        self._levels = [tolerance, *(each for each in _DECADES[::-1] if each > tolerance)]
        self._above = count  # how many are not below the last of the levels

    @property
    def largest(self) -> float | None:
        largest = max(self.latest)
        return None if largest == math.inf else largest

    def note(self, index: int, size: float) -> None:
        self._above += (size >= self._levels[-1]) - (self.latest[index] >= self._levels[-1])
        self.latest[index] = size

    def settle(self, step: int) -> bool:
        """Whether the tolerance has been reached."""
        while not self._above:
            self.settled[self._levels.pop()] = step
            if not self._levels:
                return True
            self._above = sum(size >= self._levels[-1] for size in self.latest)
        return False


def _averaging(game: Game) -> Callable[[Floats, Floats], list[list[list[float]]]]:
    """For each r, the reward and the leak averaged over contexts."""

    def digest(qualities: Floats, leaks: Floats) -> list[list[list[float]]]:
        rewards = qualities - game.leak_prices * leaks - game.breach_charges
        means = np.stack([game.chain.prior @ rewards, game.chain.prior @ leaks], axis=-1)
        return list(means.tolist())

    return digest


def _pairs(qualities: Floats, leaks: Floats) -> list[list[float]]:
    return list(np.column_stack([qualities, leaks]).tolist())


def _uniform_play(game: Game) -> tuple[float, float]:
    """The quality and the leak when 1/K of each sensor meets an attack that is spread evenly."""
    stage = game.stage
    accuracy = 1 / len(stage.weights)
    share = 1.0 if stage.unlimited else stage.power / float(stage.costs.sum())
    return stage.quality.at(accuracy), accuracy * share


def _pick(totals: list[float], chance: float) -> int:
    return bisect(totals, chance * totals[-1], hi=len(totals) - 1)


def _uniforms(seed: int | Sequence[int]) -> Iterator[float]:
    random = np.random.default_rng(seed)
    while True:
        yield from random.random(1024).tolist()


def _marks() -> Iterator[int]:
    """The steps to record, which include every power of ten."""
    yield from range(1, 11)
    exponent = _RECORDS_PER_DECADE
    while True:
        exponent += 1
        yield round(10 ** (exponent / _RECORDS_PER_DECADE))
