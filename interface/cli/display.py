"""Answers laid out for people. Those of the context game are shown in the paper's words."""

from collections.abc import Sequence
from functools import singledispatch

import numpy as np

from privgame.cli.output import print_table, say
from privgame.models.context.policy import Policy
from privgame.models.context.stage import ContextResult
from privgame.models.maxmin.policy import MarkovPolicy
from privgame.models.maxmin.results import mean_release
from privgame.models.maxmin.stage import StageResult
from privgame.reports.digits import fixed
from privgame.reports.previews import action_tables, preview, summary

_MOST_ROWS = 40
_MOST_SENSOR_COLUMNS = 6
_OF_THE_PAYOFF = {"release_costs": "cost", "leak_weights": "leak weight", "attack_fees": "fee"}


def bound_text(bound: float | None) -> str:
    return "unknown" if bound is None else f"{bound:.1e}"


@singledispatch
def show(answer: object) -> None:
    raise TypeError(answer)


@show.register
def _policy(policy: MarkovPolicy) -> None:
    say(f"{_headline(policy)}\n{summary(policy.game)}\n")
    shown = preview(policy, _MOST_ROWS)
    print_table(shown.headings, shown.rows)
    _say_rest(shown.more_rows, "rows")
    _say_rest(shown.more_variables, "variables")


@show.register
def _stage(result: StageResult) -> None:
    for headings, rows in action_tables(result):
        print_table(headings, rows[:_MOST_ROWS])
        _say_rest(len(rows) - _MOST_ROWS, "variables")
        say()
    _say_outcome(result)


@show.register
def _context_stage(result: ContextResult) -> None:
    stage, draws = result.stage, result.draws
    headings = (
        [f"release, p = {draw.probability:.4f}" for draw in draws] if stage.mixed else ["release"]
    )
    own = {heading: getattr(stage, name) for name, heading in _OF_THE_PAYOFF.items()}
    own = {heading: values for heading, values in own.items() if values is not None}
    columns = (stage.weights, *own.values(), *(draw.release for draw in draws), result.attack)
    rows = list(zip(stage.sensors, *columns, strict=True))
    print_table(["sensor", "weight", *own, *headings, "attack"], rows[:_MOST_ROWS])
    _say_rest(len(rows) - _MOST_ROWS, "sensors")
    say()
    figures = {"accuracy": result.accuracy, "leak": result.leak}
    if stage.release_costs is not None:
        figures["costs"] = float(stage.release_costs @ mean_release(draws))
    if stage.attack_fees is not None:
        figures["fees"] = float(stage.attack_fees @ result.attack)
    _say_outcome(result, **figures)


@show.register
def _context_policy(policy: Policy) -> None:
    """One row for each state, or for each context where a breach changes nothing."""
    game = policy.game
    mixed = "mixed" in game.extensions
    by_breach = bool(game.carryover or game.escalation)
    shown = len(policy.sensors) if len(policy.sensors) <= _MOST_SENSOR_COLUMNS else 0
    sensitive = set(game.sensitive)
    rows: list[list[object]] = []
    for context, column in np.ndindex(game.shape):
        if column and not by_breach:
            continue
        name, stage = policy.contexts[context], game.stages[context]
        about = [name + " *" * (name in sensitive), game.chain.prior[context]]
        for place, (probability, release) in enumerate(policy.plays[context][column]):
            rows.append(
                [
                    *(["", ""] if column or place else about),
                    *["yes" if column else "no"] * by_breach,
                    policy.prices[context, column],
                    *[probability] * mixed,
                    *release[:shown],
                    stage.accuracy(release),
                    stage.leak_against(release, policy.attacks[context, column]),
                    policy.values[context, column],
                ]
            )
    say(f"{_headline(policy)}; omega {game.omega:.4f}\n")
    headings = ["context", "prior", *["breached"] * by_breach, "price", *["chance"] * mixed]
    print_table([*headings, *policy.sensors[:shown], "accuracy", "leak", "value"], rows)
    say(
        "\n* sensitive."
        + " Each sensor's column is the granularity to release, from 0 to 1.\n" * bool(shown)
    )


def show_summary(policies: Sequence[Policy]) -> None:
    print_table(
        ["user", "contexts", "sensitive", "value", "error bound", "status", "solver"],
        [
            (
                each.user,
                len(each.contexts),
                len(each.game.sensitive),
                each.value,
                bound_text(each.error_bound),
                each.status,
                each.solver,
            )
            for each in policies
        ],
    )
    say("\nFor one user's releases add --user NAME; for everyone's, -o FILE, --json or --report.")


def _headline(policy: MarkovPolicy) -> str:
    whose = "" if policy.user is None else f"user {policy.user}: "
    return (
        f"{whose}value {fixed(policy.value, 7)}, error bound {bound_text(policy.error_bound)}, "
        f"{policy.status}, by {policy.solver}"
    )


def _say_outcome(result: StageResult, **figures: float) -> None:
    bound = "unknown"
    if result.bound is not None:
        bound = f"{fixed(result.bound, 9)} (gap {bound_text(result.gap)})"
    lines = {
        "value": fixed(result.value, 9),
        "upper bound" if result.stage.sense > 0 else "lower bound": bound,
        **{name: f"{figure:.4f}" for name, figure in figures.items()},
        "status": f"{result.status}, by {result.solver}",
    }
    say("\n".join(f"{name:13}{text}" for name, text in lines.items()))


def _say_rest(count: int, noun: str) -> None:
    if count > 0:
        say(f"... and {count:,} more {noun}, which --json lists")
