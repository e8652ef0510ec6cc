"""Choosing the attacks that let `prove` bound a policy from above with no solver.

Nothing here is trusted. A poor choice gives a loose bound and a failed proof, never a wrong one.
"""

from dataclasses import replace

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.policy import Certificate, Policy
from privgame.models.context.stage import Stage
from privgame.solvers.stage.leak_curve import LeakCurve

_MOST_ROUNDS = 60


def certified(policy: Policy) -> Policy:
    """The policy with a certificate, if its game is one that attacks alone can bound.

    A mixed policy needs none: its own attack in each state is the bound.
    """
    stage = policy.game.stage
    if policy.certificate is not None or stage.mixed or stage.choices or policy.custom_code:
        return policy
    prices = np.unique(np.maximum(policy.game.prices(policy.values), 0.0))
    fill = _LeastLeak(stage)
    attacks: dict[bytes, Floats] = {}
    for _ in range(_MOST_ROUNDS):
        # Where the attacks so far let the user do best, add the attack that answers it.
        accuracies, leaks, _ = LeakCurve.under_attacks(stage, list(attacks.values())).best(prices)
        known = len(attacks)
        for accuracy, leak in set(zip(accuracies.tolist(), leaks.tolist(), strict=True)):
            release = fill.release(accuracy)
            attack = stage.best_attack(release)
            if stage.accuracy(attack * release) > leak:
                attacks.setdefault(attack.tobytes(), attack)
        if len(attacks) == known:
            break
    rows = np.array(list(attacks.values())).reshape(-1, len(stage.weights))
    return replace(policy, certificate=Certificate(rows))


class _LeastLeak:
    """Within the sensors' limits the leak is least when z_i rises with w_i·t, for one level t."""

    def __init__(self, stage: Stage) -> None:
        self._weights = np.where(stage.weights > 0, stage.weights, 1.0)
        self._least, self._most = (stage.weights * bound for bound in stage.box)
        # A sensor that is free to attack is always taken, and so is filled last.
        self._rates = np.where(stage.costs > 0, stage.costs, 1e-30)
        self._levels = np.unique(
            np.concatenate([self._least, self._most]) / np.tile(self._rates, 2)
        )

    def release(self, accuracy: float) -> Floats:
        low, high = 0, len(self._levels) - 1
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if self._signal(middle).sum() < accuracy else (low, middle)
        below, above = self._signal(low), self._signal(high)
        rise = float((above - below).sum())
        share = min(max((accuracy - below.sum()) / rise, 0.0), 1.0) if rise > 0 else 0.0
        return np.asarray((below + share * (above - below)) / self._weights)

    def _signal(self, level: int) -> Floats:
        return np.asarray(np.clip(self._rates * self._levels[level], self._least, self._most))
