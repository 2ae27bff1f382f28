"""Finding the function that a command line names, and the framework that it is written in."""

import inspect
from collections.abc import Iterable
from types import ModuleType
from typing import Any

from refnet._support.user_code import load_object
from refnet.oracle.calling import describe

FRAMEWORKS = {"torch": "torch", "jax": "jax", "jaxlib": "jax", "flax": "jax"}  # by package


def load_function(text: str) -> tuple[Any, ModuleType]:
    """The callable that "package.module:name" or "file.py:name" stands for, and its module."""
    function, module = load_object(text)
    if hasattr(function, "backward") and hasattr(function, "apply"):  # a torch.autograd.Function
        function = function.apply
    elif inspect.isclass(function):  # such as a torch.nn.Module
        try:
            function = function()
        except Exception as error:
            raise ValueError(f"cannot make an instance of {text}: {describe(error)}") from None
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
