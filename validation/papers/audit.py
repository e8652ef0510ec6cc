"""Both papers' claims, recomputed."""

from privgame.models.checks import one_of
from privgame.models.progress import Progress, silent
from privgame.validation.papers import active_claims, game_claims, stage_claims
from privgame.validation.papers.claims import Audited

CLAIMS = stage_claims.CLAIMS | game_claims.CLAIMS | active_claims.CLAIMS


def audit(*ids: str, progress: Progress = silent) -> list[Audited]:
    """Recompute the papers' claims: all of them, or those with these ids."""
    chosen, results = [CLAIMS[one_of("claim", each, CLAIMS)] for each in ids or CLAIMS], []
    for claim in chosen:
        results.append(claim())
        progress(len(results), len(chosen))
    return results
