"""The experiments of the paper's section V, for one user.

The chain is fitted to the first half of the trace. Half of its contexts are sensitive and three
sensors have random weights, both drawn from the seed and the user's name. The results are rows of
plain data, whose columns `COLUMNS` names.
"""

import math
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from privgame.models.checks import Flags, Floats
from privgame.models.context.chain import Chain
from privgame.models.context.game import Game
from privgame.models.context.trace import BREAK, Trace
from privgame.models.maxmin.dynamics import Profile
from privgame.solvers.game import baselines
from privgame.solvers.game.fixed_play import pair_values
from privgame.solvers.game.learners import Learner, Run, run, solved_like
from privgame.solvers.game.outer_loop import Loop, solve_game
from privgame.solvers.stage.closed_form import ClosedForm, water_filling

Row = tuple[str | float | None, ...]

PRINTED, CARRYOVER, OFFLINE = "as printed", "carryover 0.5", "offline"
ONLINE = (PRINTED, CARRYOVER)
OWN_WORST, OPTIMUMS = "own worst case", "proposed policy's adversary"
SHARE, THRESHOLD, POWER, SENSORS = 0.5, 0.7, 2, 3

UPDATE_RULES = {f"updates below {each:g}": each for each in (1e-2, 1e-3, 1e-4)}
SMALL_REGRET, SMALL_ERROR = 0.01, 0.1
REGRET_RULE, ERROR_RULE = f"regret below {SMALL_REGRET}", f"value error below {SMALL_ERROR}"
RULES = (*UPDATE_RULES, REGRET_RULE, ERROR_RULE)
MAIN_RULES = ("updates below 0.001", REGRET_RULE, ERROR_RULE)

COLUMNS = {
    "convergence": ("game", "learner", "rule", "steps", "unvisited"),
    "payoffs": ("game", "varied", "setting", "policy", "adversary", "value"),
    "responses": ("game", "sensitivity", "accuracy", "leak"),
    "switches": ("game", "full_up_to", "nothing_from", "least_accuracy", "largest_rise"),
    "replays": ("game", "policy", "predicted", "replayed", "steps", "unseen"),
}

_GAMES: dict[str, dict[str, float | str]] = {
    PRINTED: {},
    CARRYOVER: {"carryover": 0.5},
    OFFLINE: {"adversary": "offline"},
}
_SOLVER = ClosedForm()
_SENSITIVITIES = np.arange(2001) / 200  # Sens is at most 2 / (1 − γ).
_KEPT_SENSITIVITIES = slice(None, None, 10)
_UNSEEN = -2
_MOST_ROUNDS = 200


@dataclass(frozen=True)
class Plan:
    """How long each learner runs, and the settings that are tried."""

    steps: int
    shares: tuple[float, ...]
    thresholds: tuple[float, ...]


FULL = Plan(
    100_000, (0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9), (0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)
)
QUICK = Plan(1_000, (0.1, 0.5, 0.9), (0.2, 0.45, 0.7, 0.9))


