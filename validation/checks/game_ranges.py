"""The whole games that `verify` draws: awkward chains, and simpler neighbours of any game."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from privgame.models.checks import Floats, Integers
from privgame.models.context.chain import Chain
from privgame.models.context.game import Game
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError
from privgame.validation.checks.ranges import Span, digits_in, roundings, span, within
from privgame.validation.checks.stage_ranges import StageRanges, complexity, simpler_shapes

_MOST_CONTEXTS, _MOST_SENSORS, _MOST_EMPTY_SHAPES = 200, 12, 500
_NUMBERS = ("discount", "carryover", "escalation")
_ROUND_CHAINS = (
    [[0.8, 0.2], [0.4, 0.6]],
    [[0.6, 0.3, 0.1], [0.3, 0.5, 0.2], [0.5, 0.1, 0.4]],
    [[0.5, 0.5], [1.0, 0.0]],
    [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0], [1.0, 0.0, 0.0]],
)


@dataclass(frozen=True, eq=False)
class Draft:
    """A game as the numbers that the search varies. An `omega` of None is the paper's."""

    matrix: Floats
    sensitive: tuple[int, ...]
    stage: Stage
    discount: float
    carryover: float
    escalation: float
    omega: float | None = None

    def game(self) -> Game:
        names = [f"c{place + 1}" for place in range(len(self.matrix))]
        settings = {name: value for name, value in self.stage.settings().items() if name != "price"}
        settings |= {name: getattr(self, name) for name in (*_NUMBERS, "omega")}
        return Game(Chain(self.matrix, names), [names[each] for each in self.sensitive], **settings)

    @property
    def complexity(self) -> tuple[int, ...]:
        """Few contexts first, then few sensors, then short numbers."""
        sensors, unusual, digits = complexity(self.stage)
        digits += digits_in(*self.matrix.ravel(), self.discount, self.carryover, self.escalation)
        digits += 0 if self.omega is None else digits_in(self.omega)
        return len(self.matrix), sensors, len(self.sensitive), unusual, digits


@dataclass(frozen=True)
class GameRanges:
    """Where a formula is claimed to hold. With `aims`, ω is chosen to put prices at switches."""

    stages: StageRanges
    contexts: Span | None
    discount: Span | None
    carryover: Span
    escalation: Span
    omega: Span | None
    aims: bool

    @classmethod
    def of(
        cls,
        stages: StageRanges,
        contexts: object = None,
        discount: object = None,
        carryover: object = None,
        escalation: object = None,
        omega: object = None,
    ) -> "GameRanges":
        counts = span("contexts", contexts, 2, _MOST_CONTEXTS)
        if counts and any(each != int(each) for each in counts):
            raise InputError(f"contexts must be whole numbers, not {contexts!r}.")
        if (discounts := span("discount", discount, 0, 1)) and discounts[1] == 1:
            raise InputError("discount must stay below 1, or the values are not finite.")
        rates = None if omega == "paper" else span("omega", omega, 0, math.inf)
        return cls(
            stages,
            counts,
            discounts,
            span("carryover", carryover, 0, math.inf) or (0.0, 0.0),
            span("escalation", escalation, 0, math.inf) or (0.0, 0.0),
            rates,
            aims=omega != "paper" and not (rates and rates[0] == rates[1]),
        )

    def drafts(self, random: np.random.Generator) -> Iterator[tuple[str, Draft]]:
        """Each with the name of its kind of chain. Round games come first."""
        stages = self._stages(random)
        omega = self.omega and self.omega[1]
        least, most = map(int, self.contexts or (2, 6))
        for matrix, stage in zip(_ROUND_CHAINS, stages, strict=False):
            if least <= len(matrix) <= most:
                numbers = within(0.8, self.discount), self.carryover[1], self.escalation[1]
                draft = Draft(np.array(matrix), (len(matrix) - 1,), stage, *numbers, omega)
                yield "round numbers", draft
        for (kind, draw), stage in zip(itertools.cycle(_CHAINS.items()), stages, strict=False):
            count = int(random.integers(least, most + 1))
            if self.contexts is None and random.random() < 0.1:
                count = int(random.integers(7, 25))
            moves = draw(random, count)
            order = random.permutation(count)
            chosen = order[: random.choice([1, int(random.integers(1, count + 1))])]
            if kind == "rare contexts" and random.random() < 0.5:
                chosen = np.array([count - 1])
            discount = float(
                random.choice([0.8, 0.8, 0.9, 0.95, 0.5, 0, *random.uniform(0, 0.99, 3)])
            )
            yield (
                kind,
                Draft(
                    moves / moves.sum(axis=1, keepdims=True),
                    tuple(sorted(chosen.tolist())),
                    stage,
                    _drawn(random, self.discount) if self.discount else discount,
                    _drawn(random, self.carryover),
                    _drawn(random, self.escalation),
                    self.omega and _drawn(random, self.omega),
                ),
            )

    def simpler(self, draft: Draft) -> Iterator[Draft]:
        """Neighbours of a game inside the space, the boldest steps first."""
        count = len(draft.matrix)
        least = int(self.contexts[0]) if self.contexts else 2
        for matrix in _ROUND_CHAINS:
            if least <= len(matrix) <= count:
                for place in range(len(matrix)):
                    yield replace(draft, matrix=np.array(matrix), sensitive=(place,))
        halves = [np.arange(count)[start::2] for start in (0, 1)] if count > 6 else []
        for kept in (*halves, *(np.delete(np.arange(count), each) for each in range(count))):
            marked = tuple(np.flatnonzero(np.isin(kept, draft.sensitive)).tolist())
            if marked and len(kept) >= least:
                yield replace(draft, matrix=_watched_on(draft.matrix, kept), sensitive=marked)
        for dropped in draft.sensitive if draft.sensitive[1:] else ():
            yield replace(draft, sensitive=tuple(e for e in draft.sensitive if e != dropped))
        for stage in itertools.starmap(self.stages.stage, simpler_shapes(draft.stage)):
            if stage is not None:
                yield replace(draft, stage=stage)
        for digits in range(1, 7):
            if (rounded := _rounded(draft.matrix, digits)).min() >= 0:
                yield replace(draft, matrix=rounded)
        if self.omega is None:
            yield replace(draft, omega=None)
        for name in (*_NUMBERS, "omega") if draft.omega else _NUMBERS:
            usual = {"discount": [0.8, 0.5], "omega": []}.get(name, [0.0, 1.0])
            for value in (*usual, *roundings(getattr(draft, name))):
                if within(value, getattr(self, name)) == value and (name, value) != ("discount", 1):
                    yield replace(draft, **{name: value})  # type: ignore[arg-type]

    def _stages(self, random: np.random.Generator) -> Iterator[Stage]:
        """Every state solves the stage again, so large ones are tried only if asked for."""
        empty = 0
        for _, stage in self.stages.shapes(random):
            if stage and (self.stages.sensors or len(stage.weights) <= _MOST_SENSORS):
                empty = 0
                yield stage
            elif (empty := empty + 1) > _MOST_EMPTY_SHAPES:
                return


