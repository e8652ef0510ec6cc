"""Finding the certificate with which `prove` bounds an answer, and needs no solver.

Nothing here is trusted. A poor choice gives a loose bound and a failed proof, never a wrong one.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.policy import Policy
from privgame.models.context.stage import Stage
from privgame.models.limits import MAX_LEAVES, MAX_TREE_NUMBERS
from privgame.models.maxmin.certificate import Evidence, Tree
from privgame.models.maxmin.policy import MarkovPolicy, Solution
from privgame.models.maxmin.results import Mixture
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.models.maxmin.statements import ContextFigures, Statement
from privgame.solvers.game import context_certificates as context
from privgame.solvers.stage.problem import problem_of
from privgame.solvers.stage.replies import proof_tree

# A closed form's bound is tighter than a tree can be. A proof allows a stage ten times this.
_LEAST_ROOM = 1e-10
_Found = Iterator[tuple[tuple[int, int], Evidence]]


def certified(
    solved: StageResult | MarkovPolicy | Solution[MarkovPolicy], user: str | None = None
) -> Statement:
    """All that a file would state, with any constraints of the user's as rows."""
    if isinstance(solved, StageResult):
        stage = solved.stage
        if isinstance(stage, Stage) and stage.constraints:
            solved = replace(solved, stage=stage.replace(constraints=context.as_rows(stage)))
        statement = Statement.of_stage(solved, user)
        return replace(statement, certificate=dict(_Finder(statement.policy).of_stage(solved)))
    policy = solved.policy if isinstance(solved, Solution) else solved
    policy = replace(policy, user=policy.user if user is None else user)
    if not isinstance(policy, Policy):
        return Statement(policy, policy.value, dict(_Finder(policy).of_states()))
    game, provable = policy.game, not (policy.lacks_code or "quality" in policy.game.extensions)
    certificate = dict(_Finder(policy).of_contexts(policy)) if provable else {}
    figures = ContextFigures(game.omega, game.chain.prior, game.sensitivity, game.sensitive)
    if "constraints" in game.extensions:
        policy = replace(policy, game=context.with_rows(game))
    return Statement(policy, policy.value, certificate, figures)


class _Finder:
    """The trees of one policy must together fit a file that can be read again."""

    def __init__(self, policy: MarkovPolicy) -> None:
        self._policy, self._numbers_left = policy, MAX_TREE_NUMBERS
        # What each step may add to the bound, if all add the same.
        self._room = (policy.error_bound or 0.0) / policy.game.length

    def of_stage(self, result: StageResult) -> _Found:
        stage, ceiling = result.stage, self._ceilings(0)[0]
        if isinstance(stage, Stage):
            stage = stage.at_price(max(stage.price, 0.0))
        if "quality" not in stage.extensions:
            ceiling += _LEAST_ROOM * stage.scale()
            yield (0, 0), self._evidence(stage, result.draws, self._tree(stage, 0, 0, ceiling))

    def of_states(self) -> _Found:
        """In a matrix game, the stated attack is the whole certificate, unless it is too weak."""
        game = self._policy.game
        for step, profile in enumerate(self._policy.profiles):
            worth, ceilings = self._policy.worth_after(step), self._ceilings(step)
            entries = np.arange(len(ceilings))
            if (matrices := game.dynamics.matrices(worth)) is not None:
                most = np.einsum("sab,sb->sa", matrices, np.asarray(profile.attacks)).max(axis=1)
                entries = entries[most > ceilings - self._room / 1000]
            stages = game.dynamics.stages_at(profile.states[entries].tolist(), worth)
            for entry, stage in zip(entries.tolist(), stages, strict=True):
                tree = self._tree(stage, step, entry, ceilings[entry])
                yield (step, entry), self._evidence(stage, profile.draws(entry), tree)

    def of_contexts(self, policy: Policy) -> _Found:
        """A convex stage needs only attacks, or if it is mixed nothing: its own is the bound."""
        game, ceilings = policy.game, self._ceilings(0)
        prices, profile = np.maximum(game.prices(policy.values), 0.0).ravel(), policy.profiles[0]
        for stage, contexts in game.stage_groups:
            states = np.arange(len(prices)).reshape(game.shape)[contexts].ravel().tolist()
            if not context.is_convex(stage):
                for group in self._groups(states, prices):
                    priced = stage.at_price(prices[group[0]])
                    tree = self._tree(priced, 0, group[0], ceilings[group].min())
                    yield from (
                        ((0, s), self._evidence(priced, profile.draws(s), tree)) for s in group
                    )
            elif not stage.mixed:
                attacks = context.bounding_attacks(stage, np.unique(prices[states]))
                yield from (((0, state), Evidence(attacks=attacks)) for state in states)

    def _groups(self, states: list[int], prices: Floats) -> list[list[int]]:
        """States with one attack, at prices that differ by rounding, can share a tree."""
        attacks = self._policy.profiles[0].attacks
        groups: list[list[int]] = []
        for state in sorted(states, key=prices.__getitem__):
            first = groups[-1][0] if groups else state
            same = np.array_equal(attacks[first], attacks[state])
            if groups and same and prices[state] - prices[first] <= self._room / 1000:
                groups[-1].append(state)
            else:
                groups.append([state])
        return groups

    def _ceilings(self, step: int) -> Floats:
        """The most that the stage of each state in play may be shown to be worth."""
        policy, game = self._policy, self._policy.game
        constants = game.dynamics.constants(policy.worth_after(step))[game.schedule[step]]
        return game.sense * policy.step_values[step] - constants + self._room

    def _evidence(self, stage: BaseStage, draws: Mixture, tree: Tree | None) -> Evidence:
        if isinstance(stage, Stage):
            return Evidence(tree, witnesses=context.witnesses(stage, draws))
        return Evidence(tree, problem_of(stage).reply_slopes(draws))

    def _tree(self, stage: BaseStage, step: int, entry: int, ceiling: float) -> Tree | None:
        """A tree that holds a stage under `ceiling`. For a mixture, its own attack must."""
        profile, problem = self._policy.profiles[step], problem_of(stage)
        form, attack = problem.form, profile.attacks[entry]
        attacks = len(form.adversary) * (1 + len(form.robust_rows))
        size = 10 + attacks + len(form.offsets) + len(form.user.row_names)
        most = min(MAX_LEAVES, self._numbers_left // size)
        if self._policy.error_bound is None or not most:
            return None
        # A fifth of the room is kept for rounding. The gap is small, as it is added to the value
        # of any better action that the search comes upon.
        earned = problem.earned(profile.draws(entry), attack)
        room, posed = (
            max(ceiling - earned, 0.0),
            problem.against(attack) if stage.mixed else problem,
        )
        tree = proof_tree(posed, earned + 0.8 * room, 1e-6 * room, most)
        # A search that gave up is charged too, or every state would take as long to do the same.
        self._numbers_left -= size * (most if tree is None else (len(tree) + 1) // 2)
        return tree
