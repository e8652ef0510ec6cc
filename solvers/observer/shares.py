"""The long-run share of steps that a guard releases, and a bound on that of any guard."""

import math
from typing import NamedTuple

import numpy as np

from privgame.formulations.observer.step import Steps
from privgame.models.checks import Flags, Floats
from privgame.models.observer.promise import Caution, Knowledge, Promise, long_run_laws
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

    Each silence is followed until fewer than the share `neglect` of all steps begin one as long.
    """
    if not rule.settled_share:
        return Share(0.0, False)
    long_run = rule.promise.long_run
    size = len(long_run)
    moves, lengths, is_cut = np.eye(size), np.ones(size), np.zeros(size, dtype=np.bool_)
    for last in np.flatnonzero(rule.offered & rule.promise.harmless).tolist():
        unlikely = neglect / max(long_run[last], 10 * neglect)
        moves[last], lengths[last], is_cut[last] = _stretch(rule, last, unlikely)
    first = _stretch(rule, None, neglect).following
    return Share(float(first @ (1 / (long_run_laws(moves) @ lengths))), bool(is_cut.any()))


def _stretch(rule: Rule, last: int | None, neglect: float) -> _Stretch:
    following = np.zeros(len(rule.offered))
    survivals = [1.0]
    while survivals[-1] > neglect and len(survivals) <= LONGEST_FOLLOWED:
        known, chances = rule.follow(last, len(survivals) - 1)
        following += survivals[-1] * known.belief * chances
        survivals.append(survivals[-1] * float(known.belief @ (1 - chances)))
    left, half = survivals.pop(), len(survivals) // 2
    if not left:
        return _Stretch(following / following.sum(), math.fsum(survivals), False)
    # The rest is taken to end at the pace of the later half, or as after an endless silence.
    pace = 1 - (left / survivals[half]) ** (1 / (len(survivals) - half))
    if pace < 1e-12:
        settled = rule.promise.after_endless_silence
        following += left * settled.belief * rule.decide(settled)
        pace = rule.settled_share
    # A negligible rest is counted twice, so that the share errs on the low side.
    rest = left / pace * (2 if left <= neglect else 1)
    return _Stretch(following / following.sum(), math.fsum(survivals) + rest, left > neglect)


def upper_bound(promise: Promise, offered: Flags) -> tuple[float, tuple[Multiplier, ...]]:
    """The most that any δ-private guard releases, with the multipliers that prove it.

    Averaged over all records, a guard's steps satisfy the rows of one step whose belief is the
    long-run law. The bound is that program's Lagrangian, so it does not rest on the solver.
    """
    law = promise.long_run
    step = Steps(promise, offered, Caution(), margin=0.0).at(Knowledge.of(law))
    duals = multipliers(step)
    prices = duals @ (step.events - step.ceilings[:, None])
    bound = float(law @ (np.maximum(1 + prices, 0) * ~step.barred - prices))
    rounding = 1e-13 + 2e-15 * float(duals.sum())
    return min(bound + rounding, 1.0), tuple(
        Multiplier(promise.sensitive[promise.about[row]], int(promise.lags[row]), float(duals[row]))
        for row in np.flatnonzero(duals)
    )
