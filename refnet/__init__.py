"""Activation functions and small networks in plain NumPy, with derivatives written by hand."""

import importlib
from typing import TYPE_CHECKING, Any

from refnet import _pickles, tracing  # noqa: F401
from refnet._support.version import __version__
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
from refnet.approximation.least_squares import levenberg_marquardt
from refnet.approximation.moments import bell_moments
from refnet.approximation.products import ProductNetwork
from refnet.approximation.projection import solve_qbnn
from refnet.approximation.quadrature import quadrature_rule
from refnet.approximation.series import quadrature_series
from refnet.building import mlp
from refnet.nn.losses import Loss
from refnet.nn.network import Network, qbnn
from refnet.nn.optimizers import Adam, Momentum
from refnet.nn.unfolding import unfold
from refnet.training import DivergenceError, History, predict, train

if TYPE_CHECKING:
    from refnet.approximation.shaping import Shaping, shaping
    from refnet.approximation.signal import MeanField
    from refnet.bridges import to_jax, to_torch
    from refnet.bridges.shaping import shape_torch
    from refnet.data.glass import load_glass
    from refnet.data.table import Table, read_table
    from refnet.equations import Solution, solve
    from refnet.model import Model, fit
    from refnet.model.storage import load, save
    from refnet.oracle.elementwise.adapters import check_jax, check_torch
    from refnet.oracle.elementwise.checking import check
    from refnet.oracle.fused.checking import check_op
    from refnet.oracle.scalar.gradient_check import gradcheck
    from refnet.plots.barycentric import plot_barycentric
    from refnet.plots.barycentric_map import barycentric
    from refnet.plots.watcher import Watcher
    from refnet.study.comparison import Comparison, compare
    from refnet.study.overall import OverallRanking, rank_across
    from refnet.study.signal import Signal, signal

__all__ = [
    "Activation",
    "Adam",
    "Comparison",
    "DivergenceError",
    "Hinge",
    "History",
    "Loss",
    "MeanField",
    "Model",
    "Momentum",
    "Network",
    "OverallRanking",
    "Parameter",
    "ProductNetwork",
    "Shaping",
    "Sigmoidal",
    "Signal",
    "Solution",
    "Table",
    "Watcher",
    "__version__",
    "activation",
    "activation_names",
    "barycentric",
    "bell",
    "bell_moments",
    "check",
    "check_jax",
    "check_op",
    "check_torch",
    "compare",
    "fit",
    "gradcheck",
    "levenberg_marquardt",
    "load",
    "load_glass",
    "mlp",
    "plot_barycentric",
    "predict",
    "qbnn",
    "quadrature_rule",
    "quadrature_series",
    "rank_across",
    "read_table",
    "register",
    "save",
    "shape_torch",
    "shaping",
    "signal",
    "solve",
    "solve_qbnn",
    "tabulate",
    "to_jax",
    "to_torch",
    "train",
    "unfold",
]

# A program that only trains should not wait for these, so each is loaded on first use.
_LOADED_ON_USE = {
    "Comparison": "refnet.study.comparison",
    "MeanField": "refnet.approximation.signal",
    "Model": "refnet.model",
    "OverallRanking": "refnet.study.overall",
    "Shaping": "refnet.approximation.shaping",
    "Signal": "refnet.study.signal",
    "Solution": "refnet.equations",
    "Table": "refnet.data.table",
    "Watcher": "refnet.plots.watcher",
    "barycentric": "refnet.plots.barycentric_map",
    "check": "refnet.oracle.elementwise.checking",
    "check_jax": "refnet.oracle.elementwise.adapters",
    "check_op": "refnet.oracle.fused.checking",
    "check_torch": "refnet.oracle.elementwise.adapters",
    "compare": "refnet.study.comparison",
    "fit": "refnet.model",
    "gradcheck": "refnet.oracle.scalar.gradient_check",
    "load": "refnet.model.storage",
    "load_glass": "refnet.data.glass",
    "plot_barycentric": "refnet.plots.barycentric",
    "rank_across": "refnet.study.overall",
    "read_table": "refnet.data.table",
    "save": "refnet.model.storage",
    "shape_torch": "refnet.bridges.shaping",
    "shaping": "refnet.approximation.shaping",
    "signal": "refnet.study.signal",
    "solve": "refnet.equations",
    "to_jax": "refnet.bridges",
    "to_torch": "refnet.bridges",
}


def __getattr__(name: str) -> Any:
    if name not in _LOADED_ON_USE:
        raise AttributeError(f"module 'refnet' has no attribute {name!r}")
    return getattr(importlib.import_module(_LOADED_ON_USE[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *_LOADED_ON_USE]
