"""The general stage solver beside its peers, on the same synthetic games in one run.

python benchmarks/declared.py [fees] [declaring] [hidden] [rows] [time_limit]
"""

import contextlib
import io
import logging
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import pyomo.environ as pyo
from context_game import PRICES, ROUNDS, SIZES, weights_of
from timing import duration, median_time, print_table, ratio, timed, verdict

import privgame as pg
from privgame.solvers.backends.pyomo import YieldingScip

WEIGHTS = [0.4, 0.35, 0.25]
HIDDEN_GAP, HIDDEN_GAMES = 1e-6, 10


def fees() -> None:
    import peers

    rows = []
    for count, power in SIZES:
        random = np.random.default_rng(1)
        costs, charges = (random.random((2, count)) * [[0.3], [0.2]] / count).tolist()
        stage = partial(
            pg.Stage, weights_of(count), power, release_costs=costs, attack_fees=charges
        )
        routes = [peers.Scip(stage()), lambda each: pg.solve_stage(each).value]
        rounds, errors = [], [0.0, 0.0]
        for _ in range(ROUNDS + 1):  # The first builds the models.
            prices = 1.25 * count / power * (np.arange(PRICES) + random.random(PRICES)) / PRICES
            runs = [timed(partial(_at_prices, route, stage, prices)) for route in routes]
            exact = pg.sweep(stage(), prices, "pyomo-dual", gap=1e-9).values
            errors = [
                max(e, np.abs(exact - run[1]).max()) for e, run in zip(errors, runs, strict=True)
            ]
            rounds.append([seconds / PRICES for seconds, _ in runs])
        scip, ours = np.median(rounds[1:], axis=0)
        times = (duration(scip), f"{errors[0]:.0e}", duration(ours), f"{errors[1]:.0e}")
        rows.append([f"{count}, {power}", *times, ratio(scip / ours), verdict(scip / ours, 20)])
    columns = ["K, L", "SCIP (peer)", "Its error", "solve_stage", "Its error", "Ratio", "Target"]
    print_table("One stage with release costs and fees, a new price in every call", columns, rows)


def _at_prices(route: Callable, stage: Callable, prices: np.ndarray) -> list[float]:
    return [route(stage(price)) for price in prices.tolist()]


def hidden_model(prior: list[float], prices: list[float]) -> pyo.ConcreteModel:
    """One attack must serve for every context. With one context this is the paper's stage."""
    model, contexts, sensors = pyo.ConcreteModel(), range(len(prior)), range(len(WEIGHTS))
    model.x = pyo.Var(contexts, sensors, bounds=(0, 1))
    model.y = pyo.Var(sensors, bounds=(0, 1))
    model.power = pyo.Constraint(expr=sum(model.y.values()) <= 2)

    def payoff(c: int):
        accuracy = sum(WEIGHTS[i] * model.x[c, i] for i in sensors)
        leak = sum(WEIGHTS[i] * model.x[c, i] * model.y[i] for i in sensors)
        return pg.sigmoid(10 * (accuracy - 0.7)) - prices[c] * leak

    model.payoff = pyo.Objective(
        expr=sum(prior[c] * payoff(c) for c in contexts), sense=pyo.maximize
    )
    return model


def by_declaring(prior: list[float], prices: list[float], **options: float) -> tuple[float, float]:
    model = hidden_model(prior, prices)
    result = pg.solve_stage(pg.declare(model, adversary=[model.y]), **options)
    return result.value, result.gap


