"""`privgame prove`."""

from typing import Annotated

import typer

from privgame.cli.options import Json
from privgame.models.errors import InputError


def prove(
    policy: Annotated[
        str,
        typer.Argument(
            metavar="POLICY|GUARD", help="A file that solve, stage or protect saved with -o."
        ),
    ],
    length: Annotated[
        int | None,
        typer.Option(
            metavar="STEPS",
            help="For a guard, the longest silence. [default: 200, or fewer with a clock]",
        ),
    ] = None,
    as_json: Json = False,
) -> None:
    """Prove a saved policy's bounds in interval arithmetic, or check a guard by Bayes' rule."""
    from privgame.cli.prove_guard import prove_guards
    from privgame.cli.prove_policy import prove_policy
    from privgame.saved import formats

    if formats.declared_format(policy) == formats.GUARD:
        prove_guards(policy, length, as_json)
    elif length is not None:
        raise InputError(f"--length is for a guard, and {policy} is not a guard's file.")
    else:
        prove_policy(policy, as_json)
