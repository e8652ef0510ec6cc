"""How a mechanism turns real readings into one of a few observations."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from privgame.models.active.beliefs import batches
from privgame.models.checks import Floats, Integers, label, numbers
from privgame.models.errors import InputError
from privgame.models.wording import listing

# A column of a table: numbers, with NaN where one is missing, or text.
Cells = Floats | list[str]

_MISSING = frozenset({"", "?", "-", "na", "n/a", "#n/a", "<na>", "nan", "null", "none"})


def is_missing(cell: object) -> bool:
    return label(cell).casefold() in _MISSING


@dataclass(frozen=True)
class Column:
    """A column of numbers, with its quantiles as `knots`, or of text, with its `categories`."""

    name: str
    knots: tuple[float, ...] = ()
    categories: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if bool(self.knots) == bool(self.categories):
            raise InputError(f"Column {self.name!r} needs either knots or categories.")
        knots = numbers(f"the knots of column {self.name!r}", self.knots)
        if (knots[1:] < knots[:-1]).any():
            raise InputError(f"The knots of column {self.name!r} must not decrease.")

    @property
    def width(self) -> int:
        return len(self.categories) or 1

    def coordinates(self, cells: Cells) -> Floats:
        """Ranks in [0, 1], so that no outlier or unit rules the distance; or one axis a category.

        A missing number takes the middle rank.
        """
        if self.categories:
            axes = {category: axis for axis, category in enumerate(self.categories)}
            found = np.array([axes.get(label(cell), -1) for cell in cells])
            return np.where(found[:, None] == np.arange(self.width), 1.0, 0.0)
        try:
            if isinstance(cells, list):
                cells = np.array([math.nan if is_missing(cell) else float(cell) for cell in cells])
        except ValueError as error:
            raise InputError(f"Column {self.name!r} takes numbers: {error}.") from None
        distinct, first, ties = np.unique(self.knots, return_index=True, return_counts=True)
        ranks = np.interp(cells, distinct, (first + ties / 2) / len(self.knots))
        return np.where(np.isnan(cells), 0.5, ranks)[:, None]


@dataclass(frozen=True, eq=False)
class Quantiser:
    """The observation is the centre that lies nearest to the readings' coordinates."""

    columns: tuple[Column, ...]
    centres: Floats  # [observation, coordinate]

    def __post_init__(self) -> None:
        centres = numbers("a quantiser's centres", self.centres, 0, 1)
        width = sum(column.width for column in self.columns)
        if centres.ndim != 2 or not centres.size or centres.shape[1] != width:
            raise InputError(f"A quantiser needs centres with {width} coordinates each.")
        object.__setattr__(self, "centres", centres)

    def observations(self, table: Mapping[str, Cells]) -> Integers:
        """The observation for each row of a table that is given by columns."""
        if absent := [column.name for column in self.columns if column.name not in table]:
            raise InputError(f"The readings lack {listing(absent)}.")
        result = np.empty(len(table[self.columns[0].name]), dtype=np.intp)
        for rows in batches(len(result), self.centres.size):
            points = coordinates(self.columns, {name: table[name][rows] for name in table})
            result[rows] = np.square(points[:, None] - self.centres).sum(axis=2).argmin(axis=1)
        return result


def coordinates(columns: Sequence[Column], table: Mapping[str, Cells]) -> Floats:
    return np.hstack([column.coordinates(table[column.name]) for column in columns])
