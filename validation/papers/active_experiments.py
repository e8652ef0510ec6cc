"""The experiments of the paper's section 5.2, with our methods beside its own."""

from dataclasses import dataclass
from typing import TypedDict

from privgame.models.active.model import paper_model
from privgame.models.active.problem import UTILITIES, Problem, Utility
from privgame.models.active.results import Result
from privgame.models.active.simulation import DEFAULT_EPISODES
from privgame.models.errors import install_command, warn
from privgame.models.progress import Progress, silent
from privgame.solvers.active.methods import can_learn, solve

LIMITS = (0.65, 0.8, 0.9, 0.95)
SKEWED = (0.3, 0.6, 0.1)  # the paper's first random policy
_RISK_LIMIT = 0.9
_RISKS = (0.0, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1.0)
_LEARNED_RISKS = (0.02, 0.05, 0.2, 0.5)
_LEARNED_HORIZON = 30


class _Options(TypedDict, total=False):
    iterations: int
    probabilities: tuple[float, ...]


@dataclass(frozen=True)
class Study:
    by_limit: dict[str, list[Result]]  # for each policy, a result at each limit
    by_risk: dict[str, list[Result]]  # for each method and horizon, a result at each risk


def run(*, quick: bool = False, seed: int = 0, progress: Progress = silent) -> Study:
    """Without the rl extra, the learners are left out, with a warning."""
    model = paper_model(seed)
    horizon, short = (50, 3) if quick else (2000, 4)
    brief: _Options = {"iterations": 150} if quick else {}
    policies: list[tuple[str, Utility, str, _Options]] = [
        ("lookahead", "belief", "lookahead", {}),
        ("random, skewed", "belief", "random", {"probabilities": SKEWED}),
        ("random, uniform", "belief", "random", {}),
    ]
    curves: list[tuple[str, int, tuple[float, ...]]] = [("exact", short, _RISKS)]
    if can_learn():
        policies[:0] = [(f"{m}, {u}", u, m, brief) for m in ("fitted", "a2c") for u in UTILITIES]
        if not quick:
            curves.append(("fitted", _LEARNED_HORIZON, _LEARNED_RISKS))
    else:
        warn(f"The learners are left out. For them, run {install_command('rl')}.")

    study = Study({}, {})
    jobs = [
        (study.by_limit, name, Problem(model, limit, utility, horizon), method, options)
        for name, utility, method, options in policies
        for limit in LIMITS
    ] + [
        (
            study.by_risk,
            f"{method}, {steps} steps",
            Problem(model, _RISK_LIMIT, "belief", steps, risk),
            method,
            _Options(),
        )
        for method, steps, risks in curves
        for risk in risks
    ]
    episodes = DEFAULT_EPISODES // (8 if quick else 2)
    for done, (results, name, problem, method, options) in enumerate(jobs, 1):
        result = solve(problem, method, episodes=episodes, seed=seed, **options)
        results.setdefault(name, []).append(result)
        progress(done, len(jobs))
    return study
