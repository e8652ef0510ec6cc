"""Linear algebra on transition matrices, dense when they are small and sparse when they are not."""

from typing import Any

import numpy as np

from privgame.models.checks import Floats

# A NumPy array, or a scipy.sparse.csr_array.
Matrix = Any
DENSE_UP_TO = 400


def stationary_law(matrix: Matrix) -> Floats:
    """The stationary law of an irreducible chain."""
    if isinstance(matrix, np.ndarray):
        return _eliminate(matrix)
    law = _mix(matrix)
    if law is None:
        law = _factorise(matrix)
    law = np.maximum(law, 0.0)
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
