"""How a guard decides: one linear program for each step, checked against its rows afterwards."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import highspy
import numpy as np

from privgame.formulations.observer.step import Caution, HighsStep, Step, step_program
from privgame.models.checks import Flags, Floats, Integers, frozen
from privgame.models.observer.promise import Knowledge, Promise
from privgame.solvers.backends.highs import HIGHS_OPTIONS

UNKNOWN = -1
"""A context of a real trace that the chain lacks. Nothing is released there."""
RECALLED_STEPS = 200
"""How many of a silence's latest steps a position can recount, for a guard that takes over."""
_CACHED_NUMBERS = 8_000_000
_CACHED_STEPS = 300
_SPARE_PAST_EVENTS = 100
_ONLINE_MARGIN = 1e-10  # so that the solver's rounding seldom needs repair
_OFFLINE_MARGIN = 1e-3  # of δ: an event in the past closes only if it keeps some room
_WIDE = 100  # contexts, from which a sort is several times faster than the simplex method
_threads = threading.local()


@dataclass(eq=False)
class Rule:
    """The chances of release in each state of knowledge.

    Only `offered` contexts are released, and nothing in the `silent_hours` of the week.
    """

    promise: Promise
    offered: Flags
    caution: Caution
    silent_hours: frozenset[int] = frozenset()

    def __post_init__(self) -> None:
        self.silence: Floats = frozen(np.zeros(len(self.offered)))
        self.spare = _CACHED_NUMBERS
        """The room left for positions. With a clock, too few of them recur to be worth keeping."""
        self.share_after_endless_silence = cache(self._share_after_endless_silence)
        self._released: dict[int | None, Position] = {}
        self._latest: Position | None = None

    def __reduce__(self) -> tuple[type, tuple[Promise, Flags, Caution, frozenset[int]]]:
        return Rule, (self.promise, self.offered, self.caution, self.silent_hours)

    def program(self, known: Knowledge, step: int) -> Step:
        offline = self.promise.observer == "offline"
        margin = _OFFLINE_MARGIN * self.promise.delta if offline else _ONLINE_MARGIN
        return step_program(self.promise, self.offered, self.caution, margin, known, step)

    def _share_after_endless_silence(self, phase: int) -> float:
        program = self.program(self.promise.after_endless_silence(phase), phase)
        return float(program.belief @ best_chances(program))

    def decide(self, known: Knowledge, step: int) -> Floats:
        promise, rested = self.promise, self.share_after_endless_silence(step % self.promise.period)
        if promise.observers.hour(step) in self.silent_hours or not (promise.clock or rested):
            return self.silence
        # Total silence lets the chains mix, which closes events in the past.
        usual = len(promise.after_endless_silence(step).past.about)
        if len(known.past.about) > 2 * usual + _SPARE_PAST_EVENTS * len(promise.columns):
            return self.silence
        program, least = self.program(known, step), self.caution.patience * rested
        if program.belief @ ~program.barred * (1 - program.floor) < least:
            return self.silence
        chances = best_chances(program)
        return frozen(chances) if program.belief @ chances >= least else self.silence

    def position(self, last: int | None, step: int = 0, pause: int = 0) -> "Position":
        """Before `step`, just after a release of `last`. None stands for the very start."""
        if not pause and (found := self._released.get(last)):
            return found
        promise = self.promise
        known = promise.at_start(step) if last is None else promise.after_release(last, step)
        found = Position(self, step if promise.clock else 0, last, 0, known, pause)
        if not (promise.clock or pause):
            self._released[last], found.is_cached = found, True
        return found

    def follow(self, last: int | None, silent: int, step: int) -> "Position":
        """Before `step`, with `silent` steps since `last`. Callers often ask for them in order."""
        at, start = self._latest, step - silent
        if not at or (at.last, at.step - at.silent) != (last, start) or at.silent > silent:
            at = self.position(last, start)
        while at.silent < silent:
            at = at.after_silence()
        self._latest = at
        return at

    def run(
        self, paths: Integers, first: int, random: np.random.Generator
    ) -> Iterator[tuple[Integers, Floats, Flags]]:
        """Each step of some paths, from `first`: its contexts, its chances, and which released."""
        positions, rows = [self.position(None, first)] * paths.shape[1], np.arange(paths.shape[1])
        coins = np.where(paths == UNKNOWN, np.inf, random.random(paths.T.shape).T)
        for now, coin in zip(paths, coins, strict=True):
            chances = np.array([each.chances for each in positions])
            released = coin < chances[rows, now]
            yield now, chances, released
            outcomes = zip(positions, now.tolist(), released.tolist(), strict=True)
            positions = [
                each.after_release(context) if passed else each.after_silence()
                for each, context, passed in outcomes
            ]


