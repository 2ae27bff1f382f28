"""Which existing files a command may replace: its own, unless `--force` is given."""

import argparse
import re
import zipfile
from pathlib import Path

from refnet._support.files import check_writable

# How each kind of file is recognised: by a pattern in its bytes, or in an archive's list of names.
KINDS = {
    "model": rb"(?m)^header\.npy$(?s:.*)^W0\.npy$|^W0\.npy$(?s:.*)^header\.npy$",
    "predictions": rb'\Arow,"?predicted ',
    "vectors": rb"\Ax,value\b|\Ax\.npy\nvalue\.npy",
    "tensors": rb"(?m)^upstream_.*\.npy$",
    "script": rb"Written by refnet\.check_op",
    "picture": rb"(?<!<footer>)Made by refnet",  # in a footer it marks a report
}
_ENDS = 2**16  # the bytes to look at, at each end of a file


def add_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--force", action="store_true", help="replace files that this command did not write"
    )


def check_output(path: Path, kind: str, *inputs: str | Path, force: bool = False) -> None:
    """Raise, before any long work, if `path` cannot be written or something would be lost."""
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    if path.is_file() or not path.exists():
        check_writable(path.resolve().parent)
    if force or not path.is_file():
        return
    advice = "choose another name, or pass --force"
    for source in inputs:
        if Path(source).exists() and path.samefile(source):
            raise ValueError(f"writing {path} would overwrite the input {source}; {advice}")
    if path.stat().st_size and not re.search(KINDS[kind], _signature(path)):
        raise ValueError(
            f"writing {path} would overwrite a file that holds no {kind} from refnet; {advice}"
        )


def _signature(path: Path) -> bytes:
    try:
        with zipfile.ZipFile(path) as archive:
            return "\n".join(archive.namelist()).encode()
    except zipfile.BadZipFile:
        with path.open("rb") as file:
            start = file.read(_ENDS)
            file.seek(max(path.stat().st_size - _ENDS, len(start)))
            return start + file.read()
