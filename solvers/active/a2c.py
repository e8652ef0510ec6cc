"""The paper's learner: advantage actor-critic, equations (7) to (9).

The actor gives the parameters of a Dirichlet distribution, from which the chances of the
mechanisms are drawn. The critic ends in tanh. Each has two hidden layers of rectified linear
units and is trained by Adam on the one-step error. Many environments share each update. Sizes
and rates are ours, as the paper gives none, and the networks also see the belief's logarithms
and marginals.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.scipy.special import gammaln

from privgame.models.active import beliefs as bayes
from privgame.models.active import network
from privgame.models.active.beliefs import Array
from privgame.models.active.network import ActorPolicy, Layers
from privgame.models.active.problem import Problem, Utility
from privgame.models.progress import Progress
from privgame.solvers.active import training
from privgame.solvers.active.training import Script, State, World, new_layers, pick, rounds

ITERATIONS = 24_000
ENVIRONMENTS = 128
TRIES = 3
_WIDTH = 48
_ACTOR_RATE, _CRITIC_RATE = 3e-4, 2e-3
_DISCOUNT = 0.999


def train(
    problem: Problem, iterations: int, rng: np.random.Generator, progress: Progress
) -> ActorPolicy:
    world, shape = World.of(problem), (len(problem.model.mechanisms), ENVIRONMENTS)
    widths = (network.feature_count(problem.model), _WIDTH, _WIDTH)
    actor, critic = new_layers(rng, *widths, shape[0]), new_layers(rng, *widths, 1)
    state = State.first((actor, critic), world, ENVIRONMENTS)
    for decay, _ in rounds(iterations, progress):
        script = (
            decay,
            rng.random((len(decay), 3, ENVIRONMENTS), dtype=np.float32),
            rng.standard_normal((len(decay), TRIES, *shape), dtype=np.float32),
            rng.random((len(decay), TRIES + 1, *shape), dtype=np.float32),
        )
        state = _train(state, script, world, problem.utility)
        state.steps.block_until_ready()  # JAX runs ahead, and progress would be reported early.
    return ActorPolicy(problem, state.weights[0])


@partial(jax.jit, static_argnames="utility")
def _train(state: State, script: Script, world: World, utility: Utility) -> State:
    def iterate(state: State, line: Script) -> tuple[State, None]:
        decay, (choice, luck, restart), normals, uniforms = line
        actor, critic = state.weights
        inputs = world.inputs(state.beliefs, state.steps)
        log_chances = draw_log_dirichlet(network.concentrations(actor, inputs), normals, uniforms)
        mechanisms = jax.vmap(pick)(jnp.exp(log_chances).T, choice)
        beliefs, steps = jax.vmap(world.release)(state.beliefs, mechanisms, luck), state.steps + 1
        ended = bayes.crosses(bayes.secret_marginal(beliefs), world.limit)
        ended |= steps >= world.horizon
        if utility == "belief":
            reward = ended * bayes.useful_marginal(beliefs).max(axis=0)
        else:
            gains = bayes.information(state.beliefs, bayes.outlook(world.likelihood, state.beliefs))
            # Measured in log |U| nats, the whole return is within the critic's range.
            reward = gains[jnp.arange(ENVIRONMENTS), mechanisms] / jnp.log(max(beliefs.shape[2], 2))
        target = reward + _DISCOUNT * ~ended * _value(critic, world.inputs(beliefs, steps))

        def loss(networks: tuple[Layers, Layers]) -> Array:
            error = target - _value(networks[1], inputs)  # (7)
            density = _log_dirichlet(log_chances, network.concentrations(networks[0], inputs))
            return (error**2 - density * jax.lax.stop_gradient(error)).mean()  # (8) and (9)

        moves, moments = training.ADAM.update(jax.grad(loss)(state.weights), state.moments)
        networks = (
            optax.tree.add_scale(actor, -decay * _ACTOR_RATE, moves[0]),
            optax.tree.add_scale(critic, -decay * _CRITIC_RATE, moves[1]),
        )
        ended |= restart < training.RESTART
        return State(networks, moments, *world.restart(ended, beliefs, steps)), None

    final: State = jax.lax.scan(iterate, state, script)[0]
    return final


def draw_log_dirichlet(concentrations: Array, normals: Array, uniforms: Array) -> Array:
    """The logarithm of a Dirichlet draw for each column, by Marsaglia and Tsang's gamma method.

    jax.random.dirichlet loops until each proposal is accepted, which costs more than the rest of
    an update. Here `TRIES` proposals are judged at once; each passes with a chance above 0.95.
    """
    mode = concentrations + 2 / 3  # of the proposal for a shape 1 higher, which is undone below
    cubes = jnp.maximum(1 + normals / jnp.sqrt(9 * mode), 1e-6) ** 3
    logs = jnp.log1p(-uniforms)
    accepted = logs[1:] < normals**2 / 2 + mode * (1 - cubes + jnp.log(cubes))
    cube = jnp.ones_like(mode)
    for passed, proposal in zip(accepted, cubes, strict=True):
        cube = jnp.where(passed, proposal, cube)
    return jax.nn.log_softmax(jnp.log(mode * cube) + logs[0] / concentrations, axis=0)


def _value(critic: Layers, inputs: Array) -> Array:
    return jnp.tanh(network.forward(critic, inputs)[0])


def _log_dirichlet(log_chances: Array, concentrations: Array) -> Array:
    terms = (concentrations - 1) * log_chances - gammaln(concentrations)
    return gammaln(concentrations.sum(axis=0)) + terms.sum(axis=0)
