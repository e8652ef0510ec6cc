"""The stage game, equation [20].

K sensors have weights κ that sum to 1. The user picks a release x ∈ [0,1]^K, and the adversary an
attack y ∈ [0,1]^K with Σ w·y ≤ L, where the costs w are 1 in the paper. With the signal z = κ∘x:

    accuracy g = Σz        leak = y·z        payoff = σ(g) − C·leak

Beyond the paper, with release costs e, leak weights λ and attack fees f:

    leak = Σ λ_i·x_i·y_i        payoff = σ(g) − e·x − C·leak + f·y
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from privgame.models.checks import Floats, frozen, labels, number, positive, refuse_overrides
from privgame.models.context import restrictions
from privgame.models.context.restrictions import Constraint, OwnRows, hashable, numbered
from privgame.models.context.settings import FURTHER, STAGE_KEYWORDS
from privgame.models.errors import InputError
from privgame.models.interception import Intercepted
from privgame.models.maxmin import knapsack
from privgame.models.maxmin.polytope import FEASIBILITY
from privgame.models.maxmin.results import Draw, Mixture, mean_release
from privgame.models.maxmin.scaling import PayoffSize
from privgame.models.maxmin.stage import BaseStage, StageResult, checked_mixed
from privgame.models.maxmin.terms.function import SCurve
from privgame.models.maxmin.terms.sigmoid import Sigmoid
from privgame.models.wording import nearest

PerSensor = ArrayLike | Mapping[str, float]
_sigmoid = lru_cache(maxsize=16)(Sigmoid)  # A loop over prices asks for the same one again.


class Outcome(NamedTuple):
    """What a play and an attack come to. `gross` is all of the payoff but the price of the leak."""

    gross: float
    leak: float

    def payoff(self, price: float) -> float:
        return self.gross - price * self.leak


class Stage(Intercepted, BaseStage):
    """One round of the context game, at one price of a leak. It cannot be changed once made.

    `weights` is a list, or a table by sensor name, and is scaled to sum to 1. `power` is a number
    or "unlimited". The `further` keywords go beyond the paper's game. They are the attributes from
    `attack_costs` to `quality`, and each that has an entry for every sensor may be a table by name.
    """

    weights: Floats
    """κ: how much each sensor tells about the context."""
    sensors: tuple[str, ...]
    """The sensors' names."""
    power: float
    """L: how many sensors can be attacked at once. If unlimited, it is what all of them take."""
    price: float
    """C: what a leak costs, in units of quality."""
    steepness: float
    """θ: of the sigmoid that turns accuracy into quality."""
    threshold: float
    """η: the accuracy at that sigmoid's midpoint."""
    adversary: str
    """Whether the user sees each attack's result, "online", or does not, "offline"."""
    attack_costs: Floats | None = None
    """The power that each sensor takes to attack."""
    at_least: Floats | None = None
    """Each sensor's least release."""
    at_most: Floats | None = None
    """Each sensor's greatest release."""
    levels: tuple[Floats | None, ...] | None = None
    """The releases that each sensor allows, with None for any."""
    min_accuracy: float | None = None
    """A floor on the accuracy."""
    max_leak: float | None = None
    """A cap on the worst-case leak."""
    release_costs: Floats | None = None
    """What full release of each sensor costs, in units of quality."""
    leak_weights: Floats | None = None
    """What each sensor gives away, if that is not its weight."""
    attack_fees: Floats | None = None
    """What attacking each sensor costs the adversary, in units of quality."""
    constraints: tuple[Constraint | OwnRows, ...] = ()
    """Further rows on the release."""
    quality: SCurve
    """σ: the sigmoid, or a `Curve` in its place."""
    size = PayoffSize(1.0, 1.0)
    action_name = "release"
    _asked_power: float | str

    def __init__(
        self,
        weights: PerSensor = (1, 1, 1),
        power: float | str | None = 2,
        price: float = 1.0,
        steepness: float = 10.0,
        threshold: float = 0.7,
        *,
        sensors: Iterable[str] | None = None,
        adversary: str = "online",
        mixed: bool = False,
        **further: Any,
    ) -> None:
        for unknown in (each for each in further if each not in STAGE_KEYWORDS):
            hint = nearest(unknown, STAGE_KEYWORDS)
            raise InputError(f"A stage has no setting {unknown!r}.{hint}")
        mixed = checked_mixed(mixed)
        if further or mixed:
            further.update(mixed=mixed or None, constraints=further.get("constraints") or None)
        if named := restrictions.by_name(weights):
            sensors, weights = list(named), list(named.values())
        scaled = restrictions.scaled_weights(weights)
        count = len(scaled)
        names = numbered(count) if sensors is None else labels("sensors", sensors, count)
        if adversary not in ("online", "offline"):
            raise InputError(f"adversary must be 'online' or 'offline', not {adversary!r}.")
        if mixed and adversary == "offline":
            raise InputError(
                "mixed means nothing against an offline adversary, who sees all later."
            )

        extra: dict[str, Any] = {
            each.name: restrictions.checked(each, further[each.name], names, scaled)
            for each in (FURTHER if further else ())
            if further.get(each.name) is not None
        }
        full_power = float(extra["attack_costs"].sum() if "attack_costs" in extra else count)
        unlimited = power is None or power in ("unlimited", math.inf)
        asked = math.inf if unlimited else number("power", power, 0)
        power = min(asked, full_power)
        sigmoid = _sigmoid(positive("steepness", steepness), number("threshold", threshold, 0, 1))
        shape = (scaled.tobytes(), power, sigmoid.steepness, sigmoid.inflection, adversary, mixed)
        vars(self).update(
            {"quality": sigmoid, **extra},
            weights=scaled,
            sensors=names,
            power=power,
            _asked_power="unlimited" if unlimited else asked,
            price=number("price", price),
            steepness=sigmoid.steepness,
            threshold=sigmoid.inflection,
            adversary=adversary,
            mixed=mixed,
            extensions=tuple(extra),
            key=(shape, None if sensors is None else names, hashable(extra) if extra else None),
        )
        if extra:
            self._check_limits()
            if not all(isinstance(each, OwnRows) for each in self.constraints):
                vars(self)["reading"] = object()  # What the function refers to may have changed.

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"A stage cannot be changed; use stage.replace({name}=...).")

    def __repr__(self) -> str:
        settings = self.settings()
        if len(self.weights) > 20:
            settings = {**settings, "weights": self.weights, "sensors": "..."}
        return f"Stage({', '.join(f'{name}={value!r}' for name, value in settings.items())})"

    def settings(self) -> dict[str, Any]:
        """The keywords that make this stage, as plain data where they hold no code."""
        settings: dict[str, Any] = {"weights": self.weights.tolist()}
        if self.sensors != numbered(len(self.weights)):
            settings["sensors"] = list(self.sensors)
        # As asked, and not as capped: with more sensors, an unlimited adversary stays unlimited.
        settings["power"] = self._asked_power
        for name in ("price", "steepness", "threshold", *self.extensions):
            settings[name] = restrictions.plain(getattr(self, name))
        if self.adversary == "offline":
            settings["adversary"] = self.adversary
        return settings

    def replace(self, **changes: Any) -> Self:
        """A copy with other settings."""
        return type(self)(**{**self.settings(), **changes})

    def at_price(self, price: float) -> Self:
        """The same as `replace(price=price)`, without checking the rest again."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), price=number("price", price))
        return twin

    def refuse_unseen_changes(self) -> None:
        refuse_overrides(self, Stage)
        self.quality.refuse_unseen_changes()

    def at_prices(self, prices: Sequence[float]) -> Self:
        return self.at_price(*prices)

    @property
    def prices(self) -> tuple[float, ...]:  # type: ignore[override]
        """The one price."""
        return (self.price,)

    @property
    def names(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        x, y = (tuple(f"{letter}[{sensor}]" for sensor in self.sensors) for letter in "xy")
        return x, y

    @property
    def result_type(self) -> type["ContextResult"]:
        return ContextResult

    @cached_property
    def costs(self) -> Floats:
        """The power that each sensor takes to attack, which in the paper is 1."""
        given = self.attack_costs
        return frozen(np.ones_like(self.weights)) if given is None else given

    @property
    def unlimited(self) -> bool:
        """Whether the adversary can attack every sensor at once."""
        return bool(self.power >= self.costs.sum())

    @property
    def self_contained(self) -> bool:
        """Whether plain data describes this game, with none of the user's code."""
        as_data = all(isinstance(each, OwnRows) for each in self.constraints)
        return as_data and "quality" not in self.extensions

    @property
    def choices(self) -> dict[int, Floats]:
        """The levels that each discrete sensor may take within its limits, by position."""
        return self._limits[1]

    @property
    def box(self) -> tuple[Floats, Floats]:
        """The least and the most that each sensor may release."""
        return self._limits[0]

    @property
    def exposures(self) -> Floats:
        """λ: what each sensor gives away when it is released and attacked in full."""
        return self.weights if self.leak_weights is None else self.leak_weights

    def accuracy(self, release: ArrayLike) -> float:
        """g: how well an app recognises the context from this release."""
        return float(self.weights @ np.asarray(release, dtype=np.float64))

    def best_attack(self, release: ArrayLike) -> Floats:
        """The attack that costs the user most, with ties shared equally.

        Without fees it is the one that takes the most, whatever the price.
        """
        exposed = self.exposures * np.asarray(release, dtype=np.float64)
        if self.attack_fees is None:
            return knapsack.fill(exposed, self.attack_costs, self.power)
        gains = np.maximum(self.price * exposed - self.attack_fees, 0.0)
        return knapsack.fill(gains, self.attack_costs, self.power) * (gains > 0)

    def leak_against(self, release: Floats, attack: Floats) -> float:
        """The chance that this attack on this release succeeds."""
        return float(self.exposures @ (release * attack))

    def leak(self, release: ArrayLike) -> float:
        """The chance that the best attack on this release succeeds."""
        values = np.asarray(release, dtype=np.float64)
        return self.leak_against(values, self.best_attack(values))

    def most_leak(self, release: Floats) -> float:
        """The most that any attack takes, whatever its fees. This is what restrictions cap."""
        attack = knapsack.fill(self.exposures * release, self.attack_costs, self.power)
        return self.leak_against(release, attack)

    def outcome(self, draws: Mixture, attack: Floats) -> Outcome:
        """What a mixture of releases comes to against one attack."""
        gross, release = 0.0, mean_release(draws)
        for chance, drawn in draws:
            gross += chance * self.quality.at(self.accuracy(drawn))
        if self.release_costs is not None:
            gross -= float(self.release_costs @ release)
        if self.attack_fees is not None:
            gross += float(self.attack_fees @ attack)
        return Outcome(gross, self.leak_against(release, attack))

    def answer_to(self, release: Floats) -> Floats:
        """The attack that is made: an adversary who faces a price of 0 or less makes none."""
        return self.best_attack(release) if self.price > 0 else np.zeros(len(release))

    def payoff(self, release: ArrayLike) -> float:
        """The worst-case payoff."""
        values = np.asarray(release, dtype=np.float64)
        return self.outcome((Draw(1.0, values),), self.answer_to(values)).payoff(self.price)

    def violation(self, release: ArrayLike) -> str | None:
        """The first restriction that a release breaks, apart from the user's own constraints."""
        try:
            release = np.asarray(release, dtype=np.float64)
        except (TypeError, ValueError):
            return f"it is not a list of numbers: {release!r:.60}"
        if release.shape != self.weights.shape:
            return f"it has the shape {release.shape}, and there are {len(self.weights)} sensors"
        least, most = self.box
        inside = (release >= least - FEASIBILITY) & (release <= most + FEASIBILITY)
        if not inside.all():
            at = int(np.argmin(inside))
            given = "NaN" if np.isnan(release[at]) else f"{release[at]:.10g}"
            return f"{self.sensors[at]} is {given}, outside [{least[at]:g}, {most[at]:g}]"
        for sensor, levels in self.choices.items():
            if np.abs(levels - release[sensor]).min() > FEASIBILITY:
                name = self.sensors[sensor]
                return f"{name} is {release[sensor]:.10g}, not in the levels {levels.tolist()}"
        floor, cap = self.min_accuracy, self.max_leak
        if floor and (accuracy := self.accuracy(release)) < floor - FEASIBILITY:
            return f"its accuracy is {accuracy:.10g}, below min_accuracy {floor:g}"
        if cap is not None and (leak := self.most_leak(release)) > cap + FEASIBILITY:
            return f"its leak is {leak:.10g}, above max_leak {cap:g}"
        return None

    @cached_property
    def _limits(self) -> tuple[tuple[Floats, Floats], dict[int, Floats]]:
        return restrictions.limits(self.sensors, self.at_least, self.at_most, self.levels)

    def _check_limits(self) -> None:
        _, most = self.box
        if self.leak_weights is not None and (leak := self.most_leak(most)) > 1 + FEASIBILITY:
            raise InputError(
                f"With these leak_weights an attack could take {leak:.6g}, and a leak is a "
                "probability. Make them smaller, or lower the power."
            )


class ContextResult(StageResult):
    """The answer to a `Stage`, with the paper's words. For a mixture they are expectations."""

    stage: Stage
    """The stage that was solved."""

    @property
    def accuracy(self) -> float:
        """g: how well the app recognises the context."""
        return self.stage.accuracy(mean_release(self.draws))

    @property
    def leak(self) -> float:
        """The chance that `attack` succeeds."""
        return self.stage.leak_against(mean_release(self.draws), self.attack)

    @property
    def mixture(self) -> Mixture | None:
        """(probability, release) pairs, if the stage is mixed."""
        return self.draws if self.stage.mixed else None
