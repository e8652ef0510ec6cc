"""A family's formulas, region by region, as data that can be called."""

import numbers
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import sympy

from privgame.models.checks import Integers, number
from privgame.models.errors import InputError
from privgame.models.maxmin.results import Claim
from privgame.models.wording import listing, nearest
from privgame.solvers.symbolic import Boolean, Expr
from privgame.solvers.symbolic.game import SymbolicGame
from privgame.solvers.symbolic.logic import all_of, put, relation
from privgame.solvers.symbolic.numerics import evaluated, is_true
from privgame.solvers.symbolic.polynomials import exact
from privgame.solvers.symbolic.prover import Obligation
from privgame.solvers.symbolic.regions import Region

_SAMPLES = 10_000


class Case(NamedTuple):
    """The game at one choice of the listed values, and its regions."""

    listed: Mapping[str, object]
    game: SymbolicGame
    regions: tuple[Region, ...]

    def claim(self, region: Region) -> dict[str, Any]:
        """The parts of a `Claim`, with expressions in place of numbers."""
        if self.game.horizon is not None:
            return {"value": region.value}
        if region.states:
            states = region.states.items()
            return {
                "value": region.value,
                "values": {state: own.value for state, own in states},
                "releases": {state: self._plays(state, own)["release"] for state, own in states},
            }
        plays = self._plays(None, region)
        return {"value": region.value} | {part: play for part, play in plays.items() if play}

    def _plays(self, state: object, region: Region) -> dict[str, Any]:
        stage = self.game.stages[state]
        return {
            part: [*named.values()] if stage.by_position else named
            for part, player in (("release", stage.user), ("attack", stage.adversary))
            for named in [{name: region.actions[name] for name in player.names}]
        }


@dataclass(frozen=True, eq=False, repr=False)
class Formulas:
    """The regions of a family of games, whose symbols have the parameters' names."""

    ranges: Mapping[str, tuple[float, float]]
    """The ranges of the parameters, ends included."""
    choices: Mapping[str, Sequence[object]]
    """The values of the parameters that were listed or fixed."""
    cases: tuple[Case, ...]
    """The regions again, apart for each choice of the listed values."""
    why: str = ""
    """Why the regions are not proved to cover the ranges. It is empty if they are."""
    obligations: tuple[Obligation, ...] = field(default=())
    """The proof's steps, each a title and an SMT-LIB script to which a prover answers `unsat`."""

    @property
    def proved(self) -> bool:
        """Whether the regions are proved to cover the ranges. Each region is proved in any case."""
        return not self.why

    @cached_property
    def regions(self) -> tuple[Region, ...]:
        """Each `Region`. They may overlap, as on their borders, and then agree on the value."""
        return tuple(
            replace(region, condition=all_of([*self._selectors(case), region.condition]))
            for case in self.cases
            for region in case.regions
        )

    @cached_property
    def value(self) -> Expr:
        """The value of the game, as one SymPy expression."""
        pieces = [(each.value, each.condition) for each in self.regions]
        if self.proved:
            pieces[-1] = pieces[-1][0], sympy.true
        if self.proved and len({value for value, _ in pieces}) == 1:
            return pieces[0][0]
        return sympy.Piecewise(*pieces, evaluate=False) if pieces else sympy.nan

    @cached_property
    def share(self) -> float:
        """The share of random points in the ranges that some region holds. It is 1 if `proved`."""
        if self.proved:
            return 1.0
        chance = np.random.default_rng(0)
        points = {name: chance.uniform(*ends, _SAMPLES) for name, ends in self.ranges.items()}
        held = sum((which(case.regions, points) >= 0).mean() for case in self.cases)
        return float(held / np.prod([len(each) for each in self.choices.values()]))

    def __call__(self, **parameters: object) -> Claim:
        """The value and the optimal actions at these parameters."""
        case = self.case_at(parameters)
        if absent := [name for name in self.ranges if name not in parameters]:
            raise InputError(f"The closed form needs {listing(absent)}.")
        point = {
            sympy.Symbol(name): exact(number(name, parameters[name], *ends))
            for name, ends in self.ranges.items()
        }
        for region in case.regions:
            if is_true(region.condition, point):
                return Claim(
                    **mapped(lambda each: float(evaluated(each, point)), case.claim(region))
                )
        raise InputError(f"No region holds {parameters!r:.200}. {self.why}".strip())

    def case_at(self, parameters: Mapping[str, object]) -> Case:
        """The regions for the listed values among some parameters."""
        known = [*self.ranges, *self.choices]
        for name in (name for name in parameters if name not in known):
            raise InputError(f"The closed form has no parameter {name!r}.{nearest(name, known)}")
        for name, values in self.choices.items():
            if name not in parameters and len(values) > 1:
                raise InputError(f"The closed form needs {name!r}, one of {listing(values)}.")
        listed = {name: value for name, value in parameters.items() if name in self.choices}
        for case in self.cases:
            if all(_equal(case.listed[name], value) for name, value in listed.items()):
                return case
        raise InputError(f"The closed form was not derived for {listed!r:.200}.")

    def _selectors(self, case: Case) -> list[Boolean]:
        return [
            relation(sympy.Eq, sympy.Symbol(name), as_constant(value))
            for name, value in case.listed.items()
            if len(self.choices[name]) > 1
        ]


