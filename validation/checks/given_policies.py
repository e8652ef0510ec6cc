"""Reading either player's policy, or a number for each state, in any form that a user may hold."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from privgame.models.checks import Floats, frozen, label, numbers, one_of, whole
from privgame.models.context.game import Game
from privgame.models.errors import InputError, PrivgameError
from privgame.models.maxmin.dynamics import Profile
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy, Solution, column_of
from privgame.models.maxmin.results import Claim, Draw, Mixture, mean_release
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.solvers.game import baselines
from privgame.solvers.game.once import as_game
from privgame.solvers.stage.plays import NUDGE, Problem
from privgame.solvers.stage.problem import problem_of

if TYPE_CHECKING:
    import pandas as pd

USER, ADVERSARY = 0, 1
# What was given for a state, by its index, at a step. It is None where a table has no entry.
Rule = Callable[[int, int], Any]


def as_profiles(subject: BaseStage | MarkovGame, policy: object) -> list[Profile]:
    """The user's checked play at each step. The attacks are left empty."""
    game = as_game(subject)
    if (own := solved_policy(policy)) is not None and own.game is game:
        return [replace(each, attacks=()) for each in own.profiles]
    if isinstance(policy, str) and isinstance(game, Game):
        baseline = getattr(baselines, one_of("baseline", policy, ("fixed", "myopic", "reduced")))
        policy = np.reshape((profile := baseline(game)).points, (*game.shape, -1))
        if profile.mixtures:
            return [profile]
    steps = zip(game.schedule, _plays(subject, policy, USER), strict=True)
    return [Profile.of(states, plays, ()) for states, plays in steps]


def as_attacks(subject: BaseStage | MarkovGame, adversary: object) -> list[tuple[Floats, ...]]:
    """The adversary's checked actions at each step."""
    if (own := solved_policy(adversary)) is not None and own.game is subject:
        return [tuple(each.attacks) for each in own.profiles]
    return [tuple(map(mean_release, each)) for each in _plays(subject, adversary, ADVERSARY)]


def as_numbers(game: MarkovGame, name: str, given: Any) -> Floats:
    """A number for each of `game.states`. It is NaN where a table leaves the state out."""
    if hasattr(given, "to_dict") and set(map(label, given.index)) == _rows(game):
        given = dict(zip(given.index, given.to_numpy(), strict=True))
    if (rule := _by_state(game, given, dimensions=0)) is None:
        raise InputError(f"Its {name} need a table, a function, or the shape {game.shape}.")
    try:
        listed = [rule(index, int(step)) for index, step in enumerate(game.first_steps)]
    except Exception as error:
        raise InputError(f"Reading its {name} raised {error!r}.") from error
    # A context's entry may list both of its states.
    listed = [e[i % len(e)] if np.ndim(e) and game.shape[1:] else e for i, e in enumerate(listed)]
    stated = np.array([each is not None or callable(given) for each in listed])
    found = numbers(f"its {name}", [each for each, own in zip(listed, stated, strict=True) if own])
    if not found.size or found.ndim > 1:
        raise InputError(f"Its {name} need one number for a state.")
    np.place(full := np.full(len(listed), np.nan), stated, found)
    return full


def solved_policy(given: object) -> MarkovPolicy | None:
    policy = given.policy if isinstance(given, Solution) else given
    return policy if isinstance(policy, MarkovPolicy) else None


