"""What the two learners share: networks, and environments that live inside JAX.

Random numbers are drawn beforehand by NumPy, which on a CPU is faster, and compiles nothing.
"""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import optax

from privgame.models.active import network
from privgame.models.active.beliefs import Array
from privgame.models.active.problem import Problem
from privgame.models.progress import Progress

# Without restarts, the few very long episodes would come to fill every environment.
RESTART = 0.02
ADAM = optax.scale_by_adam()
_ROUNDS = 30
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

    def release(self, belief: Array, mechanism: Array, luck: Array) -> Array:
        """One environment's next belief. Drawing z from the belief's own forecast is the same as
        drawing a truth at the start, and z from that."""
        joint = belief[..., None] * self.likelihood[mechanism]
        after = joint[..., pick(joint.sum(axis=(0, 1)), luck)]
        after = jnp.where(self.prior > 0, jnp.maximum(after / after.sum(), _SMALLEST_BELIEF), 0)
        return after / after.sum()

    def restart(self, ended: Array, beliefs: Array, steps: Array) -> tuple[Array, Array]:
        return jnp.where(ended[:, None, None], self.prior, beliefs), jnp.where(ended, 0, steps)


class State(NamedTuple):
    """The weights being trained, Adam's moments, and where each environment stands."""

    weights: Any
    moments: optax.OptState
    beliefs: Array
    steps: Array

    @classmethod
    def first(cls, weights: Any, world: World, environments: int) -> "State":
        beliefs = jnp.tile(world.prior, (environments, 1, 1))
        return cls(weights, ADAM.init(weights), beliefs, jnp.zeros(environments, jnp.float32))


def rounds(iterations: int, progress: Progress) -> Iterator[tuple[Array, float]]:
    """Each round's learning rates, as shares of the first, and the share of the work then done.

    The rates follow a cosine. Rounds are of equal length, rounded up, so that one compiles for all.
    """
    count = max(min(_ROUNDS, iterations), iterations // 2000)
    length = -(-iterations // count)
    total = count * length
    for start in range(0, total, length):
        angles = np.pi * (start + np.arange(length, dtype=np.float32)) / total
        yield _LAST_RATE + (1 - _LAST_RATE) * (1 + np.cos(angles)) / 2, (start + length) / total
        progress(start + length, total)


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
