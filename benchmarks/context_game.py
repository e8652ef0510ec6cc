"""The context game beside its peers, on the same games in one run.

python benchmarks/context_game.py [stages] [subsets] [game] [loop] [scale]
"""

import itertools
import multiprocessing
import resource
import statistics
import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy import sparse
from timing import duration, median_time, print_table, ratio, timed, verdict

import privgame as pg
from privgame.solvers.stage.subsets import Subsets

SIZES = ((3, 2), (10, 3), (50, 10))
STAGE_TARGETS = {"closed-form": 700, "highs": 50, "pyomo-dual": 25, "cvxpy-dual": 10}
SWEEP_TARGETS = {"closed-form": 100_000, "frontier": 20_000}
PRICES, SWEPT, ROUNDS = 40, 200_000, 3
Row = list[str]
Route = Callable[[pg.Stage], float]


def weights_of(count: int, seed: int = 0) -> list[float]:
    return (
        [0.5, 0.3, 0.2]
        if (count, seed) == (3, 0)
        else np.random.default_rng(seed).random(count).tolist()
    )


def ours(solver: str) -> Route:
    return lambda stage: pg.solve_stage(stage, solver).value


def one_stage(
    route: Route, weights: list[float], power: int, prices: np.ndarray, mixed: bool = False
) -> tuple[float, float]:
    """The mean time of a call, making the stage included, and the largest error."""
    route(pg.Stage(weights, power, 0.5))
    seconds, values = timed(
        lambda: [route(pg.Stage(weights, power, each)) for each in prices.tolist()]
    )
    exact = pg.sweep(pg.Stage(weights, power, mixed=mixed), prices, gap=1e-9).values
    return seconds / len(prices), float(np.abs(exact - values).max())


def stage_rows(count: int, power: int) -> Iterator[Row]:
    import peers

    weights, random = weights_of(count), np.random.default_rng(1)
    # From free to a quarter above the price at which an even spread stops paying.
    top = 1.25 * count / power
    routes: dict[str, Route] = {"SCIP (peer)": peers.Scip(pg.Stage(weights, power))}
    routes |= {name: ours(name) for name in (*STAGE_TARGETS, "frontier", "scip", "local")}
    if count <= 10:
        routes |= {name: ours(name) for name in ("pyomo-subsets", "cvxpy-subsets")}
    # The routes take turns on the same new prices, so that a slow spell hits them all.
    draws = [top * (np.arange(PRICES) + random.random(PRICES)) / PRICES for _ in range(ROUNDS)]
    rounds = [
        {name: one_stage(route, weights, power, prices) for name, route in routes.items()}
        for prices in draws
    ]
    measured = {
        name: (
            statistics.median(each[name][0] for each in rounds),
            max(each[name][1] for each in rounds),
        )
        for name in routes
    }
    if count <= 10:
        measured["subsets, rebuilt for each (peer)"] = one_stage(
            peers.rebuilt_subsets, weights, power, draws[0][::8]
        )
    if count == 3:
        measured["Nashpy on a grid, mixed game (peer)"] = one_stage(
            peers.nashpy_on_a_grid, weights, power, draws[0], mixed=True
        )
    scip = measured["SCIP (peer)"][0]
    for name, (seconds, error) in measured.items():
        yield [
            name,
            duration(seconds),
            f"{error:.0e}",
            ratio(scip / seconds),
            verdict(scip / seconds, STAGE_TARGETS.get(name)),
        ]

    prices = random.uniform(0, top, SWEPT)
    for solver, target in SWEEP_TARGETS.items():
        # New weights each time, so that the knots or the frontier are found inside the timing.
        stages = [pg.Stage(weights_of(count, seed), power) for seed in range(1, 6)]
        runs = [timed(partial(pg.sweep, each, prices, solver)) for each in stages]
        seconds = statistics.median(each for each, _ in runs) / SWEPT
        check = pg.sweep(stages[-1], prices[:200], "highs", gap=1e-9).values
        error = np.abs(runs[-1][1].values[:200] - check).max()
        yield [
            f"sweep, {solver}, a price",
            duration(seconds),
            f"{error:.0e}",
            ratio(scip / seconds),
            verdict(scip / seconds, target),
        ]


def stages() -> None:
    for count, power in SIZES:
        columns = ["Route", "Time", "Largest error", "Times faster than SCIP", "Target"]
        print_table(f"One stage, K = {count}, L = {power}", columns, stage_rows(count, power))


def subsets() -> None:
    games = [pg.Stage(weights_of(12), 6, price) for price in (0.4, 1.4, 1.7, 2.5)]
    rows = []
    for library in ("pyomo", "cvxpy"):
        pg.solve_stage(games[0].at_price(1), f"{library}-subsets")
        (pruned, values), (whole, all_values) = (
            timed(lambda solver=solver: [pg.solve_stage(each, solver).value for each in games])
            for solver in (f"{library}-subsets", Subsets(library, prune=False))
        )
        difference = np.abs(np.subtract(values, all_values)).max()
        rows.append(
            [
                f"{library}-subsets",
                duration(pruned / len(games)),
                duration(whole / len(games)),
                f"{difference:.0e}",
                ratio(whole / pruned),
                verdict(whole / pruned, 10),
            ]
        )
    print_table(
        "Pruning, K = 12, L = 6",
        ["Solver", "Pruned", "All 924 sets", "Difference", "Ratio", "Target"],
        rows,
    )


