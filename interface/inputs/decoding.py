"""From a path to bytes, and from bytes to text."""

import gzip
import io
import os
import stat
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import filterfalse, islice
from pathlib import Path
from typing import IO

from privgame.inputs.paths import PathLike, as_path
from privgame.models.errors import InputError

MEGABYTE = 2**20
MAX_LINE = 16 * MEGABYTE

_GZIP = b"\x1f\x8b"
# Unless it may answer "ascii", chardet often calls such text cp1252, which garbles what follows.
_ENCODINGS = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")


def suffix_of(path: PathLike) -> str:
    """The suffix that names a file's format: `.csv` for `Trace.CSV.gz`."""
    return Path(as_path(path).name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_bytes(path: PathLike) -> Iterator[io.BufferedReader]:
    """A file or a pipe, unzipped if it is gzip. A failure while reading it is an InputError."""
    with explaining(path), open(as_path(path), "rb") as stream:
        yield unzipped(stream)


def unzipped(stream: io.BufferedReader) -> io.BufferedReader:
    is_zipped = stream.peek().startswith(_GZIP)
    return io.BufferedReader(gzip.GzipFile(fileobj=stream)) if is_zipped else stream


def read_bytes(stream: io.BufferedReader, path: PathLike, most: int) -> bytes:
    """The rest of a stream, which is refused as soon as it passes `most` bytes."""
    content = io.BytesIO()
    for block in blocks_of(stream):
        if content.write(block) and content.tell() > most:
            raise InputError(f"{path} is larger than the limit of {most // MEGABYTE:,} MB.")
    return content.getvalue()


def encoding_of(content: bytes) -> str:
    import chardet

    found = chardet.detect(
        content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS, compat_names=False
    )["encoding"]
    return found if found and found != "ascii" else "utf-8"


def excerpt(blocks: Iterator[bytes]) -> bytes:
    """What chardet sees of a long file. Blocks of ASCII read alike in every encoding it may name.

    On a whole file it would take twice the file's size in memory, and a third of the time.
    """
    return b"".join([next(blocks, b""), *islice(filterfalse(bytes.isascii, blocks), 15)])


def read_text(path: PathLike, most: int) -> str:
    with open_bytes(path) as stream:
        content = read_bytes(stream, path, most)
        return io.TextIOWrapper(io.BytesIO(content), encoding_of(content)).read()


def blocks_of(stream: IO[bytes]) -> Iterator[bytes]:
    return iter(lambda: stream.read(MEGABYTE), b"")


def as_text(stream: io.BufferedReader) -> io.TextIOWrapper:
    """Text that is used as it arrives, and so must not stop at a stray byte."""
    if stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
        start = stream.tell()
        encoding = encoding_of(excerpt(islice(blocks_of(stream), 256)))
        stream.seek(start)
    else:
        encoding = encoding_of(stream.peek())
    return io.TextIOWrapper(stream, encoding, errors="replace")


def opening_text(path: PathLike) -> str:
    """Enough of a file to tell what it is. A pipe, which can be read only once, shows nothing."""
    if not os.path.isfile(as_path(path)):
        return ""
    with open_bytes(path) as stream:
        start = stream.read(2**16)
    return start.decode(encoding_of(start), errors="replace")


def read_line(text: io.TextIOWrapper, path: PathLike) -> str:
    """The rest of the current line, which may not be endless."""
    line = text.readline(MAX_LINE)
    if len(line) == MAX_LINE:
        raise InputError(f"{path} has a line longer than the limit of {MAX_LINE // MEGABYTE} MB.")
    return line


@contextmanager
def explaining(path: PathLike) -> Iterator[None]:
    """Turn what can go wrong while a file is read into our own error."""
    try:
        yield
    except BrokenPipeError:  # It comes from whoever reads our output, not from this file.
        raise
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"{path} is a damaged or incomplete gzip file: {error}.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except UnicodeError as error:
        raise InputError(
            f"{path} is not text in one of UTF-8, UTF-16 and Windows-1252. Save it as UTF-8."
        ) from error
    except MemoryError:
        raise InputError(f"{path} is too large for the memory that is free.") from None
