"""From one user's fixes to stays, and from stays to places.

A stay is time spent within a radius of its first fix (Li et al., Mining User Similarity Based on
Location History, 2008). Stays that are linked by steps shorter than the radius are one place.
Positions are points in space, in metres, so that no latitude and no meridian is a special case.
"""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from privgame.inputs.times import SECOND
from privgame.models.checks import Flags, Floats, Integers
from privgame.models.context.places import EARTH_RADIUS

_HOUR = 3600 * SECOND
_STROLL, _DRIVE = 0.5 / SECOND, 10 / SECOND  # Slow speeds, in metres a microsecond.
_FIXES_AT_ONCE = 100_000


@dataclass(frozen=True)
class StayRule:
    """The radius is in metres, and the times are in microseconds."""

    radius: float
    min_stay: int
    max_silence: int

    @property
    def worst_accuracy(self) -> float:
        """In metres. A fix that states a worse one, as from a cell tower, shows no place."""
        return 2 * max(self.radius, 100)


def find_stays(fixes: pd.DataFrame, rule: StayRule) -> pd.DataFrame:
    """Stays with their start, end, position and the key of their place, from sorted fixes."""
    times, points = fixes["start"].to_numpy(), _points(fixes)
    is_last = np.append(np.diff(times) > rule.max_silence, True)
    firsts = _runs(points, np.roll(is_last, 1), rule.radius)
    lasts = np.append(firsts[1:], len(times)) - 1
    nexts = lasts + ~is_last[lasts]
    starts, lengths = times[firsts], times[nexts] - times[firsts]

    # The evidence of a stay is fixes over half of the shortest one. Or else the phone fell silent,
    # for longer than it would take to reach the next fix: one fix on the road is neither.
    is_seen = 2 * (times[lasts] - starts) >= rule.min_stay
    away = np.linalg.norm(points[nexts] - points[lasts], axis=1)
    idle = lengths - np.minimum(away / _STROLL, _HOUR + away / _DRIVE)
    fell_silent = (idle > _HOUR) | (lengths > 2.5 * (starts - times[np.maximum(firsts - 1, 0)]))
    is_stay = (is_seen & (lengths >= rule.min_stay)) | (fell_silent & (idle >= rule.min_stay))

    x, y, z = np.add.reduceat(points, firsts)[is_stay].T
    position = {"latitude": np.arctan2(z, np.hypot(x, y)), "longitude": np.arctan2(y, x)}
    stays = pd.DataFrame({name: np.degrees(each).round(7) for name, each in position.items()})
    firsts, lasts, nexts = firsts[is_stay], lasts[is_stay], nexts[is_stay]
    keys = _clusters(stays, rule.radius)
    offsets = fixes["offset"].to_numpy()[firsts]
    stays = stays.assign(start=times[firsts], end=times[nexts], offset=offsets, key=keys, name="")

    # A stray fix, or a few in quick succession, do not split a stay in two.
    absences = times[firsts[1:]] - times[nexts[:-1]]
    between = zip(lasts[:-1] + 1, firsts[1:], _points(stays)[1:], strict=True)
    distances = (np.linalg.norm(points[low:high] - at, axis=1) for low, high, at in between)
    strays = np.array([np.sum(each > rule.radius) for each in distances])
    is_stray = (strays <= 1) & (absences <= min(_HOUR, rule.max_silence))
    begins = np.ones(len(stays), dtype=bool)
    begins[1:] = (keys[1:] != keys[:-1]) | ~(is_stray | (absences <= rule.min_stay))
    return stays[begins].assign(end=stays["end"].groupby(begins.cumsum()).transform("last"))


def with_places(visits: pd.DataFrame, radius: float) -> pd.DataFrame:
    """Visits are at one place if they share an id, or are near and go by the same name or none."""
    ids, names = (
        visits[each].astype(object).fillna("") if each in visits else pd.Series("", visits.index)
        for each in ("key", "name")
    )
    ids = ids.where(ids != "", "visit " + visits.index.astype(str))
    visits = visits.assign(key=ids, name=names.groupby(ids).transform("max"))
    known = visits.groupby("key")[["name", "latitude", "longitude"]].first().dropna()
    keys: dict[str, str] = {}
    for name, own in known.groupby("name"):
        keys |= {
            key: f"{name}/{at}" for key, at in zip(own.index, _clusters(own, radius), strict=True)
        }
    return visits.assign(key=ids.map(keys).fillna(ids))


def _points(rows: pd.DataFrame) -> Floats:
    latitude, longitude = np.radians(rows[["latitude", "longitude"]].to_numpy(float).T)
    around = np.cos(latitude) * [np.cos(longitude), np.sin(longitude)]
    return np.asarray(EARTH_RADIUS * np.column_stack([*around, np.sin(latitude)]))


def _runs(points: Floats, follows_silence: Flags, radius: float) -> Integers:
    """Where each run of fixes starts: after a silence, or outside the radius of the last start."""
    firsts, anchor = [], [0.0] * 3
    for low in range(0, len(points), _FIXES_AT_ONCE):
        part = slice(low, low + _FIXES_AT_ONCE)
        pairs = zip(points[part].tolist(), follows_silence[part].tolist(), strict=True)
        for at, (point, is_new) in enumerate(pairs, low):
            if is_new or math.dist(point, anchor) > radius:
                firsts.append(at)
                anchor = point
    return np.array(firsts)


def _clusters(stays: pd.DataFrame, radius: float) -> Integers:
    """Every two near stays are compared, so of those that all but coincide only one is taken."""
    points = _points(stays)
    cells = (points * (20 / radius)).round()
    _, taken, cell = np.unique(cells, axis=0, return_index=True, return_inverse=True)
    ones, others = KDTree(points[taken]).query_pairs(radius, output_type="ndarray").T
    links = coo_array((np.ones(len(ones), dtype=bool), (ones, others)), shape=(len(taken),) * 2)
    return np.asarray(connected_components(links, directed=False)[1][cell.ravel()], dtype=np.intp)
