"""What `compare`, `fit` and `predict` share: the flags of a network, and a check on the output."""

import argparse
from pathlib import Path
from typing import Any

from refnet._support.files import check_writable
from refnet.cli.options import add_backend, add_dtype, add_seed
from refnet.data.table import Table
from refnet.model.designs import HIDDEN
from refnet.model.tuning import BATCH_SIZE, LEARNING_RATES, STEPS


def add_network_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--hidden",
        type=int,
        nargs="+",
        default=HIDDEN,
        metavar="UNITS",
        help=f"the units of each hidden layer (default: {HIDDEN})",
    )
    parser.add_argument(
        "--learning-rates",
        type=float,
        nargs="+",
        default=LEARNING_RATES,
        metavar="RATE",
        help=f"the rates for Adam to try (default: {' '.join(map(str, LEARNING_RATES))})",
    )
    parser.add_argument(
        "--epochs",
        type=int,
        metavar="N",
        help=f"the most epochs to train for (default: as many as take {STEPS:,} steps)",
    )
    parser.add_argument(
        "--batch-size",
        type=int,
        default=BATCH_SIZE,
        metavar="ROWS",
        help=f"the most rows in a step (default: {BATCH_SIZE})",
    )
    add_seed(parser)
    add_dtype(parser)
    add_backend(parser)


def network_settings(args: argparse.Namespace, table: Table) -> dict[str, Any]:
    """The keywords that `refnet.compare` and `refnet.fit` have in common."""
    shared = (
        "task",
        "hidden",
        "learning_rates",
        "epochs",
        "batch_size",
        "seed",
        "dtype",
        "backend",
    )
    return {name: getattr(args, name) for name in shared} | {
        "inputs": table.inputs,
        "target": table.target,
    }


def check_output(path: Path, *sources: str | Path) -> None:
    """Raise, before any long work, unless `path` can be written and is none of `sources`."""
    for source in sources:
        if path.exists() and Path(source).exists() and path.samefile(source):
            raise ValueError(f"--out {path} would overwrite the input {source}")
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    if path.is_file() or not path.exists():
        check_writable(path.resolve().parent)
