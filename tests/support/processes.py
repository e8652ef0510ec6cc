"""New processes for the tests, forked from one that has the package and its libraries loaded.

Importing those is most of a short command's time. A run that needs a pipe, a shell or its own
environment starts in the ordinary way, as do the tests of installing and of start-up.
"""

import multiprocessing
import os
import re
import runpy
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

COMMAND = Path(sys.executable).with_name("privgame")
LIBRARIES = (
    "cvxpy matplotlib.backends.backend_agg networkx pyomo.environ scipy.optimize scipy.stats"
)
OURS = (
    "api.cohorts api.declaring api.exporting api.observing api.proving api.verifying cli "
    "inputs.scenarios inputs.traces middleware.streams plots reports.closed_forms reports.explain "
    "saved.policies"
)
WARM = multiprocessing.get_context("forkserver")
WARM.set_forkserver_preload([*LIBRARIES.split(), *(f"privgame.{each}" for each in OURS.split())])
USUAL_PATH = os.environ.get("PYTHONPATH")
PAGE = {"__name__": "page"}


def privgame(arguments, folder, stdin=None, **options):
    """Run the installed command's script, and capture its output."""
    if stdin is not None or options or os.environ.get("PYTHONPATH") != USUAL_PATH:
        options |= {"input": stdin, "capture_output": True, "encoding": "utf-8"}
        return subprocess.run([COMMAND, *arguments], cwd=folder, **options)
    with tempfile.TemporaryDirectory() as scratch:
        outputs = [Path(scratch, name) for name in ("stdout", "stderr")]
        process = WARM.Process(target=_command, args=(arguments, folder, outputs, {**os.environ}))
        process.start()
        process.join()
        texts = (each.read_text(encoding="utf-8") for each in outputs)
        return subprocess.CompletedProcess(arguments, process.exitcode, *texts)


def shell(line, folder):
    if not re.search(r"[|<>*$&]", line):
        return privgame(shlex.split(line, comments=True)[1:], folder)
    path = {"PATH": os.pathsep.join([str(COMMAND.parent), os.environ["PATH"]])}
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "env": os.environ | path}
    return subprocess.run(line, shell=True, cwd=folder, **options)


@contextmanager
def interpreter(folder):
    """Yield a function that runs code in one new process, whose names last."""
    with ProcessPoolExecutor(1, WARM, _enter, [folder]) as pool:
        yield lambda code: pool.submit(_execute, code).result()


def _enter(folder):
    os.chdir(folder)
    sys.path.insert(0, "")


def _execute(code):
    exec(compile(code, "<block>", "exec"), PAGE)


def _command(arguments, folder, outputs, variables):
    os.chdir(folder)
    os.environ.update(variables)
    for descriptor, path in enumerate([os.devnull, *outputs]):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND), descriptor)
    sys.argv = [str(COMMAND), *arguments]
    runpy.run_path(str(COMMAND), run_name="__main__")
