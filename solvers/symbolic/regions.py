"""Covering the ranges with regions, on each of which one formula is proved.

At a point that no region holds, the game is solved in numbers to see what binds. The optimality
conditions are then solved with symbols, and the region is where that answer meets them all. Points
are first drawn at random, and then asked of Z3, until it proves that there are none.
"""

import itertools
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import sympy

from privgame.solvers.symbolic import Boolean, Box, Expr, Point
from privgame.solvers.symbolic.elimination import solve
from privgame.solvers.symbolic.game import Obstacle, SymbolicGame, SymbolicStage, stage_only
from privgame.solvers.symbolic.logic import Conditional, all_of, any_of, parts_of, relation
from privgame.solvers.symbolic.numerics import is_true
from privgame.solvers.symbolic.optimality import Conditions
from privgame.solvers.symbolic.pivoting import Basis, PointSolver
from privgame.solvers.symbolic.polynomials import tidy
from privgame.solvers.symbolic.prover import Prover, samples, written
from privgame.solvers.symbolic.simplifying import neat, signs, simplified, union, without_roots
from privgame.solvers.symbolic.smtlib import is_transcendental

OUT_OF_TIME = "the time ran out"
_SAMPLES = 60


@dataclass(frozen=True)
class Region(Conditional):
    """A part of the ranges, and the formulas that hold all over it. They are SymPy expressions."""

    condition: Boolean
    """Where the formulas hold, within the ranges. A relation is false where it is undefined."""
    value: Expr
    """The value of the game, in the sense of its own objective."""
    actions: Mapping[str, Expr] = field(default_factory=dict)
    """An optimal choice of both players' variables, by name. Over time, those of the start."""
    binding: tuple[str, ...] = ()
    """The names of the rows that are tight, and then the bounds that are, such as "x ≥ 0"."""
    states: Mapping[Hashable, "Region"] = field(default_factory=dict)
    """For a game over time, each state's own value, actions and binding rows."""


class Derived(NamedTuple):
    """Each region is proved. Unless they are proved to cover the ranges, `why` says why not."""

    regions: tuple[Region, ...]
    why: str


def cover(game: SymbolicGame, prover: Prover) -> Iterator[Derived]:
    """Ever better answers, for a game that is concave for the user and convex for the adversary."""
    finder, regions, why = _Finder(game, prover), list[Region](), ""

    def is_open(point: Point) -> bool:
        held = (is_true(each.condition, point) for each in regions)
        return is_true(prover.assumed, point) and not any(held)

    def extend(point: Point) -> str:
        try:
            if not is_open(point):
                raise Obstacle("or at an irrational point beside it, no region holds")
            regions.append(finder.region_at(point))
        except Obstacle as obstacle:
            return why or f"at {written(point)}, {obstacle}"
        return why

    for point in samples(prover.box, _SAMPLES):
        if is_open(point):
            why = extend(point)
            yield Derived(tuple(regions), why or OUT_OF_TIME)
    while not why:
        # Some time is kept for tidying the regions, even if Z3 gives up.
        title, seconds = "the regions cover the ranges", 0.7 * prover.deadline.left
        answer = prover.check(any_of(each.condition for each in regions), title, seconds)
        if answer.point is None:
            why = "" if answer.holds else f"whether {title} was not decided: {answer.why}"
            break
        point = {each: answer.point[each] for each in prover.box}
        why = extend(next(filter(is_open, _beside(point, prover.box)), point))
        yield Derived(tuple(regions), why or OUT_OF_TIME)
    yield Derived(tuple(regions), why)
    yield Derived(merged(regions, prover), why)


