import gzip
import hashlib
import struct
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pytest

from refnet.data import mnist
from refnet.data.mnist import load_mnist

REAL_CHECKSUMS = dict(mnist.CHECKSUMS)
SHAPES = [(6, 4, 5), (6,), (3, 4, 5), (3,)]
ARRAYS = [np.arange(np.prod(shape), dtype=np.uint8).reshape(shape) for shape in SHAPES]


def idx_bytes(array):
    return struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape) + array.tobytes()


FILES = dict(zip(REAL_CHECKSUMS, map(idx_bytes, ARRAYS), strict=True))


def write_set(folder, rename=str, pack=bytes):
    for name, content in FILES.items():
        path = folder / rename(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(pack(content))


def assert_is_the_set(data):
    for found, expected in zip(data, ARRAYS, strict=True):
        np.testing.assert_array_equal(found, expected, strict=True)


class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        if (body := self.server.files.get(self.path)) is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(body) + self.server.missing_bytes))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def mirror(monkeypatch, tmp_path):
    """A server on loopback stands in for the real mirror in every test here."""
    with HTTPServer(("127.0.0.1", 0), Mirror) as server:
        server.files = {f"/{name}.gz": gzip.compress(content) for name, content in FILES.items()}
        server.requests, server.missing_bytes = [], 0
        checksums = {name: hashlib.md5(content).hexdigest() for name, content in FILES.items()}
        monkeypatch.setattr(mnist, "MIRROR", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setattr(mnist, "CHECKSUMS", checksums)
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("rename", "pack"),
    [
        (str, bytes),
        ("{}.gz".format, gzip.compress),
        ("{}.gz".format, bytes),
        (lambda name: name.replace("-idx", ".idx"), bytes),
        (lambda name: "emnist-digits-" + name.replace("t10k", "test"), bytes),
        ("MNIST/raw/{}".format, bytes),
    ],
)
def test_reads_a_folder_under_the_usual_names(tmp_path, mirror, rename, pack):
    write_set(tmp_path, rename, pack)
    assert_is_the_set(load_mnist(tmp_path))
    assert mirror.requests == []


def test_packed_copies_and_macos_leftovers_are_no_second_set(tmp_path):
    write_set(tmp_path)
    write_set(tmp_path, "{}.gz".format, gzip.compress)
    write_set(tmp_path, "._{}".format, lambda _: b"resource fork")
    assert_is_the_set(load_mnist(tmp_path))


def test_two_sets_in_one_folder_are_refused(tmp_path):
    write_set(tmp_path, "digits-{}".format)
    write_set(tmp_path, "letters-{}".format)
    with pytest.raises(ValueError, match="several sets"):
        load_mnist(tmp_path)


@pytest.mark.parametrize(
    ("name", "array", "cause"),
    [
        ("train-labels-idx1-ubyte", ARRAYS[3], "6 train images but 3 labels"),
        ("train-labels-idx1-ubyte", ARRAYS[0], "1-D array of unsigned bytes"),
        ("t10k-images-idx3-ubyte", ARRAYS[2][:, :2], "but the test images"),
    ],
)
def test_files_that_do_not_belong_together_are_refused(tmp_path, name, array, cause):
    write_set(tmp_path)
    (tmp_path / name).write_bytes(idx_bytes(array))
    with pytest.raises(ValueError, match=cause):
        load_mnist(tmp_path)


def test_a_missing_file_or_folder_is_named_and_not_downloaded(tmp_path, mirror):
    with pytest.raises(ValueError, match="no train-images-idx3-ubyte"):
        load_mnist(tmp_path)
    with pytest.raises(ValueError, match="not a folder"):
        load_mnist(tmp_path / "nowhere")
    assert mirror.requests == []


def test_downloads_once_and_again_only_what_is_damaged(tmp_path, mirror):
    assert_is_the_set(load_mnist())
    assert_is_the_set(load_mnist())
    assert mirror.requests == list(mirror.files)

    cached = tmp_path / "cache/refnet/mnist/t10k-labels-idx1-ubyte.gz"
    cached.write_bytes(cached.read_bytes()[:-5])
    assert_is_the_set(load_mnist())
    assert mirror.requests[4:] == [f"/{cached.name}"]


@pytest.mark.parametrize(
    ("body", "missing_bytes", "cause"),
    [
        (None, 0, "404"),
        (b"<html>Sign in to this network</html>", 0, "Not a gzipped file"),
        (gzip.compress(b"other content"), 0, "checksum"),
        (gzip.compress(FILES["train-images-idx3-ubyte"]), 10, "IncompleteRead"),
    ],
    ids=["absent", "portal", "altered", "cut off"],
)
def test_a_failed_download_leaves_nothing_behind(tmp_path, mirror, body, missing_bytes, cause):
    mirror.files["/train-images-idx3-ubyte.gz"], mirror.missing_bytes = body, missing_bytes
    with pytest.raises((OSError, ValueError), match=f"{cause}.*--mnist"):
        load_mnist()
    assert list((tmp_path / "cache/refnet/mnist").iterdir()) == []


def test_the_real_files_have_our_checksums(real_data):
    data = load_mnist(real_data / "mnist")
    assert [array.shape for array in data[::2]] == [(60000, 28, 28), (10000, 28, 28)]
    assert data.test_labels[:5].tolist() == [7, 2, 1, 0, 4]
    found = [hashlib.md5(idx_bytes(array)).hexdigest() for array in data]
    assert found == list(REAL_CHECKSUMS.values())
