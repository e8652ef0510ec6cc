"""How long `derive` takes, and how that grows with targets and with symbols.

    python benchmarks/closed_forms.py [SECONDS]

SECONDS is the time limit of each derivation. Times include the check by numeric solves.
"""

import os
import sys
import time

import numpy as np
import pyomo.environ as pyo
from published_formulas import matrix_game
from timing import duration, print_table

import privgame as pg
from privgame.examples.gallery import investment, jamming

TARGET_SECONDS = 5


def matrix(entries, sense=pyo.maximize):
    entries, model = np.array(entries), pyo.ConcreteModel()
    model.x, model.y = x, y = [pyo.Var(range(n), bounds=(0, 1)) for n in entries.shape]
    model.x_sum = pyo.Constraint(expr=sum(x.values()) == 1)
    model.y_sum = pyo.Constraint(expr=sum(y.values()) == 1)
    payoff = sum(entry * x[i] * y[j] for (i, j), entry in np.ndenumerate(entries))
    model.payoff = pyo.Objective(expr=payoff, sense=sense)
    return pg.declare(model, adversary=[y])


def three_by_three(a=1, b=1, c=0, d=0.5, e=-1):
    return matrix([[a, e, b], [1, c, -1], [-1, 1, d]])


def guarding(guards=1, **losses):
    model, each = pyo.ConcreteModel(), list(losses)
    model.x, model.y = x, y = pyo.Var(each, bounds=(0, 1)), pyo.Var(each, bounds=(0, 1))
    model.guards = pyo.Constraint(expr=sum(x.values()) <= guards)
    model.one = pyo.Constraint(expr=sum(y.values()) == 1)
    model.loss = pyo.Objective(expr=sum(losses[i] * (1 - x[i]) * y[i] for i in each))
    return pg.declare(model, adversary=[y])


def square(payoff, least=0):
    """A game in which each player picks one number, up to 1."""
    model = pyo.ConcreteModel()
    model.x, model.y = pyo.Var(bounds=(least, 1)), pyo.Var(bounds=(least, 1))
    model.payoff = pyo.Objective(expr=payoff(model.x, model.y), sense=pyo.maximize)
    return pg.declare(model, adversary=[model.y])


def quadratic(gain, coupling):
    return square(lambda x, y: gain * x - x**2 - coupling * x * y + y**2)


def contest(prize, cost):
    return square(lambda x, y: prize * x / (x + y) - x + cost * y, least=0.01)


def paper(price, power):
    return pg.Stage([0.5, 0.3, 0.2], power, price)


def targets(symbols, count):
    """The first losses are symbols, and the rest are numbers."""
    return {f"v{i}": (1, 5) if i < symbols else 1 + 4 * i / count for i in range(count)}


FIRST_FIVE = {
    "any 2 × 2 matrix game": (matrix_game, dict.fromkeys("abcd", (-5, 5))),
    "guarding three targets": (guarding, targets(3, 3)),
    "a quadratic game": (quadratic, {"gain": (0, 4), "coupling": (0, 2)}),
    "a contest with costs": (contest, {"prize": (1, 6), "cost": (0.5, 2)}),
    "Gordon and Loeb": (investment.build, {"loss": (1, 20), "productivity": (0.1, 2)}),
}
HARDER = {
    "jamming on three channels": (jamming.build, {"power": (0.1, 4), "jammer": (0, 3)}),
    "the paper's stage, limited": (paper, {"price": (0, 5), "power": 2}),
    "the paper's stage, unlimited": (paper, {"price": (0, 5), "power": "unlimited"}),
    **{
        f"a 3 × 3 matrix game ({count})": (three_by_three, dict.fromkeys("abcde"[:count], (-2, 2)))
        for count in range(1, 6)
    },
    **{
        f"guarding {count} targets ({count})": (guarding, targets(count, count)) for count in (4, 5)
    },
    **{f"guarding {count} targets (2)": (guarding, targets(2, count)) for count in (4, 8, 16)},
}


def row(name, build, over, seconds):
    before, started = sum(os.times()[:4]), time.perf_counter()
    form = pg.derive(build, over, time_limit=seconds)
    wall, cpu = time.perf_counter() - started, sum(os.times()[:4]) - before
    cover = "proved" if form.proved else f"{form.share:.1%} of points"
    if name in FIRST_FIVE:
        cover += "" if form.proved and wall <= TARGET_SECONDS else f", missed {TARGET_SECONDS} s"
    return [name, str(len(form.ranges)), str(len(form.regions)), cover, *map(duration, (wall, cpu))]


def main(seconds=120):
    pg.derive(quadratic, {"gain": (0, 1), "coupling": 1})  # Imports are not timed.
    rows = (row(name, *each, seconds) for name, each in (FIRST_FIVE | HARDER).items())
    print_table("Closed forms", ["game", "symbols", "regions", "cover", "time", "CPU"], rows)


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
