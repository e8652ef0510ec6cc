"""Moved."""

from typing import Any

from privgame.cli.options import IN_PYTHON as IN_PYTHON
from privgame.cli.options import file_of as file_of
from privgame.cli.options import names_python as names_python


def loaded(sources: Any) -> Any:
    from privgame.cli import problems

    return problems.loaded(sources)
