"""What a user could write or install instead. Each is given its best form that we know."""

import itertools

import cvxpy as cp
import nashpy
import numpy as np
import pyomo.environ as pyo
from pyomo.contrib.solver.common.factory import SolverFactory
from quantecon.markov import DiscreteDP

import privgame as pg

GRID = np.linspace(0, 1, 11)


class Scip:
    """SCIP through Pyomo, on the compact program with the sigmoid as log-odds, built once."""

    def __init__(self, stage: pg.Stage) -> None:
        sensors = range(len(stage.weights))
        self.model = m = pyo.ConcreteModel()
        m.price = pyo.Param(mutable=True, initialize=1.0)
        m.z = pyo.Var(sensors, bounds=lambda _, i: (0, stage.weights[i]))
        m.u, m.t = pyo.Var(sensors, bounds=(0, 1)), pyo.Var(bounds=(0, 1))
        m.fee = pyo.Param(sensors, mutable=True, initialize=0.0)  # each as a share of the price
        m.g, m.q = pyo.Var(bounds=(0, 1)), pyo.Var(bounds=(1e-9, 1 - 1e-9))
        m.total = pyo.Constraint(expr=m.g == sum(m.z.values()))
        m.cover = pyo.Constraint(sensors, rule=lambda m, i: m.u[i] + m.t >= m.z[i] - m.fee[i])
        odds = pyo.log(m.q) - pyo.log(1 - m.q)
        m.sigmoid = pyo.Constraint(expr=odds <= stage.steepness * (m.g - stage.threshold))
        leak = stage.power * m.t + sum(m.u.values())
        rates = () if stage.release_costs is None else stage.release_costs / stage.weights
        outlay = sum(float(rate) * m.z[i] for i, rate in enumerate(rates))
        m.payoff = pyo.Objective(expr=m.q - outlay - m.price * leak, sense=pyo.maximize)
        self.solver = SolverFactory("scip_direct")

    def __call__(self, stage: pg.Stage) -> float:
        self.model.price.value = stage.price
        if stage.attack_fees is not None:
            self.model.fee.store_values(dict(enumerate((stage.attack_fees / stage.price).tolist())))
        self.solver.solve(self.model, abs_gap=1e-7)
        signal = np.array([each.value for each in self.model.z.values()])
        return stage.payoff(np.clip(signal / stage.weights, 0, 1))


def rebuilt_subsets(stage: pg.Stage) -> float:
    """[21] with a new CVXPY problem for each set: 200 tangents above η, or else nothing."""
    count = len(stage.weights)
    points = np.linspace(stage.threshold, 1, 200)
    heights, slopes = stage.quality.values(points), stage.quality.slopes(points)
    best = stage.payoff(np.zeros(count))
    for members in itertools.combinations(range(count), int(stage.power)):
        inside = np.isin(np.arange(count), members)
        z, level, quality = (
            cp.Variable(count, bounds=[0, stage.weights]),
            cp.Variable(),
            cp.Variable(),
        )
        rows = [z[inside] >= level, z[~inside] <= level, cp.sum(z) >= stage.threshold]
        rows.append(quality <= heights - slopes * points + slopes * cp.sum(z))
        cp.Problem(cp.Maximize(quality - stage.price * cp.sum(z[inside])), rows).solve(cp.HIGHS)
        if z.value is not None:
            best = max(best, stage.payoff(np.clip(z.value / stage.weights, 0, 1)))
    return best


def nashpy_on_a_grid(stage: pg.Stage) -> float:
    """The mixed game as a matrix: 11 granularities a sensor, against every attacked set."""
    signals = _grid_signals(stage)
    sets = itertools.combinations(range(len(stage.weights)), int(stage.power))
    leaks = np.column_stack([signals[:, members].sum(axis=1) for members in sets])
    payoffs = stage.quality.values(signals.sum(axis=1))[:, None] - stage.price * leaks
    mixture, _ = nashpy.Game(payoffs).linear_program()
    return float((mixture @ payoffs).min())


def discrete_dp(game: pg.Game) -> float:
    """The whole game with 11 granularities a sensor, by policy iteration, building included."""
    stage, contexts = game.stage, len(game.contexts)
    signals = _grid_signals(stage)
    qualities = stage.quality.values(signals.sum(axis=1))
    leaks = np.sort(signals, axis=1)[:, -int(stage.power) :].sum(axis=1)
    rewards = (
        qualities - game.leak_prices.reshape(-1, 1) * leaks - game.breach_charges.reshape(-1, 1)
    )
    moves = np.repeat(game.chain.matrix, 2, axis=0)
    breach = np.column_stack([1 - leaks, leaks])
    transitions = np.einsum("sd,ar->sadr", moves, breach).reshape(2 * contexts, len(leaks), -1)
    values = DiscreteDP(rewards, transitions, game.discount).solve("policy_iteration").v
    return float(game.chain.prior @ values[::2])


def _grid_signals(stage: pg.Stage) -> np.ndarray:
    return np.array(list(itertools.product(GRID, repeat=len(stage.weights)))) * stage.weights
