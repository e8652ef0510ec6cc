"""Seeded random declared stages, and built-in stages with every combination of settings.

    python benchmarks/stress_declared.py [STAGES [FIRST_SEED [SOLVER ...]]]

Each declared stage is also solved in disguise: reordered, with its variables, rows and payoff in
units from 1e-9 to 1e12, with fractional bounds on its integers, and with big Ms. A fault is an
action that is infeasible or beats a solver's bound, an "optimal" that is not, a value that the
disguise changes, or an error. Actions are judged here by SciPy and NumPy, from the arrays that the
model was written from. An open gap is counted apart.
"""

import itertools
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyomo.environ as pyo
from scipy.optimize import linprog
from scipy.special import expit

import privgame as pg

SOLVERS = ("highs", "pyomo-dual", "cvxpy-dual", "pyomo-subsets", "scip", "interior-point")
GAP, ROUNDING, SECONDS = 1e-7, 2e-9, 20
SETTINGS = (
    *("mixed", "attack_costs", "at_least", "at_most", "levels", "min_accuracy", "max_leak"),
    *("release_costs", "leak_weights", "attack_fees", "constraints"),
)


@dataclass
class Side:
    """lower ≤ v ≤ upper and floors ≤ rows·v ≤ ceilings."""

    lower: np.ndarray
    upper: np.ndarray
    integer: np.ndarray
    rows: np.ndarray
    floors: np.ndarray
    ceilings: np.ndarray
    switch: tuple[int, int] | None = None
    """A variable that must stay at its lower bound unless another, a binary, is 1."""

    @classmethod
    def random(cls, random: np.random.Generator, count: int, integers: float) -> "Side":
        integer = random.random(count) < integers
        lower = random.choice([0.0, 0.0, -1.0, 2.0], count)
        upper = lower + random.choice(
            [1.0, 1.0, 2.0, 3.0, 0.0], count, p=[0.3, 0.3, 0.2, 0.15, 0.05]
        )
        inside = random.uniform(lower, upper)
        inside = np.where(integer | (random.random(count) < 0.2), inside.round(), inside)
        rows = random.integers(-3, 4, (random.integers(0, 4) if count else 0, count)).astype(float)
        if len(rows) and random.random() < 0.3:  # degenerate: a row twice
            rows = np.vstack([rows, 2 * rows[0]])
        room = random.choice([0.0, 0.3, 1.0, np.inf, np.inf], (2, len(rows)))
        return cls(lower, upper, integer, rows, rows @ inside - room[0], rows @ inside + room[1])

    def holds(self, points: np.ndarray, slack: float) -> np.ndarray:
        sums = points @ self.rows.T
        fine = (points >= self.lower - slack) & (points <= self.upper + slack)
        fine &= ~self.integer | (np.abs(points - points.round()) <= slack)
        within = (sums >= self.floors - slack) & (sums <= self.ceilings + slack)
        if self.switch:
            held, by = self.switch
            fine[..., held] &= (points[..., held] <= self.lower[held] + slack) | (
                points[..., by] > 0.5
            )
        return fine.all(axis=-1) & within.all(axis=-1)

    def with_switch(self, held: int) -> "Side":
        """With one more variable, the binary."""
        ends = np.append(self.lower, 0.0), np.append(self.upper, 1.0), np.append(self.integer, True)
        rows = np.pad(self.rows, ((0, 0), (0, 1)))
        return Side(*ends, rows, self.floors, self.ceilings, (held, len(self.lower)))

    def least(self, costs: np.ndarray) -> float:
        if not len(costs):
            return 0.0
        rows, sides = np.vstack([self.rows, -self.rows]), np.append(self.ceilings, -self.floors)
        kept, box = np.isfinite(sides), np.column_stack([self.lower, self.upper])
        tight = dict.fromkeys(("primal_feasibility_tolerance", "dual_feasibility_tolerance"), 1e-10)
        return float(linprog(costs, rows[kept], sides[kept], bounds=box, options=tight).fun)


