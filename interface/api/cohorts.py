"""`solve_many`: the games of many users, or the stages and games of a study."""

import os
from collections.abc import Collection, Mapping
from concurrent.futures import Executor
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from privgame.api.runner import grouped, run_each
from privgame.api.solving import Solvable, SolverChoice, solve
from privgame.inputs.python_files import resolve
from privgame.models.checks import positive
from privgame.models.errors import InputError, PrivgameError, warn
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy, Solution
from privgame.models.maxmin.stage import StageResult
from privgame.models.progress import Progress, silent
from privgame.models.wording import listing
from privgame.solvers.game.bellman import bellman_of
from privgame.solvers.game.once import as_game, as_policy
from privgame.solvers.game.outer_loop import Loop
from privgame.solvers.stage.feasibility import feasible_point
from privgame.validation.checks.plugged_games import found, has_own_loop

if TYPE_CHECKING:
    import pandas as pd

Key = TypeVar("Key")
Answer = Solution[MarkovPolicy] | StageResult
# The last three are the paper's words, for the answers and games that have them.
_FIGURES = ("value", "solver", "lower_bound", "upper_bound", "accuracy", "leak", "omega")


class Solutions(dict[Key, Answer]):
    """The games that were solved, in the order given. Looking up a failed one raises its error."""

    failures: dict[Key, PrivgameError]
    """The error of each game that failed."""
    _order: list[Key]

    def __missing__(self, key: Key) -> Answer:
        raise self.failures.get(key) or KeyError(key)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each key. Keys that are tuples of one length become the index's levels.

        The optimum is within `error_bound` of `value`. A game that failed has only its `error`.
        """
        import pandas as pd

        keys = [key for key in self._order if key in self.failures or key in self]
        rows = list(map(self._row, keys))
        lengths = {len(key) if isinstance(key, tuple) else 0 for key in keys}
        index = pd.Index(keys, tupleize_cols=len(lengths) == 1)
        if isinstance(index, pd.MultiIndex):
            index.names = getattr(keys[0], "_fields", index.names)
        columns = ["value", "error_bound", "status", "solver", *(name for r in rows for name in r)]
        frame = pd.DataFrame(rows, index, list(dict.fromkeys(columns)))
        return frame.astype({"value": float, "error_bound": float})

    def _row(self, key: Key) -> dict[str, object]:
        if key not in self:
            return {"status": "failed", "error": str(self.failures[key])}
        answer, policy = self[key], as_policy(self[key])
        row: dict[str, object] = {"error_bound": policy.error_bound, "status": str(answer.status)}
        return row | {
            name: getattr(owner, name)
            for owner in (answer, policy.game)
            for name in _FIGURES
            if hasattr(owner, name)
        }


def solve_many(
    games: Mapping[Key, Solvable],
    solver: SolverChoice = "auto",
    *,
    executor: Executor | None = None,
    backend: str | None = None,
    tolerance: float | None = None,
    gap: float | None = None,
    time_limit: float | None = None,
    loop: str = "auto",
    progress: Progress | None = None,
) -> Solutions[Key]:
    """Solve each game or stage, here or on any `concurrent.futures` executor.

    A game that fails goes to `failures`, with a warning, and costs no other. A mistake that would
    fail them all is raised before any work starts. `time_limit` is for each game, and
    `progress(done, total)` counts games. The other keywords are those of `solve`.
    """
    if not isinstance(games, Mapping) or not all(isinstance(g, Solvable) for g in games.values()):
        raise InputError(
            "games must be a mapping from keys of your choice to a privgame.Game, StochasticGame, "
            "Stage or declared stage."
        )
    if executor is not None and not callable(getattr(executor, "submit", None)):
        raise InputError(f"executor must be a concurrent.futures executor, not {executor!r:.60}.")
    if hasattr(executor, "get_executor"):  # A Dask client's own futures are of another kind.
        executor = executor.get_executor(pure=False)  # type: ignore[union-attr]
    limits = {"tolerance": tolerance, "gap": gap, "time_limit": time_limit}
    options = checked_ahead(games.values(), solver, backend=backend, loop=loop, **limits)
    pieces = {key: partial(_solve, game, **options) for key, game in games.items()}
    finished = {}
    for key, outcome in run_each(pieces, executor):
        finished[key] = outcome
        (progress or silent)(len(finished), len(games))
    solutions = Solutions({key: result for key in games if (result := finished[key].result)})
    solutions.failures = {key: error for key in games if (error := finished[key].error)}
    solutions._order = list(games)
    messages = grouped({key: finished[key].warnings for key in games}, "Game")
    if solutions.failures:
        messages.append(
            f"These games failed, and .failures says why: {listing(solutions.failures)}."
        )
    for message in messages:
        warn(message)
    return solutions


def _solve(game: Solvable, solver: SolverChoice, *, loop: str, **options: Any) -> Answer:
    """In a mixed study, `loop` is for the games over time."""
    return solve(game, solver, loop=loop if isinstance(game, MarkovGame) else "auto", **options)


def checked_ahead(
    games: Collection[Solvable], solver: SolverChoice = "auto", **options: Any
) -> dict[str, Any]:
    """These keywords of `solve`, fit for a worker. What would fail every game is raised now."""
    looping = (isinstance(each, MarkovGame) for each in games)
    if Loop(options.get("loop", "auto")) is not Loop.AUTO and games and not any(looping):
        raise InputError("loop is for games over time, and these are all single stages.")
    for name in ("tolerance", "gap", "time_limit"):
        if options.get(name) is not None:
            positive(name, options[name])
    wanted, refusals = found(resolve(solver), backend := options.get("backend")), []
    for game in () if has_own_loop(wanted) else map(as_game, games):
        try:
            bellman_of(game, wanted, backend)
            feasible_point(game.dynamics.stage(0))
            break
        except InputError as error:
            refusals.append(error)
    if refusals and len(refusals) == len(games):
        raise refusals[0]
    if isinstance(solver, str) and ":" in solver:  # A worker may be in another folder.
        file, _, name = solver.rpartition(":")
        solver = f"{os.path.abspath(os.path.expanduser(file))}:{name}"
    return {"solver": solver, **options}
