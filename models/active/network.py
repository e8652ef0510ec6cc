"""Policies that a neural network drives, and the arithmetic that they share with their training.

Networks see beliefs as columns, [s, u, m], and score the utility on a scale from 0 to 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from privgame.models.active import beliefs as bayes
from privgame.models.active.beliefs import Array
from privgame.models.active.model import Model
from privgame.models.active.policy import Policy
from privgame.models.active.problem import Utility
from privgame.models.checks import Floats, Integers, number, numbers
from privgame.models.errors import InputError, warn

Layers = Sequence[tuple[Array, Array]]  # weights [outputs, inputs] and biases [outputs]

# Beyond this horizon the steps left hardly matter, and a network is not told of them.
_LONGEST_TIMED_HORIZON = 200
# Near-ties are shared out at random, which lets a policy spend its risk to the last.
_TEMPERATURE = 5e-4
_LEAST_CONCENTRATION = 0.003
_FAINT = 1e-4
_NEGLIGIBLE = 1e-6
_IDLE = 2e-6


def forward(layers: Layers, inputs: Array) -> Array:
    """A network of rectified linear units, on inputs [features, m]."""
    xp = inputs.__array_namespace__()
    *hidden, (last_weights, last_biases) = layers
    for weights, biases in hidden:
        inputs = weights @ inputs
        inputs += biases[:, None]
        # In NumPy, clipping in place is several times faster than a maximum.
        inputs = inputs.clip(0, np.inf, out=inputs) if xp is np else xp.maximum(inputs, 0)
    return last_weights @ inputs + last_biases[:, None]


def features(beliefs: Array, limit: Array, urgency: Array) -> Array:
    """The belief, its marginals, each secret's room below the limit, and the press of time."""
    xp = beliefs.__array_namespace__()
    joint, secret = beliefs.reshape(-1, beliefs.shape[2]), beliefs.sum(axis=1)
    room = xp.log((1 - secret).clip(_FAINT) / (1 - limit + _FAINT)).clip(0, 4)
    parts = (
        3 * xp.sqrt(joint) - 3 / len(joint) ** 0.5,
        (xp.log(joint + _FAINT) + 4) / len(joint) ** 0.5,
        3 * secret - 3 / len(secret),
        3 * beliefs.sum(axis=0) - 3 / beliefs.shape[1],
        room - room.mean(axis=0),
        room.min(axis=0, keepdims=True),
        xp.broadcast_to(xp.asarray(urgency, dtype=joint.dtype), (1, joint.shape[1])),
    )
    return xp.concatenate(parts)


def feature_count(model: Model) -> int:
    return len(features(model.prior[..., None], 1.0, 0.0))


def is_timed(horizon: Array) -> Array:
    return horizon <= _LONGEST_TIMED_HORIZON


def urgency(horizon: Array, step: Array) -> Array:
    """An input that grows as the horizon nears."""
    return is_timed(horizon) * 4 / (horizon - step + 1) ** 0.5


def discount(horizon: Array) -> Array:
    """Stands in for the horizon where the step is not an input, as the chance of one more step.

    Half the horizon is left on average. Without it, no mechanism would seem too slow.
    """
    return 1 - (horizon > _LONGEST_TIMED_HORIZON) * 2 / horizon


def score(useful: Array, utility: Utility) -> Array:
    """The payoff of ending with this marginal, on the scale from 0 to 1."""
    if utility == "belief":
        return useful.max(axis=0)
    return 1 - bayes.entropy(useful) / float(np.log(max(len(useful), 2)))


def share(layers: Layers, inputs: Array) -> Array:
    """The share that can still be won of what a score r lacks: V = r + (1 − r) · share."""
    return (1 + inputs.__array_namespace__().tanh(forward(layers, inputs)[0] / 2)) / 2


def action_values(
    likelihood: Array,
    beliefs: Array,
    ahead: bayes.Outlook,
    shares: Array,
    costs: Array,
    utility: Utility,
) -> Array:
    """The expectation in Bellman's equation, [n, a].

    `shares` and `costs` are [n, a, z]; a share is 0 wherever the episode ends.
    """
    xp = shares.__array_namespace__()
    ending = score(ahead.useful, utility)
    values = ahead.expected(ending + (1 - ending) * shares - costs)
    # A mechanism that leaves the belief where it is would be worth whatever the network claims
    # there, and could be chosen for ever. So it gets what choosing it for ever would earn.
    squares = xp.square(likelihood).sum(axis=3).reshape(len(likelihood), -1)
    mean_square = beliefs.reshape(len(beliefs), -1) @ squares.T
    idle = ahead.expected(ahead.chance) > (1 - _IDLE) * mean_square
    staying = score(bayes.useful_marginal(beliefs), utility)[:, None] - ahead.expected(costs)
    return xp.where(idle, staying, values)


def penalties(ahead: bayes.Outlook, crossed: Array, prices: Array) -> Array:
    """The price of each outcome, [n, a, z], given that of crossing under each true secret."""
    return crossed * (prices @ ahead.secret.reshape(len(prices), -1)).reshape(crossed.shape)


def concentrations(layers: Layers, inputs: Array) -> Array:
    """The actor's Dirichlet parameters ξ, [a, m]: a softmax, kept away from 0."""
    logits = forward(layers, inputs)
    return _LEAST_CONCENTRATION + len(logits) * _softmax(logits)


