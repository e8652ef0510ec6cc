"""A declared stage, whose numbers are the game itself."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import product
from typing import cast

import numpy as np
from flint import arb

from privgame.models.checks import Floats
from privgame.models.maxmin.declared import DeclaredStage
from privgame.models.maxmin.form import Bilinear, StandardForm
from privgame.validation.proof.findings import DisprovedError, FileClaim
from privgame.validation.proof.forms import (
    ADVERSARY,
    LAST,
    NOBODY,
    USER,
    Argument,
    ExactForm,
    Products,
    Term,
    combination,
)
from privgame.validation.proof.games import ExactGame, Judged, Play
from privgame.validation.proof.intervals import ONE, ZERO, Vector, exact, largest, total
from privgame.validation.proof.sets import NEARNESS, ExactSet
from privgame.validation.proof.terms import Pair, rule_of

_ROUNDING = 2.0**-52


class SingleStage(ExactGame):
    """A stage at its own prices, after which the game ends. Its constant has no size."""

    def judged(self) -> Iterator[Judged]:
        given = cast(DeclaredStage, self.policy.game.dynamics.stage(0))
        stage, prices = ExactDeclared(given), exact(given.prices)
        yield stage.judge(play := self.play(0, 0, given.mixed), prices)
        self.sizes.append(stage.sizes(play, stage.form.at(prices) | {(LAST, LAST): ZERO}))


class ExactDeclared:
    """A `State`. Making one checks that each term is defined for all actions."""

    def __init__(self, stage: DeclaredStage, successors: Iterable[int] = ()) -> None:
        given, self.mixed, self.successors = stage.form, stage.mixed, list(map(int, successors))
        assert not given.robust_rows  # Neither `declare` nor a file can make any.
        user, adversary = ExactSet.of(given.user), ExactSet.of(given.adversary)
        arguments = list(_arguments(given, user, adversary))
        terms = list(_terms(given, arguments))
        base, *priced = map(_products, (given.base, *given.priced))
        self.form = ExactForm(user, adversary, terms, arguments, base, priced)

    def judge(self, play: Play, prices: Vector) -> Judged:
        """Both players' actions are first moved into their sets exactly."""
        form, given, tree = self.form, self.form.adversary, play.evidence.tree
        fault = "the adversary's action is infeasible"
        answer, form.adversary = given.admit(play.attack.tolist(), FileClaim.ATTACKS, fault)
        fault = "the user's action is infeasible"
        moved = [form.user.admit(each, FileClaim.ACTIONS, fault) for each in play.actions]
        loosened = form.adversary is not given or any(used is not form.user for _, used in moved)
        payoff, self._points = form.at(prices), [point for point, _ in moved]
        fixed = answer if play.mixed else None
        most, self._attacks = (None, []) if tree is None else form.most(payoff, tree, fixed)
        return form.judge(payoff, play, self._points, answer)._replace(most=most, loosened=loosened)

    def sizes(self, play: Play, payoff: Products | None = None) -> Floats:
        """How large each part of the payoff is near a play, and at it. Far actions do not count."""
        point = [*(np.array(play.chances, float) @ play.actions).tolist(), 1.0]
        form, attack = self.form, [*play.attack.tolist(), 1.0]
        x, y = _reaches(form.user, point), _reaches(form.adversary, attack)
        sizes = [
            (float(a) * x[i] * y[j], float(a) * point[i] * attack[j])
            for (i, j), a in (payoff or form.base).items()
        ]
        here, beside = form.arguments_at(exact(point), exact(attack)), []
        for u, (owner, terms, _, low, high) in zip(here, form.arguments, strict=True):
            reaches = y if owner == ADVERSARY else x
            step = total(abs(a) * reaches[at] for at, a in terms).min(high - low)
            beside.append(u + (step if 2 * u < low + high else -step) / 8)
        for weight, rule, places, _ in form.terms:
            choices = product(*((here[at], beside[at]) for at in places))
            values = [abs(weight * float(rule.at(*each))) for each in choices]
            values = [each if each < np.inf else 0.0 for each in values]
            sizes.append((max(values), values[0]))
        return np.abs(sizes)

    def chance_errors(self) -> tuple[arb, arb]:
        *negative, over = (
            (on_boxes if on_boxes <= _ROUNDING else self._most(excess)).max(ZERO)
            for excess, on_boxes in self._excesses
        )
        return total(negative), over

    def most_expected(self, numbers: Vector) -> arb:
        return self._most(combination(self.form.priced, numbers))

    def _most(self, function: Products) -> arb:
        """Over the pairs of actions that the two bounds rest on."""
        facing = (self.form.facing(function, x) for x in self._points)
        against = (self.form.against(function, y) for y in self._attacks)
        return largest(
            [constant + self.form.adversary.most(gains) for constant, gains in facing]
            + [constant + self.form.user.most(gains) for constant, gains in against]
        )

    @cached_property
    def _excesses(self) -> list[tuple[Products, arb]]:
        """What must not be above 0, with the most that the variables' bounds let each be."""
        x, y = [*self.form.user.box, (1,)], [*self.form.adversary.box, (1,)]

        def on_boxes(function: Products) -> arb:
            corners = ([a * u * v for u in x[i] for v in y[j]] for (i, j), a in function.items())
            return total(map(largest, corners))

        excesses = [combination([chance], [-ONE]) for chance in self.form.priced]
        excesses.append(combination([{(LAST, LAST): ONE}, *excesses], [-ONE] * (len(excesses) + 1)))
        return [(each, on_boxes(each)) for each in excesses]


