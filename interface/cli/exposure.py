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
        "To value privacy more, set a larger --omega. By default it is rescaled, so marking more "
        "contexts sensitive protects each one less."
    )
    return [*notes, advice] if notes else []
