"""The same mathematics as the reference, written to be fast. Numba is imported only in here.

From the bottom up: `simd` (vectors), `elementary` (exp and log on them), `plain`, `bells` and
`splines` (the activations), `rows` (those as callable functions), `descent` (the optimisers),
and three trainers:

- `small` (with `blocks`, `one_input` and `online`): a whole run in one call.
- `wide` (with `panels` and `products`): one large hidden layer, shared among the cores.
- `layered`: everything else, around BLAS.
"""

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Bell, is_builtin
from refnet.kernels import steps
from refnet.kernels.layered import LayeredTrainer, predict
from refnet.kernels.packing import needs_q
from refnet.kernels.rows import FORMULAS
from refnet.kernels.small import SmallTrainer
from refnet.kernels.wide import WideTrainer
from refnet.nn.descent import Recipe, Samples, Trainer
from refnet.nn.losses import cross_entropy, mse
from refnet.nn.network import Network
from refnet.nn.optimizers import Adam, Momentum

__all__ = ["obstacle", "predict", "trainer"]


def obstacle(net: Network, recipe: Recipe | None = None) -> str | None:
    """What there is no kernel for, if anything."""
    for i, f in enumerate(net.activations):
        if not is_builtin(f) or f.name not in FORMULAS:
            return f"the activation {f.name}"
        for name, value in f.params.items():
            if not f.declared[name].per_unit and (np.ndim(value) or name in net.unit_keys(i)):
                return f"{f.name} with an array for {name}"
    if recipe and (
        type(recipe.optimizer) not in (Adam, Momentum)
        or getattr(recipe.optimizer, "weight_decay", False)
    ):
        return f"the optimizer {type(recipe.optimizer).__name__}"
    if recipe and recipe.loss not in (mse, cross_entropy):
        return f"the loss {recipe.loss}"
    return None


class _ConstantRate:
    def __init__(self, inner: steps.Trainer) -> None:
        self.inner = inner

    def run(self, rates: Array, orders: Array | None) -> Array:
        return self.inner.run(len(rates), orders)


def trainer(net: Network, samples: Samples, recipe: Recipe) -> Trainer:
    loss = "mse" if recipe.loss == mse else "cross-entropy"
    settings = steps.Recipe(loss, recipe.optimizer, recipe.batch_size, not recipe.direct_steps)
    return _ConstantRate(_by_shape(net, samples.x, samples.y, settings))


def _by_shape(net: Network, x: Array, y: Array, recipe: steps.Recipe) -> steps.Trainer:
    """The fastest trainer for a network of this size and shape."""
    weights = sum(value.size for value in net.params.values())
    # With this little to multiply in a step, the calls into BLAS would cost more than they save.
    is_small = weights <= 4096 or weights * max(recipe.batch_size, 32) <= 1_000_000
    # With so few weights to a unit, the time goes into its activation and not into products.
    is_thin = weights <= 48 * sum(net.sizes[1:])
    if (is_small or is_thin) and not isinstance(net.activations[-1], Bell):
        return SmallTrainer(net, x, y, recipe)
    # A panel keeps a whole batch in the cache, has no q, and is tuned for many more inputs
    # than outputs.
    fits_panels = recipe.batch_size <= 1024 and net.sizes[-1] <= 64 and not needs_q(net, 0)
    if fits_panels and len(net.sizes) == 3 and net.activations[1].name == "linear":
        return WideTrainer(net, x, y, recipe)
    return LayeredTrainer(net, x, y, recipe)
