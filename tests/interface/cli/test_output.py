"""Users' text in a terminal, a redirected stream and a CSV file."""

import os
import subprocess
import sys

import pytest

import privgame as pg
from privgame.models.wording import inert
from privgame.saved.writing import spreadsheet_text


@pytest.mark.parametrize("mark", "\x1b\x07\r\x9b\u202e\u2066\u2028\ud800", ids=ascii)
def test_a_mark_that_acts_is_spelled_out(mark):
    assert inert(f"a{mark}b") == spreadsheet_text(f"a{mark}b") == ascii(f"a{mark}b")[1:-1]


def test_ordinary_text_is_left_alone():
    text = "café 诊所 שלום 👩\u200d⚕️"
    assert inert(text) == spreadsheet_text(text) == text


def test_redirected_output_keeps_its_symbols_under_a_windows_code_page(cli, tmp_path):
    (tmp_path / "t.csv").write_text("place\n诊所\nb\u202ec\n诊所\n", encoding="utf-8")
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = cli("solve", "t.csv", "--sensitive", "诊所", env=windows)
    assert "诊所" in done.stdout
    assert "b\\u202ec" in done.stdout
    assert "\u202e" not in done.stdout + done.stderr


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_full_disk_is_no_failed_check(flags, unbuffered):
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [sys.executable, "-m", "privgame", "stage", *flags],
            stdout=full,
            stderr=subprocess.PIPE,
            text=True,
            env=os.environ | {"PYTHONUNBUFFERED": unbuffered},
        )
    assert (done.returncode, done.stderr) == (2, "error: Output failed: No space left on device.\n")


def test_a_new_policy_is_private_and_an_older_one_keeps_its_mode(four_places, tmp_path):
    solution, path = pg.solve(four_places), tmp_path / "policy.json"
    pg.save_policy(solution, path)
    assert path.stat().st_mode & 0o777 == 0o600
    path.chmod(0o640)
    pg.save_policy(solution, path)
    assert path.stat().st_mode & 0o777 == 0o640


def test_a_read_only_file_is_not_replaced(four_places, tmp_path):
    (path := tmp_path / "policy.json").write_text("older")
    path.chmod(0o444)
    with pytest.raises(pg.InputError, match="read-only"):
        pg.save_policy(pg.solve(four_places), path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["older"]


@pytest.mark.parametrize("report", ["dir/../x.json", "link/x.json"])
def test_two_spellings_of_one_new_file_are_refused(cli, data, tmp_path, report):
    (tmp_path / "dir").mkdir()
    (tmp_path / "link").symlink_to(tmp_path)
    done = cli("solve", data / "four-places.toml", "-o", "x.json", "--report", report, status=2)
    assert "would overwrite" in done.stderr
    assert not (tmp_path / "x.json").exists()
