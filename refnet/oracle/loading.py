"""Finding the function that a command line names, and the framework that it is written in."""

import importlib
import inspect
import sys
from collections.abc import Iterable
from functools import reduce
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import ModuleType
from typing import Any

from refnet.oracle.calling import describe

FRAMEWORKS = {"torch": "torch", "jax": "jax", "jaxlib": "jax", "flax": "jax"}  # by package


def load_function(text: str) -> tuple[Any, ModuleType]:
    """The callable that "package.module:name" or "file.py:name" stands for, and its module."""
    source, _, name = text.rpartition(":")
    if not source or not name:
        raise ValueError(f"cannot read {text!r}: write MODULE:NAME or FILE.py:NAME")
    is_file = source.endswith(".py")
    if is_file and not Path(source).is_file():
        raise ValueError(f"there is no file {source}")
    # As under `python file.py` or `python -m module`, the neighbours can be imported.
    folder = str(Path(source).resolve().parent if is_file else Path.cwd())
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        module = _run_file(Path(source).resolve()) if is_file else importlib.import_module(source)
    except (Exception, SystemExit) as error:
        raise ValueError(f"cannot import {source}: {describe(error)}") from None
    try:
        function: Any = reduce(getattr, name.split("."), module)
    except AttributeError:
        raise ValueError(f"{source} has no {name!r}") from None
    if hasattr(function, "backward") and hasattr(function, "apply"):  # a torch.autograd.Function
        function = function.apply
    elif inspect.isclass(function):  # such as a torch.nn.Module
        try:
            function = function()
        except Exception as error:
            raise ValueError(f"cannot make an instance of {name}: {describe(error)}") from None
    if not callable(function):
        raise ValueError(f"{text} is not a function; its type is {type(function).__name__}")
    return function, module


def guess_framework(function: Any, module: ModuleType) -> str:
    """ "torch", "jax" or "numpy": by what the function is, else what it uses, else its module."""
    uses = inspect.getclosurevars(function).globals.values() if inspect.isfunction(function) else ()
    owner = getattr(function, "__self__", function)
    for things in ([module, owner], uses, vars(module).values()):
        packages = _packages(things)
        found = {FRAMEWORKS[package] for package in packages if package in FRAMEWORKS}
        if len(found) > 1:
            raise ValueError("both torch and jax are in use there; choose one with --framework")
        if found:
            return found.pop()
        if things is uses and packages & {"numpy", "scipy"}:
            break
    return "numpy"


def _packages(things: Iterable[Any]) -> set[str]:
    """The top-level packages that these modules, functions, classes and objects come from."""
    names = set()
    for thing in things:
        kind = thing if inspect.isclass(thing) else type(thing)
        names |= {base.__module__ for base in inspect.getmro(kind)}
        names.add(thing.__name__ if inspect.ismodule(thing) else getattr(thing, "__module__", ""))
    return {str(name).partition(".")[0] for name in names}


def _run_file(path: Path) -> ModuleType:
    name = f"<{path}>"  # a name of its own, so that a file called like a package hides nothing
    if name not in sys.modules:
        loader = SourceFileLoader(name, str(path))
        spec = spec_from_loader(name, loader)
        assert spec is not None
        sys.modules[name] = module_from_spec(spec)
        try:
            loader.exec_module(sys.modules[name])
        except BaseException:
            del sys.modules[name]
            raise
    return sys.modules[name]
