"""What `compare` and `fit` share: the flags of a network."""

import argparse
from typing import Any

from refnet.building import INITS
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
        "--init",
        choices=INITS,
        help="the starting weights (default: lecun up to two hidden layers, shaped beyond)",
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
        help="the largest batch (default: more for more rows)",
    )
    add_seed(parser)
    add_dtype(parser, default=None)
    add_backend(parser)


def network_settings(args: argparse.Namespace) -> dict[str, Any]:
    """The keywords for the network that `refnet.compare` and `refnet.fit` have in common."""
    shared = (
        "hidden",
        "init",
        "learning_rates",
        "epochs",
        "batch_size",
        "seed",
        "dtype",
        "backend",
    )
    return {name: getattr(args, name) for name in shared}
