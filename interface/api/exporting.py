"""A stage's program as an LP, MPS or NL file, for any other solver."""

import io
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path

import pyomo.environ as pyo

from privgame.api.programs import FORMS, programs_of
from privgame.api.states import Subject, stage_of
from privgame.formulations.maxmin.pyomo_model import Component, Model
from privgame.inputs.paths import PathLike, as_path
from privgame.models.checks import one_of
from privgame.models.errors import InputError
from privgame.saved.writing import check_destination, replacing, write_text
from privgame.solvers.shared import exclusively

_LONGEST_NAME = 100
# A reader would take these for the start of a number, or for one of its own words.
_MISREAD = re.compile(
    r"(\d|e\d|inf|nan).*|e|free|end|st|s_t|subject|such|bounds?|m(ax|in)(imi[sz]e|imum)?"
    r"|bin(ary|aries)?|gen(erals?)?|int(egers?)?|semis?|sos\d?|one_var_constant|rhs|marker"
    r"|name|obj(sense|name)|rows|columns|ranges|endata|[qc]section|qc?matrix|quadobj|indicators",
    re.IGNORECASE,
)


def export(
    stage: Subject,
    path: PathLike,
    form: str = "dual",
    *,
    minimize: bool = False,
    state: object = None,
) -> None:
    """Write a program whose optimum is the stage's value. The suffix picks the format.

    An NL file holds every term exactly, and its names go into .row and .col files beside it. LP and
    MPS files hold each sigmoid as linear pieces, within 2e-5, and refuse other curves but `abs`.

    With `minimize`, a payoff to be maximised is written as its negative, to be minimised, which
    is the only kind of MPS file that GLPK and CBC read. Of a game, the stage of one `state` is
    written, at the prices that solving the game gives.
    """
    kind = check_request(path, form)
    programs = programs_of(stage_of(stage, state))
    with exclusively():
        model = programs.for_a_file(programs.checked(form), exact=kind == "nl")
        if minimize and not model.payoff.is_minimizing():
            model.payoff.expr, model.payoff.sense = -model.payoff.expr, pyo.minimize
        if kind == "nl":
            _write_nl(model, as_path(path))
            return
        options: dict[str, object] = {"labeler": _labeler()}
        if kind == "mps":
            # Minimising is the format's default. The section that states a sense is an extension.
            options["skip_objective_sense"] = model.payoff.is_minimizing()
            # Without this word on the first line, CBC takes short names for fixed columns.
            model.name += " FREE"
        with replacing(path, private=False) as scratch:
            model.write(str(scratch), io_options=options)


def check_request(path: PathLike, form: str) -> str:
    """Gives the file's format."""
    kind = as_path(path).suffix.lower().removeprefix(".")
    if kind not in ("lp", "mps", "nl"):
        raise InputError(f"Cannot tell the format of {path}: end it in .lp, .mps or .nl.")
    check_destination(path)
    one_of("form", form, FORMS)
    if form == "maxmin":
        raise InputError("A file has one player, so it cannot hold the maxmin form. Use the dual.")
    return kind


def _write_nl(model: Model, path: Path) -> None:
    from pyomo.repn.plugins.nl_writer import NLWriter

    program, rows, columns = io.StringIO(), io.StringIO(), io.StringIO()
    # Names go into line comments, which a line break in one would end.
    parts = model.component_data_objects((pyo.Var, pyo.Constraint))
    named = all(each.name.isprintable() for each in parts)
    NLWriter().write(
        model, program, rows, columns, symbolic_solver_labels=named, linear_presolve=False
    )
    if named:
        write_text(path.with_suffix(".row"), rows.getvalue(), private=False)
        write_text(path.with_suffix(".col"), columns.getvalue(), private=False)
    write_text(path, program.getvalue(), private=False)


def _labeler() -> Callable[[Component], str]:
    """Readable, distinct names in the few characters that every reader of LP and MPS accepts."""
    given: dict[int, str] = {}
    taken: set[str] = set()

    def label(component: Component) -> str:
        if id(component) not in given:
            plain = unicodedata.normalize("NFKD", component.name).encode("ascii", "ignore").decode()
            stem = re.sub(r"[^A-Za-z0-9]+", "_", plain).strip("_")[:_LONGEST_NAME] or "unnamed"
            name = f"v_{stem}" if _MISREAD.fullmatch(stem) else stem
            while name in taken:
                name = f"{name}_{len(taken)}"
            given[id(component)] = name
            taken.add(name)
        return given[id(component)]

    return label
