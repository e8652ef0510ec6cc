"""A declared stage, whose numbers are the game itself."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import product

from flint import arb

from privgame.models.maxmin.declared import DeclaredStage
from privgame.models.maxmin.form import StandardForm
from privgame.models.maxmin.results import mean_release
from privgame.validation.proof.arguments import ADVERSARY, NOBODY, USER, Argument, ExactTerm
from privgame.validation.proof.bilinear import ExactBilinear
from privgame.validation.proof.findings import FileClaim
from privgame.validation.proof.forms import ExactForm
from privgame.validation.proof.intervals import ONE, ZERO, Vector, exact, largest, total
from privgame.validation.proof.plays import DisprovedError, Judged, Play
from privgame.validation.proof.sets import NEARNESS, ExactRow, ExactSet
from privgame.validation.proof.terms import rule_of

_ROUNDING = 2.0**-52


class ExactDeclared:
    """Making one checks that each term is defined for all actions."""

    def __init__(self, stage: DeclaredStage) -> None:
        given, self.mixed = stage.form, stage.mixed
        assert not given.robust_rows  # Neither `declare` nor a file can make any.
        user, adversary = ExactSet.of(given.user), ExactSet.of(given.adversary)
        terms: list[ExactTerm] = []
        for name, weight, curve in given.terms:
            rule, first = rule_of(curve.saved()), terms[-1].places.stop if terms else 0
            terms.append(ExactTerm(name, weight, rule, range(first, first + len(rule.floors))))
        arguments = _arguments(given, user, adversary)
        for fault in (fault for term in terms for fault in term.faults(arguments)):
            raise DisprovedError(FileClaim.TERMS, fault)
        base, *priced = map(ExactBilinear.of, (given.base, *given.priced))
        self.form = ExactForm(user, adversary, terms, arguments, base, priced)

    def judge(self, play: Play, prices: Sequence[arb]) -> Judged:
        """Both players' actions are first moved into their sets exactly."""
        guess = play.attack.tolist()
        answer = self.form.adversary.near(guess)
        if loosened := answer is None:
            self.form = replace(self.form, adversary=self.form.adversary.widened(guess))
            answer = self.form.adversary.near(guess)
        form, chances = self.form, play.chances(self.mixed)
        if answer is None:
            fault = f"the adversary's action is infeasible: {form.adversary.complaint(guess)}"
            raise DisprovedError(FileClaim.ATTACKS, fault)
        stated = [exact(draw.release) for draw in play.draws]
        moved = [self._allowed(draw.release.tolist()) for draw in play.draws]
        allowed, loosened = [point for point, _ in moved], loosened or any(was for _, was in moved)
        payoff, tree, reply = form.at(prices), play.evidence.tree, play.evidence.reply
        bounds = [
            form.least(payoff, list(zip(chances, points, strict=True)), reply, guess)
            for points in ([stated] if allowed == stated else [stated, allowed])
        ]
        earned = missed = None
        if bounds[0] is not None and bounds[-1] is not None:
            earned = bounds[0].min(bounds[-1])
            missed = None if self.mixed else form.earned(payoff, stated[0], answer) - bounds[0]
        fixed = answer if self.mixed else None
        most, attacks = (None, []) if tree is None else form.most(payoff, tree, fixed)
        return Judged(earned, most, missed, allowed, attacks, loosened)

    def sizes(self, play: Play, payoff: ExactBilinear) -> Iterator[tuple[float, float]]:
        """How large each part of the payoff is near a play, and at it. Far actions do not count."""
        form, point, attack = self.form, mean_release(play.draws).tolist(), play.attack.tolist()
        x, y = _reaches(form.user, point), _reaches(form.adversary, attack)
        parts = [(a, x[i], point[i]) for i, a in payoff.x]
        parts += [(a, y[j], attack[j]) for j, a in payoff.y]
        parts += [(a, x[i] * y[j], point[i] * attack[j]) for i, j, a in payoff.xy]
        yield from ((abs(float(a) * reach), abs(float(a) * used)) for a, reach, used in parts)
        here, beside, actions = [], [], (exact(point), exact(attack))
        for each in form.arguments:
            action, reaches = (actions[1], y) if each.owner == ADVERSARY else (actions[0], x)
            here.append(u := each.at(action))
            step = total(abs(a) * reaches[at] for at, a in each.row.terms).min(each.high - each.low)
            beside.append(u + (step if 2 * u < each.low + each.high else -step) / 8)
        for term in form.terms:
            choices = product(*((here[at], beside[at]) for at in term.places))
            sizes = [abs(term.weight * float(term.rule.at(*each))) for each in choices]
            sizes = [each if each < math.inf else 0.0 for each in sizes]
            yield max(sizes), sizes[0]

    def chance_errors(self, judged: Judged) -> tuple[arb, arb]:
        """How far the negative chances sum below 0, and all the chances above 1."""
        errors = [
            (on_boxes if on_boxes <= _ROUNDING else self._most(excess, judged)).max(ZERO)
            for excess, on_boxes in self._excesses
        ]
        return total(errors[:-1]), errors[-1]

    def most_expected(self, judged: Judged, numbers: Vector) -> arb:
        """The most that the chances of the moves, times these numbers, sum to."""
        return self._most(ExactBilinear.total(self.form.priced, numbers), judged)

    def _most(self, function: ExactBilinear, judged: Judged) -> arb:
        """Over the pairs of actions that the two bounds rest on."""
        user, adversary = self.form.user, self.form.adversary
        facing = (function.facing(x, len(adversary.names)) for x in judged.points)
        against = (function.against(y, len(user.names)) for y in judged.attacks)
        return largest(
            [constant + adversary.most(gains) for constant, gains in facing]
            + [constant + user.most(gains) for constant, gains in against]
        )

    @cached_property
    def _excesses(self) -> list[tuple[ExactBilinear, arb]]:
        """What must not be above 0, with the most that the variables' bounds let each be."""
        form = self.form
        excesses = [ExactBilinear.total([chance], [-ONE]) for chance in form.priced]
        parts = [ExactBilinear(-ONE, [], [], []), *form.priced]
        excesses.append(ExactBilinear.total(parts, [ONE] * len(parts)))
        return [(each, each.most_on_boxes(form.user, form.adversary)) for each in excesses]

    def _allowed(self, point: list[float]) -> tuple[Vector, bool]:
        """An allowed action beside this one, and whether the rows had to be loosened for it."""
        user = self.form.user
        if (moved := user.near(point)) is not None:
            return moved, False
        if (moved := user.widened(point).near(point)) is None:
            fault = f"the user's action is infeasible: {user.complaint(point)}"
            raise DisprovedError(FileClaim.ACTIONS, fault)
        return moved, True


