"""Stand-ins for a user's code, which a saved file names and does not hold.

Without them, a loaded game would be solved or valued with the sigmoid and no constraints.
"""

from collections.abc import Iterable
from functools import partial
from typing import NoReturn

from privgame.models.context.game import Game
from privgame.models.context.restrictions import Constraint
from privgame.models.errors import InputError
from privgame.models.maxmin.curves import Curve


def _refuse(setting: str, _: object) -> NoReturn:
    raise InputError(
        f"This game was loaded from a file, which lacks the Python code of its {setting}. Give the "
        f"game that was solved, or put the code back with game.replace({setting}=...)."
    )


class _MissingCurve(Curve):
    def __post_init__(self) -> None:
        """It has no shape to check."""

    def __repr__(self) -> str:
        return "<a curve that the file lacks>"


class _MissingConstraint(Constraint):
    def __repr__(self) -> str:
        return "<constraints that the file lacks>"


_STAND_INS = {
    "quality": _MissingCurve(partial(_refuse, "quality"), partial(_refuse, "quality")),
    "constraints": [_MissingConstraint("missing", pyomo=partial(_refuse, "constraints"))],
}


def with_stand_ins(game: Game, custom_code: Iterable[str]) -> Game:
    missing = {name: _STAND_INS[name] for name in custom_code if name not in game.extensions}
    return game.replace(**missing) if missing else game


def stood_in_for(game: Game) -> list[str]:
    """The settings whose code is a stand-in."""
    is_missing = {
        "quality": isinstance(game.stage.quality, _MissingCurve),
        "constraints": any(isinstance(c, _MissingConstraint) for c in game.stage.constraints),
    }
    return [name for name in is_missing if is_missing[name]]
