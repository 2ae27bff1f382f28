"""The calls on which an operation is tried: the user's own, and awkward ones made from it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from refnet._support.arrays import Array
from refnet.oracle.formats import Format
from refnet.oracle.frameworks import Call, Tensor
from refnet.oracle.frameworks.layouts import CHUNK, VIEWS, repeated
from refnet.oracle.fused.arguments import is_table

KINDS = ("tiny", "huge", "zeros", "offset", "views")
GIVEN = "the inputs as given"

# As powers of two. All tensors at once grow only a little: their products would leave no digits.
ALONE, TOGETHER = (-20, -9, 6, 16), (-14, -9, -4, 3)
MASKED = -6e4
ORDINARY = (2.0**-6, 2.0)


@dataclass(frozen=True)
class Case:
    name: str
    kind: str  # one of KINDS, or "given" or "ordinary"
    call: Call
    # How many times larger than in the ordinary case each varied tensor is.
    growth: dict[str, float] = field(default_factory=dict)

    @property
    def is_extreme(self) -> bool:
        return self.kind not in ("given", "ordinary", "views")

    @property
    def strains_float16(self) -> bool:
        """Whether the case was made so that a sum of squares, or its reciprocal, may overflow."""
        powers = [abs(math.log2(scale_of(self.call.tensors[name].values))) for name in self.growth]
        return self.kind == "zeros" or (self.kind in ("tiny", "huge") and max(powers) > 5)


def size_of(values: Array) -> float:
    """The root mean square of the entries that are not masked."""
    sizes = _live(values)
    largest = sizes.max(initial=0.0)
    return float(largest * np.sqrt(np.mean((sizes / largest) ** 2))) if largest else 0.0


def scale_of(values: Array) -> float:
    """The size of a typical entry that is not 0. For normal numbers it is their deviation."""
    sizes = _live(values)
    return 1.5 * float(np.median(sizes[sizes > 0])) if sizes.any() else 1.0


def _live(values: Array) -> Array:
    """The sizes of the finite entries, but for the likes of −10⁹ beside ordinary ones."""
    finite = np.asarray(values)[np.isfinite(values)]
    unmasked = finite[finite > MASKED * finite.max(initial=1.0)]
    return np.abs(unmasked if unmasked.size else finite)


def nudged(call: Call, names: list[str], size: float, seed: int) -> Call:
    """With these tensors and the upstream gradient off by random fractions of about `size`."""
    rng = np.random.default_rng(seed)

    def moved(tensor: Tensor) -> Tensor:
        change = size * rng.normal(size=tensor.values.shape)
        # A 0 must move too, to show the other side of a kink.
        return tensor.holding(tensor.values * (1 + change) + 1e-100 * change * (tensor.values == 0))

    changed = call.with_tensors({name: moved(call.tensors[name]) for name in names})
    return replace(changed, upstream={label: moved(t) for label, t in call.upstream.items()})


class Cases:
    """Every case for one call. Each gets an upstream gradient for the `outputs` of that call."""

    def __init__(
        self, call: Call, outputs: dict[str, Tensor], form: Format, rng: np.random.Generator
    ) -> None:
        self.outputs, self.form, self.rng = outputs, form, rng
        floats = [name for name, tensor in call.tensors.items() if tensor.is_float]
        self.varied = [name for name in floats if not is_table(call, name)]
        self.fixed = [k for k in floats if k not in self.varied and call.tensors[k].values.size > 1]
        self.plain = call.with_tensors({k: self._tamed(call.tensors[k]) for k in self.varied})
        self.given = self._case(GIVEN, "given", call)
        self.ordinary = self._case("inputs of ordinary size", "ordinary", self.plain)

    def awkward(self) -> Iterator[Case]:
        yield from self._views()
        if self.ordinary.call.upstream:  # a kernel may take another path then
            call = self.plain.differentiating(())
            yield replace(self.ordinary, name="no gradient asked for", call=call)
        if not self.varied:
            return
        alone = [min(power, 9) for power in ALONE] if self.form.name == "float16" else ALONE
        for power in TOGETHER:
            if len(self.varied) > 1 or power not in alone:
                yield self._scaled(self.varied, power)
        for name in self.varied:
            yield from (self._scaled([name], power) for power in alone)
            values = self.plain.tensors[name].values
            if values.min() < 0 < values.max():  # a running maximum that starts at 0 fails here
                far = -1024 * (1 + np.abs(values) / scale_of(values))
                yield self._changed(f"{name} below −1000", "huge", {name: far})
        name = self.varied[0]
        values, offset = self.plain.tensors[name].values, 32 if self.form.is_short else 1024
        gapped = np.where(self.rng.random(values.shape) < 0.1, 0, values)
        gapped[(0,) * max(values.ndim - 1, 1)] = 0
        yield self._changed(f"zeros in {name}, a whole row too", "zeros", {name: gapped})
        yield self._changed(f"{name} + {offset}", "offset", {name: values + offset})

    def _tamed(self, tensor: Tensor) -> Tensor:
        values = tensor.values
        if values.min() == values.max():  # weights of 1 hide a backward pass that forgets them
            values = values + (abs(values.flat[0]) or 1) * self.rng.uniform(-0.5, 0.5, values.shape)
        scale = scale_of(values)
        return tensor.holding(values if ORDINARY[0] <= scale <= ORDINARY[1] else values / scale)

    def _scaled(self, names: list[str], power: int) -> Case:
        size, tensors = 2.0**power, self.plain.tensors
        values = {k: tensors[k].values * (size / scale_of(tensors[k].values)) for k in names}
        name = f"{', '.join(names)} of size {size:.{5 if power > 0 else 1}g}"
        return self._changed(name, "huge" if power > 0 else "tiny", values)

    def _changed(self, name: str, kind: str, values: dict[str, Array]) -> Case:
        tensors, most = self.plain.tensors, self.form.max
        changed = {
            key: tensors[key].holding(np.where(np.isfinite(new), np.clip(new, -most, most), new))
            for key, new in values.items()
        }
        return self._case(name, kind, self.plain.with_tensors(changed))

    def _views(self) -> Iterator[Case]:
        call = self.ordinary.call
        tensors, upstream = call.tensors, call.upstream
        calls = {}
        for layout in VIEWS:
            views = {k: t.laid_out(layout) for k, t in tensors.items()}
            calls[f"inputs {layout.name}"] = call.with_tensors(views)
            views = {k: t.laid_out(layout) for k, t in upstream.items()}
            calls[f"the upstream gradient {layout.name}"] = replace(call, upstream=views)
        for k, t in tensors.items() if len(tensors) > 1 else ():  # one's strides may serve for all
            calls[f"only {k} {CHUNK.name}"] = call.with_tensors({k: t.laid_out(CHUNK)})
        views = {
            k: t.holding(np.full_like(t.values, 1.5)).laid_out(repeated(t.values.shape))
            for k, t in upstream.items()
        }
        calls[f"the upstream gradient {repeated(()).name}"] = replace(call, upstream=views)
        for name, one in calls.items():
            if any(t.layout.least_axes for t in (*one.tensors.values(), *one.upstream.values())):
                yield replace(self.ordinary, name=name, kind="views", call=one)

    def _case(self, name: str, kind: str, call: Call) -> Case:
        growth = {
            key: scale_of(call.tensors[key].values) / scale_of(self.plain.tensors[key].values)
            for key in self.varied
        }
        upstream = {label: self._upstream(y) for label, y in self.outputs.items() if y.has_gradient}
        return Case(name, kind, replace(call, upstream=upstream), growth)

    def _upstream(self, output: Tensor) -> Tensor:
        shape = output.values.shape
        values = self.rng.normal(size=shape)
        if math.prod(shape) == 1:  # a lone number near 1 would hide that it is never used
            values = np.copysign(self.rng.uniform(1.5, 3, shape), values)
        return Tensor(values, self.form.name).holding(values)
