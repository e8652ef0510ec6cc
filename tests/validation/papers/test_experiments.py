import math

import numpy as np
import pytest

import privgame as pg
from privgame import Trace
from privgame.validation.papers.experiments import (
    CARRYOVER,
    OPTIMUMS,
    OWN_WORST,
    PRINTED,
    Contest,
    Plan,
    can_be_studied,
    halves,
    measure,
)
from privgame.validation.papers.statements import judged
from privgame.validation.papers.summaries import Estimate, Study
from privgame.validation.papers.synthetic import synthetic_cohort

SHORT = Plan(300, (0.1, 0.5, 0.9), (0.2, 0.7, 0.9))


@pytest.fixture(scope="module")
def measured():
    return {each.user: measure(each, SHORT, 0) for each in synthetic_cohort(6, 200)}


@pytest.fixture(scope="module")
def training():
    return Trace.from_labels(list("hhwwchhwkkhwchh"))


def verdicts(measured, start, plan=SHORT):
    statements = [each for figure in judged(Study(measured, plan)) for each in figure.statements]
    (statement,) = [each for each in statements if each.text.startswith(start)]
    return {finding.scope: finding.verdict for finding in statement.findings}


def test_the_synthetic_cohort_has_the_papers_shape():
    sizes = [len(set(each.steps.tolist())) for each in synthetic_cohort(steps=100)]
    assert (len(sizes), min(sizes), max(sizes)) == (94, 7, 40)
    assert np.mean(sizes) == pytest.approx(19, abs=2)


def test_halves_do_not_count_breaks():
    first, second = halves(Trace.from_labels(["a", None, "b", None, "c", "d", "e"]))
    assert (first.steps.tolist(), second.steps.tolist()) == ([0, -1, 1, -1], [2, 3, 4])
    traces = [Trace.from_labels(list(each)) for each in ("a", "aabc", "abaa")]
    assert list(map(can_be_studied, traces)) == [False, False, True]


@pytest.mark.parametrize("changes", [{"power": 1}, {"carryover": 0.5}, {"adversary": "offline"}])
def test_payoffs_are_those_that_evaluate_gives(training, changes):
    game = pg.Game(pg.Chain.fit(training), ["k"], [0.5, 0.3, 0.2], **changes)
    contest = Contest(game)
    assert len(contest.payoffs) == 6
    for name, adversary, value in contest.payoffs:
        policy = pg.solve(game) if name == "proposed" else name
        against = contest.optimum if adversary == OPTIMUMS else None
        assert value == pytest.approx(pg.evaluate(game, policy, against).value, abs=1e-7)


def test_a_replay_by_hand(training):
    game = pg.Game(pg.Chain.fit(training), ["k"], carryover=0.5)
    rows = Contest(game).replays(Trace.from_labels(["h", "k", "new", "w", None, "h"]))
    ((_, _, replayed, steps, unseen),) = [row for row in rows if row[0] == "fixed"]
    loss, leak = dict(zip(game.contexts, game.loss, strict=True)), 2 / 9
    qualities = 4 / (1 + math.exp(10 * (0.7 - 1 / 3))) + 1 / (1 + math.exp(7))
    # Only k follows a step that could leak.
    losses = leak * (2 * loss["h"] + loss["k"] + loss["w"]) + 0.5 * leak * loss["k"]
    assert (steps, unseen) == (5, 1)
    assert replayed == pytest.approx((qualities - losses) / 5 / 0.2)


def test_replaying_the_training_trace_earns_the_predicted_value(training):
    for _, predicted, replayed, *_ in Contest(pg.Game(pg.Chain.fit(training), ["k"])).replays(
        training
    ):
        assert replayed == pytest.approx(predicted)


def test_the_second_half_is_only_replayed():
    one, other = (
        measure(Trace.from_labels(list("abcabb" + rest)), SHORT, 0) for rest in ("aaaaaa", "cdcdcd")
    )
    assert one.pop("replays") != other.pop("replays")
    assert one == other


def test_students_interval():
    assert Estimate.of([1, 2, 3]) == pytest.approx((2, 2 - 2.484138, 2 + 2.484138))
    assert str(Estimate.of([1.5])) == "1.500"


