"""The calls on which an operation is tried: the user's own, and awkward ones made from it."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from refnet._support.arrays import Array
from refnet.oracle.formats import Format
from refnet.oracle.frameworks import Call, Tensor
from refnet.oracle.frameworks.calls import Mode
from refnet.oracle.frameworks.layouts import CHUNK, REPEATED, VIEWS

EXTREME = ("tiny", "huge", "zeros", "offset", "masks", "confident", "ties")
SECOND_ORDER: dict[str, Mode] = {"double-backward": "double backward", "forward-mode": "forward"}
KINDS = (*EXTREME, "views", "order", "frozen", "parameters", "shapes", *SECOND_ORDER)
GIVEN = "the inputs as given"

# As powers of two. All tensors at once grow only a little: their products would leave no digits.
ALONE, TOGETHER = (-20, -9, 6, 16), (-14, -9, -4, 3)
MASKED = -6e4
ORDINARY = (2.0**-6, 2.0)
MOST_FROZEN = 12  # of a module's parameters, those that are frozen one at a time
SPREAD = math.sqrt(3)  # of uniform numbers with a deviation of 1
SAMPLE = 2**14  # entries that are enough for a median


@dataclass(frozen=True)
class Case:
    name: str
    kind: str  # one of KINDS, or "given" or "ordinary"
    call: Call
    is_extreme: bool = False
    is_variant: bool = False  # whether it has the very numbers of the ordinary case
    # How many times larger than in the ordinary case each varied tensor is.
    growth: dict[str, float] = field(default_factory=dict)
    ties: dict[str, Array] = field(default_factory=dict)  # a tensor's tied entries share a number

    @cached_property
    def scales(self) -> list[float]:
        return [scale_of(self.call.tensors[name].values) for name in self.growth]

    @property
    def strains_float16(self) -> bool:
        """Whether the case was made so that a sum of squares, or its reciprocal, may overflow."""
        power = max((abs(math.log2(scale)) for scale in self.scales), default=0)
        return self.kind == "zeros" or (self.is_extreme and power > 5)


def size_of(values: Array) -> float:
    """The root mean square of the entries that are not masked."""
    live, largest = _live(values)
    if 1e-100 < largest < 1e100:
        return math.sqrt(np.vdot(live, live) / live.size)
    return float(largest * np.sqrt(np.mean((live / largest) ** 2))) if largest else 0.0


def scale_of(values: Array) -> float:
    """The size of a typical entry that is not 0. For normal numbers it is their deviation."""
    sample = sampled(values)
    sizes = np.abs(_live(sample if sample.any() else values)[0])
    return 1.5 * float(np.median(sizes[sizes > 0])) if sizes.any() else 1.0


def sampled(values: Array) -> Array:
    """Some entries from all over a large tensor. The stride is odd, as few rows' lengths are."""
    return np.ravel(values)[:: np.size(values) // SAMPLE | 1]


def _live(values: Array) -> tuple[Array, float]:
    """The finite entries, but for the likes of −10⁹ beside ordinary ones, and the largest size."""
    low, high = np.min(values, initial=0.0), np.max(values, initial=0.0)
    if MASKED * max(high, 1) < low <= high < np.inf:
        return values, float(max(high, -low))
    finite = np.asarray(values)[np.isfinite(values)]
    unmasked = finite[finite > MASKED * finite.max(initial=1.0)]
    live = unmasked if unmasked.size else finite
    return live, float(np.abs(live).max(initial=0.0))


def nudged(call: Call, names: list[str], size: float, seed: int, at_zero: float = 0.0) -> Call:
    """With these tensors and the upstream gradient off by random fractions of about `size`.

    A 0 moves by `at_zero` times its tensor's scale, to show the other side of a kink or a tie.
    """
    rng = np.random.default_rng(seed)

    def moved(tensor: Tensor) -> Tensor:
        values, noise = tensor.values, size * rng.uniform(-SPREAD, SPREAD, tensor.values.shape)
        new = values * (1 + noise)
        if at_zero and not values.all():
            new = np.where(values == 0, at_zero * scale_of(values) * noise / abs(size or 1), new)
        return tensor.holding(new)

    changed = call.with_tensors({name: moved(call.tensors[name]) for name in names})
    return replace(changed, upstream={label: moved(t) for label, t in call.upstream.items()})


def upstream_for(outputs: Mapping[str, Tensor], rng: np.random.Generator) -> dict[str, Tensor]:
    """A random upstream gradient for each output that takes one."""
    upstream = {}
    for label, output in outputs.items():
        if output.has_gradient:
            values = rng.normal(size=output.values.shape)
            if values.size == 1:  # a lone number near 1 would hide that it is never used
                values = np.copysign(rng.uniform(1.5, 3, values.shape), values)
            upstream[label] = Tensor(values, output.dtype).holding(values)
    return upstream


class Cases:
    """The cases for one call. Each gets an upstream gradient for the `outputs` of that call."""

    def __init__(
        self, call: Call, outputs: dict[str, Tensor], form: Format, rng: np.random.Generator
    ) -> None:
        self.outputs, self.form, self.rng = outputs, form, rng
        self.varied = sorted(call.floats("input"), key=lambda name: name not in call.arguments)
        self._upstream = upstream_for(outputs, rng)
        self.plain = call.with_tensors({k: self._tamed(t) for k, t in call.tensors.items()})
        self.given = replace(
            self._case(GIVEN, "given", call),
            call=replace(call, upstream=upstream_for(outputs, rng)),
        )
        self.ordinary = self._case("inputs of ordinary size", "ordinary", self.plain)
        # Matrices of weights set the scale of a model's inputs, and multiply them with themselves.
        self._is_model = any(call.tensors[k].values.ndim > 1 for k in call.floats("parameter"))

    def views(self) -> Iterator[Case]:
        call = self.ordinary.call
        tensors, upstream = call.inputs, call.upstream
        calls = {}
        for layout in VIEWS:
            if any(one.values.ndim >= layout.least_axes for one in tensors.values()):
                views = {k: t.laid_out(layout) for k, t in tensors.items()}
                calls[f"inputs {layout.name}"] = call.with_tensors(views)
            if any(one.values.ndim >= layout.least_axes for one in upstream.values()):
                views = {k: t.laid_out(layout) for k, t in upstream.items()}
                calls[f"the upstream gradient {layout.name}"] = replace(call, upstream=views)
        for k, t in tensors.items() if len(tensors) > 1 else ():  # one's strides may serve for all
            if t.values.ndim and t.role != "parameter":
                calls[f"only {k} {CHUNK.name}"] = call.with_tensors({k: t.laid_out(CHUNK)})
        yield from (self._variant(name, "views", one) for name, one in calls.items())
        if any(one.values.ndim for one in upstream.values()):
            full = {k: t.holding(np.full_like(t.values, 1.5)) for k, t in upstream.items()}
            call = replace(call, upstream={k: t.laid_out(REPEATED) for k, t in full.items()})
            name = f"the upstream gradient {REPEATED.name}"
            yield replace(self.ordinary, name=name, kind="views", call=call)

    def frozen(self) -> Iterator[Case]:
        """A kernel may take another path when a gradient is not needed."""
        call = self.ordinary.call
        if not call.upstream:
            return
        yield self._variant("no gradient asked for", "frozen", self.plain.differentiating(()))
        weights = [name for name in call.differentiated if call.tensors[name].role == "parameter"]
        inputs = [name for name in call.differentiated if name not in weights]
        groups = {
            k: [k] for k in [*inputs, *weights[:: math.ceil(len(weights) / MOST_FROZEN) or 1]]
        }
        if len(weights) > 1:
            groups["all parameters"] = weights
        for name, group in groups.items():
            if others := set(call.differentiated) - set(group):
                yield self._variant(f"{name} frozen", "frozen", call.differentiating(others))

    def orders(self) -> Iterator[Case]:
        """A kernel may keep what its backward pass needs where another pass overwrites it."""
        call = self.ordinary.call
        others = {}
        for name, tensor in call.inputs.items():
            if name in self.varied:
                others[name] = tensor.holding(0.7 * np.roll(tensor.values, 1, 0))
            elif tensor.values.ndim and not self.varied:  # the tokens of an embedding, say
                others[name] = replace(tensor, values=np.roll(tensor.values, 1, 0))
        between = replace(call, between=call.with_tensors(others))
        yield self._variant("a second forward pass before the backward pass", "order", between)
        if call.upstream:
            twice = replace(call, mode="second backward")
            yield self._variant("a second backward pass, with retain_graph", "order", twice)

    def extremes(self) -> Iterator[Case]:
        if not self.varied:
            return
        most = 6 if self._is_model else 9 if self.form.name == "float16" else ALONE[-1]
        alone = sorted({min(power, most) for power in ALONE})
        for power in TOGETHER:
            if len(self.varied) > 1 or power not in alone:
                yield self.scaled(self.varied, power)
        for name in self.varied:
            yield from (self.scaled([name], power) for power in alone)
            values = self.plain.tensors[name].values
            # A running maximum that starts at 0 fails here.
            if values.min() < 0 < values.max() and not self._is_model:
                far = -1024 * (1 + np.abs(values) / scale_of(values))
                yield self.changed(f"{name} below −1000", "huge", {name: far})
        name = self.varied[0]
        values = self.plain.tensors[name].values
        gapped = np.where(self.rng.random(values.shape) < 0.1, 0, values)
        gapped[(0,) * max(values.ndim - 1, 1)] = 0
        yield self.changed(f"zeros in {name}, a whole row too", "zeros", {name: gapped})
        offset = 32 if self.form.is_short or self._is_model else 1024
        yield self.changed(f"{name} + {offset}", "offset", {name: values + offset})

    def other_parameters(self) -> Case:
        """Random parameters of the size that initialisers give, in place of the user's."""
        values = {}
        for name in self.plain.floats("parameter"):
            if (tensor := self.plain.tensors[name]).has_gradient:
                fan_in = math.prod(tensor.values.shape[1:])
                values[name] = self.rng.normal(size=tensor.values.shape) / math.sqrt(fan_in)
        case = self.changed("random values for the parameters", "parameters", values)
        return replace(case, is_extreme=True)

    def second_order(self, kind: str, with_huge: bool) -> Iterator[Case]:
        mode = SECOND_ORDER[kind]
        huge = [self.scaled(self.varied[:1], 6)] if with_huge and self.varied else []
        for case in (self.ordinary, *huge):
            call, tangents = case.call, {}
            # PyTorch's forward mode cannot move a module's parameters.
            for name in (k for k in call.differentiated if mode != "forward" or k in call.inputs):
                tensor = call.tensors[name]
                size = min(scale_of(tensor.values), 1) * np.isfinite(tensor.values)
                values = size * self.rng.normal(size=tensor.values.shape)
                tangents[name] = Tensor(values, tensor.dtype, device=tensor.device).holding(values)
            if tangents and call.upstream:
                call = replace(call, mode=mode, tangents=tangents)
                yield replace(case, name=f"{case.name}, in {mode} mode", kind=kind, call=call)

    def scaled(self, names: list[str], power: int) -> Case:
        size, tensors = 2.0**power, self.plain.tensors
        values = {k: tensors[k].values * (size / scale_of(tensors[k].values)) for k in names}
        name = f"{', '.join(names)} of size {size:.{5 if power > 0 else 1}g}"
        return self.changed(name, "huge" if power > 0 else "tiny", values)

    def changed(self, name: str, kind: str, values: dict[str, Array]) -> Case:
        """The ordinary case with these values, of which the finite ones are kept finite."""
        tensors, most = self.plain.tensors, self.form.max
        changed = {
            key: tensors[key].holding(np.where(np.isinf(new), new, np.clip(new, -most, most)))
            for key, new in values.items()
        }
        return self._case(name, kind, self.plain.with_tensors(changed))

    def _tamed(self, tensor: Tensor) -> Tensor:
        values, role = tensor.values, tensor.role
        may_vary = role in ("input", "parameter") or (role == "buffer" and values.size > 1)
        if not (tensor.is_float and may_vary):
            return tensor
        # Weights of 1 hide a backward pass that forgets them.
        if values.min() == values.max():
            values = values + (abs(values.flat[0]) or 1) * self.rng.uniform(-0.5, 0.5, values.shape)
        if role == "input" and not ORDINARY[0] <= (scale := scale_of(values)) <= ORDINARY[1]:
            values = values / scale
        return tensor if values is tensor.values else tensor.holding(values)

    def _variant(self, name: str, kind: str, call: Call) -> Case:
        return replace(self.ordinary, name=name, kind=kind, call=call, is_variant=True)

    def _case(self, name: str, kind: str, call: Call) -> Case:
        growth = {
            key: scale_of(call.tensors[key].values) / scale_of(self.plain.tensors[key].values)
            for key in self.varied
        }
        # A large upstream gradient has every sign and size among its entries, and can serve again.
        is_large = sum(one.values.size for one in self._upstream.values()) > SAMPLE
        upstream = self._upstream if is_large else upstream_for(self.outputs, self.rng)
        return Case(name, kind, replace(call, upstream=upstream), kind in EXTREME, growth=growth)
