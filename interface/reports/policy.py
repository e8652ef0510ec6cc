"""The HTML report of `solve --report`: what to play, how surely, and from which inputs."""

from collections.abc import Hashable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import singledispatch

from privgame.api.solving import solve
from privgame.inputs.paths import PathLike
from privgame.models.context.policy import Policy
from privgame.models.errors import InputError, SolverError
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy, Solution
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.models.observer.signals import NOTABLE_RISE
from privgame.plots import chains, games, stages
from privgame.reports import previews
from privgame.reports.advice import Advice
from privgame.reports.html import picture, render
from privgame.reports.typesetting import Table, figures
from privgame.saved.writing import check_destination, write_text
from privgame.solvers.game.once import as_policy

Reported = BaseStage | MarkovGame | StageResult | MarkovPolicy | Solution[MarkovPolicy]

# These keep the page small enough for a browser, whatever was solved.
_MOST_USERS_DRAWN = 100
_MOST_STAGES_DRAWN = 4
_MOST_SENSORS_TRACED = 50
_MOST_ROWS = 200
_MOST_STATES_DRAWN = 10  # These fit across a phone.


@dataclass
class _Entry:
    """What the template is told about one policy. The context game's has `advice`."""

    policy: MarkovPolicy
    advice: Advice | None = None
    tables: list[Table] = field(default_factory=list)
    left_out: bool = False
    program: list[str] = field(default_factory=list)
    maps: list[str] = field(default_factory=list)
    chain: str | None = None
    price_paths: list[tuple[list[str], str]] = field(default_factory=list)
    """Each stage's picture, with its contexts if `by_context` gave it to them."""


def write_report(
    policies: Reported | Iterable[Reported],
    path: PathLike,
    *,
    source: str | None = None,
    inputs: Mapping[str, object] | None = None,
) -> None:
    """Write one self-contained HTML page about solved stages or games. It needs no network.

    `policies` is a result, a policy or a solution, or a list of them. A stage or a game is solved
    first. The page records `source`, the name of the trace or scenario, and `inputs`, the keywords
    with which the trace was read, such as `slot` and `max_silence`.
    """
    given = list(policies) if isinstance(policies, Iterable) else [policies]
    kinds = (BaseStage, MarkovGame, StageResult, MarkovPolicy, Solution)
    if not given or not all(isinstance(each, kinds) for each in given):
        raise InputError("A report needs a privgame stage or game, its answer, or a list of them.")
    check_destination(path)
    traced: set[Hashable] = set()
    entries = []
    for place, each in enumerate(given):
        answer = solve(each) if isinstance(each, BaseStage | MarkovGame) else each
        answer = answer.policy if isinstance(answer, Solution) else answer
        entries.append(_entry(answer, place < _MOST_USERS_DRAWN, traced))
    advised = [each.advice for each in entries if each.advice]
    all_advised = len(advised) == len(entries)
    page = render(
        "policy.html",
        users=entries,
        ranked=sorted(
            enumerate(entries, 1), key=lambda e: e[1].advice.rank if e[1].advice else (2,)
        ),
        all_advised=all_advised,
        shared=all_advised and len({each.rules for each in advised}) == 1,
        source=source,
        inputs=None if inputs is None else {k: v for k, v in inputs.items() if v is not None},
        most_drawn=_MOST_USERS_DRAWN,
        cut_off=NOTABLE_RISE,
    )
    write_text(path, page)


@singledispatch
def _entry(answer: MarkovPolicy | StageResult, drawn: bool, traced: set[Hashable]) -> _Entry:
    policy = as_policy(answer)
    shown = previews.preview(policy, _MOST_ROWS)
    entry = _Entry(policy, tables=[figures(shown.headings, shown.rows, _MOST_ROWS)])
    entry.left_out = bool(shown.more_rows or shown.more_variables)
    if isinstance(answer, StageResult):  # One state reads better as a column for each player.
        entry.tables = [figures(*each, _MOST_ROWS) for each in previews.action_tables(answer)]
        entry.left_out = False
    if previews.is_small(policy.game.dynamics.stage(0)):
        from privgame.reports.explain import explain  # which loads Pyomo and SymPy

        entry.program = explain(policy, "maxmin").splitlines()
    if drawn and len(policy.game.states) > 1:
        entry.maps = [picture(games.policy_map(policy))]
        entry.chain = picture(chains.chain(policy, most=_MOST_STATES_DRAWN))
    return entry


@_entry.register
def _(policy: Policy, drawn: bool, traced: set[Hashable]) -> _Entry:
    game, entry = policy.game, _Entry(policy, advice := Advice(policy))
    if drawn:
        entry.chain = picture(chains.chain(game, most=_MOST_STATES_DRAWN))
        columns = [] if advice.sensors else [False, True][: 1 + bool(game.escalation)]
        entry.maps = [picture(games.policy_map(policy, breached=each)) for each in columns]
    # Users who share a stage share its picture, which stands with the first of them.
    for stage, contexts in sorted(game.stage_groups, key=lambda e: e[0].key != game.stage.key):
        is_slow = stage.extensions and len(stage.weights) > _MOST_SENSORS_TRACED
        if policy.lacks_code or is_slow or stage.key in traced or len(traced) >= _MOST_STAGES_DRAWN:
            continue
        traced.add(stage.key)
        names = [game.contexts[each] for each in contexts if stage.key != game.stage.key]
        with suppress(SolverError):  # It solves at prices that the game may never have met.
            entry.price_paths.append((names, picture(stages.price_path(stage))))
    return entry
