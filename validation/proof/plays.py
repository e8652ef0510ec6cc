"""What one play of a declared stage is worth, in balls. Here the user always maximises."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from flint import arb

from privgame.models.checks import Floats
from privgame.models.maxmin.certificate import Tree
from privgame.models.maxmin.results import Mixture
from privgame.validation.proof.findings import AGREEMENT, FileClaim
from privgame.validation.proof.forms import ExactForm, Play
from privgame.validation.proof.intervals import Vector, dot, exact, largest, normalised

LOOSENED = (
    "An action meets its rows only to within their rounding, as 0.1 + 0.2 meets 0.3. What it earns "
    "is proved for the game with those rows loosened by that much."
)


class IllegalActionError(Exception):
    def __init__(self, claim: FileClaim, fault: str) -> None:
        super().__init__(fault)
        self.claim = claim


class Judged(NamedTuple):
    """The play earns at least `earned`, and `answered` against the stated attack.

    No play earns more than `most`, when the adversary chooses among `attacks`. `loosened` says
    that an action is in its set only once the rows are loosened by their rounding.
    """

    earned: arb
    answered: arb
    most: arb | None
    form: ExactForm
    points: list[Vector]
    attacks: list[Vector]
    loosened: bool


def judge(
    form: ExactForm,
    prices: Sequence[arb],
    draws: Mixture,
    attack: Floats,
    mixed: bool,
    tree: Tree | None,
) -> Judged:
    """Both players' actions are first moved into their sets exactly."""
    guess = attack.tolist()
    answer = form.adversary.near(guess)
    if loosened := answer is None and form.adversary.inside(guess) is None:
        # Rounding has left the set empty.
        form = replace(form, adversary=form.adversary.widened(guess))
        answer = form.adversary.near(guess)
    if answer is None:
        fault = f"the adversary's action is infeasible: {form.adversary.complaint(guess)}"
        raise IllegalActionError(FileClaim.ATTACKS, fault)
    chances = distribution([draw.probability for draw in draws], FileClaim.ACTIONS)
    if len(draws) > 1 and not mixed:
        raise IllegalActionError(
            FileClaim.ACTIONS, "the action is drawn, and the stage is not mixed"
        )
    stated = [exact(draw.release) for draw in draws]
    moved = [_allowed(form, draw.release.tolist()) for draw in draws]
    allowed, loosened = [point for point, _ in moved], loosened or any(was for _, was in moved)
    payoff = form.at(prices)

    def outcome(play: Play) -> tuple[arb, arb]:
        constant, pressure = form.facing(payoff, play)
        worst = form.adversary.most([-each for each in pressure], guess)
        return constant - worst, constant + dot(pressure, answer)

    versions = [stated] if allowed == stated else [stated, allowed]
    outcomes = [outcome(list(zip(chances, each, strict=True))) for each in versions]
    most, attacks = (
        (None, []) if tree is None else form.most(payoff, tree, answer if mixed else None)
    )
    earned = -largest(-least for least, _ in outcomes)
    return Judged(earned, outcomes[0][1], most, form, allowed, attacks, loosened)


def distribution(chances: list[float], claim: FileClaim) -> Vector:
    if not (chances and min(chances) >= 0 and abs(math.fsum(chances) - 1) <= AGREEMENT):
        raise IllegalActionError(claim, f"the probabilities {chances!r:.200} are no distribution")
    return normalised(chances)


def _allowed(form: ExactForm, point: list[float]) -> tuple[Vector, bool]:
    """An allowed action beside this one, and whether the rows had to be loosened for it."""
    if (moved := form.user.near(point)) is not None:
        return moved, False
    if (moved := form.user.widened(point).near(point)) is None:
        fault = f"the user's action is infeasible: {form.user.complaint(point)}"
        raise IllegalActionError(FileClaim.ACTIONS, fault)
    return moved, True