def halves(trace: Trace) -> tuple[Trace, Trace]:
    """Split a trace so that each half has as many steps, not counting breaks."""
    places = np.flatnonzero(trace.steps != BREAK)
    first, second = np.split(trace.steps, [places[len(places) // 2]])
    return Trace(trace.contexts, first, trace.user), Trace(trace.contexts, second, trace.user)


def can_be_studied(trace: Trace) -> bool:
    """With one context in training there is nothing to hide."""
    steps = halves(trace)[0].steps
    return len(np.unique(steps[steps != BREAK])) > 1


def measure(trace: Trace, plan: Plan, seed: int) -> dict[str, list[Row]]:
    seeds = [seed, zlib.crc32(ascii(trace.user).encode())]
    random = np.random.default_rng(seeds)
    training, testing = halves(trace)
    chain = Chain.fit(training)
    # Larger shares extend smaller ones, so that a curve over shares follows one person.
    ranked = [chain.contexts[each] for each in random.permutation(len(chain))]
    base = Game(chain, _first(ranked, SHARE), random.random(SENSORS), POWER, threshold=THRESHOLD)

    settings = {("power", float(power)): base.replace(power=power) for power in (1, 2, SENSORS)}
    settings |= {("threshold", each): base.replace(threshold=each) for each in plan.thresholds}
    settings |= {
        ("share", each): base.replace(sensitive=_first(ranked, each)) for each in plan.shares
    }

    # The three games differ only in what follows a step, which the baselines do not look at.
    usual_rivals = _rivals(base)
    rivals = {
        key: _rivals(game) for key, game in settings.items() if game.settings() != base.settings()
    }

    rows: dict[str, list[Row]] = {table: [] for table in COLUMNS}
    for name, changes in _GAMES.items():
        usual = Contest(base.replace(**changes), usual_rivals)
        for (varied, setting), game in settings.items():
            theirs = rivals.get((varied, setting))
            contest = Contest(game.replace(**changes), theirs) if theirs else usual
            rows["payoffs"] += [(name, varied, setting, *each) for each in contest.payoffs]
            if varied == "share":
                held = solve_game(contest.game.replace(omega=base.omega), _SOLVER).value
                rows["payoffs"].append((name, varied, setting, "omega held", OWN_WORST, held))
        rows["replays"] += [(name, *each) for each in usual.replays(testing)]
        if name in ONLINE:
            curve, switches = usual.responses()
            rows["responses"] += [(name, *each) for each in curve]
            rows["switches"].append((name, *switches))
            for learner in Learner:
                played = run(usual.game, _SOLVER, learner, steps=plan.steps, seed=[*seeds, 1])
                needed = zip(RULES, usual.steps_needed(played), strict=True)
                unvisited = played.latest.count(math.inf)
                rows["convergence"] += [(name, str(learner), *each, unvisited) for each in needed]
    return rows


def _rivals(game: Game) -> dict[str, Profile]:
    return {"myopic": baselines.myopic(game, _SOLVER), "fixed": baselines.fixed(game)}


def _values(game: Game, accuracies: Floats, leaks: Floats) -> Floats:
    """Play counts only through these two, so an even release and an even attack stand for it."""
    shares = np.divide(leaks, accuracies, out=np.zeros(game.shape), where=accuracies > 0)
    releases, attacks = (np.outer(each, np.ones(SENSORS)) for each in (accuracies, shares))
    return pair_values(game, [Profile(game.schedule[0], releases, attacks)])[0].reshape(game.shape)


def _worst_values(game: Game, accuracies: Floats, leaks: Floats) -> tuple[Floats, Flags]:
    """The values if the adversary takes all of `leaks` or abstains, and where it attacks."""
    attacked = np.ones(game.shape, dtype=bool)
    for _ in range(_MOST_ROUNDS):
        prices = game.prices(values := _values(game, accuracies, leaks * attacked))
        # Switching only for a clear gain keeps rounding from causing a cycle.
        switch = np.where(attacked, -prices, prices) * leaks > 1e-15 * (1 + np.abs(values).max())
        if not switch.any():
            break
        attacked ^= switch
    return values, attacked & (prices > 0)


class Contest:
    """The proposed, myopic and fixed policies in one game.

    `outcomes` holds each one's quality and leak in every state against its own worst case, and
    `payoffs` has a (policy, adversary, value) for both adversaries.
    """

    def __init__(self, game: Game, rivals: dict[str, Profile] | None = None) -> None:
        # The game's own closed form would assume what is measured: that the myopic price is right.
        self.game, self.optimum = game, solve_game(game, _SOLVER, loop=Loop.POLICY_ITERATION)
        self.outcomes, self.payoffs, best, prior = {}, [], self.optimum.policy, game.chain.prior
        for policy, profile in {"proposed": best.profiles[0], **(rivals or _rivals(game))}.items():
            releases = np.reshape(profile.points, (len(prior), -1, SENSORS))[:, : game.shape[1]]
            signals = releases * game.stage.weights
            accuracies = signals.sum(axis=-1)
            leaks = np.sort(signals)[..., -int(game.stage.power) :].sum(axis=-1)
            worst, attacked = _worst_values(game, accuracies, leaks)
            played = _values(game, accuracies, (signals * best.attacks).sum(axis=-1))
            self.outcomes[policy] = game.stage.quality.values(accuracies), leaks * attacked
            for adversary, values in ((OWN_WORST, worst), (OPTIMUMS, played)):
                self.payoffs.append((policy, adversary, float(prior @ values[:, 0])))

    def replays(self, testing: Trace) -> list[Row]:
        known = {name: position for position, name in enumerate(self.game.contexts)}
        # BREAK is −1, so it picks the last entry.
        places = [*(known.get(name, _UNSEEN) for name in testing.contexts), BREAK]
        path = [places[each] for each in testing.steps.tolist()]
        steps, unseen = len(path) - path.count(BREAK), path.count(_UNSEEN)
        # Divided by 1 − γ, the mean reward of a step stands beside a value.
        unit = steps * (1 - self.game.discount)
        return [
            (policy, value, self._total(policy, path) / unit, steps, unseen)
            for policy, adversary, value in self.payoffs
            if adversary == OWN_WORST
        ]

    def responses(self) -> tuple[list[Row], list[float]]:
        """The optimal play in a context of each sensitivity, with the future at its mean."""
        game, (safe, breached) = self.game, self.optimum.values.T
        drop = game.chain.prior @ (safe - breached)
        accuracies, leaks = self._best_at(game.omega * _SENSITIVITIES + game.discount * drop)
        switches = [
            _SENSITIVITIES[accuracies == 1].max(initial=0.0),
            _SENSITIVITIES[accuracies == 0].min(initial=_SENSITIVITIES[-1]),
            accuracies[accuracies > 0].min(initial=1.0),
            np.diff([accuracies, leaks]).max(),
        ]
        curve = np.column_stack([_SENSITIVITIES, accuracies, leaks])[_KEPT_SENSITIVITIES]
        return curve.tolist(), [*map(float, switches)]

    def steps_needed(self, played: Run) -> list[int | None]:
        """A learner's steps under each of the `RULES`, or None if its run ended first."""

        def staying(is_small: Callable[[Floats], bool]) -> int | None:
            latest = takewhile(lambda record: is_small(record.values), reversed(played.history))
            return min((record.step for record in latest), default=None)

        solved = solved_like(played.history[-1].values, self.optimum)
        return [
            *map(played.reached.get, UPDATE_RULES.values()),
            staying(lambda values: self._regret(values) < SMALL_REGRET),
            staying(lambda values: np.abs(values - solved).max() < SMALL_ERROR),
        ]

    def _total(self, policy: str, path: list[int]) -> float:
        """The rewards along a real path, with the chance of a breach carried along exactly.

        An unseen context releases nothing, and has no known sensitivity for a breach to expose.
        """
        game, (qualities, leaks) = self.game, self.outcomes[policy]
        rewards = (qualities - game.leak_prices * leaks - game.breach_charges).tolist()
        chances, silent = leaks.tolist(), game.stage.quality.at(0.0)
        total, breached = 0.0, 0.0
        for context in path:
            if context < 0:
                total, breached = total + silent * (context == _UNSEEN), 0.0
                continue
            total += (1 - breached) * rewards[context][0] + breached * rewards[context][-1]
            breached = (1 - breached) * chances[context][0] + breached * chances[context][-1]
        return total

    def _regret(self, learned: Floats) -> float:
        """What the policy that these values recommend loses to the optimum, from the start."""
        prices = self.game.prices(np.broadcast_to(learned, self.game.shape))
        earned, _ = _worst_values(self.game, *self._best_at(prices))
        return self.optimum.value - float(self.game.chain.prior @ earned[:, 0])

    def _best_at(self, prices: Floats) -> tuple[Floats, Floats]:
        """The accuracies, and the leaks that they allow even where the price deters the attack."""
        return water_filling(self.game.stage).best(np.maximum(prices, 0.0))[:2]


def _first(ranked: list[str], share: float) -> list[str]:
    return ranked[: max(int(share * len(ranked) + 0.5), 1)]
