import gzip
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from privgame.inputs import documents
from privgame.inputs.documents import check_format, read_document, validated
from privgame.models.errors import InputError

DOCUMENT = {"place": "café – €", "weights": [0.5, 2]}
TEXTS = {
    ".json": json.dumps(DOCUMENT, ensure_ascii=False, indent=1),
    ".toml": 'place = "café – €"\nweights = [0.5, 2]\n',
}


@pytest.mark.parametrize("suffix", TEXTS)
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_every_encoding_gives_the_same_document(tmp_path, suffix, encoding):
    content = TEXTS[suffix].replace("\n", "\r\n").encode(encoding)
    for name, saved in [("a" + suffix, content), ("b", content), ("c.gz", gzip.compress(content))]:
        (tmp_path / name).write_bytes(saved)
        assert read_document(tmp_path / name) == DOCUMENT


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
        ("a.json", gzip.compress(b"{}" * 100)[:-9], "incomplete gzip"),
        ("a.json", b"\xff\xfe{\x00}", "Save it as UTF-8"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_documents_name_their_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_document(tmp_path / name)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    for path in (tmp_path / "absent.json", tmp_path):
        with pytest.raises(InputError, match=f"Cannot read .*{path.name}"):
            read_document(path)


def test_a_gzip_that_expands_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "MAX_JSON_BYTES", 2**21)
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(b" " * 2**20) * 10_000)
    with pytest.raises(InputError, match="limit of 2 MB"):
        read_document(tmp_path / "a.json.gz")


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([], 'no "format" key'),
        ({"format": "other"}, "its format is 'other'"),
        ({"format": "ours"}, "whole number"),
        ({"format": "ours", "version": True}, "whole number"),
        ({"format": "ours", "version": 3}, "ours version 3.*up to version 2"),
    ],
)
def test_other_formats_and_newer_versions_are_refused(document, message):
    with pytest.raises(InputError, match=message):
        check_format(document, "ours", 2, "a.json")


class Inner(BaseModel, extra="forbid"):
    release: list[float] | dict[str, float]


class Outer(BaseModel, extra="forbid"):
    states: list[Inner] | None


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ({"states": [{"relaese": []}]}, r"'relaese' in states\[0\]. Did you mean 'release'"),
        ({"states": [{}]}, r"states\[0\].release is missing"),
        ({"states": [{"release": {"gps": "x"}}]}, r"release.gps should be a valid number, not 'x'"),
        ([], "the document should be a table"),
    ],
)
def test_a_schema_fault_names_its_place(document, message):
    with pytest.raises(InputError, match=message):
        validated(Outer, document, "a.json")


@given(st.binary() | st.text('{}[]",:=.a1e-\n ').map(str.encode), st.sampled_from(["", *TEXTS]))
def test_only_our_errors_come_out(tmp_path, content, suffix):
    (tmp_path / f"a{suffix}").write_bytes(content)
    with pytest.raises(InputError):
        validated(Outer, read_document(tmp_path / f"a{suffix}"), "a")
