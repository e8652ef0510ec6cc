"""`privgame derive`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from privgame.cli import output
from privgame.cli.options import Json
from privgame.cli.search_options import parse_over

if TYPE_CHECKING:
    from privgame.solvers.symbolic.regions import Region


def derive(
    build: Annotated[
        str, typer.Argument(metavar="FILE.py:BUILD", help="A function that builds the game.")
    ],
    over: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=LOW:HIGH|A,B",
            help="A parameter's range, or its values; repeat for more.",
        ),
    ] = None,
    folder: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            metavar="FOLDER",
            help="Write the form as text, LaTeX and Python, with its proof and a map.",
        ),
    ] = None,
    time_limit: Annotated[
        float, typer.Option(help="Seconds after which to give the regions found so far.")
    ] = 60.0,
    as_json: Json = False,
) -> None:
    """Derive a game's closed form over ranges of its parameters, and prove it."""
    from privgame.reports import closed_forms

    parameters = parse_over(over or [])
    if folder:
        closed_forms.destinations(folder, build.rpartition(":")[0])
    with output.progress("regions") as progress:
        form = closed_forms.derive(build, parameters, time_limit=time_limit, progress=progress)
    files = [*map(str, form.save(folder))] if folder else []
    if as_json:
        document = {"proved": form.proved, "why": form.why, "share": form.share}
        regions = [{"condition": str(each.condition), **_entry(each)} for each in form.regions]
        output.print_json(document | {"value": str(form.value), "regions": regions, "files": files})
    else:
        output.say(str(form))
    if files:
        output.note(f"Wrote {', '.join(files)}.")
    if not form.proved:
        raise typer.Exit(1)


def _entry(region: "Region") -> dict[str, object]:
    actions = {name: str(formula) for name, formula in region.actions.items()}
    states = [{"state": state, **_entry(own)} for state, own in region.states.items()]
    entry = {"value": str(region.value), "actions": actions, "binding": region.binding}
    return entry | ({"states": states} if states else {})
