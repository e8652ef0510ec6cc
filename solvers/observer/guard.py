"""A δ-private guard, making one for a bare chain, and the share of steps that it releases."""

import math
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np

from privgame.formulations.observer.step import Caution, step_program
from privgame.models.checks import Flags, Floats, whole
from privgame.models.context.places import Place
from privgame.models.context.policy import Plays
from privgame.models.errors import InputError, SolverError, warn
from privgame.models.observer.clock import Clock
from privgame.models.observer.observers import Observers, long_run_laws
from privgame.models.observer.promise import Promise
from privgame.models.observer.results import HeldOut
from privgame.models.observer.signals import releases_something
from privgame.solvers.observer.rule import Position, Rule, multipliers

MAX_RECOUNTED_SILENCE = 1_000_000
LONGEST_FOLLOWED = 2_000
# No one of these suits every chain, so each is tried, and the one that releases most is kept.
_OFFLINE_CAUTIONS = tuple(
    Caution(ahead, behind, patience, cover=0.3)
    for ahead, behind, patience in (
        (0.75, 0.45, 0.45),
        (0.75, 0.3, 0.3),
        (0.5, 0.3, 0.3),
        (0.5, 0.5, 0.5),
        (0.8, 0.6, 0.6),
        (0.9, 0.4, 0.45),
        (0.7, 0.15, 0.15),
    )
)
_NEGLECTED_IN_TUNING = 1e-3
_LEFT_OUT = 1e-4
_EXTRAPOLATED = (
    f"Some silences last over {LONGEST_FOLLOWED:,} steps, so the share released is an estimate. "
    "The promise about beliefs still holds. Longer steps would make the share exact."
)


class Multiplier(NamedTuple):
    """The dual of the row about a sensitive `context`, `lag` steps ahead."""

    context: str
    lag: int
    value: float


@dataclass(frozen=True, eq=False)
class Guard:
    """Decides at each step, at random, whether to pass a release on or to stay silent."""

    rule: Rule = field(repr=False)
    """The programs that give the chances of release."""
    sensors: tuple[str, ...] = field(repr=False)
    """The names of the sensors."""
    plays: Plays = field(repr=False)
    """The granularities that it passes on, in each context."""
    released: float
    """The long-run share of steps that it releases. With a clock, it is measured on the trace."""
    upper_bound: float
    """A share of steps that no δ-private guard for the same contexts exceeds, in the long run."""
    certificate: tuple[Multiplier, ...] = field(repr=False)
    """The dual multipliers from which `upper_bound` follows."""
    user: str | None = None
    """Whose guard it is."""
    places: tuple[Place, ...] = field(default=(), repr=False)
    """The places by which it labels a position."""
    routine: frozenset[int] = field(default=frozenset(), repr=False)
    """The hours of the week to which sensitive visits keep, from 0 at Monday's midnight."""
    held_out: HeldOut | None = None
    """What was measured on the end of the trace, if the guard was fitted to a timed one."""
    path: Path | None = field(default=None, repr=False)
    """The file that it was loaded from. A `Sanitizer` keeps its state beside that file."""

    @property
    def contexts(self) -> tuple[str, ...]:
        """The contexts. With a clock, the last one is "(no reading)"."""
        return self.rule.promise.chain.contexts

    @property
    def sensitive(self) -> tuple[str, ...]:
        """The sensitive contexts."""
        return self.rule.promise.sensitive

    @property
    def delta(self) -> float:
        """The most that an observer's belief may rise above its belief with no record."""
        return self.rule.promise.delta

    @property
    def observer(self) -> str:
        """Whether the observers are "online", or "offline" and so also look back."""
        return self.rule.promise.observer

    @property
    def observers(self) -> tuple[str, ...]:
        """The name of each observer that the guard holds against."""
        return self.rule.promise.observers.names

    @property
    def clock(self) -> Clock | None:
        """The slots that are its steps. With None, each reading is a step."""
        return self.rule.promise.clock

    @property
    def silent_hours(self) -> frozenset[int]:
        """The hours of the week in which nothing is released: the `routine`, among others."""
        return self.rule.silent_hours

    def chances(self, last: object, silent: int, time: datetime | None = None) -> Floats:
        """Each context's chance of release, `silent` steps after the context `last` was released.

        `last` is None before the first release. With a clock, the step is the slot of `time`,
        which is now by default.
        """
        return self.position(last, silent, time).chances

    def position(self, last: object, silent: int, time: datetime | None = None) -> Position:
        """The same step, with what the observers know before it."""
        index = None if last is None else self.rule.promise.chain.index(last)
        silent = whole("silent", silent, 0, MAX_RECOUNTED_SILENCE)
        return self.rule.follow(index, silent, self.clock.slot(time) if self.clock else silent)


