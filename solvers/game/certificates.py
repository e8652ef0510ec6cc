"""Finding the certificate with which `prove` bounds an answer, and needs no solver.

Nothing here is trusted. A poor choice gives a loose bound and a failed proof, never a wrong one.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.missing_code import stood_in_for
from privgame.models.context.policy import Policy
from privgame.models.context.restrictions import OwnRows
from privgame.models.context.stage import Stage
from privgame.models.limits import MAX_LEAVES, MAX_TREE_NUMBERS
from privgame.models.maxmin.certificate import Evidence, Tree
from privgame.models.maxmin.policy import MarkovPolicy, Solution
from privgame.models.maxmin.results import Mixture
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.models.maxmin.statements import ContextFigures, Statement
from privgame.solvers.game.once import as_policy
from privgame.solvers.stage.feasibility import witness
from privgame.solvers.stage.leak_curve import LeakCurve
from privgame.solvers.stage.problem import compiled, problem_of
from privgame.solvers.stage.replies import proof_tree

# A closed form's bound is tighter than a tree can be. A proof allows a stage ten times this.
_LEAST_ROOM = 1e-10
_MOST_ROUNDS = 60
_CONVEX = {"mixed", "attack_costs", "at_least", "at_most", "levels", "min_accuracy", "max_leak"}
_Found = Iterator[tuple[tuple[int, int], Evidence]]


def certified(
    solved: StageResult | MarkovPolicy | Solution[MarkovPolicy], user: str | None = None
) -> Statement:
    """All that a file would state, with constraints as rows. Here alone is its kind chosen."""
    policy = as_policy(solved)
    policy = replace(policy, user=policy.user if user is None else user)
    if stage := policy.game.single_stage:
        result = solved if isinstance(solved, StageResult) else _as_result(stage, policy)
        if not isinstance(stage, Stage):
            found = dict(_Finder(policy, _LEAST_ROOM * stage.scale()).of_states())
            return Statement.of_stage("stage", result, user, found[0, 0])
        if stage.constraints:
            stage = stage.replace(constraints=_as_rows(stage))
        finder = _Finder(policy, _LEAST_ROOM)
        tree = finder.tree(stage.at_price(max(stage.price, 0.0)), 0, 0, finder.ceilings(0)[0])
        evidence = Evidence(tree, witnesses=_witnesses(stage, result.draws))
        return Statement.of_stage("context_stage", replace(result, stage=stage), user, evidence)
    if not isinstance(policy, Policy):
        return Statement("stochastic_game", policy, policy.value, dict(_Finder(policy).of_states()))
    game, certificate = policy.game, dict(_Finder(policy).of_contexts(policy))
    if missing := stood_in_for(game):
        game = game.replace(**dict.fromkeys(missing))
    figures = ContextFigures(game.omega, game.chain.prior, game.sensitivity, game.sensitive)
    if "constraints" in game.extensions:  # Rows may depend on a context's own weights.
        by_context = game.by_context
        for name, own in by_context.items():
            own["constraints"] = _as_rows(game.stages[game.chain.index(name)])
        game = game.replace(constraints=_as_rows(game.stage), by_context=by_context)
    return Statement("context_game", replace(policy, game=game), policy.value, certificate, figures)


def _as_result(stage: BaseStage, policy: MarkovPolicy) -> StageResult:
    """The policy of a game that is only this stage, as the stage's own answer."""
    (profile,), value, gap = policy.profiles, policy.value, policy.error_bound
    bound = None if gap is None else value + stage.sense * gap
    about = policy.status, policy.solver, policy.tolerance
    return stage.result_type(stage, value, bound, profile.draws(0), profile.attacks[0], *about)


