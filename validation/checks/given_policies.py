"""Reading either player's policy, or a number for each state, in any form that a user may hold."""

import inspect
from collections.abc import Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from privgame.models.checks import Floats, frozen, label, numbers, one_of, real, whole
from privgame.models.errors import InputError, PrivgameError
from privgame.models.maxmin.dynamics import Profile
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy, column_of
from privgame.models.maxmin.results import Claim, Draw, Mixture, mean_release
from privgame.solvers.game import baselines
from privgame.solvers.game.once import papers_game, policy_in
from privgame.solvers.stage.claims import checked_mixture
from privgame.solvers.stage.problem import Problem, problem_of

if TYPE_CHECKING:
    import pandas as pd

USER, ADVERSARY = 0, 1
# What was given for a state, by its index, at a step. It is None where a table has no entry.
Rule = Callable[[int, int], Any]
_FORMS = (
    "A policy is a solved one, a function of the state, a table by state, a DataFrame, or an array "
    "that fits the states' shape {}, with an action for each."
)


def as_profiles(game: MarkovGame, policy: object) -> list[Profile]:
    """The user's checked play at each step. Its attacks mean nothing."""
    if (own := policy_in(policy)) and own.game is game:
        return [*own.profiles]
    if isinstance(policy, str) and not game.single_stage:
        papers, _ = papers_game(game, f"{_FORMS.format(game.shape)} The name of a baseline")
        name = one_of("baseline", policy, ("fixed", "myopic", "reduced"))
        profile: Profile = getattr(baselines, name)(papers)
        if name != "fixed":  # The others are solved, and so feasible.
            return [profile]
        policy = profile.points[0]
    steps = zip(game.schedule, _plays(game, policy, USER), strict=True)
    return [Profile.of(states, plays, ()) for states, plays in steps]


def as_attacks(game: MarkovGame, adversary: object) -> list[tuple[Floats, ...]]:
    """The adversary's checked actions at each step."""
    if (own := policy_in(adversary)) and own.game is game:
        return [tuple(each.attacks) for each in own.profiles]
    return [tuple(map(mean_release, each)) for each in _plays(game, adversary, ADVERSARY)]


def as_numbers(game: MarkovGame, name: str, given: Any) -> Floats:
    """A number for each of `game.states`. It is NaN where a table leaves the state out."""
    if hasattr(given, "to_dict") and {*map(label, given.index)} == {*map(label, game.row_names)}:
        given = dict(zip(given.index, given.to_numpy(), strict=True))
    if (rule := _by_state(game, given, dimensions=0)) is None:
        raise InputError(f"Its {name} need a table, a function, or the shape {game.shape}.")
    try:
        listed = [*map(rule, range(len(game.states)), game.first_steps.tolist())]
    except Exception as error:
        raise InputError(f"Reading its {name} raised {error!r}.") from error
    # A context's entry may list both of its states.
    stated = {
        index: each[index % len(each)] if np.ndim(each) and game.shape[1:] else each
        for index, each in enumerate(listed)
        if each is not None or callable(given)
    }
    found, full = numbers(f"its {name}", [*stated.values()]), np.full(len(listed), np.nan)
    if not found.size or found.ndim > 1:
        raise InputError(f"Its {name} need one number for a state.")
    full[[*stated]] = found
    return full


def _plays(game: MarkovGame, given: object, side: int) -> list[list[Mixture]]:
    rule, problems = _rule(game, given, side), cache(problem_of)
    # Matrix games all have the same two sets, and a mixture is a point of them.
    is_matrix = game.dynamics.matrices(game.worth(0.0)) is not None
    shared = game.dynamics.stage(0) if is_matrix else None

    def play(index: int, step: int) -> Mixture:
        problem = problems(shared or game.dynamics.stage(index))
        try:
            entry = rule(index, step)
        except PrivgameError as error:
            raise refusal(index, step, f"fails. {error}") from error
        except Exception as error:
            raise refusal(index, step, f"raised {error!r}.") from error
        try:
            return _checked(problem, entry, side, is_matrix, game.hides_draws)
        except (TypeError, ValueError) as error:
            raise refusal(index, step, f"has {str(error).rstrip('.')}.") from error

    def refusal(index: int, step: int, fault: str) -> InputError:
        whose = ("user's", "adversary's")[side]
        if game.single_stage:
            return InputError(f"The {whose} play {fault}")
        return InputError(f"In {game.where(index, step)}, the {whose} policy {fault}")

    steps = enumerate(game.schedule)
    return [[play(index, step) for index in states.tolist()] for step, states in steps]


def _checked(problem: Problem, entry: Any, side: int, is_matrix: bool, may_mix: bool) -> Mixture:
    """One action or a list of (probability, action) pairs, checked as a solver's answer is."""
    stage = problem.stage
    if entry is None:
        raise ValueError("no entry")
    if isinstance(entry, Claim):
        entry = entry.attack if side == ADVERSARY else entry.mixture or entry.release
    elif (own := policy_in(entry)) and own.game.single_stage:
        entry = _solved_play(own, own.game.start, 0, side, stage.names[side])

    def action(given: Any) -> Floats:
        if isinstance(given, Mapping) and given.keys() == set(stage.sensors):
            given = [given[each] for each in stage.sensors]
        elif not isinstance(given, list | np.ndarray) and np.isscalar(given):
            given = _pure(given, len(stage.names[side])) if is_matrix else [given]
        return frozen((problem.checked_action, problem.checked_attack)[side](given))

    if not (isinstance(entry, list | tuple) and entry and isinstance(entry[0], list | tuple)):
        return (Draw(1.0, action(entry)),)
    draws = checked_mixture(entry, action)
    if len({each.tobytes() for _, each in draws}) == 1:
        return (Draw(1.0, draws[0].release),)
    if is_matrix or (side == ADVERSARY and not problem.form.attacked.any()):
        return (Draw(1.0, mean_release(draws)),)
    if side == ADVERSARY:
        raise ValueError("a mixture, and so randomises, and the payoff is curved in the attack")
    if not (may_mix or stage.mixed):
        raise ValueError("a mixture, and so randomises, which needs a stage with mixed=True")
    return draws


