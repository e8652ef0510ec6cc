"""The paper's stages as a space to search: at prices around their switches, and in a fine sweep."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.chain import Chain
from privgame.models.context.game import Game
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError, warn
from privgame.solvers.deadline import Deadline
from privgame.solvers.shared import per_stage
from privgame.solvers.stage.leak_curve import LeakCurve
from privgame.solvers.stage.plugins import BadAnswerError, PlugIn
from privgame.validation.checks.family import Family
from privgame.validation.checks.game_judging import read_claim
from privgame.validation.checks.limits import Limits
from privgame.validation.checks.ranges import Parameters, roundings, shorter, spread
from privgame.validation.checks.reference import BY_ACCURACY, least_leak, traced_once
from privgame.validation.checks.search import Search, Space
from privgame.validation.checks.stage_judging import judge, stage_trial
from privgame.validation.checks.trials import Fault, Trial, stated

_MOST_TRACED_SENSORS = 100
# The weights and the power of the stages on which the price is swept.
_SWEPT = (((0.5, 0.3, 0.2), 2), ((0.5, 0.3, 0.2), 1), ((0.6, 0.4), 1.5))
_SWEPT_PER_GAME, _GAMES_BEFORE_THE_SWEEP, _SWEEPING_SHARE = 4, 300, 0.6


class StageSpace(Space[Stage]):
    def __init__(self, formula: PlugIn, limits: Limits, seed: int, is_built_in: bool) -> None:
        self._formula, self._limits, self._is_built_in = formula, limits, is_built_in
        self._prices = limits.spans.get("price", (0.0, math.inf))
        self._seed, self._random = seed, np.random.default_rng(seed)
        self._has_mixed = self._has_warned = False
        self._seen: set[object] = set()
        self._stages = limits.stages(self._random, self._unseen)

    def trial(self, case: Stage, tolerance: float) -> Trial:
        numbers = {n: getattr(case, n) for n in ("power", "price", "steepness", "threshold")}
        parameters = {"weights": case.weights.tolist(), **numbers}
        try:
            claim = self._formula.claim(case, min(1e-8, tolerance / 10), Deadline())
        except BadAnswerError as error:
            self._refuse_a_formula_of_games(case, error)
            trial = stage_trial(case, Fault(f"it {error.fault}"), tolerance)
            return replace(trial, parameters=parameters)
        self._has_mixed |= claim.mixture is not None
        if claim.mixture is None and traced_once(case):
            # The quick way through most games, which reads the value off the traced curve.
            _, value = least_leak(case).best(max(case.price, 0.0))
            if judge(case, claim, value, value, tolerance) is None:
                return Trial(case, None, 1.0, value, value, parameters=parameters)
        self._warn_of_a_shared_reference(case)
        trial = stage_trial(case, claim, tolerance, self._is_built_in)
        return replace(trial, game=case, parameters=parameters)

    def draw(self, search: Search[Stage]) -> None:
        self._stages = itertools.islice(self._stages, search.games)
        for kind, stage in itertools.islice(self._stages, _GAMES_BEFORE_THE_SWEEP):
            search.attempt(kind, stage)

    def scan(self, search: Search[Stage]) -> None:
        """The sweep comes early, with a share of the time, so that a slow run still has one."""
        sweep = self._sweep(_SWEPT_PER_GAME * search.games)
        share = Deadline(_SWEEPING_SHARE * search.deadline.left)
        early = itertools.takewhile(lambda _: not share.passed, sweep)
        for kind, stage in itertools.chain(early, self._stages, sweep):
            search.attempt(kind, stage)

    def simpler(self, case: Stage, found: Trial) -> Iterator[Stage]:
        """On a simpler stage the price is sought anew."""
        for stage in self._limits.simpler(case):
            yield from self._at(stage, [case.price])
            yield from self._at(stage, self._aimed_prices(stage))
        for prices in ([case.price], self._aimed_prices(case)):
            rounded = itertools.chain(*map(roundings, prices))
            yield from self._at(case, shorter(case.price, rounded, self._prices))

    def around(self, trial: Trial) -> tuple[Family, Parameters]:
        stage = trial.game

        def claim(price: float) -> object:
            return self._formula.claim(stage.at_price(price), 1e-7, Deadline())

        over = {"price": (min(stage.price, 0.0), max(2 * stage.price, 3.0))}
        return Family(stage.at_price, claim, over), {"price": stage.price}

    def _at(self, stage: Stage, prices: list[float]) -> Iterator[Stage]:
        return itertools.filterfalse(self._formula.opts_out, map(stage.at_price, prices))

    def _unseen(self, stage: Stage) -> list[Stage]:
        prices = [each for each in self._aimed_prices(stage) if (stage.key, each) not in self._seen]
        self._seen.update((stage.key, each) for each in prices)
        return [*self._at(stage, prices)]

    def _aimed_prices(self, stage: Stage) -> list[float]:
        """Both sides of the switching prices, the stretches between them, and a few at random."""
        (low, high), random = self._prices, self._random
        if low == high:
            return [low]

        def some(prices: Floats) -> Floats:
            """At the last switches the release drops to the knots below the threshold, and to 0."""
            return np.append(random.permutation(prices[:-2])[:2], prices[-2:])

        switches = switching_prices(stage)
        inside = switches[(low <= switches) & (switches <= high)]
        picked = some(inside)
        offsets = 10 ** random.uniform(-5.5, -2, len(picked))
        top = min(high, 1.5 * switches.max(initial=max(low, 1.0)))
        found = (
            *some(np.sqrt(inside[:-1] * inside[1:])),
            *picked * (1 - offsets),
            *picked * (1 + offsets),
            *random.uniform(low, top, 2),
            random.choice([low, high if high < math.inf else 1000 * top]),
        )
        return [float(price) for price in found if low <= price <= high]

    def _sweep(self, count: int) -> Iterator[tuple[None, Stage]]:
        """A few round stages at `count` evenly spaced prices in all, to past their last switch."""
        (low, high), limits = self._prices, self._limits
        falling = range(int(limits.clipped("sensors", 1)), 0, -1)
        stages = (limits.nearest(w, power) or limits.nearest(falling, power) for w, power in _SWEPT)
        widths = {}
        for stage in {s.key: s for s in stages if s and low < high and traced_once(s)}.values():
            top = 1.2 * switching_prices(stage).max(initial=1.0)
            widths[stage] = min(top if top > low else 2 * low + 1, high) - low
        # The sweep has a generator of its own, so that the games do not depend on the clock.
        offset = np.random.default_rng([self._seed, 1]).random()
        for stage, width in widths.items():
            own = round(count * width / sum(widths.values()))
            prices = [min(low + width * (place + offset) / own, high) for place in spread(own)]
            for each in self._at(stage, prices):
                if self._has_mixed:  # In the mixed game, every price costs many LPs.
                    return
                yield None, each

    def _warn_of_a_shared_reference(self, stage: Stage) -> None:
        ours = self._is_built_in and not self._has_warned
        if ours and BY_ACCURACY.declines(stage.replace(mixed=False)):
            self._has_warned = True
            warn(
                "Some of these games have constraints in code, or very many sensors or levels. On "
                "those the reference was `highs`, which shares its program with our other solvers."
            )

    def _refuse_a_formula_of_games(self, stage: Stage, failure: BadAnswerError) -> None:
        game = game_of(stage, Chain([[0.7, 0.3], [0.4, 0.6]], ["home", "clinic"]), "clinic")
        if not lacks_an_attribute(failure.__cause__, stage, game):
            try:
                read_claim(game, stated(reply := self._formula.plugged(game)))
            except (Exception, SystemExit):
                return
            # One number is a game's value, but a faulty formula of a stage may return one too.
            if not failure.fault.startswith("raised") and isinstance(reply, int | float):
                return
        raise InputError(
            f"{self._formula.name} seems to be a function of a whole game: given a stage, it "
            f'{failure.fault}. Verify it with --of game, or of="game".'
        ) from failure


@per_stage
def switching_prices(stage: Stage) -> Floats:
    """From the least leak that the LPs trace, so that the search owes nothing to our closed form.

    Settings that this curve leaves out move the switches, and these are then only near them.
    """
    if len(stage.weights) > _MOST_TRACED_SENSORS:
        return np.geomspace(0.1, 3 * len(stage.weights) / max(stage.power, 0.1), 8)
    curve = least_leak(stage)
    return LeakCurve(stage.quality, curve.accuracies, curve.costs).switching_prices()


def game_of(stage: Stage, chain: Chain, sensitive: str | list[str], **over_time: Any) -> Game:
    settings = stage.settings() | over_time
    del settings["price"]
    return Game(chain, sensitive, **settings)


def lacks_an_attribute(error: BaseException | None, given: object, meant: object) -> bool:
    """Whether a formula failed on `given` for want of an attribute that `meant` has."""
    return isinstance(error, AttributeError) and error.obj is given and error.name in dir(meant)
