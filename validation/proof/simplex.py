"""Pivoting in exact fractions, to move a rounded point into its polytope.

A solver's point meets its rows only to a tolerance, and a proof needs one that meets them exactly.
This is the general simplex method of Dutertre and de Moura, "A Fast Linear-Arithmetic Solver for
DPLL(T)" (2006). It starts from any point within the bounds, so a good one needs few pivots.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from flint import arb, fmpq

from privgame.models.errors import InputError
from privgame.validation.proof.intervals import Range, Vector

_MOST_WORK = 200_000_000  # bits of the fractions that pivots have written
_GREEDY_PIVOTS_PER_ROW = 2


def clipped(point: Sequence[float], box: Sequence[Range]) -> list[float]:
    return [min(max(value, low), high) for value, (low, high) in zip(point, box, strict=False)]


class Tableau:
    """The variables come first, and then one more for each row, which equals that row's sum."""

    def __init__(
        self, guess: Sequence[float], rows: Sequence[Mapping[int, fmpq]], spans: Sequence[Range]
    ) -> None:
        start = list(map(_fraction, clipped(guess, spans)))
        self._spans = [[None if math.isinf(v) else _fraction(v) for v in span] for span in spans]
        self._count, self._work = len(start), 0
        sums = (sum((a * start[at] for at, a in row.items()), fmpq()) for row in rows)
        self._values = [*start, *sums]
        # Each basic variable in terms of the others, and for each other the rows that it is in.
        self._rows = {self._count + at: dict(row) for at, row in enumerate(rows)}
        self._uses: dict[int, set[int]] = defaultdict(set)
        for basic, row in self._rows.items():
            for at in row:
                self._uses[at].add(basic)
        self._greedy = _GREEDY_PIVOTS_PER_ROW * len(rows)

    def repair(self) -> Vector | None:
        """Bring every variable within its span. None shows that no point is feasible."""
        suspects = set(self._rows)
        while suspects:
            suspects.remove(basic := min(suspects))
            if basic not in self._rows or not (miss := self._miss(basic)):
                continue
            if (entering := self._entering(basic, rising=miss > 0)) is None:
                return None
            suspects |= {entering, *self._uses[entering]}
            self._move(entering, miss / self._rows[basic][entering])
            self._pivot(basic, entering)
        return list(map(arb, self._values[: self._count]))

    def multipliers(self) -> Vector:
        """From a feasible point in a box, maximise the last row, and give the rest's prices."""
        goal = len(self._values) - 1
        while (entering := self._entering(goal, rising=True)) is not None:
            sign = 1 if self._rows[goal][entering] > 0 else -1
            step, leaving = min(self._limits(entering, sign))
            self._move(entering, sign * step)
            if leaving != entering:
                self._pivot(leaving, entering)
        return [arb(self._rows[goal].get(at, 0)) for at in range(self._count, goal)]

    def _miss(self, at: int) -> fmpq:
        (lower, upper), value = self._spans[at], self._values[at]
        if lower is not None and value < lower:
            return lower - value
        return upper - value if upper is not None and value > upper else fmpq()

    def _room(self, at: int, rising: bool) -> fmpq | None:
        end = self._spans[at][rising]
        return None if end is None else abs(end - self._values[at])

    def _entering(self, basic: int, rising: bool) -> int | None:
        """The one that can do most, which moves the point least; later Bland's, which must end."""
        effects = {}
        for at, factor in self._rows[basic].items():
            room = self._room(at, rising == (factor > 0))
            if room is None or room:
                effects[at] = fmpq() if room is None else abs(factor) * room
        self._greedy -= 1
        if self._greedy < 0:
            return min(effects, default=None)
        return max(effects, key=effects.__getitem__, default=None)

    def _limits(self, entering: int, sign: int) -> Iterator[tuple[fmpq, int]]:
        """How far each variable lets the entering one go."""
        factors = {basic: self._rows[basic][entering] for basic in self._uses[entering]}
        for at, factor in {**factors, entering: fmpq(1)}.items():
            if (room := self._room(at, sign * factor > 0)) is not None:
                yield room / abs(factor), at

    def _move(self, at: int, step: fmpq) -> None:
        self._values[at] += step
        for basic in self._uses[at]:
            self._values[basic] += step * self._rows[basic][at]

    def _pivot(self, leaving: int, entering: int) -> None:
        row = self._rows.pop(leaving)
        for at in row:
            self._uses[at].remove(leaving)
        factor = row.pop(entering)
        solved = {at: -a / factor for at, a in row.items()} | {leaving: 1 / factor}
        others = self._uses.pop(entering)
        self._rows[entering] = {entering: fmpq(1)}
        for basic in (entering, *others):
            terms = self._rows[basic]
            share = terms.pop(entering)
            for at, a in solved.items():
                if changed := terms.get(at, 0) + share * a:
                    terms[at] = changed
                    self._uses[at].add(basic)
                else:
                    del terms[at]
                    self._uses[at].remove(basic)
        self._work += (len(others) + 1) * len(solved) * max(factor.height_bits() // 16, 64)
        if self._work > _MOST_WORK:
            raise InputError(
                "A player's rows are too many and too dense for a proof, which meets them in exact "
                "fractions. Compare two solvers instead."
            )


def _fraction(number: float) -> fmpq:
    return fmpq(*number.as_integer_ratio())
