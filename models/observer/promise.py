"""What a guard promises, and what its observers know along a silence.

An observer's prior π[s] for a step is its belief in the sensitive context s with no record. A
guard is δ-private if P(the context at step t is s | the record) ≤ π[s] + δ, the ceiling, for every
observer, record and s: for t now and later (online), or for every t (offline). A release is taken
to reveal the context, so by the Markov property all that matters is the last release and the
silent steps since.
"""

import hashlib
import json
import math
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from privgame.models.checks import Flags, Floats, Integers, number, one_of
from privgame.models.errors import InputError
from privgame.models.observer.observers import Observers

OBSERVERS = ("online", "offline")
MAX_GUARDED_CONTEXTS = 1_000
MAX_LAGS = 10_000
MAX_FORECASTS = 30_000_000
_LIKENESS_STEPS = 12
ROUNDING = 1e-12
"""How far rounding may lift a belief above its ceiling."""


class Events(NamedTuple):
    """Rows about the sensitive context number `about[i]`, `lags[i]` steps after a given step.

    `chances[o, i, c]` is observer o's chance of the event i, given the context c at that step, and
    `ceilings[o, i]` the most that its belief in the event may be.
    """

    chances: Floats
    ceilings: Floats
    about: Integers
    lags: Integers

    def rows(self, kept: Flags) -> "Events":
        return Events(
            self.chances[:, kept], self.ceilings[:, kept], self.about[kept], self.lags[kept]
        )

    def exceeded(self) -> Flags:
        """For each event and context, whether knowing the context passes a ceiling."""
        return np.asarray((self.chances > self.ceilings[:, :, None] + ROUNDING).any(axis=0))

    @classmethod
    def joined(cls, parts: Iterable["Events"]) -> "Events":
        chances, ceilings, about, lags = zip(*parts, strict=True)
        by_observer = np.concatenate(chances, axis=1), np.concatenate(ceilings, axis=1)
        return cls(*by_observer, np.concatenate(about), np.concatenate(lags))


class Knowledge(NamedTuple):
    """Just before a step: each observer's `belief` in each context, and the open `past` events."""

    belief: Floats
    past: Events


