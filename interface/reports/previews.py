"""A stage's actions, a stochastic game and its policy in short, for a terminal or a notebook."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import OWN_COLUMNS, MarkovPolicy
from privgame.models.maxmin.stage import StageResult
from privgame.solvers.stage.problem import problem_of

_MOST_VARIABLES = 12
ActionRow = tuple[str, *tuple[float, ...]]


class Preview(NamedTuple):
    """The top left corner of a policy's table, and how much of the table it leaves out."""

    headings: list[str]
    rows: list[list[object]]
    more_rows: int
    more_variables: int


def action_tables(result: StageResult) -> Iterator[tuple[list[str], list[ActionRow]]]:
    """For each player that has variables: the headings, and a row for each variable."""
    form, draws = problem_of(result.stage).form, result.draws
    plays = [f"chance {chance:.4f}" for chance, _ in draws] if len(draws) > 1 else ["value"]
    for headings, names, columns in (
        (["the user's", *plays], form.user.names, [point for _, point in draws]),
        (["the adversary's", "value"], form.adversary.names, [result.attack]),
    ):
        # A `Stage`'s result holds only the releases, which come first.
        if rows := list(zip(names, *columns, strict=False)):
            yield headings, rows


def summary(game: MarkovGame) -> str:
    aim = "maximises" if game.sense > 0 else "minimises"
    return f"{game.description}. The user {aim}, starting in {game.start!r:.100}."


def preview(policy: MarkovPolicy, most_rows: int) -> Preview:
    rows = [{**row, "state": str(row["state"])} for row in islice(policy.rows(), most_rows)]
    columns = list(dict.fromkeys(name for row in rows for name in row))
    own = [name for name in columns if name in OWN_COLUMNS]
    headings = columns[: len(own) + _MOST_VARIABLES]
    total = sum(
        len(profile.states) + sum(len(draws) - 1 for draws in profile.mixtures.values())
        for profile in policy.profiles
    )
    cells = [[row.get(name) for name in headings] for row in rows]
    return Preview(headings, cells, total - len(rows), len(columns) - len(headings))
