"""Time limits and progress, for any long piece of work."""

import math
import time

from privgame.models.checks import positive


class Deadline:
    """A time limit that several solves share. None is no limit."""

    def __init__(self, seconds: float | None = None) -> None:
        self._end = math.inf if seconds is None else time.monotonic() + seconds

    @classmethod
    def of(cls, time_limit: float | None) -> "Deadline":
        """From a user's `time_limit`, which is checked."""
        return cls(None if time_limit is None else positive("time_limit", time_limit))

    @property
    def left(self) -> float:
        return max(self._end - time.monotonic(), 0.0)

    @property
    def passed(self) -> bool:
        return time.monotonic() >= self._end
