"""A guard's step for `explain`: its program, and what to say before and after it."""

from privgame.formulations.maxmin.pyomo_model import Model
from privgame.formulations.observer import pyomo_step
from privgame.formulations.observer.step import Step
from privgame.models.checks import Floats
from privgame.models.errors import InputError
from privgame.models.wording import counted
from privgame.reports.typesetting import Section, figures
from privgame.solvers.observer.guard import Guard

MAX_EXPLAINED_ENTRIES = 200_000


def guard_step(guard: Guard, last: object, silent: int) -> tuple[Section, Model, list[Section]]:
    """The program of the present step, `silent` steps after a release of `last`, and its answer."""
    position = guard.position(last, silent)
    step, chances = guard.rule.program(position.known, position.step), position.chances
    if step.events.chances.size > MAX_EXPLAINED_ENTRIES:
        raise InputError(
            f"This step has {step.events.chances.size:,} coefficients, and the limit for "
            f"explaining is {MAX_EXPLAINED_ENTRIES:,}. Explain a guard with fewer contexts."
        )
    answer = [
        [name, f"{belief:.4f}", f"{1 - chance:.4f}"]
        for name, belief, chance in zip(guard.contexts, step.belief, chances, strict=True)
    ]
    closing = [Section("The answer", [figures(["context", "belief", "chance of silence"], answer)])]
    if events := _events(guard, step, chances):
        headings = ["event", "observer", "context", "when", "belief now", "limit"]
        closing.append(Section("The events", [figures([*headings, "after a silence"], events)]))
    return _opening(guard, last, silent), pyomo_step.build(step, guard.contexts), closing


def _events(guard: Guard, step: Step, chances: Floats) -> list[list[str]]:
    rows: list[list[str]] = []
    for observer, belief, events, limits in zip(
        guard.observers, step.beliefs, step.events.chances, step.limits, strict=True
    ):
        silent = belief * (1 - chances)
        for given, limit, about, lag in zip(events, limits, *step.events[2:], strict=True):
            when = f"{abs(lag):,} {'ahead' if lag > 0 else 'before'}" if lag else "now"
            after = f"{given @ silent / silent.sum():.4f}" if silent.any() else "-"
            beliefs = [f"{given @ belief:.4f}", f"{limit:.4f}", after]
            rows.append([str(len(rows) + 1), observer, guard.sensitive[about], when, *beliefs])
    return rows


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
    if guard.clock:
        blocks.append(
            f"Steps are {guard.clock}, and this is the present one. The chance of silence has a "
            "floor, and in the guard's silent hours it is 1 whatever the program allows."
        )
    return Section(f"A guard's step against an {guard.observer} observer", blocks)
