"""The Bellman step: solve the stage of every state, given what each next state is worth."""

import math
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise, starmap
from typing import Any, NamedTuple

import numpy as np

from privgame.models.checks import Floats, Integers
from privgame.models.errors import DeclinedError, located
from privgame.models.maxmin.dynamics import Profile
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.results import Mixture, mean_release
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.models.progress import Progress, silent
from privgame.solvers.deadline import Deadline
from privgame.solvers.game.matrix_games import solve_matrix_games
from privgame.solvers.stage.registry import choose, find
from privgame.solvers.stage.solver import Solver


class Step(NamedTuple):
    """Each stage's optimum, and what `profile` earns there, are within `gap` of `values`."""

    profile: Profile
    values: Floats
    gap: float | None
    worth: Floats
    """What the next states were taken to be worth."""


@dataclass(frozen=True, eq=False)
class BellmanStep:
    """One step of value iteration."""

    values: Floats
    """The new value of each state, as an array of `game.shape`."""
    prices: Any = field(repr=False)
    """The prices at which each state's stage was solved, as `game.prices` gives them."""
    gap: float | None
    """The exact step's values lie this close to `values`."""
    _game: MarkovGame = field(repr=False)
    _profile: Profile = field(repr=False)

    @cached_property
    def plays(self) -> dict[Any, Floats | Mixture]:
        """The user's best action in each state, or mixture, as `evaluate` takes a policy."""
        points, mixtures = self._profile.points, self._profile.mixtures
        return {state: mixtures.get(at, points[at]) for at, state in enumerate(self._game.states)}


class Bellman(ABC):
    """A game's Bellman operator, on some solver."""

    name = ""
    proves = True
    solves = 0

    def __init__(self, game: MarkovGame, deadline: Deadline | None = None) -> None:
        self.game, self.deadline = game, deadline or Deadline()

    @abstractmethod
    def step(
        self, worth: Floats, gap: float, states: Integers | None = None, progress: Progress = silent
    ) -> Step:
        """Solve these states' stages, by default all, to an absolute `gap`."""


def bellman_of(
    game: MarkovGame,
    solver: object = "auto",
    backend: str | None = None,
    deadline: Deadline | None = None,
) -> Bellman:
    """`solver` and `backend` name a stage solver, which must take the stage of every state."""
    if isinstance(solver, str) and solver in ("auto", AllAtOnce.name):
        if backend is None and game.dynamics.matrices(game.worth(0.0)) is not None:
            return AllAtOnce(game, deadline)
        if solver != "auto":
            raise DeclinedError(f"The solver {solver!r} takes a game from arrays, and no back end.")
        return StageByStage(game, solver, backend, deadline)
    return StageByStage(game, find(solver, backend), None, deadline)


class AllAtOnce(Bellman):
    """For matrix games of one shape."""

    name = "matrix-simplex"

    def step(
        self, worth: Floats, gap: float, states: Integers | None = None, progress: Progress = silent
    ) -> Step:
        matrices = self.game.dynamics.matrices(worth)
        assert matrices is not None
        found, count = solve_matrix_games(matrices, gap, self.deadline), len(matrices)
        self.solves += count
        progress(count, count)
        widest = max(float((found.upper - found.lower).max()), 0.0)
        profile = Profile(np.arange(count), found.user, found.adversary)
        return Step(profile, found.lower, widest, worth)


class StageByStage(Bellman):
    """For any game, on a stage solver.

    A stage's value moves by no more than its prices do, added up. So an answer at nearby prices
    serves, with that distance added to its gap: a state's own last answer, or that of another state
    with the same stage. Once the time is up, any last answer does.
    """

    def __init__(
        self, game: MarkovGame, wanted: object, backend: str | None, deadline: Deadline | None
    ) -> None:
        super().__init__(game, deadline)
        # A plug-in is shown each stage as the user wrote it.
        theirs = isinstance(wanted, Solver) and not wanted.proves
        self._dynamics = dynamics = game.dynamics if theirs else game.dynamics.condensed
        self._stages = [dynamics.stage(state) for state in range(len(dynamics))]
        self._solvers: dict[BaseStage, Solver] = {}
        uses = Counter(self._stages)
        for state, stage in enumerate(self._stages):
            if stage not in self._solvers:
                with located(f"In {game.where(state)}"):
                    self._solvers[stage] = choose(wanted, stage, backend, uses[stage])
        self.proves = all(each.proves for each in self._solvers.values())

        # Each state's last answer, and the prices at which it was found.
        count = len(dynamics)
        self._owners = np.repeat(np.arange(count), np.diff(dynamics.starts))
        self._own = list(starmap(slice, pairwise(dynamics.starts.tolist())))
        self._solved_at = np.zeros(len(self._owners))
        self._values, self._gaps = np.full((2, count), np.nan)
        self._points, self._attacks, self._mixtures = np.empty((3, count), object)

    def step(
        self, worth: Floats, gap: float, states: Integers | None = None, progress: Progress = silent
    ) -> Step:
        dynamics = self._dynamics
        states = np.arange(len(dynamics)) if states is None else states
        prices = np.maximum(dynamics.prices(worth), dynamics.least_price)
        new, stale = np.isnan(self._values[states]), self._drifts(prices)[states] > gap / 4
        self._solve([*states[new].tolist(), *states[stale & ~new].tolist()], prices, gap, progress)
        widest = float((self._gaps + self._drifts(prices))[states].max(initial=0.0))
        draws = self._mixtures[states]
        mixtures = {entry: draws[entry] for entry in draws.nonzero()[0].tolist()}
        profile = Profile(
            states, tuple(self._points[states]), tuple(self._attacks[states]), mixtures
        )
        values = (self._values + dynamics.constants(worth))[states]
        return Step(profile, values, widest if widest < math.inf else None, worth)

    def _drifts(self, prices: Floats) -> Floats:
        moved = np.bincount(self._owners, np.abs(prices - self._solved_at), len(self._stages))
        return np.asarray(moved * (1 + self.game.excess), np.float64)

    def _solve(self, states: list[int], prices: Floats, gap: float, progress: Progress) -> None:
        """One stage for each group of states whose prices differ by little more than rounding."""
        cells = np.round(prices * (1000 / gap)) + 0.0
        batches: dict[Solver, dict[Hashable, list[int]]] = {}
        for state in states:
            stage, cell = self._stages[state], cells[self._own[state]].tobytes()
            groups = batches.setdefault(self._solvers[stage], {})
            groups.setdefault((stage, cell), []).append(state)
        before, total = self.solves, sum(map(len, batches.values()))
        for solver, groups in batches.items():
            firsts = [group[0] for group in groups.values()]
            stages = [self._stages[s].at_prices(prices[self._own[s]].tolist()) for s in firsts]
            results = solver.solve_many(stages, 0.7 * gap, self.deadline, absolute=True)
            for group in groups.values():
                if self.deadline.passed and not np.isnan(self._values[group[0]]):
                    break
                with located(f"In {self.game.where(group[0])}"):
                    self._keep(next(results), group)
                self.solves += 1
                progress(self.solves - before, total)

    def _keep(self, result: StageResult, states: list[int]) -> None:
        if result.solver not in self.name.split(", "):
            self.name = f"{self.name}, {result.solver}" if self.name else result.solver
        point, stage = mean_release(result.draws), result.stage
        for state in states:
            self._solved_at[self._own[state]] = stage.prices
            self._values[state] = stage.sense * result.value
            self._gaps[state] = math.inf if result.gap is None else result.gap
            self._points[state], self._attacks[state] = point, result.attack
            self._mixtures[state] = result.draws if len(result.draws) > 1 else None
