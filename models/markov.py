"""Linear algebra on transition matrices, dense when they are small and sparse when they are not."""

from collections.abc import Callable
from typing import Any

import numpy as np

from privgame.models.checks import Flags, Floats
from privgame.models.errors import InputError, warn

# A NumPy array, or a scipy.sparse.csr_array.
Matrix = Any
DENSE_UP_TO = 400
# Chances may miss a sum of 1 by this much: through arithmetic, through single precision or many
# decimals, and through rounding such as 0.33, 0.33, 0.33.
CHANCE_TOLERANCE, UNNOTICED, ROUNDING = 1e-9, 1e-5, 0.02 + 1e-12


def stationary_law(matrix: Matrix) -> Floats:
    """The stationary law of an irreducible chain."""
    if isinstance(matrix, np.ndarray):
        return _eliminate(matrix)
    if (law := _mix(matrix)) is None:
        law = np.maximum(_factorise(matrix), 0.0)
    return np.asarray(law / law.sum())


def discounted_sum(matrix: Matrix, discount: float, rewards: Floats) -> Floats:
    """The V with V = rewards + discount · matrix · V."""
    size = len(rewards)
    if size <= DENSE_UP_TO and not isinstance(matrix, np.ndarray):
        matrix = matrix.toarray()
    if isinstance(matrix, np.ndarray):
        return np.asarray(np.linalg.solve(np.eye(size) - discount * matrix, rewards), np.float64)
    from scipy import sparse
    from scipy.sparse import linalg

    system = sparse.eye_array(size, format="csr") - discount * matrix
    # A chain that mixes fast fills in under LU and suits Krylov steps; a slow one is the reverse.
    values = np.zeros(size)
    for _ in range(3):
        residual = rewards - system @ values
        if np.abs(residual).max() <= 4e-15 * np.abs(values).max():
            return values
        values = values + linalg.gmres(system, residual, rtol=1e-9, restart=50, maxiter=20)[0]
    return np.asarray(linalg.spsolve(system.tocsc(), rewards), np.float64)


def roughly_discounted_sum(matrix: Matrix, discount: float, rewards: Floats) -> Floats:
    """The same to a few digits, which short Krylov steps find cheaply."""
    if len(rewards) > DENSE_UP_TO and not isinstance(matrix, np.ndarray):
        from scipy.sparse import eye_array, linalg

        system = eye_array(len(rewards), format="csr") - discount * matrix
        scaled = rewards / (unit := np.abs(rewards).max())
        with np.errstate(all="ignore"):
            total, _ = linalg.bicgstab(system, scaled, scaled, rtol=1e-8, maxiter=300)
            if np.abs(system @ total - scaled).max() <= 1e-3:
                return np.asarray(unit * total)
    return discounted_sum(matrix, discount, rewards)


def rounding_divisors(laws: Matrix, where: Callable[[int], str], may_end: bool | None) -> Floats:
    """What to divide each row of a sparse matrix by, where its sum misses 1 only by rounding.

    A row that falls short for any other reason holds the chance that the game ends. `may_end` says
    that every short row does, or that none does, and None leaves it to each row's digits.
    """
    if not (may_end is None or isinstance(may_end, bool | np.bool_)):
        raise InputError(f"may_end must be True, False or None, not {may_end!r:.60}.")
    sums = laws @ np.ones(laws.shape[1])
    misses = np.abs(sums - 1)
    for row in np.flatnonzero((sums < 1 - ROUNDING) & (may_end is not None and not may_end))[:1]:
        raise InputError(
            f"{where(int(row))} the chances of the next states sum to {sums[row]:.12g}, and with "
            "may_end=False they must sum to 1."
        )
    wrong = (misses > CHANCE_TOLERANCE) & (misses <= ROUNDING) & ((sums > 1) | (not may_end))
    if may_end is None:
        short = np.flatnonzero(wrong & (sums < 1))
        wrong[short] = _look_rounded(laws[short], misses[short])
    if len(noticed := np.flatnonzero(wrong & (misses > UNNOTICED))):
        others = f" In all, {len(noticed):,} such sums were." * (len(noticed) > 1)
        advice = " If the game may really end there, pass may_end=True." * bool(
            sums[noticed[0]] < 1
        )
        warn(
            f"{where(int(noticed[0]))} the chances of the next states sum to "
            f"{sums[noticed[0]]:.6g}, which was scaled to 1.{others}{advice}"
        )
    return np.where(wrong, sums, 1.0)


def _look_rounded(laws: Matrix, misses: Floats) -> Flags:
    """Whether a row's entries have so few decimals that cutting them off can lose what it lacks."""
    counts = np.diff(laws.indptr)
    rows = np.repeat(np.arange(len(counts)), counts)
    rounded = (counts > 1) & (misses < 5e-7)  # as in single precision
    for decimals in range(2, 7):
        longer = np.abs(laws.data - laws.data.round(decimals)) > 6e-8 * laws.data
        explained = misses < (counts - 0.5) * 10.0**-decimals
        rounded |= explained & (np.bincount(rows, longer, len(counts)) == 0)
    return np.asarray(rounded)


def _eliminate(matrix: Floats) -> Floats:
    """The GTH elimination: it never subtracts, so rare contexts keep their digits."""
    folded = matrix.copy()
    for last in range(len(folded) - 1, 0, -1):
        folded[:last, last] /= folded[last, :last].sum()
        folded[:last, :last] += folded[:last, last, None] * folded[last, :last]
    law = np.ones(len(folded))
    for context in range(1, len(folded)):
        law[context] = law[:context] @ folded[:context, context]
        if law[context] > 1e100:
            law[: context + 1] /= law[context]
    return np.asarray(law / law.sum())


def _mix(matrix: Matrix) -> Floats | None:
    """Run the lazy chain from two starts; if they meet, it has mixed."""
    size = matrix.shape[0]
    forward = matrix.T.tocsr()
    laws = np.column_stack([np.full(size, 1 / size), np.eye(1, size)[0]])
    for _ in range(40):
        for _ in range(50):
            laws = (laws + forward @ laws) / 2
        laws /= laws.sum(axis=0)
        if np.abs(laws[:, 0] - laws[:, 1]).sum() < 1e-15:
            return np.asarray(laws[:, 0])
    return None


def _factorise(matrix: Matrix) -> Floats:
    from scipy import sparse
    from scipy.sparse import linalg

    size = matrix.shape[0]
    # Pin a context that is often visited, so that the others do not overflow beside it.
    visits = np.full(size, 1 / size)
    for _ in range(200):
        visits = (visits + visits @ matrix) / 2
    pinned = int(visits.argmax())
    rest = np.delete(np.arange(size), pinned)
    system = (sparse.eye_array(size - 1) - matrix[rest][:, rest]).T.tocsc()
    law = np.ones(size)
    law[rest] = linalg.spsolve(system, matrix[[pinned]].toarray()[0, rest])
    return law