def claims_of(stages: Iterable[DeclaredStage]) -> set[FileClaim]:
    """A sigmoid is defined everywhere, so a file of sigmoids claims nothing about its terms."""
    kinds = {term.curve.kind for stage in stages for term in stage.form.terms}
    return {FileClaim.TERMS} if kinds - {"sigmoid"} else set()


def _products(part: Bilinear) -> Products:
    products = {(LAST, LAST): arb(part.constant)}
    products |= {(i, LAST): arb(a) for i, a in enumerate(part.x.tolist()) if a}
    products |= {(LAST, j): arb(a) for j, a in enumerate(part.y.tolist()) if a}
    for i, j, a in part.xy.entries():
        products[i, j] = products.get((i, j), ZERO) + a
    return products


def _arguments(form: StandardForm, user: ExactSet, adversary: ExactSet) -> Iterator[Argument]:
    """A range that the form states only tells us to find that one over the rows."""
    of_user, attacked = form.arguments.by_row(), form.attack_arguments
    of_adversary = [[]] * len(of_user) if attacked is None else attacked.by_row()
    stated = {at: ends for at, *ends in form.implied_ranges}
    for at, offset in enumerate(exact(form.offsets)):
        x, y = of_user[at], of_adversary[at]
        if x and y:
            raise DisprovedError(FileClaim.TERMS, "an argument holds both players' variables")
        region, terms = adversary if y else user, [(i, arb(a)) for i, a in x or y]
        u = Argument(USER if x else ADVERSARY if y else NOBODY, terms, offset).on_box(region.box)
        if at in stated:
            gains, (low, high) = [ZERO] * len(region), stated[at]
            for variable, a in terms:
                gains[variable] += a
            u = u.within(offset - region.most([-a for a in gains]), offset + region.most(gains))
            slack = NEARNESS * (abs(u.low) + abs(u.high) + abs(offset))
            if not (low - slack <= u.low and u.high <= high + slack):
                fault = f"argument {at} is stated to lie in [{low:g}, {high:g}], and goes from"
                ends = f"{float(u.low):.6g} to {float(u.high):.6g}"
                raise DisprovedError(FileClaim.TERMS, f"{fault} {ends}")
        yield u


def _terms(form: StandardForm, arguments: list[Argument]) -> Iterator[Term]:
    """Each must be defined for all actions, and have a curvature that the prover knows."""
    places = range(0)
    for name, weight, function in form.terms:
        rule = rule_of(**function.saved())
        places = range(places.stop, places.stop + len(rule.floors))
        own = [arguments[at] for at in places]
        for u, (floor, strict) in zip(own, rule.floors, strict=True):
            if not (u.low > floor if strict else u.low + u.rounding >= floor):
                fault = f"may be {float(u.low):.6g}, which is outside its domain"
                raise DisprovedError(FileClaim.TERMS, f"an argument of {name} {fault}")
        if isinstance(rule, Pair) and own[0].owner == own[1].owner != NOBODY:
            fault = "has no known curvature, as both of its arguments are one player's"
            raise DisprovedError(FileClaim.TERMS, f"{name} {fault}")
        if isinstance(rule, Pair) and not rule.at(own[0].low, own[1].low).is_finite():
            fault = "is undefined where both of its arguments are least"
            raise DisprovedError(FileClaim.TERMS, f"{name} {fault}")
        yield Term(weight, rule, places, function.kind == "weighted")


def _reaches(region: ExactSet, action: list[float]) -> list[float]:
    """How far each variable moves: its range, but no more than the action's largest entry, or 1."""
    most = max(map(abs, action))
    return [*(min(high - low, most) for low, high in region.box), 1.0]
