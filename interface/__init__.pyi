from . import active, plots
from .api.cohorts import Solutions, solve_many
from .api.comparing import compare
from .api.conforming import conform
from .api.declaring import declare, sigmoid
from .api.exporting import export
from .api.learning import Learning, Snapshot, learn
from .api.loading import load_policies, load_policy
from .api.observing import infer, protect
from .api.programs import program
from .api.proving import prove
from .api.solving import bellman_step, randomising_gain, solve, solve_stage
from .api.stochastic import StochasticGame
from .api.sweeping import sweep
from .api.verifying import verify
from .inputs.traces import read_traces
from .middleware.sanitizer import Sanitizer
from .models.context.chain import Chain
from .models.context.game import Game
from .models.context.places import Place
from .models.context.policy import Policy
from .models.context.restrictions import Constraint
from .models.context.stage import ContextResult, Stage
from .models.context.trace import Timeline, Trace
from .models.errors import InputError, PrivgameError, PrivgameWarning, SolverError
from .models.maxmin.curves import Curve
from .models.maxmin.declared import DeclaredStage
from .models.maxmin.form import StandardForm
from .models.maxmin.game import MarkovGame
from .models.maxmin.policy import Decision, Iteration, MarkovPolicy, Solution
from .models.maxmin.results import Claim, Draw, Status, Sweep
from .models.maxmin.stage import BaseStage, StageResult
from .models.observer.clock import Clock
from .models.observer.results import Excerpt, HeldOut, Inference, Learned
from .reports.closed_forms import ClosedForm, derive
from .reports.explain import explain
from .reports.policy import write_report
from .saved.active_policy import load_active_policy
from .saved.guards import load_guard, save_guard
from .saved.policies import save_policy
from .solvers.game.bellman import BellmanStep
from .solvers.observer.guard import Guard
from .solvers.symbolic.prover import Obligation
from .solvers.symbolic.regions import Region
from .validation.checks.attempts import SolverCase, SolverVerdict
from .validation.checks.conformance import Conformance
from .validation.checks.evaluating import (
    Deviations,
    Evaluation,
    Simulation,
    deviations,
    evaluate,
    simulate,
)
from .validation.checks.proposition import Case, Proposition
from .validation.checks.search import Verdict, Verification
from .validation.checks.trials import Trial
from .validation.papers.audit import audit
from .validation.papers.claims import Audited
from .validation.proof.findings import FileClaim, Proof
from .validation.proof.guards import GuardProof, Rise

__all__ = [
    "Audited",
    "BaseStage",
    "BellmanStep",
    "Case",
    "Chain",
    "Claim",
    "Clock",
    "ClosedForm",
    "Conformance",
    "Constraint",
    "ContextResult",
    "Curve",
    "Decision",
    "DeclaredStage",
    "Deviations",
    "Draw",
    "Evaluation",
    "Excerpt",
    "FileClaim",
    "Game",
    "Guard",
    "GuardProof",
    "HeldOut",
    "Inference",
    "InputError",
    "Iteration",
    "Learned",
    "Learning",
    "MarkovGame",
    "MarkovPolicy",
    "Obligation",
    "Place",
    "Policy",
    "PrivgameError",
    "PrivgameWarning",
    "Proof",
    "Proposition",
    "Region",
    "Rise",
    "Sanitizer",
    "Simulation",
    "Snapshot",
    "Solution",
    "Solutions",
    "SolverCase",
    "SolverError",
    "SolverVerdict",
    "Stage",
    "StageResult",
    "StandardForm",
    "Status",
    "StochasticGame",
    "Sweep",
    "Timeline",
    "Trace",
    "Trial",
    "Verdict",
    "Verification",
    "active",
    "audit",
    "bellman_step",
    "compare",
    "conform",
    "declare",
    "derive",
    "deviations",
    "evaluate",
    "explain",
    "export",
    "infer",
    "learn",
    "load_active_policy",
    "load_guard",
    "load_policies",
    "load_policy",
    "plots",
    "program",
    "protect",
    "prove",
    "randomising_gain",
    "read_traces",
    "save_guard",
    "save_policy",
    "sigmoid",
    "simulate",
    "solve",
    "solve_many",
    "solve_stage",
    "sweep",
    "verify",
    "write_report",
]
