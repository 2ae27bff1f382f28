"""Training and predicting with compiled code. What has no kernel raises `Untraceable`.

`plan` is the loop over epochs and batches. `layered` and `one_input` fill it with the calls of
`products`, `activations`, `losses` and `steps`.
"""

import numpy as np
from numba.core import config

from refnet._support.arrays import Array
from refnet.activations.powers import Linear
from refnet.kernels.trainers.activations import compiled_formula
from refnet.kernels.trainers.base import Blueprint, CompiledTrainer
from refnet.kernels.trainers.layered import LayeredTrainer
from refnet.kernels.trainers.losses import loss_program
from refnet.kernels.trainers.one_input import OneInputTrainer
from refnet.kernels.trainers.predicting import predict
from refnet.kernels.trainers.steps import step_programs
from refnet.nn.descent import Recipe, Samples
from refnet.nn.network import Network
from refnet.tracing.tracer import Untraceable

__all__ = ["Untraceable", "is_switched_off", "predict", "trainer"]

_SPARSE_INPUTS = 100
_SPARSE_SHARE = 0.3  # skipping zeros pays when fewer of that many inputs than this are non-zero


def is_switched_off() -> bool:
    return bool(config.DISABLE_JIT)


def trainer(net: Network, samples: Samples, recipe: Recipe) -> CompiledTrainer:
    layers = tuple(compiled_formula(net, i) for i in range(len(net.activations)))
    programs = loss_program(recipe.loss), step_programs(net, recipe)
    blueprint = Blueprint(
        net.sizes, net.dtype, layers, *programs, recipe.batch_size, _is_sparse(samples.x)
    )
    is_curve = net.sizes[::2] == (1, 1) and len(layers) == 2 and type(net.activations[1]) is Linear
    kind = OneInputTrainer if is_curve and recipe.batch_size == len(samples.x) else LayeredTrainer
    chosen = kind.reused(blueprint)
    chosen.load(net, recipe.optimizer)
    chosen.use_data(samples)
    return chosen


def _is_sparse(x: Array) -> bool:
    return x.shape[1] >= _SPARSE_INPUTS and bool(
        np.mean(x[:: max(1, len(x) // 200)] != 0) < _SPARSE_SHARE
    )
