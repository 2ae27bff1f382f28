"""What a bridge computes and the arrays that it holds, written once for both frameworks."""

from collections.abc import Iterable, Mapping
from typing import Any, Protocol

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation, activation
from refnet.activations.consistency import check_once
from refnet.approximation.products import ProductNetwork
from refnet.bridges.formulas import Formula, formula_of
from refnet.equations import Solution
from refnet.model import Model
from refnet.nn.network import Network

Thing = str | Activation | Network | ProductNetwork | Model | Solution
Arrays = Mapping[str, Any]

_COARSEST = 0.01  # the step between two values that an input can take, as a share of its spread
_MOST_ROUNDING = 0.001  # of one term of a model's output, as a share of the target's spread
_LARGE_WEIGHT = 100  # with none so large, a narrow type loses only the digits that one expects


class Framework(Protocol):
    """What PyTorch and JAX spell differently."""

    def activate(self, formula: Formula, x: Any, *params: Any) -> Any: ...
    def cast(self, x: Any, like: Any) -> Any: ...
    def where(self, condition: Any, yes: Any, no: Any) -> Any: ...


class Pipeline:
    """Named arrays, the keys of the trained ones, and a function of them and of x."""

    arrays: dict[str, Array]
    trained: tuple[str, ...]
    description: str
    has_own_dtype = True  # a network's arrays were fitted in their type, and may need its digits

    def compute(self, framework: Framework, arrays: Arrays, x: Any) -> Any:
        raise NotImplementedError

    def check_resolution(self, eps: float) -> None:
        """Raise a ValueError if inputs that were rounded to `eps` no longer tell rows apart."""

    def check_precision(self, eps: float) -> None:
        """Raise a ValueError if arrays that were rounded to `eps` no longer give the outputs."""

    def keywords(self) -> list[str]:
        """What a call may give other values for."""
        return list(self.arrays)

    def unlabelled(self, x: Any) -> Any:
        """x, unless it is a table: its columns would be taken by place, and not by name."""
        if hasattr(x, "columns") or isinstance(x, Mapping):
            raise ValueError(
                f"{self.description} takes an array here, not a table; for a model, pass "
                "model.features(rows)"
            )
        return x

    def __call__(self, framework: Framework, arrays: Arrays, x: Any) -> Any:
        if unknown := [key for key in arrays if key not in self.keywords()]:
            has = ", ".join(self.keywords()) or "none"
            raise ValueError(f"{self.description} has no parameter {unknown[0]!r}; it has {has}")
        return framework.cast(self.compute(framework, arrays, x), x)


class Elementwise(Pipeline):
    """An activation. `keys` names the arrays that hold some of its parameters.

    One that is an array has to be held. The others are compiled in, unless a call gives them.
    """

    has_own_dtype = False

    def __init__(self, f: Activation, keys: Mapping[str, str], suffix: str = "") -> None:
        check_once(f)
        self.f, self.description = f, repr(f)
        self.keys = {name: keys.get(name, name + suffix) for name in f.params}
        self.lengths = {name: rule.shape[0] for name, rule in f.declared.items() if rule.shape}
        held = [name for name, value in f.params.items() if name in keys or np.ndim(value)]
        self.arrays = {self.keys[name]: np.array(f.params[name]) for name in held}
        self.trained = tuple(keys.values())
        self._formulas: dict[tuple[str, ...], Formula] = {}
        self._formula(tuple(self._inputs(self.arrays)))  # what cannot be traced is refused now

    def keywords(self) -> list[str]:
        return list(self.keys.values())

    def compute(self, framework: Framework, arrays: Arrays, x: Any) -> Any:
        given = self._inputs(arrays)
        y = framework.activate(self._formula(tuple(given)), x, *given.values())
        return framework.cast(y, x)

    def _inputs(self, arrays: Arrays) -> dict[str, Any]:
        """The parameters that `arrays` holds, with each entry of a vector on its own."""
        inputs = {}
        for name, key in self.keys.items():
            if key in arrays and name in self.lengths:
                inputs.update({f"{name}[{i}]": arrays[key][i] for i in range(self.lengths[name])})
            elif key in arrays:
                inputs[name] = arrays[key]
        return inputs

    def _formula(self, names: tuple[str, ...]) -> Formula:
        if names not in self._formulas:
            self._formulas[names] = formula_of(self.f, names)
        return self._formulas[names]


