"""SciPy's special functions, imported on first use, as they take longer to load than refnet."""

import importlib
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from refnet.activations.parameter import Floats
from refnet.activations.tails import is_traced


def _on_demand(name: str) -> Callable[[Floats], Floats]:
    def function(x: Any) -> Any:
        if is_traced(x):  # a tracer wants only the name
            return x.__array_ufunc__(SimpleNamespace(__name__=name), "__call__", x)
        return getattr(importlib.import_module("scipy.special"), name)(x)

    return function


expit, ndtr, erfcx = map(_on_demand, ("expit", "ndtr", "erfcx"))