class _Finder:
    """The trees of one policy must together fit a file that can be read again."""

    def __init__(self, policy: MarkovPolicy, least_room: float = 0.0) -> None:
        self._policy, self._numbers_left = policy, MAX_TREE_NUMBERS
        # What each step may add to the bound, if all add the same.
        self._room = (policy.error_bound or 0.0) / policy.game.length + least_room

    def of_states(self) -> _Found:
        """In a matrix game, the stated attack is the whole certificate, unless it is too weak."""
        dynamics = self._policy.game.dynamics
        for step, profile in enumerate(self._policy.profiles):
            worth, ceilings = self._policy.worth_after(step), self.ceilings(step)
            entries = np.arange(len(ceilings))
            if (matrices := dynamics.matrices(worth)) is not None:
                most = np.einsum("sab,sb->sa", matrices, np.asarray(profile.attacks)).max(axis=1)
                entries = entries[most > ceilings - self._room / 1000]
            stages = dynamics.stages_at(profile.states[entries].tolist(), worth)
            for entry, stage in zip(entries.tolist(), stages, strict=True):
                reply = problem_of(stage).reply_slopes(profile.draws(entry))
                yield (step, entry), Evidence(self.tree(stage, step, entry, ceilings[entry]), reply)

    def of_contexts(self, policy: Policy) -> _Found:
        """A convex stage needs only attacks, or if it is mixed nothing: its own is the bound."""
        game, ceilings, profile = policy.game, self.ceilings(0), policy.profiles[0]
        if policy.lacks_code or "quality" in game.extensions:
            return
        prices = np.maximum(game.prices(policy.values), 0.0).ravel()
        for stage, contexts in game.stage_groups:
            states = np.arange(len(prices)).reshape(game.shape)[contexts].ravel().tolist()
            capped_mixture = stage.mixed and stage.max_leak is not None
            if stage.choices or capped_mixture or not _CONVEX.issuperset(stage.extensions):
                for group in self._groups(states, prices):
                    priced = stage.at_price(prices[group[0]])
                    tree = self.tree(priced, 0, group[0], ceilings[group].min())
                    for state in group:
                        witnesses = _witnesses(stage, profile.draws(state))
                        yield (0, state), Evidence(tree, witnesses=witnesses)
            elif not stage.mixed:
                evidence = Evidence(attacks=_bounding_attacks(stage, np.unique(prices[states])))
                yield from (((0, state), evidence) for state in states)

    def ceilings(self, step: int) -> Floats:
        """The most that the stage of each state in play may be shown to be worth."""
        policy, game = self._policy, self._policy.game
        constants = game.dynamics.constants(policy.worth_after(step))[game.schedule[step]]
        return game.sense * policy.step_values[step] - constants + self._room

    def tree(self, stage: BaseStage, step: int, entry: int, ceiling: float) -> Tree | None:
        """A tree that holds a stage under `ceiling`. For a mixture, its own attack must."""
        profile, problem = self._policy.profiles[step], problem_of(stage)
        form, attack = problem.form, profile.attacks[entry]
        attacks = len(form.adversary) * (1 + len(form.robust_rows))
        size = 10 + attacks + len(form.offsets) + len(form.user.row_names)
        most = min(MAX_LEAVES, self._numbers_left // size)
        if self._policy.error_bound is None or not most or "quality" in stage.extensions:
            return None
        # A fifth of the room is kept for rounding. The gap is small, as it is added to the value
        # of any better action that the search comes upon.
        earned = problem.earned(profile.draws(entry), attack)
        room = max(ceiling - earned, 0.0)
        posed = problem.against(attack) if stage.mixed else problem
        tree = proof_tree(posed, earned + 0.8 * room, 1e-6 * room, most)
        # A search that gave up is charged too, or every state would take as long to do the same.
        self._numbers_left -= size * (most if tree is None else (len(tree) + 1) // 2)
        return tree

    def _groups(self, states: list[int], prices: Floats) -> list[list[int]]:
        """States with one attack, at prices that differ by rounding, can share a tree."""
        attacks = self._policy.profiles[0].attacks
        cheapest, *others = sorted(states, key=prices.__getitem__)
        groups = [[cheapest]]
        for state in others:
            first = groups[-1][0]
            close = prices[state] - prices[first] <= self._room / 1000
            if close and np.array_equal(attacks[first], attacks[state]):
                groups[-1].append(state)
            else:
                groups.append([state])
        return groups


def _witnesses(stage: Stage, draws: Mixture) -> list[Floats]:
    """For each release, values of the further variables in the user's constraints."""
    found = [witness(stage, release) for _, release in draws] if stage.constraints else []
    known = [each for each in found if each is not None and len(each)]
    return known if len(known) == len(found) else []


def _as_rows(stage: Stage) -> tuple[OwnRows, ...]:
    own = compiled(stage).own
    return () if own is None else (OwnRows(", ".join(c.name for c in stage.constraints), own),)


def _bounding_attacks(stage: Stage, prices: Floats) -> Floats:
    """Attacks under which no release earns more, at these prices, than against a free adversary."""
    least_leaking = _water_filling(stage)
    attacks: dict[bytes, Floats] = {}
    for _ in range(_MOST_ROUNDS):
        # Where the attacks so far let the user do best, add the attack that answers it.
        accuracies, leaks, _ = LeakCurve.under_attacks(stage, list(attacks.values())).best(prices)
        known = len(attacks)
        for accuracy, leak in set(zip(accuracies.tolist(), leaks.tolist(), strict=True)):
            attack = stage.best_attack(release := least_leaking(accuracy))
            if stage.leak_against(release, attack) > leak:
                attacks.setdefault(attack.tobytes(), attack)
        if len(attacks) == known:
            break
    return np.array(list(attacks.values())).reshape(-1, len(stage.weights))


def _water_filling(stage: Stage) -> Callable[[float], Floats]:
    """Within the sensors' limits the leak is least when z_i rises with w_i·t, for one level t."""
    least, most = (stage.weights * bound for bound in stage.box)
    # A sensor that is free to attack is always taken, and so is filled last.
    rates = np.where(stage.costs > 0, stage.costs, 1e-30)
    levels = np.unique([least / rates, most / rates])

    def signal(at: int) -> Floats:
        return np.asarray(np.clip(rates * levels[max(at, 0)], least, most))

    def release(accuracy: float) -> Floats:
        at = bisect_left(range(len(levels) - 1), accuracy, key=lambda at: signal(at).sum())
        below, above = signal(at - 1), signal(at)
        share = np.interp(accuracy, [below.sum(), above.sum()], [0, 1])
        return (below + share * (above - below)) / np.where(stage.weights > 0, stage.weights, 1.0)

    return release
