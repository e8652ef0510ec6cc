"""Passing a stream of readings through the sanitizers of one or many users."""

from collections.abc import Callable, Iterator, Sequence

from privgame.inputs.paths import PathLike
from privgame.inputs.table import Notes, cleaned, counted, name_key
from privgame.middleware.readings import Readings, Record
from privgame.middleware.sanitizer import Sanitizer
from privgame.models.context.policy import Policy
from privgame.models.errors import InputError, listing, nearest

_STATE = ("context", "breached")
_TRUTH = {
    **dict.fromkeys(("1", "1.0", "true", "t", "yes", "y"), True),
    **dict.fromkeys(("0", "0.0", "false", "f", "no", "n", ""), False),
}


class Sanitizing:
    """Yields what is released of each row. `notes` tallies the rows that released nothing."""

    def __init__(
        self,
        policies: Sequence[Policy],
        path: PathLike,
        keep: Sequence[str],
        make: Callable[..., Sanitizer],
    ) -> None:
        sensors = list(dict.fromkeys(sensor for policy in policies for sensor in policy.sensors))
        self._keep = list(dict.fromkeys(map(cleaned, keep)))
        _check_names(sensors, self._keep)
        self._sanitizers = {each.user: make(each, on_refusal=self._refuse) for each in policies}
        self._readings = Readings(path, [*_STATE, "user", *sensors, *self._keep])
        self._line = self._rows = 0
        self._refused = False
        self.notes = Notes()
        present = self._readings.columns
        self.is_json = present is None
        self.columns = [*self._keep, *(name for name in sensors if not present or name in present)]
        if present is not None:
            self._check_header(path, present, sensors)

    def __iter__(self) -> Iterator[Record]:
        for row in self._readings.rows:
            self._line, self._refused = row.line, False
            self._rows += 1
            released = self._release(row.values)
            if row.values is None or self._refused:
                yield {}
            else:
                yield {name: row.values.get(name) for name in self._keep} | released

    def summary(self) -> str:
        unknown = self._readings.unknown
        dropped = f"; dropped the columns {listing(unknown)}, which are not sensors" * bool(unknown)
        return f"read {counted(self._rows, 'row')}{dropped}"

    def _release(self, values: Record | None) -> Record:
        if values is None:
            return self._refuse("the line is malformed")
        user = _text(values.get("user"))
        if len(self._sanitizers) == 1 and (not user or None in self._sanitizers):
            sanitizer = next(iter(self._sanitizers.values()))
        elif user in self._sanitizers:
            sanitizer = self._sanitizers[user]
        else:
            return self._refuse("the user has no policy")
        breached = _TRUTH.get(_text(values.get("breached")).lower())
        if breached is None:
            return self._refuse("breached is neither true nor false")
        return sanitizer.sanitize(_text(values.get("context")), values, breached)

    def _refuse(self, reason: str) -> Record:
        self._refused = True
        escaped = reason.replace("{", "{{").replace("}", "}}")
        self.notes.count(f"released nothing from {{}}: {escaped}", "row", self._line)
        return {}

    def _check_header(self, path: PathLike, present: list[str], sensors: list[str]) -> None:
        others = self._readings.unknown
        for name in (name for name in self._keep if name not in present):
            raise InputError(f"{path} has no column {name!r} to keep.{nearest(name, others)}")
        if len(self._sanitizers) > 1 and "user" not in present:
            raise InputError(
                f"There are policies for {len(self._sanitizers):,} users, and {path} has no `user` "
                f"column. Add one, or choose with --user: {listing(self._sanitizers)}."
            )
        absent = sorted(set(sensors).difference(present))
        if len(absent) == len(sensors):
            raise InputError(f"{path} has no column for any of the sensors {listing(sensors)}.")
        if absent:
            self.notes.add(f"{path} has no column for the sensors {listing(absent)}")


def _check_names(sensors: Sequence[str], keep: Sequence[str]) -> None:
    for name in (name for name in sensors if name_key(name) in (*_STATE, "user")):
        raise InputError(f"A sensor cannot be called {name!r}: that column has another meaning.")
    guarded = {*_STATE, *map(name_key, sensors)}
    for name in (name for name in keep if name_key(name) in guarded):
        raise InputError(f"--keep cannot name {name!r}: the policy exists to guard that column.")


def _text(value: object) -> str:
    return "" if value is None else cleaned(str(value))
