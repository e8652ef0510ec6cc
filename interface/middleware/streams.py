"""Passing a stream of readings through the sanitizers of one or many users."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from privgame.inputs.paths import PathLike
from privgame.inputs.table import Notes, cleaned
from privgame.middleware.coarsening import COORDINATES
from privgame.middleware.columns import STATE, Position, check_names, check_not_misnamed
from privgame.middleware.readings import Readings, Record, source_name
from privgame.middleware.sanitizer import Sanitizer
from privgame.middleware.state import UserState, state_document
from privgame.models.context.policy import Policy
from privgame.models.errors import InputError
from privgame.models.maxmin.results import Mixture
from privgame.models.observer.signals import SOLVER_NOISE
from privgame.models.wording import counted, listing, nearest
from privgame.solvers.observer.guard import Guard

_TRUTH = {
    **dict.fromkeys(("1", "1.0", "true", "t", "yes", "y"), True),
    **dict.fromkeys(("0", "0.0", "false", "f", "no", "n", ""), False),
}
_UNCLEAR: Any = "unclear"


class Sanitizing:
    """Yields what is released of each row. `notes` tallies the rows that released nothing.

    `sources` are all policies, or all guards. `states` says where each user's guard stood.
    """

    def __init__(
        self,
        sources: Sequence[Policy] | Sequence[Guard],
        path: PathLike,
        keep: Sequence[str],
        make: Callable[..., Sanitizer],
        states: Mapping[str | None, UserState] | None = None,
    ) -> None:
        self._sources: dict[str | None, Policy | Guard] = {each.user: each for each in sources}
        self._make, self._source_name = make, source_name(path)
        self._is_guarded = isinstance(sources[0], Guard)
        self._heeds_breaches = any(_differ(*row) for each in sources for row in each.plays)
        self._states = {user: each.model_dump() for user, each in (states or {}).items()}
        self._sanitizers: dict[str | None, Sanitizer] = {}
        self._moved: dict[str | None, Sanitizer] = {}
        self._users_seen: set[str] = set()
        self._line = self._rows = 0
        self._refused = self._lacks_breached = False
        self.notes = Notes()

        for user in (*self._sources, *self._states):  # A wrong state is refused before any row.
            self._sanitizer_of(user or "")
        kinds = [item for each in self._sanitizers.values() for item in each.kinds.items()]
        sensors = list(dict(kinds))
        coordinates = list({sensor: None for sensor, kind in kinds if kind == COORDINATES})
        self._keep = list(dict.fromkeys(map(cleaned, keep)))
        self._position = Position(sensors, coordinates)
        check_names(sensors, self._keep, self._position)
        self._dropped: dict[str, None] = {}
        wanted = [*STATE, "user", *sensors, *self._keep]
        self._readings = Readings(path, wanted, self._position.columns, self._check_columns)
        present = self._readings.columns
        self.is_json = present is None
        if present is not None:
            present = [*present, *coordinates * bool(self._position.pair(present))]
            self._check_header(present, sensors)
        self.columns = [*self._keep, *(name for name in sensors if not present or name in present)]

    def __iter__(self) -> Iterator[Record]:
        for row in self._readings.rows:
            self._line, self._refused = row.line, False
            self._rows += 1
            if row.values is None:
                yield self._unreadable()
                continue
            released = self._release(self._position.joined(row.values))
            kept = {name: row.values.get(name) for name in self._keep}
            yield {} if self._refused and not self._may_keep(kept) else kept | released

    def summary(self) -> str:
        names = listing(self._dropped)
        dropped = f"; dropped the columns {names}, which are not sensors" * bool(self._dropped)
        return f"read {counted(self._rows, 'row')}{dropped}"

    def state(self) -> dict[str, Any]:
        """Where each user's guard stands now, with the states of users who sent no row."""
        for user, sanitizer in self._moved.items():
            (self._states[user],) = sanitizer.state()["users"]
        self._moved.clear()
        return state_document(self._states.values())

    def _release(self, values: Record) -> Record:
        user = _text(values.get("user"))
        if len(self._users_seen) < 2:
            self._users_seen.add(user)
        if (sanitizer := self._stepping(user)) is None:
            return self._refuse(f"the user has no {'guard' if self._is_guarded else 'policy'}")
        breached = _TRUTH.get(_text(values.get("breached")).lower(), _UNCLEAR)
        return sanitizer.sanitize(_text(values.get("context")), values, breached)

    def _unreadable(self) -> Record:
        if not self._is_guarded:
            return self._refuse("the line is malformed")
        if len(self._sources) > 1 or len(self._users_seen) > 1:
            return self._refuse("the line is malformed, so some user's guard has missed a step")
        if sanitizer := self._stepping(next(iter(self._users_seen), "")):
            sanitizer.skip()
        return self._refuse("the line is malformed")

    def _stepping(self, user: str) -> Sanitizer | None:
        if sanitizer := self._sanitizer_of(user):
            self._moved[sanitizer.user] = sanitizer
        return sanitizer

    def _sanitizer_of(self, name: str) -> Sanitizer | None:
        user: str | None = name or None
        source = self._sources.get(user)
        if len(self._sources) == 1 and (user is None or None in self._sources):
            (source,) = self._sources.values()
            # A guard that names no user serves each one, with a state of their own.
            user = user if isinstance(source, Guard) and user else source.user
        if source is None:
            return None
        if user not in self._sanitizers:
            saved = {"state": state_document([self._states[user]])} if user in self._states else {}
            own = source if user == source.user else replace(source, user=user)
            self._sanitizers[user] = self._make(own, on_refusal=self._refuse, **saved)
        return self._sanitizers[user]

    def _may_keep(self, kept: Record) -> bool:
        """Under a guard, a row withheld for doubt must look like any other silent one.

        The exception is a context in a kept column, which shows that the columns have slipped.
        """
        return self._is_guarded and not any(
            _text(value) in source.contexts
            for name, value in kept.items()
            if name != "user"
            for source in self._sources.values()
        )

    def _refuse(self, reason: str) -> Record:
        self._refused = True
        escaped = reason.replace("{", "{{").replace("}", "}}")
        self.notes.count(f"released nothing from {{}}: {escaped}", "row", self._line)
        return {}

    def _check_columns(self, present: Sequence[str], others: Sequence[str]) -> None:
        """Called with a header, and with each new set of keys in JSON Lines."""
        unused = set(self._position.columns).difference(self._position.pair(present))
        for name in (*others, *(name for name in present if name in unused)):
            if len(self._dropped) < 20:
                self._dropped[name[:40]] = None
        suspects = [*others, *(name for name in present if name in self._keep)]
        if self._is_guarded and "user" not in present:
            check_not_misnamed(self._source_name, "user", suspects)
        if self._heeds_breaches and "breached" not in present:
            check_not_misnamed(self._source_name, "breached", suspects)
            if not self._lacks_breached:
                self.notes.add("rows with no `breached` were taken as not breached")
            self._lacks_breached = True

    def _check_header(self, present: list[str], sensors: list[str]) -> None:
        path, others = self._source_name, self._dropped
        for name in (name for name in self._keep if name not in present):
            raise InputError(f"{path} has no column {name!r} to keep.{nearest(name, others)}")
        if len(self._sources) > 1 and "user" not in present:
            raise InputError(
                f"There are {'guards' if self._is_guarded else 'policies'} for "
                f"{len(self._sources):,} users, and {path} has no `user` column. Add one, or "
                f"choose with --user: {listing(self._sources)}."
            )
        absent = sorted(set(sensors).difference(present))
        if len(absent) == len(sensors):
            raise InputError(f"{path} has no column for any of the sensors {listing(sensors)}.")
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
    return "" if value is None else cleaned(str(value))
