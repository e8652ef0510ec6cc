"""The time to save a policy with its certificate, and to prove the file.

The first five rows run on any release, so that two can be compared side by side.
"""

import importlib
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from timing import duration, print_table

import privgame as pg


def ring(size: int = 500) -> pg.Game:
    """A walk that stays or steps forward, and so takes very long to mix."""
    moves = 0.5 * (np.eye(size) + np.roll(np.eye(size), 1, axis=1))
    return pg.Game(pg.Chain(moves), "0", discount=0.99)


def dense(size: int = 500, **settings: Any) -> pg.Game:
    moves = np.random.default_rng(0).dirichlet(np.ones(size), size)
    return pg.Game(pg.Chain(moves), "0", **settings)


def levels() -> pg.Game:
    weights = np.random.default_rng(0).uniform(0.2, 1, 10)
    return dense(10, weights=weights, power=3, levels=[0, 0.5, 1], carryover=0.3, escalation=1)


def arrays(size: int = 2000) -> Any:
    from scipy import sparse

    random, rows = np.random.default_rng(0), np.repeat(np.arange(size * 25), 2)
    entries = (np.full(len(rows), 0.5), (rows, random.integers(0, size, len(rows))))
    moves = sparse.coo_array(entries, shape=(size * 25, size))
    return pg.StochasticGame.from_arrays(random.normal(size=(size, 5, 5)), moves)


def gallery(name: str, *arguments: Any) -> Any:
    return importlib.import_module(f"privgame.examples.gallery.{name}").build(*arguments)


GAMES: dict[str, Callable[[], Any]] = {
    "a sparse ring of 500 contexts, at a discount of 0.99": ring,
    "a dense chain of 500 contexts": dense,
    "10 contexts, and 10 sensors with three levels": levels,
    "45 contexts, with release costs": lambda: dense(45, release_costs=[0.05, 0.02, 0]),
    "2,000 states from arrays, with five actions a side": arrays,
    "a search game with 1,000 cells": lambda: gallery("search", 300, np.linspace(1, 4, 1000)),
    "jamming with 100 channels": lambda: gallery("jamming", 60, 30, np.linspace(0.2, 2, 100)),
    "least mutual information on 20 values": lambda: gallery("information", 0.3, [0.05] * 20),
}


def rows(count: int) -> Iterator[list[str]]:
    for name, make in list(GAMES.items())[:count]:
        game, clock = make(), [time.process_time()]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "policy.json")
            solution = pg.solve(game)
            clock.append(time.process_time())
            pg.save_policy(solution, path)
            clock.append(time.process_time())
            proof = pg.prove(path)
            clock.append(time.process_time())
            assert proof, proof.failures
            assert proof.excess is not None, proof.caveats
            yield [name, *map(duration, np.diff(clock)), f"{path.stat().st_size / 1e6:.2g} MB"]


if __name__ == "__main__":
    count = int(sys.argv[1]) if sys.argv[1:] else len(GAMES)
    print_table("Proofs, in process time", ["Game", "Solve", "Save", "Prove", "File"], rows(count))
