"""`declare` and `sigmoid`: a game of the user's own, written in Pyomo or CVXPY."""

import gc
import numbers
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np

from privgame.formulations.reading.algebra import SIGMOID
from privgame.formulations.reading.building import standard_form
from privgame.formulations.reading.players import PlayerSet
from privgame.models.errors import InputError
from privgame.models.interception import intercepted
from privgame.models.maxmin.declared import DeclaredStage, State
from privgame.models.maxmin.polytope import Polytope, Row, Variable
from privgame.solvers.stage.bounding import bounded
from privgame.solvers.stage.feasibility import feasible_point
from privgame.solvers.stage.responder import Responder

# The states of a game often have the same sets. Those with few numbers are bounded once and shared.
_MOST_NUMBERS_KEPT = 2_000


def sigmoid(u: Any) -> Any:
    """1 / (1 + exp(−u)), of a Pyomo or CVXPY expression, a number or an array."""
    if isinstance(u, numbers.Real):
        return SIGMOID.at(float(u))
    if isinstance(u, np.ndarray | list | tuple) and np.asarray(u).dtype != object:
        return SIGMOID.values(u)
    if _is_cvxpy(u):
        import cvxpy as cp

        return cp.exp(-cp.logistic(-u))
    import pyomo.environ as pyo

    return SIGMOID.expression(pyo, u)


@intercepted
def declare(
    model: Any, adversary: Any = (), mixed: bool = False, moves: Mapping[Any, Any] | None = None
) -> DeclaredStage:
    """Read a Pyomo model or a CVXPY problem that holds both players, as a stage.

    `adversary` lists the adversary's variables, and all others are the user's. The user optimises
    the objective in its own sense, and the adversary in the opposite one. With `mixed`, the user
    may randomise unseen. In a `StochasticGame`, `moves` maps each state that may come next to its
    chance, which may be constant, linear or bilinear.

    The model is read once, with its parameters at their present values, and is not changed. A term
    whose curvature is wrong or unknown, or whose argument can leave its domain, is an `InputError`.
    """
    if not isinstance(mixed, bool | np.bool_):
        raise InputError(f"mixed must be True or False, not {mixed!r:.60}.")
    if not isinstance(moves, Mapping | None):
        raise InputError(f"moves maps each next state to its chance, and is not {moves!r:.60}.")
    chances = {as_state(state): chance for state, chance in (moves or {}).items()}
    named = {f"The chance of the move to {state!r}": chance for state, chance in chances.items()}
    if _is_cvxpy(model):
        from privgame.formulations.reading.from_cvxpy import read
    else:
        from privgame.formulations.reading.from_pyomo import read  # type: ignore[assignment]
    with _without_collection():
        written = read(model, () if adversary is None else adversary, named)
        form = standard_form(written, _player_set)
    stage = DeclaredStage(form, bool(mixed), written.sense, tuple(chances))
    if form.user.integer.any():
        feasible_point(stage)
    return stage


@contextmanager
def _without_collection() -> Iterator[None]:
    """Reading makes many small objects and no cycles. Looking for cycles would double its time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def _is_cvxpy(given: object) -> bool:
    """Asked without importing CVXPY, which is slow."""
    return any(each.__module__.startswith("cvxpy.") for each in type(given).__mro__)


def _player_set(variables: Sequence[Variable], rows: Sequence[Row], whose: str) -> PlayerSet:
    plain = tuple((name, tuple(terms.items()), *sides) for name, terms, *sides in rows)
    small = len(variables) + sum(len(row.terms) for row in rows) <= _MOST_NUMBERS_KEPT
    return (_bounded if small else _bounded.__wrapped__)(tuple(variables), plain, whose)


@lru_cache(maxsize=64)
def _bounded(variables: tuple[Variable, ...], rows: tuple[Any, ...], whose: str) -> PlayerSet:
    listed = [Row(name, dict(terms), *sides) for name, terms, *sides in rows]
    polytope = bounded(Polytope.of(variables, listed), whose)
    return PlayerSet(polytope, Responder(polytope).minimiser)


def as_state(given: object) -> State:
    """NumPy's integers and strings become Python's, so that a state can be saved."""
    plain = given.item() if isinstance(given, np.generic) else given
    if isinstance(plain, tuple):
        return tuple(map(as_state, plain))
    if not isinstance(plain, str | int):
        raise InputError(f"A state is a string, an integer or a tuple of those, not {given!r:.60}.")
    return plain
