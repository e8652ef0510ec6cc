"""Finished work, kept so that an interrupted run can resume: the format `privgame-checkpoint`.

It is JSON Lines: a header, and then a record for each piece of work, under a hash of all that
decides its answer. Unlike our other files it grows in place, so a record that is torn or altered
is passed over and its work is done again.
"""

import hashlib
import json
import os
import sys
import zlib
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from privgame.inputs.documents import check_format
from privgame.inputs.python_files import neighbours, resolve
from privgame.models.context.game import Game
from privgame.models.errors import InputError
from privgame.solvers.stage.registry import BUILT_IN, plug_ins

FORMAT, VERSION = "privgame-checkpoint", 1
_HEADER = json.dumps({"format": FORMAT, "version": VERSION}).encode()


class Checkpoint:
    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> dict[str, Any]:
        """The data of each sound record, by its key."""
        try:
            with self.path.open("rb") as lines:
                header = lines.readline(1 << 16)
                if not (_HEADER + b"\n").startswith(header):
                    check_format(_parsed(header), FORMAT, VERSION, self.path)
                records = map(_parsed, lines)
                return {each["key"]: each["data"] for each in records if _is_sound(each)}
        except FileNotFoundError:
            return {}
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error.strerror or error}.") from error

    def add(self, key: str, data: Any) -> None:
        record = json.dumps({"key": key, "crc": _crc(key, data), "data": data}, allow_nan=False)
        try:
            with open(self.path, "ab", opener=_open_privately) as stream:
                if stream.tell() < len(_HEADER):
                    stream.truncate(0)
                    stream.write(_HEADER)
                # The line break goes first, so that a torn record cannot spoil the next.
                stream.write(b"\n" + record.encode())
        except OSError as error:
            raise InputError(f"Cannot write {self.path}: {error.strerror or error}.") from error

    def remove(self) -> None:
        self.path.unlink(missing_ok=True)


def fingerprint(*parts: Any) -> str:
    """A hash of plain data, arrays and games, and of this release of privgame."""
    text = json.dumps([_release(), *parts], default=_as_data)
    return hashlib.sha256(text.encode()).hexdigest()


def solver_identity(solver: str) -> list[str]:
    """A solver's name and, for a plug-in, the text of its file and of the neighbours it imports."""
    if solver == "auto" or solver in BUILT_IN:
        return [solver]
    if ":" in solver:
        resolve(solver)
        file, version = Path(solver.rpartition(":")[0]).expanduser().resolve(), ""
        files = {file, *neighbours(file.parent).values()}
    else:
        offer = plug_ins()[solver]
        offer.load()
        version = offer.dist.version if offer.dist else ""
        files = set(_loaded_files(offer.module.partition(".")[0]))
    texts = (each.read_bytes() for each in sorted(files) if each.is_file())
    return [solver, version, *(hashlib.sha256(text).hexdigest() for text in texts)]


def _open_privately(path: str, flags: int) -> int:
    """A checkpoint holds what its output will, and is for no one else to read."""
    descriptor = os.open(path, flags, 0o600)
    with suppress(OSError):  # One that an earlier run left may be more open.
        os.chmod(path, 0o600)
    return descriptor


def _loaded_files(package: str) -> list[Path]:
    return [
        Path(file)
        for name, module in list(sys.modules.items())
        if package == name.partition(".")[0]
        and isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str)
    ]


@cache
def _release() -> str:
    return metadata.version("privgame")


def _as_data(part: Any) -> Any:
    if isinstance(part, Game):
        return [part.settings(), part.contexts, part.chain.prior, part.chain.matrix]
    if isinstance(part, np.ndarray):
        return [part.shape, hashlib.sha256(part.tobytes()).hexdigest()]
    return [part.data, part.indices, part.indptr]  # a sparse matrix


def _crc(key: str, data: Any) -> int:
    return zlib.crc32(json.dumps([key, data]).encode())


def _parsed(line: bytes) -> Any:
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def _is_sound(record: Any) -> bool:
    return (
        isinstance(record, dict)
        and record.keys() == {"key", "crc", "data"}
        and isinstance(record["key"], str)
        and record["crc"] == _crc(record["key"], record["data"])
    )
