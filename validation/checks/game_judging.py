"""Judging a claim about a whole context game, state by state, against the Bellman loop."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from privgame.models.checks import Floats, label, numbers
from privgame.models.context.chain import Chain
from privgame.models.context.game import Game
from privgame.models.context.policy import Plays, Policy, Solution
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError
from privgame.models.maxmin.results import Claim
from privgame.models.wording import listing
from privgame.solvers.game.evaluation import worst_case
from privgame.solvers.game.loop import Loop
from privgame.solvers.game.outer_loop import solve_game
from privgame.solvers.stage.plugins import BadAnswerError
from privgame.solvers.stage.registry import BUILT_IN
from privgame.solvers.stage.solver import Solver
from privgame.validation.checks.given_policies import as_attacks, as_plays
from privgame.validation.checks.reference import reference_for
from privgame.validation.checks.searching import is_number
from privgame.validation.checks.stage_judging import attack_fault, earned

GameFormula = Callable[[Game], object]
_PARTS = frozenset(each.name for each in fields(Claim))


@dataclass(frozen=True, eq=False)
class GameClaim:
    """A claim with each part read, checked and laid out over the states."""

    plays: tuple[Plays, ...] = ()
    attacks: Floats | None = None
    value: float | None = None
    values: Floats | None = None
    prices: Floats | None = None
    upper_bound: Floats | None = None
    allowance: float = 0.0
    """The error bound of a policy that was itself solved to a tolerance."""


@dataclass(frozen=True, eq=False)
class GameCounterexample:
    """`claimed` and `optimal` are the figures that differ, in `state` if the fault has one."""

    game: Game
    reason: str
    solved: Solution = field(repr=False)
    optimal: float
    claimed: float | None = None
    place: tuple[int, int] | None = None
    """The state's row and column in an array over the states."""

    @property
    def state(self) -> str | None:
        return self.place and self.game.state_name(*self.place)

    @property
    def where(self) -> str:
        return repr(self.game)


def as_claim(reply: object) -> Claim:
    """A claim, a table with only a claim's keys, one number as the value, or else a policy."""
    if isinstance(reply, Mapping) and reply and reply.keys() <= _PARTS:
        return Claim(**reply)
    if isinstance(reply, Claim):
        return reply
    return Claim(value=float(reply)) if is_number(reply) else Claim(releases=reply)


def read_claim(game: Game, reply: object) -> GameClaim:
    """An InputError says what is wrong with it."""
    claim = as_claim(reply)
    if all(getattr(claim, name) is None for name in _PARTS - {"status"}):
        raise InputError("It states no releases, values or prices.")
    policies = [each for each in (claim.releases, claim.release, claim.mixture) if each is not None]
    single = np.isscalar(claim.value)
    if not single and claim.value is not None and claim.values is not None:
        raise InputError("Beside values, its value must be one number.")
    values = claim.values if single or claim.value is None else claim.value
    bound: object = claim.upper_bound
    solved = [each.error_bound or 0.0 for each in policies if isinstance(each, Policy | Solution)]
    return GameClaim(
        tuple(as_plays(game, each) for each in policies),
        None if claim.attack is None else as_attacks(game, claim.attack),
        float(numbers("its value", claim.value)) if single else None,
        _over_states(game, "values", values),
        _over_states(game, "prices", claim.prices),
        numbers("its bound", bound) if np.isscalar(bound) else _over_states(game, "bounds", bound),
        max(solved, default=0.0),
    )


def solve_by_program(game: Game, tolerance: float, solver: Solver | None = None) -> Solution:
    """Value iteration, in which each step starts from the exact values of the last one's policy."""
    if solver is None:
        chosen = {reference_for(stage) for stage, _ in game.stage_groups}
        solver = chosen.pop() if len(chosen) == 1 else BUILT_IN["highs"]
    return solve_game(game, solver, tolerance / 20, loop=Loop.POLICY_ITERATION)


def game_trial(
    game: Game, reply: object, tolerance: float
) -> tuple[GameCounterexample | None, Solution]:
    """Solve the game and judge a reply. As for a stage, `highs` may raise the optimum first."""
    try:
        claim = read_claim(game, reply)
    except InputError as error:
        found = unusable(game, f"its answer is unusable. {str(error).rstrip('.')}", tolerance)
        return found, found.solved
    draws = (len(each) for plays in claim.plays for row in plays for each in row)
    if game.online and not game.stage.mixed and max(draws, default=1) > 1:
        game = game.replace(mixed=True)
    solved = solve_by_program(game, tolerance)
    fault = _judge(claim, solved, tolerance)
    if fault and solved.solver != "highs":
        second = solve_by_program(game, tolerance, BUILT_IN["highs"])
        if (second.values > solved.values + tolerance / 10).any():
            return _judge(claim, second, tolerance), second
    return fault, solved


def unusable(game: Game, reason: str, tolerance: float) -> GameCounterexample:
    solved = solve_by_program(game, tolerance)
    return GameCounterexample(game, reason, solved, solved.value)


