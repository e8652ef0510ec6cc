"""A declared game with few distinct stages and few prices, as the context game has by design.

Chances are often multiples of a few expressions, such as P[c, d]·leak for every next context d.
Each such expression then needs one price, which sums up the moves that it enters. If the payoff's
bilinear part is a multiple of a common expression too, it joins that price. States that are then
alike share one stage, and so one built program, and they share a solve where their prices agree.
"""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import fields, replace
from functools import cached_property
from sys import float_info

import numpy as np

from privgame.models.checks import Floats, Integers
from privgame.models.markov import Matrix
from privgame.models.maxmin.declared import DeclaredStage
from privgame.models.maxmin.dynamics import BEYOND, Dynamics, Outcomes, Profile
from privgame.models.maxmin.form import Bilinear, StandardForm
from privgame.models.maxmin.polytope import Polytope
from privgame.models.maxmin.sparse import Sparse

# An expression, and how many times it is taken. A constant has none.
_Multiple = tuple[Bilinear | None, float]


class Condensed(Dynamics):
    """Prices and constants are affine in the worth of the next states.

    Each is a matrix with a column for each state, and a last one for the part that is fixed.
    """

    def __init__(
        self, stages: Sequence[DeclaredStage], successors: Sequence[Integers], scale: float
    ) -> None:
        self.sense, self._scale, count = stages[0].sense, scale, len(stages)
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
            columns = [count, *successors[state].tolist()]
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
        return self._scale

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
        self._first = stage
        self._expressions: dict[Hashable, tuple[Floats, Bilinear]] = {}
        self._stages: dict[Hashable, DeclaredStage] = {}

    @staticmethod
    def key(stage: DeclaredStage) -> Hashable:
        names = (each.name for each in fields(StandardForm) if each.name not in ("base", "priced"))
        return stage.mixed, *(fingerprint(getattr(stage.form, name)) for name in names)

    def split(self, part: Bilinear) -> _Multiple:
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
            prices = (0.0,) * len(priced)
            self._stages[base, priced] = replace(self._first, form=form, moves=(), prices=prices)
        return self._stages[base, priced]

    @cached_property
    def _reaches(self) -> list[Floats]:
        form = self._first.form
        return [np.maximum(-each.lower, each.upper) for each in (form.user, form.adversary)]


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
