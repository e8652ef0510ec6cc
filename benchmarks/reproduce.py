"""CPU time of a full `privgame reproduce`, here and in another installed version.

python benchmarks/reproduce.py OTHER_PYTHON [TRACE] [--users N]

Each version runs on one user, and on N users spread over the cohort. That separates the cost of
starting and drawing from the cost of a user, and so estimates the whole cohort. Without a trace
the cohort is synthetic. Both versions must write the same tables.
"""

import argparse
import csv
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from timing import print_table, ratio, verdict

import privgame as pg
from privgame.models.context.trace import BREAK, Trace
from privgame.validation.papers.synthetic import synthetic_cohort

TARGET = 3


def cpu_seconds(python: str, traces: list[Trace], folder: Path) -> float:
    folder.mkdir()
    with (folder / "trace.txt").open("w", newline="", encoding="utf-8") as file:
        rows = [
            (trace.user, "" if step == BREAK else trace.contexts[step])
            for trace in traces
            for step in trace.steps
        ]
        csv.writer(file).writerows([("user", "context"), *rows])
    command = [python, "-m", "privgame", "reproduce", "trace.txt", "--jobs", "1", "-o", "."]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("other")
    parser.add_argument("trace", nargs="?")
    parser.add_argument("--users", type=int, default=12)
    given = parser.parse_args()
    cohort = pg.read_traces(given.trace) if given.trace else synthetic_cohort()
    if not 2 <= given.users <= len(cohort):
        parser.error(f"--users must be from 2 to {len(cohort)}")
    sample = [cohort[each] for each in np.linspace(0, len(cohort) - 1, given.users, dtype=int)]

    times = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, python in (
            ("other", str(Path(given.other).absolute())),
            ("this", sys.executable),
        ):
            one = cpu_seconds(python, sample[:1], Path(scratch, f"{name}-one"))
            many = cpu_seconds(python, sample, Path(scratch, name))
            each = (many - one) / (len(sample) - 1)
            times[name] = many, each, one + each * (len(cohort) - 1)
        for table in sorted(Path(scratch, "other").glob("*.csv")):
            ours = pd.read_csv(Path(scratch, "this", table.name))
            pd.testing.assert_frame_equal(ours, pd.read_csv(table), rtol=0, atol=1e-7)

    work = [f"{len(sample)} users", "each further user", f"{len(cohort)} users, estimated"]
    print_table(
        "A full reproduce, in CPU seconds; the tables agree",
        ["Work", "Other version", "This version", "Times faster", "Target"],
        [
            (name, f"{old:.3g}", f"{new:.3g}", ratio(old / new), verdict(old / new, target))
            for name, old, new, target in zip(
                work, times["other"], times["this"], (None, None, TARGET), strict=True
            )
        ],
    )


if __name__ == "__main__":
    main()
