"""Removing the adversary's minimum from a linear program. This is the one place that does it.

Once the user has chosen x, the attack y meets the costs p = d + Mᵀx, and the adversary solves

    minimise p·y    subject to    B·y ≤ b,  0 ≤ y ≤ h.

By duality that equals the maximum of −b·t − h·u over t, u ≥ 0 with p + Bᵀt + u ≥ 0, which joins
the user's own maximum. Or, as the minimum is at a vertex v of Y, it is the largest number that is
at most p·v for every v: the general form of the paper's attacked sets.
"""

from itertools import compress
from typing import NamedTuple

import numpy as np

from privgame.formulations.maxmin.linear import LinearProgram
from privgame.models.checks import Floats, Integers
from privgame.models.limits import MAX_SUBSETS
from privgame.models.maxmin.polytope import Polytope
from privgame.models.maxmin.sparse import Sparse


class Minimum(NamedTuple):
    """The column `least` is at most the minimum, and the multipliers of `rows` are an attack."""

    least: Integers
    rows: Integers
    vertices: Floats | None = None

    def set_costs(self, program: LinearProgram, d: Floats) -> None:
        """The part d of the costs is in the lower bounds of `rows`."""
        program.rows.lower[self.rows] = 0.0 - (d if self.vertices is None else self.vertices @ d)

    def attack(self, duals: Floats) -> Floats:
        """The minimising attack, times the weight that the program gives the minimum."""
        weights = -duals[self.rows]
        return weights if self.vertices is None else weights @ self.vertices


def by_duality(
    program: LinearProgram, label: str, attacks: Polytope, x: Integers, xy: Sparse
) -> Minimum:
    """`attacks` starts at 0, and `x` is the user's columns."""
    least = program.columns.add([label], -np.inf, np.inf)
    total = program.rows.add([f"{label}_by_duality"], 0.0, 0.0)
    covers = program.rows.add(attacks.names, 0.0, np.inf, label + "_cover[{}]")
    excesses = program.columns.add(attacks.names, 0.0, np.inf, label + "_u[{}]")
    program.put(total, least, 1.0)
    program.put_matrix(covers, x, xy.T)
    program.put(covers, excesses, 1.0)
    program.put(total, excesses, attacks.upper)

    # An upper side has a multiplier of 0 or more, a lower side one of 0 or less, an equation any.
    equal = attacks.row_lower == attacks.row_upper
    for sides, chosen, lower, upper, pattern in (
        (attacks.row_upper, ~equal, 0.0, np.inf, "_t[{}]"),
        (attacks.row_lower, ~equal, -np.inf, 0.0, "_s[{}]"),
        (attacks.row_upper, equal, -np.inf, np.inf, "_e[{}]"),
    ):
        if (rows := chosen & np.isfinite(sides)).any():
            names = list(compress(attacks.row_names, rows))
            multipliers = program.columns.add(names, lower, upper, label + pattern)
            program.put_matrix(covers, multipliers, attacks.matrix.take(rows).T)
            program.put(total, multipliers, sides[rows])
    return Minimum(least, covers)


def vertices_of(attacks: Polytope) -> Floats | None:
    """None if there are too many. The set must not be moved to 0, which would hide its rounding."""
    return attacks.tightened().vertices(MAX_SUBSETS)


def by_vertices(
    program: LinearProgram, label: str, vertices: Floats, x: Integers, xy: Sparse
) -> Minimum:
    least = program.columns.add([label], -np.inf, np.inf)
    rows = program.rows.add(range(len(vertices)), 0.0, np.inf)
    program.put(rows, least, -1.0)
    program.put_matrix(rows, x, Sparse.from_dense(vertices @ xy.dense().T))
    return Minimum(least, rows, vertices)
