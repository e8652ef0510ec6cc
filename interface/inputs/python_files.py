"""Loading `FILE.py:NAME`: a user's solver, formula, stage or game."""

import hashlib
import sys
import types
from functools import lru_cache
from pathlib import Path
from typing import Any

from privgame.models.errors import InputError, nearest
from privgame.solvers.stage.plugins import PlugIn


def resolve(solver: Any) -> Any:
    """Load a solver given as `FILE.py:NAME`, and pass any other through."""
    if not isinstance(solver, str) or not (solver.endswith(".py") or ":" in solver):
        return solver
    return PlugIn(load(solver), solver.rpartition(":")[2])


def load(reference: str) -> Any:
    """The object that `FILE.py:NAME` names."""
    file, colon, name = reference.rpartition(":")
    if reference.endswith(".py") or not colon:
        raise InputError(f"Name the function or object in the file, as in {reference}:NAME.")
    path = Path(file).expanduser()
    try:
        source = path.read_bytes()
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {getattr(error, 'strerror', error)}.") from error
    module = _run(path.resolve(), source)
    if not hasattr(module, name):
        public = [each for each in vars(module) if not each.startswith("_")]
        raise InputError(f"{path} defines no {name!r}.{nearest(name, public)}")
    return getattr(module, name)


@lru_cache(maxsize=32)
def _run(path: Path, source: bytes) -> types.ModuleType:
    """Run a file once for each version of its text. It can import its neighbours."""
    module = types.ModuleType(f"_privgame_plugin_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"Loading {path.name} raised {type(error).__name__}: {error}") from error
    return module
