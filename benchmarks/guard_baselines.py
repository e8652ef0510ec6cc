"""The mask, and our reconstruction of the two checks of MaskIt (Götz, Nath and Gehrke, 2012).

Each is a function `chances(last, silent)`, as a guard is, so one independent check serves all.
"""

from functools import cache

import numpy as np

GRID = np.linspace(1, 0, 11)[1:]
LONGEST = 60


def mask(promise):
    """Silent in the sensitive contexts alone."""
    chances = np.ones(len(promise.matrix))
    chances[promise.columns] = 0
    return lambda last, silent: chances


def simulatable(promise):
    """Release only if that is safe in every context that is possible now. Silence tells nothing."""

    @cache
    def known(last, silent):
        if not silent:
            return promise.after_release(None if last is None else promise.chain.index(last))
        return promise.after_silence(known(last, silent - 1), np.zeros(len(promise.matrix)))

    def chances(last, silent):
        now = known(last, silent)
        is_safe = promise.harmless[now.belief > 0].all() and not len(now.past)
        return np.full(len(promise.matrix), float(is_safe))

    return chances


def probabilistic(promise):
    """One chance of silence for each context, lowered on a grid, the most frequent first."""
    silence = np.ones(len(promise.matrix))
    for context in np.argsort(-promise.chain.prior):
        for level in GRID if promise.harmless[context] else ():
            tried = silence.copy()
            tried[context] = level
            if not _is_safe(promise, tried):
                break
            silence = tried
    return lambda last, silent: 1 - silence


def _is_safe(promise, silence):
    """Whether every stretch of up to LONGEST silent steps keeps each belief below its ceiling."""
    matrix, released = promise.matrix, silence < 1
    forecasts = promise.forecasts - promise.ceilings[promise.about, None]
    # What may follow a silent step: nothing yet, or a release.
    endings = np.column_stack([np.ones(len(matrix)), matrix[:, released]])
    ahead = [np.vstack([promise.chain.prior, matrix[released]]) * silence]
    behind = [endings]
    for _ in range(LONGEST):
        totals = ahead[-1] @ endings
        if (ahead[-1] @ forecasts.T > 1e-12 * totals[:, :1]).any():
            return False
        if promise.observer == "offline":
            for column, ceiling in zip(promise.columns, promise.ceilings, strict=True):
                there = np.array([each[:, column] for each in ahead])
                onward = np.array([each[column] for each in reversed(behind)])
                if (there[:, :, None] * onward[:, None] > (ceiling + 1e-12) * totals).any():
                    return False
        ahead.append(ahead[-1] @ matrix * silence)
        behind.append(matrix * silence @ behind[-1])
    return True
