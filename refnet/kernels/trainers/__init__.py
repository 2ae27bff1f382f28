"""Training and predicting with compiled code. What has no kernel raises `Untraceable`.

`plan` is the loop over epochs and batches. `layered` and `one_input` fill it with the calls of
`products`, `activations`, `losses` and `steps`.
"""

from numba.core import config

from refnet.kernels.formulas.tracer import Untraceable
from refnet.kernels.trainers import layered, one_input
from refnet.kernels.trainers.base import CompiledTrainer
from refnet.kernels.trainers.layered import predict
from refnet.nn.descent import Recipe, Samples
from refnet.nn.network import Network

__all__ = ["Untraceable", "is_switched_off", "predict", "trainer"]


def is_switched_off() -> bool:
    return bool(config.DISABLE_JIT)


def trainer(net: Network, samples: Samples, recipe: Recipe) -> CompiledTrainer:
    if one_input.suits(net) and recipe.batch_size == len(samples.x):
        return one_input.OneInputTrainer(net, samples, recipe)
    return layered.LayeredTrainer(net, samples, recipe)