@dataclass(frozen=True, eq=False, repr=False)
class _NetworkPolicy(Policy):
    layers: Layers

    def _check_layers(self, outputs: int) -> None:
        if len(self.layers) != 3:
            raise InputError(f"The network must have 3 layers, not {len(self.layers):,}.")
        layers, width = [], feature_count(self.problem.model)
        for index, layer in enumerate(self.layers):
            weights, biases = (numbers(f"layers[{index}]", each, -1e6, 1e6) for each in layer)
            if biases.ndim != 1 or weights.shape != (len(biases), width):
                raise InputError(f"layers[{index}] must take {width} inputs, with a bias a row.")
            layers.append((weights.astype(np.float32), biases.astype(np.float32)))
            width = len(biases)
        if width != outputs:
            raise InputError(f"The network must have {outputs} outputs, not {width:,}.")
        vars(self)["layers"] = tuple(layers)

    def _inputs(self, columns: Floats, step: int) -> Array:
        problem = self.problem
        single = columns.astype(np.float32, order="C")
        return features(single, problem.confidence_limit, urgency(problem.horizon, step))

    def _implied_steps(self, beliefs: Floats) -> Integers:
        moved = np.abs(beliefs - self.problem.model.prior).max(axis=(1, 2)) > _NEGLIGIBLE
        if is_timed(self.problem.horizon) and moved.any():
            warn(
                "This policy depends on the step, and was given none; it assumes one release so "
                "far. Pass the step as the second argument."
            )
        return np.where(moved, 1, 0)


@dataclass(frozen=True, eq=False, repr=False)
class ActorPolicy(_NetworkPolicy):
    """The paper's actor. Drawing chances from its Dirichlet, then a mechanism from those, is the
    same as drawing the mechanism from the Dirichlet's mean."""

    def __post_init__(self) -> None:
        self._check_layers(len(self.problem.model.mechanisms))

    def decide(self, beliefs: Floats, step: int) -> Floats:
        inputs = self._inputs(beliefs.transpose(1, 2, 0), step)
        weights = concentrations(self.layers, inputs).astype(np.float64)
        return np.column_stack([(weights / weights.sum(axis=0)).T, np.zeros(len(beliefs))])


@dataclass(frozen=True, eq=False, repr=False)
class ValuePolicy(_NetworkPolicy):
    """Looks one step ahead, exactly, and lets a network value what lies beyond.

    Under a risk, crossing costs `prices` (by the true secret), and the user releases anything at
    all only with the chance `participation`. A `strict` policy never takes a step that could cross.
    """

    prices: Floats
    participation: float = 1.0
    strict: bool = False

    def __post_init__(self) -> None:
        self._check_layers(1)
        prices = numbers("prices", self.prices, 0, 1e15)
        if prices.shape != (len(self.problem.model.secrets),):
            raise InputError("prices must have one entry for each secret.")
        vars(self).update(
            prices=prices, participation=number("participation", self.participation, 0, 1)
        )

    def decide(self, beliefs: Floats, step: int) -> Floats:
        problem = self.problem
        slices = bayes.batches(len(beliefs), 4 * problem.model.likelihood.size)
        values = np.vstack([self._values(beliefs[rows], step) for rows in slices])
        if not problem.may_stop:
            return self._certainly(values.argmax(axis=1))
        stopping = score(bayes.useful_marginal(beliefs), problem.utility)
        if step == 0:
            stopping[:] = -1e30  # `participation` decides, unless no mechanism is allowed
        chances: Floats = _softmax(np.vstack([values.T, stopping]) / _TEMPERATURE).T
        if step == 0:
            chances *= self.participation
            chances[:, -1] += 1 - self.participation
        return chances

    @cached_property
    def _evidence(self) -> Floats:
        """The likelihood as [s, u, outcome], an outcome being a mechanism and an observation."""
        model = self.problem.model
        return model.likelihood.transpose(1, 2, 0, 3).reshape(*model.prior.shape, -1)

    def _values(self, beliefs: Floats, step: int) -> Floats:
        problem, likelihood = self.problem, self.problem.model.likelihood
        ahead = bayes.outlook(likelihood, beliefs)
        crossed = problem.crosses(ahead.secret)
        shares = np.zeros_like(ahead.chance)
        # The network is most of the cost, so it is asked only where its answer can count.
        at_stake = ahead.chance * (1 - ahead.useful.max(axis=0))
        asked = np.flatnonzero(~crossed & (at_stake > _NEGLIGIBLE))
        if step + 1 < problem.horizon and len(asked):
            rows, outcomes = np.divmod(asked, self._evidence.shape[2])
            after = beliefs.transpose(1, 2, 0).take(rows, axis=2)
            after *= self._evidence.take(outcomes, axis=2)
            after /= ahead.chance.take(asked)
            shares.put(asked, share(self.layers, self._inputs(after, step + 1)))
        shares *= discount(problem.horizon)
        costs = penalties(ahead, crossed, self.prices)
        values: Floats = action_values(likelihood, beliefs, ahead, shares, costs, problem.utility)
        return np.where(crossed.any(axis=2), -np.inf, values) if self.strict else values


def _softmax(logits: Array) -> Array:
    weights = logits.__array_namespace__().exp(logits - logits.max(axis=0))
    return weights / weights.sum(axis=0)
