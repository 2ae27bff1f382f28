"""A network, model or solution as one .npz file, which holds arrays and JSON but never a pickle."""

import io
import json
import os
import re
import zipfile
import zlib
from collections.abc import Iterable, Sequence
from tokenize import TokenError
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias

import numpy as np

from refnet._support.arrays import Array, choice, whole_number
from refnet._support.files import write_atomically
from refnet._support.version import __version__
from refnet.activations import Activation
from refnet.activations.parameter import split_entry
from refnet.approximation.products import ProductNetwork
from refnet.model import stored_activations, stored_table
from refnet.model.fitted import AnyNetwork, Model
from refnet.model.stored_activations import CannotRead, Own, own_activations
from refnet.model.stored_columns import distinct
from refnet.nn.network import Network

if TYPE_CHECKING:  # and otherwise only when needed, to keep `refnet predict` quick to start
    from refnet.equations import Solution

Saved: TypeAlias = "Model | AnyNetwork | Solution"

FORMAT = "refnet model"
FORMAT_VERSION = 3
NETWORKS: dict[str, type[AnyNetwork]] = {c.kind: c for c in (Network, ProductNetwork)}

# What zipfile, NumPy, json and the readers below raise on bytes that are not as they were written.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, TokenError, EOFError, OSError, RuntimeError),
    *(AttributeError, LookupError, TypeError, ValueError, MemoryError),
)


def save(
    model: Saved,
    path: str | os.PathLike[str],
    *,
    activation: Own | Sequence[Own] | None = None,
) -> None:
    """Write a fitted model, a solution or a bare network to exactly `path`, atomically.

    Args:
        model: what `refnet.fit`, `refnet.solve`, `refnet.mlp` or `refnet.qbnn` returned.
        path: the file.
        activation: as it will be given to `load`, for a class that is not registered.

    >>> import refnet, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(refnet.mlp([2, 8, 1], "tanh"), f"{folder}/net.npz")
    ...     load(f"{folder}/net.npz")
    <Network 2-8-1 (tanh, linear), float64>
    """
    from refnet.equations import Solution

    if not isinstance(model, Model | AnyNetwork | Solution):
        raise ValueError(
            f"save takes a Model, a Solution or a Network, then a path; got {model!r} first"
        )
    content = to_bytes(model, own_activations(activation))
    with write_atomically(path) as file:
        file.write(content)


def to_bytes(model: Saved, given: Sequence[Activation]) -> bytes:
    """The model file, which may use the `given` activations."""
    net = model if isinstance(model, AnyNetwork) else model.network
    net.validate()
    arrays: dict[str, Any] = dict(net.params)
    header: dict[str, Any] = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "refnet": __version__,
        "network": net.kind,
        "activations": [stored_activations.describe(f, given) for f in net.activations],
        "params": list(net.params),
        "frozen": sorted(net.frozen),
        "table": None,
    }
    if isinstance(model, Model):
        header["table"], more = stored_table.describe(model)
        arrays |= more
    elif not isinstance(model, AnyNetwork):
        header["solution"] = model.describe()
    file = io.BytesIO()
    np.savez(file, header=np.array(json.dumps(header)), **arrays)
    return file.getvalue()


def from_bytes(content: bytes, given: Sequence[Activation]) -> Saved:
    """The inverse of `to_bytes`."""
    return _read(_arrays(io.BytesIO(content)), given)


def load(path: str | os.PathLike[str], *, activation: Own | Sequence[Own] | None = None) -> Saved:
    """The model, solution or network that `save` wrote. Any other file gets a ValueError.

    Args:
        path: the file. Nothing in it is ever run.
        activation: the class of your own that it uses, or several, unless they are registered.

    >>> load(__file__)  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    ValueError: ... is damaged or is not a refnet model: File is not a zip file
    """
    given = own_activations(activation)
    with open(path, "rb") as file:
        try:
            return _read(_arrays(file), given)
        except CannotRead as error:
            raise ValueError(f"{path} {error}") from None
        except _DAMAGE as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"{path} is damaged or is not a refnet model: {cause}") from error


def _arrays(file: BinaryIO) -> dict[str, Array]:
    """Every array, in this machine's byte order."""
    with zipfile.ZipFile(file) as archive:
        if broken := archive.testzip():
            raise ValueError(f"{broken} fails its checksum")
    file.seek(0)
    with np.load(file, allow_pickle=False) as stored:
        found = {name: np.asarray(array) for name, array in stored.items()}
    return {name: a.astype(a.dtype.newbyteorder("="), order="C") for name, a in found.items()}


def _read(arrays: dict[str, Array], given: Sequence[Activation]) -> Saved:
    header = json.loads(arrays["header"].item())
    if header["format"] != FORMAT:
        raise ValueError(f"its format is {header['format']!r}")
    if (version := whole_number(header["format_version"], "format_version")) > FORMAT_VERSION:
        raise CannotRead(
            f"has format {version}, but refnet {__version__} reads only up to format "
            f"{FORMAT_VERSION}; upgrade refnet"
        )
    layers = [stored_activations.rebuild(entry, version, given) for entry in header["activations"]]
    stored_activations.check_all_used(given, layers)
    params = {key: arrays.pop(key) for key in distinct(header["params"], "params")}
    names = {"W", "b", "theta", "q"}.union(*(f.declared for f in layers))
    _refuse_unlisted(arrays, rf"({'|'.join(names)})_?\d+")
    kind = NETWORKS[choice(header.get("network", "layers"), NETWORKS, "network")]
    net = kind(params, layers, header["frozen"])
    _check_settings(net.dense)
    if "solution" in header:
        from refnet.equations import Solution

        return Solution.from_description(net.as_network(), header["solution"])
    loaded = net if header["table"] is None else stored_table.read(net, header["table"], arrays)
    _refuse_unlisted(arrays, stored_table.ARRAY_NAMES)
    return loaded


def _refuse_unlisted(left_over: Iterable[str], pattern: str) -> None:
    """Other arrays are passed over, as a later refnet may have added them."""
    if unlisted := [key for key in left_over if re.fullmatch(pattern, key)]:
        raise ValueError(f"it holds {', '.join(unlisted)}, which its header does not account for")


def _check_settings(net: Network) -> None:
    for i, (f, units) in enumerate(zip(net.activations, net.sizes[1:], strict=True)):
        for name, value in f.scalar_params.items():
            if split_entry(name)[0] not in net.unit_keys(i) and np.shape(value)[-1:] not in (
                (),
                (1,),
                (units,),
            ):
                raise ValueError(f"layer {i} has {units} units, but {np.size(value)} of {name}")
