"""Playing a policy or a guard along paths of contexts, and Bayes' rule on what an observer sees.

Many paths are played side by side. A law has a row for each path, over the states that are hidden
from the observer: the contexts, unless a player says otherwise.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from privgame.models.checks import Flags, Floats, Integers
from privgame.models.context.policy import Policy
from privgame.models.markov import Matrix
from privgame.models.observer.signals import SILENCE, signals
from privgame.solvers.observer.rule import UNKNOWN, Rule

_SMALLEST = 1e-300


@dataclass
class Moves:
    """From one step's hidden states to the next step's. `backward` is the transpose."""

    matrix: Matrix

    def forward(self, law: Floats) -> Floats:
        return np.asarray(law @ self.matrix)

    def backward(self, values: Floats) -> Floats:
        return np.asarray(values @ self.matrix.T)

    def marginal(self, law: Floats, columns: Integers) -> Floats:
        """The chance of each of these contexts."""
        return law[:, columns]


class Sight(NamedTuple):
    """One step of each path: whether it was silent, the likelihood of all seen, and what follows.

    Where the observer's belief rules the sight out, it takes the first of the `explanations` that
    is possible. If none is, it ignores the sight.
    """

    silent: Flags
    likelihood: Floats
    moves: Moves
    explanations: tuple[Floats, ...] = ()


def beliefs(
    prior: Floats, sights: Iterable[Sight], steps: int, columns: Integers, offline: bool
) -> tuple[Floats, Flags]:
    """By step and path: the belief in each context of `columns`, and whether all was silent."""
    found = np.empty((steps, len(prior), len(columns)))
    silent = np.empty(found.shape[:2], dtype=np.bool_)
    filtered, predicted = [], prior
    for step, sight in enumerate(sights):
        law = _first_possible(predicted * sight.likelihood, *sight.explanations, predicted)
        found[step], silent[step] = sight.moves.marginal(law, columns), sight.silent
        predicted = sight.moves.forward(law)
        if offline:
            filtered.append((law, sight.moves))
    for step in reversed(range(len(filtered) - 1)):
        earlier, moves = filtered[step]
        ratios = law / np.maximum(moves.forward(earlier), _SMALLEST)
        # Nothing passes back across a move that the chain rules out.
        law = _first_possible(earlier * moves.backward(ratios), earlier)
        found[step] = moves.marginal(law, columns)
    return found, silent


def _first_possible(weights: Floats, *others: Floats) -> Floats:
    """Path by path, the first of these weights that are not all 0, as a law."""
    if (totals := weights.sum(axis=1, keepdims=True)).all() or not others:
        return np.asarray(weights / totals)
    return _first_possible(np.where(totals > 0, weights, others[0]), *others[1:])


def revealing(likelihood: Floats, revealed: Flags, contexts: Integers) -> Floats:
    """The likelihood, with certainty on the rows whose context is `revealed`."""
    likelihood[revealed] = 0
    likelihood[revealed, contexts[revealed]] = 1
    return likelihood


class PolicyPlayer:
    """A policy against its adversary, whose successes show the context."""

    def __init__(self, policy: Policy, sees: str) -> None:
        self.chain, self.prior = policy.game.chain, policy.game.chain.prior
        self._chances, self._shown = signals(policy.plays, sees)
        self._leaks = np.zeros_like(self._chances)
        for context, (row, stage) in enumerate(zip(policy.plays, policy.game.stages, strict=True)):
            for column, draws in enumerate(row):
                attack = policy.attacks[context, column]
                leaks = [stage.leak_against(draw.release, attack) for draw in draws]
                self._leaks[context, column, : len(draws)] = np.clip(leaks, 0, 1)

    def play(self, contexts: Integers, first: int, random: np.random.Generator) -> Iterator[Sight]:
        thresholds, moves = self._chances.cumsum(axis=2), Moves(self.chain.matrix)
        thresholds /= thresholds[:, :, -1:]
        shows = self._shown.swapaxes(0, 1)
        unbreached = (self._chances * (1 - self._leaks)).swapaxes(0, 1)
        # The observer sees each breach, so it knows which of a context's states the user is in.
        column = np.zeros(contexts.shape[1], dtype=np.intp)
        for now in contexts:
            known, coins = now != UNKNOWN, random.random((2, len(now)))
            draw = now, column, (thresholds[now, column] <= coins[0, :, None]).sum(axis=1)
            shown = np.where(known, self._shown[draw], SILENCE)
            breached = known & (coins[1] < self._leaks[draw])
            alike = shows[column] == shown[:, None, None]
            likelihood = revealing((unbreached[column] * alike).sum(axis=2), breached, now)
            yield Sight(shown == SILENCE, likelihood, moves, (self.prior * likelihood, likelihood))
            column = breached * (len(shows) - 1)


class GuardPlayer:
    """A guard, whose releases show the context."""

    def __init__(self, rule: Rule) -> None:
        self.chain, self.prior, self._rule = rule.promise.chain, rule.promise.chain.prior, rule

    def play(self, contexts: Integers, first: int, random: np.random.Generator) -> Iterator[Sight]:
        """Each path of `contexts` begins at the step `first`."""
        moves = Moves(self.chain.matrix)
        for now, chances, released in self._rule.run(contexts, first, random):
            yield Sight(~released, revealing(1 - chances, released, now), moves)


class SilencesPlayer(GuardPlayer):
    """A guard whose observer counts the silent steps, and sees no release's context.

    A hidden state is a pair: the last context released, or one more for none, and the context now.
    """

    def __init__(self, rule: Rule) -> None:
        super().__init__(rule)
        self.prior = np.r_[np.zeros(len(self.chain) ** 2), self.chain.prior]
        self._by_phase: dict[int, tuple[list[Floats], Iterator[Floats]]] = {}

    def play(self, contexts: Integers, first: int, random: np.random.Generator) -> Iterator[Sight]:
        matrix = self._rule.promise.observers.moves(0)[0]
        waited = np.zeros(contexts.shape[1], dtype=np.intp)
        for step, (*_, released) in enumerate(self._rule.run(contexts, first, random), first):
            waits, which = np.unique(waited, return_inverse=True)
            tables = np.array([self._chances(step, each) for each in waits.tolist()])[which]
            likelihood = np.where(released[:, None], tables, 1 - tables)
            yield Sight(~released, likelihood, _PairMoves(matrix, released))
            waited = np.where(released, 0, waited + 1)

    def _chances(self, step: int, waited: int) -> Floats:
        """The chance of release in each hidden state, after `waited` silent steps."""
        if (phase := (step - waited) % self._rule.promise.period) not in self._by_phase:
            self._by_phase[phase] = [], self._along_a_silence(phase)
        tables, following = self._by_phase[phase]
        while len(tables) <= waited:
            tables.append(next(following))
        return tables[waited]

    def _along_a_silence(self, phase: int) -> Iterator[Floats]:
        rule, size = self._rule, len(self.chain)
        lasts = np.flatnonzero(rule.offered & rule.promise.harmless[phase - 1]).tolist()
        silences = (rule.position(last, phase).silence() for last in [*lasts, None])
        for positions in zip(*silences, strict=False):
            table = np.zeros((size + 1, size))
            table[[*lasts, size]] = [each.chances for each in positions]
            yield table.ravel()


@dataclass
class _PairMoves(Moves):
    """On the paths that `released`, the context now becomes the last one released."""

    matrix: Floats
    released: Flags

    def forward(self, law: Floats) -> Floats:
        pairs = law.reshape(len(law), -1, len(self.matrix))
        moved = pairs @ self.matrix
        moved[self.released, :-1] = pairs[self.released].sum(axis=1)[:, :, None] * self.matrix
        moved[self.released, -1] = 0
        return moved.reshape(law.shape)

    def backward(self, values: Floats) -> Floats:
        pairs = values.reshape(len(values), -1, len(self.matrix))
        moved = pairs @ self.matrix.T
        moved[self.released] = (pairs[self.released, :-1] * self.matrix).sum(axis=2)[:, None]
        return moved.reshape(values.shape)

    def marginal(self, law: Floats, columns: Integers) -> Floats:
        return np.asarray(law.reshape(len(law), -1, len(self.matrix))[:, :, columns].sum(axis=1))
