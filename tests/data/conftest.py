import pytest

from refnet import read_table


@pytest.fixture
def saved(tmp_path):
    """Write text, with its line ends as they are, and return the path."""

    def saved(text, encoding="utf-8"):
        path = tmp_path / "table.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return saved


@pytest.fixture
def read(saved):
    return lambda text, target="y", **options: read_table(saved(text), target=target, **options)
