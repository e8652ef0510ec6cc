"""A guard's step in Pyomo, to be read: `step` states the program, and is what the guard runs."""

import pyomo.environ as pyo

from privgame.formulations.maxmin.pyomo_model import Expression, Model
from privgame.formulations.observer.step import Step
from privgame.models.checks import Floats


def build(step: Step, contexts: tuple[str, ...]) -> Model:
    model: Model = pyo.ConcreteModel(name="guard")
    events = range(1, len(step.limits) + 1)

    def by_context(values: Floats) -> dict[str, float]:
        return dict(zip(contexts, values.tolist(), strict=True))

    model.contexts = pyo.Set(initialize=contexts, doc="C: the contexts")
    model.barred = pyo.Set(
        initialize=[name for name, barred in zip(contexts, step.barred, strict=True) if barred],
        dimen=1,
        doc="B: the contexts that are ruled out, not offered, or unsafe to release",
    )
    model.events = pyo.Set(
        initialize=events, dimen=1, doc="E: the events, each a sensitive context at one time"
    )
    model.belief = pyo.Param(
        model.contexts,
        initialize=by_context(step.belief),
        doc="b: the observer's belief in each context, before this step",
    )
    model.given = pyo.Param(
        model.events,
        model.contexts,
        initialize={
            (event, name): chance
            for event, row in zip(events, step.events, strict=True)
            for name, chance in by_context(row).items()
        },
        doc="G: the chance of an event, given the context now",
    )
    model.limit = pyo.Param(
        model.events,
        initialize=dict(zip(events, step.limits.tolist(), strict=True)),
        doc="u: the most that a silence may leave of the belief in an event, at most π + δ",
    )
    model.weight = pyo.Param(
        model.contexts,
        initialize=by_context(step.weights),
        doc="w: what silence in a context counts for",
    )
    model.silence = pyo.Var(model.contexts, bounds=(0, 1), doc="q: the chance of silence")

    @model.Objective(sense=pyo.minimize, doc="the weighted chance that this step is silent")
    def withheld(model: Model) -> Expression:
        return sum(model.weight[c] * model.belief[c] * model.silence[c] for c in model.contexts)

    @model.Constraint(model.barred, doc="a barred context is never released")
    def release_is_safe(model: Model, c: str) -> Expression:
        return model.silence[c] == 1

    @model.Constraint(model.events, doc="after a silence, the belief in each event is within limit")
    def silence_is_safe(model: Model, i: int) -> Expression:
        lifts = (
            model.belief[c] * model.silence[c] * (model.given[i, c] - model.limit[i])
            for c in model.contexts
        )
        return sum(lifts) <= 0

    return model
