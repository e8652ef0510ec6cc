"""Which columns of a table are the context, the user and the times."""

import datetime
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from privgame.inputs.coordinates import ACCURACIES, LATITUDES, LONGITUDES
from privgame.inputs.layout import mostly
from privgame.inputs.moments import TIME_NAMES
from privgame.inputs.table import Chunk, Column, Table, name_key, says_none, texts
from privgame.inputs.times import TimeKind, is_absent, sampled_times
from privgame.models.errors import InputError
from privgame.models.wording import listing

Given = Mapping[str, str | int | None]
"""The roles to fill, each with the column that the user named for it, if any."""

_PLACES = ("context", "location", "place", "activity")
# For each role, its usual names. A later group counts only if no name of an earlier one is there.
_NAMES: dict[str, Sequence[Sequence[str]]] = {
    "context": (
        _PLACES,
        [f"{noun} {tail}" for noun in (*_PLACES, "venue") for tail in ("", "id", "name", "label")],
        ("concept:name",),
    ),
    "latitude": (LATITUDES[:2], LATITUDES),
    "longitude": (LONGITUDES[:4], LONGITUDES),
    "user": (
        ("user", "uid", "user id"),
        [
            f"{noun} {tail}"
            for noun in ("user", "subject", "participant", "person")
            for tail in ("", "id", "name")
        ],
    ),
    "time": TIME_NAMES,
    "end": (
        ("end time",),
        ("end", "ended at", "finished at", "end timestamp", "end datetime", "stop time", "stop"),
        ("end date",),
    ),
    "accuracy": (ACCURACIES,),
    "device": (("device id", "device tag", "device name", "device"),),
}
# Names that are less sure. The first whose cells fit the role is taken. An index has no name.
_LIKELY = {
    "user": (
        *("patient id", "respondent id", "teilnehmer", "proband", "volunteer"),
        *("case id", "case:concept:name", "device id"),
    ),
    "time": (
        *("tracked at", "recorded at", "time:timestamp", "tst", "arrival time", "check-in time"),
        *("index level 0", "index level 1", "unnamed: 0", ""),
    ),
    "end": ("leaving datetime", "departure time", "check-out time"),
}
_DATES = (("start date",), ("date",))
_HOURS = ("hour", "hr", "hour of day", "time of day")
_WORDS = re.compile(r"\D{5,}")
_HOUR = re.compile(r"([01]?\d|2[0-4])(\.0+)?")


def usual_names(given: Given) -> list[str]:
    """What a header may hold, by which it is found under a title."""
    names = [name for role in given for group in _NAMES.get(role, ()) for name in group]
    names += ["start date", "date", "tracked at", "device id", "case id"]
    return [*names, *(str(name) for name in given.values() if name is not None)]


class Derived(NamedTuple):
    """A role whose cells are worked out from other columns."""

    positions: Sequence[int]
    combine: Callable[[Chunk], Column]


