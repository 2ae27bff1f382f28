"""`check_torch` and `check_jax`: a framework's function, with derivatives by its own autodiff.

Each backward pass is given a random upstream gradient, which is then divided out again. With the
usual upstream gradient of ones, a backward pass that forgets to multiply by it would look right.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.activations.parameter import split_entry
from refnet.oracle.calling import Misbehaviour, require_callable
from refnet.oracle.elementwise.checking import DomainLike, Examination, examination
from refnet.oracle.elementwise.probes import DEFAULT_DOMAIN
from refnet.oracle.elementwise.quantities import Reference, entries_of
from refnet.oracle.elementwise.report import CheckReport, Finding
from refnet.oracle.formats import Format
from refnet.oracle.frameworks import NO_GRADIENT, Call, Function, Jax, Tensor, Torch
from refnet.oracle.frameworks.layouts import CONTIGUOUS, REPEATED, VIEWS, Layout
from refnet.oracle.frameworks.trees import map_leaves

ROWS = (3, 16)  # the last axes of x where it is to have more than one


def check_torch(
    activation: Reference,
    function: Function,
    *,
    grad2: bool = False,
    params: Iterable[str] = (),
    dtype: Any = "float64",
    domain: DomainLike = DEFAULT_DOMAIN,
    device: Any = "cpu",
    rtol: float | None = None,
    atol: float | None = None,
) -> CheckReport:
    """Judge a PyTorch function's value and backward pass, and with `grad2` its double backward.

    It is also tried on strided and transposed views, and may overwrite only what autograd knows of.

    Args:
        activation: as for `check`, like `dtype`, `domain`, `rtol` and `atol`. The type may also be
            "bfloat16".
        function: from a tensor x to one of the same shape.
        grad2: whether to judge the second derivative.
        params: parameters whose derivatives to judge. Each is passed by keyword, as a tensor
            shaped like x, and a vector as a list of such tensors.
        device: where the function runs.

    >>> import torch
    >>> check_torch("mish", torch.nn.functional.mish, dtype="bfloat16").verdict
    'accurate'
    """
    torch, exam = Torch(), examination(activation, dtype, domain, rtol, atol)
    return _check(exam, torch, function, grad2, params, torch.device(device))


def check_jax(
    activation: Reference,
    function: Function,
    *,
    grad2: bool = False,
    params: Iterable[str] = (),
    dtype: Any = "float64",
    domain: DomainLike = DEFAULT_DOMAIN,
    rtol: float | None = None,
    atol: float | None = None,
) -> CheckReport:
    """Judge a JAX function's value and gradient. 64-bit mode is on during a float64 check.

    Args:
        activation, function, grad2, params, dtype, domain, rtol, atol: as for `check_torch`.

    >>> import jax
    >>> check_jax("relu", jax.nn.relu, dtype="float32").verdict
    'accurate'
    """
    return _check(
        examination(activation, dtype, domain, rtol, atol), Jax(), function, grad2, params
    )


@dataclass(frozen=True)
class _Pass:
    """The value or a derivative of a framework's function, as a NumPy function of a 1-D array."""

    framework: Torch | Jax
    function: Function
    form: Format
    settings: dict[str, Any]  # a number or a vector for each parameter
    device: Any
    wrt: str | None = None  # an argument's name, or "upstream" for that of the first backward pass
    twice: bool = False
    rows: tuple[int, ...] = ()
    layout: Layout = CONTIGUOUS
    upstream_layout: Layout | None = CONTIGUOUS  # None for one number, repeated

    def __call__(self, x: Array) -> Array:
        shape = (math.ceil(len(x) / math.prod(self.rows)), *self.rows)
        filled, rng = np.resize(x.astype(float), shape), np.random.default_rng(0)
        # In 16 bits the product with it would cost a digit that can be ill spared, unless exact.
        draw = rng.integers if self.form.is_short else rng.uniform
        size = draw(1, 3 if self.form.is_short else 2, (2, *shape))
        first, last = self.form.round(size * rng.choice([-1, 1], size.shape))
        if self.upstream_layout is None:
            last = np.full(shape, last.flat[0])
        result = self._run(filled, first, last)
        if not np.isfinite(result).all():  # an overflow must not be the upstream gradient's doing
            ones = np.ones(shape)
            result = np.where(np.isfinite(result), result, self._run(filled, ones, ones))
        return result.ravel()[: len(x)].astype(self.form.storage)

    def arguments(self, x: Array) -> dict[str, Any]:
        """x, and each parameter as a tensor of the same shape, or a vector as a list of them."""

        def like_x(_: str, value: float) -> Tensor:
            return self._tensor(np.full(x.shape, value))

        settings = {name: np.asarray(value).tolist() for name, value in self.settings.items()}
        return {"x": self._tensor(x)} | map_leaves(like_x, settings, "")

    def _tensor(self, values: Array, layout: Layout | None = None) -> Tensor:
        tensor = Tensor(values, self.form.name, True, device=self.device)
        return tensor.laid_out(layout or self.layout)

    def _run(self, x: Array, first: Array, last: Array) -> Array:
        arguments = self.arguments(x)
        if self.twice:
            tangents = {"x": self._tensor(last, self.upstream_layout or REPEATED)}
            call = Call(
                arguments,
                1,
                {"output": self._tensor(first)},
                mode="double backward",
                tangents=tangents,
            )
            found = self.framework.run(self.function, call).derivatives
            factor = last if self.wrt == "upstream" else last * first
            return found.get(f"grad2_{self.wrt}", np.zeros(x.shape)) / factor
        upstream = (
            {"output": self._tensor(last, self.upstream_layout or REPEATED)} if self.wrt else {}
        )
        results = self.framework.run(self.function, Call(arguments, 1, upstream))
        for fault in results.overwritten.values():
            raise Misbehaviour(fault)
        if (y := results.outputs.get("output")) is None:
            raise Misbehaviour(f"returned {len(results.outputs)} arrays, not one")
        if y.values.shape != x.shape:
            raise Misbehaviour(f"returned shape {y.values.shape}, not {x.shape}")
        if self.wrt is None:
            return y.values
        if not y.has_gradient:
            raise Misbehaviour(NO_GRADIENT)
        return results.derivatives.get(f"grad_{self.wrt}", np.zeros(x.shape)) / last

    def on_views(self) -> Iterator[tuple[str, "_Pass"]]:
        for layout in (view for view in VIEWS if view.least_axes <= 1 + len(self.rows)):
            yield f"x is not contiguous, but {layout.name}", replace(self, layout=layout)
            if self.wrt:
                yield (
                    f"the upstream gradient is {layout.name}",
                    replace(self, upstream_layout=layout),
                )
        if self.wrt:
            yield (
                f"the upstream gradient is {REPEATED.name}",
                replace(self, upstream_layout=None),
            )


