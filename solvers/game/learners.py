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
import re
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import accumulate, chain, count, repeat
from typing import NamedTuple

import numpy as np

from privgame.models.checks import Floats, frozen, number, positive
from privgame.models.context.game import Game
from privgame.models.context.policy import Policy
from privgame.models.errors import InputError
from privgame.models.maxmin.policy import Solution
from privgame.models.progress import Progress, silent
from privgame.solvers.deadline import Deadline
from privgame.solvers.game.price_grid import Means, PriceGrid
from privgame.solvers.stage.solver import DEFAULT_GAP, Solver

DEFAULT_STEPS = 100_000
_RECORDS_PER_DECADE = 20
_MOST_STEPS_UNTIMED = 1024
_DECAYING = re.compile(r"1/([tn])(?:(?:\^|\*\*)(.+))?")

Schedule = str | float | Callable[[int], float]
# After each step at which a learner pauses: the step, and the size of its largest update.
_Pauses = Iterator[tuple[int, float]]


class Learner(enum.StrEnum):
    ALGORITHM_1 = "algorithm-1"
    UPDATE_BOTH = "update-both"
    """Algorithm 1, updating both values at each step and not only the visited one."""
    TRADITIONAL = "traditional"


class Record(NamedTuple):
    """The values after a step: Ṽ(r) for Algorithm 1, and V(c, r) for the traditional learner."""

    step: int
    values: Floats
    last_update: float | None


class Run:
    """A learner's values, the latest update of each, and its `history`.

    `reached` gives the first step at which all of those updates were below the tolerance, and below
    each larger power of ten. They cannot all be below the present `level` until the `watched` one,
    the largest, is. So a learner need only pause when that one is, or at the step `pause`.
    """

    def __init__(self, size: int, tolerance: float, schedule: Schedule, deadline: Deadline) -> None:
        self.values, self.latest = [1.0] * size, [math.inf] * size
        self.sizes, self._deadline = step_sizes(schedule, size), deadline
        self.history: list[Record] = []
        self.reached: dict[float, int] = {}
        decades = (10.0**power for power in range(-9, 0))
        self._levels = [tolerance, *(each for each in decades if each > tolerance)]
        self.pause, self.watched, self.level, self.last_step = 1, 0, self._levels[-1], math.inf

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

    def priced(self, grid: PriceGrid, shift: float) -> tuple[float, float, Means]:
        """Solving stages is what can take long, so the time is checked after it."""
        answer = grid.around(shift)
        if self._deadline.passed:
            self.pause = 0
        return answer


def run(
    game: Game,
    solver: Solver,
    learner: Learner = Learner.ALGORITHM_1,
    *,
    steps: int = DEFAULT_STEPS,
    tolerance: float = 0.0,
    schedule: Schedule = "1/t",
    seed: int | Sequence[int] = 0,
    gap: float = DEFAULT_GAP,
    deadline: Deadline | None = None,
    progress: Progress = silent,
) -> Run:
    """Learn for `steps`, or until the last update of each value is below `tolerance`."""
    deadline, random = deadline or Deadline(), np.random.default_rng(seed)
    draws = chain.from_iterable(random.random(1024).tolist() for _ in count())
    shape = game.shape if learner is Learner.TRADITIONAL else game.shape[1:]
    played = Run(math.prod(shape), tolerance, schedule, deadline)
    grid_of = partial(PriceGrid, solver, gap, deadline)
    if learner is Learner.TRADITIONAL:
        pauses = _along_a_path(game, played, grid_of, draws)
    else:
        grid = grid_of(game.stage_groups, game.chain.prior, game.leak_prices, game.breach_charges)
        both = learner is Learner.UPDATE_BOTH and game.online
        pauses = (_updating_both if both else _over_contexts)(game.discount, played, grid, draws)

    # The steps to record, which include every power of ten.
    later = (round(10 ** (each / _RECORDS_PER_DECADE)) for each in count(_RECORDS_PER_DECADE + 1))
    marks, mark = chain(range(2, 11), later), 1
    while True:
        step, played.last_step = next(pauses)
        finished = played.converged(step) or step >= steps or deadline.passed
        if finished or step == mark:
            values, largest = frozen(np.reshape(played.values, shape)), max(map(abs, played.latest))
            played.history.append(Record(step, values, None if largest == math.inf else largest))
            mark = next(marks)
            progress(step, steps)
        if finished:
            return played
        played.pause = min(mark, steps, step + _MOST_STEPS_UNTIMED)


def solved_like(learned: Floats, optimum: Solution[Policy]) -> Floats:
    """The solved V(c, r), or for a learner of two values their means over contexts."""
    prior = optimum.policy.game.chain.prior
    return optimum.values if learned.ndim == 2 else frozen(prior @ optimum.values)


