"""Places on the ground, and the distances between positions."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.checks import Floats

EARTH_RADIUS = 6_371_000


class Place(NamedTuple):
    """A named circle: its centre in degrees, and its radius in metres."""

    name: str
    latitude: float
    longitude: float
    radius: float

    def distance(self, latitude: float, longitude: float) -> float:
        """Metres on the ground from the centre to a position."""
        return float(metres(self.latitude, self.longitude, latitude, longitude))


def locate(places: Sequence[Place], latitude: float, longitude: float) -> Place | None:
    """Of the places that contain a position, the one whose centre is nearest."""
    latitudes, longitudes, radii = np.array([place[1:] for place in places]).reshape(-1, 3).T
    away = metres(latitudes, longitudes, latitude, longitude)
    inside = np.flatnonzero(away <= radii)
    return places[inside[away[inside].argmin()]] if inside.size else None


def metres(
    latitude: ArrayLike, longitude: ArrayLike, to_latitude: ArrayLike, to_longitude: ArrayLike
) -> Floats:
    """Great-circle distances, by the haversine formula."""
    start, end = np.radians(latitude), np.radians(to_latitude)
    turn = np.radians(np.subtract(to_longitude, longitude))
    half = np.sin((end - start) / 2) ** 2 + np.cos(start) * np.cos(end) * np.sin(turn / 2) ** 2
    return np.asarray(2 * EARTH_RADIUS * np.arcsin(np.sqrt(np.minimum(half, 1))))
