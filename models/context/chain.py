"""The Markov chain of a user's contexts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.checks import Floats, Integers, frozen, label, labels, numbers
from privgame.models.context.trace import BREAK, Timeline, Trace
from privgame.models.errors import InputError, no_such, warn
from privgame.models.limits import MAX_CONTEXTS
from privgame.models.markov import DENSE_UP_TO, ROUNDING, UNNOTICED, Matrix, stationary_law
from privgame.models.wording import listing

if TYPE_CHECKING:
    import networkx as nx


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Chain:
    """Transition probabilities between named contexts, and the adversary's prior over them.

    `matrix` may be dense, scipy.sparse or a labelled DataFrame. The prior is the stationary law
    unless one is given.
    """

    matrix: Matrix
    """The chance of moving from each row's context to each column's. It is sparse if large."""
    contexts: tuple[str, ...]
    """The names of the contexts."""
    prior: Floats
    """The adversary's belief about the context, before it sees anything."""
    visits: Integers | None = None
    """The steps in each context, if the chain was fitted to a trace."""
    timeline: Timeline | None = None
    """The trace's rows with their times, if it had any. A guard is fitted to these."""

    def __init__(
        self,
        matrix: Any,
        contexts: Iterable[object] | None = None,
        prior: ArrayLike | Mapping[str, float] | None = None,
    ) -> None:
        if hasattr(matrix, "columns"):
            matrix, contexts = _from_frame(matrix, contexts)
        checked = _square(matrix)
        size = checked.shape[0]
        names = labels("contexts", range(size) if contexts is None else contexts, size)
        vars(self).update(matrix=_stochastic(checked, names), contexts=names)
        vars(self)["prior"] = frozen(self._stationary() if prior is None else self._law(prior))

    @classmethod
    def fit(cls, trace: Trace | Iterable[object]) -> Self:
        """Fit a trace, or a list of labels in which an empty one breaks the run.

        The end of each run counts as a restart where runs begin. The chain is then irreducible,
        and its stationary law is exactly the visit frequency. Plain maximum likelihood would make
        a last context that is new absorbing, and the prior would collapse onto it.
        """
        from scipy import sparse

        if not isinstance(trace, Trace):
            trace = Trace.from_labels(trace)
        steps = np.pad(trace.steps, 1, constant_values=BREAK)
        visits = np.bincount(steps[steps != BREAK], minlength=len(trace.contexts))
        seen = np.flatnonzero(visits)
        size = len(seen)
        if not size:
            raise InputError("The trace holds no context.")
        _check_size(size)
        # A break is one more state, the last: its column counts the ends and its row the starts.
        numbering = np.full(len(visits) + 1, size, dtype=np.int32)
        numbering[seen] = np.arange(size)
        steps = numbering[steps]
        pairs = (np.ones(len(steps) - 1), (steps[:-1], steps[1:]))
        moves = sparse.coo_array(pairs, shape=(size + 1, size + 1))
        counts: Matrix = moves.toarray() if size <= DENSE_UP_TO else moves.tocsr()
        ends, starts = counts[:size, size:], counts[size:, :size]
        matrix = (counts[:size, :size] + ends @ starts / starts.sum()) / visits[seen][:, None]
        fitted = cls(matrix, [trace.contexts[each] for each in seen], visits[seen] / visits.sum())
        vars(fitted).update(visits=visits[seen], timeline=trace.timeline)
        return fitted

    def __len__(self) -> int:
        return len(self.contexts)

    def __repr__(self) -> str:
        return f"<Chain over {listing(self.contexts)}>"

    def index(self, context: object) -> int:
        """A context's position in `contexts`."""
        name = label(context)
        if name not in self._positions:
            raise no_such("context", name, self.contexts)
        return self._positions[name]

    def transitions(self) -> list[tuple[int, int, float]]:
        """Each possible move as (from, to, probability)."""
        rows, columns = self.matrix.nonzero()
        chances = self.matrix[rows, columns]
        return list(zip(rows.tolist(), columns.tolist(), chances.tolist(), strict=True))

    def graph(self) -> "nx.DiGraph[str]":
        """The contexts as a networkx graph, with each transition's `probability` on its edge."""
        import networkx as nx

        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_nodes_from(self.contexts)
        graph.add_edges_from(
            (self.contexts[start], self.contexts[end], {"probability": chance})
            for start, end, chance in self.transitions()
        )
        return graph

    def closed_classes(self) -> list[list[str]]:
        """The sets of contexts that are never left. Any context outside them is transient."""
        if _all_connected(self.matrix):
            return [list(self.contexts)]
        import networkx as nx

        classes = [sorted(each, key=self.index) for each in nx.attracting_components(self.graph())]
        return sorted(classes, key=lambda each: self.index(each[0]))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.contexts)}

    def _stationary(self) -> Floats:
        closed, *others = self.closed_classes()
        if others:
            shown = "; ".join(f"{{{listing(each)}}}" for each in [closed, *others][:10])
            raise InputError(
                f"The chain has {len(others) + 1} closed classes, so no single stationary law: "
                f"{shown}. Give a prior over the contexts."
            )
        if len(closed) == len(self):
            return stationary_law(self.matrix)
        kept = [self.index(name) for name in closed]
        prior = np.zeros(len(self))
        prior[kept] = stationary_law(self.matrix[kept][:, kept]) if len(kept) > 1 else 1.0
        transient = listing(sorted(set(self.contexts) - set(closed), key=self.index))
        warn(f"These contexts are transient, so their prior is 0: {transient}.")
        return prior

    def _law(self, prior: Any) -> Floats:
        if hasattr(prior, "items"):
            by_position = {self.index(name): chance for name, chance in prior.items()}
            prior = [by_position.get(position, 0.0) for position in range(len(self))]
        law = numbers("prior", prior, 0)
        if law.shape != (len(self),):
            raise InputError(f"prior needs one entry for each of the {len(self)} contexts.")
        return np.asarray(law / _divisors(law.sum(keepdims=True), ["The prior"]))


