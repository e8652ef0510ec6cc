"""Context sensitivity, equation [8]:

    Sens(c) = Σ_t γ^t Σ_{s sensitive} grade(s)·|P^t[c, s] − (prior·P^t)[s]|

The differences D_t = P^t − 1·prior·P^t obey D_{t+1} = P·D_t − 1·prior·P·D_t. Iterating them, and
not the powers, keeps the rounding in proportion to what is left.
"""

import sys

import numpy as np

from privgame.models.checks import Floats, Integers, frozen
from privgame.models.context.chain import Chain
from privgame.models.errors import InputError

CUT = 1e-14
_BLOCK_ENTRIES = 1 << 18  # Columns are taken a block at a time, to stay in cache and in memory.
_STEPS_BETWEEN_CHECKS = 4
_MOST_STEPS = 500_000


def sensitivity(
    chain: Chain, sensitive: Integers, grades: Floats, discount: float
) -> tuple[Floats, float]:
    """Each context's sensitivity, and a bound on its error from the cut and from rounding."""
    total, rounding = np.zeros(len(chain)), np.zeros(len(chain))
    top = float(grades.max(initial=0.0)) or 1.0
    matrix, width = chain.matrix, max(1, _BLOCK_ENTRIES // len(chain))
    if not isinstance(matrix, np.ndarray) and matrix.nnz > len(chain) ** 2 / 4:
        matrix = matrix.toarray()  # This full, dense products are the quicker.
    for first in range(0, len(sensitive), width):
        columns = sensitive[first : first + width]
        differences = np.zeros((len(chain), len(columns)))
        differences[columns, np.arange(len(columns))] = 1.0
        cut, shares = CUT * len(columns) / len(sensitive), grades[first : first + width] / top
        step, weight, tail = 0, 1.0, np.inf
        while tail > cut:
            differences -= chain.prior @ differences
            term = weight * (np.abs(differences) @ shares)
            total += term
            step, weight = step + 1, weight * discount
            rounding += step * term
            if step > _MOST_STEPS:
                raise InputError(
                    f"At a discount of {discount}, sensitivity needs over {_MOST_STEPS:,} steps of "
                    "this chain, which does not mix. Use a smaller discount."
                )
            if step % _STEPS_BETWEEN_CHECKS == 0:
                # P only averages, so no later difference exceeds its column's present span.
                span = float(np.ptp(differences, axis=0).sum())
                tail = weight * min(span, 2.0) / (1 - discount)
            differences = matrix @ differences
    return frozen(top * total), top * (CUT + 8 * sys.float_info.epsilon * float(rounding.max()))
