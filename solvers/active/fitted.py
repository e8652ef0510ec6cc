"""Fitted value iteration, with the exact expectation over successors.

The model is known, so the target for V(β) is Bellman's maximum itself, taken over every mechanism
and observation, and sampling serves only to choose the beliefs at which it is fitted.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from privgame.models.active import beliefs as bayes
from privgame.models.active import network
from privgame.models.active.beliefs import Array
from privgame.models.active.network import Layers, ValuePolicy
from privgame.models.active.problem import Problem, Utility
from privgame.models.progress import Progress
from privgame.solvers.active.risk import Pricing
from privgame.solvers.active.training import ADAM, RESTART, Script, State, World, new_layers, rounds

ITERATIONS = 9600
_WIDTH = 48
_ENVIRONMENTS = 64
_FIRST_RATE = 3e-3
_EXPLORATION = 0.15
# Values start high. From below, a route that pays only after hundreds of steps is seldom found.
_OPTIMISM = 2.5


def train(
    problem: Problem,
    iterations: int,
    rng: np.random.Generator,
    progress: Progress,
    pricing: Pricing | None,
) -> ValuePolicy:
    """The prices of risk move between rounds. Under a risk with none, no step may cross."""
    world, strict = World.of(problem), problem.may_stop and pricing is None
    widths = (network.feature_count(problem.model), _WIDTH, _WIDTH, 1)
    state = State.first(new_layers(rng, *widths, bias=_OPTIMISM), world, _ENVIRONMENTS)
    for decay, done in rounds(iterations, progress):
        prices = pricing.prices if pricing else np.zeros(len(problem.model.secrets))
        rules = _Rules(prices.astype(np.float32), problem.may_stop, strict)
        luck = rng.random((len(decay), 4, _ENVIRONMENTS), dtype=np.float32)
        state = _train(state, (_FIRST_RATE * decay, luck), world, rules, problem.utility)
        policy = ValuePolicy(problem, state.weights, prices, strict=strict)
        if pricing:
            pricing.adjust(policy, done)
    return policy


class _Rules(NamedTuple):
    prices: Array
    may_stop: Array
    strict: Array


@partial(jax.jit, static_argnames="utility")
def _train(state: State, script: Script, world: World, rules: _Rules, utility: Utility) -> State:
    def iterate(state: State, line: Script) -> tuple[State, None]:
        rate, luck = line
        values = _action_values(state, world, rules, utility)
        now = network.score(bayes.useful_marginal(state.beliefs), utility)
        target = jnp.maximum(values.max(axis=1), now)
        inputs = world.inputs(state.beliefs, state.steps)

        def loss(layers: Layers) -> Array:
            return jnp.square(now + (1 - now) * network.share(layers, inputs) - target).mean()

        steps, moments = ADAM.update(jax.grad(loss)(state.weights), state.moments)
        layers = jax.tree.map(lambda weights, step: weights - rate * step, state.weights, steps)
        stopping = rules.may_stop & (target <= now)
        return State(layers, moments, *_explore(state, values, stopping, world, luck)), None

    final: State = jax.lax.scan(iterate, state, script)[0]
    return final


def _action_values(state: State, world: World, rules: _Rules, utility: Utility) -> Array:
    ahead = bayes.outlook(world.likelihood, state.beliefs)
    crossed = bayes.crosses(ahead.secret, world.limit)
    joint = (
        state.beliefs.transpose(1, 2, 0)[..., None, None]
        * world.likelihood.transpose(1, 2, 0, 3)[:, :, None]
    )
    after = (joint / jnp.maximum(ahead.chance, 1e-30)).reshape(*world.prior.shape, -1)
    steps = jnp.broadcast_to(state.steps[:, None, None] + 1, crossed.shape)
    inputs = network.features(after, world.limit, network.urgency(world.horizon, steps.ravel()))
    shares = network.share(state.weights, inputs).reshape(crossed.shape)
    shares *= network.discount(world.horizon) * (~crossed & (steps < world.horizon))
    costs = network.penalties(ahead, crossed, rules.prices)
    values = network.action_values(world.likelihood, state.beliefs, ahead, shares, costs, utility)
    return jnp.where(rules.strict & crossed.any(axis=2), -jnp.inf, values)


def _explore(
    state: State, values: Array, stopping: Array, world: World, luck: Array
) -> tuple[Array, Array]:
    """Move each environment on, mostly by the best mechanism, and sometimes past a stop."""
    stray, which, seen, restart = luck
    at_random = (which * values.shape[1]).astype(int)
    mechanisms = jnp.where(stray < _EXPLORATION, at_random, values.argmax(axis=1))
    beliefs, steps = jax.vmap(world.release)(state.beliefs, mechanisms, seen), state.steps + 1
    ended = bayes.crosses(bayes.secret_marginal(beliefs), world.limit) | (steps >= world.horizon)
    ended |= restart < jnp.where(stopping, 0.5, RESTART)
    return world.restart(ended, beliefs, steps)
