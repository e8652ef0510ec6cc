"""A game over time for `explain`: its Bellman equation, and the stages to show after it."""

from collections.abc import Iterator

from privgame.api.states import OverTime, game_and_policy, index_of
from privgame.models.context.game import Game
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy
from privgame.models.maxmin.stage import BaseStage
from privgame.models.wording import listing
from privgame.reports.previews import summary
from privgame.reports.typesetting import Line, Math, Section, Table
from privgame.solvers.game.outer_loop import solve_game

_MOST_STATES = 40
_MOST_STAGES = 10
# A section, and the stage that it introduces, if any.
Part = tuple[Section, BaseStage | None]


def game_sections(subject: OverTime, state: object, solving: bool) -> Iterator[Part]:
    game, policy = game_and_policy(subject)
    if state is not None:
        game.index(state)  # A wrong name should not have to wait for the solve.
    policy = policy or (solve_game(game).policy if solving else None)
    return (_context_game if isinstance(game, Game) else _declared_game)(game, policy, state)


def _context_game(game: Game, policy: MarkovPolicy | None, state: object) -> Iterator[Part]:
    blocks: list[Line | Table] = [
        f"The context c moves by a Markov chain P, and the discount is γ = {game.discount:g}. A "
        "leak in c costs loss(c), which is its sensitivity times the exchange rate "
        f"ω = {game.omega:.6g}. Write stage(c, C) for the value of c's stage at the price C."
    ]
    if game.online:
        blocks += [
            "A state is a context and r, which is 1 if the last attack succeeded and otherwise 0. "
            f"With a carryover of {game.carryover:g} and the escalation ρ = "
            f"{game.escalation:g}, a state's price C and its value V solve the Bellman equation:",
            Math(
                "C(c, r) = loss(c)·(1 + ρ·r) + γ·Σ(d) P(c, d)·(V(d, 0) - V(d, 1))",
                r"C(c, r) = \mathrm{loss}(c)\,(1 + \rho r) "
                r"+ \gamma \sum_d P(c, d)\,(V(d, 0) - V(d, 1))",
            ),
            Math(
                "V(c, r) = stage(c, C(c, r)) - carryover·loss(c)·r + γ·Σ(d) P(c, d)·V(d, 0)",
                r"V(c, r) = \mathrm{stage}(c, C(c, r)) "
                r"- \mathrm{carryover} \cdot \mathrm{loss}(c)\,r "
                r"+ \gamma \sum_d P(c, d)\,V(d, 0)",
            ),
        ]
    else:
        blocks += [
            "The user never sees an attack, so a context's value V solves the Bellman equation:",
            Math(
                "V(c) = stage(c, loss(c)) + γ·Σ(d) P(c, d)·V(d)",
                r"V(c) = \mathrm{stage}(c, \mathrm{loss}(c)) + \gamma \sum_d P(c, d)\,V(d)",
            ),
        ]
    by_breach = bool(policy and (game.carryover or game.escalation))
    rows = [
        [
            name,
            *[str(column)] * by_breach,
            *(f"{each:.4f}" for each in (game.sensitivity[at], game.loss[at])),
            *([f"{t[at, column]:.7f}" for t in (policy.prices, policy.values)] if policy else []),
        ]
        for at, name in enumerate(game.contexts[:_MOST_STATES])
        for column in range(game.shape[1])
        if by_breach or not column
    ]
    headings = ["context", *["r"] * by_breach, "sensitivity", "loss"]
    blocks.append(Table(headings + ["price C", "value V"] * bool(policy), rows))
    blocks += _rest(len(game.contexts) - _MOST_STATES, "contexts") + _standing(policy)
    yield Section("The context game over time", blocks), None

    groups = [[game.contexts[at] for at in contexts] for _, contexts in game.stage_groups]
    for shown, *alike in [[state]] if state is not None else groups[:_MOST_STAGES]:
        about = [f"This is the stage of the {game.where(game.index(shown))}, at its price."]
        if alike:
            about.append(f"The same stage, each at its own price, is played in {listing(alike)}.")
        yield (
            Section("One state's stage", [" ".join(about)]),
            (policy or game).stage_at(game.index(shown)),
        )
    if state is None and (rest := _rest(len(groups) - _MOST_STAGES, "stages, shown by state")):
        yield Section("Other stages", rest), None


def _declared_game(game: MarkovGame, policy: MarkovPolicy | None, state: object) -> Iterator[Part]:
    place = index_of(game, state)
    first, second = ("max", "min")[:: game.sense]
    now, then = ("V(s)", "V(t)") if game.horizon is None else ("V(s, k)", "V(t, k + 1)")
    blocks: list[Line | Table] = [
        summary(game),
        "In a state s, the user's variables x and the adversary's variables y set both the payoff "
        "and the chance of each next state t. With the discount γ, the values V solve the Bellman "
        "equation:",
        Math(
            f"{now} = {first}(x) {second}(y) [payoff(s, x, y) + γ·Σ(t) chance(t | s, x, y)·{then}]",
            rf"{now} = \{first}_x \{second}_y \big[\mathrm{{payoff}}(s, x, y) "
            rf"+ \gamma \sum_t \mathrm{{chance}}(t \mid s, x, y)\,{then}\big]",
        ),
    ]
    if game.horizon is not None:
        blocks.append(f"The step k runs from 0, and every value at step {game.horizon:,} is 0.")
    blocks += [game.doubt] if game.doubt else []
    yield Section("The stochastic game", blocks + _standing(policy)), None

    about = (
        f"This is the stage of the {game.where(place, int(game.first_steps[place]))}. "
        "Each move is worth W, which is γ times the value of the state that it leads to."
    )
    yield Section("One state's stage", [about]), (policy or game).stage_at(place)


def _standing(policy: MarkovPolicy | None) -> list[Line | Table]:
    if policy is None:
        return [
            "The game is not solved here, so what follows takes every later value V to be 0. "
            "With steps, it is solved first."
        ]
    error = policy.error_bound
    bound = "no error bound" if error is None else f"an error bound of {error:.1e}"
    return [
        f"The value is {policy.value:.7f}, with {bound}, and its status is {policy.status}. "
        "What follows uses the values of that solution."
    ]


def _rest(count: int, noun: str) -> list[Line | Table]:
    return [f"There are {count:,} more {noun}."] if count > 0 else []
