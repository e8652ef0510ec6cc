"""Stages, games and their answers as Markdown with mathematics, for Jupyter and marimo."""

from collections.abc import Iterable, Sequence
from functools import singledispatch

import numpy as np

from privgame.models.context.game import Game
from privgame.models.context.policy import Policy
from privgame.models.context.stage import ContextResult, Stage
from privgame.models.maxmin.curves import Sigmoid
from privgame.models.maxmin.declared import DeclaredStage
from privgame.models.maxmin.game import MarkovGame
from privgame.models.maxmin.policy import MarkovPolicy, Solution
from privgame.models.maxmin.stage import StageResult
from privgame.reports.markup import escaped, table
from privgame.reports.previews import action_tables, preview, summary
from privgame.validation.checks.evaluating import Evaluation

_MOST_ROWS = 50
_MOST_STAGES = 8
_MOST_ENTRIES = 1_000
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
    columns: dict[str, Iterable[object]] = {"context": _marked(game), "prior": game.chain.prior}
    if any(grade != 1 for grade in game.grades):
        grades = dict(zip(game.sensitive, game.grades, strict=True))
        columns["grade"] = [grades.get(name, 0.0) for name in game.contexts]
    columns["sensitivity"] = game.sensitivity
    own = [(name, game.stages[game.chain.index(name)]) for name in game.by_context]
    others = " in the other contexts" * bool(own)
    return _paragraphs(
        f"**Context game** against {_adversary(game.stage)}: {settings}",
        _numbers(list(columns), list(zip(*columns.values(), strict=True))),
        *(
            _paragraphs(f"In **{escaped(name)}**, against {_adversary(stage)}:", _posed(stage, "C"))
            for name, stage in own[:_MOST_STAGES]
        ),
        _more(len(own) - _MOST_STAGES, "contexts with settings of their own"),
        f"Each state{others} sets a price $C$ for this stage game:",
        _posed(game.stage, "C"),
    )


@markdown.register
def _result(result: ContextResult) -> str:
    stage, draws = result.stage, result.draws
    bound = "no bound" if result.upper_bound is None else f"upper bound {result.upper_bound:.7f}"
    releases = [
        f"release, chance {draw.probability:.4f}" if stage.mixed else "release $x$"
        for draw in draws
    ]
    columns = (stage.weights, *(draw.release for draw in draws), result.attack)
    return _paragraphs(
        f"**Value {result.value:.7f}**, {bound}: {result.status}, by {escaped(result.solver)}. "
        f"Accuracy {result.accuracy:.4f}, leak {result.leak:.4f}.",
        _numbers(
            ["sensor", r"weight $\kappa$", *releases, "attack $y$"],
            list(zip(map(escaped, stage.sensors), *columns, strict=True)),
        ),
    )


@markdown.register
def _policy(policy: Policy) -> str:
    game = policy.game
    mixed = "mixed" in game.extensions
    by_breach = bool(game.carryover or game.escalation)
    shown = len(policy.sensors) if len(policy.sensors) <= _MOST_SENSOR_COLUMNS else 0
    names = _marked(game)
    rows = [
        [
            names[context],
            *["yes" if column else "no"] * by_breach,
            policy.prices[context, column],
            *[chance] * mixed,
            *release[:shown],
            game.stages[context].accuracy(release),
            policy.values[context, column],
        ]
        for context, column in np.ndindex(game.shape)
        if by_breach or not column
        for chance, release in policy.plays[context][column]
    ]
    whose = "" if policy.user is None else f" for {escaped(policy.user)}"
    bound = "no bound" if policy.error_bound is None else f"error bound {policy.error_bound:.1e}"
    state = ["context", *["breached"] * by_breach, "price", *["chance"] * mixed]
    return _paragraphs(
        f"**Policy{whose}: value {policy.value:.7f}**, {bound}: {policy.status}, "
        f"by {escaped(policy.solver)}.",
        _numbers([*state, *map(escaped, policy.sensors[:shown]), "accuracy", "value"], rows),
    )


