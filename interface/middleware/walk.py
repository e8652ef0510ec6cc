"""One user's stream of steps through a guard: late, repeated, missing and wild times too."""

from bisect import bisect, insort
from collections.abc import Callable
from dataclasses import dataclass

from privgame.middleware import DoubtError
from privgame.models.checks import Floats
from privgame.models.observer.clock import WEEK
from privgame.solvers.observer.rule import Position, Rule

DECIDED = "its slot has been decided"
FAR = "its time is over a week from the others, and none has followed on from it"
MAX_SPANS = 8
_LEAST_FAR = 30


@dataclass(eq=False)
class Span:
    """The slots from `first` up to the position's have been decided."""

    first: int
    position: Position


class Walk:
    """Where a stream stands. With no clock, each call is the next step, and slots are ignored.

    A slot is decided once, and one that gets no reading is a silent step. A time over a week from
    all others may be wild, so it is only noted as `doubted`. If the next one follows on from it, a
    new span begins there, and the older span stays open in case the clock comes back.
    """

    def __init__(self, rule: Rule, pause: int = 0) -> None:
        self.rule, self._pause, self._clock = rule, pause, rule.promise.clock
        self.spans = [] if self._clock else [Span(0, rule.position(None, 0, pause))]
        self.doubted: int | None = None
        self.has_moved = False
        self._far = max(WEEK // self._clock.seconds, _LEAST_FAR) if self._clock else 0
        self._looked_ahead: tuple[Position, Position] | None = None

    def chances(self, slot: int) -> Floats:
        """The chances that `step` would use. This decides nothing."""
        span = self._span(slot)
        return self.rule.silence if isinstance(span, str) else self._reached(span, slot).chances

    def step(self, context: int | None, coin: Callable[[], float], slot: int) -> bool:
        """Whether to release. `coin` draws from [0, 1)."""
        if (span := self._span(slot)) is FAR:
            self.doubted, self.has_moved = slot, True
        if isinstance(span, str):
            raise DoubtError(span)
        position = self._reached(span, slot)
        chance = 0.0 if context is None else position.chances.item(context)
        if context is not None and (chance == 1 or (chance and coin() < chance)):
            self._move(span, position.after_release(context))
            return True
        self._move(span, position.after_silence())
        return False

    def skip(self) -> None:
        """With no clock: a step that is silent whatever the context, and so tells nothing."""
        if not self._clock:
            self._move(self.spans[0], self.spans[0].position.after_silence(self.rule.silence))

    def _move(self, span: Span, position: Position) -> None:
        span.position, self.doubted, self.has_moved = position, None, True
        if span not in self.spans:
            insort(self.spans, span, key=lambda each: each.first)
            if len(self.spans) > MAX_SPANS:
                self.spans[1].first = self.spans[0].first
                del self.spans[0]

    def _span(self, slot: int) -> Span | str:
        """The span that a slot continues or begins, or why there is none."""
        if not self._clock:
            return self.spans[0]
        if not self.spans:
            return Span(slot, self.rule.position(None, slot, self._pause))
        at = bisect(self.spans, slot, key=lambda each: each.first)
        before = self.spans[at - 1] if at else None
        if before and slot < before.position.step:
            return DECIDED
        if at < len(self.spans) and self.spans[at].first - slot <= self._far:
            return DECIDED
        if before and slot - before.position.step < self._far:
            return before
        if self.doubted is None or not 0 < slot - self.doubted <= self._far:
            return FAR
        return Span(self.doubted, self._after_long_gap(before, self.doubted + 1))

    def _after_long_gap(self, before: Span | None, slot: int) -> Position:
        """Past its first week, nothing would have been released in the gap, so it tells nothing."""
        if before is None or slot - before.position.step > 2 * self._far:
            return self.rule.position(None, slot)
        position = self._reached(before, min(before.position.step + self._far, slot))
        while position.step < slot:
            position = position.after_silence(self.rule.silence)
        return position

    def _reached(self, span: Span, slot: int) -> Position:
        """Observers cannot tell a missing reading from a withheld one, so each is a full step."""
        if not self._clock:
            return span.position
        position, (source, furthest) = span.position, self._looked_ahead or (None, span.position)
        if source is position and furthest.step <= slot:
            position = furthest
        while True:
            if self._clock.is_skipped(position.step):
                position.pause = max(position.pause, 1)
            if position.step == slot:
                self._looked_ahead = span.position, position
                return position
            position = position.after_silence()
