"""What the columns of a stream mean, and which ones cannot safely be passed over."""

import difflib
import re
from collections.abc import Collection, Sequence

from privgame.inputs.table import name_key
from privgame.middleware.positions import LATITUDES, LONGITUDES
from privgame.middleware.readings import Record
from privgame.models.errors import InputError

STATE = ("context", "breached")
_MISNAMED = {
    "breached": re.compile(r".*(breach|compromis|attack|hack|leak).*"),
    "user": re.compile(r"u?uid|(user|person|participant|subject)s?(id|name)?|deviceid"),
}
_STAKES = {
    "breached": "The policy releases otherwise after a breach",
    "user": "A guard must keep each user's steps apart",
}


class Position:
    """A latitude column and a longitude column, as the reading of the one coordinates sensor."""

    def __init__(self, sensors: Sequence[str], coordinates: Sequence[str]) -> None:
        self.sensor = coordinates[0] if len(coordinates) == 1 else None
        taken = set(map(name_key, sensors))
        self.columns = [name for name in (*LATITUDES, *LONGITUDES) if name not in taken]
        if not coordinates:
            self.columns = []

    def pair(self, present: Collection[str]) -> list[str]:
        """The two columns that stand for the sensor, if it has none of its own."""
        if self.sensor is None or self.sensor in present:
            return []
        found = [name for name in self.columns if name in present]
        return found if [name in LATITUDES for name in found] == [True, False] else []

    def joined(self, values: Record) -> Record:
        if self.sensor is None or not (pair := self.pair(values)):
            return values
        parts = [values[name] for name in pair]
        if all(part in ("", None) for part in parts):
            return values
        if all(isinstance(part, str) for part in parts):
            return values | {self.sensor: ",".join(str(part).replace(",", ".") for part in parts)}
        return values | {self.sensor: dict(zip(pair, parts, strict=True))}


def check_names(sensors: Sequence[str], keep: Sequence[str], position: Position) -> None:
    for name in (name for name in sensors if name_key(name) in (*STATE, "user")):
        raise InputError(f"A sensor cannot be called {name!r}: that column has another meaning.")
    guarded = {*STATE, *map(name_key, sensors), *position.columns}
    for name in (name for name in keep if name_key(name) in guarded):
        raise InputError(f"--keep cannot name {name!r}: the policy exists to guard that column.")


def check_not_misnamed(source: str, role: str, others: Sequence[str]) -> None:
    """Refuse a column that may be the absent one: dropping it would release too much."""
    for name in others:
        key = name_key(name[:100])
        if _MISNAMED[role].fullmatch(key) or difflib.get_close_matches(key, [role], cutoff=0.85):
            raise InputError(
                f"{source} has a column {name[:60]!r}, and none called {role!r}. {_STAKES[role]}, "
                f"so rename it to {role!r}, or add that column."
            )
