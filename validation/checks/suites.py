"""Seeded synthetic stages that grow in size, on which `compare` runs solvers."""

from collections.abc import Callable, Iterable

import numpy as np

from privgame.models.checks import one_of
from privgame.models.maxmin.stage import BaseStage
from privgame.validation.checks.plain_stages import built_in_stage, declared_stage

Random = np.random.Generator
_OF_EACH_SIZE = 2


def _paper(random: Random, count: int) -> dict[str, object]:
    """The price is near those at which the release is neither everything nor nothing."""
    weights = random.dirichlet(np.full(count, 2.0))
    power = int(random.integers(1, count // 3 + 2))
    price = random.uniform(0.4, 1.1) / np.sort(weights)[-power:].sum()
    shape = {"steepness": random.uniform(6, 20), "threshold": random.uniform(0.5, 0.8)}
    return {"weights": weights, "power": power, "price": price, **shape}


def _limits(random: Random, count: int) -> dict[str, object]:
    return _paper(random, count) | {
        "attack_costs": random.uniform(0.5, 2, count),
        "at_least": random.choice([0, 0, 0.2], count),
        "at_most": random.choice([1, 1, 0.8], count),
        "min_accuracy": 0.3,
    }


def _costs(random: Random, count: int) -> dict[str, object]:
    return _paper(random, count) | {
        "release_costs": random.uniform(0, 0.4 / count, count),
        "leak_weights": random.dirichlet(np.full(count, 2.0)),
        "attack_fees": random.uniform(0, 0.5 / count, count),
    }


def _sigmoids(random: Random, count: int) -> BaseStage:
    """Each app reads about half of the sensors."""
    sensors = count + 3
    reads = random.random((count, sensors)) * (random.random((count, sensors)) < 0.5) + 0.01
    steepness, box = random.uniform(6, 14, count), {"lower": [0] * sensors, "upper": [1] * sensors}
    return declared_stage(
        {
            "x": box,
            "y": box | {"rows": [[1] * sensors], "floors": [None], "ceilings": [sensors // 2]},
            "weights": random.dirichlet(np.full(count, 3.0)).tolist(),
            "slopes": steepness[:, None] * reads / reads.sum(axis=1, keepdims=True),
            "offsets": -steepness * random.uniform(0.5, 0.8, count),
            "c": np.zeros(sensors),
            "d": np.zeros(sensors),
            "M": -np.diag(random.dirichlet(np.full(sensors, 2.0))),
        }
    )


# How each suite draws a stage of a size, and its sizes: sensors, or for the last, sigmoids.
SUITES: dict[str, tuple[Callable[[Random, int], BaseStage], tuple[int, ...]]] = {
    "paper": (lambda r, k: built_in_stage(_paper(r, k)), (3, 10, 30, 100, 300)),
    "limits": (lambda r, k: built_in_stage(_limits(r, k)), (3, 10, 30, 100)),
    "costs": (lambda r, k: built_in_stage(_costs(r, k)), (3, 10, 30, 100)),
    "levels": (lambda r, k: built_in_stage(_paper(r, k) | {"levels": [0, 0.5, 1]}), (3, 6, 12)),
    "mixed": (lambda r, k: built_in_stage(_paper(r, k) | {"mixed": True}), (3, 6, 12)),
    "sigmoids": (_sigmoids, (2, 4, 6)),
}


def suite_stages(names: Iterable[str], seed: int) -> dict[str, BaseStage]:
    """Named as in "paper-30-b". A stage is the same whichever other suites are asked for."""
    stages = {}
    for name in names:
        draw, sizes = SUITES[one_of("suite", name, SUITES)]
        for size in sizes:
            random = np.random.default_rng([seed, size, *name.encode()])
            for copy in range(_OF_EACH_SIZE):
                stages[f"{name}-{size}-{chr(ord('a') + copy)}"] = draw(random, size)
    return stages
