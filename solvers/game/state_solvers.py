"""Solving the stages of many states at once, given what each next state is worth."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from privgame.models.checks import Floats, Integers
from privgame.models.errors import DeclinedError, PrivgameError
from privgame.models.maxmin.declared import DeclaredResult, DeclaredStage
from privgame.models.maxmin.dynamics import Arrays, Profile
from privgame.models.maxmin.results import mean_release
from privgame.models.maxmin.stochastic import MarkovGame
from privgame.models.progress import Progress
from privgame.solvers.deadline import Deadline
from privgame.solvers.game.matrix_games import solve_matrix_games
from privgame.solvers.stage.registry import choose, find
from privgame.solvers.stage.solver import Solver


class SolvedStates(NamedTuple):
    """The user's actions earn at least `values`, and no others earn more than `values + gap`."""

    profile: Profile
    values: Floats
    gap: float | None


class StateSolver(Protocol):
    solves: int

    @property
    def name(self) -> str: ...

    @property
    def proves(self) -> bool: ...

    def __call__(
        self, places: Integers, worth: Floats, gap: float, deadline: Deadline, progress: Progress
    ) -> SolvedStates:
        """`worth` is discounted already. It has a last entry, of 0, for the place `BEYOND`."""


def solver_for(
    game: MarkovGame, wanted: object = "auto", backend: str | None = None
) -> StateSolver:
    """`wanted` and `backend` name a stage solver, which must take the stage of every state."""
    automatic = isinstance(wanted, str) and wanted == "auto"
    named = isinstance(wanted, str) and wanted == AllAtOnce.name
    if (automatic or named) and backend is None and isinstance(game.dynamics, Arrays):
        return AllAtOnce(game.dynamics)
    if named:
        raise DeclinedError(f"The solver {wanted!r} takes a game from arrays, and no back end.")
    found = wanted if automatic else find(wanted, backend)
    return OneByOne(game, lambda stage: choose(found, stage, backend if automatic else None))


class AllAtOnce:
    """For a game from arrays."""

    name, proves = "matrix-simplex", True

    def __init__(self, arrays: Arrays) -> None:
        self._arrays, self.solves = arrays, 0

    def __call__(
        self, places: Integers, worth: Floats, gap: float, deadline: Deadline, progress: Progress
    ) -> SolvedStates:
        found = solve_matrix_games(self._arrays.matrices(worth[:-1]), gap, deadline)
        self.solves += len(places)
        progress(len(places), len(places))
        widest = max(float((found.upper - found.lower).max()), 0.0)
        return SolvedStates(Profile(places, found.user, found.adversary), found.lower, widest)


class OneByOne:
    """For any game, with a stage solver for each state.

    Chances are probabilities, so a change in the prices of a state's moves changes any payoff by
    no more than the largest of them. A state's last answer serves again while that leaves its gap
    small enough, and in any case once the time is up.
    """

    def __init__(self, game: MarkovGame, choose: Callable[[DeclaredStage], Solver]) -> None:
        self._game, self.solves = game, 0
        self._stages = [game.dynamics.stage(place) for place in range(len(game.states))]
        self._solvers: list[Solver] = []
        self._last: dict[int, DeclaredResult] = {}
        for place, (stage, _) in enumerate(self._stages):
            try:
                self._solvers.append(choose(stage))
            except PrivgameError as error:
                raise self._located(error, place) from error

    @property
    def name(self) -> str:
        return ", ".join(dict.fromkeys(solver.name for solver in self._solvers))

    @property
    def proves(self) -> bool:
        return all(solver.proves for solver in self._solvers)

    def __call__(
        self, places: Integers, worth: Floats, gap: float, deadline: Deadline, progress: Progress
    ) -> SolvedStates:
        points, attacks, mixtures, bounds = [], [], {}, np.empty((len(places), 2))
        for entry, place in enumerate(places.tolist()):
            prices = worth[self._stages[place][1]]
            result, bounds[entry] = self._answer(place, prices, gap, deadline)
            points.append(mean_release(result.draws))
            attacks.append(result.attack)
            if len(result.draws) > 1:
                mixtures[entry] = result.draws
            progress(entry + 1, len(places))
        widest = float((bounds[:, 1] - bounds[:, 0]).max(initial=0.0))
        profile = Profile(places, tuple(points), tuple(attacks), mixtures)
        return SolvedStates(profile, bounds[:, 0].copy(), widest if widest < np.inf else None)

    def _answer(
        self, place: int, prices: Floats, gap: float, deadline: Deadline
    ) -> tuple[DeclaredResult, tuple[float, float]]:
        if (last := self._last.get(place)) is not None:
            lower, upper = self._bounds(last, prices)
            if upper - lower <= gap or deadline.passed or (prices == last.stage.prices).all():
                return last, (lower, upper)
        stage = self._stages[place][0].at_prices(prices.tolist())
        try:
            result = self._last[place] = self._solvers[place].solve(stage, gap, deadline)
        except PrivgameError as error:
            raise self._located(error, place) from error
        self.solves += 1
        return result, self._bounds(result, prices)

    def _bounds(self, result: DeclaredResult, prices: Floats) -> tuple[float, float]:
        """What an answer says of its stage at other prices."""
        changes = [0.0, *(prices - result.stage.prices).tolist()]
        fall, rise, sense = min(changes), max(changes), result.stage.sense
        slack = self._game.excess * (rise - fall)
        upper = np.inf if result.bound is None else sense * result.bound
        return sense * result.value + fall - slack, upper + rise + slack

    def _located(self, error: PrivgameError, place: int) -> PrivgameError:
        return type(error)(f"In state {self._game.states[place]!r:.100}: {error}")
