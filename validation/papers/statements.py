"""What section V of the paper says, in our words, and one verdict for each of its figures."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from privgame.validation.papers import experiments, findings
from privgame.validation.papers.experiments import MAIN_RULES, OFFLINE, ONLINE, OPTIMUMS, OWN_WORST
from privgame.validation.papers.findings import POLICIES, Case, Judged, Verdict
from privgame.validation.papers.summaries import PAYOFF_FIGURES, Study

_Test = Callable[[Case], Judged]
_ADAPTIVE_FALL = partial(findings.fall, policies=("proposed", "myopic"))
_ALL_FALL = partial(findings.fall, policies=POLICIES)
_STATEMENTS: dict[tuple[str, str], dict[str, _Test]] = {
    ("fig3", "How many steps learning takes"): {
        "Algorithm 1 needs under 220 steps for every user.": findings.quick,
        "The traditional learner needs over 100,000 steps for most users.": findings.slow,
        "Algorithm 1 finishes a thousand times sooner than the traditional learner.": (
            findings.thousandfold
        ),
    },
    ("fig4", "Payoff as the adversary grows stronger"): {
        "The proposed and myopic policies both earn more than the fixed one.": findings.beat_fixed,
        "The proposed policy earns more than the myopic one.": findings.beats_myopic,
        "The proposed policy earns less as the adversary's power grows.": findings.fall,
    },
    ("fig5", "Payoff as more contexts are sensitive"): {
        "The proposed and myopic policies earn less as more contexts are sensitive.": (
            _ADAPTIVE_FALL
        ),
        "The fixed policy earns about the same, however many contexts are sensitive.": (
            findings.fixed_is_flat
        ),
        "The proposed policy leads the myopic one by less when fewer contexts are sensitive.": (
            findings.lead_shrinks
        ),
    },
    ("fig6", "Payoff as the app needs more accuracy"): {
        "Every policy earns less as the threshold rises.": _ALL_FALL,
        "At a threshold of 0.2 the policies differ little.": findings.alike_at_first,
    },
    ("fig7", "The best release as a context grows more sensitive"): {
        "All is released below a sensitivity of 0.25, and nothing above 0.87.": findings.switches,
        "The best accuracy, and its leak, fall as the sensitivity rises.": findings.never_rises,
        "Whenever anything is released, its accuracy is above the threshold.": findings.is_accurate,
    },
    ("fig8", "Offline payoff as the adversary grows stronger"): {
        "Offline, the proposed and myopic policies earn the same.": findings.equals_myopic,
        "Offline, the proposed and myopic policies both earn more than the fixed one.": (
            findings.beat_fixed
        ),
        "Offline, every policy earns less as the adversary's power grows.": _ALL_FALL,
    },
    ("fig9", "Offline payoff as more contexts are sensitive"): {
        "Offline, the proposed and myopic policies earn less as more contexts are sensitive.": (
            _ADAPTIVE_FALL
        ),
    },
    ("fig10", "Offline payoff as the app needs more accuracy"): {
        "As the threshold rises, the fixed policy loses the most.": findings.fixed_loses_most,
    },
}


class Finding(NamedTuple):
    scope: str
    verdict: Verdict
    evidence: str


class Statement(NamedTuple):
    """`main` has the finding that counts as printed, and then with carryover if that applies.

    It is for each policy's own worst case, or for the usual stopping rule.
    """

    text: str
    findings: list[Finding]
    main: list[Finding]


class Figure(NamedTuple):
    figure: str
    subject: str
    statements: list[Statement]
    printed: Verdict
    carryover: Verdict | None = None


def judged(study: Study) -> list[Figure]:
    figures = []
    for (figure, subject), tests in _STATEMENTS.items():
        statements = [_statement(study, figure, *each) for each in tests.items()]
        by_game = zip(*(each.main for each in statements), strict=True)
        figures.append(Figure(figure, subject, statements, *map(_combined, by_game)))
    return figures


def _statement(study: Study, figure: str, text: str, test: _Test) -> Statement:
    varied, offline = PAYOFF_FIGURES.get(figure, ("", False))
    games, usual = [OFFLINE] if offline else ONLINE, MAIN_RULES[0] if figure == "fig3" else ""
    if varied:
        cases = [(game, adversary) for game in games for adversary in (OWN_WORST, OPTIMUMS)]
    else:
        rules = experiments.RULES if test is findings.thousandfold else [usual]
        cases = [(game, rule) for rule in rules for game in games]
    statement = Statement(text, [], [])
    for game, variant in cases:
        verdict, evidence = test(Case(study, game, variant, varied))
        if len(study.measured) < 2:
            verdict, evidence = Verdict.UNDECIDED, f"{evidence} One user cannot decide it."
        statement.findings.append(Finding(f"{game}, {variant}".rstrip(", "), verdict, evidence))
        if variant in (OWN_WORST, usual):
            statement.main.append(statement.findings[-1])
    return statement


def _combined(main: Iterable[Finding]) -> Verdict:
    """A figure holds only if all of its statements do, and one that fails is never overlooked."""
    verdicts = {each.verdict for each in main}
    return (
        Verdict.PARTLY if {Verdict.FAILS, Verdict.HOLDS} <= verdicts else findings.every(verdicts)
    )
