"""A paper's claim, and what a computation found about it."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Ruling:
    """`scope` says where the claim was judged; `evidence` gives the numbers or a counterexample."""

    holds: bool
    scope: str
    evidence: str

    @property
    def verdict(self) -> str:
        return "holds" if self.holds else "fails"


@dataclass(frozen=True)
class PaperClaim:
    """A statement in our words. It stores no verdict: `check` computes one."""

    id: str
    statement: str
    check: Callable[[], Ruling]
