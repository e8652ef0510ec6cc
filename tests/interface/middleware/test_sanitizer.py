import json
from collections import Counter
from functools import cache, partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import privgame as pg
from privgame import Chain, Game, InputError

Sanitizer = partial(pg.Sanitizer, unguarded=True)
READINGS = {"gps": (43.7044, -72.2887), "wifi": ["a", "b", "c", "d"], "noise": 63.2}
NOTHING = dict.fromkeys(READINGS)


@cache
def policy(calm, breached=None):
    """Releases `calm` at home, `breached` there after a breach, and nothing at the clinic."""
    game = Game(Chain.fit(["home", "clinic"]), "clinic", dict.fromkeys(READINGS, 1))
    calm = dict(calm) if isinstance(calm, frozenset) else {calm: 1}
    states = [[calm, {breached: 1} if breached else calm], [{(0, 0, 0): 1}] * 2]
    table = {
        (context, is_breached): [(chance, release) for release, chance in each.items()]
        for context, row in zip(game.contexts, states, strict=True)
        for is_breached, each in zip((False, True), row, strict=True)
    }
    return pg.evaluate(game, table).policy


@cache
def sanitizer_at(granularity, kind):
    return Sanitizer(policy((granularity,) * 3), kinds={"noise": kind})


def coarsen(reading, kind, granularity):
    return sanitizer_at(granularity, kind).sanitize("home", {"noise": reading})["noise"]


def test_one_passes_a_reading_through_and_zero_withholds_it():
    sanitizer = Sanitizer(policy((1, 1 - 1e-12, 1), breached=(1e-12, 1, 0)))
    assert sanitizer.sanitize("home", READINGS | {"camera": "x"}) == READINGS
    assert sanitizer.sanitize("home", READINGS, True) == NOTHING | {"wifi": READINGS["wifi"]}
    assert sanitizer.sanitize("clinic", READINGS) == NOTHING


def test_half_granularity_of_each_kind():
    assert Sanitizer(policy((0.5, 0.5, 0.5))).sanitize("home", READINGS) == {
        "gps": (43 + 90.5 / 128, -73 + 91.5 / 128),  # cells of 1/128 degree
        "wifi": ["a", "b"],
        "noise": 62,  # 32 to 64 in eight bins
    }


def test_a_scale_sets_the_widest_bin_and_cell():
    sanitizer = Sanitizer(policy((0.01, 0.01, 0.15)), scales={"gps": 10, "noise": 40})
    assert sanitizer.sanitize("home", READINGS) == {"gps": (45, -75), "wifi": None, "noise": 70}


@pytest.mark.parametrize(
    ("kind", "reading", "released"),
    [
        ("coordinates", "43.7044, -72.2887", "43.5,-72.5"),
        ("coordinates", "43,7044;-72,2887", "43.5,-72.5"),
        ("coordinates", "(90 180)", "(89.5,179.5)"),
        ("coordinates", "43,72", "43.5,72.5"),
        ("coordinates", {"lon": 1.2, "lat": 3.4, "street": "x"}, {"lat": 3.5, "lon": 1.5}),
        ("number", "63,2", "48"),
        ("number", "−0.3", "-0.375"),
        ("number", "1,063.5", "1536"),
        ("number", "1.063,5", "1536"),
        ("number", [0, 9.8, np.float32(-3)], [0, 12, -3]),
    ],
)
def test_a_reading_keeps_its_form(kind, reading, released):
    assert coarsen(reading, kind, 0.01) == released


@pytest.mark.parametrize(
    ("reading", "released"),
    [
        ("Joe's;b c|d,e", "Joe's;b c"),
        ('["a,b", "c", "d", "e", "f"]', '["a,b", "c"]'),
        ("['a', 'b']", "['a']"),
        ("alone", None),
        (np.array(["a", "b"]), ["a"]),
    ],
)
def test_names_are_cut_and_never_rounded_up(reading, released):
    assert coarsen(reading, "names", 0.5) == released


@given(st.floats(-90, 90), st.floats(-180, 180), st.floats(0.01, 0.99), st.floats(0.01, 0.99))
def test_a_coarser_release_says_nothing_that_a_finer_one_does_not(latitude, longitude, x, y):
    for kind in ("coordinates", "number"):
        finer = coarsen([round(latitude, 9), round(longitude, 9)], kind, max(x, y))
        coarser = coarsen([round(latitude, 9), round(longitude, 9)], kind, min(x, y))
        assert coarsen(finer, kind, min(x, y)) == coarser


