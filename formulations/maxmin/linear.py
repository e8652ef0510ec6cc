"""A linear program as plain data, and what the search needs from any program that is built."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from privgame.formulations.maxmin.envelope import Envelope
from privgame.models.checks import Flags, Floats, Integers
from privgame.models.maxmin.certificate import Multipliers
from privgame.models.maxmin.form import Bilinear
from privgame.models.maxmin.polytope import Polytope
from privgame.models.maxmin.sparse import Sparse

# Bounds on the integer variables alone.
Box = tuple[Floats, Floats]


class _Side:
    """The columns or the rows of a program."""

    def __init__(self) -> None:
        self.lower = self.upper = np.empty(0)
        self._names: list[tuple[str, Sequence[object]]] = []

    def add(
        self,
        labels: Sequence[object],
        lower: Floats | float,
        upper: Floats | float,
        pattern: str = "{}",
    ) -> Integers:
        """Add one for each label, and return their places."""
        first, zeros = len(self.lower), np.zeros(len(labels))
        self._names.append((pattern, labels))
        self.lower = np.concatenate([self.lower, zeros + lower])
        self.upper = np.concatenate([self.upper, zeros + upper])
        return np.arange(first, len(self.lower))

    @property
    def names(self) -> list[str]:
        """Only a program that people will read needs them, so they are made when asked for."""
        return [pattern.format(label) for pattern, labels in self._names for label in labels]


class LinearProgram:
    """Maximise costs·v within the bounds of the columns v and of the rows matrix·v.

    It starts as one polytope. Between solves, the `costed` columns get new costs, the `ranged`
    columns new bounds, and the `floored` rows new lower bounds. Any other cost is 0.
    """

    costs: Floats

    def __init__(self, start: Polytope, relaxed: bool = False) -> None:
        self.columns, self.rows = _Side(), _Side()
        self.integers = np.flatnonzero(start.integer & (not relaxed))
        self.costed = self.columns.add(start.names, start.lower, start.upper)
        self.ranged = self.floored = self.costed[:0]
        self.rows.add(start.row_names, start.row_lower, start.row_upper)
        self._blocks = [(start.matrix.rows, start.matrix.columns, start.matrix.values)]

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
        shape = (len(self.rows.lower), len(self.columns.lower))
        return Sparse.of(shape, rows[order], columns[order], values[order])

    @property
    def is_integer(self) -> Flags:
        return np.isin(np.arange(len(self.columns.lower)), self.integers)

    def changing(self) -> tuple[Floats, Floats, Floats, Floats]:
        """The costs, the lower and upper bounds, and the floors that change between solves."""
        ranges = self.columns.lower[self.ranged], self.columns.upper[self.ranged]
        return self.costs[self.costed], *ranges, self.rows.lower[self.floored]


class LibraryModel(Protocol):
    """A `LinearProgram` as HiGHS, Pyomo or CVXPY holds it. A back end runs `model`."""

    model: Any

    def load(self, costs: Floats, lower: Floats, upper: Floats, floors: Floats) -> None:
        """Take the program's `changing` numbers."""

    def values(self) -> Floats:
        """The columns at the last solution."""


class Program(ABC):
    """A stage with each curve relaxed to an envelope. Between solves only its numbers change.

    The payoff is `offset` + `unit`·(the objective).
    """

    model: Any
    """What a back end runs."""
    lines: int
    """How many lines an envelope may have."""
    integer: bool
    """Whether the back end sees integer variables."""
    branching = False
    """Whether integer variables are relaxed, and left for the search to branch on."""
    unit = 1.0
    offset = 0.0

    @abstractmethod
    def pose(self, prices: Sequence[float], payoff: Bilinear, attack: Floats | None) -> bool:
        """Set the prices, the payoff that they give, and the attack if the program fixes one.

        False means that these prices change the matrix, and need a new program.
        """

    @abstractmethod
    def relax(self, envelopes: Sequence[Envelope], box: Box | None) -> None: ...

    @abstractmethod
    def point(self) -> Floats:
        """The user's variables at the last solution."""

    def multipliers(self, duals: Floats, feasible: bool) -> Multipliers | None:
        """The rows' duals, or a ray if nothing is feasible, in the terms of the standard form."""
        return None