def _from_frame(frame: Any, contexts: Iterable[object] | None) -> tuple[Any, list[str]]:
    """A matrix whose labels, where it has any, say which row and column is which."""
    names = list(map(label, frame.columns if contexts is None else contexts))

    def order(axis: Any, what: str) -> list[int]:
        position = {label(each): place for place, each in enumerate(axis)}
        if len(axis) == len(names) and position.keys() == set(names):
            return [position[name] for name in names]
        if list(axis) != list(range(len(axis))):
            differing = listing(sorted(position.keys() ^ set(names)))
            raise InputError(f"The {what} are not the contexts, each once: see {differing}.")
        return list(axis)

    return frame.to_numpy()[
        np.ix_(order(frame.index, "rows"), order(frame.columns, "columns"))
    ], names


def _all_connected(matrix: Matrix) -> bool:
    """Most chains are irreducible, which can be shown for less than building a graph."""
    if not isinstance(matrix, np.ndarray):
        from scipy.sparse.csgraph import connected_components

        return bool(connected_components(matrix, connection="strong")[0] == 1)
    # A few squarings spare a small game the import of SciPy, which outlasts its whole solve.
    reached = np.sign(matrix + np.eye(len(matrix)))
    for _ in range(len(matrix).bit_length()):
        if reached.all():
            break
        reached = np.sign(reached @ reached)
    return bool(reached.all())


def _check_size(size: int) -> None:
    if size > MAX_CONTEXTS:
        raise InputError(
            f"There are {size:,} contexts, and the limit is {MAX_CONTEXTS:,} for one user. "
            "Group them into coarser ones, such as buildings or categories."
        )


def _square(matrix: Any) -> Matrix:
    is_sparse = hasattr(matrix, "tocsr")
    if hasattr(matrix, "shape") and matrix.shape:
        _check_size(matrix.shape[0])
    if not is_sparse:
        matrix = numbers("the transition matrix", matrix, 0)
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1] or not matrix.shape[0]:
        raise InputError(f"The transition matrix must be square, not of shape {matrix.shape}.")
    if matrix.shape[0] <= DENSE_UP_TO:
        return numbers("the transition matrix", matrix.toarray(), 0) if is_sparse else matrix
    from scipy import sparse

    stored = sparse.csr_array(matrix, dtype=np.float64, copy=True)
    stored.sum_duplicates()
    stored.eliminate_zeros()
    numbers("the transition matrix", stored.data, 0)
    return stored


def _stochastic(matrix: Matrix, contexts: tuple[str, ...]) -> Matrix:
    try:
        divisors = _divisors(matrix.sum(axis=1), [f"The row {name!r}" for name in contexts])
    except InputError as error:
        if np.abs(matrix.sum(axis=0) - 1).max() > ROUNDING:
            raise
        raise InputError(
            f"{error} Each column does, so the matrix seems to be transposed: a row is the "
            "context moved from, and a column the one moved to."
        ) from None
    if isinstance(matrix, np.ndarray):
        return frozen(matrix / divisors[:, None])
    matrix.data /= np.repeat(divisors, np.diff(matrix.indptr))
    return matrix


def _divisors(sums: Floats, names: list[str]) -> Floats:
    """What to divide by so that each sum is 1. Exact rows stay bit for bit, to reload unchanged."""
    misses = np.abs(sums - 1)
    for wrong in np.flatnonzero(misses > ROUNDING):
        raise InputError(f"{names[wrong]} sums to {sums[wrong]:.6g}, and probabilities sum to 1.")
    if (rounded := np.flatnonzero(misses > UNNOTICED)).size:
        others = f" In all, {rounded.size} rows were." if rounded.size > 1 else ""
        warn(f"{names[rounded[0]]} sums to {sums[rounded[0]]:.6g} and was scaled to 1.{others}")
    return np.where(misses < 1e-15, 1.0, sums)
