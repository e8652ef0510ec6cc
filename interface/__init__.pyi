from . import active, plots
from .api import bellman_step, randomising_gain, solve, solve_stage, sweep
from .checking import audit, conform, prove, verify
from .cohorts import solve_many
from .files.active_policy import load_active_policy
from .files.export import export
from .files.policies import load_policies, load_policy, save_policy
from .files.traces import read_traces
from .learning import learn
from .models.context.chain import Chain
from .models.context.game import Game
from .models.context.policy import Policy, Solution
from .models.context.quality import Curve
from .models.context.restrictions import Constraint
from .models.context.results import Claim, StageResult, Status
from .models.context.sanitizer import Sanitizer
from .models.context.stage import Stage
from .models.errors import InputError, PrivgameError, PrivgameWarning, SolverError
from .programs import program
from .reports.explain import explain
from .reports.policy import write_report
from .validation.context.policies import deviations, evaluate, simulate

__all__ = [
    "Chain",
    "Claim",
    "Constraint",
    "Curve",
    "Game",
    "InputError",
    "Policy",
    "PrivgameError",
    "PrivgameWarning",
    "Sanitizer",
    "Solution",
    "SolverError",
    "Stage",
    "StageResult",
    "Status",
    "active",
    "audit",
    "bellman_step",
    "conform",
    "deviations",
    "evaluate",
    "explain",
    "export",
    "learn",
    "load_active_policy",
    "load_policies",
    "load_policy",
    "plots",
    "program",
    "prove",
    "randomising_gain",
    "read_traces",
    "save_policy",
    "simulate",
    "solve",
    "solve_many",
    "solve_stage",
    "sweep",
    "verify",
    "write_report",
]
