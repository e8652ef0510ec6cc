"""What an observer was found to learn."""

from dataclasses import dataclass, field
from typing import NamedTuple

from privgame.models.checks import Flags, Floats, label
from privgame.models.errors import InputError
from privgame.models.wording import nearest


class Learned(NamedTuple):
    """The observer's belief in one sensitive context."""

    name: str
    """The context."""
    prior: float
    """The belief with no record."""
    belief: float | None
    """The mean belief over the steps at which the user is there, or None if there were none."""
    standard_error: float | None
    """Of that mean. Neighbouring steps are correlated, so it comes from 40 long blocks of them."""
    worst_belief: float
    """The largest belief at any step. It is a sample's maximum, and no bound."""
    visits: int
    """The number of steps at which the user was there."""


class Excerpt(NamedTuple):
    """The first steps of a record. `beliefs` and `there` run over steps, then contexts."""

    beliefs: Floats
    there: Flags
    silent: Flags


class HeldOut(NamedTuple):
    """A guard fitted without the last quarter of a trace, and then run on that quarter."""

    readings: int
    """The number of its slots that have a reading."""
    released: float
    """The share of those that were released."""
    rise: float
    """The largest rise in belief for other offline observers, fitted to the whole trace."""


@dataclass(frozen=True, eq=False)
class Inference:
    """What `infer` found. `inference["clinic"]` is that context's entry in `contexts`."""

    user: str | None
    """Whose policy or guard was observed."""
    observer: str
    """Whether the observer was "online" or "offline"."""
    sees: str
    """Whether it saw the "release", or only "silence"."""
    delta: float | None
    """The guard's δ, or None for a policy."""
    steps: int
    """The number of steps observed."""
    contexts: tuple[Learned, ...]
    """What was learned of each sensitive context."""
    excerpt: Excerpt = field(repr=False)
    """The beliefs at the first steps, for plotting."""

    def __getitem__(self, context: object) -> Learned:
        by_name = {each.name: each for each in self.contexts}
        if (name := label(context)) not in by_name:
            raise InputError(f"{name!r} is no sensitive context.{nearest(name, by_name)}")
        return by_name[name]
