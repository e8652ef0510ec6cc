"""The verbs that take a solver.

A `solver` is a name from `privgame solvers`, "FILE.py:NAME", a solver object or a formula.
"""

import math
from collections.abc import Callable
from typing import Protocol, TypedDict, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from privgame.inputs.python_files import resolve
from privgame.models.checks import numbers, positive
from privgame.models.context.game import Game
from privgame.models.context.policy import Policy
from privgame.models.context.stage import ContextResult, Stage
from privgame.models.errors import InputError
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy, Solution
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.models.progress import Progress, silent
from privgame.solvers.deadline import Deadline
from privgame.solvers.game.bellman import BellmanStep, bellman_of
from privgame.solvers.game.once import as_game, unwrap
from privgame.solvers.game.outer_loop import (
    DEFAULT_TOLERANCE,
    Loop,
    aimed_at,
    mark_unproved,
)
from privgame.solvers.stage.registry import choose
from privgame.solvers.stage.solver import DEFAULT_GAP
from privgame.validation.checks.plugged_games import solve_with


class SolverObject(Protocol):
    """A plug-in, as docs/solvers.md describes it."""

    @property
    def solve(self) -> Callable[..., object]: ...


SolverChoice = str | Callable[..., object] | SolverObject
Solvable = MarkovGame | BaseStage


class _StageOptions(TypedDict, total=False):
    backend: str | None
    gap: float
    time_limit: float | None


class SweepOptions(TypedDict, total=False):
    backend: str | None
    gap: float | None
    time_limit: float | None
    progress: Progress | None


class _Options(SweepOptions, total=False):
    tolerance: float | None
    loop: str


@overload
def solve(game: Game, solver: SolverChoice = ..., **_: Unpack[_Options]) -> Solution[Policy]: ...
@overload
def solve(
    game: MarkovGame, solver: SolverChoice = ..., **_: Unpack[_Options]
) -> Solution[MarkovPolicy]: ...
@overload
def solve(game: Stage, solver: SolverChoice = ..., **_: Unpack[_Options]) -> ContextResult: ...
@overload
def solve(game: BaseStage, solver: SolverChoice = ..., **_: Unpack[_Options]) -> StageResult: ...
def solve(
    game: MarkovGame | BaseStage,
    solver: SolverChoice = "auto",
    *,
    backend: str | None = None,
    tolerance: float | None = None,
    gap: float | None = None,
    time_limit: float | None = None,
    loop: str = "auto",
    progress: Progress | None = None,
) -> Solution[MarkovPolicy] | StageResult:
    """Solve a stage or a game over time, with bounds on the answer.

    A game gives a `Solution` in which every state's value is within `tolerance`, by default 1e-6.
    The stages' gap follows from that, and `gap` can only make it smaller. Both are relative to the
    scale of one step's payoff. `loop` is "value-iteration", "policy-iteration" or "auto".
    `progress(done, total)` counts a step's stages, or with a horizon those of all steps.

    A stage gives what `solve_stage` does, to the smaller of `tolerance` and `gap`.
    """
    asked = {"tolerance": tolerance, "gap": gap}
    given = {name: positive(name, each) for name, each in asked.items() if each is not None}
    if isinstance(game, BaseStage):
        if Loop(loop) is not Loop.AUTO:
            raise InputError("A single stage has no loop to choose.")
        least = min(given.values(), default=DEFAULT_GAP)
        return solve_stage(game, solver, backend=backend, gap=least, time_limit=time_limit)
    tolerance, deadline = given.pop("tolerance", DEFAULT_TOLERANCE), Deadline.of(time_limit)
    options = {"backend": backend, "loop": Loop(loop), "progress": progress or silent, **given}
    return solve_with(as_game(game), resolve(solver), tolerance, deadline, **options)


@overload
def solve_stage(
    stage: Stage, solver: SolverChoice = ..., **_: Unpack[_StageOptions]
) -> ContextResult: ...
@overload
def solve_stage(
    stage: BaseStage, solver: SolverChoice = ..., **_: Unpack[_StageOptions]
) -> StageResult: ...
def solve_stage(
    stage: BaseStage,
    solver: SolverChoice = "auto",
    *,
    backend: str | None = None,
    gap: float = DEFAULT_GAP,
    time_limit: float | None = None,
) -> StageResult:
    """Solve one stage, to a `gap` that is relative to the scale of its payoff.

    At `time_limit` the best answer so far comes back, with a bound that still holds.
    """
    chosen = choose(resolve(solver), expect_stage(stage), backend)
    result = chosen.solve(stage, positive("gap", gap), Deadline.of(time_limit))
    if not chosen.proves:
        mark_unproved(chosen.name, result.gap, result.status)
    return result


def bellman_step(
    game: MarkovGame | BaseStage,
    values: ArrayLike | None = None,
    solver: SolverChoice = "auto",
    *,
    backend: str | None = None,
    gap: float = DEFAULT_GAP,
) -> BellmanStep:
    """One step of value iteration from `values`: an array of `game.shape`, by default zeros."""
    game = as_game(game)
    start = np.zeros(game.shape) if values is None else numbers("values", values)
    if start.shape != game.shape:
        raise InputError(f"values must have the shape {game.shape}, not {start.shape}.")
    bellman, worth = bellman_of(game, resolve(solver), backend), game.worth(start.ravel())
    taken = bellman.step(game.sense * worth, aimed_at(positive("gap", gap), game.dynamics.scale))
    new = game.sense * taken.values.reshape(game.shape) + 0.0
    return BellmanStep(new, game.prices(start), taken.gap, game, taken.profile)


def randomising_gain(result: StageResult, *, gap: float = DEFAULT_GAP) -> tuple[float, float]:
    """The least and the most by which an equilibrium mixture would do better than this result."""
    if not isinstance(result, StageResult):
        raise InputError(f"This takes the result of solving a stage, not {type(result).__name__}.")
    mixed = solve_stage(result.stage.replace(mixed=True), gap=gap)
    gain = result.stage.sense * (mixed.value - result.value)
    return max(gain, 0.0), max(gain + (math.inf if mixed.gap is None else mixed.gap), 0.0)


def expect_stage(given: object, for_games: str = "Solve a game over time with solve.") -> BaseStage:
    if isinstance(given, BaseStage):
        return given
    game, policy = unwrap(given)
    advice = "Give its .stage." if policy and game.single_stage else for_games
    raise InputError(f"This takes a stage, not a {type(given).__name__}. {advice}")
