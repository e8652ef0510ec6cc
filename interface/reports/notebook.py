"""Stages, games and their answers as Markdown with mathematics, for Jupyter and marimo."""

from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.reports.game_views import game_view
from privgame.reports.markup import escaped
from privgame.reports.stage_views import NOTEBOOK_ROWS, is_small, stage_view
from privgame.reports.typesetting import MARKDOWN, bound, fixed
from privgame.solvers.game.once import unwrap
from privgame.validation.checks.evaluating import Evaluation


def markdown(thing: object) -> str:
    match thing:
        case BaseStage():
            paragraphs = stage_view(thing).posed() or [_program(thing)]
        case StageResult():
            paragraphs = _result(thing)
        case _:
            paragraphs = _game(thing.policy if isinstance(thing, Evaluation) else thing)
    return "\n\n".join(filter(None, paragraphs))


def _program(stage: BaseStage) -> str:
    from privgame.reports.explain import explain

    if not is_small(stage):
        return f"{escaped(repr(stage))}. It is large, so only `privgame.explain` writes it out."
    return explain(stage, "maxmin", format="markdown")


def _result(result: StageResult) -> list[str]:
    view, sense = stage_view(result.stage), result.stage.sense
    side = f"{'upper' if sense > 0 else 'lower'} bound {bound(result.bound, sense)}"
    figures = ", ".join(f"{name} {figure:.4f}" for name, figure in view.figures(result).items())
    return [
        f"**Value {fixed(result.value, 7)}**, {'no bound' if result.bound is None else side}: "
        f"{result.status}, by {escaped(result.solver)}.",
        figures and f"{figures.capitalize()}.",
        *map(MARKDOWN.block, view.tables(result, NOTEBOOK_ROWS)),
    ]


def _game(subject: object) -> list[str]:
    game, policy = unwrap(subject)
    if policy is None:
        return game_view(game).posed()
    whose = "" if policy.user is None else f" for {escaped(policy.user)}"
    error = "no bound" if policy.error_bound is None else f"error bound {policy.error_bound:.1e}"
    return [
        f"**Policy{whose}: value {fixed(policy.value, 7)}**, {error}: {policy.status}, "
        f"by {escaped(policy.solver)}.",
        *map(MARKDOWN.block, game_view(game).outline(policy, terminal=False)),
    ]
