"""What section V of the paper says, in our words, each with a verdict from the measurements.

Policies are compared user by user. A difference is there if its 95% interval is clear of the
solver's tolerance, is absent if the interval is not above it at all, and is otherwise undecided.
"""

import enum
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from privgame.models.checks import Floats
from privgame.validation.papers.experiments import (
    ERROR_RULE,
    MAIN_RULES,
    OFFLINE,
    ONLINE,
    OPTIMUMS,
    OWN_WORST,
    REGRET_RULE,
    THRESHOLD,
    UPDATE_RULES,
)
from privgame.validation.papers.summaries import PAYOFF_FIGURES, Estimate, Study

_NOISE = 1e-5  # ten times the error bound of a solved game
_SMALL = 0.1  # "about the same" is within this share of the proposed policy's payoff
_CLOSE = 0.05  # a sensitivity that the paper reads off its figure is matched to this
_ADAPTIVE, _POLICIES = ("proposed", "myopic"), ("proposed", "myopic", "fixed")


class Verdict(enum.StrEnum):
    HOLDS = "holds"
    FAILS = "fails"
    UNDECIDED = "undecided"


class Finding(NamedTuple):
    scope: str
    verdict: Verdict
    evidence: str


class Statement(NamedTuple):
    figure: str
    text: str
    findings: list[Finding]


Judged = tuple[Verdict, str]


def statements(study: Study) -> list[Statement]:
    def online(check: Callable[[Study, str], Judged], note: str = "") -> list[Finding]:
        return [Finding(game + note, *check(study, game)) for game in ONLINE]

    def payoffs(figure: str, text: str, check: Callable[[_Payoffs], Judged]) -> Statement:
        varied, offline = PAYOFF_FIGURES[figure]
        findings = [
            Finding(f"{game}, {adversary}", *check(_Payoffs(study, game, adversary, varied)))
            for game in ([OFFLINE] if offline else ONLINE)
            for adversary in (OWN_WORST, OPTIMUMS)
        ]
        return Statement(figure, text, findings)

    usual = f", {MAIN_RULES[0]}"
    gains = [
        finding
        for rule in (*UPDATE_RULES, REGRET_RULE, ERROR_RULE)
        for finding in online(partial(_thousandfold, rule=rule), f", {rule}")
    ]
    adaptive_fall, all_fall = partial(_fall, policies=_ADAPTIVE), partial(_fall, policies=_POLICIES)
    return [
        Statement(
            "fig3", "Algorithm 1 needs under 220 steps for every user.", online(_quick, usual)
        ),
        Statement(
            "fig3",
            "The traditional learner needs over 100,000 steps for most users.",
            online(_slow, usual),
        ),
        Statement("fig3", "Algorithm 1 converges a thousand times sooner.", gains),
        payoffs("fig4", "Proposed and myopic both earn more than fixed.", _beat_fixed),
        payoffs("fig4", "Proposed earns more than myopic.", _beats_myopic),
        payoffs("fig4", "Proposed earns less as the power grows.", _fall),
        payoffs("fig5", "Proposed and myopic earn less as more is sensitive.", adaptive_fall),
        payoffs("fig5", "Fixed earns about the same at any sensitive share.", _fixed_is_flat),
        payoffs("fig5", "The lead over myopic shrinks as less is sensitive.", _lead_shrinks),
        payoffs("fig6", "Every policy earns less as the threshold rises.", all_fall),
        payoffs("fig6", "At a threshold of 0.2 the policies differ little.", _alike_at_first),
        Statement(
            "fig7",
            "All is released below a sensitivity of 0.25, and nothing above 0.87.",
            online(_switches),
        ),
        Statement("fig7", "Accuracy and leak fall as sensitivity rises.", online(_never_rises)),
        Statement("fig7", "Any accuracy above 0 is above the threshold.", online(_above_threshold)),
        payoffs("fig8", "Offline, proposed and myopic earn the same.", _equals_myopic),
        payoffs("fig8", "Offline, proposed and myopic both earn more than fixed.", _beat_fixed),
        payoffs("fig8", "Offline, every policy earns less as the power grows.", all_fall),
        payoffs("fig9", "Offline, payoffs fall as more is sensitive.", adaptive_fall),
        payoffs("fig10", "As the threshold rises, fixed loses the most.", _fixed_loses_most),
    ]


@dataclass(frozen=True)
class _Payoffs:
    study: Study
    game: str
    adversary: str
    varied: str

    def __getitem__(self, policy: str) -> Floats:
        """A row for each setting, rising, and a column for each user."""
        rows = self.study.select(
            "payoffs", game=self.game, adversary=self.adversary, varied=self.varied, policy=policy
        )
        return np.array([group["value"] for _, group in rows.groupby("setting")])


def _positive(differences: Floats) -> Verdict:
    mean, low, high = Estimate.of(differences)
    if math.isnan(low):
        low = high = mean
    if low > _NOISE:
        return Verdict.HOLDS
    return Verdict.FAILS if high <= _NOISE else Verdict.UNDECIDED


def _every(verdicts: Iterable[Verdict]) -> Verdict:
    found = set(verdicts)
    return next(each for each in (Verdict.FAILS, Verdict.UNDECIDED, Verdict.HOLDS) if each in found)


def _whether(true: object) -> Verdict:
    return Verdict.HOLDS if true else Verdict.FAILS


def _by_power(leads: Floats) -> str:
    return ", ".join(str(Estimate.of(each)) for each in leads) + " at powers 1, 2 and unlimited"


def _beat_fixed(values: _Payoffs) -> Judged:
    leads = np.minimum(values["proposed"], values["myopic"]) - values["fixed"]
    return _every(map(_positive, leads)), f"the lesser of the two leads by {_by_power(leads)}"


