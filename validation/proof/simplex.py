"""Pivoting in exact fractions, to move a rounded point into its polytope.

A solver's point meets its rows only to a tolerance, and a proof needs one that meets them exactly.
This is the general simplex method of Dutertre and de Moura, "A Fast Linear-Arithmetic Solver for
DPLL(T)" (2006). It starts from any point within the bounds, so a good one needs few pivots.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from flint import fmpq

from privgame.models.errors import InputError

# A bound that is absent is None.
Span = tuple[fmpq | None, fmpq | None]
_MOST_WORK = 200_000_000  # bits of the fractions that pivots have written
_GREEDY_PIVOTS_PER_ROW = 2


class Tableau:
    """The variables come first, and then one more for each row, which equals that row's sum."""

    def __init__(
        self, start: Sequence[fmpq], rows: Sequence[Mapping[int, fmpq]], spans: Sequence[Span]
    ) -> None:
        self._count, self._spans, self._work = len(start), spans, 0
        sums = (sum((a * start[at] for at, a in row.items()), fmpq()) for row in rows)
        self._values = [*start, *sums]
        # Each basic variable in terms of the others, and for each other the rows that it is in.
        self._rows = {self._count + at: dict(row) for at, row in enumerate(rows)}
        self._uses: dict[int, set[int]] = defaultdict(set)
        for basic, row in self._rows.items():
            for at in row:
                self._uses[at].add(basic)
        self._greedy = _GREEDY_PIVOTS_PER_ROW * len(rows)

    @property
    def point(self) -> list[fmpq]:
        return self._values[: self._count]

    def repair(self) -> bool:
        """Bring every variable within its span. False shows that no point is feasible."""
        suspects = set(self._rows)
        while suspects:
            suspects.remove(basic := min(suspects))
            if basic not in self._rows or not (miss := self._miss(basic)):
                continue
            entering = self._entering(basic, rising=miss > 0)
            if entering is None:
                return False
            suspects |= {entering, *self._uses[entering]}
            self._move(entering, miss / self._rows[basic][entering])
            self._pivot(basic, entering)
        return True

    def multipliers(self, objective: int) -> list[fmpq]:
        """From a feasible point, maximise the sum of one row, and give every row's multiplier."""
        goal = self._count + objective
        while (entering := self._entering(goal, rising=True)) is not None:
            sign = 1 if self._rows[goal][entering] > 0 else -1
            limit = min(self._limits(entering, sign), default=None)
            if limit is None:
                break
            self._move(entering, sign * limit[0])
            if limit[1] != entering:
                self._pivot(limit[1], entering)
        return [self._rows[goal].get(at, fmpq()) for at in range(self._count, len(self._values))]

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
        return (max if self._greedy >= 0 else min)(
            effects, key=effects.__getitem__ if self._greedy >= 0 else None, default=None
        )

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
