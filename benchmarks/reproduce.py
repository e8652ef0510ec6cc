"""CPU time of a full `privgame reproduce`, here and in another installed version.

python benchmarks/reproduce.py OTHER_PYTHON [TRACE]

Each version runs on the whole cohort, as a few users take much of the time and a sample misleads.
The two run at once, so that a slow spell hits both. Without a trace the cohort is synthetic.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
from timing import print_table, ratio, verdict

TARGET = 0.84  # no more than a fifth slower


def cpu_seconds(python: str, trace: str | None, folder: Path) -> float:
    command = [python, "-P", "-m", "privgame", "reproduce", "--jobs", "1", "-o", str(folder)]
    process = subprocess.Popen([*command, *filter(None, [trace])], stdout=subprocess.DEVNULL)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    assert process.returncode == 0, command
    return usage.ru_utime + usage.ru_stime


def compare_tables(ours: Path, theirs: Path) -> str:
    """Every solved number must agree. The learners' step counts that differ are counted.

    At a price where the release jumps, both releases are optimal to within the gap. A learner that
    stays there may be given either, and then takes another path.
    """
    for table in sorted(set(theirs.glob("*.csv")) - {theirs / "fig3.csv"}):
        found, expected = pd.read_csv(ours / table.name), pd.read_csv(table)
        pd.testing.assert_frame_equal(found, expected, rtol=0, atol=1e-7, obj=table.name)
    found, expected = pd.read_csv(ours / "fig3.csv"), pd.read_csv(theirs / "fig3.csv")
    return f"{len(found.compare(expected))} of {len(found):,} step counts differ"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("other")
    parser.add_argument("trace", nargs="?")
    given = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        ours, theirs = Path(scratch, "this"), Path(scratch, "other")
        with ThreadPoolExecutor(2) as pool:
            pythons, traces = (given.other, sys.executable), [given.trace] * 2
            old, new = pool.map(cpu_seconds, pythons, traces, (theirs, ours))
        counts = compare_tables(ours, theirs)
    print_table(
        f"A full reproduce, in CPU seconds; the payoffs agree, and {counts}",
        ["Other version", "This version", "Times faster", "Target"],
        [(f"{old:.3g}", f"{new:.3g}", ratio(old / new), verdict(old / new, TARGET))],
    )


if __name__ == "__main__":
    main()
