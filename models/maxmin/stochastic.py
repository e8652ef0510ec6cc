"""TEMPORARY: use models.maxmin.game and models.maxmin.moves."""

from privgame.models.maxmin import game
from privgame.models.maxmin.game import checked_time  # noqa: F401
from privgame.models.maxmin.moves import linked  # noqa: F401


class MarkovGame(game.MarkovGame):
    pass
