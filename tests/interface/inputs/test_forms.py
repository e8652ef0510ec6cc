"""Kinds of layout, beyond the files that first showed them."""

import contextlib
import gzip
import os
import random
import threading
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest

from privgame import InputError, PrivgameWarning, read_traces
from privgame.inputs import delimited, files
from privgame.inputs.matrices import read_matrix

pytestmark = pytest.mark.filterwarnings("error::privgame.PrivgameWarning")


@pytest.fixture
def write(tmp_path):
    def run(text, name="t.csv"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text.replace(" / ", "\n") + "\n", encoding="utf-8")
        return tmp_path / name

    return run


def steps(source, **options):
    steps.report = []
    return {
        trace.user: " ".join((*trace.contexts, "|")[step] for step in trace.steps)
        for trace in read_traces(source, report=steps.report.append, **options)
    }


def diary(rows=120, **columns):
    """Someone's hours, with more columns that are functions of the row's number."""
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"place": rng.choice(["home", "work", "gym"], rows)})
    frame["time"] = pd.date_range("2024-03-01", periods=rows, freq="67min")
    return frame.assign(**{name: [*map(make, range(rows))] for name, make in columns.items()})


def drawn(*choices):
    return lambda row: random.Random(row).choice(choices)


def household(order, rows=60):
    """Two people over the same days, each of whom tends to stay put."""
    rng = np.random.default_rng(1)
    people = [
        pd.DataFrame(
            {"time": 1_711_053_000 + rng.integers(60, 3600, rows).cumsum(), "wer": name}
        ).assign(place=rng.choice(["home", "work", "gym"], rows // 6).repeat(6))
        for name in ("ann", "bo")
    ]
    return pd.concat(people).sort_values(order, kind="stable", ignore_index=True)


PEOPLE = {
    "one after the other": household("wer"),
    "mixed": household("time"),
    "newest first": household("time")[::-1],
    "with no times": household("wer").drop(columns="time"),
    "mixed, with no times": household("time").drop(columns="time"),
    "at the same moments": diary(wer=drawn("ann", "bo", "cy"), time=lambda row: row // 2),
    "taking turns": diary(wer=lambda row: row % 3),
    "numbered": diary(wer=lambda row: f"p{row // 40}"),
    "by their phones": diary(wer=lambda row: 351_000_000_000_000 + row // 60),
    "sharing a device": household("wer").assign(device_id="pixel"),
}


@pytest.mark.parametrize("form", PEOPLE)
def test_people_under_any_name_stop_the_run(form):
    with pytest.raises(InputError, match=r"'wer' has .* people.*--user-column 'wer'"):
        steps(PEOPLE[form])
    assert len(steps(PEOPLE[form], user_column="wer")) > 1
    assert list(steps(PEOPLE[form], user_column="none")) == [None]


def test_teilnehmer_are_people():
    assert list(steps(household("wer").rename(columns={"wer": "Teilnehmer"}))) == ["ann", "bo"]


def test_a_second_person_is_seen_however_late(write, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", 4096)
    text = diary(3000, who=lambda row: "ab"[row > 2900]).to_csv(index=False)
    with pytest.raises(InputError, match="--user-column 'who'"):
        steps(write(text))


@pytest.mark.parametrize("stay", [1, 6])
@pytest.mark.parametrize("rows", [30, 300])
def test_columns_that_describe_one_person_pass_in_silence(rows, stay):
    frame = diary(
        rows,
        place=lambda row: drawn("home", "work", "gym")(row // stay + 1000),
        accuracy=drawn(5, 20, 65),
        provider=lambda row: ["gps", "network"][row % 2],
        quelle=drawn("gps", "network", "fused"),
        akku=lambda row: 100 - row // 4,
        tempo=drawn(0.5, 1.25),
        indoors=drawn(True, False),
        phase=lambda row: ["before", "after"][row > 20],
        row=str,
        duration=drawn("00:30:00", "01:10:00"),
    )
    frame = frame.assign(
        kind=frame["place"].map({"home": "private", "work": "public", "gym": "public"}),
        category_id=frame["place"].map({"home": 1, "work": 2, "gym": 2}),
        humidity=frame["accuracy"] + 30,
        minute=frame["time"].dt.minute,
        genauigkeit=np.where(frame["place"] == "home", 65, frame["accuracy"]),
        wochentag=frame["time"].dt.day_name(),
        shift=np.where(frame["time"].dt.hour < 12, "early", "late"),
        uploaded=frame["time"] + pd.to_timedelta(frame["accuracy"], "s"),
        elsewhere=frame["time"] + pd.Timedelta(hours=2),
    )
    assert list(steps(frame, slot="1h")) == [None]
    assert list(
        steps(frame[["place", "accuracy", "provider", "quelle", "minute", "duration"]])
    ) == [None]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("seen,place / 2024-03-02 10:00,b / 2024-03-01 10:00,a", {}),
        ("Datum,place / 22.03.2024,b / 21.03.2024,a", {}),
        ("epoch,place / 1711053001000,b / 1711053000000,a", {}),
        ("1711053001,b,x / 1711053000,a,x", {"context_column": 2}),
    ],
)
def test_times_under_any_name_are_used(write, text, options):
    assert steps(write(text), **options) == {None: "a b"}


def test_a_date_that_describes_a_user_is_no_time(write):
    text = "user,joined,place / u,2024-03-02,a / u,2024-03-02,b / v,2024-01-01,a / v,2024-01-01,a"
    assert steps(write(text), user_column=1) == {"u": "a b", "v": "a a"}
    assert "no time" in steps.report[1]


@pytest.mark.parametrize(
    ("text", "flag"),
    [
        ("step,place / 2,b / 1,a", "--time-column 'step'"),
        ("nr,place / 5,a / 4,b / 3,a / 2,c / 1,a", "--time-column 'nr'"),
        ("wann,place / 45352.5,b / 45352.25,a", "--time-column 'wann'"),
        ("quand,place / 2 mars 2024 10:00,b / 1 mars 2024 10:00,a", "--time-column 'quand'"),
        ("due,place / 2024-03-02,b / 2024-03-01,a / 2024-03-09,c", "--time-column 'due'"),
        ("day,time,place / 1,9,a / 2,8,b", "--date-column 'day'"),
        ("date,at,place / 2024-03-01,10:00,b / 2024-03-01,09:00,a", "--time-column 'at'"),
        ("time,until,place / 2024-03-01 09:00,2024-03-01 09:30,b / 2024-03-01 10:00,,a", "--end-"),
    ],
)
def test_times_that_are_in_doubt_stop_the_run(write, text, flag):
    with pytest.raises(InputError, match=flag):
        steps(write(text), slot="1h")
    assert steps(write(text), time_column="none")


def test_lines_that_were_not_split_are_warned_of(write):
    with pytest.warns(PrivgameWarning, match="No context occurs twice"):
        steps(write(" / ".join(f"{row}~home" for row in range(12))), context_column=1)


def test_a_likely_name_is_not_taken_for_cells_that_do_not_fit(write):
    assert steps(write("case id,tracked_at,place / 1,gps,b / 2,wifi,a")) == {None: "b a"}


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("place,time,on / b,01:00,2024-03-02 / a,23:00,2024-03-01", {}),
        ("day,hour,place / 2024-03-01,10,b / 2024-03-01,9,a", {}),
        ("date,hour,minute,place / 2024-03-01,9,30,b / 2024-03-01,9,5,a", {}),
        ("date,hour,place / 2024-03-01,10:00,b / 2024-03-01,09:00,a", {}),
        ("date,at,place / 2024-03-01,10:00,b / 2024-03-01,09:00,a", {"time_column": "at"}),
        (
            "x,time,y,place / 1/1/1990,01:00,14/3/24,b / 2/1/1990,23:00,13/3/24,a",
            {"date_column": 3},
        ),
        ("date,hour,place / 2024-03-01,10.0,b / 2024-03-01,9.0,a / 2024-03-01,,c", {}),
        ("day,time,place / 2024-03-02,8,b / 2024-03-01,9,a", {}),
        ("day,time,place / 2024-03-01,30,a / 2024-03-01,31,b", {}),
        ("day,time,place / 10,08:00,b / 9,23:00,a", {"date_column": "day"}),
        ("date,time,place / 2024-03-01,1005,b / 2024-03-01,930,a", {}),
        ("2024-03-01,10:00,b, / 2024-03-01,09:00,a,", {}),
        ('"time" "place" / "1" 2024-03-01 10:00:00 "b" / "2" 2024-03-01 09:00:00 "a"', {}),
        ("time\tplace / 1\t9\tb / 2\t8\ta", {}),
        ("  time place / 0    9     b / 1    8     a", {}),
        (",place / 2024-03-01 10:00,b / 2024-03-01 09:00,a", {}),
        ("time place / 2024-03-01 10:00:00 b / 2024-03-01 09:00:00 a", {}),
        ('"time" "place" / 2 "b" / 1 "a"', {}),
        ("  time   place /      2   b /      1   a", {}),
        ("2024-03-01 10:00 b / 2024-03-01 09:00 a", {}),
        ("2 b / 1 a", {"time_column": 1, "context_column": 2}),
    ],
)
def test_times_in_other_places(write, text, options):
    assert steps(write(text), **options) == {None: "a b"}


def test_spaces_within_labels_separate_nothing(write):
    assert steps(write("place name / coffee shop / bus stop")) == {None: "coffee shop bus stop"}
    assert steps(write("room 1 / room 2 / room 1")) == {None: "room 1 room 2 room 1"}
    aligned = "start time   place / 2            bus stop / 1            home"
    assert read_traces(write(aligned), report=len)[0].contexts == ("home", "bus stop")


def test_rows_that_share_a_date_are_kept_and_their_limits_told(write):
    text = "date,place / 2024-03-01,a / 2024-03-01,b / 2024-03-01,a / 2024-03-02,c"
    assert steps(write(text)) == {None: "a b a c"}
    assert steps(pd.read_csv(write(text), parse_dates=["date"])) == {None: "a b a c"}
    with pytest.warns(PrivgameWarning, match="no slot"):
        steps(write(text), slot="12h")
    with pytest.warns(PrivgameWarning, match="runs backwards"):
        steps(write(text.replace("03-02", "02-02")))


@pytest.mark.parametrize("levels", [1, 2])
def test_an_unnamed_index_of_times_orders_the_rows(tmp_path, levels):
    times = pd.to_datetime(["2024-03-01 10:00", "2024-03-01 09:00"])
    frame = pd.DataFrame({"place": ["b", "a"]}, index=times if levels == 1 else [[0, 0], times])
    frame.to_parquet(tmp_path / "t.parquet")
    assert steps(tmp_path / "t.parquet") == steps(frame) == {None: "a b"}


def test_error_cells_are_empty_in_a_workbook_and_in_its_csv(tmp_path, write):
    rows = [["user", "place"], *(["u", each] for each in ("a", "#N/A", "b", "#REF!", "a"))]
    rows.append(["#DIV/0!", "c"])
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    for path in (tmp_path / "t.xlsx", write(" / ".join(map(",".join, rows)))):
        assert steps(path) == {"u": "a | b | a"}
        assert "2 spreadsheet errors among the contexts" in steps.report[2]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("through", ["file", "gzip", "pipe"])
def test_a_first_accent_may_come_late(tmp_path, encoding, through):
    content = ("place\n" + "at home in the city\n" * 120_000 + "café\n").encode(encoding)
    path = tmp_path / "t"
    if through == "pipe":
        os.mkfifo(path)
        threading.Thread(target=path.write_bytes, args=[content], daemon=True).start()
    else:
        path.write_bytes(gzip.compress(content, 1) if through == "gzip" else content)
    assert read_traces(path, report=len)[0].contexts[1] == "café"


def test_files_may_differ_in_form_and_errors_name_theirs(write, tmp_path):
    write("time,place / 1711053001,b / 1711053000,a", "d/ann.csv")
    write("Location;Timestamp / c;2024-03-01 09:00 / ;2024-03-01 10:00", "d/bo.tsv")
    for name in ("d/README.txt", "d/.hidden.csv", "d/policies.json"):
        write("not a trace", name)
    assert steps(tmp_path / "d") == {"ann": "a b", "bo": "c"}
    assert any("passed over 'README.txt', 'policies.json'" in line for line in steps.report)
    assert steps.report[-1].endswith("bo.tsv, line 3)")
    assert steps(tmp_path / "d", user_column="none") == {None: "c | a b"}
    write("place / a", "d/cy.csv")
    with pytest.raises(InputError, match=r"cy\.csv has no time column"):
        steps(tmp_path / "d")


def test_a_user_column_outranks_the_files_name(write):
    months = [write("user,time,place / u,2,b / v,1,c", "2.csv"), write("user,time,place / u,1,a")]
    assert steps(months) == steps([*map(str, months)]) == {"u": "a b", "v": "c"}


def test_files_of_one_name_are_named_after_their_folders(write, tmp_path, monkeypatch):
    write("place / a", "d/u1/t.csv")
    write("place / b", "d/u2/t.csv")
    assert steps(tmp_path / "d") == steps(tmp_path.glob("d/u*/*")) == {"u1": "a", "u2": "b"}
    monkeypatch.setattr(files, "_MAX_FILES", 3)
    with pytest.raises(InputError, match="limit of 3 files"):
        steps(tmp_path / "d")


@pytest.mark.parametrize(
    "text",
    [
        "u,a,b,a,a / v,b,,a,",
        "u,a,b,a,a / v,b,,a",
        "name,mon,tue,wed,thu / u,a,b,a,a / v,b,,a,",
        "user,1,2,3,4 / u,a,b,a,a / v,b,,a,",
        "id,t10,t11,t8,t9 / u,a,a,a,b / v,a,,b,",
        "h22,h23,h0,h1,id / a,b,a,a,u / b,,a,,v",
        "who,sex,t1,t2,t3,t4 / u,f,a,b,a,a / v,m,b,,a,",
    ],
)
def test_a_row_for_each_person(write, text):
    assert steps(write(text), wide=True) == {"u": "a b a a", "v": "b | a"}


def test_wide_rows_with_no_names_are_numbered_only_if_that_is_clear(write):
    assert steps(write("a,b,a / a,a,b"), wide=True) == {"1": "a b a", "2": "a a b"}
    with pytest.raises(InputError, match="--user-column 1, or --user-column none"):
        steps(write("1,2,2,1 / 2,1,1,2"), wide=True)


def test_a_column_for_each_label(write):
    text = "user,at_home,at_bus_stop / 1,1,0 / 1,0,0 / 1,FALSE,TRUE / 0,1,"
    assert steps(write(text), one_hot=True) == {"1": "home | bus_stop", "0": "home"}
    rows = "a,b / 1,0 / 0,1.00 / 1,#N/A / 0,1 / "
    assert steps(write(rows + "1,0"), one_hot=True) == {None: "a b a b a"}
    with pytest.raises(InputError, match="line 6: '2' is neither"):
        steps(write(rows + "2,0"), one_hot=True)
    with pytest.raises(InputError, match="each of 10,001 contexts"):
        steps(
            write(",".join(f"c{at}" for at in range(10_001)) + " / 1" + ",0" * 10_000), one_hot=True
        )
    assert steps(write("none,walk / 1,0 / 0,1"), one_hot=True) == {None: "none walk"}
    dummies = pd.get_dummies(pd.DataFrame({"place": ["a", "b"], "mood": ["x", "x"]}))
    assert steps(dummies, one_hot=True, context_column="place") == {None: "a b"}
    with pytest.raises(InputError, match=r"row 1 marks .*--context-column"):
        steps(dummies, one_hot=True)


@pytest.mark.parametrize(
    "text",
    [
        ",a,b / a,3,1 / b,5,0",
        ",a,b / a,75,25 / b,100,0",
        "from,a,b,All / a,3,1,4 / b,5,0,5 / All,8,1,9",
        "a,a,3 / a,b,1 / b,a,2",
        "n,to,from / 3,a,a / 1,b,a / 2,a,b",
        '"","Var1","Var2","Freq" / "1","a","a",3 / "2","b","a",5 / "3","a","b",1',
        "from,to,count,prob / a,a,3,0.75 / a,b,1,0.25 / b,a,9,1",
        "from,to / a,a / a,a / a,b / b,a / a,a",
        "        a    b / [1,] 0.75 0.25 / [2,] 1.00 0.00",
        "> print(P) /      a    b / a 0.75 0.25 / b 1.00 0.00",
        "  [,1] [,2] / a 0.75 0.25 / b 1.00 0.00",
        "##      a / ## a 0.75 / ## b 1.00 / ##      b / ## a 0.25 / ## b 0.00",
        "    to / from a b /    a 3 1 /    b 5 0",
        '"a" "b" / "a" 0.75 0.25 / "b" 1 0',
        '"a" "b" / "1" 0.75 0.25 / "2" 1 0',
        "a\tb / a\t0.75\t0.25 / b\t1\t0",
        '"a";"b" / "a";0,75;0,25 / "b";1;0',
        '"","a","b" / "1",0.75,0.25 / "2",1,0',
        "a b / 0.75 0.25 / 1 0",
    ],
)
def test_a_matrix_as_counts_or_as_moves(write, text):
    matrix, contexts, _ = read_matrix(write(text))
    assert (contexts, matrix.toarray().tolist()) == (("a", "b"), [[0.75, 0.25], [1, 0]])


@pytest.mark.parametrize(
    "text",
    [
        "     [,1] [,2] / [1,] 0.75 0.25 / [2,] 1.00 0.00",
        '"V1" "V2" / "1" 0.75 0.25 / "2" 1 0',
        "0.75 0.25 / 1 0",
    ],
)
def test_a_matrix_that_names_nothing_takes_the_given_contexts(write, text):
    matrix, contexts, _ = read_matrix(write(text), ["a", "b"])
    assert (contexts, matrix.toarray().tolist()) == (("a", "b"), [[0.75, 0.25], [1, 0]])


def test_a_matrix_that_r_printed(data):
    matrix, contexts, _ = read_matrix(data / "inputs" / "m-r-printed.txt")
    assert contexts == ("gate", "shop", "cafe", "desk", "lab", "exit")
    assert matrix.toarray()[[1, 4]].tolist() == [[0, 0, 0.95, 0, 0, 0.05], [0.5, 0, 0, 0.5, 0, 0]]


def test_counts_with_no_move_from_a_context_are_refused(write):
    with pytest.raises(InputError, match="no move from 'b'"):
        read_matrix(write("from,to,n / a,a,3 / a,b,1"))
    rows = " / ".join(f"c{each},c{each + 1}" for each in range(10_001))
    with pytest.raises(InputError, match="limit is 10,000"):
        read_matrix(write("from,to / " + rows))


PIECES = [*',,;\t \n\n"#-.0', "1", "", "a", "nan", "1e999", "#N/A", "2024-03-01", "25:00", "²"]


def mutated(text, rng, pieces=PIECES):
    for _ in range(rng.randint(1, 5)):
        start = rng.randrange(len(text) + 1)
        text = text[:start] + rng.choice(pieces) + text[start + rng.choice([0, 1, 3, 20, 500]) :]
    return text


@pytest.mark.parametrize("seed", range(int(os.environ.get("FUZZ_SEEDS", 1))))
def test_only_our_errors_come_out(data, write, seed):
    rng = random.Random(seed)
    samples = sorted(each for each in (data / "inputs").glob("*.*") if each.suffix != ".json")
    flags = [{}, {"wide": True}, {"one_hot": True}, {"slot": "6h"}, {"date_column": 2}]
    for sample in samples * 12:
        path = write(mutated(sample.read_text(), rng))
        with contextlib.suppress(InputError), warnings.catch_warnings(action="error"):
            warnings.simplefilter("ignore", PrivgameWarning)
            if sample.name.startswith("m-"):
                matrix, contexts, _ = read_matrix(path, rng.choice([None, None, [*"abc"]]))
                assert matrix.shape == (len(contexts), len(contexts))
            else:
                assert steps([path, sample][: rng.randint(1, 2)], **rng.choice(flags))
