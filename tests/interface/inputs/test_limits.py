"""Input past a limit, at its real size, is refused in a process that may use only 2 GB."""

import gzip
import json
import subprocess
import sys

import pytest

READ = """
import resource, sys
from privgame import InputError, read_traces
from privgame.cli import app

resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
for path in sys.argv[1:]:
    try:
        if "positions" in path:
            app(["places", path], standalone_mode=False)
        else:
            read_traces(path, report=len, wide="wide" in path, one_hot="one-hot" in path)
        print("read")
    except InputError as error:
        print(error)
"""


def numbered(count):
    return ",".join(f"t{each}" for each in range(count)) + "\n"


# The start of a file, a part that is repeated, how often, and the limit that it passes.
FILES = {
    "columns": (json.dumps(dict.fromkeys(range(50_001), 1)) + "\n", "", 0, "50,000 columns"),
    "wide": (numbered(40_000), "a," * 39_999 + "a\n", 1_300, "50,000,000 rows"),
    "one-hot": (numbered(10_001), "0," * 10_000 + "1\n", 2, "limit is 10,000"),
    "positions-table": ("lat,lon,time\n", "1,2,3\n" * 100_000, 101, "10,000,000 rows"),
    "positions-gpx": ("<gpx>", "<trkpt/>" * 100_000, 31, "3,000,000 elements"),
    "positions-lines": ('{"_type":"location"}\n', "{}\n" * 100_000, 31, "3,000,000 rows"),
    "positions-timeline": ('{"semanticSegments":[', "{}," * 100_000, 101, "10,000,000 lists"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_each_is_refused_by_its_limit(tmp_path):
    for name, (start, part, times, _) in FILES.items():
        packed = gzip.compress(start.encode()) + gzip.compress(part.encode()) * times
        (tmp_path / name).write_bytes(packed)
    run = subprocess.run(
        [sys.executable, "-c", READ, *FILES], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    for (*_, limit), line in zip(FILES.values(), run.stdout.splitlines(), strict=True):
        assert limit in line


def test_a_large_gzip_is_refused_by_the_part_that_has_been_read(tmp_path):
    path = tmp_path / "trace.csv"
    # The damaged tail makes the file large, and is an error of another kind if it is reached.
    path.write_bytes(gzip.compress((b"x" * 1023 + b"\n") * 1024) * 1030 + b"tail" * 5_000_000)
    run = subprocess.run([sys.executable, "-c", READ, path], capture_output=True, text=True)
    assert "unzips to more than 1 GB" in run.stdout
