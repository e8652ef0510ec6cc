"""The arithmetic of beliefs, for many at once.

A batch of beliefs is an array [n, s, u]. A marginal has its hypotheses on the *first* axis, as in
[s, n], because NumPy reduces a short leading axis many times faster than a short trailing one.
Whatever takes an `Array` serves NumPy and JAX alike, so learners train on the code that acts.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from privgame.models.checks import Flags, Floats, Integers

Array: TypeAlias = Any  # NumPy's or JAX's, which share no type; JAX is optional

# A belief that equals the limit on paper may fall a few roundings short of it in floating point.
_TIE = 1e-12
_SAME_LOG_BELIEF = 1e-11
_SMALLEST = 1e-300
_CELLS_IN_CACHE = 400_000


class Outlook(NamedTuple):
    """What each mechanism a and observation z would do to each of n beliefs."""

    chance: Array  # [n, a, z]
    secret: Array  # [s, n, a, z], the marginal afterwards; zero where z cannot occur
    useful: Array  # [u, n, a, z], likewise

    def expected(self, values: Array) -> Array:
        """The mean over observations: from [..., n, a, z] to [..., n, a]."""
        return values.__array_namespace__().vecdot(self.chance, values)


def outlook(likelihood: Array, beliefs: Array) -> Outlook:
    """Bayes' rule, equation (4), for every mechanism and observation at once."""
    xp = beliefs.__array_namespace__()
    mechanisms, secrets, useful, observations = likelihood.shape
    outcomes = (len(beliefs), mechanisms, observations)
    table = likelihood.transpose(1, 2, 0, 3).reshape(secrets, useful, -1)
    with_secret = (beliefs.transpose(1, 0, 2) @ table).reshape(secrets, *outcomes)
    with_useful = (beliefs.transpose(2, 0, 1) @ table.transpose(1, 0, 2)).reshape(useful, *outcomes)
    chance = with_secret.sum(axis=0)
    divisor = xp.where(chance > 0, chance, 1)
    return Outlook(chance, with_secret / divisor, with_useful / divisor)


def secret_marginal(beliefs: Array) -> Array:
    return beliefs.__array_namespace__().einsum("nsu->sn", beliefs)


def useful_marginal(beliefs: Array) -> Array:
    return beliefs.__array_namespace__().einsum("nsu->un", beliefs)


def crosses(secret: Array, limit: Array) -> Array:
    """Whether a marginal of the secret has reached the limit."""
    return secret.max(axis=0) >= limit - _TIE


def entropy(marginal: Array) -> Array:
    """In nats."""
    xp = marginal.__array_namespace__()
    return -(marginal * xp.log(xp.where(marginal > 0, marginal, 1))).sum(axis=0)


def information(beliefs: Array, ahead: Outlook) -> Array:
    """I(U; Z | β, a), equation (6), as [n, a]: the expected fall in the entropy of U."""
    return entropy(useful_marginal(beliefs))[:, None] - ahead.expected(entropy(ahead.useful))


def logarithm(probabilities: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(probabilities)


def normalised(log_weights: Floats) -> Floats:
    """Log-beliefs [n, s, u] from log-weights.

    Episodes carry logarithms, so a hypothesis that falls below 1e-308 can still come back.
    """
    shifted = log_weights - log_weights.max(axis=(1, 2), keepdims=True)
    result: Floats = shifted - np.log(np.einsum("nsu->n", np.exp(shifted)))[:, None, None]
    return result


def sort_keys(beliefs: Floats) -> Floats:
    """A number for each belief: equal beliefs get nearly equal ones, and others almost never."""
    logs = _flat_logs(beliefs)
    return logs @ np.random.default_rng(0).uniform(1, 2, logs.shape[1])


def same(first: Floats, second: Floats) -> Flags:
    """Whether each pair of beliefs is equal but for rounding, in its small entries too."""
    result: Flags = np.abs(_flat_logs(first) - _flat_logs(second)).max(axis=1) < _SAME_LOG_BELIEF
    return result


def merge(beliefs: Floats) -> tuple[Integers, Integers]:
    """The position of one of each distinct belief, and which of those each belief equals."""
    order = np.argsort(sort_keys(beliefs))
    ranked = beliefs[order]
    starts = np.ones(len(order), dtype=bool)
    starts[1:] = ~same(ranked[1:], ranked[:-1])
    groups = np.empty_like(order)
    groups[order] = np.cumsum(starts) - 1
    return order[starts], groups


def batches(count: int, cells_each: int) -> Iterator[slice]:
    """Slices of `count` rows, each small enough for its working arrays to stay in the cache."""
    # Once glibc has freed one large block, it keeps smaller ones for reuse. Otherwise each batch
    # gets fresh pages from the kernel, which can take longer than the arithmetic.
    np.empty(8 * _CELLS_IN_CACHE)
    rows = max(1, _CELLS_IN_CACHE // cells_each)
    return (slice(start, min(start + rows, count)) for start in range(0, count, rows))


def _flat_logs(beliefs: Floats) -> Floats:
    cells = beliefs.shape[1] * beliefs.shape[2]
    return np.log(np.maximum(beliefs.reshape(-1, cells), _SMALLEST))
