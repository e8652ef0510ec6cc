"""TEMPORARY: use solvers.game.outer_loop."""

from privgame.solvers.game.outer_loop import solve_game as solve_stochastic  # noqa: F401
