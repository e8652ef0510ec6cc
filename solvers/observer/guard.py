"""A δ-private guard: making one, and following it along a stream of steps."""

import warnings
from dataclasses import dataclass, field

import numpy as np

from privgame.models.checks import Flags, Floats, whole
from privgame.models.context.policy import Plays
from privgame.models.errors import PrivgameWarning, SolverError
from privgame.models.observer.promise import Caution, Knowledge, Promise
from privgame.models.observer.signals import releases_something
from privgame.solvers.observer.rule import Rule
from privgame.solvers.observer.shares import (
    LONGEST_FOLLOWED,
    Multiplier,
    released_share,
    upper_bound,
)

MAX_RECOUNTED_SILENCE = 1_000_000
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


@dataclass(frozen=True, eq=False)
class Guard:
    """Decides at each step, at random, whether to pass a release on or to stay silent.

    `released` is the long-run share of steps that it releases. No δ-private guard for the same
    contexts releases more than `upper_bound`. `plays` are the releases that it passes on.
    """

    rule: Rule = field(repr=False)
    sensors: tuple[str, ...] = field(repr=False)
    plays: Plays = field(repr=False)
    released: float
    upper_bound: float
    certificate: tuple[Multiplier, ...] = field(repr=False)
    user: str | None = None

    @property
    def contexts(self) -> tuple[str, ...]:
        return self.rule.promise.chain.contexts

    @property
    def sensitive(self) -> tuple[str, ...]:
        return self.rule.promise.sensitive

    @property
    def delta(self) -> float:
        return self.rule.promise.delta

    @property
    def observer(self) -> str:
        return self.rule.promise.observer

    def chances(self, last: object, silent: int) -> Floats:
        """Each context's chance of release, `silent` steps after the context `last` was released.

        `last` is None before the first release.
        """
        return self.rule.chances(*self.position(last, silent))

    def position(self, last: object, silent: int) -> tuple[int | None, int]:
        index = None if last is None else self.rule.promise.chain.index(last)
        return index, whole("silent", silent, 0, MAX_RECOUNTED_SILENCE)


def make_guard(promise: Promise, sensors: tuple[str, ...], plays: Plays, user: str | None) -> Guard:
    offered = offered_contexts(plays)
    if promise.observer == "online":
        rule = Rule(promise, offered, Caution())
    else:
        rules = (Rule(promise, offered, caution) for caution in _OFFLINE_CAUTIONS)
        rule = max(rules, key=lambda each: released_share(each, _NEGLECTED_IN_TUNING).value)
    if not rule.settled_share:
        warnings.warn(_why_silent(promise, offered), PrivgameWarning, stacklevel=3)
    share = released_share(rule)
    if share.is_extrapolated:
        warnings.warn(_EXTRAPOLATED, PrivgameWarning, stacklevel=3)
    bound, certificate = upper_bound(promise, offered)
    # The share leaves out very long silences, so where the bound is attained it may just pass it.
    if share.value > bound + _LEFT_OUT and not share.is_extrapolated:
        raise SolverError(
            f"The guard releases the share {share.value:.9g}, and none that keeps its promise "
            f"releases more than {bound:.9g}. One of the two was computed wrongly."
        )
    return Guard(rule, sensors, plays, min(share.value, bound), bound, certificate, user)


def offered_contexts(plays: Plays) -> Flags:
    """Where something is released in every state and draw. Elsewhere a release may be a silence."""
    return np.array(
        [all(releases_something(draw.release) for draws in row for draw in draws) for row in plays]
    )


def _why_silent(promise: Promise, offered: Flags) -> str:
    delta = promise.least_useful_delta(offered)
    if delta is None:
        return (
            "Nothing can be released at any δ: the policy may be silent in every context that "
            "recurs. Guard the game itself, or a policy that releases more."
        )
    return f"Nothing can be released at δ = {promise.delta:g}. Something can at δ = {delta:g}."


class Walk:
    """One stream's place in a guard. It carries the observer's knowledge, and so needs no replay.

    Each step is safe for the knowledge that it starts from. So the promise also holds across a
    restart on a solver that breaks ties otherwise, and across steps that were skipped.
    """

    def __init__(
        self, rule: Rule, last: int | None = None, silent: int = 0, known: Knowledge | None = None
    ) -> None:
        self._rule, self.last, self.silent = rule, last, silent
        self.known = known or rule.promise.after_release(last)
        self._on_course = known is None

    def step(self, context: int | None, coin: float) -> bool:
        """Whether to release. `coin` is uniform on [0, 1), and an unknown context is None."""
        rule = self._rule
        remembered = self._on_course and self.silent < rule.remembered
        chances = rule.chances(self.last, self.silent) if remembered else rule.decide(self.known)
        if context is None or coin >= chances[context]:
            self._stay_silent(chances)
            return False
        self.last, self.silent, self._on_course = context, 0, True
        self.known = rule.promise.after_release(context)
        return True

    def skip(self) -> None:
        """A step that is silent whatever the context, and so tells nothing."""
        self._on_course = False
        self._stay_silent(np.zeros(len(self.known.belief)))

    def _stay_silent(self, chances: Floats) -> None:
        self.known = self._rule.promise.after_silence(self.known, chances)
        self.silent += 1
