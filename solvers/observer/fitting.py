"""A guard for a timed trace: its observers, its silent hours, and a trial on the trace's end."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from privgame.formulations.observer.step import Caution
from privgame.models.checks import Flags, Floats, Integers
from privgame.models.context.chain import Chain
from privgame.models.errors import warn
from privgame.models.maxmin.results import Draw, Mixture
from privgame.models.observer.clock import HOUR, NO_READING, WEEK_HOURS, Clock, Steps
from privgame.models.observer.observers import Habits, Observers, folded
from privgame.models.observer.promise import Promise
from privgame.models.observer.results import HeldOut
from privgame.models.observer.routine import routine_hours, silent_hours
from privgame.models.wording import counted
from privgame.solvers.observer.guard import Guard, offered_contexts, upper_bound, warn_if_silent
from privgame.solvers.observer.records import Moves, Sight, beliefs, revealing
from privgame.solvers.observer.rule import Rule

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
    sample, withheld = _Sample(steps, clock, sensitive), ((Draw(1.0, np.zeros(len(sensors))),),)
    own = tuple(
        withheld if name in (*sensitive, NO_READING) else plays.get(name, withheld)
        for name in sample.contexts
    )
    is_visit = np.isin(steps.labels, sensitive)[steps.visited[:, 1]]
    routine = routine_hours(clock, steps.visited[is_visit, 0], steps.slots)

    def rule_until(end: int | None, hours: frozenset[int]) -> Rule:
        counts = sample.counts(end)
        daily, columns = folded(counts, 24), [*map(sample.contexts.index, sensitive)]
        usual = _usual_hours(daily[:, :, columns].sum(axis=(1, 2)))
        suspicious = _suspicious(daily, columns, usual, clock)
        floors = tuple(np.interp(usual, (0, 1), _FLOORS).round(3).tolist())
        caution = _CAUTION._replace(floors=floors) if sensitive else Caution()
        observers = sample.observers(counts, _OBSERVERS, suspicious)
        promise = Promise(observers, sensitive, delta, observer)
        return Rule(promise, offered_contexts(own), caution, hours)

    rule = rule_until(None, routine | kept_silent)
    if not routine <= kept_silent:
        read = steps.slots[sample.steps != sample.no_reading]
        hours = silent_hours(clock, routine, read, kept_silent, sample.quiet_hours(rule))
        rule = replace(rule, silent_hours=hours)
    warn_if_silent(rule)
    cut = len(steps.slots) - min(len(steps.slots) // 4 + 1, _MOST_HELD_OUT)
    released, held_out = sample.trial(rule_until(cut, rule.silent_hours), cut)
    bound = upper_bound(rule.promise, rule.offered)
    return Guard(rule, sensors, own, released, *bound, routine=routine, held_out=held_out)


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


class _Sample:
    """The `steps` of a trace, numbered as the guard's `contexts` are."""

    def __init__(self, steps: Steps, clock: Clock, sensitive: Sequence[str]) -> None:
        """A context that takes no slot, or is too rare to be kept, counts as no reading."""
        visits = np.bincount(steps.contexts, minlength=len(steps.labels))
        others = [
            at
            for at in np.argsort(-visits, kind="stable")
            if visits[at] and steps.labels[at] not in (*sensitive, NO_READING)
        ]
        if rare := len(others[MAX_TIMED_CONTEXTS:]):
            warn(
                f"A guard with a clock keeps the {MAX_TIMED_CONTEXTS} most frequent contexts, so "
                f"it never releases {counted(rare, 'rarer one')}. Group them into coarser ones."
            )
        kept = sorted([*others[:MAX_TIMED_CONTEXTS], *map(steps.labels.index, sensitive)])
        self.contexts, self.no_reading = (*(steps.labels[at] for at in kept), NO_READING), len(kept)
        numbering = np.full(len(steps.labels), self.no_reading)
        numbering[kept] = np.arange(len(kept))
        self.clock, self.slots, self.steps = clock, steps.slots, numbering[steps.contexts]

    def counts(self, until: int | None) -> Floats:
        """The moves between neighbouring slots, by the hour of the week."""
        counts = np.zeros((WEEK_HOURS, len(self.contexts), len(self.contexts)))
        at = np.flatnonzero(np.diff(self.slots[:until]) == 1) + 1
        np.add.at(counts, (self.clock.hour(self.slots[at]), self.steps[at - 1], self.steps[at]), 1)
        return counts

    def observers(
        self, counts: Floats, kinds: Sequence[tuple[str, int, float]], *others: Habits
    ) -> Observers:
        """The chain that knows no time, then one observer of each kind, and the others."""
        plain = Chain(Habits("", 0, folded(counts, 1)).matrices()[0], self.contexts)
        habits = [Habits(name, weight, folded(counts, cycle)) for name, cycle, weight in kinds]
        return Observers(plain, self.clock, [*habits, *others])

    def run(self, rule: Rule, cut: int) -> tuple[Integers, Integers, Floats, Flags]:
        """From `cut` on: each slot, its context, its chances of release, and if it was released.

        A gap is shortened by whole weeks, so that each slot keeps its hour.
        """
        first = int(self.slots[cut])
        gaps = (np.diff(self.slots[cut:], prepend=first - 1) - 1) % self.clock.period + 1
        contexts = np.full(gaps.sum(), self.no_reading)
        contexts[gaps.cumsum() - 1] = self.steps[cut:]
        steps = rule.run(contexts[:, None], first, np.random.default_rng(0))
        _, chances, released = map(np.concatenate, zip(*steps, strict=True))
        return first + np.arange(len(contexts)), contexts, chances, released

    def quiet_hours(self, rule: Rule) -> set[int]:
        """The hours of the week in which the latest readings had little chance of release."""
        cut = max(len(self.slots) - 4 * self.clock.period, 0)
        slots, contexts, chances, _ = self.run(rule, cut)
        read = np.flatnonzero(contexts != self.no_reading)
        hours = self.clock.hour(slots[read])
        totals = np.bincount(hours, chances[read, contexts[read]])
        return {*np.flatnonzero(totals < _QUIET * np.bincount(hours)).tolist()}

    def trial(self, rule: Rule, cut: int) -> tuple[float, HeldOut]:
        """Run a rule from `cut`, before offline observers who were fitted to all of the trace."""
        slots, contexts, chances, released = self.run(rule, cut)
        likelihoods = revealing(1 - chances, released, contexts)
        judges, columns, rise = (
            self.observers(self.counts(None), _JUDGES),
            rule.promise.columns,
            0.0,
        )
        for judge, priors in enumerate(judges.priors[slots % judges.period].swapaxes(0, 1)):
            moves = (Moves(judges.moves(slot + 1)[judge]) for slot in slots.tolist())
            sights = map(Sight, ~released[:, None], likelihoods, moves)
            found, _ = beliefs(priors[:1], sights, len(slots), columns, offline=True)
            rise = float((found[:, 0] - priors[:, columns]).max(initial=rise))
        readings, count = int(np.sum(contexts != self.no_reading)), int(released.sum())
        return count / len(self.slots[cut:]), HeldOut(readings, count / max(readings, 1), rise)
