"""What the columns of a stream mean, and which ones cannot safely be passed over or kept."""

import difflib
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from privgame.inputs.coordinates import LATITUDES, LONGITUDES
from privgame.inputs.moments import TIME_NAMES, parse_time
from privgame.inputs.table import cleaned, name_key
from privgame.middleware.coarsening import Sensors, position_in
from privgame.middleware.names import mentions, pattern_of
from privgame.middleware.positions import may_hide_more
from privgame.models.errors import InputError

TIMES = (*chain.from_iterable(TIME_NAMES), "date")
_STATE = ("context", "breached")
_LARGE_NUMBER = re.compile(r"-?\d{4,}(\.\d*)?")
# What a column may be called by mistake, and what is at stake if it is then dropped.
_MISNAMED = {
    "user": (
        r"u?uid|(user|person|participant|subject)s?(id|name)?|deviceid",
        "A guard must keep each user's steps apart",
    ),
    "breached": (
        r".*(breach|compromis|attack|hack|leak).*",
        "The policy releases otherwise after a breach",
    ),
}


class Header(NamedTuple):
    """Where each known column stands, the others, and those that give the position and the time."""

    places: dict[str, int]
    others: list[str]
    pair: list[str]
    time: list[str]


class Columns:
    """The columns that a `source` may have, in any letter case.

    `times` are the names that its time may have, if one is needed. The `kept` columns pass through
    unchanged, and so must hold no position and no context.
    """

    def __init__(
        self, source: str, sensors: Sensors, keep: Iterable[str], times: Sequence[str]
    ) -> None:
        self.source, self.sensors, self.times = source, sensors, times
        for name in sensors.kinds:
            if name_key(name) in (*_STATE, "user", "time"):
                raise InputError(
                    f"A sensor cannot be called {name!r}: that column has another meaning."
                )
        guarded = {*map(name_key, (*_STATE, *sensors.kinds, *LATITUDES, *LONGITUDES))}
        self.kept: list[str] = []
        for name in dict.fromkeys(map(cleaned, keep)):
            if name_key(name) in guarded:
                raise InputError(
                    f"--keep cannot name {name!r}: that column is what is to be guarded."
                )
            if name_key(name) not in map(name_key, times):  # The slot's start stands in for it.
                self.kept.append(name)
        self.needed = {*_STATE, "user", *sensors.kinds, *self.kept}
        taken = set(map(name_key, self.needed))
        optional = {name_key(name): name for name in (*sensors.axis_columns, *times)}
        self._wanted = self.needed | {name for key, name in optional.items() if key not in taken}
        # "wifi (5 GHz)" and "wifi (2.4 GHz)" share a key, which then stands for neither.
        self._by_key: dict[str, str | None] = {}
        for name in self._wanted:
            key = name_key(name)
            self._by_key[key] = name if key and key not in self._by_key else None
        self._labels: set[str] = set()
        self._sensitive: set[str] = set()
        self._secrets: re.Pattern[str] | None = None

    def known(self, name: str) -> str | None:
        return name if name in self._wanted else self._by_key.get(name_key(name))

    def header(self, names: Sequence[str]) -> Header:
        """An exact spelling beats any other."""
        places: dict[str, int] = {}
        others, exact = [], self._wanted.intersection(names)
        for place, name in enumerate(names):
            known = self.known(name)
            if known is None or (known in exact and name != known):
                others += [name] * bool(name)
            elif places.setdefault(known, place) != place:
                raise InputError(f"{self.source} has two columns for {known!r}. Rename one.")
        time = [name for name in self.times if name in places][:1]
        if time == ["time"] and "date" in places:
            time = ["date", "time"]
        return Header(places, others, self.sensors.pair(places), time)

    def check_not_misnamed(self, role: str, header: Header) -> None:
        """Refuse a column that may be the absent one: dropping it would release too much."""
        spellings, stakes = _MISNAMED[role]
        for name in (*header.others, *(name for name in header.places if name in self.kept)):
            key = name_key(name[:100])
            if re.fullmatch(spellings, key) or difflib.get_close_matches(key, [role], cutoff=0.85):
                raise InputError(
                    f"{self.source} has a column {name[:60]!r}, and none called {role!r}. "
                    f"{stakes}, so rename it to {role!r}, or add that column."
                )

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
