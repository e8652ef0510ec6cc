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
    id: str
    statement: str
    verdict: str
    scope: str
    evidence: str


def chosen(ids: Sequence[str]) -> list[PaperClaim]:
    return [CLAIMS[one_of("claim", each, CLAIMS)] for each in ids or CLAIMS]


def audited(claim: PaperClaim) -> Audited:
    ruling = claim.check()
    return Audited(claim.id, claim.statement, ruling.verdict, ruling.scope, ruling.evidence)
