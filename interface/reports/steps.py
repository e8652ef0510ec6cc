"""The steps of a solve, written out for `explain`."""

import numpy as np

from privgame.api.programs import has_one_program
from privgame.api.solving import solve_stage
from privgame.models.checks import Floats
from privgame.models.context.stage import Stage
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.reports.previews import action_tables
from privgame.reports.typesetting import Line, Section, Table, prose
from privgame.solvers.stage import walkthrough
from privgame.solvers.stage.solver import DEFAULT_GAP

_MOST_SENSORS = 40
_MOST_STEPS = 100
_MOST_CURVES = 3


def solve_sections(stage: Stage, by_sets: bool) -> list[Section]:
    """For the paper's programs."""
    search, result = _sets(stage) if by_sets else _ranges(stage)
    assert isinstance(result, StageResult)
    return [search, _answer(result)]


def search_sections(stage: BaseStage) -> list[Section]:
    """For any stage. A mixture takes a search for each reply, so only its answer is shown."""
    if not has_one_program(stage):
        return [_actions(solve_stage(stage))]
    search, result = _ranges(stage.replace(mixed=False))
    return [search, _actions(result)]


def _sets(stage: Stage) -> tuple[Section, StageResult]:
    steps, result = walkthrough.by_sets(stage)
    winner = max(steps, key=lambda step: step.value)

    def verdict(step: walkthrough.SetStep) -> str:
        if step is winner:
            return "wins"
        return "ties" if step.value >= winner.value - DEFAULT_GAP else "loses"

    rows = [
        [_names(stage, step.attacked), "", "", "", "infeasible"]
        if step.release is None
        else [
            _names(stage, step.attacked),
            f"{stage.accuracy(step.release):.4f}",
            f"{step.value:.7f}",
            _rounded_up(step.bound),
            verdict(step),
        ]
        for step in steps
    ]
    about = (
        "Each set's program is solved to the end, with none pruned. Its value is what its best "
        "release earns, and no release that this set answers can earn more than its bound."
    )
    table = Table(["attacked set", "accuracy", "value", "bound", "result"], rows)
    return Section("Solving: every attacked set", [about, table]), result


def _ranges(stage: BaseStage) -> tuple[Section, StageResult]:
    steps, result = walkthrough.by_ranges(stage)
    sense, papers = stage.sense, isinstance(stage, Stage)

    def row(place: int, step: walkthrough.RangeStep) -> list[str]:
        spans = [f"{_short(low)} to {_short(high)}" for low, high in step.ranges]
        return [
            str(place),
            *[_few(spans), _few([*map(_short, step.arguments)])] * bool(spans),
            "" if step.value is None else f"{sense * step.value + 0.0:.7f}",
            "infeasible" if step.bound == -np.inf else _rounded_up(step.bound, sense),
        ]

    rows = [row(place, step) for place, step in enumerate(steps, 1)]
    if len(rows) > _MOST_STEPS:
        rows[_MOST_STEPS - 1 : -1] = [["…"] * len(rows[0])]
    if not steps[0].ranges:
        about = "With no sigmoid the program is linear, and one solve gives its optimum."
        return Section("Solving", [about, Table(["step", "value", "bound"], rows)]), result
    where, curve, action, argument = (
        ("a range of accuracies", "the quality curve", "release", "accuracy")
        if papers
        else ("a range for each argument", "the sigmoids", "action", "arguments")
    )
    about = (
        f"On {where}, tangents and chords stand in for {curve}, which makes the program linear. "
        f"Its optimum bounds that range, and its {action} earns a true value. A range is split, or "
        f"gets closer tangents, until no bound is {'above' if sense > 0 else 'below'} the best "
        "value."
    )
    table = Table(["step", "range", argument, "value", "bound"], rows)
    return Section("Solving: branch and bound", [about, table]), result


def _actions(result: StageResult) -> Section:
    sense = result.stage.sense
    bound = result.bound
    blocks: list[Line | Table] = [
        f"The user's best play gives {result.value:.7f}, and none gives "
        f"{'more' if sense > 0 else 'less'} than "
        f"{_rounded_up(None if bound is None else sense * bound, sense)}. "
        f"Its status is {result.status}."
    ]
    for headings, rows in action_tables(result):
        blocks.append(Table(headings, _cut([[name, *map(_short, rest)] for name, *rest in rows])))
    return Section("The answer, and the adversary's reply", blocks)


def _answer(result: StageResult) -> Section:
    stage, release = result.stage, result.draws[0].release
    attack, leak = walkthrough.reply_from_duals(stage, release)
    signal = stage.weights * release
    columns = zip(stage.sensors, stage.weights, release, signal, attack, strict=True)
    rows = [[name, *(f"{each:.4f}" for each in rest)] for name, *rest in columns]
    blocks: list[Line | Table] = [
        f"The best release earns {result.value:.7f}, and none earns more than "
        f"{_rounded_up(result.upper_bound)}. Its status is {result.status}.",
        Table(["sensor", "weight κ", "release x", "signal z", "attack y"], _cut(rows)),
        prose(
            "The attack is read from the duals: with this signal fixed, y_i is the multiplier of "
            "the row u_i + w_i·t ≥ z_i in the linear program that minimises L·t + Σ u_i. "
            f"That minimum is {leak:.7f}, and the attack takes y·z = {attack @ signal:.7f}. "
            "No attack takes more than the minimum, so this is a best reply; where signals tie, "
            "it is one of several."
        ),
    ]
    if stage.price <= 0:
        blocks.append("At this price a leak costs the user nothing, so the attack is not made.")
    return Section("The answer, and the adversary's reply", blocks)


def _names(stage: Stage, attacked: Floats) -> str:
    members = np.flatnonzero(attacked)
    shown = [stage.sensors[sensor] for sensor in members[:_MOST_SENSORS]]
    return "{" + ", ".join(shown + ["…"] * (len(members) > len(shown))) + "}"


def _short(number: float) -> str:
    return f"{round(number, 4) + 0.0:.4f}"


def _few(cells: list[str]) -> str:
    return "; ".join(cells[:_MOST_CURVES] + ["…"] * (len(cells) > _MOST_CURVES))


def _cut(rows: list[list[str]]) -> list[list[str]]:
    if (rest := len(rows) - _MOST_SENSORS) <= 0:
        return rows
    return [*rows[:_MOST_SENSORS], [f"… and {rest:,} more", *[""] * (len(rows[0]) - 1)]]


def _rounded_up(bound: float | None, sense: int = 1) -> str:
    """A bound on a maximum, times `sense`. It is rounded so that what is printed is still one."""
    return "unknown" if bound is None else f"{sense * np.ceil(bound * 1e7) / 1e7 + 0.0:.7f}"