def guard_for_chain(promise: Promise, sensors: tuple[str, ...], plays: Plays) -> Guard:
    """The chain is taken as the truth, so there is no floor, and the share is exact."""
    offered = offered_contexts(plays)
    promise.check_unaided()
    if not (offered & promise.harmless).all() and (clue := promise.lasting_clue()):
        raise InputError(f"A guard's silence could become permanent here, since {clue}.")
    if promise.observer == "online":
        rule = Rule(promise, offered, Caution())
    else:
        rules = (Rule(promise, offered, caution) for caution in _OFFLINE_CAUTIONS)
        rule = max(rules, key=lambda each: _released_share(each, _NEGLECTED_IN_TUNING)[0])
    warn_if_silent(rule)
    share, is_extrapolated = _released_share(rule)
    if is_extrapolated:
        warn(_EXTRAPOLATED)
    bound, certificate = upper_bound(promise, offered)
    # The share leaves out very long silences, so where the bound is attained it may just pass it.
    if share > bound + _LEFT_OUT and not is_extrapolated:
        raise SolverError(
            f"The guard releases the share {share:.9g}, and none that keeps its promise "
            f"releases more than {bound:.9g}. One of the two was computed wrongly."
        )
    return Guard(rule, sensors, plays, min(share, bound), bound, certificate)


def _released_share(rule: Rule, neglect: float = 1e-7) -> tuple[float, bool]:
    """The long-run share of steps released with no clock, and whether it is extrapolated.

    Releases form a Markov chain of their own, and the share is 1 / the mean time between them.
    Each silence is followed until fewer than the share `neglect` of all steps begin one as long.
    """
    if not rule.share_after_endless_silence(0):
        return 0.0, False
    long_run = rule.promise.observers.priors[0, 0]
    size = len(long_run)
    moves, lengths, is_cut = np.eye(size), np.ones(size), np.zeros(size, dtype=np.bool_)
    for last in np.flatnonzero(rule.offered & rule.promise.harmless[0]).tolist():
        unlikely = neglect / max(long_run[last], 10 * neglect)
        moves[last], lengths[last], is_cut[last] = _stretch(rule, last, unlikely)
    first, *_ = _stretch(rule, None, neglect)
    return float(first @ (1 / (long_run_laws(moves) @ lengths))), bool(is_cut.any())


def _stretch(rule: Rule, last: int | None, neglect: float) -> tuple[Floats, float, bool]:
    """The law of the next context released, the mean steps until then, and if that is estimated."""
    following = np.zeros(len(rule.offered))
    survivals = [1.0]
    for position in rule.position(last).silence():
        belief, chances = position.known.belief[0], position.chances
        following += survivals[-1] * belief * chances
        survivals.append(survivals[-1] * float(belief @ (1 - chances)))
        if survivals[-1] <= neglect or len(survivals) > LONGEST_FOLLOWED:
            break
    left, half = survivals.pop(), len(survivals) // 2
    if not left:
        return following / following.sum(), math.fsum(survivals), False
    # The rest is taken to end at the pace of the later half, or as after an endless silence.
    pace = 1 - (left / survivals[half]) ** (1 / (len(survivals) - half))
    if pace < 1e-12:
        known = rule.promise.after_endless_silence(0)
        following += left * known.belief[0] * rule.decide(known, 0)
        pace = rule.share_after_endless_silence(0)
    # A negligible rest is counted twice, so that the share errs on the low side.
    rest = left / pace * (2 if left <= neglect else 1)
    return following / following.sum(), math.fsum(survivals) + rest, left > neglect


def upper_bound(promise: Promise, offered: Flags) -> tuple[float, tuple[Multiplier, ...]]:
    """The most that any δ-private guard releases, with the multipliers that prove it.

    Averaged over all records, a guard's steps satisfy the rows of one step whose belief is the
    long-run law. The bound is that program's Lagrangian, so it does not rest on the solver.
    """
    if promise.clock:  # The first observer alone gives a bound, and its steps are all alike.
        promise = Promise(Observers(promise.chain), promise.sensitive, promise.delta, "online")
    known = promise.knowing(promise.observers.priors[0])
    step = step_program(promise, offered, Caution(), 0.0, known, 0)
    law, events, duals = step.belief, step.events, multipliers(step)
    prices = duals @ (events.chances[0] - events.ceilings[0, :, None])
    bound = float(law @ (np.maximum(1 + prices, 0) * ~step.barred - prices))
    rounding = 1e-13 + 2e-15 * float(duals.sum())
    return min(bound + rounding, 1.0), tuple(
        Multiplier(promise.sensitive[events.about[row]], int(events.lags[row]), float(duals[row]))
        for row in np.flatnonzero(duals)
    )


def offered_contexts(plays: Plays) -> Flags:
    """Where something is released in every state and draw. Elsewhere a release may be a silence."""
    return np.array(
        [all(releases_something(draw.release) for draws in row for draw in draws) for row in plays]
    )


def warn_if_silent(rule: Rule) -> None:
    promise = rule.promise
    if any(map(rule.share_after_endless_silence, range(promise.period))):
        return
    if (delta := promise.least_useful_delta(rule.offered)) is None:
        message = (
            "Nothing can be released at any δ: the policy may be silent in every context that "
            "recurs. Guard the game itself, or a policy that releases more."
        )
    else:
        message = (
            f"Nothing can be released at δ = {promise.delta:g}. Something can at δ = {delta:g}."
        )
    warn(message)
