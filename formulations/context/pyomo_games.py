"""The stage games in Pyomo. Numbers in brackets are the equations of Wang and Zhang.

    maximise  q − C·leak    where  g = Σ z_i,  q ≤ σ(g),  0 ≤ z_i ≤ κ_i

and `leak` is what the best attack takes. The variable is the signal z = κ∘x and not the release x:
that keeps the weights out of the matrix, where a tiny one would be lost below the tolerances.

The models here leave q free; `pyomo_program` ties it to σ(g), exactly or by lines. Each `doc` reads
"symbol: meaning" or "[equation] meaning", and `privgame explain` prints them.
"""

import math

import pyomo.environ as pyo

from privgame.formulations.context.forms import Form, budget
from privgame.formulations.maxmin.pyomo_model import Expression, Model
from privgame.models.checks import Floats
from privgame.models.context.stage import Stage


def build(stage: Stage, form: Form) -> Model:
    """The program that fits a stage."""
    if stage.adversary == "offline":
        return offline(stage, form)
    return unlimited(stage) if stage.unlimited else limited(stage, form)


def limited(stage: Stage, form: Form) -> Model:
    """The online game against an adversary of power L: [20], rewritten as [21] or by duality."""
    model = _user_side(stage, "limited")
    _worst_leak(model, stage, form)

    @model.Objective(sense=pyo.maximize, doc="[20a] quality, less the price of the leak")
    def payoff(model: Model) -> Expression:
        return model.quality - model.price * model.leak

    return _restricted(model, stage)


def unlimited(stage: Stage) -> Model:
    """The online game against an adversary who takes every sensor: [22] and [23]."""
    model = _user_side(stage, "unlimited")

    @model.Constraint(doc="[22] the adversary takes everything that is released")
    def everything_leaks(model: Model) -> Expression:
        return model.leak == model.accuracy

    @model.Objective(sense=pyo.maximize, doc="[23] quality, less the price of the leak")
    def payoff(model: Model) -> Expression:
        return model.quality - model.price * model.leak

    return _restricted(model, stage)


def offline(stage: Stage, form: Form) -> Model:
    """The offline game, at any power: no attack is seen, so the worst is charged. [10] and [24]."""
    model = _user_side(stage, "offline")
    model.price.doc = "C: the price of a leak, ω·Sens(c); the future adds nothing to it"
    _worst_leak(model, stage, form)

    @model.Expression(doc="loss: [10] the worst-case privacy loss, in units of quality")
    def privacy_loss(model: Model) -> Expression:
        return model.price * model.leak

    @model.Objective(sense=pyo.maximize, doc="[24] quality, less the worst-case privacy loss")
    def payoff(model: Model) -> Expression:
        return model.quality - model.privacy_loss

    return _restricted(model, stage)


def as_printed(stage: Stage) -> Model:
    """[21] as the paper prints it, for the audit: it orders the releases x, and not κ∘x."""
    model = _user_side(stage, "printed")
    _attacked_set(model)
    model.lowest_taken = pyo.Var(domain=pyo.NonNegativeReals, doc="m: the least signal in the set")

    @model.Constraint(model.sensors, doc="[21b], [21c] x_i ≥ χ inside the set, and x_i ≤ χ outside")
    def ordering(model: Model, i: str) -> Expression:
        return (2 * model.attacked[i] - 1) * (model.release[i] - model.level) >= 0

    @model.Constraint(model.sensors, doc="[21] the clause that the set holds the largest κ_i·x_i")
    def holds_the_largest(model: Model, i: str) -> Expression:
        return (2 * model.attacked[i] - 1) * (model.signal[i] - model.lowest_taken) >= 0

    @model.Objective(sense=pyo.maximize, doc="[21a] quality, less the price of the set's signal")
    def payoff(model: Model) -> Expression:
        taken = sum(model.attacked[i] * model.signal[i] for i in model.sensors)
        return model.quality - model.price * taken

    return model