def random_game(contexts: int, seed: int = 0, **settings: float) -> pg.Game:
    matrix = np.random.default_rng(seed).dirichlet(np.full(contexts, 0.3), contexts)
    return pg.Game(pg.Chain(matrix), range(contexts // 2), weights_of(3), 2, **settings)


def game() -> None:
    import peers

    exact = pg.solve(random_game(40, carryover=0.5), "highs", tolerance=1e-8).value
    routes: dict[str, Callable[[pg.Game], float]] = {
        "DiscreteDP on an 11-point grid (peer)": peers.discrete_dp,
        "solve": lambda each: pg.solve(each).value,
    }
    measured = {}
    for name, route in routes.items():
        route(random_game(40, seed=1, carryover=0.5))
        measured[name] = median_time(lambda route=route: route(random_game(40, carryover=0.5)), 21)
    peer = next(iter(measured.values()))[0]
    rows = [
        [
            name,
            duration(seconds),
            f"{abs(value - exact):.0e}",
            ratio(peer / seconds),
            verdict(peer / seconds, 20 if name == "solve" else None),
        ]
        for name, (seconds, value) in measured.items()
    ]
    print_table(
        "A whole game of 40 contexts, from its matrix",
        ["Route", "Time", "Error", "Ratio", "Target"],
        rows,
    )


def loop() -> None:
    slow = random_game(40, carryover=0.3, escalation=1, discount=0.999)
    runs = {
        name: timed(partial(pg.solve, slow, "highs", loop=name))
        for name in ("value-iteration", "policy-iteration")
    }
    plain, fast = (solution for _, solution in runs.values())
    textbook = len(plain.history) * plain.values.size
    rows = [
        [
            "value iteration, if every step solved every stage",
            f"{len(plain.history):,}",
            f"{textbook:,}",
            "",
            "",
            ratio(textbook / fast.stage_solves),
        ]
    ]
    rows += [
        [
            name,
            f"{len(each.history):,}",
            f"{each.stage_solves:,}",
            duration(seconds),
            f"{each.error_bound:.0e}",
            ratio(each.stage_solves / fast.stage_solves),
        ]
        for name, (seconds, each) in runs.items()
    ]
    columns = [
        "Loop",
        "Steps",
        "Stage solves",
        "Time",
        "Error bound",
        "Solves, to policy iteration's",
    ]
    print_table("40 contexts, escalation 1, discount 0.999, on highs", columns, rows)


def sparse_game(
    contexts: int, sensitive: int, escalation: float
) -> tuple[float, float, float | None]:
    random = np.random.default_rng(0)
    origins = np.repeat(np.arange(contexts), 5)
    targets = random.integers(0, contexts, len(origins))
    targets[::5] = np.roll(np.arange(contexts), -1)
    chances = random.dirichlet(np.ones(5), contexts).ravel()
    matrix = sparse.coo_array((chances, (origins, targets)), shape=(contexts, contexts))
    seconds, solution = timed(
        lambda: pg.solve(
            pg.Game(pg.Chain(matrix), range(sensitive), carryover=0.5, escalation=escalation)
        )
    )
    return seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, solution.error_bound


def scale() -> None:
    rows, seeds = [], itertools.count()
    for solver, counts in (
        ("closed-form", (1_000, 10_000, 100_000)),
        ("highs", (100, 1_000)),
        ("pyomo-dual", (100, 1_000)),
        ("cvxpy-dual", (100, 1_000)),
    ):
        previous = None
        for count in counts:
            lists = iter([np.random.default_rng(next(seeds)).random(count) for _ in range(5)])
            seconds, result = median_time(
                lambda s=solver, k=count, w=lists: pg.solve_stage(pg.Stage(next(w), k // 5, 3.5), s)
            )
            rows.append(
                [
                    solver,
                    f"{count:,}",
                    duration(seconds),
                    result.status,
                    ratio(seconds / previous) if previous else "",
                ]
            )
            previous = seconds
    print_table(
        "Many sensors, building included", ["Solver", "Sensors", "Time", "Status", "Growth"], rows
    )

    rows = []
    for sensitive, escalation in ((100, 0), (100, 1), (5_000, 0)):
        with multiprocessing.get_context("spawn").Pool(1) as fresh:
            seconds, megabytes, bound = fresh.apply(sparse_game, (10_000, sensitive, escalation))
        rows.append(
            [
                f"{sensitive:,}",
                str(escalation),
                duration(seconds),
                f"{megabytes:.0f} MB",
                f"{bound:.0e}",
            ]
        )
    print_table(
        "A sparse chain of 10,000 contexts",
        ["Sensitive", "Escalation", "Time", "Peak memory", "Error bound"],
        rows,
    )


if __name__ == "__main__":
    sections = {each.__name__: each for each in (scale, stages, subsets, game, loop)}
    for section in sys.argv[1:] or sections:
        sections[section]()
