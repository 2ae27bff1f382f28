"""From a file, compressed or not, to its numbered lines. Only a little of it is held at a time."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, TypeAlias

MAX_BYTES = 500_000_000  # of a table that is held whole, once it is uncompressed
LONGEST_LINE = 20_000_000
_CHUNK = 2**18

Line: TypeAlias = tuple[int, str]

_ADVICE = "name its encoding with --encoding (cp1252, utf-16, …); save a spreadsheet as CSV"


def _open_zip(path: Path, mode: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) != 1:
            raise ValueError(f"it holds {len(names)} files; unpack the table from it")
        return archive.open(names[0])


_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _open_zip,
}


def numbered_lines(path: str | os.PathLike[str], encoding: str, whole: bool) -> Iterator[Line]:
    """The lines, numbered as in an editor. If all are to be held `whole`, their size is limited."""
    path, size, count = Path(path).expanduser(), 0, 0
    too_large = f"it is over the limit of {MAX_BYTES // 10**6} MB; use fewer rows"
    if whole and path.stat().st_size > MAX_BYTES:
        raise ValueError(too_large)
    for chunk in _chunks(path, encoding):
        size += len(chunk)
        if whole and size > MAX_BYTES:
            raise ValueError(too_large)
        if "\0" in chunk:
            raise ValueError(f"it holds zero bytes, so it is not {encoding} text; {_ADVICE}")
        try:
            chunk.encode()
        except UnicodeEncodeError as error:  # a byte that could not be decoded
            line = count + chunk.count("\n", 0, error.start) + 1
            raise ValueError(f"line {line} is not {encoding} text; {_ADVICE}") from None
        chunk = unicodedata.normalize("NFC", chunk.replace("\ufeff", ""))  # one spelling for é
        lines = chunk.removesuffix("\n").split("\n")
        if len(lines[-1]) >= LONGEST_LINE:
            raise ValueError(
                f"line {count + len(lines)} is over the limit of {LONGEST_LINE:,} characters"
            )
        yield from enumerate(lines, count + 1)
        count += len(lines)


def _chunks(path: Path, encoding: str) -> Iterator[str]:
    """The text in pieces that end where a line does."""
    try:
        codecs.lookup(encoding)
        binary = _OPENERS.get(path.suffix.lower(), open)(path, "rb")
        with io.TextIOWrapper(binary, encoding, errors="surrogateescape") as file:
            while chunk := file.read(_CHUNK):
                yield chunk if chunk.endswith("\n") else chunk + file.readline(LONGEST_LINE)
    except LookupError:
        raise ValueError(f"unknown --encoding {encoding!r}") from None
    except UnicodeError:
        raise ValueError(f"it is not {encoding} text; {_ADVICE}") from None
    except (
        OSError,
        EOFError,
        RuntimeError,
        zlib.error,
        lzma.LZMAError,
        zipfile.BadZipFile,
    ) as error:
        if getattr(error, "errno", None):  # the system's own, such as a file that is not there
            raise
        raise ValueError(f"it cannot be unpacked as {path.suffix}: {error}") from None
