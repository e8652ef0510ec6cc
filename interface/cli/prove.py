"""`privgame prove`."""

from typing import Annotated

import typer

from privgame.cli.options import Json


def prove(
    policy: Annotated[str, typer.Argument(metavar="POLICY", help="A file that `solve -o` saved.")],
    as_json: Json = False,
) -> None:
    """Prove a saved policy's bounds in interval arithmetic, with no solver."""
    from privgame.cli.prove_policy import prove_policy

    prove_policy(policy, as_json)
