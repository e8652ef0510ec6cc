"""Learning a game's values by playing it: the paper's Algorithm 1, and the traditional learner.

Both start from values of 1 and uniform play, and then repeat

    value ← value + α·(reward + γ·value of the next state − value)                    [19]

with each side playing the stage game that the present values price. Algorithm 1 keeps two values
Ṽ(r). Its reward is the exact mean over contexts, under the prior, and only the attack's result is
sampled. The traditional learner keeps every V(c, r), and follows a sampled path of contexts.

A run takes very many small steps. So each learner is one tight loop, which hands control back to
`run` only at a step where there may be something to record or a reason to stop.
"""

import enum
import math
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, count
from typing import NamedTuple

import numpy as np

from privgame.models.checks import Floats, frozen
from privgame.models.context.game import Game
from privgame.models.context.stage import Stage
from privgame.models.maxmin.results import Draw
from privgame.models.progress import Progress
from privgame.solvers.deadline import Deadline
from privgame.solvers.game.price_grid import Digest, PriceGrid
from privgame.solvers.game.schedules import PAPERS, Schedule
from privgame.solvers.stage.solver import DEFAULT_GAP, Solver

DEFAULT_STEPS = 100_000
_RECORDS_PER_DECADE = 20
_DECADES = tuple(10.0**-digits for digits in range(1, 10))
_MOST_STEPS_UNTIMED = 1024

# After each step at which a learner pauses: the step, and the size of its largest update.
_Pauses = Iterator[tuple[int, float]]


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

    `reached` gives the first step at which `last_update` was below the tolerance, and below each
    power of ten that it passed. `last_step` is the size of the very last update.
    """

    history: tuple[Record, ...] = field(repr=False)
    reached: dict[float, int]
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
    deadline, draws = deadline or Deadline(), _uniforms(seed)
    shape = game.shape if learner is Learner.TRADITIONAL else game.shape[1:]
    table = _Table(math.prod(shape), tolerance, deadline)
    if learner is Learner.TRADITIONAL:
        grids = {
            stage.key: PriceGrid(
                [(stage, np.arange(1))], np.zeros(1), _pairs, solver, gap, deadline
            )
            for stage, _ in game.stage_groups
        }
        by_context = [grids[stage.key] for stage in game.stages]
        pauses = _along_a_path(game, table, by_context, schedule, draws)
    else:
        groups, digest = game.stage_groups, _averaging(game)
        means = PriceGrid(groups, game.leak_prices, digest, solver, gap, deadline)
        both = learner is Learner.UPDATE_BOTH and game.online
        pauses = (_updating_both if both else _over_contexts)(game, table, means, schedule, draws)

    history, marks = [], _marks()
    mark = next(marks)
    while True:
        step, last_step = next(pauses)
        finished = table.converged(step) or step >= steps or deadline.passed
        if finished or step == mark:
            history.append(Record(step, frozen(np.reshape(table.values, shape)), table.largest))
            mark = next(marks)
            if progress:
                progress(step, steps)
        if finished:
            return Run(tuple(history), table.reached, last_step, table.latest.count(math.inf))
        table.pause = min(mark, steps, step + _MOST_STEPS_UNTIMED)


class _Table:
    """The values, the latest update of each, and when all of those first fell below each level.

    They cannot all be below the present `level` until the `watched` one, the largest, is. So a
    learner need only pause when that one falls below it, or at the step `pause`.
    """

    def __init__(self, size: int, tolerance: float, deadline: Deadline) -> None:
        self.values, self.latest = [1.0] * size, [math.inf] * size
        self.reached: dict[float, int] = {}
        self._levels = [tolerance, *(each for each in _DECADES[::-1] if each > tolerance)]
        self.pause, self.watched, self.level = 1, 0, self._levels[-1]
        self.deadline = deadline

    @property
    def largest(self) -> float | None:
        largest = max(map(abs, self.latest))
        return None if largest == math.inf else largest

    def converged(self, step: int) -> bool:
        """Whether the tolerance has been reached."""
        sizes = list(map(abs, self.latest))
        largest = max(sizes)
        while largest < self._levels[-1]:
            self.reached[self._levels.pop()] = step
            if not self._levels:
                return True
        self.watched, self.level = sizes.index(largest), self._levels[-1]
        return False

    def step_sizes(self, schedule: Schedule) -> list[Iterator[float]]:
        """Each value's step sizes, for a learner that updates one value at each step."""
        shared = schedule.sizes()
        return [schedule.sizes() if schedule.counts_visits else shared for _ in self.values]


def _over_contexts(
    game: Game,
    table: _Table,
    grid: PriceGrid[list[list[float]]],
    schedule: Schedule,
    draws: Iterator[float],
) -> _Pauses:
    values, latest, sizes = table.values, table.latest, table.step_sizes(schedule)
    discount, last = game.discount, len(values) - 1
    low, high, means = math.inf, -math.inf, _uniform_means(game)
    state = 0
    for step, chance in enumerate(draws, 1):
        # The leak's mean is the chance that the attack succeeds in a context drawn from the prior.
        reward, leak = means[state]
        following = last if chance < leak else 0
        change = next(sizes[state]) * (reward + discount * values[following] - values[state])
        values[state] += change
        latest[state] = change
        if step >= table.pause or (state == table.watched and abs(change) < table.level):
            yield step, abs(change)
        state, shift = following, discount * (values[0] - values[last])
        if not low <= shift <= high:
            low, high, means = _priced(grid, shift, table)


