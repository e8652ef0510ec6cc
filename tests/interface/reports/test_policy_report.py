import html
import re
import shlex
import warnings
from dataclasses import replace

import pytest

import privgame as pg
from privgame.examples.gallery import battery, jamming
from privgame.reports import policy

CHAIN = pg.Chain(
    [
        [0.70, 0.20, 0.08, 0.02],
        [0.25, 0.65, 0.08, 0.02],
        [0.20, 0.20, 0.25, 0.35],
        [0.45, 0.10, 0.05, 0.40],
    ],
    ["home", "work", "cafe", "clinic"],
)
GAME = pg.Game(CHAIN, ["clinic"], {"gps": 0.5, "wifi": 0.3, "bluetooth": 0.2})


@pytest.fixture
def words(tmp_path):
    """The report's text, without its markup."""

    def read(solved, **keywords):
        pg.write_report(solved, tmp_path / "report.html", **keywords)
        page = (tmp_path / "report.html").read_text(encoding="utf-8")
        page = re.sub(r"</(t[dh]|dt)>", " ", page)
        return " ".join(html.unescape(re.sub(r"<[^>]*>", "", page)).split())

    return read


@pytest.fixture
def undrawn(monkeypatch):
    """Pictures are most of a report's time."""
    monkeypatch.setattr(policy, "_MOST_USERS_DRAWN", 0)
    monkeypatch.setattr(policy, "_MOST_STAGES_DRAWN", 0)


def baseline(text, name):
    """Its value, and how much better the policy is."""
    value, gain = re.search(
        rf"{name}[^.]*? (-?[\d.]{{6,}}) (?:better by (\S+)|the same)", text
    ).groups()
    return float(value), float(gain or 0)


def test_it_says_what_to_release_and_why(words):
    text = words(pg.solve(GAME))
    assert (
        "Release nothing for 18% of the time, in clinic ◆, cafe. The price there is 1.53 to 4.38"
        in text
    )
    assert re.search(r"cafe( 0.000){3} 9.3% 0.000 0.000 1.530 35.0% tends to lead to ◆", text)
    assert "Proved optimal." in text
    assert "later steps 2.1353 the same, within its error bound" in text


def test_it_says_what_one_look_tells_an_observer(words, undrawn):
    text = words(pg.solve(GAME))
    assert (
        "goes from 0.082 to 0.467. That is a rise of 0.385, to 5.7 times the prior, and above"
        in text
    )
    assert "with certainty" not in text
    text = words(pg.solve(GAME.replace(omega=0)))
    assert "a rise of 0.000, and not above the cut-off of 0.1" in text
    assert re.search(r"clinic ◆( 1.000){3} [^a-z]* sensitive, but unpriced", text)


def test_the_summary_says_why_a_context_is_silent(words):
    text = words(GAME.replace(by_context={"work": {"at_most": [0, 0, 0]}}))
    assert "In clinic ◆, a leak would show a sensitive context." in text
    assert "In cafe, the context tends to lead to a sensitive one." in text
    assert "In work, the game's own limits or costs leave nothing" in text


def test_users_who_are_identified_come_first(words):
    plain = replace(pg.solve(GAME).policy, user="plain")
    alone = pg.Game(pg.Chain.fit([*"hhwhwwhhwh" * 3, "clinic", "h"]), ["clinic"], omega=1)
    shown = replace(
        pg.solve(alone.replace(by_context={"clinic": {"at_most": [0] * 3}})).policy, user="shown"
    )
    text = words([plain, shown])
    assert "with certainty, for 1 of the 2 users: clinic ◆ for shown." in text
    assert text.index("shown 0.031 → certain") < text.index("plain 0.082 → 0.467")


def test_it_records_its_inputs(words, undrawn):
    game = pg.Game(pg.Chain.fit(["home", "work", "clinic", "home"]), ["clinic"])
    text = words(game, inputs={"slot": "1h", "max_silence": "6h", "wide": None})
    assert "Sensitive contexts clinic ◆ Slot 1h Longest silence 6h Discount 0.8" in text
    assert "Slot not recorded" in words(game)


def test_any_stage_or_game_is_reported(words):
    arrays = pg.StochasticGame.from_arrays(
        [[[3e-9, 0], [0, 1e-9]]], [[[[0.5]] * 2] * 2], discount=1
    )
    text = words(
        [pg.solve(arrays), jamming.build(), pg.solve(pg.Stage()), battery.game(2, 3), GAME]
    )
    for said in ("The value is 1.5e-09", "0.2500 0.7500", "The value is 1.56971", "x[sensor1]"):
        assert said in text
    assert text.count("Proved optimal") == 5
    assert text.count("What to release, and why") == 1


