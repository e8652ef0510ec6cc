"""Equation [8] with a proved error, at the speed of floating point.

A chain that mixes slowly needs thousands of products with its matrix, which is too many for balls.
So each number in [0, 1] is kept as a multiple of 2⁻²⁶ and a small rest. Products of the multiples,
and their sums, fit a float's 53 bits and are exact in any order. Only the rests are rounded, and a
sum of n of them errs by at most n·2⁻⁵³ times the sum of their sizes (Higham, "Accuracy and
Stability of Numerical Algorithms", section 3.1).
"""

import math
from itertools import count, pairwise
from typing import TYPE_CHECKING

import numpy as np
from flint import arb

from privgame.models.checks import Floats
from privgame.models.errors import InputError
from privgame.validation.proof.intervals import ONE, ZERO, Vector

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_STEPS = 1_000_000
_GRID = 2.0**26
_UNIT = 2.0**-53  # the relative error of one operation
_TAIL = 1e-17
_BLOCK_ENTRIES = 1 << 18


class _Averages:
    """Products with rows of weights, each scaled to sum to exactly 1."""

    def __init__(self, rows: "csr_array") -> None:
        coarse = rows.copy()
        coarse.data = _on_grid(rows.data)
        full = rows.nnz > math.prod(rows.shape) / 8 or rows.nnz < 500
        self._coarse, self._fine = (m.toarray() if full else m for m in (coarse, rows - coarse))
        spans = pairwise(rows.indptr.tolist())
        self._over = np.array([[math.fsum([*rows.data[a:b].tolist(), -1.0])] for a, b in spans])
        self._longest = int(np.diff(rows.indptr).max())
        # Dividing by 1 + δ is taken as multiplying by 1 − δ.
        over = float(np.abs(self._over).max())
        self._scaling_error = 2 * over**2 + 8 * _UNIT * over

    def __call__(self, coarse: Floats, fine: Floats) -> tuple[Floats, Floats, Floats]:
        """The product's two parts, and a bound on the error that it adds to each column."""
        whole = coarse + fine
        sure = self._coarse @ coarse
        rest = self._coarse @ fine + self._fine @ whole
        rest -= self._over * (sure + rest)
        rounded = _on_grid(sure + rest)
        # Each rest is at most half of the grid's step, which leaves a factor of 2 in hand.
        sizes = (2 + np.minimum(np.abs(whole).sum(axis=0), self._longest)) / _GRID
        error = (self._longest + 8) * _UNIT * sizes + self._scaling_error
        return rounded, (sure - rounded) + rest, error


def sensitivity(
    matrix: "csr_array", prior: Floats, grades: dict[int, float], discount: float
) -> Vector:
    """Balls around Σ_t γ^t Σ_s grade(s)·|P^t[c, s] − (prior·P^t)[s]|, for each context c."""
    from scipy.sparse import csr_array

    step, mean = _Averages(matrix), _Averages(csr_array(prior[None]))
    sums, columns = [ZERO] * len(prior), list(grades)
    width = max(1, _BLOCK_ENTRIES // len(prior))
    for first in range(0, len(columns), width):
        block = columns[first : first + width]
        start = np.zeros((len(prior), len(block)))
        start[block, range(len(block))] = 1.0
        found, errors = _series(step, mean, start, discount, _TAIL / len(columns))
        weights = np.array([grades[each] for each in block])
        error = 2 * math.fsum(errors * weights) + 1e-300
        # Each term is rounded at most nine times on its way here, and none is negative.
        parts = (math.fsum(row) for row in (found * weights).tolist())
        sums = [
            s + arb(part, 9 * _UNIT * part + error) for s, part in zip(sums, parts, strict=True)
        ]
    return sums


def _series(
    step: _Averages, mean: _Averages, coarse: Floats, discount: float, cut: float
) -> tuple[Floats, Floats]:
    """The sum over t for each context and column, and each column's absolute error."""
    fine, sums, lost = np.zeros((3, *coarse.shape))
    drift, errors = np.zeros((2, coarse.shape[1]))
    weight, review, reviewed = ONE, max(512, 2 * len(coarse)), math.inf
    for taken in count(1):
        coarse_mean, fine_mean, error = mean(coarse, fine)
        gaps = np.abs((coarse - coarse_mean) + (fine - fine_mean))
        noise = 2 * drift + 2 * error
        # Kahan's summation, whose error does not grow with the number of terms.
        term = float(weight) * gaps - lost
        lost, sums = ((sums + term) - sums) - term, sums + term
        errors += float(weight) * noise
        weight *= discount
        # Later rows and means are averages of these rows, so no later gap is over twice these.
        widest, ahead = gaps.max(axis=0), 2 * float(weight) / (1 - discount)
        tail = ahead * float(np.maximum(widest - noise, 0.0).max())
        if tail <= cut:
            return sums, errors + ahead * (widest + noise)
        if taken == review:
            # Refuse now if, at the pace of the last half of the steps, the limit would be passed.
            pace = math.log(reviewed / tail) / (taken / 2)
            if math.log(tail / cut) > pace * (MOST_STEPS - taken):
                break
            review, reviewed = 2 * review, tail
        coarse, fine, error = step(coarse, fine)
        drift += error
    raise InputError(
        f"At a discount of {discount}, a proof of the sensitivities needs over {MOST_STEPS:,} "
        "steps of this chain, which does not mix. Use a smaller discount."
    )


def _on_grid(numbers: Floats) -> Floats:
    return np.asarray(np.rint(numbers * _GRID) / _GRID)
