"""Curved games, declared and solved to 1e-6, beside the same games dualised by hand.

    python benchmarks/curved.py [PYTHON_WITH_DSP]

The peer is CVXPY on Clarabel. Every time includes writing the model, and every value is checked
against the game's closed form. `dsp` needs older libraries than ours, so it runs in an interpreter
of its own, which has `pip install dsp-cvxpy==0.4.2 'cvxpy<1.5' 'numpy<2' 'scipy<1.14'`.
"""

import json
import subprocess
import sys
from functools import partial

import cvxpy as cp
import numpy as np
from timing import duration, median_time, print_table, ratio

TOLERANCE = 1e-6


def rates(count):
    return np.random.default_rng(0).uniform(0.5, 4, count)


def noise(count):
    return np.random.default_rng(0).uniform(0.1, 2, count)


def search_value(count):
    return 1 - np.exp(-count / 2 / (1 / rates(count)).sum())


def jamming_value(count):
    def filled(floors, water):
        return np.maximum(
            floors, ((water + np.sort(floors).cumsum()) / np.arange(1, count + 1)).min()
        )

    jammed = filled(noise(count), count / 3)
    return np.log(filled(jammed, count / 2) / jammed).sum()


def search_in_pyomo(count):
    import privgame as pg
    from privgame.examples.gallery import search

    return pg.solve(search.build(count / 2, rates(count).tolist())).value


def search_in_cvxpy(count):
    import privgame as pg

    x, y = cp.Variable(count, nonneg=True), cp.Variable(count, nonneg=True)
    found = y @ (1 - cp.exp(-cp.multiply(rates(count), x)))
    problem = cp.Problem(cp.Maximize(found), [cp.sum(x) == count / 2, cp.sum(y) == 1])
    return pg.solve(pg.declare(problem, adversary=[y])).value


def search_by_hand(count):
    """The hider picks the safest cell."""
    x, least = cp.Variable(count, nonneg=True), cp.Variable()
    rows = [cp.sum(x) == count / 2, least <= 1 - cp.exp(-cp.multiply(rates(count), x))]
    return cp.Problem(cp.Maximize(least), rows).solve("CLARABEL")


def search_in_dsp(count):
    import dsp

    x, y = cp.Variable(count, nonneg=True), cp.Variable(count, nonneg=True)
    missed = dsp.saddle_inner(cp.exp(-cp.multiply(rates(count), x)), y)
    rows = [cp.sum(x) == count / 2, cp.sum(y) == 1]
    problem = dsp.SaddlePointProblem(dsp.MinimizeMaximize(missed), rows)
    problem.solve(solver="CLARABEL")
    return 1 - problem.value


def jamming(count):
    import privgame as pg
    from privgame.examples.gallery import jamming

    return pg.solve(jamming.build(count / 2, count / 3, noise(count))).value


def jamming_by_hand(count):
    """Two programs, which use what is known of the answer: the jammer levels the noise."""
    y, x = cp.Variable(count, nonneg=True), cp.Variable(count, nonneg=True)
    cp.Problem(cp.Maximize(cp.sum(cp.log(noise(count) + y))), [cp.sum(y) == count / 3]).solve(
        "CLARABEL"
    )
    capacity = cp.sum(cp.log(1 + x / (noise(count) + y.value)))
    return cp.Problem(cp.Maximize(capacity), [cp.sum(x) == count / 2]).solve("CLARABEL")


def measured(solve, count, known):
    solve(count)
    seconds, value = median_time(partial(solve, count))
    return seconds, abs(value - known(count)) / max(1, abs(value))


def main(dsp_python=None):
    races = [
        (f"search, {count:,} cells, in {library}", ours, search_by_hand, count, search_value)
        for count in (100, 1000)
        for library, ours in (("Pyomo", search_in_pyomo), ("CVXPY", search_in_cvxpy))
    ]
    races.append(("jamming, 100 channels, in CVXPY", jamming, jamming_by_hand, 100, jamming_value))
    rows = []
    for name, ours, peer, count, known in races:
        (seconds, error), (theirs, their_error) = (measured(f, count, known) for f in (ours, peer))
        assert error <= TOLERANCE, name
        target = f"5: {'met' if seconds <= 5 * theirs else 'missed'}" * (peer is search_by_hand)
        times = [duration(seconds), f"{error:.0e}", duration(theirs), f"{their_error:.0e}"]
        rows.append([name, *times, ratio(seconds / theirs), target])
    columns = ["game", "privgame", "error", "by hand", "error", "times as long", "target"]
    print_table("Curved games", columns, rows)
    if dsp_python:
        found = json.loads(subprocess.check_output([dsp_python, __file__, "--in-dsp"]))
        rows = [
            [f"search, {n:,} cells", duration(time), f"{error:.0e}"] for n, time, error in found
        ]
        print_table("The same in dsp, which refuses jamming", ["game", "dsp", "error"], rows)


if __name__ == "__main__":
    if sys.argv[1:] == ["--in-dsp"]:
        print(json.dumps([(n, *measured(search_in_dsp, n, search_value)) for n in (100, 1000)]))
    else:
        main(*sys.argv[1:])
