"""The reference is written apart from our solvers, and each checks the other."""

import pytest
import stress_declared

import privgame as pg
from privgame.api.conforming import kit
from privgame.models.context import compiler
from privgame.validation.checks.reference import BY_ACCURACY


def test_it_finds_every_known_answer_that_it_accepts():
    stages = [(e.subject, e.lower.item()) for e in kit() if isinstance(e.subject, pg.Stage)]
    taken = [(s, value) for s, value in stages if BY_ACCURACY.declines(s) is None]
    assert len(taken) > 80
    for stage, value in taken:
        result = BY_ACCURACY.solve(stage)
        assert stage.violation(result.release) is None
        assert (result.value, result.upper_bound) == pytest.approx((value, value), abs=1e-8), stage


@pytest.mark.parametrize("first", [0, 100])
def test_it_agrees_with_highs_on_combinations_of_settings(first):
    for seed in range(first, first + 100):
        stage = stress_declared.built_in(seed).replace(mixed=False, constraints=())
        try:
            theirs = pg.solve_stage(stage, "highs", gap=1e-9)
        except pg.InputError as error:
            assert "hold" in str(error)  # noqa: PT017
            continue
        ours = BY_ACCURACY.solve(stage)
        assert ours.value == pytest.approx(theirs.value, abs=1e-8, rel=1e-9), stage


@pytest.fixture
def faulty_compiler(monkeypatch):
    """The adversary of every compiled program has a fifth more power than the stage says."""
    right = compiler.Compiled._adversary

    def stronger(self):
        return right(compiler.Compiled(self.stage.replace(power=self.stage.power * 1.2)))

    monkeypatch.setattr(compiler.Compiled, "_adversary", stronger)
    # The fault gets past the check of a bound against its own answer.
    monkeypatch.setattr("privgame.solvers.stage.solver.Solver.beaten", lambda *given: given[3])


@pytest.mark.parametrize(
    ("solver", "settings"),
    [
        ("highs", {}),
        ("pyomo-dual", {"attack_costs": [2, 1, 1]}),
        ("highs", {"levels": [[0, 0.5, 1], None, None]}),
        ("highs", {"attack_fees": [0.1, 0, 0.05]}),
        ("highs", {"mixed": True}),
        (lambda stage: pg.solve_stage(stage, "highs").release, {}),
    ],
)
def test_a_fault_in_the_shared_program_is_caught(faulty_compiler, solver, settings):
    # A threshold of its own keeps these programs out of the other tests' caches.
    found = pg.verify(solver, sensors=3, threshold=0.7001, games=300, time_limit=600, **settings)
    assert not found
    assert "raised" not in found.counterexample.reason


def test_verify_says_when_it_has_no_reference_of_its_own():
    half = pg.Constraint("half", lambda model: model.release["sensor1"] <= 0.5)
    with pytest.warns(pg.PrivgameWarning, match="shares its program"):
        assert pg.verify("pyomo-dual", constraints=[half], games=5)
