"""Judging a claim about a game over time, state by state, against the Bellman loop."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from privgame.models.checks import Floats, numbers
from privgame.models.errors import InputError
from privgame.models.maxmin.dynamics import Profile
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy
from privgame.models.maxmin.results import Claim
from privgame.solvers.game.once import papers_game, policy_in
from privgame.solvers.game.outer_loop import solve_game
from privgame.solvers.stage.problem import problem_of
from privgame.validation.checks.evaluating import played
from privgame.validation.checks.given_policies import as_attacks, as_numbers, as_profiles
from privgame.validation.checks.reference import BY_ACCURACY, solve_by_program
from privgame.validation.checks.stage_judging import attack_fault, earned
from privgame.validation.checks.trials import (
    PARTS,
    Fault,
    Trial,
    holds_values,
    is_number,
    judging_scale,
    loses,
)


class GameClaim(NamedTuple):
    """A claim with each part checked. Arrays run over `game.states`, NaN where it is silent."""

    policies: list[list[Profile]]
    attacks: list[tuple[Floats, ...]] | None
    value: float | None
    values: Floats | None
    prices: Floats | None
    bound: Floats | None
    error_bound: float
    """That of a policy which was itself solved to a tolerance."""


def game_trial(game: MarkovGame, reply: object, tolerance: float) -> Trial:
    """Solve the game and judge a reply. As for a stage, `highs` may raise the optimum first."""
    try:
        claim = reply if isinstance(reply, Fault) else read_claim(game, reply)
    except InputError as error:
        claim = Fault(f"its answer is unusable. {str(error).rstrip('.')}")
    if isinstance(claim, GameClaim) and any(each[0].mixtures for each in claim.policies):
        game = game.with_mixing()
    solved = solve_by_program(game, tolerance / 20)
    near = problem_of(game.stage_at(0)).scale_near(*solved.policy.strategies(game.start))
    scale = judging_scale(game.dynamics.scale or 1.0, float(np.abs(solved.values).max()), near)
    trial = Trial(game, solved, scale, solved.value)
    if isinstance(claim, Fault):
        return replace(trial, reason=claim.reason)
    found = _judged(claim, trial, tolerance * scale)
    if found.reason and solved.solver == BY_ACCURACY.name:
        second = solve_game(game, "highs", tolerance / 20)
        if (second.values > solved.values + tolerance / 10).any():
            return _judged(claim, Trial(game, second, scale, second.value), tolerance * scale)
    return found


def read_claim(game: MarkovGame, reply: object) -> GameClaim:
    """A claim, a table with only a claim's keys, values by state, or else a policy."""
    if isinstance(reply, Mapping) and reply and reply.keys() <= PARTS:
        reply = Claim(**reply)
    elif not game.shape[1:] and holds_values(reply, game.start, len(game.dynamics.names(0)[0])):
        reply = Claim(values=reply)
    claim = reply if isinstance(reply, Claim) else Claim(releases=reply)
    if all(getattr(claim, name) is None for name in PARTS - {"status"}):
        raise InputError("It states no releases, values or prices.")
    if claim.prices is not None:
        papers_game(game, "A claim of one price in each state")
    single = is_number(claim.value)
    if not single and claim.value is not None and claim.values is not None:
        raise InputError("Beside values, its value must be one number.")

    def by_state(name: str, given: object) -> Floats | None:
        return None if given is None else as_numbers(game, name, given)

    policies = [each for each in (claim.releases, claim.release, claim.mixture) if each is not None]
    solved = [each.error_bound or 0.0 for each in map(policy_in, policies) if each]
    bound: object = claim.upper_bound
    if is_number(bound) and bound == np.inf:  # It is true of any game, as it is of any stage.
        bound = None
    return GameClaim(
        [as_profiles(game, each) for each in policies],
        None if claim.attack is None else as_attacks(game, claim.attack),
        float(numbers("its value", claim.value)) if single else None,
        by_state("values", claim.values if single or claim.value is None else claim.value),
        by_state("prices", claim.prices),
        numbers("its bound", bound) if is_number(bound) else by_state("bounds", bound),
        max(solved, default=0.0),
    )


def _judged(claim: GameClaim, trial: Trial, tolerance: float) -> Trial:
    optimum: MarkovPolicy = trial.solved.policy
    game, best, error = optimum.game, optimum.values.ravel(), optimum.error_bound
    if error is None:
        return trial
    allowed, sense = tolerance + error, game.sense

    def fault(text: str, claimed: float, optimal: float, index: int | None = None) -> Trial:
        state = None if index is None else game.where(index)
        reason = text if state is None else f"in {state}, {text}"
        return replace(
            trial, reason=reason, state=state, claimed=float(claimed), optimal=float(optimal)
        )

    # Prices come first, since wrong releases and values usually follow from them.
    prices = best if claim.prices is None else np.ravel(game.prices(best))
    for name, stated, true, slack in (
        ("price", claim.prices, prices, allowed + error),
        ("value", claim.values, best, allowed),
    ):
        if stated is not None and np.nanmax(misses := np.abs(stated - true)) > slack:
            at = int(np.nanargmax(misses))
            text = f"the {name} that it states is off by {stated[at] - true[at]:+.3g}"
            return fault(text, stated[at], true[at], at)
    for profiles in claim.policies:
        policy = played(game, profiles)
        regrets = sense * (best - policy.values.ravel())
        if len(short := np.flatnonzero(regrets > allowed + 2 * min(claim.error_bound, tolerance))):
            # Regret spreads to every state that leads to a mistake: name the mistake's own.
            at = max(short.tolist(), key=lambda at: _slip(policy, optimum, at))
            text = f"its policy {loses(sense, regrets[at])}"
            return fault(text, policy.values.flat[at], best[at], at)
    if claim.value is not None and abs(miss := claim.value - optimum.value) > allowed:
        text = f"the value that it states for the game is off by {miss:+.3g}"
        return fault(text, claim.value, optimum.value)
    if (bound := claim.bound) is not None:
        true = best if bound.ndim else np.array(optimum.value)
        if np.nanmax(excess := sense * true - bound) > allowed:
            at = int(np.nanargmax(excess))
            figures = sense * bound.flat[at], true.flat[at]
            return fault("its bound is below the value", *figures, at if bound.ndim else None)
    for step, attacks in enumerate(claim.attacks or ()):
        constants = game.dynamics.constants(worth := optimum.worth_after(step))
        for entry, at in enumerate(game.schedule[step].tolist()):
            value = sense * optimum.step_values[step][entry] - constants[at]
            draws = claim.policies[0][step].draws(entry) if claim.policies else None
            part, stage = Claim(attack=attacks[entry], mixture=draws), game.stage_at(at, worth)
            if found := attack_fault(stage, part, value, value, allowed + 4 * error, True):
                conceded = (found.claimed or 0) + constants[at]
                return fault(found.reason, conceded, optimum.step_values[step][entry], at)
    return replace(trial, claimed=optimum.value)


def _slip(policy: MarkovPolicy, optimum: MarkovPolicy, index: int) -> float:
    """What a state's own action loses, if all later play is optimal."""
    game = policy.game
    step, entry = policy.locate(game.states[index])
    worth = optimum.worth_after(step)
    now = earned(game.stage_at(index, worth), policy.profiles[step].draws(entry))
    return float(
        game.sense * optimum.values.flat[index] - now - game.dynamics.constants(worth)[index]
    )
