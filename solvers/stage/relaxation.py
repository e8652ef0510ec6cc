"""A built program together with the back end that runs it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import numpy as np

from privgame.formulations.maxmin.compact import Compact, Removal
from privgame.formulations.maxmin.envelope import Envelope
from privgame.formulations.maxmin.linear import Box, Program
from privgame.models.checks import Floats
from privgame.models.maxmin.certificate import Multipliers
from privgame.models.maxmin.scaling import Scaling
from privgame.models.maxmin.stage import BaseStage
from privgame.solvers.backends.listing import backend_in
from privgame.solvers.backends.run import Backend, Run, Stop
from privgame.solvers.deadline import Deadline
from privgame.solvers.shared import exclusively, per_stage
from privgame.solvers.stage.problem import Problem, problem_of


class Route(NamedTuple):
    """How a program is written and run. With `branching`, we branch on the integers."""

    library: str = "highs"
    backend: str = "highs"
    removal: Removal = Removal.DUALITY
    branching: bool = False
    lines: int = 16


Built = tuple[Program, Backend]
Builder = Callable[[Route, Problem], Built]


class Relaxed(NamedTuple):
    """One solve. `bound` is the back end's optimum, with a margin for its tolerances."""

    run: Run
    bound: float
    point: Floats | None = None
    multipliers: Multipliers | None = None


class Relaxation:
    """`build` is called again only for prices that change the program's matrix or its unit."""

    program: Program
    backend: Backend
    problem: Problem

    def __init__(self, build: Callable[[Problem], Built]) -> None:
        self._build, self._built = build, False

    def start(self, problem: Problem) -> None:
        """Pose a problem, and drop the warm start, so that ties do not depend on earlier ones."""
        self.pose(problem)
        self.backend.forget()

    def pose(self, problem: Problem) -> None:
        posed = (problem.prices, problem.payoff, problem.attack)
        kept = self._built and self.program.unit == problem.stage.size.unit(problem.form)
        if not (kept and self.program.pose(*posed)):
            self.program, self.backend = self._build(problem)
            self._built = self.program.pose(*posed)
        self.problem = problem

    def solve(
        self,
        envelopes: Sequence[Envelope],
        box: Box | None = None,
        deadline: Deadline | None = None,
        gap: float = 0.0,
        with_multipliers: bool = True,
    ) -> Relaxed:
        program, backend, deadline = self.program, self.backend, deadline or Deadline()
        program.relax(envelopes, box)
        gap /= program.unit
        run = backend.run(program.model, deadline.left, gap)
        if run.stop is Stop.UNFINISHED and not deadline.passed:
            backend.forget()  # A stale basis is the usual cause of numerical trouble.
            run = backend.run(program.model, deadline.left, gap)
        largest_rise = max((each.largest_rise for each in envelopes), default=1.0)
        bound = program.offset + program.unit * (run.bound + (backend.margin or 0) * largest_rise)
        if self.problem.stage.size.lopsided and backend.name != "highs":
            bound = np.inf
        point = program.point() if run.has_point else None
        if run.stop is Stop.UNFINISHED or program.integer or not with_multipliers:
            return Relaxed(run, bound, point)
        return Relaxed(run, bound, point, self._multipliers(run.stop is Stop.SOLVED, point))

    def feasible(self, relaxed: Relaxed) -> Floats | None:
        """A feasible point next to that of a solve, if there is one."""
        return None if relaxed.point is None else self.problem.feasible_near(relaxed.point)

    def _multipliers(self, feasible: bool, point: Floats | None) -> Multipliers | None:
        """Made fit for `Node.lagrangian`. Whatever is changed here can only loosen the bound."""
        problem = self.problem
        duals, user = self.backend.duals(feasible), problem.form.user
        if duals is None or (found := self.program.multipliers(duals, feasible)) is None:
            return None
        attack = found.attack
        if attack is not None and point is not None and problem.attack is None:
            inside = problem.admissible(attack)
            attack = problem.answer_to(user.rounded(point)) if inside is None else inside
        taken = [(weight, problem.admissible(each)) for weight, each in found.robust]
        none = (0.0, problem.form.adversary.lower)
        robust = tuple(none if each is None else (weight, each) for weight, each in taken)
        return Multipliers(attack, found.slopes, user.usable(found.rows), robust)


def compact_program(route: Route, problem: Problem) -> Built:
    library, backend, removal, branching, lines = route
    scaling = scaling_of(problem.stage)
    compact = Compact(problem.form, problem.prices, removal, lines, scaling, branching)
    if library == "pyomo":
        from privgame.formulations.maxmin.pyomo_model import PyomoModel

        compact.hold(PyomoModel)
        return compact, backend_in(library, backend)
    if library == "cvxpy":
        from privgame.formulations.maxmin.cvxpy_model import CvxpyModel
        from privgame.solvers.backends.cvxpy import CvxpyBackend

        return compact, CvxpyBackend(backend, compact.hold(CvxpyModel).duals)
    from privgame.solvers.backends.highs import HighsModel

    return compact, compact.hold(HighsModel)


@contextmanager
def started(
    problem: Problem, route: Route, build: Builder = compact_program
) -> Iterator[Relaxation]:
    """A program with the problem posed. It is kept for the same stage at other prices."""
    if problem.attack is not None:
        route = route._replace(removal=Removal.FIXED_ATTACK)
    with exclusively():
        built = _kept(problem.stage, route, build)
        built.start(problem)
        yield built


@per_stage
def _kept(stage: BaseStage, route: Route, build: Builder) -> Relaxation:
    return Relaxation(partial(build, route))


def scaling_of(stage: BaseStage) -> Scaling:
    return _scaling(stage, stage.size.unit(problem_of(stage).form))


@per_stage
def _scaling(stage: BaseStage, unit: float) -> Scaling:
    return Scaling.of(problem_of(stage).form, unit)
