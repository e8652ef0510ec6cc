"""Which columns of a table are the context, the user and the times."""

import datetime
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache

from privgame.inputs.coordinates import ACCURACIES, LATITUDES, LONGITUDES
from privgame.inputs.layout import is_value, mostly
from privgame.inputs.moments import TIME_NAMES
from privgame.inputs.table import Chunk, Column, Table, name_key, says_none, texts
from privgame.inputs.times import TimeKind, is_absent, time_kind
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
_DATES = {"time": (("start date",), ("date",)), "end": (("end date",), ("start date",), ("date",))}
_HOURS, _MINUTES = (("hour", "hr", "hour of day", "time of day"),), (("minute", "min"),)
_WORDS = re.compile(r"\D{5,}")
_HOUR = re.compile(r"([01]?\d|2[0-4])(\.0+)?")


def usual_names(given: Given) -> list[str]:
    """What a header may hold, by which it is found under a title."""
    names = [name for role in given for group in _NAMES.get(role, ()) for name in group]
    names += ["start date", "date", "tracked at", "device id", "case id"]
    return [*names, *(str(name) for name in given.values() if name is not None)]


@dataclass(frozen=True)
class TraceColumns:
    """Positions by role. A time has several where its date, hour and minute stand apart."""

    roles: dict[str, tuple[int, ...]]
    open_roles: frozenset[str]
    """The roles that have no column, where the user has not said that there is none."""
    clock_digits: int = 0
    """2 if a bare number beside the date is an hour, and 4 if it is an hour and its minutes."""
    may_count_days: bool = False
    """Whether the date may be the number of a day, as in a study."""
    is_user_guessed: bool = False
    """Whether the user's column has only a likely name, such as `device_id`."""

    @property
    def positions(self) -> list[int]:
        return sorted({at for each in self.roles.values() for at in each})

    @property
    def ends_on_start_date(self) -> bool:
        end = self.roles.get("end", ())
        return len(end) == 2 and end[0] == self.roles["time"][0]

    def cells(self, chunk: Chunk, role: str) -> Column:
        """One role's cells, from a chunk that starts with the columns at `positions`."""
        parts = [chunk.columns[self.positions.index(at)] for at in self.roles[role]]
        if len(parts) == 1:
            return parts[0]
        days, clocks, *minutes = map(texts, parts)
        spell = cache(self._clock)
        clocks = (
            list(map(spell, clocks, *minutes))
            if minutes
            else [clock if ":" in clock else spell(clock) for clock in clocks]
        )
        pairs = zip(map(cache(self._date), days), clocks, strict=True)
        return [f"{day} {clock}" if day and clock else "" for day, clock in pairs]

    def _date(self, cell: str) -> str:
        if self.may_count_days and re.fullmatch(r"[0-9]{1,5}", cell.strip()):
            return str(datetime.date(1970, 1, 1) + datetime.timedelta(int(cell)))
        # A date from a sheet or a DataFrame comes with a midnight of its own.
        return "" if is_absent(cell) else cell.partition("00:00:00")[0].strip().removesuffix("T")

    def _clock(self, *cells: str) -> str:
        if any(map(is_absent, cells)):
            return ""
        hour, *minute = (re.sub(r"^(\d+)\.0+$", r"\1", cell.strip()) for cell in cells)
        if minute or (hour.isdigit() and self.clock_digits == 2):
            return f"{hour}:{''.join(minute):0>2}"
        if hour.isdigit() and self.clock_digits == 4:
            return f"{hour[:-2]:0>2}:{hour[-2:]:0>2}"
        return hour

    def describe(self, table: Table, details: Mapping[str, str]) -> str:
        used = [
            f"{role} = {' + '.join(repr(table.names[at]) for at in positions)}"
            + (f" ({details[role]})" if details.get(role) else "")
            for role, positions in self.roles.items()
        ]
        taken = set(self.positions)
        unused = [name[:40] for at, name in enumerate(table.names) if name and at not in taken]
        return (
            f"columns{'' if table.has_header else ' (no header)'}: {', '.join(used)}"
            + ("" if "time" in self.roles else "; no time, so rows stay in their order")
            + (f"; not used: {listing(unused)}" if unused else "")
        )


def choose_columns(table: Table, given: Given) -> TraceColumns:
    """Take the columns that the user named, and find the others by their names and their cells."""
    finder = _Finder(table)
    chosen = finder.chosen
    for role, name in given.items():
        if name is not None and (not says_none(name) or "none" in finder.keys):
            chosen[role] = table.position(name)
    wanted = [role for role in _NAMES if role in given and given[role] is None]
    for role in wanted:
        if (role != "end" or "time" in chosen) and (found := finder.find(role)) is not None:
            chosen[role] = found
    if not table.has_header and "context" in wanted:
        finder.take_times_and_labels(needs_time="time" in wanted)
    if len(set(chosen.values())) < len(chosen):
        raise InputError(
            f"{table.source}: one column cannot have two roles; {table.describe_columns()}."
        )
    if "time" not in chosen and "date" in chosen:
        chosen["time"] = chosen.pop("date")
    if "end" in chosen and "time" not in chosen:
        raise InputError(f"{table.source}: an end time needs a start. Name it with --time-column.")
    roles: dict[str, tuple[int, ...]] = {role: (chosen[role],) for role in _NAMES if role in chosen}
    if "time" in roles:
        roles["time"] = finder.time_parts(may_join=given.get("date") is None)
    if "end" in roles and finder.is_clock(chosen["end"]):
        dates = finder.named(_DATES["end"][:1]) or roles["time"][:-1]
        roles["end"] = (*dates[:1], chosen["end"])
    clock = roles.get("time", ())[1:]
    digits = _clock_digits(table.cells(clock[0])) if len(clock) == 1 else 0
    unnamed = frozenset(role for role, name in given.items() if name is None)
    user = finder.keys[chosen["user"]] if "user" in unnamed & chosen.keys() else None
    is_guessed = user in {name_key(name) for name in _LIKELY["user"]}
    return TraceColumns(roles, unnamed.difference(roles), digits, "date" in chosen, is_guessed)


