"""The experiments of the paper's section V, for one user.

The chain is fitted to the first half of the trace. Half of its contexts are sensitive and three
sensors have random weights, both drawn from the seed and the user's name. The results are rows of
plain data, whose columns `COLUMNS` names.
"""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from privgame.models.checks import Flags, Floats, Integers
from privgame.models.context.chain import Chain
from privgame.models.context.game import Game
from privgame.models.context.policy import Policy
from privgame.models.context.trace import BREAK, Trace
from privgame.models.maxmin.dynamics import Profile
from privgame.models.maxmin.policy import Solution
from privgame.solvers.deadline import Deadline
from privgame.solvers.game import baselines
from privgame.solvers.game.fixed_play import pair_values
from privgame.solvers.game.learners import Learner, run
from privgame.solvers.game.loop import Loop
from privgame.solvers.game.outer_loop import solve_game
from privgame.solvers.stage.closed_form import ClosedForm
from privgame.solvers.stage.solver import DEFAULT_GAP
from privgame.validation.checks.learned import solved_like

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
        usual = Contest.of(base.replace(**changes), usual_rivals)
        for (varied, setting), game in settings.items():
            theirs = rivals.get((varied, setting))
            contest = Contest.of(game.replace(**changes), theirs) if theirs else usual
            rows["payoffs"] += [(name, varied, setting, *each) for each in contest.payoffs]
            if varied == "share":
                held = solve_game(contest.game.replace(omega=base.omega), _SOLVER).value
                rows["payoffs"].append((name, varied, setting, "omega held", OWN_WORST, held))
        found = {"replays": usual.replays(testing)}
        if name in ONLINE:
            found |= _responses(usual.game, usual.optimum)
            found["convergence"] = list(_convergence(usual.game, usual.optimum, plan, [*seeds, 1]))
        for table, listed in found.items():
            rows[table] += [(name, *each) for each in listed]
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


@dataclass(frozen=True, eq=False)
class Contest:
    """The proposed, myopic and fixed policies in one game.

    `outcomes` holds each one's quality and leak in every state against its own worst case, and
    `payoffs` has a (policy, adversary, value) for both adversaries.
    """

    game: Game
    optimum: Solution[Policy]
    outcomes: dict[str, tuple[Floats, Floats]]
    payoffs: list[tuple[str, str, float]]

    @classmethod
    def of(cls, game: Game, rivals: dict[str, Profile] | None = None) -> "Contest":
        # The game's own closed form would assume what is measured: that the myopic price is right.
        optimum = solve_game(game, _SOLVER, loop=Loop.POLICY_ITERATION)
        policies = {"proposed": optimum.policy.profiles[0], **(rivals or _rivals(game))}
        results, payoffs, prior = {}, [], game.chain.prior
        for policy, profile in policies.items():
            releases = np.reshape(profile.points, (len(prior), -1, SENSORS))[:, : game.shape[1]]
            signals = releases * game.stage.weights
            accuracies = signals.sum(axis=-1)
            leaks = np.sort(signals)[..., -int(game.stage.power) :].sum(axis=-1)
            worst, attacked = _worst_values(game, accuracies, leaks)
            played = _values(game, accuracies, (signals * optimum.policy.attacks).sum(axis=-1))
            results[policy] = game.stage.quality.values(accuracies), leaks * attacked
            payoffs.append((policy, OWN_WORST, float(prior @ worst[:, 0])))
            payoffs.append((policy, OPTIMUMS, float(prior @ played[:, 0])))
        return cls(game, optimum, results, payoffs)

    def replays(self, testing: Trace) -> list[Row]:
        known = {name: position for position, name in enumerate(self.game.contexts)}
        # BREAK is −1, so it picks the last entry.
        path = np.array([*(known.get(name, _UNSEEN) for name in testing.contexts), BREAK])
        path = path[testing.steps]
        counts = int((path != BREAK).sum()), int((path == _UNSEEN).sum())
        return [
            (policy, value, _replay(self.game, *self.outcomes[policy], path), *counts)
            for policy, adversary, value in self.payoffs
            if adversary == OWN_WORST
        ]