def _drawn(random: np.random.Generator, limits: Span) -> float:
    return float(random.choice([*limits, *random.uniform(*limits, 6)]))


def _watched_on(matrix: Floats, kept: Integers) -> Floats:
    """The chain as seen only while it is in the kept contexts, which is irreducible if it was."""
    gone = np.delete(np.arange(len(matrix)), kept)
    staying = np.eye(len(gone)) - matrix[np.ix_(gone, gone)]
    detours = matrix[np.ix_(kept, gone)] @ np.linalg.solve(staying, matrix[np.ix_(gone, kept)])
    seen = np.maximum(matrix[np.ix_(kept, kept)] + detours, 0.0)
    return np.asarray(seen / seen.sum(axis=1, keepdims=True))


def _rounded(matrix: Floats, digits: int) -> Floats:
    """Every move that was possible stays so, and each row's largest takes up the difference."""
    rounded = np.maximum(matrix.round(digits), 10.0**-digits) * (matrix > 0)
    largest = np.arange(len(matrix)), matrix.argmax(axis=1)
    rounded[largest] = (rounded[largest] + 1 - rounded.sum(axis=1)).round(digits)
    return np.where(rounded[largest].min() > 0, rounded, -1.0)


def _dense(random: np.random.Generator, count: int) -> Floats:
    return random.dirichlet(np.ones(count), count)


def _sparse(random: np.random.Generator, count: int) -> Floats:
    """A cycle through all contexts keeps the chain irreducible."""
    cycle = np.roll(np.eye(count), 1, axis=1)
    possible = np.maximum(cycle, random.random((count, count)) < 1.2 / count)
    return np.asarray(possible * random.uniform(0.1, 1, (count, count)))


def _periodic(random: np.random.Generator, count: int) -> Floats:
    phases = np.arange(count) % (period := random.integers(2, count + 1))
    follows = (phases[:, None] + 1) % period == phases
    return np.asarray(follows * random.uniform(0.1, 1, (count, count)))


def _rare(random: np.random.Generator, count: int) -> Floats:
    moves = random.uniform(0.1, 1, (count, count))
    moves[:-1, -1] *= 10 ** random.uniform(-4, -1.5)
    return moves


def _sticky(random: np.random.Generator, count: int) -> Floats:
    return np.asarray(_dense(random, count) + np.diag(10 ** random.uniform(0.5, 2, count)))


_CHAINS: dict[str, Callable[[np.random.Generator, int], Floats]] = {
    "dense chains": _dense,
    "sparse chains": _sparse,
    "periodic chains": _periodic,
    "rare contexts": _rare,
    "slowly mixing chains": _sticky,
}
