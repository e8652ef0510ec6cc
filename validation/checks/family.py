"""A user's family of games, as a space to search.

Solving a game is dear and a formula is cheap. So the formula is also scanned alone, much more
finely, and a game is solved wherever it jumps or bends. A Latin hypercube covers the rest.
"""

import itertools
import math
import traceback
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from privgame.models.checks import Integers
from privgame.models.errors import InputError, PrivgameError, SolverError
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.results import Claim
from privgame.models.maxmin.stage import BaseStage
from privgame.solvers.deadline import Deadline
from privgame.solvers.game.once import as_game
from privgame.solvers.stage.feasibility import feasible_point
from privgame.validation.checks.expressions import Expressions
from privgame.validation.checks.game_judging import game_trial
from privgame.validation.checks.ranges import (
    Parameters,
    Ranges,
    Span,
    digits_in,
    roundings,
    spread,
    written,
)
from privgame.validation.checks.regimes import narrowed, rough_places
from privgame.validation.checks.search import Search
from privgame.validation.checks.stage_judging import stage_trial
from privgame.validation.checks.trials import Failure, NoGameError, Trial, is_users, stated

# One round tries this many evenly spaced values of every range, so none can miss a hundredth of it.
_SAMPLES, _FIRST_SAMPLES = 128, 16
_SCANNED, _SOLVED_ALONG, _MOST_CHANGES = 2049, 17, 6
_SCANNING_SHARE = 0.1  # of the time limit, for the formula alone in one round
# As a share of a range. Any closer to a jump of the optimum, a solver's tolerance picks the side.
_CLOSEST = 1e-6
_LIST_WHOLE_NUMBERS = " A range gives floats: list the values of an integer, as in [2, 3] or 2,3."
_Try = Callable[[str, Parameters], float]


