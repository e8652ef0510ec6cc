"""What lets `prove` bound a policy of the context game: attacks, trees and witnesses."""

from dataclasses import replace

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.game import Game
from privgame.models.context.policy import Certificate, Policy
from privgame.models.context.stage import Stage
from privgame.models.maxmin.certificate import Tree
from privgame.solvers.stage.certificates import Forest, as_rows
from privgame.solvers.stage.feasibility import witness
from privgame.solvers.stage.leak_curve import LeakCurve

_MOST_ROUNDS = 60
_CONVEX = {"mixed", "attack_costs", "at_least", "at_most", "levels", "min_accuracy", "max_leak"}
Place = tuple[int, int]


def certified_policy(policy: Policy) -> Policy:
    """The policy with a certificate, and with any constraints of its game as rows."""
    game = policy.game
    if policy.certificate is None and not (policy.lacks_code or "quality" in game.extensions):
        policy = replace(policy, certificate=_certificate(policy))
    return replace(policy, game=_with_rows(game)) if "constraints" in game.extensions else policy


def _certificate(policy: Policy) -> Certificate | None:
    """A convex stage that is mixed needs none: its own attack in each state is the bound."""
    game, forest = policy.game, Forest()
    prices = np.maximum(game.prices(policy.values), 0.0)
    usual = None
    own: dict[int, Floats] = {}
    trees: dict[Place, Tree] = {}
    witnesses: dict[Place, list[Floats]] = {}
    for stage, contexts in game.stage_groups:
        if not _convex(stage):
            states = [(c, r) for c in contexts.tolist() for r in range(game.shape[1])]
            trees |= _trees(policy, stage, states, prices, forest)
            witnesses |= _witnesses(policy, stage, states)
        elif not stage.mixed:
            attacks = _attacks(stage, np.unique(prices[contexts]))
            if stage.key == game.stage.key:
                usual = attacks
            else:
                own |= dict.fromkeys(contexts.tolist(), attacks)
    found = usual is not None or own or trees or witnesses
    return Certificate(usual, trees, witnesses, own) if found else None


def _convex(stage: Stage) -> bool:
    """Whether a list of attacks bounds it tightly at every price."""
    capped_mixture = stage.mixed and stage.max_leak is not None
    return set(stage.extensions) <= _CONVEX and not (stage.choices or capped_mixture)


def _trees(
    policy: Policy, stage: Stage, states: list[Place], prices: Floats, forest: Forest
) -> dict[Place, Tree]:
    """States with one play, at prices that differ by rounding, share a tree."""
    if policy.error_bound is None:
        return {}
    game = policy.game
    room = (1 - game.discount) * policy.error_bound
    ceilings = policy.values - game.continuation(policy.values) + room
    groups: list[list[Place]] = []
    for state in sorted(states, key=prices.__getitem__):
        first = groups[-1][0] if groups else state
        same = np.array_equal(policy.attacks[first], policy.attacks[state])
        if groups and same and prices[state] - prices[first] <= room / 1000:
            groups[-1].append(state)
        else:
            groups.append([state])
    trees: dict[Place, Tree] = {}
    for group in groups:
        (context, column), ceiling = group[0], min(ceilings[state] for state in group)
        priced, draws = stage.at_price(prices[group[0]]), policy.plays[context][column]
        if tree := forest.grow(priced, draws, policy.attacks[group[0]], float(ceiling)):
            trees |= dict.fromkeys(group, tree)
    return trees


def _witnesses(policy: Policy, stage: Stage, states: list[Place]) -> dict[Place, list[Floats]]:
    if not stage.constraints:
        return {}
    found = {(c, r): [witness(stage, x) for _, x in policy.plays[c][r]] for c, r in states}
    known = {state: [v for v in each if v is not None and len(v)] for state, each in found.items()}
    return {state: each for state, each in known.items() if len(each) == len(found[state])}


def _with_rows(game: Game) -> Game:
    """Rows may depend on the weights, so each context with a stage of its own gets its own."""
    by_context = {
        name: {**own, "constraints": as_rows(game.stages[game.chain.index(name)])}
        for name, own in game.by_context.items()
    }
    return game.replace(constraints=as_rows(game.stage), by_context=by_context)


def _attacks(stage: Stage, prices: Floats) -> Floats:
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
