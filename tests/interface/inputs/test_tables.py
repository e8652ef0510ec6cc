import csv
import gzip
import io
import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from privgame import InputError
from privgame.inputs import delimited
from privgame.inputs import table as table_module
from privgame.inputs.formats import open_table
from privgame.inputs.table import cleaned, texts

NAMES = ["user", "size", "context"]
ROWS = [["u1", "1.5", "café"], ["u1", "?", "NA"], ["u2", "3", "001"], ["u2", "", "a; b"]]
CLEAN = "".join(",".join(row) + "\n" for row in [NAMES, *ROWS])
HEADER, BODY = CLEAN.split("\n", 1)


@pytest.fixture
def read(tmp_path):
    def run(content, expected=NAMES):
        if not isinstance(content, str | bytes):
            source = content
        else:
            source = tmp_path / "table"
            source.write_bytes(content.encode() if isinstance(content, str) else content)
        with open_table(source, expected) as table:
            wanted = [table.position(name) for name in expected] or range(len(table.names))
            chunks = list(table.chunks(wanted))
        table.notes.lines = [line for chunk in chunks for line in chunk.lines]
        rows = (row for chunk in chunks for row in zip(*map(texts, chunk.columns), strict=True))
        return [[*map(cleaned, row)] for row in rows], table.notes

    return run


def as_csv(rows, **style):
    text = io.StringIO()
    csv.writer(text, **style).writerows(rows)
    return text.getvalue()


