"""`solve_many`: the games of many users, or of a parameter sweep."""

import os
import warnings
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import Executor
from functools import partial
from typing import Any, TypeVar

from privgame.api.runner import grouped, run_each
from privgame.api.solving import solve
from privgame.inputs.python_files import resolve
from privgame.models.checks import positive
from privgame.models.context.game import Game
from privgame.models.context.policy import Solution
from privgame.models.errors import InputError, PrivgameError, PrivgameWarning, listing
from privgame.solvers.game.loop import DEFAULT_TOLERANCE, Loop
from privgame.solvers.stage.feasibility import feasible_release
from privgame.solvers.stage.registry import choose, find

Key = TypeVar("Key")


class Solutions(dict[Key, Solution]):
    """The games that were solved, in the order given. Looking up a failed one raises its error."""

    failures: dict[Key, PrivgameError]

    def __missing__(self, key: Key) -> Solution:
        raise self.failures.get(key) or KeyError(key)


def solve_many(
    games: Mapping[Key, Game],
    solver: Any = "auto",
    *,
    executor: Executor | None = None,
    backend: str | None = None,
    tolerance: float = DEFAULT_TOLERANCE,
    gap: float | None = None,
    time_limit: float | None = None,
    loop: str = "auto",
    progress: Callable[[int, int], None] | None = None,
) -> Solutions[Key]:
    """Solve each game as `solve` does, here or on any `concurrent.futures` executor.

    A game that fails goes to `failures`, with a warning, and costs no other. A mistake that would
    fail them all is raised before any work starts. `time_limit` is for each game, and
    `progress(done, total)` counts games.
    """
    if not isinstance(games, Mapping) or not all(isinstance(each, Game) for each in games.values()):
        raise InputError("games must be a mapping from keys of your choice to privgame.Game.")
    if executor is not None and not callable(getattr(executor, "submit", None)):
        raise InputError(f"executor must be a concurrent.futures executor, not {executor!r:.60}.")
    if hasattr(executor, "get_executor"):  # A Dask client's own futures are of another kind.
        executor = executor.get_executor(pure=False)  # type: ignore[union-attr]
    options: dict[str, Any] = {"backend": backend, "tolerance": tolerance, "gap": gap}
    options |= {"time_limit": time_limit, "loop": loop}
    check_ahead(games.values(), solver, **options)

    pieces = {key: partial(solve, game, portable(solver), **options) for key, game in games.items()}
    finished = {}
    for key, outcome in run_each(pieces, executor):
        finished[key] = outcome
        if progress:
            progress(len(finished), len(games))
    outcomes = {key: finished[key] for key in games}
    solutions = Solutions({key: each.result for key, each in outcomes.items() if each.result})
    solutions.failures = {key: each.error for key, each in outcomes.items() if each.error}
    messages = grouped({key: each.warnings for key, each in outcomes.items()}, "Game")
    if solutions.failures:
        messages.append(
            f"These games failed, and .failures says why: {listing(solutions.failures)}."
        )
    for message in messages:
        warnings.warn(message, PrivgameWarning, stacklevel=2)
    return solutions


def check_ahead(
    games: Collection[Game],
    solver: Any = "auto",
    backend: str | None = None,
    loop: str = "auto",
    **limits: float | None,
) -> None:
    """Raise now, once, what would fail every game. `limits` must be positive or None."""
    Loop(loop)
    for name, limit in limits.items():
        if limit is not None:
            positive(name, limit)
    wanted = resolve(solver)
    if not (isinstance(wanted, str) and wanted == "auto"):
        find(wanted, backend)
    refusals = []
    for stage in {each.key: each for game in games for each, _ in game.stage_groups}.values():
        try:
            choose(wanted, stage, backend)
            if stage.extensions:
                feasible_release(stage)
        except InputError as error:
            refusals.append(error)
        else:
            return
    if refusals:
        raise refusals[0]


def portable(solver: Any) -> Any:
    """`FILE.py:NAME` with its full path, since a worker may be in another folder."""
    if not isinstance(solver, str) or ":" not in solver:
        return solver
    file, _, name = solver.rpartition(":")
    return f"{os.path.abspath(os.path.expanduser(file))}:{name}"
