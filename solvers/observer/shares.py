"""The long-run share of steps that a guard releases, and a bound on that of any guard."""

import math
from typing import NamedTuple

import numpy as np

from privgame.formulations.observer.step import Caution, Programs
from privgame.models.checks import Flags, Floats
from privgame.models.observer.observers import Observers, long_run_laws
from privgame.models.observer.promise import Promise
from privgame.solvers.observer.rule import Rule, multipliers

LONGEST_FOLLOWED = 2_000


class Multiplier(NamedTuple):
    """The dual of the row about a sensitive `context`, `lag` steps ahead."""

    context: str
    lag: int
    value: float


class Share(NamedTuple):
    value: float
    is_extrapolated: bool


class _Stretch(NamedTuple):
    """The law of the next context to be released, and the mean number of steps until then."""

    following: Floats
    steps: float
    is_extrapolated: bool


def released_share(rule: Rule, neglect: float = 1e-7) -> Share:
    """Releases form a Markov chain of their own, and the share is 1 / the mean time between them.

    This is for a guard with no clock. Each silence is followed until fewer than the share
    `neglect` of all steps begin one as long.
    """
    if not rule.share_after_endless_silence():
        return Share(0.0, False)
    long_run = rule.promise.observers.priors[0, 0]
    size = len(long_run)
    moves, lengths, is_cut = np.eye(size), np.ones(size), np.zeros(size, dtype=np.bool_)
    for last in np.flatnonzero(rule.offered & rule.promise.harmless[0]).tolist():
        unlikely = neglect / max(long_run[last], 10 * neglect)
        moves[last], lengths[last], is_cut[last] = _stretch(rule, last, unlikely)
    first = _stretch(rule, None, neglect).following
    return Share(float(first @ (1 / (long_run_laws(moves) @ lengths))), bool(is_cut.any()))


def _stretch(rule: Rule, last: int | None, neglect: float) -> _Stretch:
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
        return _Stretch(following / following.sum(), math.fsum(survivals), False)
    # The rest is taken to end at the pace of the later half, or as after an endless silence.
    pace = 1 - (left / survivals[half]) ** (1 / (len(survivals) - half))
    if pace < 1e-12:
        known = rule.promise.after_endless_silence(0)
        following += left * known.belief[0] * rule.decide(known, 0)
        pace = rule.share_after_endless_silence()
    # A negligible rest is counted twice, so that the share errs on the low side.
    rest = left / pace * (2 if left <= neglect else 1)
    return _Stretch(following / following.sum(), math.fsum(survivals) + rest, left > neglect)


def upper_bound(promise: Promise, offered: Flags) -> tuple[float, tuple[Multiplier, ...]]:
    """The most that any δ-private guard releases, with the multipliers that prove it.

    Averaged over all records, a guard's steps satisfy the rows of one step whose belief is the
    long-run law. The bound is that program's Lagrangian, so it does not rest on the solver.
    """
    if promise.clock:  # The first observer alone gives a bound, and its steps are all alike.
        promise = Promise(Observers(promise.chain), promise.sensitive, promise.delta, "online")
    known = promise.knowing(promise.observers.priors[0])
    step = Programs(promise, offered, Caution(), margin=0.0).at(known, 0)
    law, events, duals = step.belief, step.events, multipliers(step)
    prices = duals @ (events.chances[0] - events.ceilings[0, :, None])
    bound = float(law @ (np.maximum(1 + prices, 0) * ~step.barred - prices))
    rounding = 1e-13 + 2e-15 * float(duals.sum())
    return min(bound + rounding, 1.0), tuple(
        Multiplier(promise.sensitive[events.about[row]], int(events.lags[row]), float(duals[row]))
        for row in np.flatnonzero(duals)
    )
