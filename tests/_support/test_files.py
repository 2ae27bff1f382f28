import pytest

from refnet._support.files import write_atomically


def test_a_failed_write_leaves_the_old_file_and_no_other(tmp_path):
    path = tmp_path / "kept"
    path.write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt), write_atomically(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [p.read_bytes() for p in tmp_path.iterdir()] == [b"old"]


def test_a_link_is_written_through(tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "real")
    with write_atomically(tmp_path / "link") as file:
        file.write(b"new")
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").read_bytes() == b"new"


@pytest.mark.parametrize(("name", "cause"), [(".", "is a folder"), ("no/file", "does not exist")])
def test_an_impossible_path_names_its_cause(tmp_path, name, cause):
    with pytest.raises(ValueError, match=cause), write_atomically(tmp_path / name):
        pass


@pytest.mark.parametrize("mode", [0o600, 0o664, 0o444])
def test_a_replaced_file_keeps_its_permissions_even_while_it_is_written(tmp_path, mode):
    (path := tmp_path / "model.npz").touch()
    path.chmod(mode)
    with write_atomically(path) as file:
        file.write(b"new")
        assert {p.stat().st_mode & 0o777 for p in tmp_path.iterdir()} == {mode}
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", mode)
