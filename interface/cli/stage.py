"""`privgame stage`."""

from pathlib import Path
from typing import Annotated

import typer

from privgame.cli import output
from privgame.cli.options import Json, Price, SolverOptions, StageOptions, file_of


def stage(
    game: StageOptions,
    solving: SolverOptions,
    price: Price = 1.0,
    gain: Annotated[
        bool, typer.Option("--gain", help="Also say what randomising would gain.")
    ] = False,
    out: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the answer as JSON, for `prove`.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Solve one stage game."""
    from privgame.api.solving import randomising_gain, solve_stage
    from privgame.cli.display import document, show
    from privgame.cli.problems import stage_from
    from privgame.saved.policies import save_policy
    from privgame.saved.writing import check_destination

    if out:
        check_destination(out, file_of(solving.solver or ""))
    result = solve_stage(stage_from(game, price), **solving.given())
    gains = randomising_gain(result) if gain else None
    if out:
        save_policy(result, out)
    if as_json:
        output.print_json(document(result) | ({"randomising_gain": gains} if gains else {}))
        return
    show(result)
    if gains:
        output.say(f"randomising  would gain between {gains[0]:.7f} and {gains[1]:.7f}")
