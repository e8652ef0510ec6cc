"""Published closed forms, each with its game and its ranges. Run this to time their proofs."""

import math
import time

import numpy as np
import pyomo.environ as pyo

import privgame as pg
from privgame.examples.gallery import investment, jamming


def matrix_game(a, b, c, d):
    model = pyo.ConcreteModel()
    model.p, model.q = p, q = pyo.Var(bounds=(0, 1)), pyo.Var(bounds=(0, 1))
    payoff = a * p * q + b * p * (1 - q) + c * (1 - p) * q + d * (1 - p) * (1 - q)
    model.payoff = pyo.Objective(expr=payoff, sense=pyo.maximize)
    return pg.declare(model, adversary=[q])


def matrix_value(a, b, c, d):
    """A saddle point in pure strategies, or else von Neumann's quotient."""
    floor = max(min(a, b), min(c, d))
    if floor == min(max(a, c), max(b, d)):
        return floor
    return (a * d - b * c) / (a + d - b - c)


def targets(first, second, third, guards=1):
    losses, model, each = (first, second, third), pyo.ConcreteModel(), range(3)
    model.x, model.y = x, y = pyo.Var(each, bounds=(0, 1)), pyo.Var(each, bounds=(0, 1))
    model.guards = pyo.Constraint(expr=sum(x.values()) <= guards)
    model.one = pyo.Constraint(expr=sum(y.values()) == 1)
    model.loss = pyo.Objective(expr=sum(losses[i] * (1 - x[i]) * y[i] for i in each))
    return pg.declare(model, adversary=[y])


def coverage(first, second, third, guards=1):
    """Cover the dearest targets until each is worth the same (Kiekintveld et al., 2009)."""
    losses = np.array([first, second, third])
    dearest = sorted(losses, reverse=True)
    level = max((k - guards) / sum(1 / v for v in dearest[:k]) for k in (2, 3))
    return {"release": np.maximum(1 - level / losses, 0), "value": level}


def equilibrium(first, second, third, guards=1):
    """The attacker picks a covered target with a chance in inverse proportion to its loss."""
    covered = coverage(first, second, third, guards)
    weights = np.array([1 / v if v > covered["value"] else 0 for v in (first, second, third)])
    return covered | {"attack": weights / weights.sum()}


def private_channel(epsilon, size):
    """The channel with ε local privacy that is most often truthful, for the worst input."""
    model, each = pyo.ConcreteModel(), range(size)
    model.q, model.y = q, y = pyo.Var(each, each, bounds=(0, 1)), pyo.Var(each, bounds=(0, 1))
    model.rows = pyo.ConstraintList()
    for i in each:
        model.rows.add(sum(q[i, j] for j in each) == 1)
        for other, j in ((k, j) for k in each for j in each if k != i):
            model.rows.add(q[i, j] <= pyo.exp(epsilon) * q[other, j])
    model.prior = pyo.Constraint(expr=sum(y.values()) == 1)
    model.truth = pyo.Objective(expr=sum(y[i] * q[i, i] for i in each), sense=pyo.maximize)
    return pg.declare(model, adversary=[y])


def randomised_response(epsilon, size):
    """Warner (1965), and Kairouz, Oh and Viswanath (2014) for more than two values."""
    odds = np.exp(epsilon)
    total = odds + size - 1
    channel = [(odds if i == j else 1) / total for i in range(size) for j in range(size)]
    return {"release": channel, "value": odds / total, "attack": [1 / size] * size}


def tullock(prize, cost):
    """Each player maximises its own payoff less the other's, which has the same best reply."""
    model = pyo.ConcreteModel()
    model.x, model.y = x, y = pyo.Var(bounds=(0.01, 10)), pyo.Var(bounds=(0.01, 10))
    model.lead = pyo.Objective(expr=prize * x / (x + y) - cost * x + cost * y, sense=pyo.maximize)
    return pg.declare(model, adversary=[y])


def quarter_of_the_prize(prize, cost):
    """Tullock (1980)."""
    effort = prize / (4 * cost)
    return {"release": [effort], "value": prize / 2, "attack": [effort]}


def big_match(discount):
    rewards, moves = np.zeros((3, 2, 2)), np.zeros((3, 2, 2, 3))
    rewards[0], rewards[2] = np.eye(2), 1
    moves[0, 0, :, 0] = moves[0, 1, 0, 1] = moves[0, 1, 1, 2] = 1
    moves[1, :, :, 1] = moves[2, :, :, 2] = 1
    return pg.StochasticGame.from_arrays(rewards, moves, discount=discount)


def big_match_values(discount):
    """Blackwell and Ferguson (1968): half of what can be won."""
    return {"values": [0.5 / (1 - discount), 0, 1 / (1 - discount)]}


def battery(cost, price, sensors):
    model, each = pyo.ConcreteModel(), range(sensors)
    model.x, model.y = x, y = pyo.Var(each, bounds=(0, 1)), pyo.Var(each, bounds=(0, 1))
    model.power = pyo.Constraint(expr=sum(y.values()) <= 1)
    accuracy, leak = sum(x.values()) / sensors, sum(x[i] * y[i] for i in each) / sensors
    payoff = pg.sigmoid(10 * (accuracy - 0.7)) - cost * accuracy - price * leak
    model.payoff = pyo.Objective(expr=payoff, sense=pyo.maximize)
    return pg.declare(model, adversary=[y])


def peak_or_nothing(cost, price, sensors):
    """The formula of docs/verifying.md."""
    m = cost + price / sensors
    r = math.sqrt(max(1 - 0.4 * m, 0))
    g = min(0.7 + math.log((1 + r) / (1 - r)) / 10, 1) if r < 1 else 1
    return max(pg.sigmoid(10 * (g - 0.7)) - m * g, pg.sigmoid(-7))


LOSSES = dict.fromkeys(("first", "second", "third"), (1, 5))
PUBLISHED = {
    "2 × 2 matrix game": (matrix_value, matrix_game, dict.fromkeys("abcd", (-5, 5))),
    "three targets, the coverage": (coverage, targets, LOSSES),
    "three targets, both players": (equilibrium, targets, LOSSES),
    "randomised response": (
        randomised_response,
        private_channel,
        {"epsilon": (0, 4), "size": [2, 3]},
    ),
    "Gordon and Loeb": (
        investment.formula,
        investment.build,
        {"loss": (1, 20), "vulnerability": (0.05, 1), "productivity": (0.1, 3)},
    ),
    "Tullock": (quarter_of_the_prize, tullock, {"prize": (1, 10), "cost": (0.5, 2)}),
    "jamming": (jamming.formula, jamming.build, {"power": (0.1, 4), "jammer": (0, 3)}),
    "Big Match": (big_match_values, big_match, {"discount": (0, 0.99)}),
    "one sigmoid": (peak_or_nothing, battery, {"cost": (0, 1), "price": (0, 1), "sensors": 2}),
}

if __name__ == "__main__":
    for name, (formula, build, over) in PUBLISHED.items():
        start = time.perf_counter()
        result = pg.verify(formula, of=build, over=over)
        print(f"{name:28}{time.perf_counter() - start:6.1f} s  {result.verdict}: {result.why}")
