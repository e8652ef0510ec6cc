"""Time and memory of reading synthetic traces, and of refusing those past a limit.

python benchmarks/traces.py [ROWS]

ROWS is the largest trace, 10,000,000 by default. Each case runs twice, in a process of its own,
and the quicker run counts.
"""

import gzip
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from privgame.models.limits import MAX_CONTEXTS, MAX_TRACE_ROWS

READ = """
import json, resource, sys, time
from privgame.inputs.traces import read_traces
from privgame.models.errors import InputError
start, outcome = time.process_time(), "read"
try:
    read_traces(sys.argv[1], report=len, **json.loads(sys.argv[2]))
except InputError:
    outcome = "refused"
seconds = time.process_time() - start
try:  # On Linux, getrusage also counts the parent that this process was forked from.
    peak = next(int(line.split()[1]) for line in open("/proc/self/status") if "VmHWM" in line)
except OSError:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
print(json.dumps([outcome, seconds, peak / 1024]))
"""
PANDAS = READ.replace(
    "from privgame.inputs.traces import read_traces", "import pandas as pd"
).replace(
    "read_traces(sys.argv[1], report=len, **json.loads(sys.argv[2]))",
    "pd.read_csv(sys.argv[1], parse_dates=['time']).sort_values(['user', 'time'], kind='stable')",
)


def write_trace(path: Path, rows: int, users: int) -> Path:
    """Users take turns, each with a row every ten minutes, among 40 contexts."""
    random = np.random.default_rng(0)
    with path.open("w") as file:
        file.write("user,time,context\n")
        for start in range(0, rows, 100_000):
            index = np.arange(start, min(start + 100_000, rows))
            times = np.datetime64("2000-01-01T00:00:00") + 600 * (index // users)
            columns = (
                index % users,
                np.datetime_as_string(times),
                random.integers(40, size=len(index)),
            )
            cells = zip(*(column.tolist() for column in columns), strict=True)
            file.writelines(f"user{user},{time},place{context}\n" for user, time, context in cells)
    return path


def measure(case: str, path: Path, *, script: str = READ, base: float = 0, **options: str) -> float:
    command = [sys.executable, "-c", script, os.fspath(path), json.dumps(options)]
    outcome, seconds, peak = min(json.loads(subprocess.check_output(command)) for _ in range(2))
    growth = f"{seconds / base:.1f}" if base else ""
    print(f"| {case} | {outcome} | {seconds:.2f} | {peak:,.0f} | {growth} |", flush=True)
    return seconds


def main(rows: int, folder: Path) -> None:
    path, tenth = folder / "trace.csv", rows // 10
    print("| Trace | Outcome | CPU seconds | Peak MB | Time against a tenth |")
    print("|---|---|--:|--:|--:|")
    base = measure(f"{tenth:,} rows, 100 users", write_trace(path, tenth, 100))
    path.write_text(re.sub(r"(\d{4})-(\d\d)-(\d\d)T", r"\3/\2/\1 ", path.read_text()))
    measure("the same, with dates such as 21/03/2024", path)
    measure(f"{rows:,} rows, 100 users", write_trace(path, rows, 100), base=base)
    measure("the same, parsed and sorted by pandas alone", path, script=PANDAS)
    base = measure(
        f"{tenth:,} rows, {tenth // 100:,} users", write_trace(path, tenth, tenth // 100)
    )
    measure(
        f"{rows:,} rows, {tenth // 10:,} users", write_trace(path, rows, tenth // 10), base=base
    )
    measure(f"{rows:,} rows, 1 user, `--slot 30min`", write_trace(path, rows, 1), slot="30min")

    path.write_text("time,context\n2000-01-01,home\n2020-01-01,work\n")
    measure("20 years in slots of a second", path, slot="1s")
    with path.open("w") as file:
        file.writelines(f"{line or 'context'}\n" for line in range(100 * MAX_CONTEXTS + 1))
    measure(f"{100 * MAX_CONTEXTS:,} contexts", path)
    path.write_bytes(b"context\n" + b"home\n" * (MAX_TRACE_ROWS + 1))
    measure(f"{MAX_TRACE_ROWS + 1:,} rows", path)
    for name, block in (
        ("short rows", b"home\n"),
        ("long rows", b"x" * 999 + b"\n"),
        ("one line", b"x"),
    ):
        path.write_bytes(gzip.compress(block * (10**7 // len(block))) * 10_000)
        measure(f"a gzip of 100 GB, as {name}", path)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 10_000_000, Path(scratch))
