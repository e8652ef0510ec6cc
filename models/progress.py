"""How long work tells its caller where it stands."""

from collections.abc import Callable

# Called with how much is done, and how much there is.
Progress = Callable[[int, int], None]


def silent(done: int, total: int) -> None:
    """The progress report of a caller who wants none."""
