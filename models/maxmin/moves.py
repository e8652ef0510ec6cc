"""The dynamics of a declared game: a stage for each state, whose moves name the next states.

Chances are often multiples of a few expressions, such as P[c, d]·leak for every next context d.
Each such expression then needs one price, which sums up the moves that it enters. If the payoff's
bilinear part is a multiple of a common expression too, it joins that price. States that are then
alike share one stage, and so one built program, and they share a solve where their prices agree.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from sys import float_info

import numpy as np

from privgame.models.checks import Floats, Integers, frozen
from privgame.models.errors import InputError, PrivgameError, located
from privgame.models.markov import Matrix
from privgame.models.maxmin.declared import DeclaredStage, State
from privgame.models.maxmin.dynamics import Dynamics, Outcomes, Profile
from privgame.models.maxmin.form import Bilinear, StandardForm
from privgame.models.maxmin.polytope import Polytope
from privgame.models.maxmin.scaling import PayoffSize
from privgame.models.maxmin.sparse import Sparse
from privgame.models.progress import Progress

# The index of a state that lies past the horizon, and so was never built.
BEYOND = -1


@dataclass(eq=False)
class Stages(Dynamics):
    """Move k of `stages[s]` leads to the state `successors[s][k]`, which may be `BEYOND`."""

    stages: tuple[DeclaredStage, ...]
    successors: tuple[Integers, ...]

    def __post_init__(self) -> None:
        counts = list(map(len, self.successors))
        self.sense, self.most_moves = self.stages[0].sense, max(counts)
        self.starts, self._targets = np.cumsum([0, *counts]), np.concatenate(self.successors)

    @cached_property
    def scale(self) -> float:
        """A state that only pays a constant, such as a penalty, counts if all states do."""
        forms = [stage.form for stage in self.stages]
        sizes = [PayoffSize.of(form, form.base) for form in forms]
        varying = max((size.scale() for size in sizes if size.total), default=0.0)
        return varying or max(abs(form.base.constant) for form in forms) or 1.0

    def stage(self, state: int) -> DeclaredStage:
        return self.stages[state]

    def prices(self, worth: Floats) -> Floats:
        return np.where(self._targets == BEYOND, 0.0, worth[self._targets])

    def outcomes(self, profile: Profile) -> Outcomes:
        return self.condensed.outcomes(profile)

    @cached_property
    def condensed(self) -> Dynamics:
        return _Condensed(self)

    def schedule(self, horizon: int) -> Iterator[Integers]:
        """If the horizon cut the search short, a state's future is known only when it is due."""
        if BEYOND not in self._targets:
            yield from super().schedule(horizon)
            return
        yield (states := np.zeros(1, np.intp))
        for _ in range(horizon - 1):
            following = np.concatenate([states[:0], *(self.successors[each] for each in states)])
            if BEYOND in following:
                raise InputError("Within the horizon, a move leads to a state that has no stage.")
            yield (states := np.unique(following))


def explore(
    build: Callable[[State], object],
    start: State,
    horizon: int | None,
    most: int,
    progress: Progress,
) -> dict[State, DeclaredStage]:
    """Build the stage of every state that can be reached, nearest first."""
    depths, waiting = {start: 0}, [start]
    stages: dict[State, DeclaredStage] = {}
    for state in waiting:
        stage = stages[state] = _built(build, state)
        for following in stage.moves if depths[state] + 1 != horizon else ():
            if following not in depths:
                depths[following] = depths[state] + 1
                waiting.append(following)
        progress(len(stages), len(waiting))
        if len(waiting) > most:
            raise InputError(
                f"The moves lead to more than {most:,} states, such as {waiting[-1]!r:.100}. If "
                "the states never end, cap what they count or give a horizon. If they do end, "
                "raise max_states."
            )
    return stages


