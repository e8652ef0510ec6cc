"""Users' text in a terminal, a redirected stream and a CSV file."""

import os

import pytest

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
