"""Which networks a comparison enters, and what they are called."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from refnet._support.arrays import choice
from refnet.activations import Activation, activation, activation_names, built_in
from refnet.model.designs import ARCHITECTURES, Design

DEFAULT_ACTIVATIONS = ("relu", "elu", "gelu", "silu", "tanh", "b-relu", "b-gelu", "b-tanh")


def candidates(
    activations: str | Activation | Sequence[str | Activation] | None,
    architectures: str | Sequence[str] | None,
    hidden: tuple[int, ...],
    inputs: int,
    train: Iterable[str] = (),
) -> dict[str, Design]:
    """Each activation in each architecture that suits it, by name.

    Whatever the caller named must take part, or it is an error. Only defaults are passed over.
    """
    functions = [activation(f) for f in _listed(activations, DEFAULT_ACTIVATIONS, "activations")]
    layouts = _listed(architectures, ARCHITECTURES, "architectures")
    for layout in layouts:
        choice(layout, ARCHITECTURES, "architecture")
    trained = [train] if isinstance(train, str) else list(train)
    for name in trained:
        if not any(name in f.params for f in functions):
            raise ValueError(f"train names {name!r}, but no activation here has that parameter")
    grid = [
        [
            Design(f, layout, hidden, tuple(p for p in trained if p in f.params))
            for layout in layouts
        ]
        for f in functions
    ]
    required = [*grid] if activations is not None else []
    if architectures is not None:
        required += [list(column) for column in zip(*grid, strict=True)]
    for designs in required:
        if all(design.obstacle(inputs) for design in designs):
            raise ValueError(designs[-1 if architectures is not None else 0].obstacle(inputs))
    named: dict[str, Design] = {}
    taken = {activation_label(f) for f in functions if _label_means(f)}
    for design in (design for row in grid for design in row if not design.obstacle(inputs)):
        name = activation_label(design.activation)
        if name in taken and not _label_means(design.activation):
            name += " (yours)"
        if design.architecture != "mlp":
            name += f"/{design.architecture}"
        if named.setdefault(name, design) != design:
            raise ValueError(f"two different activations are both called {name}; rename one")
    return named


def activations_of(designs: Mapping[str, Design]) -> dict[str, str]:
    """For each candidate's name, the part of it that names the activation."""
    return {name: name.removesuffix(f"/{design.architecture}") for name, design in designs.items()}


def activation_label(f: Activation) -> str:
    """The name with each setting that is not at its default, such as "b-gelu:theta=0.1"."""
    changed = []
    for name, value in _changed_settings(f).items():
        text = value if isinstance(value, str) else " ".join(f"{v:.12g}" for v in np.ravel(value))
        changed.append(f"{name}={text}")
    return f"{f.name}:{','.join(changed)}" if changed else f.name


def _changed_settings(f: Activation) -> dict[str, Any]:
    defaults = {name: rule.default for name, rule in f.declared.items()} | {"normalization": "unit"}
    settings = f.params | {"normalization": getattr(f, "normalization", "unit")}
    return {name: v for name, v in settings.items() if not np.array_equal(v, defaults[name])}


def _label_means(f: Activation) -> bool:
    """Whether a reader who looks up the label in the manual finds this very activation."""
    try:
        return built_in(f.name, **_changed_settings(f)) == f
    except ValueError:
        return False


def trainable_names() -> list[str]:
    """Every registered activation and bell that a gradient can pass."""
    return [name for name in activation_names() if activation(name).trainable]


def _listed(given: Any, default: Sequence[str], what: str) -> list[Any]:
    if given is None:
        return list(default)
    if isinstance(given, str) or not isinstance(given, Iterable):
        return [given]
    if not (items := list(given)):
        raise ValueError(f"{what} is empty")
    return items