def test_a_mapping_names_its_users(words, undrawn):
    text = words(pg.solve_many({"ann": GAME, ("bo", 2): pg.Stage()}))
    assert "User ann" in text
    assert "User ('bo', 2)" in text


def test_the_gains_are_the_known_ones(words, undrawn):
    text = words(GAME.replace(power=2, carryover=1))
    assert baseline(text, "Reduced") == (0.0046, pytest.approx(0.4434 - 0.0046, abs=1e-4))
    assert baseline(text, "Never release")[0] == round(GAME.stage.quality.at(0) / (1 - 0.8), 4)


def test_baselines_that_break_the_limits_say_so(words):
    text = words(pg.solve(GAME.replace(min_accuracy=0.5, at_most=[0.9, 1, 1])))
    assert "Always release everything – Not allowed: gps is 1, outside [0, 0.9]." in text
    assert "1/3 of each sensor – Not allowed: its accuracy is 0.3333333333, below" in text
    assert "No rate stops the release in clinic ◆, as the game's own limits forbid" in text
    assert "--omega" not in text


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"carryover": 0.3},
        {"escalation": 1},
        {"adversary": "offline"},
        {"omega": 0},
        {"levels": [0, 0.5, 1]},
        {"by_context": {"home": {"threshold": 0.4, "leak_weights": [0.1, 0.2, 0.3]}}},
        {"release_costs": [0.02] * 3, "attack_fees": [0.01, 0, 0], "carryover": 0.3},
    ],
)
def test_the_advised_rate_closes_the_context_and_a_lower_one_does_not(changes, words, undrawn):
    game = GAME.replace(sensitive=["clinic", "home"], power=1, **changes)
    advised = re.findall(r"releases nothing in (\w+) ◆ from ω = (\S+)\.", words(game))
    rates = {name: float(rate) for name, rate in advised}
    assert list(rates) == pg.solve(game).policy.exposed()
    assert rates
    for name, rate in rates.items():
        assert name not in pg.solve(game.replace(omega=rate)).policy.exposed()
        assert name in pg.solve(game.replace(omega=0.98 * rate)).policy.exposed()


def test_the_new_settings_are_told_and_counted(words, varied):
    game, known = varied
    solved = pg.solve(game)
    text = words(solved)
    for said in (
        f"The policy's value is {known['value']:.4f}.",
        "In full it is gps (0.06), wifi (0.02), bluetooth (0.01).",
        "In work, threshold is 0.5; weights is gps (0.2), wifi (0.5), bluetooth (0.3).",
        "The best release at each price, in cafe.",
        "graded: cafe (0.3), clinic (1).",
    ):
        assert said in text
    assert "worse by" not in text
    assert baseline(text, "Myopic")[1] > baseline(text, "Reduced")[1] > 0
    low, high = pg.simulate(game, [1, 1, 1], episodes=2000).interval
    assert low <= baseline(text, "Always release")[0] <= high


def test_a_contexts_own_settings_are_not_passed_over(words):
    own = {"cafe": {"mixed": True}, "work": {"at_most": [0, 0, 0]}}
    settings = {"weights": [0.6, 0.2, 0.2], "power": 1, "omega": 1.8 / 0.4413}
    usual = pg.Game(CHAIN, ["clinic"], **settings)
    text = words([pg.solve(usual), pg.solve(usual.replace(by_context=own))])
    assert "In cafe, mixed is true." in text
    assert "0.531 0.000 1.000 1.000" in text
    assert "Not allowed in work: sensor1 is 1, outside [0, 0]." in text
    assert text.count("any release would lose more") == 1


def test_no_rate_closes_a_context_whose_first_release_is_not_worth_a_fee(words):
    game = GAME.replace(attack_fees=[0.05, 0, 0])
    assert "smaller, but never stops it" in words(pg.solve(game))
    assert pg.solve(game.replace(omega=100)).policy.exposed() == ["clinic"]
    closed = game.replace(by_context={"clinic": {"at_most": [0, 0, 0]}})
    assert pg.solve(closed).policy.exposed() == []