@dataclass
class Arrays:
    """max over x, min over y of  weights·σ(slopes·x + offsets) + c·x + d·y + xᵀMy."""

    user: Side
    adversary: Side
    weights: np.ndarray
    slopes: np.ndarray
    offsets: np.ndarray
    c: np.ndarray
    d: np.ndarray
    M: np.ndarray
    mixed: bool

    @classmethod
    def random(cls, seed: int, most: int = 5, switch: bool = False) -> "Arrays":
        random = np.random.default_rng(seed)

        def sparse(*shape: int) -> np.ndarray:
            return random.normal(size=shape).round(2) * (random.random(shape) < 0.7)

        n, m, curves = random.integers(1, most + 1), random.integers(0, 5), random.integers(0, 6)
        user = Side.random(random, n, random.choice([0, 0, 0.5]))
        if switch:
            user, n = user.with_switch(int(random.integers(n))), n + 1
        slopes = sparse(curves, n) * random.choice([1, 5, 40], (curves, 1))
        offsets = random.normal(size=curves) - slopes @ random.uniform(user.lower, user.upper)
        linear = 0.2 * sparse(n), 0.2 * sparse(m), 0.3 * sparse(n, m)
        weights, mixed = random.normal(size=curves).round(2), bool(random.random() < 0.25)
        if mixed and seed % 2 == 0:
            return cls.worth_mixing(random, max(n, 2), max(curves, 1))
        return cls(user, Side.random(random, m, 0), weights, slopes, offsets, *linear, mixed)

    @classmethod
    def worth_mixing(cls, random: np.random.Generator, n: int, curves: int) -> "Arrays":
        """A game of hide and seek. The other random games nearly all have a pure equilibrium."""
        zeros, ones, none = np.zeros(n), np.ones(n), np.empty(0)
        user = Side(zeros, ones, random.random(n) < 0.3, np.empty((0, n)), none, none)
        adversary = Side(zeros, ones, zeros > 0, ones[None], np.array([-np.inf]), np.ones(1))
        steepness = random.choice([10, 40], curves)
        slopes = steepness[:, None] * random.dirichlet(ones, curves)
        offsets = -steepness * random.uniform(0.2, 0.7, curves)
        weights, losses = random.dirichlet(np.ones(curves)), np.diag(random.uniform(0.3, 1.5, n))
        return cls(user, adversary, weights, slopes, offsets, zeros, zeros, -losses, True)

    def earned(self, draws: Sequence[tuple[float, np.ndarray]]) -> float:
        mean = sum(chance * x for chance, x in draws)
        curves = sum(p * self.weights @ expit(self.slopes @ x + self.offsets) for p, x in draws)
        return float(curves + self.c @ mean + self.adversary.least(self.d + mean @ self.M))

    def best_on_a_grid(self, points: int) -> float:
        axes = zip(self.user.lower, self.user.upper, self.user.integer, strict=True)
        ticks = [
            np.arange(a, b + 1) if whole else np.linspace(a, b, points) for a, b, whole in axes
        ]
        grid = np.unique(list(itertools.product(*ticks)), axis=0)
        return max(
            (self.earned([(1.0, x)]) for x in grid[self.user.holds(grid, 0)]), default=-np.inf
        )

    def declared(self, disguise: int | None = None):
        """The stage, the unit of each x, and the factor on the payoff."""
        random, model = np.random.default_rng(disguise), pyo.ConcreteModel()

        def scales(count: int) -> np.ndarray:
            return np.ones(count) if disguise is None else 10.0 ** random.integers(-9, 13, count)

        def order(count: int) -> list[int]:
            return list(range(count)) if disguise is None else random.permutation(count).tolist()

        def player(name: str, side: Side) -> tuple[list, np.ndarray]:
            units = np.where(side.integer, 1.0, scales(len(side.lower)))
            model.add_component(name, variables := pyo.Var(order(len(units))))
            for i, variable in variables.items():
                variable.domain = pyo.Integers if side.integer[i] else pyo.Reals
                spare = random.random(2) * 0.99 * (side.integer[i] and disguise is not None)
                ends = side.lower[i] - spare[0], side.upper[i] + spare[1]
                variable.bounds = ends[0] / units[i], ends[1] / units[i]
            values = [unit * variables[i] for i, unit in enumerate(units.tolist())]
            model.add_component(f"{name}_rows", rows := pyo.ConstraintList())
            for r, scale in zip(order(len(side.rows)), scales(len(side.rows)), strict=True):
                sides = [
                    scale * s if np.isfinite(s) else None
                    for s in (side.floors[r], side.ceilings[r])
                ]
                if side.rows[r].any() and sides != [None, None]:
                    rows.add((sides[0], dot(scale * side.rows[r], values), sides[1]))
            if side.switch:
                held, by = side.switch
                big = 3.0 if disguise is None else 10.0 ** random.integers(3, 13)
                rows.add(values[held] <= side.lower[held] + big * values[by])
            return values, units

        (x, units), (y, _) = player("x", self.user), player("y", self.adversary)
        curves = [
            pg.sigmoid(dot(a, x) + b)
            for a, b in zip(self.slopes, self.offsets.tolist(), strict=True)
        ]
        products = sum(each * dot(row, y) for each, row in zip(x, self.M, strict=True))
        payoff = dot(self.weights, curves) + dot(self.c, x) + dot(self.d, y) + products
        (factor,) = scales(1).tolist()
        model.payoff = pyo.Objective(expr=factor * payoff, sense=pyo.maximize)
        return pg.declare(model, adversary=[model.y], mixed=self.mixed), units, factor


def dot(numbers: np.ndarray, expressions: Sequence):
    return sum(a * each for a, each in zip(numbers.tolist(), expressions, strict=True) if a)


def solved(stage, solvers: Sequence[str], faults: list[str]) -> list:
    results = []
    for solver in solvers:
        try:
            results.append(pg.solve_stage(stage, solver, gap=GAP, time_limit=SECONDS))
        except pg.PrivgameError as error:
            if "declines" not in str(error) and "cannot all hold" not in str(error):
                faults.append(f"{solver} raised {str(error)[:200]}")
    return results


