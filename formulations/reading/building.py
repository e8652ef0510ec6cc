"""The standard form of what a reader found. Both libraries' readers end here."""

import math

import numpy as np

from privgame.formulations.reading.algebra import Affine, Sum
from privgame.formulations.reading.players import ADVERSARY, USER, Players, SetMaker, Written
from privgame.formulations.reading.recognition import Found, Recognised
from privgame.models.checks import frozen
from privgame.models.errors import InputError
from privgame.models.limits import MAX_SIGMOIDS
from privgame.models.maxmin.form import Bilinear, StandardForm, Term
from privgame.models.maxmin.rules import LARGEST, check_terms, finite, leaves_domain
from privgame.models.maxmin.sparse import Sparse
from privgame.models.maxmin.terms.bivariate import RelativeEntropy
from privgame.models.maxmin.terms.function import NONNEGATIVE, Curvature

# A curve that stays this close to one of its limits is written as its distance from that limit.
_FAR_TAIL = 1e-4


def standard_form(written: Written, make_set: SetMaker) -> StandardForm:
    """Whatever falls outside the form is an `InputError` that says where it was written."""
    for name, whole in {written.name: written.payoff, **written.chances}.items():
        _check_numbers(name, whole)
    players = Players(written, make_set)
    for argument, source in written.nonnegative:
        if not players.is_nonnegative(argument):
            least = players.least(argument, by_rows=True)
            raise InputError(
                f"{source}, {leaves_domain(players.whose(argument), NONNEGATIVE, least)}."
            )
    payoff = Recognised(written.payoff, players, written.sense)
    found = [_oriented(each, players, payoff) for each in payoff.terms]
    arguments = [argument for each in found for argument in each.arguments]
    entries: tuple[list[tuple[int, int, float]], ...] = ([], [])
    for row, argument in enumerate(arguments):
        for at, a in argument.terms:
            entries[at in players.theirs].append((row, players.places[at], a))
    ours, theirs = map(Sparse.from_entries, [(len(arguments), n) for n in players.shape], entries)
    form = StandardForm(
        players.sets[USER].polytope,
        players.sets[ADVERSARY].polytope,
        tuple(Term(str(at), each.weight, each.function) for at, each in enumerate(found, 1)),
        ours,
        frozen(np.array([each.constant + 0.0 for each in arguments])),
        _bilinear(payoff, players),
        tuple(_chance(name, each, players) for name, each in written.chances.items()),
        attack_arguments=theirs if entries[ADVERSARY] else None,
        implied_ranges=_implied_ranges(found, players),
    )
    check_terms(form, lambda term: str(found[term].source), written.sense)
    for each in found:
        if isinstance(each.function, RelativeEntropy):
            _check_ratio(each, players)
    if len(found) > MAX_SIGMOIDS and (count := len(form.nonconcave)) > MAX_SIGMOIDS:
        raise InputError(
            f"The payoff has {count:,} sigmoids or other terms to branch on, and the limit is "
            f"{MAX_SIGMOIDS:,}."
        )
    return form


def _check_numbers(name: str, whole: Sum) -> None:
    numbers = [whole.constant, *whole.linear.values()]
    for weight, factors, _ in whole.products:
        numbers.append(weight)
        for _, (terms, constant), power in factors:
            numbers += (constant, power)
            numbers += [a for _, a in terms]
    for number in (each for each in numbers if not abs(each) <= LARGEST):
        finite(number, name)


def _oriented(term: Found, players: Players, payoff: Recognised) -> Found:
    """Turn an S-shaped curve so that it is convex and then concave, as the search expects.

    In a far tail under a huge weight it is turned to be small, since a constant beside it would
    swallow its digits.
    """
    curve, (u, *multiplier) = term.function.curve, term.arguments
    if curve is None or curve.mirror is None:
        return term
    mirrored = u.times(-1.0)
    low, high, tail = players.least(u), -players.least(mirrored), _FAR_TAIL * curve.mirror
    if tail and min(curve.at(high), curve.at(-low)) < tail and _is_huge(term, players, payoff):
        turned = curve.at(-low) < tail
    else:
        backwards = curve.below.times(term.weight) is Curvature.CONCAVE
        turned = backwards and players.owner(u) == USER and bool(tail or low < 0 < high)
    if not turned:
        return term
    factor = multiplier[0] if multiplier else Affine((), 1.0)
    payoff.rest.add_affine(*factor, term.weight * curve.mirror)
    return term._replace(weight=-term.weight, arguments=(mirrored, *multiplier))


def _is_huge(term: Found, players: Players, payoff: Recognised) -> bool:
    """Beside the least other part of the payoff, or because there is none."""
    sizes = [abs(each.weight) for each in payoff.terms if each is not term]
    for at, a in payoff.rest.linear.items():
        sizes.append(-sum(players.least(Affine(((at, each),), 0.0)) for each in (a, -a)))
    return abs(term.weight) > 1e5 * min(filter(None, sizes), default=0.0)


def _implied_ranges(found: list[Found], players: Players) -> tuple[tuple[int, float, float], ...]:
    """Ask the rows wherever the bounds leave a domain or the adversary's curvature in doubt."""
    implied, row = [], 0
    for function, _, arguments, _ in found:
        turns = function.curve is not None and math.isfinite(function.curve.turn)
        for argument, domain in zip(arguments, function.domain, strict=True):
            if domain.low > -math.inf:
                low = players.least(argument)
                doubt = low < domain.low or (low == domain.low and (domain.strict or function.apex))
            else:
                doubt = turns and players.owner(argument) == ADVERSARY
            if doubt:
                ends = (argument, argument.times(-1.0))
                low, negated = (players.least(each, by_rows=True) for each in ends)
                if low > players.least(ends[0]) or negated > players.least(ends[1]):
                    implied.append((row, low, 0.0 - negated))
            row += 1
    return tuple(implied)


def _check_ratio(term: Found, players: Players) -> None:
    """u·log(u/v) is finite if some multiple of v is never less than u."""
    u, v = term.arguments
    below = dict(v.terms)
    most_u, most_v = (-players.least(each.times(-1.0)) for each in (u, v))
    ratios = [2 * a / below[at] for at, a in u.terms if at in below]
    multiple = max([*ratios, 1e6 * most_u / (most_v or 1.0)])
    if not (
        players.least(v) > 0
        or players.is_nonnegative(v.times(multiple).plus(u, -1.0))
        or players.least(v, by_rows=True) > 0
    ):
        raise InputError(
            f"{term.source}, whose arguments can leave its domain: in u·log(u/v), the bounds and "
            "rows let v be 0 where u is not. Keep v above 0."
        )


def _chance(name: str, chance: Sum, players: Players) -> Bilinear:
    parts = Recognised(chance, players)
    for term in parts.terms:
        raise InputError(f"{name} must be constant, linear or bilinear, and {term.source}.")
    return _bilinear(parts, players)


def _bilinear(parts: Recognised, players: Players) -> Bilinear:
    linear, places = [np.zeros(count) for count in players.shape], players.places
    for at, a in parts.rest.linear.items():
        if a:
            linear[at in players.theirs][places[at]] = a
    entries = [(places[i], places[j], a) for (i, j), a in parts.entries.items()]
    xy = Sparse.from_entries(players.shape, entries)
    return Bilinear(parts.rest.constant, frozen(linear[USER]), frozen(linear[ADVERSARY]), xy)
