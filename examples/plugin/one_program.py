"""A plug-in that takes a whole batch of stages, and solves them as one linear program.

    privgame conform plugin/one_program.py:OneProgram

A stage with no curved term is a matrix game between the vertices of the two players' sets. The user
mixes the rows with chances p, to make v as large as it can be while every column pays at least v.
The stages share no variable, so maximising the sum of their v solves them all.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linprog
from scipy.sparse import block_diag

import privgame as pg

MOST_VERTICES = 1000
Array = NDArray[np.float64]


class OneProgram:
    """Solves a batch of bilinear stages as one linear program."""

    name = "one-program"

    def declines(self, stage: pg.BaseStage) -> str | None:
        if not isinstance(stage, pg.DeclaredStage) or stage.form.terms:
            return "it needs a declared stage with no curved term"
        players = (stage.form.user, stage.form.adversary)
        if any(each.integer.any() or each.vertices(MOST_VERTICES) is None for each in players):
            return "it needs sets with few vertices and no whole numbers"
        return None

    def solve_many(
        self, stages: list[pg.DeclaredStage], *, gap: float, time_limit: float | None
    ) -> list[Array]:
        actions, tables = zip(*map(matrix_game, stages), strict=True)
        # Each stage's variables are its chances, and then its v.
        is_v = [np.eye(len(table) + 1)[-1] for table in tables]
        found = linprog(  # type: ignore[call-overload]
            -np.concatenate(is_v),
            A_ub=block_diag([np.c_[-table.T, np.ones(table.shape[1])] for table in tables]),
            b_ub=np.zeros(sum(table.shape[1] for table in tables)),
            A_eq=block_diag([[1 - each] for each in is_v]),
            b_eq=np.ones(len(stages)),
            bounds=[(None, None) if each else (0, 1) for each in np.concatenate(is_v)],
            options={"time_limit": time_limit},
        )
        if not found.success:
            raise RuntimeError(found.message)
        parts = np.split(found.x, np.cumsum([len(each) for each in is_v])[:-1])
        return [part[:-1] @ vertices for part, vertices in zip(parts, actions, strict=True)]


def matrix_game(stage: pg.DeclaredStage) -> tuple[Array, Array]:
    """The user's vertices, and what each earns against each of the adversary's."""
    actions = stage.form.user.vertices(MOST_VERTICES)
    attacks = stage.form.adversary.vertices(MOST_VERTICES)
    assert actions is not None
    assert attacks is not None
    # `bilinear` is the payoff at the stage's prices, so it counts what the next states are worth.
    table = np.array([[stage.bilinear(x, y) for y in attacks] for x in actions])
    return actions, table / (stage.scale() or 1.0)
