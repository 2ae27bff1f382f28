"""Networks and fitted models as one .npz file, which holds arrays and JSON but never a pickle."""

import json
import os
import zipfile
import zlib
from collections.abc import Mapping
from tokenize import TokenError
from typing import Any, BinaryIO

import numpy as np

from refnet._support.arrays import Array, whole_number
from refnet._support.files import write_atomically
from refnet._support.version import __version__
from refnet.activations import Activation, Bell, activation, activation_names
from refnet.model import Model
from refnet.model.stored_table import NEW_KEYS, describe_table, read_model
from refnet.nn.network import Network

FORMAT = "refnet model"
FORMAT_VERSION = 2

# What zipfile, NumPy, json and the readers below raise on bytes that are not as they were written.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, TokenError, EOFError, OSError, RuntimeError),
    *(AttributeError, LookupError, TypeError, ValueError, MemoryError),
)


class _CannotRead(ValueError):
    """The file is sound, but needs a newer refnet or an activation that is not registered."""


def save(model: Model | Network, path: str | os.PathLike[str]) -> None:
    """Write a fitted model or a bare network to exactly `path`, atomically."""
    if not isinstance(model, Model | Network):
        raise ValueError(f"save takes a Model or a Network, then a path; got {model!r} first")
    net = model.network if isinstance(model, Model) else model
    net.validate()
    arrays: dict[str, Any] = dict(net.params)
    header: dict[str, Any] = {
        "format": FORMAT,
        "format_version": 1,
        "refnet": __version__,
        "activations": [_describe(f) for f in net.activations],
        "params": list(net.params),
        "frozen": sorted(net.frozen),
        "table": None,
    }
    if isinstance(model, Model):
        header["table"], more = describe_table(model)
        arrays |= more
        header["format_version"] += any(key in header["table"] for key in NEW_KEYS)
    with write_atomically(path) as file:
        np.savez(file, header=np.array(json.dumps(header)), **arrays)


def load(path: str | os.PathLike[str]) -> Model | Network:
    """The model or network that `save` wrote. Any other file gets a ValueError."""
    with open(path, "rb") as file:
        try:
            return _read(file)
        except _CannotRead as error:
            raise ValueError(f"{path} {error}") from None
        except _DAMAGE as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"{path} is damaged or is not a refnet model: {cause}") from error


def _describe(f: Activation) -> dict[str, Any]:
    """The name and settings from which `activation` makes `f` again."""
    settings = {name: np.asarray(value).tolist() for name, value in f.params.items()}
    if isinstance(f, Bell):
        settings["normalization"] = f.normalization
    try:
        is_known = activation(f.name, **settings) == f
    except (TypeError, ValueError):
        is_known = False
    if not is_known:
        raise ValueError(
            f"cannot save {f.name}: a file holds an activation's name and parameters, not its "
            "code, so its class must be given to refnet.register and take only those parameters"
        )
    return {"name": f.name, "settings": settings}


def _read(file: BinaryIO) -> Model | Network:
    with zipfile.ZipFile(file) as archive:
        if broken := archive.testzip():
            raise ValueError(f"{broken} fails its checksum")
    file.seek(0)
    with np.load(file, allow_pickle=False) as arrays:
        if "header" not in arrays:
            raise KeyError("header")
        header = json.loads(arrays["header"].item())
        if header["format"] != FORMAT:
            raise ValueError(f"its format is {header['format']!r}")
        if whole_number(header["format_version"], "format_version") > FORMAT_VERSION:
            raise _CannotRead(
                f"has format {header['format_version']}, but refnet {__version__} reads only up "
                f"to format {FORMAT_VERSION}; upgrade refnet"
            )
        layers = [_activation(**layer) for layer in header["activations"]]
        net = Network(
            {name: _array(arrays, name) for name in header["params"]}, layers, header["frozen"]
        )
        return (
            net
            if header["table"] is None
            else read_model(net, header["table"], {k: _array(arrays, k) for k in arrays})
        )


def _activation(name: str, settings: Mapping[str, Any]) -> Activation:
    if name not in activation_names():
        raise _CannotRead(
            f"uses the activation {name!r}, which is not built in; in Python, give its class to "
            "refnet.register before loading"
        )
    return activation(name, **settings)


def _array(arrays: Mapping[str, Array], name: str) -> Array:
    """An array in this machine's byte order."""
    if name not in arrays:
        raise KeyError(name)
    array = arrays[name]
    return array.astype(array.dtype.newbyteorder("="), order="C")
