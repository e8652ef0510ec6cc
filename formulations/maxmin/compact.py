"""A standard form as one linear program, of a size in proportion to the form's.

    maximise    Σ_j Σ_k slope_jk·δ_jk  +  c·x  +  s·worst
    subject to  the user's rows,   a_j·x + b_j = Σ_k δ_jk,   worst ≤ the adversary's minimum / s

Each curve's envelope is cut into pieces δ, one for each line. The steeper come first, so a
maximiser fills them in order unasked, and a new envelope changes only costs and bounds. The size s
of the bilinear term stays out of the matrix, so that the context game's price is one cost too.
"""

import enum
from collections.abc import Sequence

import numpy as np

from privgame.formulations.maxmin import adversary
from privgame.formulations.maxmin.envelope import Envelope
from privgame.formulations.maxmin.linear import LibraryModel, LinearProgram
from privgame.formulations.maxmin.program import Box, Program
from privgame.models.checks import Floats
from privgame.models.limits import MAX_SUBSETS
from privgame.models.maxmin.certificate import Multipliers
from privgame.models.maxmin.form import Bilinear, RobustRow, StandardForm
from privgame.models.maxmin.scaling import Scaling

# A bilinear term under this share of the attack's own terms no longer sets the scale.
_SLIGHT = 1e-6


class Removal(enum.Enum):
    """How the adversary's minimum is removed."""

    DUALITY = enum.auto()
    VERTICES = enum.auto()
    FIXED_ATTACK = enum.auto()
    """The user's best reply to one attack, which mixed equilibria are built from."""