@markdown.register
def _solution(solution: Solution | Evaluation) -> str:
    return markdown(solution.policy)


@markdown.register
def _declared(stage: DeclaredStage) -> str:
    from privgame.reports.explain import explain

    form = stage.form
    matrices = (form.user.matrix, form.adversary.matrix, *(p.xy for p in (form.base, *form.priced)))
    if len(form.user) + len(form.adversary) + sum(map(len, matrices)) > _MOST_ENTRIES:
        return f"{escaped(repr(stage))}. It is large, so only `privgame.explain` writes it out."
    return explain(stage, "maxmin", format="markdown")


@markdown.register
def _declared_result(result: StageResult) -> str:
    side = "upper" if result.stage.sense > 0 else "lower"
    bound = "no bound" if result.bound is None else f"{side} bound {result.bound:.7f}"
    return _paragraphs(
        f"**Value {result.value:.7f}**, {bound}: {result.status}, by {escaped(result.solver)}.",
        *(
            _numbers(headings, [(escaped(name), *rest) for name, *rest in rows])
            for headings, rows in action_tables(result)
        ),
    )


@markdown.register
def _stochastic_game(game: MarkovGame) -> str:
    stages = [game.dynamics.stage(index) for index in range(len(game.states))[:_MOST_ROWS]]
    rows = [
        [
            escaped(str(state)),
            *(f"{len(part):,}" for part in (s.form.user, s.form.adversary, s.form.terms, s.moves)),
        ]
        for state, s in zip(game.states, stages, strict=False)
    ]
    return _paragraphs(
        f"**Stochastic game**: {escaped(summary(game))}",
        escaped(game.doubt or ""),
        table(["state", "user's variables", "adversary's variables", "sigmoids", "moves"], rows),
        _more(len(game.states) - len(rows), "states"),
    )


@markdown.register
def _stochastic_policy(policy: MarkovPolicy) -> str:
    shown = preview(policy, _MOST_ROWS)
    bound = "no bound" if policy.error_bound is None else f"error bound {policy.error_bound:.1e}"
    rows = [
        [
            each if isinstance(each, float) else escaped("" if each is None else str(each))
            for each in row
        ]
        for row in shown.rows
    ]
    return _paragraphs(
        f"**Policy: value {policy.value:.7f}**, {bound}: {policy.status}, "
        f"by {escaped(policy.solver)}. {escaped(summary(policy.game))}",
        _numbers(list(map(escaped, shown.headings)), rows),
        _more(shown.more_rows, "rows"),
        _more(shown.more_variables, "variables"),
    )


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
        "sensor": map(escaped, stage.sensors),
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
    return _numbers(list(columns), list(zip(*columns.values(), strict=True)))


def _restrictions(stage: Stage) -> str:
    parts = [f"the constraint “{escaped(str(each.name))}”" for each in stage.constraints]
    if stage.max_leak is not None:
        parts.insert(0, f"a leak of at most {stage.max_leak:g}")
    if stage.min_accuracy is not None:
        parts.insert(0, f"an accuracy of at least {stage.min_accuracy:g}")
    return f"Subject to {'; '.join(parts)}." if parts else ""


def _marked(game: Game) -> list[str]:
    sensitive = set(game.sensitive)
    return [escaped(name) + " *(sensitive)*" * (name in sensitive) for name in game.contexts]


def _numbers(headings: Sequence[str], rows: Sequence[Sequence[object]]) -> str:
    cells = [
        [each if isinstance(each, str) else f"{each:.4f}" for each in row]
        for row in rows[:_MOST_ROWS]
    ]
    return _paragraphs(table(headings, cells), _more(len(rows) - _MOST_ROWS, "rows"))


def _more(count: int, noun: str) -> str:
    return f"… and {count:,} more {noun}." if count > 0 else ""


def _paragraphs(*parts: str) -> str:
    return "\n\n".join(filter(None, parts))
