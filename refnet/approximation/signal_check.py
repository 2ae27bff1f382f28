"""Naming what keeps a network from learning, when the cause lies in how it carries a signal."""

from collections.abc import Mapping

import numpy as np

from refnet._support.arrays import Array
from refnet.approximation.signal_statistics import LayerStatistics, measured
from refnet.nn.descent import Samples
from refnet.nn.losses import Loss, mse
from refnet.nn.network import Network

ROWS = 128  # enough to tell, and quick beside any training
FAR_OFF = 1000  # a factor from the first hidden layer to the last
MOST = 0.95
NO_PROGRESS = 0.9  # a loss that keeps this share of a constant's is hardly better
FEWEST_EPOCHS = 3  # a shorter call may be one turn of the caller's own loop
STALLED = "training has stalled, and the network hardly beats a constant"
ADVICE = (
    'Standardise the inputs and start from init="shaped". refnet.signal(net, x) shows what each '
    "layer does"
)


def cause(layers: LayerStatistics) -> str | None:
    """What is wrong in the hidden layers, if anything is. Layers count from 0, as W0 does."""
    spread, saturated, dead, gradient = (values[:-1] for values in layers)
    if len(spread) == 0 or spread[0] == 0:  # no hidden layer, or no signal to carry
        return None
    # Of two causes the one that comes first is named, as it brings about the other.
    grown = ~(spread <= FAR_OFF * spread[0])
    faded = np.zeros(len(spread), bool)
    if spread[-1] < spread[0] / FAR_OFF:
        faded = spread < spread[0] / FAR_OFF
    # Sums that shrink towards a flat point of σ look saturated, but the shrinking is the cause.
    flat = (saturated >= MOST) & (spread > spread[0] / 10)
    for i in np.flatnonzero(grown | faded | flat)[:1]:
        layer = f"layer {i} (W{i}, b{i})"
        if grown[i]:
            return f"the signal explodes: by {layer} the sums have grown a thousandfold"
        if faded[i]:
            return (
                f"the signal and the gradient vanish: by {layer} the sums are nearly the "
                "same for every row"
            )
        if dead[i] >= MOST:
            return f"the units of {layer} are dead: they have no slope, and one output"
        return f"the units of {layer} are saturated: they have no slope on most rows"
    if gradient[0] > FAR_OFF * gradient[-1]:
        return "the gradient explodes: it grows a thousandfold on its way back to the first layer"
    if gradient[0] < gradient[-1] / FAR_OFF:
        return "the gradient vanishes: it shrinks a thousandfold on its way back to the first layer"
    return None


def obstacle(net: Network, x: Array) -> str | None:
    """What keeps `net` from learning on the inputs `x`, with advice; or None."""
    found = cause(measured(net, x[_some_rows(len(x))]))
    return found and f"{found}. {ADVICE}"


def stall(
    net: Network, start: Mapping[str, Array], samples: Samples, loss: Loss, losses: Array
) -> str | None:
    """The reason, if training that began at the arrays `start` hardly beats a constant."""
    if len(net.activations) == 1 or len(losses) < FEWEST_EPOCHS:
        return None
    # The best constant's squared error is known, which spares a small run a forward pass.
    is_plain_mse = loss is mse and samples.weights is None
    if is_plain_mse and losses[-1] < NO_PROGRESS * samples.y.var(axis=0).mean():
        return None
    rows = _some_rows(len(samples.x))
    x, y = samples.x[rows], samples.y[rows]
    with np.errstate(all="ignore"):
        outputs = net.forward(x)[2][-1]
        constant = np.tile(outputs.mean(axis=0), (len(x), 1))
        if loss(outputs, y, None)[0] < NO_PROGRESS * loss(constant, y, None)[0]:
            return None
    now = measured(net, x)
    if not cause(now):  # it may only need more epochs, or there may be nothing to learn
        return None
    at_start = net.copy()
    at_start.params.update(start)
    if found := obstacle(at_start, x):
        return f"{STALLED}. From the start, {found}"
    if (now.saturated[:-1] >= MOST).any():
        return (
            f"{STALLED}. Its steps have left a layer's units dead or saturated, so lower the "
            "learning rate"
        )
    return None


def _some_rows(count: int) -> Array:
    return np.linspace(0, count - 1, min(count, ROWS)).astype(int)