def _beside(point: Point, box: Box) -> Iterator[Point]:
    """Z3 likes corners and ties. A point beside them that is also open gives a larger region."""
    for place, target in enumerate(samples(box, 12)):
        share = sympy.Rational(1, 10 ** (1 + place // 2))
        yield {each: value + share * (target[each] - value) for each, value in point.items()}


class _Finder:
    def __init__(self, game: SymbolicGame, prover: Prover) -> None:
        self._conditions = Conditions(game, prover)
        self._game, self._prover = game, prover
        self._solve = PointSolver(self._conditions, [*prover.box])
        self._failures: dict[tuple[bool, ...], Obstacle] = {}

    def region_at(self, point: Point) -> Region:
        try:
            return self._smooth_region_at(point)
        except Obstacle:
            ends = [each for each in point if point[each] in self._prover.box[each]]
            for count in range(len(ends) * (self._game.discount is None)):
                for chosen in itertools.combinations(ends, count + 1):
                    with suppress(Obstacle):
                        return self._region_on({each: point[each] for each in chosen}, point)
            raise

    def _region_on(self, face: Point, point: Point) -> Region:
        """A region at the ends of some ranges, where a term may vanish or a set be one point."""
        on_face = all_of(relation(sympy.Eq, *each) for each in face.items())
        stage, prover = self._game.stages[self._game.start], self._prover.assuming(on_face)
        fixed = {each: end.xreplace(face) for each, end in _pinned(stage, prover).items()}
        rest = stage.at(face | fixed)
        if rest.payoff.has(sympy.nan, sympy.zoo):
            raise Obstacle("the payoff is undefined")
        found = _Finder(stage_only(rest), prover)._smooth_region_at(point)
        actions = {each: fixed.get(each, found.actions.get(each.name)) for each in stage.symbols}
        condition = all_of([on_face, found.condition])
        return region_of(stage, condition, found.value, actions, face)

    def _smooth_region_at(self, point: Point) -> Region:
        basis = self._solve(point)
        if basis.tight not in self._failures:
            try:
                return self._region(basis)
            except ZeroDivisionError:
                self._failures[basis.tight] = Obstacle("the formulas divide by zero")
            except Obstacle as obstacle:
                self._failures[basis.tight] = obstacle
        raise self._failures[basis.tight]

    def _region(self, basis: Basis) -> Region:
        conditions, (tight, point) = self._conditions, basis
        pairs = [*zip(conditions.pairs, tight, strict=True)]
        solution = {p.unknown: p.floor or sympy.S.Zero for p, is_tight in pairs if not is_tight}
        equations = [pair.slack.xreplace(solution) for pair, is_tight in pairs if is_tight]
        free = [pair.unknown for pair, is_tight in pairs if is_tight]
        solution |= solve(equations, free, point)

        needs = [(each.lhs, sympy.Ne) for each in conditions.smooth.atoms(sympy.Rel)]
        for (unknown, floor, slack), is_tight in pairs:
            kind = sympy.Ge if floor is not None else None if is_tight else sympy.Eq
            needs.append((unknown - (floor or 0) if is_tight else slack, kind))
        condition = self._condition(
            all_of(
                each
                for expression, kind in needs
                for each in signs(expression.xreplace(solution), point, kind)
            )
        )
        if not is_true(condition, point):
            raise Obstacle("the formulas that were found do not hold")
        states, claims = {}, [conditions.met_by(solution)]
        prover = self._prover.assuming(condition)
        for state, stage in conditions.stages.items():
            payoff = (stage.sense * stage.payoff).xreplace(solution)
            value = neat(payoff, point, prover)
            actions = {each: neat(solution[each], point, prover) for each in stage.symbols}
            claims.append(relation(sympy.Eq, value, payoff))
            claims += [relation(sympy.Eq, actions[each], solution[each]) for each in actions]
            states[state] = region_of(stage, condition, value, actions)
        title = f"the optimality conditions hold where {condition}"
        claim = all_of(claims)
        # Z3 does far better on a few exponentials at a time.
        for part in parts_of(claim) if is_transcendental(claim) else [claim]:
            if not prover.proves(part, title):
                raise Obstacle("the formulas that were found could not be proved")
        return replace(next(iter(states.values())), states=states if conditions.values else {})

    def _condition(self, condition: Boolean) -> Boolean:
        parts = [*parts_of(simplified(condition, self._prover))]
        for at, part in enumerate(parts):
            if part.is_Relational:
                others = parts[:at] + parts[at + 1 :]
                parts[at] = without_roots(part, self._prover.assuming(*others))
        return all_of(parts)


def _pinned(stage: SymbolicStage, prover: Prover) -> Point:
    """The variables that their set holds at a bound, as a budget of 0 does."""
    found = {}
    for player in (stage.user, stage.adversary):
        feasible = prover.assuming(*player.constraints)
        for row in (each for each in player.rows if each.is_bound):
            if feasible.proves(relation(sympy.Eq, row.slack), f"{row.name} must be tight"):
                (symbol,) = row.slack.free_symbols.intersection(player.symbols)
                found[symbol] = sympy.expand(symbol - row.slack / row.slack.diff(symbol))
    return found


def region_of(
    stage: SymbolicStage, condition: Boolean, value: Expr, actions: Point, face: Point | None = None
) -> Region:
    rows = sorted(stage.rows, key=lambda row: row.is_bound)
    binding = (row.name for row in rows if tidy(row.slack.xreplace(actions | (face or {}))) == 0)
    by_name = {each.name: formula for each, formula in actions.items()}
    return Region(condition, value, by_name, tuple(dict.fromkeys(binding)))


def merged(regions: list[Region], prover: Prover) -> tuple[Region, ...]:
    """One region for each formula, and none that the others cover."""
    groups: list[list[Region]] = []
    for region in sorted(regions, key=lambda each: (_is_thin(each), len(str(_formulas(each))))):
        alike = (group for group in groups if _alike(group[0], region, prover))
        if (group := next(alike, None)) is None:
            groups.append(group := [])
        group.append(region)
    groups.sort(key=lambda group: min(map(regions.index, group)))
    for group in [*reversed(groups)]:
        others = any_of(each.condition for other in groups if other is not group for each in other)
        own = any_of(each.condition for each in group)
        if prover.assuming(own).easily(others, f"others cover {own}"):
            groups.remove(group)
    united = (with_condition(g[0], union((each.condition for each in g), prover)) for g in groups)
    return tuple(sorted(united, key=lambda each: _order(each, prover.box)))


def _formulas(region: Region) -> list[Expr]:
    return [
        formula
        for each in region.states.values() or [region]
        for formula in (each.value, *each.actions.values())
    ]


def _is_thin(region: Region) -> bool:
    return any(isinstance(each, sympy.Eq) for each in parts_of(region.condition))


def _alike(first: Region, second: Region, prover: Prover) -> bool:
    """Whether the first's formulas are the second's too, all over the second."""
    pairs = [*zip(_formulas(first), _formulas(second), strict=True)]
    if not _is_thin(second) and any(tidy(own - other) != 0 for own, other in pairs):
        return False
    same = all_of(relation(sympy.Eq, *each) for each in pairs)
    return prover.assuming(second.condition).easily(same)


def with_condition(region: Region, condition: Boolean) -> Region:
    states = {state: replace(each, condition=condition) for state, each in region.states.items()}
    return replace(region, condition=condition, states=states)


def _order(region: Region, box: Box) -> tuple[bool, int]:
    """A key that orders regions along the first parameter, with thin ones and unions last."""
    points = sorted(samples(box, _SAMPLES), key=lambda each: [*each.values()])
    inside = (at for at, point in enumerate(points) if is_true(region.condition, point))
    return region.condition.has(sympy.Or), next(inside, len(points))
