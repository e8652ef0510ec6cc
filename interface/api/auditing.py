"""`audit`: the papers' claims, recomputed."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from privgame.validation.papers.audit import Audited


def audit(*ids: str) -> "list[Audited]":
    """Recompute the papers' claims: all of them, or those with these ids."""
    from privgame.validation.papers import audit as claims

    return [claims.audited(each) for each in claims.chosen(ids)]
