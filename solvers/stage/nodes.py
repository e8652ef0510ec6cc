"""A node of the search: a range for each curve's argument, and bounds on the integers.

Where a relaxation's point lies under tangents more are added around it. Where it lies under a
chord, the range is split there. Both make the envelope exact at that point (Udell and Boyd,
Maximizing a Sum of Sigmoids).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from privgame.formulations.maxmin.envelope import Envelope
from privgame.formulations.maxmin.linear import Box
from privgame.models.checks import Floats
from privgame.models.maxmin.certificate import Multipliers, Split
from privgame.models.maxmin.form import Bilinear, Range, StandardForm

MOST_REFINEMENTS = 60  # of one node, after which only noise is left
_MOST_HALVED = 3
_WHOLE = 1e-9
_ROUNDING = 2e-15
_WORTH_NARROWING = 0.7


class Excess(NamedTuple):
    """How far the envelopes lay above the curves at a relaxation's point."""

    under_tangents: float
    under_chord: float
    """At the one chord where it was most, which `split` divides."""
    split: Split | None


@dataclass(eq=False, slots=True)
class Node:
    """`box` is None unless we branch on the integers ourselves. An envelope has `lines` lines."""

    form: StandardForm
    lines: int
    envelopes: tuple[Envelope, ...]
    box: Box | None
    bound: float = math.inf
    multipliers: Multipliers | None = None
    """The reason for `bound`. They may be inherited, being valid on any part."""
    hint: Floats | None = None
    """The attack that last gave the least decomposed bound."""
    refinements: int = 0
    last_point: Floats | None = None
    """Where tangents were last added."""
    split: Split | None = None
    children: tuple["Node", ...] = ()

    @classmethod
    def root(cls, form: StandardForm, lines: int, branching: bool) -> "Node":
        pairs, user = zip(form.s_curves, form.ranges, strict=True), form.user
        envelopes = tuple(Envelope.over(term.curve, *ends, lines) for term, ends in pairs)
        box = (user.lower[user.integer], user.upper[user.integer]) if branching else None
        return cls(form, lines, envelopes, box if box and len(box[0]) else None)

    @property
    def ranges(self) -> list[Range]:
        return [(each.low, each.high) for each in self.envelopes]

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        """Of all the user's variables."""
        user = self.form.user
        if self.box is None:
            return user.lower, user.upper
        lower, upper = user.lower.copy(), user.upper.copy()
        lower[user.integer], upper[user.integer] = self.box
        return lower, upper

    def lagrangian(self, payoff: Bilinear, given: Multipliers) -> tuple[float, Floats]:
        """The bound that `certificate` describes, less the curves' part; and each variable's gain.

        It is computed from the form itself. So it holds whatever a back end's tolerances were, and
        even if its program was built wrongly. The attacks must be feasible, and the rows `usable`.
        """
        form, user, (lower, upper) = self.form, self.form.user, self.bounds
        parts, gains = (given.slopes * form.offsets).tolist(), form.arguments.left(given.slopes)
        if len(given.rows):
            sides, used = np.where(given.rows > 0, user.row_upper, user.row_lower), given.rows != 0
            parts += (given.rows[used] * sides[used]).tolist()
            gains -= user.matrix.left(given.rows)
        assert given.attack is not None  # A ray shows infeasibility, and bounds no payoff.
        constant, against = payoff.against(given.attack)
        parts.append(constant)
        gains += against
        for row, (weight, attack) in zip(form.robust_rows, given.robust, strict=True):
            constant, against = row.slack.against(attack)
            parts.append(weight * constant)
            gains += weight * against
        parts += np.maximum(gains * lower, gains * upper).tolist()
        return sum(parts) + _ROUNDING * sum(map(abs, parts)), gains

    def most_of_curves(self, slopes: Floats) -> float:
        """That part: the sum of the maxima of w·σ(u) − λ·u, each at an end or at the one peak."""
        total, terms = 0.0, zip(self.form.s_curves, slopes.tolist(), self.ranges, strict=True)
        for (_, weight, curve), slope, (low, high) in terms:
            rate = slope / weight
            peak = min(max(curve.peak(rate), low), high)
            most = max(curve.at(u) - rate * u for u in (low, peak, high))
            total += weight * most + _ROUNDING * abs(slope) * max(-low, high)
        return total

    def add_tangents(self, point: Floats, slopes: Floats | None, shortfall: float) -> Excess:
        """Around the relaxation's `point`, wherever they take a part of the `shortfall` away."""
        terms, envelopes = self.form.s_curves, list(self.envelopes)
        under_tangents, widest, chord = 0.0, 0.0, None
        for at, found in enumerate(self.form.arguments_at(point)):
            (_, weight, curve), envelope = terms[at], envelopes[at]
            argument = min(max(found, envelope.low), envelope.high)
            excess = weight * (envelope.at(argument) - curve.at(argument))
            if excess <= max(1e-14 * weight, 1e-3 * shortfall / len(terms)):
                continue
            if envelope.has_tangents_around(argument):
                slope = None if slopes is None else float(slopes[at]) / weight
                refine = envelope.closer if len(terms) == 1 else envelope.graded
                envelopes[at] = refine(curve, argument, slope, self.lines)
                under_tangents += excess
            elif excess > widest and envelope.low < argument < envelope.high:
                widest, chord = excess, Split(False, at, argument)
        self.envelopes = tuple(envelopes)
        return Excess(under_tangents, widest, chord)

    def successors(
        self, point: Floats, excess: Excess, shortfall: float, gap: float
    ) -> tuple["Node", ...]:
        """What to search next, when the relaxation's `point` leaves the bound `shortfall` high."""
        under_tangents, under_chord, chord = excess
        fraction = self._fractional(point, _WHOLE)
        if fraction is not None and max(under_chord, under_tangents) < shortfall / 2 + gap:
            return self.branched(fraction)
        if chord is not None and under_chord > under_tangents / 2:
            return self.branched(chord)
        if under_tangents and (between := self._between_rivals(point)) is not None:
            return self.branched(between)
        if under_tangents and self.refinements < MOST_REFINEMENTS:
            self.refinements, self.last_point = self.refinements + 1, point
            return (self,)
        # Beside a big M, even a hair from a whole number can be worth much.
        if (fraction := self._fractional(point, 0.0)) is not None:
            return self.branched(fraction)
        # What is left of the gap is the back end's tolerance, which only a steep line's shorter
        # range can reduce. With many curves that would take too many nodes.
        for at, each in enumerate(self.envelopes if len(self.envelopes) <= _MOST_HALVED else ()):
            if each.largest_rise > 2:
                return self.branched(Split(False, at, (each.low + each.high) / 2))
        return ()

    def narrow(self, lows: Floats, highs: Floats) -> bool:
        """Take each of these ranges that is worth new lines, and say whether any was."""
        before = self.envelopes
        self.envelopes = tuple(
            Envelope.over(curve, low, high, self.lines)
            if old.low < curve.inflection and high - low < _WORTH_NARROWING * (old.high - old.low)
            else old
            for (_, _, curve), old, low, high in zip(
                self.form.s_curves, before, lows.tolist(), highs.tolist(), strict=True
            )
        )
        return before != self.envelopes

    def near(self, arguments: Floats) -> list[Envelope]:
        """Lines along the curves at these arguments, for finding an incumbent and no bound."""
        curve = self.form.s_curves[0].curve
        return [
            Envelope.over(curve, max(low, curve.inflection), high, self.lines)
            if at > curve.inflection
            else Envelope.line(low, max(low, min(high, curve.inflection)), curve.slope_at(at))
            for at, (low, high) in zip(arguments.tolist(), self.ranges, strict=True)
        ]

    def gains_from(self, split: Split, shortfall: float) -> bool:
        """Whether this curve's envelope is loose enough there to be its share of the `shortfall`.

        Without that, a range that is already narrow can be sliced for ever.
        """
        (_, weight, curve), envelope = self.form.s_curves[split.which], self.envelopes[split.which]
        margin = 0.01 * (envelope.high - envelope.low)
        if not envelope.low + margin < split.at < envelope.high - margin:
            return False
        excess = weight * (envelope.at(split.at) - curve.at(split.at))
        return excess >= shortfall / len(self.envelopes)

    def branched(self, split: Split) -> tuple["Node", ...]:
        fresh, at = replace(self, refinements=0, last_point=None), split.which
        if split.integer:
            assert self.box is not None
            (lower, upper), chosen = self.box, np.flatnonzero(self.form.user.integer) == at
            below, above = np.where(chosen, split.at, upper), np.where(chosen, split.at + 1, lower)
            self.children = (replace(fresh, box=(lower, below)), replace(fresh, box=(above, upper)))
        else:
            curve, old = self.form.s_curves[at].curve, self.envelopes[at]
            before, after = self.envelopes[:at], self.envelopes[at + 1 :]
            self.children = tuple(
                replace(fresh, envelopes=(*before, Envelope.over(curve, *ends, self.lines), *after))
                for ends in ((old.low, split.at), (split.at, old.high))
            )
        self.split = split
        return self.children

    def in_order(self) -> Iterator[Split | Multipliers | None]:
        """The tree below, as a certificate lists it."""
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node.split or node.multipliers
            waiting += reversed(node.children)

    def _between_rivals(self, point: Floats) -> Split | None:
        """A MIP solver can swing between two nearly tied choices of the integers.

        The tangents around each then push out those around the other, so they get a node each.
        """
        integer, last = self.form.user.integer, self.last_point
        if self.box is not None or last is None or self.refinements < 2:
            return None
        if np.abs(point - last)[integer].max(initial=0.0) < 0.5:
            return None
        now, before = (np.array(self.form.arguments_at(each)) for each in (point, last))
        at = int(np.abs(now - before).argmax())
        middle, (low, high) = float(now[at] + before[at]) / 2, self.ranges[at]
        return Split(False, at, middle) if low < middle < high else None

    def _fractional(self, point: Floats, tolerance: float) -> Split | None:
        if self.box is None:
            return None
        integers = np.flatnonzero(self.form.user.integer)
        values = np.clip(point[integers], *self.box)
        distances = np.abs(values - np.rint(values))
        at = int(distances.argmax())
        split = Split(True, int(integers[at]), math.floor(values[at]))
        return split if distances[at] > tolerance else None
