"""A guard for a timed trace: its observers, its silent hours, and a trial on the trace's end."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from privgame.formulations.observer.step import Caution
from privgame.models.checks import Flags, Floats, Integers
from privgame.models.context.chain import Chain
from privgame.models.context.policy import Plays
from privgame.models.errors import PrivgameWarning
from privgame.models.maxmin.results import Draw, Mixture
from privgame.models.observer.clock import HOUR, NO_READING, WEEK_HOURS, Clock, Steps
from privgame.models.observer.observers import Habits, Observers, counted_moves, folded
from privgame.models.observer.promise import Promise
from privgame.models.observer.results import HeldOut
from privgame.models.observer.routine import routine_hours, silent_hours
from privgame.models.wording import counted
from privgame.solvers.observer.filtering import Record, beliefs
from privgame.solvers.observer.guard import Guard, offered_contexts, warn_if_silent
from privgame.solvers.observer.rule import Rule
from privgame.solvers.observer.shares import upper_bound

MAX_TIMED_CONTEXTS = 100
_MOST_HELD_OUT = 700
# Each observer's name, the hours in its cycle, and its shrinkage.
_OBSERVERS = (
    ("hour", 24, 1.0),
    ("hour, shrunk", 24, 8.0),
    ("weekday", WEEK_HOURS, 1.0),
    ("weekday, shrunk", WEEK_HOURS, 8.0),
)
_JUDGES = (("hour", 24, 3.0), ("weekday", WEEK_HOURS, 3.0))
_CAUTION = Caution(ahead=0.6, behind=0.3, patience=0.45)
_FLOORS = (0.1, 0.2)
_NEARBY_HOURS = 2
# The further chances of a visit, and of its lasting, that the suspicious observer allows for.
_MORE_VISITS, _LONGER_VISITS = 0.02, 0.1
_QUIET = 0.05


@dataclass(frozen=True)
class _Sample:
    """The steps of a trace, numbered as the guard's `contexts` are."""

    clock: Clock
    contexts: tuple[str, ...]
    slots: Integers
    steps: Integers

    def counts(self, until: int | None) -> Floats:
        return counted_moves(self.slots[:until], self.steps[:until], self.clock, len(self.contexts))

    def observers(self, habits: Sequence[Habits]) -> Observers:
        """These, after the chain that knows no time, which is fitted to the first one's counts."""
        plain = Habits("", 0, folded(habits[0].counts, 1))
        return Observers(Chain(plain.matrices()[0], self.contexts), self.clock, habits)


