"""Stage results and policies, laid out for people."""

from collections.abc import Sequence

from privgame.cli.output import print_table, say
from privgame.models.context.policy import Policy
from privgame.models.context.results import StageResult
from privgame.models.maxmin.results import mean_release

_MOST_SENSOR_ROWS = 40
_MOST_SENSOR_COLUMNS = 6
_OF_THE_PAYOFF = {"release_costs": "cost", "leak_weights": "leak weight", "attack_fees": "fee"}


def bound_text(bound: float | None) -> str:
    return "unknown" if bound is None else f"{bound:.1e}"


def show_stage(result: StageResult) -> None:
    stage, draws = result.stage, result.draws
    headings = (
        [f"release, p = {draw.probability:.4f}" for draw in draws] if stage.mixed else ["release"]
    )
    own = {heading: getattr(stage, name) for name, heading in _OF_THE_PAYOFF.items()}
    own = {heading: values for heading, values in own.items() if values is not None}
    columns = (stage.weights, *own.values(), *(draw.release for draw in draws), result.attack)
    rows = list(zip(stage.sensors, *columns, strict=True))
    print_table(["sensor", "weight", *own, *headings, "attack"], rows[:_MOST_SENSOR_ROWS])
    if len(rows) > _MOST_SENSOR_ROWS:
        say(f"... and {len(rows) - _MOST_SENSOR_ROWS:,} more sensors, which --json lists")
    upper = (
        "unknown"
        if result.upper_bound is None
        else f"{result.upper_bound:.9f} (gap {bound_text(result.gap)})"
    )
    say(f"\nvalue        {result.value:.9f}\nupper bound  {upper}")
    say(f"accuracy     {result.accuracy:.4f}\nleak         {result.leak:.4f}")
    if stage.release_costs is not None:
        say(f"costs        {stage.release_costs @ mean_release(draws):.4f}")
    if stage.attack_fees is not None:
        say(f"fees         {stage.attack_fees @ result.attack:.4f}")
    say(f"status       {result.status}, by {result.solver}")


def show_policy(policy: Policy) -> None:
    """One row for each state, or for each context where a breach changes nothing."""
    game = policy.game
    mixed = "mixed" in game.extensions
    by_breach = bool(game.carryover or game.escalation)
    shown = len(policy.sensors) if len(policy.sensors) <= _MOST_SENSOR_COLUMNS else 0
    sensitive = set(game.sensitive)
    rows: list[list[object]] = []
    for context, column in policy.states():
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
    whose = "" if policy.user is None else f"user {policy.user}: "
    say(
        f"{whose}value {policy.value:.7f}, error bound {bound_text(policy.error_bound)}, "
        f"{policy.status}, by {policy.solver}; omega {game.omega:.4f}\n"
    )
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
