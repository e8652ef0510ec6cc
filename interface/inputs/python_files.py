"""Loading `FILE.py:NAME`: a user's solver, formula, stage or game."""

import hashlib
import importlib
import importlib.util
import os
import sys
import threading
import types
from collections.abc import Container
from contextlib import suppress
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import Any

import cloudpickle

from privgame.inputs.paths import is_reference
from privgame.models.errors import InputError
from privgame.models.wording import nearest
from privgame.solvers.stage.plugins import PlugIn

Stamps = dict[Path, tuple[int, int, int]]


@dataclass
class _Folder:
    """A folder of users' files, as it was when they ran."""

    stamps: Stamps
    older_modules: frozenset[str]
    """What had been imported before, and so is not ours to forget."""
    was_on_path: bool
    runs: dict[Path, tuple[bytes, types.ModuleType]] = field(default_factory=dict)


# A Dask worker or a notebook outlives many versions of a plug-in, and of the modules beside it.
_folders: dict[Path, _Folder] = {}
_loading = threading.RLock()


def resolve(solver: object) -> object:
    """Load a solver given as `FILE.py:NAME`, and pass any other through."""
    if not (isinstance(solver, str) and is_reference(solver)):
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
    with _loading:
        module = _current(path.resolve(), source)
    if not hasattr(module, name):
        public = [each for each in vars(module) if not each.startswith("_")]
        raise InputError(f"{path} defines no {name!r}.{nearest(name, public)}")
    return getattr(module, name)


def imported_files(packages: Container[str]) -> dict[str, Path]:
    """The modules that have been imported from these top-level ones, with their files."""
    found = {}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in packages:
            held = getattr(module, "__dict__", {})
            if file := held.get("__file__") or next(iter(held.get("__path__", ())), None):
                found[name] = Path(file)
    return found


def neighbours(folder: Path) -> dict[str, Path]:
    """Those that have been imported from a folder."""
    names = {file.relative_to(folder).parts[0].removesuffix(".py") for file in _stamps(folder)}
    files = imported_files(names - {"privgame", "__main__"})
    return {name: file for name, file in files.items() if file.absolute().is_relative_to(folder)}


def _current(path: Path, source: bytes) -> types.ModuleType:
    """Run a file once for each version of its text, and of its neighbours'."""
    folder, stamps = path.parent, _stamps(path.parent)
    for other, known in list(_folders.items()):
        if other == folder:
            is_stale = any(stamps.get(file) != stamp for file, stamp in known.stamps.items())
        else:  # Two plug-ins may each have a `helpers.py`.
            theirs = (file.relative_to(other) for file in known.stamps if file not in known.runs)
            is_stale = any(folder / name in stamps for name in theirs)
        if is_stale:
            _forget(other, stamps if other == folder else known.stamps)
    if folder not in _folders:
        importlib.invalidate_caches()
        _folders[folder] = _Folder(stamps, frozenset(sys.modules), str(folder) in sys.path)
    known = _folders[folder]
    known.stamps = stamps
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    if path not in known.runs or known.runs[path][0] != source:
        known.runs[path] = source, _run(path, source)
    return known.runs[path][1]


def _forget(folder: Path, stamps: Stamps) -> None:
    known = _folders.pop(folder)
    for name in neighbours(folder).keys() - known.older_modules:
        del sys.modules[name]
    # Python tells a stale compiled file only by its source's size and second.
    for file in (each for each, stamp in known.stamps.items() if stamps.get(each) != stamp):
        with suppress(OSError):
            Path(importlib.util.cache_from_source(str(file))).unlink()
    if not known.was_on_path and str(folder) in sys.path:
        sys.path.remove(str(folder))


def _stamps(folder: Path, depth: int = 0) -> Stamps:
    """The Python files in a folder, and in the packages within it."""
    stamps, names = {}, list[str]()
    with suppress(OSError):
        names = os.listdir(folder)
    for file in (folder / name for name in names if name.endswith(".py")):
        with suppress(OSError):
            stamps[file] = attrgetter("st_mtime_ns", "st_ctime_ns", "st_size")(file.stat())
    for name in names if stamps and depth < 8 else ():
        if name.isidentifier() and name != "__pycache__":
            stamps |= _stamps(folder / name, depth + 1)
    return stamps


def _run(path: Path, source: bytes) -> types.ModuleType:
    module = types.ModuleType(f"_privgame_plugin_{hashlib.sha256(bytes(path)).hexdigest()[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    cloudpickle.register_pickle_by_value(module)  # Another process cannot import it by that name.
    try:
        exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"Loading {path.name} raised {type(error).__name__}: {error}") from error
    return module