@pytest.mark.parametrize(
    ("context", "changes", "breached", "reason"),
    [
        ("secret", {}, False, "the context is not in the policy"),
        (None, {}, False, "the context is not in the policy"),
        ("home", {}, "no", "breached is neither true nor false"),
        ("home", {"gps": "secret"}, False, "the reading of 'gps' is not a position"),
        ("home", {"gps": (91, 0)}, False, "the reading of 'gps' is not a position"),
        ("home", {"gps": {"lat": 1, "latitude": 2}}, 0, "the reading of 'gps' is not a position"),
        ("home", {"wifi": "43.7;-72.2"}, False, "the reading of 'wifi' is not a list of names"),
        ("home", {"wifi": [{"a": 1}]}, False, "the reading of 'wifi' is not a list of names"),
        ("home", {"noise": float("inf")}, False, "the reading of 'noise' is not a number"),
        ("home", {"noise": "a;b"}, False, "the reading of 'noise' is not a number"),
    ],
)
def test_doubt_releases_nothing_even_at_full_granularity(context, changes, breached, reason):
    reasons = []
    sanitizer = Sanitizer(policy((1, 1, 1)), on_refusal=reasons.append)
    assert sanitizer.sanitize("home", READINGS) == READINGS
    assert sanitizer.sanitize(context, READINGS | changes, breached) == NOTHING
    assert reasons == [reason]


@pytest.mark.parametrize(
    ("reading", "released"),
    [
        ("a;City-CLINIC-guest;b", "a;b"),
        ("['Clínic 5G', 'a', 'b']", "['a', 'b']"),
        (["a", "cli_nic"], ["a"]),
        (["a", "cli\xa0nic", "cli\tnic", "cli\u200bnic"], ["a"]),
        ({"cli\xadnic": -50, "a": -60}, {"a": -60}),
        ('["a", "Cl\\u00ednic"]', '["a"]'),
        ("é;Clínic".encode().decode("cp1252"), "Ã©"),
        ("a;Clínic".encode("cp1252").decode(errors="replace"), "a"),
        ({"clinic": -50, "a": -60}, {"a": -60}),
        ([{"ssid": "clinic", "rssi": -50}], None),
    ],
)
def test_a_list_never_holds_a_sensitive_labels_text(reading, released):
    assert Sanitizer(policy((1, 1, 1))).sanitize("home", {"wifi": reading})["wifi"] == released


def test_a_lone_word_is_a_name_only_if_the_kind_says_so():
    full = policy((1, 1, 1))
    assert Sanitizer(full).sanitize("home", {"noise": "loud"}) == NOTHING
    named = Sanitizer(full, kinds={"noise": "names"})
    assert named.sanitize("home", {"noise": "loud", "gps": ""}) == NOTHING | {"noise": "loud"}


def test_a_mixed_policy_draws_whole_releases_at_their_probabilities():
    mixed = policy(frozenset({((1, 0, 0), 0.25), ((0, 1, 1), 0.75)}))

    def draws(seed):
        sanitizer = Sanitizer(mixed, seed=seed)
        released = (sanitizer.sanitize("home", READINGS) for _ in range(2000))
        return [tuple(value is not None for value in each.values()) for each in released]

    counts = Counter(draws(1))
    assert set(counts) == {(True, False, False), (False, True, True)}
    assert counts[True, False, False] == pytest.approx(500, abs=80)  # four standard deviations
    assert draws(1) == draws(1)
    assert draws(None) != draws(None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kinds": {"nois": "number"}}, "Did you mean 'noise'"),
        ({"kinds": {"noise": "numbers"}}, "Did you mean 'number'"),
        ({"scales": {"noise": 0}}, "The scale of noise"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        Sanitizer(policy((1, 1, 1)), **options)


leaves = st.none() | st.booleans() | st.floats() | st.integers() | st.text("01.,;-e[]'\" a")
anything = (
    leaves
    | st.lists(leaves, max_size=3)
    | st.dictionaries(st.sampled_from(["lat", "lon", "x"]), leaves)
)


@settings(max_examples=300)
@given(st.sampled_from(list(READINGS)), anything, st.sampled_from([0, 0.3, 1]))
def test_no_reading_raises_or_escapes_as_nan(sensor, reading, x):
    released = Sanitizer(policy((x, x, x))).sanitize("home", {sensor: reading})
    json.dumps(released, allow_nan=False)
    assert x or released == NOTHING
