"""What loads at start-up, and installs outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile

import pytest

import privgame as pg

LAYERS = ["models", "formulations", "solvers", "validation", "interface"]
SHIPPED = [*LAYERS, "examples", "lessons"]
HEAVY = {"cvxpy", "flint", "highspy", "jax", "matplotlib", "pandas", "pyomo", "pyscipopt", "scipy"}


@pytest.mark.parametrize(
    "code",
    [
        "import privgame",
        "from privgame.cli import app; app(['--help'], standalone_mode=False)",
        "import privgame as pg; pg.solve_stage(pg.Stage())",
    ],
)
def test_start_up_loads_nothing_heavy(code):
    script = f"{code}\nimport sys; print(*{{each.split('.')[0] for each in sys.modules}})"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()[-1]
    assert HEAVY & set(loaded.split()) == set()


def test_every_public_name_exists():
    assert all(getattr(pg, name) for name in pg.__all__)


@pytest.fixture(scope="module")
def clone(root, tmp_path_factory):
    """The source as a git repository of its own, so that building leaves the checkout alone."""
    copy = tmp_path_factory.mktemp("clone")
    for folder in SHIPPED:
        shutil.copytree(root / folder, copy / folder, ignore=shutil.ignore_patterns("__*__"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(root / file, copy)
    for words in (["init"], ["add", "."], ["commit", "-m", "Copy"]):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        subprocess.run(["git", *identity, *words], cwd=copy, check=True, capture_output=True)
    return copy


def pip(*words):
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--quiet"]
    subprocess.run([sys.executable, "-m", "pip", *map(str, words), *options], check=True)


def run_from(folder, cwd, *words):
    """Run the package that is installed in `folder`, with the editable install out of reach."""
    libraries = [each for each in sys.path if each.endswith("site-packages")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(folder), *libraries])}
    command = [sys.executable, "-S", "-m", "privgame", *words]
    return subprocess.check_output(command, cwd=cwd, env=environment, text=True)


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_install_holds_the_whole_tree_and_runs_the_main_job(clone, tmp_path, route):
    source = f"git+{clone.as_uri()}"
    if route == "wheel":
        tree = {
            str(file.relative_to(clone)).removeprefix("interface/")
            for folder in SHIPPED
            for file in (clone / folder).rglob("*")
            if file.is_file()
        }
        pip("wheel", clone, "--wheel-dir", tmp_path)
        (source,) = tmp_path.glob("*.whl")
        packed = [each for each in zipfile.ZipFile(source).namelist() if ".dist-info/" not in each]
        assert set(packed) == {f"privgame/{each}" for each in tree}
    pip("install", source, "--target", tmp_path / "site")
    run_from(tmp_path / "site", tmp_path, "example", "trace")
    solved = run_from(
        tmp_path / "site",
        tmp_path,
        "solve",
        "trace.csv",
        "--sensitive",
        "clinic",
        "--solver",
        "pyomo-subsets",
        "--against",
        "closed-form",
    )
    assert "agree within their bounds" in solved


def test_an_installed_plug_in_is_found(cli, tmp_path, monkeypatch):
    cli("example", "plugin")
    pip("install", tmp_path / "plugin", "--target", tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    assert "every-level" in cli("solvers").stdout
    assert cli("conform", "every-level", "--json").json["counts"]["right"] == 5
    result = cli("stage", "--levels", "0,.5,1", "--solver", "every-level", "--json").json
    assert (result["solver"], result["status"]) == ("every-level", "claimed")
