"""The context game over time.

Online, the state is (c, r): the context, and whether the last attack succeeded, which it does with
probability `leak`. With the loss ℓ(c) = ω·Sens(c), carryover λ and escalation ρ:

    reward(c, r) = σ(g) − ℓ(c)·(1 + ρ·r)·leak − λ·ℓ(c)·r
    price(c, r)  = ℓ(c)·(1 + ρ·r) + γ·Σ_d P[c, d]·(V(d, 0) − V(d, 1))
    V(c, r)      = stage value at price(c, r) − λ·ℓ(c)·r + γ·Σ_d P[c, d]·V(d, 0)

Each context has its own stage, whose release costs and fees join the reward.

Offline, the state is the context alone and the price is ℓ(c). Arrays over states have the shape
(contexts, 2) online and (contexts, 1) offline.
"""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from sys import float_info
from typing import Any, Self

import numpy as np

from privgame.models.checks import Floats, Integers, frozen, number
from privgame.models.context.by_context import LARGEST_FACTOR, graded, own_stages
from privgame.models.context.chain import Chain
from privgame.models.context.sensitivity import sensitivity
from privgame.models.context.settings import GAME_KEYWORDS, OVER_TIME, STAGE_KEYWORDS, Kind
from privgame.models.context.stage import PerSensor, Stage
from privgame.models.errors import NOTHING_CAN_LEAK, InputError, warn
from privgame.models.interception import Intercepted
from privgame.models.markov import Matrix
from privgame.models.maxmin.dynamics import Dynamics, Outcomes, Profile
from privgame.models.maxmin.game import MarkovGame
from privgame.models.wording import nearest

