"""`privgame reproduce`."""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from privgame.cli import output
from privgame.cli.cohort import Keeping, Workers, run_cohort
from privgame.cli.options import Json, Seed, TraceOptions
from privgame.models.errors import InputError
from privgame.models.wording import counted, inert, listing

if TYPE_CHECKING:
    from privgame.models.context.trace import Trace

_LONGEST_NAME = 60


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
    from privgame.reports.reproduction import write_reproduction
    from privgame.saved.checkpoints import fingerprint
    from privgame.validation.papers.experiments import FULL, QUICK, can_be_studied, measure
    from privgame.validation.papers.statements import judged
    from privgame.validation.papers.summaries import Study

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

    study, synthetic = Study(cohort.results, plan), source is None
    figures, users = judged(study), len(study.measured)
    name = inert(", ".join(Path(each).name for each in source or ()))[:_LONGEST_NAME]
    about = f"{name or 'a synthetic cohort'}: {counted(users, 'user')}, seed {seed}"
    folder = cohort.destination(out.resolve()) if (out / "index.html").exists() else out
    output.make_folder(folder)
    told = {"figures": figures, "quick": quick, "left_out": left_out, "failed": [*cohort.failures]}
    write_reproduction(page := folder / "index.html", study, about, synthetic, **told)
    steps, unseen, _ = study.unseen
    if as_json:
        output.print_json(
            {
                "synthetic": synthetic,
                "users": users,
                "left_out": left_out,
                "replayed_steps": steps,
                "unseen_steps": unseen,
                "figures": [
                    {"figure": each.figure, "printed": each.printed, "carryover": each.carryover}
                    for each in figures
                ],
                "statements": [
                    {"figure": each.figure, "text": text, "findings": [f._asdict() for f in found]}
                    for each in figures
                    for text, found, _ in each.statements
                ],
                **cohort.failure_entries(),
            }
        )
    else:
        output.say(f"The paper's figures on {about}\n")
        rows = [(each.figure, each.subject, each.printed, each.carryover) for each in figures]
        output.print_table(["figure", "subject", "as printed", "with carryover"], rows)
        output.say(
            f"\nOf {steps:,} steps replayed, {unseen:,} were in contexts unseen in training.\n"
            f"The figures and the evidence for each statement are in {page}."
        )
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
