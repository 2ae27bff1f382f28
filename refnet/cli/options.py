"""Flags that several commands share."""

import argparse
import inspect
import re
from pathlib import Path
from typing import Any

from refnet._support.user_code import load_module
from refnet.activations import Activation, activation, activation_names, bell
from refnet.training import BACKENDS

_OWN_ACTIVATION = re.compile(r"(?P<source>.+\.py|[-\w.]+):(?P<name>[-\w]+)(:(?P<settings>.*))?")
_PROBES = [[-1.5, 0.5, 2.0]]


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
        help="the floating-point type to train in" + (f" (default: {default})" if default else ""),
    )


def add_backend(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--backend",
        choices=BACKENDS,
        default="auto",
        help="numpy runs the plain NumPy loop, and numba the compiled kernels"
        " (default: auto, which uses the kernels wherever they can run)",
    )


def add_workers(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--workers",
        type=int,
        metavar="N",
        help="how many models to train at a time (default: one for each core)",
    )
    where.add_argument("--scheduler", metavar="ADDRESS", help="train on this Dask cluster")


def add_activation(
    parser: argparse._ActionsContainer, name: str = "--activation", note: str = "", **how: Any
) -> None:
    """Add a flag or a positional argument that names activations, for `parse_activation`."""
    meaning = (
        "a name such as mish or b-gelu:theta=0.5, or a class of your own such as mine.py:Serf,"
        f" whose bell is mine.py:b-Serf{note}"
    )
    parser.add_argument(name, metavar="ACTIVATION", help=meaning, **how)


def parse_activation(text: str) -> Activation:
    """Read `NAME`, `FILE.py:CLASS` or `MODULE:CLASS`, and then perhaps `:PARAMETER=NUMBER,...`.

    "b-" before a name or a class asks for its bell: `b-repu:theta=0.1,q=3`, `mine.py:b-Serf`.
    A user's class is not registered, so it never displaces a built-in of the same name.
    """
    own = _OWN_ACTIVATION.fullmatch(text.strip())
    name, _, settings = text.strip().partition(":")
    if own is None or name in activation_names():
        if name.endswith(".py"):
            raise ValueError(f"say which class of {name} is meant, as in {name}:Serf")
        return activation(name.strip(), **_parameters(settings, text))
    source, name = own["source"], own["name"]
    if source.startswith("b-") and not Path(source).exists():  # b-mine.py:Serf
        source, name = source.removeprefix("b-"), f"b-{name}"
    f = _own_activation(source, name.removeprefix("b-"))
    params = _parameters(own["settings"] or "", text)
    return activation(bell(f) if name.startswith("b-") else f, **params)


def _own_activation(source: str, name: str) -> Activation:
    """An instance of the class with this name, or with this `name` attribute."""
    things = vars(load_module(source))
    classes = {
        key: thing
        for key, thing in things.items()
        if inspect.isclass(thing) and issubclass(thing, Activation)
        if not thing.__module__.startswith("refnet.")
    }
    found = things.get(name)
    if not isinstance(found, type | Activation):
        found = next((cls for cls in classes.values() if cls.name == name), found)
    if isinstance(found, Activation):
        return found
    if not (inspect.isclass(found) and issubclass(found, Activation)):
        problem = f"has no {name!r}" if found is None else f"has a {name!r} that is no activation"
        has = ", ".join(classes) or "none"
        raise ValueError(f"{source} {problem}; of subclasses of refnet.Activation it has {has}")
    if inspect.isabstract(found):
        raise ValueError(f"{name} must define {' and '.join(sorted(found.__abstractmethods__))}")
    try:
        f = found()
        f(_PROBES), f.grad(_PROBES)  # a slip in a formula is best met here, before any work
    except Exception as error:
        raise ValueError(f"{source}:{name} fails: {type(error).__name__}: {error}") from None
    return f


def _parameters(settings: str, text: str) -> dict[str, float]:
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
    return params
