"""What a guard promises, and what its observer knows along a stretch of silence.

With the prior π, a guard is δ-private if P(context at time t is s | the record) ≤ π[s] + δ for
every record and every sensitive s: for t now and later (online), or for every t (offline). We call
π[s] + δ the ceiling of s. A release is taken to reveal the context, so by the Markov property all
that matters is the last context released and the silent steps since.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

import numpy as np

from privgame.models.checks import Flags, Floats, Integers, number, one_of
from privgame.models.context.chain import Chain
from privgame.models.errors import InputError

OBSERVERS = ("online", "offline")
MAX_GUARDED_CONTEXTS = 1_000
MAX_LAGS = 10_000
MAX_FORECASTS = 10_000_000
_LIKENESS_STEPS = 12
ROUNDING = 1e-12
"""How far rounding may lift a belief above its ceiling."""


@dataclass(frozen=True, eq=False)
class Knowledge:
    """What the observer knows just before a step.

    `belief[c]` is the chance that the context is c. `past[i, c]` is the chance of that together
    with the sensitive context number `about[i]` at one earlier step of this silence.
    """

    belief: Floats
    past: Floats
    about: Integers

    @classmethod
    def of(cls, belief: Floats) -> "Knowledge":
        return cls(belief, np.empty((0, len(belief))), np.empty(0, np.intp))


class Caution(NamedTuple):
    """How far a guard holds back from greed, which offline would leave it stuck. This is none.

    A silence may use the share `ahead` of the room left below the ceiling of an event now or later,
    and `behind` of an earlier one. The guard stays wholly silent when it could release less than
    `patience` times what it could after an endless silence, so waiting always ends. Silence in a
    context that leads where the sensitive ones do counts for up to the share `cover` less.
    """

    ahead: float = 1.0
    behind: float = 1.0
    patience: float = 0.0
    cover: float = 0.0


class Promise:
    """A chain, its sensitive contexts, δ and the observer. It refuses what no guard can keep.

    `forecasts[i, c]` is the chance of the sensitive context number `about[i]`, `lags[i]` steps
    after the context c. Rows in which no entry passes the ceiling are left out.
    """

    def __init__(self, chain: Chain, sensitive: Iterable[str], delta: float, observer: str) -> None:
        self.chain, self.delta = chain, checked_delta(delta)
        self.observer = one_of("observer", observer, OBSERVERS)
        check_size(len(chain))
        self.columns = np.array(sorted({*map(chain.index, sensitive)}), dtype=np.intp)
        self.sensitive = tuple(chain.contexts[each] for each in self.columns)
        dense = chain.matrix if isinstance(chain.matrix, np.ndarray) else chain.matrix.toarray()
        self.matrix: Floats = np.ascontiguousarray(dense)  # The layout decides the last digits.
        self.ceilings: Floats = chain.prior[self.columns] + self.delta
        self._check_unaided(self.long_run[self.columns], np.arange(len(self.columns)))
        self.forecasts, self.about, self.lags = self._until_settled(self._ahead())
        self._check_unaided(self.forecasts @ chain.prior, self.about)

    @cached_property
    def harmless(self) -> Flags:
        """The contexts from which no forecast passes its ceiling."""
        limits = self.ceilings[self.about, None] + ROUNDING
        return np.asarray((self.forecasts <= limits).all(axis=0))

    @cached_property
    def long_run(self) -> Floats:
        """The share of steps spent in each context. It is the prior, unless one was given."""
        prior = self.chain.prior
        if np.abs(prior @ self.matrix - prior).max() < 1e-14:
            return prior
        return np.asarray(prior @ long_run_laws(self.matrix))

    @cached_property
    def likeness(self) -> Floats:
        """From 0 to 1: how far the steps after each context resemble those after a sensitive one.

        A silence that such a context explains is still explained when the user turns up again.
        """
        visited = np.where(self.long_run > 1e-100, self.long_run, np.inf)
        following = [self.matrix[self.columns].sum(axis=0)]
        while len(following) < _LIKENESS_STEPS:
            following.append(following[-1] @ self.matrix)
        overlap = np.zeros(len(visited))
        for law in reversed(following):
            overlap = 0.9 * self.matrix @ (overlap + law / visited)
        others = np.delete(overlap, self.columns)
        if not others.size or np.ptp(others) < 1e-9:
            return np.zeros(len(visited))
        return np.asarray(np.clip((overlap - others.min()) / np.ptp(others), 0, 1))

    @cached_property
    def after_endless_silence(self) -> Knowledge:
        """What is known when nothing at all has been released for a very long time."""
        if self.observer == "online":
            return Knowledge.of(self.long_run)
        hindsight, about, _ = self._until_settled(self._behind())
        return Knowledge(self.long_run, hindsight * self.long_run, about)

    @cached_property
    def lasting_clue(self) -> str | None:
        """What a silence could reveal for good, if anything. A guard might then never resume."""
        reaches = _far_reach(self.matrix + np.eye(len(self.matrix)))
        possible = np.asarray(reaches[self.chain.prior > 0].any(axis=0))
        recurrent = reaches[possible].all(axis=0)
        if not recurrent.any():
            return "the chain falls into separate parts. Fit a chain to one of them"
        if self.observer == "online":
            return None
        if not _far_reach(self.matrix)[possible].all(axis=0).any():
            return "the chain is periodic. Use longer steps, or an online observer"
        if (possible & ~recurrent)[self.columns].any():
            return (
                "a sensitive context is transient. Leave out the prior, or use an online observer"
            )
        return None

    def after_release(self, context: int | None) -> Knowledge:
        """None stands for the start, before any release."""
        return Knowledge.of(self.chain.prior if context is None else self.matrix[context])

    def after_silence(self, known: Knowledge, chances: Floats) -> Knowledge:
        """Bayes' rule on a silent step that had these `chances` of release, then one move."""
        silence = 1 - chances
        if not (total := float(known.belief @ silence)):  # The chain cannot explain this silence.
            silence, total = np.ones_like(silence), 1.0
        posterior = known.belief * silence / total
        belief = posterior @ self.matrix
        if self.observer == "online":
            return Knowledge(belief, known.past, known.about)
        newest = posterior[self.columns, None] * self.matrix[self.columns]
        past = np.concatenate([(known.past * silence / total) @ self.matrix, newest])
        about = np.concatenate([known.about, np.arange(len(self.columns))])
        # A row that is safe given each context stays so: all that follows only averages it.
        open_rows = (past > (self.ceilings[about, None] + ROUNDING) * belief).any(axis=1)
        return Knowledge(belief, past[open_rows], about[open_rows])

    def least_useful_delta(self, offered: Flags) -> float | None:
        """A δ at which one of the `offered` contexts can be released, even after a long silence."""
        candidates = offered & (self.long_run > 0)
        if not candidates.any():
            return None
        priors = self.chain.prior[self.columns, None]
        rises = np.zeros(len(offered))
        directions = [self._ahead(), self._behind()][: 1 + (self.observer == "offline")]
        for direction in directions:
            for chances in islice(direction, MAX_LAGS):
                if (chances <= priors + self.delta).all():
                    break
                rises = np.maximum(rises, (chances - priors).max(axis=0))
        return _rounded_up(max(rises[candidates].min(), self.delta))

    def _check_unaided(self, beliefs: Floats, about: Integers) -> None:
        """These `beliefs` arise with nothing released, so no guard can lower them."""
        rises = beliefs - self.ceilings[about]
        if rises.size and rises.max() > ROUNDING:
            worst = int(rises.argmax())
            raise InputError(
                "The prior is not the chain's stationary law: with nothing released, the belief in "
                f"{self.sensitive[about[worst]]!r} still rises by more than δ = {self.delta:g}. "
                f"Leave out the prior, or try δ = {_rounded_up(rises[worst] + self.delta):g}."
            )

    def _ahead(self) -> Iterator[Floats]:
        """For each lag from 0, each sensitive context's chance that long after each context."""
        chances = np.eye(len(self.matrix))[self.columns]
        while True:
            yield chances
            chances = chances @ self.matrix.T

    def _behind(self) -> Iterator[Floats]:
        """The same for that long before, from the lag 1, in the long run."""
        joint = np.diag(self.long_run)[self.columns]
        visited = np.where(self.long_run > 0, self.long_run, np.inf)
        while True:
            joint = joint @ self.matrix
            yield joint / visited

    def _until_settled(self, by_lag: Iterator[Floats]) -> tuple[Floats, Integers, Integers]:
        """The rows with an entry above the ceiling. A row's largest entry never grows with lag."""
        size = len(self.matrix)
        most = min(MAX_LAGS, MAX_FORECASTS // max(size * len(self.columns), 1))
        rows, about = [np.empty((0, size))], [np.empty(0, np.intp)]
        for chances in islice(by_lag, most):
            excess = chances.max(axis=1) - self.ceilings
            above = np.flatnonzero(excess > ROUNDING)
            if not above.size:
                lags = np.repeat(np.arange(-1, len(about) - 1), list(map(len, about)))
                return np.concatenate(rows), np.concatenate(about), lags
            rows.append(chances[above])
            about.append(above)
        raise InputError(
            f"The chain's predictions do not settle: {most:,} steps away, one context still lifts "
            f"the belief in {self.sensitive[int(excess.argmax())]!r} by more than δ = "
            f"{self.delta:g}. The chain is periodic, falls into separate parts, or moves very "
            f"slowly. Use longer steps, or δ = {_rounded_up(excess.max() + self.delta):g}."
        )


def long_run_laws(matrix: Floats) -> Floats:
    """For each start, the share of time in each state. The chain need not be irreducible."""
    power = (matrix + np.eye(len(matrix))) / 2  # The lazy chain has the same shares, and no period.
    for _ in range(50):
        previous, power = power, power @ power
        power /= power.sum(axis=1, keepdims=True)
        power[power < 1e-150] = 0
        if np.allclose(power, previous, rtol=1e-13, atol=0):
            break
    return power


def _far_reach(matrix: Floats) -> Flags:
    """Which contexts lead to which in exactly 2^k steps, for a 2^k past the size squared."""
    links = matrix > 0
    for _ in range(2 * len(matrix).bit_length()):
        previous, counts = links, links.astype(np.float32)
        links = counts @ counts > 0
        if np.array_equal(links, previous):
            break
    return links


def check_size(contexts: int) -> None:
    if contexts > MAX_GUARDED_CONTEXTS:
        raise InputError(
            f"There are {contexts:,} contexts, and the limit for a guard is "
            f"{MAX_GUARDED_CONTEXTS:,}. Group them into coarser ones, such as buildings."
        )


def checked_delta(delta: float) -> float:
    result = number("delta", delta, 0, 1)
    if result < 1e-6:
        raise InputError(f"delta must be at least 1e-06, not {result:g}.")
    return result


def _rounded_up(value: float) -> float:
    """The next number of two significant digits, up to 1."""
    unit = 10.0 ** (math.floor(math.log10(value)) - 1)
    return min(float(f"{(math.floor(value / unit + 1e-6) + 1) * unit:.2g}"), 1.0)
