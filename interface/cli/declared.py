"""`privgame solve FILE.py:NAME`, for a single stage or a stochastic game."""

from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

import typer

from privgame.api.cohorts import check_ahead, solve_one
from privgame.cli import output
from privgame.cli.display import bound_text, show_stage
from privgame.cli.options import refuse_others
from privgame.models.context.results import StageResult
from privgame.models.maxmin.declared import DeclaredResult
from privgame.models.maxmin.stochastic import MarkovGame
from privgame.models.maxmin.strategies import StochasticSolution
from privgame.reports.previews import action_tables, preview, summary
from privgame.saved.policies import save_policy, stage_document
from privgame.solvers.game.loop import DEFAULT_TOLERANCE
from privgame.solvers.stage.problem import AnyStage
from privgame.solvers.stage.solver import DEFAULT_GAP, AnyResult
from privgame.validation.checks.agreement import Difference, compare_games, compare_stages

_FOR_A_STAGE = {"source", "solver", "backend", "gap", "time_limit", "against", "out", "as_json"}
_FOR_A_GAME = _FOR_A_STAGE | {"tolerance", "loop"}
_MOST_ROWS = 40
_Answer = AnyResult | StochasticSolution


def solve_declared(
    context: typer.Context,
    problem: AnyStage | MarkovGame,
    options: dict[str, Any],
    against: str | None,
    out: Path | None,
    as_json: bool,
) -> None:
    if isinstance(problem, MarkovGame):
        refuse_others(context, _FOR_A_GAME, "a stochastic game")
    else:
        refuse_others(context, _FOR_A_STAGE, "a single stage")
    passes = [options]
    if against:
        passes.append({**options, "solver": against, "backend": None, "loop": "auto"})
        check_ahead([problem], **passes[1])
    with output.progress("stages") as advance:
        answers = [solve_one(problem, **each, progress=advance) for each in passes]
    solved, *others = cast("list[_Answer]", answers)

    comparison = _compared(solved, others[0], options) if others else None
    agree = comparison is None or comparison.agree
    if out and agree:
        save_policy(solved, out)
    if as_json:
        verdict = comparison and {"solver": against, "agree": agree, **asdict(comparison)}
        output.print_json(_document(solved) | ({"against": verdict} if verdict else {}))
    else:
        _show(solved)
    if comparison and not as_json:
        output.say(
            f"\n{solved.solver} and {others[0].solver} differ by {comparison.difference:.2e} "
            f"in {comparison.state}, where {comparison.allowed:.2e} is allowed."
        )
    if not agree:
        output.note(f"The two solvers disagree{', so nothing was saved' * bool(out)}.", "error")
        raise typer.Exit(1)


def _compared(first: _Answer, second: _Answer, options: dict[str, Any]) -> Difference:
    if isinstance(first, StochasticSolution):
        assert isinstance(second, StochasticSolution)
        return compare_games(first, second, options.get("tolerance", DEFAULT_TOLERANCE))
    assert not isinstance(second, StochasticSolution)
    return compare_stages(first, second, options.get("gap", DEFAULT_GAP))


def _document(solved: _Answer) -> dict[str, object]:
    if isinstance(solved, StageResult):
        return stage_document(solved)
    return _stage_document(solved) if isinstance(solved, DeclaredResult) else _game_document(solved)


def _show(solved: _Answer) -> None:
    if isinstance(solved, StageResult):
        show_stage(solved)
    elif isinstance(solved, DeclaredResult):
        _show_stage(solved)
    else:
        _show_game(solved)


def _stage_document(result: DeclaredResult) -> dict[str, object]:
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


def _game_document(solution: StochasticSolution) -> dict[str, object]:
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


def _show_stage(result: DeclaredResult) -> None:
    for headings, rows in action_tables(result):
        output.print_table(headings, rows[:_MOST_ROWS])
        _say_rest(len(rows) - _MOST_ROWS, "variables")
        output.say()
    side = "upper" if result.stage.sense > 0 else "lower"
    known = result.bound is not None
    bound = f"{result.bound:.9f} (gap {bound_text(result.gap)})" if known else "unknown"
    output.say(f"value        {result.value:.9f}\n{side} bound  {bound}")
    output.say(f"status       {result.status}, by {result.solver}")


def _show_game(solution: StochasticSolution) -> None:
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