def by_scip(
    prior: list[float], prices: list[float], gap: float = 1e-7, time_limit: float | None = None
) -> tuple[float, float]:
    """The same game with its dual written by hand, and each sigmoid as log-odds."""
    m, contexts, sensors = pyo.ConcreteModel(), range(len(prior)), range(len(WEIGHTS))
    m.z = pyo.Var(contexts, sensors, bounds=lambda _, c, i: (0, WEIGHTS[i]))
    m.g, m.q = pyo.Var(contexts, bounds=(0, 1)), pyo.Var(contexts, bounds=(1e-9, 1 - 1e-9))
    m.u, m.t = pyo.Var(sensors, bounds=(0, max(prices))), pyo.Var(bounds=(0, max(prices)))
    m.rows = pyo.ConstraintList()
    for c in contexts:
        m.rows.add(m.g[c] == sum(m.z[c, i] for i in sensors))
        m.rows.add(pyo.log(m.q[c]) - pyo.log(1 - m.q[c]) <= 10 * (m.g[c] - 0.7))
    for i in sensors:
        m.rows.add(m.u[i] + m.t >= sum(prior[c] * prices[c] * m.z[c, i] for c in contexts))
    quality = sum(prior[c] * m.q[c] for c in contexts)
    m.payoff = pyo.Objective(expr=quality - 2 * m.t - sum(m.u.values()), sense=pyo.maximize)
    # Pyomo's own interface blocks for ever on the log of a long search.
    found = YieldingScip().solve(
        m, abs_gap=gap, time_limit=time_limit, raise_exception_on_nonoptimal_result=False
    )
    return found.incumbent_objective, found.objective_bound - found.incumbent_objective


def by_pyros(prior: list[float], prices: list[float]) -> tuple[float, float]:
    """Pyomo's robust solver takes the attack as an uncertain parameter, and calls SCIP."""
    from pyomo.contrib import pyros

    m, sensors = pyo.ConcreteModel(), range(len(WEIGHTS))
    m.x, m.q = pyo.Var(sensors, bounds=(0, 1), initialize=1), pyo.Var(bounds=(1e-9, 1 - 1e-9))
    m.y = pyo.Param(sensors, initialize=2 / 3, mutable=True)
    accuracy = sum(WEIGHTS[i] * m.x[i] for i in sensors)
    m.sigmoid = pyo.Constraint(expr=pyo.log(m.q) - pyo.log(1 - m.q) <= 10 * (accuracy - 0.7))
    leak = sum(WEIGHTS[i] * m.x[i] * m.y[i] for i in sensors)
    m.payoff = pyo.Objective(expr=m.q - prices[0] * leak, sense=pyo.maximize)
    attacks = pyros.PolyhedralSet(
        np.vstack([np.eye(3), -np.eye(3), np.ones(3)]), [1, 1, 1, 0, 0, 0, 2]
    )
    logging.getLogger("pyomo.core").setLevel(logging.ERROR)  # It warns of SCIP's tolerance.
    scip, quiet = pyo.SolverFactory("scip_direct"), logging.Logger("quiet", logging.CRITICAL)
    with contextlib.redirect_stdout(io.StringIO()):
        found = pyo.SolverFactory("pyros").solve(
            *(m, [m.x, m.q], [], [m.y], attacks, scip, scip),
            objective_focus="worst_case",
            solve_master_globally=True,
            robust_feasibility_tolerance=1e-7,
            progress_logger=quiet,
        )
    return found.final_objective_value, 0.0


def declaring() -> None:
    prices = (1.9 * (np.arange(20) + 0.5) / 20).tolist()
    exact = pg.sweep(pg.Stage(WEIGHTS, 2), prices).values
    routes = {"SCIP (peer)": by_scip, "PyROS on SCIP (peer)": by_pyros, "declare": by_declaring}
    measured = {}
    for name, route in routes.items():
        route([1.0], [0.5])
        runs = [timed(partial(route, [1.0], [price])) for price in prices]
        error = np.abs(exact - [value for _, (value, _) in runs]).max()
        measured[name] = statistics.median(seconds for seconds, _ in runs), error
    scip = measured["SCIP (peer)"][0]
    rows = [
        [
            name,
            duration(t),
            f"{e:.0e}",
            ratio(scip / t),
            verdict(scip / t, 3 * (name == "declare") or None),
        ]
        for name, (t, e) in measured.items()
    ]
    columns = ["Route", "Time", "Largest error", "Times faster than SCIP", "Target"]
    print_table("Three sensors, building the Pyomo model included", columns, rows)