def test_the_advice_is_for_one_user_and_works_as_printed(cli, tmp_path):
    days = {"ann lee": "hhhhhhwwwc", "bo": "hwwwwwwcc"}
    rows = [f"{user},{each}" for user, day in days.items() for each in day * 5]
    (tmp_path / "t.csv").write_text("\n".join(["user,context", *rows]))
    solve = ("solve", "t.csv", "--sensitive", "h")
    assert "still releases" in cli(*solve, "--report", "r.html").stderr
    page = html.unescape((tmp_path / "r.html").read_text(encoding="utf-8"))
    (flags,) = re.findall(r"solve again with <code>(.*?)</code>", page)
    assert flags.startswith("--user 'ann lee' --omega ")
    assert "still releases" not in cli(*solve, *shlex.split(flags)).stderr
    assert page.count("the adversary expects it") == 1


def test_it_says_what_the_figures_rest_on(words, undrawn):
    fitted = pg.Game(pg.Chain.fit([*["home", "work"] * 20, "clinic"]), ["clinic"])
    text = words(pg.solve(fitted))
    assert "rest on 41 visits, where a visit is one step of the trace, with 1 to clinic" in text
    assert "Fewer than 10 were made to 1 of the 3 contexts" in text
    assert "cannot say how many visits" in words(pg.solve(GAME))


def test_control_characters_are_spelled_out_and_many_sensors_get_a_picture(words, tmp_path):
    chain = pg.Chain(CHAIN.matrix, ["a\x1b", "b\u202e", "c", "d"])
    assert r"a\x1b" in words(pg.solve(pg.Game(chain, ["d"], [1] * 9)))
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert not {"\x1b", "\u202e"} & set(page)
    assert "A heat map" in page


def test_a_mixture_is_shown_draw_by_draw(words):
    game = pg.Game(CHAIN, ["clinic"], [0.6, 0.2, 0.2], 1, mixed=True, omega=1.8 / 0.4413)
    text = words(pg.solve(game))
    assert "Draw the release at random for 9% of the time, in cafe." in text
    assert "0.531 0.000 1.000 1.000" in text


def test_escalation_tells_the_states_apart_and_offline_does_not(words):
    assert "home after a leak" in words(pg.solve(GAME.replace(escalation=2)))
    offline = words(pg.solve(GAME.replace(adversary="offline")))
    assert "never learns of an attack" in offline
    assert "after a leak" not in offline


def test_a_policy_with_no_bound_is_not_praised(words):
    text = words(pg.solve(GAME, lambda stage: [1, 1, 1]))
    assert "No bound." in text
    assert "worse by" in text
    assert "Proved" not in text
    assert "too low to be worth" not in text


def test_a_solvers_own_bound_is_called_a_claim(words):
    def claims(stage):
        best = pg.solve_stage(stage)
        return pg.Claim(best.release, upper_bound=best.upper_bound)

    assert "Claimed optimal, not proved." in words(pg.solve(GAME, claims))


def test_users_may_differ_and_have_nothing_to_hide(words, monkeypatch):
    monkeypatch.setattr(policy, "_MOST_USERS_DRAWN", 1)
    with warnings.catch_warnings(action="ignore", category=pg.PrivgameWarning):
        safe = pg.solve(GAME.replace(sensitive=[], power=1))
    text = words(each for each in (safe, pg.solve(GAME)))
    assert "No context of this user is sensitive" in text
    assert "Release everything everywhere." in text
    assert "attack 1 of them" in text
    assert "attack 2 of them" in text
    assert "Only the first 1 users have plots" in text


def test_a_saved_policy_is_not_compared_in_a_game_that_lacks_its_code(words, tmp_path):
    capped = pg.Constraint("cap", pyomo=lambda model: model.accuracy <= 0.85)
    solved = pg.solve(GAME.replace(constraints=[capped]))
    assert "Always release everything – Not allowed: it breaks" in words(solved)
    # Linear constraints are saved as rows, and a curve is code.
    path = tmp_path / "policy.json"
    pg.save_policy(solved.policy, path)
    assert "Always release everything – Not allowed: it breaks" in words(pg.load_policy(path))
    curved = pg.solve(GAME.replace(quality=pg.Curve(lambda g: g, lambda g: 1.0)))
    pg.save_policy(curved.policy, path)
    assert "no baseline can be evaluated" in words(pg.load_policy(path))


@pytest.mark.parametrize("given", [[], "policy.json", CHAIN])
def test_only_policies_are_reported(given, tmp_path):
    with pytest.raises(pg.InputError, match="needs a privgame"):
        pg.write_report(given, tmp_path / "report.html")
