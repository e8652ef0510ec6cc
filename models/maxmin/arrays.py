"""The dynamics of a finite game from arrays, whose stages are matrix games."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.checks import Floats, Integers, frozen, numbers, refuse_masked
from privgame.models.errors import InputError
from privgame.models.limits import MAX_ACTION_PAIRS, MAX_STATES
from privgame.models.markov import CHANCE_TOLERANCE
from privgame.models.maxmin.declared import DeclaredStage
from privgame.models.maxmin.dynamics import Dynamics, Outcomes, Profile
from privgame.models.maxmin.form import Bilinear, StandardForm
from privgame.models.maxmin.polytope import Polytope, Row, Variable
from privgame.models.maxmin.sparse import Sparse

if TYPE_CHECKING:
    from scipy.sparse import csr_array, sparray, spmatrix

_LARGEST_REWARD = 1e100

Transitions: TypeAlias = "ArrayLike | sparray | spmatrix"
_Rounding: TypeAlias = Callable[["csr_array", Callable[[int], str]], Floats]


@dataclass(eq=False)
class Arrays(Dynamics):
    """`rewards[s, a, b]`, and the law of the next state in row (s·A + a)·B + b of `transitions`.

    As a stage, a state's variables are each player's chances of its actions: x[a] and y[b].
    """

    rewards: Floats
    transitions: "csr_array"

    def __post_init__(self) -> None:
        self.most_moves = int(np.diff(self.transitions.indptr).max())

    @classmethod
    def of(
        cls, rewards: ArrayLike, transitions: Transitions, rounding: _Rounding | None = None
    ) -> Self:
        """Checked copies of a user's arrays. `rounding` says what to divide each row by."""
        _check_size(getattr(rewards, "shape", ()))
        table = numbers("rewards", rewards)
        if table.ndim != 3 or not table.size:
            raise InputError(
                "rewards must be indexed by state, user's action and adversary's action, with at "
                f"least one of each. Its shape is {table.shape}."
            )
        _check_size(table.shape)
        if (largest := max(table.max(), -table.min())) > _LARGEST_REWARD:
            raise InputError(f"A reward of size {largest:g} is too large to add up. Rescale them.")
        matrix = _as_rows(transitions, table.shape)
        _make_laws(matrix, table.shape, rounding)
        return cls(table, matrix)

    def __len__(self) -> int:
        return len(self.rewards)

    @cached_property
    def starts(self) -> Integers:  # type: ignore[override]
        return self._successors.indptr.astype(np.intp)

    def stage(self, state: int) -> DeclaredStage:
        """A state's matrix game in the standard form, with a move to each state that can follow."""
        rewards, shape = self.rewards[state], (self.rewards.shape[1], self.rewards.shape[2])
        block = self.transitions[state * rewards.size : (state + 1) * rewards.size].tocoo()
        moves, (rows, columns) = tuple(np.unique(block.col).tolist()), divmod(block.row, shape[1])
        chances = (
            Sparse.of(shape, rows[leads], columns[leads], block.data[leads])
            for leads in (block.col == move for move in moves)
        )
        form = StandardForm(
            *self._players,
            terms=(),
            arguments=Sparse.of((0, shape[0])),
            offsets=np.empty(0),
            base=Bilinear.of(shape, xy=Sparse.from_dense(rewards)),
            priced=tuple(Bilinear.of(shape, xy=each) for each in chances),
        )
        return DeclaredStage(form, moves=moves)

    def names(self, state: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return self._players[0].names, self._players[1].names

    def prices(self, worth: Floats) -> Floats:
        return worth[self._successors.indices]

    def matrices(self, worth: Floats) -> Floats:
        matrices: Floats = (self.transitions @ worth).reshape(self.rewards.shape)
        matrices += self.rewards
        return matrices

    def outcomes(self, profile: Profile) -> Outcomes:
        pairs = np.einsum("sa,sb->sab", np.asarray(profile.points), np.asarray(profile.attacks))
        entries, played = np.nonzero(pairs := pairs.reshape(len(pairs), -1))
        rows = profile.states[entries] * pairs.shape[1] + played
        payoffs = self.rewards.ravel()[rows]
        return Outcomes(entries, pairs[entries, played], payoffs, self.transitions[rows])

    @cached_property
    def scale(self) -> float:
        """From what single actions can be sure of, which a penalty on another does not change."""
        sure = self.rewards.min(axis=2).max(axis=1), self.rewards.max(axis=1).min(axis=1)
        sizes = np.abs(sure).max(axis=0)
        return float(np.quantile(sizes[sizes > 0], 0.5, method="lower")) if sizes.any() else 1.0

    @cached_property
    def _players(self) -> tuple[Polytope, Polytope]:
        """The user's set and the adversary's, which are the same in every state."""
        return _simplex("x", self.rewards.shape[1]), _simplex("y", self.rewards.shape[2])

    @cached_property
    def excess(self) -> float:
        """How far the sizes of one row's chances sum above 1."""
        negative = self.transitions.data.min(initial=0.0) < 0
        sizes = abs(self.transitions) if negative else self.transitions
        return max(float((sizes @ np.ones(len(self))).max()) - 1, 0.0)

    @cached_property
    def _successors(self) -> "csr_array":
        """Row s has an entry for each state that can follow s."""
        from scipy.sparse import coo_array

        moves = self.transitions.tocoo()
        states = moves.row // self.rewards[0].size
        return coo_array((moves.data != 0, (states, moves.col)), (len(self),) * 2).tocsr()


def _make_laws(matrix: "csr_array", shape: tuple[int, ...], rounding: _Rounding | None) -> None:
    """Check that each row holds probabilities, and scale those that were rounded."""

    def where(row: int) -> str:
        state, user, adversary = np.unravel_index(row, shape)
        return f"In state {state}, when the user plays {user} and the adversary {adversary},"

    for at in np.flatnonzero(~(np.isfinite(matrix.data) & (matrix.data >= -1e-12)))[:1]:
        row = int(np.searchsorted(matrix.indptr, at, "right")) - 1
        raise InputError(
            f"{where(row)} the chance of moving to state {matrix.indices[at]} is "
            f"{matrix.data[at]:.10g}, which is no probability."
        )
    if rounding and ((divisors := rounding(matrix, where)) != 1).any():
        matrix.data /= np.repeat(divisors, np.diff(matrix.indptr))
    sums = matrix @ np.ones(matrix.shape[1])
    for row in np.flatnonzero(sums > 1 + CHANCE_TOLERANCE)[:1].tolist():
        raise InputError(
            f"{where(row)} the chances of the next states sum to {sums[row]:.12g}. They may sum to "
            "at most 1."
        )
    frozen(matrix.data)


def _check_size(shape: tuple[int, ...]) -> None:
    if len(shape) != 3:
        return
    if shape[0] > MAX_STATES:
        raise InputError(f"The game has {shape[0]:,} states, and the limit is {MAX_STATES:,}.")
    if (size := shape[0] * shape[1] * shape[2]) > MAX_ACTION_PAIRS:
        raise InputError(f"rewards has {size:,} entries, and the limit is {MAX_ACTION_PAIRS:,}.")


def _as_rows(transitions: Transitions, shape: tuple[int, ...]) -> "csr_array":
    from scipy import sparse

    refuse_masked("transitions", transitions)
    full, flat = (*shape, shape[0]), (shape[0] * shape[1] * shape[2], shape[0])
    try:
        given: Any = transitions if sparse.issparse(transitions) else np.asarray(transitions)
        numeric = given.dtype.kind in "biuf"
    except ValueError:
        numeric = False
    if not numeric:
        raise InputError("transitions must be a regular array of real numbers, dense or sparse.")
    if given.shape not in (full, flat):
        raise InputError(
            f"Beside rewards of shape {shape}, transitions must have the shape {full}, or {flat} "
            f"with a row for each state and pair of actions. Its shape is {given.shape}."
        )
    matrix = sparse.csr_array(given.reshape(flat), dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _simplex(letter: str, count: int) -> Polytope:
    variables = [Variable(f"{letter}[{action}]", 0.0, 1.0) for action in range(count)]
    return Polytope.of(variables, [Row(f"{letter}_sum", dict.fromkeys(range(count), 1.0), 1, 1)])
