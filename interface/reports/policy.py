"""The HTML report of `solve --report`: for each user, what to release, why, and how surely."""

import shlex
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from matplotlib.axes import Axes

from privgame.inputs.paths import PathLike
from privgame.models.context.game import Game
from privgame.models.context.policy import Policy
from privgame.models.context.stage import Stage
from privgame.models.errors import InputError, SolverError
from privgame.models.maxmin.policy import Solution
from privgame.models.observer.signals import Exposure, exposures
from privgame.plots import chains, games, stages
from privgame.plots.style import figure_of
from privgame.reports import advice
from privgame.reports.closing import Closing, closing
from privgame.reports.html import embedded, render
from privgame.saved.writing import check_destination, write_text

# These keep the page small enough for a browser, whatever was solved.
_MOST_USERS_DRAWN = 100
_MOST_STAGES_DRAWN = 4
_MOST_SENSORS_TRACED = 50
_MOST_ROWS = 200
_MOST_SENSOR_COLUMNS = 8
_MOST_CONTEXTS_DRAWN = 10  # These fit across a phone.


@dataclass
class _User:
    """What the template is told about one policy."""

    policy: Policy
    states: list[advice.State]
    rows: list[advice.State]
    groups: list[advice.Group]
    baselines: list[advice.Baseline]
    closing: Closing | None
    exposures: list[Exposure]
    """The largest rise in belief first."""
    flag: str
    """The flag that picks this user on the command line."""
    sensors: tuple[str, ...]
    """Those that have a column in the table. If they are too many, `maps` shows them instead."""
    maps: list[str]
    chain: str | None
    price_paths: list[tuple[list[str], str]] = field(default_factory=list)
    """Each stage's picture, with its contexts if `by_context` gave it to them."""


def write_report(
    policies: Policy | Solution | Iterable[Policy | Solution],
    path: PathLike,
    *,
    source: str | None = None,
) -> None:
    """Write one self-contained HTML page about one solved game or many. It needs no network.

    `source` is the name of the trace or scenario, for the page to show.
    """
    given = list(policies) if isinstance(policies, Iterable) else [policies]
    listed = [each.policy if isinstance(each, Solution) else each for each in given]
    if not listed or not all(isinstance(each, Policy) for each in listed):
        raise InputError("A report needs a privgame.Policy or Solution, or a list of them.")
    check_destination(path)
    traced: set[Hashable] = set()
    users = []
    for place, policy in enumerate(listed):
        user = _user(policy, drawn=place < _MOST_USERS_DRAWN)
        # Users who share a stage game share its picture, which stands with the first of them.
        for stage, contexts in _distinct_stages(policy.game) if user.baselines else []:
            if stage.key not in traced and len(traced) < _MOST_STAGES_DRAWN:
                traced.add(stage.key)
                if picture := _price_path(stage):
                    user.price_paths.append((contexts, picture))
        users.append(user)
    shared = len({_rules(policy.game) for policy in listed}) == 1
    page = render(
        "policy.html", users=users, shared=shared, source=source, most_drawn=_MOST_USERS_DRAWN
    )
    write_text(path, page)


def _user(policy: Policy, drawn: bool) -> _User:
    states = advice.states(policy)
    sensors = policy.sensors if len(policy.sensors) <= _MOST_SENSOR_COLUMNS else ()
    maps = [False, True][: 1 + bool(policy.game.escalation)] if drawn and not sensors else []
    return _User(
        policy,
        states,
        rows=sorted(states, key=lambda each: (not each.sensitive, -each.share))[:_MOST_ROWS],
        groups=advice.groups(states),
        baselines=advice.baselines(policy),
        closing=closing(policy),
        exposures=sorted(exposures(policy), key=lambda each: each.prior - each.belief),
        flag="" if policy.user is None else f"--user {shlex.quote(policy.user)} ",
        sensors=sensors,
        maps=[_picture(games.policy_map(policy, breached=each)) for each in maps],
        chain=_picture(chains.chain(policy.game, most=_MOST_CONTEXTS_DRAWN)) if drawn else None,
    )


def _distinct_stages(game: Game) -> list[tuple[Stage, list[str]]]:
    """The usual stage comes first, and names no contexts."""
    listed = [
        (stage, [] if stage.key == game.stage.key else [game.contexts[each] for each in contexts])
        for stage, contexts in game.stage_groups
    ]
    return sorted(listed, key=lambda each: bool(each[1]))


def _rules(game: Game) -> Hashable:
    """Equal for users whose stage games one description serves."""
    own = ((name, game.stages[game.chain.index(name)].key) for name in game.by_context)
    return game.stage.key, frozenset(own)


def _price_path(stage: Stage) -> str | None:
    """It takes about a hundred solves, at prices that the game itself may never have met."""
    if stage.extensions and len(stage.weights) > _MOST_SENSORS_TRACED:
        return None
    try:
        return _picture(stages.price_path(stage))
    except SolverError:
        return None


def _picture(ax: Axes) -> str:
    return embedded(figure_of(ax))
