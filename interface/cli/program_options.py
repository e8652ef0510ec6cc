"""The arguments that `explain` and `export` share."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from privgame.cli.options import StageOptions
from privgame.cli.output import note
from privgame.models.errors import InputError, nearest

if TYPE_CHECKING:
    from privgame.models.context.stage import Stage

ProgramName = Annotated[
    Literal["limited", "unlimited", "offline"],
    typer.Argument(metavar="PROGRAM", help="limited, unlimited or offline."),
]
FormName = Annotated[
    Literal["subsets", "dual"], typer.Option(help="How the adversary's minimum is removed.")
]


def program_stage(name: str, options: StageOptions, price: float) -> "Stage":
    """The stage whose program this is."""
    from privgame.cli.problems import stage_from

    if name not in (names := ("limited", "unlimited", "offline")):
        raise InputError(f"There is no program or saved guard {name!r}.{nearest(name, names)}")
    adversary = "offline" if name == "offline" else "online"
    given = options.given()
    if given.get("adversary") not in (None, adversary):
        raise InputError(f"The {name} program has an {adversary} adversary: drop --adversary.")
    fixed = {"power": "unlimited"} if name == "unlimited" and "power" not in given else {}
    stage = stage_from(options, price, adversary=adversary, **fixed)
    if name == "unlimited" and not stage.unlimited:
        raise InputError("The unlimited program has unlimited power: drop --power.")
    if name == "limited" and stage.unlimited:
        note("This power reaches every sensor, so the program is the unlimited one.")
    return stage
