"""A stochastic game and its policy in short, for a terminal or a notebook."""

from itertools import islice
from typing import NamedTuple

from privgame.models.maxmin.stochastic import MarkovGame
from privgame.models.maxmin.strategies import OWN_COLUMNS, StochasticPolicy

_MOST_VARIABLES = 12


class Preview(NamedTuple):
    """The top left corner of a policy's table, and how much of the table it leaves out."""

    headings: list[str]
    rows: list[list[object]]
    more_rows: int
    more_variables: int


def summary(game: MarkovGame) -> str:
    aim = "maximises" if game.sense > 0 else "minimises"
    return f"{game.description}. The user {aim}, starting in {game.start!r:.100}."


def preview(policy: StochasticPolicy, most_rows: int) -> Preview:
    rows = [{**row, "state": str(row["state"])} for row in islice(policy.rows(), most_rows)]
    columns = list(dict.fromkeys(name for row in rows for name in row))
    own = [name for name in columns if name in OWN_COLUMNS]
    headings = columns[: len(own) + _MOST_VARIABLES]
    total = sum(
        len(profile.places) + sum(len(draws) - 1 for draws in profile.mixtures.values())
        for profile in policy.profiles
    )
    cells = [[row.get(name) for name in headings] for row in rows]
    return Preview(headings, cells, total - len(rows), len(columns) - len(headings))