def step_sizes(schedule: Schedule, values: int) -> list[Iterator[float]]:
    """The sizes of each value's updates. All share one count, unless each counts its own visits."""
    if callable(schedule):
        return [map(partial(_asked, schedule), count(1))] * values
    if decaying := _DECAYING.fullmatch(str(schedule).replace(" ", "")):
        # count ** -exponent, without the cost of a Python call at every step.
        size = (-positive("The schedule's exponent", decaying[2] or 1)).__rpow__
        own = [map(size, count(1)) for _ in range(values)]
        return [*own] if decaying[1] == "n" else [own[0]] * values
    try:
        return [repeat(positive("schedule", number("schedule", schedule, 0, 1)))] * values
    except InputError:
        raise InputError(
            "The schedule must be 1/t, 1/t^POWER, 1/n, 1/n^POWER or a constant in (0, 1], "
            f"not {schedule!r:.60}."
        ) from None


def _asked(schedule: Callable[[int], float], step: int) -> float:
    try:
        size = schedule(step)
    except Exception as error:
        raise InputError(f"At step {step}, the schedule raised {error!r}.") from error
    return number(f"The schedule's size at step {step}", size, 0, 1)


def _over_contexts(discount: float, run: Run, grid: PriceGrid, draws: Iterator[float]) -> _Pauses:
    values, latest, sizes = run.values, run.latest, run.sizes
    low, high, means = math.inf, -math.inf, grid.uniform()
    state, last = 0, len(values) - 1
    for step, chance in enumerate(draws, 1):
        # The leak's mean is the chance that the attack succeeds in a context drawn from the prior.
        reward, leak = means[state]
        following = last if chance < leak else 0
        change = next(sizes[state]) * (reward + discount * values[following] - values[state])
        values[state] += change
        latest[state] = change
        if step >= run.pause or (state == run.watched and abs(change) < run.level):
            yield step, abs(change)
        state, shift = following, discount * (values[0] - values[last])
        if not low <= shift <= high:
            low, high, means = run.priced(grid, shift)


def _updating_both(discount: float, run: Run, grid: PriceGrid, draws: Iterator[float]) -> _Pauses:
    (safe, breached), low, high = run.values, math.inf, -math.inf
    (safe_reward, safe_leak), (reward, leak) = grid.uniform()
    for step, chance, size in zip(count(1), draws, run.sizes[0]):
        first = size * (safe_reward + discount * (breached if chance < safe_leak else safe) - safe)
        second = size * (reward + discount * (breached if chance < leak else safe) - breached)
        safe += first
        breached += second
        if step >= run.pause or (abs(first) < run.level and abs(second) < run.level):
            run.values, run.latest = [safe, breached], [first, second]
            yield step, max(abs(first), abs(second))
        shift = discount * (safe - breached)
        if not low <= shift <= high:
            low, high, ((safe_reward, safe_leak), (reward, leak)) = run.priced(grid, shift)


def _along_a_path(
    game: Game, run: Run, grid_of: Callable[..., PriceGrid], draws: Iterator[float]
) -> _Pauses:
    values, latest, sizes = run.values, run.latest, run.sizes
    (contexts, columns), discount = game.shape, game.discount
    last = columns - 1
    prices, charges = game.leak_prices.ravel().tolist(), game.breach_charges.ravel().tolist()
    grids: dict[int, PriceGrid] = {}
    for stage, own in game.stage_groups:
        grid = grid_of([(stage, np.arange(1))], np.ones(1), np.zeros((1, 1)))
        grids |= dict.fromkeys(own.tolist(), grid)
    # For each context, the moves out of it: (where to, chance), and their running totals.
    moves: list[list[tuple[int, float]]] = [[] for _ in range(contexts)]
    for origin, target, chance in game.chain.transitions():
        moves[origin].append((target, chance))
    cuts = [_cuts([chance for _, chance in row]) for row in moves]
    drops = [0.0] * contexts  # V(c, 0) − V(c, 1)
    # For each state, the range of prices in which its last stage answer still serves.
    answers = [(math.inf, -math.inf, Means())] * len(values)

    context = bisect(_cuts(game.chain.prior.tolist()), next(draws))
    state, means = context * columns, grids[context].uniform()
    for step, move, attack in zip(count(1), draws, draws):
        gross, leak = means[0]
        following = moves[context][bisect(cuts[context], move)][0]
        next_state = following * columns + last if attack < leak else following * columns
        reward = gross - prices[state] * leak - charges[state]
        change = next(sizes[state]) * (reward + discount * values[next_state] - values[state])
        values[state] += change
        latest[state] = change
        if step >= run.pause or (state == run.watched and abs(change) < run.level):
            yield step, abs(change)
        drops[context] = values[context * columns] - values[context * columns + last]
        context, state, drop = following, next_state, 0.0
        for target, chance in moves[context]:
            drop += chance * drops[target]
        price = prices[state] + discount * drop
        low, high, means = answers[state]
        if not low <= price <= high:
            _, _, means = answers[state] = run.priced(grids[context], price)


def _cuts(chances: list[float]) -> list[float]:
    """The points that cut [0, 1] into pieces with these lengths."""
    *totals, whole = accumulate(chances)
    return [each / whole for each in totals]
