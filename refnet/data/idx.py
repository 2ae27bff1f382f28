"""IDX, the file format of MNIST.

A file holds two zero bytes, a byte for the element type, a byte for the number of dimensions, a
32-bit length for each dimension, and then the elements in row-major order. All is big-endian.
"""

import gzip
import io
import math
import os
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from refnet._support.arrays import Array

ELEMENT_TYPES = {0x08: ">u1", 0x09: ">i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
GZIP_MAGIC = b"\x1f\x8b"
BLOCK_BYTES = 1 << 20


def read_idx(path: str | os.PathLike[str]) -> Array:
    """Read an IDX file, gzipped or not, into a writable array in native byte order."""
    with open_decompressed(path) as file:
        magic = file.read(4)
        if len(magic) < 4 or magic[:2] != b"\0\0":
            found = f"starts with the bytes {magic.hex(' ')}" if magic else "is empty"
            raise ValueError(f"{path} is not an IDX file: it {found}")
        _, _, type_code, dimensions = magic
        if type_code not in ELEMENT_TYPES:
            raise ValueError(f"{path} has the unknown IDX element type 0x{type_code:02x}")
        dtype = np.dtype(ELEMENT_TYPES[type_code])

        lengths = file.read(4 * dimensions)
        if len(lengths) < 4 * dimensions:
            raise ValueError(f"{path} is truncated: it ends inside its header")
        shape = struct.unpack(f">{dimensions}I", lengths)
        claimed = math.prod(shape) * dtype.itemsize

        # Block by block, so that a false header cannot make us allocate what it claims.
        data = bytearray()
        while len(data) <= claimed and (block := file.read(BLOCK_BYTES)):
            data += block

    claim = f"its header claims shape {shape}, or {claimed:,} bytes of data"
    if len(data) < claimed:
        raise ValueError(f"{path} is truncated: {claim}, but it holds {len(data):,}")
    if len(data) > claimed:
        raise ValueError(f"{path} is too long: {claim}, but it holds more")
    return np.frombuffer(data, dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)


@contextmanager
def open_decompressed(path: str | os.PathLike[str]) -> Iterator[io.BufferedIOBase]:
    """Open a file, through gzip if its bytes say so: browsers unpack a .gz and keep its name."""
    with open(path, "rb") as file:
        try:
            yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == GZIP_MAGIC else file
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{path} is a truncated or damaged gzip file: {error}") from None
