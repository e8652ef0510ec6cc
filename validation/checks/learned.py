"""Moved."""

from privgame.solvers.game.learners import solved_like as solved_like
