"""What a file states of one stage of the context game, with the certificate that backs it."""

from collections.abc import Sequence
from dataclasses import dataclass

from privgame.models.checks import Floats
from privgame.models.context.results import StageResult
from privgame.models.maxmin.certificate import Tree


@dataclass(frozen=True, eq=False)
class ContextStageStatement:
    """The stage has its constraints as rows, and `witnesses` their own variables in each draw."""

    result: StageResult
    tree: Tree | None
    witnesses: Sequence[Floats] = ()
    user: str | None = None
