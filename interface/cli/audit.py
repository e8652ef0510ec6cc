"""`privgame audit`."""

import textwrap
from dataclasses import asdict
from typing import Annotated

import typer

import privgame
from privgame.cli import output
from privgame.cli.options import Json


def audit(
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Only these claims.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Recompute the papers' claims. A claim that fails is a finding, so the exit status is 0."""
    with output.progress("auditing") as advance:
        results = privgame.audit(*ids or (), progress=advance)
    if as_json:
        output.print_json({"claims": [asdict(each) for each in results]})
        return
    for each in results:
        output.say(f"{each.id}: {each.verdict}")
        texts = {"claim": each.statement, "scope": each.scope, "evidence": each.evidence}
        for heading, text in texts.items():
            output.say(textwrap.fill(f"  {heading:10}{text}", 96, subsequent_indent=" " * 12))
        output.say()
    holding = sum(each.verdict == "holds" for each in results)
    output.say(f"Claims that hold: {holding} of {len(results)}.")
