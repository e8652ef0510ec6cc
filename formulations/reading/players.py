"""A model's variables and rows, split into the two players' sets."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from privgame.formulations.reading.algebra import ROUNDING, Affine, Source, Sum
from privgame.models.checks import Floats
from privgame.models.errors import InfeasibleError, InputError
from privgame.models.limits import MAX_VARIABLES
from privgame.models.maxmin.polytope import Polytope, Row, Variable

USER, ADVERSARY = 0, 1
WHOSE = ("user's", "adversary's")
_LP_MARGIN = 1e-9


@dataclass
class Written:
    """What a reader found. Variables are numbered as they are listed, for both players together."""

    variables: list[Variable] = field(default_factory=list)
    theirs: set[int] = field(default_factory=set)
    """The adversary's variables."""
    rows: list[Row] = field(default_factory=list)
    payoff: Sum = field(default_factory=Sum)
    """The objective, or its negative if `sense` is −1."""
    name: str = "The objective"
    sense: int = 1
    chances: dict[str, Sum] = field(default_factory=dict)
    nonnegative: list[tuple[Affine, Source]] = field(default_factory=list)
    """What must be at least 0 for a function to be defined, even if that function then cancels."""

    def require_nonnegative(self, argument: Sum, source: Source) -> None:
        if not (argument.products or argument.is_constant):
            self.nonnegative.append((argument.affine, source))


class PlayerSet(NamedTuple):
    """A bounded set, and a function from costs to a point of it at which they are least."""

    polytope: Polytope
    minimiser: Callable[[Floats], Floats]


# Bounding a set takes a solver, which the caller of a reader lends. It is told whose set it is.
SetMaker = Callable[[Sequence[Variable], Sequence[Row], str], PlayerSet]


class Players:
    """Whose each variable is, its place among that player's, and how low an argument can go."""

    def __init__(self, written: Written, make_set: SetMaker) -> None:
        if (count := len(written.variables)) > MAX_VARIABLES:
            raise InputError(
                f"The model has {count:,} variables, and the limit is {MAX_VARIABLES:,}."
            )
        self.names, self.theirs = [each.name for each in written.variables], written.theirs
        if len(set(self.names)) < count:
            twice = Counter(self.names).most_common(1)[0][0]
            raise InputError(f"Two variables are named {twice}. Each needs a name of its own.")
        variables: tuple[list[Variable], list[Variable]] = ([], [])
        self.places: dict[int, int] = {}
        # A variable that nothing uses is no part of the problem, and so needs no bounds.
        idle = {at for at, v in enumerate(written.variables) if not v.upper - v.lower < math.inf}
        idle = idle and idle.difference(_used(written))
        for at, variable in enumerate(written.variables):
            if variable.integer and at in self.theirs:
                raise InputError(
                    f"The adversary's {variable.name} is an integer variable, and duality removes "
                    "only a continuous adversary. Give it a variable for the chance of each choice."
                )
            if at not in idle:
                self.places[at] = len(variables[at in self.theirs])
                variables[at in self.theirs].append(variable)
        rows: tuple[list[Row], list[Row]] = ([], [])
        for row in written.rows:
            self._add_row(row, rows)
        self.sets = list(map(make_set, variables, rows, WHOSE))
        self.shape = (len(variables[USER]), len(variables[ADVERSARY]))
        self._bounds = [(s.polytope.lower.tolist(), s.polytope.upper.tolist()) for s in self.sets]
        self._by_rows: dict[Affine, float] = {}

    def _add_row(self, row: Row, rows: tuple[list[Row], list[Row]]) -> None:
        name, terms, lower, upper = row
        owners = {at in self.theirs: at for at in terms}
        if len(owners) > 1:
            ours, theirs = self.names[owners[False]], self.names[owners[True]]
            raise InputError(
                f"The row {name} ties both players: it holds the user's {ours} and the "
                f"adversary's {theirs}. Each chooses from a set of its own."
            )
        if lower > upper or not (terms or lower - 1e-12 <= 0 <= upper + 1e-12):
            raise InfeasibleError(f"The row {name} can never hold, so a player's set is empty.")
        if terms and (lower > -math.inf or upper < math.inf):
            placed = {self.places[at]: a for at, a in terms.items()}
            rows[True in owners].append(Row(name, placed, lower, upper))

    def owner(self, argument: Affine) -> int | None:
        """The player whose variables an argument holds, or None if it holds some of each."""
        terms, theirs = argument.terms, self.theirs
        first = terms[0][0] in theirs
        alike = len(terms) == 1 or all((at in theirs) == first for at, _ in terms)
        return int(first) if alike else None

    def whose(self, *arguments: Affine) -> str:
        """The players whose variables these hold, for a message."""
        owners = {at in self.theirs for each in arguments for at, _ in each.terms}
        return " and the ".join(WHOSE[each] for each in sorted(owners))

    def split(self, argument: Affine) -> tuple[Affine, Affine]:
        """The user's part and the adversary's, without the constant."""
        ours = tuple(each for each in argument.terms if each[0] not in self.theirs)
        theirs = tuple(each for each in argument.terms if each[0] in self.theirs)
        return Affine(ours), Affine(theirs)

    def least(self, argument: Affine, *, by_rows: bool = False) -> float:
        """A number that the argument never falls below, and 0 if only rounding says otherwise."""
        if by_rows:
            if argument not in self._by_rows:
                self._by_rows[argument] = max(self._least_by_rows(argument), self.least(argument))
            return self._by_rows[argument]
        total, size = argument.constant, abs(argument.constant)
        for at, a in argument.terms:
            part = a * self._bounds[at in self.theirs][a < 0][self.places[at]]
            total, size = total + part, size + abs(part)
        return 0.0 if abs(total) < ROUNDING * size else total

    def is_nonnegative(self, argument: Affine) -> bool:
        return self.least(argument) >= 0 or self.least(argument, by_rows=True) >= 0

    def sign(self, argument: Affine) -> float:
        """1 or −1 if the argument keeps to that side of 0, and otherwise 0."""
        if self.is_nonnegative(argument):
            return 1.0
        return -1.0 if self.is_nonnegative(argument.times(-1.0)) else 0.0

    def _least_by_rows(self, argument: Affine) -> float:
        total, size, reach = argument.constant, abs(argument.constant), 0.0
        for (polytope, minimiser), part in zip(self.sets, self.split(argument), strict=True):
            if part.terms:
                costs = np.zeros(len(polytope))
                costs[[self.places[at] for at, _ in part.terms]] = [a for _, a in part.terms]
                parts = costs * minimiser(costs)
                total, size = total + float(parts.sum()), size + float(np.abs(parts).sum())
                reach += float(np.abs(costs) @ (polytope.upper - polytope.lower))
        safe = total - _LP_MARGIN * size
        return max(safe, 0.0) if total >= -ROUNDING * (size + 1e-3 * reach) else safe


def _used(written: Written) -> Iterator[int]:
    for row in written.rows:
        yield from row.terms
    for argument, _ in written.nonnegative:
        yield from (at for at, _ in argument.terms)
    for whole in (written.payoff, *written.chances.values()):
        yield from (at for at, a in whole.linear.items() if a)
        for product in whole.products:
            yield from (at for each in product.factors for at, _ in each.argument.terms)
