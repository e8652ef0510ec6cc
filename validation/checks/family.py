"""A user's family of games, as a space to search.

Solving a game is dear and a formula is cheap. So the formula is also scanned alone, much more
finely, and a game is solved wherever it jumps or bends. A Latin hypercube covers the rest.
"""

import itertools
import math
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from privgame.models.errors import InfeasibleError, InputError, PrivgameError, SolverError
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.results import Claim
from privgame.solvers.deadline import Deadline
from privgame.solvers.game.once import as_game, as_policy
from privgame.solvers.stage.feasibility import feasible_point
from privgame.validation.checks.expressions import Expressions
from privgame.validation.checks.game_judging import game_trial
from privgame.validation.checks.ranges import (
    Parameters,
    Ranges,
    Span,
    roundings,
    shorter,
    spread,
    written,
)
from privgame.validation.checks.regimes import changes
from privgame.validation.checks.search import Search, Space
from privgame.validation.checks.stage_judging import stage_trial
from privgame.validation.checks.trials import Fault, NoGameError, Trial, is_users, stated

# One round tries this many evenly spaced values of every range, so none can miss a hundredth of it.
_SAMPLES, _FIRST_SAMPLES = 128, 16
_MOST_HALVINGS, _SOLVED_ALONG, _MOST_CHANGES = 11, 17, 6
_SCANNING_SHARE = 0.1  # of the time limit, for the formula alone in one round
# As a share of a range. Any closer to a jump of the optimum, a solver's tolerance picks the side.
_CLOSEST = 1e-6
_LIST_WHOLE_NUMBERS = " A range gives floats: list the values of an integer, as in [2, 3] or 2,3."