def with_release_variables(model: Model, stage: Stage) -> Model:
    """Give x variables of its own, so that a reader of an exported file can see the answer."""
    least, most = (by_sensor(stage, bound) for bound in stage.box)
    model.released = pyo.Var(
        model.sensors, bounds=lambda _, i: (least[i], most[i]), doc="x: the release"
    )

    @model.Constraint(model.sensors, doc="z_i = κ_i·x_i")
    def signal_of_release(model: Model, i: str) -> Expression:
        return model.signal[i] == model.weight[i] * model.released[i]

    return model


def _user_side(stage: Stage, name: str) -> Model:
    """What the user chooses, and what follows from it whoever attacks."""
    model: Model = pyo.ConcreteModel(name)
    model.sensors = pyo.Set(initialize=stage.sensors, doc="S: the sensors")
    least, most = (by_sensor(stage, bound) for bound in stage.box)
    weight = by_sensor(stage, stage.weights)
    model.weight = pyo.Param(model.sensors, initialize=weight, doc="κ: each sensor's weight")
    model.price = pyo.Param(
        initialize=max(stage.price, 0.0), mutable=True, doc="C: the price of a leak"
    )

    model.signal = pyo.Var(
        model.sensors,
        bounds=lambda _, i: (weight[i] * least[i], weight[i] * most[i]),
        doc="z: [20d] each sensor's signal κ_i·x_i, where x_i is the granularity released",
    )
    model.accuracy = pyo.Var(bounds=(0, 1), doc="g: the accuracy of context recognition")
    model.quality = pyo.Var(doc="q: the quality of service")
    model.leak = pyo.Var(
        domain=pyo.NonNegativeReals, doc="b: the chance that the best attack succeeds"
    )

    @model.Expression(model.sensors, doc="x: the granularity released, z_i / κ_i")
    def release(model: Model, i: str) -> Expression:
        return model.signal[i] / weight[i] if weight[i] else least[i] + 0 * model.signal[i]

    @model.Constraint(doc="[1] accuracy is the sum of the signals")
    def total_signal(model: Model) -> Expression:
        return model.accuracy == sum(model.signal[i] for i in model.sensors)

    return model


def _worst_leak(model: Model, stage: Stage, form: Form) -> None:
    by_form = {Form.SUBSETS: _leak_of_subset, Form.ANY_SUBSET: _leak_of_any_subset}
    by_form.get(form, _leak_by_duality)(model, stage)


def _attacked_set(model: Model) -> None:
    model.attacked = pyo.Param(
        model.sensors, initialize=0.0, mutable=True, doc="a: 1 inside the attacked set I, 0 outside"
    )
    model.level = pyo.Var(
        domain=pyo.NonNegativeReals, doc="χ: the signal that divides I from the rest"
    )


def _leak_of_subset(model: Model, stage: Stage) -> None:
    """The adversary takes the ⌊L⌋ largest signals, and a share of the next, which is at most χ."""
    _attacked_set(model)
    model.spare_power = pyo.Param(
        initialize=stage.power - math.floor(stage.power), doc="f: the power left over, L − ⌊L⌋"
    )

    @model.Constraint(model.sensors, doc="[21b] an attacked sensor's signal is at least χ")
    def inside(model: Model, i: str) -> Expression:
        return model.attacked[i] * (model.signal[i] - model.level) >= 0

    @model.Constraint(model.sensors, doc="[21c] any other sensor's signal is at most χ")
    def outside(model: Model, i: str) -> Expression:
        return (1 - model.attacked[i]) * (model.signal[i] - model.level) <= 0

    @model.Constraint(doc="[21a] the leak is the attacked signal, and a share of the next largest")
    def leak_of_set(model: Model) -> Expression:
        taken = sum(model.attacked[i] * model.signal[i] for i in model.sensors)
        return model.leak == taken + model.spare_power * model.level


