"""Both papers' claims, recomputed."""

from collections.abc import Sequence
from dataclasses import dataclass

from privgame.models.checks import one_of
from privgame.validation.papers import active_claims as active
from privgame.validation.papers import game_claims, stage_claims
from privgame.validation.papers.claims import PaperClaim

CLAIMS = {claim.id: claim for claim in (*stage_claims.CLAIMS, *game_claims.CLAIMS, *active.CLAIMS)}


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


def chosen(ids: Sequence[str]) -> list[PaperClaim]:
    return [CLAIMS[one_of("claim", each, CLAIMS)] for each in ids or CLAIMS]


def audited(claim: PaperClaim) -> Audited:
    ruling = claim.check()
    return Audited(claim.id, claim.statement, ruling.verdict, ruling.scope, ruling.evidence)
