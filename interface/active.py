"""Active release: choose among mechanisms, step by step, against a Bayesian adversary.

::

    problem = Problem(paper_model(), confidence_limit=0.8, horizon=3, risk=0.05)
    result = solve(problem)

`ReleaseEnv` needs the rl extra. It is public too, but is left out of `import *`.
"""

import importlib
from typing import TYPE_CHECKING, Any

from privgame.models.active.live import LiveRelease
from privgame.models.active.model import Model, paper_model
from privgame.models.active.policy import Policy
from privgame.models.active.problem import Problem
from privgame.models.active.recording import Fit, Recording
from privgame.models.active.results import Estimate, Result, Summary
from privgame.models.active.simulation import simulate
from privgame.models.errors import require

if TYPE_CHECKING:
    from privgame.inputs.active_tables import fit
    from privgame.plots.active import belief_path
    from privgame.saved.active_model import load_model, save_model
    from privgame.saved.active_policy import load_active_policy as load_policy
    from privgame.saved.active_policy import save_policy
    from privgame.solvers.active.environment import ReleaseEnv as ReleaseEnv
    from privgame.solvers.active.methods import solve
    from privgame.validation.checks.replay import Guesses, Replay, replay

__all__ = [
    "Estimate",
    "Fit",
    "Guesses",
    "LiveRelease",
    "Model",
    "Policy",
    "Problem",
    "Recording",
    "Replay",
    "Result",
    "Summary",
    "belief_path",
    "fit",
    "load_model",
    "load_policy",
    "paper_model",
    "replay",
    "save_model",
    "save_policy",
    "simulate",
    "solve",
]

# These load SciPy, Matplotlib, pydantic or Gymnasium, so each waits until it is asked for.
_ON_DEMAND = {
    "Guesses": "validation.checks.replay:Guesses",
    "ReleaseEnv": "solvers.active.environment:ReleaseEnv",
    "Replay": "validation.checks.replay:Replay",
    "belief_path": "plots.active:belief_path",
    "fit": "inputs.active_tables:fit",
    "load_model": "saved.active_model:load_model",
    "load_policy": "saved.active_policy:load_active_policy",
    "replay": "validation.checks.replay:replay",
    "save_model": "saved.active_model:save_model",
    "save_policy": "saved.active_policy:save_policy",
    "solve": "solvers.active.methods:solve",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _ON_DEMAND:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name == "ReleaseEnv":
            require("gymnasium", "rl")
        module, _, attribute = _ON_DEMAND[name].partition(":")
        return getattr(importlib.import_module(f"privgame.{module}"), attribute)

    def __dir__() -> list[str]:
        return __all__