def only_column(table: Table) -> int | None:
    """A bare list of labels, unless its first line could as well be a heading."""
    if len(table.names) != 1 or not table.sample:
        return None
    first, *rest = (row[0] for row in table.sample)
    if table.has_header:
        others = usual_names(dict.fromkeys(("user", "time", "end")))
        return None if name_key(table.names[0]) in map(name_key, others) else 0
    if first in rest or is_value(first) or table.notes.unit == "row":
        return 0
    raise InputError(
        f"{table.source} starts with {first!r:.60}, which may be a heading or a context. "
        "Give --context-column with that name if it is a heading, or --context-column 1."
    )


class _Finder:
    def __init__(self, table: Table) -> None:
        self.table = table
        self.keys = [name_key(name) for name in table.names]
        self.chosen: dict[str, int] = {}
        self.kind = cache(lambda at: time_kind(table.cells(at)))

    def free(self) -> list[int]:
        return [at for at in range(len(self.keys)) if at not in self.chosen.values()]

    def named(self, groups: Sequence[Sequence[str]]) -> list[int]:
        for group in groups:
            wanted = set(map(name_key, group))
            if found := [at for at in self.free() if self.keys[at] in wanted]:
                return found
        return []

    def find(self, role: str) -> int | None:
        found = self.named(_NAMES[role])
        if role == "end":  # A `stop` may be a bus stop.
            found = [at for at in found if not mostly(_WORDS.fullmatch, self.table.cells(at))]
        likely = (at for name in _LIKELY.get(role, ()) for at in self.named([[name]])[:1])
        found = found or [at for at in likely if self._fits(role, at)][:1]
        if role == "time" and not found and "date" not in self.chosen:
            found = self._dates()
        if len(found) > 1 and role not in ("accuracy", "device"):
            raise InputError(
                f"{self.table.source} has {len(found)} columns that could be the {role}: "
                f"{listing(self.table.names[at] for at in found)}. Choose one with --{role}-column."
            )
        return found[0] if found else None

    def take_times_and_labels(self, *, needs_time: bool) -> None:
        """With no header, times and one column of anything else can be read in only one way."""
        free = [at for at in self.free() if self.table.cells(at)]
        if len(free) == 1 and "time" in self.chosen:
            self.chosen["context"] = free[0]
        if not needs_time or len(free) not in (2, 3):
            return
        labels = [at for at in free if self.kind(at) is None]
        times = {self.kind(at): at for at in free if at not in labels}
        if len(labels) == 1 and (
            len(free) == 2 or times.keys() == {TimeKind.DATES, TimeKind.CLOCK}
        ):
            self.chosen |= {
                "context": labels[0],
                "time": times.get(TimeKind.CLOCK, min(times.values())),
            }

    def is_clock(self, at: int) -> bool:
        """A short number beside a date, such as 0830, cannot be the whole time either."""
        first = next(iter(self.table.cells(at)), "")
        return bool(re.fullmatch(r"\d{1,6}", first)) or time_kind([first]) == TimeKind.CLOCK

    def time_parts(self, *, may_join: bool) -> tuple[int, ...]:
        """The time's column, with the column of its date or of its hour if that stands apart."""
        time = self.chosen["time"]
        dates, clocks = [time], [time]
        if "date" in self.chosen:
            dates = [self.chosen["date"]]
        elif not may_join:
            return (time,)
        elif self.is_clock(time):
            are_hours = all(map(_HOUR.fullmatch, self.table.cells(time)))
            dates = self._dates() if are_hours or self.kind(time) else self.named(_DATES["time"])
            if not dates and (self.kind(time) == TimeKind.CLOCK or self._is_hour(time)):
                dates = self._only(TimeKind.DATES)
        elif self.kind(time) == TimeKind.DATES:
            clocks = [at for at in self.named(_HOURS) if self._is_hour(at) or self.kind(at)]
            clocks = clocks if self.table.has_header else self._only(TimeKind.CLOCK)
        if not (dates and clocks) or dates[0] == clocks[0]:
            return (time,)
        minutes = self.named(_MINUTES) if self._is_hour(clocks[0]) else []
        return (dates[0], clocks[0], *minutes[:1])

    def _dates(self) -> list[int]:
        days = (at for at in self.named([["day"]]) if self.kind(at) == TimeKind.DATES)
        return self.named(_DATES["time"]) or list(days)

    def _only(self, kind: TimeKind) -> list[int]:
        found = [at for at in self.free()[:100] if self.kind(at) == kind]
        return found if len(found) == 1 else []

    def _is_hour(self, at: int) -> bool:
        is_named = self.keys[at].startswith(("hour", "hr"))
        return is_named and mostly(_HOUR.fullmatch, self.table.cells(at))

    def _fits(self, role: str, at: int) -> bool:
        if role == "user":
            cells = self.table.cells(at)
            return len(set(cells)) < len(cells) > len(self.table.sample) / 2
        # An index of large numbers is more often a key than a time.
        is_index = self.keys[at] == "" or self.keys[at].startswith(("index", "unnamed"))
        return self.kind(at) is not None and not (is_index and self.table.cells(at)[0].isdigit())


def _clock_digits(cells: Sequence[str]) -> int:
    if any(re.fullmatch("[0-9]{4}", cell) for cell in cells):
        return 4
    return 2 if mostly(_HOUR.fullmatch, cells) else 0
