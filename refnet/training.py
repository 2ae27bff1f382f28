"""`train` and `predict`: their arguments are checked here, and NumPy or a kernel is picked."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from refnet._support.arrays import Array, Seed, choice, whole_number
from refnet._support.limits import within_limit
from refnet._support.notices import notice
from refnet._support.threads import COMPILER_LOCK
from refnet.approximation.products import ProductNetwork
from refnet.approximation.signal_check import obstacle, stall
from refnet.nn.constraints import check_trainable
from refnet.nn.descent import SCHEDULES, Recipe, ReferenceTrainer, Samples, Trainer
from refnet.nn.losses import LossLike, as_loss, relative_weights
from refnet.nn.network import Network
from refnet.nn.optimizers import Adam, Optimizer

BACKENDS = ("auto", "numpy", "numba")
THETA_UPDATES = ("log", "direct")

# A trainer is given as many epochs at a time as take this many samples × weights.
_WORK_PER_CALL = 50_000_000


class Settings(NamedTuple):
    """The arguments of `train` that a resumed run inherits, with their defaults."""

    loss: LossLike = "mse"
    optimizer: Optimizer = Adam(0.001)
    schedule: str = "constant"
    batch_size: int | None = None
    theta_update: str = "log"


class Checkpoint(NamedTuple):
    """Where a run stands: all but the network and the data that it needs in order to go on."""

    settings: Settings
    shapes: dict[str, tuple[int, ...]]  # of the network's arrays
    trained: tuple[str, ...]
    optimizer_state: Any
    rng: np.random.Generator | None  # that shuffles
    planned_epochs: int  # which the schedule spans


@dataclass(frozen=True)
class History:
    """What `train` returns, and takes as `resume`.

    Attributes:
        loss: for each epoch, the mean over its batches, each taken before its update.
        backend: "numpy" or "numba", whichever ran.
        checkpoint: what `resume` goes on from: the settings, the optimiser's state and the
            shuffle's generator. It is None after a run that diverged.
        stall: why the network hardly beats a constant, if that is so and the cause is known.

    >>> import refnet
    >>> history = train(refnet.mlp([1, 1], "linear"), [0.0], [3.0], epochs=2, backend="numpy")
    >>> history.loss.round(3)
    array([9.   , 8.994])
    """

    loss: Array
    backend: str
    checkpoint: Checkpoint | None = field(default=None, repr=False, compare=False)
    stall: str | None = None


class DivergenceError(ArithmeticError):
    """The loss or a parameter stopped being finite in `epoch`, counted from 1.

    `history` holds the epochs before it. `cause` says what was amiss at the start, if known.

    >>> import refnet
    >>> net, too_fast = refnet.mlp([1, 1], "linear"), refnet.Momentum(1e100)
    >>> try:
    ...     train(net, [0.0], [1.0], optimizer=too_fast, backend="numpy")
    ... except DivergenceError as error:
    ...     print(error.epoch, error.history.loss)
    3 [1.e+000 4.e+200]
    """

    def __init__(self, epoch: int, history: History, cause: str | None = None) -> None:
        super().__init__(epoch, history, cause)
        self.epoch = epoch
        self.history = history
        self.cause = cause

    def __str__(self) -> str:
        message = (
            f"training diverged at epoch {self.epoch}: the loss or a parameter is no longer "
            "finite; lower the learning rate or scale the data"
        )
        return f"{message}. At the start, {self.cause}" if self.cause else message


def train(
    net: Network,
    x: ArrayLike,
    y: ArrayLike,
    *,
    loss: LossLike | None = None,
    sample_weight: ArrayLike | None = None,
    optimizer: Optimizer | None = None,
    schedule: str | None = None,
    epochs: int = 200,
    batch_size: int | None = None,
    theta_update: str | None = None,
    backend: str = "auto",
    seed: Seed = None,
    callback: Callable[[int, Network], object] | None = None,
    every: int = 1,
    resume: History | None = None,
    warn: bool = True,
) -> History:
    """Train `net` in place by gradient descent.

    If training diverges, `net` gets its starting values back and `DivergenceError` is raised.

    Args:
        x, y: the samples' inputs and targets.
        loss: "mse" (the default), "mae", "huber", "cross-entropy" (on logits, with labels from 0),
            "binary-cross-entropy" (on logits, with targets from 0 to 1), a `Loss`, or a function
            of (outputs, targets) that returns the mean loss and its gradient in the outputs.
        sample_weight: a wᵢ ≥ 0 for each sample, which makes the loss Σ wᵢℓᵢ / Σ wᵢ.
        optimizer: such as `Momentum(0.1)`; by default `Adam(0.001)`.
        schedule: "cosine" multiplies the rate at step t of T, from 0, by (1 + cos(πt/T))/2.
            The default is "constant".
        epochs: the passes over the data.
        batch_size: the samples in a step, by default all. `seed` shuffles them each epoch.
        theta_update: "log", the default, steps ln θ, and "direct" steps θ itself. Any other
            positive parameter does likewise.
        backend: "numpy", "numba", or "auto" for the kernels wherever they can run.
        callback: called as `callback(epochs_done, net)` every `every` epochs and after the last.
            Training goes on from whatever it leaves in `net`, unless it returns True to stop.
        resume: the history of an earlier call, which this one continues for `epochs` more, with
            the optimiser's state and the shuffle. `loss`, `optimizer`, `schedule`, `batch_size`
            and `theta_update` stay as they were unless given. The history, the callback and the
            schedule count from the start of the first call.
        warn: whether to log a stall and its cause. `history.stall` has it in either case.

    >>> import refnet
    >>> x = np.linspace(-2, 2, 50)
    >>> net = refnet.mlp([1, 8, 1], "tanh", seed=0)
    >>> history = train(net, x, np.sin(x), optimizer=Adam(0.05), schedule="cosine")
    >>> bool(history.loss[-1] < history.loss[0] / 100)
    True
    >>> len(train(net, x, np.sin(x), schedule="constant", epochs=50, resume=history).loss)
    250
    """
    net = net.as_network()
    net.validate()
    last = None if resume is None else _checkpoint_of(resume)
    settings = _with_given(
        last.settings if last else Settings(),
        loss=loss,
        optimizer=optimizer,
        schedule=schedule,
        batch_size=batch_size,
        theta_update=theta_update,
    )
    inputs, targets = net.checked_data(x, y, settings.loss)
    count = len(inputs)
    samples = Samples(inputs, targets, relative_weights(sample_weight, count, net.dtype))
    first = done = 0 if resume is None else len(resume.loss)
    every = whole_number(every, "every")
    total = done + within_limit(whole_number(epochs, "epochs", 0), "epochs", "that is", "use fewer")
    rate_at = SCHEDULES[choice(settings.schedule, SCHEDULES, "schedule")]
    recipe = _checked_recipe(count, settings)
    check_trainable(net, x=inputs, y=targets)
    state, rng = None, None
    if last:
        _check_same_network(net, last, "resume is the history of another network")
        _check_same_steps(settings, total, last)
        state, rng = copy.deepcopy((last.optimizer_state, last.rng))  # it may be resumed again
    batches = -(-count // recipe.batch_size)
    if batches > 1 and rng is None:
        rng = np.random.default_rng(seed)

    start = {key: net.params[key].copy() for key in net.trained}
    shapes = {key: value.shape for key, value in net.params.items()}
    weights = sum(value.size for value in net.params.values())
    most = max(1, _WORK_PER_CALL // (count * max(weights, 30)))
    losses = np.empty(total)
    losses[:done] = () if resume is None else resume.loss
    while True:  # from one callback to the next
        stop = min(total, done + every - done % every) if callback else total
        trainer, used = pick_trainer(net, samples, recipe, backend, state)
        try:
            while done < stop:
                part = min(stop - done, most)
                steps = np.arange(done * batches, (done + part) * batches).reshape(part, batches)
                rates = rate_at(steps / (total * batches))
                finished = trainer.run(rates, rng if batches > 1 else None)
                losses[done : done + len(finished)] = finished
                done += len(finished)
                if len(finished) < part:
                    break
        except Exception:
            _restore(net, start)
            raise
        if done < stop:
            _restore(net, start)
            raise DivergenceError(done + 1, History(losses[:done], used), obstacle(net, inputs))
        state = trainer.close()
        last = Checkpoint(settings, shapes, net.trained, state, rng, total)
        answer = callback(done, net) if callback and epochs else None
        if done == total or answer is True or answer is np.True_:  # not just any true value
            break
        # The callback may have changed anything, so the next trainer starts from what it left.
        net.validate()
        _check_same_network(net, last, "the callback has changed the network too much")
        check_trainable(net, x=inputs, y=targets)
    stalled = stall(net, start, samples, recipe.loss, losses[first:done])
    if stalled and warn:
        notice(stalled)
    if rng is not None and rng is seed:  # its owner may go on to draw from it
        last = last._replace(rng=copy.deepcopy(rng))
    return History(losses[:done], used, last, stalled)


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
    net.validate()
    dense = net.dense
    inputs = dense.checked_inputs(x)
    outputs = _on_kernels(backend, lambda kernels: kernels.predict(dense, inputs))
    return net.readout(dense(inputs) if outputs is None else outputs)


def _restore(net: Network, values: dict[str, Array]) -> None:
    for key, value in values.items():
        net.params[key][...] = value


def _with_given(settings: Settings, **arguments: Any) -> Settings:
    return settings._replace(**{name: a for name, a in arguments.items() if a is not None})


def _checked_recipe(samples: int, settings: Settings) -> Recipe:
    loss, optimizer, _, batch_size, theta_update = settings
    if isinstance(optimizer, type) or not (
        hasattr(optimizer, "init") and hasattr(optimizer, "update")
    ):
        raise ValueError(f"optimizer must be one such as refnet.Adam(0.01), not {optimizer!r}")
    size = samples if batch_size is None else min(samples, whole_number(batch_size, "batch_size"))
    is_direct = choice(theta_update, THETA_UPDATES, "theta_update") == "direct"
    return Recipe(as_loss(loss), optimizer, size, is_direct)


def _checkpoint_of(history: object) -> Checkpoint:
    if not isinstance(history, History):
        raise ValueError(f"resume must be a History that train returned, not {history!r}")
    if history.checkpoint is None:
        raise ValueError("resume holds no optimiser's state, as after a run that diverged")
    return history.checkpoint


def _check_same_network(net: Network, last: Checkpoint, problem: str) -> None:
    """The optimiser's state is of use only for the arrays that it was made for."""
    for key in last.shapes | net.params:
        then, now = last.shapes.get(key), net.params[key].shape if key in net.params else None
        if then != now:
            raise ValueError(f"{problem}: the shape of {key} was {then} and is {now}")
    for key in net.trained:
        if key not in last.trained:
            raise ValueError(f"{problem}: {key} was frozen, so the optimiser has no state for it")


