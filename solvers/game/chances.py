"""Are the chances of a stage's moves probabilities, whatever the players do?

Each chance, and 1 less their sum, must be at least 0 on X × Y. Each is bilinear, and minimising
such a function is hard in general. So cheap arguments come first:

1. interval arithmetic on the variables' bounds;
2. the same for one player, with a linear program over the other's set;
3. every vertex of one player's set, against the other's best reply, which is exact;
4. step 2 again, with a linear program for each interval, which is exact for a matrix game;
5. the linear relaxation in which products of the two players' inequalities hold (Sherali and
   Adams' reformulation-linearisation), after a local search for actions that break the rule.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from privgame.models.checks import Floats
from privgame.models.errors import InputError
from privgame.models.markov import CHANCE_TOLERANCE, rounding_divisors
from privgame.models.maxmin.condensed import fingerprint
from privgame.models.maxmin.declared import DeclaredStage, State
from privgame.models.maxmin.form import Bilinear, StandardForm
from privgame.models.maxmin.polytope import Polytope
from privgame.models.maxmin.sparse import Sparse
from privgame.solvers.stage.registry import BUILT_IN
from privgame.solvers.stage.responder import Responder

_MOST_VERTICES = 512
_MOST_DENSE_ENTRIES = 1_000_000
_MOST_PRODUCT_ENTRIES = 200_000
_SEARCH_STARTS, _SEARCH_ROUNDS = 8, 10
_MOST_NAMED = 12
# Bounds are brought this close to 0, so that many of them together stay within the tolerance.
_CLEAR = -1e-13


class Least(NamedTuple):
    """The function is at least `bound`, and equals `value` at `actions`, if any were tried."""

    bound: float
    value: float = np.inf
    actions: tuple[Floats, Floats] | None = None

    @property
    def decided(self) -> bool:
        return self.bound >= _CLEAR or self.value < -CHANCE_TOLERANCE or self.value <= self.bound


class Minimiser:
    """Decides whether bilinear functions stay at least 0. States often ask the same thing."""

    def __init__(self) -> None:
        self._known: dict[Hashable, Least] = {}

    def __call__(self, function: Bilinear, form: StandardForm) -> Least:
        least = Least(_on_boxes(function, form.user, form.adversary))
        if least.decided:
            return least
        key = tuple(map(fingerprint, (function, form.user, form.adversary)))
        if key not in self._known:
            for found in _Pair(function, form.user, form.adversary).arguments():
                lowest = min(least, found, key=lambda each: each.value)
                least = lowest._replace(bound=max(least.bound, found.bound))
                if least.decided:
                    break
            self._known[key] = least
        return self._known[key]


def remainder(form: StandardForm, whole: float, weights: Floats | Sequence[float]) -> Bilinear:
    """A number, less a weighted sum of the chances of a form's moves."""
    parts = (Bilinear.of(form.base.xy.shape, whole), *form.priced)
    total = Bilinear.total(parts, [1.0, *(-each for each in weights)])
    return replace(total, xy=total.xy.merged())


def check_chances(stages: Mapping[State, DeclaredStage]) -> tuple[float, str | None]:
    """A game's `excess` and `doubt`. Actions that break the rule are an error."""
    minimum, excess, doubt = Minimiser(), 0.0, None
    for state, stage in stages.items():
        form, shortfall = stage.form, 0.0
        ending = remainder(form, 1.0, [1.0] * len(form.priced))
        for move, function in [*enumerate(form.priced), (None, ending)]:
            least = minimum(function, form)
            if least.actions and least.value < -CHANCE_TOLERANCE:
                raise InputError(_broken(state, stage, move, least.value, least.actions))
            if least.bound >= -CHANCE_TOLERANCE:
                shortfall -= min(least.bound, 0.0)
            elif doubt is None:
                doubt = (
                    f"In state {state!r:.100} it could not be decided whether, for all feasible "
                    f"actions, {_rule(stage, move)}. None were found that break this."
                )
        excess = max(excess, 2 * shortfall)
    return excess, doubt


