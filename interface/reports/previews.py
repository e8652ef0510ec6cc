"""A stage's actions, a stochastic game and its policy in short, for a terminal or a notebook."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import OWN_COLUMNS, MarkovPolicy
from privgame.models.maxmin.polytope import Polytope
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.solvers.game.once import Once
from privgame.solvers.stage.problem import problem_of

_MOST_VARIABLES = 12
_MOST_ENTRIES = 1_000
_NOISE = 1e-6  # of a range of up to 1. An interior-point method stops about this short of 0.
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
    for headings, player, columns in (
        (["the user's", *plays], form.user, [point for _, point in draws]),
        (["the adversary's", "value"], form.adversary, [result.attack]),
    ):
        # A `Stage`'s result holds only the releases, which come first.
        entries = zip(_noise(player).items(), *columns, strict=False)
        if rows := [(name, *(_above(noise, x) for x in row)) for (name, noise), *row in entries]:
            yield headings, rows


def is_single_stage(game: MarkovGame) -> bool:
    return isinstance(game.dynamics, Once)


def is_small(stage: BaseStage) -> bool:
    """Whether its program is short enough to show unasked."""
    form = problem_of(stage).form
    matrices = (form.user.matrix, form.adversary.matrix, *(p.xy for p in (form.base, *form.priced)))
    return len(form.user) + len(form.adversary) + sum(map(len, matrices)) <= _MOST_ENTRIES


def summary(game: MarkovGame) -> str:
    aim = "maximises" if game.sense > 0 else "minimises"
    if is_single_stage(game):
        return f"One stage. The user {aim}."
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
    form = problem_of(policy.game.dynamics.stage(0)).form
    noise = _noise(form.user) | _noise(form.adversary)
    cells = [[_above(noise.get(name), row.get(name)) for name in headings] for row in rows]
    return Preview(headings, cells, total - len(rows), len(columns) - len(headings))


def _noise(player: Polytope) -> dict[str, float]:
    sizes = _NOISE * np.minimum(player.upper - player.lower, 1.0)
    return dict(zip(player.names, sizes.tolist(), strict=True))


def _above(noise: float | None, value: Any) -> Any:
    return 0.0 if noise and isinstance(value, float) and abs(value) < noise else value
