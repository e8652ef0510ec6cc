"""What the prover asks of a game of any kind, and how it judges the moves of a stochastic one.

Inside the prover, the user always maximises.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import NamedTuple, Protocol, Self

from flint import arb

from privgame.models.checks import Floats
from privgame.models.maxmin.certificate import Evidence
from privgame.models.maxmin.statements import Statement
from privgame.validation.proof.findings import AGREEMENT, DisprovedError, FileClaim, Findings
from privgame.validation.proof.intervals import ONE, ZERO, Vector, above, exact, largest, normalised

_ENDLESS = "the game is not shown to end: the stated lengths do not fall from here"


class Play(NamedTuple):
    """What a file states of one state at one step."""

    mixed: bool
    chances: Vector
    actions: list[list[float]]
    attack: Floats
    evidence: Evidence


class Judged(NamedTuple):
    """The play earns at least `earned`, and no play more than `most`. None is for no certificate.

    The stated attack is within `missed` of a best answer. That is None where the attack is judged
    by the bound that it gives, as beside a mixture.
    """

    earned: arb | None
    most: arb | None
    missed: arb | None
    loosened: bool = False
    """Whether an action is in its set only once the rows are loosened by their rounding."""
    decay: arb = ONE
    """The least share of an error in the values that this step removes, such as 1 − discount."""

    def shifted(self, down: arb, up: arb, decay: arb) -> Self:
        """With something added to each bound, as a state of a game."""
        earned = None if self.earned is None else self.earned + down
        most = None if self.most is None else self.most + up
        return self._replace(earned=earned, most=most, decay=decay)


def distribution(chances: list[float], claim: FileClaim) -> Vector:
    if not (chances and min(chances) >= 0 and abs(math.fsum(chances) - 1) <= AGREEMENT):
        raise DisprovedError(claim, f"the probabilities {chances!r:.200} are no distribution")
    return normalised(chances)


class ExactGame(ABC):
    """A game with a stated policy, whose `values` are by step and entry."""

    def __init__(self, statement: Statement, *claims: FileClaim) -> None:
        self.statement, self.policy = statement, statement.policy
        self.values = [(self.policy.game.sense * v).tolist() for v in self.policy.step_values]
        self.claims = set(claims)
        """What its file claims, beyond what every file does."""
        self.sizes: list[Floats] = []
        """A row for each part of the payoff: its size near the stated play, and at it."""

    @abstractmethod
    def judged(self) -> Iterator[Judged]:
        """Each step's Bellman equations, with the stated values on their right."""

    def check_figures(self, findings: Findings) -> None:
        """Whatever else the file states, once every state has been judged."""
        if (stated := self.statement.value) != self.policy.value:
            fault = f"value is stated as {stated!r}, and the start's is {self.policy.value!r}"
            findings.check(FileClaim.FIGURES, [fault])

    def play(self, step: int, entry: int, mixed: bool) -> Play:
        profile = self.policy.profiles[step]
        if len(draws := profile.draws(entry)) > 1 and not mixed:
            fault = "the action is drawn, and the stage is not mixed"
            raise DisprovedError(FileClaim.ACTIONS, fault)
        return Play(
            mixed,
            distribution([chance for chance, _ in draws], FileClaim.ACTIONS),
            [action.tolist() for _, action in draws],
            profile.attacks[entry],
            self.statement.certificate.get((step, entry), Evidence()),
        )


class State(Protocol):
    """A state's stage. Its chances are those of the actions that the last `judge` rested on."""

    mixed: bool
    successors: list[int]
    """Where each move leads."""

    def judge(self, play: Play, prices: Vector) -> Judged: ...

    def sizes(self, play: Play) -> Floats: ...

    def chance_errors(self) -> tuple[arb, arb]:
        """How far the negative chances sum below 0, and all the chances above 1."""

    def most_expected(self, numbers: Vector) -> arb:
        """The most that the chances, times these numbers, sum to."""


class StochasticGame(ExactGame):
    """A game whose chances are part of the file, and so must be shown to be probabilities.

    That is needed only for the policy's own actions against any attack, and for any action against
    the certificate's attacks. A chance that rounding has taken below 0 counts as 0, and what that
    could change is taken off the bounds.
    """

    def __init__(
        self, statement: Statement, rebuild: Callable[[int], State], *claims: FileClaim
    ) -> None:
        super().__init__(statement, FileClaim.CHANCES, *claims)
        self._game, self._rebuild = self.policy.game, rebuild
        if self._game.discount == 1 and self._game.horizon is None:
            self.claims.add(FileClaim.ENDS)

    def judged(self) -> Iterator[Judged]:
        game = self._game
        lengths = exact([0] * len(game.states) if game.lengths is None else game.lengths)
        longest = max(lengths)
        for step, profile in enumerate(self.policy.profiles):
            worth = self._worth(step if game.horizon is None else step + 1)
            for entry, state in enumerate(profile.states.tolist()):
                stage = self._rebuild(state)
                prices = [ZERO if worth is None else worth[each] for each in stage.successors]
                found = stage.judge(play := self.play(step, entry, stage.mixed), prices)
                if step == game.first_steps[state]:
                    self.sizes.append(stage.sizes(play))
                negative, over = stage.chance_errors()
                if not negative <= 2 * AGREEMENT:
                    fault = f"a chance may be as low as {-above(negative):.6g}"
                    raise DisprovedError(FileClaim.CHANCES, fault)
                if not over <= 2 * AGREEMENT:
                    fault = f"the chances may sum to {1 + above(over):.12g}"
                    raise DisprovedError(FileClaim.CHANCES, fault)
                decay = 1 - game.discount * (1 + over + negative)
                if FileClaim.ENDS in self.claims:
                    onward = stage.most_expected([lengths[each] for each in stage.successors])
                    decay = (lengths[state] - onward) / longest - negative
                    if not (lengths[state] > 0 and decay > 0):
                        raise DisprovedError(FileClaim.ENDS, _ENDLESS)
                doubt = ZERO if negative.is_zero() else negative * largest(map(abs, prices))
                yield found.shifted(-doubt, doubt, decay)

    def _worth(self, step: int) -> dict[int, arb] | None:
        """What arriving in each state at a step is worth before it. Past the horizon, nothing."""
        if step == self._game.horizon:
            return None
        pairs = zip(self.policy.profiles[step].states.tolist(), self.values[step], strict=True)
        return {state: arb(value) * self._game.discount for state, value in pairs}
