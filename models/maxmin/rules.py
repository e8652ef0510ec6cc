"""The rules that make a standard form's bounds valid: each term's domain, and its curvature."""

import itertools
from collections.abc import Callable

import numpy as np

from privgame.models.errors import InputError
from privgame.models.maxmin.form import StandardForm
from privgame.models.maxmin.terms.function import Curvature, Domain

LARGEST = 1e50  # A product of a few such numbers is still finite.
_ROUNDING = 1e-12


def finite(number: complex, where: object) -> float:
    """A number of a model. `where` prints as the place at which it was written."""
    if isinstance(number, complex) or not abs(number) <= LARGEST:
        raise InputError(f"{where} holds {number}, which is not a finite number within ±{LARGEST}.")
    return float(number)


def check_terms(
    form: StandardForm, describe: Callable[[int], str] | None = None, sense: int = 1
) -> None:
    """Raise an `InputError` for the first term that breaks a rule. `implied_ranges` are trusted.

    `describe` says where a term was written. Curvature is worded for an objective of this `sense`.
    """
    if not form.curved:
        return

    def refuse(term: int, why: str) -> InputError:
        name, _, function = form.terms[term]
        where = describe(term) if describe else f"The payoff holds the {function.kind} term {name}"
        return InputError(f"{where}, {why}.")

    _check_domains(form, refuse)
    right, wrong = ("convex", "concave")[::sense]
    for term, (_, theirs) in enumerate(form.curvatures):
        if Curvature.CONVEX not in theirs:
            has = f"is {wrong}" if theirs else "has unknown curvature"
            raise refuse(term, f"which {has} in the adversary's variables, and must be {right}")
    for term in form.nonconcave:
        (_, weight, function), (ours, _) = form.terms[term], form.curvatures[term]
        first, *others = (form.attacked[at] for at in form.places[term])
        curve = function.curve if all(others) and not first else None
        if curve is None or not (ours or curve.below.times(weight) is Curvature.CONVEX):
            has = f"is {right}" if ours else "has unknown curvature"
            raise refuse(term, f"which {has} in the user's variables, and must be {wrong}")


def leaves_domain(whose: str, domain: Domain, least: float) -> str:
    return (
        f"whose argument in the {whose} variables can leave its domain: it must be "
        f"{'above' if domain.strict else 'at least'} {domain.low:g}, and the bounds and rows let "
        f"it fall to {least:.3g}"
    )


def _check_domains(form: StandardForm, refuse: Callable[[int, str], InputError]) -> None:
    lows, ends = form.unclipped_ranges[0], np.array(form.ranges).T
    slack = _ROUNDING * np.abs(form.offsets)
    for matrix, player in ((form.arguments, form.user), (form.attack_arguments, form.adversary)):
        if matrix is not None:
            at_least = np.where(
                matrix.values > 0, *(b[matrix.columns] for b in (player.lower, player.upper))
            )
            slack += _ROUNDING * matrix.row_sums(np.abs(matrix.values * at_least))
    for function, terms, weights, places in form.groups:
        for (low, strict), rows in zip(function.domain, places, strict=True):
            outside = lows[rows] <= low if strict else lows[rows] < low - slack[rows]
            for term, row in zip(terms[outside], rows[outside], strict=True):
                least = lows[row] * (abs(lows[row]) > slack[row]) + 0.0
                whose = "adversary's" if form.attacked[row] else "user's"
                raise refuse(term, leaves_domain(whose, Domain(low, strict), least))
        for corner in itertools.product(*(ends[:, rows] for rows in places)):
            with np.errstate(all="ignore"):
                values = weights * function.values(*corner)
            for at in np.flatnonzero(~(np.abs(values) <= LARGEST**2)):
                point = " and ".join(f"{each[at]:.3g}" for each in corner)
                has = "is undefined" if np.isnan(values[at]) else f"passes {LARGEST**2:g}"
                raise refuse(
                    terms[at],
                    f"which can leave its domain: it {has} at {point}. Tighten the bounds",
                )
