"""The paper's games as a space to search: over awkward chains, with prices aimed at switches."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from privgame.models.checks import Floats, Integers
from privgame.models.context.chain import Chain
from privgame.models.context.game import Game
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError
from privgame.validation.checks.family import Family
from privgame.validation.checks.game_judging import game_trial
from privgame.validation.checks.limits import (
    ANY,
    Limits,
    Random,
    complexity,
    end_or_inside,
    rounded_rows,
)
from privgame.validation.checks.ranges import Parameters, digits_in, roundings
from privgame.validation.checks.search import Search, Space
from privgame.validation.checks.stage_space import game_of, lacks_an_attribute, switching_prices
from privgame.validation.checks.trials import Fault, Trial, stated

Formula = Callable[[Game], object]

_MOST_SENSORS = 12  # unless more are asked for, since every state solves the stage again
_ROUND_CHAINS = (
    [[0.8, 0.2], [0.4, 0.6]],
    [[0.6, 0.3, 0.1], [0.3, 0.5, 0.2], [0.5, 0.1, 0.4]],
    [[0.5, 0.5], [1.0, 0.0]],
    [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [1.0, 0.0, 0.0]],
)
_KINDS = (
    "dense chains",
    "sparse chains",
    "periodic chains",
    "rare contexts",
    "slowly mixing chains",
)
# What each number is tried at first, when a counterexample is shrunk.
_USUAL = {"discount": (0.8, 0.5), "carryover": (0.0, 1.0), "escalation": (0.0, 1.0), "omega": ()}


class GameSpace(Space[Game]):
    """The games within the `given` ranges and settings, or `only` one."""

    def __init__(
        self, formula: Formula, given: dict[str, Any], seed: int, only: Game | None = None
    ) -> None:
        self._formula, self._only, self._random = formula, only, np.random.default_rng(seed)
        given = {"carryover": 0, "escalation": 0} | given
        if is_papers_omega := isinstance(omega := given.get("omega"), str) and omega == "paper":
            del given["omega"]
        self._limits = limits = Limits(**given)
        if limits.clipped("discount", math.inf) == 1:
            raise InputError("discount must stay below 1, or the values are not finite.")
        low, high = limits.spans.get("omega", ANY)
        self._aims = low < high and not is_papers_omega
        self._prices: Floats
        """The last game's optimal prices, by which the next one is aimed."""

    def trial(self, case: Game, tolerance: float) -> Trial:
        try:
            reply = stated(self._formula(case))
        except (Exception, SystemExit) as error:
            if lacks_an_attribute(error, case, case.stage):
                raise InputError(
                    f"The formula seems to be one of a stage: given a game, it raised {error!r}. "
                    "Verify it without --of game, or read the stage's settings from game.stage."
                ) from error
            reply = Fault.raised(error)
        trial = game_trial(case, reply, tolerance)
        self._prices = trial.solved.policy.prices.ravel()
        settings = {name: value for name, value in case.settings().items() if value is not None}
        return replace(trial, parameters=settings)

    def draw(self, search: Search[Game]) -> None:
        if self._only:
            search.attempt("the given game", self._only)
            return
        random = self._random
        for kind, game in self._games():
            search.attempt(kind, game)
            if self._aims and len(switches := switching_prices(game.stage)):
                state = random.integers(self._prices.size)
                # The last switch, where the release drops, is the one that formulas often miss.
                switch = random.choice([switches[-1], random.choice(switches)])
                offset = 10 ** random.uniform(-4, -1.5)
                for share in (random.uniform(0.5, 1), 1 - offset, 1 + offset):
                    game = self._aimed(game, self._prices[state], share * switch)
                    search.attempt(kind, game)

    def simpler(self, case: Game, found: Trial) -> Iterator[Game]:
        """A simpler game has other prices, so ω is also set to bring the failing one back."""
        if self._only:
            return
        prices, size = found.solved.policy.prices.ravel(), _complexity(case)
        failing = (price for at, price in enumerate(prices) if case.where(at) == found.state)
        wanted = next(failing, prices.max())
        for game in self._neighbours(case):
            if _complexity(game) >= size:
                continue
            yield game
            if self._aims and game.given_omega == case.given_omega:
                nearest = self._prices[np.abs(self._prices - wanted).argmin()]
                # On another stage, the same mistake lies between other switches.
                is_same = game.stage.key == case.stage.key
                last = np.empty(0) if is_same else switching_prices(game.stage)[-3:]
                for price in (wanted, *(math.sqrt(a * b) for a, b in itertools.pairwise(last))):
                    if _complexity(aimed := self._aimed(game, nearest, price)) < size:
                        yield aimed

    def around(self, trial: Trial) -> tuple[Family, Parameters]:
        """The exchange rate moves all of a game's prices."""

        def build(omega: float) -> Any:
            return trial.game.replace(omega=omega)

        at = trial.game.omega
        over = {"omega": (0.0, 2 * at or 1.0)}
        return Family(build, lambda omega: self._formula(build(omega)), over), {"omega": at}

    def _games(self) -> Iterator[tuple[str, Game]]:
        """Each with the kind of its chain. Round games come first."""
        limits, random = self._limits, self._random
        most = limits.spans.get("sensors", (1, _MOST_SENSORS))[1]
        drawn = limits.stages(random, lambda stage: [stage] if len(stage.weights) <= most else [])
        stages = (stage for _, stage in drawn)
        spans = {name: limits.spans[name] for name in _USUAL if name in limits.spans}

        numbers = {name: high for name, (_, high) in spans.items()}
        numbers["discount"] = limits.clipped("discount", 0.8)
        for matrix, stage in zip(_ROUND_CHAINS, stages, strict=False):
            if limits.allows("contexts", len(matrix)):
                yield "round numbers", _game(stage, matrix, [len(matrix) - 1], numbers)

        for kind, stage in zip(itertools.cycle(_KINDS), stages, strict=False):
            count = limits.count("contexts", (2, 6), (7, 25), random)
            moves = _stochastic(_moves(kind, count, random))
            marked = random.permutation(count)[
                : random.choice([1, int(random.integers(count)) + 1])
            ]
            if kind == "rare contexts" and random.random() < 0.5:
                marked = np.array([count - 1])
            discount = random.choice([0.8, 0.8, 0.9, 0.95, 0.5, 0, *random.uniform(0, 0.99, 3)])
            numbers = {"discount": discount} | {
                n: end_or_inside(s, 6, random) for n, s in spans.items()
            }
            yield kind, _game(stage, moves, marked, numbers)

    def _neighbours(self, game: Game) -> Iterator[Game]:
        """Within the limits, the boldest steps first."""
        limits, matrix, count = self._limits, game.chain.matrix, len(game.chain)
        marked = [*map(game.chain.index, game.sensitive)]
        numbers = {name: game.settings()[name] for name in _USUAL}
        for each in _ROUND_CHAINS:
            if limits.allows("contexts", len(each)):
                yield from (_game(game.stage, each, [at], numbers) for at in range(len(each)))
        places = np.arange(count)
        halves = [places[::2], places[1::2]] if count > 6 else []
        for kept in (*halves, *(np.delete(places, each) for each in places)):
            left = np.flatnonzero(np.isin(kept, marked))
            if len(left) and len(kept) > 1 and limits.allows("contexts", len(kept)):
                yield _game(game.stage, _watched_on(matrix, kept), left, numbers)
        for fewer in itertools.combinations(game.sensitive, len(marked) - 1 or 1):
            yield game.replace(sensitive=fewer)
        yield from (_game(each, matrix, marked, numbers) for each in limits.simpler(game.stage))
        yield from (_game(game.stage, each, marked, numbers) for each in rounded_rows(matrix))
        if "omega" not in limits.spans:
            yield game.replace(omega=None)
        for name, usual in _USUAL.items():
            for value in (*usual, *roundings(numbers[name] or 0)):
                if (
                    numbers[name]
                    and limits.allows(name, value)
                    and (name, value) != ("discount", 1)
                ):
                    yield game.replace(**{name: value})

    def _aimed(self, game: Game, price: float, wanted: float) -> Game:
        """Prices are proportional to ω, and with escalation nearly so."""
        omega = game.omega * wanted / price if price > 1e-9 else game.omega
        return game.replace(omega=self._limits.clipped("omega", min(omega, 1e6)))


