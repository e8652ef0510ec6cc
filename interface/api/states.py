"""The stage that a game over time plays in one of its states."""

from dataclasses import dataclass
from typing import Self

from privgame.api.declaring import as_state
from privgame.api.solving import solve
from privgame.models.checks import Floats, refuse_overrides
from privgame.models.context.game import Game
from privgame.models.context.policy import Policy, Solution
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError
from privgame.models.maxmin.declared import DeclaredStage
from privgame.models.maxmin.stochastic import MarkovGame
from privgame.models.maxmin.strategies import StochasticPolicy, StochasticSolution
from privgame.models.wording import listing
from privgame.solvers.stage.problem import AnyStage
from privgame.solvers.stage.solver import AnyResult

OverTime = Game | Policy | Solution | MarkovGame | StochasticPolicy | StochasticSolution
# What has a program to explain or export.
Subject = AnyStage | AnyResult | OverTime


@dataclass(frozen=True)
class ContextStates:
    """A state is a context, or a pair of a context and whether the last attack succeeded."""

    game: Game
    policy: Policy | None = None

    def solved(self) -> Self:
        return self if self.policy else type(self)(self.game, solve(self.game).policy)

    def place(self, state: object) -> tuple[int, int]:
        if state is None:
            raise InputError(
                "Each state of a game has a stage and a price of its own, so no one program holds "
                f"it. Name a context with state (--state): {listing(self.game.contexts)}."
            )
        if not isinstance(state, tuple):
            return self.game.chain.index(state), 0
        if len(state) != 2 or state[1] not in self.game.breach_states:
            pairs = " or ".join(f"(context, {each})" for each in self.game.breach_states)
            raise InputError(f"A state of this game is a context, or {pairs}, not {state!r:.60}.")
        return self.game.chain.index(state[0]), self.game.breach_states.index(state[1])

    @property
    def prices(self) -> Floats:
        """With no policy, as if nothing followed."""
        return self.policy.prices if self.policy else self.game.leak_prices

    def stage(self, state: object) -> Stage:
        context, column = self.place(state)
        return self.game.stages[context].at_price(self.prices[context, column])


@dataclass(frozen=True)
class DeclaredStates:
    """With a horizon, a state is taken at the first step at which it is in play."""

    game: MarkovGame
    policy: StochasticPolicy | None = None

    def solved(self) -> Self:
        return self if self.policy else type(self)(self.game, solve(self.game).policy)

    def place(self, state: object) -> int:
        return 0 if state is None else self.game.index(as_state(state))

    def stage(self, state: object) -> DeclaredStage:
        """Each move is worth its state's discounted value, or with no policy nothing."""
        game, place = self.game, self.place(state)
        stage = game.dynamics.stage(place)
        step = int(game.first_steps[place]) + 1
        if self.policy is None or step == game.horizon:
            return stage.at_prices([0.0] * len(stage.moves))
        values = (self.policy.value_at(move, step) for move in stage.moves)
        return stage.at_prices([game.sense * game.discount * value for value in values])


def states_of(subject: OverTime) -> ContextStates | DeclaredStates:
    if isinstance(subject, Solution | StochasticSolution):
        subject = subject.policy
    if isinstance(subject, Policy):
        if subject.lacks_code:
            raise InputError("This policy's file lacks its game's code. Give the game itself.")
        return ContextStates(subject.game, subject)
    if isinstance(subject, StochasticPolicy):
        return DeclaredStates(subject.game, subject)
    return ContextStates(subject) if isinstance(subject, Game) else DeclaredStates(subject)


def stage_of(subject: Subject, state: object = None) -> AnyStage:
    """A stage itself or its result's, or a state's at the prices that solving the game gives."""
    if isinstance(subject, AnyResult):
        subject = subject.stage
    if isinstance(subject, OverTime):
        states = states_of(subject)
        states.place(state)  # A wrong name should not have to wait for the solve.
        subject, state = states.solved().stage(state), None
    if not isinstance(subject, Stage | DeclaredStage):
        hint = " Read a Pyomo model with privgame.declare." * hasattr(subject, "component_objects")
        raise InputError(
            "This takes a privgame.Stage, a declared stage or a game, "
            f"not {type(subject).__name__}.{hint}"
        )
    if state is not None:
        raise InputError("state is for a game: a single stage has no states.")
    if isinstance(subject, Stage):
        refuse_overrides(subject, Stage)
    return subject
