"""What `solve` says of the sensitive contexts that a policy gives away."""

from collections.abc import Sequence

from privgame.models.context.policy import Policy
from privgame.models.errors import warn
from privgame.models.observer.signals import Exposure, exposures
from privgame.models.wording import listing

_MOST_NAMED = 8
_POINTER = (
    "A policy limits what attacks take, and not what its own behaviour shows. `privgame infer` "
    "measures what an observer learns over time, and `privgame protect` bounds it."
)


def exposure_notes(policies: Sequence[Policy]) -> list[str]:
    """Notes on what each sensitive context releases and shows. One that stands out is a warning."""
    return [*_still_released(policies), *_shown(policies)]


def _still_released(policies: Sequence[Policy]) -> list[str]:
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


def _shown(policies: Sequence[Policy]) -> list[str]:
    by_context: dict[str, list[tuple[str | None, Exposure]]] = {}
    for policy in policies:
        for each in exposures(policy):
            by_context.setdefault(each.name, []).append((policy.user, each))
    ranked = sorted(
        by_context.values(), key=lambda found: min(each.prior - each.belief for _, each in found)
    )
    notes = []
    for found in ranked[:_MOST_NAMED]:
        name, count = found[0][1].name, len(found)
        prior = sum(each.prior for _, each in found) / count
        belief = sum(each.belief for _, each in found) / count
        figure = (
            f"one look at what is released in {name!r} takes an observer's belief in it from "
            f"{prior:.3f} to {belief:.3f}" + f", on average over {count:,} users" * (count > 1)
        )
        if users := [user for user, each in found if each.stands_out]:
            whose = f" for {listing(users)}" * (len(policies) > 1)
            message = f"A sensitive context stands out{whose}: {figure}."
            warn(message)
        else:
            notes.append(f"With no history, {figure}.")
    if rest := len(ranked[_MOST_NAMED:]):
        notes.append(f"{rest:,} more sensitive contexts stand out less than these.")
    return [*notes, _POINTER] if ranked else []
