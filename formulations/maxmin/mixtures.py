"""The best mixture p of the points found so far, against an adversary who sees only p:

    maximise Σ_k p_k·curves(x_k) + (the bilinear part at x̄)   subject to   x̄ = Σ_k p_k·x_k,  Σp = 1

The part in x̄ is the compact program of the same game, without its curves and the user's rows. Its
multipliers are an attack.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from privgame.formulations.maxmin.compact import Compact, CompactProgram, Removal
from privgame.formulations.maxmin.highs_model import HighsModel
from privgame.models.checks import Floats, Integers
from privgame.models.maxmin.form import StandardForm
from privgame.models.maxmin.polytope import Polytope
from privgame.models.maxmin.scaling import Scaled, Scaling
from privgame.models.maxmin.sparse import Sparse


class MixtureProgram:
    def __init__(self, form: StandardForm, prices: Sequence[float], scaling: Scaling) -> None:
        self._form, self._scaling, self._count = form, scaling, len(form.user)
        free = np.full(self._count, np.inf)
        means = replace(Polytope.of(form.user.variables), lower=-free, upper=free, integer=free < 0)
        bare = StandardForm(
            means,
            form.adversary,
            (),
            Sparse.of((0, self._count)),
            np.empty(0),
            form.base,
            form.priced,
        )
        box = replace(means, lower=scaling.user.polytope.lower, upper=scaling.user.polytope.upper)
        user = Scaled(box, scaling.user.origin, scaling.user.units, np.empty(0))
        unlinked = replace(scaling, user=user, argument_units=np.empty(0))
        compact = Compact(bare, prices, Removal.DUALITY, 0, unlinked)
        linear = compact.linear
        links = linear.rows.add(list, self._count, 0.0, 0.0)
        linear.put(links, compact.x, -1.0)
        self._links = np.append(links, linear.rows.add(list, 1, 1.0, 1.0)).astype(np.int32)
        self._held = HighsModel(linear)
        self._program = CompactProgram(compact, self._held)
        self._program.pose(prices, form.at(prices), None)
        self._program.relax((), None)
        self.model = self._held.model
        # The links imply the bounds of x̄, which would otherwise take a share of the multipliers.
        self.model.changeColsBounds(self._count, compact.x.astype(np.int32), -free, free)
        # For each probability: its column, and its point unless the next columns hold that.
        self._plays: list[tuple[int, Floats | None]] = []

    def add(self, point: Floats, worth: float) -> None:
        """`worth` is what the point earns besides the bilinear part."""
        self._add_probability(worth, self._scaled(point), point)

    def add_all_like(self, point: Floats) -> None:
        """Every point of a convex set with this one's arguments, as one block of columns.

        The block holds v = p·x, which is linear where x itself would not be. The rounds of column
        generation then no longer grow with the number of variables.
        """
        scaling, count = self._scaling, self._count
        user, first = scaling.user.polytope, self.model.getNumCol() + 1
        self._add_probability(self._form.curves_at(point), np.zeros(count), None)
        each, zeros = np.arange(count, dtype=np.int32), np.zeros(count)
        least = np.where(user.lower < 0, -np.inf, 0.0)
        self.model.addCols(count, zeros, least, zeros + np.inf, count, each, self._links, zeros + 1)
        arguments = self._form.arguments.scaled(1 / scaling.argument_units, scaling.user.units)
        fixed = arguments @ self._scaled(point)
        identity = Sparse.of((count, count), each, each, zeros + 1)
        for matrix, sides, below, above in (
            (arguments, fixed, 0.0, 0.0),
            (identity, user.upper, -np.inf, 0.0),
            (identity, np.where(user.lower == 0, -np.inf, user.lower), 0.0, np.inf),
            (user.matrix, user.row_upper, -np.inf, 0.0),
            (user.matrix, user.row_lower, 0.0, np.inf),
        ):
            if len(rows := np.flatnonzero(np.isfinite(sides))):
                block = _homogeneous(matrix, sides, rows, first)
                self._held.add_rows(block, np.full(len(rows), below), np.full(len(rows), above))

    def draws(self, negligible: float) -> list[tuple[float, Floats]]:
        """The probability and point of each play that is used."""
        values, found = self._held.values(), []
        for column, point in self._plays:
            if (chance := float(values[column])) > negligible:
                if point is None:
                    point = self._scaling.user.unscaled(
                        values[column + 1 :][: self._count] / chance
                    )
                found.append((chance, point))
        return found

    def chances(self) -> Floats:
        return self._held.values()[[column for column, _ in self._plays]]

    def payoff(self, objective: float) -> float:
        return self._program.offset + self._program.unit * objective

    def attack(self, duals: Floats) -> Floats:
        attack = self._program.multipliers(duals, True).attack
        assert attack is not None
        return attack

    def _scaled(self, point: Floats) -> Floats:
        return (point - self._scaling.user.origin) / self._scaling.user.units

    def _add_probability(self, worth: float, entries: Floats, point: Floats | None) -> None:
        self._plays.append((self.model.getNumCol(), point))
        worth /= self._scaling.payoff_unit
        self.model.addCol(worth, 0.0, np.inf, self._count + 1, self._links, np.append(entries, 1.0))


def _homogeneous(matrix: Sparse, sides: Floats, rows: Integers, first: int) -> Sparse:
    """These rows of matrix·v − sides·p, where v starts at the column `first`, just after p."""
    places = np.full(len(sides), -1)
    places[rows] = np.arange(len(rows))
    kept = places[matrix.rows] >= 0
    return Sparse(
        (len(rows), first + matrix.shape[1]),
        np.concatenate([places[matrix.rows[kept]], places[rows]]),
        np.concatenate([first + matrix.columns[kept], np.full(len(rows), first - 1)]),
        np.concatenate([matrix.values[kept], -sides[rows]]),
    ).merged()
