"""The stages that `verify` draws: aimed at where formulas break, and also drawn at random."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.settings import OF_STAGE, Kind
from privgame.models.context.stage import Stage
from privgame.models.errors import InfeasibleError, InputError
from privgame.models.limits import MAX_SENSORS
from privgame.solvers.shared import per_stage
from privgame.solvers.stage.feasibility import feasible_point
from privgame.solvers.stage.leak_curve import LeakCurve
from privgame.validation.checks.ranges import Span, digits_in, span, spread, within
from privgame.validation.checks.reference import least_leak, traced_once

_PER_SENSOR = tuple(each.name for each in OF_STAGE if each.kind is Kind.PER_SENSOR)
_MOST_TRACED_SENSORS = 100
_MOST_SWITCHES = 4
# Round games come first, so that the first counterexample is already one to check by hand.
_ROUND_WEIGHTS = (
    (0.5, 0.3, 0.2),
    (1.0,),
    (0.6, 0.4),
    (0.2, 0.5, 0.3),
    (0.6, 0.2, 0.2),
    (0.25, 0.25, 0.25, 0.25),
    (0.5, *[0.05] * 10),
)
# The weights and the power of the stages on which the price is swept.
_SWEPT = (((0.5, 0.3, 0.2), 2), ((0.5, 0.3, 0.2), 1), ((0.6, 0.4), 1.5))


@dataclass(frozen=True)
class StageRanges:
    """Where a formula is claimed to hold. None leaves a setting free; `fixed` goes to `Stage`."""

    sensors: Span | None = None
    power: Span | None = None
    price: Span | None = None
    steepness: Span | None = None
    threshold: Span | None = None
    whole_power: bool = False
    fixed: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        sensors: object = None,
        power: object = None,
        price: object = None,
        steepness: object = None,
        threshold: object = None,
        whole_power: bool = False,
        **fixed: Any,
    ) -> "StageRanges":
        counts = span("sensors", sensors, 1, MAX_SENSORS)
        if counts and any(each != int(each) for each in counts):
            raise InputError(f"sensors must be whole numbers, not {sensors!r}.")
        for name in _PER_SENSOR:
            if fixed.get(name) is not None and not isinstance(fixed[name], Mapping):
                count = len(fixed[name])
                if counts and not counts[0] <= count <= counts[1]:
                    raise InputError(f"{name} has {count} entries, which sensors does not allow.")
                counts = (count, count)
        if isinstance(named := fixed.get("weights"), Mapping):
            counts = (len(named), len(named))
        powers = (math.inf, math.inf) if power == "unlimited" else span("power", power, 0, math.inf)
        return cls(
            counts,
            powers,
            span("price", price),
            span("steepness", steepness, 1e-9, math.inf),
            span("threshold", threshold, 0, 1),
            whole_power,
            fixed,
        )

    def stage(
        self, weights: Floats | Sequence[float], power: float, steepness: float, threshold: float
    ) -> Stage | None:
        """The nearest stage inside the space, or None if there is none with these weights."""
        weights = self.fixed.get("weights", weights)
        if self.sensors and not self.sensors[0] <= len(weights) <= self.sensors[1]:
            return None
        power = within(power, self.power)
        if self.whole_power and power != math.inf:
            power = (
                math.ceil(power)
                if within(math.ceil(power), self.power) == math.ceil(power)
                else math.floor(power)
            )
            if within(power, self.power) != power:
                return None
        # A stage caps its power at the number of sensors, which may take it out of the range.
        if (
            self.power
            and len(weights) < self.power[0] < math.inf
            and (not self.sensors or self.sensors[1] >= self.power[0])
        ):
            return None
        shape = {
            "steepness": within(steepness, self.steepness),
            "threshold": within(threshold, self.threshold),
        }
        try:
            stage = Stage(**{**self.fixed, "weights": weights, "power": power, **shape})
            feasible_point(stage)
        except InfeasibleError:
            return None
        return stage

    def shapes(self, random: np.random.Generator) -> Iterator[tuple[str, Stage | None]]:
        """Stages without a price, each with the name of its family. The stream has no end."""
        for power, weights in itertools.product((2, 1, 1.5), _ROUND_WEIGHTS):
            yield "round numbers", self.stage(weights, power, 10, 0.7)
        for family, draw in itertools.cycle(_FAMILIES.items()):
            many = family in ("many sensors", "optima below the threshold")
            least, most = self.sensors or ((6, 40) if many else (1, 8))
            count = int(random.integers(int(least), int(most) + 1))
            if family == "many sensors" and self.sensors is None and random.random() < 0.1:
                count = int(random.integers(100, 200))
            power = float(random.integers(1, count + 1))
            if family == "optima below the threshold":
                power = float(random.choice([0.5, 1, 1, 2]))
            elif family == "fractional power" or random.random() < 0.15:
                power = float(random.uniform(0, min(count, random.choice([1, 3, count]))))
            elif random.random() < 0.03:
                power = 0.0
            if self.power and not self.power[0] <= power <= self.power[1] < math.inf:
                power = (
                    self.power[0]
                    if self.power[1] == math.inf
                    else float(random.uniform(*self.power))
                )
            steepness, threshold = 10.0, 0.7
            if family == "other curves" or random.random() < 0.4:
                steepness = math.exp(random.uniform(*np.log(self.steepness or (0.3, 500))))
                low, high = self.threshold or (0, 1)
                threshold = float(random.choice([low, high, *random.uniform(low, high, 10)]))
            yield family, self.stage(draw(random, count), power, steepness, threshold)

    def prices(self, stage: Stage, random: np.random.Generator) -> list[float]:
        """Both sides of the switching prices, the stretches between them, and a few at random."""
        if self.price and self.price[0] == self.price[1]:
            return [self.price[0]]
        switches = switching_prices(stage)
        low, high = self.price or (0.0, math.inf)
        inside = switches[(switches >= low) & (switches <= high)]
        # The last switches are where the release drops to the knots below the threshold, and to 0.
        picked = np.append(random.permutation(inside[:-2])[: _MOST_SWITCHES - 2], inside[-2:])
        offsets = 10 ** random.uniform(-5.5, -2, len(picked))
        middles = np.sqrt(inside[:-1] * inside[1:])
        top = min(high, 1.5 * max(switches.max(initial=1.0), low))
        ends = (low, high if high < math.inf else 1000 * top)
        found = [
            *random.permutation(middles[:-2])[:2],
            *middles[-2:],
            *picked * (1 - offsets),
            *picked * (1 + offsets),
            *random.uniform(low, top, 2),
            ends[int(random.integers(2))],
        ]
        return [float(price) for price in found if low <= price <= high]

    def sweep(self, count: int, random: np.random.Generator) -> Iterator[Stage]:
        """A few round stages at `count` evenly spaced prices in all, to past their last switch."""
        least = int(self.sensors[0]) if self.sensors else 1
        shapes = (
            self.stage(weights, power, 10, 0.7) or self.stage(range(least, 0, -1), power, 10, 0.7)
            for weights, power in _SWEPT
        )
        stages = list({each.key: each for each in shapes if each and traced_once(each)}.values())
        low, high = self.price or (0.0, math.inf)
        if low == high or not stages:
            return
        tops = [1.2 * switching_prices(each).max(initial=1.0) for each in stages]
        widths = [(min(top, high) if top > low else min(2 * low + 1, high)) - low for top in tops]
        offset = random.random()
        for stage, width in zip(stages, widths, strict=True):
            own = round(count * width / sum(widths))
            for place in spread(own):
                yield stage.at_price(min(low + width * (place + offset) / own, high))


def switching_prices(stage: Stage) -> Floats:
    """From the least leak that the LPs trace, so that the search owes nothing to our closed form.

    Settings that this curve leaves out move the switches, and these are then only near them.
    """
    if len(stage.weights) > _MOST_TRACED_SENSORS:
        return np.geomspace(0.1, 3 * len(stage.weights) / max(stage.power, 0.1), 8)
    return _switches(stage)


@per_stage
def _switches(stage: Stage) -> Floats:
    curve = least_leak(stage)
    return LeakCurve(stage.quality, curve.accuracies, curve.costs).switching_prices()


def simpler_shapes(stage: Stage) -> Iterator[tuple[Floats, float, float, float]]:
    weights, power, theta, eta = stage.weights, stage.power, stage.steepness, stage.threshold
    count, order = len(weights), np.argsort(-weights, kind="stable")
    yield weights, power, 10, 0.7
    for kept in sorted({1, 2, 3, count // 2, count - 1} & set(range(1, count))):
        for power_then in dict.fromkeys((power, power % 1 + 1, 1.0)):
            yield weights[np.sort(order[:kept])], power_then, theta, eta
            # Keep the heaviest sensor's share, and spread the rest evenly.
            rest = np.full(kept - 1, (1 - weights.max()) / max(kept - 1, 1))
            yield np.append(weights.max(), rest), power_then, theta, eta
    for dropped in range(count if 1 < count <= 8 else 0):
        yield np.delete(weights, dropped), power, theta, eta
    for digits in range(7):
        rounded = np.maximum(weights.round(digits + 1), 10.0 ** -(digits + 1))
        rounded[order[0]] = round(1 - float(np.delete(rounded, order[0]).sum()), digits + 1)
        if rounded.min() > 0:
            yield rounded, power, theta, eta
        yield weights, round(power, digits), theta, eta
        yield weights, power, float(f"{theta:.{digits + 1}g}"), eta
        yield weights, power, theta, round(eta, digits + 1)
    yield from ((weights, 1, theta, eta), (weights, power, 10, eta), (weights, power, theta, 0.7))


def complexity(stage: Stage) -> tuple[int, int, int]:
    """Few sensors first, then the paper's curve, then short numbers."""
    numbers = (*stage.weights.tolist(), stage.power, stage.steepness, stage.threshold)
    unusual = (stage.steepness != 10) + (stage.threshold != 0.7)
    return len(stage.weights), unusual, digits_in(*numbers)


def _even(random: np.random.Generator, count: int) -> Floats:
    return random.dirichlet(np.ones(count))


def _tied(random: np.random.Generator, count: int) -> Floats:
    return random.integers(1, random.integers(2, 5), count).astype(np.float64)


def _one_heavy(random: np.random.Generator, count: int) -> Floats:
    """Many light sensors give cheap accuracy up to a knot that lies below the threshold."""
    light = random.uniform(1, random.choice([1, 1.5]), count - 1)
    heavy = random.uniform(0.3, 0.7)
    return random.permutation(np.append(heavy, light * (1 - heavy) / (light.sum() or 1)))


def _uneven(random: np.random.Generator, count: int) -> Floats:
    return np.asarray(10 ** random.uniform(-random.choice([2, 6]), 0, count))


_FAMILIES: dict[str, Callable[[np.random.Generator, int], Floats]] = {
    "random weights": _even,
    "tied weights": _tied,
    "optima below the threshold": _one_heavy,
    "fractional power": _even,
    "other curves": _even,
    "very uneven weights": _uneven,
    "many sensors": _even,
}
