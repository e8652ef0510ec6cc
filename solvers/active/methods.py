"""One entry to the six methods of active release."""

import importlib.util
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from privgame.models.active.model import generator
from privgame.models.active.policy import LookaheadPolicy, Policy, RandomPolicy
from privgame.models.active.problem import Problem
from privgame.models.active.results import Result
from privgame.models.active.simulation import DEFAULT_EPISODES, Episodes, episode_count, sample
from privgame.models.checks import Floats, one_of, whole
from privgame.models.errors import (
    DeclinedError,
    InputError,
    install_command,
    require,
    warn,
)
from privgame.models.progress import Progress, silent
from privgame.solvers.active import exact, risk

METHODS = ("auto", "exact", "lp", "fitted", "a2c", "lookahead", "random")
_WITH_RISK = ("exact", "lp", "fitted")
_MOST_ITERATIONS = 1_000_000
_MOST_LEARNER_CELLS = 200_000

# Opens a progress report for one named phase of the work.
Phases = Callable[[str], AbstractContextManager[Progress]]


def quietly(phase: str) -> AbstractContextManager[Progress]:
    return nullcontext(silent)


def solve(
    problem: Problem,
    method: str = "auto",
    *,
    episodes: int = DEFAULT_EPISODES,
    seed: int | None = 0,
    iterations: int | None = None,
    backend: str | None = None,
    probabilities: Sequence[float] | None = None,
    progress: Phases = quietly,
) -> Result:
    """Find a policy, measure it, and bound the best possible.

    `auto` is `exact` where the belief graph is small enough, and otherwise `fitted`. `iterations`
    is for the learners, `backend` for `lp`, and `probabilities` for `random`. `progress(phase)` is
    a context manager that gives a function to be called with the work done and the total.

    Under a risk, `fitted` is tested once on fresh episodes, for a bound that holds with 99%
    confidence, and stops before its first release just often enough to meet the risk. Below a risk
    of 0.0001 it takes no step that could cross. Past a horizon of 200, its network does not see
    the step, and discounts by 2 / horizon instead.
    """
    if not isinstance(problem, Problem):
        raise InputError(f"solve needs Problem(model, confidence_limit), not {problem!r:.60}.")
    episodes, rng = episode_count(episodes), generator(seed)
    if iterations is not None:
        iterations = whole("The number of iterations", iterations, 1, _MOST_ITERATIONS)
    if one_of("method", method, METHODS) == "auto":
        method = "lp" if backend else "random" if probabilities is not None else _choose(problem)
    else:
        _only_for(("fitted", "a2c"), method, "iterations", iterations)
    _only_for(("lp",), method, "backend", backend)
    _only_for(("random",), method, "probabilities", probabilities)
    if problem.may_stop and method not in _WITH_RISK:
        raise DeclinedError(
            f"The method {method!r} never stops, so it cannot keep a risk. "
            "Use 'exact', 'lp' or 'fitted'."
        )

    policy: Policy
    if method == "exact":
        return exact.solve_exact(problem)
    if method == "lp":
        return exact.solve_lp(problem, backend or "highs")
    if method == "fitted":
        _check_learnable(problem)
        from privgame.solvers.active import fitted

        priced = problem.may_stop and problem.budgets.limits.min() >= risk.SMALLEST_RISK
        pricing = risk.Pricing(problem, episodes, rng) if priced else None
        with progress("training") as report:
            policy = fitted.train(problem, iterations or fitted.ITERATIONS, rng, report, pricing)
        if pricing:
            with progress("pricing the risk") as report:
                policy = pricing.tune(policy, report)
            with progress("confirming the risk") as report:
                confirmed = pricing.confirm(policy, report)
            return _measured(method, *confirmed)
    elif method == "a2c":
        _check_learnable(problem)
        from privgame.solvers.active import a2c

        with progress("training") as report:
            policy = a2c.train(problem, iterations or a2c.ITERATIONS, rng, report)
    elif method == "lookahead":
        policy = LookaheadPolicy(problem)
    else:
        uniform = np.ones(len(problem.model.mechanisms))
        policy = RandomPolicy(
            problem, uniform if probabilities is None else np.asarray(probabilities)
        )
    with progress("episodes") as report:
        played = sample(policy, episodes, rng, report)
    # What remains here under a risk is a policy that takes no step that could cross.
    return _measured(method, policy, played, np.zeros_like(problem.budgets.limits))


def can_learn() -> bool:
    """Whether the packages of the rl extra that the learners need are installed."""
    try:
        return all(map(importlib.util.find_spec, ("jax", "optax")))
    except (ImportError, ValueError):
        return False


def _choose(problem: Problem) -> str:
    if exact.declines(problem) is None:
        return "exact"
    if can_learn() or problem.may_stop:
        return "fitted"
    warn(f"Using the method 'lookahead'. For the better 'fitted', run {install_command('rl')}.")
    return "lookahead"


def _only_for(methods: tuple[str, ...], method: str, option: str, value: object) -> None:
    if value is not None and method not in methods:
        raise InputError(
            f"The option {option} is for the method {' or '.join(map(repr, methods))}, "
            f"not for {method!r}."
        )


def _check_learnable(problem: Problem) -> None:
    require("jax", "rl")
    require("optax", "rl")
    if problem.model.likelihood.size > _MOST_LEARNER_CELLS:
        raise DeclinedError(
            f"The model has {problem.model.likelihood.size:,} likelihoods, and the learners take "
            f"{_MOST_LEARNER_CELLS:,}. Use fewer observations, or the method 'lookahead'."
        )


def _measured(method: str, policy: Policy, played: Episodes, risks: Floats) -> Result:
    """`risks` has a bound for each of the problem's budgets, of which the overall one is first."""
    problem = policy.problem
    overall = problem.risk is not None
    return Result(
        method,
        policy,
        played.summary(problem),
        exact.upper_bound(problem),
        risk_bound=float(risks[0]) if overall else None,
        risk_per_secret_bound=max(risks[int(overall) :].tolist(), default=None),
    )
