from pathlib import Path

import pytest

from privgame.cli import sanitize as command


@pytest.fixture
def sanitize(tmp_path, capsys):
    """Run `privgame sanitize` in this process, on a file or its contents, and return the output.

    Flags are keywords, and `sanitize.said` is what went to standard error.
    """

    def run(source, readings, **flags):
        if not isinstance(readings, Path):
            content, readings = readings, tmp_path / "readings"
            readings.write_bytes(content if isinstance(content, bytes) else content.encode())
        capsys.readouterr()
        command.sanitize(source, readings, **flags)
        released, run.said = capsys.readouterr()
        return released

    return run
