"""Searching a family's parameters for values at which a formula is wrong, and shrinking them.

Solving a game is dear and a formula is cheap. So the formula is also scanned alone, much more
finely, and a game is solved wherever it jumps or bends.
"""

import contextlib
import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import fields
from functools import partial

import numpy as np

from privgame.models.checks import Integers
from privgame.models.errors import InputError
from privgame.models.maxmin.results import Claim
from privgame.solvers.deadline import Deadline
from privgame.validation.checks.family import Family, NoGameError, Parameters, Trial, written
from privgame.validation.checks.regimes import narrowed, rough_places
from privgame.validation.checks.searching import (
    SHRINKING_SHARE,
    Span,
    Verification,
    digits_in,
    roundings,
    spread,
)

# One round tries this many evenly spaced values of every range, so none can miss a hundredth of it.
_SAMPLES = 128
_SCANNED, _SOLVED_ALONG, _MOST_CHANGES = 2049, 17, 6
_SCANNING_SHARE = 0.1  # of the time limit, for the formula alone in one round
# As a share of a range. Any closer to a jump of the optimum, a solver's tolerance picks the side.
_CLOSEST = 1e-6


class _SearchEndedError(Exception):
    """A counterexample was found, or the games or the time are spent."""


class FamilyVerifier:
    def __init__(self, family: Family, tolerance: float, seed: int) -> None:
        self._family, self._tolerance = family, tolerance
        self._random = np.random.default_rng(seed)
        self._tried: Counter[str] = Counter()
        self._trials: dict[str, tuple[Parameters, float]] = {}
        self._refused: list[NoGameError] = []
        self._found: Trial | None = None
        self._games, self._deadline = 0, Deadline()

    def search(
        self, games: int, time_limit: float, first_round_limit: float
    ) -> Verification[Trial, Parameters]:
        """Until the first samples are all tried, `first_round_limit` replaces `time_limit`."""
        self._games, self._deadline, timed_out = games, Deadline(first_round_limit), False
        try:
            self._explore(time_limit)
        except _SearchEndedError:
            timed_out = self._found is None and self._deadline.passed
        judged = [each for each, optimal in self._trials.values() if not math.isnan(optimal)]
        if not judged:
            raise InputError(f"No value of the parameters gave a game. {self._refused[0]}")
        found = self._found and self._shrink(self._found, Deadline(SHRINKING_SHARE * time_limit))
        untried = {
            name: float(
                np.diff(sorted([low, high, *(p[name] for p in judged)])).max() / (high - low)
            )
            for name, (low, high) in self._family.ranges.items()
        }
        tried, skipped = dict(self._tried), len(self._refused)
        return Verification(
            found, tried, self._tolerance, timed_out, judged[0], 0, skipped, untried
        )

    def _explore(self, time_limit: float) -> None:
        family, later = self._family, Deadline(time_limit)
        if not family.ranges:
            # If there are too many combinations, the samples still try each parameter's values.
            combinations = family.combinations()
            for parameters in (next(combinations), *self._samples()):
                self._try("listed values", parameters)
            self._deadline = later
            for parameters in combinations:
                self._try("listed values", parameters)
            return
        usual = {name: values[0] for name, values in family.choices.items()}
        usual |= {name: _round_values(each)[0] for name, each in family.ranges.items()}
        for name, limits in family.ranges.items():
            for value in (_round_values(limits)[0], *limits):
                self._try("ends and round values", usual | {name: value})
        for number in itertools.count():
            through, before = self._samples()[0] if number else usual, len(self._trials)
            for name in family.ranges:
                scanning = Deadline(_SCANNING_SHARE * time_limit / len(family.ranges))
                self._follow_formula(through, name, scanning)
            for parameters in self._samples():
                self._try("sampled", parameters)
            self._deadline = later
            for parameters in self._corners(16 if number else 48):
                self._try("ends and round values", parameters)
            for name in family.ranges:
                self._follow_optimum(through, name)
            if len(self._trials) == before:
                return

    def _try(self, kind: str, parameters: Parameters) -> float:
        """The optimum, or NaN where there is none."""
        parameters = {name: parameters[name] for name in self._family.names}
        if (key := written(parameters)) in self._trials:
            return self._trials[key][1]
        try:
            judged = self._family.check(parameters, self._tolerance)
            self._tried[kind] += 1
            self._found, optimal = judged if judged.reason else None, judged.solved.value
        except NoGameError as error:
            self._refused.append(error)
            optimal = math.nan
        self._trials[key] = parameters, optimal
        hopeless = len(self._refused) > 2 * _SAMPLES * (1 + self._tried.total())
        if self._found or self._tried.total() >= self._games or hopeless or self._deadline.passed:
            raise _SearchEndedError
        return optimal

    def _samples(self) -> list[Parameters]:
        """A Latin hypercube, in an order that covers each range evenly wherever it is cut short."""
        random, columns = self._random, dict[str, list[object]]()
        for name, (low, high) in self._family.ranges.items():
            shares = (_scrambled(random) + random.random()) / _SAMPLES
            columns[name] = (low + (high - low) * shares).tolist()
        for name, values in self._family.choices.items():
            places = np.resize(random.permutation(len(values)), _SAMPLES)
            columns[name] = [values[each] for each in random.permutation(places)]
        return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]

    def _corners(self, count: int) -> Iterator[Parameters]:
        """Ends and round values of all parameters together, where ties and zeros meet."""
        family, random = self._family, self._random
        for place in range(count):
            options = family.choices | {
                name: _round_values(limits) if place % 2 else list(limits)
                for name, limits in family.ranges.items()
            }
            yield {name: each[random.integers(len(each))] for name, each in options.items()}

    def _follow_formula(self, through: Parameters, name: str, scanning: Deadline) -> None:
        """Try both sides of each of the formula's own changes of regime, and between them."""
        low, high = self._family.ranges[name]
        read, width = partial(self._fingerprint, through, name), high - low
        grid, values = np.array([low, high]), np.array([read(low), read(high)])
        while len(grid) < _SCANNED and not scanning.passed:
            middles, places = (grid[:-1] + grid[1:]) / 2, np.arange(1, len(grid))
            values = np.insert(values, places, [read(each) for each in middles.tolist()])
            grid = np.insert(grid, places, middles)
        # Where it fails outright, one trial shows that.
        for value in grid[np.isnan(values)][:_MOST_CHANGES].tolist():
            self._try("changes of regime", through | {name: value})
        changes = sorted(
            narrowed(read, float(grid[at - 2]), float(grid[at + 2]), _CLOSEST * width / 8)
            for at in rough_places(values, _MOST_CHANGES)
            if not self._deadline.passed
        )
        between = [(left + right) / 2 for left, right in itertools.pairwise(changes)]
        steps = [side * share * width for share in (_CLOSEST, 1e-3) for side in (-1, 1)]
        for value in (*between, *(change + step for step in steps for change in changes)):
            if low <= value <= high:
                self._try("changes of regime", through | {name: value})

    def _follow_optimum(self, through: Parameters, name: str) -> None:
        """Close in on the optimum's sharpest bends. Every step on the way is a trial."""
        low, high = self._family.ranges[name]

        def optimum(value: float) -> float:
            return self._try("changes of regime", through | {name: value})

        # Uneven ends keep the halving off round numbers, where a jump may lie exactly.
        margins = (high - low) * self._random.uniform(0, 0.01, 2)
        grid = np.linspace(low + margins[0], high - margins[1], _SOLVED_ALONG).tolist()
        for at in rough_places(np.array([*map(optimum, grid)]), 2):
            narrowed(optimum, grid[at - 2], grid[at + 2], 100 * _CLOSEST * (high - low))

    def _fingerprint(self, through: Parameters, name: str, value: float) -> float:
        """One number that moves with every number in the formula's answer."""
        try:
            numbers = np.array([*_numbers_in(self._family.reply(through | {name: value}))])
        except (Exception, SystemExit):
            return math.nan
        total = float(numbers @ np.sqrt(np.arange(1.0, len(numbers) + 1)))
        return total if math.isfinite(total) else math.nan

    def _shrink(self, found: Trial, deadline: Deadline) -> Trial:
        """Take earlier choices and shorter numbers, one parameter at a time, while it fails."""
        while smaller := next(self._simpler_failures(found.parameters, deadline), None):
            found = smaller
        return found

    def _simpler_failures(self, parameters: Parameters, deadline: Deadline) -> Iterator[Trial]:
        for name, value in parameters.items():
            for simpler in self._simpler(name, value):
                if deadline.passed:
                    return
                with contextlib.suppress(NoGameError):
                    judged = self._family.check(parameters | {name: simpler}, self._tolerance)
                    if judged.reason:
                        yield judged

    def _simpler(self, name: str, value: float) -> list[object]:
        if name in self._family.choices:
            return [
                *itertools.takewhile(lambda each: each is not value, self._family.choices[name])
            ]
        low, high = self._family.ranges[name]
        near = [
            value,
            *(value + side * (high - low) * 10.0**-k for k in (2, 3, 4) for side in (-1, 1)),
        ]
        shorter = {*_round_values((low, high)), *itertools.chain(*map(roundings, near))}
        allowed = [each for each in shorter if low <= each <= high]
        ranked = sorted(allowed, key=lambda each: (digits_in(each), abs(each - value)))
        return [each for each in ranked if digits_in(each) < digits_in(value)]


