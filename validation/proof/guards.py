"""Checking a guard from its chances alone, with none of its code and no solver.

A release makes every observer certain, so each record is a string of stretches: a release or the
start, some silent steps, and then a release or nothing yet. We apply Bayes' rule to every stretch
that can occur, from every slot of the week, up to a stated length. It only adds, multiplies and
divides numbers that are not negative, so rounding stays far below the tolerance.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from privgame.models.checks import Floats, Integers, whole
from privgame.models.wording import counted
from privgame.validation.proof.guard_chains import NEGLIGIBLE, Chains, Stretch, long_run_share

DEFAULT_LENGTH, MAX_LENGTH = 200, 2_000
TOLERANCE, SHARE_TOLERANCE = 1e-9, 1e-4
# With a clock there is a stretch for each context and slot of the week, so each is shorter.
_TIMED_STEPS, _LEAST_TIMED_LENGTH = 20_000, 6
_SAME_PRIOR = 1e-6


@dataclass(frozen=True, eq=False)
class GuardClaim:
    """A guard as plain data and one function, `chances(last, silent, step)`, with what it states.

    `certificate` holds (sensitive context, lag, multiplier) for the stated `upper_bound`, which
    is about guards that release only the `offered` contexts. With a `slot`, in seconds, step 0
    begins a week, and the `others` are further observers: a name, and a matrix for each hour.
    """

    contexts: Sequence[str]
    matrix: Floats
    prior: Floats
    sensitive: Sequence[str]
    delta: float
    observer: str
    chances: Callable[[int | None, int, int], Floats]
    user: str | None = None
    released: float | None = None
    upper_bound: float | None = None
    certificate: Sequence[tuple[str, int, float]] = ()
    offered: Sequence[bool] | None = None
    slot: int | None = None
    others: Sequence[tuple[str, Floats]] = ()
    floors: Sequence[float] = (0.0,)
    silent_hours: Collection[int] = ()


class Rise(NamedTuple):
    """A rise in one observer's belief, and the end of the record that causes it."""

    size: float
    """How far the belief exceeds the belief with no record."""
    context: str
    """The sensitive context."""
    last: str | None
    """The last context released before the silence, or None for the start."""
    silent: int
    """The number of silent steps that followed."""
    then: str | None
    """The context released after them, or None if there is none yet."""
    offset: int
    """The step that the belief is about, counted from the record's end."""
    observer: str
    """The observer's name."""

    def __str__(self) -> str:
        events = ["the start" if self.last is None else f"a release of {self.last!r}"]
        events += [counted(self.silent, "silent step")] * bool(self.silent)
        events += [f"a release of {self.then!r}"] * (self.then is not None)
        when = f"{counted(abs(self.offset), 'step')} {'later' if self.offset > 0 else 'earlier'}"
        return (
            f"after {', then '.join(events)}, the belief in {self.context!r} "
            f"{when if self.offset else 'at that step'} rises by {self.size:.9g} for the observer "
            f"{self.observer!r}"
        )


@dataclass(frozen=True)
class GuardProof:
    """What was checked of one guard. It is true if all that the guard claims was confirmed."""

    user: str | None
    """Whose guard it is."""
    delta: float
    """The most that a belief may rise."""
    observer: str
    """Whether the observers are "online" or "offline"."""
    observers: tuple[str, ...]
    """The name of each observer that was checked."""
    length: int
    """The longest silence that was checked, in steps."""
    largest: Rise | None
    """The largest rise, or None if no context is sensitive."""
    longer: float
    """The largest chance, after any release or from the start, of a longer silence."""
    released: float | None
    """The long-run share released, recomputed. It is None for a guard with a clock."""
    failures: tuple[str, ...]
    """What the guard claims that is false."""
    caveats: tuple[str, ...] = ()
    """What it claims that could not be confirmed."""
    remarks: tuple[str, ...] = ()
    """What else a reader of the proof should know."""

    @property
    def largest_rise(self) -> float:
        """The size of the largest rise."""
        return self.largest.size if self.largest else 0.0

    @property
    def passed(self) -> bool:
        """Whether there is no failure and no caveat."""
        return not (self.failures or self.caveats)

    def __bool__(self) -> bool:
        return self.passed


