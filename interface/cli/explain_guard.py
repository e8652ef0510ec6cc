"""What `privgame explain` takes for a saved guard."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from privgame.cli.options import StageOptions
from privgame.cli.protect import flag
from privgame.models.errors import InputError

if TYPE_CHECKING:
    from privgame.solvers.observer.guard import Guard


@dataclass(frozen=True)
class GuardPlace:
    """Whose guard, and which of its steps."""

    user: Annotated[str | None, typer.Option(metavar="NAME", help="For a guard, whose.")] = None
    last: Annotated[
        str | None,
        typer.Option(metavar="LABEL", help="For a guard, the last context that was released."),
    ] = None
    silent: Annotated[
        int, typer.Option(metavar="STEPS", min=0, help="For a guard, the silent steps since.")
    ] = 0


def guard_to_explain(
    source: str, place: GuardPlace, stage: StageOptions, price: float
) -> "Guard | None":
    """None if `source` is not a guard's file. Flags that belong to the other kind are refused."""
    from privgame.saved import formats
    from privgame.saved.guards import load_guard

    if formats.declared_format(source) != formats.GUARD:
        for name in (name for name, value in vars(place).items() if value):
            raise InputError(f"{flag(name)} is for a guard, and {source} is not a guard's file.")
        return None
    for name in [*stage.given(), *["price"] * (price != 1)]:
        raise InputError(f"{source} is a guard, which has no stage game: drop {flag(name)}.")
    return load_guard(source, place.user)
