"""Where a formula of the paper's stage or game is claimed to hold, and the stages within that."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sized
from typing import Any

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.settings import OF_STAGE, STAGE_KEYWORDS, Kind
from privgame.models.context.stage import Stage
from privgame.models.errors import InfeasibleError, InputError
from privgame.models.limits import MAX_SENSORS
from privgame.models.wording import nearest
from privgame.solvers.stage.feasibility import feasible_point
from privgame.validation.checks.ranges import Span, digits_in, roundings, span, within

Random = np.random.Generator

ANY = (-math.inf, math.inf)
# The settings that take a range, each with the least and the most that it may reach.
OF_A_GAME = {
    "contexts": (2, 200),
    "discount": (0, 1),
    **dict.fromkeys(("omega", "carryover", "escalation"), (0, math.inf)),
}
_RANGES = {
    "sensors": (1, MAX_SENSORS),
    "power": (0, math.inf),
    "price": ANY,
    "steepness": (1e-9, math.inf),
    "threshold": (0, 1),
    **OF_A_GAME,
}
_PAPERS_CURVE = {"steepness": 10, "threshold": 0.7}
_MOST_EMPTY_DRAWS = 500
# Round games come first, so that the first counterexample is already one to check by hand.
_ROUND_WEIGHTS = (
    (0.5, 0.3, 0.2),
    (1.0,),
    (0.6, 0.4),
    (0.2, 0.5, 0.3),
    (0.6, 0.2, 0.2),
    (0.25,) * 4,
    (0.5, *[0.05] * 10),
)
_KINDS = (
    "random weights",
    "tied weights",
    "optima below the threshold",
    "fractional power",
    "other curves",
    "very uneven weights",
    "many sensors",
)


class Limits:
    """`spans` has the ranges that were given, and any other setting holds in every stage."""

    def __init__(self, whole_power: bool = False, **given: Any) -> None:
        known = (*STAGE_KEYWORDS, *_RANGES)
        for unknown in sorted(given.keys() - set(known)):
            raise InputError(f"verify has no setting {unknown!r}.{nearest(unknown, known)}")
        self._whole_power, self._fixed = whole_power, dict[str, Any]()
        self.spans: dict[str, Span] = {}
        for name, value in given.items():
            if name not in _RANGES:
                self._fixed[name] = value
            elif name == "power" and isinstance(value, str) and value == "unlimited":
                self.spans[name] = math.inf, math.inf
            else:
                self.spans[name] = span(name, value, *_RANGES[name])
        for name in ("sensors", "contexts"):
            if any(end % 1 for end in self.spans.get(name, ())):
                raise InputError(f"{name} must be whole numbers, not {given[name]!r}.")
        for name in (each.name for each in OF_STAGE if each.kind is Kind.PER_SENSOR):
            # A table by name may leave sensors out, unless it is the one that names them.
            if name in given and (name == "weights" or not isinstance(given[name], Mapping)):
                if not isinstance(entries := given[name], Sized) or not np.iterable(entries):
                    raise InputError(f"{name} needs an entry for each sensor, not {entries!r:.60}.")
                if not self.allows("sensors", count := len(entries)):
                    raise InputError(f"{name} has {count} entries, which sensors does not allow.")
                self.spans["sensors"] = count, count

    def clipped(self, name: str, value: float) -> float:
        return within(value, self.spans.get(name, ANY))

    def allows(self, name: str, value: float) -> bool:
        return self.clipped(name, value) == value

    def count(self, name: str, usual: Span, rare: tuple[int, int] | None, random: Random) -> int:
        """With no range given, one in ten is from the `rare` one."""
        least, most = self.spans.get(name, usual)
        count = random.integers(int(least), int(most) + 1)
        if rare and name not in self.spans and random.random() < 0.1:
            count = random.integers(*rare)
        return int(count)

    def nearest(
        self, weights: Any, power: float, steepness: float = 10, threshold: float = 0.7
    ) -> Stage | None:
        """The nearest feasible stage within the limits, if there is one with these weights."""
        weights, power = self._fixed.get("weights", weights), self.clipped("power", power)
        if self._whole_power and power < math.inf:
            power = math.ceil(power) if self.allows("power", math.ceil(power)) else int(power)
        if not (self.allows("sensors", len(weights)) and self.allows("power", power)):
            return None
        # A stage caps its power at the number of sensors, which may take it out of the range.
        least_power = self.clipped("power", 0)
        if (
            len(weights) < least_power < math.inf
            and self.clipped("sensors", math.inf) >= least_power
        ):
            return None
        try:
            stage = Stage(
                **self._fixed | {"weights": weights},
                power=power,
                steepness=self.clipped("steepness", steepness),
                threshold=self.clipped("threshold", threshold),
            )
            feasible_point(stage)
        except InfeasibleError:
            return None
        return stage

    def stages(
        self, random: Random, wanted: Callable[[Stage], list[Stage]]
    ) -> Iterator[tuple[str, Stage]]:
        """What is `wanted` of each stage that is drawn, with its kind, until that is nothing."""
        rounds = itertools.product((2, 1, 1.5), _ROUND_WEIGHTS)
        empty = 0
        for kind, stage in itertools.chain(
            (("round numbers", self.nearest(weights, power)) for power, weights in rounds),
            ((kind, self._drawn(kind, random)) for kind in itertools.cycle(_KINDS)),
        ):
            found = wanted(stage) if stage else []
            yield from ((kind, each) for each in found)
            empty = 0 if found else empty + 1
            if empty > _MOST_EMPTY_DRAWS:
                return

    def simpler(self, stage: Stage) -> Iterator[Stage]:
        """Stages within the limits that have less `complexity`, the boldest steps first."""
        own = {name: getattr(stage, name) for name in ("weights", "power", *_PAPERS_CURVE)}
        for change in _simplifications(stage):
            if (found := self.nearest(**own | change)) and complexity(found) < complexity(stage):
                yield found

    def _drawn(self, kind: str, random: Random) -> Stage | None:
        usual = (6, 40) if kind in ("many sensors", "optima below the threshold") else (1, 8)
        count = self.count("sensors", usual, (100, 200) if kind == "many sensors" else None, random)
        power = float(random.integers(1, count + 1))
        if kind == "optima below the threshold":
            power = random.choice([0.5, 1, 1, 2])
        elif kind == "fractional power" or random.random() < 0.15:
            power = random.uniform(0, min(count, random.choice([1, 3, count])))
        elif random.random() < 0.03:
            power = 0
        if not self.allows("power", power) and self.spans["power"][1] < math.inf:
            power = random.uniform(*self.spans["power"])

        curve = {}
        if kind == "other curves" or random.random() < 0.4:
            logarithms = np.log(self.spans.get("steepness", (0.3, 500)))
            curve["steepness"] = math.exp(random.uniform(*logarithms))
            curve["threshold"] = end_or_inside(self.spans.get("threshold", (0, 1)), 10, random)
        return self.nearest(_weights(kind, count, random), power, **curve)


def end_or_inside(ends: Span, odds: int, random: Random) -> float:
    """A uniform number is `odds` times as likely as each end of its range."""
    return float(random.choice([*ends, *random.uniform(*ends, odds)]))


def complexity(stage: Stage) -> tuple[int, int, int]:
    """Few sensors first, then the paper's curve, then short numbers."""
    unusual = sum(getattr(stage, name) != usual for name, usual in _PAPERS_CURVE.items())
    digits = digits_in(*stage.weights, stage.power, stage.steepness, stage.threshold)
    return len(stage.weights), unusual, digits


