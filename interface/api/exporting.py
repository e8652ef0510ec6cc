"""A stage's program as an LP, MPS or NL file, for any other solver."""

import io
import re
import unicodedata
from pathlib import Path
from typing import Any

from privgame.api.programs import checked_form, readable
from privgame.formulations.context import pyomo_games, pyomo_quality
from privgame.formulations.context.forms import Form
from privgame.inputs.paths import PathLike, as_path
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError
from privgame.saved.writing import check_destination, replacing, write_text
from privgame.solvers.shared import exclusively

_LONGEST_NAME = 100


def export(stage: Stage, path: PathLike, form: str = "dual") -> None:
    """Write a program whose optimum is the stage's value. The suffix picks the format.

    LP and MPS files hold the quality curve as linear pieces, within 1e-4. An NL file holds the
    exact sigmoid, and its names go into .row and .col files beside it.
    """
    kind = as_path(path).suffix.lower().removeprefix(".")
    if kind not in ("lp", "mps", "nl"):
        raise InputError(f"Cannot tell the format of {path}: end it in .lp, .mps or .nl.")
    check_destination(path)
    chosen = Form.ANY_SUBSET if checked_form(stage, form) is Form.SUBSETS else Form.DUAL
    with exclusively():
        model = pyomo_games.with_release_variables(readable(stage, chosen), stage)
        if kind == "nl":
            _write_nl(pyomo_quality.exact(model, stage), Path(path), stage)
            return
        pyomo_quality.piecewise(model, stage)
        with replacing(path) as scratch:
            model.write(str(scratch), io_options={"labeler": _Names()})


def _write_nl(model: Any, path: Path, stage: Stage) -> None:
    from pyomo.repn.plugins.nl_writer import NLWriter

    program, rows, columns = io.StringIO(), io.StringIO(), io.StringIO()
    # Names go into line comments, which a line break in one would end.
    named = all(name.isprintable() for name in stage.sensors)
    NLWriter().write(
        model, program, rows, columns, symbolic_solver_labels=named, linear_presolve=False
    )
    if named:
        write_text(path.with_suffix(".row"), rows.getvalue())
        write_text(path.with_suffix(".col"), columns.getvalue())
    write_text(path, program.getvalue())


class _Names:
    """Readable, distinct names in the few characters that every reader of LP and MPS accepts."""

    def __init__(self) -> None:
        self._given: dict[int, str] = {}
        self._taken: set[str] = set()

    def __call__(self, component: Any) -> str:
        if id(component) not in self._given:
            ascii_name = (
                unicodedata.normalize("NFKD", component.name).encode("ascii", "ignore").decode()
            )
            stem = re.sub(r"[^A-Za-z0-9]+", "_", ascii_name).strip("_")[:_LONGEST_NAME] or "unnamed"
            name = stem
            while name in self._taken:
                name = f"{name}_{len(self._taken)}"
            self._given[id(component)] = name
            self._taken.add(name)
        return self._given[id(component)]
