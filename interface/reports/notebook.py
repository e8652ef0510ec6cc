"""Stages, games and their answers as Markdown with mathematics, for Jupyter and marimo."""

from collections.abc import Iterable, Sequence
from functools import singledispatch

from privgame.models.context.game import Game
from privgame.models.context.policy import Policy
from privgame.models.context.stage import ContextResult, Stage
from privgame.models.maxmin.curves import Sigmoid
from privgame.models.maxmin.declared import DeclaredStage
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy, Solution
from privgame.models.maxmin.stage import StageResult
from privgame.reports.digits import bound, fixed
from privgame.reports.markup import escaped, table
from privgame.reports.previews import action_tables, is_small, preview, summary
from privgame.reports.typesetting import figures
from privgame.validation.checks.evaluating import Evaluation

_MOST_ROWS = 50
_MOST_STAGES = 8
_MOST_SENSOR_COLUMNS = 8


@singledispatch
def markdown(thing: object) -> str:
    return escaped(repr(thing))


@markdown.register
def _stage(stage: Stage) -> str:
    return _paragraphs(
        f"**Stage game** against {_adversary(stage)}, at the price $C = {stage.price:g}$",
        _posed(stage, f"{max(stage.price, 0):g}"),
    )


@markdown.register
def _game(game: Game) -> str:
    # The default ω can be undefined, and showing a game must not be what fails.
    omega = (
        r"$\omega$ from equation 7" if game.given_omega is None else rf"$\omega = {game.omega:g}$"
    )
    extras = [
        f"{name} {getattr(game, name):g}"
        for name in ("carryover", "escalation")
        if getattr(game, name)
    ]
    settings = ", ".join([rf"discount $\gamma = {game.discount:g}$", omega, *extras])
    names = [name + " (sensitive)" * (name in game.sensitive) for name in game.contexts]
    columns: dict[str, Iterable[object]] = {"context": names, "prior": game.chain.prior}
    if any(grade != 1 for grade in game.grades):
        grades = dict(zip(game.sensitive, game.grades, strict=True))
        columns["grade"] = [grades.get(name, 0.0) for name in game.contexts]
    columns["sensitivity"] = game.sensitivity
    own = [(name, game.stages[game.chain.index(name)]) for name in game.by_context]
    others = " in the other contexts" * bool(own)
    return _paragraphs(
        f"**Context game** against {_adversary(game.stage)}: {settings}",
        _table(list(columns), list(zip(*columns.values(), strict=True))),
        *(
            _paragraphs(f"In **{escaped(name)}**, against {_adversary(stage)}:", _posed(stage, "C"))
            for name, stage in own[:_MOST_STAGES]
        ),
        _more(len(own) - _MOST_STAGES, "contexts with settings of their own"),
        f"Each state{others} sets a price $C$ for this stage game:",
        _posed(game.stage, "C"),
    )


@markdown.register
def _declared(stage: DeclaredStage) -> str:
    from privgame.reports.explain import explain

    if not is_small(stage):
        return f"{escaped(repr(stage))}. It is large, so only `privgame.explain` writes it out."
    return explain(stage, "maxmin", format="markdown")


@markdown.register
def _markov_game(game: MarkovGame) -> str:
    rows = [
        (state, *map(len, game.dynamics.names(index)), len(game.dynamics.stage(index).prices))
        for index, state in enumerate(game.states[:_MOST_ROWS])
    ]
    return _paragraphs(
        f"**Stochastic game**: {escaped(summary(game))}",
        escaped(game.doubt or ""),
        _table(["state", "user's variables", "adversary's variables", "moves"], rows),
        _more(len(game.states) - len(rows), "states"),
    )


@markdown.register
def _result(result: StageResult) -> str:
    sense = result.stage.sense
    side = f"{'upper' if sense > 0 else 'lower'} bound {bound(result.bound, sense)}"
    return _paragraphs(
        f"**Value {fixed(result.value, 7)}**, {'no bound' if result.bound is None else side}: "
        f"{result.status}, by {escaped(result.solver)}.",
        *_actions(result),
    )


@singledispatch
def _actions(result: StageResult) -> list[str]:
    return [_table(*each) for each in action_tables(result)]


@_actions.register
def _(result: ContextResult) -> list[str]:
    stage, draws = result.stage, result.draws
    releases = [f"release, chance {p:.4f}" if stage.mixed else "release $x$" for p, _ in draws]
    columns = (stage.sensors, stage.weights, *(draw.release for draw in draws), result.attack)
    headings = ["sensor", r"weight $\kappa$", *releases, "attack $y$"]
    return [
        f"Accuracy {result.accuracy:.4f}, leak {result.leak:.4f}.",
        _table(headings, list(zip(*columns, strict=True))),
    ]


@markdown.register
def _solution(solution: Solution | Evaluation) -> str:  # type: ignore[type-arg]
    return markdown(solution.policy)