class Family(Ranges, Space[Parameters]):
    """`build` and `formula` are both called with the parameters, by name."""

    def __init__(self, build: Callable[..., object], formula: Any, over: object, seed: int = 0):
        super().__init__(over)
        if not (expressions := Expressions(formula)).is_empty:
            formula = expressions
        if not callable(formula):
            raise InputError(
                f"A formula is a function of the parameters or a SymPy expression in them, not "
                f"{formula!r:.60}."
            )
        self.check_build(build)
        self.build, self.formula, self.is_finite = build, formula, not self.ranges
        self.read = self.taken_by("The formula", formula)
        self._random = np.random.default_rng(seed)
        self._optima: dict[object, float] = {}
        self._rounds = {name: _round_values(each) for name, each in self.ranges.items()}
        self._usual = {name: each[0] for name, each in (self.choices | self._rounds).items()}
        self._samples = self._hypercube()

    def trial(self, case: Parameters, tolerance: float) -> Trial:
        parameters = {name: case[name] for name in self.names}
        with self._building(parameters):
            built = self.build(**parameters)
        game = as_game(built)
        with self._building(parameters):
            _check_stages(game)
        try:
            reply = stated(self._reply(parameters))
        except (Exception, SystemExit) as error:
            reply = Fault.raised(error)
        try:
            if stage := game.single_stage:
                trial = stage_trial(stage, reply, tolerance)
            else:
                trial = game_trial(game, reply, tolerance)
        except (InfeasibleError, SolverError) as error:
            raise NoGameError(str(error), parameters) from error
        gap, scale = as_policy(trial.solved).error_bound, max(game.dynamics.scale, trial.scale)
        if not trial.reason and (gap is None or gap > tolerance * scale):
            raise NoGameError(f"The game was not solved to {tolerance:g}.", parameters)
        return replace(trial, parameters=parameters)

    def draw(self, search: Search[Parameters]) -> None:
        search.is_covering = True
        if self.is_finite:
            # If there are too many combinations, the samples still try each parameter's values.
            self._try(search, "listed values", [self._usual, *self._samples])
        for name, ends in self.ranges.items():
            points = (self._usual | {name: each} for each in (self._usual[name], *ends))
            self._try(search, "ends and round values", points)
        self._try(search, "sampled", self._samples[:_FIRST_SAMPLES])

    def scan(self, search: Search[Parameters]) -> None:
        if self.is_finite:
            search.is_covering = False
            self._try(search, "listed values", self.combinations())
            return
        through = self._usual
        for corners in itertools.chain([48], itertools.repeat(16)):
            before = len(self._optima)
            for name in self.ranges:
                search.end_if_spent()
                self._follow_formula(search, through, name)
            self._try(search, "sampled", self._samples)
            search.is_covering = False
            self._try(search, "ends and round values", self._corners(corners))
            for name in self.ranges:
                self._follow_optimum(search, through, name)
            if len(self._optima) == before:
                return
            through, self._samples = self._hypercube()[0], self._hypercube()

    def simpler(self, case: Parameters, found: Trial) -> Iterator[Parameters]:
        """Earlier choices and shorter numbers, one parameter at a time."""
        for name, value in found.parameters.items():
            others: list[Any]
            if name in self.choices:
                others = self.choices[name][: self.place(name, value)]
            else:
                low, high = self.ranges[name]
                near = value + (high - low) * np.array([0, -1e-2, 1e-2, -1e-3, 1e-3, -1e-4, 1e-4])
                rounded = itertools.chain(self._rounds[name], *map(roundings, near))
                others = shorter(value, rounded, (low, high))
            yield from (case | {name: each} for each in others)

    def around(self, trial: Trial) -> tuple[Self, Parameters]:
        return self, trial.parameters

    def place(self, name: str, value: Any) -> Any:
        """A number for a parameter's value. Listed values, which may be anything, count from 0."""
        return value if name in self.ranges else [*map(id, self.choices[name])].index(id(value))

    @contextmanager
    def _building(self, parameters: Parameters) -> Iterator[None]:
        """A refusal means that there is no game here. Anything else is a bug in the user's code."""
        try:
            yield
        except (Exception, SystemExit) as error:
            if (bug := _bug_behind(error)) is None:
                raise NoGameError(str(error), parameters) from error
            whole = isinstance(bug, TypeError) and self.ranges and "float" in str(bug)
            raise InputError(
                f"Building the game at {written(parameters)} raised {bug!r}{_line_of(bug)}."
                f"{_LIST_WHOLE_NUMBERS if whole else ''}"
            ) from bug

    def _reply(self, parameters: Parameters) -> object:
        return self.formula(**{name: parameters[name] for name in self.read})

    def _try(self, search: Search[Parameters], kind: str, points: Iterable[Parameters]) -> float:
        """Try each point that is new, and give the last one's optimum, or NaN if it has none."""
        optimum = math.nan
        for point in points:
            key = tuple(point[n] if n in self.ranges else id(point[n]) for n in self.names)
            if key not in self._optima:
                trial = search.attempt(kind, point)
                self._optima[key] = trial.optimal if trial else math.nan
            optimum = self._optima[key]
        return optimum

    def _hypercube(self) -> list[Parameters]:
        """In an order that covers each range evenly wherever it is cut short."""
        random, columns = self._random, dict[str, list[Any]]()
        for name, (low, high) in self.ranges.items():
            # Shuffled within each doubling, so that two ranges do not move together.
            parts = np.split(np.array(spread(_SAMPLES)), 2 ** np.arange(_SAMPLES.bit_length() - 1))
            order = np.hstack([*map(random.permutation, parts)]) + random.integers(_SAMPLES)
            shares = (order % _SAMPLES + random.random()) / _SAMPLES
            columns[name] = (low + (high - low) * shares).tolist()
        for name, values in self.choices.items():
            places = np.resize(random.permutation(len(values)), _SAMPLES)
            columns[name] = [values[each] for each in random.permutation(places)]
        return [{name: each[row] for name, each in columns.items()} for row in range(_SAMPLES)]

    def _corners(self, count: int) -> Iterator[Parameters]:
        """Ends and round values of all parameters together, where ties and zeros meet."""
        for turn in range(count):
            options: dict[str, Any] = self.choices | (self._rounds if turn % 2 else self.ranges)
            yield {name: each[self._random.integers(len(each))] for name, each in options.items()}

    def _follow_formula(self, search: Search[Parameters], through: Parameters, name: str) -> None:
        """Try both sides of each of the formula's own changes of regime, and between them."""
        low, high = self.ranges[name]
        read = cache(lambda value: self._fingerprint(through | {name: value}))
        scanning = Deadline(_SCANNING_SHARE * search.seconds / len(self.ranges))
        for halvings in range(2, _MOST_HALVINGS + 1):
            grid = np.linspace(low, high, 2**halvings + 1).tolist()
            failing = [each for each in grid if math.isnan(read(each))]
            if scanning.passed:
                break
        found = sorted(changes(read, grid, _MOST_CHANGES, _CLOSEST * (high - low) / 8))
        between = [(left + right) / 2 for left, right in itertools.pairwise(found)]
        steps = (-_CLOSEST, _CLOSEST, -1e-3, 1e-3)
        beside = [change + step * (high - low) for step in steps for change in found]
        values = (
            each for each in failing[:_MOST_CHANGES] + between + beside if low <= each <= high
        )
        self._try(search, "changes of regime", (through | {name: each} for each in values))

    def _follow_optimum(self, search: Search[Parameters], through: Parameters, name: str) -> None:
        """Close in on the optimum's sharpest bends. Every step on the way is a trial."""
        low, high = self.ranges[name]

        def optimum(value: float) -> float:
            return self._try(search, "changes of regime", [through | {name: value}])

        # Uneven ends keep the halving off round numbers, where a jump may lie exactly.
        margins = (high - low) * self._random.uniform(0, 0.01, 2)
        grid = np.linspace(low + margins[0], high - margins[1], _SOLVED_ALONG).tolist()
        changes(optimum, grid, 2, 100 * _CLOSEST * (high - low))

    def _fingerprint(self, parameters: Parameters) -> float:
        """One number that moves with every number in the formula's answer."""
        try:
            numbers = enumerate(_numbers_in(self._reply(parameters)), start=1)
            total = sum(each * math.sqrt(place) for place, each in numbers)
        except (Exception, SystemExit):
            return math.nan
        return total if math.isfinite(total) else math.nan


