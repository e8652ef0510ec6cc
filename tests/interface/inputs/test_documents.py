import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import privgame as pg

MODEL = {"secrets": ["café – €", "b"], "prior": [[0.25], [0.75]], "likelihood": [[[[1]], [[1]]]]}
TEXTS = {
    ".json": json.dumps(MODEL, ensure_ascii=False, indent=1),
    ".toml": "".join(f"{key} = {value}\n" for key, value in MODEL.items()),
}


@pytest.mark.parametrize("suffix", TEXTS)
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_every_encoding_gives_the_same_document(tmp_path, suffix, encoding):
    content = TEXTS[suffix].replace("\n", "\r\n").encode(encoding)
    for name, saved in [("a" + suffix, content), ("b", content), ("c.gz", gzip.compress(content))]:
        (tmp_path / name).write_bytes(saved)
        model = pg.active.load_model(tmp_path / name)
        assert (model.secrets, model.prior.tolist()) == (("café – €", "b"), [[0.25], [0.75]])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.json", b'{"a": 1, "a": 2}', "'a' is given more than once"),
        ("a.toml", b"a = 1\na = 2\n", "not valid TOML.*line 2"),
        ("a.json", b'{"a": [1, NaN]}', r"a\[1\] must be a finite number"),
        ("a.json", b'{"a": {"b": 1e999}}', "a.b must be a finite number"),
        ("a.toml", b"a = -inf", "a must be a finite number"),
        ("a.json", b"[" * 100_000, "nested more than"),
        ("a.json", b"[" * 100 + b"]" * 100, "nested more than"),
        ("a.toml", b"a = " + b"[" * 100_000, "nested more than"),
        ("a.toml", b"a." * 100_000 + b"a = 1", "nested more than"),
        ("a.json", b"9" * 5000, "not valid JSON"),
        ("a.json", b" \n", "is empty"),
        ("a.json", gzip.compress(b"{}" * 100, mtime=0)[:-9], "incomplete gzip"),
        ("a.json", b"\xff\xfe{\x00}", "Save it as UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_documents_name_their_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(pg.InputError, match=message):
        pg.load_policy(tmp_path / name)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    for path in (tmp_path / "absent.json", tmp_path):
        with pytest.raises(pg.InputError, match=f"Cannot read .*{path.name}"):
            pg.load_policy(path)


def test_a_gzip_that_expands_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("privgame.inputs.documents.MAX_JSON_BYTES", 2**21)
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(b" " * 2**20) * 10_000)
    with pytest.raises(pg.InputError, match="limit of 2 MB"):
        pg.load_policy(tmp_path / "a.json.gz")


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([], 'no "format" key'),
        ({"format": "other"}, "its format is 'other'"),
        ({"format": "privgame-policy"}, "whole number"),
        ({"format": "privgame-policy", "version": True}, "whole number"),
        ({"format": "privgame-policy", "version": 4}, "policy version 4.*up to version 3"),
    ],
)
def test_other_formats_and_newer_versions_are_refused(tmp_path, document, message):
    (tmp_path / "a.json").write_text(json.dumps(document))
    with pytest.raises(pg.InputError, match=message):
        pg.load_policy(tmp_path / "a.json")


@pytest.mark.parametrize(
    ("alter", "message"),
    [
        (
            lambda entry: entry["contexts"][0]["states"][0].update(relaese=[]),
            r"'relaese' in contexts\[0\].states\[0\]. Did you mean 'release'",
        ),
        (
            lambda entry: entry["contexts"][0]["states"][0].pop("release"),
            r"states\[0\].release is missing",
        ),
        (
            lambda entry: entry["game"].update(sensitive={"clinic": "x"}),
            "sensitive.clinic should be a valid number, not 'x'",
        ),
    ],
)
def test_a_schema_fault_names_its_place(data, tmp_path, alter, message):
    document = json.loads((data / "policy-v1.json").read_text())
    alter(document["users"][0])
    (tmp_path / "a.json").write_text(json.dumps(document))
    with pytest.raises(pg.InputError, match=message):
        pg.load_policies(tmp_path / "a.json")


def test_a_fault_in_a_sigmoid_of_version_2_names_its_place(data, tmp_path):
    document = json.loads((data / "policy-v2-kinds.json").read_text())
    entry = next(each for each in document["users"] if each.get("kind") == "stage")
    entry["stage"]["sigmoids"][0]["weight"] = "x"
    (tmp_path / "a.json").write_text(json.dumps(document))
    with pytest.raises(pg.InputError, match=r"stage.terms\[0\].weight should be a valid number"):
        pg.load_policy(tmp_path / "a.json", entry["user"])


def test_a_list_is_no_table(tmp_path):
    (tmp_path / "a.json").write_text("[]")
    with pytest.raises(pg.InputError, match="the document should be a table"):
        pg.active.load_model(tmp_path / "a.json")


@given(st.binary() | st.text('{}[]",:=.a1e-\n ').map(str.encode), st.sampled_from(["", *TEXTS]))
def test_only_our_errors_come_out(tmp_path, content, suffix):
    (tmp_path / f"a{suffix}").write_bytes(content)
    with pytest.raises(pg.InputError):
        pg.active.load_model(tmp_path / f"a{suffix}")
