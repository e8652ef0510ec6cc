"""One player's squares and products as a sum of squares, where they make a semidefinite form."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from privgame.formulations.reading.algebra import ROUNDING, Affine, Source, Sum
from privgame.models.checks import Floats

MOST_COUPLED = 3_000


class Pair(NamedTuple):
    """weight·first·second, which is a square if the two are equal."""

    weight: float
    first: Affine
    second: Affine
    source: Source


def coupled(pairs: Sequence[Pair]) -> Iterator[list[Pair]]:
    """The pairs, in groups that share no variable."""
    leaders: dict[int, int] = {}

    def leader(at: int) -> int:
        while (above := leaders.setdefault(at, at)) != at:
            leaders[at] = at = leaders[above]
        return at

    for _, first, second, _ in pairs:
        for at, _ in (*first.terms, *second.terms):
            leaders[leader(at)] = leader(first.terms[0][0])
    groups: dict[int, list[Pair]] = {}
    for pair in pairs:
        groups.setdefault(leader(pair.first.terms[0][0]), []).append(pair)
    yield from groups.values()


def as_squares(pairs: Sequence[Pair], sign: float, rest: Sum) -> list[Pair] | None:
    """Squares with weights of this sign, or None. They and what `rest` gains equal the pairs."""
    variables = sorted({at for pair in pairs for at, _ in (*pair.first.terms, *pair.second.terms)})
    if len(variables) > MOST_COUPLED:
        return None
    places = {variable: place for place, variable in enumerate(variables)}
    matrix, sizes = np.zeros((2, len(variables), len(variables)))
    for weight, first, second, _ in pairs:
        block = np.ix_(*([places[at] for at, _ in each.terms] for each in (first, second)))
        products = weight * np.outer([a for _, a in first.terms], [b for _, b in second.terms])
        matrix[block] += sign * products / 2
        sizes[block] += np.abs(products)
    matrix += matrix.T
    matrix[np.abs(matrix) < ROUNDING * (sizes + sizes.T)] = 0.0
    if (roots := _roots(matrix)) is None:
        return None
    for weight, first, second, _ in pairs:
        rest.add_affine(first.terms, first.constant, weight * second.constant)
        rest.add_affine(second.terms, 0.0, weight * first.constant)
    squares = []
    for root in roots:
        largest = float(root[np.argmax(np.abs(root))])
        terms = zip(variables, (root / largest).tolist(), strict=True)
        argument = Affine(tuple(each for each in terms if each[1]))
        squares.append(Pair(sign * largest**2, argument, argument, pairs[0].source))
    return squares


def _roots(matrix: Floats) -> Floats | None:
    """Rows R with RᵀR equal to the matrix, if it is positive semidefinite."""
    diagonal = matrix.diagonal()
    if matrix[diagonal <= 0].any():
        return None
    # With a diagonal of 1, the verdict does not depend on the variables' units.
    units = np.sqrt(np.where(diagonal > 0, diagonal, 1.0))
    scaled = matrix / np.outer(units, units)
    values, vectors = np.linalg.eigh(scaled)
    noise = ROUNDING * values[-1]
    if values[0] < -noise:
        return None
    if values[0] > 1e3 * noise:  # This factor keeps a banded matrix sparse.
        return np.asarray(np.linalg.cholesky(scaled).T * units)
    kept = values > noise
    rows = np.where(np.abs(vectors[:, kept].T) > 1e-16, vectors[:, kept].T, 0.0) * (diagonal > 0)
    return np.asarray(np.sqrt(values[kept])[:, None] * rows * units)
