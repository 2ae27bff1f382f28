"""The training loop, and the choice between it and the kernels that do the same faster."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from string import ascii_letters

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array, Seed, choice, whole_number
from refnet.nn.descent import Recipe, Trainer, optimizer_gradient, run_epochs, stepped
from refnet.nn.losses import LOSSES
from refnet.nn.network import Network, parameter_problem
from refnet.nn.optimizers import Adam, Optimizer

BACKENDS = ("auto", "numpy", "numba")
THETA_UPDATES = ("log", "direct")

# A kernel cannot be interrupted, so it is given about this many samples × weights at a time.
_WORK_PER_CALL = 50_000_000


@dataclass(frozen=True)
class History:
    """`loss` has one entry per epoch: the mean over its batches, each taken before its update."""

    loss: Array
    backend: str


class DivergenceError(ArithmeticError):
    """The loss or a parameter stopped being finite in `epoch`, counted from 1."""

    def __init__(self, epoch: int, history: History) -> None:
        super().__init__(epoch, history)
        self.epoch = epoch
        self.history = history

    def __str__(self) -> str:
        return (
            f"training diverged at epoch {self.epoch}: the loss or a parameter is no longer "
            "finite; lower the learning rate or scale the data"
        )


class ReferenceTrainer:
    """Gradient descent in plain NumPy."""

    def __init__(self, net: Network, x: Array, y: Array, recipe: Recipe) -> None:
        self.net, self.x, self.y, self.recipe = net, x, y, recipe
        self.state = recipe.optimizer.init({name: net.params[name] for name in net.trained})

    def step(self, batch: Array) -> float:
        """Take a step on these samples. Return their loss before it, or NaN on divergence."""
        params, log_theta = self.net.params, self.recipe.log_theta
        loss, grads = self.net.backpropagate(self.x[batch], self.y[batch], LOSSES[self.recipe.loss])
        for name in grads:
            grads[name] = optimizer_gradient(name, params[name], grads[name], log_theta)
        updates, self.state = self.recipe.optimizer.update(grads, self.state)
        for name, update in updates.items():
            params[name][...] = stepped(name, params[name], update, log_theta)
        return math.nan if any(parameter_problem(n, params[n]) for n in updates) else loss

    def run(self, epochs: int, orders: Array | None) -> Array:
        return run_epochs(self.step, len(self.x), self.recipe.batch_size, epochs, orders)


def train(
    net: Network,
    x: ArrayLike,
    y: ArrayLike,
    *,
    loss: str = "mse",
    optimizer: Optimizer = Adam(0.001),  # noqa: B008 (immutable settings)
    epochs: int = 200,
    batch_size: int | None = None,
    theta_update: str = "log",
    backend: str = "auto",
    seed: Seed = None,
    callback: Callable[[int, Network], object] | None = None,
    every: int = 1,
) -> History:
    """Train `net` in place on the full batch, or on batches that `seed` shuffles each epoch.

    `callback(epochs_done, net)` is called every `every` epochs and after the last. It may look
    at the network but not change it, and returns True to stop.

    If training diverges, `net` gets its starting values back and `DivergenceError` is raised.
    """
    net.validate()
    inputs, targets = net.checked_data(x, y, loss)
    samples = len(inputs)
    epochs, every = whole_number(epochs, "epochs", 0), whole_number(every, "every")
    recipe = _checked_recipe(net, samples, loss, optimizer, batch_size, theta_update)
    trainer, backend = _pick_trainer(net, inputs, targets, recipe, backend)

    rng = np.random.default_rng(seed) if recipe.batch_size < samples else None
    start = {name: value.copy() for name, value in net.params.items()}
    weights = sum(value.size for value in start.values())
    most = max(1, _WORK_PER_CALL // (samples * max(weights, 30)))
    losses, done = np.empty(epochs), 0
    while done < epochs:
        count = min(epochs - done, most, every - done % every if callback else most)
        orders = np.stack([rng.permutation(samples) for _ in range(count)]) if rng else None
        finished = trainer.run(count, orders)
        losses[done : done + len(finished)] = finished
        done += len(finished)
        if len(finished) < count:
            for name, value in start.items():
                net.params[name][...] = value
            raise DivergenceError(done + 1, History(losses[:done], backend))
        if callback and (done % every == 0 or done == epochs):
            answer = callback(done, net)
            if answer is True or answer is np.True_:  # not whatever a lambda happens to return
                break
    return History(losses[:done], backend)


def predict(net: Network, x: ArrayLike, backend: str = "auto") -> Array:
    """`net(x)`, on kernels where there are any: far faster, but exact only relative to the peak."""
    if not use_kernels(backend, net):
        return net(x)
    from refnet import kernels

    net.validate()
    return kernels.predict(net, net.checked_inputs(x))


def _checked_recipe(
    net: Network,
    samples: int,
    loss: str,
    optimizer: Optimizer,
    batch_size: int | None,
    theta_update: str,
) -> Recipe:
    if isinstance(optimizer, type) or not (
        hasattr(optimizer, "init") and hasattr(optimizer, "update")
    ):
        raise ValueError(f"optimizer must be one such as refnet.Adam(0.01), not {optimizer!r}")
    if not net.trained:
        raise ValueError("every parameter is frozen, so there is nothing to train")
    for i, f in enumerate(net.activations):
        if f.trainable:
            continue
        blocked = [name for name in net.trained if int(name.lstrip(ascii_letters)) <= i]
        if blocked:
            raise ValueError(
                f"cannot train {', '.join(blocked)} through {f.name}: its slope is 0, "
                "so no gradient passes it"
            )
    size = samples if batch_size is None else min(samples, whole_number(batch_size, "batch_size"))
    log_theta = choice(theta_update, THETA_UPDATES, "theta_update") == "log"
    return Recipe(loss, optimizer, size, log_theta)


def _pick_trainer(
    net: Network, x: Array, y: Array, recipe: Recipe, backend: str
) -> tuple[Trainer, str]:
    if not use_kernels(backend, net, recipe.optimizer):
        return ReferenceTrainer(net, x, y, recipe), "numpy"
    from refnet import kernels

    return kernels.trainer(net, x, y, recipe), "numba"


def use_kernels(backend: str, net: Network, optimizer: Optimizer | None = None) -> bool:
    """Whether `backend` means Numba for this network."""
    if choice(backend, BACKENDS, "backend") == "numpy":
        return False
    from refnet import kernels  # only now, because importing Numba takes a while

    obstacle = kernels.obstacle(net, optimizer)
    if obstacle and backend == "numba":
        raise ValueError(f"there is no Numba kernel for {obstacle}; use the backend auto or numpy")
    return obstacle is None
