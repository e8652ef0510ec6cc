"""What happens in each state of a stochastic game: a declared stage, or a matrix game from arrays.

Both kinds answer the same questions. States are known here by their places, from 0, and every
payoff is in the sense of the standard form, which the user maximises.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.checks import Floats, Integers, frozen, numbers
from privgame.models.errors import InputError
from privgame.models.limits import MAX_ACTION_PAIRS, MAX_STATES
from privgame.models.maxmin.declared import DeclaredStage
from privgame.models.maxmin.form import Bilinear, StandardForm
from privgame.models.maxmin.polytope import Polytope, Row, Variable
from privgame.models.maxmin.results import Draw, Mixture
from privgame.models.maxmin.sparse import Sparse

if TYPE_CHECKING:
    from scipy.sparse import csr_array, sparray, spmatrix

# How far a chance may fall below 0, or a state's chances sum above 1, through rounding.
CHANCE_TOLERANCE = 1e-9
# The place of a state that lies past the horizon, and so was never built.
BEYOND = -1
_LARGEST_REWARD = 1e100

# One vector for each of some states. It is a matrix where they all have the same variables.
Vectors = Sequence[Floats] | Floats
Transitions: TypeAlias = "ArrayLike | sparray | spmatrix"


@dataclass(frozen=True, eq=False)
class Profile:
    """Both players' actions at one step. Entry k of each part is for the state `places[k]`.

    `points` holds the user's variables. Where the user randomises they are means, and
    `mixtures[k]` has the draws.
    """

    places: Integers
    points: Vectors
    attacks: Vectors
    mixtures: Mapping[int, Mixture] = field(default_factory=dict)

    def draws(self, entry: int) -> Mixture:
        return self.mixtures.get(entry) or (Draw(1.0, self.points[entry]),)


class Outcomes(NamedTuple):
    """What the players' draws can come to, entry by entry of a profile.

    Outcome i belongs to `entries[i]`, and row i of `moves` is the law of the state after it.
    """

    entries: Integers
    chances: Floats
    payoffs: Floats
    moves: "csr_array"

    def expected(self) -> tuple[Floats, "csr_array"]:
        """Each entry's mean payoff, and the law of its next state."""
        from scipy.sparse import csr_array

        weights = csr_array((self.chances, (self.entries, np.arange(len(self.entries)))))
        return np.asarray(weights @ self.payoffs), csr_array(weights @ self.moves)


@dataclass(frozen=True, eq=False)
class Stages:
    """Move k of `stages[s]` leads to the place `successors[s][k]`, which may be `BEYOND`."""

    stages: tuple[DeclaredStage, ...]
    successors: tuple[Integers, ...]

    def __len__(self) -> int:
        return len(self.stages)

    @property
    def sense(self) -> int:
        return self.stages[0].sense

    @cached_property
    def most_moves(self) -> int:
        return max(map(len, self.successors))

    def stage(self, place: int) -> tuple[DeclaredStage, Integers]:
        """A state's stage, and the places that its moves lead to."""
        return self.stages[place], self.successors[place]

    def players(self, place: int) -> tuple[Polytope, Polytope]:
        form = self.stages[place].form
        return form.user, form.adversary

    def outcomes(self, profile: Profile) -> Outcomes:
        from scipy.sparse import csr_array

        rows, laws, targets, ends = [], [], [], [0]
        for entry, place in enumerate(profile.places.tolist()):
            form, attack = self.stages[place].form, profile.attacks[entry]
            moves = zip(form.priced, self.successors[place].tolist(), strict=True)
            known = [(chance, target) for chance, target in moves if target != BEYOND]
            for probability, point in profile.draws(entry):
                rows.append((entry, probability, form.curves_at(point) + form.base(point, attack)))
                laws += [chance(point, attack) for chance, _ in known]
                targets += [target for _, target in known]
                ends.append(len(laws))
        entries, chances, payoffs = map(np.array, zip(*rows, strict=True))
        parts = (np.array(laws, float), np.array(targets, np.intp), np.array(ends))
        return Outcomes(entries, chances, payoffs, csr_array(parts, shape=(len(rows), len(self))))


