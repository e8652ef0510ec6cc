"""A guard's step in Pyomo, to be read: `step` states the program, and is what the guard runs."""

from itertools import product

import pyomo.environ as pyo

from privgame.formulations.maxmin.pyomo_model import Expression, Model
from privgame.formulations.observer.step import Step
from privgame.models.checks import Floats


def build(step: Step, contexts: tuple[str, ...]) -> Model:
    """Each observer's events are numbered on from those of the observer before."""
    model: Model = pyo.ConcreteModel(name="guard")
    model.contexts = pyo.Set(initialize=contexts, doc="C: the contexts")
    model.barred = pyo.Set(
        initialize=[name for name, barred in zip(contexts, step.barred, strict=True) if barred],
        dimen=1,
        doc="B: the contexts that are ruled out, not offered, or unsafe to release",
    )
    model.events = pyo.Set(
        initialize=range(1, step.limits.size + 1),
        dimen=1,
        doc="E: the events, each an observer's sensitive context at one time",
    )
    by_both = model.events, model.contexts
    model.expected = _parameter(
        "m: the observers' mean belief in each context, before this step",
        step.belief,
        model.contexts,
    )
    model.belief = _parameter(
        "b: the belief of an event's own observer in each context",
        step.beliefs.repeat(step.limits.shape[1], axis=0),
        *by_both,
    )
    model.given = _parameter(
        "G: the chance of an event, given the context now", step.events.chances, *by_both
    )
    model.limit = _parameter(
        "u: the most that a silence may leave of the belief in an event, at most π + δ",
        step.limits,
        model.events,
    )
    model.weight = _parameter(
        "w: what silence in a context counts for", step.weights, model.contexts
    )
    model.silence = pyo.Var(model.contexts, bounds=(step.floor, 1), doc="q: the chance of silence")

    @model.Objective(sense=pyo.minimize, doc="the weighted chance that this step is silent")
    def withheld(model: Model) -> Expression:
        return sum(model.weight[c] * model.expected[c] * model.silence[c] for c in model.contexts)

    @model.Constraint(model.barred, doc="a barred context is never released")
    def release_is_safe(model: Model, c: str) -> Expression:
        return model.silence[c] == 1

    @model.Constraint(model.events, doc="after a silence, the belief in each event is within limit")
    def silence_is_safe(model: Model, i: int) -> Expression:
        lifts = (
            model.belief[i, c] * model.silence[c] * (model.given[i, c] - model.limit[i])
            for c in model.contexts
        )
        return sum(lifts) <= 0

    return model


def _parameter(doc: str, values: Floats, *sets: pyo.Set) -> pyo.Param:
    entries = zip(product(*sets), values.ravel().tolist(), strict=True)
    return pyo.Param(*sets, initialize=dict(entries), doc=doc)