def _check_same_steps(settings: Settings, epochs: int, last: Checkpoint) -> None:
    before = last.settings
    then, now = type(before.optimizer), type(settings.optimizer)
    if then is not now:
        raise ValueError(f"cannot resume a run of {then.__name__} with {now.__name__}")
    if before.theta_update != settings.theta_update:
        raise ValueError(f"cannot change theta_update from {before.theta_update!r} on resuming")
    if before.schedule == settings.schedule == "cosine" and epochs != last.planned_epochs:
        notice(
            "the resumed run follows a cosine of another length than its earlier epochs did. To "
            "split one cosine, ask the first call for all its epochs and stop it by a callback"
        )


def pick_trainer(
    net: Network, samples: Samples, recipe: Recipe, backend: str, state: Any = None
) -> tuple[Trainer, str]:
    """The trainer that `backend` asks for, and the name of the back end that it is.

    It starts from the optimiser's `state`, if that is given.
    """
    if trainer := _on_kernels(
        backend, lambda kernels: kernels.trainer(net, samples, recipe, state)
    ):
        return trainer, "numba"
    return ReferenceTrainer(net, samples, recipe, state), "numpy"


def _on_kernels(backend: str, work: Callable[[Any], Any]) -> Any:
    """What `work` makes with the kernels; or None, if NumPy is to do it."""
    if choice(backend, BACKENDS, "backend") == "numpy":
        return None
    with COMPILER_LOCK:
        from refnet.kernels import trainers  # only now, as it takes a while

    if trainers.is_switched_off():
        notice("running on NumPy, which is slower, because NUMBA_DISABLE_JIT is set")
        return None
    try:
        return work(trainers)
    except trainers.Untraceable as missing:
        if backend == "numba":
            message = f"there is no Numba kernel for {missing}; use the backend auto or numpy"
            raise ValueError(message) from None
        notice(f"running on NumPy, which is slower: there is no kernel for {missing}")
        return None