def _arguments(form: StandardForm, user: ExactSet, adversary: ExactSet) -> list[Argument]:
    """A range that the form states only tells us to find that one over the rows."""
    of_user, found = form.arguments.by_row(), []
    attacked = form.attack_arguments
    of_adversary = [[]] * len(of_user) if attacked is None else attacked.by_row()
    stated = {at: ends for at, *ends in form.implied_ranges}
    for at, (x, y, offset) in enumerate(
        zip(of_user, of_adversary, exact(form.offsets), strict=True)
    ):
        if x and y:
            raise DisprovedError(FileClaim.TERMS, "an argument holds both players' variables")
        region, row = adversary if y else user, ExactRow("", [(i, arb(a)) for i, a in x or y])
        argument = Argument(USER if x else ADVERSARY if y else NOBODY, row, offset)
        argument = argument.on_box(region.lower, region.upper)
        if at in stated:
            argument, (low, high) = argument.on_rows(region), stated[at]
            slack = NEARNESS * (abs(argument.low) + abs(argument.high) + abs(offset))
            if not (low - slack <= argument.low and argument.high <= high + slack):
                ends = f"{float(argument.low):.6g} to {float(argument.high):.6g}"
                fault = (
                    f"argument {at} is stated to lie in [{low:g}, {high:g}], and goes from {ends}"
                )
                raise DisprovedError(FileClaim.TERMS, fault)
        found.append(argument)
    return found


def _reaches(region: ExactSet, action: list[float]) -> list[float]:
    """How far each variable moves: its range, but no more than the action's largest entry, or 1."""
    most = max([1.0, *map(abs, action)])
    return [min(high - low, most) for low, high in zip(region.lower, region.upper, strict=True)]