def _round_values(limits: Span) -> list[float]:
    """The multiples of a power of ten in a range and its ends, from the middle outwards."""
    low, high = limits
    step = 10.0 ** math.floor(math.log10((high - low) / 2))
    multiples = range(math.ceil(low / step), math.floor(high / step) + 1)
    values = {low, high, *(float(f"{each * step:.12g}") for each in multiples)}
    values |= {each for each in (0.0, 0.5, 1.0) if low <= each <= high}
    inside = (each for each in values if low <= each <= high)
    return sorted(inside, key=lambda each: (abs(each - (low + high) / 2), each))


def _scrambled(random: np.random.Generator) -> Integers:
    """`spread`, shuffled within each doubling, so that two ranges do not move together."""
    order, start = np.array(spread(_SAMPLES)), 1
    while start < _SAMPLES:
        random.shuffle(order[start : 2 * start])
        start *= 2
    return np.asarray((order + random.integers(_SAMPLES)) % _SAMPLES)


def _numbers_in(reply: object) -> Iterator[float]:
    if isinstance(reply, Claim):
        reply = [getattr(reply, each.name) for each in fields(Claim)]
    if isinstance(reply, Mapping | list | tuple):
        for each in reply.values() if isinstance(reply, Mapping) else reply:
            yield from _numbers_in(each)
    elif isinstance(reply, np.ndarray):
        yield from reply.ravel().tolist()
    elif hasattr(reply, "__float__"):
        yield float(reply)
    elif hasattr(reply, "value"):
        yield from _numbers_in(reply.value)
