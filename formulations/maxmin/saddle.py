"""Standard forms of one pattern as a batch of smooth saddle problems, one to a row of each array.

The variables z are x, y, and one more for each row and for each argument that is a sum. Every
variable has two finite bounds, and every constraint is an equation: sum − its variable = 0. A term
sees only variables, so no point within the bounds leaves its domain, feasible or not. A term that
is not concave for the user is replaced by its concave envelope on its variable's bounds.
"""

import itertools
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from privgame.formulations.maxmin.envelope import SmoothEnvelope, touching_lines
from privgame.models.checks import Flags, Floats, Integers
from privgame.models.maxmin.form import Bilinear, Group, StandardForm
from privgame.models.maxmin.sparse import Sparse

_ROUNDING = 1e-15
_NONE = Sparse.of((0, 0))


def pattern_of(form: StandardForm) -> Hashable:
    """Equal for forms that differ only in numbers, but for the products of the payoff."""
    return (
        tuple((each.shape, each.rows.tobytes(), each.columns.tobytes()) for each in _blocks(form)),
        tuple((each.curve, each.weight > 0) for each in form.terms),
        tuple(at for at, _, _ in form.implied_ranges),
        form.nonconcave,
        form.user.integer.tobytes(),
    )


def summed(places: Integers, terms: Floats, size: int) -> Floats:
    """In each row, add every term to its place."""
    flat = (places + size * np.arange(len(terms))[:, None]).ravel()
    sums = np.bincount(flat, terms.ravel(), size * len(terms))
    return sums.astype(np.float64, copy=False).reshape(len(terms), size)


class Layout:
    """What the problems of a batch have in common."""

    def __init__(self, form: StandardForm, xy: Sparse) -> None:
        nx, ny, count = len(form.user), len(form.adversary), len(form.offsets)
        own = len(form.user.row_names)
        all_rows = own + len(form.adversary.row_names)
        starts = zip(_blocks(form), (0, own, all_rows, all_rows), (0, nx, 0, nx), strict=True)
        rows, columns = np.hstack([(m.rows + row, m.columns + at) for m, row, at in starts])
        self.x, self.y = slice(0, nx), slice(nx, nx + ny)
        self.integers = np.flatnonzero(form.user.integer)
        self.branched = [form.places[term][0] for term in form.nonconcave]
        """The arguments that have envelopes."""
        self.narrowed = np.array([*self.branched, *(at for at, *_ in form.implied_ranges)], np.intp)
        """The arguments whose ranges may be narrower than the variables' bounds make them."""

        # Any other that is a multiple of one variable needs no variable of its own.
        kept = np.bincount(rows, minlength=all_rows + count) > 1
        kept[:all_rows] = kept[all_rows + self.narrowed] = True
        self.kept, self.lifted, self.in_rows = kept, kept[all_rows:], kept[rows]
        self.count = int(kept.sum())
        self.sums = slice(nx + ny, nx + ny + self.count)
        self.size = self.sums.stop
        numbers = np.cumsum(kept) - 1
        self.rows = np.append(numbers[rows[self.in_rows]], np.arange(self.count))
        self.columns = np.append(columns[self.in_rows], np.arange(nx + ny, self.size))
        self.direct = rows[~self.in_rows] - all_rows
        self.holders = np.where(self.lifted, nx + ny + numbers[all_rows:], 0)
        """The variable of which each argument is an affine function."""
        self.holders[self.direct] = columns[~self.in_rows]
        attacked = np.append(np.arange(all_rows) >= own, form.attacked)[kept]
        self.users = np.concatenate([np.arange(nx + ny) < nx, ~attacked])
        self.signs = np.where(self.users, 1.0, -1.0)

        self.left, self.right = xy.rows, xy.columns + nx
        self.groups: list[tuple[Group, bool]] = []
        for function, terms, weights, places in form.groups:
            relaxed = np.isin(terms, form.nonconcave)
            for chosen in (each for each in (~relaxed, relaxed) if each.any()):
                group = Group(function, terms[chosen], weights[chosen], places[:, chosen])
                self.groups.append((group, chosen is relaxed))
        pairs = [(self.left, self.right), (self.right, self.left)]
        for group, _ in self.groups:
            pairs += itertools.product(self.holders[group.places], repeat=2)
        self.hessian_rows, self.hessian_columns = np.hstack(pairs)

    def by_row(self, terms: Floats) -> Floats:
        """Add up a number for each entry of the equations, row by row."""
        return summed(self.rows, terms, self.count)

    def by_column(self, terms: Floats) -> Floats:
        return summed(self.columns, terms, self.size)


