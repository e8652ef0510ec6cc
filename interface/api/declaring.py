"""`declare` and `sigmoid`: a game of the user's own, written in Pyomo."""

import numbers
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyomo.environ as pyo

from privgame.formulations.maxmin.pyomo_game import read_game
from privgame.formulations.maxmin.pyomo_model import Component, Expression, Model
from privgame.models.errors import InputError
from privgame.models.maxmin.curves import Sigmoid
from privgame.models.maxmin.declared import DeclaredStage, State
from privgame.solvers.stage.bounding import bounded
from privgame.solvers.stage.feasibility import feasible_point


def sigmoid(u: Expression) -> Expression:
    """1 / (1 + exp(−u)), of a Pyomo expression, a number or an array."""
    if isinstance(u, numbers.Real):
        return Sigmoid(1.0, 0.0).at(float(u))
    if isinstance(u, np.ndarray | list | tuple) and np.asarray(u).dtype != object:
        return Sigmoid(1.0, 0.0).values(u)
    return 1 / (1 + pyo.exp(-u))


def declare(
    model: Model,
    adversary: Component | Iterable[Component] = (),
    mixed: bool = False,
    moves: Mapping[Any, Expression] | None = None,
) -> DeclaredStage:
    """Read a Pyomo model that holds both players. It is read once, and is not changed.

    `adversary` lists the adversary's variables, and all others are the user's. The user optimises
    the objective in its own sense, and the adversary in the opposite one. With `mixed`, the user
    may randomise unseen. In a `StochasticGame`, `moves` maps each state that may come next to its
    chance, which may be constant, linear or bilinear.
    """
    if not isinstance(mixed, bool | np.bool_):
        raise InputError(f"mixed must be True or False, not {mixed!r:.60}.")
    if not isinstance(moves, Mapping | None):
        raise InputError(f"moves maps each next state to its chance, and is not {moves!r:.60}.")
    chances = {as_state(state): chance for state, chance in (moves or {}).items()}
    named = {f"The chance of the move to {state!r}": chance for state, chance in chances.items()}
    form, sense = read_game(model, () if adversary is None else adversary, named)
    form = replace(
        form, user=bounded(form.user, "user's"), adversary=bounded(form.adversary, "adversary's")
    )
    stage = DeclaredStage(form, bool(mixed), sense, tuple(chances))
    if form.user.integer.any():
        feasible_point(stage)
    return stage


def as_state(given: object) -> State:
    """NumPy's integers and strings become Python's, so that a state can be saved."""
    plain = given.item() if isinstance(given, np.generic) else given
    if isinstance(plain, tuple):
        return tuple(map(as_state, plain))
    if not isinstance(plain, str | int):
        raise InputError(f"A state is a string, an integer or a tuple of those, not {given!r:.60}.")
    return plain
