"""From one user's fixes to stays, and from stays to places, by trackintel.

A stay is time spent within a radius of its first fix (Li et al., Mining User Similarity Based on
Location History, 2008). Stays that are linked by steps shorter than the radius are one place.
"""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from privgame.inputs.times import SECOND
from privgame.models.checks import Floats
from privgame.models.errors import require

_EARTH_RADIUS = 6_371_000
_METRES_A_DEGREE = 111_195
_MINUTE = 60 * SECOND
_FIXES_AT_ONCE = 20_000


@dataclass(frozen=True)
class StayRule:
    """The radius is in metres, and the times are in microseconds."""

    radius: float
    min_stay: int
    max_silence: int


def metres(
    latitude: ArrayLike, longitude: ArrayLike, to_latitude: ArrayLike, to_longitude: ArrayLike
) -> Floats:
    """Great-circle distances, by the haversine formula."""
    start, end = np.radians(latitude), np.radians(to_latitude)
    turn = np.radians(np.subtract(to_longitude, longitude))
    half = np.sin((end - start) / 2) ** 2 + np.cos(start) * np.cos(end) * np.sin(turn / 2) ** 2
    return np.asarray(2 * _EARTH_RADIUS * np.arcsin(np.sqrt(np.minimum(half, 1))))


def find_stays(fixes: pd.DataFrame, rule: StayRule, advance: Callable[[int], None]) -> pd.DataFrame:
    """Stays with their start, end, position and the key of their place. `advance` counts fixes."""
    trackintel = require("trackintel", "gps")
    fixes = fixes.sort_values("start", kind="stable").reset_index(drop=True)
    # trackintel drops a stay that a silence cuts short. As a user of its own, each run keeps it.
    runs = (fixes["start"].diff() > rule.max_silence).astype(int).cumsum()
    found = []
    with warnings.catch_warnings(action="ignore"):  # It warns of each batch with no stay.
        for low, high in _batches(fixes, runs, rule.radius):
            batch = fixes[low : high + 1]
            points = _located(
                batch, user_id=runs[low : high + 1], tracked_at=_moments(batch["start"])
            )
            _, stays = trackintel.Positionfixes(points).generate_staypoints(
                dist_threshold=rule.radius,
                time_threshold=rule.min_stay / _MINUTE,
                gap_threshold=rule.max_silence / _MINUTE + 1,
                include_last=True,
                exclude_duplicate_pfs=False,
            )
            if len(stays):
                start, end = (_micro(stays[name]) for name in ("started_at", "finished_at"))
                position = {"latitude": stays.geometry.y, "longitude": stays.geometry.x}
                found.append(pd.DataFrame({"start": start, "end": end, **position}))
            advance(high - low)
        if not found:
            return pd.DataFrame()
        stays = pd.concat(found, ignore_index=True)
        return _joined(stays.assign(key=_places(stays, rule.radius), name=""), rule.min_stay)


def _batches(
    fixes: pd.DataFrame, runs: "pd.Series[int]", radius: float
) -> Iterator[tuple[int, int]]:
    """Ranges of fixes, cut where no stay can go on: at a silence, or a jump of twice the radius."""
    position = fixes[["latitude", "longitude"]].to_numpy().T
    jumps = metres(*position[:, :-1], *position[:, 1:]) > 2.001 * radius
    cuts = np.flatnonzero(jumps | (np.diff(runs) > 0)) + 1
    _, firsts = np.unique(cuts // _FIXES_AT_ONCE, return_index=True)
    return pairwise([0, *cuts[firsts[cuts[firsts] >= _FIXES_AT_ONCE]].tolist(), len(fixes)])


def _places(stays: pd.DataFrame, radius: float) -> np.ndarray:
    """Clustering compares every two near stays, so of those that all but coincide it gets one."""
    trackintel = require("trackintel", "gps")
    squares = (stays[["latitude", "longitude"]] * (10 * _METRES_A_DEGREE / radius)).round()
    square = squares.groupby(["latitude", "longitude"], sort=False).ngroup()
    firsts = stays[~square.duplicated()].reset_index(drop=True)
    times = {"started_at": _moments(firsts["start"]), "finished_at": _moments(firsts["end"])}
    points = trackintel.Staypoints(_located(firsts, user_id=0, **times))
    placed, _ = points.generate_locations(epsilon=radius, num_samples=1)
    return np.asarray(placed["location_id"].sort_index().to_numpy(np.intp)[square])


def _joined(stays: pd.DataFrame, longest_absence: int) -> pd.DataFrame:
    """A stray fix splits a stay in two, with no stay elsewhere between them."""
    before = stays.shift()
    goes_on = (stays["key"] == before["key"]) & (stays["start"] - before["end"] <= longest_absence)
    return stays[~goes_on].assign(end=stays["end"].groupby((~goes_on).cumsum()).transform("last"))


def _located(rows: pd.DataFrame, **columns: object) -> Any:
    geopandas = require("geopandas", "gps")
    points = geopandas.points_from_xy(rows["longitude"], rows["latitude"], crs="EPSG:4326")
    return geopandas.GeoDataFrame(pd.DataFrame(columns, index=rows.index), geometry=points)


def _moments(micro: "pd.Series[float]") -> "pd.Series[pd.Timestamp]":
    return pd.to_datetime(micro.astype(np.int64), unit="us", utc=True)


def _micro(moments: "pd.Series[pd.Timestamp]") -> "pd.Series[float]":
    return (moments - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(microseconds=1)
