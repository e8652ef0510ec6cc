import json
import re
import tomllib
from pathlib import Path

import processes
import pytest
from hypothesis import HealthCheck, settings

import privgame as pg

settings.register_profile(
    "quick",
    max_examples=25,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("quick")

ROOT = Path(__file__).resolve().parents[1]
FENCE = re.compile(r'^```(\w+)(?: title="([^"]+)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session")
def data():
    """Small files with known answers, and a saved file of each format version."""
    return ROOT / "tests" / "data"


@pytest.fixture(scope="session")
def real_data():
    """Recordings of real people, which have no open licence and so are not in the repository."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real traces are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def four_places(data):
    scenario = tomllib.loads((data / "four-places.toml").read_text())
    chain = pg.Chain(scenario["chain"]["transitions"], scenario["chain"]["contexts"])
    return pg.Game(chain, scenario["sensitive"], scenario["sensors"], scenario["power"])


@pytest.fixture(scope="session")
def varied(four_places, data):
    """The four places with settings beyond the paper, and that game's reference answers."""
    case = json.loads((data / "variations.json").read_text())["four_places"]
    settings = {name: value for name, value in case.items() if not name.startswith(("value", "om"))}
    return four_places.replace(**settings), case


@pytest.fixture
def cli(tmp_path):
    """Run the installed command in a scratch folder, and check its exit status."""

    def run(*arguments, status=0, stdin=None, **options):
        done = processes.privgame([*map(str, arguments)], tmp_path, stdin, **options)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == status, done.stdout + done.stderr
        done.json = json.loads(done.stdout) if "--json" in arguments and done.stdout else None
        return done

    return run


@pytest.fixture
def run_examples(tmp_path):
    """Run the blocks of a Markdown page in order, in a scratch folder.

    `python` blocks share a process. In `sh` blocks each `privgame` line must exit 0, or as its
    "# exits N" says. A block with title="NAME" is saved under that name.
    """

    def run(text):
        with processes.interpreter(tmp_path) as python:
            for language, title, body in FENCE.findall(text):
                if title:
                    (tmp_path / title).write_text(body, encoding="utf-8")
                elif language == "python":
                    python(body)
                elif language == "sh":
                    for line in re.findall(r"(?m)^privgame .*", body.replace("\\\n", " ")):
                        status = re.search(r"# exits (\d)$", line)
                        done = processes.shell(line, tmp_path)
                        assert done.returncode == (int(status[1]) if status else 0), done

    return run
