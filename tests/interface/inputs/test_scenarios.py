import contextlib
import json
import subprocess
import sys
import tomllib
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from privgame import Game, InputError, PrivgameWarning
from privgame.inputs.scenarios import is_scenario, read_scenario

INLINE = '[chain]\ncontexts = ["a", "b"]\ntransitions = [[0.75, 0.25], [1, 0]]\n'
MATRIX = [[0.75, 0.25], [1, 0]]


@pytest.fixture
def read(tmp_path):
    def run(text, beside="", **options):
        (tmp_path / "data").mkdir(exist_ok=True)
        (tmp_path / "data" / "x.csv").write_bytes(beside.encode())
        (tmp_path / "s.toml").write_text(text, encoding="utf-8")
        return read_scenario(tmp_path / "s.toml", report=len, **options)

    return run


def test_toml_json_and_the_bundled_copy_give_one_scenario(root, data, tmp_path):
    document = tomllib.loads((data / "four-places.toml").read_text())
    (tmp_path / "s.json").write_text(json.dumps(document))
    for path in (
        data / "four-places.toml",
        tmp_path / "s.json",
        root / "examples/four-places.toml",
    ):
        scenario = read_scenario(path)
        assert scenario.settings == {
            "sensitive": ["clinic"],
            "power": 2,
            "sensors": ["gps", "wifi", "bluetooth"],
            "weights": [0.5, 0.3, 0.2],
        }
        assert scenario.solving == {}
        expected = np.array(document["chain"]["transitions"])
        assert scenario.chains[None].matrix == pytest.approx(expected)


def test_a_saved_scenario_of_version_1_opens(data):
    scenario = read_scenario(data / "scenario-v1.toml")
    stage = Game(scenario.chains[None], **scenario.settings).stage
    assert stage.attack_costs.tolist() == [1.5, 1, 1, 0.5]
    assert stage.choices[0].tolist() == [0, 0.5, 1]
    assert scenario.chains[None].matrix[3] == pytest.approx([0.6, 0, 0.1, 0.3, 0])


def test_the_bundled_files_are_what_their_generator_writes(root, tmp_path):
    subprocess.run([sys.executable, root / "benchmarks/make_examples.py", tmp_path], check=True)
    for name in ("trace.csv", "readings.csv"):
        assert (tmp_path / name).read_text() == (root / "examples" / name).read_text()


def test_only_given_keys_are_passed_on(read):
    scenario = read('sensitive = 7\npower = "unlimited"\nsolver = "highs"\ngap = 1e-8\n' + INLINE)
    assert scenario.settings == {"sensitive": ["7"], "power": "unlimited"}
    assert scenario.solving == {"solver": "highs", "gap": 1e-8}


def test_a_trace_gives_a_chain_for_each_user_and_flags_override_its_keys(read):
    text = "[chain]\ntrace = 'data\\x.csv'\ncontext_column = 'room'\n"
    trace = "user,room,floor\nu,a,1\nu,b,1\nv,c,2\n"
    chains = read(text, trace).chains
    assert {user: each.contexts for user, each in chains.items()} == {"u": ("a", "b"), "v": ("c",)}
    chains = read(text, trace, trace_options={"context_column": "floor"}).chains
    assert chains["u"].contexts == ("1",)


