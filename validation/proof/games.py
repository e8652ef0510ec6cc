"""The front door: each kind of game, rebuilt in balls behind one small interface."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping

import numpy as np
from flint import arb

from privgame.models.checks import Floats
from privgame.models.context.stage import Stage
from privgame.models.maxmin.arrays import Arrays
from privgame.models.maxmin.certificate import Evidence
from privgame.models.maxmin.declared import DeclaredStage
from privgame.models.maxmin.moves import Stages
from privgame.models.maxmin.statements import Statement
from privgame.validation.proof.context_stage import ExactStage
from privgame.validation.proof.declared_stage import ExactDeclared
from privgame.validation.proof.findings import AGREEMENT, FileClaim, Findings
from privgame.validation.proof.intervals import ZERO, above, exact, largest
from privgame.validation.proof.matrix_game import ExactMatrix
from privgame.validation.proof.plays import DisprovedError, Judged, Play


class ExactGame(ABC):
    """A game with a stated policy. `values` are by step and entry, for a user who maximises."""

    claims: frozenset[FileClaim] = frozenset()
    """What its file claims, beyond what every file does."""

    def __init__(self, statement: Statement) -> None:
        self.statement, self.policy = statement, statement.policy
        self.values = [(self.policy.game.sense * v).tolist() for v in self.policy.step_values]
        self.sizes: list[Floats] = []
        """A row for each part of the payoff: its size near the stated play, and at it."""

    def play(self, step: int, entry: int) -> Play:
        profile, evidence = self.policy.profiles[step], self.statement.certificate
        return Play(
            profile.draws(entry), profile.attacks[entry], evidence.get((step, entry), Evidence())
        )

    @abstractmethod
    def judged(self, step: int) -> Iterator[Judged]:
        """The Bellman equation of each state in play, with the stated values on its right."""

    def check_figures(self, findings: Findings) -> None:
        """Whatever else the file states, once every state has been judged."""
        if (stated := self.statement.value) != self.policy.value:
            fault = f"value is stated as {stated!r}, and the start's is {self.policy.value!r}"
            findings.check(FileClaim.FIGURES, [fault])


class SingleStage(ExactGame):
    """A stage at its own prices, after which the game ends."""

    def __init__(self, statement: Statement) -> None:
        super().__init__(statement)
        self._stage = self.policy.game.dynamics.stage(0)
        self.claims = _of_terms(self._stage)

    def judged(self, step: int) -> Iterator[Judged]:
        stage, play = self._stage, self.play(0, 0)
        if isinstance(stage, Stage):
            yield ExactStage(stage).judge(play, arb(stage.price), stage.price)
            self.sizes.append(np.ones((1, 2)))
        else:
            assert isinstance(stage, DeclaredStage)
            declared, prices = ExactDeclared(stage), exact(stage.prices or [0.0] * len(stage.moves))
            yield declared.judge(play, prices)
            self.sizes.append(
                np.reshape([*declared.sizes(play, declared.form.at(prices))], (-1, 2))
            )


class StochasticGame(ExactGame):
    """A game whose chances are part of the file, and so must be shown to be probabilities.

    That is needed only for the policy's own actions against any attack, and for any action against
    the certificate's attacks. A chance that rounding has taken below 0 counts as 0, and what that
    could change is taken off the bounds.
    """

    def __init__(self, statement: Statement) -> None:
        super().__init__(statement)
        self._game = game = self.policy.game
        self._stages: dict[int, ExactDeclared] = {}
        declared = game.dynamics.stages if isinstance(game.dynamics, Stages) else ()
        self.claims = frozenset({FileClaim.CHANCES}).union(*map(_of_terms, declared))
        self._lengths: list[arb] | None = None
        if game.discount == 1 and game.horizon is None:
            self.claims |= {FileClaim.ENDS}
            stated = np.zeros(len(game.states)) if game.lengths is None else game.lengths
            self._lengths, self._longest = exact(stated), arb(float(stated.max()))
        if isinstance(game.dynamics, Arrays):
            rewards, first = np.abs(game.dynamics.rewards), self.policy.profiles[0]
            used = np.einsum("sab,sa,sb->sab", rewards, first.points, first.attacks)
            self.sizes.append(np.column_stack([rewards.ravel(), used.ravel()]))

    def judged(self, step: int) -> Iterator[Judged]:
        worth = self._worth(step)
        for entry, state in enumerate(self.policy.profiles[step].states.tolist()):
            play = self.play(step, entry)
            stage, successors = self._stage(state, play)
            prices = [ZERO if worth is None else worth[each] for each in successors]
            found = stage.judge(play, prices)
            negative, over = stage.chance_errors(found)
            if not negative <= 2 * AGREEMENT:
                fault = f"a chance may be as low as {-above(negative):.6g}"
                raise DisprovedError(FileClaim.CHANCES, fault)
            if not over <= 2 * AGREEMENT:
                fault = f"the chances may sum to {1 + above(over):.12g}"
                raise DisprovedError(FileClaim.CHANCES, fault)
            decay = 1 - self._game.discount * (1 + over + negative)
            if (lengths := self._lengths) is not None:
                onward = stage.most_expected(found, [lengths[each] for each in successors])
                decay = (lengths[state] - onward) / self._longest - negative
                if not (lengths[state] > 0 and decay > 0):
                    fault = "the game is not shown to end: the stated lengths do not fall from here"
                    raise DisprovedError(FileClaim.ENDS, fault)
            doubt = ZERO if negative.is_zero() else negative * largest(map(abs, prices))
            yield found.shifted(-doubt, doubt, decay)

    def _worth(self, step: int) -> Mapping[int, arb] | None:
        """What arriving in each state is worth, discounted. Past the horizon, nothing is."""
        following = step if self._game.horizon is None else step + 1
        if following == self._game.horizon:
            return None
        pairs = zip(
            self.policy.profiles[following].states.tolist(), self.values[following], strict=True
        )
        return {state: arb(value) * self._game.discount for state, value in pairs}

    def _stage(self, state: int, play: Play) -> tuple[ExactDeclared | ExactMatrix, list[int]]:
        """A state's stage, and where its moves lead."""
        if isinstance(dynamics := self._game.dynamics, Arrays):
            matrix = ExactMatrix(dynamics, state)
            return matrix, matrix.successors.tolist()
        assert isinstance(dynamics, Stages)
        if state not in self._stages:
            stage = self._stages[state] = ExactDeclared(dynamics.stages[state])
            constant = [abs(float(stage.form.base.constant))] * 2
            self.sizes.append(np.array([constant, *stage.sizes(play, stage.form.base)]))
        return self._stages[state], dynamics.successors[state].tolist()


def _of_terms(stage: object) -> frozenset[FileClaim]:
    """A sigmoid is defined everywhere, so a file of sigmoids claims nothing about its terms."""
    terms = stage.form.terms if isinstance(stage, DeclaredStage) else ()
    return frozenset({FileClaim.TERMS for each in terms if each.curve.kind != "sigmoid"})
