"""`privgame audit`."""

import textwrap
from dataclasses import asdict
from typing import Annotated

import typer

from privgame.cli import output
from privgame.cli.options import Json


def audit(
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Only these claims.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Recompute the papers' claims. A claim that fails is a finding, so the exit status is 0."""
    from privgame.validation.papers.audit import audited, chosen

    claims, results = chosen(ids or []), []
    with output.progress("auditing") as advance:
        for claim in claims:
            results.append(audited(claim))
            advance(len(results), len(claims))
    if as_json:
        output.print_json({"claims": [asdict(each) for each in results]})
        return
    for each in results:
        output.say(f"{each.id}: {each.verdict}")
        for heading, text in (
            ("claim", each.statement),
            ("scope", each.scope),
            ("evidence", each.evidence),
        ):
            output.say(
                textwrap.fill(
                    text, 96, initial_indent=f"  {heading:10}", subsequent_indent=" " * 12
                )
            )
        output.say()
    holding = sum(each.verdict == "holds" for each in results)
    output.say(f"Claims that hold: {holding} of {len(results)}.")
