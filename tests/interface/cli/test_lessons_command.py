import os
import sys

import pytest

from privgame.cli.lessons import lessons
from privgame.models.errors import MissingDependencyError

pytest.importorskip("marimo")
nbformat = pytest.importorskip("nbformat")


def test_the_jupyter_notebooks_run_from_top_to_bottom(cli, tmp_path):
    written = cli("lessons", "--jupyter", "--folder", "class/notebooks").stdout.split()
    assert len(written) == 6
    for path in written:
        notebook = nbformat.read(tmp_path / path, as_version=4)
        nbformat.validate(notebook)
        assert notebook.cells[0].cell_type == "markdown"
        names = {}
        for cell in notebook.cells:
            if cell.cell_type == "code":
                exec(cell.source, names)
        assert any(name.startswith("my_") for name in names)


def test_a_students_work_is_kept(cli, tmp_path, monkeypatch):
    started = []
    monkeypatch.setattr(os, "execv", lambda _, command: started.append(command))
    for name in ("2_subsets.py", "2_subsets.ipynb"):
        (tmp_path / name).write_text("my answers")
    lessons(folder=tmp_path)
    assert "Kept" in cli("lessons", 2, "--jupyter", "--folder", ".").stderr
    assert {each.read_text() for each in tmp_path.glob("2_*")} == {"my answers"}
    assert len(list(tmp_path.glob("*.py"))) == 6
    assert "edit" in started[0]
    assert started[0][-1] == str(tmp_path)


def test_bad_requests_are_named(cli, tmp_path):
    assert "from 1 to 6" in cli("lessons", 7, status=2).stderr
    (tmp_path / "lessons").touch()
    assert "Cannot make the folder" in cli("lessons", status=2).stderr


def test_without_marimo_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "marimo", None)
    with pytest.raises(MissingDependencyError, match="teach"):
        lessons()
