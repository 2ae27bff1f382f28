"""Figures 1 and 2 of the barycentric paper: how neurons cut the plane."""

from functools import partial

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import activation
from refnet.building import mlp
from refnet.nn.network import Network
from refnet.nn.optimizers import Adam
from refnet.plots.barycentric_map import PAPER_TARGETS
from refnet.plots.neurons import plot_neuron
from refnet.plots.style import new_figure
from refnet.reporting import Figure
from refnet.training import train

STARTS = 8  # two hidden units are the fewest that can solve XOR, and they often get stuck


def figure_1(rng: np.random.Generator) -> Figure:
    """A threshold neuron beside a sigmoid one, on data that a line separates."""
    x, labels = _clusters([(-0.75, -0.55), (0.75, 0.55)], [0, 1], 0.6, rng)
    crisp, (fuzzy, _) = _perceptron(x, labels), _sigmoid_network([2, 1], x, labels, rng)
    drawing, axes = new_figure(1, 2, size=(8.4, 3.9))
    # A step has no smooth contour, so take the line from a sigmoid neuron with the same weights.
    line = Network(crisp.params, fuzzy.activations)
    plot_neuron(axes[0], crisp, x, labels, border=line).set_title("a threshold neuron")
    plot_neuron(axes[1], fuzzy, x, labels).set_title("a sigmoid neuron")
    drawing.colorbar(axes[1].images[0], ax=axes, label="output", shrink=0.8)
    return Figure.of(
        "transfer-neurons",
        "Figure 1. The perceptron rule stops at the first line that separates the classes, however "
        "near it passes to one of them. A sigmoid's output also tells how far a point is from the "
        "line, so lowering the MSE moves the line into the middle of the gap.",
        drawing,
    )


def figure_2(rng: np.random.Generator) -> tuple[Figure, dict[str, float]]:
    """Two problems that no line solves, and the accuracy of a 2-2-1 network on each."""
    stripe = [(-0.4, -1.15), (-1, 0.35), (0, 0), (1, -0.35), (0.4, 1.15)]
    problems = {
        "stripe": _clusters(stripe, [0, 1, 1, 1, 0], 0.35, rng),
        "XOR": (np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)]), np.array([0, 1, 1, 0])),
    }
    drawing, axes = new_figure(2, 4, size=(12, 6.5), gridspec_kw={"hspace": 0.08})
    accuracies = {}
    for row, (name, (x, labels)) in zip((axes[:4], axes[4:]), problems.items(), strict=True):
        net, accuracies[name] = _sigmoid_network([2, 2, 1], x, labels, rng)
        for unit, title in enumerate((f"{name}: hidden unit h₁", "hidden unit h₂")):
            plot_neuron(row[unit], partial(_hidden_unit, net, unit), x, labels).set_title(title)
        last = Network({"W0": net.params["W1"], "b0": net.params["b1"]}, net.activations[1:])
        plot_neuron(row[2], last, net.layer_outputs(x)[0], labels, ends=(-0.1, 1.1))
        row[2].set(title="the hidden layer's image", xlabel="h₁", ylabel="h₂")
        plot_neuron(row[3], net, x, labels).set_title(f"output: {accuracies[name]:.0%} right")
    caption = (
        "Figure 2. No line separates the classes of a stripe or of XOR. Each of two hidden sigmoid "
        "units draws one soft line (dark is 0, white is 1). Their values (h₁, h₂) move the points "
        "into the unit square, where the output neuron needs just one line. "
        "Training starts again if it gets stuck."
    )
    return Figure.of("transfer-xor", caption, drawing), accuracies


def _clusters(
    centres: list[tuple[float, float]], classes: list[int], radius: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Sixty points, spread evenly over a disc around each centre."""
    size = 60 // len(centres)
    distance, angle = radius * np.sqrt(rng.random((60, 1))), rng.uniform(0, 2 * np.pi, 60)
    offsets = distance * np.column_stack([np.cos(angle), np.sin(angle)])
    return np.repeat(centres, size, axis=0) + offsets, np.repeat(classes, size)


def _perceptron(x: Array, labels: Array) -> Network:
    """Rosenblatt's rule, which needs no slope. It ends because the classes are separable."""
    weights, bias = np.array([[1.0], [-1.0]]), np.zeros(1)
    net = Network({"W0": weights, "b0": bias}, [activation("threshold")])
    while (errors := labels - net(x)[:, 0]).any():
        first = np.flatnonzero(errors)[0]
        weights += 0.1 * errors[first] * x[first, :, None]
        bias += 0.1 * errors[first]
    return net


def _sigmoid_network(
    sizes: list[int], x: Array, labels: Array, rng: np.random.Generator
) -> tuple[Network, float]:
    """The first network that gets every point right, or the last one tried, and its accuracy."""
    y = np.take(PAPER_TARGETS, labels)
    for _ in range(STARTS):
        net = mlp(sizes, "sigmoid", output="sigmoid", init="lecun", seed=rng)
        train(net, x, y, optimizer=Adam(0.1), epochs=250, backend="numpy")
        accuracy = float(np.mean((net(x)[:, 0] > 0.5) == labels))
        if accuracy == 1:
            break
    return net, accuracy


def _hidden_unit(net: Network, unit: int, x: Array) -> Array:
    return net.layer_outputs(x)[0][:, unit]
