"""Seeded random stages, with extremes, through every global solver.

    python benchmarks/stress.py [STAGES [FIRST_SEED [SOLVER ...]]]

A fault is a release that beats another solver's upper bound, an "optimal" that is not, or an error.
Not closing the gap is no fault, and is counted apart.
"""

import sys
from collections import Counter
from collections.abc import Sequence

import numpy as np

import privgame as pg

SOLVERS = (
    "closed-form",
    "highs",
    "frontier",
    "pyomo-dual",
    "cvxpy-dual",
    "pyomo-subsets",
    "cvxpy-subsets",
    "scip",
)
GAP = 1e-7
MOST_SUBSET_SENSORS = 6
ROUNDING = 1e-13


def random_stage(seed: int) -> pg.Stage:
    random = np.random.default_rng(seed)

    def sometimes(usual: float, *extremes: float) -> float:
        return float(random.choice(extremes) if random.random() < 0.35 else usual)

    def between(low: float, high: float) -> float:
        return float(10 ** random.uniform(np.log10(low), np.log10(high)))

    count = int(sometimes(random.integers(1, 7), random.integers(7, 40)))
    weights = [
        random.dirichlet(np.ones(count)),
        random.integers(1, 4, count),
        10 ** random.uniform(-12, 0, count),
        np.append(1.0, random.random(count - 1) * (random.random(count - 1) < 0.6)),
        np.append(count, np.ones(count - 1)),
    ][random.integers(5)]
    power = sometimes(
        random.integers(1, count + 1),
        0,
        random.uniform(0, count),
        random.uniform(0, 2),
        between(1e-7, 1),
    )
    price = sometimes(
        random.uniform(0, 2 * count / max(power, 1)),
        0,
        -1,
        between(1e-10, 1),
        between(1, 1e9),
        1 / max(power, 1e-9),
    )
    steepness = sometimes(between(2, 50), between(1e-4, 2), between(50, 1e4), between(1e4, 1e6))
    threshold = sometimes(random.random(), 0, 1, 0.5, between(1e-9, 0.1))
    return pg.Stage(weights, power, price, steepness, threshold)


def check(stage: pg.Stage, solvers: Sequence[str]) -> tuple[list[str], list[str]]:
    """The faults on one stage, and the solvers that left its gap open."""
    results, faults = [], []
    for solver in solvers:
        if "subsets" in solver and len(stage.weights) > MOST_SUBSET_SENSORS:
            continue
        try:
            results.append(pg.solve_stage(stage, solver, gap=GAP, time_limit=5))
        except pg.PrivgameError as error:
            faults.append(f"{solver} raised {str(error)[-80:]}")
    best = max(each.value for each in results)
    for each in results:
        if each.upper_bound is not None and each.upper_bound < best - ROUNDING:
            faults.append(f"{each.solver}'s bound is {best - each.upper_bound:.1e} too low")
        if each.status == "optimal" and each.value < best - GAP:
            faults.append(f"{each.solver} is falsely optimal, by {best - each.value:.1e}")
    return faults, [each.solver for each in results if each.status != "optimal"]


def main(count: int, first: int, solvers: Sequence[str]) -> int:
    faulty, unproved = 0, Counter[str]()
    for seed in range(first, first + count):
        faults, left_open = check(random_stage(seed), solvers)
        unproved.update(left_open)
        faulty += bool(faults)
        if faults:
            print(f"seed {seed}: {'; '.join(faults)}", flush=True)
    print(f"{count:,} stages, {faulty} with a fault. Gap left open: {dict(unproved) or 'never'}.")
    return int(faulty > 0)


if __name__ == "__main__":
    count, first = map(int, [*sys.argv[1:3], *["10000", "0"][len(sys.argv[1:3]) :]])
    sys.exit(main(count, first, sys.argv[3:] or SOLVERS))
