"""Bayes' rule along records: the forward filter, and the backward pass of an offline observer."""

from abc import ABC, abstractmethod

import numpy as np

from privgame.models.checks import Flags, Floats, Integers
from privgame.models.context.chain import Chain

_SMALLEST = 1e-300


class Record(ABC):
    """What an observer saw along some paths. Arrays run over steps, then paths.

    A law has a row for each path, over the states that are hidden from the observer. Unless a
    record says otherwise, those are the contexts.
    """

    def __init__(self, chain: Chain, silent: Flags) -> None:
        self.chain, self.silent = chain, silent

    @abstractmethod
    def likelihood(self, step: int) -> Floats: ...

    def start(self) -> Floats:
        return np.tile(self.chain.prior, (self.silent.shape[1], 1))

    def forward(self, law: Floats, step: int) -> Floats:
        return np.asarray(law @ self.chain.matrix)

    def backward(self, values: Floats, step: int) -> Floats:
        """The transpose of `forward`."""
        return np.asarray(values @ self.chain.matrix.T)

    def explanations(self, likelihood: Floats) -> list[Floats]:
        """What to believe, in order, of a sight that the chain rules out. Else it is ignored."""
        return []


def beliefs(record: Record, columns: Integers, offline: bool) -> Floats:
    """The belief in each context of `columns`, by step, then path."""
    steps, paths = record.silent.shape
    found = np.empty((steps, paths, len(columns)))

    def keep(law: Floats, step: int) -> None:
        found[step] = law.reshape(paths, -1, len(record.chain))[:, :, columns].sum(axis=1)

    filtered, predicted = [], record.start()
    for step in range(steps):
        likelihood = record.likelihood(step)
        law = predicted * likelihood
        if not (totals := law.sum(axis=1, keepdims=True)).all():
            law, totals = _first_possible(law, *record.explanations(likelihood), predicted)
        law /= totals
        keep(law, step)
        if offline:
            filtered.append(law)
        predicted = record.forward(law, step)
    for step in range(len(filtered) - 2, -1, -1):
        ratios = law / np.maximum(record.forward(filtered[step], step), _SMALLEST)
        law = filtered[step] * record.backward(ratios, step)
        # Nothing passes back across a move that the chain rules out.
        if not (totals := law.sum(axis=1, keepdims=True)).all():
            law, totals = _first_possible(law, filtered[step])
        law /= totals
        keep(law, step)
    return found


def _first_possible(law: Floats, *others: Floats) -> tuple[Floats, Floats]:
    """Path by path, the first of these weights that are not all 0, and their sum."""
    for other in others:
        law = np.where(law.any(axis=1, keepdims=True), law, other)
    return law, law.sum(axis=1, keepdims=True)
