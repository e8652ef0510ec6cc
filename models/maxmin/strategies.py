"""TEMPORARY: use models.maxmin.policy."""

from privgame.models.maxmin.policy import OWN_COLUMNS, MarkovPolicy, Solution, column_of  # noqa: F401


class StochasticPolicy(MarkovPolicy):
    pass


class StochasticSolution(Solution[StochasticPolicy]):
    pass