def without_rounding(
    stages: Mapping[State, DeclaredStage], may_end: bool | None
) -> dict[State, DeclaredStage]:
    """Scale the chances of each state whose sum, at actions where it misses 1, looks rounded."""
    from scipy.sparse import csr_array

    names, laws, minimum = list(stages), [], Minimiser()
    any_point = cache(lambda polytope: _minimum(polytope, np.zeros(len(polytope)))[1])

    def surplus(form: StandardForm) -> Least:
        return minimum(remainder(form, -1.0, [-1.0] * len(form.priced)), form)

    for form in (stage.form for stage in stages.values()):
        least = surplus(form)
        actions = least.actions if least.value < -CHANCE_TOLERANCE else None
        actions = actions or (any_point(form.user), any_point(form.adversary))
        laws.append([law for chance in form.priced if (law := chance(*actions))])
    ends = np.cumsum([0, *map(len, laws)])
    matrix = csr_array((np.concatenate(laws), np.zeros(ends[-1], np.intp), ends), (len(laws), 1))
    divisors = rounding_divisors(matrix, lambda row: f"In state {names[row]!r:.100},", may_end)

    scaled = dict(stages)
    for state, divisor in zip(names, divisors.tolist(), strict=True):
        if divisor == 1 and may_end is not False:
            continue
        form = stages[state].form
        form = replace(form, priced=tuple(Bilinear.total([p], [1 / divisor]) for p in form.priced))
        scaled[state] = replace(stages[state], form=form)
        if surplus(form).bound < -CHANCE_TOLERANCE:
            raise InputError(
                f"In state {state!r:.100}, the sum of the chances depends on the actions, and can "
                "be less than 1. If the game may end there, pass may_end=True. If not, make the "
                "chances sum to 1."
            )
    return scaled


class _Pair:
    """A function on two sets. `swapped` says that the first is the adversary's."""

    def __init__(
        self, function: Bilinear, first: Polytope, second: Polytope, swapped: bool = False
    ) -> None:
        self._function, self._first, self._second, self._swapped = function, first, second, swapped

    def arguments(self) -> Iterator[Least]:
        f = self._function
        other = _Pair(Bilinear(f.constant, f.y, f.x, f.xy.T), self._second, self._first, True)
        yield self._by_intervals(exact=False)
        yield other._by_intervals(exact=False)
        for side in sorted((self, other), key=lambda each: len(each._second)):
            if (exact := side._by_vertices()) is not None:
                yield exact
                return
        yield self._by_intervals(exact=True)
        yield other._by_intervals(exact=True)
        yield self._by_search()
        yield self._by_products()

    def _by_intervals(self, exact: bool) -> Least:
        """From its lower bounds the second's point is positive, so the least slopes win."""
        constant, linear, slopes = _from_corner(self._function, self._first, self._second)
        if exact and len(self._first) * len(self._second) <= _MOST_DENSE_ENTRIES:
            columns = self._function.xy.dense().T
            slopes = self._function.y + [_minimum(self._first, each)[0] for each in columns]
        bound, point = _minimum(self._second, slopes)
        bound += constant + _minimum(self._first, linear)[0] - float(slopes @ self._second.lower)
        return self._reply_to(point)._replace(bound=bound)

    def _by_vertices(self) -> Least | None:
        """The adversary has no integers. A user's vertex that has fractions proves nothing."""
        vertices = self._second.vertices(_MOST_VERTICES)
        if vertices is None or any(map(self._second.violation, vertices)):
            return None
        replies = [self._reply_to(vertex) for vertex in vertices]
        lowest = min(replies, key=lambda each: each.value)
        return lowest._replace(bound=min(each.bound for each in replies))

    def _by_search(self) -> Least:
        random, lowest = np.random.default_rng(0), Least(-np.inf)
        for _ in range(_SEARCH_STARTS):
            costs, last = random.normal(size=len(self._second)), np.inf
            for _ in range(_SEARCH_ROUNDS):
                found = self._reply_to(_minimum(self._second, costs)[1])
                if found.value >= last or found.actions is None:
                    break
                costs, last = self._function.y_coefficients(found.actions[0]), found.value
                lowest = min(lowest, found, key=lambda each: each.value)
        return lowest._replace(bound=-np.inf)

    def _by_products(self) -> Least:
        """The variables are the entries of (1, x)ᵀ(1, y), with x and y scaled to [0, 1]."""
        first, second, f = self._first, self._second, self._function
        sizes = [4 * len(each) + 2 * len(each.matrix) + 1 for each in (first, second)]
        if sizes[0] * sizes[1] > _MOST_PRODUCT_ENTRIES:
            return Least(-np.inf)
        (left, to_x), (right, to_y) = _inequalities(first), _inequalities(second)
        costs = to_x.T @ np.block([[f.constant, f.y], [f.x[:, None], f.xy.dense()]]) @ to_y
        rows, columns = left.shape[0] * right.shape[0], costs.size
        products = Sparse(
            (rows, columns),
            np.add.outer(left.rows * right.shape[0], right.rows).ravel(),
            np.add.outer(left.columns * right.shape[1], right.columns).ravel(),
            np.multiply.outer(left.values, right.values).ravel(),
        )
        lifted = Polytope(
            names=("",) * columns,
            lower=np.eye(1, columns)[0],
            upper=np.ones(columns),
            integer=np.zeros(columns, bool),
            row_names=("",) * rows,
            matrix=products,
            row_lower=np.zeros(rows),
            row_upper=np.full(rows, np.inf),
        )
        _, point = Responder(lifted).run(costs.ravel())
        return Least(-np.inf if point is None else float(costs.ravel() @ point))

    def _reply_to(self, second: Floats) -> Least:
        """The least over the first set, at one point of the second."""
        constant, linear = self._function.against(second)
        bound, first = _minimum(self._first, linear)
        actions = (second, first) if self._swapped else (first, second)
        return Least(constant + bound, constant + float(linear @ first), actions)


