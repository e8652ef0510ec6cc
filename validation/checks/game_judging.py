"""Judging a claim about a game over time, state by state, against the Bellman loop."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from privgame.models.checks import Floats, numbers
from privgame.models.context.game import Game
from privgame.models.context.policy import policy_of
from privgame.models.errors import InputError
from privgame.models.maxmin.dynamics import Profile
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy, Solution
from privgame.models.maxmin.results import Claim, Status
from privgame.solvers.game.fixed_play import worst_case
from privgame.solvers.stage.problem import problem_of
from privgame.validation.checks.given_policies import (
    as_attacks,
    as_numbers,
    as_profiles,
    solved_policy,
)
from privgame.validation.checks.reference import solve_by_program
from privgame.validation.checks.stage_judging import attack_fault, earned
from privgame.validation.checks.trials import (
    PARTS,
    Failure,
    Trial,
    holds_values,
    is_number,
    judging_scale,
)


@dataclass(frozen=True, eq=False)
class GameClaim:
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
        claim = reply if isinstance(reply, Failure) else read_claim(game, reply)
    except InputError as error:
        claim = Failure(f"its answer is unusable. {str(error).rstrip('.')}")
    mixes = any(each[0].mixtures for each in getattr(claim, "policies", ()))
    if mixes and isinstance(game, Game) and game.online:
        game = game.replace(mixed=True)
    solved = solve_by_program(game, tolerance / 20)
    value, start = float(np.abs(solved.values).max()), game.states[0]
    near = problem_of(game.stage_at(0)).scale_near(*solved.policy.strategies(start))
    scale = judging_scale(game.dynamics.scale or 1.0, value, near)
    trial = Trial(game, solved, scale, solved.value)
    if isinstance(claim, Failure):
        return replace(trial, reason=claim.reason)
    found = _judged(claim, trial, tolerance * scale)
    if found.reason and solved.solver != "highs" and isinstance(game, Game):
        second = solve_by_program(game, tolerance / 20, "highs")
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
    if claim.prices is not None and not isinstance(game, Game):
        raise InputError("Only a privgame.Game has one price in each state.")
    single = is_number(claim.value)
    if not single and claim.value is not None and claim.values is not None:
        raise InputError("Beside values, its value must be one number.")

    def by_state(name: str, given: object) -> Floats | None:
        return None if given is None else as_numbers(game, name, given)

    policies = [each for each in (claim.releases, claim.release, claim.mixture) if each is not None]
    solved = [each.error_bound or 0.0 for each in map(solved_policy, policies) if each]
    bound: object = claim.upper_bound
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
    solved: Solution[MarkovPolicy] = trial.solved
    game, best, error = solved.policy.game, solved.values.ravel(), solved.error_bound
    if error is None:
        return trial
    allowed, sense = tolerance + error, game.sense

    def fault(text: str, claimed: float, optimal: float, index: int | None = None) -> Trial:
        state = None if index is None else game.where(int(index))
        reason = text if state is None else f"in {state}, {text}"
        return replace(
            trial, reason=reason, state=state, claimed=float(claimed), optimal=float(optimal)
        )

    # Prices come first, since wrong releases and values usually follow from them.
    prices = best if claim.prices is None else np.ravel(game.prices(solved.values))
    for name, stated, true, slack in (
        ("price", claim.prices, prices, allowed + error),
        ("value", claim.values, best, allowed),
    ):
        if stated is not None and np.nanmax(misses := np.abs(stated - true)) > slack:
            at = int(np.nanargmax(misses))
            text = f"the {name} that it states is off by {stated[at] - true[at]:+.3g}"
            return fault(text, stated[at], true[at], at)
    for profiles in claim.policies:
        played = policy_of(game, *worst_case(game, profiles), None, Status.FEASIBLE, "verify")
        values = played.values.ravel()
        short = sense * (best - values) > allowed + 2 * min(claim.error_bound, tolerance)
        if short.any():
            # Regret spreads to every state that leads to a mistake: name the mistake's own.
            at = max(np.flatnonzero(short).tolist(), key=lambda at: _slip(played, solved, at))
            loses = ("costs {:.3g} more", "earns {:.3g} less")[sense > 0]
            text = f"its policy {loses.format(abs(best[at] - values[at]))} than the optimum"
            return fault(text, values[at], best[at], at)
    if claim.value is not None and abs(miss := claim.value - solved.value) > allowed:
        text = f"the value that it states for the game is off by {miss:+.3g}"
        return fault(text, claim.value, solved.value)
    if (bound := claim.bound) is not None:
        true = best if bound.ndim else np.array(solved.value)
        if np.nanmax(excess := sense * true - bound) > allowed:
            at = int(np.nanargmax(excess))
            figures = sense * bound.flat[at], true.flat[at]
            return fault("its bound is below the value", *figures, at if bound.ndim else None)
    for step, attacks in enumerate(claim.attacks or ()):
        worth = solved.policy.worth_after(step)
        constants = game.dynamics.constants(worth)
        for entry, at in enumerate(game.schedule[step].tolist()):
            true_value = float(solved.policy.step_values[step][entry])
            value = sense * true_value - constants[at]
            draws = claim.policies[0][step].draws(entry) if claim.policies else None
            part, stage = Claim(attack=attacks[entry], mixture=draws), game.stage_at(at, worth)
            if found := attack_fault(stage, part, value, value, allowed + 4 * error, True):
                return fault(found.reason, (found.payoff or 0) + constants[at], true_value, at)
    return replace(trial, claimed=solved.value)


def _slip(played: MarkovPolicy, solved: Solution[MarkovPolicy], index: int) -> float:
    """What a state's own action loses, if all later play is optimal."""
    game = played.game
    step, entry = played.locate(game.states[index])
    worth = solved.policy.worth_after(step)
    now = earned(game.stage_at(index, worth), played.profiles[step].draws(entry))
    now += game.dynamics.constants(worth)[index]
    return float(game.sense * solved.values.flat[index] - now)
