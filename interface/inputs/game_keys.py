"""The keys of a scenario that follow from the table of settings."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, create_model

from privgame.inputs.documents import Listed
from privgame.models.checks import label, labels
from privgame.models.context import settings as table
from privgame.models.context.settings import Kind, Setting
from privgame.models.errors import InputError

Name = str | int
PerSensor = Listed[float] | dict[str, float]
Levels = Listed[float] | Literal["any"]


_TYPES: dict[Kind, Any] = {
    Kind.NUMBER: float | None,
    Kind.PER_SENSOR: PerSensor | None,
    Kind.LEVELS: Listed[float] | Listed[Levels | None] | dict[str, Levels] | None,
    Kind.POWER: float | Literal["unlimited"],  # Not null, which could mean 2 or unlimited.
    Kind.SWITCH: bool | None,
    Kind.ADVERSARY: Literal["online", "offline"] | None,
    Kind.SENSORS: dict[str, float] | Listed[str] | None,
    Kind.SENSITIVE: Listed[Name] | Name | dict[str, float] | None,
    Kind.COLUMN: Name | None,
    Kind.DURATION: str | None,
    Kind.NAME: str | None,
}


class StrictKeys(BaseModel, extra="forbid", strict=True):
    pass


def _keys(name: str, settings: Iterable[Setting], types: dict[Kind, Any]) -> type[BaseModel]:
    keys: dict[str, Any] = {s.name: (types[s.kind], None) for s in settings if s.kind in types}
    return create_model(name, __base__=StrictKeys, **keys)


if TYPE_CHECKING:  # A type checker cannot follow the table, and needs distinct bases.

    class GameKeys(StrictKeys): ...

    class TraceKeys(StrictKeys): ...

    class SolverKeys(StrictKeys): ...

else:
    _BY_CONTEXT = dict[str, _keys("ContextKeys", table.OF_CONTEXT, _TYPES)] | None
    GameKeys = _keys("GameKeys", table.OF_GAME, {**_TYPES, Kind.BY_CONTEXT: _BY_CONTEXT})
    TraceKeys = _keys("TraceKeys", table.OF_TRACE, _TYPES)
    SolverKeys = _keys("SolverKeys", (*table.OF_SOLVER, *table.OF_LOOP), _TYPES)


def game_settings(file: GameKeys) -> dict[str, Any]:
    settings = file.model_dump(
        include=set(GameKeys.model_fields), exclude_unset=True, exclude_none=True
    )
    if isinstance(named := settings.get("sensitive"), str | int | list):
        settings["sensitive"] = [*map(label, named if isinstance(named, list) else [named])]
    for key in ("sensitive", "by_context"):
        if isinstance(keyed := settings.get(key), dict):
            settings[key] = dict(zip(labels(key, keyed, len(keyed)), keyed.values(), strict=True))
    for key, other in (("sensors", "weights"), ("weights", "sensors")):
        if isinstance(keyed := settings.get(key), dict):
            if other in settings:
                raise InputError(f"the table [{key}] gives names and weights; leave {other} out.")
            settings |= {"sensors": list(keyed), "weights": list(keyed.values())}
    if "sensors" in settings:
        settings.setdefault("weights", [1 / len(settings["sensors"]) for _ in settings["sensors"]])
    return settings
