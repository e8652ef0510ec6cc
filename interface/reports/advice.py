"""What a policy says, why, and what it gains: the facts that the report puts into words."""

import shlex
from collections.abc import Hashable
from itertools import product
from typing import NamedTuple

import numpy as np

from privgame.api.solving import solve_stage
from privgame.models.checks import Floats
from privgame.models.context.game import Game
from privgame.models.context.policy import Policy
from privgame.models.context.stage import Stage
from privgame.models.errors import PrivgameError
from privgame.models.markov import discounted_sum
from privgame.models.observer.signals import exposures
from privgame.plots.states import states_of
from privgame.reports.closing import closing
from privgame.solvers.shared import per_stage
from privgame.solvers.stage.problem import problem_of
from privgame.validation.checks.evaluating import evaluate

_NEGLIGIBLE = 1e-6
_ROUNDING = 1e-9
_EXPECTED, _LEADING = 0.5, 0.3
_MOST_ROWS = 200
_MOST_SENSOR_COLUMNS = 8
_KINDS = ("nothing", "little", "random", "much", "everything")


class State:
    """A context, or a context after a leak where that changes anything."""

    def __init__(self, policy: Policy, at: int, breached: bool, outlook: "_Outlook") -> None:
        chain, stage, column = policy.game.chain, policy.game.stages[at], int(breached)
        self.context, self.breached, self.share = chain.contexts[at], breached, chain.prior[at]
        self.sensitive, self.next_is_sensitive = outlook.sensitive[at], outlook.upcoming[at]
        self.visits = None if chain.visits is None else int(chain.visits[at])
        self.expected = outlook.expected[at]
        self.price, self.draws = policy.prices[at, column], policy.plays[at][column]
        self.release = policy.releases[at, column]
        self.accuracies = [stage.accuracy(each.release) for each in self.draws]
        self.leak = stage.leak_against(self.release, policy.attacks[at, column])
        self.kind = "random" if len(self.draws) > 1 else _kind(stage, self.release)
        # The reason says why it has its price, or that it would be silent at any price.
        silent = stage.accuracy(self.release) < _NEGLIGIBLE
        if silent and stage.extensions and not policy.lacks_code and _is_mute(stage):
            self.reason = "mute"
        elif self.price <= _ROUNDING:
            self.reason = "unpriced" if self.sensitive else "free"
        elif self.sensitive:
            self.reason = "sensitive"
        else:
            self.reason = "leads" if outlook.leads[at] else "rules out"


class _Outlook:
    """How each context stands to the sensitive ones."""

    def __init__(self, game: Game) -> None:
        chain, grades = game.chain, states_of(game).grades
        self.sensitive = grades > 0
        self.upcoming = chain.matrix @ self.sensitive.astype(np.float64)
        graded = chain.matrix @ grades / max(game.grades, default=1.0)
        visits = discounted_sum(chain.matrix, game.discount, graded)
        self.leads = visits > chain.prior @ visits + _ROUNDING
        self.expected = chain.prior >= np.clip(chain.prior.max(), _LEADING, _EXPECTED)
        """Where the user is so often that it is the adversary's first guess without any data."""


class Group:
    """The states that get the same kind of advice, with each sensor's least and most release."""

    def __init__(self, kind: str, states: list[State]) -> None:
        self.kind, self.states = kind, states
        releases = np.array([each.release for each in states])
        self.least, self.most = releases.min(axis=0), releases.max(axis=0)
        self.share = sum(each.share for each in states if not each.breached)
        """Of the user's time, when the last attack has failed."""


class Baseline(NamedTuple):
    """`gain` is the policy's value less this one's, and 0 within the error bound.

    Where there is no value, `obstacle` says why.
    """

    name: str
    value: float | None = None
    gain: float | None = None
    obstacle: str = ""


class Advice:
    """A policy of the context game, in the paper's words."""

    def __init__(self, policy: Policy) -> None:
        game, outlook = policy.game, _Outlook(policy.game)
        self.policy, self.closing, self.baselines = policy, closing(policy), _baselines(policy)
        # Only escalation makes the price, and so the release, depend on the last leak.
        self.breaches = [False, True] if game.escalation else [False]
        states = product(range(len(game.contexts)), self.breaches)
        self.states = [State(policy, *each, outlook) for each in states]
        ranked = sorted(self.states, key=lambda each: (not each.sensitive, -each.share))
        by_kind = {kind: [each for each in ranked if each.kind == kind] for kind in _KINDS}
        self.groups = [Group(kind, states) for kind, states in by_kind.items() if states]
        self.rows = ranked[:_MOST_ROWS]
        self.flag = "" if policy.user is None else f"--user {shlex.quote(policy.user)} "
        self.sensors = policy.sensors if len(policy.sensors) <= _MOST_SENSOR_COLUMNS else ()
        """Those that have a column in the table. If they are too many, a heat map shows them."""
        found = exposures(policy)
        self.certain = [each for each in found if each.belief >= 1 - _ROUNDING]
        """The sensitive contexts that one look identifies."""
        self.exposures = sorted(found, key=lambda e: (e not in self.certain, e.prior - e.belief))
        self.rank = (not self.certain, min((e.prior - e.belief for e in found), default=1.0))
        """Lowest for the user who is most exposed."""
        own = ((name, game.stages[game.chain.index(name)].key) for name in game.by_context)
        self.rules: Hashable = game.stage.key, frozenset(own)
        """Equal for users whose stages one description serves."""


def _kind(stage: Stage, release: Floats) -> str:
    accuracy = stage.accuracy(release)
    if not _NEGLIGIBLE <= accuracy <= 1 - _NEGLIGIBLE:
        return "nothing" if accuracy < _NEGLIGIBLE else "everything"
    return "little" if accuracy < (stage.quality.inflection or 0.5) else "much"


@per_stage
def _is_mute(stage: Stage) -> bool:
    """Whether its limits or costs leave nothing worth releasing, even if leaks are free."""
    return solve_stage(stage.at_price(0.0)).accuracy < _NEGLIGIBLE


def _baselines(policy: Policy) -> list[Baseline]:
    """Each is evaluated exactly, against its own worst-case adversary."""
    game, count = policy.game, len(policy.sensors)
    if policy.lacks_code:
        return []  # Loaded from a file, the game lacks the user's code, and is another game.
    rivals: dict[str, Floats | str] = {
        "everything": np.ones(count),
        "nothing": np.zeros(count),
        "fixed": np.full(count, 1 / count),
        "myopic": "myopic",
        **({"reduced": "reduced"} if game.carryover or game.escalation else {}),
    }
    return [_baseline(policy, name, rival) for name, rival in rivals.items()]


def _baseline(policy: Policy, name: str, rival: Floats | str) -> Baseline:
    try:
        for stage, contexts in policy.game.stage_groups:
            if not isinstance(rival, str) and (broken := problem_of(stage).violation(rival)):
                where = f" in {policy.contexts[contexts[0]]}" * (stage is not policy.game.stage)
                return Baseline(name, obstacle=f"Not allowed{where}: {broken}.")
        value = evaluate(policy.game, rival).value
    except PrivgameError as error:
        return Baseline(name, obstacle=f"Not computed: {error}")
    gain = policy.value - value
    return Baseline(name, value, gain if abs(gain) > (policy.error_bound or 0) + _ROUNDING else 0.0)