def judged(results: Sequence, known: float, faults: list[str]) -> tuple[list[str], list[str]]:
    best = max([known, *(each.value for each in results)])
    for each in results:
        if each.upper_bound is not None and each.upper_bound < best - ROUNDING:
            faults.append(f"{each.solver}'s bound is {best - each.upper_bound:.1e} too low")
        if each.status == "optimal" and each.value < best - each.tolerance - ROUNDING:
            faults.append(f"{each.solver} is falsely optimal, by {best - each.value:.1e}")
        if each.gap and each.tolerance > 100 * GAP * max(abs(best), 1):
            faults.append(f"{each.solver}'s tolerance is {each.tolerance:.1e}")
    return faults, [each.solver for each in results if each.status != "optimal"]


def check_declared(seed: int, solvers: Sequence[str]) -> tuple[list[str], list[str]]:
    """The faults on one stage and its disguise, and the solvers that left a gap open."""
    arrays, faults, results = Arrays.random(seed, switch=seed % 3 == 0), [], []
    for disguise in (None, seed):
        stage, units, factor = arrays.declared(disguise)
        for result in solved(stage, solvers, faults):
            bound = None if result.bound is None else result.bound / factor
            found = {"value": result.value / factor, "tolerance": result.tolerance / factor}
            result = replace(result, bound=bound, **found)
            plays = result.mixture or [(1.0, result.actions)]
            draws = [(p, units * [x[f"x[{i}]"] for i in range(len(units))]) for p, x in plays]
            if not all(arrays.user.holds(x, 1e-8) for _, x in draws):
                faults.append(f"{result.solver}'s action is infeasible")
            elif abs(error := arrays.earned(draws) - result.value) > ROUNDING:
                faults.append(f"{result.solver}'s value is off by {error:.1e}")
            results.append(result)
    return judged(results, arrays.best_on_a_grid(2) if len(units) < 4 else -np.inf, faults)


def built_in(seed: int) -> pg.Stage:
    """The bits of the seed, scrambled, say which settings are used."""
    random = np.random.default_rng(seed)
    count = int(random.integers(2, 5))
    values = {
        "mixed": True,
        "attack_costs": random.integers(0, 5, count) / 2,
        "at_least": random.choice([0, 0, 0.25], count),
        "at_most": random.choice([1, 1, 0.75], count),
        "levels": [[0, 0.5, random.uniform(0.5, 1)] if i % 2 else None for i in range(count)],
        "min_accuracy": random.uniform(0, 0.5),
        "max_leak": random.uniform(0.3, 0.8),
        "release_costs": random.uniform(0, 0.2, count),
        "leak_weights": random.dirichlet(np.ones(count)) * (random.random(count) < 0.8),
        "attack_fees": random.uniform(0, 0.2, count) * (random.random(count) < 0.8),
        "constraints": [pg.Constraint("pair", _pair)],
    }
    bits = seed * 773 % 2 ** len(SETTINGS)
    chosen = {name: values[name] for at, name in enumerate(SETTINGS) if bits >> at & 1}
    price = random.choice([random.uniform(0, 3), 0, -1, 1e-7, 1e5], p=[0.8, 0.05, 0.05, 0.05, 0.05])
    weights = random.random(count) * np.append(1, random.random(count - 1) < 0.9)
    shape = random.uniform(0, count), price, 10 ** random.uniform(0.3, 2.3), random.random()
    return pg.Stage(weights, *shape, **chosen)


def _pair(model):
    return model.release["sensor1"] + model.release["sensor2"] + model.leak <= 1.6


def check_built_in(seed: int, solvers: Sequence[str]) -> tuple[list[str], list[str]]:
    stage, faults = built_in(seed), []
    results = solved(stage, [*solvers, "frontier"], faults)
    if stage.attack_costs is not None and results:
        unit = 10.0 ** (seed % 25 - 12)
        twin = stage.replace(attack_costs=unit * stage.attack_costs, power=unit * stage.power)
        results += solved(twin, solvers, faults)
    return judged(results, -np.inf, faults)


def main(count: int, first: int, solvers: Sequence[str]) -> int:
    faulty = 0
    for check in (check_declared, check_built_in):
        unproved, before = Counter[str](), faulty
        for seed in range(first, first + count):
            faults, left_open = check(seed, solvers)
            unproved.update(left_open)
            faulty += bool(faults)
            if faults or "highs" in left_open:
                print(f"{check.__name__} {seed}: {'; '.join(faults) or 'gap open'}", flush=True)
        left = dict(unproved) or "never"
        print(
            f"{check.__name__}: {count:,} stages, {faulty - before} with a fault. Gap open: {left}."
        )
    return int(faulty > 0)


if __name__ == "__main__":
    count, first = map(int, [*sys.argv[1:3], *["10000", "0"][len(sys.argv[1:3]) :]])
    sys.exit(main(count, first, sys.argv[3:] or SOLVERS))