def guard_for_trace(
    steps: Steps,
    clock: Clock,
    sensitive: Sequence[str],
    delta: float,
    observer: str,
    sensors: tuple[str, ...],
    plays: Mapping[str, tuple[Mixture, ...]],
    kept_silent: frozenset[int],
) -> Guard:
    """`plays` has what each context may release. The hours `kept_silent` are an older guard's."""
    sample = _sample(steps, clock, sensitive)
    withheld = ((Draw(1.0, np.zeros(len(sensors))),),)
    own: Plays = tuple(
        withheld if name in (*sensitive, NO_READING) else plays.get(name, withheld)
        for name in sample.contexts
    )
    offered = offered_contexts(own)
    is_visit = np.isin(steps.labels, sensitive)[steps.visited[:, 1]]
    read = sample.slots[sample.steps < len(sample.contexts) - 1]
    routine = routine_hours(clock, steps.visited[is_visit, 0], sample.slots)

    def rule_until(end: int | None, hours: frozenset[int]) -> Rule:
        counts = sample.counts(end)
        daily, columns = folded(counts, 24), [*map(sample.contexts.index, sensitive)]
        usual = _usual_hours(daily[:, :, columns].sum(axis=(1, 2)))
        habits = [*_habits(counts, _OBSERVERS), _suspicious(daily, columns, usual, clock)]
        promise = Promise(sample.observers(habits), sensitive, delta, observer)
        floors = tuple(np.interp(usual, (0, 1), _FLOORS).round(3).tolist())
        return Rule(
            promise, offered, _CAUTION._replace(floors=floors) if sensitive else Caution(), hours
        )

    rule = rule_until(None, routine | kept_silent)
    if not routine <= kept_silent:
        hours = silent_hours(clock, routine, read, kept_silent, _quiet_hours(rule, sample))
        rule = Rule(rule.promise, offered, rule.caution, hours)
    warn_if_silent(rule)
    cut = len(sample.slots) - min(len(sample.slots) // 4 + 1, _MOST_HELD_OUT)
    released, held_out = _trial(rule_until(cut, rule.silent_hours), sample, cut)
    bound, certificate = upper_bound(rule.promise, offered)
    return Guard(
        rule, sensors, own, released, bound, certificate, routine=routine, held_out=held_out
    )


def _habits(counts: Floats, kinds: Sequence[tuple[str, int, float]]) -> list[Habits]:
    return [Habits(name, shrinkage, folded(counts, cycle)) for name, cycle, shrinkage in kinds]


def _usual_hours(visits: Floats) -> Floats:
    """From 0 to 1, how usual visits are around each hour of the day."""
    nearby = np.sum([np.roll(visits, at) for at in range(-_NEARBY_HOURS, _NEARBY_HOURS + 1)], 0)
    return np.minimum(nearby / nearby.mean(), 1) if nearby.any() else np.ones(len(visits))


def _suspicious(daily: Floats, columns: list[int], usual: Floats, clock: Clock) -> Habits:
    """An observer who expects more and longer visits than the trace shows, as habits change."""
    counts = daily + (np.roll(daily, 1, axis=0) + np.roll(daily, -1, axis=0)) / 2
    moves = (counts.sum(axis=2) + 2) * min(clock.seconds / HOUR, 1)  # The chances are an hour's.
    counts[:, :, columns] += (_MORE_VISITS * usual[:, None] * moves)[:, :, None]
    counts[:, columns, columns] += _LONGER_VISITS * moves[:, columns]
    return Habits("suspicious", 8.0, counts.round(3))


def _sample(steps: Steps, clock: Clock, sensitive: Sequence[str]) -> _Sample:
    """A context that takes no slot, or is too rare to be kept, counts as no reading."""
    visits = np.bincount(steps.contexts, minlength=len(steps.labels))[:-1]
    others = [at for at in np.argsort(-visits, kind="stable") if visits[at]]
    others = [at for at in others if steps.labels[at] not in (*sensitive, NO_READING)]
    if rare := len(others[MAX_TIMED_CONTEXTS:]):
        warnings.warn(
            f"A guard with a clock keeps the {MAX_TIMED_CONTEXTS} most frequent contexts, so it "
            f"never releases {counted(rare, 'rarer one')}. Group them into coarser ones.",
            PrivgameWarning,
            stacklevel=4,
        )
    kept = sorted([*others[:MAX_TIMED_CONTEXTS], *map(steps.labels.index, sensitive)])
    numbering = np.full(len(steps.labels), len(kept))
    numbering[kept] = np.arange(len(kept))
    contexts = (*(steps.labels[at] for at in kept), NO_READING)
    return _Sample(clock, contexts, steps.slots, numbering[steps.contexts])


class _Run(NamedTuple):
    """For each slot: its context, its chances of release, and whether it was released."""

    slots: Integers
    contexts: Integers
    chances: Floats
    released: Flags


def _run(rule: Rule, sample: _Sample, cut: int) -> _Run:
    """Follow the steps from `cut`. A gap is shortened by whole weeks, so each keeps its hour."""
    first = int(sample.slots[cut])
    gaps = (np.diff(sample.slots[cut:], prepend=first - 1) - 1) % sample.clock.period + 1
    contexts = np.full(gaps.sum(), len(sample.contexts) - 1)
    contexts[gaps.cumsum() - 1] = sample.steps[cut:]
    position, random = rule.position(None, first), np.random.default_rng(0)
    chances, released = [], []
    for context in contexts.tolist():
        chances.append(position.chances)
        released.append(random.random() < position.chances[context])
        position = position.after_release(context) if released[-1] else position.after_silence()
    return _Run(first + np.arange(len(contexts)), contexts, np.array(chances), np.array(released))


def _quiet_hours(rule: Rule, sample: _Sample) -> set[int]:
    """The hours of the week in which the trace's latest readings had little chance of release."""
    run = _run(rule, sample, max(len(sample.slots) - 4 * sample.clock.period, 0))
    read = np.flatnonzero(run.contexts < len(sample.contexts) - 1)
    hours = sample.clock.hour(run.slots[read])
    chances = np.bincount(hours, run.chances[read, run.contexts[read]])
    return {*np.flatnonzero(chances < _QUIET * np.bincount(hours)).tolist()}


def _trial(rule: Rule, sample: _Sample, cut: int) -> tuple[float, HeldOut]:
    """Run a rule on the steps from `cut`, before observers who were fitted to all of the trace."""
    run, columns = _run(rule, sample, cut), rule.promise.columns
    judges = sample.observers(_habits(sample.counts(None), _JUDGES))
    found = beliefs(_Judged(judges, run), columns, offline=True)
    rise = float((found - judges.priors[run.slots % judges.period][:, :, columns]).max(initial=0))
    readings, released = np.sum(run.contexts < len(sample.contexts) - 1), run.released.sum()
    held_out = HeldOut(int(readings), float(released / max(readings, 1)), rise)
    return float(released / len(sample.slots[cut:])), held_out


class _Judged(Record):
    """One record, with an observer in place of each path."""

    def __init__(self, judges: Observers, run: _Run) -> None:
        super().__init__(judges.chain, np.tile(~run.released[:, None], len(judges.names)))
        self._judges, self._first, self._run = judges, int(run.slots[0]), run

    def likelihood(self, step: int) -> Floats:
        _, context, chances, is_released = (each[step] for each in self._run)
        return np.asarray(np.eye(len(chances))[context] if is_released else 1 - chances)

    def start(self) -> Floats:
        return np.asarray(self._judges.priors[self._first % self._judges.period])

    def forward(self, law: Floats, step: int) -> Floats:
        return self._judges.move(law[:, None], self._first + step + 1)[:, 0]

    def backward(self, values: Floats, step: int) -> Floats:
        return np.asarray(
            (self._judges.moves(self._first + step + 1) @ values[:, :, None])[:, :, 0]
        )
