"""Checking a guard from its chances alone, with none of its code and no solver.

A release makes the observer certain, so every record is a string of stretches: a release or the
start, some silent steps, and then a release or nothing yet. We apply Bayes' rule to every stretch
that can occur, up to a stated length. It only adds, multiplies and divides numbers that are not
negative, so rounding stays far below the tolerance.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from privgame.models.checks import Floats, whole
from privgame.models.wording import counted
from privgame.validation.proof import guard_shares

DEFAULT_LENGTH, MAX_LENGTH = 200, 2_000
TOLERANCE = 1e-9
_USUAL_LAGS, _MOST_LAGS, _MOST_FORECASTS = 200, 10_000, 20_000_000


@dataclass(frozen=True, eq=False)
class GuardClaim:
    """A guard as plain data and one function, `chances(last, silent)`, with what it states.

    `certificate` holds (sensitive context, lag, multiplier) for the stated `upper_bound`, which
    is about guards that release only the `offered` contexts.
    """

    contexts: Sequence[str]
    matrix: Floats
    prior: Floats
    sensitive: Sequence[str]
    delta: float
    observer: str
    chances: Callable[[str | None, int], Floats]
    user: str | None = None
    released: float | None = None
    upper_bound: float | None = None
    certificate: Sequence[tuple[str, int, float]] = ()
    offered: Sequence[bool] | None = None


class Rise(NamedTuple):
    """The belief in `context` exceeds its prior by `size`, `offset` steps from a record's end.

    The record ends in a release of `last` (None for the start), `silent` silent steps, and a
    release of `then` (None if there is none yet).
    """

    size: float
    context: str
    last: str | None
    silent: int
    then: str | None
    offset: int

    def __str__(self) -> str:
        events = ["the start" if self.last is None else f"a release of {self.last!r}"]
        events += [counted(self.silent, "silent step")] * bool(self.silent)
        events += [f"a release of {self.then!r}"] * (self.then is not None)
        when = f"{counted(abs(self.offset), 'step')} {'later' if self.offset > 0 else 'earlier'}"
        return (
            f"after {', then '.join(events)}, the belief in {self.context!r} "
            f"{when if self.offset else 'at that step'} rises by {self.size:.9g}"
        )


@dataclass(frozen=True)
class GuardProof:
    """What was checked of one guard, over silences of up to `length` steps. True if all holds.

    `largest` is None if no context is sensitive. `longer` is the largest chance, after any release
    or from the start, of a silence longer than was checked. `released` is recomputed.
    """

    user: str | None
    delta: float
    observer: str
    length: int
    largest: Rise | None
    longer: float
    released: float
    failures: tuple[str, ...]
    caveats: tuple[str, ...] = ()

    @property
    def largest_rise(self) -> float:
        return self.largest.size if self.largest else 0.0

    @property
    def passed(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.passed


def prove(claim: GuardClaim, length: int = DEFAULT_LENGTH) -> GuardProof:
    search = _Search(claim, whole("length", length, 1, MAX_LENGTH))
    stretches: dict[int | None, guard_shares.Stretch] = {}
    waiting: list[int | None] = [None]
    while waiting:
        last = waiting.pop()
        stretches[last], endings = search.follow(last)
        waiting += [each for each in endings if each not in stretches and each not in waiting]
    failures, caveats = list(search.faults), []
    if search.largest and not search.largest.size <= claim.delta + TOLERANCE:
        failures.append(f"{search.largest}, which is more than δ = {claim.delta:g}.")
    share, is_exact = guard_shares.long_run_share(stretches)
    if claim.released is not None:
        excess = claim.released - share
        if not (abs(excess) if is_exact else excess) <= guard_shares.AGREEMENT:
            found = f"{share:.6f}" if is_exact else f"at most about {share:.6f}"
            failures.append(f"It states a share of {claim.released:.6g}, and releases {found}.")
        elif claim.released and not is_exact:
            caveats.append("Some silences are too long to follow, so the share was not confirmed.")
    if claim.upper_bound is not None and not (bound := search.bound()) <= claim.upper_bound + 1e-9:
        failures.append(
            f"It states a bound of {claim.upper_bound:.9g}, and its certificate gives {bound:.9g}."
        )
    most = 1.0 if claim.upper_bound is None else claim.upper_bound
    if (claim.released or 0) > most + guard_shares.AGREEMENT:
        failures.append("It states a share above its own bound.")
    about = (claim.user, claim.delta, claim.observer, search.length, search.largest, search.longer)
    return GuardProof(*about, share, tuple(failures), tuple(caveats))


@dataclass
class _Search:
    claim: GuardClaim
    length: int
    largest: Rise | None = None
    longer: float = 0.0
    faults: dict[str, None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        claim = self.claim
        self.watched = np.array([*map(claim.contexts.index, claim.sensitive)], dtype=np.intp)
        self.priors = claim.prior[self.watched]
        self.ahead = self._forecasts()

    def follow(self, last: int | None) -> tuple[guard_shares.Stretch, list[int]]:
        """Check each stretch that starts from `last`. Also return what can be released next."""
        claim, size = self.claim, len(self.claim.contexts)
        belief = claim.prior if last is None else claim.matrix[last]
        ahead = self.ahead @ claim.prior if last is None else self.ahead[:, :, last]
        self._note(ahead, last, 0, None, lambda lag: lag + (last is None))
        # earlier[k, s, c]: sensitive context s, k + 1 steps ago, together with the context c now.
        earlier = np.empty((0, len(self.watched), size))
        stretch, endings = guard_shares.Stretch(size), np.zeros(size, dtype=np.bool_)
        silent = 0
        while silent <= self.length or stretch.is_open:
            chances = self._chances(last, silent)
            ending = (chances > 0) & (belief > 0)
            endings |= ending
            stretch.add(belief, chances)
            if earlier.size and ending.any():
                given = earlier[:, :, ending] / belief[ending]
                best = np.unravel_index((given - self.priors[:, None]).argmax(), given.shape)[2]
                then = int(np.flatnonzero(ending)[best])
                self._note(given[:, :, best], last, silent, then, lambda ago: -1 - ago)
            if not (total := belief @ (1 - chances)) > 0:
                break
            if silent == self.length:
                self.longer, earlier = max(self.longer, stretch.survival), earlier[:0]
            now = belief * (1 - chances) / total
            silent += 1
            if silent <= self.length:
                self._note(self.ahead @ now, last, silent, None, lambda lag: lag)
                if claim.observer == "offline":
                    present = np.eye(size)[self.watched] * now
                    earlier = np.concatenate([[present], earlier * (1 - chances) / total])
                    self._note(earlier.sum(axis=2), last, silent, None, lambda ago: -ago)
                    earlier = (earlier.reshape(-1, size) @ claim.matrix).reshape(earlier.shape)
            belief = now @ claim.matrix
        return stretch, np.flatnonzero(endings).tolist()

    def bound(self) -> float:
        """What the certificate proves of the share that any guard releases."""
        claim = self.claim
        rises = self.ahead - (self.priors + claim.delta)[:, None]
        prices = np.zeros(len(claim.contexts))
        for name, lag, multiplier in claim.certificate:
            if name not in claim.sensitive or not 0 <= lag < len(rises) or not multiplier >= 0:
                return 1.0
            prices += multiplier * rises[lag, claim.sensitive.index(name)]
        releasable = np.asarray((rises <= 2e-12).all(axis=(0, 1)))
        if claim.offered is not None:
            releasable &= np.asarray(claim.offered)
        bound = guard_shares.lagrangian(claim.matrix, claim.prior, releasable, prices)
        # Huge multipliers must not buy a smaller bound with their rounding.
        return min(bound + 2e-15 * sum(each[2] for each in claim.certificate), 1.0)

    def _chances(self, last: int | None, silent: int) -> Floats:
        chances = np.asarray(self.claim.chances(self._name(last), silent), dtype=np.float64)
        if chances.shape == self.claim.prior.shape and ((chances >= 0) & (chances <= 1)).all():
            return chances
        self.faults["Its chances are not one probability for each context."] = None
        return np.zeros_like(self.claim.prior)

    def _note(
        self,
        beliefs: Floats,
        last: int | None,
        silent: int,
        then: int | None,
        offset: Callable[[int], int],
    ) -> None:
        """Keep the largest rise among `beliefs`, which run over times, then sensitive contexts."""
        if not beliefs.size:
            return
        rises = beliefs - self.priors
        time, column = divmod(int(rises.argmax()), len(self.priors))
        if np.isnan(size := float(rises[time, column])):
            self.faults["A belief is not a number."] = None
        elif self.largest is None or size > self.largest.size + 1e-14:
            where = (self._name(last), silent, self._name(then), offset(time))
            self.largest = Rise(size, self.claim.sensitive[column], *where)

    def _name(self, context: int | None) -> str | None:
        return None if context is None else self.claim.contexts[context]

    def _forecasts(self) -> Floats:
        """By lag, each sensitive context's chance after each context.

        Each later lag averages the last one, so once that is safe from every context, all are.
        """
        lags = [np.eye(len(self.claim.contexts))[self.watched]]
        ceilings = self.priors[:, None] + self.claim.delta + 2e-12
        most = min(_MOST_LAGS, _MOST_FORECASTS // max(lags[0].size, 1))
        while len(lags) < most:
            is_safe = (lags[-1] <= ceilings).all()
            if is_safe and (len(lags) >= _USUAL_LAGS or (np.ptp(lags[-1], axis=1) < 1e-13).all()):
                break
            lags.append(lags[-1] @ self.claim.matrix.T)
        if not (lags[-1] <= ceilings).all():
            self.faults["The chain's predictions do not settle, so the future is unchecked."] = None
        return np.array(lags)