def _updating_both(
    game: Game,
    table: _Table,
    grid: PriceGrid[list[list[float]]],
    schedule: Schedule,
    draws: Iterator[float],
) -> _Pauses:
    discount, (safe, breached) = game.discount, table.values
    low, high = math.inf, -math.inf
    (safe_reward, safe_leak), (reward, leak) = _uniform_means(game)
    for step, chance, size in zip(count(1), draws, schedule.sizes()):
        first = size * (safe_reward + discount * (breached if chance < safe_leak else safe) - safe)
        second = size * (reward + discount * (breached if chance < leak else safe) - breached)
        safe += first
        breached += second
        if step >= table.pause or (abs(first) < table.level and abs(second) < table.level):
            table.values, table.latest = [safe, breached], [first, second]
            yield step, max(abs(first), abs(second))
        shift = discount * (safe - breached)
        if not low <= shift <= high:
            low, high, means = _priced(grid, shift, table)
            (safe_reward, safe_leak), (reward, leak) = means


def _along_a_path(
    game: Game,
    table: _Table,
    grids: list[PriceGrid[list[float]]],
    schedule: Schedule,
    draws: Iterator[float],
) -> _Pauses:
    values, latest, sizes = table.values, table.latest, table.step_sizes(schedule)
    (contexts, columns), discount = game.shape, game.discount
    last = columns - 1
    prices, charges = game.leak_prices.ravel().tolist(), game.breach_charges.ravel().tolist()
    # For each context, the moves out of it: (where to, chance), and their running totals.
    moves: list[list[tuple[int, float]]] = [[] for _ in range(contexts)]
    for origin, target, chance in game.chain.transitions():
        moves[origin].append((target, chance))
    cuts = [_cuts([chance for _, chance in row]) for row in moves]
    drops = [0.0] * contexts  # V(c, 0) − V(c, 1)
    # For each state, the range of prices in which its last stage answer still serves.
    answers = [(math.inf, -math.inf, [0.0, 0.0])] * len(values)

    context = bisect(_cuts(game.chain.prior.tolist()), next(draws))
    state, (gross, leak) = context * columns, _uniform_play(game.stages[context])
    for step, move, attack in zip(count(1), draws, draws):
        following = moves[context][bisect(cuts[context], move)][0]
        next_state = following * columns + last if attack < leak else following * columns
        reward = gross - prices[state] * leak - charges[state]
        change = next(sizes[state]) * (reward + discount * values[next_state] - values[state])
        values[state] += change
        latest[state] = change
        if step >= table.pause or (state == table.watched and abs(change) < table.level):
            yield step, abs(change)
        drops[context] = values[context * columns] - values[context * columns + last]
        context, state, drop = following, next_state, 0.0
        for target, chance in moves[context]:
            drop += chance * drops[target]
        price = prices[state] + discount * drop
        low, high, outcome = answers[state]
        if not low <= price <= high:
            _, _, outcome = answers[state] = _priced(grids[context], price, table)
        gross, leak = outcome


def _priced(grid: PriceGrid[Digest], shift: float, table: _Table) -> tuple[float, float, Digest]:
    """Solving stages is what can take long, so the time is checked after it."""
    answer = grid.around(shift)
    if table.deadline.passed:
        table.pause = 0
    return answer


def _uniform_means(game: Game) -> list[list[float]]:
    gross, leaks = np.empty((2, 1, *game.shape))
    for stage, contexts in game.stage_groups:
        gross[:, contexts], leaks[:, contexts] = _uniform_play(stage)
    return _averaging(game)(gross, leaks)[0]


def _averaging(game: Game) -> Callable[[Floats, Floats], list[list[list[float]]]]:
    """For each r, the reward and the leak averaged over contexts."""

    def digest(gross: Floats, leaks: Floats) -> list[list[list[float]]]:
        rewards = gross - game.leak_prices * leaks - game.breach_charges
        means = np.stack([game.chain.prior @ rewards, game.chain.prior @ leaks], axis=-1)
        return list(means.tolist())

    return digest


def _pairs(gross: Floats, leaks: Floats) -> list[list[float]]:
    return list(np.column_stack([gross, leaks]).tolist())


def _uniform_play(stage: Stage) -> tuple[float, float]:
    """The outcome when 1/K of each sensor meets an attack that is spread evenly."""
    count = len(stage.weights)
    share = 1.0 if stage.unlimited else stage.power / float(stage.costs.sum())
    return stage.outcome((Draw(1.0, np.full(count, 1 / count)),), np.full(count, share))


def _cuts(chances: list[float]) -> list[float]:
    """The points that cut [0, 1] into pieces with these lengths."""
    *totals, whole = accumulate(chances)
    return [each / whole for each in totals]


def _uniforms(seed: int | Sequence[int]) -> Iterator[float]:
    random = np.random.default_rng(seed)
    return chain.from_iterable(random.random(1024).tolist() for _ in count())


def _marks() -> Iterator[int]:
    """The steps to record, which include every power of ten."""
    yield from range(1, 11)
    exponent = _RECORDS_PER_DECADE
    while True:
        exponent += 1
        yield round(10 ** (exponent / _RECORDS_PER_DECADE))
