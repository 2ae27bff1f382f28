"""Training and predicting with compiled code. What has no kernel raises `Untraceable`.

`plan` is the loop over epochs and batches. `layered` and `one_input` fill it with the calls of
`layer`, `products`, `outputs` and `steps`, and with the programs of `refnet.kernels.formulas`.
"""

from functools import partial

import numpy as np

from refnet._support.arrays import Array
from refnet._support.threads import COMPILER_LOCK
from refnet.kernels.formulas.layers import LayerFormula, layer_formula
from refnet.kernels.formulas.losses import loss_program
from refnet.kernels.simd.machine import is_switched_off
from refnet.kernels.trainers.base import Blueprint, CompiledTrainer
from refnet.kernels.trainers.layered import LayeredTrainer
from refnet.kernels.trainers.one_input import OneInputTrainer
from refnet.kernels.trainers.predicting import predict
from refnet.kernels.trainers.steps import step_programs
from refnet.nn.descent import Recipe, Samples
from refnet.nn.losses import CrossEntropy, Loss
from refnet.nn.network import Network
from refnet.nn.optimizers import State
from refnet.tracing.tracer import Untraceable, record, symbol

__all__ = ["Untraceable", "is_switched_off", "predict", "trainer"]

_IDENTITY = record([symbol("x"), 1])  # a value and its slope
_SPARSE_INPUTS = 100
_SPARSE_SHARE = 0.3  # skipping zeros pays when fewer of that many inputs than this are non-zero


def trainer(
    net: Network, samples: Samples, recipe: Recipe, state: State | None = None
) -> CompiledTrainer:
    with COMPILER_LOCK:
        given, samples = samples, _as_kernels_read(samples, net, recipe.loss)
        loss = loss_program(recipe.loss, given, net.sizes[-1], recipe.batch_size)
        layers = tuple(layer_formula(net, i) for i in range(len(net.activations)))
        steps = step_programs(net, recipe)
        blueprint = Blueprint(
            net.sizes, net.dtype, layers, loss, steps, recipe.batch_size, _is_sparse(samples.x)
        )
        is_curve = len(layers) == 2 and net.sizes[::2] == (1, 1) and _is_identity(layers[1])
        is_full_batch = recipe.batch_size == len(samples.x)
        kind = OneInputTrainer if is_curve and is_full_batch else LayeredTrainer
        chosen = kind.reused(blueprint)
    chosen.load(net, recipe, state)
    chosen.use_data(samples)
    return chosen


def _as_kernels_read(samples: Samples, net: Network, loss: Loss) -> Samples:
    """Contiguous arrays of the network's dtype, with a target for each output, or one label.

    Kernels check no index, and a user's loss may return anything at all as its targets.
    """
    x, y, weights = samples
    if type(y) is not np.ndarray or y.dtype.kind not in "biuf":
        raise Untraceable(f"the loss {loss}, as its targets are no plain array of real numbers")
    if type(loss) is CrossEntropy:
        y = y.reshape(len(x), 1)
    elif y.shape == (len(x), 1):
        y = y.repeat(net.sizes[-1], axis=1)
    elif y.shape != (len(x), net.sizes[-1]):
        raise Untraceable(f"the loss {loss}, as its targets are not shaped like the outputs")
    laid_out = partial(np.require, dtype=net.dtype, requirements=["C_CONTIGUOUS", "ALIGNED"])
    return Samples(laid_out(x), laid_out(y), None if weights is None else laid_out(weights))


def _is_identity(layer: LayerFormula) -> bool:
    return layer.program == _IDENTITY


def _is_sparse(x: Array) -> bool:
    return x.shape[1] >= _SPARSE_INPUTS and bool(
        np.mean(x[:: max(1, len(x) // 200)] != 0) < _SPARSE_SHARE
    )
