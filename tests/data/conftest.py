import argparse
from types import SimpleNamespace

import numpy as np
import pytest

from refnet import read_table
from refnet.cli import predict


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


@pytest.fixture
def new_rows(saved):
    """The rows that `refnet predict` hands to a model with these inputs."""

    def new_rows(text, inputs, *flags, columns=(), targets=()):
        parser = argparse.ArgumentParser()
        predict.add_arguments(parser)
        args = parser.parse_args(["model.npz", str(saved(text)), *flags])
        model = SimpleNamespace(inputs=inputs, columns=columns, targets=targets, encoding=None)
        return np.concatenate([rows.x for rows in predict._blocks(args, model)])

    return new_rows
