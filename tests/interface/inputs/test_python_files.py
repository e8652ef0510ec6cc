"""A process that lives on, as a Dask worker or a notebook does, runs the files as they are now."""

import os
import sys

import pytest

import privgame as pg


def level(file):
    """What the file's rule releases."""
    return pg.solve_stage(pg.Stage([1]), f"{file}:rule").release.item()


@pytest.fixture(autouse=True)
def own_imports(monkeypatch):
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    yield
    for name in [each for each in sys.modules if each.startswith("beside")]:
        del sys.modules[name]


def write(path, text):
    """Every version has one time and one size, which is all that Python's own cache compares."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".new").write_text(text)
    os.utime(path.with_suffix(".new"), (1e9, 1e9))
    path.with_suffix(".new").replace(path)


@pytest.mark.parametrize("module", ["beside", "beside_package.inner"])
@pytest.mark.parametrize(
    "body",
    ["from {} import N\ndef rule(_): return [N]", "def rule(_):\n from {} import N\n return [N]"],
    ids=["at the top", "when called"],
)
def test_a_changed_neighbour_is_imported_again(tmp_path, module, body):
    write(tmp_path / "mine.py", body.format(module))
    for version in (0.1, 0.2, 0.3):
        write(tmp_path / f"{module.replace('.', '/')}.py", f"N = {version}")
        assert level(tmp_path / "mine.py") == version


def test_an_unchanged_file_runs_once(tmp_path):
    write(tmp_path / "mine.py", "import random\nN = random.random()\nrule = lambda _: [N]")
    assert level(tmp_path / "mine.py") == level(tmp_path / "mine.py")


def test_two_folders_keep_their_own_neighbours(tmp_path):
    for name in "01":
        write(tmp_path / name / "mine.py", "from beside import N\nrule = lambda _: [N]")
        write(tmp_path / name / "beside.py", f"N = {name}")
    assert [level(tmp_path / name / "mine.py") for name in "010"] == [0, 1, 0]