def as_constant(listed: object) -> Expr:
    """A listed value as a number, or else as a symbol that spells it."""
    is_number = isinstance(listed, numbers.Real) and not isinstance(listed, bool)
    return exact(listed) if is_number else sympy.Symbol(str(listed))


def _equal(first: Any, second: Any) -> bool:
    return bool(np.array_equal(np.array(first, object), np.array(second, object)))


def mapped(change: Any, parts: Any) -> Any:
    """Nested tables and lists of expressions, with each one changed."""
    if isinstance(parts, dict):
        return {key: mapped(change, each) for key, each in parts.items()}
    return [mapped(change, each) for each in parts] if isinstance(parts, list) else change(parts)


def plain(region: Region) -> Region:
    """With symbols that carry no assumptions, as those of `sympy.symbols` do."""
    everything = sympy.Tuple(region.condition, region.value, *region.actions.values())
    names = {each: sympy.Symbol(each.name) for each in everything.free_symbols}
    return Region(
        put(region.condition, names),
        region.value.xreplace(names),
        {name: each.xreplace(names) for name, each in region.actions.items()},
        region.binding,
        {state: plain(each) for state, each in region.states.items()},
    )


def at_points(expression: Expr, points: Mapping[str, Any]) -> Any:
    """An expression or a condition at arrays of parameters, in floats."""
    if isinstance(expression, sympy.And | sympy.Or | sympy.Not):
        parts = np.array([at_points(each, points) for each in expression.args])
        held = parts.all(axis=0) if expression.func is sympy.And else parts.any(axis=0)
        return ~held if expression.func is sympy.Not else held
    symbols = [*map(sympy.Symbol, points)]
    function = sympy.lambdify(symbols, in_floats(expression), "numpy", dummify=True)
    with np.errstate(all="ignore"):
        return np.broadcast_arrays(function(*points.values()), *points.values())[0]


def in_floats(expression: Expr) -> Expr:
    """With a decimal for each constant whose parts overflow a float, as in 1/(1 + e⁴⁰⁰)²."""
    large = [each for each in expression.atoms(sympy.exp) if each.is_number and abs(each.exp) > 99]
    if not large:
        return expression
    if expression.is_Relational or not expression.is_number:
        return expression.func(*map(in_floats, expression.args))
    return expression.evalf(17)


def which(regions: Sequence[Region], points: Mapping[str, Any]) -> Integers:
    """The place of the first region that holds each point, or −1."""
    places = np.full(np.broadcast_shapes(*map(np.shape, points.values())), -1)
    for place, region in reversed([*enumerate(regions)]):
        places[at_points(region.condition, points)] = place
    return places
