"""`privgame solvers` and `privgame conform`."""

import math
from typing import Annotated

import typer

from privgame.cli import output
from privgame.cli.options import Json
from privgame.models.errors import InputError


def solvers(as_json: Json = False) -> None:
    """List the solvers and back ends, what each accepts, and how to install what is missing."""
    from privgame.solvers.backends.listing import known_backends
    from privgame.solvers.stage import registry

    def entry(name: str) -> dict[str, object]:
        summary, accepts = "a plug-in", None
        try:
            solver = ours.get(name) or registry.find(name)
            summary, accepts, how = solver.summary, solver.accepts, solver.missing()
        except InputError as error:
            how = str(error)
        about = {"name": name, "summary": summary, "accepts": accepts}
        return about | {"installed": how is None, "install": how}

    ours = {"auto": registry.Auto(), **registry.BUILT_IN}
    entries = [*map(entry, [*ours, *sorted(registry.plug_ins().keys() - ours)])]
    backends = known_backends()
    if as_json:
        output.print_json({"solvers": entries, "backends": [each._asdict() for each in backends]})
        return
    output.print_table(
        ["solver", "what it is", "accepts"],
        [(each["name"], each["summary"], each["accepts"]) for each in entries],
    )
    output.say("\nFILE.py:NAME loads a solver object or a formula of your own.\n")
    output.print_table(
        ["--backend", "through", "its bounds are"],
        [
            (each.name, " or ".join(each.libraries), "trusted" if each.trusted else "claimed")
            for each in backends
            if each.libraries
        ],
    )
    missing: dict[object, object] = {
        each.name: each.install for each in backends if not each.libraries
    }
    missing |= {each["name"]: each["install"] for each in entries if not each["installed"]}
    output.say("\nAny other solver that Pyomo or CVXPY knows is a back end too.")
    for absent, how in missing.items():
        output.say(f"Not installed: {absent}. {how}")


def conform(
    solver: Annotated[str, typer.Argument(metavar="SOLVER", help="A name, or FILE.py:NAME.")],
    feature: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Run only this feature; repeat for more. [default: all]"),
    ] = None,
    backend: Annotated[
        str | None, typer.Option(help="A back end for a Pyomo or CVXPY solver.")
    ] = None,
    tolerance: Annotated[
        float, typer.Option(help="How far a payoff may be off, as a share of its scale.")
    ] = 1e-6,
    gap: Annotated[float, typer.Option(help="The relative gap that a stage is solved to.")] = 1e-7,
    time_limit: Annotated[float | None, typer.Option(help="Seconds for each game.")] = None,
    as_json: Json = False,
) -> None:
    """Run a solver on games with known answers, and report by feature."""
    from privgame.api import conforming

    report = conforming.conform(
        solver,
        features=feature or None,
        backend=backend,
        tolerance=tolerance,
        gap=gap,
        time_limit=time_limit,
    )
    features = {name: part.counts for name, part in report.features.items()}
    if as_json:
        cases = [
            vars(case)
            | {"stage": repr(case.stage)}
            | ({"shortfall": None} if case.shortfall == math.inf else {})
            for case in report.cases
        ]
        keys = ("solver", "backend", "passed", "counts", "failed_features")
        overall = {key: getattr(report, key) for key in keys}
        output.print_json(overall | {"features": features, "cases": cases})
    else:
        rows = [(name, *counts.values()) for name, counts in features.items()]
        output.print_table(["feature", *report.counts], rows)
        for line in ("", *report.failure_lines(), f"{report.summary}."):
            output.say(line)
    if not report.passed:
        raise typer.Exit(1)
