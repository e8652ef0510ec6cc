"""The steps of a solve, written out for `explain`."""

import numpy as np

from privgame.models.checks import Floats
from privgame.models.context.results import StageResult
from privgame.models.context.stage import Stage
from privgame.reports.typesetting import Line, Section, Table, prose
from privgame.solvers.stage import walkthrough
from privgame.solvers.stage.solver import DEFAULT_GAP

_MOST_SENSORS = 40


def solve_sections(stage: Stage, by_sets: bool) -> list[Section]:
    search, result = _sets(stage) if by_sets else _ranges(stage)
    return [search, _answer(result)]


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


def _ranges(stage: Stage) -> tuple[Section, StageResult]:
    steps, result = walkthrough.by_ranges(stage)
    rows = [
        [
            str(place),
            f"{step.low:.4f} to {step.high:.4f}",
            *(
                ["", "", "infeasible"]
                if step.release is None
                else [
                    f"{stage.accuracy(step.release):.4f}",
                    f"{stage.payoff(step.release):.7f}",
                    _rounded_up(step.bound),
                ]
            ),
        ]
        for place, step in enumerate(steps, 1)
    ]
    about = (
        "On a range of accuracies, tangents and chords stand in for the quality curve, which makes "
        "the program linear. Its optimum bounds that range, and its release earns a true value. "
        "A range is split, or gets closer tangents, until no bound is above the best value."
    )
    table = Table(["step", "range", "accuracy", "value", "bound"], rows)
    return Section("Solving: branch and bound", [about, table]), result


def _answer(result: StageResult) -> Section:
    stage, release = result.stage, result.draws[0].release
    attack, leak = walkthrough.reply_from_duals(stage, release)
    signal = stage.weights * release
    columns = zip(stage.sensors, stage.weights, release, signal, attack, strict=True)
    rows = [[name, *(f"{each:.4f}" for each in rest)] for name, *rest in columns]
    if len(rows) > _MOST_SENSORS:
        rows[_MOST_SENSORS:] = [[f"… and {len(rows) - _MOST_SENSORS:,} more", "", "", "", ""]]
    blocks: list[Line | Table] = [
        f"The best release earns {result.value:.7f}, and none earns more than "
        f"{_rounded_up(result.upper_bound)}. Its status is {result.status}.",
        Table(["sensor", "weight κ", "release x", "signal z", "attack y"], rows),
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


def _rounded_up(bound: float | None) -> str:
    """So that what is printed is still a bound."""
    return "unknown" if bound is None else f"{np.ceil(bound * 1e7) / 1e7:.7f}"