def _check(
    exam: Examination,
    framework: Torch | Jax,
    function: Function,
    grad2: bool,
    params: Iterable[str],
    device: Any = None,
) -> CheckReport:
    require_callable(function, "function")
    names = [params] if isinstance(params, str) else list(params)
    scalars = [entry for name in names for entry in entries_of(exam.f, name)]
    given = (split_entry(name)[0] for name in scalars)
    settings = {name: exam.f.params[name] for name in given}
    value = _Pass(framework, function, exam.form, settings, device)
    passes = {"value": value, "grad": replace(value, wrt="x")}
    passes |= {"grad2": replace(value, wrt="x", twice=True)} if grad2 else {}
    passes |= {f"grad_{name}": replace(value, wrt=name) for name in scalars}
    with framework.prepared(function, Call(value.arguments(np.linspace(-1, 1, 3)), 1)):
        return exam.report(_findings(exam, passes, framework.is_mutable))


def _findings(exam: Examination, passes: dict[str, _Pass], has_views: bool) -> dict[str, Finding]:
    findings = {quantity: exam.finding(quantity, one) for quantity, one in passes.items()}
    for quantity, one in passes.items():
        if has_views and findings[quantity].worst and findings[quantity].verdict != "wrong":
            findings[quantity] = _on_views(exam, quantity, one, findings[quantity])
    if "grad2" in passes and "wrong" not in (findings["grad"].verdict, findings["grad2"].verdict):
        # The backward pass is linear in its upstream gradient, and its slope in that is σ′.
        in_upstream = {
            "the backward pass is differentiated in its upstream gradient": replace(
                passes["grad2"], wrt="upstream"
            )
        }
        findings["grad2"] = exam.retried(findings["grad2"], "grad", in_upstream)
    return findings


def _on_views(exam: Examination, quantity: str, flat: _Pass, finding: Finding) -> Finding:
    """`finding`, unless the results are wrong when the same numbers lie otherwise in memory."""
    in_rows = replace(flat, rows=ROWS)
    tried = exam.retried(finding, quantity, {"x has three axes": in_rows})
    if tried is not finding:
        in_rows = flat
        why = tried.cause if tried.verdict == "wrong" else "it refuses three"
        note = f"tried on views of one axis only, since {why}"
        finding = replace(finding, notes=(*finding.notes, note))
    return exam.retried(finding, quantity, dict(in_rows.on_views()))
