"""Which columns of a table are the context, the user and the times."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from privgame.inputs.layout import is_value
from privgame.inputs.table import Table, name_key
from privgame.inputs.times import is_time_of_day
from privgame.models.errors import InputError, listing

_PLACES = ("context", "location", "place", "activity")
# For each role, its usual names. A later group counts only if no name of an earlier one is there.
_NAMES: dict[str, Sequence[Sequence[str]]] = {
    "context": (
        _PLACES,
        [f"{noun} {tail}" for noun in (*_PLACES, "venue") for tail in ("", "id", "name", "label")],
    ),
    "user": (
        ("user", "uid", "user id"),
        [
            f"{noun} {tail}"
            for noun in ("user", "subject", "participant", "person")
            for tail in ("", "id", "name")
        ],
    ),
    "time": (
        ("time", "timestamp", "start time"),
        ("datetime", "utc time", "time utc", "timestamp utc", "timestamp ms", "unix time", "ts"),
        ("start", "started at", "start timestamp", "start datetime", "begin", "local time"),
        ("start date", "date"),
    ),
    "end": (
        ("end time",),
        ("end", "ended at", "finished at", "end timestamp", "end datetime", "stop time", "stop"),
        ("end date",),
    ),
}
_DATES = {"time": (("start date",), ("date",)), "end": (("end date",), ("start date",), ("date",))}

USUAL_NAMES = [name for groups in _NAMES.values() for group in groups for name in group]


@dataclass(frozen=True)
class TraceColumns:
    """Positions by role. A time has two where its date stands in a column of its own, first."""

    roles: dict[str, tuple[int, ...]]

    @property
    def ends_on_start_date(self) -> bool:
        end = self.roles.get("end", ())
        return len(end) == 2 and end[0] == self.roles["time"][0]

    def describe(self, table: Table, details: Mapping[str, str]) -> str:
        used = [
            f"{role} = {' + '.join(repr(table.names[at]) for at in positions)}"
            + (f" ({details[role]})" if details.get(role) else "")
            for role, positions in self.roles.items()
        ]
        taken = {at for positions in self.roles.values() for at in positions}
        unused = [name[:40] for at, name in enumerate(table.names) if name and at not in taken]
        return (
            f"columns{'' if table.has_header else ' (no header)'}: {', '.join(used)}"
            + ("" if "time" in self.roles else "; no time, so rows stay in their order")
            + (f"; not used: {listing(unused)}" if unused else "")
        )


def choose_columns(table: Table, given: Mapping[str, str | int | None]) -> TraceColumns:
    """Take the columns that the user named, and find the others by their usual names."""
    keys = [name_key(name) for name in table.names]
    chosen: dict[str, int] = {}
    for role, name in given.items():
        if name is not None and (str(name).lower() != "none" or "none" in keys):
            chosen[role] = table.position(name)
    for role in (role for role, name in given.items() if name is None):
        free = [("" if at in chosen.values() else key) for at, key in enumerate(keys)]
        found = _matching(free, _NAMES[role]) if role != "end" or "time" in chosen else []
        if len(found) > 1:
            raise InputError(
                f"{table.source} has {len(found)} columns that could be the {role}: "
                f"{listing(table.names[at] for at in found)}. Choose one with --{role}-column."
            )
        if found:
            chosen[role] = found[0]
    if "context" not in chosen:
        chosen["context"] = _only_column(table)
    if len(set(chosen.values())) < len(chosen):
        raise InputError(
            f"{table.source}: one column cannot have two roles; {table.describe_columns()}."
        )
    if "end" in chosen and "time" not in chosen:
        raise InputError(f"{table.source}: an end time needs a start. Name it with --time-column.")
    ordered = (role for role in _NAMES if role in chosen)
    return TraceColumns({role: _with_date(table, keys, role, chosen[role]) for role in ordered})


def _matching(keys: Sequence[str], groups: Sequence[Sequence[str]]) -> list[int]:
    for group in groups:
        wanted = set(map(name_key, group))
        if found := [at for at, key in enumerate(keys) if key in wanted]:
            return found
    return []


def _only_column(table: Table) -> int:
    """A bare list of labels, unless its first line could as well be a heading."""
    if len(table.names) == 1 and table.sample:
        first, *rest = (row[0] for row in table.sample)
        if table.has_header and name_key(table.names[0]) not in map(name_key, USUAL_NAMES):
            return 0
        if not table.has_header and (first in rest or is_value(first) or table.notes.unit == "row"):
            return 0
        if not table.has_header:
            raise InputError(
                f"{table.source} starts with {first!r:.60}, which may be a heading or a context. "
                "Give --context-column with that name if it is a heading, or --context-column 1."
            )
    how = "name" if table.has_header else "name or, with no header, its position"
    raise InputError(
        f"{table.source} has no column called context, location, place or activity; "
        f"{table.describe_columns()}. Give --context-column its {how}, and likewise "
        "--user-column and --time-column if there are such."
    )


def _with_date(table: Table, keys: Sequence[str], role: str, position: int) -> tuple[int, ...]:
    cell = next((row[position] for row in table.sample if row[position]), "")
    # A short number beside a date, such as 0830, cannot be the whole time either.
    if role in _DATES and (is_time_of_day(cell) or (cell.isdigit() and len(cell) <= 6)):
        dates = [at for at in _matching(keys, _DATES[role]) if at != position]
        return (*dates[:1], position)
    return (position,)
