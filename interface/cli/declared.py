"""`privgame solve FILE.py:NAME`: a stage or a game that the user declared."""

import re
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import typer

from privgame.cli import output
from privgame.models.errors import InputError

if TYPE_CHECKING:
    from privgame.models.maxmin.declared import DeclaredResult
    from privgame.models.maxmin.strategies import StochasticSolution
    from privgame.validation.checks.evaluating import Comparison

_FOR_A_STAGE = {"source", "solver", "backend", "gap", "time_limit", "against", "out", "as_json"}
_FOR_A_GAME = _FOR_A_STAGE | {"tolerance", "loop"}
_MOST_ROWS = 40


def names_python(source: str) -> bool:
    return re.search(r"\.py(:[^:/\\]*)?$", source) is not None


def solve_declared(
    context: typer.Context,
    sources: list[str],
    options: dict[str, Any],
    against: str | None,
    out: Path | None,
    as_json: bool,
) -> None:
    from privgame.api.cohorts import check_ahead, solve_one
    from privgame.inputs.declared import load_declared
    from privgame.models.maxmin.declared import DeclaredResult, DeclaredStage
    from privgame.saved.policies import save_policy
    from privgame.saved.writing import check_destination

    source, *extra = sources
    if extra:
        raise InputError("Give FILE.py:NAME by itself, with no other file.")
    _refuse_others(context, _FOR_A_GAME, "a game that is declared in Python")
    if out:
        files = (source, options.get("solver"), against)
        check_destination(out, *(each.rpartition(":")[0] for each in files if each))
    problem = load_declared(source)
    if isinstance(problem, DeclaredStage):
        _refuse_others(context, _FOR_A_STAGE, "a single stage")
    passes = [options]
    if against:
        passes.append({**options, "solver": against, "backend": None, "loop": "auto"})
        check_ahead([problem], **passes[1])
    with output.progress("stages") as advance:
        answers = [solve_one(problem, **each, progress=advance) for each in passes]
    solved, *others = cast("list[DeclaredResult | StochasticSolution]", answers)

    comparison = _compared(solved, others[0], options) if others else None
    agree = comparison is None or comparison.agree
    if out and agree:
        save_policy(solved, out)
    if as_json:
        verdict = comparison and {"solver": against, "agree": agree, **asdict(comparison)}
        document = (
            _stage_document(solved)
            if isinstance(solved, DeclaredResult)
            else _game_document(solved)
        )
        output.print_json(document | ({"against": verdict} if verdict else {}))
    elif isinstance(solved, DeclaredResult):
        _show_stage(solved)
    else:
        _show_game(solved)
    if comparison and not as_json:
        output.say(
            f"\n{solved.solver} and {others[0].solver} differ by {comparison.difference:.2e} "
            f"in {comparison.state}, where {comparison.allowed:.2e} is allowed."
        )
    if not agree:
        output.note(f"The two solvers disagree{', so nothing was saved' * bool(out)}.", "error")
        raise typer.Exit(1)


def _refuse_others(context: typer.Context, applying: set[str], subject: str) -> None:
    """Every flag but those listed, so that one added to `solve` later is never ignored."""
    given = [
        "/".join([max(each.opts, key=len), *each.secondary_opts])
        for each in context.command.params
        if each.name and each.name not in applying
        if (origin := context.get_parameter_source(each.name)) and origin.name == "COMMANDLINE"
    ]
    if given:
        verb = "does" if len(given) == 1 else "do"
        raise InputError(f"{', '.join(given)} {verb} not apply to {subject}.")


def _compared(first: Any, second: Any, options: dict[str, Any]) -> "Comparison":
    from privgame.models.maxmin.declared import DeclaredResult
    from privgame.solvers.game.loop import DEFAULT_TOLERANCE
    from privgame.solvers.stage.solver import DEFAULT_GAP
    from privgame.validation.checks.agreement import compare_games, compare_stages

    if isinstance(first, DeclaredResult):
        return compare_stages(first, second, options.get("gap", DEFAULT_GAP))
    return compare_games(first, second, options.get("tolerance", DEFAULT_TOLERANCE))


def _stage_document(result: "DeclaredResult") -> dict[str, Any]:
    mixture = [{"probability": p, "actions": x} for p, x in result.mixture or ()]
    return {
        "sense": _sense(result.stage.sense),
        "value": result.value,
        "lower_bound": result.lower_bound,
        "upper_bound": result.upper_bound,
        "gap": result.gap,
        "status": result.status,
        "solver": result.solver,
        "actions": result.actions,
        "mixture": mixture or None,
    }


def _game_document(solution: "StochasticSolution") -> dict[str, Any]:
    game = solution.policy.game
    return {
        "sense": _sense(game.sense),
        "discount": game.discount,
        "horizon": game.horizon,
        "value": solution.value,
        "error_bound": solution.error_bound,
        "status": solution.status,
        "solver": solution.solver,
        "states": game.states,
        "values": solution.values.tolist(),
        "policy": [each._asdict() for each in solution.policy.decisions()],
    }


def _sense(sense: int) -> str:
    return "maximize" if sense > 0 else "minimize"


def _show_stage(result: "DeclaredResult") -> None:
    from privgame.cli.display import bound_text

    form, draws = result.stage.form, result.draws
    values = [f"p = {p:.4f}" for p, _ in draws] if result.stage.mixed else ["value"]
    for headings, names, columns in (
        (["user", *values], form.user.names, [point for _, point in draws]),
        (["adversary", "value"], form.adversary.names, [result.attack]),
    ):
        if names:
            output.print_table(headings, list(zip(names, *columns, strict=True))[:_MOST_ROWS])
            _say_rest(len(names) - _MOST_ROWS, "variables")
            output.say()
    side = "upper" if result.stage.sense > 0 else "lower"
    known = result.bound is not None
    bound = f"{result.bound:.9f} (gap {bound_text(result.gap)})" if known else "unknown"
    output.say(f"value        {result.value:.9f}\n{side} bound  {bound}")
    output.say(f"status       {result.status}, by {result.solver}")


def _show_game(solution: "StochasticSolution") -> None:
    from privgame.cli.display import bound_text
    from privgame.reports.stochastic import preview, summary

    output.say(
        f"value {solution.value:.7f}, error bound {bound_text(solution.error_bound)}, "
        f"{solution.status}, by {solution.solver}\n{summary(solution.policy.game)}\n"
    )
    shown = preview(solution.policy, _MOST_ROWS)
    output.print_table(shown.headings, shown.rows)
    _say_rest(shown.more_rows, "rows")
    _say_rest(shown.more_variables, "variables")


def _say_rest(count: int, noun: str) -> None:
    if count > 0:
        output.say(f"... and {count:,} more {noun}, which --json lists")
