"""A linear program as plain data, and what a library must offer to hold one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.checks import Flags, Floats, Integers
from privgame.models.maxmin.sparse import Sparse

# Only a program that people will read needs its names, so they are made when asked for.
Names = Callable[[], Iterable[str]]


class _Side:
    """The columns or the rows of a program being built."""

    def __init__(self) -> None:
        self.count = 0
        self._names: list[Names] = []
        self._lower: list[Floats] = []
        self._upper: list[Floats] = []

    def add(
        self, names: Names, count: int, lower: Floats | float, upper: Floats | float
    ) -> Integers:
        """Add some, and return their places."""
        zeros = np.zeros(count)
        self._names.append(names)
        self._lower.append(zeros + lower)
        self._upper.append(zeros + upper)
        self.count += count
        return np.arange(self.count - count, self.count)

    @property
    def names(self) -> list[str]:
        return [name for group in self._names for name in group()]

    @property
    def lower(self) -> Floats:
        return np.concatenate([np.empty(0), *self._lower])

    @property
    def upper(self) -> Floats:
        return np.concatenate([np.empty(0), *self._upper])


def _none() -> Integers:
    return np.empty(0, np.intp)


@dataclass(eq=False)
class LinearProgram:
    """Maximise costs·v within the bounds of the columns v and of the rows matrix·v.

    Between solves, the `costed` columns get new costs, the `ranged` columns new bounds, and the
    `floored` rows new lower bounds. Any other cost is 0.
    """

    columns: _Side = field(default_factory=_Side)
    rows: _Side = field(default_factory=_Side)
    integers: Integers = field(default_factory=_none)
    costed: Integers = field(default_factory=_none)
    ranged: Integers = field(default_factory=_none)
    floored: Integers = field(default_factory=_none)
    _blocks: list[tuple[Integers, Integers, Floats]] = field(default_factory=list)

    def put(self, rows: Integers, columns: Integers, values: ArrayLike) -> None:
        """Set entries of the matrix. One row, column or value stands for all of them."""
        self._blocks.append(np.broadcast_arrays(rows, columns, values))  # type: ignore[arg-type]

    def put_matrix(self, rows: Integers, columns: Integers, block: Sparse) -> None:
        self._blocks.append((rows[block.rows], columns[block.columns], block.values))

    @property
    def matrix(self) -> Sparse:
        """Row by row."""
        rows, columns, values = map(np.concatenate, zip(*self._blocks, strict=True))
        order = np.argsort(rows, kind="stable")
        shape = (self.rows.count, self.columns.count)
        return Sparse.of(shape, rows[order], columns[order], values[order])

    @property
    def is_integer(self) -> Flags:
        flags = np.zeros(self.columns.count, bool)
        flags[self.integers] = True
        return flags


class LibraryModel(Protocol):
    """A `LinearProgram` as HiGHS, Pyomo or CVXPY holds it."""

    @property
    def model(self) -> Any:
        """What a back end runs."""

    def set_costs(self, costs: Floats) -> None: ...

    def set_ranges(self, lower: Floats, upper: Floats) -> None: ...

    def set_floors(self, floors: Floats) -> None: ...

    def values(self) -> Floats:
        """The columns at the last solution."""
