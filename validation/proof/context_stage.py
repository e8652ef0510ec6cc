"""The context game's stage, rebuilt from its settings alone.

This repeats models/context/compiler.py on purpose, so that it cannot share that file's mistakes.
The two agree only on how the variables and the rows are numbered.
"""

import math
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, pairwise, repeat

from flint import arb

from privgame.models.checks import Floats
from privgame.models.context.restrictions import OwnRows
from privgame.models.context.stage import Stage
from privgame.models.maxmin.certificate import Tree
from privgame.validation.proof.arguments import USER, Argument, ExactTerm
from privgame.validation.proof.bilinear import ExactBilinear
from privgame.validation.proof.curves import Free, sigmoid
from privgame.validation.proof.findings import AGREEMENT, FileClaim
from privgame.validation.proof.forms import ExactForm
from privgame.validation.proof.intervals import (
    ONE,
    ZERO,
    Vector,
    above,
    dot,
    exact,
    largest,
    normalised,
    total,
)
from privgame.validation.proof.plays import DisprovedError, Judged, Play
from privgame.validation.proof.sets import ExactRow, ExactSet
from privgame.validation.proof.terms import Single

Line = tuple[arb, arb]
# A stretch of accuracies, with the slope and intercept of a line that the leak is not below.
Piece = tuple[arb, arb, arb, arb]

# A setting that is not named here is refused, so that a new one cannot be ignored.
_CONVEX = {"mixed", "attack_costs", "at_least", "at_most", "min_accuracy", "max_leak"}
_KNOWN = _CONVEX | {"levels", "release_costs", "leak_weights", "attack_fees", "constraints"}


def refuse_unknown(settings: Iterable[str]) -> None:
    for name in sorted({*settings} - _KNOWN):
        raise DisprovedError(
            FileClaim.FIGURES,
            "the quality curve is Python code, which interval arithmetic cannot follow"
            if name == "quality"
            else f"a proof does not cover the setting {name}",
        )


