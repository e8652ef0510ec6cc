"""What the two learners share: networks, and environments that live inside JAX.

Random numbers are drawn beforehand by NumPy, which on a CPU is faster, and compiles nothing.
"""

import itertools
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from privgame.models.active import network
from privgame.models.active.beliefs import Array
from privgame.models.active.problem import Problem

# Without restarts, the few very long episodes would come to fill every environment.
RESTART = 0.02
_LAST_RATE = 0.01  # as a share of the first
_TIE = 1e-6  # A belief that equals the limit must cross in single precision too.
_SMALLEST_BELIEF = 1e-12  # Single precision must not lose the truth for good.

# The learning rates and random numbers of a round, with a line for each iteration.
Script = tuple[Array, ...]


class World(NamedTuple):
    """A problem as arrays, so that one compiled learner serves every limit and horizon."""

    prior: Array
    likelihood: Array
    limit: Array
    horizon: Array

    @classmethod
    def of(cls, problem: Problem) -> "World":
        model = problem.model
        numbers = (model.prior, model.likelihood, problem.confidence_limit - _TIE, problem.horizon)
        return cls(*(jnp.asarray(each, dtype=jnp.float32) for each in numbers))

    def inputs(self, beliefs: Array, steps: Array) -> Array:
        """A network's inputs for beliefs [n, s, u]."""
        urgency = network.urgency(self.horizon, steps)
        return network.features(beliefs.transpose(1, 2, 0), self.limit, urgency)

    def start(self, count: int) -> tuple[Array, Array]:
        return jnp.tile(self.prior, (count, 1, 1)), jnp.zeros(count, dtype=jnp.float32)

    def release(self, belief: Array, mechanism: Array, luck: Array) -> Array:
        """One environment's next belief. Drawing z from the belief's own forecast is the same as
        drawing a truth at the start, and z from that."""
        joint = belief[..., None] * self.likelihood[mechanism]
        after = joint[..., pick(joint.sum(axis=(0, 1)), luck)]
        after = jnp.where(self.prior > 0, jnp.maximum(after / after.sum(), _SMALLEST_BELIEF), 0)
        return after / after.sum()

    def restart(self, ended: Array, beliefs: Array, steps: Array) -> tuple[Array, Array]:
        return jnp.where(ended[:, None, None], self.prior, beliefs), jnp.where(ended, 0, steps)


class Training:
    """A run of a known length, done in rounds."""

    def __init__(self, problem: Problem, iterations: int, rng: np.random.Generator) -> None:
        self._problem, self._world, self._rng = problem, World.of(problem), rng
        self._done, self._total = 0, iterations

    def _decay(self, iterations: int) -> Array:
        """The learning rates of the next round, as shares of the first: a cosine."""
        angles = np.pi * (self._done + np.arange(iterations, dtype=np.float32)) / self._total
        self._done += iterations
        return _LAST_RATE + (1 - _LAST_RATE) * (1 + np.cos(angles)) / 2


def pick(weights: Array, luck: Array) -> Array:
    """The index that a uniform number picks from weights."""
    totals = jnp.cumsum(weights)
    return jnp.argmax(totals > luck * totals[-1])


def new_layers(rng: np.random.Generator, *widths: int, bias: float = 0.0) -> network.Layers:
    """He's initialisation, with a last layer that starts near `bias`."""
    layers: list[tuple[Array, Array]] = []
    for inputs, outputs in itertools.pairwise(widths):
        last = len(layers) == len(widths) - 2
        scale = np.sqrt(2 / inputs) * (0.1 if last else 1)
        weights = jnp.asarray(rng.normal(0, scale, (outputs, inputs)), dtype=jnp.float32)
        layers.append((weights, jnp.full(outputs, last * bias, dtype=jnp.float32)))
    return layers
