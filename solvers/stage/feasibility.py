"""Finding a release that meets every restriction, or naming those that conflict."""

from typing import Any

import numpy as np

from privgame.formulations.context.program import USER_TOLERANCE, Form
from privgame.formulations.maxmin.envelope import Envelope
from privgame.models.checks import Floats
from privgame.models.context.stage import Stage
from privgame.models.errors import DeclinedError, InfeasibleError, SolverError
from privgame.solvers.backends import LOCK, Stop
from privgame.solvers.stage.cache import per_stage
from privgame.solvers.stage.relaxation import libraries_for, relaxation
from privgame.solvers.stage.solver import Deadline

_RESTRICTIONS = ("at_least", "at_most", "levels", "min_accuracy", "max_leak")


@per_stage
def feasible_release(stage: Stage) -> Floats:
    release = _find(stage)
    if release is None:
        raise InfeasibleError(f"These cannot all hold: {'; '.join(_conflict(stage))}.")
    return release


def full_violation(stage: Stage, release: Floats) -> str | None:
    """As `Stage.violation`, with the user's own constraints, whose variables take a solver."""
    if (broken := stage.violation(release)) or not stage.constraints:
        return broken
    least, most = (np.clip(release + each, 0, 1) for each in (-USER_TOLERANCE, USER_TOLERANCE))
    pinned = stage.replace(at_least=least, at_most=most, levels=None)
    return "it breaks the game's own constraints" if _find(pinned) is None else None


def accuracy_range(stage: Stage) -> tuple[float, float]:
    """Accuracies that no feasible release lies outside."""
    low, high = (min(stage.accuracy(bound), 1.0) for bound in stage.box)
    return min(max(low, stage.min_accuracy or 0.0), high), high


def _find(stage: Stage) -> Floats | None:
    if not stage.constraints:
        least, most = stage.box
        for release in (least, np.where(stage.weights > 0, most, least)):
            if stage.violation(release) is None:
                return release
    libraries = libraries_for(stage)
    if not libraries:
        raise DeclinedError("Write every constraint for Pyomo, or every one for CVXPY.")
    with LOCK:
        program = relaxation(stage, libraries[0], Form.DUAL, "highs")
        program.backend.forget()
        found = program.solve(1.0, Envelope.line(0.0, 1.0, 0.0), Deadline())
    if found.release is None and found.run.stop is Stop.UNFINISHED:
        raise SolverError(
            f"HiGHS found no release that meets the restrictions: {found.run.message}."
        )
    return found.release


def _conflict(stage: Stage) -> list[str]:
    """Drop each restriction in turn, and keep it only if the rest can hold without it."""
    for name in _RESTRICTIONS:
        if name in stage.extensions and _find(loosened := stage.replace(**{name: None})) is None:
            stage = loosened
    for constraint in stage.constraints:
        others = [each for each in stage.constraints if each is not constraint]
        if _find(loosened := stage.replace(constraints=others)) is None:
            stage = loosened
    settings = stage.settings()
    named = [f"{name} = {_brief(settings[name])}" for name in _RESTRICTIONS if name in settings]
    return named + [f"the constraint {each.name!r}" for each in stage.constraints]


def _brief(value: Any) -> str:
    text = str(value)
    return text if len(text) <= 80 else f"{text[:77]}..."