class Compact:
    """The program's data, and the translation of its numbers to and from the form's.

    With `branching`, integer variables are relaxed, and their bounds are set for each solve.
    """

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
        self.linear = linear = LinearProgram()
        user = scaling.user.polytope
        self.x = linear.columns.add(lambda: user.names, len(user), user.lower, user.upper)
        self._rows = linear.rows.add(
            lambda: user.row_names, len(user.row_names), user.row_lower, user.row_upper
        )
        linear.put_matrix(self._rows, self.x, user.matrix)
        self._add_pieces()
        self._robust = [self._add_robust(each) for each in form.robust_rows]
        self.worst = None if removal is Removal.FIXED_ATTACK else self._add_worst(prices, removal)

        parts = (form.base, *form.priced)
        shifts = self.worst is None or scaling.adversary.origin.any()
        self._x_costed = bool(shifts or any(each.x.any() for each in parts))
        self._integers = np.flatnonzero(user.integer & branching)
        linear.integers = np.flatnonzero(user.integer & (not branching))
        linear.ranged = np.concatenate([self.pieces, self._integers])
        worst = self.x[:0] if self.worst is None else self.worst.least
        linear.costed = np.concatenate([self.pieces, self.x[: len(user) * self._x_costed], worst])
        attack_costed = (
            scaling.natural or scaling.user.origin.any() or any(p.y.any() for p in parts)
        )
        if self.worst is not None and attack_costed:
            linear.floored = self.worst.rows

        self.costs = np.zeros(len(linear.costed))
        self.floors = np.zeros(len(linear.floored))
        self.lower, self.upper = (
            linear.columns.lower[linear.ranged],
            linear.columns.upper[linear.ranged],
        )
        self._loaded: list[Envelope | None] = [None] * len(form.terms)
        self._starts = [0.0] * len(form.terms)
        self._attack, self._constant, self._size = scaling.adversary.origin, 0.0, 0.0

    def pose(self, prices: Sequence[float], payoff: Bilinear, attack: Floats | None) -> bool:
        scaling = self.scaling
        self._attack = scaling.adversary.origin if attack is None else attack
        self._constant = payoff.constant
        if self._x_costed or len(self.floors):
            constant, costs = payoff.against(self._attack)
            self._constant = constant + float(costs @ scaling.user.origin)
            if self._x_costed:
                self.costs[len(self.pieces) :][: len(costs)] = (
                    costs * scaling.user.units / scaling.payoff_unit
                )
        if self.worst is None:
            return True
        direction, largest = self._direction(prices)
        self._size = self._norm * largest
        if len(self.floors):
            y_costs = self._y_costs(payoff)
            if self._slight_at is not None or self._is_slight(self._size, y_costs):
                if self._slight_at != tuple(prices):
                    return False
                self._size = self._slight_size
            self.floors = self.worst.floors(y_costs / (self._size or 1.0))
        self.costs[-1] = self._size / scaling.payoff_unit
        return direction == self._built_direction

    def relax(self, envelopes: Sequence[Envelope], box: Box | None) -> None:
        for term, envelope in enumerate(envelopes):
            if envelope is not self._loaded[term]:
                self._load(term, envelope)
        if box is not None:
            origin, first = self.scaling.user.origin[self._integers], len(self.pieces)
            self.lower[first:], self.upper[first:] = box[0] - origin, box[1] - origin

    def point(self, values: Floats) -> Floats:
        return self.scaling.user.unscaled(values[: len(self.x)])

    @property
    def offset(self) -> float:
        """What the payoff has beyond the program's objective."""
        return self._constant + sum(self._starts)

    def multipliers(self, duals: Floats, feasible: bool) -> Multipliers:
        scaling, attack = self.scaling, self._attack if feasible else None
        duals = duals * scaling.payoff_unit
        if feasible and self.worst is not None and self._size:
            attack = scaling.adversary.unscaled(self.worst.attack(duals) / self._size)
        robust = []
        for minimum, row, size in self._robust:
            weight = max(-float(duals[row]), 0.0)
            taken = scaling.adversary.unscaled(minimum.attack(duals) / (weight or np.inf))
            robust.append((weight / size, taken))
        slopes = -duals[self.argument_rows] / scaling.argument_units
        return Multipliers(
            attack, slopes, duals[self._rows] / scaling.user.row_units, tuple(robust)
        )

    def _add_pieces(self) -> None:
        form, linear, scaling, lines = self.form, self.linear, self.scaling, self.lines
        names = [each.name for each in form.terms]
        # Arguments are counted from their values at the origin, unless people will read them.
        self._zeros = (
            [0.0] * len(names) if scaling.natural else form.arguments_at(scaling.user.origin)
        )
        sides = -form.offsets if scaling.natural else 0.0
        self.pieces = linear.columns.add(
            lambda: (
                f"argument[{name}]" if lines == 1 else f"piece[{name},{line}]"
                for name in names
                for line in range(lines)
            ),
            len(names) * lines,
            0.0,
            0.0,
        )
        self.argument_rows = linear.rows.add(
            lambda: (f"argument_of[{name}]" for name in names), len(names), sides, sides
        )
        arguments = form.arguments.scaled(1 / scaling.argument_units, scaling.user.units)
        linear.put_matrix(self.argument_rows, self.x, arguments)
        linear.put(np.repeat(self.argument_rows, lines), self.pieces, -1.0)

    def argument(self, term: int) -> tuple[float, float]:
        """A curve's argument is the first of these, plus the second times the sum of its pieces."""
        return self._zeros[term], float(self.scaling.argument_units[term])

    def _load(self, term: int, envelope: Envelope) -> None:
        (zero, unit), weight = self.argument(term), self.form.terms[term].weight
        first, start = term * self.lines, (envelope.low - zero) / unit
        unused = [0.0] * (self.lines - len(envelope.slopes))
        factor = weight * unit / self.scaling.payoff_unit
        self.costs[first : first + self.lines] = [factor * m for m in envelope.slopes] + unused
        self.upper[first : first + self.lines] = [each / unit for each in envelope.widths] + unused
        self.lower[first] = start
        self.upper[first] += start
        self._starts[term] = weight * (
            envelope.at(envelope.low) - envelope.slopes[0] * start * unit
        )
        self._loaded[term] = envelope

    def _add_robust(self, row: RobustRow) -> tuple[adversary.Minimum, int, float]:
        linear, scaling = self.linear, self.scaling
        xy, size = scaling.products(row.slack)
        size = 1.0 if scaling.natural or size < 1e-30 else size
        minimum = adversary.by_duality(
            linear,
            f"{row.name}_worst",
            scaling.adversary.polytope,
            self.x,
            xy.with_values(xy.values / size),
            self._y_costs(row.slack) / size,
        )
        constant, costs = row.slack.against(scaling.adversary.origin)
        floor = -(constant + float(costs @ scaling.user.origin)) / size
        place = linear.rows.add(lambda: [row.name], 1, floor, np.inf)
        linear.put(place, minimum.least, 1.0)
        linear.put(place, self.x, costs * scaling.user.units / size)
        return minimum, int(place[0]), size

    def _add_worst(self, prices: Sequence[float], removal: Removal) -> adversary.Minimum:
        form, scaling = self.form, self.scaling
        parts = (form.base, *form.priced)
        self._products = [place for place, each in enumerate(parts) if len(each.xy)]
        self._built_direction, largest = self._direction(prices)
        sources = [parts[place] for place in self._products] or [form.base]
        xy, self._norm = scaling.products(Bilinear.total(sources, self._built_direction or [1.0]))
        y_costs = self._y_costs(form.at(prices))
        self._slight_at: tuple[float, ...] | None = None
        share = 1 / (self._norm or 1.0)
        if scaling.natural or self._is_slight(self._norm * largest, y_costs):
            self._slight_at = tuple(prices)
            self._slight_size = 1.0 if scaling.natural else float(np.abs(y_costs).max())
            share = largest / self._slight_size
        xy = xy.with_values(xy.values * share)
        xy = xy.merged() if len(sources) > 1 else xy
        attacks, unset = scaling.adversary.polytope, np.zeros(len(y_costs))
        if removal is Removal.DUALITY:
            return adversary.by_duality(self.linear, "worst", attacks, self.x, xy, unset)
        vertices = attacks.vertices(MAX_SUBSETS)
        assert vertices is not None  # A solver that enumerates them has counted them.
        return adversary.by_vertices(self.linear, "worst", vertices, self.x, xy, unset)

    def _direction(self, prices: Sequence[float]) -> tuple[list[float], float]:
        """The factors of the parts that have products, over the largest of them; and that one."""
        factors = [1.0 if place == 0 else prices[place - 1] for place in self._products]
        largest = max(map(abs, factors), default=0.0)
        return [each / largest if largest else 1.0 for each in factors], largest

    def _y_costs(self, part: Bilinear) -> Floats:
        return part.y_coefficients(self.scaling.user.origin) * self.scaling.adversary.units

    @staticmethod
    def _is_slight(size: float, y_costs: Floats) -> bool:
        return size < _SLIGHT * float(np.abs(y_costs).max(initial=0.0))


class CompactProgram(Program):
    """The compact program, held by one of the libraries."""

    def __init__(self, compact: Compact, held: LibraryModel) -> None:
        self._compact, self._held, self.model = compact, held, held.model
        self.lines, self.unit = compact.lines, compact.scaling.payoff_unit
        self.integer, self.branching = bool(len(compact.linear.integers)), compact.branching

    def pose(self, prices: Sequence[float], payoff: Bilinear, attack: Floats | None) -> bool:
        fits = self._compact.pose(prices, payoff, attack)
        if fits and len(self._compact.floors):
            self._held.set_floors(self._compact.floors)
        return fits

    def relax(self, envelopes: Sequence[Envelope], box: Box | None) -> None:
        compact = self._compact
        compact.relax(envelopes, box)
        self._held.set_costs(compact.costs)
        self._held.set_ranges(compact.lower, compact.upper)
        self.offset = compact.offset

    def point(self) -> Floats:
        return self._compact.point(self._held.values())

    def multipliers(self, duals: Floats, feasible: bool) -> Multipliers:
        return self._compact.multipliers(duals, feasible)
