"""Figures 1 and 2 of the barycentric paper: how neurons cut the plane."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap

from refnet.activations import activation
from refnet.arrays import Array
from refnet.barycentric_map import PAPER_TARGETS
from refnet.network import Network, mlp
from refnet.optimizers import Adam
from refnet.plots.style import INK, MARKERS, color, new_figure
from refnet.reporting import Figure
from refnet.training import train

STARTS = 8  # two hidden units are the fewest that can solve XOR, and they often get stuck
TICKS = np.linspace(-1.6, 1.6, 161)
PLANE = np.stack(np.meshgrid(TICKS, TICKS), axis=-1).reshape(-1, 2)
LIGHTNESS = LinearSegmentedColormap.from_list("lightness", ["#3d434f", "white"])


def figure_1(rng: np.random.Generator) -> Figure:
    """A threshold neuron beside a sigmoid one, on data that a line separates."""
    x, labels = _clusters([(-0.75, -0.55), (0.75, 0.55)], [0, 1], 0.6, rng)
    crisp, (fuzzy, _) = _perceptron(x, labels), _sigmoid_network([2, 1], x, labels, rng)
    drawing, axes = new_figure(1, 2, size=(8.4, 3.9))
    # A step has no smooth contour, so take the line from a sigmoid neuron with the same weights.
    line = Network(crisp.params, fuzzy.activations)(PLANE)
    _draw_surface(axes[0], crisp(PLANE), x, labels, "a threshold neuron", border=line)
    _draw_surface(axes[1], fuzzy(PLANE), x, labels, "a sigmoid neuron")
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
        hidden, output = net.layer_outputs(PLANE)
        _draw_surface(row[0], hidden[:, 0], x, labels, f"{name}: hidden unit h₁")
        _draw_surface(row[1], hidden[:, 1], x, labels, "hidden unit h₂")
        _draw_hidden_image(row[2], net, x, labels)
        _draw_surface(row[3], output[:, 0], x, labels, f"output: {accuracies[name]:.0%} right")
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
        net = mlp(sizes, "sigmoid", output="sigmoid", seed=rng)
        train(net, x, y, optimizer=Adam(0.1), epochs=250, backend="numpy")
        accuracy = float(np.mean((net(x)[:, 0] > 0.5) == labels))
        if accuracy == 1:
            break
    return net, accuracy


def _draw_hidden_image(ax: Axes, net: Network, x: Array, labels: Array) -> None:
    """The points as the output neuron sees them, over that neuron's value."""
    neuron = Network({"W0": net.params["W1"], "b0": net.params["b1"]}, net.activations[1:])
    ticks = np.linspace(-0.1, 1.1, len(TICKS))
    square = np.stack(np.meshgrid(ticks, ticks), axis=-1).reshape(-1, 2)
    hidden = net.layer_outputs(x)[0]
    _draw_surface(ax, neuron(square)[:, 0], hidden, labels, "the hidden layer's image", ticks)
    ax.set(xlabel="h₁", ylabel="h₂")


def _draw_surface(
    ax: Axes,
    values: Array,
    x: Array,
    labels: Array,
    title: str,
    ticks: Array = TICKS,
    border: Array | None = None,
) -> None:
    """A neuron's value as lightness, the line where it is ½, and the points."""
    surface = values.reshape(len(ticks), len(ticks))
    ends = ticks[0], ticks[-1]
    ax.imshow(surface, LIGHTNESS, vmin=0, vmax=1, origin="lower", extent=(*ends, *ends))
    levels = surface if border is None else border.reshape(surface.shape)
    if levels.min() < 0.5 < levels.max():
        ax.contour(ticks, ticks, levels, [0.5], colors=color(2), linewidths=1.8)
    for label in (0, 1):
        ax.plot(
            *x[labels == label].T, MARKERS[label], markersize=10 if len(x) < 10 else 5.5,
            color=color(label), markeredgecolor=INK, markeredgewidth=0.6,
        )  # fmt: skip
    ax.locator_params(integer=True)
    ax.grid(False)
    ax.spines[:].set_visible(True)
    ax.set(title=title, xlabel="x₁", ylabel="x₂", xlim=ends, ylim=ends)
