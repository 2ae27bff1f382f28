"""`train` and `predict`: their arguments are checked here, and NumPy or a kernel is picked."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array, Seed, choice, whole_number
from refnet._support.notices import notice
from refnet.approximation.products import ProductNetwork, check_layers
from refnet.nn.constraints import check_trainable
from refnet.nn.descent import SCHEDULES, Recipe, ReferenceTrainer, Samples, Trainer
from refnet.nn.losses import LossLike, as_loss, relative_weights
from refnet.nn.network import Network
from refnet.nn.optimizers import Adam, Optimizer

BACKENDS = ("auto", "numpy", "numba")
THETA_UPDATES = ("log", "direct")

# A kernel cannot be interrupted, so it is given about this many samples × weights at a time.
_WORK_PER_CALL = 50_000_000


@dataclass(frozen=True)
class History:
    """What `train` returns.

    Attributes:
        loss: for each epoch, the mean over its batches, each taken before its update.
        backend: "numpy" or "numba", whichever ran.

    >>> import refnet
    >>> history = train(refnet.mlp([1, 1], "linear"), [0.0], [3.0], epochs=2, backend="numpy")
    >>> history.loss.round(3)
    array([9.   , 8.994])
    """

    loss: Array
    backend: str


class DivergenceError(ArithmeticError):
    """The loss or a parameter stopped being finite in `epoch`, counted from 1.

    `history` holds the epochs before it.

    >>> import refnet
    >>> net, too_fast = refnet.mlp([1, 1], "linear"), refnet.Momentum(1e100)
    >>> try:
    ...     train(net, [0.0], [1.0], optimizer=too_fast, backend="numpy")
    ... except DivergenceError as error:
    ...     print(error.epoch, error.history.loss)
    3 [1.e+000 4.e+200]
    """

    def __init__(self, epoch: int, history: History) -> None:
        super().__init__(epoch, history)
        self.epoch = epoch
        self.history = history

    def __str__(self) -> str:
        return (
            f"training diverged at epoch {self.epoch}: the loss or a parameter is no longer "
            "finite; lower the learning rate or scale the data"
        )


def train(
    net: Network,
    x: ArrayLike,
    y: ArrayLike,
    *,
    loss: LossLike = "mse",
    sample_weight: ArrayLike | None = None,
    optimizer: Optimizer = Adam(0.001),  # noqa: B008 (immutable settings)
    schedule: str | None = None,
    epochs: int = 200,
    batch_size: int | None = None,
    theta_update: str = "log",
    backend: str = "auto",
    seed: Seed = None,
    callback: Callable[[int, Network], object] | None = None,
    every: int = 1,
) -> History:
    """Train `net` in place by gradient descent.

    If training diverges, `net` gets its starting values back and `DivergenceError` is raised.

    Args:
        x, y: the samples' inputs and targets.
        loss: "mse", "mae", "huber", "cross-entropy" (on logits, with labels from 0),
            "binary-cross-entropy" (on logits, with targets from 0 to 1), a `Loss`, or a function
            of (outputs, targets) that returns the mean loss and its gradient in the outputs.
        sample_weight: a wᵢ ≥ 0 for each sample, which makes the loss Σ wᵢℓᵢ / Σ wᵢ.
        optimizer: such as `Adam(0.01)` or `Momentum(0.1)`.
        schedule: "cosine" multiplies the rate at step t of T, from 0, by (1 + cos(πt/T))/2.
        epochs: the passes over the data.
        batch_size: the samples in a step, by default all. `seed` shuffles them each epoch.
        theta_update: "direct" steps θ itself and not ln θ, and any other such parameter likewise.
        backend: "numpy", "numba", or "auto" for the kernels wherever they can run.
        callback: called as `callback(epochs_done, net)` every `every` epochs and after the last.
            It may look at the network but not change it, and returns True to stop.

    >>> import refnet
    >>> x = np.linspace(-2, 2, 50)
    >>> net = refnet.mlp([1, 8, 1], "tanh", seed=0)
    >>> history = train(net, x, np.sin(x), optimizer=Adam(0.05), schedule="cosine")
    >>> bool(history.loss[-1] < history.loss[0] / 100)
    True
    """
    check_layers(net, "train")
    net.validate()
    inputs, targets = net.checked_data(x, y, loss)
    count = len(inputs)
    samples = Samples(inputs, targets, relative_weights(sample_weight, count, net.dtype))
    epochs, every = whole_number(epochs, "epochs", 0), whole_number(every, "every")
    rate_at = SCHEDULES[choice("constant" if schedule is None else schedule, SCHEDULES, "schedule")]
    recipe = _checked_recipe(count, loss, optimizer, batch_size, theta_update)
    check_trainable(net, x=inputs, y=targets)
    trainer, backend = pick_trainer(net, samples, recipe, backend)

    batches = -(-count // recipe.batch_size)
    rng = np.random.default_rng(seed) if batches > 1 else None
    start = {key: net.params[key].copy() for key in net.trained}
    weights = sum(value.size for value in net.params.values())
    most = max(1, _WORK_PER_CALL // (count * max(weights, 30)))
    losses, done = np.empty(epochs), 0
    while done < epochs:
        part = min(epochs - done, most, every - done % every if callback else most)
        orders = _shuffles(rng, part, count) if rng else None
        steps = np.arange(done * batches, (done + part) * batches).reshape(part, batches)
        try:
            finished = trainer.run(rate_at(steps / (epochs * batches)), orders)
            losses[done : done + len(finished)] = finished
            done += len(finished)
            if len(finished) < part:
                raise DivergenceError(done + 1, History(losses[:done], backend))
        except Exception:
            for key, value in start.items():
                net.params[key][...] = value
            raise
        if callback and (done % every == 0 or done == epochs):
            answer = callback(done, net)
            if answer is True or answer is np.True_:  # not whatever a lambda happens to return
                break
    trainer.close()
    return History(losses[:done], backend)


def predict(net: Network | ProductNetwork, x: ArrayLike, backend: str = "auto") -> Array:
    """`net(x)`, on kernels where there are any: far faster, but exact only relative to the peak.

    Args:
        x: the inputs, as (samples, inputs).
        backend: as for `train`.

    >>> import refnet
    >>> net = refnet.mlp([1, 8, 1], "b-gelu", seed=0)
    >>> bool(np.allclose(predict(net, [0.5, 2.0]), net([0.5, 2.0])))
    True
    """
    if isinstance(net, ProductNetwork):
        if choice(backend, BACKENDS, "backend") == "numba":
            notice("running on NumPy: there is no kernel for products of bells")
        return net(x)
    net.validate()
    inputs = net.checked_inputs(x)
    outputs = _on_kernels(backend, lambda trainers: trainers.predict(net, inputs))
    return net(inputs) if outputs is None else outputs


def _shuffles(rng: np.random.Generator, epochs: int, samples: int) -> Array:
    """`rng.permutation(samples)` for each epoch, in one call that lets other threads run."""
    orders = np.tile(np.arange(samples), (epochs, 1))
    return rng.permuted(orders, axis=1, out=orders)


def _checked_recipe(
    samples: int, loss: LossLike, optimizer: Optimizer, batch_size: int | None, theta_update: str
) -> Recipe:
    if isinstance(optimizer, type) or not (
        hasattr(optimizer, "init") and hasattr(optimizer, "update")
    ):
        raise ValueError(f"optimizer must be one such as refnet.Adam(0.01), not {optimizer!r}")
    size = samples if batch_size is None else min(samples, whole_number(batch_size, "batch_size"))
    is_direct = choice(theta_update, THETA_UPDATES, "theta_update") == "direct"
    return Recipe(as_loss(loss), optimizer, size, is_direct)


def pick_trainer(
    net: Network, samples: Samples, recipe: Recipe, backend: str
) -> tuple[Trainer, str]:
    """The trainer that `backend` asks for, and the name of the back end that it is."""
    trainer = _on_kernels(backend, lambda trainers: trainers.trainer(net, samples, recipe))
    return (trainer, "numba") if trainer else (ReferenceTrainer(net, samples, recipe), "numpy")


def _on_kernels(backend: str, work: Callable[[Any], Any]) -> Any:
    """What `work` makes with the kernels; or None, if NumPy is to do it."""
    if choice(backend, BACKENDS, "backend") == "numpy":
        return None
    from refnet.kernels import trainers  # only now, because importing Numba takes a while

    if trainers.is_switched_off():
        notice("running on NumPy, which is slower, because NUMBA_DISABLE_JIT is set")
        return None
    try:
        return work(trainers)
    except trainers.Untraceable as obstacle:
        if backend == "numba":
            message = f"there is no Numba kernel for {obstacle}; use the backend auto or numpy"
            raise ValueError(message) from None
        notice(f"running on NumPy, which is slower: there is no kernel for {obstacle}")
        return None