class ExactStage:
    """A stage's stored numbers taken as exact, with the weights scaled to sum to exactly 1."""

    def __init__(self, stage: Stage) -> None:
        refuse_unknown(stage.extensions)
        self.stage, count = stage, len(stage.weights)
        self.curve = sigmoid(stage.steepness, stage.threshold)
        self._weights = normalised(stage.weights)
        self._least, self._most = _listed(stage.at_least, count), _listed(stage.at_most, count, 1)
        self._levels: dict[int, list[float]] = {}
        for at, given in enumerate(stage.levels or ()):
            if given is not None:
                levels = [
                    v for v in sorted(given.tolist()) if self._least[at] <= v <= self._most[at]
                ]
                self._levels[at], self._least[at], self._most[at] = levels, levels[0], levels[-1]
        costs = [(at, arb(c)) for at, c in enumerate(_listed(stage.attack_costs, count, 1)) if c]
        power = ExactRow("power", costs, upper=stage.power)
        self.adversary = _unit_box(stage.sensors, [power])
        self._outlays = exact(_listed(stage.release_costs, count))
        self._fees = exact(_listed(stage.attack_fees, count))
        self._exposures = self._weights
        if stage.leak_weights is not None:
            # A leak is a probability, which rounding may have left a hair above 1.
            self._exposures = exact(stage.leak_weights)
            scale = self._most_leak(self._most).max(ONE).upper()
            self._exposures = [each / scale for each in self._exposures]
        # In a statement, a stage's constraints are one set of rows.
        self.own = None
        if stage.constraints:
            (rows,) = stage.constraints
            assert isinstance(rows, OwnRows)
            self.own = ExactSet.of(rows.polytope)
        self._pieces: dict[bytes, list[Piece]] = {}
        self._bounds: dict[tuple[int, bytes], tuple[arb, arb]] = {}

    def judge(self, play: Play, price: arb, stated_price: float) -> Judged:
        """The attack may answer at either price: a learner's differ. Below 0, none is made."""
        draws, attack, (tree, _, attacks, witnesses) = play
        chances, mixed, price = play.chances(self.stage.mixed), self.stage.mixed, price.max(ZERO)
        for (_, release), witness in zip(draws, chain(witnesses, repeat(None)), strict=False):
            if fault := self._release_fault(release):
                raise DisprovedError(FileClaim.ACTIONS, f"the release is infeasible: {fault}")
            if self.own and (fault := self._own_fault(self.own, release, witness)):
                fault = f"the release breaks the constraints: {fault}"
                raise DisprovedError(FileClaim.ACTIONS, fault)
        answer = self._checked(attack, "the attack")
        # The play must earn the value both as it is stated, and once it is within its limits.
        stated = [draw.release.tolist() for draw in draws]
        allowed = [self._nearest(draw.release) for draw in draws]
        versions = [stated] if allowed == stated else [stated, allowed]
        plays = [self._unattacked(chances, each) for each in versions]
        earned = -largest(self.adversary.most(self._gains(x, price)) - gross for gross, x in plays)
        most = missed = None
        if tree is not None:
            most = self._most_by_tree(tree, price, answer if mixed else None, attack)
        elif self._convex and (attacks := attack[None] if mixed else attacks) is not None:
            most = self._most_under(attacks, price)
        for each in () if mixed else (arb(max(stated_price, 0.0)), price):
            gains = self._gains(plays[0][1], each)
            here = self.adversary.most(gains) - dot(gains, exact(attack))
            if (missed := here if missed is None else missed.min(here)) <= AGREEMENT:
                break
        return Judged(earned, most, missed)

    @cached_property
    def _convex(self) -> bool:
        """Whether attacks alone bound it tightly, at every price."""
        capped_mixture = self.stage.mixed and self.stage.max_leak is not None
        others = set(self.stage.extensions) - _CONVEX - {"levels"}
        return not (others or self._levels or capped_mixture)

    def _nearest(self, release: Floats) -> list[float]:
        """A release put within its limits, and on its nearest levels."""
        limits = zip(release.tolist(), self._least, self._most, strict=True)
        values = [min(max(x, least), most) for x, least, most in limits]
        for at, levels in self._levels.items():
            values[at] = min((abs(level - values[at]), level) for level in levels)[1]
        return values

    def _checked(self, attack: Floats, name: str) -> Vector:
        """An attack, moved into the adversary's set exactly."""
        if not (attack.min() >= 0 and attack.max() <= 1):
            raise DisprovedError(FileClaim.ATTACKS, f"{name} has an entry outside [0, 1]")
        if (made := self.adversary.near(attack.tolist())) is None:
            spent = f"{self.stage.costs @ attack:.8g} of the power {self.stage.power:g}"
            raise DisprovedError(FileClaim.ATTACKS, f"{name} spends {spent}")
        return made

    def _release_fault(self, release: Floats) -> str | None:
        """The first restriction that a release misses by more than `AGREEMENT`."""
        stage, values = self.stage, self._nearest(release)
        for name, given, value in zip(stage.sensors, release.tolist(), values, strict=True):
            if not abs(given - value) <= AGREEMENT:
                return f"{name} is {given:.10g}, and the nearest that is allowed is {value:g}"
        accuracy = dot(self._weights, exact(values))
        if stage.min_accuracy and not accuracy + AGREEMENT >= stage.min_accuracy:
            return f"its accuracy is {float(accuracy):.10g}, below {stage.min_accuracy:g}"
        if stage.max_leak is not None:
            leak = self._most_leak(values)
            if not leak - AGREEMENT <= stage.max_leak:
                return f"its leak is {float(leak):.10g}, above max_leak {stage.max_leak:g}"
        return None

    def _own_fault(self, own: ExactSet, release: Floats, witness: Floats | None) -> str | None:
        """Why no values of the user's own variables, with the witness's integers, meet the rows."""
        values = self._nearest(release)
        point = [*values, float(dot(self._weights, exact(values))), above(self._most_leak(values))]
        stated = len(point)
        point += [0.0] * (len(own.names) - stated) if witness is None else witness.tolist()
        if len(point) != len(own.names):
            return "its witness does not give each of their own variables"
        if own.near(point, stated) is None and own.widened(point).near(point, stated) is None:
            return own.complaint(point)
        return None

    def _most_leak(self, release: list[float]) -> arb:
        return self.adversary.most([e * x for e, x in zip(self._exposures, release, strict=True)])

    def _unattacked(self, chances: Vector, drawn: list[list[float]]) -> tuple[arb, Vector]:
        """A play's payoff under no attack, and its mean release."""
        releases = list(map(exact, drawn))
        quality = dot(chances, [self.curve.at(dot(self._weights, x)) for x in releases])
        mean = [dot(chances, column) for column in zip(*releases, strict=True)]
        return quality - dot(self._outlays, mean), mean

    def _gains(self, release: Vector, price: arb) -> Vector:
        """What a full attack on each sensor takes from the user."""
        parts = zip(release, self._exposures, self._fees, strict=True)
        return [price * exposure * x - fee for x, exposure, fee in parts]

    def _most_under(self, attacks: Floats, price: arb) -> arb:
        """An upper bound on a convex stage's value, from leak ≥ y·z for each attack y."""
        if (key := attacks.tobytes()) not in self._pieces:
            self._pieces[key] = self._cover(attacks)
        return largest(
            self.curve.most(ONE, Free(price * slope, left, right)) - price * intercept
            for left, right, slope, intercept in self._pieces[key]
        )

    def _most_by_tree(self, tree: Tree, price: arb, fixed: Vector | None, attack: Floats) -> arb:
        """An upper bound on any stage's value. In a mixed one, the `fixed` attack must give it.

        States share trees. A leak is at most 1, so the value rises no faster than the price falls.
        """
        if (key := (id(tree), attack.tobytes() * self.stage.mixed)) not in self._bounds:
            self._bounds[key] = price, self.form.most(self.form.at([price]), tree, fixed)[0]
        known, most = self._bounds[key]
        return most + (known - price).max(ZERO)

    @cached_property
    def form(self) -> ExactForm:
        """The releases, each sensor's steps between levels, and then all that constraints use."""
        stage, count = self.stage, len(self._weights)
        lower, upper, rows = list(self._least), list(self._most), []
        for sensor, levels in self._levels.items():
            steps = range(len(lower), len(lower) + len(levels) - 1)
            lower, upper = lower + [0.0] * len(steps), upper + [1.0] * len(steps)
            falls = zip(steps, (arb(low) - high for low, high in pairwise(levels)), strict=True)
            rows.append(ExactRow("level", [(sensor, ONE), *falls], levels[0], levels[0]))
            rows += [ExactRow("order", [(b, ONE), (a, -ONE)], upper=0) for a, b in pairwise(steps)]
        integer = [at >= count for at in range(len(lower))]
        accuracy = ExactRow("accuracy", list(enumerate(self._weights)))
        taken = [(at, at, -each) for at, each in enumerate(self._exposures)]
        if stage.min_accuracy is not None:
            rows.append(accuracy._replace(lower=stage.min_accuracy))
        robust = []
        if stage.max_leak is not None:
            robust.append(ExactBilinear(arb(stage.max_leak), [], [], taken))
        if (own := self.own) is not None:
            first = len(lower)
            lower += [0.0, 0.0, *own.lower[count + 2 :]]
            upper += [1.0, 1.0, *own.upper[count + 2 :]]
            integer += [False, False, *own.integer[count + 2 :]]
            rows.append(ExactRow("accuracy", [*accuracy.terms, (first, -ONE)], 0.0, 0.0))
            places = [*range(count), *range(first, len(lower))]
            rows += [r._replace(terms=[(places[at], a) for at, a in r.terms]) for r in own.rows]
            robust.append(ExactBilinear(ZERO, [(first + 1, ONE)], [], taken))
        outlays = [(at, -each) for at, each in enumerate(self._outlays)]
        return ExactForm(
            ExactSet([""] * len(lower), lower, upper, integer, rows),
            self.adversary,
            [ExactTerm("quality", 1.0, Single(self.curve), range(1))],
            [Argument(USER, accuracy, ZERO).on_box(lower, upper)],
            ExactBilinear(ZERO, outlays, list(enumerate(self._fees)), []),
            [ExactBilinear(ZERO, [], [], taken)],
            robust,
        )

    def _cover(self, attacks: Floats) -> list[Piece]:
        """Lines under the leak that together cover every feasible accuracy."""
        lines = [(ZERO, ZERO), *(line for attack in attacks for line in self._lines(attack))]
        low = dot(self._weights, exact(self._least)).max(arb(self.stage.min_accuracy or 0)).lower()
        high = dot(self._weights, exact(self._most))
        if self.stage.max_leak is not None:
            for slope, intercept in lines:
                if slope > 0:
                    high = high.min((self.stage.max_leak - intercept) / slope)
        high = high.upper().max(low)
        hull = _upper_hull(lines)
        corners = [arb(_crossing(*pair)).max(low).min(high).mid() for pair in pairwise(hull)]
        pieces = zip(pairwise([low, *corners, high]), hull, strict=True)
        kept = [(*ends, *line) for ends, line in pieces if not ends[0] >= ends[1]]
        return kept or [(low, high, *max(hull, key=lambda line: float(line[0] * low + line[1])))]

    def _lines(self, attack: Floats) -> list[Line]:
        """For any slope s, y·z = s·g + Σ (y_i − s)·z_i, and each term is least at an end of z_i."""
        made = self._checked(attack, "an attack in the certificate")
        terms = [
            (y, weight * least, weight * most)
            for y, weight, least, most in zip(
                made, self._weights, self._least, self._most, strict=True
            )
        ]
        return [
            (arb(s), total(((y - s) * least).min((y - s) * most) for y, least, most in terms))
            for s in sorted(set(attack.tolist()))
        ]


def _listed(given: Floats | None, count: int, absent: float = 0) -> list[float]:
    return [float(absent)] * count if given is None else list(given.tolist())


def _unit_box(names: tuple[str, ...], rows: list[ExactRow]) -> ExactSet:
    return ExactSet(names, [0.0] * len(names), [1.0] * len(names), [False] * len(names), rows)


def _upper_hull(lines: list[Line]) -> list[Line]:
    highest = {float(line[0]): line for line in sorted(lines, key=lambda v: tuple(map(float, v)))}
    hull: list[Line] = []
    for line in highest.values():
        while len(hull) > 1 and _crossing(hull[-2], line) <= _crossing(hull[-2], hull[-1]):
            hull.pop()
        hull.append(line)
    return hull


def _crossing(flatter: Line, steeper: Line) -> float:
    crossing = float((flatter[1] - steeper[1]) / (steeper[0] - flatter[0]))
    return 0.0 if math.isnan(crossing) else min(max(crossing, -1e300), 1e300)
