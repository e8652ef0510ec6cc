"""A stage whose payoff is w·σ(t) and a bilinear part, where t is linear in the user's variables.

Put a line s·t in the sigmoid's place, with the slope s as one more parameter. That game is
bilinear, and each of its regions has one action of the user's: a knot of the best that the
bilinear part can do at each t, which is concave and piecewise linear.

An optimal action is also optimal against the sigmoid's own tangent there, s = w·σ′(t). So it is a
knot whose region holds that slope, or it lies between two knots whose regions meet at it, where
σ(1 − σ) = s/w is a quadratic. Only the root with t ≥ 0 can be a maximum. The value is the largest
of these candidates, and those with t ≥ 0 never compete, since the payoff is concave there.
"""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import sympy

from privgame.solvers.symbolic import Boolean, Expr, Point
from privgame.solvers.symbolic.game import Obstacle, SymbolicStage, shown, stage_only
from privgame.solvers.symbolic.logic import all_of, any_of, negation, put, relation
from privgame.solvers.symbolic.polynomials import tidy
from privgame.solvers.symbolic.prover import Prover
from privgame.solvers.symbolic.regions import OUT_OF_TIME, Derived, Region, cover, merged, region_of
from privgame.solvers.symbolic.simplifying import cleared, simplified, union

_SLOPE = sympy.Dummy("slope", real=True)


class Split(NamedTuple):
    """A payoff, as weight·σ(argument) + rest."""

    weight: Expr
    argument: Expr
    rest: Expr


class _Knot(NamedTuple):
    """An action that is optimal against a line where `condition` holds, and answers to it."""

    condition: Boolean
    action: Point
    argument: Expr
    rest: Expr
    answers: list[Point]


class _Candidate(NamedTuple):
    """`value` is what `action` earns, wherever `condition` holds."""

    condition: Boolean
    action: Point
    value: Expr
    is_concave: Boolean
    knots: tuple[_Knot, ...]
    slope: Expr


def sigmoid_in(stage: SymbolicStage) -> Split | None:
    """None unless the payoff's only exponential of a variable is that of one user's sigmoid."""
    found = [each for each in stage.payoff.atoms(sympy.exp) if each.has(*stage.symbols)]
    arguments = [sympy.expand(each.args[0]) for each in found]
    if not found or any(each not in (arguments[0], -arguments[0]) for each in arguments):
        return None
    odds, argument = sympy.Dummy("odds", real=True), arguments[0]
    powers = {
        each: odds ** (a / argument).simplify() for each, a in zip(found, arguments, strict=True)
    }
    curve, rest = sympy.sift(
        sympy.Add.make_args(sympy.expand_mul(stage.payoff.xreplace(powers), deep=False)),
        lambda term: term.has(odds),
        binary=True,
    )
    # With the odds e^t = σ/(1 − σ), the curve must be linear in σ.
    linear = tidy(sympy.Add(*curve).xreplace({odds: _SLOPE / (1 - _SLOPE)}))
    weight = tidy(linear.diff(_SLOPE))
    slopes = sympy.Tuple(*(argument.diff(each) for each in stage.symbols))
    if weight.has(_SLOPE, *stage.symbols) or slopes.has(*stage.symbols):
        return None
    if weight == 0 or (stage.adversary.symbols and argument.has(*stage.adversary.symbols)):
        return None
    return Split(weight, argument, sympy.Add(*rest, tidy(linear - weight * _SLOPE)))


def with_sigmoid(stage: SymbolicStage, split: Split, prover: Prover) -> Iterator[Derived]:
    weight, argument, rest = split
    if not prover.proves(relation(sympy.Ge, weight), "the sigmoid's weight is not negative"):
        if not prover.proves(relation(sympy.Le, weight), "its weight is not positive"):
            raise Obstacle(f"The sigmoid's weight, {weight}, changes sign: split the ranges there.")
        weight, argument, rest = -weight, -argument, rest + weight
    if stage.mixed:
        raise Obstacle("A mixed stage with a sigmoid has no closed form here. Drop mixed=True.")
    for player in (stage.user.symbols, stage.adversary.symbols):
        if any(tidy(rest.diff(each)).has(*player) for each in player):
            raise Obstacle("Beside a sigmoid, the rest of the payoff must be bilinear.")

    # The steepest tangent is w/4, which must lie inside the range of slopes.
    tops = (sympy.Rational(4) ** power for power in range(-15, 30))
    title = "the range of slopes holds every tangent's"
    top = next((t for t in tops if prover.proves(relation(sympy.Lt, weight, 4 * t), title)), 0)
    if not top:
        raise Obstacle(f"No bound was found on the sigmoid's weight, {weight}.")
    wider = replace(prover, box=prover.box | {_SLOPE: (sympy.S.Zero, top)}, hard=[*prover.hard])
    for lines in cover(stage_only(replace(stage, payoff=_SLOPE * argument + rest)), wider):
        yield Derived((), lines.why or OUT_OF_TIME)
    if lines.why:  # The best of some of the candidates would be no optimum.
        return
    split = Split(weight, argument, rest)
    knots = _knots(stage, split, lines.regions, wider)
    candidates = [
        each._replace(condition=simplified(cleared(each.condition, prover), prover))
        for each in _candidates(knots, weight)
        if not prover.excludes(each.condition)
    ]
    regions = []
    for candidate in candidates:
        rivals = (_beats(candidate, each, prover) for each in candidates if each != candidate)
        condition = all_of([candidate.condition, *rivals])
        if not prover.excludes(condition):
            actions = candidate.action | _best_answer(stage, split, candidate, prover)
            regions.append(region_of(stage, condition, stage.sense * candidate.value, actions))
    for place, region in enumerate(regions):
        yield Derived(tuple(regions), "")
        regions[place] = replace(region, condition=simplified(region.condition, prover))
    yield Derived(tuple(regions), "")
    yield Derived(merged(regions, prover), "")