def prove(claim: GuardClaim, length: int | None = None) -> GuardProof:
    search = _Search(claim, length)
    stretches = search.run()
    failures, caveats = list(search.faults), []
    remarks: list[str] = []
    if search.largest and not search.largest.size <= claim.delta + TOLERANCE:
        failures.append(f"{search.largest}, which is more than δ = {claim.delta:g}.")
    plain = Chains([claim.matrix[None]], None, claim.prior, search.watched)
    long_run = plain.laws[0, 0]
    if (gaps := np.abs(claim.prior - long_run)).max() > _SAME_PRIOR:
        at = max(search.watched, key=gaps.item, default=0)
        at = at if gaps[at] > _SAME_PRIOR else gaps.argmax()
        is_far = (claim.prior - long_run)[search.watched].max(initial=0) > claim.delta
        (failures if claim.slot or is_far else remarks).append(
            f"Its prior of {claim.contexts[at]!r} is {claim.prior[at]:.6g}, and its chain's "
            f"long-run share is {long_run[at]:.6g}. Rises are measured from the lesser."
        )
    share = None
    if claim.slot:
        remarks.append("Its share and its held-out figures were measured, and are no claims.")
    else:
        share, is_exact = long_run_share(stretches)
        excess = 0.0 if claim.released is None else claim.released - share
        if not (abs(excess) if is_exact else excess) <= SHARE_TOLERANCE:
            found = f"{share:.6f}" if is_exact else f"at most about {share:.6f}"
            failures.append(f"It states a share of {claim.released:.6g}, and releases {found}.")
        elif claim.released and not is_exact:
            caveats.append("Some silences are too long to follow, so the share was not confirmed.")
    if claim.upper_bound is not None:
        if not (bound := _bound(claim, plain)) <= claim.upper_bound + TOLERANCE:
            stated = f"It states a bound of {claim.upper_bound:.9g}"
            failures.append(f"{stated}, and its certificate gives {bound:.9g}.")
        if share is not None and (claim.released or 0) > claim.upper_bound + SHARE_TOLERANCE:
            failures.append("It states a share above its own bound.")
    return GuardProof(
        *(claim.user, claim.delta, claim.observer, search.names, search.length, search.largest),
        *(search.longer, share, tuple(failures), tuple(caveats), tuple(remarks)),
    )


def _bound(claim: GuardClaim, plain: Chains) -> float:
    """What the certificate proves of the share that any guard releases.

    Silence is safe only if prices·(law − x) ≤ 0, for released shares x between 0 and the long-run
    law. So no guard releases more than the largest Σx − prices·(law − x).
    """
    excess = plain.forecasts(claim.delta)[0][0][0] - claim.delta
    prices = np.zeros(len(claim.contexts))
    for name, lag, multiplier in claim.certificate:
        if name not in claim.sensitive or not 0 <= lag < len(excess) or not multiplier >= 0:
            return 1.0
        prices += multiplier * excess[lag, claim.sensitive.index(name)]
    releasable = np.asarray((excess <= 2e-12).all(axis=(0, 1)))
    if claim.offered is not None:
        releasable &= np.asarray(claim.offered)
    bound = float(plain.laws[0, 0] @ np.where(releasable, np.maximum(-prices, 1), -prices))
    # Huge multipliers must not buy a smaller bound with their rounding.
    return min(bound + 2e-15 * sum(each[2] for each in claim.certificate), 1.0)