@dataclass(frozen=True, eq=False)
class Arrays:
    """`rewards[s, a, b]`, and the law of the next state in row (s·A + a)·B + b of `transitions`.

    As a stage, a state's variables are each player's chances of its actions: x[a] and y[b].
    """

    rewards: Floats
    transitions: "csr_array"
    sense = 1

    @classmethod
    def of(cls, rewards: ArrayLike, transitions: Transitions) -> Self:
        """Checked copies of a user's arrays."""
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
        arrays = cls(table, _as_rows(transitions, table.shape))
        arrays._check_chances()
        return arrays

    def __len__(self) -> int:
        return len(self.rewards)

    @cached_property
    def most_moves(self) -> int:
        return int(np.diff(self.transitions.indptr).max())

    def stage(self, place: int) -> tuple[DeclaredStage, Integers]:
        """A state's matrix game in the standard form, and the places that its moves lead to."""
        rewards = self.rewards[place]
        block = self.transitions[place * rewards.size : (place + 1) * rewards.size].tocoo()
        targets, shape = np.unique(block.col).astype(np.intp), (len(rewards), rewards.shape[1])
        rows, columns = np.divmod(block.row, shape[1])
        chances = (
            Sparse.of(shape, rows[leads], columns[leads], block.data[leads])
            for leads in (block.col == target for target in targets)
        )
        form = StandardForm(
            *self._players,
            terms=(),
            arguments=Sparse.of((0, shape[0])),
            offsets=np.empty(0),
            base=Bilinear.of(shape, xy=Sparse.from_dense(rewards)),
            priced=tuple(Bilinear.of(shape, xy=each) for each in chances),
        )
        moves = tuple(targets.tolist())
        return DeclaredStage(form, moves=moves, prices=(0.0,) * len(moves)), targets

    def players(self, place: int) -> tuple[Polytope, Polytope]:
        return self._players

    def matrices(self, worth: Floats) -> Floats:
        """Every state's matrix game, when arriving in each state is worth this much."""
        matrices: Floats = (self.transitions @ worth).reshape(self.rewards.shape)
        matrices += self.rewards
        return matrices

    def outcomes(self, profile: Profile) -> Outcomes:
        pairs = np.einsum("sa,sb->sab", np.asarray(profile.points), np.asarray(profile.attacks))
        entries, played = np.nonzero(pairs := pairs.reshape(len(pairs), -1))
        rows = profile.places[entries] * pairs.shape[1] + played
        payoffs = self.rewards.ravel()[rows]
        return Outcomes(entries, pairs[entries, played], payoffs, self.transitions[rows])

    @cached_property
    def _players(self) -> tuple[Polytope, Polytope]:
        return _simplex("x", self.rewards.shape[1]), _simplex("y", self.rewards.shape[2])

    @cached_property
    def excess(self) -> float:
        """How far the sizes of one row's chances sum above 1."""
        negative = self.transitions.data.min(initial=0.0) < 0
        sizes = abs(self.transitions) if negative else self.transitions
        return max(float((sizes @ np.ones(len(self))).max()) - 1, 0.0)

    def _check_chances(self) -> None:
        matrix = self.transitions

        def where(row: int) -> str:
            state, user, adversary = np.unravel_index(row, self.rewards.shape)
            return f"In state {state}, when the user plays {user} and the adversary {adversary},"

        for at in np.flatnonzero(~(np.isfinite(matrix.data) & (matrix.data >= -1e-12)))[:1]:
            row = int(np.searchsorted(matrix.indptr, at, "right")) - 1
            raise InputError(
                f"{where(row)} the chance of moving to state {matrix.indices[at]} is "
                f"{matrix.data[at]:.10g}, which is no probability."
            )
        sums = matrix @ np.ones(len(self))
        for row in np.flatnonzero(sums > 1 + CHANCE_TOLERANCE)[:1].tolist():
            raise InputError(
                f"{where(row)} the chances of the next states sum to {sums[row]:.12g}. They may "
                "sum to at most 1."
            )


def _check_size(shape: tuple[int, ...]) -> None:
    if len(shape) != 3:
        return
    if shape[0] > MAX_STATES:
        raise InputError(f"The game has {shape[0]:,} states, and the limit is {MAX_STATES:,}.")
    if (size := shape[0] * shape[1] * shape[2]) > MAX_ACTION_PAIRS:
        raise InputError(f"rewards has {size:,} entries, and the limit is {MAX_ACTION_PAIRS:,}.")


def _as_rows(transitions: Transitions, shape: tuple[int, ...]) -> "csr_array":
    from scipy import sparse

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
    frozen(matrix.data)
    return matrix


def _simplex(letter: str, count: int) -> Polytope:
    variables = [Variable(f"{letter}[{action}]", 0.0, 1.0) for action in range(count)]
    return Polytope.of(variables, [Row(f"{letter}_sum", dict.fromkeys(range(count), 1.0), 1, 1)])