def _check_stages(game: MarkovGame) -> None:
    """This also runs the user's constraints. Matrix games have none, and are always feasible."""
    dynamics = game.dynamics
    if dynamics.matrices(game.worth(0.0)) is None:
        for stage in dict.fromkeys(map(dynamics.stage, range(len(dynamics)))):
            feasible_point(stage)


def _bug_behind(error: BaseException) -> BaseException | None:
    """An error of the user's code, even one that we passed on as ours. A refusal is no bug."""
    if not isinstance(error, PrivgameError):
        return error
    *_, (raised_in, _) = traceback.walk_tb(error.__traceback__)
    if is_users(raised_in.f_globals.get("__name__")) or (cause := error.__cause__) is None:
        return None
    return _bug_behind(cause) if isinstance(cause, PrivgameError) or _line_of(cause) else None


def _line_of(error: BaseException) -> str:
    """The last line of the user's own code that an error passed through."""
    for frame, line in reversed([*traceback.walk_tb(error.__traceback__)]):
        if is_users(frame.f_globals.get("__name__")):
            return f", on line {line} of {Path(frame.f_code.co_filename).name}"
    return ""


def _round_values(limits: Span) -> list[float]:
    """The multiples of a power of ten in a range and its ends, from the middle outwards."""
    low, high = limits
    step = 10.0 ** math.floor(math.log10((high - low) / 2))
    multiples = range(math.ceil(low / step), math.floor(high / step) + 1)
    values = {low, high, 0.0, 0.5, 1.0, *(float(f"{each * step:.12g}") for each in multiples)}
    inside = (each for each in values if low <= each <= high)
    return sorted(inside, key=lambda each: (abs(each - (low + high) / 2), each))


def _numbers_in(reply: object) -> Iterator[float]:
    reply = vars(reply) if isinstance(reply, Claim) else reply
    if isinstance(reply, Mapping | list | tuple):
        for each in reply.values() if isinstance(reply, Mapping) else reply:
            yield from _numbers_in(each)
    elif isinstance(reply, np.ndarray):
        yield from np.asarray(reply.real, float).ravel().tolist()
    elif hasattr(reply, "__float__"):
        yield float(getattr(reply, "real", reply))
    elif hasattr(reply, "value"):
        yield from _numbers_in(reply.value)