def _game(stage: Stage, matrix: Any, sensitive: Iterable[int], numbers: Parameters) -> Game:
    names = [f"c{place + 1}" for place in range(len(matrix))]
    return game_of(stage, Chain(matrix, names), [names[each] for each in sensitive], **numbers)


def _complexity(game: Game) -> tuple[int, ...]:
    """Few contexts first, then few sensors, then short numbers."""
    sensors, unusual, digits = complexity(game.stage)
    digits += digits_in(*game.chain.matrix.ravel(), game.discount, game.carryover, game.escalation)
    digits += 0 if game.given_omega is None else digits_in(game.omega)
    return len(game.chain), sensors, len(game.sensitive), unusual, digits


def _watched_on(matrix: Floats, kept: Integers) -> Floats:
    """The chain as seen only while it is in the kept contexts, which is irreducible if it was."""
    gone = np.delete(np.arange(len(matrix)), kept)
    staying = np.eye(len(gone)) - matrix[gone][:, gone]
    seen = matrix[kept] + matrix[kept][:, gone] @ np.linalg.solve(staying, matrix[gone])
    return _stochastic(np.maximum(seen[:, kept], 0.0))


def _moves(kind: str, count: int, random: Random) -> Floats:
    """The matrix of an irreducible chain, up to a factor in each row."""
    if kind == "dense chains":
        return random.dirichlet(np.ones(count), count)
    if kind == "slowly mixing chains":
        return _moves("dense chains", count, random) + np.diag(10 ** random.uniform(0.5, 2, count))
    possible = np.ones((count, count))
    if kind == "sparse chains":
        cycle = np.roll(np.eye(count), 1, axis=1)
        possible = np.maximum(cycle, random.random(cycle.shape) < 1.2 / count)
    elif kind == "periodic chains":
        phases = np.arange(count) % (period := random.integers(2, count + 1))
        possible *= (phases[:, None] + 1) % period == phases
    moves = possible * random.uniform(0.1, 1, possible.shape)
    if kind == "rare contexts":
        moves[:-1, -1] *= 10 ** random.uniform(-4, -1.5)
    return moves


def _stochastic(moves: Floats) -> Floats:
    return np.asarray(moves / moves.sum(axis=1, keepdims=True))