class Columns:
    """The columns that the user named, and the others, found by their names and their cells.

    `roles` gives the positions. A time has several where its date, hour and minute stand apart.
    """

    def __init__(self, table: Table, given: Given, derived: Mapping[str, Derived] = {}) -> None:
        self.table, self.keys = table, [name_key(name) for name in table.names]
        self.times = cache(lambda at: sampled_times(table.column(at)))
        self._derived = derived
        self.is_user_guessed = False
        """Whether the user's column has at best a likely name, such as `device_id`."""
        self.roles: dict[str, Sequence[int]] = {
            role: [table.position(name)]
            for role, name in given.items()
            if name is not None and (not says_none(name) or "none" in self.keys)
        }
        if len(self.positions) < len(self.roles):
            raise table.lacks("separate columns for two roles", "Give each role its own.")
        self.roles |= {role: each.positions for role, each in derived.items()}
        wanted = [role for role in _NAMES if role in given and given[role] is None]
        for role in (role for role in wanted if role not in derived):
            if (role != "end" or "time" in self.roles) and (found := self._find(role)):
                self.roles[role] = found
        if not table.has_header and "context" in wanted:
            self._take_times_and_labels(needs_time="time" in wanted)
        self._counts_days = self.roles.keys() >= {"date", "time"}
        self._join_times(may_find_parts=given.get("date") is None)
        self.open_roles = set(wanted).difference(self.roles)
        """The roles that have no column, where the user has not said that there is none."""
        time = self.roles.get("time", ())
        clocks = table.cells(time[1]) if len(time) == 2 else []
        self._has_minutes = any(re.fullmatch("[0-9]{4}", cell) for cell in clocks)  # as 0830
        self.has_only_hours = not self._has_minutes and mostly(_HOUR.fullmatch, clocks)

    @property
    def positions(self) -> set[int]:
        return {at for each in self.roles.values() for at in each}

    @property
    def unused(self) -> list[int]:
        return sorted(set(range(len(self.keys))) - self.positions)

    def kind(self, at: int) -> TimeKind | None:
        return self.times(at)[0]

    def chunks(self, others: Sequence[int]) -> Iterator[tuple[dict[str, Column], Chunk]]:
        """Each role's cells, and with them those at `others`."""
        positions = [*others, *self.positions]
        for columns, lines in self.table.chunks(positions):
            by_position, cells = dict(zip(positions, columns, strict=True)), {}
            for role, own in self.roles.items():
                parts = [by_position[at] for at in own]
                if role in self._derived:
                    cells[role] = self._derived[role].combine(Chunk(parts, lines))
                else:
                    cells[role] = self._joined(*map(texts, parts)) if parts[1:] else parts[0]
            yield cells, Chunk(columns[: len(others)], lines)

    def describe(self, time_detail: str) -> str:
        names, used = self.table.names, []
        for role in (role for role in _NAMES if role in self.roles):
            parts = [repr(names[at]) for at in self.roles[role]]
            shown = " + ".join([*parts[:3], "..."] if parts[3:] else parts)
            detail = f" ({time_detail})" if time_detail and role == "time" else ""
            used.append(f"{role} = {shown}{detail}")
        unused = [names[at][:40] for at in self.unused if names[at]]
        return (
            f"columns{'' if self.table.has_header else ' (no header)'}: {', '.join(used)}"
            + ("" if "time" in self.roles else "; no time, so rows stay in their order")
            + (f"; not used: {listing(unused)}" if unused else "")
        )

    def _named(self, *groups: Sequence[str]) -> list[int]:
        """The unused columns with the names of the first group that has any."""
        unused = self.unused
        for group in groups:
            wanted = set(map(name_key, group))
            if found := [at for at in unused if self.keys[at] in wanted]:
                return found
        return []

    def _find(self, role: str) -> list[int]:
        found = self._named(*_NAMES[role])
        if role == "end":  # A `stop` may be a bus stop.
            found = [at for at in found if not mostly(_WORDS.fullmatch, self.table.cells(at))]
        if role == "user":
            self.is_user_guessed = not found
        likely = (at for name in _LIKELY.get(role, ()) for at in self._named([name])[:1])
        found = found or [at for at in likely if self._fits(role, at)][:1]
        if role == "time" and not found and "date" not in self.roles:
            found = self._dates()
        if len(found) > 1 and role not in ("accuracy", "device"):
            raise InputError(
                f"{self.table.source} has {len(found)} columns that could be the {role}: "
                f"{listing(self.table.names[at] for at in found)}. Choose one with --{role}-column."
            )
        return found[:1]

    def _fits(self, role: str, at: int) -> bool:
        cells = self.table.cells(at)
        if role == "user":
            return len(set(cells)) < len(cells) > len(self.table.sample) / 2
        # An index of large numbers is more often a key than a time.
        is_index = re.match("$|index|unnamed", self.keys[at])
        return self.kind(at) is not None and not (is_index and cells[0].isdigit())

    def _take_times_and_labels(self, *, needs_time: bool) -> None:
        """With no header, times and one column of anything else can be read in only one way."""
        free = list(filter(self.table.cells, self.unused))
        if len(free) == 1 and "time" in self.roles:
            self.roles["context"] = free
        elif needs_time and len(free) in (2, 3):
            by_kind = {self.kind(at): at for at in free}
            is_whole = len(free) == 2 or TimeKind.MOMENTS not in by_kind
            if None in by_kind and len(by_kind) == len(free) and is_whole:
                self.roles["context"] = [by_kind.pop(None)]
                self.roles["time"] = [by_kind.get(TimeKind.CLOCK, min(by_kind.values()))]

    def _join_times(self, *, may_find_parts: bool) -> None:
        """Make the date a part of the time, and of an end that is only a time of day."""
        roles, dates = self.roles, self.roles.pop("date", None)
        if "time" in roles and (dates or may_find_parts):
            roles["time"] = self._time_parts(roles["time"][0], dates)
        elif dates:
            roles["time"] = dates
        if "end" in roles and "time" not in roles:
            raise self.table.lacks("start for its end time", "Name it with --time-column.")
        if "end" in roles and self._is_clock(roles["end"][0]):
            dates = self._named(["end date"]) or roles["time"][:-1]
            roles["end"] = [*dates[:1], *roles["end"]]

    def _time_parts(self, time: int, dates: Sequence[int] | None) -> list[int]:
        """The time's column, with the column of its date or of its hour if that stands apart."""
        clocks = [time]
        if not dates and self._is_clock(time):
            are_hours = all(map(_HOUR.fullmatch, self.table.cells(time)))
            dates = self._dates() if are_hours or self.kind(time) else self._named(*_DATES)
            if not dates and (self.kind(time) == TimeKind.CLOCK or self._is_hour(time)):
                dates = self._only(TimeKind.DATES)
        elif not dates and self.kind(time) == TimeKind.DATES:
            hours = [at for at in self._named(_HOURS) if self._is_hour(at) or self.kind(at)]
            dates, clocks = [time], hours if self.table.has_header else self._only(TimeKind.CLOCK)
        if not (dates and clocks):
            return [time]
        minutes = self._named(["minute", "min"]) if self._is_hour(clocks[0]) else []
        return [dates[0], clocks[0], *minutes[:1]]

    def _dates(self) -> list[int]:
        days = (at for at in self._named(["day"]) if self.kind(at) == TimeKind.DATES)
        return self._named(*_DATES) or list(days)

    def _only(self, kind: TimeKind) -> list[int]:
        found = [at for at in self.unused[:100] if self.kind(at) == kind]
        return found if len(found) == 1 else []

    def _is_clock(self, at: int) -> bool:
        """A short number beside a date, such as 0830, cannot be the whole time either."""
        first = self.table.cells(at)[:1]
        is_short = re.fullmatch(r"\d{1,6}", "".join(first))
        return bool(is_short) or sampled_times(first)[0] == TimeKind.CLOCK

    def _is_hour(self, at: int) -> bool:
        is_named = self.keys[at].startswith(("hour", "hr"))
        return is_named and mostly(_HOUR.fullmatch, self.table.cells(at))

    def _joined(self, days: Sequence[str], *parts: Sequence[str]) -> list[str]:
        spell = cache(self._clock)
        clocks = (
            map(spell, *parts) if parts[1:] else [e if ":" in e else spell(e) for e in parts[0]]
        )
        pairs = zip(map(cache(self._date), days), clocks, strict=True)
        return [f"{day} {clock}" if day and clock else "" for day, clock in pairs]

    def _date(self, cell: str) -> str:
        if self._counts_days and re.fullmatch(r"[0-9]{1,5}", cell.strip()):  # as in a study
            return str(datetime.date(1970, 1, 1) + datetime.timedelta(int(cell)))
        # A date from a sheet or a DataFrame comes with a midnight of its own.
        return "" if is_absent(cell) else cell.partition("00:00:00")[0].strip().removesuffix("T")

    def _clock(self, *cells: str) -> str:
        if any(map(is_absent, cells)):
            return ""
        hour, *minute = (re.sub(r"^(\d+)\.0+$", r"\1", cell.strip()) for cell in cells)
        if minute or (hour.isdigit() and self.has_only_hours):
            return f"{hour}:{''.join(minute):0>2}"
        return f"{hour[:-2]:0>2}:{hour[-2:]:0>2}" if hour.isdigit() and self._has_minutes else hour
