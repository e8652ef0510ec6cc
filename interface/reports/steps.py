"""The steps of a solve, written out for `explain`."""

from collections.abc import Iterable

import numpy as np

from privgame.api.programs import Programs
from privgame.api.solving import solve_stage
from privgame.models.checks import Floats
from privgame.models.context.stage import Stage
from privgame.models.maxmin.stage import BaseStage, StageResult
from privgame.reports.stage_views import action_tables
from privgame.reports.typesetting import (
    Block,
    Section,
    Table,
    bound,
    figures,
    fixed,
    formula,
    joined,
    number,
    prose,
)
from privgame.solvers.stage import walkthrough
from privgame.solvers.stage.problem import problem_of
from privgame.solvers.stage.solver import DEFAULT_GAP

_MOST_STEPS = 100


def by_hand(stage: Stage, by_sets: bool) -> list[Section]:
    """For the paper's programs."""
    search, result = _sets(stage) if by_sets else _ranges(stage)
    return [search, _answer(result, _from_the_duals(stage, result.draws[0].release))]


def in_general(programs: Programs) -> list[Section]:
    """For any stage. A mixture takes a search for each reply, so only its answer is shown."""
    if programs.single:
        method = _saddle_point if programs.form.curved else _ranges
        *search, result = method(programs.stage.replace(mixed=False))
    else:
        search, result = [], solve_stage(programs.stage)
    return [*search, _answer(result, action_tables(result.stage, result.draws, result.attack))]


def _sets(stage: Stage) -> tuple[Section, StageResult]:
    steps, result = walkthrough.by_sets(stage)
    winner, rows = max(steps, key=lambda step: step.value), []
    for step in steps:
        row = ["", "", "", "infeasible"]
        if step.release is not None:
            verdict = "ties" if step.value >= winner.value - DEFAULT_GAP else "loses"
            row = [f"{stage.accuracy(step.release):.4f}", f"{step.value:.7f}", bound(step.bound)]
            row.append("wins" if step is winner else verdict)
        names = [stage.sensors[at] for at in np.flatnonzero(step.attacked)]
        rows.append([f"{{{_few(names, 40, ', ')}}}", *row])
    about = (
        "Each set's program is solved to the end, with none pruned. Its value is what its best "
        "release earns, and no release that this set answers can earn more than its bound."
    )
    table = Table(["attacked set", "accuracy", "value", "bound", "result"], rows)
    return Section("Solving: every attacked set", [about, table]), result


def _ranges(stage: BaseStage) -> tuple[Section, StageResult]:
    steps, result = walkthrough.by_ranges(stage)
    sense = stage.sense

    def row(place: int, step: walkthrough.RangeStep) -> list[str]:
        spans = [f"{low:z.4f} to {high:z.4f}" for low, high in step.ranges]
        return [
            str(place),
            *[_few(spans), _few([f"{each:z.4f}" for each in step.arguments])] * bool(spans),
            "" if step.value is None else fixed(sense * step.value, 7),
            "infeasible" if step.bound == -np.inf else bound(sense * step.bound, sense),
        ]

    rows = [row(place, step) for place, step in enumerate(steps, 1)]
    if len(rows) > _MOST_STEPS:
        rows[_MOST_STEPS - 1 : -1] = [["…"] * len(rows[0])]
    if not steps[0].ranges:
        about = "With no sigmoid the program is linear, and one solve gives its optimum."
        return Section("Solving", [about, Table(["step", "value", "bound"], rows)]), result
    about = (
        "On a range of its argument, tangents and chords stand in for each curve, which makes the "
        "program linear. Its optimum bounds that range, and its action earns a true value. A range "
        "is split, or gets closer tangents, until no bound is "
        f"{'above' if sense > 0 else 'below'} the best value."
    )
    table = Table(["step", "range", "argument", "value", "bound"], rows)
    return Section("Solving: branch and bound", [about, table]), result


def _saddle_point(stage: BaseStage) -> tuple[Section, StageResult]:
    result, form = solve_stage(stage), problem_of(stage).form
    arguments = form.argument_values(point := result.draws[0].release, result.attack)
    values = (stage.sense * form.term_values(arguments)).tolist()
    rest = stage.sense * form.at(stage.prices)(point, result.attack)
    named = [
        formula(f"a_{k} = %s", number(a), latex=f"a_{{{k}}} = %s")
        for k, a in enumerate(arguments, 1)
    ]
    rows = [
        [joined("; ", named[places.start : places.stop], r";\ "), fixed(value, 7)]
        for places, value in zip(form.places, values, strict=True)
    ]
    about = (
        "An interior-point method takes Newton steps on both players' conditions of optimality at "
        "once, and branches on any integers and sigmoids. Its bound comes from duality, so it "
        "holds wherever the steps stop. At the answer the terms of the payoff are as follows, and "
        f"the bilinear part adds {fixed(rest, 7)}."
    )
    table = figures(["arguments", "term"], rows)
    return Section("Solving: the saddle point", [about, table]), result


def _answer(result: StageResult, actions: Iterable[Block]) -> Section:
    sense = result.stage.sense
    about = (
        f"The user's best play gives {fixed(result.value, 7)}, and none gives "
        f"{'more' if sense > 0 else 'less'} than {bound(result.bound, sense)}. "
        f"Its status is {result.status}."
    )
    return Section("The answer, and the adversary's reply", [about, *actions])


def _from_the_duals(stage: Stage, release: Floats) -> list[Block]:
    attack, leak = walkthrough.reply_from_duals(stage, release)
    signal = stage.weights * release
    columns = zip(stage.sensors, stage.weights, release, signal, attack, strict=True)
    rows = [[name, *(f"{each:.4f}" for each in rest)] for name, *rest in columns]
    return [
        figures(["sensor", "weight κ", "release x", "signal z", "attack y"], rows),
        prose(
            "The attack is read from the duals: with this signal fixed, y_i is the multiplier of "
            "the row u_i + w_i·t ≥ z_i in the linear program that minimises L·t + Σ u_i. "
            f"That minimum is {leak:.7f}, and the attack takes y·z = {attack @ signal:.7f}. "
            "No attack takes more than the minimum, so this is a best reply; where signals tie, "
            "it is one of several."
        ),
        "At this price a leak costs the user nothing, so the attack is not made."
        * (stage.price <= 0),
    ]


def _few(cells: list[str], most: int = 3, separator: str = "; ") -> str:
    return separator.join(cells[:most] + ["…"] * (len(cells) > most))