def hidden() -> None:
    """SCIP never finishes, so it is given only the first few games."""
    rows = []
    for contexts, limit, shared in ((10, 30, 2), (20, 20, 2), (40, 20, 2)):
        games = []
        for seed in range(HIDDEN_GAMES):
            random = np.random.default_rng(seed)
            prior = random.dirichlet(np.full(contexts, 3))
            games.append((prior.tolist(), random.uniform(0.2, 2, contexts).tolist()))
        options = {"gap": HIDDEN_GAP, "time_limit": limit}
        ours = [timed(partial(by_declaring, *game, **options)) for game in games]
        scip = [by_scip(*game, **options) for game in games[:shared]]
        assert all(a[0] <= b[0] + b[1] + 1e-5 for a, (_, b) in zip(scip, ours, strict=False))
        slowest, widest = max(t for t, _ in ours), max(gap for _, (_, gap) in ours)
        least = min(gap for _, gap in scip)
        target = verdict(limit / slowest, 60) if contexts == 10 else verdict(least / widest, 1000)
        middle = duration(statistics.median(t for t, _ in ours))
        rows.append(
            [
                str(contexts),
                middle,
                duration(slowest),
                f"{widest:.0e}",
                f"{least:.2g} after {limit} s",
                target,
            ]
        )
    columns = ["Contexts", "Median", "Slowest", "Widest gap", "SCIP's least gap (peer)", "Target"]
    print_table(f"An adversary who cannot see the context, {HIDDEN_GAMES} games", columns, rows)


def rows() -> None:
    """Twenty sensors under ever more random rows, each of which holds five of them."""

    def solve(count: int) -> str:
        random, model = np.random.default_rng(count), pyo.ConcreteModel()
        model.x, model.y = (pyo.Var(range(20), bounds=(0, 1)) for _ in range(2))
        model.rows = pyo.ConstraintList()
        model.rows.add(sum(model.y.values()) <= 4)
        places, factors = random.integers(0, 20, (count, 5)), random.random((count, 5))
        for row, numbers in zip(places.tolist(), factors.tolist(), strict=True):
            used = sum(a * model.x[i] for i, a in zip(row, numbers, strict=True))
            model.rows.add(used <= 0.75 * sum(numbers) + 0.2 * random.random())
        leak = sum(model.x[i] * model.y[i] for i in range(20)) / 20
        payoff = pg.sigmoid(10 * (sum(model.x.values()) / 20 - 0.7)) - leak
        model.payoff = pyo.Objective(expr=payoff, sense=pyo.maximize)
        return pg.solve_stage(pg.declare(model, adversary=[model.y])).status

    table, previous = [], None
    for count in (300, 3_000, 30_000):
        seconds, status = median_time(partial(solve, count), 3)
        table.append(
            [f"{count:,}", duration(seconds), status, ratio(seconds / previous) if previous else ""]
        )
        previous = seconds
    print_table("Many rows, building included", ["Rows", "Time", "Status", "Growth"], table)


def time_limit(count: int = 100_000, seconds: float = 5) -> None:
    """Each player has `count` variables. Declaring is not timed, and the clock is the wall's."""
    import cvxpy as cp

    weights = np.random.default_rng(0).dirichlet(np.ones(count))
    x, y = (cp.Variable(count, name=name, bounds=[0, 1]) for name in "xy")
    quality, leak = pg.sigmoid(10 * (weights @ x - 0.7)), cp.multiply(weights, x) @ y
    problem = cp.Problem(cp.Maximize(quality - 3 * leak), [cp.sum(y) <= count // 5])
    stage = pg.declare(problem, adversary=[y])
    started = time.perf_counter()
    status = pg.solve(stage, time_limit=seconds).status
    taken = time.perf_counter() - started
    row = [f"{2 * count:,}", duration(seconds), duration(taken), f"{taken / seconds:.2f}", status]
    print_table("A time limit", ["Variables", "Limit", "Returned after", "Ratio", "Status"], [row])


if __name__ == "__main__":
    sections = {each.__name__: each for each in (fees, declaring, hidden, rows, time_limit)}
    for section in sys.argv[1:] or sections:
        sections[section]()
