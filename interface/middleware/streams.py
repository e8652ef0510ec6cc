"""Passing a stream of readings through the guards of one or many users."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import Any, TextIO

from privgame.inputs.moments import parse_time
from privgame.inputs.table import cleaned
from privgame.middleware import DoubtError
from privgame.middleware.columns import Columns, Header, Labels
from privgame.middleware.readings import Readings
from privgame.middleware.releases import ReleaseWriter
from privgame.middleware.sanitizer import Gate, guard_of
from privgame.middleware.state import Store
from privgame.middleware.walk import DECIDED
from privgame.models.context.policy import Policy
from privgame.models.errors import InputError
from privgame.models.observer.clock import Clock
from privgame.models.wording import counted, listing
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
    """Decides each row by its user's gate. The notes of the `columns` tally the rows in doubt.

    `sources` are all policies, or all guards. With a clock only released rows come out, as a
    withheld reading must look like a missing one. Otherwise each row gives a row.
    `options` are the seed, the kinds and the scales.
    """

    def __init__(
        self,
        sources: Sequence[Policy] | Sequence[Guard],
        columns: Columns,
        store: Store,
        date_order: str | None,
        **options: Any,
    ) -> None:
        self._sources: dict[str | None, Policy | Guard] = {each.user: each for each in sources}
        self._columns, self._store, self._options = columns, store, options
        self._date_order, self._time_fault, self._labels = date_order, "", Labels()
        self._gates: dict[str | None, Gate] = {}
        self._rows = self._timed_rows = self._repeats = self._released = 0

    def write(
        self,
        readings: Readings,
        output: AbstractContextManager[TextIO],
        as_json: bool | None,
        appears_whole: bool,
    ) -> None:
        """No row is seen before the state that accounts for it is on the disk.

        A file holds the lock throughout, and a live stream only while it has rows to decide. If the
        run fails before an output that `appears_whole` does, its slots can be decided again.
        """
        store, columns, is_csv, writer = self._store, self._columns, bool(readings.header), None
        as_json = not is_csv if as_json is None else as_json
        with nullcontext() if readings.is_live else store.held(), output as stream:
            for batch in readings.batches(_ROWS_AT_ONCE):
                with store.held() if readings.is_live else nullcontext():
                    rows = [self._release(*row) for row in batch]
                if not appears_whole:
                    store.save()
                writer = writer or ReleaseWriter(stream, columns.written(is_csv), as_json=as_json)
                writer.write(filter(None, rows) if columns.is_timed else rows)
            if self._time_fault and not self._timed_rows:
                raise InputError(
                    f"{columns.path} has no time that can be read: {self._time_fault} See "
                    "--time-column and --date-order."
                )
            store.save()

    def summary(self) -> str:
        parts = [f"read {counted(self._rows, 'row')}, and released from {self._released:,}"]
        parts += [f"{self._repeats:,} came in a slot that had been decided"] * bool(self._repeats)
        if dropped := self._columns.dropped:
            parts.append(f"dropped the columns {listing(dropped)}, which are not sensors")
        return "; ".join(parts)

    def _release(self, line: int, header: Header | None, cells: Sequence[object]) -> Record:
        columns, kept, released = self._columns, {}, {}
        self._rows += 1
        try:
            if header is None:
                raise self._lost_step("the line is malformed")
            values = {name: cells[place] for name, place in header.places.items()}
            user = _text(values["user"]) if "user" in values else None
            if user == "" and None not in self._sources:
                raise self._lost_step("it names no user")
            if (gate := self._gate(user or None)) is None:
                raise DoubtError(f"the user has no {'policy' if columns.unguarded else 'guard'}")
            context = _text(values.get("context"))
            for name in columns.kept:
                kept[name] = self._kept(name, values, context, line)
            slot = self._slot(gate.clock, header, values) if gate.clock else 0
            readings = columns.sensors.joined(values, header.pair) if header.pair else values
            breached = "breached" in values and _TRUTH.get(_text(values["breached"]).lower())
            released = gate.step(context, readings, breached, slot)
        except DoubtError as doubt:
            self._tally(str(doubt), line)
            if columns.unguarded:  # Under a guard, it must look like any other silent row.
                return {}
        if not released:
            return {} if columns.is_timed else kept
        self._released += 1
        if gate and gate.clock:
            kept["time"] = gate.clock.start(slot).isoformat()
        return kept | (columns.sensors.split(released) if columns.is_split else released)

    def _kept(self, name: str, values: Record, context: str, line: int) -> object:
        if fault := self._labels.fault(name, values.get(name), context):
            raise InputError(
                f"{self._columns.path}, line {line}: the column {name!r} holds {fault}, so it "
                "cannot be kept. Leave it out of --keep."
            )
        return values.get(name)

    def _slot(self, clock: Clock, header: Header, values: Record) -> int:
        text = " ".join([_text(values[name]) for name in header.time])
        try:
            slot = clock.slot(time := parse_time(text, self._date_order))
        except InputError as error:
            self._time_fault = str(error)
            raise DoubtError(self._time_fault.rstrip(".")) from None
        if time.tzinfo and not clock.zone:
            self._columns.notes.add(_NO_ZONE)
        self._timed_rows += 1
        return slot

    def _lost_step(self, cause: str) -> DoubtError:
        """With no clock, only its row shows that a step went by."""
        if not (self._columns.unguarded or self._columns.is_timed):
            if len(self._sources) > 1 or len(self._gates) > 1:
                return DoubtError(f"{cause}, so some user's guard has missed a step")
            gate = next(iter(self._gates.values()), None) or self._gate(None)
            if gate and gate.guard:
                self._store.walk(gate.guard).skip()
        return DoubtError(cause)

    def _gate(self, user: str | None) -> Gate | None:
        source, unguarded = self._sources.get(user), self._columns.unguarded
        if len(self._sources) == 1 and (user is None or None in self._sources):
            (source,) = self._sources.values()
            # A guard that names no user serves each one, with a state of their own.
            user = source.user if unguarded or not user else user
        if source and user not in self._gates:
            if guard := guard_of(source, unguarded):
                self._sources[source.user], source = guard, replace(guard, user=user)
            self._gates[user] = gate = Gate(source, self._store, **self._options)
            self._labels.watch_for(source.contexts, gate.sensitive)
        return self._gates.get(user)

    def _tally(self, reason: str, line: int) -> None:
        if reason == DECIDED:
            self._repeats += 1
        else:
            escaped = reason.replace("{", "{{").replace("}", "}}")
            self._columns.notes.count(f"released nothing from {{}}: {escaped}", "row", line)


def _text(value: object) -> str:
    if isinstance(value, str) and value.isascii():
        return value.strip()
    return "" if value is None else cleaned(str(value))
