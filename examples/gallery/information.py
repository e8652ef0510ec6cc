"""The least leak for a given distortion, after du Pin Calmon and Fawaz, "Privacy Against
Statistical Inference" (2012): mutual information as a sum of relative entropies, in CVXPY.

    privgame solve information.py:build

A secret has the chances `prior`, and Q[s, r] is the chance of reporting r when it is s. The report
may be wrong with a chance of at most `distortion`. The leak is in nats.
"""

from collections.abc import Sequence

import cvxpy as cp
import numpy as np

import privgame as pg


def build(distortion: float = 0.1, prior: Sequence[float] = (0.5, 0.5)) -> pg.DeclaredStage:
    Q = cp.Variable((len(prior), len(prior)), name="Q", nonneg=True)
    chances = np.array(prior)
    joint = np.diag(chances) @ Q
    leak = cp.sum(cp.rel_entr(joint, cp.outer(chances, chances @ Q)))
    rows = [cp.sum(Q, axis=1) == 1, 1 - cp.trace(joint) <= distortion]
    return pg.declare(cp.Problem(cp.Minimize(leak), rows))


def formula(distortion: float = 0.1) -> object:
    """Shannon's rate-distortion function of a fair bit, log 2 − H(distortion), for 0 < it ≤ ½."""
    return np.log(2) + distortion * np.log(distortion) + (1 - distortion) * np.log(1 - distortion)
