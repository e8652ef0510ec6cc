import highspy
import pytest

import privgame as pg

THREE = {"gps": 0.5, "wifi": 0.3, "bluetooth": 0.2}
STAGES = [
    pg.Stage(THREE, 2, 0.9),
    pg.Stage(THREE, 1.5, 1.1, adversary="offline"),
    pg.Stage(THREE, "unlimited", 1.2),
    pg.Stage([0.5, *[0.05] * 10], 1, 3),
    pg.Stage(THREE, 2, 1.5, steepness=2000),
    pg.Stage(THREE, 1, 1, threshold=0),
    pg.Stage(THREE, 1, 0.4, threshold=1),
    pg.Stage(THREE, 1, 1.8, levels=[0, 0.5, 1], max_leak=0.4, at_least=[0, 0.5, 0]),
    pg.Stage({"a b": 1, "a_b": 2, "\\ end\n: <= 1e3": 3, "位置": 1, "速度": 0}, 2, 0.9),
]


def in_bare_highs(path):
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    assert highs.readModel(str(path)) == highspy.HighsStatus.kOk
    highs.run()
    return highs.getObjectiveValue(), dict(
        zip(highs.getLp().col_names_, highs.getSolution().col_value, strict=True)
    )


@pytest.mark.parametrize("stage", STAGES)
@pytest.mark.parametrize(("suffix", "form"), [("lp", "dual"), ("mps", "subsets"), ("mps", "dual")])
def test_an_exported_file_solves_to_the_same_value(tmp_path, stage, suffix, form):
    pg.export(stage, tmp_path / f"game.{suffix}", form)
    assert in_bare_highs(tmp_path / f"game.{suffix}")[0] == pytest.approx(
        pg.solve_stage(stage).value, abs=1e-4
    )


@pytest.mark.parametrize("form", ["dual", "subsets"])
@pytest.mark.parametrize("stage", [STAGES[0], STAGES[-1]])
def test_an_nl_file_is_exact(tmp_path, form, stage):
    scip = pytest.importorskip("pyscipopt").Model()
    pg.export(stage, tmp_path / "game.nl", form)
    scip.hideOutput()
    scip.readProblem(str(tmp_path / "game.nl"))
    scip.setParam("limits/absgap", 1e-6)
    scip.optimize()
    assert scip.getObjVal() == pytest.approx(pg.solve_stage(stage).value, abs=3e-6)


def test_the_command_writes_readable_names(cli, tmp_path):
    cli(
        "export",
        "limited",
        "--weights",
        "gps=.5,wifi=.3,bluetooth=.2",
        "--price",
        0.3,
        "-o",
        "game.lp",
    )
    assert in_bare_highs(tmp_path / "game.lp")[1]["released_gps"] == pytest.approx(1)
    assert ".lp, .mps or .nl" in cli("export", "offline", "-o", "game.txt", status=2).stderr
    assert (
        "no single program"
        in cli("export", "limited", "--mixed", "-o", "mixed.lp", status=2).stderr
    )
    assert [each.name for each in tmp_path.iterdir()] == ["game.lp"]