def _replay(game: Game, qualities: Floats, leaks: Floats, path: Integers) -> float:
    """The mean reward along a real path, divided by 1 − γ to stand beside a value.

    The chance of a breach is carried along exactly. An unseen context releases nothing, and has no
    known sensitivity for a breach to expose.
    """
    rewards = (qualities - game.leak_prices * leaks - game.breach_charges).tolist()
    chances, silent = leaks.tolist(), game.stage.quality.at(0.0)
    total, breached = 0.0, 0.0
    for context in path.tolist():
        if context < 0:
            total, breached = total + silent * (context == _UNSEEN), 0.0
            continue
        total += (1 - breached) * rewards[context][0] + breached * rewards[context][-1]
        breached = (1 - breached) * chances[context][0] + breached * chances[context][-1]
    return total / int((path != BREAK).sum()) / (1 - game.discount)


def _responses(game: Game, optimum: Solution[Policy]) -> dict[str, list[Row]]:
    """The optimal play in a context of each sensitivity, with the future at its mean."""
    drop = game.chain.prior @ (optimum.values[:, 0] - optimum.values[:, 1])
    prices = game.omega * _SENSITIVITIES + game.discount * drop
    # At a price of exactly 0 the adversary abstains, which would show as a spike in the leak.
    swept = _SOLVER.sweep(game.stage, np.maximum(prices, 1e-12), DEFAULT_GAP, Deadline())
    accuracies, releasing = swept.accuracies, swept.accuracies > 0
    switches = (
        float(_SENSITIVITIES[accuracies == 1].max(initial=0.0)),
        float(_SENSITIVITIES[~releasing].min(initial=_SENSITIVITIES[-1])),
        float(accuracies[releasing].min(initial=1.0)),
        float(np.diff([accuracies, swept.leaks]).max()),
    )
    curve = np.column_stack([_SENSITIVITIES, accuracies, swept.leaks])[_KEPT_SENSITIVITIES]
    return {"responses": curve.tolist(), "switches": [switches]}


def _convergence(
    game: Game, optimum: Solution[Policy], plan: Plan, seeds: list[int]
) -> Iterator[Row]:
    """Each learner's steps under each stopping rule, or None if the run ends first."""
    for learner in Learner:
        played = run(game, _SOLVER, learner, steps=plan.steps, seed=seeds)
        solved = solved_like(played.history[-1].values, optimum)
        needed = {rule: played.reached.get(level) for rule, level in UPDATE_RULES.items()}
        needed |= {REGRET_RULE: None, ERROR_RULE: None}
        # A distance counts from the recorded step after which it stays small.
        for step, values, _ in reversed(played.history):
            if _regret(game, optimum, values) >= SMALL_REGRET:
                break
            needed[REGRET_RULE] = step
        for step, values, _ in reversed(played.history):
            if np.abs(values - solved).max() >= SMALL_ERROR:
                break
            needed[ERROR_RULE] = step
        yield from ((str(learner), rule, steps, played.unvisited) for rule, steps in needed.items())


def _regret(game: Game, optimum: Solution[Policy], learned: Floats) -> float:
    """What the policy that these values recommend loses to the optimum, from the game's start."""
    # The tiny floor keeps the leak that a release allows, where the price would deter the attack.
    prices = np.maximum(game.prices(np.broadcast_to(learned, game.shape)), 1e-12)
    swept = _SOLVER.sweep(game.stage, prices, DEFAULT_GAP, Deadline())
    earned, _ = _worst_values(game, swept.accuracies, swept.leaks)
    return optimum.value - float(game.chain.prior @ earned[:, 0])


def _first(ranked: list[str], share: float) -> list[str]:
    return ranked[: max(int(share * len(ranked) + 0.5), 1)]