def _plays(subject: BaseStage | MarkovGame, given: object, side: int) -> list[list[Mixture]]:
    game = as_game(subject)
    rule = _rule(game, given, side) if game is subject else lambda *_: given
    # Matrix games all have the same two sets, and a mixture is a point of them.
    is_matrix = game.dynamics.matrices(game.worth(0.0)) is not None
    shared = problem_of(game.dynamics.stage(0)) if is_matrix else None
    # The paper's game may be played with a mixture, which its adversary does not see.
    may_mix = side == USER and isinstance(game, Game)

    def play(index: int, step: int) -> Mixture:
        problem = shared or problem_of(game.dynamics.stage(index))
        whose = ("user's", "adversary's")[side]
        who = f"In {game.where(index, step)}, the {whose} policy"
        who = who if game is subject else f"The {whose} play"
        try:
            entry = rule(index, step)
        except PrivgameError as error:
            raise InputError(f"{who} fails. {error}") from error
        except Exception as error:
            raise InputError(f"{who} raised {error!r}.") from error
        if entry is None:
            raise InputError(f"{who} has no entry.")
        try:
            draws = _checked(problem, entry, side, is_matrix)
        except (TypeError, ValueError) as error:
            raise InputError(f"{who} has {str(error).rstrip('.')}.") from error
        if len(draws) == 1 or len({each.tobytes() for _, each in draws}) == 1:
            return (Draw(1.0, draws[0].release),)
        if is_matrix or (side == ADVERSARY and not problem.form.attacked.any()):
            return (Draw(1.0, mean_release(draws)),)
        if side == ADVERSARY:
            raise InputError(f"{who} randomises, and the payoff is curved in the attack.")
        if not (may_mix or problem.stage.mixed):
            raise InputError(f"{who} randomises, which needs a stage with mixed=True.")
        return draws

    steps = enumerate(game.schedule)
    return [[play(index, step) for index in states.tolist()] for step, states in steps]


def _checked(problem: Problem, entry: Any, side: int, is_matrix: bool) -> Mixture:
    """One action or a list of (probability, action) pairs, checked as a solver's answer is."""
    names, sensors = problem.stage.names[side], getattr(problem.stage, "sensors", ())
    if isinstance(entry, StageResult):
        pairs = entry.draws if side == USER else [(1.0, entry.attack)]
        entry = [(chance, _named(each, entry.stage.names[side], names)) for chance, each in pairs]
    elif isinstance(entry, Claim):
        entry = entry.attack if side == ADVERSARY else entry.mixture or entry.release

    def action(given: Any) -> Floats:
        if np.isscalar(given) and is_matrix:
            given = np.arange(len(names)) == whole("an action that", given, 0, len(names) - 1)
        if isinstance(given, Mapping) and given.keys() == set(sensors):
            given = [given[each] for each in sensors]
        check = problem.checked_attack if side == ADVERSARY else problem.checked_action
        return frozen(check([given] if np.isscalar(given) else given))

    if not (isinstance(entry, list | tuple) and entry and isinstance(entry[0], list | tuple)):
        return (Draw(1.0, action(entry)),)
    chances = numbers("a probability", [chance for chance, _ in entry])
    if abs(chances.sum() - 1) > NUDGE or chances.min() < -NUDGE:
        raise ValueError(f"a mixture whose probabilities {chances.tolist()} are no distribution")
    scaled = zip(chances / chances[chances > 0].sum(), entry, strict=True)
    return tuple(Draw(float(chance), action(each)) for chance, (_, each) in scaled if chance > 0)


def _named(action: Floats, its_names: tuple[str, ...], names: tuple[str, ...]) -> object:
    """An answer to another game is read by name, unless the two share none."""
    return dict(zip(its_names, action, strict=True)) if set(names) & set(its_names) else action


def _rule(game: MarkovGame, given: Any, side: int) -> Rule:
    if (policy := solved_policy(given)) is not None:
        return _from_policy(game, policy, side)
    if hasattr(given, "columns"):
        return _from_frame(game, given, side)
    keys = given.keys() if isinstance(given, Mapping) else set()
    if keys & set(game.dynamics.names(0)[side]) and game.start not in keys:
        return lambda *_: given  # one action for every state
    if (rule := _by_state(game, given, dimensions=1)) is None:
        raise InputError(
            "A policy is a solved one, a function of the state, a table by state, a DataFrame, or "
            f"an array that fits the states' shape {game.shape}, with an action for each."
        )
    return rule