def linked(stages: Mapping[State, DeclaredStage], horizon: int | None) -> Stages:
    """Stages with their moves turned into indices. The first is the start."""
    if not stages:
        raise InputError("A game needs at least one state.")
    indices = {state: index for index, state in enumerate(stages)}
    start, first = next(iter(stages.items()))
    depths, successors = {start: 0}, []
    for state, stage in stages.items():
        if stage.sense != first.sense:
            raise InputError(
                f"One of the states {start!r:.100} and {state!r:.100} maximises its objective and "
                "the other minimises it. Every state must have the same sense."
            )
        if state not in depths:
            raise InputError(f"No earlier state has a move to the state {state!r:.100}.")
        for move in stage.moves:
            depths[move] = min(depths.get(move, depths[state] + 1), depths[state] + 1)
            if move not in indices and (horizon is None or depths[move] < horizon):
                raise InputError(f"The state {move!r:.100} can be reached, and has no stage.")
        successors.append(frozen(np.array([indices.get(m, BEYOND) for m in stage.moves], np.intp)))
    return Stages(tuple(stages.values()), tuple(successors))


def _built(build: Callable[[State], object], state: State) -> DeclaredStage:
    try:
        with located(lambda: f"In state {state!r:.100}"):
            stage = build(state)
    except PrivgameError:
        raise
    except Exception as error:
        raise InputError(f"Building the state {state!r:.100} raised {error!r}.") from error
    if not isinstance(stage, DeclaredStage):
        raise InputError(
            f"For the state {state!r:.100}, build returned {type(stage).__name__}. It must return "
            "privgame.declare(model, adversary=..., moves=...)."
        )
    # A move whose chance is written as 0 leads nowhere, so its state need not exist.
    priced = stage.form.priced
    kept = [k for k, p in enumerate(priced) if p.constant or len(p.xy) or p.x.any() or p.y.any()]
    if len(kept) == len(priced):
        return stage
    form = replace(stage.form, priced=tuple(priced[k] for k in kept))
    moves = tuple(stage.moves[k] for k in kept)
    return replace(stage, form=form, moves=moves, prices=())


class _Condensed(Dynamics):
    """The same game with few distinct stages and few prices, as the context game has by design.

    Prices and constants are each a matrix with a column for each next state, and a last one for the
    part that is fixed.
    """

    def __init__(self, declared: Stages) -> None:
        self._declared, self.sense = declared, declared.sense
        stages, count = declared.stages, len(declared)
        frames: dict[Hashable, _Frame] = {}
        framed = [frames.setdefault(_Frame.key(stage), _Frame(stage)) for stage in stages]
        parts = [(stage.form.base, *stage.form.priced) for stage in stages]
        multiples = [list(map(frame.split, own)) for frame, own in zip(framed, parts, strict=True)]
        uses = Counter(expression for own in multiples for expression, _ in own)

        self._stages, starts, prices, constants = [], [0], [], []
        for state, (frame, own) in enumerate(zip(framed, multiples, strict=True)):
            # A payoff that is like no other stays where solvers expect it.
            base = parts[state][0] if uses[own[0][0]] == 1 else None
            rows: dict[Bilinear, int] = {}
            columns = [count, *declared.successors[state].tolist()]
            for part, (expression, times), column in zip(parts[state], own, columns, strict=True):
                if part is base or column == BEYOND:
                    continue
                constants.append((state, column, part.constant))
                if expression is not None:
                    row = rows.setdefault(expression, starts[-1] + len(rows))
                    prices.append((row, column, times))
            self._stages.append(frame.stage(base, tuple(rows)))
            starts.append(starts[-1] + len(rows))
        self.starts = np.array(starts)
        self._prices = _matrix(prices, (starts[-1], count + 1))
        self._constants = _matrix(constants, (count, count + 1))

    @property
    def scale(self) -> float:
        return self._declared.scale

    def stage(self, state: int) -> DeclaredStage:
        return self._stages[state]

    def prices(self, worth: Floats) -> Floats:
        return np.asarray(self._prices @ np.append(worth, 1.0))

    def constants(self, worth: Floats) -> Floats:
        return np.asarray(self._constants @ np.append(worth, 1.0))

    def outcomes(self, profile: Profile) -> Outcomes:
        entries, chances, points = profile.each_draw()
        states, unpriced, amounts = profile.states[entries], [], []
        for draw, (entry, state) in enumerate(zip(entries.tolist(), states.tolist(), strict=True)):
            form, actions = self._stages[state].form, (points[draw], profile.attacks[entry])
            unpriced.append(form.curves_at(*actions) + form.base(*actions))
            priced = enumerate(form.priced, self.starts[state])
            amounts += [(draw, row, expression(*actions)) for row, expression in priced]
        weights = _matrix(amounts, (len(states), self.starts[-1]))
        total = self._constants[states] + weights @ self._prices
        payoffs = np.array(unpriced) + total[:, -1:].toarray().ravel()
        return Outcomes(entries, chances, payoffs, total[:, :-1])


