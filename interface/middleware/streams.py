"""Passing a stream of readings through the guards of one or many users."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from privgame.inputs.moments import parse_time
from privgame.inputs.paths import PathLike
from privgame.inputs.table import Notes, cleaned, name_key
from privgame.middleware.columns import (
    STATE,
    TIMES,
    KeptColumns,
    PositionColumns,
    check_not_misnamed,
)
from privgame.middleware.gate import Gate, Options
from privgame.middleware.readings import ParsedLine, Readings, Record, source_name
from privgame.middleware.store import Store
from privgame.models.context.policy import Policy
from privgame.models.errors import InputError
from privgame.models.maxmin.results import Mixture
from privgame.models.observer.clock import Clock
from privgame.models.observer.signals import SOLVER_NOISE
from privgame.models.wording import counted, listing, nearest
from privgame.solvers.observer.guard import Guard
from privgame.solvers.observer.walk import DECIDED

_TRUTH = {
    **dict.fromkeys(("1", "1.0", "true", "t", "yes", "y"), True),
    **dict.fromkeys(("0", "0.0", "false", "f", "no", "n", ""), False),
}
_NO_ZONE = (
    "the guard's trace had no time zone, so each time was taken as it is written. If these are not "
    "local times, make the guard with --time-zone"
)


class Sanitizing:
    """Gives what is released of `readings`. `notes` tallies the rows that were in doubt.

    `sources` are all policies, or all guards. With a clock only released rows come out, as a
    withheld reading must look like a missing one. Otherwise each row gives a row.
    """

    def __init__(
        self,
        sources: Sequence[Policy] | Sequence[Guard],
        path: PathLike,
        options: Options,
        store: Store,
        keep: Sequence[str] = (),
        time_column: str | None = None,
        date_order: str | None = None,
    ) -> None:
        self._sources: dict[str | None, Policy | Guard] = {each.user: each for each in sources}
        self._options, self._store, self._name = options, store, source_name(path)
        guards = [each for each in sources if isinstance(each, Guard)]
        self._is_timed = any(each.clock for each in guards)
        self._has_places = bool(guards) and all(each.places for each in guards)
        if self._is_timed and not all(each.clock for each in guards):
            raise InputError("Some of the guards have a clock, and some none. Choose with --user.")
        if (time_column or date_order) and not self._is_timed:
            raise InputError("--time-column and --date-order are for a guard that has a clock.")
        self._heeds_breaches = any(_differ(*row) for each in sources for row in each.plays)
        self._gates: dict[str | None, Gate] = {}
        self._gates_by_name: dict[str, Gate | None] = {}
        self._line = self._rows = self._timed_rows = self._repeats = self._released = 0
        self._dropped: dict[str, None] = {}
        self._date_order, self._time_fault, self._refused = date_order, "", False
        self.notes = Notes()

        kinds = options.sensor_kinds(name for each in sources for name in each.sensors)
        self._sensors, self._position = list(kinds), PositionColumns(kinds)
        self._kept = KeptColumns(keep, self._sensors)
        self._times = ([cleaned(time_column)] if time_column else list(TIMES)) * self._is_timed
        self._time: list[str] = []
        self._pair: list[str] = []
        self._first_columns: Sequence[str] | None = None
        if self._is_timed:  # The slot's start stands in for the time.
            times = set(map(name_key, self._times))
            self._kept.names = [name for name in self._kept.names if name_key(name) not in times]
        wanted = [*STATE, "user", *self._sensors, *self._kept.names]
        optional = [*self._position.columns, *self._times]
        self.readings = Readings(path, wanted, optional, self._check_columns)
        self.is_json = self.readings.columns is None
        if self.readings.columns is not None:
            self._check_header(self.readings.columns)

    @property
    def columns(self) -> list[str]:
        """Those of the output. For JSON Lines, ask after the first row."""
        first = self._first_columns or []
        joined = self._position.sensor if self._position.pair(first) else None
        sensors = [name for name in self._sensors if self.is_json or name in (*first, joined)]
        if joined and self._has_places:
            sensors = ["latitude", "longitude", *(name for name in sensors if name != joined)]
        return ["time"] * self._is_timed + self._kept.names + sensors

    def release(self, rows: Iterable[ParsedLine]) -> list[Record]:
        """The caller holds the store, and saves it before anyone sees these."""
        released = []
        for self._line, values in rows:
            self._rows += 1
            self._refused = False
            row = self._unreadable() if values is None else self._release(values)
            if row or not self._is_timed:
                released.append(row)
        return released

    def summary(self) -> str:
        """What was read. It is an error if no row had a time that the guard needs."""
        if self._time_fault and not self._timed_rows:
            raise InputError(
                f"{self._name} has no time that can be read: {self._time_fault} See --time-column "
                "and --date-order."
            )
        parts = [f"read {counted(self._rows, 'row')}, and released from {self._released:,}"]
        parts += [f"{self._repeats:,} came in a slot that had been decided"] * bool(self._repeats)
        if self._dropped:
            parts.append(f"dropped the columns {listing(self._dropped)}, which are not sensors")
        return "; ".join(parts)

    def _release(self, values: Record) -> Record:
        if (gate := self._gate(_text(values.get("user")))) is None:
            return self._refuse(
                f"the user has no {'policy' if self._options.unguarded else 'guard'}"
            )
        context, kept = _text(values.get("context")), {}
        for name in self._kept.names:
            kept[name] = values.get(name)
            if fault := self._kept.fault(name, kept[name], context):
                raise InputError(
                    f"{self._name}, line {self._line}: the column {name!r} holds {fault}, so it "
                    "cannot be kept. Leave it out of --keep."
                )
        if (slot := self._slot(gate.clock, values) if gate.clock else 0) is None:
            return {}
        readings = self._position.joined(values, self._pair) if self._pair else values
        breached = _TRUTH.get(_text(values.get("breached")).lower())
        if not (released := gate.step(context, readings, breached, slot)):
            # Under a guard, a row withheld for doubt must look like any other silent one.
            return {} if gate.clock or (self._refused and not gate.guard) else kept
        self._released += 1
        if self._has_places and self._position.pair(self._first_columns or []):
            released = self._position.split(released)
        if gate.clock:
            kept["time"] = gate.clock.start(slot).isoformat()
        return kept | released

    def _slot(self, clock: Clock, values: Record) -> int | None:
        text = " ".join([_text(values.get(name)) for name in self._time])
        try:
            slot = clock.slot(time := parse_time(text, self._date_order))
        except InputError as error:
            self._time_fault = str(error)
            self._refuse(str(error).rstrip("."))
            return None
        if time.tzinfo and not clock.zone:
            self.notes.add(_NO_ZONE)
        self._timed_rows += 1
        return slot

    def _unreadable(self) -> Record:
        """With no clock, only its row shows that a step went by."""
        if not (self._options.unguarded or self._is_timed):
            if len(self._sources) > 1 or len(self._gates) > 1:
                return self._refuse("the line is malformed, so some user's guard has missed a step")
            if gate := next(iter(self._gates.values()), None) or self._gate(""):
                gate.skip()
        return self._refuse("the line is malformed")

    def _gate(self, name: str) -> Gate | None:
        if name in self._gates_by_name:
            return self._gates_by_name[name]
        user: str | None = name or None
        source = self._sources.get(user)
        if len(self._sources) == 1 and (user is None or None in self._sources):
            (source,) = self._sources.values()
            # A guard that names no user serves each one, with a state of their own.
            user = source.user if self._options.unguarded or not user else user
        if source is None:
            return None
        if user not in self._gates:
            source = self._sources[source.user] = self._options.applied(source)
            own = replace(source, user=user) if isinstance(source, Guard) else source
            self._gates[user] = gate = Gate(own, self._options, self._store, self._refuse)
            self._kept.watch_for(own.contexts, gate.sensitive)
        return self._gates_by_name.setdefault(name, self._gates[user])

    def _refuse(self, reason: str) -> Record:
        self._refused = True
        if reason is DECIDED:
            self._repeats += 1
        else:
            escaped = reason.replace("{", "{{").replace("}", "}}")
            self.notes.count(f"released nothing from {{}}: {escaped}", "row", self._line)
        return {}

    def _check_columns(self, present: Sequence[str], others: Sequence[str]) -> None:
        """Called with a header, and with each new set of keys in JSON Lines."""
        self._pair = self._position.pair(present)
        self._time = [name for name in self._times if name in present][:1]
        if self._time == ["time"] and "date" in present:
            self._time = ["date", "time"]
        used = {*self._pair, *self._time}
        unused = [name for name in (*self._position.columns, *self._times) if name not in used]
        for name in (*others, *(name for name in present if name in unused)):
            if len(self._dropped) < 20:
                self._dropped[name[:40]] = None
        if self._first_columns is None:
            self._first_columns = present
            if self._is_timed and not self._time:
                raise InputError(
                    f"The guard goes by the clock, and {self._name} has no `{self._times[0]}` "
                    "column. Give each reading its time, or name that column with --time-column."
                )
        suspects = [*others, *(name for name in present if name in self._kept.names)]
        if not self._options.unguarded and "user" not in present:
            check_not_misnamed(self._name, "user", suspects)
        if self._heeds_breaches and "breached" not in present:
            check_not_misnamed(self._name, "breached", suspects)
            self.notes.add("rows with no `breached` were taken as not breached")

    def _check_header(self, present: list[str]) -> None:
        path = self._name
        for name in (name for name in self._kept.names if name not in present):
            raise InputError(
                f"{path} has no column {name!r} to keep.{nearest(name, self._dropped)}"
            )
        if len(self._sources) > 1 and "user" not in present:
            raise InputError(
                f"There are {len(self._sources):,} users, and {path} has no `user` column. Add "
                f"one, or choose with --user: {listing(self._sources)}."
            )
        if "context" not in present and not self._has_places:
            raise InputError(
                f"{path} has no `context` column. To label raw positions, make the guard with "
                "protect --places."
            )
        joined = self._position.sensor if self._pair else None
        absent = sorted(set(self._sensors).difference(present, [joined]))
        if len(absent) == len(self._sensors):
            raise InputError(f"{path} has no column for any of the sensors {listing(absent)}.")
        if absent:
            self.notes.add(f"{path} has no column for the sensors {listing(absent)}")


def _differ(calm: Mixture, breached: Mixture | None = None) -> bool:
    if breached is None:
        return False
    return len(calm) != len(breached) or any(
        max(abs(p - q), np.abs(x - y).max()) > SOLVER_NOISE
        for (p, x), (q, y) in zip(calm, breached, strict=True)
    )


def _text(value: object) -> str:
    if isinstance(value, str) and value.isascii():
        return value.strip()
    return "" if value is None else cleaned(str(value))
