"""What Erdemir, Dragotti and Gündüz claim, judged on their own instance without any learner."""

import itertools
from functools import cache

import numpy as np

from privgame.models.active import beliefs as bayes
from privgame.models.active.model import paper_model
from privgame.models.active.policy import LookaheadPolicy, RandomPolicy
from privgame.models.active.problem import UTILITIES, Problem
from privgame.models.active.results import Result
from privgame.models.active.simulation import simulate
from privgame.models.checks import Floats
from privgame.solvers.active.exact import solve_exact
from privgame.validation.papers.active_experiments import LIMITS, SKEWED
from privgame.validation.papers.claims import Claims, Ruling

CLAIMS = Claims()
_INSTANCE = "the paper's instance (21 points on [-3, 6], widths from seed 0)"
_ROUNDING = 1e-9
_EXACT_HORIZON = 4
_SAMPLED_HORIZON, _EPISODES, _STANDARD_ERRORS = 60, 3000, 3


@cache
def _optimum(limit: float) -> Result:
    return solve_exact(Problem(paper_model(), limit, horizon=_EXACT_HORIZON))


@CLAIMS.check(
    "active-limit",
    "The adversary's confidence in the secret stays within the limit, constraint (3).",
)
def _stays_below_limit() -> Ruling:
    limit = LIMITS[0]
    summary = _optimum(limit).summary
    return Ruling(
        holds=summary.worst_secret_confidence <= limit + _ROUNDING,
        scope=f"{_INSTANCE}; limit {limit}; the optimal policy for {_EXACT_HORIZON} steps, exactly",
        evidence=(
            f"The release that ends an episode has already been seen. {summary.crossing.mean:.0%} "
            f"of episodes pass the limit, and there the adversary's confidence is "
            f"{summary.secret_confidence_if_crossed or 0:.3f} on average and "
            f"{summary.worst_secret_confidence:.4f} at worst. --risk bounds the chance of this."
        ),
    )


@CLAIMS.check(
    "active-monotone", "The adversary's confidence in the secret rises with every release."
)
def _confidence_only_rises() -> Ruling:
    model, limit = paper_model(), LIMITS[1]
    firsts = list(itertools.product(range(len(model.mechanisms)), range(model.observations)))
    beliefs = np.array([model.update(model.prior, a, z) for a, z in firsts])
    before = bayes.secret_marginal(beliefs).max(axis=0)
    ahead = bayes.outlook(model.likelihood, beliefs)
    rises = ahead.secret.max(axis=0) - before[:, None, None]
    falls = (-rises * ahead.chance) * (before < limit)[:, None, None]
    first, mechanism, second = np.unravel_index(falls.argmax(), falls.shape)
    return Ruling(
        holds=bool(falls.max() <= _ROUNDING),
        scope=f"{_INSTANCE}; limit {limit}; every history of two releases",
        evidence=(
            f"After observation {firsts[first][1]} of mechanism {firsts[first][0]}, the confidence "
            f"is {before[first]:.3f}. Mechanism {mechanism} then gives observation {second} with "
            f"the chance {ahead.chance[first, mechanism, second]:.3f}, and it becomes "
            f"{before[first] + rises[first, mechanism, second]:.3f}. Only its mean cannot fall: "
            f"over all histories, the least mean change is "
            f"{round(ahead.expected(rises).min(), 9) + 0.0:.1g}."
        ),
    )


@CLAIMS.check(
    "active-randomising",
    "Choosing the mechanism at random confuses the adversary, and so helps the user.",
)
def _randomising_helps() -> Ruling:
    """Searches the paper's own problem, in which chances enter Bayes' rule as in equation (4)."""
    model, steps = paper_model(), 5
    grid = np.array([p for p in itertools.product(range(steps + 1), repeat=3) if sum(p) == steps])
    gains = []
    for limit, utility in itertools.product(LIMITS, UTILITIES):
        problem = Problem(model, limit, utility, horizon=2)
        mixed = _best_mixed(problem, model.prior[None], grid / steps, problem.horizon)[0]
        gains.append(mixed - solve_exact(problem).value)
    return Ruling(
        holds=bool(max(gains) > _ROUNDING),
        scope=f"{_INSTANCE}; two steps, four limits, both utilities; no bound on the risk",
        evidence=(
            f"With {len(grid)} mixtures of the mechanisms to choose from at every belief, the best "
            f"gain over a deterministic policy is {round(max(gains), 12) + 0.0:g}. The adversary "
            "sees the choice, so its probability cancels in Bayes' rule, and a mixture earns only "
            "the mean of its parts. Under --risk, a mixture can help."
        ),
    )


def _best_mixed(problem: Problem, beliefs: Floats, mixtures: Floats, steps: int) -> Floats:
    """The value of each belief, where every choice is the best of the mixtures."""
    best = np.full(len(beliefs), -np.inf)
    likelihood = problem.model.likelihood.transpose(0, 3, 1, 2)
    for mixture in mixtures:
        used = mixture > 0
        joint = beliefs[:, None, None] * likelihood[used] * mixture[used, None, None, None]
        chances = joint.sum(axis=(3, 4))
        after = (joint / chances[..., None, None]).reshape(-1, *beliefs.shape[1:])
        values = problem.payoff(bayes.useful_marginal(after))
        going = ~problem.crosses(bayes.secret_marginal(after))
        if steps > 1:
            values[going] = _best_mixed(problem, after[going], mixtures, steps - 1)
        best = np.maximum(best, (chances * values.reshape(chances.shape)).sum(axis=(1, 2)))
    return best


@CLAIMS.check(
    "active-beats-random",
    "Policies that plan on the belief reveal more of the useful variable than random ones.",
)
def _planning_beats_random() -> Ruling:
    """The planned policy is the better of the exact short plan and the one-step rule."""
    model, lines, margins = paper_model(), [], []
    for limit in LIMITS:
        problem = Problem(model, limit)
        randoms = (RandomPolicy(problem, np.array(p)) for p in (SKEWED, (1, 1, 1)))
        random = max(simulate(problem, each, episodes=10 * _EPISODES).belief for each in randoms)
        brief = Problem(model, limit, horizon=_SAMPLED_HORIZON)
        ahead = simulate(brief, LookaheadPolicy(brief), episodes=_EPISODES).belief
        planned = max(ahead, _optimum(limit).summary.belief)
        error = np.hypot(planned.standard_error, random.standard_error)
        margins.append((planned.mean - random.mean) / max(error, _ROUNDING))
        lines.append(f"{planned.mean:.3f} against {random.mean:.3f} at {limit}")
    return Ruling(
        holds=bool(min(margins) > _STANDARD_ERRORS),
        scope=(
            f"{_INSTANCE}; confidence in the useful variable; the better of the optimal "
            f"{_EXACT_HORIZON}-step plan and {_SAMPLED_HORIZON} steps of lookahead, against the "
            "better of the paper's two random policies"
        ),
        evidence=f"{'; '.join(lines)}. The least lead is {min(margins):.0f} standard errors.",
    )
