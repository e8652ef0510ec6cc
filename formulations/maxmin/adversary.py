"""Removing the adversary's minimum from a linear program. This is the one place that does it.

Once the user has chosen x, the attack y meets the costs p = d + Mᵀx, and the adversary solves

    minimise p·y    subject to    B·y ≤ b,  0 ≤ y ≤ h.

By duality that equals the maximum of −b·t − h·u over t, u ≥ 0 with p + Bᵀt + u ≥ 0, which joins
the user's own maximum. Or, as the minimum is at a vertex v of Y, it is the largest number that is
at most p·v for every v: the general form of the paper's attacked sets.
"""

from typing import NamedTuple

import numpy as np

from privgame.formulations.maxmin.linear import LinearProgram
from privgame.models.checks import Floats, Integers
from privgame.models.maxmin.polytope import Polytope
from privgame.models.maxmin.sparse import Sparse


class Minimum(NamedTuple):
    """The column `least` is at most the minimum, and the multipliers of `rows` are an attack."""

    least: Integers
    rows: Integers
    vertices: Floats | None = None

    def floors(self, constants: Floats) -> Floats:
        """The lower bounds of `rows`, for the part d of the costs."""
        return -constants if self.vertices is None else -(self.vertices @ constants)

    def attack(self, duals: Floats) -> Floats:
        """The minimising attack, times the weight that the program gives the minimum."""
        weights = -duals[self.rows]
        return weights if self.vertices is None else weights @ self.vertices


def by_duality(
    program: LinearProgram, label: str, attacks: Polytope, x: Integers, xy: Sparse, d: Floats
) -> Minimum:
    """`attacks` starts at 0, and `x` is the user's columns."""
    least = program.columns.add(lambda: [label], 1, -np.inf, np.inf)
    total = program.rows.add(lambda: [f"{label}_by_duality"], 1, 0.0, 0.0)
    covers = program.rows.add(
        lambda: (f"{label}_cover[{name}]" for name in attacks.names), len(attacks), -d, np.inf
    )
    program.put(total, least, 1.0)
    program.put_matrix(covers, x, xy.T)

    excesses = program.columns.add(
        lambda: (f"{label}_u[{name}]" for name in attacks.names), len(attacks), 0.0, np.inf
    )
    program.put(covers, excesses, 1.0)
    program.put(total, excesses, attacks.upper)

    # An upper side has a multiplier of 0 or more, a lower side one of 0 or less, an equation any.
    equal = attacks.row_lower == attacks.row_upper
    for sides, chosen, lower, upper, tag in (
        (attacks.row_upper, ~equal, 0.0, np.inf, "t"),
        (attacks.row_lower, ~equal, -np.inf, 0.0, "s"),
        (attacks.row_upper, equal, -np.inf, np.inf, "e"),
    ):
        if len(rows := np.flatnonzero(chosen & np.isfinite(sides))):
            names = [f"{label}_{tag}[{attacks.row_names[row]}]" for row in rows]
            places = np.full(len(sides), -1)
            places[rows] = program.columns.add(names.copy, len(rows), lower, upper)
            matrix = attacks.matrix
            kept = places[matrix.rows] >= 0
            program.put(
                covers[matrix.columns[kept]], places[matrix.rows[kept]], matrix.values[kept]
            )
            program.put(total, places[rows], sides[rows])
    return Minimum(least, covers)


def by_vertices(
    program: LinearProgram, label: str, vertices: Floats, x: Integers, xy: Sparse, d: Floats
) -> Minimum:
    least = program.columns.add(lambda: [label], 1, -np.inf, np.inf)
    rows = program.rows.add(
        lambda: (f"{label}_at_vertex[{place + 1}]" for place in range(len(vertices))),
        len(vertices),
        -(vertices @ d),
        np.inf,
    )
    program.put(rows, least, -1.0)
    program.put_matrix(rows, x, Sparse.from_dense(vertices @ xy.dense().T))
    return Minimum(least, rows, vertices)