def reads_another_kind(error: BaseException | None, given: object, meant: object) -> bool:
    """Whether a formula failed on `given` for want of an attribute that `meant` has."""
    lacking = isinstance(error, AttributeError) and error.obj is given and error.name
    return bool(lacking) and hasattr(meant, str(lacking))


def wants_a_game(formula: GameFormula, stage: Stage, failure: BadAnswerError) -> bool:
    """Whether a formula that failed on a stage is one of a game."""
    settings = {name: value for name, value in stage.settings().items() if name != "price"}
    game = Game(Chain([[0.7, 0.3], [0.4, 0.6]], ["home", "clinic"]), "clinic", **settings)
    if reads_another_kind(failure.__cause__, stage, game):
        return True
    try:
        read_claim(game, reply := formula(game))
    except (Exception, SystemExit):
        return False
    # One number is a game's value, but it is also what a faulty formula of a stage may return.
    return failure.fault.startswith("raised") or not np.isscalar(reply) or isinstance(reply, str)


def _judge(claim: GameClaim, solved: Solution, tolerance: float) -> GameCounterexample | None:
    game, best, prices = solved.policy.game, solved.values, solved.policy.prices
    error = solved.error_bound or 0.0
    allowed = tolerance + error

    def worst(sizes: Floats) -> tuple[int, int]:
        return divmod(int(sizes.argmax()), game.shape[1])

    def fault(text: str, theirs: Floats, ours: Floats, at: tuple[int, int]) -> GameCounterexample:
        reason = f"in {game.state_name(*at)}, {text}"
        return GameCounterexample(game, reason, solved, float(ours[at]), float(theirs[at]), at)

    # Prices come first, since wrong releases and values usually follow from them.
    for name, stated, true, slack in (
        ("price", claim.prices, game.prices(best), allowed + error),
        ("value", claim.values, best, allowed),
    ):
        if stated is not None and (misses := np.abs(stated - true)).max() > slack:
            at = worst(misses)
            text = f"the {name} that it states is off by {stated[at] - true[at]:+.3g}"
            return fault(text, stated, true, at)
    for plays in claim.plays:
        values = worst_case(game, plays)[0]
        if (short := best - values > allowed + 2 * min(claim.allowance, tolerance)).any():
            # Regret spreads to every state that leads to a mistake: name the mistake's own.
            now = [
                earned(game.stages[c].at_price(prices[c, r]), plays[c][r])
                for c, r in solved.policy.states()
            ]
            slips = best - game.continuation(best) - np.reshape(now, game.shape)
            at = worst(np.where(short, slips, -np.inf))
            text = f"its policy earns {best[at] - values[at]:.3g} less than the optimum"
            return fault(text, values, best, at)
    if claim.value is not None and abs(miss := claim.value - solved.value) > allowed:
        reason = f"the value that it states for the game is off by {miss:+.3g}"
        return GameCounterexample(game, reason, solved, solved.value, claim.value)
    if (bound := claim.upper_bound) is not None:
        if bound.ndim and (best - bound).max() > allowed:
            return fault("its bound is below the value", bound, best, worst(best - bound))
        if not bound.ndim and solved.value - bound > allowed:
            reason = "its bound is below the value of the game"
            return GameCounterexample(game, reason, solved, solved.value, float(bound))
    if claim.attacks is None:
        return None
    stage_values = best - game.continuation(best)
    for at in solved.policy.states():
        stage, value = game.stages[at[0]].at_price(prices[at]), float(stage_values[at])
        part = Claim(
            attack=claim.attacks[at], mixture=claim.plays[0][at[0]][at[1]] if claim.plays else None
        )
        if found := attack_fault(stage, part, value, value, allowed + 4 * error):
            return fault(found.reason, best + (found.payoff or value) - value, best, at)
    return None


def _over_states(game: Game, name: str, given: Any) -> Floats | None:
    """A function of (context, breached), a table, or an array by context or by state."""
    if given is None:
        return None
    if hasattr(given, "to_dict") and set(map(label, given.index)) == set(game.contexts):
        given = dict(zip(given.index, given.to_numpy(), strict=True))
    if isinstance(given, Mapping) or callable(given):
        states = [(game.contexts[c], game.breach_states[r], r) for c, r in np.ndindex(game.shape)]
        try:
            given = np.reshape([_entry(given, *state) for state in states], game.shape)
        except Exception as error:
            raise InputError(f"Reading its {name} raised {error!r}.") from error
    array = numbers(f"its {name}", given)
    if array.shape not in (game.shape, game.shape[:1], (game.shape[0], 1)):
        raise InputError(
            f"Its {name} have the shape {array.shape}, and need one number for each of "
            f"{listing(game.contexts)}, or the shape {game.shape} of the states."
        )
    return np.broadcast_to(array.reshape(game.shape[0], -1), game.shape)


def _entry(given: Any, context: str, breached: bool | None, column: int) -> object:
    if callable(given):
        return given(context, breached)
    entry = given[context, bool(breached)] if (context, bool(breached)) in given else given[context]
    return entry[column] if np.ndim(entry) else entry