class Family(Ranges):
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
        self.build, self.formula = build, formula
        self.read = self.taken_by("The formula", formula)
        self._random = np.random.default_rng(seed)
        self._optima: dict[object, float] = {}
        self._hypercube = self._samples()

    def trial(self, case: Parameters, tolerance: float) -> Trial:
        parameters = {name: case[name] for name in self.names}
        try:
            built = self._built(parameters)
            try:
                reply = stated(self._reply(parameters))
            except (Exception, SystemExit) as error:
                reply = Failure.of(error)
            if isinstance(built, BaseStage):
                trial = stage_trial(built, reply, tolerance)
                gap, scale = trial.solved.gap, built.scale(trial.optimal)
            else:
                trial = game_trial(built, reply, tolerance)
                gap, scale = trial.solved.error_bound, built.dynamics.scale
        except (NoGameError, SolverError) as error:
            raise NoGameError(str(error), parameters) from error
        if not trial.reason and (gap is None or gap > tolerance * (scale or 1.0)):
            raise NoGameError(f"The game was not solved to {tolerance:g}.", parameters)
        return replace(trial, parameters=parameters)

    def draw(self, search: Search[Parameters]) -> None:
        attempt, search.is_covering = partial(self._attempt, search), True
        if not self.ranges:
            # If there are too many combinations, the samples still try each parameter's values.
            for parameters in (next(self.combinations()), *self._hypercube):
                attempt("listed values", parameters)
        for name, limits in self.ranges.items():
            for value in (_round_values(limits)[0], *limits):
                attempt("ends and round values", self._usual() | {name: value})
        for parameters in self._hypercube[:_FIRST_SAMPLES]:
            attempt("sampled", parameters)

    def scan(self, search: Search[Parameters]) -> bool:
        attempt, through = partial(self._attempt, search), self._usual()
        if not self.ranges:
            search.is_covering = False
            for parameters in self.combinations():
                attempt("listed values", parameters)
            return True
        for corners in itertools.chain([48], itertools.repeat(16)):
            before = len(self._optima)
            for name in self.ranges:
                search.end_if_spent()
                scanning = Deadline(_SCANNING_SHARE * search.seconds / len(self.ranges))
                self._follow_formula(attempt, through, name, scanning)
            for parameters in self._hypercube:
                attempt("sampled", parameters)
            search.is_covering = False
            for parameters in self._corners(corners):
                attempt("ends and round values", parameters)
            for name in self.ranges:
                self._follow_optimum(attempt, through, name)
            if len(self._optima) == before:
                break
            through, self._hypercube = self._samples()[0], self._samples()
        return False

    def simpler(self, case: Parameters, found: Trial) -> Iterator[Parameters]:
        """Earlier choices and shorter numbers, one parameter at a time."""
        for name, value in found.parameters.items():
            if name in self.choices:
                others = self.choices[name][: [*map(id, self.choices[name])].index(id(value))]
            else:
                others = [*_shorter(value, self.ranges[name])]
            yield from (case | {name: each} for each in others)

    def _built(self, parameters: Parameters) -> BaseStage | MarkovGame:
        try:
            built = self.build(**parameters)
            for stage in getattr(built, "stages", [built] * isinstance(built, BaseStage)):
                feasible_point(stage)
        except (Exception, SystemExit) as error:
            if (bug := _bug_behind(error)) is None:
                raise NoGameError(str(error)) from error
            whole = isinstance(bug, TypeError) and self.ranges and "float" in str(bug)
            raise InputError(
                f"Building the game at {written(parameters)} raised {bug!r}{_line_of(bug)}."
                f"{_LIST_WHOLE_NUMBERS if whole else ''}"
            ) from bug
        return built if isinstance(built, BaseStage) else as_game(built)

    def _reply(self, parameters: Parameters) -> object:
        return self.formula(**{name: parameters[name] for name in self.read})

    def _attempt(self, search: Search[Parameters], kind: str, parameters: Parameters) -> float:
        """The optimum, or NaN where there is none."""
        key = tuple(id(parameters[n]) if n in self.choices else parameters[n] for n in self.names)
        if key not in self._optima:
            trial = search.attempt(kind, parameters)
            self._optima[key] = trial.optimal if trial else math.nan
        return self._optima[key]

    def _usual(self) -> Parameters:
        firsts = {name: values[0] for name, values in self.choices.items()}
        return firsts | {name: _round_values(each)[0] for name, each in self.ranges.items()}

    def _samples(self) -> list[Parameters]:
        """A Latin hypercube, in an order that covers each range evenly wherever it is cut short."""
        random, columns = self._random, dict[str, list[object]]()
        for name, (low, high) in self.ranges.items():
            shares = (_scrambled(random) + random.random()) / _SAMPLES
            columns[name] = (low + (high - low) * shares).tolist()
        for name, values in self.choices.items():
            places = np.resize(random.permutation(len(values)), _SAMPLES)
            columns[name] = [values[each] for each in random.permutation(places)]
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _corners(self, count: int) -> Iterator[Parameters]:
        """Ends and round values of all parameters together, where ties and zeros meet."""
        for place in range(count):
            options = self.choices | {
                name: _round_values(limits) if place % 2 else list(limits)
                for name, limits in self.ranges.items()
            }
            yield {name: each[self._random.integers(len(each))] for name, each in options.items()}

    def _follow_formula(
        self, attempt: _Try, through: Parameters, name: str, scanning: Deadline
    ) -> None:
        """Try both sides of each of the formula's own changes of regime, and between them."""
        low, high = self.ranges[name]
        read, width = partial(self._fingerprint, through, name), high - low
        grid, values = np.array([low, high]), np.array([read(low), read(high)])
        while len(grid) < _SCANNED and not scanning.passed:
            middles, places = (grid[:-1] + grid[1:]) / 2, np.arange(1, len(grid))
            values = np.insert(values, places, [read(each) for each in middles.tolist()])
            grid = np.insert(grid, places, middles)
        # Where it fails outright, one trial shows that.
        for value in grid[np.isnan(values)][:_MOST_CHANGES].tolist():
            attempt("changes of regime", through | {name: value})
        changes = sorted(
            narrowed(read, float(grid[at - 2]), float(grid[at + 2]), _CLOSEST * width / 8)
            for at in rough_places(values, _MOST_CHANGES)
        )
        between = [(left + right) / 2 for left, right in itertools.pairwise(changes)]
        steps = [side * share * width for share in (_CLOSEST, 1e-3) for side in (-1, 1)]
        for value in (*between, *(change + step for step in steps for change in changes)):
            if low <= value <= high:
                attempt("changes of regime", through | {name: value})

    def _follow_optimum(self, attempt: _Try, through: Parameters, name: str) -> None:
        """Close in on the optimum's sharpest bends. Every step on the way is a trial."""
        low, high = self.ranges[name]

        def optimum(value: float) -> float:
            return attempt("changes of regime", through | {name: value})

        # Uneven ends keep the halving off round numbers, where a jump may lie exactly.
        margins = (high - low) * self._random.uniform(0, 0.01, 2)
        grid = np.linspace(low + margins[0], high - margins[1], _SOLVED_ALONG).tolist()
        for at in rough_places(np.array([*map(optimum, grid)]), 2):
            narrowed(optimum, grid[at - 2], grid[at + 2], 100 * _CLOSEST * (high - low))

    def _fingerprint(self, through: Parameters, name: str, value: float) -> float:
        """One number that moves with every number in the formula's answer."""
        try:
            numbers = np.array([*_numbers_in(self._reply(through | {name: value}))])
        except (Exception, SystemExit):
            return math.nan
        total = float(numbers @ np.sqrt(np.arange(1.0, len(numbers) + 1)))
        return total if math.isfinite(total) else math.nan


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


def _shorter(value: float, limits: Span) -> list[float]:
    low, high = limits
    near = (value + side * (high - low) * 10.0**-k for k in (2, 3, 4) for side in (-1, 1))
    found = {*_round_values(limits), *roundings(value), *itertools.chain(*map(roundings, near))}
    allowed = (e for e in found if low <= e <= high and digits_in(e) < digits_in(value))
    return sorted(allowed, key=lambda each: (digits_in(each), abs(each - value)))


def _scrambled(random: np.random.Generator) -> Integers:
    """`spread`, shuffled within each doubling, so that two ranges do not move together."""
    order, start = np.array(spread(_SAMPLES)), 1
    while start < _SAMPLES:
        random.shuffle(order[start : 2 * start])
        start *= 2
    return np.asarray((order + random.integers(_SAMPLES)) % _SAMPLES)


def _numbers_in(reply: object) -> Iterator[float]:
    reply = vars(reply) if isinstance(reply, Claim) else reply
    if isinstance(reply, Mapping | list | tuple):
        for each in reply.values() if isinstance(reply, Mapping) else reply:
            yield from _numbers_in(each)
    elif isinstance(reply, np.ndarray):
        yield from reply.ravel().tolist()
    elif hasattr(reply, "__float__"):
        yield float(reply)
    elif hasattr(reply, "value"):
        yield from _numbers_in(reply.value)