@pytest.mark.parametrize(
    ("matrix", "contexts"),
    [
        (",a,b\na,0.75,0.25\nb,1,0\n", "ab"),
        ("Our chain\n\nfrom;a;b;Total\nb;1;;1\na;0,75;0,25;1\n", "ab"),
        ("FROM,A,B,note\na,75%,25%,x\nb,100%,0%,y\n", "ab"),
        ("a,b,from\n3/4,1/4,a\n1,0,b\n", "ab"),
        ("a,b\n0.75,0.25\n1,0\n", "ab"),
        (",1,0\n1,0.75,0.25\n0,1,0\n", "10"),
        ("from,1,0\n0,1,0\n1,0.75,0.25\n", "10"),
    ],
)
def test_a_matrix_file_as_people_save_it(read, matrix, contexts):
    chain = read('[chain]\nmatrix = "data/x.csv"', matrix).chains[None]
    assert (chain.contexts, chain.matrix.tolist()) == (tuple(contexts), MATRIX)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (",a,b\na,0.75,0.25\nc,1,0\n", "differ in 'b', 'c'"),
        (",a,b\na,0.75,0.25\n", "1 row under 3 columns"),
        (",a,b\na,0.75,0.25\nb,1,nan\n", "line 3: 'nan' is not a probability"),
        (",a,b\na,0.75,0.5\nb,1,0\n", "x.csv: The row 'a' sums to 1.25"),
        ("time,context\n1,a\n2,b\n3,a\n4,b\n", "give it as `trace`"),
        (",".join(map(str, range(10_005))), "limit is 10,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_matrix_file_names_its_cause(read, matrix, message):
    with pytest.raises(InputError, match=message):
        read('[chain]\nmatrix = "data/x.csv"', matrix)


def test_an_identity_matrix_needs_a_prior(read):
    text = '[chain]\ncontexts = ["a", "b"]\ntransitions = [[1, 0], [0, 1]]\n'
    with pytest.raises(InputError, match=r"\{'a'\}; \{'b'\}. Give a prior"):
        read(text)
    assert read(text + "prior = {b = 1}").chains[None].prior.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("discout = 0.5\n" + INLINE, "unknown key 'discout'. Did you mean 'discount'"),
        (INLINE + "priors = [1, 0]", "'priors' in chain. Did you mean 'prior'"),
        (INLINE + "discount = 0.5", r"discount stands inside \[chain\]. Move it"),
        (INLINE + "[sensors]\ngps = 1\npower = 1", r"power stands inside \[sensors\]"),
        ("trace = 'x.csv'", r"trace belongs in the table \[chain\]"),
        ("power = 2", "chain is missing"),
        ("power = true\n" + INLINE, "power should be a valid number, not True"),
        ("discount = nan\n" + INLINE, "discount must be a finite number"),
        ("power =\u00a02\n" + INLINE, r"It reads 'power =\\xa02'"),
        ("version = 2\nnew = 1\n" + INLINE, "privgame-scenario version 2"),
        ("format = 'privgame-policy'", "its format is 'privgame-policy'"),
        ("solver = 'mine.py:Solver'\n" + INLINE, "runs no code.*--solver"),
        ("backend = 'some-program'\n" + INLINE, "starts no other program.*--backend"),
        ("weights = [1]\nsensors = {gps = 1}\n" + INLINE, "leave weights out"),
        (INLINE + "trace = 'x.csv'", "exactly one of.*it has transitions and trace"),
        (INLINE + "slot = '1h'", "'slot' can only describe a trace"),
        (INLINE.replace("[1, 0]", "[1]"), "row 2 of transitions has 1 entries"),
        ("[chain.transitions]\nhome = {hone = 1}", "no row for 'hone'. Did you mean 'home'"),
        ("[chain]\ntrace = 'absent.csv'", "Cannot read .*absent.csv"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_scenario_names_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.TOML", "", True),
        ("a.json", '{\n"power": 1\n}', True),
        ("a.txt", INLINE, True),
        ("a.json", '{"context": "a"}\n{"context": "b"}', False),
        ("a.json", '[{"context": "a"}]', False),
        ("a.txt", "context\nchain\n", False),
    ],
)
def test_scenarios_are_told_from_traces(tmp_path, name, text, expected):
    (tmp_path / name).write_text(text)
    assert is_scenario(tmp_path / name) is expected


leaves = st.sampled_from([None, True, 0, 1, 0.5, -1, 10**400, "", "a", "x.csv", "\0", "\ud800"])
keys = st.sampled_from(
    ["a", "b", "", "transitions", "contexts", "prior", "matrix", "trace", "slot"]
)
values = st.recursive(
    leaves, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(keys, inner, max_size=2)
)
top = st.sampled_from(["sensitive", "sensors", "weights", "levels", "power", "version", "backend"])


@settings(max_examples=300)
@given(
    st.dictionaries(top, values, max_size=1),
    st.dictionaries(keys, values, max_size=2) | st.just({"matrix": "x.csv"}),
    st.text('ab01.,,%/"\n\n', max_size=25),
)
def test_only_our_errors_come_out(tmp_path, document, chain, beside):
    (tmp_path / "s.json").write_text(json.dumps(document | {"chain": chain}))
    (tmp_path / "x.csv").write_text(beside)
    with contextlib.suppress(InputError), warnings.catch_warnings(action="error"):
        warnings.simplefilter("ignore", PrivgameWarning)
        for each in read_scenario(tmp_path / "s.json", report=len).chains.values():
            assert each.matrix.sum(axis=1) == pytest.approx(1)