def _pure(action: object, count: int) -> Floats:
    """In a matrix game, one number names the action that has all the chance."""
    return np.eye(1, count, whole("an action that", action, 0, count - 1)).ravel()


def _rule(game: MarkovGame, given: Any, side: int) -> Rule:
    keys = given.keys() if isinstance(given, Mapping) else set()
    names_variables = keys & set(game.dynamics.names(0)[side]) and game.start not in keys
    if game.single_stage or names_variables:
        return lambda *_: given  # one action for every state
    if (policy := policy_in(given)) and not policy.game.single_stage:
        return _from_policy(game, policy, side)
    if hasattr(given, "columns"):
        return _from_frame(game, given, side)
    if (rule := _by_state(game, given, dimensions=1)) is None:
        raise InputError(_FORMS.format(game.shape))
    return rule


def _by_state(game: MarkovGame, given: Any, dimensions: int) -> Rule | None:
    """From a function, a table or an array, whose entries have this many dimensions."""
    if callable(given):
        timed = game.horizon is not None and _takes_a_step(given)
        return lambda index, step: given(*game.arguments(index), *[step] * timed)
    if isinstance(given, Mapping):
        return _from_table(game, given)
    if game.shape[1:]:  # An array that lacks the second axis, or both, is the same along them.
        try:
            array = np.asarray(real(np.asarray(given)), dtype=np.float64)
            array = array[:, None] if array.ndim == dimensions + 1 else array
            entry = array.shape[array.ndim - dimensions :]
            given = np.broadcast_to(array, (*game.shape, *entry)).reshape(-1, *entry)
        except (TypeError, ValueError):
            return None
    rows = [*given] if np.iterable(given) and not isinstance(given, str) else []
    return (lambda index, _: rows[index]) if len(rows) == len(game.states) else None


def _from_table(game: MarkovGame, table: Mapping[Any, Any]) -> Rule:
    """An entry for one state comes before an entry that stands for several."""
    keys = sorted(table, key=lambda key: isinstance(key, tuple))
    entries = {index: table[key] for key in keys for index in game.indices(key)}
    return lambda index, _: entries.get(index)


def _from_policy(game: MarkovGame, policy: MarkovPolicy, side: int) -> Rule:
    if game.horizon is None and policy.game.horizon is not None:
        raise InputError("That policy ends at its horizon, and this game has none.")
    # An offline policy has no breached states, and an offline game none to ask about.
    ours, theirs = game.shape[1:], policy.game.shape[1:]
    by_context = ours and theirs and ours != theirs

    def rule(index: int, step: int) -> object:
        state = game.states[index][0] if by_context else game.states[index]
        return _solved_play(policy, state, step, side, game.dynamics.names(index)[side])

    return rule


def _solved_play(
    policy: MarkovPolicy, state: Any, step: int, side: int, names: tuple[str, ...]
) -> object:
    """An answer to another game is read by name, unless the two share none."""
    step, entry = policy.locate(state, step)
    profile = policy.profiles[step]
    pairs = profile.draws(entry) if side == USER else [(1.0, profile.attacks[entry])]
    own = policy.game.dynamics.names(profile.states[entry])[side]
    if own == names or set(own).isdisjoint(names):
        return pairs if len(pairs) > 1 else pairs[0][1]
    return [(chance, dict(zip(own, each, strict=True))) for chance, each in pairs]


def _from_frame(game: MarkovGame, frame: "pd.DataFrame", side: int) -> Rule:
    """The layout of `to_frame`. With no column for the state or the context, the index holds it."""
    if "step" in frame and game.horizon is None:
        raise InputError("The table has a column for the step, and the game has no horizon.")
    steps: dict[object, dict[object, list[Any]]] = {}
    for key, row in zip(frame.index, frame.to_dict("records"), strict=True):
        steps.setdefault(row.get("step"), {}).setdefault(game.key_of(row, key), []).append(row)
    rules = {step: _from_table(game, table) for step, table in steps.items()}
    prefix, sensors = ("release_", "attack_")[side], game.dynamics.stage(0).sensors
    by_sensor = [prefix + each if prefix + each in frame else each for each in sensors]

    def rule(index: int, step: int) -> object:
        names = game.dynamics.names(index)[side]
        columns = zip(names, by_sensor or map(column_of, names), strict=True)
        held = {name: column for name, column in columns if column in frame}
        rows = rules[step if "step" in frame else None](index, step)
        return rows and [
            (row.get("probability", 1.0), {name: row[column] for name, column in held.items()})
            for row in rows
        ]

    return rule


def _takes_a_step(function: Callable[..., object]) -> bool:
    """Whether it needs a second argument, or has one that is called `step`."""
    try:
        second = list(inspect.signature(function).parameters.values())[1]
    except (ValueError, IndexError):
        return False
    positional = second.kind in (second.POSITIONAL_ONLY, second.POSITIONAL_OR_KEYWORD)
    return positional and (second.default is second.empty or second.name == "step")