class Promise:
    """The observers, the sensitive contexts, δ, and whether the observers look back."""

    def __init__(
        self, observers: Observers, sensitive: Iterable[str], delta: float, observer: str
    ) -> None:
        self.observers, self.delta = observers, number("delta", delta, 1e-6, 1)
        self.observer = one_of("observer", observer, OBSERVERS)
        self.chain, self.clock, self.period = observers.chain, observers.clock, observers.period
        if len(self.chain) > MAX_GUARDED_CONTEXTS:
            raise InputError(
                f"There are {len(self.chain):,} contexts, and the limit for a guard is "
                f"{MAX_GUARDED_CONTEXTS:,}. Group them into coarser ones, such as buildings."
            )
        self.columns = np.array(sorted({*map(self.chain.index, sensitive)}), dtype=np.intp)
        self.sensitive = tuple(self.chain.contexts[each] for each in self.columns)
        self._certain = np.zeros((len(observers.names), len(self.columns), len(self.chain)))
        self._certain[:, np.arange(len(self.columns)), self.columns] = 1

    @cached_property
    def ceilings(self) -> Floats:
        """By phase, observer and sensitive context. A chain's own prior can only lower them."""
        priors = self.observers.priors
        lesser = priors if self.clock else np.minimum(priors, self.chain.prior)
        return np.asarray(lesser[:, :, self.columns] + self.delta)

    @cached_property
    def forecasts(self) -> list[Events]:
        """By phase, the events now and later that some context lifts above their ceiling."""
        return self._until_mixed(self._ahead)

    @cached_property
    def harmless(self) -> Flags:
        """By phase, the contexts from which no forecast passes its ceiling."""
        return np.array([~each.exceeded().any(axis=0) for each in self.forecasts])

    @cached_property
    def memory(self) -> int:
        """The steps that the open events span, from the earliest to the latest."""
        ahead = max(each.lags.max(initial=0) for each in self.forecasts)
        before = (self.after_endless_silence(step).past.lags for step in range(self.period))
        return int(1 + ahead - min(each.min(initial=0) for each in before))

    @cached_property
    def likeness(self) -> Floats:
        """From 0 to 1: how far the steps after each context resemble those after a sensitive one.

        A silence that such a context explains is still explained when the user turns up again.
        """
        matrix, long_run = self.observers.moves(0)[0], self.observers.priors[0, 0]
        visited = np.where(long_run > 1e-100, long_run, np.inf)
        following = [matrix[self.columns].sum(axis=0)]
        while len(following) < _LIKENESS_STEPS:
            following.append(following[-1] @ matrix)
        overlap = np.zeros(len(visited))
        for law in reversed(following):
            overlap = 0.9 * matrix @ (overlap + law / visited)
        others = np.delete(overlap, self.columns)
        if not others.size or np.ptp(others) < 1e-9:
            return np.zeros(len(visited))
        return np.asarray(np.clip((overlap - others.min()) / np.ptp(others), 0, 1))

    @cached_property
    def fingerprint(self) -> str:
        """In single precision, since saving and loading a chain may change its last digit."""
        about = [self.chain.contexts, self.sensitive, self.delta, self.observer]
        digest = hashlib.sha256(json.dumps(about).encode())
        habits = (each.counts + each.shrinkage for each in self.observers.habits)
        for array in (self.observers.moves(0)[0], self.chain.prior, *habits):
            digest.update(array.astype("<f4").tobytes())
        return digest.hexdigest()[:32]

    def at_start(self, step: int) -> Knowledge:
        """With a clock, the time before the guard's first step is protected too."""
        if self.clock:
            return self.after_endless_silence(step)
        return self.knowing(self.chain.prior[None])

    def after_release(self, context: int, step: int) -> Knowledge:
        """What is known before `step`, if the one before it released `context`."""
        return self.knowing(self.observers.moves(step)[:, context])

    def after_endless_silence(self, step: int) -> Knowledge:
        past = self._no_events if self.observer == "online" else self._hindsight[step % self.period]
        return Knowledge(self.observers.priors[step % self.period], past)

    def after_silence(self, known: Knowledge, chances: Floats, step: int) -> Knowledge:
        """Bayes' rule on a silent `step` that had these `chances` of release, then one move."""
        posterior = known.belief * (1 - chances)
        if not (totals := posterior.sum(axis=1, keepdims=True)).all():
            posterior, totals = known.belief.copy(), np.ones_like(totals)  # No chain explains it.
        posterior /= totals
        if self.observer == "online":
            return Knowledge(self.observers.move(posterior[:, None], step + 1)[:, 0], known.past)
        past = Events.joined([known.past, self._present(step)])
        joint = past.chances * posterior[:, None]
        # A refit may find a belief above its new ceiling. It cannot be taken back, only held.
        beliefs = joint.sum(axis=2)
        is_lost = beliefs > past.ceilings + 1e-9
        ceilings = np.where(is_lost, beliefs + self.delta / 10, past.ceilings)
        moved = self.observers.move(np.concatenate([posterior[:, None], joint], axis=1), step + 1)
        given = moved[:, 1:] / np.where(moved[:, :1] > 0, moved[:, :1], 1)
        past = Events(given, ceilings, past.about, past.lags - 1)
        # An event that is safe given each context stays so: all that follows only averages it.
        return Knowledge(moved[:, 0].copy(), past.rows(np.asarray(past.exceeded().any(axis=1))))

    def knowing(self, belief: Floats) -> Knowledge:
        """A belief with no open event about the past."""
        return Knowledge(belief, self._no_events)

    def check_unaided(self) -> None:
        """Refuse a prior from which a belief passes its ceiling with nothing released."""
        self._check_rises(self._present(0), self.observers.priors[0, 0])
        self._check_rises(self.forecasts[0], self.chain.prior)

    def _check_rises(self, events: Events, belief: Floats) -> None:
        rises = (events.chances @ belief - events.ceilings)[0]
        if rises.max(initial=0) > ROUNDING:
            name = self.sensitive[events.about[rises.argmax()]]
            raise InputError(
                "The prior is not the chain's stationary law: with nothing released, the belief in "
                f"{name!r} still moves by more than δ = {self.delta:g}. "
                f"Leave out the prior, or try δ = {_rounded_up(rises.max() + self.delta):g}."
            )

    def lasting_clue(self) -> str | None:
        """What a silence could reveal for good, if anything. A guard might then never resume."""
        matrix = self.observers.moves(0)[0]
        reaches = _far_reach(matrix + np.eye(len(matrix)))
        possible = np.asarray(reaches[self.chain.prior > 0].any(axis=0))
        recurrent = reaches[possible].all(axis=0)
        if not recurrent.any():
            return "the chain falls into separate parts. Fit a chain to one of them"
        if self.observer == "online":
            return None
        if not _far_reach(matrix)[possible].all(axis=0).any():
            return "the chain is periodic. Use longer steps, or an online observer"
        if (possible & ~recurrent)[self.columns].any():
            return (
                "a sensitive context is transient. Leave out the prior, or use an online observer"
            )
        return None

    def least_useful_delta(self, offered: Flags) -> float | None:
        """A δ at which one of the `offered` contexts can be released, even after a long silence."""
        candidates = offered & (self.observers.priors[0, 0] > 0)
        if not candidates.any():
            return None
        rises = np.zeros((self.period, len(offered)))
        for phase, forecasts in enumerate(self.forecasts):
            events = Events.joined([forecasts, self.after_endless_silence(phase).past])
            rises[phase] = (events.chances - events.ceilings[:, :, None]).max((0, 1), initial=0)
        return _rounded_up(rises[:, candidates].min() + self.delta)

    @cached_property
    def _no_events(self) -> Events:
        return self._present(0).rows(np.zeros(len(self.columns), dtype=np.bool_))

    @cached_property
    def _hindsight(self) -> list[Events]:
        return self._until_mixed(self._behind)

    def _present(self, step: int) -> Events:
        about = np.arange(len(self.columns))
        return Events(self._certain, self.ceilings[step % self.period], about, 0 * about)

    def _ahead(self, step: int) -> Iterator[tuple[int, Floats]]:
        """For each lag, the chances of the events at `step`, given the context that long before."""
        chances = self._certain
        for lag in count():
            yield lag, chances
            chances = chances @ self.observers.moves(step - lag).swapaxes(1, 2)

    def _behind(self, step: int) -> Iterator[tuple[int, Floats]]:
        """The same given the context afterwards, with no record."""
        priors = self.observers.priors[:, :, None]
        joint = self._certain * priors[step]
        for later in count(step + 1):
            joint, prior = self.observers.move(joint, later), priors[later % self.period]
            yield step - later, joint / np.where(prior > 0, prior, np.inf)

    def _until_mixed(self, by_lag: Callable[[int], Iterator[tuple[int, Floats]]]) -> list[Events]:
        """By phase, the events with a chance above the ceiling. The largest never grows by lag."""
        most = min(MAX_LAGS, MAX_FORECASTS // max(self._certain.size * self.period, 1))
        found = [[self._no_events] for _ in range(self.period)]
        for step in range(self.period):
            present, excess = self._present(step), np.ones(1)
            for lag, chances in islice(by_lag(step), most):
                excess = (chances.max(axis=2) - present.ceilings).max(axis=0)
                if not (is_open := excess > ROUNDING).any():
                    break
                events = Events(chances, present.ceilings, present.about, present.lags + lag)
                found[(step - lag) % self.period].append(events.rows(is_open))
            else:
                raise InputError(
                    f"The chain does not mix: {most:,} steps away, one context still lifts the "
                    f"belief in {self.sensitive[int(excess.argmax())]!r} by more than δ = "
                    f"{self.delta:g}. The chain is periodic, falls into separate parts, or moves "
                    f"slowly. Use longer steps, or δ = {_rounded_up(excess.max() + self.delta):g}."
                )
        return [Events.joined(each) for each in found]


def _far_reach(matrix: Floats) -> Flags:
    """Which contexts lead to which in exactly 2^k steps, for a 2^k past the size squared."""
    links = matrix > 0
    for _ in range(2 * len(matrix).bit_length()):
        previous, counts = links, links.astype(np.float32)
        links = counts @ counts > 0
        if np.array_equal(links, previous):
            break
    return links


def _rounded_up(value: float) -> float:
    """The next number of two significant digits, up to 1."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 1)
    return min(float(f"{(math.floor(value / unit + 1e-6) + 1) * unit:.2g}"), 1.0)
