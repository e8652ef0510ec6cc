"""Where users wait on many declared stages at once, and how that grows with their number.

    python benchmarks/many_stages.py [OTHER_PYTHON] [--size N]

Each figure is CPU time in a new process, after a small run has loaded the libraries. With another
installed version's Python, the same work is timed there too. All of the games are synthetic.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pyomo.environ as pyo
from timing import duration, print_table, ratio, verdict

import privgame as pg

WEIGHTS, DISCOUNT = (0.5, 0.3, 0.2), 0.9


def sensors(price: float, power: int, moves: Callable[[Any], Any], charge: float = 0.0) -> Any:
    """The paper's stage. `moves` gives the chances of the next states from the leak."""
    model, each = pyo.ConcreteModel(), range(len(WEIGHTS))
    model.x, model.y = pyo.Var(each, bounds=(0, 1)), pyo.Var(each, bounds=(0, 1))
    model.power = pyo.Constraint(expr=sum(model.y.values()) <= power)
    accuracy = sum(WEIGHTS[i] * model.x[i] for i in each)
    leak = sum(WEIGHTS[i] * model.x[i] * model.y[i] for i in each)
    payoff = pg.sigmoid(10 * (accuracy - 0.7)) - price * leak - charge
    model.payoff = pyo.Objective(expr=payoff, sense=pyo.maximize)
    return pg.declare(model, adversary=[model.y], moves=moves(leak))


class Ring:
    """Places on a ring, each with its own price. A leak sends the user back, and not on."""

    def __init__(self, count: int) -> None:
        self.count, self.prices = count, np.random.default_rng(0).uniform(0.2, 1.5, count)

    def build(self, place: int) -> pg.DeclaredStage:
        on, back = (place + 1) % self.count, (place - 1) % self.count
        return sensors(self.prices[place], 1, lambda leak: {on: 1 - leak, back: leak})

    def game(self) -> pg.StochasticGame:
        return pg.StochasticGame(self.build, 0, DISCOUNT, max_states=self.count)


def cpu(work: Callable[[], Any]) -> tuple[float, Any]:
    started = time.process_time()
    result = work()
    return time.process_time() - started, result


def paper(count: int) -> dict[str, float]:
    matrix = np.random.default_rng(0).dirichlet(np.full(count, 0.3), count)
    settings = {"carryover": 0.3, "escalation": 0.5}
    game = pg.Game(pg.Chain(matrix), range(count // 2), WEIGHTS, 2, **settings)

    def build(state: tuple[int, int]) -> pg.DeclaredStage:
        def moves(leak: Any) -> dict[tuple[int, int], Any]:
            chances = list(enumerate(matrix[state[0]].tolist()))
            return {
                (to, r): p * each for to, p in chances for r, each in enumerate([1 - leak, leak])
            }

        return sensors(game.leak_prices[state], 2, moves, game.breach_charges[state])

    declared = pg.StochasticGame(build, (0, 0), game.discount)
    (built_in, first), (own, second) = (
        cpu(lambda g=g: pg.solve(g, "highs")) for g in (game, declared)
    )
    assert first.status == second.status == "optimal"
    assert abs(first.values[0, 0] - second.value) <= 2e-6
    return {"built in": built_in, "declared": own}


def ring(count: int) -> dict[str, float]:
    seconds, solution = cpu(lambda: pg.solve(Ring(count).game()))
    assert solution.status == "optimal"
    return {"all": seconds, "value": solution.value}


def family(count: int) -> dict[str, float]:
    """Each side gets stages of its own, built beforehand."""
    prices = np.linspace(0.1, 3, count).tolist()
    ours, theirs = ({p: sensors(p, 2, lambda _: None) for p in prices} for _ in range(2))
    loop, values = cpu(lambda: [pg.solve_stage(each).value for each in theirs.values()])
    if "over" not in pg.sweep.__code__.co_varnames:
        return {"loop": loop}
    swept, table = cpu(lambda: pg.sweep(lambda price: ours[price], over={"price": prices}))
    assert np.abs(table["value"] - values).max() <= 2e-7
    assert (table["status"] == "optimal").all()
    return {"loop": loop, "sweep": swept}


def serve(name: str, count: int) -> None:
    work = {"paper": paper, "ring": ring, "family": family}[name]
    work(min(count, 30) // 3 * 2)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    figures = work(count)
    figures["memory"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    print(json.dumps(figures))


def measured(name: str, count: int, python: str = sys.executable) -> dict[str, float]:
    """The best of three runs."""
    command = [python, __file__, "--serve", name, "--size", str(count)]
    runs = [json.loads(subprocess.check_output(command)) for _ in range(3)]
    return {key: min(run[key] for run in runs) for key in runs[0]}


def row(work: str, ours: float, beside: str, theirs: float, target: float) -> list[str]:
    gain = theirs / ours
    return [work, duration(ours), beside, duration(theirs), ratio(gain), verdict(gain, target)]


def main(other: str | None, size: int) -> None:
    game, states, swept = measured("paper", 40), measured("ring", size), measured("family", size)
    paper_game, sweep = "40 contexts on `highs`", f"`sweep` over {size:,} values, building apart"
    rows = [
        row(f"{paper_game}, declared", game["declared"], "built in", game["built in"], 0.33),
        row(sweep, swept["sweep"], "a loop of solves", swept["loop"], 5),
    ]
    if other:
        old_game, old_states = measured("paper", 40, other), measured("ring", size, other)
        assert abs(old_states["value"] - states["value"]) <= 2e-6
        there = "the other version"
        rows += [
            row(
                sweep, swept["sweep"], "that loop there", measured("family", size, other)["loop"], 5
            ),
            row(f"{paper_game}, built in", game["built in"], there, old_game["built in"], 1),
            row(f"{size:,} states, building included", states["all"], there, old_states["all"], 4),
        ]
    print_table(
        "Many stages", ["Work", "Time", "Beside", "Its time", "Times faster", "Target"], rows
    )

    rows = []
    for name, key, small in (("ring", "all", states), ("family", "sweep", swept)):
        large = measured(name, 10 * size)
        growth = [ratio(large[each] / max(small[each], 1e-9)) for each in (key, "memory")]
        rows.append([name, duration(large[key]), f"{large['memory'] / 1024:.0f} MB", *growth])
    columns = ["Work", "Time", "Added memory", "Times the time", "Times the memory"]
    print_table(f"At {10 * size:,}, beside {size:,}", columns, rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("other", nargs="?", help="another installed version's Python")
    parser.add_argument("--size", type=int, default=1000, help="how many states, and values")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    given = parser.parse_args()
    serve(given.serve, given.size) if given.serve else main(given.other, given.size)
