"""Off Linux a child process is spawned, and so must be sent the user's own functions."""

import pytest

import privgame as pg
from privgame.solvers import processes

SOURCE = """
import pyomo.environ as pyo, privgame as pg

def build(most):
    model = pyo.ConcreteModel()
    model.x = pyo.Var(bounds=(0, most))
    model.gain = pyo.Objective(expr=2 * model.x, sense=pyo.maximize)
    return pg.declare(model)
"""


@pytest.fixture
def build(tmp_path, monkeypatch):
    monkeypatch.setattr(processes, "_FORK_IF_SAFE", "spawn")
    (tmp_path / "own.py").write_text(SOURCE)
    return f"{tmp_path / 'own.py'}:build"


def test_a_spawned_process_derives_from_a_file(build):
    assert str(pg.derive(build, over={"most": (1, 2)}).value) == "2*most"


def test_a_spawned_process_proves_a_lambda(build):
    found = pg.verify(lambda most: 2 * most, of=build, over={"most": (1, 2)}, games=5)
    assert found.verdict == "proved", found.why
