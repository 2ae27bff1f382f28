"""Finding what a command line names in the user's own code: FILE.py:NAME or MODULE:NAME."""

import hashlib
import importlib
import sys
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

# The modules that were named, and their neighbours. Another machine may not have them.
user_modules: list[ModuleType] = []


def load_object(text: str) -> tuple[Any, ModuleType]:
    """What "file.py:name" or "package.module:name" stands for, and its module."""
    source, _, name = text.rpartition(":")
    if not source or not name:
        raise ValueError(f"cannot read {text!r}: write MODULE:NAME or FILE.py:NAME")
    module = load_module(source)
    try:
        return reduce(getattr, name.split("."), module), module
    except AttributeError:
        raise ValueError(f"{source} has no {name!r}") from None


def load_module(source: str) -> ModuleType:
    """Run a .py file, once unless it has changed, or import a module."""
    path = Path(source).expanduser().resolve() if source.endswith(".py") else None
    if path and not path.is_file():
        raise ValueError(f"there is no file {source}")
    # As under `python file.py` or `python -m module`, the neighbours can be imported.
    folder = path.parent if path else Path.cwd()
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    known = set(sys.modules)
    try:
        module = _run_file(path) if path else importlib.import_module(source)
    except (Exception, SystemExit) as error:
        first_line = str(error).strip().partition("\n")[0]
        raise ValueError(f"cannot import {source}: {type(error).__name__}: {first_line}") from None
    for name in sys.modules.keys() - known:
        package = name.partition(".")[0]
        if sys.modules[name] is module or _is_in(folder, package):
            user_modules.append(sys.modules[name])
    return module


def _is_in(folder: Path, package: str) -> bool:
    file = Path(getattr(sys.modules.get(package), "__file__", None) or "")
    is_there = file in (folder / f"{package}.py", folder / package / "__init__.py")
    return is_there and package != "refnet"


def _run_file(path: Path) -> ModuleType:
    code = path.read_bytes()  # not through a .pyc, which can miss an edit within the same second
    # A name of its own, so that a file called like a package hides nothing.
    name = "refnet_user_" + hashlib.sha256(bytes(path) + code).hexdigest()[:16]
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            exec(compile(code, path, "exec", dont_inherit=True), vars(module))
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
