"""Fitted value iteration, with the exact expectation over successors.

The model is known, so the target for V(β) is Bellman's maximum itself, taken over every mechanism
and observation, and sampling serves only to choose the beliefs at which it is fitted.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

from privgame.models.active import beliefs as bayes
from privgame.models.active import network
from privgame.models.active.beliefs import Array
from privgame.models.active.network import Layers, ValuePolicy
from privgame.models.active.problem import Problem, Utility
from privgame.models.checks import Floats
from privgame.solvers.active.training import RESTART, Script, Training, World, new_layers

ITERATIONS = 9600
_WIDTH = 48
_ENVIRONMENTS = 64
_FIRST_RATE = 3e-3
_EXPLORATION = 0.15
# Values start high. From below, a route that pays only after hundreds of steps is seldom found.
_OPTIMISM = 2.5
_ADAM = optax.scale_by_adam()


class _State(NamedTuple):
    layers: Layers
    moments: optax.OptState
    beliefs: Array
    steps: Array


class Learner(Training):
    """Trains in rounds, so that the prices of risk can be moved in between."""

    def __init__(self, problem: Problem, iterations: int, rng: np.random.Generator) -> None:
        super().__init__(problem, iterations, rng)
        layers = new_layers(
            rng, network.feature_count(problem.model), _WIDTH, _WIDTH, 1, bias=_OPTIMISM
        )
        environments = self._world.start(_ENVIRONMENTS)
        self._state = _State(layers, _ADAM.init(layers), *environments)

    def train(self, iterations: int, prices: Floats | None = None) -> ValuePolicy:
        """Under a risk with no prices, the policy takes no step that could cross."""
        problem = self._problem
        strict = problem.may_stop and prices is None
        if prices is None:
            prices = np.zeros(len(problem.model.secrets))
        rates = _FIRST_RATE * self._decay(iterations)
        rules = _Rules(prices.astype(np.float32), problem.may_stop, strict)
        luck = self._rng.random((iterations, 4, _ENVIRONMENTS), dtype=np.float32)
        self._state = _train(self._state, (rates, luck), self._world, rules, problem.utility)
        return ValuePolicy(problem, self._state.layers, prices, strict=strict)


class _Rules(NamedTuple):
    prices: Array
    may_stop: Array
    strict: Array


@partial(jax.jit, static_argnames="utility")
def _train(state: _State, script: Script, world: World, rules: _Rules, utility: Utility) -> _State:
    def iterate(state: _State, line: Script) -> tuple[_State, None]:
        rate, luck = line
        values = _action_values(state, world, rules, utility)
        now = network.score(bayes.useful_marginal(state.beliefs), utility)
        target = jnp.maximum(values.max(axis=1), now)
        inputs = world.inputs(state.beliefs, state.steps)

        def loss(layers: Layers) -> Array:
            return jnp.square(now + (1 - now) * network.share(layers, inputs) - target).mean()

        steps, moments = _ADAM.update(jax.grad(loss)(state.layers), state.moments)
        layers = jax.tree.map(lambda weights, step: weights - rate * step, state.layers, steps)
        stopping = rules.may_stop & (target <= now)
        return _State(layers, moments, *_explore(state, values, stopping, world, luck)), None

    final: _State = jax.lax.scan(iterate, state, script)[0]
    return final


def _action_values(state: _State, world: World, rules: _Rules, utility: Utility) -> Array:
    ahead = bayes.outlook(world.likelihood, state.beliefs)
    crossed = bayes.crosses(ahead.secret, world.limit)
    joint = (
        state.beliefs.transpose(1, 2, 0)[..., None, None]
        * world.likelihood.transpose(1, 2, 0, 3)[:, :, None]
    )
    after = (joint / jnp.maximum(ahead.chance, 1e-30)).reshape(*world.prior.shape, -1)
    steps = jnp.broadcast_to(state.steps[:, None, None] + 1, crossed.shape)
    inputs = network.features(after, world.limit, network.urgency(world.horizon, steps.ravel()))
    shares = network.share(state.layers, inputs).reshape(crossed.shape)
    shares *= network.discount(world.horizon) * (~crossed & (steps < world.horizon))
    costs = network.penalties(ahead, crossed, rules.prices)
    values = network.action_values(world.likelihood, state.beliefs, ahead, shares, costs, utility)
    return jnp.where(rules.strict & crossed.any(axis=2), -jnp.inf, values)


def _explore(
    state: _State, values: Array, stopping: Array, world: World, luck: Array
) -> tuple[Array, Array]:
    """Move each environment on, mostly by the best mechanism, and sometimes past a stop."""
    stray, which, seen, restart = luck
    at_random = (which * values.shape[1]).astype(int)
    mechanisms = jnp.where(stray < _EXPLORATION, at_random, values.argmax(axis=1))
    beliefs, steps = jax.vmap(world.release)(state.beliefs, mechanisms, seen), state.steps + 1
    ended = bayes.crosses(bayes.secret_marginal(beliefs), world.limit) | (steps >= world.horizon)
    ended |= restart < jnp.where(stopping, 0.5, RESTART)
    return world.restart(ended, beliefs, steps)
