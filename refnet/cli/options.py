"""Flags that several commands share."""

import argparse

from refnet.activations import Activation, activation
from refnet.training import BACKENDS


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"must be a whole number of at least 0, not {text!r}")
    return int(text)


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seed", type=_seed, default=0, help="fixes every random choice (default: 0)"
    )


def add_dtype(parser: argparse.ArgumentParser, default: str | None = "float64") -> None:
    parser.add_argument(
        "--dtype",
        choices=("float32", "float64"),
        default=default,
        help="the type to train in" + (f" (default: {default})" if default else ""),
    )


def add_backend(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--backend",
        choices=BACKENDS,
        default="auto",
        help="auto, the default, uses Numba wherever a kernel exists",
    )


def add_workers(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--workers", type=int, metavar="N", help="threads for sweeps (default: one a core)"
    )
    where.add_argument("--scheduler", metavar="ADDRESS", help="run sweeps on this Dask cluster")


def parse_activation(text: str) -> Activation:
    """Read `NAME` or `NAME:PARAMETER=VALUE,...`, such as `b-repu:theta=0.1,q=3`."""
    name, _, settings = text.partition(":")
    params = {}
    for setting in filter(None, settings.split(",")):
        key, _, value = setting.partition("=")
        try:
            params[key.strip()] = float(value)
        except ValueError:
            raise ValueError(
                f"cannot read {setting!r} in {text!r}: write NAME:PARAMETER=NUMBER, "
                "such as b-gelu:theta=0.1"
            ) from None
    return activation(name.strip(), **params)