def _minimum(polytope: Polytope, costs: Floats) -> tuple[float, Floats]:
    """A lower bound on a linear function, and a feasible point that about reaches it."""
    point = _responder(polytope).minimiser(costs)
    if not polytope.integer.any() or polytope.violation(point) is None:
        return float(costs @ point), point
    count = len(polytope)
    payoff = Bilinear.of((count, 0), x=-costs)
    alone = StandardForm(polytope, Polytope.of(), (), Sparse.of((0, count)), np.empty(0), payoff)
    result = BUILT_IN["highs"].solve(DeclaredStage(alone), CHANCE_TOLERANCE / 10)
    return -np.inf if result.bound is None else -result.bound, result.draws[0].release


@lru_cache(maxsize=2)
def _responder(polytope: Polytope) -> Responder:
    return Responder(polytope)


def _from_corner(f: Bilinear, first: Polytope, second: Polytope) -> tuple[float, Floats, Floats]:
    """The function at the second's lower bounds, and the least slope in its variables."""
    products = f.xy.values
    ends = np.where(products > 0, first.lower[f.xy.rows], first.upper[f.xy.rows])
    return *f.against(second.lower), f.y + f.xy.T.row_sums(products * ends)


def _on_boxes(function: Bilinear, first: Polytope, second: Polytope) -> float:
    constant, linear, slopes = _from_corner(function, first, second)
    own = np.minimum(linear * first.lower, linear * first.upper).sum()
    return float(constant + own + np.minimum(slopes, 0.0) @ (second.upper - second.lower))


def _inequalities(polytope: Polytope) -> tuple[Sparse, Floats]:
    """With v scaled to z in [0, 1]: the G for which G·(1, z) ≥ 0, and the map to (1, v)."""
    count, matrix = len(polytope), polytope.matrix.dense()
    unscale = np.diag([1.0, *(polytope.upper - polytope.lower)])
    unscale[1:, 0] = polytope.lower
    sides = np.block(
        [[-polytope.row_lower[:, None], matrix], [polytope.row_upper[:, None], -matrix]]
    )
    box = np.block([[np.zeros((count, 1)), np.eye(count)], [np.ones((count, 1)), -np.eye(count)]])
    rows = sides[np.isfinite(sides[:, 0])] @ unscale
    return Sparse.from_dense(np.vstack([np.eye(1, count + 1), box, rows])), unscale


def _rule(stage: DeclaredStage, move: int | None) -> str:
    if move is None:
        return "the chances of the moves sum to at most 1"
    return f"the chance of moving to {stage.moves[move]!r:.100} is at least 0"


def _broken(
    state: State,
    stage: DeclaredStage,
    move: int | None,
    value: float,
    actions: tuple[Floats, Floats],
) -> str:
    named = stage.form.user.named(actions[0]) | stage.form.adversary.named(actions[1])
    if len(named) > _MOST_NAMED:
        named = {name: level for name, level in named.items() if level}
    shown = [f"{name} = {level:.6g}" for name, level in named.items()]
    rest = len(stage.form.user) + len(stage.form.adversary) > len(shown)
    when = ", ".join([*shown, *["every other variable is 0"] * rest])
    if move is None:
        fault = f"the chances of the moves sum to {1 - value:.12g}"
    else:
        fault = f"the chance of moving to {stage.moves[move]!r:.100} is {value:.6g}"
    return (
        f"In state {state!r:.100}, {fault}{f' when {when}' * bool(when)}. For all feasible "
        "actions, each chance must be at least 0 and their sum at most 1."
    )
