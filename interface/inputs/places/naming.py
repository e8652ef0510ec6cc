"""A name for each place: the user's, the phone's, or a number."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import numpy as np
import pandas as pd

from privgame.inputs.places.stays import metres
from privgame.models.errors import InputError


class Landmark(NamedTuple):
    """What the user calls the place at a position."""

    name: str
    latitude: float
    longitude: float


def named_places(stays: pd.DataFrame, landmarks: Sequence[Landmark], radius: float) -> pd.DataFrame:
    """A row for each user and key: name, position, stays and share of time, the largest first."""
    timed = stays.assign(time=stays["end"] - stays["start"])
    groups = timed.groupby(["user", "key"], sort=False)
    places = groups.agg(name=("name", "max"), stays=("time", "size"), time=("time", "sum"))
    # A mean would fall outside a place that bends, or that lies on the date line.
    longest = timed.sort_values("time", ascending=False, kind="stable")
    places = places.join(longest.groupby(["user", "key"])[["latitude", "longitude"]].first())
    by_user = places["time"].groupby("user", sort=False)
    places["share"] = (places["time"] / by_user.transform("sum")).fillna(0.0)
    places = places.iloc[np.lexsort([-places["time"], by_user.ngroup()])]

    given = _given_names(stays, landmarks, radius)
    taken = {(user, name) for (user, _), name in given.items()}
    # Numbers run on from user to user, so that `--sensitive place7` means one place.
    numbers = count(1)
    names = []
    for place, own in places["name"].items():
        assert isinstance(place, tuple)
        if place in given:
            names.append(given[place])
            continue
        others = (f"{own} {n}" if n > 1 else own for n in count(1))
        choices = others if own else (f"place{n}" for n in numbers)
        names.append(next(name for name in choices if (place[0], name) not in taken))
        taken.add((place[0], names[-1]))
    return places.assign(name=names).drop(columns="time")


def _given_names(
    stays: pd.DataFrame, landmarks: Sequence[Landmark], radius: float
) -> dict[tuple[str, object], str]:
    """Each landmark names, for each user, the place of the nearest stay within the radius."""
    given: dict[tuple[str, object], str] = {}
    for name, latitude, longitude in landmarks:
        away = metres(stays["latitude"], stays["longitude"], latitude, longitude)
        near = stays.assign(away=away).dropna(subset="away").sort_values("away", kind="stable")
        if near.empty:
            raise InputError(f"No visit has a position, so --name cannot find {name!r}.")
        if (nearest := near.iloc[0])["away"] > radius:
            raise InputError(
                f"No one stayed within {radius:g} m of {name!r}. The nearest stay is "
                f"{nearest['away']:,.0f} m away, at {nearest['latitude']:.5f},"
                f"{nearest['longitude']:.5f}. Give the latitude first, or a larger --radius."
            )
        firsts = near[near["away"] <= radius].drop_duplicates("user")
        for place in zip(firsts["user"], firsts["key"], strict=True):
            if given.setdefault(place, name) != name:
                raise InputError(
                    f"{given[place]!r} and {name!r} are one place. Keep one name, or give a "
                    "smaller --radius."
                )
    return given
