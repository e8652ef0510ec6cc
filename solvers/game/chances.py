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

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from privgame.models.checks import Floats
from privgame.models.errors import InputError
from privgame.models.markov import CHANCE_TOLERANCE, rounding_divisors
from privgame.models.maxmin.declared import DeclaredStage, State
from privgame.models.maxmin.form import Bilinear, StandardForm
from privgame.models.maxmin.moves import fingerprint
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
_responder = lru_cache(maxsize=2)(Responder)


class Least(NamedTuple):
    """The function is at least `bound`, and equals `value` at `actions`, if any were tried."""

    bound: float
    value: float = np.inf
    actions: tuple[Floats, ...] = ()

    @property
    def decided(self) -> bool:
        return self.bound >= _CLEAR or self.value < -CHANCE_TOLERANCE or self.value <= self.bound


class Minimiser:
    """Decides whether bilinear functions stay at least 0. States often ask the same thing."""

    def __init__(self) -> None:
        self._known: dict[Hashable, Least] = {}

    def __call__(self, function: Bilinear, form: StandardForm) -> Least:
        pair = _Pair(function, form.user, form.adversary)
        if (least := pair.by_boxes()).decided:
            return least
        if (key := tuple(map(fingerprint, pair))) not in self._known:
            for found in pair.arguments():
                least = _lowest([least, found], max(least.bound, found.bound))
                if least.decided:
                    break
            self._known[key] = least
        return self._known[key]


def remainder(form: StandardForm, whole: float, weights: Floats | Sequence[float]) -> Bilinear:
    """A number, less a weighted sum of the chances of a form's moves."""
    parts = (Bilinear.of(form.base.xy.shape, whole), *form.priced)
    total = Bilinear.total(parts, [1.0, *(-each for each in weights)])
    return replace(total, xy=total.xy.merged())


