"""Time and peak memory of `privgame solve -o` on synthetic cohorts, in one process.

python benchmarks/cohort.py [USERS ...]

The targets: under 2 GB, and at most fifteen times the time for ten times the users.
"""

import os
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

from privgame.validation.papers.synthetic import synthetic_cohort

STEPS = 500
MOST_BYTES, MOST_TIME_PER_USER = 2e9, 1.5
LOAD = (
    "import sys, privgame; sys.exit(len(privgame.load_policies(sys.argv[1])) != int(sys.argv[2]))"
)


def write_cohort(path: Path, users: int) -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write("user,context\n")
        for trace in synthetic_cohort(users, STEPS):
            file.writelines(f"{trace.user},{trace.contexts[step]}\n" for step in trace.steps)


def measured(*arguments: object) -> tuple[float, float, int]:
    """The seconds, CPU seconds and peak bytes of a Python process, which must succeed."""
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    command, start = [sys.executable, *map(str, arguments)], time.perf_counter()
    _, status, usage = os.wait4(
        os.posix_spawn(command[0], command, os.environ, file_actions=quiet), 0
    )
    if status:
        sys.exit(f"This failed: {' '.join(command)}")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak


def main(sizes: list[int]) -> None:
    print(
        "| Users | Rows | Seconds | CPU seconds | Peak MB | File MB | Loads in, s | Loads in, MB |"
    )
    print("|" + "--:|" * 8)
    paces, peaks = [], []
    for users in sizes:
        with tempfile.TemporaryDirectory() as folder:
            trace, saved = Path(folder, "cohort.csv"), Path(folder, "policies.json")
            write_cohort(trace, users)
            sensitive = ("--sensitive", "place3", "--sensitive", "place6")
            seconds, cpu, peak = measured("-m", "privgame", "solve", trace, *sensitive, "-o", saved)
            load_seconds, _, load_peak = measured("-c", LOAD, saved, users)
            cells = [users, users * STEPS, seconds, cpu, peak / 1e6, saved.stat().st_size / 1e6]
        cells += [load_seconds, load_peak / 1e6]
        print("| " + " | ".join(f"{cell:,.0f}" for cell in cells) + " |", flush=True)
        paces.append(seconds / users)
        peaks.append(peak)
    if max(peaks) > MOST_BYTES:
        sys.exit("Missed: the peak is over 2 GB.")
    if any(later > MOST_TIME_PER_USER * earlier for earlier, later in pairwise(paces)):
        sys.exit("Missed: the time grows too fast.")


if __name__ == "__main__":
    main([int(each) for each in sys.argv[1:]] or [1_000, 10_000])