class Position:
    """A place in a guard: before `step`, with `silent` steps since `last` was released.

    Each step is safe for what is `known` before it, however that came about. `recalled` holds the
    chances of the latest silent steps, and `origin` what was known before them. The next `pause`
    steps are wholly silent.
    """

    def __init__(
        self, rule: Rule, step: int, last: int | None, silent: int, known: Knowledge, pause: int = 0
    ) -> None:
        self.rule, self.step, self.last, self.silent = rule, step, last, silent
        self.known, self.origin, self.pause = known, known, pause
        self.recalled: tuple[Floats, ...] = ()
        self.is_cached = False
        self._following: Position | None = None

    @cached_property
    def chances(self) -> Floats:
        return self.rule.silence if self.pause else self.rule.decide(self.known, self.step)

    def after_release(self, context: int) -> "Position":
        return self.rule.position(context, self.step + 1)

    def after_silence(self, chances: Floats | None = None) -> "Position":
        """The step was silent, at the rule's chances unless others are given."""
        if chances is None and self._following:
            return self._following
        rule, step, used = self.rule, self.step, self.chances if chances is None else chances
        known = rule.promise.after_silence(self.known, used, step)
        after = Position(rule, step + 1, self.last, self.silent + 1, known, max(self.pause - 1, 0))
        after.origin, after.recalled = self.origin, (*self.recalled, used)[-RECALLED_STEPS:]
        if len(self.recalled) == RECALLED_STEPS:
            oldest = self.recalled[0]
            after.origin = rule.promise.after_silence(self.origin, oldest, step - RECALLED_STEPS)
        if chances is None and self.is_cached and self.silent < _CACHED_STEPS and rule.spare > 0:
            rule.spare -= 2 * known.belief.size + known.past.chances.size + 500
            self._following, after.is_cached = after, True
        return after

    def silence(self) -> Iterator["Position"]:
        """This position, and each that follows while nothing is released."""
        position = self
        while True:
            yield position
            position = position.after_silence()


def best_chances(step: Step) -> Floats:
    """The optimum of a step. If the solver gives none, silence is the safe answer."""
    program = HighsStep(step)
    if not program.is_needed:
        return repaired(step, program.chances(0.0))
    point = program.knapsack() if len(program.most) >= _WIDE else None
    if point is None and (solution := _solved(program)) is not None:
        point = np.array(solution.col_value)
    return np.zeros(len(step.belief)) if point is None else repaired(step, program.chances(point))


def multipliers(step: Step) -> Floats:
    """The dual of each row. Any that are not negative give a bound on the optimum."""
    program, duals = HighsStep(step), np.zeros(step.limits.size)
    if program.is_needed and (solution := _solved(program)) is not None:
        duals[program.rows] = np.maximum(-np.array(solution.row_dual), 0)
    return duals


def repaired(step: Step, chances: Floats) -> Floats:
    """The chances, moved towards total silence for as long as they break a row."""
    excess = step.excess(chances)
    if not (broken := excess > 0).any():
        return chances
    room = np.maximum(-step.excess(np.zeros_like(chances)), 0)
    shift = max(float((excess[broken] / (excess + room)[broken]).max()), 1e-16)
    while (shift := 2 * shift) < 1:
        moved = chances * (1 - shift)
        if (step.excess(moved) <= 0).all():
            return moved
    return np.zeros_like(chances)


def _solved(program: HighsStep) -> highspy.HighsSolution | None:
    """Always from a cold start: among tied optima, the choice must not depend on earlier calls."""
    if not hasattr(_threads, "highs"):
        _threads.highs = highspy.Highs()
        for option, value in HIGHS_OPTIONS.items():
            _threads.highs.setOptionValue(option, value)
    highs = _threads.highs
    program.load(highs)
    highs.run()
    solved = highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return highs.getSolution() if solved else None