class _Search:
    def __init__(self, claim: GuardClaim, length: int | None) -> None:
        self.claim, self.names = claim, ("chain", *(name for name, _ in claim.others))
        self.watched = np.array([*map(claim.contexts.index, claim.sensitive)], dtype=np.intp)
        cycles = [claim.matrix[None], *(matrices for _, matrices in claim.others)]
        self.chains = Chains(cycles, claim.slot, claim.prior, self.watched)
        self.reached = np.zeros((self.chains.period, len(claim.contexts)), dtype=np.bool_)
        if length is None:
            fitting = max(_TIMED_STEPS // self.reached.size, _LEAST_TIMED_LENGTH)
            length = min(fitting, DEFAULT_LENGTH) if claim.slot else DEFAULT_LENGTH
        self.length = whole("length", length, 1, MAX_LENGTH)
        self.largest: Rise | None = None
        self.longer = 0.0
        self.faults: dict[str, None] = {}
        self.ahead, is_whole = self.chains.forecasts(claim.delta)
        if not is_whole:
            self.faults["The chain does not mix, so the future is unchecked."] = None

    def run(self) -> dict[int | None, Stretch]:
        """Check the stretch from each start, and from each release that one of them ends in."""
        stretches: dict[int | None, Stretch] = {}
        followed = self.reached.copy()
        for phase in range(self.chains.period):
            stretches[None] = self._follow(None, phase)
        while (waiting := np.argwhere(self.reached & ~followed)).size:
            for phase, last in waiting.tolist():
                followed[phase, last], stretches[last] = True, self._follow(last, phase)
        return stretches

    def _follow(self, last: int | None, phase: int) -> Stretch:
        """Check each stretch whose first step has this phase, and follows a release of `last`."""
        claim, chains, period = self.claim, self.chains, self.chains.period
        if last is None:
            belief = chains.first[phase]
            self._note_ahead(belief, phase, (None, 0, None), offset=1)
        else:
            belief = chains.matrices(phase)[:, last]
            self._note_ahead(np.eye(1, belief.shape[1], last), phase - 1, (last, 0, None))
        past = _Past(chains, self.watched)
        endings, mean_steps, survival, silent = np.zeros(belief.shape[1]), 0.0, 1.0, 0
        longest = self.length + 1 if claim.slot else MAX_LENGTH  # The share needs longer silences.
        while silent <= self.length or (survival > NEGLIGIBLE and silent < longest):
            chances = self._chances(last, silent, step := phase + silent)
            ending = (chances > 0) & belief.any(axis=0)
            self.reached[(step + 1) % period] |= ending
            endings += survival * belief[0] * chances
            mean_steps += survival
            survival *= float(belief[0] @ (1 - chances))
            if past.when.size:
                rises = past.rises_given(belief)
                if ending.any():
                    then = int(np.where(ending, rises.max(axis=(0, 1)), -np.inf).argmax())
                    self._note(
                        rises[:, :, then], past.about, past.when - step, (last, silent, then)
                    )
                # What follows only averages these rises, so a row below the largest is done with.
                past.keep(
                    rises.max(axis=(0, 2)) > max(self.largest.size if self.largest else 0, 1e-13)
                )
            now = belief * (1 - chances)
            if not ((totals := now.sum(axis=1, keepdims=True)) > 0).all():
                break
            now, silent = now / totals, silent + 1
            if silent > self.length:
                self.longer = max(self.longer, survival)
                past.keep(np.zeros(len(past.when), dtype=np.bool_))
            else:
                self._note_ahead(now, step, (last, silent, None))
                if claim.observer == "offline":
                    rises = past.advance((1 - chances) / totals, now, step)
                    self._note(rises, past.about, past.when - step, (last, silent, None))
            belief = chains.moved(now[:, None], step + 1)[:, 0]
        return Stretch(endings, mean_steps, survival)

    def _chances(self, last: int | None, silent: int, step: int) -> Floats:
        claim, hour = self.claim, self.chains.hour(step)
        chances = np.asarray(claim.chances(last, silent, step), dtype=np.float64)
        if chances.shape != claim.prior.shape or not 0 <= chances.min() <= chances.max() <= 1:
            self.faults["Its chances are not one probability for each context."] = None
            return np.zeros_like(claim.prior)
        floor = 1 if hour in claim.silent_hours else claim.floors[hour % len(claim.floors)]
        if floor and chances.max() > 1 - floor + TOLERANCE:
            self.faults["It breaks its floor on silence, or releases in a silent hour."] = None
        return chances

    def _note_ahead(self, now: Floats, step: int, record: "_Record", offset: int = 0) -> None:
        """Note the rises at a step and after it, given each observer's belief about that step."""
        ahead = self.ahead[step % self.chains.period]
        observers, lags, watched, size = ahead.shape
        rises = (ahead.reshape(observers, -1, size) @ now[:, :, None])[:, :, 0]
        if rises.size and not (self.largest and rises.max() <= self.largest.size):
            times, about = np.divmod(np.arange(lags * watched), watched)
            self._note(rises, about, times + offset, record)

    def _note(self, rises: Floats, about: Integers, offsets: Integers, record: "_Record") -> None:
        """Keep the largest of `rises`, which run over observers, then events."""
        if not rises.size:
            return
        observer, event = divmod(int(rises.argmax()), rises.shape[1])
        if np.isnan(size := float(rises[observer, event])):
            self.faults["A belief is not a number."] = None
        elif self.largest is None or size > self.largest.size + 1e-14:
            last, then = (None if at is None else self.claim.contexts[at] for at in record[::2])
            context, offset = self.claim.sensitive[about[event]], int(offsets[event])
            self.largest = Rise(size, context, last, record[1], then, offset, self.names[observer])


_Record = tuple[int | None, int, int | None]


class _Past:
    """`joint[o, i, c]`: the watched context `about[i]` at step `when[i]`, with context c next."""

    def __init__(self, chains: Chains, watched: Integers) -> None:
        self._chains, self._watched = chains, watched
        self.when = self.about = watched[:0]
        self.joint = np.empty((chains.laws.shape[1], 0, chains.laws.shape[2]))

    def rises_given(self, belief: Floats) -> Floats:
        """Each event's rise, if the next step turns out to be in each context."""
        return (
            self.joint / np.where(belief > 0, belief, np.inf)[:, None] - self._bases()[:, :, None]
        )

    def keep(self, rows: np.ndarray) -> None:
        self.joint, self.when, self.about = self.joint[:, rows], self.when[rows], self.about[rows]

    def advance(self, likelihoods: Floats, now: Floats, step: int) -> Floats:
        """Take in a silent step, and return each event's rise after it."""
        each = np.arange(len(self._watched))
        present = np.zeros((len(now), len(each), now.shape[1]))
        present[:, each, self._watched] = now[:, self._watched]
        joint = np.concatenate([self.joint * likelihoods[:, None], present], axis=1)
        self.when = np.concatenate([self.when, each * 0 + step])
        self.about = np.concatenate([self.about, each])
        self.joint = self._chains.moved(joint, step + 1)
        return np.asarray(joint.sum(axis=2) - self._bases())

    def _bases(self) -> Floats:
        return self._chains.bases[self.when % self._chains.period, :, self.about].T
