"""A name for each place: the user's, the phone's, or a number."""

from collections.abc import Sequence
from itertools import count

import numpy as np
import pandas as pd

from privgame.models.context.places import Place, metres
from privgame.models.errors import InputError

_PLACE, _POSITION = ["user", "key"], ["latitude", "longitude"]


def named_places(
    stays: pd.DataFrame, landmarks: Sequence[Place]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The stays with their context, and a row for each user's place, the largest first.

    A place has a context, a position, a number of stays and a share of the time.
    """
    given = stays.join(_nearest_landmarks(stays, landmarks), on=_PLACE)
    stays = given.assign(
        key=("=" + given["landmark"]).fillna(stays["key"]),
        name=given["landmark"].fillna(stays["name"]),
        time=stays["end"] - stays["start"],
    )
    groups = stays.groupby(_PLACE, sort=False)
    places = groups.agg(name=("name", "max"), stays=("time", "size"), time=("time", "sum"))
    # A mean would fall outside a place that bends.
    longest = stays.sort_values("time", ascending=False, kind="stable")
    places = places.join(longest.groupby(_PLACE)[_POSITION].first())
    by_user = places["time"].groupby("user", sort=False)
    places["share"] = (places["time"] / by_user.transform("sum")).fillna(0.0)
    places = places.iloc[np.lexsort([-places["time"], by_user.ngroup()])]

    # Numbers run on from user to user, so that `--sensitive place7` means one place.
    numbers, names = count(1), []
    taken = {(user, key[1:]) for user, key in places.index if key.startswith("=")}
    for (user, key), own in zip(places.index, places["name"], strict=True):
        others = (f"{own} {n}" if n > 1 else own for n in count(1))
        choices = others if own else (f"place{n}" for n in numbers)
        names.append(next(name for name in choices if key[0] == "=" or (user, name) not in taken))
        taken.add((user, names[-1]))
    places["context"] = names
    return stays.join(places["context"], on=_PLACE), places.reset_index()


def circles(stays: pd.DataFrame, radius: float) -> list[Place]:
    """For one user, circles that cover every stay and the radius around it.

    A place has one, unless it is so spread out that one would take in its neighbours.
    """
    found: dict[str, list[Place]] = {}
    longest = stays.dropna(subset=_POSITION).sort_values("time", ascending=False, kind="stable")
    for name, latitude, longitude in longest[["context", *_POSITION]].to_numpy():
        own = found.setdefault(name, [])
        for at, circle in enumerate(own):
            if (away := circle.distance(latitude, longitude)) <= radius:
                own[at] = circle._replace(radius=max(circle.radius, radius + np.ceil(away)))
                break
        else:
            own.append(Place(name, latitude, longitude, radius))
    return [circle for own in found.values() for circle in own]


def _nearest_landmarks(stays: pd.DataFrame, landmarks: Sequence[Place]) -> "pd.Series[str]":
    """A landmark names every place that has a stay within its radius, unless another is nearer."""
    parts = [stays[:0].assign(away=0.0, landmark="")]
    for name, *position, radius in landmarks:
        away = metres(stays["latitude"], stays["longitude"], *position)
        if np.isnan(away).all():
            raise InputError(f"No visit has a position, so --name cannot find {name!r}.")
        if np.nanmin(away) > radius:
            latitude, longitude = stays[_POSITION].iloc[np.nanargmin(away)]
            raise InputError(
                f"No one stayed within {radius:g} m of {name!r}. The nearest stay is "
                f"{np.nanmin(away):,.0f} m away, at {latitude:.5f},{longitude:.5f}. Give the "
                "latitude first, or a larger --radius."
            )
        parts.append(stays.assign(away=away, landmark=name)[away <= radius])
    near = pd.concat(parts).sort_values("away", kind="stable")
    names = near.groupby(_PLACE)["landmark"].first()
    for user, key, name in near.drop_duplicates(["user", "landmark"])[[*_PLACE, "landmark"]].values:
        if name not in names[user].tolist():
            raise InputError(
                f"{names[user][key]!r} and {name!r} are one place. Keep one name, or give a "
                "smaller --radius."
            )
    return names
