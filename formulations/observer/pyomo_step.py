"""A guard's step in Pyomo, to be read: `step` states the program, and is what the guard runs."""

from itertools import product

import numpy as np
import pyomo.environ as pyo

from privgame.formulations.maxmin.pyomo_model import Expression, Model
from privgame.formulations.observer.step import Step
from privgame.models.checks import Floats


def build(step: Step, contexts: tuple[str, ...]) -> Model:
    """Each observer's events are numbered on from those of the observer before."""
    model: Model = pyo.ConcreteModel(name="guard")
    events = range(1, step.limits.size + 1)

    def by_context(values: Floats) -> dict[str, float]:
        return dict(zip(contexts, values.tolist(), strict=True))

    def by_event(rows: Floats) -> dict[tuple[int, str], float]:
        each = np.broadcast_to(rows, step.events.chances.shape).reshape(-1, len(contexts))
        return dict(zip(product(events, contexts), each.ravel().tolist(), strict=True))

    model.contexts = pyo.Set(initialize=contexts, doc="C: the contexts")
    model.barred = pyo.Set(
        initialize=[name for name, barred in zip(contexts, step.barred, strict=True) if barred],
        dimen=1,
        doc="B: the contexts that are ruled out, not offered, or unsafe to release",
    )
    model.events = pyo.Set(
        initialize=events,
        dimen=1,
        doc="E: the events, each an observer's sensitive context at one time",
    )
    model.expected = pyo.Param(
        model.contexts,
        initialize=by_context(step.belief),
        doc="m: the observers' mean belief in each context, before this step",
    )
    model.belief = pyo.Param(
        model.events,
        model.contexts,
        initialize=by_event(step.beliefs[:, None]),
        doc="b: the belief of an event's own observer in each context",
    )
    model.given = pyo.Param(
        model.events,
        model.contexts,
        initialize=by_event(step.events.chances),
        doc="G: the chance of an event, given the context now",
    )
    model.limit = pyo.Param(
        model.events,
        initialize=dict(zip(events, step.limits.ravel().tolist(), strict=True)),
        doc="u: the most that a silence may leave of the belief in an event, at most π + δ",
    )
    model.weight = pyo.Param(
        model.contexts,
        initialize=by_context(step.weights),
        doc="w: what silence in a context counts for",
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