class _Frame:
    """What some stages have in common: all but the bilinear parts of their forms."""

    def __init__(self, stage: DeclaredStage) -> None:
        self._first, players = stage, (stage.form.user, stage.form.adversary)
        self._reaches = [np.maximum(-each.lower, each.upper) for each in players]
        self._expressions: dict[Hashable, tuple[Floats, Bilinear]] = {}
        self._stages: dict[Hashable, DeclaredStage] = {}

    @staticmethod
    def key(stage: DeclaredStage) -> Hashable:
        names = (each.name for each in fields(StandardForm) if each.name not in ("base", "priced"))
        return stage.mixed, *(fingerprint(getattr(stage.form, name)) for name in names)

    def split(self, part: Bilinear) -> tuple[Bilinear | None, float]:
        """What varies in a part, as a multiple of an expression that stays within [−1, 1]."""
        (x, y), xy = self._reaches, part.xy
        numbers = np.concatenate([part.x, part.y, xy.values])
        effects = numbers * np.concatenate([x, y, x[xy.rows] * y[xy.columns]])
        if not effects.any():
            return None, 0.0
        times = float(np.copysign(np.abs(effects).sum(), effects[effects.nonzero()[0][0]]))
        numbers, pattern = numbers / times + 0.0, (xy.rows.tobytes(), xy.columns.tobytes())
        # Multiples differ by rounding, so look one up by its leading digits, and then compare all.
        for digits in (numbers.astype(np.float32), numbers):
            if (key := (digits.tobytes(), *pattern)) not in self._expressions:
                own_x, own_y, products = np.split(numbers, [len(x), len(x) + len(y)])
                expression = Bilinear(0.0, own_x, own_y, xy.with_values(products))
                self._expressions[key] = numbers, expression
            known, expression = self._expressions[key]
            if (np.abs(known - numbers) <= 8 * float_info.epsilon * np.abs(numbers)).all():
                break
        return expression, times

    def stage(self, base: Bilinear | None, priced: tuple[Bilinear, ...]) -> DeclaredStage:
        if (base, priced) not in self._stages:
            form = self._first.form
            form = replace(form, base=base or Bilinear.of(form.base.xy.shape), priced=priced)
            self._stages[base, priced] = replace(self._first, form=form, moves=(), prices=())
        return self._stages[base, priced]


def fingerprint(part: object) -> Hashable:
    """Equal for parts of standard forms that hold the same numbers."""
    if isinstance(part, np.ndarray):
        return part.tobytes()
    if isinstance(part, Polytope | Sparse | Bilinear):
        return tuple([fingerprint(getattr(part, name)) for name in part.__dataclass_fields__])
    return part


def _matrix(entries: list[tuple[int, int, float]], shape: tuple[int, int]) -> Matrix:
    from scipy.sparse import csr_array

    rows, columns, values = np.reshape(entries, (-1, 3)).T
    return csr_array((values, (rows.astype(np.intp), columns.astype(np.intp))), shape)