def _knots(
    stage: SymbolicStage, split: Split, lines: tuple[Region, ...], prover: Prover
) -> list[_Knot]:
    groups: dict[tuple[Expr, ...], list[Region]] = {}
    for line in lines:
        own = {each: tidy(line.actions[each.name]) for each in stage.user.symbols}
        rest = tidy(stage.sense * line.value - _SLOPE * split.argument.xreplace(own))
        groups.setdefault((*own.values(), rest), []).append(line)
    knots = []
    for (*action, rest), alike in groups.items():
        condition = union((each.condition for each in alike), prover)
        # The argument above needs the slopes of a knot to include their ends.
        strict = (each for each in condition.atoms(sympy.Gt, sympy.Lt, sympy.Ne))
        if any(each.has(_SLOPE) for each in (*action, rest, *strict)):
            raise Obstacle("The bilinear part has ties that were not resolved.")
        own = dict(zip(stage.user.symbols, action, strict=True))
        answers = [
            {each: tidy(line.actions[each.name]) for each in stage.adversary.symbols}
            for line in alike
        ]
        argument = tidy(split.argument.xreplace(own))
        # What a knot is said to earn is checked against every answer, apart from the regions.
        earned = relation(sympy.Ge, split.rest, rest)
        claim = put(all_of([*stage.user.constraints, earned]), own)
        against = prover.assuming(condition, *stage.adversary.constraints)
        if not against.proves(claim, f"a knot earns {shown(rest)} or more"):
            raise Obstacle("What the user's action earns could not be proved.")
        knots.append(_Knot(condition, own, argument, rest, answers))
    return knots


def _sigmoid(argument: Expr) -> Expr:
    return 1 / (1 + sympy.exp(-argument))


def _tangent(weight: Expr, argument: Expr) -> Expr:
    size = -argument if argument.could_extract_minus_sign() else argument
    return weight * sympy.exp(size) / (1 + sympy.exp(size)) ** 2


def _candidates(knots: list[_Knot], weight: Expr) -> Iterator[_Candidate]:
    for knot in knots:
        slope = _tangent(weight, knot.argument)
        value = weight * _sigmoid(knot.argument) + knot.rest
        condition, is_concave = (
            put(knot.condition, {_SLOPE: slope}),
            relation(sympy.Ge, knot.argument),
        )
        yield _Candidate(condition, knot.action, value, is_concave, (knot,), slope)
    for low, high in itertools.permutations(knots, 2):
        width = tidy(high.argument - low.argument)
        if width.is_Rational and width <= 0:
            continue
        slope = tidy((low.rest - high.rest) / width)
        if slope == 0 or (root := sympy.sqrt(sympy.expand(1 - 4 * slope / weight))).has(sympy.I):
            continue
        from_below = relation(sympy.Le, slope, _tangent(weight, low.argument))
        condition = [
            put(all_of([low.condition, high.condition]), {_SLOPE: slope}),
            *(relation(sympy.Gt, each) for each in (width, slope)),
            relation(sympy.Ge, weight, 4 * slope),
            any_of([relation(sympy.Le, low.argument), from_below]),
            relation(sympy.Ge, high.argument),
            relation(sympy.Ge, slope, _tangent(weight, high.argument)),
        ]
        peak = sympy.log((1 + root) / (1 - root))
        action = {
            each: tidy(start - rate * low.argument) + rate * peak
            for each, start in low.action.items()
            for rate in [tidy((high.action[each] - start) / width)]
        }
        value = weight * (1 + root) / 2 - slope * peak + tidy(low.rest + slope * low.argument)
        yield _Candidate(all_of(condition), action, value, sympy.true, (low, high), slope)


def _beats(own: _Candidate, rival: _Candidate, prover: Prover) -> Boolean:
    """Where a rival is absent, or earns no more."""
    competes = all_of([rival.condition, negation(all_of([own.is_concave, rival.is_concave]))])
    if prover.excludes(own.condition, competes):
        return sympy.true
    return any_of([negation(competes), relation(sympy.Ge, own.value, rival.value)])


def _best_answer(
    stage: SymbolicStage, split: Split, candidate: _Candidate, prover: Prover
) -> Point:
    """The simplest of the adversary's answers that is a best one wherever the candidate is."""
    knots = candidate.knots
    ends = [sympy.S.Zero, candidate.slope]
    for border in sorted(knots[0].condition.atoms(sympy.Rel), key=sympy.default_sort_key):
        if (rate := tidy((difference := border.lhs - border.rhs).diff(_SLOPE))) != 0:
            ends.append(tidy(_SLOPE - difference / rate))
    answers: list[Point] = []
    for answer, end in itertools.product([each for k in knots for each in k.answers], ends):
        try:
            answers.append({each: tidy(f.xreplace({_SLOPE: end})) for each, f in answer.items()})
        except ZeroDivisionError:
            continue
    prover = prover.assuming(candidate.condition)
    distinct = {(*each.values(),): each for each in answers}.values()
    answers = sorted(distinct, key=lambda each: sympy.count_ops([*each.values()]))
    for proves, answer in itertools.product((prover.easily, prover.proves), answers):
        claims = [relation(sympy.Eq, split.rest.xreplace(k.action), k.rest) for k in knots]
        claim = put(all_of([*stage.adversary.constraints, *claims]), answer)
        if proves(claim, "the adversary's answer is a best one"):
            return answer
    raise Obstacle("The adversary's best answer changes within a region: narrow the ranges.")
