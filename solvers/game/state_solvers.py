"""TEMPORARY: use solvers.game.bellman."""

from typing import Any

from privgame.solvers.game.bellman import AllAtOnce, bellman_of  # noqa: F401


def solver_for(game: Any, wanted: object = "auto", backend: str | None = None) -> Any:
    bellman_of(game, wanted, backend)
    return wanted
