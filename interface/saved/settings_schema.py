"""The settings of a `Stage` or a `Game` as JSON, with the user's constraints as rows."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from pydantic import create_model

from privgame.inputs.documents import Listed
from privgame.models.context.chain import Chain
from privgame.models.context.game import Game
from privgame.models.context.restrictions import OwnRows
from privgame.models.context.settings import OF_CONTEXT, OF_GAME, OF_STAGE, Kind, Setting
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError
from privgame.saved.form_schema import (
    Closed,
    Entries,
    Json,
    Number,
    Numbers,
    SavedPolytope,
    polytope_entry,
)

CODE = tuple(each.name for each in OF_GAME if each.kind is Kind.CODE)
# Every release has written these, so a file without one is damaged, and no default stands in.
_ALWAYS = {"sensitive", "weights", "power", "steepness", "threshold", "discount", "omega"}
_ALWAYS |= {"carryover", "escalation"}


def _fields(
    settings: Iterable[Setting], required: set[str], by_context: object = None
) -> dict[str, Any]:
    types = {
        Kind.NUMBER: float | None,
        Kind.PER_SENSOR: Numbers | None,
        Kind.LEVELS: Listed[Numbers | None] | None,
        Kind.POWER: Number | Literal["unlimited"],
        Kind.SWITCH: bool | None,
        Kind.ADVERSARY: str,
        Kind.SENSORS: Listed[str] | None,
        Kind.SENSITIVE: Listed[str] | dict[str, Number],
        Kind.BY_CONTEXT: by_context,
    }
    return {
        each.name: (types[each.kind], ... if each.name in required else None)
        for each in settings
        if each.kind is not Kind.CODE
    }


class _Chain(Closed):
    prior: Numbers
    transitions: Entries


class _Rows(Closed):
    constraints: SavedPolytope | None = None


class _Priced(_Rows):
    price: Number


# Their fields come from the table of settings, which a type checker cannot follow.
_Own: Any = create_model("_Own", __base__=_Rows, **_fields(OF_CONTEXT, set()))
SavedStage: Any = create_model("SavedStage", __base__=_Priced, **_fields(OF_STAGE, _ALWAYS))
SavedGame: Any = create_model(
    "SavedGame", __base__=_Chain, **_fields(OF_GAME, _ALWAYS, by_context=dict[str, _Own])
)


def stage_settings(stage: Stage) -> Json:
    if "quality" in stage.extensions:
        raise InputError("This stage's quality curve is Python code, which a file cannot hold.")
    rows = {"constraints": rows_entry(stage)} if stage.constraints else {}
    return _without_code(stage.settings()) | rows


def game_settings(game: Game) -> Json:
    """The usual stage's constraints are left out: an entry has them beside its game."""
    settings = _without_code(game.settings())
    for name, own in game.by_context.items():
        rows = rows_entry(game.stages[game.chain.index(name)])
        settings["by_context"][name] = _without_code(own) | (
            {"constraints": rows} if "constraints" in own else {}
        )
    return settings | {"prior": game.chain.prior.tolist(), "transitions": game.chain.transitions()}


def rows_entry(stage: Stage) -> Json | None:
    if not stage.constraints:
        return None
    (rows,) = stage.constraints
    assert isinstance(rows, OwnRows)  # Certifying has read them.
    return polytope_entry(rows.polytope)


def read_stage(saved: SavedStage) -> Stage:
    settings = saved.model_dump(exclude={"constraints"}, exclude_unset=True)
    return Stage(**settings, constraints=_constraints(saved.constraints, len(saved.weights or ())))


def read_game(saved: SavedGame, contexts: list[str], rows: SavedPolytope | None) -> Game:
    count = len(saved.weights or ())
    settings = saved.model_dump(exclude={"prior", "transitions"}, exclude_unset=True)
    for name, own in (saved.by_context or {}).items():
        if "constraints" in own.model_fields_set:
            settings["by_context"][name]["constraints"] = _constraints(own.constraints, count)
    return Game(
        read_chain(saved.transitions, contexts, saved.prior),
        **settings,
        constraints=_constraints(rows, count),
    )


def _without_code(settings: Mapping[str, object]) -> Json:
    return {name: value for name, value in settings.items() if name not in CODE}


def _constraints(saved: SavedPolytope | None, count: int) -> tuple[OwnRows, ...]:
    if saved is None:
        return ()
    rows = saved.read()
    ours = [each[1:] for each in rows.variables[: count + 2]]
    if rows.names[count : count + 2] != ("accuracy", "leak") or {*ours} != {(0, 1, False)}:
        raise InputError(
            "the variables of its constraints must begin with the releases, the accuracy and the "
            "leak, each from 0 to 1."
        )
    return (OwnRows("saved constraints", rows),)


def read_chain(transitions: Entries, contexts: Sequence[str], prior: Sequence[float]) -> Chain:
    from scipy import sparse

    size, moves = len(contexts), np.array(transitions).reshape(-1, 3)
    if not len(moves) or moves[:, :2].max() >= size:
        raise InputError(f"its transitions must join contexts numbered from 0 to {size - 1}.")
    starts, ends = moves[:, :2].T.astype(np.intp)
    matrix = sparse.coo_array((moves[:, 2], (starts, ends)), shape=(size, size))
    return Chain(matrix, contexts, prior)
