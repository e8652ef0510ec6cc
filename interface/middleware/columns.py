"""What the columns of a stream mean, and which ones cannot safely be passed over or kept."""

import difflib
import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

import numpy as np

from privgame.inputs.coordinates import LATITUDES, LONGITUDES
from privgame.inputs.moments import TIME_NAMES, parse_time
from privgame.inputs.table import Notes, cleaned, name_key
from privgame.middleware.coarsening import Sensors, position_in
from privgame.middleware.names import mentions, pattern_of
from privgame.middleware.positions import AXES, may_hide_more
from privgame.models.context.policy import Policy
from privgame.models.errors import InputError
from privgame.models.maxmin.results import Mixture
from privgame.models.observer.signals import SOLVER_NOISE
from privgame.models.wording import listing, nearest
from privgame.solvers.observer.guard import Guard

_TIMES = (*chain.from_iterable(TIME_NAMES), "date")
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
    """The columns, in any letter case, that the readings in `path` may have for these `sources`.

    `first` is the first header that was accepted. The `kept` columns pass through unchanged.
    """

    def __init__(
        self,
        path: str,
        sources: Sequence[Policy] | Sequence[Guard],
        kinds: Mapping[str, str],
        keep: Iterable[str],
        time_column: str | None,
        unguarded: bool,
    ) -> None:
        guards = [each for each in sources if isinstance(each, Guard)]
        self.is_timed = any(each.clock for each in guards)
        if self.is_timed and not all(each.clock for each in guards):
            raise InputError("Some of the guards have a clock, and some none. Choose with --user.")
        self.path, self.notes, self.unguarded = path, Notes(), unguarded
        self._users = [each.user for each in sources]
        self._has_places = bool(guards) and all(each.places for each in guards)
        self._heeds_breaches = any(_differ(*row) for each in sources for row in each.plays)
        self._times = ([cleaned(time_column)] if time_column else _TIMES) if self.is_timed else ()
        self.sensors = sensors = Sensors((name for each in sources for name in each.sensors), kinds)
        self.first: Header | None = None
        self.dropped: dict[str, None] = {}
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
            if name_key(name) not in map(name_key, self._times):  # A slot's start stands for it.
                self.kept.append(name)
        self.needed = {*_STATE, "user", *sensors.kinds, *self.kept}
        taken = set(map(name_key, self.needed))
        optional = {name_key(name): name for name in (*sensors.axis_columns, *self._times)}
        self._wanted = self.needed | {name for key, name in optional.items() if key not in taken}
        # "wifi (5 GHz)" and "wifi (2.4 GHz)" share a key, which then stands for neither.
        self._by_key: dict[str, str | None] = {}
        for name in self._wanted:
            key = name_key(name)
            self._by_key[key] = name if key and key not in self._by_key else None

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
                raise InputError(f"{self.path} has two columns for {known!r}. Rename one.")
        time = [name for name in self._times if name in places][:1]
        if time == ["time"] and "date" in places:
            time = ["date", "time"]
        return Header(places, others, self.sensors.pair(places), time)

    @property
    def is_split(self) -> bool:
        """Whether a position is written as a latitude and a longitude."""
        return bool(self._has_places and self.first and self.first.pair)

    def written(self, is_csv: bool) -> list[str]:
        """The columns of the output. For JSON Lines, ask after the first row."""
        sensors = self._read(self.first) if is_csv and self.first else list(self.sensors.kinds)
        if self.is_split:
            sensors = [*AXES, *(name for name in sensors if name not in self.sensors.located)]
        return ["time"] * self.is_timed + self.kept + sensors

    def accept(self, header: Header) -> None:
        """Check a CSV header, or a new set of keys in JSON Lines."""
        if self.is_timed and not (self.first or header.time):
            raise InputError(
                f"The guard goes by the clock, and {self.path} has no `{self._times[0]}` column. "
                "Give each reading its time, or name that column with --time-column."
            )
        self.first = self.first or header
        unused = {*self.sensors.axis_columns, *self._times} - {*header.pair, *header.time}
        for name in (*header.others, *(name for name in header.places if name in unused)):
            if len(self.dropped) < 20:
                self.dropped[name[:40]] = None
        if not self.unguarded and "user" not in header.places:
            self._check_not_misnamed("user", header)
        if self._heeds_breaches and "breached" not in header.places:
            self._check_not_misnamed("breached", header)
            self.notes.add("rows with no `breached` were taken as not breached")

    def check_complete(self, header: Header) -> None:
        """No later row of a CSV file can bring a column that its header lacks."""
        path, present = self.path, header.places
        for name in (name for name in self.kept if name not in present):
            raise InputError(f"{path} has no column {name!r} to keep.{nearest(name, self.dropped)}")
        if len(self._users) > 1 and "user" not in present:
            raise InputError(
                f"There are {len(self._users):,} users, and {path} has no `user` column. Add "
                f"one, or choose with --user: {listing(self._users)}."
            )
        if "context" not in present and not self._has_places:
            raise InputError(
                f"{path} has no `context` column. To label raw positions, make the guard with "
                "protect --places."
            )
        absent = sorted({*self.sensors.kinds} - {*self._read(header)})
        if not self._read(header):
            raise InputError(f"{path} has no column for any of the sensors {listing(absent)}.")
        if absent:
            self.notes.add(f"{path} has no column for the sensors {listing(absent)}")

    def _read(self, header: Header) -> list[str]:
        """The sensors that a header gives."""
        joined = self.sensors.located if header.pair else ()
        return [name for name in self.sensors.kinds if name in (*header.places, *joined)]

    def _check_not_misnamed(self, role: str, header: Header) -> None:
        """Refuse a column that may be the absent one: dropping it would release too much."""
        spellings, stakes = _MISNAMED[role]
        for name in (*header.others, *(name for name in header.places if name in self.kept)):
            key = name_key(name[:100])
            if re.fullmatch(spellings, key) or difflib.get_close_matches(key, [role], cutoff=0.85):
                raise InputError(
                    f"{self.path} has a column {name[:60]!r}, and none called {role!r}. "
                    f"{stakes}, so rename it to {role!r}, or add that column."
                )


class Labels:
    """The contexts of the users seen so far, which a kept column must not hold, nor a position."""

    def __init__(self) -> None:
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


def _differ(calm: Mixture, breached: Mixture | None = None) -> bool:
    if breached is None:
        return False
    return len(calm) != len(breached) or any(
        max(abs(p - q), np.abs(x - y).max()) > SOLVER_NOISE
        for (p, x), (q, y) in zip(calm, breached, strict=True)
    )
