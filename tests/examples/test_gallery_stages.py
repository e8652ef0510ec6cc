"""Each stage in the gallery, against an answer obtained another way."""

import inspect
import itertools
import json
import math

import numpy as np
import pytest
from scipy.optimize import linprog

import privgame as pg
from privgame.examples.gallery import hidden_context, location_privacy, paper_stage, two_apps

STAGES = [paper_stage, two_apps, hidden_context, location_privacy]


def optimum(stage):
    result = pg.solve_stage(stage)
    assert result.status == "optimal"
    return result.value


@pytest.mark.parametrize("module", STAGES)
def test_every_parameter_has_a_default_and_the_answer_is_proved(module):
    parameters = inspect.signature(module.build).parameters.values()
    assert all(each.default is not each.empty for each in parameters)
    proof = pg.prove(pg.solve_stage(module.build()))
    assert (proof.passed, list(proof.not_proved)) == (True, [])


@pytest.mark.parametrize("numbers", [(2, 0.9, 10, 0.7), (1, 1.8, 10, 0.7), (1.5, 0.4, 25, 0.5)])
def test_the_papers_stage_equals_the_closed_form(numbers):
    known = pg.solve_stage(pg.Stage(paper_stage.WEIGHTS, *numbers), "closed-form").value
    assert optimum(paper_stage.build(*numbers)) == pytest.approx(known, abs=1e-7)


@pytest.mark.parametrize(("power", "price", "share"), [(2, 0.9, 0.6), (3, 0.5, 0.3), (1, 1.5, 0.5)])
def test_two_apps_equal_scip_with_the_attacks_listed(power, price, share):
    """At a whole power, every vertex of the adversary's set is a set of sensors."""
    scip = pytest.importorskip("pyscipopt")
    model = scip.Model()
    gps, wifi, bluetooth, leak, first, second = (model.addVar(ub=1) for _ in range(6))
    model.addCons(first <= 1 / (1 + scip.exp(6 - 8 * gps - 2 * wifi)))
    model.addCons(second <= 1 / (1 + scip.exp(6 - 6 * wifi - 6 * bluetooth)))
    for a, b, c in itertools.product((0, 1), repeat=3):
        if a + b + c <= power and b + c <= 1:
            model.addCons(leak >= 0.5 * a * gps + 0.3 * b * wifi + 0.2 * c * bluetooth)
    model.setObjective(share * first + (1 - share) * second - price * leak, "maximize")
    model.hideOutput()
    model.setParam("limits/absgap", 1e-6)
    model.optimize()
    assert optimum(two_apps.build(power, price, share)) == pytest.approx(
        model.getObjVal(), abs=3e-6
    )


@pytest.mark.parametrize("case", [0, 1])
def test_the_hidden_context_has_its_known_values(data, case):
    given = json.loads((data / "variations.json").read_text())["hidden_context"][case]
    known = given.pop("maximin")
    assert optimum(hidden_context.build(**given)) == pytest.approx(known, abs=2e-6)


PRIOR = np.array([0.35, 0.1, 0.05, 0.15, 0.1, 0.25])
DISTANCES = np.array([[math.dist(divmod(p, 3), divmod(q, 3)) for q in range(6)] for p in range(6)])


@pytest.mark.parametrize("budget", [0, 0.2, 0.5, 3])
def test_location_privacy_equals_the_linear_program_of_its_paper(budget):
    """The variables are f, and for each report the error of the adversary's best guess."""
    weighted, eye = PRIOR[:, None] * DISTANCES, np.eye(6)
    guesses = [[*-np.outer(weighted[:, g], eye[r]).ravel(), *eye[r]] for r, g in np.ndindex(6, 6)]
    found = linprog(
        [0] * 36 + [-1] * 6,
        [*guesses, [*weighted.ravel(), *[0] * 6]],
        [0] * 36 + [budget],
        np.hstack([np.kron(eye, np.ones(6)), 0 * eye]),
        np.ones(6),
    )
    assert optimum(location_privacy.build(budget)) == pytest.approx(-found.fun, abs=1e-7)


@pytest.mark.parametrize("budget", [0.2, 0.5, 0.8, 3])
def test_location_privacy_equals_qif(budget):
    qif = pytest.importorskip("qif")

    def distance(p, q):
        return DISTANCES[p, q]

    channel = qif.mechanism.l_risk.max_risk_given_max_loss(PRIOR, 6, 6, budget, distance, distance)
    error = (DISTANCES.T @ (PRIOR[:, None] * channel)).min(axis=0).sum()
    assert optimum(location_privacy.build(budget)) == pytest.approx(error, abs=1e-6)


def test_example_copies_every_file_of_the_gallery(cli, root, tmp_path):
    names = sorted(each.name for each in (root / "examples" / "gallery").glob("*.py"))
    listed = cli("example").stdout
    assert all(name in listed for name in names)
    cli("example", "gallery")
    assert sorted(each.name for each in (tmp_path / "gallery").iterdir()) == names
    assert cli("example", "two-apps").stdout.split() == ["two_apps.py"]
