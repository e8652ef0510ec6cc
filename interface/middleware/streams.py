"""Passing a stream of readings through the guards of one or many users."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from privgame.inputs.moments import parse_time
from privgame.inputs.table import Notes, cleaned
from privgame.middleware.coarsening import Sensors
from privgame.middleware.columns import TIMES, Columns, Header
from privgame.middleware.readings import STANDARD_INPUT, Readings
from privgame.middleware.releases import ReleaseWriter
from privgame.middleware.sanitizer import Gate, guard_of
from privgame.middleware.store import Store
from privgame.middleware.walk import DECIDED
from privgame.models.context.policy import Policy
from privgame.models.errors import InputError
from privgame.models.maxmin.results import Mixture
from privgame.models.observer.clock import Clock
from privgame.models.observer.signals import SOLVER_NOISE
from privgame.models.wording import counted, listing, nearest
from privgame.solvers.observer.guard import Guard

Record = dict[str, object]

_ROWS_AT_ONCE = 2_000
_TRUTH = {
    **dict.fromkeys(("1", "1.0", "true", "t", "yes", "y"), True),
    **dict.fromkeys(("0", "0.0", "false", "f", "no", "n", ""), False),
}
_NO_ZONE = (
    "the guard's trace had no time zone, so each time was taken as it is written. If these are not "
    "local times, make the guard with --time-zone"
)


class Stream:
    """Gives what is released of the readings in a file. `notes` tallies the rows in doubt.

    `sources` are all policies, or all guards. With a clock only released rows come out, as a
    withheld reading must look like a missing one. Otherwise each row gives a row.
    `options` are the seed, the kinds and the scales.
    """

    def __init__(
        self,
        sources: Sequence[Policy] | Sequence[Guard],
        path: Path,
        store: Store,
        keep: Sequence[str],
        time_column: str | None,
        date_order: str | None,
        unguarded: bool,
        **options: Any,
    ) -> None:
        self._sources: dict[str | None, Policy | Guard] = {each.user: each for each in sources}
        self._store, self._unguarded, self._options = store, unguarded, options
        self._name = "standard input" if path == STANDARD_INPUT else str(path)
        guards = [each for each in sources if isinstance(each, Guard)]
        self._is_timed = any(each.clock for each in guards)
        self._has_places = bool(guards) and all(each.places for each in guards)
        if self._is_timed and not all(each.clock for each in guards):
            raise InputError("Some of the guards have a clock, and some none. Choose with --user.")
        if (time_column or date_order) and not self._is_timed:
            raise InputError("--time-column and --date-order are for a guard that has a clock.")
        self._heeds_breaches = any(_differ(*row) for each in sources for row in each.plays)
        self._gates: dict[str | None, Gate] = {}
        self._line = self._rows = self._timed_rows = self._repeats = self._released = 0
        self._dropped: dict[str, None] = {}
        self._date_order, self._time_fault, self._refused = date_order, "", False
        self.notes = Notes()

        names = (name for each in sources for name in each.sensors)
        self._sensors = Sensors(names, options["kinds"])
        times = ([cleaned(time_column)] if time_column else TIMES) if self._is_timed else ()
        self._columns = Columns(self._name, self._sensors, keep, times)
        self._readings = Readings(path, self._columns)
        self._first: Header | None = None
        self._latest: Header | None = None
        if self._readings.header:
            self._check_names(self._readings.header)
            self._check_complete(self._readings.header)

    def write(
        self, output: AbstractContextManager[TextIO], as_json: bool | None, appears_whole: bool
    ) -> None:
        """No row is seen before the state that accounts for it is on the disk.

        A file holds the lock throughout, and a live stream only while it has rows to decide. If the
        run fails before an output that `appears_whole` does, its slots can be decided again.
        """
        store, is_live, writer = self._store, self._readings.is_live, None
        as_json = self._readings.header is None if as_json is None else as_json
        with nullcontext() if is_live else store.held(), output as stream:
            for batch in self._readings.batches(_ROWS_AT_ONCE):
                with store.held() if is_live else nullcontext():
                    rows = [self._release(*row) for row in batch]
                    if is_live or not appears_whole:
                        store.save()
                writer = writer or ReleaseWriter(stream, self._written(), as_json=as_json)
                writer.write(filter(None, rows) if self._is_timed else rows)
            if self._time_fault and not self._timed_rows:
                raise InputError(
                    f"{self._name} has no time that can be read: {self._time_fault} See "
                    "--time-column and --date-order."
                )
            store.save()

    def summary(self) -> str:
        parts = [f"read {counted(self._rows, 'row')}, and released from {self._released:,}"]
        parts += [f"{self._repeats:,} came in a slot that had been decided"] * bool(self._repeats)
        if self._dropped:
            parts.append(f"dropped the columns {listing(self._dropped)}, which are not sensors")
        return "; ".join(parts)

    def _written(self) -> list[str]:
        """The columns of the output. For JSON Lines, ask after the first row."""
        sensors, header = list(self._sensors.kinds), self._readings.header
        joined = self._sensors.located if self._first and self._first.pair else []
        if header:
            sensors = [name for name in sensors if name in (*header.places, *joined)]
        if joined and self._has_places:
            sensors = ["latitude", "longitude", *(name for name in sensors if name not in joined)]
        return ["time"] * self._is_timed + self._columns.kept + sensors

    def _release(self, line: int, header: Header | None, cells: Sequence[object]) -> Record:
        self._line, self._rows, self._refused = line, self._rows + 1, False
        if header is None:
            return self._unreadable()
        if header is not self._latest:
            self._check_names(header)
        values = {name: cells[place] for name, place in header.places.items()}
        if (gate := self._gate(_text(values.get("user")))) is None:
            return self._refuse(f"the user has no {'policy' if self._unguarded else 'guard'}")
        context, kept = _text(values.get("context")), {}
        for name in self._columns.kept:
            kept[name] = values.get(name)
            if fault := self._columns.fault(name, kept[name], context):
                raise InputError(
                    f"{self._name}, line {line}: the column {name!r} holds {fault}, so it cannot "
                    "be kept. Leave it out of --keep."
                )
        if (slot := self._slot(gate.clock, header, values) if gate.clock else 0) is None:
            return {}
        readings = self._sensors.joined(values, header.pair) if header.pair else values
        breached = _TRUTH.get(_text(values.get("breached")).lower())
        if not (released := gate.step(context, readings, breached, slot)):
            # Under a guard, a row withheld for doubt must look like any other silent one.
            return {} if gate.clock or (self._refused and not gate.guard) else kept
        self._released += 1
        if self._has_places and self._first and self._first.pair:
            released = self._sensors.split(released)
        if gate.clock:
            kept["time"] = gate.clock.start(slot).isoformat()
        return kept | released

    def _slot(self, clock: Clock, header: Header, values: Mapping[str, object]) -> int | None:
        text = " ".join([_text(values.get(name)) for name in header.time])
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
        if not (self._unguarded or self._is_timed):
            if len(self._sources) > 1 or len(self._gates) > 1:
                return self._refuse("the line is malformed, so some user's guard has missed a step")
            gate = next(iter(self._gates.values()), None) or self._gate("")
            if gate and gate.guard:
                self._store.walk(gate.guard).skip()
        return self._refuse("the line is malformed")

    def _gate(self, name: str) -> Gate | None:
        user = name or None
        source = self._sources.get(user)
        if len(self._sources) == 1 and (user is None or None in self._sources):
            (source,) = self._sources.values()
            # A guard that names no user serves each one, with a state of their own.
            user = source.user if self._unguarded or not user else user
        if source and user not in self._gates:
            if guard := guard_of(source, self._unguarded):
                self._sources[source.user], source = guard, replace(guard, user=user)
            self._gates[user] = gate = Gate(source, self._store, self._refuse, **self._options)
            self._columns.watch_for(source.contexts, gate.sensitive)
        return self._gates.get(user)

    def _refuse(self, reason: str) -> Record:
        self._refused = True
        if reason is DECIDED:
            self._repeats += 1
        else:
            escaped = reason.replace("{", "{{").replace("}", "}}")
            self.notes.count(f"released nothing from {{}}: {escaped}", "row", self._line)
        return {}

    def _check_names(self, header: Header) -> None:
        """Check a CSV header, or a new set of keys in JSON Lines."""
        times = self._columns.times
        if times and not (self._first or header.time):
            raise InputError(
                f"The guard goes by the clock, and {self._name} has no `{times[0]}` column. Give "
                "each reading its time, or name that column with --time-column."
            )
        self._first, self._latest = self._first or header, header
        unused = {*self._sensors.axis_columns, *times} - {*header.pair, *header.time}
        for name in (*header.others, *(name for name in header.places if name in unused)):
            if len(self._dropped) < 20:
                self._dropped[name[:40]] = None
        if not self._unguarded and "user" not in header.places:
            self._columns.check_not_misnamed("user", header)
        if self._heeds_breaches and "breached" not in header.places:
            self._columns.check_not_misnamed("breached", header)
            self.notes.add("rows with no `breached` were taken as not breached")

    def _check_complete(self, header: Header) -> None:
        path, present, sensors = self._name, header.places, self._sensors.kinds
        for name in (name for name in self._columns.kept if name not in present):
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
        absent = sorted(set(sensors).difference(present, self._sensors.located * bool(header.pair)))
        if len(absent) == len(sensors):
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
