"""The context game over time.

Online, the state is (c, r): the context, and whether the last attack succeeded, which it does with
probability `leak`. With the loss ℓ(c) = ω·Sens(c), carryover λ and escalation ρ:

    reward(c, r) = σ(g) − ℓ(c)·(1 + ρ·r)·leak − λ·ℓ(c)·r
    price(c, r)  = ℓ(c)·(1 + ρ·r) + γ·Σ_d P[c, d]·(V(d, 0) − V(d, 1))
    V(c, r)      = stage value at price(c, r) − λ·ℓ(c)·r + γ·Σ_d P[c, d]·V(d, 0)

Offline, the state is the context alone and the price is ℓ(c). Arrays over states have the shape
(contexts, 2) online and (contexts, 1) offline.
"""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from privgame.models.checks import Floats, frozen, number
from privgame.models.context.chain import Chain
from privgame.models.context.sensitivity import sensitivity
from privgame.models.context.stage import PerSensor, Stage
from privgame.models.display import Displayed
from privgame.models.errors import NOTHING_CAN_LEAK, InputError, PrivgameWarning, nearest

NEGLIGIBLE_SENSITIVITY = 1e-12
_LARGEST_FACTOR = 1e12


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Game(Displayed):
    """A chain, its sensitive contexts, and the stage game that is played in every context.

    `omega` is the exchange rate between privacy and quality; by default it is the paper's [7].
    Any other keyword is one of `Stage`'s, apart from the price, which the game sets.
    """

    chain: Chain
    sensitive: tuple[str, ...]
    stage: Stage
    discount: float
    carryover: float
    escalation: float
    given_omega: float | None

    def __init__(
        self,
        chain: Chain,
        sensitive: Iterable[object] | str,
        weights: PerSensor = (1, 1, 1),
        power: float | str | None = 2,
        *,
        discount: float = 0.8,
        omega: float | None = None,
        carryover: float = 0.0,
        escalation: float = 0.0,
        **stage: Any,
    ) -> None:
        if not isinstance(chain, Chain):
            raise InputError(f"A game needs a privgame.Chain, not {type(chain).__name__}.")
        for unknown in sorted(stage.keys() - set(STAGE_KEYWORDS)):
            raise InputError(f"A game has no setting {unknown!r}.{nearest(unknown, KEYWORDS)}")
        if number("discount", discount, 0, 1) == 1:
            raise InputError("discount must be below 1, or the values are not finite.")
        named = [sensitive] if isinstance(sensitive, str) else sensitive
        vars(self).update(
            chain=chain,
            sensitive=tuple(chain.contexts[each] for each in sorted({*map(chain.index, named)})),
            stage=Stage(weights, power, **stage),
            discount=float(discount),
            carryover=number("carryover", carryover, 0, _LARGEST_FACTOR),
            escalation=number("escalation", escalation, 0, _LARGEST_FACTOR),
            given_omega=None if omega is None else number("omega", omega, 0, _LARGEST_FACTOR),
        )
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
        return {
            "sensitive": list(self.sensitive),
            **stage,
            "discount": self.discount,
            "omega": self.given_omega,
            "carryover": self.carryover,
            "escalation": self.escalation,
        }

    def replace(self, **changes: Any) -> Self:
        twin = type(self)(changes.pop("chain", self.chain), **{**self.settings(), **changes})
        same = (twin.chain, twin.sensitive, twin.discount) == (
            self.chain,
            self.sensitive,
            self.discount,
        )
        if same and "_sensitivity" in vars(self):
            vars(twin)["_sensitivity"] = self._sensitivity
        return twin

    @property
    def contexts(self) -> tuple[str, ...]:
        return self.chain.contexts

    @cached_property
    def stages(self) -> tuple[Stage, ...]:
        """The stage that is played in each context."""
        return (self.stage,) * len(self.chain)

    @property
    def online(self) -> bool:
        return self.stage.adversary == "online"

    @property
    def breach_states(self) -> tuple[bool | None, ...]:
        """What `breached` is in each column of an array over states."""
        return (False, True) if self.online else (None,)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.chain), len(self.breach_states)

    @property
    def sensitivity(self) -> Floats:
        """Equation [8], for each context."""
        return self._sensitivity[0]

    @cached_property
    def omega(self) -> float:
        """The exchange rate as given, or [7]: ω = (σ(1) − σ(0)) / Σ_c prior[c]·Sens(c)."""
        if self.sensitivity.max() < NEGLIGIBLE_SENSITIVITY:
            warnings.warn(NOTHING_CAN_LEAK, PrivgameWarning, stacklevel=3)
            return self.given_omega or 0.0
        if self.given_omega is not None:
            return self.given_omega
        if self._mean_sensitivity < NEGLIGIBLE_SENSITIVITY:
            raise InputError(
                "The exchange rate is undefined: every context that could leak has a prior of 0, "
                "as a transient one does. Give omega (--omega), or a prior that reaches them."
            )
        return (self.stage.quality.at(1.0) - self.stage.quality.at(0.0)) / self._mean_sensitivity

    @cached_property
    def loss(self) -> Floats:
        """ℓ(c) = ω·Sens(c): what a leak in each context costs, in units of quality."""
        leaks = self.sensitivity.max() >= NEGLIGIBLE_SENSITIVITY
        return frozen(self.omega * self.sensitivity * leaks)

    @cached_property
    def loss_error(self) -> float:
        """A bound on the error in any ℓ(c), which comes from the error in Sens."""
        error = self._sensitivity[1]
        if self.sensitivity.max() < NEGLIGIBLE_SENSITIVITY:
            return self.omega * (NEGLIGIBLE_SENSITIVITY + error)
        through_omega = (
            self.sensitivity.max() / self._mean_sensitivity if self.given_omega is None else 0
        )
        return float(self.omega * error * (1 + through_omega))

    @cached_property
    def leak_prices(self) -> Floats:
        """ℓ(c)·(1 + ρ·r) over states: the price of a leak to a user who ignores the future."""
        return frozen(np.outer(self.loss, [1.0, 1.0 + self.escalation][: self.shape[1]]))

    @cached_property
    def breach_charges(self) -> Floats:
        """λ·ℓ(c)·r over states: what the last breach costs now, whatever is released."""
        return frozen(np.outer(self.loss, [0.0, self.carryover][: self.shape[1]]))

    leak_costs = property(lambda self: self.leak_prices, doc="An older name of `leak_prices`.")
    breach_costs = property(lambda self: self.breach_charges, doc="And of `breach_charges`.")

    def prices(self, values: Floats) -> Floats:
        """The price of a leak in each state, when the future is worth `values`."""
        drop = self.chain.matrix @ (values[:, 0] - values[:, -1])
        return np.asarray(self.leak_prices + self.discount * drop[:, None])

    def continuation(self, values: Floats) -> Floats:
        """What each state is worth besides its stage value, when the future is worth `values`."""
        future = self.chain.matrix @ values[:, 0]
        return np.asarray(self.discount * future[:, None] - self.breach_charges)

    def state_name(self, context: int, column: int) -> str:
        suffix = {False: ", not breached", True: ", breached", None: ""}[self.breach_states[column]]
        return f"context {self.contexts[context]!r}{suffix}"

    @cached_property
    def _sensitivity(self) -> tuple[Floats, float]:
        columns = np.array([self.chain.index(name) for name in self.sensitive], dtype=np.intp)
        values, error = sensitivity(self.chain, columns, self.discount)
        return frozen(values), error

    @property
    def _mean_sensitivity(self) -> float:
        return float(self.chain.prior @ self.sensitivity)


STAGE_KEYWORDS = (
    *("weights", "sensors", "power", "steepness", "threshold", "adversary", "mixed"),
    *("attack_costs", "at_least", "at_most", "levels", "min_accuracy", "max_leak"),
    *("constraints", "quality"),
)
KEYWORDS = (*STAGE_KEYWORDS, "sensitive", "discount", "omega", "carryover", "escalation")