def _beats_myopic(values: _Payoffs) -> Judged:
    leads = values["proposed"] - values["myopic"]
    return _every(map(_positive, leads)), f"it leads by {_by_power(leads)}"


def _equals_myopic(values: _Payoffs) -> Judged:
    largest = np.abs(values["proposed"] - values["myopic"]).max()
    return _whether(largest <= _NOISE), f"the largest difference for any user is {largest:.1g}"


def _fall(values: _Payoffs, policies: tuple[str, ...] = ("proposed",)) -> Judged:
    """Lower at the end than at the start, with no clear rise on the way."""
    verdicts, changes = [], []
    for policy in policies:
        curve = values[policy]
        rises = any(_positive(step) is Verdict.HOLDS for step in np.diff(curve, axis=0))
        verdicts.append(Verdict.FAILS if rises else _positive(curve[0] - curve[-1]))
        changes.append(f"{policy} {Estimate.of(curve[-1] - curve[0])}" + " with a rise" * rises)
    return _every(verdicts), f"from first setting to last: {', '.join(changes)}"


def _fixed_is_flat(values: _Payoffs) -> Judged:
    span = np.ptp(values["fixed"].mean(axis=1))
    allowed = _SMALL * abs(values["proposed"].mean())
    evidence = f"its means span {span:.3f}; a tenth of proposed's payoff is {allowed:.3f}"
    return _whether(span <= allowed), evidence


def _lead_shrinks(values: _Payoffs) -> Judged:
    fewest, *_, most = values["proposed"] - values["myopic"]
    evidence = f"it is {Estimate.of(fewest)} at the least share and {Estimate.of(most)} at the most"
    return _positive(most - fewest), evidence


def _alike_at_first(values: _Payoffs) -> Judged:
    spread = np.ptp([values[policy][0] for policy in _POLICIES], axis=0)
    allowed = _SMALL * np.abs(values["proposed"][0])
    evidence = (
        f"they span {Estimate.of(spread)}; a tenth of proposed's payoff is {allowed.mean():.3f}"
    )
    return _positive(allowed - spread), evidence


def _fixed_loses_most(values: _Payoffs) -> Judged:
    fixed, proposed = (values[policy][0] - values[policy][-1] for policy in ("fixed", "proposed"))
    evidence = f"fixed loses {Estimate.of(fixed)} and proposed {Estimate.of(proposed)}"
    return _positive(fixed - proposed), evidence


def _steps(study: Study, game: str, learner: str, rule: str = MAIN_RULES[0]) -> Floats:
    """Each user's steps; infinity where the run ended first."""
    rows = study.select("convergence", game=game, learner=learner, rule=rule)
    return np.nan_to_num(rows["steps"].to_numpy(np.float64), nan=np.inf)


def _count(study: Study, steps: float) -> str:
    return f"over {study.plan.steps:,}" if math.isinf(steps) else f"{steps:,.0f}"


def _quick(study: Study, game: str) -> Judged:
    steps = _steps(study, game, "algorithm-1")
    evidence = (
        f"{(steps < 220).sum()} of {len(steps)} do; the slowest needs {_count(study, steps.max())}"
    )
    return _whether(steps.max() < 220), evidence


def _slow(study: Study, game: str) -> Judged:
    steps, limit = _steps(study, game, "traditional"), min(study.plan.steps, 100_000)
    rows = study.select("convergence", game=game, learner="traditional", rule=MAIN_RULES[0])
    slow = int((steps > limit).sum())
    verdict = _whether(slow > len(steps) / 2)
    evidence = (
        f"{slow} of {len(steps)} need over {limit:,}; "
        f"{(rows['unvisited'] > 0).sum()} have a state that was never visited"
    )
    return Verdict.UNDECIDED if verdict is Verdict.HOLDS and limit < 100_000 else verdict, evidence


def _thousandfold(study: Study, game: str, rule: str) -> Judged:
    """The ratio of the median steps. A run that ended first gives only a bound."""
    reduced, traditional = (
        float(np.quantile(_steps(study, game, learner, rule), 0.5, method="lower"))
        for learner in ("algorithm-1", "traditional")
    )
    evidence = f"median steps {_count(study, reduced)} against {_count(study, traditional)}"
    if math.isinf(reduced):
        return Verdict.UNDECIDED if math.isinf(traditional) else Verdict.FAILS, evidence
    if math.isfinite(traditional):
        gain = traditional / reduced
        return _whether(gain >= 1000), f"{evidence}: a gain of {gain:,.{0 if gain >= 10 else 2}f}"
    least = math.floor(study.plan.steps / reduced)
    verdict = Verdict.HOLDS if least >= 1000 else Verdict.UNDECIDED
    return verdict, f"{evidence}: a gain of over {least:,}"


def _switches(study: Study, game: str) -> Judged:
    rows = study.select("switches", game=game)
    full, nothing = Estimate.of(rows["full_up_to"]), Estimate.of(rows["nothing_from"])
    matched = abs(full.mean - 0.25) <= _CLOSE and abs(nothing.mean - 0.87) <= _CLOSE
    return _whether(matched), f"all is released up to {full}, and nothing from {nothing}"


def _never_rises(study: Study, game: str) -> Judged:
    rises = study.select("switches", game=game)["largest_rise"] > 1e-9
    return _whether(not rises.any()), f"they never rise for {(~rises).sum()} of {len(rises)} users"


def _above_threshold(study: Study, game: str) -> Judged:
    least = study.select("switches", game=game)["least_accuracy"].min()
    return _whether(least > THRESHOLD), f"the least for any user is {least:.3f}"
