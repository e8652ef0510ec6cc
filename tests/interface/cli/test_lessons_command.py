import os
import runpy
import socket
import sys
from importlib import resources

import pytest

from privgame import InputError
from privgame.cli.lessons import lessons

pytest.importorskip("marimo")
nbformat = pytest.importorskip("nbformat")

COUNT = sum(each.name[0].isdigit() for each in resources.files("privgame.lessons").iterdir())


@pytest.fixture
def started(monkeypatch):
    """The arguments that marimo would have been started with."""
    arguments = []
    monkeypatch.setattr(runpy, "run_module", lambda *_, **__: arguments.extend(sys.argv))
    monkeypatch.setattr(sys, "argv", [])
    monkeypatch.setattr(os, "environ", os.environ.copy())
    return arguments


def test_the_jupyter_notebooks_run_from_top_to_bottom(cli, tmp_path):
    written = cli("lessons", "--jupyter", "--folder", "class/notebooks").stdout.split()
    assert len(written) == COUNT
    for path in written:
        notebook = nbformat.read(tmp_path / path, as_version=4)
        nbformat.validate(notebook)
        assert notebook.cells[0].cell_type == "markdown"
        names = {}
        for cell in notebook.cells:
            if cell.cell_type == "code":
                exec(cell.source, names)
                if "_tied" in cell.source:  # Jupyter shows only a cell's last expression.
                    assert "Refused" in eval(cell.source.splitlines()[-1], names).text
        assert any(name.startswith("my_") for name in names)


def test_a_students_work_is_kept(cli, tmp_path, started):
    for name in ("2_subsets.py", "2_subsets.ipynb"):
        (tmp_path / name).write_text("my answers")
    lessons(folder=tmp_path)
    assert "Kept" in cli("lessons", 2, "--jupyter", "--folder", ".").stderr
    assert {each.read_text() for each in tmp_path.glob("2_*")} == {"my answers"}
    assert len(list(tmp_path.glob("*.py"))) == COUNT
    assert "edit" in started
    assert started[-1] == str(tmp_path)


def test_a_clones_own_lessons_are_never_opened(cli, tmp_path, monkeypatch, started):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lessons").mkdir()
    for name in ("__init__.py", "_checks.py"):
        (tmp_path / "lessons" / name).touch()
    lessons(1)
    assert started[-1] == str(tmp_path / "my-lessons" / "1_stage_game.py")
    assert "privgame's own lessons" in cli("lessons", "--folder", "lessons", status=2).stderr
    assert len(os.listdir(tmp_path / "lessons")) == 2


def test_jupyter_gets_a_lecturers_edits(cli, tmp_path, started):
    lessons(1, tmp_path)
    copy = tmp_path / "1_stage_game.py"
    text = copy.read_text(encoding="utf-8")
    copy.write_text(text.replace("How much?", "Due on Friday."), encoding="utf-8")
    assert "your copy" in cli("lessons", 1, "--jupyter", "--folder", ".").stderr
    assert "Due on Friday." in copy.with_suffix(".ipynb").read_text(encoding="utf-8")
    os.utime(copy.with_suffix(".ipynb"), (0, 0))
    assert "lacks any later edits" in cli("lessons", 1, "--jupyter", "--folder", ".").stderr


def test_a_busy_port_is_refused_before_an_address_is_printed(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("lessons", "--no-browser", "--port", taken.getsockname()[1], status=2)
    assert "is in use" in done.stderr
    assert "http" not in done.stdout + done.stderr


def test_bad_requests_are_named(cli, tmp_path):
    assert f"from 1 to {COUNT}" in cli("lessons", COUNT + 1, status=2).stderr
    (tmp_path / "lessons").touch()
    assert "Cannot make the folder" in cli("lessons", status=2).stderr


def test_without_marimo_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "marimo", None)
    with pytest.raises(InputError, match="teach"):
        lessons()


@pytest.mark.parametrize(
    ("files", "folder"), [((), "lessons"), (("__init__.py", "_checks.py"), "my-lessons")]
)
def test_from_within_lessons_no_folder_is_nested(tmp_path, monkeypatch, started, files, folder):
    (tmp_path / "lessons").mkdir()
    monkeypatch.chdir(tmp_path / "lessons")
    for name in files:
        (tmp_path / "lessons" / name).touch()
    lessons(1)
    assert started[-1] == str(tmp_path / folder / "1_stage_game.py")