def check_chances(stages: Iterable[tuple[State, DeclaredStage]]) -> tuple[float, str | None]:
    """A game's `excess` and `doubt`. Actions that break the rule are an error."""
    minimum, excess, doubt = Minimiser(), 0.0, None
    for state, stage in stages:
        form, shortfall = stage.form, 0.0
        ending = remainder(form, 1.0, [1.0] * len(form.priced))
        for move, function in [*zip(stage.moves, form.priced, strict=True), (None, ending)]:
            least = minimum(function, form)
            if least.bound >= -CHANCE_TOLERANCE and least.value >= -CHANCE_TOLERANCE:
                shortfall -= min(least.bound, 0.0)
                continue
            what = f"the chance of moving to {move!r:.100} is"
            rule, fault = f"{what} at least 0", f"{what} {least.value:.6g}"
            if move is None:
                what = "the chances of the moves sum to"
                rule, fault = f"{what} at most 1", f"{what} {1 - least.value:.12g}"
            if least.value < -CHANCE_TOLERANCE:
                raise InputError(
                    f"In state {state!r:.100}, {fault}{_when(form, *least.actions)}. For all "
                    "feasible actions, each chance must be at least 0 and their sum at most 1."
                )
            doubt = doubt or (
                f"In state {state!r:.100} it could not be decided whether, for all feasible "
                f"actions, {rule}. None were found that break this."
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
        if (least := surplus(form)).value < -CHANCE_TOLERANCE:
            actions = least.actions
        else:
            actions = any_point(form.user), any_point(form.adversary)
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


class _Pair(NamedTuple):
    """A function f on two sets. `swapped` says that the first is the adversary's."""

    f: Bilinear
    first: Polytope
    second: Polytope
    swapped: bool = False

    def arguments(self) -> Iterator[Least]:
        f = self.f
        other = _Pair(Bilinear(f.constant, f.y, f.x, f.xy.T), self.second, self.first, True)
        yield from (side.by_intervals(exact=False) for side in (self, other))
        for side in sorted((self, other), key=lambda each: len(each.second)):
            # The adversary has no integers. A user's vertex that has fractions proves nothing.
            vertices = side.second.vertices(_MOST_VERTICES)
            if vertices is None or not len(vertices):  # Some sets hold only within a tolerance.
                continue
            if not any(map(side.second.violation, vertices)):
                replies = list(map(side.reply_to, vertices))
                yield _lowest(replies, min(each.bound for each in replies))
                return
        yield from (side.by_intervals(exact=True) for side in (self, other))
        yield _lowest([Least(-np.inf), *self.searched()], -np.inf)
        yield self.by_products()

    def by_intervals(self, exact: bool) -> Least:
        """From its lower bounds the second's point is positive, so the least slopes win."""
        f, first, second, _ = self
        constant, linear, slopes = self.from_corner()
        if exact and len(first) * len(second) <= _MOST_DENSE_ENTRIES:
            slopes = f.y + [_minimum(first, column)[0] for column in f.xy.dense().T]
        bound, point = _minimum(second, slopes)
        bound += constant + _minimum(first, linear)[0] - float(slopes @ second.lower)
        return self.reply_to(point)._replace(bound=bound)

    def by_boxes(self) -> Least:
        _, first, second, _ = self
        constant, linear, slopes = self.from_corner()
        own = np.minimum(linear * first.lower, linear * first.upper).sum()
        return Least(
            float(constant + own + np.minimum(slopes, 0.0) @ (second.upper - second.lower))
        )

    def from_corner(self) -> tuple[float, Floats, Floats]:
        """The function at the second's lower bounds, and the least slope in its variables."""
        f, first, second, _ = self
        ends = np.where(f.xy.values > 0, first.lower[f.xy.rows], first.upper[f.xy.rows])
        return *f.against(second.lower), f.y + f.xy.T.row_sums(f.xy.values * ends)

    def searched(self) -> Iterator[Least]:
        """Each player replies to the other in turn, from random starts."""
        random = np.random.default_rng(0)
        for _ in range(_SEARCH_STARTS):
            costs, last = random.normal(size=len(self.second)), np.inf
            for _ in range(_SEARCH_ROUNDS):
                yield (found := self.reply_to(_minimum(self.second, costs)[1]))
                if found.value >= last:
                    break
                costs, last = self.f.y_coefficients(found.actions[0]), found.value

    def by_products(self) -> Least:
        """The variables are the entries of (1, x)ᵀ(1, y), with x and y scaled to [0, 1]."""
        from scipy.sparse import coo_array, kron

        f, first, second, _ = self
        sizes = [4 * len(each) + 2 * len(each.matrix) + 1 for each in (first, second)]
        if sizes[0] * sizes[1] > _MOST_PRODUCT_ENTRIES:
            return Least(-np.inf)
        (left, to_x), (right, to_y) = _inequalities(first), _inequalities(second)
        costs = to_x.T @ np.block([[f.constant, f.y], [f.x[:, None], f.xy.dense()]]) @ to_y
        products = kron(coo_array(left), coo_array(right), "coo")
        rows, columns = products.shape
        lifted = Polytope(
            names=("",) * columns,
            lower=np.eye(1, columns)[0],
            upper=np.ones(columns),
            integer=np.zeros(columns, bool),
            row_names=("",) * rows,
            matrix=Sparse.of((rows, columns), products.row, products.col, products.data),
            row_lower=np.zeros(rows),
            row_upper=np.full(rows, np.inf),
        )
        _, point = Responder(lifted).run(costs.ravel())
        return Least(-np.inf if point is None else float(costs.ravel() @ point))

    def reply_to(self, second: Floats) -> Least:
        """The least over the first set, at one point of the second."""
        constant, linear = self.f.against(second)
        bound, first = _minimum(self.first, linear)
        actions = (second, first) if self.swapped else (first, second)
        return Least(constant + bound, constant + float(linear @ first), actions)


def _lowest(found: list[Least], bound: float) -> Least:
    return min(found, key=lambda each: each.value)._replace(bound=bound)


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


def _inequalities(polytope: Polytope) -> tuple[Floats, Floats]:
    """With v scaled to z in [0, 1]: the G for which G·(1, z) ≥ 0, and the map to (1, v)."""
    count, matrix = len(polytope), polytope.matrix.dense()
    unscale = np.diag([1.0, *(polytope.upper - polytope.lower)])
    unscale[1:, 0] = polytope.lower
    sides = np.block(
        [[-polytope.row_lower[:, None], matrix], [polytope.row_upper[:, None], -matrix]]
    )
    box = np.block([[np.zeros((count, 1)), np.eye(count)], [np.ones((count, 1)), -np.eye(count)]])
    rows = sides[np.isfinite(sides[:, 0])] @ unscale
    return np.vstack([np.eye(1, count + 1), box, rows]), unscale


def _when(form: StandardForm, point: Floats, attack: Floats) -> str:
    named = form.user.named(point) | form.adversary.named(attack)
    few = len(named) <= _MOST_NAMED
    shown = [f"{name} = {level:.6g}" for name, level in named.items() if level or few]
    shown += ["every other variable is 0"] * (len(point) + len(attack) > len(shown))
    return f" when {', '.join(shown)}" if shown else ""
