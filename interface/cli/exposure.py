"""What `solve` says of the sensitive contexts that a policy gives away."""

import warnings
from collections.abc import Sequence

from privgame.models.context.policy import Policy
from privgame.models.errors import PrivgameWarning, listing
from privgame.models.observer.signals import Exposure, exposures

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
    return [*notes, _omega_advice(policies)] if notes else []


def _omega_advice(policies: Sequence[Policy]) -> str:
    rates = [each.game.omega for each in policies if each.game.sensitive]
    if f"{min(rates):.4g}" == f"{max(rates):.4g}":
        advice = f"To value privacy more, set --omega above {max(rates):.4g}."
    else:
        advice = (
            f"To value privacy more, raise --omega for one --user at a time. Each has a rate of "
            f"their own, from {min(rates):.4g} to {max(rates):.4g}, and one --omega replaces them "
            "all, so it would lower some unless it is above the largest."
        )
    is_rescaled = any(each.game.given_omega is None for each in policies)
    rescaled = " By default it is rescaled, so more sensitive contexts protect each one less."
    return advice + rescaled * is_rescaled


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
            warnings.warn(message, PrivgameWarning, stacklevel=3)
        else:
            notes.append(f"With no history, {figure}.")
    if rest := len(ranked[_MOST_NAMED:]):
        notes.append(f"{rest:,} more sensitive contexts stand out less than these.")
    return [*notes, _POINTER] if ranked else []
