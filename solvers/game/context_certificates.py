"""The parts of a certificate that only the context game has: attacks, witnesses and rows."""

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.game import Game
from privgame.models.context.restrictions import OwnRows
from privgame.models.context.stage import Stage
from privgame.models.maxmin.results import Mixture
from privgame.solvers.stage.feasibility import witness
from privgame.solvers.stage.leak_curve import LeakCurve
from privgame.solvers.stage.problem import compiled

_MOST_ROUNDS = 60
_CONVEX = {"mixed", "attack_costs", "at_least", "at_most", "levels", "min_accuracy", "max_leak"}


def is_convex(stage: Stage) -> bool:
    """Whether a list of attacks bounds it tightly at every price."""
    capped_mixture = stage.mixed and stage.max_leak is not None
    return set(stage.extensions) <= _CONVEX and not (stage.choices or capped_mixture)


def witnesses(stage: Stage, draws: Mixture) -> list[Floats]:
    """For each release, values of the further variables in the user's constraints."""
    found = [witness(stage, release) for _, release in draws] if stage.constraints else []
    known = [each for each in found if each is not None and len(each)]
    return known if len(known) == len(found) else []


def as_rows(stage: Stage) -> tuple[OwnRows, ...]:
    """A stage's constraints as a file holds them."""
    own = compiled(stage).own
    return () if own is None else (OwnRows(", ".join(c.name for c in stage.constraints), own),)


def with_rows(game: Game) -> Game:
    """Rows may depend on the weights, so each context with a stage of its own gets its own."""
    by_context = {
        name: {**own, "constraints": as_rows(game.stages[game.chain.index(name)])}
        for name, own in game.by_context.items()
    }
    return game.replace(constraints=as_rows(game.stage), by_context=by_context)


def bounding_attacks(stage: Stage, prices: Floats) -> Floats:
    """Attacks under which no release earns more, at these prices, than against a free adversary."""
    fill = _LeastLeak(stage)
    attacks: dict[bytes, Floats] = {}
    for _ in range(_MOST_ROUNDS):
        # Where the attacks so far let the user do best, add the attack that answers it.
        accuracies, leaks, _ = LeakCurve.under_attacks(stage, list(attacks.values())).best(prices)
        known = len(attacks)
        for accuracy, leak in set(zip(accuracies.tolist(), leaks.tolist(), strict=True)):
            release = fill.release(accuracy)
            attack = stage.best_attack(release)
            if stage.leak_against(release, attack) > leak:
                attacks.setdefault(attack.tobytes(), attack)
        if len(attacks) == known:
            break
    return np.array(list(attacks.values())).reshape(-1, len(stage.weights))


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
