"""The paper's stages and games, as spaces to search."""

import itertools
import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.chain import Chain
from privgame.models.context.game import Game
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError, PrivgameWarning
from privgame.solvers.deadline import Deadline
from privgame.solvers.stage.plugins import BadAnswerError, PlugIn
from privgame.validation.checks.game_judging import game_trial, read_claim
from privgame.validation.checks.game_ranges import Draft, GameRanges
from privgame.validation.checks.ranges import Span, digits_in, roundings, within
from privgame.validation.checks.reference import BY_ACCURACY, least_leak, traced_once
from privgame.validation.checks.search import Search
from privgame.validation.checks.stage_judging import judge, stage_trial
from privgame.validation.checks.stage_ranges import (
    StageRanges,
    complexity,
    simpler_shapes,
    switching_prices,
)
from privgame.validation.checks.trials import Failure, Trial, stated

STAGE_NUMBERS = ("power", "price", "steepness", "threshold")
_MOST_EMPTY_SHAPES = 500
_SWEPT_PER_GAME = 4
_GAMES_BEFORE_THE_SWEEP, _SWEEPING_SHARE = 300, 0.6


class StageSpace:
    """Stages at prices around their switches, and a fine sweep of the price on a few of them."""

    def __init__(self, formula: PlugIn, limits: StageRanges, seed: int, is_built_in: bool) -> None:
        self._formula, self._limits, self._seed = formula, limits, seed
        self._random, self.ranges = np.random.default_rng(seed), dict[str, Span]()
        self._is_built_in, self._has_mixed, self._has_warned = is_built_in, False, False
        self._stages = self._drawn()

    def trial(self, case: Stage, tolerance: float) -> Trial:
        parameters = {"weights": case.weights.tolist()}
        parameters |= {name: getattr(case, name) for name in STAGE_NUMBERS}
        try:
            claim = self._formula.claim(case, min(1e-8, tolerance / 10), Deadline())
        except BadAnswerError as error:
            self._refuse_a_formula_of_games(case, error)
            trial = stage_trial(case, Failure(f"it {error.fault}"), tolerance)
            return replace(trial, parameters=parameters)
        self._has_mixed |= claim.mixture is not None
        if claim.mixture is None and traced_once(case):
            # The quick way through most games, which reads the value off the traced curve.
            value = least_leak(case).best(max(case.price, 0.0))[1]
            if judge(case, claim, value, value, tolerance) is None:
                return Trial(case, None, 1.0, value, value, parameters=parameters)
        self._warn_of_a_shared_reference(case)
        trial = stage_trial(case, claim, tolerance, self._is_built_in)
        return replace(trial, game=case, parameters=parameters)

    def draw(self, search: Search[Stage]) -> None:
        if (first := next(self._stages, None)) is None:
            raise InputError(
                "There is no game to try: none is feasible and accepted in these ranges."
            )
        self._stages = itertools.islice(itertools.chain([first], self._stages), search.games)
        for kind, stage in itertools.islice(self._stages, _GAMES_BEFORE_THE_SWEEP):
            search.attempt(kind, stage)

    def scan(self, search: Search[Stage]) -> bool:
        """The sweep comes early, with a share of the time, so that a slow run still has one."""
        # It has a generator of its own, so that the games do not depend on the clock.
        random = np.random.default_rng([self._seed, 1])
        prices = self._limits.sweep(_SWEPT_PER_GAME * search.games, random)
        # In the mixed game, every price costs many LPs.
        prices = itertools.takewhile(lambda _: not self._has_mixed, prices)
        sweep = ((None, stage) for stage in prices if not self._formula.opts_out(stage))
        share = Deadline(_SWEEPING_SHARE * search.deadline.left)
        early = itertools.takewhile(lambda _: not share.passed, sweep)
        for kind, stage in itertools.chain(early, self._stages, sweep):
            search.attempt(kind, stage)
        return False

    def simpler(self, case: Stage, found: Trial) -> Iterator[Stage]:
        """On a simpler shape the price is sought anew."""
        low, high = self._limits.price or (0, math.inf)

        def at_shorter(prices: list[float]) -> Iterator[Stage]:
            shorter = {each for price in prices for each in roundings(price) if low <= each <= high}
            for price in sorted(shorter, key=lambda each: (digits_in(each), each)):
                if digits_in(price) < digits_in(case.price):
                    yield case.at_price(price)

        def candidates() -> Iterator[Stage]:
            for shape in itertools.starmap(self._limits.stage, simpler_shapes(case)):
                if shape is not None and complexity(shape) < complexity(case):
                    yield shape.at_price(case.price)
                    yield from self._priced(shape)
            yield from at_shorter([case.price])
            yield from at_shorter([each.price for each in self._priced(case)])

        return (each for each in candidates() if not self._formula.opts_out(each))

    def _drawn(self) -> Iterator[tuple[str, Stage]]:
        seen, empty = set(), 0
        for kind, shape in self._limits.shapes(self._random):
            empty += 1
            for stage in self._priced(shape) if shape else ():
                if (stage.key, stage.price) not in seen and not self._formula.opts_out(stage):
                    seen.add((stage.key, stage.price))
                    empty = 0
                    yield kind, stage
            if empty > _MOST_EMPTY_SHAPES:
                return

    def _priced(self, shape: Stage) -> Iterator[Stage]:
        return map(shape.at_price, self._limits.prices(shape, self._random))

    def _warn_of_a_shared_reference(self, stage: Stage) -> None:
        ours = self._is_built_in and not self._has_warned
        if ours and BY_ACCURACY.declines(stage.replace(mixed=False)):
            self._has_warned = True
            warnings.warn(
                "Some of these games have constraints in code, or very many sensors or levels. On "
                "those the reference was `highs`, which shares its program with our other solvers.",
                PrivgameWarning,
                stacklevel=2,
            )

    def _refuse_a_formula_of_games(self, stage: Stage, failure: BadAnswerError) -> None:
        settings = {name: value for name, value in stage.settings().items() if name != "price"}
        game = Game(Chain([[0.7, 0.3], [0.4, 0.6]], ["home", "clinic"]), "clinic", **settings)
        if not _lacks_an_attribute(failure.__cause__, stage, game):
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