NEGLIGIBLE_SENSITIVITY = 1e-12
# The attribute that holds each number. `omega` itself is the rate in force, given or not.
_NUMBERS = {each.name: each.name for each in OVER_TIME if each.kind is Kind.NUMBER}
_NUMBERS["omega"] = "given_omega"


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Game(MarkovGame, Intercepted):
    """A chain, its sensitive contexts, and the stage game that is played in every context.

    `sensitive` lists contexts, or is a table that grades how sensitive each one is. `by_context`
    maps a context to the settings of `Stage` that are different there.

    `omega` is the exchange rate between privacy and quality; by default it is the paper's [7].
    Any other keyword is one of `Stage`'s, apart from the price, which the game sets.
    """

    chain: Chain
    """How the user moves between contexts."""
    sensitive: tuple[str, ...]
    """The contexts to hide, in the chain's order."""
    grades: tuple[float, ...]
    """How sensitive each of `sensitive` is."""
    stage: Stage
    """The stage of every context that `by_context` does not name."""
    discount: float
    """γ: what a payoff one step later is worth now."""
    carryover: float
    """λ: how far a breach exposes the next context too."""
    escalation: float
    """ρ: how much more a leak costs straight after another."""
    given_omega: float | None
    """`omega` as it was given, or None for the paper's."""
    _own_stages: dict[str, tuple[Stage, tuple[str, ...]]]
    hides_draws = True

    def __init__(
        self,
        chain: Chain,
        sensitive: Iterable[object] | str | Mapping[Any, float],
        weights: PerSensor = (1, 1, 1),
        power: float | str | None = 2,
        *,
        discount: float = 0.8,
        omega: float | None = None,
        carryover: float = 0.0,
        escalation: float = 0.0,
        by_context: Mapping[Any, Mapping[str, Any]] | None = None,
        **stage: Any,
    ) -> None:
        given = locals()
        if not isinstance(chain, Chain):
            raise InputError(f"A game needs a privgame.Chain, not {type(chain).__name__}.")
        for unknown in sorted(stage.keys() - set(STAGE_KEYWORDS)):
            raise InputError(f"A game has no setting {unknown!r}.{nearest(unknown, GAME_KEYWORDS)}")
        if number("discount", discount, 0, 1) == 1:
            raise InputError("discount must be below 1, or the values are not finite.")
        grades, usual = graded(chain, sensitive), Stage(weights, power, **stage)
        vars(self).update(chain=chain, sensitive=tuple(grades), grades=tuple(grades.values()))
        vars(self).update(stage=usual, _own_stages=own_stages(chain, usual, by_context))
        for name, attribute in _NUMBERS.items():
            unset = name == "omega" and omega is None
            vars(self)[attribute] = None if unset else number(name, given[name], 0, LARGEST_FACTOR)
        for name in ("carryover", "escalation"):
            if not self.online and getattr(self, name):
                raise InputError(
                    f"{name} means nothing against an offline adversary, whose attacks are unseen."
                )

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value!r}" for name, value in self.settings().items())
        return f"Game({self.chain!r}, {settings})"

    def settings(self) -> dict[str, Any]:
        """The keywords that make this game from its chain."""
        stage = {name: value for name, value in self.stage.settings().items() if name != "price"}
        grades = dict(zip(self.sensitive, self.grades, strict=True))
        return {
            "sensitive": grades if any(each != 1 for each in self.grades) else list(grades),
            **stage,
            **{name: getattr(self, attribute) for name, attribute in _NUMBERS.items()},
            **({"by_context": self.by_context} if self._own_stages else {}),
        }

    @property
    def by_context(self) -> dict[str, dict[str, Any]]:
        """The settings that are replaced in some contexts. None takes a setting away."""
        return {
            name: {each: stage.settings().get(each) for each in keywords}
            for name, (stage, keywords) in self._own_stages.items()
        }

    def replace(self, **changes: Any) -> Self:
        """A copy with other settings, or another `chain`."""
        twin = type(self)(changes.pop("chain", self.chain), **{**self.settings(), **changes})
        shared = ("chain", "sensitive", "grades", "discount")
        same = all(getattr(twin, each) == getattr(self, each) for each in shared)
        if same and "_sensitivity" in vars(self):
            vars(twin)["_sensitivity"] = self._sensitivity
        return twin

    @property
    def contexts(self) -> tuple[str, ...]:
        """The names of the contexts."""
        return self.chain.contexts

    @cached_property
    def stages(self) -> tuple[Stage, ...]:
        """The stage that is played in each context."""
        return tuple(self._own_stages.get(name, [self.stage])[0] for name in self.contexts)

    @cached_property
    def stage_groups(self) -> list[tuple[Stage, Integers]]:
        """Each distinct stage, with the contexts in which it is played."""
        if not self._own_stages:
            return [(self.stage, np.arange(len(self.chain)))]
        groups: dict[Hashable, list[int]] = {}
        for context, stage in enumerate(self.stages):
            groups.setdefault(stage.key, []).append(context)
        return [(self.stages[each[0]], np.array(each)) for each in groups.values()]

    @property
    def extensions(self) -> set[str]:
        """The settings beyond the paper's game that any context's stage uses."""
        return {name for stage, _ in self.stage_groups for name in stage.extensions}

    @property
    def online(self) -> bool:
        """Whether the user sees each attack, so that a state includes whether it succeeded."""
        return self.stage.adversary == "online"

    @property
    def breach_states(self) -> tuple[bool | None, ...]:
        """What `breached` is in each column of an array over states."""
        return (False, True) if self.online else (None,)

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of an array over states: contexts, and then `breach_states`."""
        return len(self.chain), len(self.breach_states)

    @property
    def sensitivity(self) -> Floats:
        """Equation [8], for each context."""
        return self._sensitivity[0]

    @property
    def omega(self) -> float:
        """The exchange rate as given, or [7]: the mean of σ(1) − σ(0) over the mean of Sens."""
        return self._losses[0]

    @property
    def loss(self) -> Floats:
        """ℓ(c) = ω·Sens(c): what a leak in each context costs, in units of quality."""
        return self._losses[1]

    @cached_property
    def leak_prices(self) -> Floats:
        """ℓ(c)·(1 + ρ·r) over states: the price of a leak to a user who ignores the future."""
        return frozen(np.outer(self.loss, [1.0, 1.0 + self.escalation][: self.shape[1]]))

    @cached_property
    def breach_charges(self) -> Floats:
        """λ·ℓ(c)·r over states: what the last breach costs now, whatever is released."""
        return frozen(np.outer(self.loss, [0.0, self.carryover][: self.shape[1]]))

    @cached_property
    def states(self) -> tuple[tuple[str, bool | None], ...]:  # type: ignore[override]
        """The pairs (context, breached), in the order of a flattened array over states."""
        return tuple(product(self.contexts, self.breach_states))

    @cached_property
    def dynamics(self) -> Dynamics:  # type: ignore[override]
        """Each state's stage, and how the states are linked."""
        return ContextDynamics(self)

    @cached_property
    def initial(self) -> Floats:
        """Play begins unbreached, in a context drawn from the prior."""
        return frozen(np.outer(self.chain.prior, np.eye(1, self.shape[1])).ravel())

    def index(self, state: Any) -> int:
        """The position in `states` of a pair (context, breached), or of a context, unbreached."""
        if not isinstance(state, tuple):
            state = state, self.breach_states[0]
        if len(state) != 2 or state[1] not in self.breach_states:
            pairs = " or ".join(f"(context, {each})" for each in self.breach_states)
            raise InputError(f"A state of this game is a context, or {pairs}, not {state!r:.60}.")
        return self.chain.index(state[0]) * self.shape[1] + self.breach_states.index(state[1])

    @property
    def row_names(self) -> tuple[str, ...]:
        """The contexts."""
        return self.contexts

    def indices(self, key: Any) -> range:
        """A context alone stands for all of its states. An offline game has no breached one."""
        context, breached = key if isinstance(key, tuple) else (key, None)
        first = self.chain.index(context) * self.shape[1]
        own = range(first, first + self.shape[1])
        return own if breached is None else own[1:] if breached else own[:1]

    def arguments(self, index: int) -> tuple[str, bool | None]:
        """The context, and whether it is breached."""
        return self.states[index]

    def key_of(self, row: Mapping[Any, Any], label: Any) -> Any:
        """A context, or with a column for it the pair (context, breached)."""
        context, breached = row.get("context", super().key_of(row, label)), row.get("breached")
        return (context, breached) if breached in (True, False) else context

    def with_mixing(self) -> Self:
        """Mixing means nothing against an offline adversary."""
        return self.replace(mixed=True) if self.online else self

    def where(self, index: int, step: int | None = None) -> str:
        """A state's name, for messages."""
        context, breached = self.states[index]
        suffix = {False: ", not breached", True: ", breached", None: ""}[breached]
        return f"context {context!r}{suffix}"

    def prices(self, values: Floats) -> Floats:
        """The price of a leak in each state, when the future is worth `values`."""
        return self.dynamics.prices(self.worth(values.ravel())).reshape(self.shape)

    @cached_property
    def _sensitivity(self) -> tuple[Floats, float]:
        columns = np.array([self.chain.index(name) for name in self.sensitive], dtype=np.intp)
        return sensitivity(self.chain, columns, np.array(self.grades), self.discount)

    @cached_property
    def _losses(self) -> tuple[float, Floats, float]:
        """ω, ℓ, and a bound on the error in any ℓ(c), which comes from the error in Sens."""
        (sens, error), omega, prior = self._sensitivity, self.given_omega, self.chain.prior
        if sens.max() < (negligible := NEGLIGIBLE_SENSITIVITY * max(self.grades, default=1.0)):
            warn(NOTHING_CAN_LEAK)
            sens, error, omega = np.zeros_like(sens), negligible + error, omega or 0.0
        elif omega is None:
            if (mean := float(prior @ sens)) < negligible:
                raise InputError(
                    "The exchange rate is undefined: every context that could leak has a prior "
                    "of 0, as a transient one does. Give omega (--omega), or a prior that reaches "
                    "them."
                )
            spans = [each.quality.at(1.0) - each.quality.at(0.0) for each, _ in self.stage_groups]
            shares = [prior[contexts].sum() for _, contexts in self.stage_groups]
            omega = float(np.average(spans, weights=shares) if shares[1:] else spans[0]) / mean
            return omega, frozen(omega * sens), omega * error * (1 + float(sens.max()) / mean)
        return omega, frozen(omega * sens), omega * error


