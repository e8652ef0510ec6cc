"""One user's recorded contexts, step by step."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone, tzinfo
from functools import cache
from typing import Self
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
from numpy.typing import NDArray

from privgame.models.checks import Floats, Integers, label
from privgame.models.errors import InputError, no_such

BREAK = -1
USUAL_ZONES = (
    *("Europe/London", "Europe/Lisbon", "Europe/Berlin", "Europe/Athens", "Europe/Moscow"),
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles"),
    *("America/Anchorage", "Pacific/Honolulu", "Pacific/Auckland", "Australia/Sydney"),
    *("Asia/Tokyo", "Asia/Seoul", "Asia/Hong_Kong"),
)
"""These give abbreviations such as CST their meaning, and stand for zones with the same rules."""

_ADVICE = "read_traces gives one trace for each user: fit each of those."


@dataclass(frozen=True, eq=False)
class Timeline:
    """One user's rows in time order, as they were before any slots were cut.

    Times are microseconds since 1970: in UTC if there is a `zone`, and else by the local clock.
    """

    labels: tuple[str, ...]
    """Every context of the rows, even one that is too brief to take a slot."""
    contexts: NDArray[np.int32]
    """Each row's index into `labels`, or -1 if it has no context."""
    starts: Floats
    """When each row starts."""
    ends: Floats | None = None
    """When each row ends, with NaN for one that has no end."""
    zone: str | None = None
    """The time zone, such as `Europe/Berlin`, `+05:30` or `UTC`."""
    slot: int | None = None
    """The slot that the trace was read with, in microseconds."""
    max_silence: int | None = None
    """The longest silence that the trace was read with, in microseconds."""
    ambiguity: str = ""
    """Why the times cannot be trusted, where the file decides only the order of its rows."""


@dataclass(frozen=True, eq=False)
class Trace:
    """One user's contexts, step by step."""

    contexts: tuple[str, ...]
    """The labels of the contexts, in the order in which they first appear."""
    steps: NDArray[np.int32]
    """Each step's index into `contexts`. A -1 ends a run: no transition is counted across it."""
    user: str | None = None
    """The user's name, if the source gives one."""
    timeline: Timeline | None = field(default=None, repr=False)
    """The rows with their times, if the source has dates."""

    @classmethod
    def from_labels(cls, labels: Iterable[object], user: str | None = None) -> Self:
        """Contexts are numbered as they first appear. None, NaN and "" break the run."""
        if isinstance(labels, str | os.PathLike) or hasattr(labels, "columns"):
            raise InputError(f"This is no list of labels, but a file's name or a table. {_ADVICE}")
        index: dict[str, int] = {}
        names = map(_name, labels)
        steps = [index.setdefault(name, len(index)) if name else BREAK for name in names]
        return cls(tuple(index), np.array(steps, dtype=np.int32), user)


def time_zone(name: str) -> tzinfo:
    """A zone from its IANA name, or from a fixed offset such as `+05:30`."""
    if re.fullmatch(r"[-+](0\d|1\d|2[0-3]):[0-5]\d", name):
        return timezone(int(f"{name[0]}1") * timedelta(hours=int(name[1:3]), minutes=int(name[4:])))
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise no_such("time zone", name, _zone_names()) from None


def zone_that_fits(times: Floats, offsets: Integers) -> str:
    """A zone with these offsets, in minutes, at these sorted times; or the commonest offset."""
    changes = np.flatnonzero(offsets[1:] != offsets[:-1])
    if changes.size:
        rows = [*changes, *(changes + 1), *range(0, len(times), 1 + len(times) // 50)]
        for name in _zone_names():
            local = (datetime.fromtimestamp(times[at] / 1e6, _cached_zone(name)) for at in rows)
            wanted = (timedelta(minutes=int(offsets[at])) for at in rows)
            if all(each.utcoffset() == ahead for each, ahead in zip(local, wanted, strict=True)):
                return name
    values, counts = np.unique(offsets if changes.size else offsets[:1], return_counts=True)
    return offset_text(minutes) if (minutes := int(values[counts.argmax()])) else "UTC"


def offset_text(minutes: int) -> str:
    return f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"


_cached_zone = cache(ZoneInfo)


@cache
def _zone_names() -> tuple[str, ...]:
    return (*USUAL_ZONES, *sorted(available_timezones() - {"localtime"}))


def _name(value: object) -> str:
    if isinstance(value, Trace | list | np.ndarray):
        raise InputError(
            f"A label cannot be a {type(value).__name__}; None breaks a run. {_ADVICE}"
        )
    if _is_missing(value):
        return ""
    # One missing cell turns a column of whole numbers into floats.
    return label(int(value) if isinstance(value, float) and value.is_integer() else value)


def _is_missing(value: object) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA refuses to be a truth value
        return True
