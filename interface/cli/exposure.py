"""What `solve` says of the sensitive contexts that a policy gives away."""

from collections.abc import Sequence

from privgame.models.context.policy import Policy
from privgame.models.errors import listing


def exposure_notes(policies: Sequence[Policy]) -> list[str]:
    """Name each sensitive context that still releases data."""
    users: dict[str, list[str | None]] = {}
    for policy in policies:
        for context in policy.exposed():
            users.setdefault(context, []).append(policy.user)
    notes = [
        f"The sensitive context {context!r} still releases data"
        + ("." if whose == [None] else f", for {listing(whose)}.")
        for context, whose in users.items()
    ]
    advice = (
        "--report gives the --omega that stops this. By default omega is rescaled, so marking more "
        "contexts sensitive protects each one less."
    )
    if len(policies) > 1:
        advice += " Give --omega with --user: alone it replaces every user's rate, and lowers some."
    return [*notes, advice] if notes else []