class ContextDynamics(Dynamics):
    """The one price is that of the leak, and all contexts with the same stage share it."""

    least_price = 0.0  # No one attacks at a price of 0 or less.
    scale = 1.0  # The quality runs from 0 to 1.

    def __init__(self, game: Game) -> None:
        self._game, self._columns = game, game.shape[1]
        self.starts = np.arange(len(game.chain) * self._columns + 1)
        self._groups = np.empty(game.shape, np.intp)
        for group, (_, contexts) in enumerate(game.stage_groups):
            self._groups[contexts] = group

    @property
    def reward_error(self) -> float:  # type: ignore[override]
        game = self._game
        return game._losses[2] * (1 + game.escalation + game.carryover) + 32 * float_info.epsilon

    def stage(self, state: int) -> Stage:
        return self._game.stage_groups[self._groups.item(state)][0]

    def prices(self, worth: Floats) -> Floats:
        drop = worth[:: self._columns] - worth[self._columns - 1 :: self._columns]
        return np.ravel(self._game.leak_prices + (self._game.chain.matrix @ drop)[:, None])

    def constants(self, worth: Floats) -> Floats:
        future = self._game.chain.matrix @ worth[:: self._columns]
        return np.ravel(future[:, None] - self._game.breach_charges)

    def same_attacks(self, worth: Floats, other: Floats) -> bool:
        """Without fees, only the sign of a price decides the attack."""
        alike = (self.prices(worth) > 0) == (self.prices(other) > 0)
        return "attack_fees" not in self._game.extensions and bool(alike.all())

    def outcomes(self, profile: Profile) -> Outcomes:
        game, (entries, chances, points) = self._game, profile.each_draw()
        states, releases = profile.states[entries], np.asarray(points)
        attacks, groups = np.asarray(profile.attacks)[entries], self._groups.ravel()[states]
        gross, leaks = np.empty((2, len(states)))
        for group, (stage, _) in enumerate(game.stage_groups):
            x, y = releases[own := groups == group], attacks[own]
            leaks[own] = (x * y) @ stage.exposures
            gross[own] = stage.quality.values(x @ stage.weights)
            gross[own] -= 0 if stage.release_costs is None else x @ stage.release_costs
            gross[own] += 0 if stage.attack_fees is None else y @ stage.attack_fees
        costs = game.leak_prices.ravel()[states] * leaks + game.breach_charges.ravel()[states]
        return Outcomes(entries, chances, gross - costs, self._moves(states, leaks))

    def _moves(self, states: Integers, leaks: Floats) -> Matrix:
        """From the context c, the chance of (d, breached) is P[c, d]·leak."""
        rows = self._game.chain.matrix[states // self._columns]
        if not self._game.online:
            return rows
        breach = np.column_stack([1 - leaks, leaks])
        if isinstance(rows, np.ndarray):
            return (rows[:, :, None] * breach[:, None, :]).reshape(len(states), -1)
        chances = rows.data[:, None] * np.repeat(breach, np.diff(rows.indptr), axis=0)
        parts = chances.ravel(), np.add.outer(2 * rows.indices, [0, 1]).ravel(), 2 * rows.indptr
        return type(rows)(parts, shape=(len(states), len(self)))
