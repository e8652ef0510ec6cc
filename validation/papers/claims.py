"""A paper's claim, and what a computation found about it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Audited:
    """One of the papers' claims, with what recomputing it found."""

    id: str
    """Its short name, which `audit` takes."""
    statement: str
    """The claim, in our words."""
    verdict: str
    """Either "holds" or "fails". To hold is to survive the computation, which is no proof."""
    scope: str
    """Where it was judged."""
    evidence: str
    """The numbers, or a counterexample."""


class Ruling(NamedTuple):
    holds: bool
    scope: str
    evidence: str


class Claims(dict[str, Callable[[], Audited]]):
    """Claims by id. None stores a verdict: calling one computes it."""

    def check(self, id: str, statement: str) -> Callable[[Callable[[], Ruling]], None]:
        """Decorate the function that puts a statement to the test."""

        def add(test: Callable[[], Ruling]) -> None:
            def audited() -> Audited:
                holds, scope, evidence = test()
                return Audited(id, statement, "holds" if holds else "fails", scope, evidence)

            self[id] = audited

        return add
