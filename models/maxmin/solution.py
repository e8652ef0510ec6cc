"""What solving a game over time gives, whichever kind of game it is."""

from dataclasses import dataclass, field
from typing import Generic, NamedTuple, Protocol, TypeVar

from privgame.models.checks import Floats
from privgame.models.display import Displayed
from privgame.models.maxmin.results import Status


class Iteration(NamedTuple):
    """One step of an outer loop: the largest change in a value, and the bound that it gives."""

    change: float
    error_bound: float | None


class _Valued(Protocol):
    @property
    def values(self) -> Floats: ...


AnyPolicy = TypeVar("AnyPolicy", bound=_Valued)


@dataclass(frozen=True, eq=False)
class BaseSolution(Displayed, Generic[AnyPolicy]):
    policy: AnyPolicy = field(repr=False)
    value: float
    error_bound: float | None
    status: Status
    solver: str
    history: tuple[Iteration, ...] = field(repr=False)
    stage_solves: int

    @property
    def values(self) -> Floats:
        return self.policy.values
