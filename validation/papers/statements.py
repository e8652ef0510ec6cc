"""What section V of the paper says, in our words, each with its findings in several cases."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from privgame.validation.papers import findings
from privgame.validation.papers.experiments import (
    ERROR_RULE,
    MAIN_RULES,
    OFFLINE,
    ONLINE,
    OPTIMUMS,
    OWN_WORST,
    REGRET_RULE,
    UPDATE_RULES,
)
from privgame.validation.papers.findings import POLICIES, Finding, Judged, Payoffs, Verdict
from privgame.validation.papers.summaries import PAYOFF_FIGURES, Study

_ADAPTIVE = ("proposed", "myopic")


class Statement(NamedTuple):
    figure: str
    text: str
    findings: list[Finding]


def statements(study: Study) -> list[Statement]:
    def finding(scope: str, judged: Judged) -> Finding:
        if len(study.measured) > 1:
            return Finding(scope, *judged)
        return Finding(scope, Verdict.UNDECIDED, f"{judged[1]} One user cannot decide it.")

    def online(check: Callable[[Study, str], Judged], note: str = "") -> list[Finding]:
        return [finding(game + note, check(study, game)) for game in ONLINE]

    def payoffs(figure: str, text: str, check: Callable[[Payoffs], Judged]) -> Statement:
        varied, offline = PAYOFF_FIGURES[figure]
        cases = [
            finding(f"{game}, {adversary}", check(Payoffs(study, game, adversary, varied)))
            for game in ([OFFLINE] if offline else ONLINE)
            for adversary in (OWN_WORST, OPTIMUMS)
        ]
        return Statement(figure, text, cases)

    usual = f", {MAIN_RULES[0]}"
    gains = [
        each
        for rule in (*UPDATE_RULES, REGRET_RULE, ERROR_RULE)
        for each in online(partial(findings.thousandfold, rule=rule), f", {rule}")
    ]
    adaptive_fall, all_fall = (
        partial(findings.fall, policies=_ADAPTIVE),
        partial(findings.fall, policies=POLICIES),
    )
    return [
        Statement(
            "fig3",
            "Algorithm 1 needs under 220 steps for every user.",
            online(findings.quick, usual),
        ),
        Statement(
            "fig3",
            "The traditional learner needs over 100,000 steps for most users.",
            online(findings.slow, usual),
        ),
        Statement(
            "fig3",
            "Algorithm 1 finishes a thousand times sooner than the traditional learner.",
            gains,
        ),
        payoffs(
            "fig4",
            "The proposed and myopic policies both earn more than the fixed one.",
            findings.beat_fixed,
        ),
        payoffs(
            "fig4", "The proposed policy earns more than the myopic one.", findings.beats_myopic
        ),
        payoffs(
            "fig4", "The proposed policy earns less as the adversary's power grows.", findings.fall
        ),
        payoffs(
            "fig5",
            "The proposed and myopic policies earn less as more contexts are sensitive.",
            adaptive_fall,
        ),
        payoffs(
            "fig5",
            "The fixed policy earns about the same, however many contexts are sensitive.",
            findings.fixed_is_flat,
        ),
        payoffs(
            "fig5",
            "The proposed policy leads the myopic one by less when fewer contexts are sensitive.",
            findings.lead_shrinks,
        ),
        payoffs("fig6", "Every policy earns less as the threshold rises.", all_fall),
        payoffs(
            "fig6", "At a threshold of 0.2 the policies differ little.", findings.alike_at_first
        ),
        Statement(
            "fig7",
            "All is released below a sensitivity of 0.25, and nothing above 0.87.",
            online(findings.switches),
        ),
        Statement(
            "fig7",
            "The best accuracy, and its leak, fall as the sensitivity rises.",
            online(findings.never_rises),
        ),
        Statement(
            "fig7",
            "Whenever anything is released, its accuracy is above the threshold.",
            online(findings.above_threshold),
        ),
        payoffs(
            "fig8",
            "Offline, the proposed and myopic policies earn the same.",
            findings.equals_myopic,
        ),
        payoffs(
            "fig8",
            "Offline, the proposed and myopic policies both earn more than the fixed one.",
            findings.beat_fixed,
        ),
        payoffs(
            "fig8", "Offline, every policy earns less as the adversary's power grows.", all_fall
        ),
        payoffs(
            "fig9",
            "Offline, the proposed and myopic policies earn less as more contexts are sensitive.",
            adaptive_fall,
        ),
        payoffs(
            "fig10",
            "As the threshold rises, the fixed policy loses the most.",
            findings.fixed_loses_most,
        ),
    ]