class GameSpace:
    """Games over awkward chains, each also with one state's price on both sides of a switch.

    In place of ranges, it may hold one given game.
    """

    def __init__(self, formula: Callable[[Game], object], limits: GameRanges | Game, seed: int):
        self._formula, self._limits = formula, limits
        self._random, self.ranges = np.random.default_rng(seed), dict[str, Span]()
        # The last game's optimal prices, by which the next one is aimed.
        self._prices: Floats = np.empty(0)

    def trial(self, case: Draft | Game, tolerance: float) -> Trial:
        game = case if isinstance(case, Game) else case.game()
        try:
            reply = stated(self._formula(game))
        except (Exception, SystemExit) as error:
            if _lacks_an_attribute(error, game, game.stage):
                raise InputError(
                    f"The formula seems to be one of a stage: given a game, it raised {error!r}. "
                    "Verify it without --of game, or read the stage's settings from game.stage."
                ) from error
            reply = Failure.of(error)
        trial = game_trial(game, reply, tolerance)
        self._prices = trial.solved.policy.prices.ravel()
        settings = {name: value for name, value in game.settings().items() if value is not None}
        return replace(trial, parameters=settings)

    def draw(self, search: Search[Draft | Game]) -> None:
        if isinstance(limits := self._limits, Game):
            search.attempt("the given game", limits)
            return
        random = self._random
        for kind, draft in limits.drafts(random):
            search.attempt(kind, draft)
            if not (limits.aims and len(switches := switching_prices(draft.stage))):
                continue
            state = int(random.integers(self._prices.size))
            # The last switch, where the release drops, is the one that formulas most often miss.
            switch = random.choice([switches[-1], random.choice(switches)])
            offset = 10 ** random.uniform(-4, -1.5)
            for share in (random.uniform(0.5, 1), 1 - offset, 1 + offset):
                draft = _aimed(draft, self._prices[state], share * switch, limits)
                search.attempt(kind, draft)
        if not self._prices.size:
            raise InputError("There is no game to try: no stage is feasible in these ranges.")

    def scan(self, search: Search[Draft | Game]) -> bool:
        return False

    def simpler(self, case: Draft | Game, found: Trial) -> Iterator[Draft]:
        """A simpler chain has other prices, so ω is also set to bring the failing one back."""
        if isinstance(limits := self._limits, Game) or isinstance(case, Game):
            return
        prices, size = found.solved.policy.prices.ravel(), case.complexity
        failing = (p for at, p in enumerate(prices) if found.game.where(at) == found.state)
        wanted = next(failing, prices.max())
        for simpler in (each for each in limits.simpler(case) if each.complexity < size):
            yield simpler
            if limits.aims and simpler.omega == case.omega:
                nearest = self._prices[np.abs(self._prices - wanted).argmin()]
                # On another stage, the same mistake lies between other switches.
                is_same = simpler.stage is case.stage
                last = np.empty(0) if is_same else switching_prices(simpler.stage)[-3:]
                for price in (wanted, *(math.sqrt(a * b) for a, b in itertools.pairwise(last))):
                    if (aimed := _aimed(simpler, nearest, price, limits)).complexity < size:
                        yield aimed


def _aimed(draft: Draft, price: float, wanted: float, limits: GameRanges) -> Draft:
    """Prices are proportional to ω, and with escalation nearly so."""
    omega = draft.game().omega if draft.omega is None else draft.omega
    scaled = omega * wanted / price if price > 1e-9 else omega
    return replace(draft, omega=within(min(float(scaled), 1e6), limits.omega))


def _lacks_an_attribute(error: BaseException | None, given: object, meant: object) -> bool:
    """Whether a formula failed on `given` for want of an attribute that `meant` has."""
    lacking = isinstance(error, AttributeError) and error.obj is given and error.name
    return bool(lacking) and hasattr(meant, str(lacking))
