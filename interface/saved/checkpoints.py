"""Finished work, kept so that an interrupted run can resume: the format `privgame-checkpoint`.

It is JSON Lines: a header, and then a record for each piece of work, under a hash of all that
decides its answer. Unlike our other files it grows in place, so a record that is torn or altered
is passed over and its work is done again.
"""

import hashlib
import json
import os
import zlib
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np

from privgame.inputs.documents import check_format
from privgame.inputs.python_files import imported_files, neighbours, resolve
from privgame.models.context.game import Game
from privgame.models.errors import InputError
from privgame.solvers.stage.registry import BUILT_IN, plug_ins

FORMAT, VERSION = "privgame-checkpoint", 1
_release_of = cache(metadata.version)
_HEADER = json.dumps({"format": FORMAT, "version": VERSION}).encode()
_UNSOUND = (ValueError, RecursionError, KeyError, TypeError)


class Checkpoint:
    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self) -> dict[str, Any]:
        """The data of each sound record, by its key."""
        kept, header = {}, None
        try:
            with suppress(FileNotFoundError), self.path.open("rb") as lines:
                if not (_HEADER + b"\n").startswith(first := lines.readline(1 << 16)):
                    with suppress(*_UNSOUND):
                        header = json.loads(first)
                    check_format(header, FORMAT, VERSION, self.path)
                for line in lines:
                    with suppress(*_UNSOUND):
                        record = json.loads(line)
                        if record["crc"] == _crc(record["key"], record["data"]):
                            kept[record["key"]] = record["data"]
        except OSError as error:
            raise InputError(f"Cannot read {self.path}: {error.strerror or error}.") from error
        return kept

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


def fingerprint(*parts: Any) -> str:
    """A hash of plain data, arrays and games, and of this release of privgame."""
    text = json.dumps([_release_of("privgame"), *parts], default=_as_data)
    return hashlib.sha256(text.encode()).hexdigest()


def solving_identity(options: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """Keywords of `solve`, with a plug-in's text and that of the neighbours that it imports."""
    solver, version = options["solver"], ""
    if solver == "auto" or solver in BUILT_IN:
        return sorted({**options, "solver": [solver]}.items())
    if ":" in solver:
        resolve(solver)
        file = Path(solver.rpartition(":")[0]).expanduser().resolve()
        files = {file, *neighbours(file.parent).values()}
    else:
        (offer := plug_ins()[solver]).load()
        version = offer.dist.version if offer.dist else ""
        files = set(imported_files({offer.module.partition(".")[0]}).values())
    texts = (each.read_bytes() for each in sorted(files) if each.is_file())
    hashes = (hashlib.sha256(text).hexdigest() for text in texts)
    return sorted({**options, "solver": [solver, version, *hashes]}.items())


def _open_privately(path: str, flags: int) -> int:
    """A checkpoint holds what its output will, and is for no one else to read."""
    descriptor = os.open(path, flags, 0o600)
    with suppress(OSError):  # One that an earlier run left may be more open.
        os.chmod(path, 0o600)
    return descriptor


def _as_data(part: Any) -> Any:
    if isinstance(part, Game):
        return [part.settings(), part.contexts, part.chain.prior, part.chain.matrix]
    if isinstance(part, np.ndarray):
        return [part.shape, hashlib.sha256(part.tobytes()).hexdigest()]
    return [part.data, part.indices, part.indptr]  # a sparse matrix


def _crc(key: str, data: Any) -> int:
    return zlib.crc32(json.dumps([key, data]).encode())
