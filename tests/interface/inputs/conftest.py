import json

import pytest
import typer

from privgame.cli import app

COMMAND = typer.main.get_command(app)


@pytest.fixture
def as_json(capsys):
    """Run a command in this process, so that its errors and warnings can be caught."""

    def run(*arguments):
        COMMAND.main([*map(str, arguments), "--json"], standalone_mode=False)
        out, run.stderr = capsys.readouterr()
        return json.loads(out)

    return run
