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

from collections.abc import Hashable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from privgame.models.checks import Floats
from privgame.models.errors import InputError
from privgame.models.maxmin.declared import DeclaredStage, State
from privgame.models.maxmin.dynamics import CHANCE_TOLERANCE
from privgame.models.maxmin.form import Bilinear, StandardForm
from privgame.models.maxmin.polytope import Polytope
from privgame.models.maxmin.sparse import Sparse
from privgame.solvers.stage.registry import BUILT_IN
from privgame.solvers.stage.responder import Responder

_MOST_VERTICES = 512
_MOST_PRESSURE_ENTRIES = 1_000_000
_MOST_PRODUCT_ENTRIES = 200_000
_SEARCH_STARTS, _SEARCH_ROUNDS = 8, 10
_MOST_NAMED = 12
# Bounds are pressed this close to 0, so that many of them together stay within the tolerance.
_CLEAR = -1e-13


class Least(NamedTuple):
    """The function is at least `bound`, and equals `value` at `actions`, if any were tried."""

    bound: float
    value: float = np.inf
    actions: tuple[Floats, Floats] | None = None

    @property
    def settled(self) -> bool:
        return self.bound >= _CLEAR or self.value < -CHANCE_TOLERANCE or self.value <= self.bound


def check_chances(stages: Mapping[State, DeclaredStage]) -> tuple[float, str | None]:
    """A game's `excess` and `doubt`. Actions that break the rule are an error."""
    known: dict[Hashable, Least] = {}
    excess, doubt = 0.0, None
    for state, stage in stages.items():
        user, adversary, shortfall = stage.form.user, stage.form.adversary, 0.0
        for claim, function in _requirements(stage):
            least = Least(_on_boxes(function, user, adversary))
            if not least.settled:
                key = (_numbers(function), _shape(user), _shape(adversary))
                least = known[key] = known.get(key) or _least(function, user, adversary, least)
            if least.actions and least.value < -CHANCE_TOLERANCE:
                raise InputError(_broken(state, stage, claim, least.value, least.actions))
            if least.bound >= -CHANCE_TOLERANCE:
                shortfall -= min(least.bound, 0.0)
            elif doubt is None:
                doubt = (
                    f"In state {state!r:.100} it could not be settled whether, for all feasible "
                    f"actions, {_rule(stage, claim)}. None were found that break this."
                )
        excess = max(excess, 2 * shortfall)
    return excess, doubt


def _requirements(stage: DeclaredStage) -> Iterator[tuple[int | None, Bilinear]]:
    """What must be at least 0: the chance of each move, and under None that of the game's end."""
    chances = stage.form.priced
    yield from enumerate(chances)
    if chances:
        total = Bilinear.total(chances, [-1.0] * len(chances))
        yield None, Bilinear(1 + total.constant, total.x, total.y, total.xy.merged())


def _least(function: Bilinear, user: Polytope, adversary: Polytope, least: Least) -> Least:
    pair = _Pair(function, user, adversary)
    for found in pair.arguments():
        lowest = min(least, found, key=lambda each: each.value)
        least = lowest._replace(bound=max(least.bound, found.bound))
        if least.settled:
            break
    return least


class _Pair:
    """A function on two sets. `swapped` says that the first is the adversary's."""

    def __init__(
        self, function: Bilinear, first: Polytope, second: Polytope, swapped: bool = False
    ) -> None:
        self._function, self._first, self._second, self._swapped = function, first, second, swapped

    def arguments(self) -> Iterator[Least]:
        f = self._function
        other = _Pair(Bilinear(f.constant, f.y, f.x, f.xy.T), self._second, self._first, True)
        yield self._by_pressures(exact=False)
        yield other._by_pressures(exact=False)
        for side in sorted((self, other), key=lambda each: len(each._second)):
            if (exact := side._by_vertices()) is not None:
                yield exact
                return
        yield self._by_pressures(exact=True)
        yield other._by_pressures(exact=True)
        yield self._by_search()
        yield self._by_products()

    def _by_pressures(self, exact: bool) -> Least:
        """Measured from its lower bounds the second's point is positive, so least pressure wins."""
        constant, linear, pressure = _from_corner(self._function, self._first, self._second)
        if exact and len(self._first) * len(self._second) <= _MOST_PRESSURE_ENTRIES:
            columns = self._function.xy.dense().T
            pressure = self._function.y + [_minimum(self._first, each)[0] for each in columns]
        bound, point = _minimum(self._second, pressure)
        bound += constant + _minimum(self._first, linear)[0] - float(pressure @ self._second.lower)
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
                costs, last = self._function.pressure(found.actions[0]), found.value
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
    """The function at the second's lower bounds, and the least pressure on its variables."""
    products = f.xy.values
    ends = np.where(products > 0, first.lower[f.xy.rows], first.upper[f.xy.rows])
    return *f.against(second.lower), f.y + f.xy.T.row_sums(products * ends)


def _on_boxes(function: Bilinear, first: Polytope, second: Polytope) -> float:
    constant, linear, pressure = _from_corner(function, first, second)
    own = np.minimum(linear * first.lower, linear * first.upper).sum()
    return float(constant + own + np.minimum(pressure, 0.0) @ (second.upper - second.lower))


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


def _numbers(f: Bilinear) -> Hashable:
    parts = (f.x, f.y, f.xy.rows, f.xy.columns, f.xy.values)
    return f.constant, *(each.tobytes() for each in parts)


def _shape(p: Polytope) -> Hashable:
    rows = (p.matrix.rows, p.matrix.columns, p.matrix.values, p.row_lower, p.row_upper)
    return tuple(each.tobytes() for each in (p.lower, p.upper, p.integer, *rows))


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
