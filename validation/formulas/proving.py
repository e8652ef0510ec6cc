"""Proving a family's formula: trace it, prove each path, and hand every doubt to a solved program.

The algebra runs in a child process, and never judges a formula wrong. It only names points, at
which the search then tries the real formula on the real game. One point of each path is tried even
if nothing is in doubt, which checks the tracing and the symbolic game against the code itself.
"""

import itertools
import math
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import NamedTuple

import sympy

from privgame.solvers.deadline import Deadline
from privgame.solvers.symbolic import Point
from privgame.solvers.symbolic.game import Obstacle, SymbolicGame
from privgame.solvers.symbolic.logic import all_of
from privgame.solvers.symbolic.prover import Prover, box_of, in_child
from privgame.solvers.symbolic.reading import read_game
from privgame.validation.checks.family import Family
from privgame.validation.checks.proposition import Proposition
from privgame.validation.checks.ranges import Parameters, within, written
from privgame.validation.checks.search import Search
from privgame.validation.formulas.inequalities import DoubtError, Inequalities
from privgame.validation.formulas.optimality import Optimality
from privgame.validation.formulas.sandbox import described
from privgame.validation.formulas.statements import traced
from privgame.validation.formulas.tracing import Path, Traced, one_to_one, paths

_OUT_OF_TIME = "The proof ran out of time. Narrow the ranges, or raise the time limit."
_MOST_PATHS = 200
_TOO_MANY_PATHS = (
    f"The formula's comparisons can go over {_MOST_PATHS} ways, as those of a loop that searches "
    "do. Write the answer out, or narrow the ranges."
)
_MOST_DOUBTS = 8  # After that many which no solved program confirms, the next is unlikely to.


class _Lead(NamedTuple):
    """Points to try, with the listed values of one combination, and what stopped the proof."""

    combination: int
    points: Sequence[Parameters]
    obstacle: str = ""


def prove(
    family: Family, search: Search[Parameters], tolerance: float, deadline: Deadline
) -> Proposition | str:
    """A proposition, or a sentence on what stood in the way. A counterexample ends the search."""
    obstacles = []
    with closing(_leads(_Attempt(family, tolerance, deadline.left), deadline)) as leads:
        for lead in leads:
            if isinstance(lead, Proposition):
                return lead
            fixed = next(itertools.islice(family.combinations(), lead.combination, None))
            for point in lead.points:
                search.examine("cases of the proof", fixed | point)
            if lead.obstacle:
                obstacles.append(lead.obstacle)
            if len(obstacles) == _MOST_DOUBTS:
                break
    return obstacles[0]


def _leads(attempt: "_Attempt", deadline: Deadline) -> Generator[_Lead | Proposition, None, None]:
    try:
        yield from in_child(attempt, deadline)
    except TimeoutError:
        yield _Lead(0, (), _OUT_OF_TIME)
    except Exception as error:  # SymPy and processes fail in many ways. None may cost the search.
        yield _Lead(0, (), f"The prover failed with {error!r:.200}.")


class _Attempt:
    """Leads, and then what was proved if none of them held an obstacle."""

    def __init__(self, family: Family, tolerance: float, seconds: float) -> None:
        self._family, self._seconds = family, seconds
        # Rounded down to a power of ten, which reads well in a proposition.
        self._tolerance = sympy.Integer(10) ** math.floor(math.log10(tolerance * (1 + 1e-9)))

    def __iter__(self) -> Iterator[_Lead | Proposition]:
        family, box = self._family, box_of(self._family.ranges, one_to_one)
        self._steps = steps = Inequalities(Prover(box, Deadline(self._seconds)), self._tolerance)
        possible = partial(steps.possible, title="a branch of the formula is never taken")
        pending = []
        # All paths are tried before any is proved, since that finds most faults at once.
        for number, fixed in enumerate(family.combinations()):
            try:
                game = read_game(family.build, box, fixed)
            except Obstacle as error:
                game = None
                yield self._blocked(number, str(error))
            given = fixed | {each.name: Traced(each) for each in box}
            run = partial(traced, family.formula, {n: given[n] for n in family.read}, game)
            found = [*itertools.islice(paths(run, possible), _MOST_PATHS + 1)]
            if len(found) > _MOST_PATHS:
                yield self._blocked(number, _TOO_MANY_PATHS)
                return
            for path in found:
                witness = self._floats(steps.witness(path.known))
                if path.error is None:
                    yield _Lead(number, witness)
                else:
                    yield self._blocked(number, f"{described(path.error)}.", witness)
                pending.append((number, fixed, game, path))
        optimality, cases = Optimality(steps), []
        for number, fixed, game, path in pending:
            for step in self._steps_of(path, game, optimality):
                try:
                    step()
                except DoubtError as doubt:
                    yield self._doubted(number, fixed, doubt)
                except Obstacle as error:
                    yield self._blocked(number, str(error))
            if path.reply:
                cases.append(path.reply.case(fixed, all_of(path.conditions)))
        if steps.hopeless:
            return
        allowed = 0.0 if steps.is_exact else float(self._tolerance)
        obligations = tuple(dict.fromkeys(steps.prover.obligations))
        yield Proposition(family.ranges, tuple(cases), allowed, obligations, steps.boxes)

    def _steps_of(
        self, path: Path, game: SymbolicGame | None, optimality: Optimality
    ) -> Iterator[Callable[[], None]]:
        for needs, (given, fault) in path.requirements.items():
            yield partial(self._steps.holds, needs, given, f"the formula never {fault}")
        if game and path.reply and not path.error:
            yield partial(optimality.prove, game, path.reply, path.known)

    def _blocked(self, number: int, obstacle: str, points: Sequence[Parameters] = ()) -> _Lead:
        self._steps.hopeless = True
        return _Lead(number, points, obstacle[0].upper() + obstacle[1:])

    def _doubted(self, number: int, fixed: Parameters, doubt: DoubtError) -> _Lead:
        points = self._floats(doubt.points)
        near = f" near {written(fixed | points[0])}" if points else ""
        why = doubt.why or f"it may fail{near}, though no solved program confirms that"
        # A single point, such as a pole, may lie between two floats.
        for point, name, side in itertools.product(points[-1:], self._family.ranges, (-1, 1)):
            points += self._floats([point | {name: math.nextafter(point[name], side * math.inf)}])
        return self._blocked(number, f"It is not proved that {doubt.step}: {why}.", points)

    def _floats(self, points: Sequence[Point]) -> list[dict[str, float]]:
        named = ({str(symbol): value for symbol, value in each.items()} for each in points)
        ranges = self._family.ranges.items()
        return [{name: within(float(each[name]), ends) for name, ends in ranges} for each in named]
