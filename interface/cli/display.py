"""Answers in a terminal, and as `--json` prints them. The context game's prints its file."""

from collections.abc import Iterable, Sequence

from privgame.cli.output import print_table, say
from privgame.models.context.policy import Policy
from privgame.models.maxmin.policy import MarkovPolicy
from privgame.models.maxmin.stage import StageResult
from privgame.reports.game_views import TERMINAL_ROWS, game_view
from privgame.reports.stage_views import SENSES, fields, stage_view
from privgame.reports.typesetting import Block, Table, fixed


def bound_text(bound: float | None) -> str:
    return "unknown" if bound is None else f"{bound:.1e}"


def show(answer: StageResult | MarkovPolicy) -> None:
    if isinstance(answer, StageResult):
        return _show_result(answer)
    view, whose = game_view(answer.game), "" if answer.user is None else f"user {answer.user}: "
    figures = "".join(f"; {name} {figure:.4f}" for name, figure in view.figures().items())
    headline = (
        f"{whose}value {fixed(answer.value, 7)}, error bound {bound_text(answer.error_bound)}, "
        f"{answer.status}, by {answer.solver}{figures}"
    )
    return _print([headline, *view.outline(answer, terminal=True)])


def document(answer: StageResult | MarkovPolicy) -> dict[str, object]:
    if isinstance(answer, StageResult):
        return stage_view(answer.stage).document(answer)
    return {
        "sense": SENSES[answer.game.sense],
        **fields(answer.game, "discount", "horizon"),
        **fields(answer, "value", "error_bound", "status", "solver", "states"),
        "values": answer.values.tolist(),
        "policy": [each._asdict() for each in answer.decisions()],
    }


def show_summary(policies: Sequence[Policy]) -> None:
    rows = []
    for each in policies:
        sizes, bound = (len(each.contexts), len(each.game.sensitive)), bound_text(each.error_bound)
        rows.append((each.user, *sizes, each.value, bound, each.status, each.solver))
    print_table(["user", "contexts", "sensitive", "value", "error bound", "status", "solver"], rows)
    say("\nFor one user's releases add --user NAME; for everyone's, -o FILE, --json or --report.")


def _show_result(result: StageResult) -> None:
    view, bound = stage_view(result.stage), "unknown"
    if result.bound is not None:
        bound = f"{fixed(result.bound, 9)} (gap {bound_text(result.gap)})"
    lines = {
        "value": fixed(result.value, 9),
        "upper bound" if result.stage.sense > 0 else "lower bound": bound,
        **{name: f"{figure:.4f}" for name, figure in view.figures(result).items()},
        "status": f"{result.status}, by {result.solver}",
    }
    _print(view.tables(result, TERMINAL_ROWS))
    say("\n".join(f"{name:13}{text}" for name, text in lines.items()))


def _print(blocks: Iterable[Block]) -> None:
    for block in blocks:
        if isinstance(block, Table):
            print_table(block.headings, block.rows)
            say(block.left_out and f"... and {block.left_out}, which --json lists\n")
        else:
            say(f"{block}\n")
