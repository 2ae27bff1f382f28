"""Activation functions and small networks in plain NumPy, with derivatives written by hand."""

import importlib
from typing import TYPE_CHECKING, Any

from refnet.activations import (
    Activation,
    Hinge,
    Parameter,
    Sigmoidal,
    activation,
    activation_names,
    bell,
    register,
)
from refnet.activations.tabulated import tabulate
from refnet.barycentric_map import barycentric
from refnet.data.glass import load_glass
from refnet.data.table import Table, read_table
from refnet.model import Model, fit
from refnet.network import Network, mlp, qbnn
from refnet.optimizers import Adam, Momentum
from refnet.oracle.adapters import check_jax, check_torch
from refnet.oracle.checking import check
from refnet.oracle.gradient_check import gradcheck
from refnet.projection import solve_qbnn
from refnet.quadrature import quadrature_rule
from refnet.series import quadrature_series
from refnet.storage import load, save
from refnet.study.comparison import Comparison, compare
from refnet.training import DivergenceError, History, predict, train
from refnet.unfolding import unfold
from refnet.version import __version__

if TYPE_CHECKING:
    from refnet.plots.barycentric import plot_barycentric
    from refnet.plots.watcher import Watcher

__all__ = [
    "Activation",
    "Adam",
    "Comparison",
    "DivergenceError",
    "Hinge",
    "History",
    "Model",
    "Momentum",
    "Network",
    "Parameter",
    "Sigmoidal",
    "Table",
    "Watcher",
    "__version__",
    "activation",
    "activation_names",
    "barycentric",
    "bell",
    "check",
    "check_jax",
    "check_torch",
    "compare",
    "fit",
    "gradcheck",
    "load",
    "load_glass",
    "mlp",
    "plot_barycentric",
    "predict",
    "qbnn",
    "quadrature_rule",
    "quadrature_series",
    "read_table",
    "register",
    "save",
    "solve_qbnn",
    "tabulate",
    "train",
    "unfold",
]

# These modules are slow to import, so each is loaded when its name is first used.
_LOADED_ON_USE = {"Watcher": "refnet.plots.watcher", "plot_barycentric": "refnet.plots.barycentric"}


def __getattr__(name: str) -> Any:
    if name not in _LOADED_ON_USE:
        raise AttributeError(f"module 'refnet' has no attribute {name!r}")
    return getattr(importlib.import_module(_LOADED_ON_USE[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *_LOADED_ON_USE]
