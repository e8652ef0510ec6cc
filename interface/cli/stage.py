"""`privgame stage`."""

from typing import Annotated

import typer

from privgame.cli import output
from privgame.cli.options import Json, Price, SolverOptions, StageOptions


def stage(
    game: StageOptions,
    solving: SolverOptions,
    price: Price = 1.0,
    gain: Annotated[
        bool, typer.Option("--gain", help="Also say what randomising would gain.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Solve one stage game."""
    from privgame.api.solving import randomising_gain, solve_stage
    from privgame.cli.display import show_stage
    from privgame.cli.problems import stage_from
    from privgame.saved.policies import stage_document

    result = solve_stage(stage_from(game, price), **solving.given())
    gains = randomising_gain(result) if gain else None
    if as_json:
        output.print_json(stage_document(result) | ({"randomising_gain": gains} if gains else {}))
        return
    show_stage(result)
    if gains:
        output.say(f"randomising  would gain between {gains[0]:.7f} and {gains[1]:.7f}")