class Derivatives(NamedTuple):
    """`hessian` holds the entries that the layout lists."""

    value: Floats
    gradient: Floats
    hessian: Floats
    slopes: Floats
    """Of the terms, in each argument."""


@dataclass(frozen=True, eq=False)
class Saddles:
    """Argument k is `factors[k]`·(its holder) + `offsets[k]`, and row r is entries·z + `shifts`."""

    layout: Layout
    lower: Floats
    upper: Floats
    entries: Floats
    shifts: Floats
    constant: Floats
    linear: Floats
    products: Floats
    weights: Floats
    factors: Floats
    offsets: Floats
    floors: Floats
    lines: Floats
    """For each argument, the `SmoothEnvelope`'s line. With no line, the curve is exact."""

    @classmethod
    def of(cls, forms: Sequence[StandardForm], payoffs: Sequence[Bilinear]) -> Self:
        layout = Layout(forms[0], payoffs[0].xy)
        distinct = {form: row for row, form in enumerate(dict.fromkeys(forms))}
        parts = list(map(_numbers, distinct))
        table = np.array([np.concatenate(each) for each in parts])[[distinct[f] for f in forms]]
        ends = np.cumsum([len(each) for each in parts[0]])
        lower, upper, low, high, values, offsets, weights = np.split(table, ends[:-1], axis=1)

        count, lifted = len(forms), layout.lifted
        factors = np.tile(lifted * 1.0, (count, 1))
        factors[:, layout.direct] = values[:, ~layout.in_rows]
        entries = values[:, layout.in_rows]
        shifts = np.zeros((count, layout.count))
        shifts[:, layout.count - lifted.sum() :] = offsets[:, lifted]
        linear = np.zeros((count, layout.size))
        linear[:, layout.x], linear[:, layout.y] = [p.x for p in payoffs], [p.y for p in payoffs]
        made = cls(
            layout,
            np.hstack([lower, low[:, layout.kept]]),
            np.hstack([upper, high[:, layout.kept]]),
            np.hstack([entries, -np.ones((count, layout.count))]),
            shifts,
            np.array([each.constant for each in payoffs]),
            linear,
            np.array([each.xy.values for each in payoffs]),
            weights,
            factors,
            offsets * ~lifted,
            low[:, low.shape[1] - len(lifted) :],
            np.full((count, len(lifted), 4), -np.inf),
        )
        return made._within(made.lower, made.upper)

    def _within(self, lower: Floats, upper: Floats) -> Self:
        """A row's side that is absent or remote becomes one that the bounds keep it well inside."""
        layout, sums = self.layout, self.layout.sums
        own = layout.columns < sums.start
        reach = [self.entries[:, own] * each[:, layout.columns[own]] for each in (lower, upper)]
        least = self.shifts + summed(layout.rows[own], np.minimum(*reach), layout.count)
        most = self.shifts + summed(layout.rows[own], np.maximum(*reach), layout.count)
        rows = np.arange(layout.count) < layout.count - layout.lifted.sum()
        low, high = lower[:, sums], upper[:, sums]
        bottoms = np.where(rows, np.clip(2 * least - most, low, high), low)
        tops = np.where(rows, np.clip(2 * most - least, low, high), high)
        head = slice(0, sums.start)
        lower, upper = np.hstack([lower[:, head], bottoms]), np.hstack([upper[:, head], tops])
        return replace(self, lower=lower, upper=upper)

    def __len__(self) -> int:
        return len(self.lower)

    def take(self, chosen: Integers | Flags) -> Self:
        return type(self)(self.layout, *(getattr(self, f.name)[chosen] for f in fields(self)[1:]))

    def relaxed(self, lower: Floats, upper: Floats) -> Self:
        """Within these bounds, with an envelope for each term that needs one."""
        lines = self.lines.copy()
        for (function, terms, _, places), relaxed in self.layout.groups:
            if relaxed and function.curve:
                at, signs = self.layout.holders[places[0]], np.sign(self.weights[:, terms])
                ends = lower[:, at], upper[:, at]
                lines[:, places[0]] = touching_lines(function.curve, signs, *ends)
        return replace(self._within(lower, upper), lines=lines)

    @cached_property
    def spans(self) -> Floats:
        return self.upper - self.lower

    def arguments(self, z: Floats) -> Floats:
        return np.maximum(self.factors * z[:, self.layout.holders] + self.offsets, self.floors)

    def derivatives(self, z: Floats) -> Derivatives:
        """Those in a fixed variable are left out, since they may be infinite."""
        layout, arguments = self.layout, self.arguments(z)
        left, right = self.products * z[:, layout.left], self.products * z[:, layout.right]
        value = self.constant + (self.linear * z).sum(1) + (left * z[:, layout.right]).sum(1)
        slopes, hessian = np.zeros_like(arguments), [self.products, self.products]
        moves = self.factors * self.spans[:, layout.holders] != 0
        for (function, terms, _, places), relaxed in layout.groups:
            if relaxed:
                function = SmoothEnvelope.within(function, self.lines[:, places[0]])
            given, weights = [arguments[:, each] for each in places], self.weights[:, terms]
            value = value + (weights * function.values(*given)).sum(1)
            for at, slope in zip(places, function.gradient(*given), strict=True):
                slopes[:, at] = weights * slope
            for i, row in zip(places, function.hessian(*given), strict=True):
                for j, second in zip(places, row, strict=True):
                    second = weights * second * self.factors[:, i] * self.factors[:, j]
                    hessian.append(np.where(moves[:, i] & moves[:, j], second, 0.0))
        places = np.concatenate([layout.left, layout.right, layout.holders])
        parts = np.hstack([right, left, np.where(moves, slopes * self.factors, 0.0)])
        gradient = self.linear + summed(places, parts, layout.size)
        return Derivatives(value, gradient, np.hstack(hessian), slopes)

    def residuals(self, z: Floats) -> tuple[Floats, Floats]:
        """How far each equation is from 0, and the size of what it sums."""
        layout, parts = self.layout, self.entries * z[:, self.layout.columns]
        sizes = np.abs(self.shifts) + layout.by_row(np.abs(parts))
        return self.shifts + layout.by_row(parts), sizes

    def completed(self, z: Floats, multipliers: Floats, player: Flags) -> tuple[Floats, Floats]:
        """With the sums that a player's variables give, and what missing a row gains that player.

        That is infinite for more than a miss by rounding.
        """
        z, layout, sums = z.copy(), self.layout, self.layout.sums
        exact = np.clip(z[:, sums] + self.residuals(z)[0], self.lower[:, sums], self.upper[:, sums])
        z[:, sums] = np.where(player[sums], exact, z[:, sums])
        residuals, sizes = self.residuals(z)
        reach = layout.by_row(np.abs(self.entries) * self.spans[:, layout.columns])
        close = np.abs(residuals) <= 1e-12 * sizes + _ROUNDING * reach
        gains = np.where(close, np.abs(multipliers * residuals), np.inf)
        return z, gains[:, player[sums]].sum(1)

    def most_gain(self, z: Floats, gradient: Floats, multipliers: Floats, player: Flags) -> Floats:
        """The most that one player gains on a tangent plane at z, by any feasible move.

        It holds for any multipliers: what they leave of the gradient is maximised over the bounds.
        """
        layout, (residuals, sizes) = self.layout, self.residuals(z)
        charges = self.entries * multipliers[:, layout.rows]
        rates = layout.signs * gradient - layout.by_column(charges)
        error = _ROUNDING * (np.abs(gradient) + layout.by_column(np.abs(charges)))
        gains = np.maximum((rates + error) * (self.upper - z), (rates - error) * (self.lower - z))
        slack = _ROUNDING * np.abs(multipliers) * sizes - multipliers * residuals
        return np.asarray(gains[:, player].sum(1) + slack[:, player[layout.sums]].sum(1))

    def excesses(self, z: Floats) -> Floats:
        """How far each envelope lies above its curve, in the payoff, by argument.

        A second argument counts as no less than a tenth of its most, as the adversary may raise it.
        """
        arguments, excesses = self.arguments(z), np.zeros_like(self.factors)
        most = np.maximum(self.arguments(self.lower), self.arguments(self.upper))
        for (function, terms, _, places), relaxed in self.layout.groups:
            if relaxed:
                first, *others = places
                given = [arguments[:, first], *(arguments[:, v] + most[:, v] / 10 for v in others)]
                above = SmoothEnvelope.within(function, self.lines[:, first]).values(*given)
                excesses[:, first] = self.weights[:, terms] * (above - function.values(*given))
        return excesses


def _blocks(form: StandardForm) -> tuple[Sparse, ...]:
    attacked = _NONE if form.attack_arguments is None else form.attack_arguments
    return form.user.matrix, form.adversary.matrix, form.arguments, attacked


def _numbers(form: StandardForm) -> tuple[Floats, ...]:
    user, adversary, (low, high) = form.user, form.adversary, np.reshape(form.ranges, (-1, 2)).T
    return (
        np.concatenate([user.lower, adversary.lower]),
        np.concatenate([user.upper, adversary.upper]),
        np.concatenate([user.row_lower, adversary.row_lower, low]),
        np.concatenate([user.row_upper, adversary.row_upper, high]),
        np.concatenate([each.values for each in _blocks(form)]),
        form.offsets,
        np.array([each.weight for each in form.terms]),
    )
