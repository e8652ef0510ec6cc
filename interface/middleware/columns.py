"""What the columns of a stream mean, and which ones cannot safely be passed over."""

import difflib
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any

from privgame.inputs.coordinates import LATITUDES, LONGITUDES, coordinate
from privgame.inputs.moments import TIME_NAMES, parse_time
from privgame.inputs.table import cleaned, name_key
from privgame.middleware.coarsening import COORDINATES, position_in
from privgame.middleware.names import mentions, pattern_of
from privgame.middleware.positions import may_hide_more
from privgame.models.errors import InputError

STATE = ("context", "breached")
TIMES = (*chain.from_iterable(TIME_NAMES), "date")
_LARGE_NUMBER = re.compile(r"-?\d{4,}(\.\d*)?")
_MISNAMED = {
    "breached": re.compile(r".*(breach|compromis|attack|hack|leak).*"),
    "user": re.compile(r"u?uid|(user|person|participant|subject)s?(id|name)?|deviceid"),
}
_STAKES = {
    "breached": "The policy releases otherwise after a breach",
    "user": "A guard must keep each user's steps apart",
}


class PositionColumns:
    """A latitude column and a longitude column, as the reading of the one coordinates sensor."""

    def __init__(self, kinds: Mapping[str, str | None]) -> None:
        coordinates = [name for name, kind in kinds.items() if kind == COORDINATES]
        self.sensor = coordinates[0] if len(coordinates) == 1 else None
        taken = set(map(name_key, kinds))
        names = (*LATITUDES, *LONGITUDES) if coordinates else ()
        self.columns = [name for name in names if name_key(name) not in taken]

    def pair(self, present: Collection[str]) -> list[str]:
        """The two columns that stand for the sensor, if it has none of its own."""
        if self.sensor is None or self.sensor in present:
            return []
        found = [name for name in self.columns if name in present]
        return found if [name in LATITUDES for name in found] == [True, False] else []

    def joined(self, values: Mapping[str, Any], pair: list[str]) -> Mapping[str, Any]:
        parts = [values[name] for name in pair]
        if self.sensor is None or all(part in ("", None) for part in parts):
            return values
        if all(isinstance(part, str) for part in parts):
            texts = (
                part if part.lstrip("-").replace(".", "", 1).isdigit() else coordinate(part)
                for part in parts
            )
            return {**values, self.sensor: ",".join(map(str, texts))}
        return {**values, self.sensor: dict(zip(("latitude", "longitude"), parts, strict=True))}

    def split(self, released: dict[str, Any]) -> dict[str, Any]:
        """What was released, with the sensor's position as a latitude and a longitude again."""
        position = position_in(released.pop(self.sensor or "", None)) or (None, None)
        return dict(zip(("latitude", "longitude"), position, strict=True)) | released


class KeptColumns:
    """The columns that pass through unchanged, which must hold no position and no context."""

    def __init__(self, names: Iterable[str], sensors: Sequence[str]) -> None:
        self.names = list(dict.fromkeys(map(cleaned, names)))
        for name in (name for name in sensors if name_key(name) in (*STATE, "user", "time")):
            raise InputError(
                f"A sensor cannot be called {name!r}: that column has another meaning."
            )
        guarded = set(map(name_key, (*STATE, *sensors, *LATITUDES, *LONGITUDES)))
        for name in (name for name in self.names if name_key(name) in guarded):
            raise InputError(f"--keep cannot name {name!r}: that column is what is to be guarded.")
        self._labels: set[str] = set()
        self._sensitive: set[str] = set()
        self._secrets: re.Pattern[str] | None = None

    def watch_for(self, contexts: Iterable[str], sensitive: Iterable[str]) -> None:
        # A number may be anything, so it counts only as a copy of its own row's context.
        self._labels.update(each.casefold() for each in contexts if not each.isdigit())
        self._sensitive.update(each for each in sensitive if not each.isdigit())
        self._secrets = pattern_of(self._sensitive)

    def fault(self, name: str, value: object, context: str) -> str | None:
        """What a cell of a kept column holds that it must not."""
        if value is None or not (text := cleaned(str(value))) or name == "user":
            return None
        if text == context or text.casefold() in self._labels:
            return "a context's label"
        if self._secrets and mentions(self._secrets, text):
            return "a sensitive context's label"
        if _LARGE_NUMBER.fullmatch(text) and abs(float(text)) > 180:
            return None
        with suppress(InputError):
            if ":" in text and parse_time(text, "day-first"):
                return None
        is_pair = "." in text and position_in(value) is not None
        return "what may be a position" if is_pair or may_hide_more(text) else None


def check_not_misnamed(source: str, role: str, others: Sequence[str]) -> None:
    """Refuse a column that may be the absent one: dropping it would release too much."""
    for name in others:
        key = name_key(name[:100])
        if _MISNAMED[role].fullmatch(key) or difflib.get_close_matches(key, [role], cutoff=0.85):
            raise InputError(
                f"{source} has a column {name[:60]!r}, and none called {role!r}. {_STAKES[role]}, "
                f"so rename it to {role!r}, or add that column."
            )
