"""What is said of a game and its policy, in any medium. A `Game` has the paper's words."""

from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import numpy as np

from privgame.models.context.game import Game
from privgame.models.context.policy import Policy
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import OWN_COLUMNS, MarkovPolicy
from privgame.models.wording import listing
from privgame.reports.markup import escaped
from privgame.reports.stage_views import (
    NOTEBOOK_ROWS,
    action_tables,
    adversary,
    at_price,
    denoiser,
    fields,
)
from privgame.reports.typesetting import (
    MARKDOWN,
    Block,
    Table,
    columns,
    equation,
    figures,
    fixed,
    more,
)

if TYPE_CHECKING:
    from privgame.reports.advice import Advice

_MOST_VARIABLES = 12
_MOST_STAGES = 8
TERMINAL_ROWS = 40
_Policy = TypeVar("_Policy", bound=MarkovPolicy)


def game_view(game: MarkovGame) -> "GameView[Any]":
    return (_ContextView if isinstance(game, Game) else GameView)(game)


@dataclass
class GameView(Generic[_Policy]):
    game: MarkovGame

    def summary(self) -> str:
        game, aim = self.game, "maximises" if self.game.sense > 0 else "minimises"
        if game.single_stage:
            return f"One stage. The user {aim}."
        return f"{game.description}. The user {aim}, starting in {game.start!r:.100}."

    def posed(self) -> list[str]:
        """Paragraphs of Markdown."""
        game, dynamics = self.game, self.game.dynamics
        rows = [
            (state, *map(len, dynamics.names(index)), len(dynamics.stage(index).prices))
            for index, state in enumerate(game.states[:NOTEBOOK_ROWS])
        ]
        headings = ["state", "user's variables", "adversary's variables", "moves"]
        table = Table(headings, rows, more(len(game.states) - len(rows), "states"))
        title = f"**Stochastic game**: {escaped(self.summary())}"
        return [title, escaped(game.doubt or ""), MARKDOWN.block(table)]

    def outline(self, policy: _Policy, terminal: bool) -> list[Block]:
        return [self.summary(), *self.tables(policy, TERMINAL_ROWS if terminal else NOTEBOOK_ROWS)]

    def tables(self, policy: _Policy, most: int) -> list[Table]:
        """The top left corner of the policy's own table. One stage reads better by player."""
        if stage := self.game.single_stage:
            (profile,) = policy.profiles
            return action_tables(stage, profile.draws(0), profile.attacks[0], most)
        rows = [{**row, "state": str(row["state"])} for row in islice(policy.rows(), most)]
        names = list(dict.fromkeys(name for row in rows for name in row))
        headings = names[: len({*names} & {*OWN_COLUMNS}) + _MOST_VARIABLES]
        shown = denoiser(self.game.dynamics.stage(0))
        cells = [[shown(name, row.get(name)) for name in headings] for row in rows]
        total = sum(len(profile.each_draw()[0]) for profile in policy.profiles)
        rest = more(total - len(rows), "rows"), more(len(names) - len(headings), "variables")
        return [Table(headings, cells, " and ".join(filter(None, rest)))]

    def figures(self) -> dict[str, float]:
        """What else is worth saying beside the value."""
        return {}

    def advice(self, policy: _Policy) -> "Advice | None":
        """What a report can tell the user, beyond the actions."""
        return None

    def bellman(self, policy: _Policy | None) -> tuple[str, list[Block]]:
        """A title, and the Bellman equation with its words."""
        game, (first, second) = self.game, ("max", "min")[:: self.game.sense]
        now, then = ("V(s)", "V(t)") if game.horizon is None else ("V(s, k)", "V(t, k + 1)")
        future = f"chance(t | s, x, y)·{then}"
        blocks: list[Block] = [
            self.summary(),
            "In a state s, the user's variables x and the adversary's variables y set both the "
            "payoff and the chance of each next state t. With the discount γ, the values V solve "
            "the Bellman equation:",
            equation(f"{now} = {first}(x) {second}(y) [payoff(s, x, y) + γ·Σ(t) {future}]"),
            "So in a stage each move is worth W, which is γ times the value of the state that it "
            "leads to. Any chance that is left over ends the game.",
        ]
        if game.horizon is not None:
            blocks.append(f"The step k runs from 0, and every value at step {game.horizon:,} is 0.")
        elif game.discount == 1:
            blocks.append(
                "Nothing is discounted, and the values are finite because the game ends by itself. "
                f"Whatever the players do, it lasts at most {game.length:.6g} steps on average."
            )
        return "The stochastic game", [*blocks, game.doubt or ""]

    def examples(self) -> dict[int, str]:
        """The states whose stages stand for the game, each with a remark."""
        return {0: ""}