class Layers(Pipeline):
    """A network, on inputs along the last axis."""

    def __init__(self, net: Network | ProductNetwork) -> None:
        net.validate()
        self.description, self.inputs = repr(net), net.sizes[0]
        self.arrays = {key: value.copy() for key, value in net.params.items()}
        dense, self.readout = net.dense, net.copy().readout
        self.layers = [self._layer(dense, i, net.frozen) for i in range(len(dense.activations))]
        self.trained = tuple(key for key in net.params if key not in net.frozen)

    def _layer(self, net: Network, i: int, frozen: frozenset[str]) -> Elementwise:
        f, keys = net.layer_activation(i), net.unit_keys(i)
        for name, key in list(keys.items()):
            # A fixed power q, the same in each unit, is far cheaper as a constant.
            rule = f.declared[name]
            if key in frozen and not (rule.trained or rule.shape or np.ptp(self.arrays[key])):
                f = f.with_params(**{name: self.arrays.pop(keys.pop(name))[0]})
        layer = Elementwise(f, keys, suffix=f"_of_layer{i}")
        self.arrays |= {key: value for key, value in layer.arrays.items() if key not in net.params}
        return layer

    def compute(self, framework: Framework, arrays: Arrays, x: Any) -> Any:
        h = framework.cast(as_rows(x, self.inputs), arrays["W0"])
        for i, layer in enumerate(self.layers):
            h = layer.compute(framework, arrays, h @ arrays[f"W{i}"] + arrays.get(f"b{i}", 0))
        return self.readout(h, arrays)


class Fitted(Pipeline):
    """A model, from its features to its outputs, both in the user's units."""

    def __init__(self, model: Model) -> None:
        self.description, self.network = repr(model), Layers(model.network)
        self.squash = Elementwise(model.squash, {}, "_of_squash") if model.squash else None
        self.link = Elementwise(model.link, {}, "_of_link") if model.link else None
        parts = (part for part in (self.network, self.squash, self.link) if part)
        self.arrays = {key: array for part in parts for key, array in part.arrays.items()}
        self.trained = self.network.trained
        last = model.network.params[f"W{len(model.network.sizes) - 2}"]
        # The outputs are standardised, so this many times their size cancels in the last sum.
        self.cancellation = float(np.abs(last).max())
        self.own_eps = float(np.finfo(model.network.dtype).eps)
        for name, scaling in {"x": model.x_scaling, "y": model.y_scaling}.items():
            if scaling is not None:
                self.arrays[f"{name}_mean"] = scaling.mean.copy()
                self.arrays[f"{name}_spread"] = scaling.spread.copy()

    def check_precision(self, eps: float) -> None:
        if eps > self.own_eps and self.cancellation > max(_MOST_ROUNDING / eps, _LARGE_WEIGHT):
            raise ValueError(
                f"{self.description} has output weights of up to {self.cancellation:.1g} that "
                "cancel, so in a narrower type its outputs would be noise. Keep the module in its "
                "own type, which takes inputs of any type, or fit with dtype='float32'"
            )

    def check_resolution(self, eps: float) -> None:
        steps, spread = eps * np.abs(self.arrays["x_mean"]), self.arrays["x_spread"]
        for i in np.flatnonzero((spread > 0) & (steps > _COARSEST * spread)):
            raise ValueError(
                f"feature {i} varies by {spread[i]:.3g}, but in this type it moves in steps of "
                f"about {steps[i]:.3g}; pass NumPy's float64 rows outside jit, or switch on 64-bit "
                "mode with jax.config.update('jax_enable_x64', True)"
            )

    def compute(self, framework: Framework, arrays: Arrays, x: Any) -> Any:
        mean, spread, where = arrays["x_mean"], arrays["x_spread"], framework.where
        x = framework.cast(as_rows(x, len(mean), ": pass model.features(rows)"), mean)
        counts = (x == x) & (spread > 0)  # a gap is the mean, and so is all of a constant column
        x = where(counts, x, 0)
        x = self.squash.compute(framework, arrays, x) if self.squash else x
        z = where(counts, x - mean, 0) / where(spread > 0, spread, 1)
        y = framework.cast(self.network.compute(framework, arrays, z), mean)
        y = y * arrays["y_spread"] + arrays["y_mean"] if "y_mean" in arrays else y
        return self.link.compute(framework, arrays, y) if self.link else y


def as_rows(x: Any, inputs: int, advice: str = "") -> Any:
    """x with the inputs on its last axis. With one input a list of samples will do, as in NumPy."""
    if inputs == 1 and x.ndim <= 1 and tuple(x.shape) != (1,):
        return x[..., None]
    if tuple(x.shape[-1:]) != (inputs,):
        raise ValueError(f"x has shape {tuple(x.shape)}, but a row has {inputs} inputs{advice}")
    return x


def pipeline_of(thing: Thing, train: Iterable[str]) -> Pipeline:
    names = [train] if isinstance(train, str) else list(train)
    thing = thing.network if isinstance(thing, Solution) else thing
    if isinstance(thing, Network | ProductNetwork | Model):
        if names:
            raise ValueError("train= is for an activation; give a network's to mlp or fit")
        return Fitted(thing) if isinstance(thing, Model) else Layers(thing)
    if not isinstance(thing, str | Activation | type):
        raise ValueError(f"expected an activation, its name, a Network or a Model, not {thing!r}")
    f = activation(thing)
    if unknown := [name for name in names if name not in f.declared]:
        has = ", ".join(f.declared) or "none"
        raise ValueError(
            f"cannot train {unknown[0]!r}: it is no parameter of {f.name}; it has {has}"
        )
    return Elementwise(f, {k: k for k, rule in f.declared.items() if rule.trained or k in names})
