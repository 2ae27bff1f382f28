import gzip
import struct

import numpy as np
import pytest

from refnet.data.idx import read_idx

FOUR_BYTES = bytes.fromhex("00000801 00000004 01020304")


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "file").write_bytes(content)
        return read_idx(tmp_path / "file")

    return read


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("code", "letter", "values"),
    [
        (0x08, "B", [0, 1, 2, 3, 128, 255]),
        (0x09, "b", [0, 1, 2, 3, -128, 127]),
        (0x0B, "h", [0, 1, 2, 258, -300, 32767]),
        (0x0C, "i", [0, 1, 2, 258, -70000, 2**31 - 1]),
        (0x0D, "f", [0, 1, 2, 0.5, -1.25, 2.0**100]),
        (0x0E, "d", [0, 1, 2, 0.1, -1.25, 1e300]),
    ],
)
def test_every_element_type(read, pack, code, letter, values):
    array = read(pack(struct.pack(f">4B2I6{letter}", 0, 0, code, 2, 2, 3, *values)))
    assert array.tolist() == [values[:3], values[3:]]
    assert array.dtype == np.dtype(letter)
    assert array.flags.writeable


def test_wide_labels_are_big_endian(read):
    assert read(bytes.fromhex("00000c02000000010000000100000005")).tolist() == [[5]]


def test_gzip_is_known_by_its_bytes_not_its_name(read):
    packed = "1f8b080800000000020361006360e06066606060846176009804e6d911000000"
    assert read(bytes.fromhex(packed)).tolist() == [[[7]]]


def test_scalars_and_empty_arrays(read):
    assert read(bytes.fromhex("00000800 09")).tolist() == 9
    assert read(bytes.fromhex("00000e02 00000000 00000003")).shape == (0, 3)


@pytest.mark.parametrize("content", [FOUR_BYTES, gzip.compress(FOUR_BYTES)], ids=["raw", "gzip"])
def test_a_file_cut_anywhere_is_refused(read, content):
    for length in range(len(content)):
        with pytest.raises(ValueError, match=r"truncated|not an IDX file"):
            read(content[:length])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"<html>Not found</html>", "not an IDX file"),
        (bytes.fromhex("00000a01 00000001 00"), "element type 0x0a"),
        (bytes.fromhex("00000e03 ffffffff ffffffff ffffffff 00"), "header claims .* it holds 1$"),
        (FOUR_BYTES + b"\0", "too long"),
    ],
)
def test_a_false_header_is_refused(read, pack, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(pack(content))


def test_a_flipped_bit_fails_the_gzip_checksum(read):
    packed = bytearray(gzip.compress(FOUR_BYTES, compresslevel=0))
    packed[-9] ^= 1
    with pytest.raises(ValueError, match="damaged gzip"):
        read(packed)