@markdown.register
def _policy(policy: MarkovPolicy) -> str:
    whose = "" if policy.user is None else f" for {escaped(policy.user)}"
    error = "no bound" if policy.error_bound is None else f"error bound {policy.error_bound:.1e}"
    return _paragraphs(
        f"**Policy{whose}: value {fixed(policy.value, 7)}**, {error}: {policy.status}, "
        f"by {escaped(policy.solver)}.",
        *_decisions(policy),
    )


@singledispatch
def _decisions(policy: MarkovPolicy) -> list[str]:
    shown = preview(policy, _MOST_ROWS)
    return [
        escaped(summary(policy.game)),
        _table([*map(escaped, shown.headings)], shown.rows),
        _more(shown.more_rows, "rows"),
        _more(shown.more_variables, "variables"),
    ]


@_decisions.register
def _(policy: Policy) -> list[str]:
    game, frame = policy.game, policy.to_frame()
    by_breach = bool(game.carryover or game.escalation)
    frame = frame[frame["breached"].ne(True) | by_breach]
    frame["context"] = [
        name + " (sensitive)" * (name in game.sensitive) for name in frame["context"]
    ]
    sensors = policy.sensors if len(policy.sensors) <= _MOST_SENSOR_COLUMNS else ()
    first = ["context", *["breached"] * by_breach, "price", *["probability"] * policy.randomises]
    last = ["accuracy", "value"]
    rows = frame[[*first, *(f"release_{name}" for name in sensors), *last]].to_numpy().tolist()
    return [_table([*first, *map(escaped, sensors), *last], rows)]


def _adversary(stage: Stage) -> str:
    power = "unlimited power" if stage.unlimited else f"power $L = {stage.power:g}$"
    return f"an {stage.adversary} adversary of {power}"


def _posed(stage: Stage, price: str) -> str:
    return _paragraphs(_program(stage, price), _sensors(stage), _restrictions(stage))


def _program(stage: Stage, price: str) -> str:
    accuracy = r"\sum_i \kappa_i x_i"
    quality = rf"\sigma\Big({accuracy}\Big)"
    exposure = r"\kappa" if stage.leak_weights is None else r"\lambda"
    payoff = quality + r" - \sum_i e_i x_i" * (stage.release_costs is not None)
    payoff += rf" - {price} \cdot \sum_i {exposure}_i x_i y_i"
    payoff += r" + \sum_i f_i y_i" * (stage.attack_fees is not None)
    user = r"\max_{0 \le x \le 1}"
    if stage.mixed:
        user, payoff = r"\max_{p}", rf"\mathbb{{E}}_{{x \sim p}} \Big[ {payoff} \Big]"
    spent = "y_i" if stage.attack_costs is None else "w_i y_i"
    adversary = rf"\min_{{0 \le y \le 1,\ \sum_i {spent} \le {stage.power:g}}}"
    curve = (
        rf"\sigma(g) = \frac{{1}}{{1 + e^{{-{stage.steepness:g}(g - {stage.threshold:g})}}}}"
        if isinstance(stage.quality, Sigmoid)
        else r"\sigma \text{ is your own curve}"
    )
    return rf"$${user}\ {adversary}\ {payoff}, \qquad {curve}$$"


def _sensors(stage: Stage) -> str:
    columns: dict[str, Iterable[object]] = {
        "sensor": stage.sensors,
        r"weight $\kappa$": stage.weights,
    }
    for heading, values in (
        ("release cost $e$", stage.release_costs),
        (r"leak weight $\lambda$", stage.leak_weights),
        ("attack fee $f$", stage.attack_fees),
        ("attack cost $w$", stage.attack_costs),
        ("at least", stage.at_least),
        ("at most", stage.at_most),
    ):
        if values is not None:
            columns[heading] = values
    if stage.levels is not None:
        columns["levels"] = [
            "any" if row is None else ", ".join(f"{level:g}" for level in row)
            for row in stage.levels
        ]
    return _table(list(columns), list(zip(*columns.values(), strict=True)))


def _restrictions(stage: Stage) -> str:
    parts = [f"the constraint “{escaped(str(each.name))}”" for each in stage.constraints]
    if stage.max_leak is not None:
        parts.insert(0, f"a leak of at most {stage.max_leak:g}")
    if stage.min_accuracy is not None:
        parts.insert(0, f"an accuracy of at least {stage.min_accuracy:g}")
    return f"Subject to {'; '.join(parts)}." if parts else ""


def _table(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    """The headings are Markdown already."""
    cells = figures(headings, rows, _MOST_ROWS).rows
    return table(headings, ([escaped(str(each)) for each in row] for row in cells))


def _more(count: int, noun: str) -> str:
    return f"… and {count:,} more {noun}." if count > 0 else ""


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
