"""How a guard decides: one linear program for each step, checked against its rows afterwards."""

import threading

import highspy
import numpy as np

from privgame.formulations.observer.step import HighsStep, Step, Steps
from privgame.models.checks import Flags, Floats, frozen
from privgame.models.errors import InputError
from privgame.models.observer.promise import Caution, Knowledge, Promise
from privgame.solvers.backends.highs import HIGHS_OPTIONS

REMEMBERED_STEPS = 2_000
_REMEMBERED_CHANCES = 8_000_000
_SPARE_PAST_ROWS = 100
_ONLINE_MARGIN = 1e-10  # so that the solver's rounding seldom needs repair
_OFFLINE_MARGIN = 1e-3  # of δ: a row about the past closes only if it keeps some room
_threads = threading.local()


class Rule:
    """The chances of release in each state of knowledge. Only `offered` contexts are released."""

    def __init__(self, promise: Promise, offered: Flags, caution: Caution) -> None:
        if not (offered & promise.harmless).all() and (clue := promise.lasting_clue):
            raise InputError(f"A guard's silence could become permanent here, since {clue}.")
        self.promise, self.offered, self.caution = promise, offered, caution
        offline = promise.observer == "offline"
        margin = _OFFLINE_MARGIN * promise.delta if offline else _ONLINE_MARGIN
        self.steps = Steps(promise, offered, caution, margin)
        settled = promise.after_endless_silence
        self.settled_share = float(settled.belief @ best_chances(self.steps.at(settled)))
        """The chance of a release after an endless silence. If it is 0, nothing is released."""
        self._least = caution.patience * self.settled_share if self.settled_share else np.inf
        # Total silence lets the chain mix, which closes rows about the past.
        self._most_past = 2 * len(settled.past) + _SPARE_PAST_ROWS * len(promise.columns)
        self.remembered = min(REMEMBERED_STEPS, _REMEMBERED_CHANCES // len(offered) ** 2)
        self._chances: dict[tuple[int | None, int], Floats] = {}
        self._latest: dict[int | None, tuple[int, Knowledge, Floats]] = {}

    def __reduce__(self) -> tuple[type, tuple[Promise, Flags, Caution]]:
        return Rule, (self.promise, self.offered, self.caution)

    def decide(self, known: Knowledge) -> Floats:
        step = self.steps.at(known)
        if len(known.past) <= self._most_past and known.belief @ ~step.barred >= self._least:
            chances = best_chances(step)
            if known.belief @ chances >= self._least:
                return frozen(chances)
        return frozen(np.zeros(len(known.belief)))

    def chances(self, last: int | None, silent: int) -> Floats:
        remembered = self._chances.get((last, silent))
        return self.follow(last, silent)[1] if remembered is None else remembered

    def follow(self, last: int | None, silent: int) -> tuple[Knowledge, Floats]:
        """Follow a silence. Its first steps and its latest are remembered, and no others."""
        latest = self._latest.get(last)
        if latest is None or latest[0] > silent:
            known = self.promise.after_release(last)
            latest = 0, known, self._recall(last, 0, known)
        reached, known, chances = latest
        for position in range(reached + 1, silent + 1):
            known = self.promise.after_silence(known, chances)
            chances = self._recall(last, position, known)
        self._latest[last] = silent, known, chances
        return known, chances

    def _recall(self, last: int | None, silent: int, known: Knowledge) -> Floats:
        if silent >= self.remembered:
            return self.decide(known)
        if (last, silent) not in self._chances:
            self._chances[last, silent] = self.decide(known)
        return self._chances[last, silent]


def best_chances(step: Step) -> Floats:
    """The optimum of a step. If the solver gives none, silence is the safe answer."""
    program = HighsStep(step)
    if not program.is_needed:
        return repaired(step, program.chances(0.0))
    solution = _solved(program)
    if solution is None:
        return np.zeros(len(step.belief))
    return repaired(step, program.chances(np.array(solution.col_value)))


def multipliers(step: Step) -> Floats:
    """The dual of each event's row. Any that are not negative give a bound on the optimum."""
    program, duals = HighsStep(step), np.zeros(len(step.limits))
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
