"""Activation functions and small networks in plain NumPy, with derivatives written by hand."""

from refnet.network import Network, mlp, qbnn
from refnet.optimizers import Adam, Momentum
from refnet.quadrature import quadrature_rule
from refnet.series import quadrature_series
from refnet.training import DivergenceError, History, predict, train
from refnet.version import __version__

__all__ = [
    "Adam",
    "DivergenceError",
    "History",
    "Momentum",
    "Network",
    "__version__",
    "mlp",
    "predict",
    "qbnn",
    "quadrature_rule",
    "quadrature_series",
    "train",
]
