"""Synthetic files in the forms that phones and tools produce, each with its known value."""

import json
import warnings

import pytest

import privgame as pg

P1, P2, MATRIX = 1.6193108, 1.8814079, 2.4658259
BOTH = {"p1": P1, "p2": P2}


@pytest.fixture
def values(as_json):
    def solve(source, sensitive="clinic", **options):
        flags = [
            f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
            for name, value in options.items()
        ]
        sources = source if isinstance(source, list) else [source]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "A sensitive context stands out")
            users = as_json("solve", *sources, "--sensitive", sensitive, *flags)["users"]
        return {each["user"]: round(each["value"], 7) for each in users}

    return solve


@pytest.fixture
def case(data):
    return lambda name: str(data / "inputs" / name)


@pytest.mark.parametrize(
    ("name", "flags", "expected"),
    [
        ("ref.csv", {}, BOTH),
        ("date-only.csv", {}, {"p1": P1}),
        ("date-hour.csv", {"slot": "1h"}, {"p1": 1.9486072}),
        ("device-id.csv", {}, BOTH),
        ("tracked-at-newest-first.csv", {}, {"p1": P1}),
        ("spaces.txt", {}, BOTH),
        ("day-and-time.csv", {}, {"p1": P1}),
        ("noheader-date-time.tsv", {}, {None: P1}),
        ("noheader-date-time.tsv", {"context_column": "3", "time_column": "2"}, {None: P1}),
        ("noheader-date-time.tsv", {"date_column": "1", "time_column": "2"}, {None: P1}),
        ("per-user", {}, BOTH),
        ("wide.csv", {"wide": True}, BOTH),
        ("one-hot.csv", {"one_hot": True}, {None: P1}),
    ],
)
def test_a_trace_has_its_value_with_no_warning(values, case, name, flags, expected):
    with warnings.catch_warnings(action="error"):
        assert values(case(name), **flags) == expected


def test_several_files_through_the_command(cli, case):
    files = case("per-user/p1.csv"), case("per-user/p2.csv")
    found = cli("solve", *files, "--sensitive", "clinic", "--json").json["users"]
    assert {each["user"]: round(each["value"], 7) for each in found} == BOTH


def test_a_bare_na_is_a_place_with_a_warning(values, case):
    with pytest.warns(pg.PrivgameWarning, match="'NA'"):
        assert values(case("r-na.csv")) == {"p1": 1.6522214}


def test_a_whole_number_matches_its_spelling_as_a_float(values, case, as_json):
    assert values(case("staypoints.csv"), "2")["2"] == P2
    assert "Took '2' to mean '2.0'" in as_json.stderr
    with pytest.raises(pg.InputError, match="No user has the sensitive context '02'"):
        values(case("staypoints.csv"), "02")


def test_a_row_that_ends_before_it_starts_is_skipped_and_counted(case):
    lines = []
    (trace,) = pg.read_traces(case("end-day-early.csv"), slot="1h", report=lines.append)
    assert (trace.contexts, trace.steps.tolist()) == (("home", "work"), [0, 0, 1, 1, -1, 0, 0])
    assert lines[2:] == ["skipped 1 row ending before its start (line 4)"]


@pytest.mark.parametrize(
    ("name", "way"),
    [
        ("wide.csv", "give --wide"),
        ("one-hot.csv", "give --one-hot"),
        ("gps-fixes.csv", "privgame places"),
        ("timeline-android.json", "privgame places"),
        ("timeline-ios.json", "privgame places"),
    ],
)
def test_a_refusal_names_the_way_in(values, case, name, way):
    with pytest.raises(pg.InputError, match=way):
        values(case(name))


@pytest.mark.parametrize("name", ["timeline-android.json", "timeline-ios.json"])
def test_a_timeline_through_places(values, cli, case, tmp_path, name):
    cli("places", case(name), "-o", "t.csv")
    assert values(str(tmp_path / "t.csv")) == {None: P1}


def test_fixes_through_places(values, cli, case, tmp_path):
    flags = "--name", "clinic=10.09,20.07", "-o", "t.csv", "--json"
    users = cli("places", case("gps-fixes.csv"), *flags).json["users"]
    assert [(each["user"], len(each["places"]), each["stays"]) for each in users] == [
        ("p1", 4, 10),
        ("p2", 4, 10),
    ]
    assert values(str(tmp_path / "t.csv")) == BOTH
    assert "." not in (tmp_path / "t.csv").read_text()  # so no coordinate


@pytest.fixture
def scenario(tmp_path):
    def write(**chain):
        (tmp_path / "s.json").write_text(json.dumps({"chain": chain}))
        return str(tmp_path / "s.json")

    return write


@pytest.mark.parametrize("name", ["m-r.csv", "m-counts.csv", "m-long.csv", "m-numpy.csv"])
def test_a_matrix_has_its_value(values, case, scenario, name):
    contexts = {"contexts": ["home", "work", "clinic"]} if name == "m-numpy.csv" else {}
    assert values(scenario(matrix=case(name), **contexts)) == {None: MATRIX}


@pytest.mark.parametrize(
    ("name", "message"), [("m-bycol.csv", "transposed"), ("m-numpy.csv", "with `contexts`")]
)
def test_a_matrix_that_cannot_be_read_says_why(values, case, scenario, name, message):
    with pytest.raises(pg.InputError, match=message):
        values(scenario(matrix=case(name)))


def test_a_scenario_takes_files_and_forms(values, case, scenario):
    assert values(scenario(trace=[case("per-user/p1.csv"), case("per-user/p2.csv")])) == BOTH
    assert values(scenario(trace=case("wide.csv"), wide=True)) == BOTH
    with pytest.raises(pg.InputError, match="Give it alone"):
        values([case("ref.csv"), scenario(trace=case("ref.csv"))])
