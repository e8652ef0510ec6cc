"""The context game's stage, rebuilt from its settings alone.

This repeats models/context/compiler.py on purpose, so that it cannot share that file's mistakes.
The two agree only on how the variables and the rows are numbered.
"""

from collections.abc import Iterator
from itertools import chain, pairwise, repeat
from typing import cast

import numpy as np
from flint import arb

from privgame.models.checks import Floats
from privgame.models.context.restrictions import OwnRows
from privgame.models.context.stage import Stage
from privgame.validation.proof.findings import AGREEMENT, DisprovedError, FileClaim
from privgame.validation.proof.forms import LAST, USER, Argument, ExactForm, Term
from privgame.validation.proof.games import ExactGame, Judged, Play
from privgame.validation.proof.intervals import (
    ONE,
    ZERO,
    Vector,
    above,
    dot,
    exact,
    largest,
    normalised,
)
from privgame.validation.proof.sets import ExactSet, Row, Terms, most_on
from privgame.validation.proof.simplex import clipped
from privgame.validation.proof.terms import Free, sigmoid

Line = tuple[float, arb]  # a slope and an intercept
_UNIT = (0.0, 1.0)
# A setting that is not named here is refused, so that a new one cannot be ignored.
_CONVEX = {"mixed", "attack_costs", "at_least", "at_most", "min_accuracy", "max_leak", "levels"}
_KNOWN = _CONVEX | {"release_costs", "leak_weights", "attack_fees", "constraints"}


class ContextStage(ExactGame):
    """A stage at its own price, after which the game ends."""

    def judged(self) -> Iterator[Judged]:
        stage = cast(Stage, self.policy.game.dynamics.stage(0))
        self.sizes.append(np.ones((1, 2)))  # The unit is the quality of a perfect service.
        exactly, play = ExactStage(stage), self.play(0, 0, stage.mixed)
        if stage.price < 0 and play.attack.any():  # It is judged at 0, where any attack would do.
            fault = "an attack is stated, and at a price below 0 none is made"
            raise DisprovedError(FileClaim.ATTACKS, fault)
        yield exactly.judge(play, arb(stage.price), stage.price)


