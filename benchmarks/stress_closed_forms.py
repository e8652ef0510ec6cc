"""Derive random small families, and judge each form's value and actions by numeric solves.

    python benchmarks/stress_closed_forms.py [COUNT [FIRST_SEED]]

The points are random, and a grid of halves, on which ties and borders lie.
"""

import itertools
import random
import sys
from collections import Counter
from inspect import signature

import numpy as np
import pyomo.environ as pyo

import privgame as pg

KINDS = ("bilinear", "quadratic", "bilinear", "curved", "sigmoid")
RANGES = {"a": (-1, 2), "b": (0, 2)}


def family(seed):
    """`a` changes sign, and stands in the payoff. `b` may also be in a bound or a row."""

    def build(a, b):
        draw, model, kind = random.Random(seed), pyo.ConcreteModel(), KINDS[seed % len(KINDS)]

        def entry():
            return draw.choice([a, -a, b, a * b, 0, 0, 1, -1, 2, 0.5, -2, 1])

        def player(name):
            size, (low, high) = (
                draw.randint(1, 2),
                draw.choice([(0, 1), (0, 1), (-1, 1), (0, 1 + b)]),
            )
            model.add_component(name, variables := pyo.Var(range(size), bounds=(low, high)))
            first, total = variables[0], sum(variables.values())
            row = draw.choice(
                [None, total == 1, total <= b, total + b * first <= 1, total >= b / 2]
            )
            if row is not None:
                model.add_component(f"{name}_row", pyo.Constraint(expr=row))
            return list(variables.values())

        x, y = player("x"), player("y")
        payoff = sum(entry() * u * v for u in x for v in y) + sum(entry() * u for u in x + y)
        if kind == "quadratic":
            payoff += draw.choice([1, b]) * y[0] ** 2 - draw.choice([1, b]) * (sum(x) - a) ** 2
        if kind == "curved":
            u, v = x[0] + 2, y[0] + 2
            payoff += draw.choice([b * pyo.log(u), b / v, -abs(u - 2 - a), -b * pyo.exp(-u)])
        if kind == "sigmoid":
            payoff += draw.choice([1, 3, b]) * pg.sigmoid(draw.choice([4, -6]) * sum(x) - 2)
        sense = draw.choice([pyo.maximize, pyo.minimize])
        model.payoff = pyo.Objective(expr=payoff if sense == pyo.maximize else -payoff, sense=sense)
        return pg.declare(model, adversary=[model.y])

    return build


def faults(form, build, points):
    """Where the value, what the user's action earns, or what the attack concedes is not optimal.

    The value is also taken from the exported Python function.
    """
    exec(form.to_python(), exported := {})
    function = exported["closed_form"]
    for at in points:
        try:
            stage, claim = build(**at), form(**at)
            value = function(*(at[name] for name in signature(function).parameters))["value"]
        except (ArithmeticError, ValueError) as error:
            yield f"at {at}: {error!r}"
            continue
        best = pg.solve(stage, gap=1e-8).value
        earned = pg.evaluate(stage, claim.release).value
        conceded = pg.evaluate(stage, claim.release, against=claim.attack).value
        if not np.allclose([claim.value, value, earned, conceded], best, rtol=0, atol=1e-6):
            yield f"at {at}: {claim.value}, {value}, {earned} and {conceded} for {best}"


def check(seed, count=12):
    """The verdict, and why."""
    build, draw = family(seed), random.Random(seed)
    try:
        form = pg.derive(build, RANGES)
    except pg.InputError as error:
        return "refused", str(error)
    except pg.SolverError as error:
        return "false", str(error)
    if not form.proved:
        return "not proved", form.why
    axes = (np.arange(low, high + 0.1, 0.5).tolist() for low, high in RANGES.values())
    grid = [*itertools.product(*axes)]
    drawn = [[draw.uniform(*ends) for ends in RANGES.values()] for _ in range(count)]
    points = (dict(zip(RANGES, each, strict=True)) for each in drawn + draw.sample(grid, 2 * count))
    fault = next(faults(form, build, points), "")
    return "false" if fault else "proved", fault


def main(count=200, first=0):
    counts = Counter()
    for seed in range(first, first + count):
        verdict, why = check(seed)
        counts[verdict] += 1
        if why:
            print(f"{seed}: {verdict}: {why}", flush=True)
    kinds = ("proved", "not proved", "refused", "false")
    print(f"{count:,} families. " + ", ".join(f"{kind}: {counts[kind]}" for kind in kinds))
    return int(counts["false"] > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
