"""A standard form as one linear program, of a size in proportion to the form's.

    maximise    Σ_j Σ_k slope_jk·δ_jk  +  c·x  +  s·worst
    subject to  the user's rows,   a_j·x + b_j = Σ_k δ_jk,   worst ≤ the adversary's minimum / s

Each curve's envelope is cut into pieces δ, one for each line. The steeper come first, so a
maximiser fills them in order unasked, and a new envelope changes only costs and bounds. The size s
of the bilinear term stays out of the matrix, so that the context game's price is one cost too.
"""

import enum
from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np

from privgame.formulations.maxmin import adversary
from privgame.formulations.maxmin.envelope import Envelope
from privgame.formulations.maxmin.linear import Box, LibraryModel, LinearProgram, Program
from privgame.models.checks import Floats
from privgame.models.maxmin.certificate import Multipliers
from privgame.models.maxmin.form import Bilinear, RobustRow, StandardForm
from privgame.models.maxmin.scaling import Scaling

# A bilinear term under this share of the attack's own terms no longer sets the scale.
_SLIGHT = 1e-6
Held = TypeVar("Held", bound=LibraryModel)


class Removal(enum.Enum):
    """How the adversary's minimum is removed."""

    DUALITY = enum.auto()
    VERTICES = enum.auto()
    FIXED_ATTACK = enum.auto()
    """The user's best reply to one attack, which mixed equilibria are built from."""


