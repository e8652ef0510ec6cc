"""`privgame reproduce`."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from privgame.cli import output
from privgame.cli.cohort import Keeping, Workers, run_cohort
from privgame.cli.options import Json, Seed
from privgame.cli.trace_options import TraceOptions
from privgame.models.errors import InputError
from privgame.models.wording import inert, listing

if TYPE_CHECKING:
    from privgame.models.context.trace import Trace
    from privgame.validation.papers.verdicts import FigureVerdict


def reproduce(
    trace: TraceOptions,
    workers: Workers,
    source: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[TRACE]...", help="A cohort's trace. [default: a synthetic cohort]"
        ),
    ] = None,
    out: Annotated[
        Path, typer.Option("--output", "-o", metavar="FOLDER", help="Where the figures go.")
    ] = Path("reproduction"),
    quick: Annotated[
        bool, typer.Option("--quick", help="Try fewer settings, and learn for fewer steps.")
    ] = False,
    seed: Seed = 0,
    as_json: Json = False,
) -> None:
    """Run the context-sensing paper's experiments on a cohort, and judge its statements."""
    from privgame.reports.reproduction import Origin, write_reproduction
    from privgame.saved.checkpoints import fingerprint
    from privgame.validation.papers.experiments import FULL, QUICK, can_be_studied, measure
    from privgame.validation.papers.statements import statements
    from privgame.validation.papers.summaries import Study
    from privgame.validation.papers.verdicts import figure_verdicts

    everyone = _cohort(source, trace, seed)
    traces = {each.user: each for each in everyone if can_be_studied(each)}
    if not traces:
        raise InputError("No user has two contexts in the first half of their trace, to fit on.")
    if left_out := [each.user for each in everyone if each.user not in traces]:
        output.note(
            f"Left out, with under two contexts in the first half: {listing(left_out, 50)}."
        )
    output.make_folder(out)

    plan = QUICK if quick else FULL
    keeping = Keeping(
        out / "results", lambda user: fingerprint(asdict(plan), seed, asdict(traces[user]))
    )
    pieces = {user: partial(measure, each, plan, seed) for user, each in traces.items()}
    cohort = run_cohort("measuring", pieces, workers, keeping)

    study = Study(cohort.results, plan)
    judged = statements(study)
    figures = figure_verdicts(judged)
    name = None if source is None else inert(", ".join(Path(each).name for each in source))
    origin = Origin(name, seed, quick, left_out, list(cohort.failures))
    folder = cohort.destination(out.resolve()) if (out / "index.html").exists() else out
    output.make_folder(folder)
    page = write_reproduction(folder, study, judged, origin)
    steps, unseen, _ = study.unseen
    if as_json:
        entries = [
            each._asdict() | {"findings": [finding._asdict() for finding in each.findings]}
            for each in judged
        ]
        output.print_json(
            {
                "synthetic": source is None,
                "users": len(study.measured),
                "left_out": left_out,
                "replayed_steps": steps,
                "unseen_steps": unseen,
                "figures": [
                    {"figure": each.figure, "printed": each.printed, "carryover": each.carryover}
                    for each in figures
                ],
                "statements": entries,
                **cohort.failure_entries(),
            }
        )
    else:
        output.say(f"The paper's figures on {origin.cohort(len(study.measured))}\n")
        _show(figures)
        output.say(
            f"\nOf {steps:,} steps replayed, {unseen:,} were in contexts unseen in training."
        )
        output.say(f"The figures and the evidence for each statement are in {page}.")
    cohort.finish()


def _cohort(source: list[str] | None, options: TraceOptions, seed: int) -> "list[Trace]":
    from privgame.inputs.places.kinds import pointing_to_places
    from privgame.inputs.scenarios import is_scenario
    from privgame.inputs.traces import read_traces
    from privgame.validation.papers.synthetic import synthetic_cohort

    if source is None:
        if options != TraceOptions():
            raise InputError("Flags for reading a trace were given, but no trace.")
        output.note("No trace was given, so the cohort is synthetic: 94 users, 7 to 40 contexts.")
        return synthetic_cohort(seed=seed)
    for path in filter(is_scenario, source):
        with pointing_to_places(path):
            raise InputError(
                f"{path} is a scenario. The experiments need a trace, to split in two."
            )
    return read_traces([*map(Path, source)], **options.given())


def _show(figures: "list[FigureVerdict]") -> None:
    rows = [(each.figure, each.subject, each.printed, each.carryover) for each in figures]
    output.print_table(["figure", "subject", "as printed", "with carryover"], rows)
