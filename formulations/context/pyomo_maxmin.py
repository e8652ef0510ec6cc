"""The stage game with both players in one Pyomo model, as [20] states it and `declare` reads it.

    max over x,  min over y:    σ(κ·x) − e·x − C·Σ λ_i·x_i·y_i + f·y

The user's restrictions come from the standard form as named rows, and so does the whole dual of a
stage that the paper's programs cannot hold.
"""

import pyomo.environ as pyo

from privgame.formulations.context.pyomo_games import by_sensor
from privgame.formulations.context.pyomo_program import sigmoid_parameters
from privgame.formulations.maxmin.pyomo_dual import Dual, add_compact, readable_compact
from privgame.formulations.maxmin.pyomo_model import Component, Expression, Model
from privgame.formulations.maxmin.pyomo_players import Players
from privgame.models.checks import Floats
from privgame.models.context.compiler import Compiled
from privgame.models.context.stage import Stage

# What the compiler adds for the restrictions.
_MEANINGS = {
    "reaches": "r: 1 if a sensor's release is at or above a level",
    "on_a_level": "a release is the sum of the steps that it has taken",
    "step_by_step": "a level is reached only after the one below it",
    "min_accuracy": "the floor on accuracy",
    "accuracy": "the accuracy, for your own constraints",
    "accuracy_is_the_sum": "accuracy is the sum of the signals",
    "leak": "at least what any attack takes, for your own constraints",
}


def both_players(compiled: Compiled) -> Players:
    stage = compiled.stage
    model, x = _with_releases(stage, "maxmin", "x")
    model.y = pyo.Var(model.sensors, bounds=(0, 1), doc="y: how far each sensor is attacked")

    def parameter(name: str, values: Floats | None, doc: str) -> Component:
        if values is not None:
            table = by_sensor(stage, values)
            model.add_component(name, pyo.Param(model.sensors, initialize=table, doc=doc))
        return model.component(name)

    weight = parameter("weight", stage.weights, "κ: each sensor's weight")
    exposure = parameter("leak_weight", stage.leak_weights, "λ: what each sensor gives away")
    outlay = parameter("release_cost", stage.release_costs, "e: what each full release costs")
    fee = parameter("attack_fee", stage.attack_fees, "f: what each attack costs the adversary")
    cost = parameter("attack_cost", stage.attack_costs, "w: the power that each attack takes")
    exposure = weight if exposure is None else exposure
    sigmoid_parameters(model, stage)
    model.price = pyo.Param(
        initialize=max(stage.price, 0.0), mutable=True, doc="C: the price of a leak"
    )
    model.budget = pyo.Param(initialize=stage.power, mutable=True, doc="L: the adversary's power")

    @model.Expression(doc="g: [1] the accuracy of context recognition")
    def accuracy(model: Model) -> Expression:
        return sum(weight[i] * x[i] for i in model.sensors)

    @model.Expression(doc="q: [6] the quality of service")
    def quality(model: Model) -> Expression:
        return 1 / (1 + pyo.exp(-model.steepness * (model.accuracy - model.threshold)))

    @model.Expression(doc="b: the chance that the attack succeeds")
    def leak(model: Model) -> Expression:
        return sum(exposure[i] * x[i] * model.y[i] for i in model.sensors)

    @model.Constraint(doc="[2] the adversary's power")
    def power(model: Model) -> Expression:
        if cost is None:
            return sum(model.y[i] for i in model.sensors) <= model.budget
        return sum(cost[i] * model.y[i] for i in model.sensors) <= model.budget

    @model.Objective(sense=pyo.maximize, doc="[20] the payoff")
    def payoff(model: Model) -> Expression:
        total = model.quality - model.price * model.leak
        if outlay is not None:
            total -= sum(outlay[i] * x[i] for i in model.sensors)
        if fee is not None:
            total += sum(fee[i] * model.y[i] for i in model.sensors)
        return total

    _restrict(model, compiled)
    return Players(model, [model.y, model.power])


def dual(compiled: Compiled) -> Dual:
    """As in the paper's programs, `release` is the answer, and a file calls it `released`."""
    model, released = _with_releases(compiled.stage, "dual", "released")
    model.release = pyo.Expression(
        model.sensors, rule=lambda _, i: released[i], doc="the granularity released"
    )
    price = max(compiled.stage.price, 0.0)
    return Dual(model, compiled.form, [price], made=list(released.values()), meanings=_MEANINGS)


def _with_releases(stage: Stage, title: str, name: str) -> tuple[Model, Component]:
    model: Model = pyo.ConcreteModel(title)
    model.sensors = pyo.Set(initialize=stage.sensors, doc="S: the sensors")
    least, most = (bound.tolist() for bound in stage.box)
    limits = dict(zip(stage.sensors, zip(least, most, strict=True), strict=True))
    releases = pyo.Var(model.sensors, bounds=limits, doc="x: the granularity released")
    model.add_component(name, releases)
    return model, releases


def _restrict(model: Model, compiled: Compiled) -> None:
    """A cap on the leak must hold for every attack. Through its dual, it is the user's alone."""
    compact = readable_compact(compiled.form.without_terms(), [0.0], attacked=False)
    columns = add_compact(model, compact, list(model.x.values()), _MEANINGS)
    # `declare` needs bounds. No unit of power is worth more than the most that it can buy.
    costs = compact.form.adversary.matrix
    most = float((compiled.stage.exposures[costs.columns] / costs.values).max(initial=0.0))
    multipliers = {f"{row.name}_worst_t[power]" for row in compiled.form.robust_rows}
    for name, column in zip(compact.linear.columns.names, columns, strict=True):
        if name in multipliers:
            column.setub(most)