class Compact(Program):
    """The program's data, and the translation of its numbers to and from the form's.

    With `branching`, integer variables are relaxed, and their bounds are set for each solve.
    """

    _held: LibraryModel | None = None

    def __init__(
        self,
        form: StandardForm,
        prices: Sequence[float],
        removal: Removal,
        lines: int,
        scaling: Scaling,
        branching: bool = False,
    ) -> None:
        self.form, self.scaling, self.lines, self.branching = form, scaling, lines, branching
        self.linear = linear = LinearProgram(scaling.user.polytope, relaxed=branching)
        self.x = linear.costed
        self.unit, self.integer = scaling.payoff_unit, linear.integers.size > 0
        self._add_pieces()
        self._robust = [self._add_robust(each) for each in form.robust_rows]

        # Numbers that are 0 at every price are not handed to the library again and again.
        parts, fixed = (form.base, *form.priced), removal is Removal.FIXED_ATTACK
        self._x_costed = fixed or scaling.adversary.origin.any() or any(p.x.any() for p in parts)
        self._y_costed = not fixed and (
            scaling.natural or scaling.user.origin.any() or any(p.y.any() for p in parts)
        )
        self._integers = np.flatnonzero(scaling.user.polytope.integer & branching)
        linear.ranged = np.append(self.pieces, self._integers)
        linear.costed = np.append(self.pieces, self.x) if self._x_costed else self.pieces
        self.worst = None if fixed else self._add_worst(prices, removal)
        linear.costs = np.zeros(len(linear.columns.lower))

        self._loaded: list[Envelope | None] = [None] * len(form.terms)
        self._starts = [0.0] * len(form.terms)

    def hold(self, library: Callable[[LinearProgram], Held]) -> Held:
        """Write the program in one of the libraries, which each `relax` then brings up to date."""
        self._held = held = library(self.linear)
        self.model = held.model
        return held

    def pose(self, prices: Sequence[float], payoff: Bilinear, attack: Floats | None) -> bool:
        scaling, linear = self.scaling, self.linear
        self._attack = scaling.adversary.origin if attack is None else attack
        self._constant = payoff.constant
        if self._x_costed or self._y_costed:
            constant, costs = payoff.against(self._attack)
            self._constant = constant + float(costs @ scaling.user.origin)
            linear.costs[self.x] = costs * scaling.user.units / self.unit
        self.offset = self._constant
        if self.worst is None:
            return True
        direction, largest = self._direction(prices)
        self._size, share = self._size_and_share(largest, payoff)
        linear.costs[self.worst.least] = self._size / self.unit
        if self._y_costed:
            self.worst.set_costs(linear, self._y_costs(payoff) / (self._size or 1.0))
        return (direction, share) == self._in_matrix

    def relax(self, envelopes: Sequence[Envelope], box: Box | None) -> None:
        for term, envelope in enumerate(envelopes):
            if envelope is not self._loaded[term]:
                self._load(term, envelope)
        if box is not None:
            columns, whole = self.linear.columns, self._integers
            columns.lower[whole], columns.upper[whole] = box - self.scaling.user.origin[whole]
        self.offset = self._constant + sum(self._starts)
        if self._held:
            self._held.load(*self.linear.changing())

    def point(self) -> Floats:
        assert self._held
        return self.scaling.user.unscaled(self._held.values()[: len(self.x)])

    def multipliers(self, duals: Floats, feasible: bool) -> Multipliers:
        scaling, attack = self.scaling, self._attack if feasible else None
        duals = duals * self.unit
        if feasible and self.worst is not None and self._size:
            attack = scaling.adversary.unscaled(self.worst.attack(duals) / self._size)
        robust = []
        for minimum, row, size in self._robust:
            weight = max(-float(duals[row]), 0.0)
            taken = scaling.adversary.unscaled(minimum.attack(duals) / (weight or np.inf))
            robust.append((weight / size, taken))
        slopes = -duals[self._argument_rows] / scaling.argument_units
        rows = duals[: len(scaling.user.row_units)] / scaling.user.row_units
        return Multipliers(attack, slopes, rows, tuple(robust))

    def argument(self, term: int) -> tuple[float, float]:
        """A curve's argument is the first of these, plus the second times the sum of its pieces."""
        return self._zeros[term], float(self.scaling.argument_units[term])

    def _add_pieces(self) -> None:
        form, linear, scaling = self.form, self.linear, self.scaling
        self._zeros = form.arguments_at(scaling.user.origin)
        self.pieces = linear.columns.add(range(len(form.terms) * self.lines), 0.0, 0.0)
        self._argument_rows = linear.rows.add(range(len(form.terms)), 0.0, 0.0)
        arguments = form.arguments.scaled(1 / scaling.argument_units, scaling.user.units)
        linear.put_matrix(self._argument_rows, self.x, arguments)
        linear.put(np.repeat(self._argument_rows, self.lines), self.pieces, -1.0)

    def _load(self, term: int, envelope: Envelope) -> None:
        (zero, unit), weight = self.argument(term), self.form.terms[term].weight
        first, start = len(self.x) + term * self.lines, (envelope.low - zero) / unit
        pieces = slice(first, first + self.lines)
        unused = [0.0] * (self.lines - len(envelope.slopes))
        columns, factor = self.linear.columns, weight * unit / self.unit
        self.linear.costs[pieces] = [factor * slope for slope in envelope.slopes] + unused
        columns.upper[pieces] = [width / unit for width in envelope.widths] + unused
        columns.lower[first] = start
        columns.upper[first] += start
        at_zero = envelope.at(envelope.low) - envelope.slopes[0] * start * unit
        self._starts[term], self._loaded[term] = weight * at_zero, envelope

    def _add_robust(self, row: RobustRow) -> tuple[adversary.Minimum, int, float]:
        linear, scaling = self.linear, self.scaling
        xy, size = scaling.products(row.slack)
        size = 1.0 if scaling.natural or size < 1e-30 else size
        attacks, xy = scaling.adversary.polytope, xy.with_values(xy.values / size)
        minimum = adversary.by_duality(linear, f"{row.name}_worst", attacks, self.x, xy)
        minimum.set_costs(linear, self._y_costs(row.slack) / size)
        constant, costs = row.slack.against(scaling.adversary.origin)
        floor = -(constant + float(costs @ scaling.user.origin)) / size
        place = linear.rows.add([row.name], floor, np.inf)
        linear.put(place, minimum.least, 1.0)
        linear.put(place, self.x, costs * scaling.user.units / size)
        return minimum, int(place[0]), size

    def _add_worst(self, prices: Sequence[float], removal: Removal) -> adversary.Minimum:
        form, linear, attacks = self.form, self.linear, self.scaling.adversary.polytope
        parts = (form.base, *form.priced)
        self._products = [place for place, each in enumerate(parts) if len(each.xy)]
        direction, largest = self._direction(prices)
        sources = [parts[place] for place in self._products] or [form.base]
        xy, self._norm = self.scaling.products(Bilinear.total(sources, direction or [1.0]))
        share = self._size_and_share(largest, form.at(prices))[1]
        self._in_matrix, xy = (direction, share), xy.with_values(xy.values * share)
        xy = xy.merged() if len(sources) > 1 else xy
        if removal is Removal.DUALITY:
            worst = adversary.by_duality(linear, "worst", attacks, self.x, xy)
        else:
            vertices = adversary.vertices_of(form.adversary)
            assert vertices is not None  # A solver that enumerates them has counted them.
            vertices = self.scaling.adversary.scaled(vertices)
            worst = adversary.by_vertices(linear, "worst", vertices, self.x, xy)
        linear.costed = np.append(linear.costed, worst.least)
        if self._y_costed:
            linear.floored = worst.rows
        return worst

    def _direction(self, prices: Sequence[float]) -> tuple[list[float], float]:
        """The factors of the parts that have products, over the largest of them; and that one."""
        factors = [1.0 if place == 0 else prices[place - 1] for place in self._products]
        largest = max(map(abs, factors), default=0.0)
        return [each / largest if largest else 1.0 for each in factors], largest

    def _size_and_share(self, largest: float, payoff: Bilinear) -> tuple[float, float]:
        """The size s, and the factor with which the products then stand in the matrix."""
        if self.scaling.natural:
            return 1.0, largest
        own = float(np.abs(self._y_costs(payoff)).max(initial=0.0)) if self._y_costed else 0.0
        if self._norm * largest < _SLIGHT * own:
            return own, largest / own
        return self._norm * largest, 1 / (self._norm or 1.0)

    def _y_costs(self, part: Bilinear) -> Floats:
        return part.y_coefficients(self.scaling.user.origin) * self.scaling.adversary.units