class ExactStage:
    """A stage's stored numbers taken as exact, with the weights scaled to sum to exactly 1."""

    def __init__(self, stage: Stage, *custom_code: str) -> None:
        for name in {*stage.extensions, *custom_code} - _KNOWN:
            fault = f"a proof does not cover the setting {name}"
            if name == "quality":
                fault = "the quality curve is Python code, which interval arithmetic cannot follow"
            raise DisprovedError(FileClaim.FIGURES, fault)

        self.stage, self.curve = stage, sigmoid(stage.steepness, stage.threshold)
        lower, upper = self._listed(stage.at_least, 0.0), self._listed(stage.at_most, 1.0)
        self._box = list(zip(lower, upper, strict=True))
        self._levels: dict[int, list[float]] = {}
        for at, given in enumerate(stage.levels or ()):
            if given is not None:
                least, most = self._box[at]
                self._levels[at] = levels = sorted(v for v in given.tolist() if least <= v <= most)
                self._box[at] = levels[0], levels[-1]
        costs = self._nonzero(stage.attack_costs, 1.0)
        self._adversary = ExactSet([_UNIT] * len(self._box), [Row(costs, upper=stage.power)])
        self._weights = self._exposures = normalised(stage.weights)
        if stage.leak_weights is not None:
            # A leak is a probability, which rounding may have left a hair above 1.
            self._exposures = exact(stage.leak_weights)
            scale = self._most_leak([most for _, most in self._box]).max(ONE).upper()
            self._exposures = [each / scale for each in self._exposures]
        self._own = None
        if stage.constraints:
            (rows,) = stage.constraints  # In a statement they are one set of rows.
            self._own = ExactSet.of(cast(OwnRows, rows).polytope)
        # Whether attacks alone bound it tightly, at every price.
        capped_mixture = stage.mixed and stage.max_leak is not None
        self._convex = _CONVEX.issuperset(stage.extensions) and not (self._levels or capped_mixture)
        self.form = self._rebuilt()
        self._covers: dict[bytes, list[tuple[arb, arb, Line]]] = {}
        self._bounds: dict[tuple[int, bytes], tuple[arb, arb]] = {}

    def judge(self, play: Play, price: arb, stated_price: float) -> Judged:
        """The attack may answer at either price: a learner's differ. Below 0, none is made."""
        form, price, (tree, _, attacks, witnesses) = self.form, price.max(ZERO), play.evidence
        allowed = list(map(self._allowed, play.actions, chain(witnesses, repeat(np.empty(0)))))
        moved, attack = self._checked(play.attack, "the attack"), exact(play.attack)
        earned, most, missed, *_ = form.judge(form.at([price]), play, allowed, attack)
        if missed is not None and not missed <= AGREEMENT:
            as_stated = form.judge(form.at([arb(max(stated_price, 0))]), play, allowed, attack)
            missed = missed.min(cast(arb, as_stated.missed))
        if tree is not None:
            # States share trees. A leak is at most 1, so the value rises no faster than the price
            # falls. For a mixture, its own attack must give the bound.
            if (key := (id(tree), play.attack.tobytes() * play.mixed)) not in self._bounds:
                bound, _ = form.most(form.at([price]), tree, moved if play.mixed else None)
                self._bounds[key] = price, bound
            known, bound = self._bounds[key]
            most = bound + (known - price).max(ZERO)
        elif self._convex and (attacks := play.attack[None] if play.mixed else attacks) is not None:
            most = self._most_under(attacks, price)
        return Judged(earned, most, missed)

    def _allowed(self, stated: list[float], witness: Floats) -> Vector:
        """A release put within its limits and on its levels. It may miss each rule by `AGREEMENT`.

        Some values of the user's own variables, with the witness's integers, must meet their rows.
        """

        def infeasible(fault: str) -> DisprovedError:
            return DisprovedError(FileClaim.ACTIONS, f"the release is infeasible: {fault}")

        stage, release = self.stage, clipped(stated, self._box)
        for at, levels in self._levels.items():
            release[at] = min((abs(level - release[at]), level) for level in levels)[1]
        for name, given, x in zip(stage.sensors, stated, release, strict=True):
            if not abs(given - x) <= AGREEMENT:
                raise infeasible(
                    f"{name} is {given:.10g}, and the nearest that is allowed is {x:g}"
                )
        accuracy = dot(self._weights, exact(release))
        if stage.min_accuracy and not accuracy + AGREEMENT >= stage.min_accuracy:
            raise infeasible(
                f"its accuracy is {float(accuracy):.10g}, below {stage.min_accuracy:g}"
            )
        if stage.max_leak is None and self._own is None:
            return exact(release)
        leak = self._most_leak(release)
        if stage.max_leak is not None and not leak - AGREEMENT <= stage.max_leak:
            raise infeasible(f"its leak is {float(leak):.10g}, above max_leak {stage.max_leak:g}")
        if (own := self._own) is not None:
            known = [*release, float(accuracy), above(leak)]
            point = known + (witness.tolist() or [0.0] * (len(own) - len(known)))
            if len(point) != len(own):
                raise infeasible("its witness does not give each of the constraints' own variables")
            own.admit(point, FileClaim.ACTIONS, "the release breaks the constraints", len(known))
        return exact(release)

    def _checked(self, attack: Floats, name: str) -> Vector:
        """An attack, moved into the adversary's set exactly."""
        if not all(0 <= each <= 1 for each in attack.tolist()):
            raise DisprovedError(FileClaim.ATTACKS, f"{name} has an entry outside [0, 1]")
        if (made := self._adversary.near(attack.tolist())) is None:
            spent = f"{self.stage.costs @ attack:.8g} of the power {self.stage.power:g}"
            raise DisprovedError(FileClaim.ATTACKS, f"{name} spends {spent}")
        return made

    def _listed(self, given: Floats | None, absent: float) -> list[float]:
        return [absent] * len(self.stage.weights) if given is None else given.tolist()

    def _nonzero(self, given: Floats | None, absent: float) -> Terms:
        return [(at, arb(a)) for at, a in enumerate(self._listed(given, absent)) if a]

    def _most_leak(self, release: list[float]) -> arb:
        return self._adversary.most([e * x for e, x in zip(self._exposures, release, strict=True)])

    def _rebuilt(self) -> ExactForm:
        """The releases, each sensor's steps between levels, and then all that constraints use."""
        stage, count, box, rows = self.stage, len(self._box), list(self._box), []
        for sensor, levels in self._levels.items():
            steps = range(len(box), len(box) + len(levels) - 1)
            box += [_UNIT] * len(steps)
            falls = zip(steps, (arb(low) - high for low, high in pairwise(levels)), strict=True)
            rows.append(Row([(sensor, ONE), *falls], levels[0], levels[0]))
            rows += [Row([(later, ONE), (step, -ONE)], upper=0) for step, later in pairwise(steps)]
        integers, accuracy = set(range(count, len(box))), list(enumerate(self._weights))
        taken = {(at, at): -each for at, each in enumerate(self._exposures)}
        if stage.min_accuracy is not None:
            rows.append(Row(accuracy, lower=stage.min_accuracy))
        robust = [] if stage.max_leak is None else [taken | {(LAST, LAST): arb(stage.max_leak)}]
        if (own := self._own) is not None:
            places = [*range(count), *range(len(box), len(box) + len(own) - count)]
            box += [_UNIT, _UNIT, *own.box[count + 2 :]]
            integers |= {places[at] for at in own.integers}
            rows.append(Row([*accuracy, (places[count], -ONE)], 0.0, 0.0))
            rows += [r._replace(terms=[(places[at], a) for at, a in r.terms]) for r in own.rows]
            robust.append(taken | {(places[count + 1], LAST): ONE})
        base = {(at, LAST): -outlay for at, outlay in self._nonzero(stage.release_costs, 0.0)}
        base |= {(LAST, at): fee for at, fee in self._nonzero(stage.attack_fees, 0.0)}
        user, quality = ExactSet(box, rows, integers), Term(1.0, self.curve, range(1))
        argument = Argument(USER, accuracy, ZERO).on_box(box)
        return ExactForm(user, self._adversary, [quality], [argument], base, [taken], robust)

    def _most_under(self, attacks: Floats, price: arb) -> arb:
        """An upper bound on a convex stage's value, from leak ≥ y·z for each attack y."""
        if (key := attacks.tobytes()) not in self._covers:
            self._covers[key] = self._cover(attacks)
        return largest(
            self.curve.most(ONE, Free(price * slope, left, right)) - price * intercept
            for left, right, (slope, intercept) in self._covers[key]
        )

    def _cover(self, attacks: Floats) -> list[tuple[arb, arb, Line]]:
        """Stretches that cover every feasible accuracy, each with a line under the leak."""
        lines = [(0.0, ZERO), *chain.from_iterable(map(self._lines, attacks))]
        low, high = (dot(self._weights, exact(ends)) for ends in zip(*self._box, strict=True))
        for slope, intercept in lines:
            if slope > 0 and self.stage.max_leak is not None:
                high = high.min((self.stage.max_leak - intercept) / slope)
        low = low.max(arb(self.stage.min_accuracy or 0)).lower()
        high = high.upper().max(low)
        hull: list[Line] = []
        for line in dict(sorted(lines, key=lambda line: (line[0], float(line[1])))).items():
            while len(hull) > 1 and _crossing(hull[-2], line) <= _crossing(hull[-2], hull[-1]):
                hull.pop()
            hull.append(line)
        corners = [arb(_crossing(*pair)).max(low).min(high).mid() for pair in pairwise(hull)]
        pieces = zip([low, *corners], [*corners, high], hull, strict=True)
        kept = [(left, right, line) for left, right, line in pieces if not left >= right]
        return kept or [(low, high, max(hull, key=lambda line: float(line[0] * low + line[1])))]

    def _lines(self, attack: Floats) -> Iterator[Line]:
        """For any slope s, y·z = s·g + Σ (y_i − s)·z_i, and each term is least at an end of z_i."""
        made = self._checked(attack, "an attack in the certificate")
        for slope in set(attack.tolist()):
            falls = (weight * (slope - y) for weight, y in zip(self._weights, made, strict=True))
            yield slope, -most_on(enumerate(falls), self._box)


def _crossing(flatter: Line, steeper: Line) -> float:
    return min(max(float(flatter[1] - steeper[1]) / (steeper[0] - flatter[0]), -1e300), 1e300)
