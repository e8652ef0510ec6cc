"""What an observer was found to learn."""

from dataclasses import dataclass, field
from typing import NamedTuple

from privgame.models.checks import Flags, Floats, label
from privgame.models.errors import InputError
from privgame.models.wording import nearest


class Learned(NamedTuple):
    """The observer's belief in one sensitive context.

    `belief` is its mean over the `visits`, the steps at which the user is there, and is None if
    there were none. `worst_belief` is the largest at any step, whether or not the user was there.
    """

    name: str
    prior: float
    belief: float | None
    standard_error: float | None
    worst_belief: float
    visits: int


class Excerpt(NamedTuple):
    """The first steps of a record. `beliefs` and `there` run over steps, then contexts."""

    beliefs: Floats
    there: Flags
    silent: Flags


@dataclass(frozen=True, eq=False)
class Inference:
    """`inference["clinic"]` is that context's entry in `contexts`. `delta` is a guard's."""

    user: str | None
    observer: str
    sees: str
    delta: float | None
    steps: int
    contexts: tuple[Learned, ...]
    excerpt: Excerpt = field(repr=False)

    def __getitem__(self, context: object) -> Learned:
        by_name = {each.name: each for each in self.contexts}
        if (name := label(context)) not in by_name:
            raise InputError(f"{name!r} is no sensitive context.{nearest(name, by_name)}")
        return by_name[name]
