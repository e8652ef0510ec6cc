"""A built program together with the back end that runs it."""

from dataclasses import dataclass

import numpy as np

from privgame.formulations.context.program import Form, Program
from privgame.formulations.maxmin.envelope import Envelope
from privgame.models.checks import Floats
from privgame.models.context.stage import Stage
from privgame.solvers.backends import Backend, CvxpyBackend, HighsBackend, PyomoBackend, Run, Stop
from privgame.solvers.stage.cache import per_stage
from privgame.solvers.stage.solver import Deadline


@dataclass(frozen=True)
class Relaxed:
    """One solve: a bound on the relaxed payoff, and its release if that passed our checks."""

    run: Run
    bound: float
    accuracy: float | None = None
    release: Floats | None = None


@dataclass(frozen=True)
class Relaxation:
    """Shared between calls, so use it only while holding `backends.LOCK`."""

    stage: Stage
    program: Program
    backend: Backend

    def solve(
        self, price: float, envelope: Envelope, deadline: Deadline, gap: float = 0.0
    ) -> Relaxed:
        self.program.relax(price, envelope)
        run = self.backend.run(self.program.model, deadline.left, gap)
        if run.stop is Stop.UNFINISHED and not deadline.passed:
            self.backend.forget()  # A stale basis is the usual cause of numerical trouble.
            run = self.backend.run(self.program.model, deadline.left, gap)
        bound = run.bound + (self.backend.allowance or 0.0) * envelope.stiffness
        if not run.has_point:
            return Relaxed(run, bound)
        signal = self.program.signal()
        release = release_of(self.stage, signal) if self.program.obeys_user() else None
        return Relaxed(run, bound, float(signal.sum()), release)


@per_stage
def relaxation(stage: Stage, library: str, form: Form, backend: str) -> Relaxation:
    """Each library is imported on first use: CVXPY alone can take two seconds."""
    if library == "pyomo":
        from privgame.formulations.context import pyomo_games, pyomo_quality

        program = pyomo_quality.PyomoProgram(pyomo_games.build(stage, form), stage)
        return Relaxation(stage, program, PyomoBackend(backend))
    if library == "cvxpy":
        from privgame.formulations.context.cvxpy_games import CvxpyProgram

        return Relaxation(stage, CvxpyProgram(stage, form), CvxpyBackend(backend))
    from privgame.formulations.context.highs_games import HighsProgram

    direct = HighsProgram(stage, form)
    return Relaxation(stage, direct, HighsBackend(direct.model, direct.integer))


def libraries_for(stage: Stage) -> list[str]:
    """The libraries that can declare this stage, the fastest first."""
    if not stage.constraints:
        return ["highs", "pyomo", "cvxpy"]
    written = ("pyomo", "cvxpy")
    return [name for name in written if all(getattr(each, name) for each in stage.constraints)]


def release_of(stage: Stage, signal: Floats) -> Floats | None:
    """The feasible release next to a solver's z = κ∘x, if there is one."""
    release = np.divide(signal, stage.weights, out=np.zeros(len(signal)), where=stage.weights > 0)
    release = settled(stage, release)
    return None if stage.violation(release) else release


def settled(stage: Stage, release: Floats) -> Floats:
    """Move a release back across the restrictions that a solver's tolerances let it cross."""
    least, most = stage.box
    release = np.clip(release, least, most) + 0.0  # and −0 becomes 0
    if not stage.extensions:
        return release
    free = stage.weights > 0
    for sensor, levels in stage.choices.items():
        release[sensor] = levels[np.argmin(np.abs(levels - release[sensor]))]
        free[sensor] = False
    if stage.min_accuracy and (short := stage.min_accuracy - stage.accuracy(release)) > 0:
        room = (most - release) * free
        release += room * short / max(stage.accuracy(room), short)
    elif stage.max_leak is not None and (over := stage.leak(release) - stage.max_leak) > 0:
        # The leak is convex, so on the way down it falls at least in proportion.
        room = (release - least) * free
        release -= room * over / max(stage.leak(release) - stage.leak(release - room), over)
    return np.clip(release, least, most)
