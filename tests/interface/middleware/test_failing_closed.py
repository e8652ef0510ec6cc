"""Readings that were once released too exactly, dropped, or withheld for no reason."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import privgame as pg

CELL = [40.04296875, -39.96484375]
QUOTED_CELL = '"40.04296875,-39.96484375"'


@pytest.fixture(scope="module")
def half(data):
    return pg.load_policy(data / "readings/half.json")


@pytest.fixture
def released(data, sanitize):
    def lines(name, policy="half.json"):
        text = sanitize(data / "readings" / policy, data / "readings" / name, unguarded=True)
        return text.splitlines()[not text.startswith("{") :]

    return lines


def test_a_position_under_an_unknown_name_gives_a_cell_or_nothing(released):
    cell = '"40.01171875,-39.97265625"'
    assert released("unparsed-positions.csv") == [cell, '""', cell]


def test_the_usual_spellings_of_a_position_give_one_cell(released):
    assert released("spelled-positions.csv")[:3] == [f"{QUOTED_CELL},a"] * 3
    assert released("two-columns.csv") == [f"{QUOTED_CELL},a"]
    *objects, pair = (json.loads(line)["gps"] for line in released("nested.jsonl"))
    assert objects == [dict(zip(("latitude", "longitude"), CELL, strict=True))] * 3
    assert pair == CELL


def test_each_row_in_gives_a_row_out_and_text_stays_text(released):
    assert [line.rpartition(",")[2] for line in released("rows.csv")] == [
        *("a", "", "", "'+E1+E2", "x;=1+1", "'=1+1", "'-2+3", "1\ufffd2\ufffd3")
    ]


@pytest.mark.parametrize("name", ["is_breached", "Breach", "breeched", "was compromised"])
def test_a_misnamed_breached_column_is_refused(released, data, tmp_path, name):
    text = (data / "readings/misnamed-breached.csv").read_text().replace("is_breached", name)
    (tmp_path / "in.csv").write_text(text)
    (tmp_path / "in.jsonl").write_text(json.dumps({"context": "home", name: True, "gps": [1, 2]}))
    for file in ("in.csv", "in.jsonl"):
        with pytest.raises(pg.InputError, match=f"column '{name}', and none called 'breached'"):
            released(tmp_path / file, "escalated.json")


SPELLINGS = [
    "{0},{1}",
    "{0}N;{1}W;a;b",
    "lat={0};lon={1};acc=5;src=gps",
    "POINT({1} {0}),WGS84",
    "home ({0}, {1}), second floor, left",
    "https://example.invalid/?q={0},{1}|a|b",
    '{{"lat":{0},"lon":{1},"alt":3,"acc":5}}',
    '[{{"y":{0},"x":{1}}},{{"y":1,"x":2}}]',
    "<pos>{0} {1}</pos>,<ele>3</ele>",
    "$GPGGA,123519,{0},N,{1},E,1,08,0.9,545.4,M,46.9,M",
    "[[{0},{1}],[{0},{1}]]",
]


@settings(max_examples=200)
@given(
    st.sampled_from(SPELLINGS),
    st.sampled_from(["gps", "wifi", "fix"]),
    st.integers(0, 89),
    st.sampled_from([".013305", ".0133", ".013"]),
    st.booleans(),
)
def test_no_spelling_of_a_position_gets_out_exactly(half, spelling, sensor, whole, rest, listed):
    text = spelling.format(f"{whole}{rest}", f"-{whole + 7}{rest}")
    reading = text.split(",") if listed else text
    assert rest not in json.dumps(
        pg.Sanitizer(half, unguarded=True).sanitize("home", {sensor: reading})
    )


@pytest.mark.parametrize(
    "names",
    [
        ["Cafe 2.4GHz", "Cafe 5GHz"],
        ["00:1a:2b:3c:4d:5e", "00:1a:2b:3c:4d:5f"],
        ["printer 192.168.0.1", "router 10.0.0.12"],
        ["[TV] Lounge", "Printer (2)"],
        ["FRITZ!Box 7590", "802.11ac"],
    ],
)
def test_ordinary_names_are_still_released(half, names):
    sanitizer = pg.Sanitizer(half, unguarded=True)
    assert sanitizer.sanitize("home", {"wifi": names})["wifi"] == names[:1]
    assert sanitizer.sanitize("home", {"wifi": ";".join(names)})["wifi"] == names[0]
