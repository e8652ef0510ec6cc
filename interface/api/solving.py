"""The verbs that take a solver.

A `solver` is a name from `privgame solvers`, "FILE.py:NAME", a solver object or a formula.
"""

import math
import warnings
from collections.abc import Callable
from typing import Any, Protocol, TypeVar, overload

import numpy as np
from numpy.typing import ArrayLike

from privgame.inputs.python_files import resolve
from privgame.models.checks import numbers, positive
from privgame.models.context.game import Game
from privgame.models.context.policy import Solution
from privgame.models.context.results import StageResult, Sweep
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError, PrivgameWarning
from privgame.models.maxmin.declared import DeclaredResult, DeclaredStage
from privgame.models.maxmin.results import Status
from privgame.models.maxmin.stochastic import MarkovGame
from privgame.models.maxmin.strategies import StochasticSolution
from privgame.models.progress import Progress
from privgame.solvers.deadline import Deadline
from privgame.solvers.game import bellman
from privgame.solvers.game.loop import DEFAULT_TOLERANCE, Loop
from privgame.solvers.game.outer_loop import solve_game
from privgame.solvers.game.state_solvers import StateSolver, solver_for
from privgame.solvers.game.stochastic import solve_stochastic
from privgame.solvers.stage.registry import choose, choose_for_game
from privgame.solvers.stage.solver import DEFAULT_GAP, Solver

Given = TypeVar("Given")


class SolverObject(Protocol):
    """A plug-in, as docs/solvers.md describes it."""

    @property
    def solve(self) -> Callable[..., object]: ...


SolverChoice = str | Callable[..., object] | SolverObject


@overload
def solve_stage(
    stage: Stage,
    solver: SolverChoice = ...,
    *,
    backend: str | None = ...,
    gap: float = ...,
    time_limit: float | None = ...,
) -> StageResult: ...


@overload
def solve_stage(
    stage: DeclaredStage,
    solver: SolverChoice = ...,
    *,
    backend: str | None = ...,
    gap: float = ...,
    time_limit: float | None = ...,
) -> DeclaredResult: ...


def solve_stage(
    stage: Stage | DeclaredStage,
    solver: SolverChoice = "auto",
    *,
    backend: str | None = None,
    gap: float = DEFAULT_GAP,
    time_limit: float | None = None,
) -> StageResult | DeclaredResult:
    """Solve one stage game to an absolute `gap`. At `time_limit` the best so far comes back."""
    chosen = choose(resolve(solver), _expect(stage, Stage, DeclaredStage), backend)
    result = chosen.solve(stage, positive("gap", gap), Deadline.of(time_limit))
    _mark_unproved(chosen, result.gap, result.status)
    return result


def sweep(
    stage: Stage,
    prices: ArrayLike,
    solver: SolverChoice = "auto",
    *,
    backend: str | None = None,
    gap: float = DEFAULT_GAP,
    time_limit: float | None = None,
) -> Sweep:
    """Solve a stage at each of many prices, in any order. The stage's own price is ignored."""
    given = numbers("prices", prices)
    chosen = choose(resolve(solver), _expect(stage, Stage), backend, given.size)
    flat = chosen.sweep(stage, given.ravel(), positive("gap", gap), Deadline.of(time_limit))
    values, accuracies, leaks = (
        each.reshape(given.shape) for each in (flat.values, flat.accuracies, flat.leaks)
    )
    bounds = None if flat.upper_bounds is None else flat.upper_bounds.reshape(given.shape)
    return Sweep(given, values, bounds, accuracies, leaks, flat.solver)


@overload
def solve(
    game: Game,
    solver: SolverChoice = ...,
    *,
    backend: str | None = ...,
    tolerance: float = ...,
    gap: float | None = ...,
    time_limit: float | None = ...,
    loop: str = ...,
    progress: Progress | None = ...,
) -> Solution: ...


@overload
def solve(
    game: MarkovGame,
    solver: SolverChoice = ...,
    *,
    backend: str | None = ...,
    tolerance: float = ...,
    gap: float | None = ...,
    time_limit: float | None = ...,
    loop: str = ...,
    progress: Progress | None = ...,
) -> StochasticSolution: ...


def solve(
    game: Game | MarkovGame,
    solver: SolverChoice = "auto",
    *,
    backend: str | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    gap: float | None = None,
    time_limit: float | None = None,
    loop: str = "auto",
    progress: Progress | None = None,
) -> Solution | StochasticSolution:
    """Solve a whole game, so that every state's value is within `tolerance`.

    `loop` is "value-iteration", "policy-iteration" or "auto". The stage gap follows from the
    tolerance, and `gap` can only make it smaller. `progress(done, total)` counts a step's stages,
    or with a horizon those of all steps.
    """
    tolerance, wanted = positive("tolerance", tolerance), resolve(solver)
    options: dict[str, Any] = {"loop": Loop(loop), "progress": progress}
    options["gap"] = math.inf if gap is None else positive("gap", gap)
    chosen: Solver | StateSolver
    solution: Solution | StochasticSolution
    if isinstance(game, MarkovGame):
        deadline, chosen = Deadline.of(time_limit), solver_for(game, wanted, backend)
        solution = solve_stochastic(game, chosen, tolerance, deadline=deadline, **options)
    else:
        chosen = choose_for_game(wanted, _expect(game, Game), backend)
        solution = solve_game(game, chosen, tolerance, deadline=Deadline.of(time_limit), **options)
    _mark_unproved(chosen, solution.error_bound, solution.status)
    return solution


def bellman_step(
    game: Game,
    values: ArrayLike | None = None,
    solver: SolverChoice = "auto",
    *,
    backend: str | None = None,
    gap: float = DEFAULT_GAP,
) -> bellman.BellmanStep:
    """One step of value iteration from `values`: an array of `game.shape`, by default zeros."""
    start = np.zeros(_expect(game, Game).shape) if values is None else numbers("values", values)
    if start.shape != game.shape:
        raise InputError(f"values must have the shape {game.shape}, not {start.shape}.")
    chosen = choose_for_game(resolve(solver), game, backend)
    return bellman.Bellman(game, chosen, positive("gap", gap)).step(start)


def randomising_gain(result: StageResult, *, gap: float = DEFAULT_GAP) -> tuple[float, float]:
    """The least and the most that an equilibrium mixture would earn over this result's release."""
    mixed = solve_stage(_expect(result, StageResult).stage.replace(mixed=True), gap=gap)
    return max(mixed.value - result.value, 0.0), max(
        mixed.value + (mixed.gap or 0.0) - result.value, 0.0
    )


def _mark_unproved(solver: Solver | StateSolver, bound: float | None, status: Status) -> None:
    """The status "claimed" says this where the bounds meet, and nothing else does elsewhere."""
    if not solver.proves and bound is not None and status is Status.FEASIBLE:
        message = (
            f"The bound from {solver.name!r} is its own claim, or its back end's, and unproved."
        )
        warnings.warn(message, PrivgameWarning, stacklevel=3)


def _expect(given: Given, kind: type, *others: type) -> Given:
    if not isinstance(given, (kind, *others)):
        name = f"This takes a privgame.{kind.__name__}, not {type(given).__name__}."
        raise InputError(name + _hint(given, kind))
    return given


def _hint(given: object, wanted: type) -> str:
    if hasattr(given, "component_objects"):
        return " Read a Pyomo model with privgame.declare."
    if wanted is Game and isinstance(given, Stage | DeclaredStage):
        return " Solve a stage with solve_stage."
    if wanted is Stage and isinstance(given, Game | MarkovGame):
        return " Solve a game over time with solve."
    return ""
