"""The keys of a scenario that are a game's settings."""

from typing import Any, Literal

from pydantic import BaseModel

from privgame.inputs.documents import Listed
from privgame.models.checks import label
from privgame.models.errors import InputError

Name = str | int
PerSensor = Listed[float] | dict[str, float]
Levels = Listed[float] | Literal["any"]


class GameKeys(BaseModel, extra="forbid", strict=True):
    sensitive: Listed[Name] | Name | None = None
    weights: PerSensor | None = None
    sensors: dict[str, float] | Listed[str] | None = None
    power: float | Literal["unlimited"] = 2  # Not null, which could mean 2 or unlimited.
    steepness: float | None = None
    threshold: float | None = None
    discount: float | None = None
    omega: float | None = None
    carryover: float | None = None
    escalation: float | None = None
    adversary: Literal["online", "offline"] | None = None
    mixed: bool | None = None
    attack_costs: PerSensor | None = None
    at_least: PerSensor | None = None
    at_most: PerSensor | None = None
    levels: Listed[float] | Listed[Levels | None] | dict[str, Levels] | None = None
    min_accuracy: float | None = None
    max_leak: float | None = None


def game_settings(file: GameKeys) -> dict[str, Any]:
    settings = file.model_dump(
        include=set(GameKeys.model_fields), exclude_unset=True, exclude_none=True
    )
    if "sensitive" in settings:
        named = file.sensitive if isinstance(file.sensitive, list) else [file.sensitive]
        settings["sensitive"] = [label(name) for name in named]
    for key, other in (("sensors", "weights"), ("weights", "sensors")):
        if isinstance(table := settings.get(key), dict):
            if other in settings:
                raise InputError(f"the table [{key}] gives names and weights; leave {other} out.")
            settings |= {"sensors": list(table), "weights": list(table.values())}
    if "sensors" in settings:
        settings.setdefault("weights", [1 / len(settings["sensors"]) for _ in settings["sensors"]])
    return settings