def _by_state(game: MarkovGame, given: Any, dimensions: int) -> Rule | None:
    """The paper's states are pairs (context, breached), and a context alone stands for both."""
    in_pairs = isinstance(game, Game)
    if callable(given):
        timed = game.horizon is not None and _takes_a_step(given)
        if in_pairs:
            return lambda index, _: given(*game.states[index])
        return lambda index, step: given(game.states[index], *[step] * timed)
    if isinstance(given, Mapping):
        return _from_table(game, given)
    if not in_pairs:
        rows = [*given] if np.iterable(given) and not isinstance(given, str) else []
        return (lambda index, _: rows[index]) if len(rows) == len(game.states) else None
    try:
        array = np.asarray(given, dtype=np.float64)
        array = array[:, None] if array.ndim == dimensions + 1 else array
        full = np.broadcast_to(array, (*game.shape, *array.shape[array.ndim - dimensions :]))
    except (TypeError, ValueError):
        return None
    return lambda index, _: full[divmod(index, game.shape[1])]


def _from_table(game: MarkovGame, table: Mapping[Any, Any]) -> Rule:
    if not isinstance(game, Game):
        entries = {game.index(state): entry for state, entry in table.items()}
        return lambda index, _: entries.get(index)
    entries, columns = {}, game.shape[1]
    for key, entry in sorted(table.items(), key=lambda item: isinstance(item[0], tuple)):
        context, breached = key if isinstance(key, tuple) else (key, None)
        own = range(columns) if breached is None else [int(bool(breached))]
        first = columns * game.chain.index(context)
        entries |= {first + column: entry for column in own if column < columns}
    return lambda index, _: entries.get(index)


def _from_policy(game: MarkovGame, policy: MarkovPolicy, side: int) -> Rule:
    if game.horizon is None and policy.game.horizon is not None:
        raise InputError("That policy ends at its horizon, and this game has none.")

    def rule(index: int, step: int) -> object:
        state = game.states[index]
        # An offline policy has no breached states, and an offline game none to ask about.
        if isinstance(game, Game) and game.shape[1:] != policy.game.shape[1:] != ():
            state = state[0]
        step, entry = policy.locate(state, step)
        profile, names = policy.profiles[step], game.dynamics.names(index)[side]
        its_names = policy.game.dynamics.names(policy.game.index(state))[side]
        pairs = profile.draws(entry) if side == USER else [(1.0, profile.attacks[entry])]
        return [(chance, _named(each, its_names, names)) for chance, each in pairs]

    return rule


def _from_frame(game: MarkovGame, frame: "pd.DataFrame", side: int) -> Rule:
    """The layout of `to_frame`. With no column for the state or the context, the index holds it."""
    if "step" in frame and game.horizon is None:
        raise InputError("The table has a column for the step, and the game has no horizon.")
    steps: dict[object, dict[object, list[Any]]] = {}
    for key, row in zip(frame.index, frame.to_dict("records"), strict=True):
        key = row.get("state", key)
        if isinstance(game, Game):
            key, breached = row.get("context", key), row.get("breached")
            key = (key, breached) if breached in (True, False) else key
        steps.setdefault(row.get("step"), {}).setdefault(key, []).append(row)
    rules = {step: _from_table(game, table) for step, table in steps.items()}

    def rule(index: int, step: int) -> object:
        names = game.dynamics.names(index)[side]
        columns = [column_of(name) for name in names]
        if isinstance(game, Game):
            own = (f"{('release', 'attack')[side]}_{name}" for name in game.stage.sensors)
            columns = [c if c in frame else s for c, s in zip(own, game.stage.sensors, strict=True)]
        rows = rules[step if "step" in frame else None](index, step)
        held = [(name, each) for name, each in zip(names, columns, strict=True) if each in frame]
        return rows and [
            (row.get("probability", 1.0), {name: row[each] for name, each in held}) for row in rows
        ]

    return rule


def _rows(game: MarkovGame) -> set[str]:
    return set(map(label, game.contexts if isinstance(game, Game) else game.states))


def _takes_a_step(function: Callable[..., object]) -> bool:
    """Whether it needs a second argument, or has one that is called `step`."""
    try:
        second = list(inspect.signature(function).parameters.values())[1]
    except (ValueError, IndexError):
        return False
    positional = second.kind in (second.POSITIONAL_ONLY, second.POSITIONAL_OR_KEYWORD)
    return positional and (second.default is second.empty or second.name == "step")
