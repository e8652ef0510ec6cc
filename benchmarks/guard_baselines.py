"""The mask, and our reconstruction of MaskIt's probabilistic check (Götz, Nath and Gehrke, 2012).

Each gives one chance of release for each context, so the guards' independent check serves them too.
"""

import numpy as np

from privgame.validation.proof.guards import GuardClaim, prove

GRID = np.linspace(1, 0, 11)[1:]
LONGEST = 60


def checked(name, guard, length=None):
    """The proof of a baseline, for the chain and the promise of a guard with no clock."""
    promise = guard.rule.promise
    chances = {"mask": mask, "probabilistic": probabilistic}[name](promise)
    about = (guard.contexts, promise.chain.matrix, promise.chain.prior, guard.sensitive)
    return prove(GuardClaim(*about, guard.delta, guard.observer, lambda *_: chances), length)


def mask(promise):
    """Silent in the sensitive contexts alone."""
    chances = np.ones(len(promise.chain))
    chances[promise.columns] = 0
    return chances


def probabilistic(promise):
    """One chance of silence for each context, lowered on a grid, the most frequent first."""
    silence = np.ones(len(promise.chain))
    for context in np.argsort(-promise.chain.prior):
        for level in GRID if promise.harmless[0, context] else ():
            tried = silence.copy()
            tried[context] = level
            if not _is_safe(promise, tried):
                break
            silence = tried
    return 1 - silence


def _is_safe(promise, silence):
    """Whether every stretch of up to LONGEST silent steps keeps each belief below its ceiling."""
    matrix, released = promise.chain.matrix, silence < 1
    forecasts = promise.forecasts[0].chances[0] - promise.forecasts[0].ceilings.T
    # What may follow a silent step: nothing yet, or a release.
    endings = np.column_stack([np.ones(len(matrix)), matrix[:, released]])
    ahead = [np.vstack([promise.chain.prior, matrix[released]]) * silence]
    behind = [endings]
    for _ in range(LONGEST):
        totals = ahead[-1] @ endings
        if (ahead[-1] @ forecasts.T > 1e-12 * totals[:, :1]).any():
            return False
        if promise.observer == "offline":
            for column, ceiling in zip(promise.columns, promise.ceilings[0, 0], strict=True):
                there = np.array([each[:, column] for each in ahead])
                onward = np.array([each[column] for each in reversed(behind)])
                if (there[:, :, None] * onward[:, None] > (ceiling + 1e-12) * totals).any():
                    return False
        ahead.append(ahead[-1] @ matrix * silence)
        behind.append(matrix * silence @ behind[-1])
    return True
