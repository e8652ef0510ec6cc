"""Standard forms that are made from a curved one: without its kinks, and for a mixture."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from privgame.models.checks import Floats, Integers
from privgame.models.maxmin.form import Bilinear, StandardForm, Term
from privgame.models.maxmin.polytope import Polytope, Row, Variable
from privgame.models.maxmin.sparse import Sparse
from privgame.models.maxmin.terms.function import (
    NONNEGATIVE,
    Curvature,
    Domain,
    Function,
    Range,
    Univariate,
)

_NO_LINKS = Sparse.of((0, 0))


@dataclass(frozen=True, eq=False)
class Smoothed:
    """A form in which each argument u at a kink, as in |u|, is a new variable t ≥ u, −u instead.

    The new variables and rows come after the player's own. The player gains by a small t.
    """

    form: StandardForm
    payoff: Bilinear
    links: Sparse
    """From the multipliers of the user's rows and then the adversary's, to the kinks' slopes."""

    @classmethod
    def of(cls, form: StandardForm, payoff: Bilinear) -> "Smoothed":
        kinks = {
            places[0]: curve.linear_pieces
            for at, (term, places) in enumerate(zip(form.terms, form.places, strict=True))
            if (curve := term.curve.curve) and curve.linear_pieces and at not in form.nonconcave
            if form.ranges[places[0]][0] < 0 < form.ranges[places[0]][1]
        }
        if not kinks:
            return cls(form, payoff, _NO_LINKS)
        sets, matrices, links, first = [], [], [], 0
        attacked = form.attack_arguments or Sparse.of((len(form.offsets), len(form.adversary)))
        for own, matrix, side in ((form.user, form.arguments, 0), (form.adversary, attacked, 1)):
            variables, rows, sums = own.variables, own.rows, matrix.by_row()
            for at in (each for each in kinks if form.attacked[each] == side):
                new, factors = len(variables), [each / max(kinks[at]) for each in kinks[at]]
                most = max(factor * end for factor in factors for end in form.ranges[at])
                variables.append(Variable("", 0.0, 2 * most))
                for factor in factors:
                    links.append((at, first + len(rows), factor))
                    terms = {column: factor * a for column, a in sums[at]} | {new: -1.0}
                    rows.append(Row("", terms, upper=-factor * form.offsets[at]))
                sums[at] = [(new, 1.0)]
            sets.append(Polytope.of(variables, rows))
            entries = ((at, *entry) for at, each in enumerate(sums) for entry in each)
            matrices.append(Sparse.from_entries((len(sums), len(variables)), entries))
            first += len(rows)
        offsets, shape = form.offsets.copy(), (len(sets[0]), len(sets[1]))
        offsets[list(kinks)] = 0.0
        x = np.pad(payoff.x, (0, shape[0] - len(payoff.x)))
        y = np.pad(payoff.y, (0, shape[1] - len(payoff.y)))
        payoff = Bilinear(payoff.constant, x, y, replace(payoff.xy, shape=shape))
        implied = tuple(each for each in form.implied_ranges if each[0] not in kinks)
        smooth = StandardForm(
            sets[0], sets[1], form.terms, matrices[0], offsets, payoff, (), (), matrices[1], implied
        )
        return cls(smooth, payoff, Sparse.from_entries((len(offsets), first), links))


def against(form: StandardForm, attack: Floats) -> StandardForm:
    """The same game for an adversary who has this one attack."""
    implied = tuple(each for each in form.implied_ranges if not form.attacked[each[0]])
    return replace(form, adversary=_fixed_at(attack.tolist()), implied_ranges=implied)


def _fixed_at(point: Sequence[float]) -> Polytope:
    return Polytope.of([Variable("", each, each) for each in point])


def linear_in_attack(form: StandardForm) -> bool:
    """Whether the adversary holds nothing in any term but a weight on the user's curve."""
    return form.attack_arguments is None or not any(
        form.attacked[places[0] if function.curve else places].any()
        for function, _, _, places in form.groups
    )


def attack_costs(form: StandardForm, payoff: Bilinear, point: Floats) -> Floats:
    """The attack's coefficients in a payoff that is linear in it, once the user has chosen."""
    if form.attack_arguments is None:
        return payoff.y_coefficients(point)
    slopes = form.gradient(form.argument_values(point, form.adversary.lower))
    weights = np.where(form.attacked, slopes, 0.0)
    return payoff.y_coefficients(point) + form.attack_arguments.left(weights)


