"""Moved."""

from privgame.solvers.game.outer_loop import DEFAULT_TOLERANCE as DEFAULT_TOLERANCE
from privgame.solvers.game.outer_loop import Loop as Loop
