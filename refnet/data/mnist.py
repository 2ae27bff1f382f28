"""MNIST (LeCun, Cortes and Burges; CC BY-SA 3.0), and other image sets in its format."""

import gzip
import hashlib
import http.client
import os
import re
import urllib.request
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet._support.files import write_atomically
from refnet.data.idx import open_decompressed, read_idx

MIRROR = "https://ossci-datasets.s3.amazonaws.com/mnist/"
TIMEOUT_SECONDS = 30
# MD5 of the decompressed bytes, which stay the same when a mirror recompresses a file.
CHECKSUMS = {
    "train-images-idx3-ubyte": "6bbc9ace898e44ae57da46a324031adb",
    "train-labels-idx1-ubyte": "a25bea736e30d166cdddb491f175f624",
    "t10k-images-idx3-ubyte": "2646ac647ad5339dbf082846283269ea",
    "t10k-labels-idx1-ubyte": "27ae3e4e09519cfbb04c329615203637",
}


class Mnist(NamedTuple):
    """Images of shape (count, height, width) and labels of shape (count,), all uint8."""

    train_images: Array
    train_labels: Array
    test_images: Array
    test_labels: Array


def load_mnist(folder: str | os.PathLike[str] | None = None) -> Mnist:
    """Read the four IDX files in a folder; with none, download MNIST once into the user's cache.

    Any set in the same format serves, such as Fashion-MNIST.
    """
    folder = download_mnist() if folder is None else Path(folder).expanduser()
    if not folder.is_dir():
        raise ValueError(f"{folder} is not a folder; give the one that holds the four MNIST files")
    data = Mnist(*_read_part(folder, "train"), *_read_part(folder, "t10k"))
    if data.train_images.shape[1:] != data.test_images.shape[1:]:
        raise ValueError(
            f"the training images in {folder} have shape {data.train_images.shape[1:]}, "
            f"but the test images {data.test_images.shape[1:]}"
        )
    return data


def _read_part(folder: Path, part: str) -> tuple[Array, Array]:
    images = _read_bytes(_find(folder, part, "images", 3), 3)
    labels = _read_bytes(_find(folder, part, "labels", 1), 1)
    if len(images) != len(labels):
        raise ValueError(f"{folder} has {len(images):,} {part} images but {len(labels):,} labels")
    return images, labels


def _read_bytes(path: Path, dimensions: int) -> Array:
    array = read_idx(path)
    if array.ndim != dimensions or array.dtype != np.uint8 or array.size == 0:
        raise ValueError(
            f"{path} should hold a {dimensions}-D array of unsigned bytes, "
            f"but holds {array.dtype} of shape {array.shape}"
        )
    return array


def _find(folder: Path, part: str, kind: str, dimensions: int) -> Path:
    """Find one file under any of the names that archives and unpackers give it."""
    stem = "train" if part == "train" else "(?:t10k|test)"
    name = re.compile(rf"(?!\.)(.*){stem}[-_.]{kind}[-_.]idx\d[-_.]ubyte(\.gz)?", re.IGNORECASE)
    found = {
        path: match[1]
        for place in (folder, folder / "raw", folder / "MNIST" / "raw")  # as torchvision lays out
        for path in sorted(place.glob("*"))
        if (match := name.fullmatch(path.name)) and path.is_file()
    }
    if not found:
        raise ValueError(f"{folder} has no {part}-{kind}-idx{dimensions}-ubyte, gzipped or not")
    if len(set(found.values())) > 1:
        names = ", ".join(path.name for path in found)
        raise ValueError(f"{folder} holds several sets ({names}); give each its own folder")
    return next(iter(found))


def download_mnist() -> Path:
    """Fetch each file that the user's cache lacks or holds damaged, and return the folder."""
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "refnet" / "mnist"
    folder.mkdir(parents=True, exist_ok=True)
    for name, checksum in CHECKSUMS.items():
        path = folder / f"{name}.gz"
        if not _is_intact(path, checksum):
            with write_atomically(path) as file:
                file.write(_fetch(MIRROR + path.name, checksum))
    return folder


def _is_intact(path: Path, checksum: str) -> bool:
    try:
        with open_decompressed(path) as file:
            return _md5(file.read()) == checksum
    except (FileNotFoundError, ValueError):
        return False


def _fetch(url: str, checksum: str) -> bytes:
    advice = "try again, or give a folder that holds the four files (--mnist DIR)"
    try:
        with urllib.request.urlopen(url, timeout=TIMEOUT_SECONDS) as response:
            packed: bytes = response.read()
        found = _md5(gzip.decompress(packed))
    except (OSError, http.client.HTTPException, EOFError, zlib.error) as error:
        raise OSError(f"could not download {url} ({error}); {advice}") from None
    if found != checksum:
        raise ValueError(f"{url} has the checksum {found}, not {checksum}; {advice}")
    return packed


def _md5(data: bytes) -> str:
    return hashlib.md5(data, usedforsecurity=False).hexdigest()
