"""From a path to bytes and text: gzip, byte-order marks, UTF-16 and Windows-1252."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from privgame.inputs.paths import PathLike, as_path
from privgame.models.errors import InputError

MEGABYTE = 2**20
MAX_LINE = 16 * MEGABYTE

_GZIP = b"\x1f\x8b"
_MARKS = (  # UTF-32's mark begins with UTF-16's, so it is tried first.
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_OR_WINDOWS_1252 = "privgame-windows-1252"


def suffix_of(path: PathLike) -> str:
    """The suffix that names a file's format: `.csv` for `Trace.CSV.gz`."""
    return Path(as_path(path).name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_bytes(path: PathLike) -> Iterator[io.BufferedReader]:
    """A file or a pipe, unzipped if it is gzip. A failure while reading it is an InputError."""
    with explaining(path), ExitStack() as stack:
        stream = stack.enter_context(open(as_path(path), "rb"))
        if stream.peek().startswith(_GZIP):
            stream = stack.enter_context(io.BufferedReader(gzip.GzipFile(fileobj=stream)))
        yield stream


def read_bytes(stream: io.BufferedReader, path: PathLike, most: int) -> bytes:
    """The rest of a stream, which is refused as soon as it passes `most` bytes."""
    content = io.BytesIO()
    while block := stream.read(MEGABYTE):
        if content.write(block) and content.tell() > most:
            raise InputError(f"{path} is larger than the limit of {most // MEGABYTE:,} MB.")
    return content.getvalue()


def as_text(stream: io.BufferedReader) -> io.TextIOWrapper:
    """Decode a stream as it is read. Every kind of line end becomes a newline."""
    return io.TextIOWrapper(stream, *_encoding(stream.peek()))


def read_line(text: io.TextIOWrapper, path: PathLike) -> str:
    """The rest of the current line, which may not be endless."""
    line = text.readline(MAX_LINE)
    if len(line) == MAX_LINE:
        raise InputError(f"{path} has a line longer than the limit of {MAX_LINE // MEGABYTE} MB.")
    return line


def decode(content: bytes) -> str:
    return content.decode(*_encoding(content[:64]))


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
        raise InputError(f"{path} is not text that we can decode. Save it as UTF-8.") from error
    except MemoryError:
        raise InputError(f"{path} is too large for the memory that is free.") from None


def _encoding(start: bytes) -> tuple[str, str]:
    """The codec, and its error handler, for text that starts with these bytes."""
    for mark, codec in _MARKS:
        if start.startswith(mark):
            return codec, "strict"
    even, odd = start[0:64:2].count(0), start[1:64:2].count(0)
    if abs(even - odd) > len(start[:64]) // 4:  # Latin letters in UTF-16 have a zero byte each.
        return ("utf-16-be" if even > odd else "utf-16-le"), "strict"
    return "utf-8-sig", _OR_WINDOWS_1252


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    """Read bytes that are not UTF-8 as Windows does; its five unassigned bytes stay distinct."""
    assert isinstance(error, UnicodeDecodeError)
    stray = error.object[error.start : error.end]
    text = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in stray)
    return text, error.end


codecs.register_error(_OR_WINDOWS_1252, _as_windows_1252)
