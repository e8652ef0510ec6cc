"""Playing a policy or a guard along paths of contexts, and recording what an observer sees."""

from collections.abc import Iterator

import numpy as np

from privgame.models.checks import Flags, Floats, Integers
from privgame.models.context.chain import Chain
from privgame.models.context.game import Game
from privgame.models.context.policy import Plays
from privgame.models.observer.signals import SILENCE, Signals
from privgame.solvers.observer.filtering import Record
from privgame.solvers.observer.rule import Position, Rule

UNKNOWN = -1
"""A context of a real trace that the chain lacks. Nothing is released there."""


class PolicyPlayer:
    """A policy against its adversary, whose successes show the context."""

    def __init__(self, game: Game, plays: Plays, attacks: Floats, sees: str) -> None:
        self.chain, self.signals = game.chain, Signals.of(plays, sees)
        self.hidden_states = len(game.chain)
        self.leaks = np.zeros_like(self.signals.chances)
        for context, row in enumerate(plays):
            stage = game.stages[context]
            for column, draws in enumerate(row):
                attack = attacks[context, column]
                leaks = [stage.leak_against(draw.release, attack) for draw in draws]
                self.leaks[context, column, : len(draws)] = np.clip(leaks, 0, 1)

    def play(self, contexts: Integers, first: int, random: np.random.Generator) -> Record:
        return _PolicyRecord(self, contexts, random)


class _PolicyRecord(Record):
    def __init__(
        self, player: PolicyPlayer, contexts: Integers, random: np.random.Generator
    ) -> None:
        chances, shown = player.signals
        thresholds = chances.cumsum(axis=2)
        thresholds /= thresholds[:, :, -1:]
        self._contexts, self._shown = contexts, np.empty_like(contexts)
        self._breached = np.zeros(contexts.shape, dtype=np.bool_)
        # The observer sees each breach, so it knows which of a context's states the user is in.
        self._columns = np.zeros((len(contexts) + 1, contexts.shape[1]), dtype=np.intp)
        for step, now in enumerate(contexts):
            column, known, coins = self._columns[step], now != UNKNOWN, random.random((2, len(now)))
            draw = now, column, (thresholds[now, column] <= coins[0, :, None]).sum(axis=1)
            self._shown[step] = np.where(known, shown[draw], SILENCE)
            self._breached[step] = known & (coins[1] < player.leaks[draw])
            self._columns[step + 1] = self._breached[step] * (chances.shape[1] - 1)
        self._signals = shown.swapaxes(0, 1)
        self._unbreached = (chances * (1 - player.leaks)).swapaxes(0, 1)
        super().__init__(player.chain, self._shown == SILENCE)

    def likelihood(self, step: int) -> Floats:
        column = self._columns[step]
        alike = self._signals[column] == self._shown[step, :, None, None]
        likelihood = (self._unbreached[column] * alike).sum(axis=2)
        return _revealing(likelihood, self._breached[step], self._contexts[step])

    def explanations(self, likelihood: Floats) -> list[Floats]:
        return [self.chain.prior * likelihood, likelihood]


class GuardPlayer:
    """A guard, whose releases show the context unless the observer `sees` only silence."""

    def __init__(self, rule: Rule, sees: str) -> None:
        self.chain, self._rule, self._sees = rule.promise.chain, rule, sees
        self.matrix: Floats = rule.promise.observers.moves(0)[0]
        self.hidden_states = len(self.chain) * (1 if sees == "release" else len(self.chain) + 1)
        self._silences: dict[int, tuple[list[Floats], Iterator[tuple[Position, ...]]]] = {}

    def play(self, contexts: Integers, first: int, random: np.random.Generator) -> Record:
        """Each path of `contexts` begins at the step `first`."""
        silent, chances = np.ones(contexts.shape, dtype=np.bool_), np.empty(contexts.shape, object)
        for path, coins in enumerate(random.random(contexts.T.shape).tolist()):
            position = self._rule.position(None, first)
            for step, context in enumerate(contexts[:, path].tolist()):
                chances[step, path] = position.chances
                if context != UNKNOWN and coins[step] < position.chances[context]:
                    silent[step, path], position = False, position.after_release(context)
                else:
                    position = position.after_silence()
        if self._sees == "silence":
            return _SilencesRecord(self, silent, first)
        return _ReleasesRecord(self.chain, silent, contexts, chances)

    def chances_by_last(self, step: int, waited: int) -> Floats:
        """A row of chances for each context that was last released, and then one for none."""
        rule, size = self._rule, len(self.chain)
        phase = (step - waited) % rule.promise.period
        lasts = np.flatnonzero(rule.offered & rule.promise.harmless[phase - 1]).tolist()
        if phase not in self._silences:
            silences = (rule.position(last, phase).silence() for last in [*lasts, None])
            self._silences[phase] = [], zip(*silences, strict=False)
        tables, following = self._silences[phase]
        while len(tables) <= waited:
            tables.append(np.zeros((size + 1, size)))
            tables[-1][[*lasts, size]] = [each.chances for each in next(following)]
        return tables[waited]


class _ReleasesRecord(Record):
    def __init__(self, chain: Chain, silent: Flags, contexts: Integers, chances: Floats) -> None:
        super().__init__(chain, silent)
        self._contexts, self._chances = contexts, chances

    def likelihood(self, step: int) -> Floats:
        silences = 1 - np.array(self._chances[step].tolist())
        return _revealing(silences, ~self.silent[step], self._contexts[step])


class _SilencesRecord(Record):
    """The observer counts the silent steps, but the last context released is hidden too.

    A state is a pair: that context, with one more value for none, and then the context now.
    """

    def __init__(self, player: GuardPlayer, silent: Flags, first: int) -> None:
        super().__init__(player.chain, silent)
        self._player, self._first, self._matrix = player, first, player.matrix
        self._shape = (silent.shape[1], len(self.chain) + 1, len(self.chain))
        self._waited = np.zeros(silent.shape, dtype=np.intp)
        for step in range(1, len(silent)):
            self._waited[step] = (self._waited[step - 1] + 1) * silent[step - 1]

    def start(self) -> Floats:
        law = np.zeros(self._shape)
        law[:, -1] = self.chain.prior
        return law.reshape(len(law), -1)

    def likelihood(self, step: int) -> Floats:
        waits, which = np.unique(self._waited[step], return_inverse=True)
        tables = [self._player.chances_by_last(self._first + step, each) for each in waits.tolist()]
        chances = np.array(tables)[which].reshape(self._shape[0], -1)
        return np.asarray(np.where(self.silent[step, :, None], 1 - chances, chances))

    def forward(self, law: Floats, step: int) -> Floats:
        pairs, released = law.reshape(self._shape), ~self.silent[step]
        moved = pairs @ self._matrix
        moved[released, :-1] = pairs[released].sum(axis=1)[:, :, None] * self._matrix
        moved[released, -1] = 0
        return np.asarray(moved.reshape(law.shape))

    def backward(self, values: Floats, step: int) -> Floats:
        pairs, released = values.reshape(self._shape), ~self.silent[step]
        moved = pairs @ self._matrix.T
        moved[released] = (pairs[released, :-1] * self._matrix).sum(axis=2)[:, None]
        return np.asarray(moved.reshape(values.shape))


def _revealing(likelihood: Floats, revealed: Flags, contexts: Integers) -> Floats:
    """The likelihood, with certainty on the paths whose context is `revealed`."""
    likelihood[revealed] = 0
    likelihood[revealed, contexts[revealed]] = 1
    return likelihood
