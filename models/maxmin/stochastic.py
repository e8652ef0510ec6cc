"""A zero-sum stochastic game, as plain data.

In state s the players meet in a stage, and their actions x and y set both the payoff and the
chance of each next state. The chances sum to at most 1, and the rest ends the game. With the
discount γ, the values solve Shapley's equation

    V(s) = max over x, min over y:   payoff_s(x, y) + γ·Σ_t chance_s,t(x, y)·V(t)

With a horizon of T steps, V at step k has V at step k + 1 on its right, and V at step T is 0.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from privgame.models.checks import Integers, frozen, number, whole
from privgame.models.display import Displayed
from privgame.models.errors import InputError, PrivgameError
from privgame.models.limits import MAX_DECISIONS, MAX_HORIZON
from privgame.models.maxmin.declared import DeclaredStage, State
from privgame.models.maxmin.dynamics import BEYOND, Arrays, Stages
from privgame.models.wording import counted, nearest

_MOST_SUGGESTIONS = 200


class MarkovGame(Displayed):
    """The start is `states[0]`. Users build one as `privgame.StochasticGame`.

    `doubt` is None where the chances are known to be probabilities for all feasible actions, and
    says otherwise what could not be settled. Through rounding, the sizes of one state's chances
    may sum to 1 + `excess`.
    """

    def __init__(
        self,
        states: Sequence[State],
        dynamics: Stages | Arrays,
        discount: float,
        horizon: int | None,
        excess: float = 0.0,
        doubt: str | None = None,
    ) -> None:
        self.discount, self.horizon = checked_time(discount, horizon)
        self.states, self.dynamics = tuple(states), dynamics
        self.excess, self.doubt = excess, doubt
        if self.horizon is None and self.discount * (1 + excess) >= 1:
            raise InputError(
                f"The chances sum to as much as 1 + {excess:.1e}, which undoes this discount."
            )
        self.schedule = self._schedule()
        """For each step, the places of the states in play. Without a horizon there is one step."""

    def __repr__(self) -> str:
        return f"<stochastic game: {self.description}>"

    @property
    def description(self) -> str:
        horizon = "" if self.horizon is None else f", horizon {self.horizon:,}"
        return f"{counted(len(self.states), 'state')}, discount {self.discount:g}{horizon}"

    @property
    def start(self) -> State:
        return self.states[0]

    @property
    def sense(self) -> int:
        """1 if the user maximises, and −1 if the user minimises."""
        return self.dynamics.sense

    def index(self, state: State) -> int:
        """A state's place in `states`."""
        try:
            return self._places[state]
        except (KeyError, TypeError):
            near = nearest(str(state), map(str, self.states[:_MOST_SUGGESTIONS]))
            raise InputError(f"The game has no state {state!r:.100}.{near}") from None

    def stage(self, state: State) -> DeclaredStage:
        """The stage that is played in a state, with nothing at stake in its moves."""
        return self.dynamics.stage(self.index(state))[0]

    def where(self, place: int, step: int) -> str:
        """A state's name for messages."""
        when = "" if self.horizon is None else f" at step {step}"
        return f"state {self.states[place]!r:.100}{when}"

    @cached_property
    def first_steps(self) -> Integers:
        """The first step at which each state is in play."""
        first = np.zeros(len(self.states), np.intp)
        for step, places in reversed(list(enumerate(self.schedule))):
            first[places] = step
        return frozen(first)

    @cached_property
    def _places(self) -> dict[State, int]:
        return {state: place for place, state in enumerate(self.states)}

    def _schedule(self) -> tuple[Integers, ...]:
        """Every state at every step, unless the horizon cut the search for states short.

        Then a state's future is known only from the steps at which it can be reached.
        """
        steps, dynamics = self.horizon or 1, self.dynamics
        if isinstance(dynamics, Arrays) or not any(BEYOND in each for each in dynamics.successors):
            _check_decisions(steps * len(self.states))
            return (frozen(np.arange(len(self.states))),) * steps
        schedule, decisions = [np.zeros(1, np.intp)], 1
        for _ in range(steps - 1):
            following = np.concatenate([dynamics.successors[place] for place in schedule[-1]])
            if BEYOND in following:
                raise InputError("Within the horizon, a move leads to a state that has no stage.")
            schedule.append(frozen(np.unique(following)))
            _check_decisions(decisions := decisions + len(schedule[-1]))
        return tuple(schedule)


