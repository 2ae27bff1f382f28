"""Finished fits in a file, so that an interrupted comparison can go on from them.

A line of JSON holds one result, and a digest of all that it depends on. A fit of other rows,
other settings or an edited activation has another digest, and so is never taken for this one.
"""

import hashlib
import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from refnet._support.files import check_can_create
from refnet._support.user_code import user_modules
from refnet.activations import Activation
from refnet.reporting import package_versions
from refnet.study.folds import FoldResult, Task, Trial

_FIRST_LINE = b'{"format": "refnet checkpoint"}'
_PROBES = np.sinh(np.linspace(-8, 8, 4001))


class Checkpoint:
    """The file at `path`. `found` has its fold_results for these tasks, by the task's number."""

    def __init__(self, path: str | os.PathLike[str], trial: Trial, tasks: Sequence[Task]) -> None:
        self.path = Path(path)
        check_can_create(self.path.parent)
        common = _digest((package_versions(), trial))
        entrants = {id(task.candidate): task.candidate for task in tasks}
        own = {key: _digest(candidate) for key, candidate in entrants.items()}
        self._keys = [_digest((common, own[id(task.candidate)], task.fold)) for task in tasks]
        saved = self._read()
        self.found = {i: saved[key] for i, key in enumerate(self._keys) if key in saved}
        self.others = len(saved) - len(self.found)

    def keep(self, number: int, result: FoldResult) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        line = json.dumps({"key": self._keys[number], "result": vars(result)}).encode()
        with self.path.open("ab") as file:
            # The line end comes first, so that a line cut short by a crash spoils no other.
            file.write(_FIRST_LINE[file.tell() :] + b"\n" + line)

    def _read(self) -> dict[str, FoldResult]:
        if not is_checkpoint(self.path):
            raise ValueError(f"{self.path} is not a checkpoint of a comparison; move it away")
        lines = self.path.read_bytes().splitlines() if self.path.exists() else []
        saved = {}
        for line in lines[1:]:
            with suppress(ValueError, TypeError, KeyError):  # a damaged fit is simply done again
                entry = json.loads(line)
                saved[entry["key"]] = FoldResult(**entry["result"])
        return saved


def is_checkpoint(path: Path) -> bool:
    """Whether the file is absent, or starts as a checkpoint does, wherever it was cut off."""
    if not path.exists():
        return True
    with path.open("rb") as file:
        return _FIRST_LINE.startswith(file.read(len(_FIRST_LINE)))


def _digest(thing: Any) -> str:
    digest = hashlib.sha256()
    for piece in _pieces(thing):
        digest.update(piece)
        digest.update(b"\0")
    return digest.hexdigest()


def _pieces(thing: Any) -> Iterator[bytes]:
    if isinstance(thing, np.ndarray):
        yield f"{thing.dtype}{thing.shape}".encode()
        yield thing.tobytes()
    elif isinstance(thing, Activation):
        yield from _pieces([repr(thing), [vars(rule) for rule in thing.declared.values()]])
        yield from _pieces(list(_definition(thing)))
    elif is_dataclass(thing) or isinstance(thing, Mapping):
        yield from _pieces(list((thing if isinstance(thing, Mapping) else vars(thing)).items()))
    elif isinstance(thing, list | tuple):
        yield b"[%d" % len(thing)
        for item in thing:
            yield from _pieces(item)
    else:
        yield repr(thing).encode()


def _definition(f: Activation) -> Iterator[Any]:
    """The files that define an activation; and its values, as a notebook has no file."""
    classes = type(f.underlying).__mro__
    modules = [sys.modules.get(cls.__module__) for cls in classes]
    if any(module in user_modules for module in modules):  # it may call on its neighbours
        modules += user_modules
    for file in sorted({getattr(module, "__file__", None) or "" for module in modules}):
        with suppress(OSError):
            yield Path(file).read_bytes()
    x = _PROBES.reshape(-1, *[1] * max(map(np.ndim, f.scalar_params.values()), default=0))
    yield f(x)
    for name in ("x", *f.scalar_params):
        with suppress(NotImplementedError):
            yield f.grad(x, name)
