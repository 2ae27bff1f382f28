"""What `compare`, `fit` and `predict` share: the flags of a network, and a check on the output."""

import argparse
from pathlib import Path
from typing import Any

from refnet._support.files import check_writable
from refnet.cli.options import add_backend, add_dtype, add_seed


def add_network_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--hidden",
        type=int,
        nargs="+",
        metavar="UNITS",
        help="the units of each hidden layer (default: more for more rows)",
    )
    add(
        "--learning-rates",
        type=float,
        nargs="+",
        metavar="RATE",
        help="the rates for Adam to try (default: to suit the table)",
    )
    add(
        "--epochs",
        type=int,
        metavar="N",
        help="the most epochs to train for (default: fewer for more rows)",
    )
    add(
        "--batch-size",
        type=int,
        metavar="ROWS",
        help="the most rows in a step (default: more for more rows)",
    )
    add_seed(parser)
    add_dtype(parser, default=None)
    add_backend(parser)


def network_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords for the network that `refnet.compare` and `refnet.fit` have in common."""
    shared = ("hidden", "learning_rates", "epochs", "batch_size", "seed", "dtype", "backend")
    return {name: getattr(args, name) for name in shared}


def check_output(path: Path, *sources: str | Path) -> None:
    """Raise, before any long work, unless `path` can be written and is none of `sources`."""
    for source in sources:
        if path.exists() and Path(source).exists() and path.samefile(source):
            raise ValueError(f"--out {path} would overwrite the input {source}")
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    if path.is_file() or not path.exists():
        check_writable(path.resolve().parent)
