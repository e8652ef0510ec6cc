"""Reading a policy in any of the forms that a user may hold one."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeGuard, TypeVar

import numpy as np

from privgame.models.checks import Floats, label, one_of
from privgame.models.context.game import Game
from privgame.models.context.policy import Plays, Policy, Solution
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError, PrivgameError
from privgame.models.maxmin.results import Claim, Draw, Mixture
from privgame.models.wording import listing
from privgame.solvers.game import baselines
from privgame.solvers.stage.claims import checked_attack, checked_mixture, checked_release
from privgame.solvers.stage.problem import AnyStage
from privgame.solvers.stage.registry import choose_for_game

if TYPE_CHECKING:
    import pandas as pd

Entry = TypeVar("Entry")
Rule = Callable[[str, bool | None], object]
BASELINES = ("fixed", "myopic", "reduced")


def as_plays(game: Game, policy: object) -> Plays:
    """A solved or saved policy, a baseline's name, a function, a table or an array, checked."""
    if not isinstance(game, Game):
        raise InputError(f"This takes a game or a stage, and then a policy, not {game!r:.100}.")
    if isinstance(policy, str):
        if one_of("baseline", policy, BASELINES) != "fixed":
            solver = choose_for_game("auto", game)
            return (baselines.myopic if policy == "myopic" else baselines.reduced)(game, solver)
        policy = baselines.fixed(game)[0][0][0].release

    return _in_every_state(game, _rule(game, policy, "release"), as_draws)


def as_attacks(game: Game, adversary: object) -> Floats:
    """The adversary's side of a policy, or attacks in any of the forms that a policy may have."""

    def checked(stage: Stage, entry: object) -> Floats:
        return checked_attack(stage, by_position(stage, entry))

    return np.array(_in_every_state(game, _rule(game, adversary, "attack"), checked))


def as_draws(stage: AnyStage, entry: object) -> Mixture:
    """One action, or a list of (probability, action) pairs. A ValueError says what is wrong."""
    if isinstance(entry, Claim):
        entry = entry.release if entry.mixture is None else entry.mixture
    if isinstance(entry, list | tuple) and entry and isinstance(entry[0], list | tuple):
        return checked_mixture(stage, entry)
    return (Draw(1.0, checked_release(stage, by_position(stage, entry))),)


def by_position(stage: AnyStage, entry: object) -> object:
    """A table by sensor as a list."""
    if not (isinstance(entry, Mapping) and isinstance(stage, Stage)):
        return entry
    if set(entry) != set(stage.sensors):
        raise ValueError(f"entries for {listing(entry)}, not for {listing(stage.sensors)}")
    return [entry[name] for name in stage.sensors]


def is_frame(given: object) -> "TypeGuard[pd.DataFrame]":
    """Without importing pandas."""
    return hasattr(given, "columns")


def _in_every_state(
    game: Game, rule: Rule, check: Callable[[Stage, object], Entry]
) -> tuple[tuple[Entry, ...], ...]:
    def entry(context: int, column: int) -> Entry:
        place = game.state_name(context, column)
        try:
            given = rule(game.contexts[context], game.breach_states[column])
        except PrivgameError:
            raise
        except Exception as error:
            raise InputError(f"In {place}, the policy raised {error!r}.") from error
        try:
            return check(game.stages[context], given)
        except (TypeError, ValueError) as error:
            raise InputError(f"In {place}, the policy has {error}.") from error

    contexts, columns = game.shape
    return tuple(tuple(entry(c, r) for r in range(columns)) for c in range(contexts))


def _rule(game: Game, given: object, side: str) -> Rule:
    if isinstance(given, Solution):
        given = given.policy
    if isinstance(given, Policy):
        return _from_policy(game, given, side)
    if is_frame(given):
        given = _from_frame(game, given, side)
    if isinstance(given, Mapping):
        return _from_table(game, given)
    if callable(given):
        return given
    try:
        array = np.asarray(given, dtype=np.float64)
        array = array[:, None] if array.ndim == 2 else array
        full = np.broadcast_to(array, (*game.shape, array.shape[-1]))
    except (TypeError, ValueError, IndexError):
        raise InputError(
            "A policy is a solved one, a baseline's name, a function of (context, breached), a "
            f"table by context, or an array that fits {(*game.shape, len(game.stage.weights))}."
        ) from None
    return lambda context, breached: full[game.chain.index(context), int(bool(breached))]


def _from_policy(game: Game, policy: Policy, side: str) -> Rule:
    sensors, order = game.stage.sensors, np.arange(len(policy.sensors))
    if set(sensors) == set(policy.sensors):
        position = {name: place for place, name in enumerate(policy.sensors)}
        order = np.array([position[name] for name in sensors])
    if absent := set(game.contexts) - set(policy.contexts):
        raise InputError(f"The policy says nothing of the contexts {listing(sorted(absent))}.")

    def rule(context: str, breached: bool | None) -> object:
        if side == "attack":
            return policy.attacks[policy.game.chain.index(context), -1 if breached else 0, order]
        return [(chance, release[order]) for chance, release in policy.mixture(context, breached)]

    return rule


def _from_table(game: Game, table: Mapping[object, object]) -> Rule:
    """Keys are contexts, or (context, breached) pairs, which take precedence."""
    entries = {
        (label(key[0]), bool(key[1])) if isinstance(key, tuple) else (label(key), None): entry
        for key, entry in table.items()
    }
    for context, _ in entries:
        game.chain.index(context)

    def rule(context: str, breached: bool | None) -> object:
        for key in ((context, bool(breached)), (context, None)):
            if key in entries:
                return entries[key]
        raise InputError(
            f"The policy's table has no entry for {context!r} with breached={breached}."
        )

    return rule


def _from_frame(game: Game, frame: "pd.DataFrame", side: str) -> Mapping[object, object]:
    """The layout of `Policy.to_frame`, or one column for each sensor, indexed by context."""
    columns = [
        f"{side}_{name}" if f"{side}_{name}" in frame else name for name in game.stage.sensors
    ]
    if absent := [name for name in columns if name not in frame]:
        raise InputError(f"The policy's table has no column for the sensors {listing(absent)}.")
    table: dict[Any, Any] = {}
    for index, row in zip(frame.index, frame.to_dict("records"), strict=True):
        context, breached = row.get("context", index), row.get("breached")
        key = context if breached not in (True, False) else (context, breached)
        entry = [row[name] for name in columns]
        if side == "attack":
            table[key] = entry
        else:
            table.setdefault(key, []).append((row.get("probability", 1.0), entry))
    return table