def rounded_rows(chances: Floats) -> Iterator[Floats]:
    """To more and more decimals. No chance becomes 0, and a row's largest keeps its sum at 1."""
    largest = np.arange(len(chances)), chances.argmax(axis=1)
    for digits in range(1, 8):
        rounded = np.maximum(chances.round(digits), 10.0**-digits) * (chances > 0)
        rounded[largest] = (rounded[largest] + 1 - rounded.sum(axis=1)).round(digits)
        if rounded[largest].min() > 0:
            yield rounded


def _weights(kind: str, count: int, random: Random) -> Floats:
    if kind == "tied weights":
        return random.integers(1, random.integers(2, 5), count).astype(float)
    if kind == "very uneven weights":
        return 10 ** random.uniform(-random.choice([2, 6]), 0, count)
    if kind == "optima below the threshold":
        # Many light sensors give cheap accuracy up to a knot that lies below the threshold.
        light = random.uniform(1, random.choice([1, 1.5]), count - 1)
        heavy = random.uniform(0.3, 0.7)
        return random.permutation(np.append(heavy, light * (1 - heavy) / light.sum()))
    return random.dirichlet(np.ones(count))


def _simplifications(stage: Stage) -> Iterator[dict[str, Any]]:
    weights, count = stage.weights, len(stage.weights)
    yield _PAPERS_CURVE
    for kept in sorted({1, 2, 3, count // 2, count - 1} - {0}):
        heaviest = weights[np.sort(np.argsort(-weights, kind="stable")[:kept])]
        # Or keep the heaviest sensor's share, and spread the rest evenly.
        evened = np.append(weights.max(), np.full(kept - 1, 1 - weights.max()) / (kept - 1))
        for power in dict.fromkeys((stage.power, stage.power % 1 + 1, 1)):
            yield from ({"weights": each, "power": power} for each in (heaviest, evened))
    for dropped in range(count if 1 < count <= 8 else 0):
        yield {"weights": np.delete(weights, dropped)}
    for (rounded,) in rounded_rows(weights[None]):
        yield {"weights": rounded}
    for name, usual in ({"power": 1} | _PAPERS_CURVE).items():
        yield from ({name: each} for each in (*roundings(getattr(stage, name)), usual))
