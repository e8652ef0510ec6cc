"""What a policy says, why, and what it gains: the facts that the report puts into words."""

import shlex
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np

from privgame.api.solving import solve_stage
from privgame.models.checks import Floats
from privgame.models.context.policy import Policy
from privgame.models.context.stage import Stage
from privgame.models.errors import PrivgameError
from privgame.models.markov import discounted_sum
from privgame.models.maxmin.results import Mixture, mean_release
from privgame.models.observer.signals import exposures
from privgame.plots.heat import context_grades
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


class State(NamedTuple):
    """A context, or a context after a leak where that changes anything. `kind` is in `_KINDS`.

    `visits` counts its steps in the trace, if the chain was fitted to one. It is `expected` if
    the user is there so often that it is the adversary's first guess without any data.
    `reason` says why it has its price, or that it would be silent at any price.
    """

    context: str
    breached: bool
    sensitive: bool
    share: float
    visits: int | None
    expected: bool
    next_is_sensitive: float
    reason: str
    price: float
    draws: Mixture
    accuracies: list[float]
    leak: float
    kind: str


class Group(NamedTuple):
    """The states that get the same kind of advice, with each sensor's least and most release."""

    kind: str
    states: list[State]
    least: Floats
    most: Floats

    @property
    def share(self) -> float:
        """Of the user's time, when the last attack has failed."""
        return sum(each.share for each in self.states if not each.breached)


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
        game = policy.game
        self.policy, self.states, self.closing = policy, states(policy), closing(policy)
        self.groups, self.baselines = groups(self.states), baselines(policy)
        self.rows = sorted(self.states, key=lambda s: (not s.sensitive, -s.share))[:_MOST_ROWS]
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


def states(policy: Policy) -> list[State]:
    game, chain = policy.game, policy.game.chain
    grades = context_grades(game)
    sensitive = grades > 0
    upcoming = chain.matrix @ sensitive.astype(np.float64)
    graded = chain.matrix @ grades / max(game.grades, default=1.0)
    visits = discounted_sum(chain.matrix, game.discount, graded)
    usual = float(chain.prior @ visits)
    frequent = min(_EXPECTED, max(_LEADING, float(chain.prior.max())))

    def state(context: int, column: int) -> State:
        stage, draws = game.stages[context], policy.plays[context][column]
        release = mean_release(draws)
        accuracy = stage.accuracy(release)
        ends = {"nothing": accuracy, "everything": 1 - accuracy}
        part = "little" if accuracy < (stage.quality.inflection or 0.5) else "much"
        kind = next((name for name, distance in ends.items() if distance < _NEGLIGIBLE), part)
        price = float(policy.prices[context, column])
        if kind == "nothing" and stage.extensions and not policy.lacks_code and _is_mute(stage):
            reason = "mute"
        elif sensitive[context]:
            reason = "sensitive" if price > _ROUNDING else "unpriced"
        elif price > _ROUNDING:
            reason = "leads" if visits[context] > usual + _ROUNDING else "rules out"
        else:
            reason = "free"
        return State(
            chain.contexts[context],
            bool(column),
            bool(sensitive[context]),
            float(chain.prior[context]),
            None if chain.visits is None else int(chain.visits[context]),
            bool(chain.prior[context] >= frequent),
            float(upcoming[context]),
            reason,
            price,
            draws,
            [stage.accuracy(each.release) for each in draws],
            stage.leak_against(release, policy.attacks[context, column]),
            "random" if len(draws) > 1 else kind,
        )

    # Only escalation makes the price, and so the release, depend on the last leak.
    return [
        state(c, column) for c, column in np.ndindex(game.shape) if game.escalation or not column
    ]


@per_stage
def _is_mute(stage: Stage) -> bool:
    """Whether its limits or costs leave nothing worth releasing, even if leaks are free."""
    return solve_stage(stage.at_price(0.0)).accuracy < _NEGLIGIBLE


def groups(listed: list[State]) -> list[Group]:
    found = []
    for kind in _KINDS:
        if members := [each for each in listed if each.kind == kind]:
            members.sort(key=lambda each: (not each.sensitive, -each.share))
            releases = np.array([mean_release(each.draws) for each in members])
            found.append(Group(kind, members, releases.min(axis=0), releases.max(axis=0)))
    return found


def baselines(policy: Policy) -> list[Baseline]:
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