def _leak_of_any_subset(model: Model, stage: Stage) -> None:
    """[21] with the set as a variable. No signal exceeds the largest weight, which is the big-M."""
    size, big = math.floor(stage.power), float(stage.weights.max())
    model.attacked = pyo.Var(model.sensors, domain=pyo.Binary, doc="a: 1 inside the attacked set")
    model.level = pyo.Var(bounds=(0, big), doc="χ: the signal that divides the set from the rest")
    model.taken = pyo.Var(
        model.sensors, domain=pyo.NonNegativeReals, doc="v: the signal, if attacked"
    )
    model.set_size = pyo.Constraint(expr=pyo.quicksum(model.attacked.values()) == size)

    @model.Constraint(model.sensors, doc="[21b] an attacked sensor's signal is at least χ")
    def inside(model: Model, i: str) -> Expression:
        return model.signal[i] >= model.level - big * (1 - model.attacked[i])

    @model.Constraint(model.sensors, doc="[21c] any other sensor's signal is at most χ")
    def outside(model: Model, i: str) -> Expression:
        return model.signal[i] <= model.level + big * model.attacked[i]

    @model.Constraint(model.sensors, doc="[21a] an attacked signal is taken whole")
    def taken_whole(model: Model, i: str) -> Expression:
        return model.taken[i] >= model.signal[i] - big * (1 - model.attacked[i])

    @model.Constraint(doc="[21a] the leak is what is taken, and a share of the next largest signal")
    def leak_of_set(model: Model) -> Expression:
        return model.leak == pyo.quicksum(model.taken.values()) + (stage.power - size) * model.level


def _leak_by_duality(model: Model, stage: Stage) -> None:
    """max {y·z : w·y ≤ L, 0 ≤ y ≤ 1} = min {L·t + Σu : u + w·t ≥ z; t, u ≥ 0}.

    The user wants a small leak too, so the minimum joins the outer maximisation.
    """
    costs, power = budget(stage)
    model.power = pyo.Param(initialize=power, doc="L: [2] the adversary's power")
    model.cost = pyo.Param(
        model.sensors,
        initialize=by_sensor(stage, costs),
        doc="w: the cost of attacking each sensor",
    )
    model.level = pyo.Var(
        domain=pyo.NonNegativeReals, doc="t: [20b] what one more unit of power would take"
    )
    model.excess = pyo.Var(
        model.sensors,
        domain=pyo.NonNegativeReals,
        doc="u: [20c] each sensor's signal above that level",
    )

    @model.Constraint(
        model.sensors, doc="[20] dual feasibility; its multiplier is C times the attack y_i"
    )
    def cover(model: Model, i: str) -> Expression:
        return model.excess[i] + model.cost[i] * model.level >= model.signal[i]

    @model.Constraint(doc="[20] the dual objective, which no attack's leak exceeds")
    def leak_by_duality(model: Model) -> Expression:
        return model.leak == model.power * model.level + sum(model.excess[i] for i in model.sensors)


def by_sensor(stage: Stage, values: Floats) -> dict[str, float]:
    return dict(zip(stage.sensors, values.tolist(), strict=True))


def _restricted(model: Model, stage: Stage) -> Model:
    """With the stage's own settings. A user's constraints are added apart."""
    if stage.choices:
        _levels(model, stage)
    if stage.min_accuracy is not None:
        model.min_accuracy = pyo.Constraint(
            expr=model.accuracy >= stage.min_accuracy, doc="the floor on accuracy"
        )
    if stage.max_leak is not None:
        model.max_leak = pyo.Constraint(
            expr=model.leak <= stage.max_leak, doc="the cap on the leak"
        )
    return model


def _levels(model: Model, stage: Stage) -> None:
    levels = {stage.sensors[sensor]: choices.tolist() for sensor, choices in stage.choices.items()}
    model.stepped = pyo.Set(initialize=list(levels), doc="D: the sensors that have levels")
    model.options = pyo.Set(
        initialize=[(i, level) for i in levels for level in levels[i]],
        dimen=2,
        doc="O: each such sensor's levels",
    )
    model.picked = pyo.Var(
        model.options, domain=pyo.Binary, doc="p: 1 for the level that is picked"
    )

    @model.Constraint(model.stepped, doc="each such sensor picks one level")
    def one_level(model: Model, i: str) -> Expression:
        return sum(model.picked[i, level] for level in levels[i]) == 1

    @model.Constraint(model.stepped, doc="and releases it")
    def signal_of_level(model: Model, i: str) -> Expression:
        release = sum(level * model.picked[i, level] for level in levels[i])
        return model.signal[i] == model.weight[i] * release