class _ContextView(GameView[Policy]):
    game: Game

    @property
    def by_breach(self) -> bool:
        """Whether a breach changes anything."""
        return bool(self.game.carryover or self.game.escalation)

    def posed(self) -> list[str]:
        game = self.game
        # The default ω can be undefined, and showing a game must not be what fails.
        omega = "$ from equation 7" if game.given_omega is None else f" = {game.omega:g}$"
        settings = rf"discount $\gamma = {game.discount:g}$, $\omega{omega}"
        for name, value in fields(game, "carryover", "escalation").items():
            settings += f", {name} {value:g}" * bool(value)
        grades = dict(zip(game.sensitive, game.grades, strict=True))
        graded = [grades.get(name, 0.0) for name in game.contexts]
        listed = {
            "context": [name + " (sensitive)" * (name in game.sensitive) for name in game.contexts],
            "prior": game.chain.prior,
            "grade": graded if {*game.grades} - {1} else None,
            "sensitivity": game.sensitivity,
        }
        parts = [
            f"**Context game** against {adversary(game.stage)}: {settings}",
            MARKDOWN.block(columns(listed.items(), NOTEBOOK_ROWS)),
        ]
        for name in (own := list(game.by_context))[:_MOST_STAGES]:
            stage = game.stages[game.chain.index(name)]
            parts += [f"In **{escaped(name)}**, against {adversary(stage)}:", *at_price(stage, "C")]
        if rest := more(len(own) - _MOST_STAGES, "contexts with settings of their own"):
            parts.append(f"… and {rest}.")
        others = " in the other contexts" * bool(own)
        parts.append(f"Each state{others} sets a price $C$ for this stage game:")
        return parts + at_price(game.stage, "C")

    def outline(self, policy: Policy, terminal: bool) -> list[Block]:
        game, rows, mixed = self.game, [], "mixed" in self.game.extensions
        sensors = policy.sensors * (len(policy.sensors) <= (6 if terminal else 8))
        for context, column in np.ndindex(len(game.contexts), 1 + self.by_breach):
            name, stage = game.contexts[context], game.stages[context]
            about = [name + " *" * (name in game.sensitive), game.chain.prior[context]]
            for place, (chance, release) in enumerate(policy.plays[context][column]):
                rows.append(
                    [
                        *(["", ""] if column or place else about),
                        *["yes" if column else "no"] * self.by_breach,
                        policy.prices[context, column],
                        *[chance] * mixed,
                        *release[: len(sensors)],
                        stage.accuracy(release),
                        stage.leak_against(release, policy.attacks[context, column]),
                        policy.values[context, column],
                    ]
                )
        headings = ["context", "prior", *["breached"] * self.by_breach, "price"]
        headings += [*["chance"] * mixed, *sensors, "accuracy", "leak", "value"]
        key = " Each sensor's column is the granularity to release, from 0 to 1." * bool(sensors)
        table = figures(headings, rows, len(rows) if terminal else NOTEBOOK_ROWS)
        return [table, f"* sensitive.{key}"]

    def figures(self) -> dict[str, float]:
        return {"omega": self.game.omega}

    def advice(self, policy: Policy) -> "Advice":
        from privgame.reports.advice import Advice

        return Advice(policy)

    def bellman(self, policy: Policy | None) -> tuple[str, list[Block]]:
        game = self.game
        blocks: list[Block] = [
            f"The context c moves by a Markov chain P, and the discount is γ = {game.discount:g}. "
            "A leak in c costs loss(c), which is its sensitivity times the exchange rate "
            f"ω = {game.omega:.6g}. Write stage(c, C) for the value of c's stage at the price C."
        ]
        if game.online:
            blocks += [
                "A state is a context and r, which is 1 if the last attack succeeded and otherwise "
                f"0. With a carryover of {game.carryover:g} and the escalation ρ = "
                f"{game.escalation:g}, a state's price C and its value V solve the Bellman "
                "equation:",
                equation("C(c, r) = loss(c)·(1 + ρ·r) + γ·Σ(d) P(c, d)·(V(d, 0) - V(d, 1))"),
                equation(
                    "V(c, r) = stage(c, C(c, r)) - carryover·loss(c)·r + γ·Σ(d) P(c, d)·V(d, 0)"
                ),
            ]
        else:
            blocks += [
                "The user never sees an attack, so a context's value V solves the Bellman "
                "equation:",
                equation("V(c) = stage(c, loss(c)) + γ·Σ(d) P(c, d)·V(d)"),
            ]
        by_breach = self.by_breach and policy is not None
        solved = [game.prices(policy.values), policy.values] if policy else []
        rows = [
            [game.contexts[at], *[r] * by_breach, game.sensitivity[at], game.loss[at]]
            + [fixed(table.item(at, r), 7) for table in solved]
            for at, r in np.ndindex(len(game.contexts), 1 + by_breach)
        ]
        headings = ["context", *["r"] * by_breach, "sensitivity", "loss"]
        table = figures(headings + ["price C", "value V"] * bool(policy), rows)
        return "The context game over time", [*blocks, table]

    def examples(self) -> dict[int, str]:
        shown = {}
        for _, contexts in self.game.stage_groups:
            first, *alike = (self.game.contexts[at] for at in contexts)
            remark = f" The same stage, each at its own price, is played in {listing(alike)}."
            shown[self.game.index(first)] = remark * bool(alike)
        return shown