def checked_time(discount: object, horizon: object) -> tuple[float, int | None]:
    checked = number("discount", discount, 0, 1)
    if horizon is not None:
        return checked, whole("horizon", horizon, 1, MAX_HORIZON)
    if checked == 1:
        raise InputError("discount must be below 1, unless the game has a horizon.")
    return checked, None


def explore(
    build: Callable[[State], object], start: State, horizon: int | None, most: int
) -> dict[State, DeclaredStage]:
    """Build the stage of every state that can be reached, nearest first."""
    depths, waiting = {start: 0}, [start]
    stages: dict[State, DeclaredStage] = {}
    for state in waiting:
        stage = stages[state] = _without_idle_moves(_built(build, state))
        if depths[state] + 1 == horizon:
            continue
        for following in stage.moves:
            if following not in depths:
                depths[following] = depths[state] + 1
                waiting.append(following)
        if len(waiting) > most:
            raise InputError(
                f"The moves lead to more than {most:,} states, such as {waiting[-1]!r:.100}. If "
                "the states never end, cap what they count or give a horizon. If they do end, "
                "raise max_states."
            )
    return stages


def linked(stages: Mapping[State, DeclaredStage], horizon: int | None) -> Stages:
    """Stages with their moves turned into places. The first is the start."""
    if not stages:
        raise InputError("A game needs at least one state.")
    places = {state: place for place, state in enumerate(stages)}
    start, first = next(iter(stages.items()))
    depths, successors = {start: 0}, []
    for state, stage in stages.items():
        if stage.sense != first.sense:
            raise InputError(
                f"One of the states {start!r:.100} and {state!r:.100} maximises its objective and "
                "the other minimises it. Every state must have the same sense."
            )
        if state not in depths:
            raise InputError(f"No earlier state has a move to the state {state!r:.100}.")
        for move in stage.moves:
            depths[move] = min(depths.get(move, depths[state] + 1), depths[state] + 1)
            if move not in places and (horizon is None or depths[move] < horizon):
                raise InputError(f"The state {move!r:.100} can be reached, and has no stage.")
        successors.append(frozen(np.array([places.get(m, BEYOND) for m in stage.moves], np.intp)))
    return Stages(tuple(stages.values()), tuple(successors))


def _built(build: Callable[[State], object], state: State) -> DeclaredStage:
    try:
        stage = build(state)
    except InputError as error:
        raise type(error)(f"In state {state!r:.100}: {error}") from error
    except PrivgameError:
        raise
    except Exception as error:
        raise InputError(f"Building the state {state!r:.100} raised {error!r}.") from error
    if not isinstance(stage, DeclaredStage):
        raise InputError(
            f"For the state {state!r:.100}, build returned {type(stage).__name__}. It must return "
            "privgame.declare(model, adversary=..., moves=...)."
        )
    return stage


def _without_idle_moves(stage: DeclaredStage) -> DeclaredStage:
    """A move whose chance is written as 0 leads nowhere, so its state need not exist."""
    priced = stage.form.priced
    kept = [k for k, p in enumerate(priced) if p.constant or len(p.xy) or p.x.any() or p.y.any()]
    if len(kept) == len(priced):
        return stage
    form = replace(stage.form, priced=tuple(priced[k] for k in kept))
    moves = tuple(stage.moves[k] for k in kept)
    return replace(stage, form=form, moves=moves, prices=(0.0,) * len(kept))


def _check_decisions(count: int) -> None:
    if count > MAX_DECISIONS:
        raise InputError(
            f"Over its horizon the game has more than {MAX_DECISIONS:,} pairs of a step and a "
            "state, which is the limit. Shorten the horizon, or use a discount in its place."
        )
