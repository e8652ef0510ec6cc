"""Made-up people, for when no recording is at hand."""

from bisect import bisect

import numpy as np

from privgame.models.context.trace import Trace

PAPERS_USERS = 94
_FEWEST, _MOST = 7, 40
_ROUTES = 4


def synthetic_cohort(users: int = PAPERS_USERS, steps: int = 2000, seed: int = 0) -> list[Trace]:
    """Users with 7 to 40 contexts and about 19 on average, the shape of the paper's cohort."""
    traces = []
    for index in range(users):
        random = np.random.default_rng([seed, index])
        typical = _FEWEST + round((_MOST - _FEWEST) * random.beta(1.5, 2.6))
        size = {0: _FEWEST, 1: _MOST}.get(index, typical)
        contexts = tuple(f"place{number}" for number in range(1, size + 1))
        path = np.array(_walk(random, size, steps), dtype=np.int32)
        # One stray visit to each place, so that none is missing from the trace.
        path[random.choice(steps, size, replace=False)] = np.arange(size)
        traces.append(Trace(contexts, path, f"synthetic{index + 1}"))
    return traces


def _walk(random: np.random.Generator, size: int, steps: int) -> list[int]:
    """Stay a while, then take one of a place's few routes, or go anywhere by popularity."""
    popularity = 1 / np.arange(1, size + 1) ** 1.5
    popularity /= popularity.sum()
    moves = np.tile(0.3 * popularity, (size, 1))
    routes = random.choice(size, (size, _ROUTES), p=popularity)
    shares = 0.7 * random.dirichlet(np.ones(_ROUTES), size)
    np.add.at(moves, (np.arange(size)[:, None], routes), shares)
    stays = random.uniform(0.2, 0.8, size)
    totals = (np.diag(stays) + (1 - stays)[:, None] * moves).cumsum(axis=1).tolist()
    path = [0]
    for chance in random.random(steps - 1).tolist():
        path.append(bisect(totals[path[-1]], chance, hi=size - 1))
    return path
