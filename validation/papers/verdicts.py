"""One verdict for each figure of the paper, from the main cases of its statements."""

from typing import NamedTuple

from privgame.validation.papers.experiments import (
    CARRYOVER,
    MAIN_RULES,
    OFFLINE,
    OWN_WORST,
    PRINTED,
)
from privgame.validation.papers.findings import Finding, Verdict
from privgame.validation.papers.statements import Statement

SUBJECTS = {
    "fig3": "How many steps learning takes",
    "fig4": "Payoff as the adversary grows stronger",
    "fig5": "Payoff as more contexts are sensitive",
    "fig6": "Payoff as the app needs more accuracy",
    "fig7": "The best release as a context grows more sensitive",
    "fig8": "Offline payoff as the adversary grows stronger",
    "fig9": "Offline payoff as more contexts are sensitive",
    "fig10": "Offline payoff as the app needs more accuracy",
}


class Row(NamedTuple):
    """A statement's main finding in each game. An offline game has no carryover."""

    statement: Statement
    printed: Finding | None
    carryover: Finding | None


class FigureVerdict(NamedTuple):
    figure: str
    subject: str
    printed: Verdict | None
    carryover: Verdict | None
    rows: list[Row]


def figure_verdicts(statements: list[Statement]) -> list[FigureVerdict]:
    found = []
    for figure, subject in SUBJECTS.items():
        rows = [
            Row(each, _main(each, PRINTED) or _main(each, OFFLINE), _main(each, CARRYOVER))
            for each in statements
            if each.figure == figure
        ]
        printed = combined({row.printed.verdict for row in rows if row.printed})
        carryover = combined({row.carryover.verdict for row in rows if row.carryover})
        found.append(FigureVerdict(figure, subject, printed, carryover, rows))
    return found


def _main(statement: Statement, game: str) -> Finding | None:
    """The case that counts: each policy's own worst case, and the usual stopping rule."""
    scopes = (game, f"{game}, {OWN_WORST}", f"{game}, {MAIN_RULES[0]}")
    return next((each for each in statement.findings if each.scope in scopes), None)


def combined(verdicts: set[Verdict]) -> Verdict | None:
    """A figure holds only if all of its statements do, and one that fails is never overlooked."""
    if Verdict.FAILS in verdicts:
        return Verdict.PARTLY if Verdict.HOLDS in verdicts else Verdict.FAILS
    return Verdict.UNDECIDED if len(verdicts) > 1 else next(iter(verdicts), None)
