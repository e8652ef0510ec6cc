"""A game over time for `explain`: its Bellman equation, and the stages to show after it."""

from collections.abc import Iterator
from functools import singledispatch

import numpy as np

from privgame.api.states import OverTime, game_and_policy, index_of
from privgame.models.context.game import Game
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy
from privgame.models.maxmin.stage import BaseStage
from privgame.models.wording import listing
from privgame.reports.digits import fixed
from privgame.reports.previews import is_single_stage, summary
from privgame.reports.typesetting import Line, Math, Section, Table, figures
from privgame.solvers.game.outer_loop import solve_game

_MOST_STAGES = 10
# The title, the equation with its words, and for each stage to show a state and a remark.
Equation = tuple[str, list[Line | Table], list[tuple[int, str]]]


def game_sections(subject: OverTime, state: object, solving: bool) -> Iterator[Section | BaseStage]:
    """The sections, with each stage in its place among them."""
    game, policy = game_and_policy(subject)
    if is_single_stage(game):
        yield game.dynamics.stage(index_of(game, state))
        return
    chosen = None if state is None else game.index(state)  # A wrong name need not wait for a solve.
    policy = policy or (solve_game(game).policy if solving else None)
    title, blocks, usual = _equation(game, policy)
    yield Section(title, [*blocks, _standing(policy)])
    shown = usual if chosen is None else [(chosen, "")]
    for index, remark in shown[:_MOST_STAGES]:
        where = game.where(index, int(game.first_steps[index]))
        yield Section("One state's stage", [f"This is the stage of the {where}.{remark}"])
        yield (policy or game).stage_at(index)
    if rest := len(shown[_MOST_STAGES:]):
        yield Section("Other stages", [f"There are {rest:,} more stages, shown by state."])


@singledispatch
def _equation(game: MarkovGame, _: MarkovPolicy | None) -> Equation:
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
        "So in a stage each move is worth W, which is γ times the value of the state that it leads "
        "to. Any chance that is left over ends the game.",
    ]
    if game.horizon is not None:
        blocks.append(f"The step k runs from 0, and every value at step {game.horizon:,} is 0.")
    elif game.discount == 1:
        blocks.append(
            "Nothing is discounted, and the values are finite because the game ends by itself. "
            f"Whatever the players do, it lasts at most {game.length:.6g} steps on average."
        )
    return "The stochastic game", blocks + [game.doubt or ""] * bool(game.doubt), [(0, "")]


@_equation.register
def _(game: Game, policy: MarkovPolicy | None) -> Equation:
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
    solved = [game.prices(policy.values), policy.values] if policy else []
    rows = [
        [game.contexts[at], *[r] * by_breach, game.sensitivity[at], game.loss[at]]
        + [fixed(table.item(at, r), 7) for table in solved]
        for at, r in np.ndindex(game.shape)
        if by_breach or not r
    ]
    headings = ["context", *["r"] * by_breach, "sensitivity", "loss"]
    blocks.append(figures(headings + ["price C", "value V"] * bool(policy), rows))
    shown = []
    for _, contexts in game.stage_groups:
        first, *alike = (game.contexts[at] for at in contexts)
        remark = f" The same stage, each at its own price, is played in {listing(alike)}."
        shown.append((game.index(first), remark * bool(alike)))
    return "The context game over time", blocks, shown


def _standing(policy: MarkovPolicy | None) -> str:
    if policy is None:
        return (
            "The game is not solved here, so what follows takes every later value V to be 0. "
            "With steps, it is solved first."
        )
    error = policy.error_bound
    bound = "no error bound" if error is None else f"an error bound of {error:.1e}"
    return (
        f"The value is {fixed(policy.value, 7)}, with {bound}, and its status is {policy.status}. "
        "What follows uses the values of that solution."
    )
