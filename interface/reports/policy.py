"""The HTML report of `solve --report`: what to play, how surely, and from which inputs."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from matplotlib.axes import Axes

from privgame.api.states import Subject
from privgame.inputs.paths import PathLike
from privgame.models.checks import label
from privgame.models.context.policy import Policy
from privgame.models.errors import InputError, SolverError
from privgame.models.maxmin.policy import MarkovPolicy
from privgame.models.observer.signals import NOTABLE_RISE
from privgame.plots import chain, policy_map, price_path
from privgame.plots.states import solved
from privgame.plots.style import figure_of
from privgame.reports.game_views import game_view
from privgame.reports.html import embedded, render
from privgame.reports.stage_views import is_small
from privgame.saved.writing import check_destination, write_text

# These keep the page small enough for a browser, whatever was solved.
_MOST_USERS_DRAWN = 100
_MOST_STAGES_DRAWN = 4
_MOST_SENSORS_TRACED = 50
_MOST_ROWS = 200
_MOST_STATES_DRAWN = 10  # These fit across a phone.


def write_report(
    policies: Subject | Iterable[Subject] | Mapping[Any, Subject],
    path: PathLike,
    *,
    source: str | None = None,
    inputs: Mapping[str, object] | None = None,
) -> None:
    """Write one self-contained HTML page about solved stages or games. It needs no network.

    `policies` is a result, a policy or a solution, a list of them, or a mapping from their users.
    A stage or a game is solved first. The page records `source`, the name of the trace or scenario,
    and `inputs`, the keywords with which the trace was read, such as `slot` and `max_silence`.
    """
    if isinstance(policies, Mapping):
        given = [*policies.items()]
    else:
        listed = policies if isinstance(policies, Iterable) else [policies]
        given = [(None, each) for each in listed]
    if not given or not all(isinstance(each, Subject) for _, each in given):
        raise InputError(
            "A report needs a privgame stage or game, its answer, or a list or a mapping of them."
        )
    check_destination(path)
    traced: set[Hashable] = set()
    users = []
    for at, (user, each) in enumerate(given):
        policy = solved(each) if user is None else replace(solved(each), user=label(user))
        users.append(_Entry(policy, at < _MOST_USERS_DRAWN, traced))
    advised = [each.advice for each in users if each.advice]
    all_advised = len(advised) == len(users)
    page = render(
        "policy.html",
        users=users,
        ranked=sorted(enumerate(users, 1), key=lambda e: e[1].advice.rank if e[1].advice else (2,)),
        all_advised=all_advised,
        shared=all_advised and len({each.rules for each in advised}) == 1,
        source=source,
        inputs=inputs and {name: value for name, value in inputs.items() if value is not None},
        most_drawn=_MOST_USERS_DRAWN,
        cut_off=NOTABLE_RISE,
    )
    write_text(path, page)


class _Entry:
    """What the template is told about one policy: `advice`, or else its actions and its program."""

    def __init__(self, policy: MarkovPolicy, drawn: bool, traced: set[Hashable]) -> None:
        game, view = policy.game, game_view(policy.game)
        self.policy, self.advice, breaches = policy, view.advice(policy), [False]
        if self.advice:
            self.price_paths = [*_price_paths(self.advice.policy, traced)]
            breaches = [] if self.advice.sensors else self.advice.breaches
        else:
            from privgame.reports.explain import explain  # which loads Pyomo

            self.summary, self.tables = view.summary(), view.tables(policy, _MOST_ROWS)
            small, drawn = is_small(game.dynamics.stage(0)), drawn and len(game.states) > 1
            self.program = explain(policy, "maxmin").splitlines() if small else []
        self.maps = [_picture(policy_map(policy, breached=each)) for each in breaches if drawn]
        self.chain = drawn and _picture(chain(policy, most=_MOST_STATES_DRAWN))


def _price_paths(policy: Policy, traced: set[Hashable]) -> Iterator[tuple[list[str], str]]:
    """Each stage's picture, with its contexts if `by_context` gave it to them.

    Users who share a stage share its picture, which stands with the first of them.
    """
    game = policy.game
    for stage, contexts in sorted(game.stage_groups, key=lambda e: e[0].key != game.stage.key):
        is_slow = stage.extensions and len(stage.weights) > _MOST_SENSORS_TRACED
        if policy.lacks_code or is_slow or stage.key in traced or len(traced) >= _MOST_STAGES_DRAWN:
            continue
        traced.add(stage.key)
        names = [game.contexts[each] for each in contexts if stage.key != game.stage.key]
        with suppress(SolverError):  # It solves at prices that the game may never have met.
            yield names, _picture(price_path(stage))


def _picture(ax: Axes) -> str:
    return embedded(figure_of(ax))