@dataclass(frozen=True)
class _Drawn(Function):
    """A term times the probability of a draw, which is the last argument."""

    term: Function

    @property
    def domain(self) -> tuple[Domain, ...]:
        return (*self.term.domain, NONNEGATIVE)

    @property
    def curve(self) -> Univariate | None:
        return self.term.curve

    def expression(self, library: Any, *arguments: Any) -> Any:
        return arguments[-1] * self.term.values(*arguments[:-1])

    def gradient(self, *arguments: Any) -> Sequence[Floats]:
        *given, chance = arguments
        return [*(chance * each for each in self.term.gradient(*given)), self.term.values(*given)]

    def hessian(self, *arguments: Any) -> Sequence[Sequence[Floats]]:
        *given, chance = arguments
        slopes = self.term.gradient(*given)
        pairs = zip(self.term.hessian(*given), slopes, strict=True)
        rows = [[*(chance * second for second in row), slope] for row, slope in pairs]
        return [*rows, [*slopes, 0 * chance]]

    def curvature(self, ranges: Sequence[Range], varying: Sequence[bool]) -> Curvature:
        """The user has only the probability."""
        return Curvature.AFFINE if varying[-1] else Curvature.UNKNOWN


def mixing(
    form: StandardForm, payoff: Bilinear, points: Floats, chances: Sequence[float] | None = None
) -> tuple[StandardForm, Integers]:
    """The game in which the user picks only the chances of these points, or has picked them.

    Each term that holds an attack is there once for each point. The array gives the places of its
    arguments in the new form, by point and by old argument, and −1 for those of the other terms.
    """
    count, implied = len(points), {at: (low, high) for at, low, high in form.implied_ranges}
    if chances is None:
        total = Row("", dict.fromkeys(range(count), 1.0), 1.0, 1.0)
        user = Polytope.of([Variable("", 0.0, 1.0)] * count, [total])
    else:
        user = _fixed_at(chances)
    if form.attack_arguments is None or linear_in_attack(form):
        least, none = form.adversary.lower, Sparse.of((0, count))
        costs = np.array([attack_costs(form, payoff, point) for point in points])
        worth = np.array([form.curves_at(x, least) + payoff(x, least) for x in points])
        shape = (count, len(least))
        bilinear = Bilinear.of(shape, x=worth - costs @ least, xy=Sparse.from_dense(costs))
        return StandardForm(user, form.adversary, (), none, np.empty(0), bilinear), none.rows
    sums = form.attack_arguments.by_row()
    joint = np.array([form.attacked[each].any() for each in form.places], bool)
    terms: list[Term] = []
    offsets: list[float] = []
    own, others, ranges = [], [], []
    places, worth = np.full((count, len(form.offsets)), -1), points @ payoff.x
    for draw, point in enumerate(points):
        arguments = form.argument_values(point, form.adversary.lower)
        with np.errstate(all="ignore"):
            worth[draw] += form.term_values(arguments)[~joint].sum()
        arguments = np.where(form.attacked, form.offsets, arguments).tolist()
        for term in np.flatnonzero(joint).tolist():
            terms.append(form.terms[term]._replace(curve=_Drawn(form.terms[term].curve)))
            for at in form.places[term]:
                places[draw, at] = len(offsets)
                others += [(len(offsets), *entry) for entry in sums[at]]
                if at in implied and form.attacked[at]:
                    ranges.append((len(offsets), *implied[at]))
                offsets.append(arguments[at])
            own.append((len(offsets), draw, 1.0))
            offsets.append(0.0)
    xy = Sparse.from_dense(np.array([payoff.xy.left(point) for point in points]))
    mixed = StandardForm(
        user,
        form.adversary,
        tuple(terms),
        Sparse.from_entries((len(offsets), count), own),
        np.array(offsets),
        Bilinear(payoff.constant, worth, payoff.y, xy),
        attack_arguments=Sparse.from_entries((len(offsets), len(form.adversary)), others),
        implied_ranges=tuple(ranges),
    )
    return mixed, places
