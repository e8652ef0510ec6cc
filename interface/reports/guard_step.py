"""A guard's step for `explain`: its program, and what to say before and after it."""

from typing import NamedTuple

from privgame.formulations.maxmin.pyomo_model import Model
from privgame.formulations.observer import pyomo_step
from privgame.formulations.observer.step import Step
from privgame.models.checks import Floats, Integers
from privgame.models.errors import InputError
from privgame.models.wording import counted
from privgame.reports.typesetting import Line, Section, Table
from privgame.solvers.observer.guard import Guard

MAX_EXPLAINED_ENTRIES = 200_000
_MOST_ROWS = 40


class GuardStep(NamedTuple):
    opening: Section
    model: Model
    closing: list[Section]


def guard_step(guard: Guard, last: object = None, silent: int = 0) -> GuardStep:
    """The program that a guard solves `silent` steps after releasing `last`, and its answer."""
    known, chances = guard.rule.follow(*guard.position(last, silent))
    step = guard.rule.steps.at(known)
    if step.events.size > MAX_EXPLAINED_ENTRIES:
        raise InputError(
            f"This step has {step.events.size:,} coefficients, and the limit for explaining is "
            f"{MAX_EXPLAINED_ENTRIES:,}. Explain a guard with fewer contexts: its program is alike."
        )
    answer: list[list[Line]] = [
        [name, f"{belief:.4f}", f"{1 - chance:.4f}"]
        for name, belief, chance in zip(guard.contexts, step.belief, chances, strict=True)
    ]
    closing = [Section("The answer", _cut(["context", "belief", "chance of silence"], answer))]
    if events := _events(guard, step, known.about, chances):
        headings = ["event", "context", "when", "belief now", "limit", "belief after a silence"]
        closing.append(Section("The events", _cut(headings, events)))
    model = pyomo_step.build(step, guard.contexts)
    return GuardStep(_opening(guard, last, silent), model, closing)


def _events(guard: Guard, step: Step, earlier: Integers, chances: Floats) -> list[list[Line]]:
    promise, silent = guard.rule.promise, step.belief * (1 - chances)
    times = [f"{lag:,} ahead" if lag else "now" for lag in promise.lags.tolist()]
    times += ["earlier in this silence"] * len(earlier)
    return [
        [
            *(str(row + 1), guard.sensitive[about], times[row]),
            *(f"{step.events[row] @ step.belief:.4f}", f"{step.limits[row]:.4f}"),
            f"{step.events[row] @ silent / silent.sum():.4f}" if silent.any() else "-",
        ]
        for row, about in enumerate([*promise.about, *earlier])
    ]


def _opening(guard: Guard, last: object, silent: int) -> Section:
    since = "the start" if last is None else f"a release of {str(last)!r}"
    since += f" and {counted(silent, 'silent step')}" * bool(silent)
    blocks = [
        f"This is the step after {since}, at δ = {guard.delta:g}. A "
        "release reveals the context, so it is barred where that would lift the belief in an event "
        "above its prior π by more than δ. Silence then says that the context may be a barred one, "
        "and the guard adds the least silence elsewhere that keeps every belief within its limit."
    ]
    if guard.observer == "offline":
        blocks.append(
            "The observer also looks back, so earlier steps of this silence are events too. Each "
            "limit leaves room for later steps, and when the optimum releases little, the guard "
            "stays wholly silent instead."
        )
    return Section(f"A guard's step against an {guard.observer} observer", blocks)


def _cut(headings: list[str], rows: list[list[Line]]) -> list[Line | Table]:
    rest = len(rows[_MOST_ROWS:])
    return [Table(headings, rows[:_MOST_ROWS]), *[f"… and {rest:,} more rows"] * bool(rest)]