FORMS = {
    "no last line end": CLEAN.rstrip(),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 with no mark": CLEAN.encode("utf-16-le"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed": CLEAN.replace("é", "e\u0301"),
    "gzip": gzip.compress(CLEAN.encode("utf-16")),
    "semicolons": as_csv([NAMES, *ROWS], delimiter=";"),
    "tabs": CLEAN.replace(",", "\t"),
    "runs of tabs": CLEAN.replace(",", "\t\t"),
    "quoted": as_csv([NAMES, *ROWS], quoting=csv.QUOTE_ALL),
    "spaced quotes": as_csv([NAMES, *ROWS], quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "spaces": CLEAN.replace(",", " , "),
    "capitals": HEADER.upper() + "\n" + BODY,
    "trailing commas": CLEAN.replace("\n", ",\n"),
    "trailing commas in the rows only": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "declared separator": "sep=,\n" + CLEAN,
    "prose": 'A study, by us\nuser: who it was\n"open quote\nUser,u1\n\n' + CLEAN,
    "padded title": "My study,,\n,,\n" + CLEAN + ",,\n,,\n",
    "rule and footer": f"{HEADER}\n----,---,--\n{BODY}Length: 4\n",
    "total": CLEAN + "Total,4.5,\n",
    "padded footer": CLEAN + ",,\nMade by our app,,\n",
    "markdown": "```\n" + f"{HEADER}\n---,---,---\n{BODY}".replace(",", " | ") + "```\n",
    "two files joined": CLEAN.replace("u2,3", f"\ufeff{HEADER}\nu2,3"),
    "json lines": "".join(json.dumps(dict(zip(NAMES, row, strict=True))) + "\n\n" for row in ROWS),
    "json list": json.dumps([dict(zip(NAMES, row, strict=True)) for row in ROWS], indent=1),
}


@pytest.mark.parametrize("form", FORMS)
def test_an_ordinary_form_reads_like_the_clean_file(read, form):
    assert read(FORMS[form])[0] == ROWS


@pytest.mark.parametrize("form", ["frame", "parquet", "xlsx", "zipped parquet"])
def test_a_typed_table_reads_like_the_clean_file(read, form):
    frame = pd.DataFrame(ROWS, columns=NAMES).replace("", None)
    saved = io.BytesIO()
    if form == "xlsx":
        with pd.ExcelWriter(saved) as book:
            pd.DataFrame({"about": ["a study"]}).to_excel(book, sheet_name="Cover")
            frame.to_excel(book, sheet_name="Data", startrow=2, startcol=1, index=False)
    else:
        frame.to_parquet(saved)
    sources = {"frame": frame.set_index("user"), "zipped parquet": gzip.compress(saved.getvalue())}
    rows, notes = read(sources.get(form, saved.getvalue()))
    assert rows == ROWS
    assert list(notes) == ["read the sheet 'Data', and not 'Cover'"] * (form == "xlsx")


def test_whole_numbers_stay_whole_beside_an_absent_one(read):
    assert read(pd.DataFrame({"user": [7, None, 1.5]}), ["user"])[0] == [["7"], [""], ["1.5"]]


def test_what_is_skipped_is_noted_and_lines_are_the_files_own(read):
    rows, notes = read('Title\n\nuser,context\n---\na,"x\ny"\n\nb,z\n(2 rows)\n', ["context"])
    assert (rows, notes.lines) == ([["x\ny"], ["z"]], [5, 8])
    assert list(notes) == [
        "skipped 1 line above the table (line 1)",
        "skipped a footer of 1 line (line 9)",
        "skipped 1 rule (line 4)",
        "skipped 1 empty row (line 7)",
    ]


@pytest.mark.parametrize(
    ("text", "last"),
    [
        ("context,note\nhome,x\ncoffee shop,\n", "coffee shop"),
        ("context,note\nhome,x\ngym\n", "gym"),
        ("context\nhome\nTotal Fitness\n", "Total Fitness"),
        ("context\nhome\nCafe, Main St\n", "Cafe, Main St"),
        ("context,n\nTotal,1\nhome,2\nTotal,3\n", "Total"),
    ],
)
def test_a_last_row_of_data_is_no_footer(read, text, last):
    assert read(text, ["context"])[0][-1] == [last]


@pytest.mark.parametrize(
    ("header", "row", "context"),
    [
        ("time\tcontext", "2024-03-14 08:00\tParis, France", "Paris, France"),
        ("time,context,wifi", "2024-03-14 08:00,home,ab;cd;eduroam;ab;cd", "home"),
    ],
)
def test_other_separators_within_cells_separate_nothing(read, header, row, context):
    assert read("\n".join([header, *[row] * 300]), ["context"])[0] == [[context]] * 300


def test_an_empty_cell_between_tabs_is_not_padding(read):
    text = "user\tsize\tcontext\n" + "a\t1\tx\n" * 30 + "b\t\ty\n"
    assert read(text)[0][-1] == ["b", "", "y"]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_first_accent_may_come_late(read, encoding):
    filler = gzip.compress(f"u1,{'1' * 2**16},home\n".encode() * 16) * 20
    start, end = (gzip.compress(each.encode(encoding)) for each in (HEADER + "\n", BODY))
    assert read(start + filler + end, ["context"])[0][-4] == ["café"]


def test_with_no_header_every_row_is_data(read):
    assert read("a;0,5;x\nb;1,5;y\n", [])[0] == [["a", "0,5", "x"], ["b", "1,5", "y"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        (CLEAN + "u2,1,Cafe, Main St\n", "line 6 has 4 fields where the table has 3"),
        (CLEAN.replace("café", '"café'), "line 2 opens a quote"),
        (CLEAN.replace("café", '"café').replace("001", '"001'), "line 2 opens a quote"),
        (CLEAN + 'u2,"1,gym\n', "line 6 opens a quote"),
        ("user,size,context,Context\na,b,c,d\n".replace("context", "CONTEXT"), "2 columns named"),
        (CLEAN.replace("size", "sizes"), "no column 'size'. Did you mean 'sizes'"),
        (CLEAN.replace(",", "\t\t").replace("u2\t\t\t", "u2\t"), "line 5.*which is absent"),
        ('{"data": [{"user": 1}, {"user": 2}]}', "is one JSON object"),
        ('{"user": 1}\n[2]\n', "line 2 is not a JSON object"),
        ('{"user": 1, "user": 2}\n', "line 1: the key 'user' is given more than once"),
        ('{"user": ' + "[" * 100_000, "nested more than 64 deep"),
        (b"PAR1\x15 and no more", "not a readable Parquet"),
        (b"PK\x03\x04 and no more", "not a readable xlsx"),
        (b"\xd0\xcf\x11\xe0", "Save it as xlsx"),
        ("a," * 60_000, "limit of 50,000 columns"),
        (bytes(range(256)), "is not text"),
        (gzip.compress(b"x" * 2**20) * 10_000, "line longer than the limit"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_a_bad_table_names_its_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def test_too_many_rows_are_refused_before_they_are_parsed(read, monkeypatch):
    monkeypatch.setattr(table_module, "MAX_TRACE_ROWS", 4)
    assert read(gzip.compress(CLEAN.encode()))[0] == ROWS
    for source in (gzip.compress(f'{CLEAN}"\n'.encode()), pd.DataFrame(ROWS * 2)):
        with pytest.raises(InputError, match="limit of 4 rows"):
            read(source)


cells = st.sampled_from(["a", "b c", "", "é", "1", "x,y", 'say "so"', "two\nlines", "context"])
rows = st.lists(cells, min_size=3, max_size=3) | st.just(["a", "1", "é"])


@given(st.lists(rows | st.just(NAMES), min_size=40, max_size=80), st.integers(30, 90))
def test_rows_and_lines_do_not_depend_on_where_blocks_end(read, monkeypatch, body, block):
    monkeypatch.setattr(delimited, "BLOCK", block)
    body = [*[ROWS[0]] * 8, *body, ROWS[0]]
    line, expected = 2, []
    for row in body:
        expected += [(line, row)] * (any(row) and row != NAMES)
        line += 1 + "".join(row).count("\n")
    found, notes = read(as_csv([NAMES, *body]))
    assert list(zip(notes.lines, found, strict=True)) == expected


@pytest.mark.parametrize("separator", [",", "\t\t"])
def test_joined_files_may_each_order_their_columns(read, monkeypatch, separator):
    monkeypatch.setattr(delimited, "BLOCK", 64)
    first, second = f"{HEADER}\n" + "a,1,x\n" * 50, "context,user,size\n" + "x,a,1\n" * 50
    rows, notes = read((first + second + first).replace(",", separator))
    assert rows == [["a", "1", "x"]] * 150
    assert "followed 1 header with the columns in another order (line 52)" in notes


def test_a_footer_longer_than_a_block_is_skipped(read, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 64)
    text = f"{HEADER}\n" + "a,1,x\n" * 50 + f"Total,{'9' * 200},\n"
    assert read(text)[0] == [["a", "1", "x"]] * 50


@pytest.mark.parametrize("odd", ["", ",,", " , ,", "---", HEADER, "\ufeff" + HEADER])
@pytest.mark.parametrize("separator", [",", "\t\t"])
def test_what_is_no_row_is_skipped_deep_in_a_file(read, monkeypatch, odd, separator):
    monkeypatch.setattr(delimited, "BLOCK", 64)
    text = f"{HEADER}\n" + "a,1,x\n" * 50 + f"{odd}\n" + "a,1,x\n" * 50
    assert read(text.replace(",", separator))[0] == [["a", "1", "x"]] * 100
