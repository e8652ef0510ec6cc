"""Units in which a standard form suits a solver's tolerances, whatever units it was written in.

A tolerance is absolute, so a row in units of 1e-12 would be ignored and one in units of 1e9 never
met. After scaling, each row's largest effect is about 1. Each of the user's variables is measured
by its largest effect: a sensor of weight κ then runs from 0 to κ, which keeps a tiny weight out of
the matrix, where a solver would drop it.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from privgame.models.checks import Floats
from privgame.models.maxmin.form import Bilinear, StandardForm
from privgame.models.maxmin.polytope import Polytope, power_of_two
from privgame.models.maxmin.sparse import Sparse

_LEAST_EFFECT = 2.0**-50
_ENDS_AND_MIDDLE = np.array([[1.0, 0.5, 0.0], [0.0, 0.5, 1.0]])


class PayoffSize(NamedTuple):
    """From the effects on a payoff: how far each term and each coefficient can move it."""

    typical: float
    """The median effect, but no more than 100 times the least, so that no penalty sets it."""
    total: float
    lopsided: bool = False
    """Whether a few effects dwarf the rest, so that a back end's tolerances may hide those."""

    @classmethod
    def of(cls, form: StandardForm, payoff: Bilinear) -> Self:
        user, adversary = (each.upper - each.lower for each in (form.user, form.adversary))
        linear = (
            payoff.against(form.adversary.lower)[1] * user,
            payoff.y_coefficients(form.user.lower) * adversary,
            (payoff.xy.merged() if form.priced else payoff.xy).scaled(user, adversary).values,
        )
        curves = np.abs(_term_effects(form))
        effects = np.abs(np.concatenate([curves, *linear]))
        if not len(effects := np.sort(effects[effects > 0])):
            return cls(abs(payoff.constant), 0.0)
        median = effects.item((len(effects) - 1) // 2)
        least = effects.item(effects.searchsorted(1e-10 * median))  # Any less may be rounding.
        lopsided = effects.item(-1) > 1e7 * max(median, curves.max(initial=0.0))
        return cls(min(median, 100 * least), float(effects.sum()), bool(lopsided))

    def scale(self, value: float = 0.0) -> float:
        """The payoff's scale, at a play that earns `value`. It changes in step with the units.

        It is the typical effect, or the value if that is larger and the effects can account for
        it. The last part keeps a gap of 1e-7 of it above the rounding of a large constant.
        """
        value = abs(value)
        return max(self.typical, min(value, self.total), 1e-6 * value) if self.total else value

    def unit(self, form: StandardForm) -> float:
        """For a linear program: the size of the curves, which a large penalty must not drown.

        It is a power of 4, so that stages at nearby prices can share a program.
        """
        size = sum(each.weight for each in form.terms) or max(1e3 * self.typical, 1e-7 * self.total)
        size = min(max(size, 1e-6 * self.typical), self.total) or self.typical
        return float(4.0 ** round(math.log(size, 4))) if size else 1.0


def _term_effects(form: StandardForm) -> Floats:
    """The spread of each term's values, at the ends and the middles of its arguments' ranges."""
    if not form.terms:
        return np.empty(0)
    effects, samples = np.empty(len(form.terms)), np.array(form.ranges) @ _ENDS_AND_MIDDLE
    with np.errstate(all="ignore"):
        for function, terms, weights, places in form.groups:
            first, *others = samples[places]
            grid = (first[:, :, None], *(each[:, None, :] for each in others))
            values = function.values(*grid).reshape(len(terms), -1)
            effects[terms] = weights * (np.fmax.reduce(values, 1) - np.fmin.reduce(values, 1))
    return effects


@dataclass(frozen=True, eq=False)
class Scaled:
    """A polytope in the variables v̂ with v = origin + units·v̂, each row divided by its unit."""

    polytope: Polytope
    origin: Floats
    units: Floats
    row_units: Floats

    @classmethod
    def of(cls, polytope: Polytope, origin: Floats, units: Floats, row_units: Floats) -> Self:
        shift = polytope.matrix @ origin
        scaled = replace(
            polytope,
            lower=(polytope.lower - origin) / units,
            upper=(polytope.upper - origin) / units,
            matrix=polytope.matrix.scaled(1 / row_units, units),
            row_lower=(polytope.row_lower - shift) / row_units,
            row_upper=(polytope.row_upper - shift) / row_units,
        )
        return cls(scaled, origin, units, row_units)

    def scaled(self, point: Floats) -> Floats:
        return (point - self.origin) / self.units

    def unscaled(self, point: Floats) -> Floats:
        return self.origin + self.units * point


@dataclass(frozen=True, eq=False)
class Scaling:
    """The adversary's variables start at 0. Arguments and the payoff are divided by their units."""

    user: Scaled
    adversary: Scaled
    argument_units: Floats
    payoff_unit: float
    natural: bool = False
    """Whether these are the form's own units, for a program that people will read."""

    @classmethod
    def none(cls, form: StandardForm) -> Self:
        def moved(own: Polytope, origin: Floats) -> Scaled:
            return Scaled.of(own, origin, np.ones(len(own)), np.ones(len(own.row_names)))

        user = moved(form.user, np.zeros(len(form.user)))
        adversary = moved(form.adversary, form.adversary.lower)
        return cls(user, adversary, np.ones(len(form.terms)), 1.0, natural=True)

    @classmethod
    def of(cls, form: StandardForm, payoff_unit: float) -> Self:
        attacks = by_spans(form.adversary.tightened())
        tight = form.user.tightened()
        origin = _origin(tight)
        spans = np.where(tight.upper > tight.lower, _spans(tight), _spans(form.user))
        arguments, rows = form.arguments, tight.matrix
        # The widths are padded for rounding, which must not double a unit.
        widths = [max(0.999 * (high - low), 1e-5 * abs(low)) for low, high in form.ranges]
        argument_units, row_units = power_of_two(np.array(widths)), power_of_two(tight.row_sizes)
        parts = (form.base, *form.priced, *(each.slack for each in form.robust_rows))

        effects = np.zeros(len(tight))
        for matrix, units in ((arguments, argument_units), (rows, row_units)):
            if len(matrix):
                largest = matrix.T.row_largest(matrix.values / units[matrix.rows])
                effects = np.maximum(effects, largest)
        for part in parts:
            effects = np.maximum(effects, np.abs(part.x) / payoff_unit)
            if len(part.xy):
                largest = part.xy.row_largest(part.xy.values * attacks.units[part.xy.columns])
                effects = np.maximum(effects, largest / float(largest @ spans))
        shares = np.where(effects > 0, np.clip(effects * spans, _LEAST_EFFECT, 1.0), 1.0)
        units = np.where(tight.integer, np.minimum(spans, 1.0), spans / shares)
        user = Scaled.of(form.user, origin, units, row_units)
        return cls(user, attacks, argument_units, payoff_unit)

    def products(self, part: Bilinear) -> tuple[Sparse, float]:
        """A part's xy matrix in the scaled variables, and about the most that it can come to."""
        matrix = part.xy.scaled(self.user.units, self.adversary.units)
        spans = np.minimum(self.user.polytope.upper - self.user.polytope.lower, 1.0)
        size, entries = float(matrix.row_largest(matrix.values) @ spans), np.abs(matrix.values)
        entries = entries[entries > 1e-14 * entries.max(initial=0.0)]  # Not a fixed variable's.
        # Beside a huge penalty, the other entries would fall to where a back end drops them.
        if len(entries) and entries.max() > 1e6 * (median := float(np.median(entries))) > 0:
            size *= math.sqrt(median / entries.max())
        return matrix, size


def by_spans(polytope: Polytope) -> Scaled:
    """Each variable from 0 to about 1, and each row's largest effect about 1."""
    spans = power_of_two(_spans(polytope))
    units = np.where(polytope.integer, np.minimum(spans, 1.0), spans)
    return Scaled.of(polytope, _origin(polytope), units, power_of_two(polytope.row_sizes))


def _origin(polytope: Polytope) -> Floats:
    return np.where(np.isfinite(polytope.lower), polytope.lower, 0.0)


def _spans(polytope: Polytope) -> Floats:
    """A fixed variable is left at its origin, so its unit is too small to affect any other's."""
    spans = polytope.upper - polytope.lower
    return np.where(spans > 0, np.where(np.isfinite(spans), spans, 1.0), 2.0**-200)
