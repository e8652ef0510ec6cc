"""The solvers that run a declared program: subset enumeration and the compact program."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from privgame.formulations.context.program import Form
from privgame.formulations.maxmin.envelope import Envelope
from privgame.models.checks import Floats
from privgame.models.context.results import Claim
from privgame.models.context.stage import Stage
from privgame.models.limits import MAX_SUBSETS
from privgame.solvers.backends import ALLOWANCES, LOCK
from privgame.solvers.stage.feasibility import feasible_release
from privgame.solvers.stage.leak_curve import LeakCurve
from privgame.solvers.stage.mixed import equilibrium
from privgame.solvers.stage.relaxation import Relaxation, libraries_for, relaxation
from privgame.solvers.stage.search import Search
from privgame.solvers.stage.solver import Deadline, Solver, refusal

_LIBRARY_NAMES = {"pyomo": "Pyomo", "cvxpy": "CVXPY", "highs": "highspy"}
_MOST_PROBES = 12
_HAIR = 1e-10


class ProgramSolver(Solver):
    form: Form

    def __init__(self, library: str, backend: str = "highs") -> None:
        self.library, self.backend = library, backend.lower()
        self.name = "highs" if library == "highs" else f"{library}-{self.form}"
        self.proves = self.backend in ALLOWANCES

    def declines(self, stage: Stage) -> str | None:
        if self.library in libraries_for(stage):
            return None
        return (
            f"not all of the game's own constraints are written for {_LIBRARY_NAMES[self.library]}"
        )

    def built(self, stage: Stage, form: Form) -> Relaxation:
        """The stage's program, built once, and started afresh for each solve."""
        feasible_release(stage)
        built = relaxation(stage, self.library, form, self.backend)
        built.backend.forget()
        return built


class Compact(ProgramSolver):
    form = Form.DUAL

    def __init__(self, library: str, backend: str = "highs") -> None:
        super().__init__(library, backend)
        self.summary = f"branch and bound on the compact program, in {_LIBRARY_NAMES[library]}"
        self.accepts = (
            "every game without constraints of your own"
            if library == "highs"
            else f"every game; your own constraints if written for {_LIBRARY_NAMES[library]}"
        )

    def answer(self, stage: Stage, gap: float, deadline: Deadline) -> Claim:
        with LOCK:
            search = Search(stage, gap, deadline)
            bound = search.maximise(self.built(stage, Form.DUAL))
            release = search.best_release()
            if stage.mixed and stage.price > 0:
                return equilibrium(stage, release, self.built(stage, Form.REPLY), gap, deadline)
        return Claim(release, upper_bound=bound)


class Subsets(ProgramSolver):
    form = Form.SUBSETS

    def __init__(self, library: str, backend: str = "highs", prune: bool = True) -> None:
        super().__init__(library, backend)
        self.prune = prune
        self.summary = f"the paper's enumeration of attacked sets, in {_LIBRARY_NAMES[library]}"
        self.accepts = f"maximin games without attack costs, up to {MAX_SUBSETS:,} sets"

    def declines(self, stage: Stage) -> str | None:
        count, size = len(stage.weights), math.floor(stage.power)
        if reason := refusal(stage, "mixed", "attack_costs") or super().declines(stage):
            return reason
        if math.comb(count, min(size, count - size, 20)) > MAX_SUBSETS:
            return (
                f"choosing {size:,} of {count:,} sensors makes more than {MAX_SUBSETS:,} attacked "
                f"sets; {self.library}-dual scales to this"
            )
        return None

    def answer(self, stage: Stage, gap: float, deadline: Deadline) -> Claim:
        with LOCK:
            search, built = Search(stage, gap, deadline), self.built(stage, Form.SUBSETS)
            if stage.unlimited and stage.adversary == "online":
                bound = search.maximise(built)
            else:
                bound = self._enumerate(search, built)
            return Claim(search.best_release(), upper_bound=bound)

    def each_set(self, stage: Stage, gap: float) -> Iterator[tuple[Floats, Search, float]]:
        """Every attacked set solved on its own: the set, its search, and its upper bound."""
        for attacked in attacked_sets(stage):
            with LOCK:
                search, built = Search(stage, gap, Deadline()), self.built(stage, Form.SUBSETS)
                if not (stage.unlimited and stage.adversary == "online"):
                    built.program.fix_attack(attacked)
                bound = search.maximise(built)
            yield attacked, search, bound

    def _enumerate(self, search: Search, built: Relaxation) -> float:
        solved, unsolved = -math.inf, search.stage.quality.at(1.0)
        bounded_at = -math.inf
        for attacked in attacked_sets(search.stage):
            if self.prune and search.value > bounded_at:
                unsolved, bounded_at = _bound_by_attacks(search, built), search.value
            if search.settles(unsolved) or search.deadline.passed:
                return max(solved, unsolved)
            built.program.fix_attack(attacked)
            solved = max(solved, search.maximise(built))
        return solved


def attacked_sets(stage: Stage) -> Iterator[Floats]:
    """Every set of ⌊L⌋ sensors as zeros and ones. The heaviest come first, being likely to win."""
    heaviest_first = np.argsort(-stage.weights * stage.box[1], kind="stable")
    for members in itertools.combinations(heaviest_first.tolist(), math.floor(stage.power)):
        attacked = np.zeros(len(stage.weights))
        attacked[list(members)] = 1.0
        yield attacked


def _bound_by_attacks(search: Search, built: Relaxation) -> float:
    """Bound all other sets at once by what the set just solved has taught the adversary.

    An attack that answers one release is open to the adversary against any other. Where the
    attacks so far leave the payoff too high, this set's least leak at that accuracy gives another.
    """
    stage, prices = search.stage, np.array([search.price])
    attacks, bound = _answers(stage, search.best_release()), math.inf
    for _ in range(_MOST_PROBES):
        (accuracy,), _, (value,) = LeakCurve.under_attacks(stage, attacks).best(prices)
        previous, bound = bound, float(value) + 1e-12
        if search.settles(bound) or bound >= previous or built.program.integer:
            break
        probe = built.solve(1.0, Envelope.line(accuracy, accuracy, 0.0), search.deadline)
        if probe.release is None:
            break
        attacks += _answers(stage, probe.release)
    return bound


def _answers(stage: Stage, release: Floats) -> list[Floats]:
    """Best attacks on a release and on one a hair larger, where ties go to sensors with room."""
    larger = release + _HAIR / np.maximum(stage.weights, _HAIR)
    return [stage.best_attack(release), stage.best_attack(np.minimum(larger, stage.box[1]))]