def test_proposed_beats_myopic_only_with_carryover(measured):
    assert (
        verdicts(measured, "The proposed policy earns more")[f"{PRINTED}, {OWN_WORST}"] == "fails"
    )
    assert set(
        verdicts(measured, "Offline, the proposed and myopic policies earn the").values()
    ) == {"holds"}
    table = Study(measured, SHORT).tables()["fig4"]
    own = table[(table["game"] == CARRYOVER) & (table["adversary"] == OWN_WORST)]
    means = own.pivot_table("mean", "power", "policy")
    assert (means["proposed"] > means["myopic"] + 0.01).all()


def test_a_figure_has_one_verdict_as_printed_and_one_with_carryover(measured):
    figures = {each.figure: each for each in judged(Study(measured, SHORT))}
    assert (figures["fig4"].printed, figures["fig8"].printed) == ("partly holds", "holds")
    assert figures["fig8"].carryover is None
    assert {each.main[1].scope for each in figures["fig4"].statements} == {
        f"{CARRYOVER}, {OWN_WORST}"
    }
    assert {each.main[0].scope for each in figures["fig3"].statements} == {
        "as printed, updates below 0.001"
    }


@pytest.mark.parametrize(("rise", "least", "verdict"), [(0, 1, "undecided"), (1, 0, "fails")])
def test_an_undecided_statement_hides_no_failure(measured, rise, least, verdict):
    changed = {
        user: tables
        | {"switches": [(r[0], place % 2 / 2, 0.87, least, rise) for r in tables["switches"]]}
        for place, (user, tables) in enumerate(measured.items())
    }
    (figure,) = (each for each in judged(Study(changed, SHORT)) if each.figure == "fig7")
    assert figure.statements[0].main[0].verdict == "undecided"
    assert figure.printed == verdict


def test_one_user_decides_nothing(measured):
    figures = judged(Study(dict([*measured.items()][:1]), SHORT))
    found = [statement for each in figures for statement in each.statements]
    assert {each.verdict for statement in found for each in statement.findings} == {"undecided"}


@pytest.mark.parametrize(
    ("shift", "spread", "verdict"),
    [(0, 0.01, "holds"), (0, 0.2, "undecided"), (0.1, 0.2, "undecided"), (0.1, 0.01, "fails")],
)
def test_figure_7_is_judged_by_its_intervals(measured, shift, spread, verdict):
    changed = {}
    for place, (user, tables) in enumerate(measured.items()):
        full = 0.25 + shift + spread * (-1) ** place
        changed[user] = tables | {
            "switches": [(r[0], full, 0.87, *r[3:]) for r in tables["switches"]]
        }
    assert set(verdicts(changed, "All is released").values()) == {verdict}


@pytest.mark.parametrize(("lead", "verdict"), [(1, "holds"), (-1, "fails"), (0, "undecided")])
def test_a_verdict_follows_the_measurements(measured, lead, verdict):
    def payoffs(rows, noise):
        return [(*row[:-1], (lead + noise) * (row[3] == "proposed")) for row in rows]

    changed = {
        user: tables | {"payoffs": payoffs(tables["payoffs"], 0.1 * (-1) ** place)}
        for place, (user, tables) in enumerate(measured.items())
    }
    assert set(verdicts(changed, "The proposed policy earns more").values()) == {verdict}


@pytest.mark.parametrize(
    ("reduced", "traditional", "verdict"),
    [
        (50, 50_000, "holds"),
        (50, 49_000, "fails"),
        (100, None, "holds"),
        (101, None, "undecided"),
        (None, None, "undecided"),
        (None, 5, "fails"),
    ],
)
def test_a_run_that_ended_first_only_bounds_the_gain(measured, reduced, traditional, verdict):
    tables = next(iter(measured.values()))
    rows = [
        (game, learner, rule, traditional if learner == "traditional" else reduced, 0)
        for game, learner, rule, *_ in tables["convergence"]
    ]
    plan = Plan(100_000, SHORT.shares, SHORT.thresholds)
    found = verdicts(
        dict.fromkeys("ab", tables | {"convergence": rows}), "Algorithm 1 finishes", plan
    )
    assert set(found.values()) == {verdict}


def test_ninety_foursquare_users_meet_a_venue_that_training_lacks(real_data):
    traces = pg.read_traces(real_data / "foursquare/venues_94users.csv", report=lambda _: None)
    surprised = 0
    for training, testing in map(halves, traces):
        chain = pg.Chain.fit(training)
        *_, unseen = Contest(pg.Game(chain, chain.contexts[:1])).replays(testing)[0]
        surprised += unseen > 0
    assert surprised == 90
