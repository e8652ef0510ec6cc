"""`solve_many`: the games of many users, or the stages and games of a study."""

import os
import warnings
from collections.abc import Collection, Mapping
from concurrent.futures import Executor
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from privgame.api.runner import grouped, run_each
from privgame.api.solving import SolverChoice, solve
from privgame.inputs.python_files import resolve
from privgame.models.checks import positive
from privgame.models.errors import InputError, PrivgameError, PrivgameWarning
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy, Solution
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.models.progress import Progress
from privgame.models.wording import listing
from privgame.solvers.game.bellman import AllAtOnce, bellman_of
from privgame.solvers.game.loop import Loop
from privgame.solvers.game.once import as_game, as_policy
from privgame.solvers.stage.feasibility import feasible_point
from privgame.solvers.stage.registry import find

if TYPE_CHECKING:
    import pandas as pd

Key = TypeVar("Key")
Solvable = MarkovGame | BaseStage
Answer = Solution[MarkovPolicy] | StageResult
# The paper's words, for the answers and games that have them.
_FURTHER_COLUMNS = ("accuracy", "leak", "omega")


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
        rows = [
            _row(self[key])
            if key in self
            else {"status": "failed", "error": str(self.failures[key])}
            for key in keys
        ]
        lengths = {len(key) if isinstance(key, tuple) else 0 for key in keys}
        index = pd.Index(keys, tupleize_cols=len(lengths) == 1)
        if isinstance(index, pd.MultiIndex):
            index.names = getattr(keys[0], "_fields", index.names)
        columns = ["value", "error_bound", "status", "solver", *(name for r in rows for name in r)]
        frame = pd.DataFrame(rows, index, list(dict.fromkeys(columns)))
        return frame.astype({"value": float, "error_bound": float})


def _row(answer: Answer) -> dict[str, object]:
    policy = as_policy(answer)
    return {
        "value": answer.value,
        "error_bound": policy.error_bound,
        "status": str(answer.status),
        "solver": answer.solver,
        "lower_bound": answer.lower_bound,
        "upper_bound": answer.upper_bound,
    } | {
        name: getattr(owner, name)
        for owner in (answer, policy.game)
        for name in _FURTHER_COLUMNS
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
    options: dict[str, Any] = {"backend": backend, "tolerance": tolerance, "gap": gap}
    options |= {"time_limit": time_limit, "loop": loop}
    check_ahead(games.values(), solver, **options)

    pieces = {
        key: partial(_solve, game, portable(solver), **options) for key, game in games.items()
    }
    finished = {}
    for key, outcome in run_each(pieces, executor):
        finished[key] = outcome
        if progress:
            progress(len(finished), len(games))
    outcomes = {key: finished[key] for key in games}
    solutions = Solutions({key: each.result for key, each in outcomes.items() if each.result})
    solutions.failures = {key: each.error for key, each in outcomes.items() if each.error}
    solutions._order = list(games)
    messages = grouped({key: each.warnings for key, each in outcomes.items()}, "Game")
    if solutions.failures:
        messages.append(
            f"These games failed, and .failures says why: {listing(solutions.failures)}."
        )
    for message in messages:
        warnings.warn(message, PrivgameWarning, stacklevel=2)
    return solutions


def _solve(game: Solvable, solver: SolverChoice, *, loop: str, **options: Any) -> Answer:
    """In a mixed study, `loop` is for the games over time."""
    return solve(game, solver, loop=loop if isinstance(game, MarkovGame) else "auto", **options)


def check_ahead(
    games: Collection[Solvable],
    solver: SolverChoice = "auto",
    backend: str | None = None,
    loop: str = "auto",
    **limits: float | None,
) -> None:
    """Raise now, once, what would fail every game. `limits` must be positive or None."""
    looping = (isinstance(each, MarkovGame) for each in games)
    if Loop(loop) is not Loop.AUTO and games and not any(looping):
        raise InputError("loop is for games over time, and these are all single stages.")
    for name, limit in limits.items():
        if limit is not None:
            positive(name, limit)
    wanted, refusals = resolve(solver), []
    chooses = isinstance(wanted, str) and wanted in ("auto", AllAtOnce.name)
    if not chooses and getattr(find(wanted, backend), "takes_games", False):
        return  # It brings its own loop, and may solve no stage.
    for game in map(as_game, games):
        try:
            bellman_of(game, wanted, backend)
            feasible_point(game.dynamics.stage(0))
        except InputError as error:
            refusals.append(error)
        else:
            return
    if refusals:
        raise refusals[0]


def portable(solver: SolverChoice) -> SolverChoice:
    """`FILE.py:NAME` with its full path, since a worker may be in another folder."""
    if not isinstance(solver, str) or ":" not in solver:
        return solver
    file, _, name = solver.rpartition(":")
    return f"{os.path.abspath(os.path.expanduser(file))}:{name}"
