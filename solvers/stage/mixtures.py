"""The best mixture p of the points found so far, against an adversary who sees only p:

    maximise Σ_k p_k·curves(x_k) + (the bilinear part at x̄)   subject to   x̄ = Σ_k p_k·x_k,  Σp = 1

The part in x̄ is the compact program of the same game, without its curves and the user's rows. Its
multipliers are an attack.
"""

from dataclasses import replace

import numpy as np

from privgame.formulations.maxmin.compact import Compact, Removal
from privgame.models.checks import Floats
from privgame.models.maxmin.polytope import Polytope
from privgame.models.maxmin.results import Draw, Mixture
from privgame.models.maxmin.sparse import Sparse
from privgame.solvers.backends.highs import HighsModel
from privgame.solvers.backends.run import Stop
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.problem import Problem
from privgame.solvers.stage.relaxation import scaling_of

_NEGLIGIBLE = 1e-13


class MixtureProgram:
    def __init__(self, problem: Problem) -> None:
        self._problem, self._scaling = problem, scaling_of(problem.stage)
        user, count = self._scaling.user, len(problem.form.user)
        box = replace(user, polytope=Polytope.of(user.polytope.variables), row_units=np.empty(0))
        unlinked = replace(self._scaling, user=box, argument_units=np.empty(0))
        bare = replace(problem.form.without_terms(), robust_rows=())
        self._compact = compact = Compact(bare, problem.prices, Removal.DUALITY, 0, unlinked, True)
        linear = compact.linear
        # The links imply the bounds of x̄, which would otherwise take a share of the multipliers.
        linear.columns.lower[:count], linear.columns.upper[:count] = -np.inf, np.inf
        links = linear.rows.add(range(count), 0.0, 0.0)
        linear.put(links, compact.x, -1.0)
        self._links = np.append(links, linear.rows.add(["total"], 1.0, 1.0)).astype(np.int32)
        self._held = compact.hold(HighsModel)
        compact.pose(problem.prices, problem.payoff, None)
        compact.relax((), None)
        # For each probability: its column, and its point unless the next columns hold that.
        self._plays: list[tuple[int, Floats | None]] = []

    def add(self, point: Floats, worth: float) -> None:
        """`worth` is what the point earns besides the bilinear part."""
        self._add_probability(worth, self._scaling.user.scaled(point), point)

    def add_all_like(self, point: Floats) -> None:
        """Every point of a convex set with this one's arguments, as one block of columns.

        The block holds v = p·x, which is linear where x itself would not be. The rounds of column
        generation then no longer grow with the number of variables.
        """
        form, scaling, model = self._problem.form, self._scaling, self._held.model
        user, count, chance = scaling.user.polytope, len(point), model.getNumCol()
        each, zeros = np.arange(count, dtype=np.int32), np.zeros(count)
        self._add_probability(form.curves_at(point), zeros, None)
        least = np.where(user.lower < 0, -np.inf, 0.0)
        model.addCols(count, zeros, least, zeros + np.inf, count, each, self._links, zeros + 1)
        arguments = form.arguments.scaled(1 / scaling.argument_units, scaling.user.units)
        identity = Sparse.of((count, count), each, each, zeros + 1)
        for matrix, sides, below, above in (
            (arguments, arguments @ scaling.user.scaled(point), 0.0, 0.0),
            (identity, user.upper, -np.inf, 0.0),
            (identity, np.where(user.lower == 0, -np.inf, user.lower), 0.0, np.inf),
            (user.matrix, user.row_upper, -np.inf, 0.0),
            (user.matrix, user.row_lower, 0.0, np.inf),
        ):
            if size := (finite := np.isfinite(sides)).sum():
                block = matrix.take(finite)  # It becomes matrix·v − sides·p, with v just after p.
                rows = np.append(block.rows, np.arange(size))
                columns = np.append(chance + 1 + block.columns, np.full(size, chance))
                values = np.append(block.values, -sides[finite])
                block = Sparse((size, chance + 1 + count), rows, columns, values).merged()
                self._held.add_rows(block, np.full(size, below), np.full(size, above))

    def solve(self, deadline: Deadline) -> float | None:
        """What the best mixture earns, unless HiGHS fails even from a fresh start."""
        for _ in range(2):
            if (run := self._held.run(self._held.model, deadline.left)).stop is Stop.SOLVED:
                return self._compact.offset + self._compact.unit * run.bound
            self._held.forget()
        return None

    def chances(self) -> Floats:
        return self._held.values()[[column for column, _ in self._plays]]

    def attack(self) -> Floats | None:
        duals = self._held.duals(True)
        attack = None if duals is None else self._compact.multipliers(duals, True).attack
        return None if attack is None else self._problem.admissible(attack)

    def _add_probability(self, worth: float, entries: Floats, point: Floats | None) -> None:
        model, cost = self._held.model, worth / self._compact.unit
        self._plays.append((model.getNumCol(), point))
        model.addCol(cost, 0.0, np.inf, len(self._links), self._links, np.append(entries, 1.0))


class LinearMaster(MixtureProgram):
    """The program in column generation."""

    def __init__(self, problem: Problem, start: Floats) -> None:
        super().__init__(problem)
        self._start, form = start, problem.form
        self.by_blocks = not (form.robust_rows or form.user.integer.any())
        self.add(start, form.curves_at(start))

    def best(self, points: list[Floats], deadline: Deadline) -> tuple[Mixture, Floats] | None:
        problem, user = self._problem, self._scaling.user
        if self.by_blocks:
            self.add_all_like(points[-1])
        else:
            self.add(points[-1], problem.form.curves_at(points[-1]))
        if self.solve(deadline) is None:
            return None
        values, draws = self._held.values(), []
        for column, point in self._plays:
            if (chance := float(values[column])) > _NEGLIGIBLE:
                if point is None:
                    point = user.unscaled(values[column + 1 :][: len(self._start)] / chance)
                # A point that rounding has made infeasible gives way to the start.
                near = problem.feasible_near(point)
                draws.append((chance, self._start if near is None else near))
        total, attack = sum(chance for chance, _ in draws), self.attack()
        found = tuple(Draw(chance / total, point) for chance, point in draws)
        return found, problem.best_answer(found) if attack is None else attack
