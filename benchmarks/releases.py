"""The routes of the context game here, beside the same routes in another installed version.

    python benchmarks/releases.py OTHER_PYTHON

The two take turns on each route, so that a slow spell hits both. Each figure is the median of the
turns, in CPU time.
"""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from timing import duration, print_table

import privgame as pg

TURNS = 11
MOST = 1.2  # no more than a fifth slower
SOLVERS = ("closed-form", "highs", "frontier", "pyomo-dual", "cvxpy-dual", "scip", "local")


def routes(random: np.random.Generator) -> dict[str, Callable[[], object]]:
    def prices(count: int, power: int, solver: str) -> None:
        weights, steps = np.random.default_rng(0).random(count), 4 if solver == "scip" else 20
        for price in 1.25 * count / power * (np.arange(steps) + 0.5) / steps:
            pg.solve_stage(pg.Stage(weights, power, price), solver)

    def fresh(count: int, solver: str) -> None:
        weights = np.random.default_rng(0).random(count) + 1e-9 * random.random(count)
        pg.solve_stage(pg.Stage(weights, count // 5, 3.5), solver)

    def sweep(count: int, solver: str) -> None:
        pg.sweep(
            pg.Stage(random.random(count), count // 5 + 1), random.uniform(0, 5, 200_000), solver
        )

    def game(solver: str = "auto", loop: str = "auto", **settings: float) -> None:
        matrix = np.random.default_rng(0).dirichlet(np.full(40, 0.3), 40)
        pg.solve(pg.Game(pg.Chain(matrix), range(20), [5, 3, 2], **settings), solver, loop=loop)

    listed: dict[str, Callable[[], object]] = {}
    for count, power in ((3, 2), (10, 3), (50, 10)):
        for solver in SOLVERS + ("pyomo-subsets", "cvxpy-subsets") * (count <= 10):
            listed[f"{solver}, K = {count}"] = partial(prices, count, power, solver)
        for solver in ("closed-form", "frontier"):
            listed[f"sweep, {solver}, K = {count}"] = partial(sweep, count, solver)
    for count in (100, 1_000):
        for solver in ("closed-form", "highs", "pyomo-dual", "cvxpy-dual"):
            listed[f"a first solve, {solver}, K = {count}"] = partial(fresh, count, solver)
    listed["a first solve, closed-form, K = 100000"] = partial(fresh, 100_000, "closed-form")
    listed["a game of 40 contexts"] = partial(game, carryover=0.5)
    for loop in ("value-iteration", "policy-iteration"):
        listed[loop] = partial(game, "highs", loop, carryover=0.3, escalation=1, discount=0.999)
    return listed


def serve() -> None:
    """Time each route that is named on standard input."""
    listed = routes(np.random.default_rng(1))
    for name in sys.stdin:
        times: list[float] = []
        while len(times) < 2 or (sum(times) < 0.05 and len(times) < 30):
            started = time.process_time()
            listed[name.strip()]()
            times.append(time.process_time() - started)
        print(min(times), flush=True)


def side_by_side(other: str, only: list[str]) -> Iterator[list[str]]:
    start = partial(subprocess.Popen, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    with (
        start([other, __file__, "serve"]) as old,
        start([sys.executable, __file__, "serve"]) as new,
    ):

        def ask(process: subprocess.Popen, name: str) -> float:
            print(name, file=process.stdin, flush=True)
            return float(process.stdout.readline())

        for name in routes(np.random.default_rng(1)):
            if not only or any(word in name for word in only):
                turns = np.array([[ask(old, name), ask(new, name)] for _ in range(TURNS)])
                share = np.median(turns[:, 1] / turns[:, 0])
                verdict = "met" if share <= MOST else "missed"
                yield [name, *map(duration, np.median(turns, axis=0)), f"{share:.2f}", verdict]


if __name__ == "__main__":
    other, *only = sys.argv[1:]
    if other == "serve":
        serve()
    else:
        columns = ["Route", "There", "Here", "Here / there", f"At most {MOST}"]
        print_table("Beside another version", columns, side_by_side(other, only))
