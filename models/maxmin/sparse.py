"""A sparse matrix as three plain arrays.

Making one of SciPy's takes longer than a small stage does to solve, and importing them longer than
a whole game.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.checks import Flags, Floats, Integers, frozen


@dataclass(frozen=True, eq=False, slots=True)
class Sparse:
    """Entry k is `values[k]`, at `rows[k]` and `columns[k]`. Entries at one place add up."""

    shape: tuple[int, int]
    rows: Integers
    columns: Integers
    values: Floats

    @classmethod
    def of(
        cls,
        shape: tuple[int, int],
        rows: ArrayLike = (),
        columns: ArrayLike = (),
        values: ArrayLike = (),
    ) -> Self:
        """A read-only copy, without the zeros."""
        numbers = np.asarray(values, np.float64)
        kept = numbers != 0
        rows, columns = (frozen(np.asarray(each, np.intp)[kept]) for each in (rows, columns))
        return cls(shape, rows, columns, frozen(numbers[kept]))

    @classmethod
    def from_entries(
        cls, shape: tuple[int, int], entries: Iterable[tuple[int, int, float]]
    ) -> Self:
        return cls.of(shape, *zip(*entries, strict=True))

    @classmethod
    def from_dense(cls, matrix: Floats) -> Self:
        places = np.nonzero(matrix)
        return cls.of((matrix.shape[0], matrix.shape[1]), places[0], places[1], matrix[places])

    @classmethod
    def total(cls, matrices: Sequence["Sparse"], factors: Sequence[float]) -> Self:
        """A weighted sum of matrices of one shape."""
        return cls(
            matrices[0].shape,
            np.concatenate([each.rows for each in matrices]),
            np.concatenate([each.columns for each in matrices]),
            np.concatenate([f * each.values for f, each in zip(factors, matrices, strict=True)]),
        )

    def __len__(self) -> int:
        return len(self.values)

    def __matmul__(self, vector: Floats) -> Floats:
        return self.row_sums(self.values * vector[self.columns])

    def left(self, vector: Floats) -> Floats:
        """The product with a vector on the left."""
        return self.T.row_sums(self.values * vector[self.rows])

    @property
    def T(self) -> "Sparse":
        return Sparse(self.shape[::-1], self.columns, self.rows, self.values)

    def row_sums(self, terms: Floats) -> Floats:
        """Add up, row by row, a number for each entry."""
        return np.bincount(self.rows, terms, self.shape[0]).astype(np.float64, copy=False)

    def row_largest(self, terms: Floats) -> Floats:
        """The largest size, row by row, of a number for each entry."""
        largest = np.zeros(self.shape[0])
        np.maximum.at(largest, self.rows, np.abs(terms))
        return largest

    def range_on(self, lower: Floats, upper: Floats) -> tuple[Floats, Floats]:
        """The least and the most of each row on a box, widened for rounding."""
        ends = [self.values * bound[self.columns] for bound in (lower, upper)]
        least, most = np.minimum(*ends), np.maximum(*ends)
        low, high = least - 4e-16 * np.abs(least), most + 4e-16 * np.abs(most)
        return self.row_sums(low), self.row_sums(high)

    def with_values(self, values: Floats) -> "Sparse":
        return Sparse(self.shape, self.rows, self.columns, values)

    def scaled(self, by_row: Floats, by_column: Floats) -> "Sparse":
        return self.with_values(self.values * by_row[self.rows] * by_column[self.columns])

    def take(self, chosen: Flags) -> "Sparse":
        """The matrix of the chosen rows alone."""
        kept, shape = chosen[self.rows], (int(chosen.sum()), self.shape[1])
        rows = (np.cumsum(chosen) - 1)[self.rows[kept]]
        return Sparse(shape, rows, self.columns[kept], self.values[kept])

    def merged(self) -> "Sparse":
        """The same matrix with one entry for each place, row by row."""
        width = max(self.shape[1], 1)
        places, groups = np.unique(self.rows * width + self.columns, return_inverse=True)
        return Sparse.of(self.shape, *np.divmod(places, width), np.bincount(groups, self.values))

    def dense(self) -> Floats:
        matrix = np.zeros(self.shape)
        np.add.at(matrix, (self.rows, self.columns), self.values)
        return matrix

    def entries(self) -> list[tuple[int, int, float]]:
        parts = (self.rows.tolist(), self.columns.tolist(), self.values.tolist())
        return list(zip(*parts, strict=True))

    def by_row(self) -> list[list[tuple[int, float]]]:
        """Each row's (column, value) pairs."""
        rows: list[list[tuple[int, float]]] = [[] for _ in range(self.shape[0])]
        for row, column, value in self.entries():
            rows[row].append((column, value))
        return rows
