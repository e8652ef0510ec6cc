"""Reading either player's strategy in a stochastic game, in any form that a user may hold one."""

import inspect
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from privgame.models.checks import Floats, frozen, number, whole
from privgame.models.errors import InputError, PrivgameError
from privgame.models.maxmin.declared import State
from privgame.models.maxmin.dynamics import Arrays, Profile
from privgame.models.maxmin.results import Draw, Mixture, distribution_fault, mean_release
from privgame.models.maxmin.stochastic import MarkovGame
from privgame.models.maxmin.strategies import StochasticPolicy, StochasticSolution, column_of
from privgame.solvers.stage.claims import checked_point
from privgame.validation.checks.given_policies import is_frame

if TYPE_CHECKING:
    import pandas as pd

Entry = TypeVar("Entry")
Rule = Callable[[State, int], object]
USER, ADVERSARY = 0, 1


def as_profiles(game: MarkovGame, policy: object) -> list[Profile]:
    """The user's side of a profile for each step. The attacks are left empty."""
    if (own := _of_this_game(game, policy)) is not None:
        return [replace(each, attacks=()) for each in own]
    return [
        Profile(
            places,
            tuple(map(mean_release, plays)),
            (),
            {entry: draws for entry, draws in enumerate(plays) if len(draws) > 1},
        )
        for places, plays in zip(game.schedule, _plays(game, policy, USER), strict=True)
    ]


def with_attacks(game: MarkovGame, profiles: list[Profile], adversary: object) -> list[Profile]:
    """The payoff is linear in the attack, so a mixture of attacks acts as its mean."""
    if (own := _of_this_game(game, adversary)) is not None:
        attacks = [each.attacks for each in own]
    else:
        attacks = [tuple(map(mean_release, each)) for each in _plays(game, adversary, ADVERSARY)]
    return [replace(each, attacks=given) for each, given in zip(profiles, attacks, strict=True)]


def _of_this_game(game: MarkovGame, given: object) -> tuple[Profile, ...] | None:
    policy = given.policy if isinstance(given, StochasticSolution) else given
    return policy.profiles if isinstance(policy, StochasticPolicy) and policy.game is game else None


def _plays(game: MarkovGame, given: object, side: int) -> list[list[Mixture]]:
    rule, whose = _rule(game, given, side), ("policy", "adversary's policy")[side]

    def play(place: int, step: int) -> Mixture:
        try:
            return _mixture(game, place, side, rule(game.states[place], step))
        except PrivgameError as error:
            raise InputError(f"The {whose} fails in {game.where(place, step)}. {error}") from error
        except Exception as error:
            message = f"In {game.where(place, step)}, the {whose} raised {error!r}."
            raise InputError(message) from error

    steps = enumerate(game.schedule)
    return [[play(place, step) for place in places.tolist()] for step, places in steps]


def _rule(game: MarkovGame, given: object, side: int) -> Rule:
    policy = given.policy if isinstance(given, StochasticSolution) else given
    if isinstance(policy, StochasticPolicy):
        if game.horizon is None and policy.game.horizon is not None:
            raise InputError("That policy ends at its horizon, and this game has none.")
        return policy.mixture if side == USER else policy.actions
    if is_frame(given):
        return _from_frame(game, given, side)
    if callable(given):
        if game.horizon is not None and _takes_a_step(given):
            return lambda state, step: given(state, step)
        return lambda state, _: given(state)
    if isinstance(given, Mapping):
        names = game.dynamics.players(0)[side].names
        if game.start not in given and given.keys() >= set(names):  # one action for every state
            return lambda state, step: given
        for state in given:
            game.index(state)
        return lambda state, _: _entry(given, state)
    if isinstance(given, np.ndarray | list | tuple) and len(given) == len(game.states):
        return lambda state, _: given[game.index(state)]
    raise InputError(
        "A policy is a solved one, a function of the state, a table by state, a DataFrame, or an "
        f"array with a row for each of the {len(game.states):,} states."
    )


def _takes_a_step(function: Callable[..., object]) -> bool:
    """Whether it needs a second argument, or has one that is called `step`."""
    try:
        second = list(inspect.signature(function).parameters.values())[1]
    except (ValueError, IndexError):
        return False
    positional = second.kind in (second.POSITIONAL_ONLY, second.POSITIONAL_OR_KEYWORD)
    return positional and (second.default is second.empty or second.name == "step")


def _from_frame(game: MarkovGame, frame: "pd.DataFrame", side: int) -> Rule:
    """The layout of `to_frame`. With no column for the state, the index holds it."""
    timed, table = "step" in frame, dict[object, list[dict[Hashable, object]]]()
    if timed and game.horizon is None:
        raise InputError("The table has a column for the step, and the game has no horizon.")
    for index, row in zip(frame.index, frame.to_dict("records"), strict=True):
        state = row.get("state", index)
        table.setdefault((row["step"], state) if timed else state, []).append(row)

    def rule(state: State, step: int) -> object:
        names = game.dynamics.players(game.index(state))[side].names
        rows = _entry(table, (step, state) if timed else state)
        actions = [{n: row[column_of(n)] for n in names if column_of(n) in row} for row in rows]
        return [(row.get("probability", 1.0), x) for row, x in zip(rows, actions, strict=True)]

    return rule


def _entry(table: Mapping[object, Entry], key: object) -> Entry:
    if key not in table:
        raise InputError("Its table has no entry for it.")
    return table[key]


def _mixture(game: MarkovGame, place: int, side: int, given: object) -> Mixture:
    players, from_arrays = game.dynamics.players(place), isinstance(game.dynamics, Arrays)
    own, other = players[side], players[1 - side]

    def point(action: object) -> Floats:
        is_number = np.isscalar(action)
        if from_arrays and is_number:
            return np.eye(1, len(own), whole("An action", action, 0, len(own) - 1)).ravel()
        try:
            return frozen(checked_point("action", [action] if is_number else action, own, other))
        except ValueError as error:
            raise InputError(f"It gives {error}.") from error

    if not (isinstance(given, list | tuple) and given and isinstance(given[0], list | tuple)):
        return (Draw(1.0, point(given)),)
    draws = tuple(Draw(number("A probability", p, 0, 1), point(action)) for p, action in given)
    if fault := distribution_fault(draws):
        raise InputError(f"In its mixture, {fault}.")
    if (
        len(draws) > 1
        and side == USER
        and not from_arrays
        and not game.stage(game.states[place]).mixed
    ):
        raise InputError("It randomises, which needs a stage declared with mixed=True.")
    return draws
