"""`solve --against`: do two solvers' answers to a stage or a game agree, within their bounds?

An answer with no bound states what its actions really earn, so it may fall short of the other by
the tolerance and no more. Two that both lack a bound could share a mistake, so each is held against
our own optimum.
"""

from typing import TypedDict

import numpy as np

from privgame.cli import output
from privgame.models.maxmin.policy import MarkovPolicy
from privgame.solvers.game.outer_loop import solve_game

_ROUNDING = 1e-12
_MOST_DIFFERENCES = 5


class Agreement(TypedDict):
    """The state in which the values differ most, and how much they may."""

    difference: float
    allowed: float
    state: str
    measure: str
    """The `difference` is a "regret" if a solver gives no bound."""
    agree: bool


def agreement(first: MarkovPolicy, second: MarkovPolicy) -> Agreement:
    game, policies = first.game, [first, second]
    if first.error_bound is None and second.error_bound is None:
        policies.append(solve_game(game).policy)
    differences = np.ptp([each.values.ravel() for each in policies], axis=0)
    bounds = [each.error_bound for each in policies if each.error_bound is not None]
    unbounded = len(bounds) < len(policies)
    allowed = sum(bounds) + unbounded * (first.tolerance or 0.0)
    allowed += _ROUNDING * float(np.abs(first.values).max())
    worst = int(differences.argmax())
    return Agreement(
        difference=float(differences[worst]),
        allowed=allowed,
        state=game.where(worst, int(game.first_steps[worst])),
        measure="regret" if unbounded else "difference",
        agree=bool(differences[worst] <= allowed),
    )


def show_agreement(first: str, second: str, compared: dict[str | None, Agreement]) -> None:
    ranked = sorted(compared.items(), key=lambda each: (each[1]["agree"], -each[1]["difference"]))
    measure = " or ".join(sorted({each["measure"] for each in compared.values()}))
    output.say(f"The largest {measure} in value, {first} against {second}:\n")
    rows = []
    for user, each in ranked[:_MOST_DIFFERENCES]:
        figures = f"{each['difference']:.2e}", f"{each['allowed']:.2e}"
        rows.append((user, each["state"], *figures, "yes" if each["agree"] else "NO"))
    output.print_table(["user", "state", measure, "allowed", "agree"], rows)
    if failed := sum(not each["agree"] for each in compared.values()):
        output.say(f"\nThe two solvers disagree for {failed} of {len(ranked)} users.")
    else:
        output.say("\nThe two solvers agree within their bounds.")


def disagreement(compared: dict[str | None, Agreement], *, saving: bool) -> str:
    text = "The two solvers disagree" + (", so nothing was saved." if saving else ".")
    worst = max(compared.values(), key=lambda each: (not each["agree"], each["difference"]))
    if worst["measure"] == "regret":
        text += (
            " One gives no bound, so its policy was valued exactly: it has a regret of "
            f"{worst['difference']:.2e} in {worst['state']}."
        )
    return text
