"""`signal`: what each layer of a network does to the inputs and to the gradient."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from refnet.approximation.signal_check import cause
from refnet.approximation.signal_statistics import LayerStatistics, measured, predicted
from refnet.nn.network import Network

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_ROWS = 2000


@dataclass(frozen=True, eq=False, repr=False)
class Signal:
    """What `refnet.signal` returns. Printing it shows a line for each layer.

    Attributes:
        measured, predicted: each has the arrays `spread`, `saturated`, `dead` and `gradient`,
            with an entry for each layer. Entry 0 is the layer of W0 and b0, and the output layer
            comes last.

    >>> import numpy as np, refnet
    >>> x = np.random.default_rng(0).normal(size=(100, 8))
    >>> report = signal(refnet.mlp([8, 32, 1], "relu", seed=0), x)
    >>> report.measured.saturated.round(1), report.predicted.saturated.round(1)
    (array([0.5, 0. ]), array([0.5, 0. ]))
    """

    measured: LayerStatistics
    predicted: LayerStatistics

    @property
    def problem(self) -> str | None:
        """What would keep the network from learning, in a sentence; or None."""
        return cause(self.measured)

    def plot(self) -> "Figure":
        """A Matplotlib figure of the spread, the flat units and the gradient against the layer."""
        from refnet.plots.signal import signal_figure

        return signal_figure(self.measured, self.predicted)

    def summary(self) -> str:
        """The table of layers, and the problem if there is one."""
        names = "".join(f"{name:>22}" for name in LayerStatistics._fields)
        lines = [f"{'':5}{names}", "layer" + f"{'measured':>12}{'predicted':>10}" * 4]
        for i in range(len(self.measured.spread)):
            cells = zip(self.measured, self.predicted, (".3g", ".0%", ".0%", ".3g"), strict=True)
            row = "".join(f"{a[i]:12{form}}{b[i]:10{form}}" for a, b, form in cells)
            lines.append(f"{i:5}{row}")
        found = self.problem or "no problem was found in the hidden layers"
        return "\n".join([*lines, "", f"{found[0].upper()}{found[1:]}."])

    def __repr__(self) -> str:
        return self.summary()


def signal(net: Network, x: ArrayLike) -> Signal:
    """Follow some inputs through a network, and a gradient back.

    Args:
        net: a network, trained or not. The prediction takes the inputs of each layer to be
            independent, which training makes less true.
        x: at least two rows of inputs. Of more than 2,000, evenly spaced ones are used.

    >>> import numpy as np, refnet
    >>> x, sizes = np.random.default_rng(0).normal(size=(100, 8)), [8, *[32] * 10, 1]
    >>> signal(refnet.mlp(sizes, "sigmoid", init="lecun", seed=0), x).problem[:34]
    'the signal and the gradient vanish'
    >>> print(signal(refnet.mlp(sizes, "sigmoid", init="shaped", seed=0), x).problem)
    None
    """
    net = net.as_network()
    net.validate()
    inputs = net.checked_inputs(x)
    if (inputs == inputs[0]).all():
        raise ValueError("x must have at least two different rows, or there is no signal to follow")
    inputs = inputs[:: -(-len(inputs) // MOST_ROWS)]
    return Signal(measured(net, inputs), predicted(net, inputs))
