"""JAX's operations, and a function whose derivatives are refnet's."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.custom_derivatives import SymbolicZero
from jax.scipy import special

from refnet.bridges.formulas import Formula, run
from refnet.bridges.pipeline import Pipeline
from refnet.bridges.underflow import without_underflow
from refnet.tracing.tracer import OPERATIONS


def _erfcx(x: Any) -> Any:
    """e^(x²) erfc x. From 6 on it is Laplace's continued fraction: JAX's own overflows near 9.4."""
    fraction = x
    for k in range(16, 0, -1):
        fraction = x + k / 2 / fraction
    return jnp.where(x < 6, jnp.exp(x * x) * special.erfc(x), jnp.pi**-0.5 / fraction)


_SPELT_OTHERWISE = {
    **{name: getattr(special, name) for name in ("expit", "erf", "erfc", "ndtr")},
    "erfcx": _erfcx,
    "log_expit": jax.nn.log_sigmoid,
    # The compiler would drop a conversion there and back.
    "to_float32": partial(jax.lax.reduce_precision, exponent_bits=8, mantissa_bits=23),
}
_OPERATIONS = {name: _SPELT_OTHERWISE.get(name) or getattr(jnp, name) for name in OPERATIONS}


def _evaluate(formula: Formula, *inputs: Any) -> Any:
    with jax.enable_x64(jax.config.jax_enable_x64 or formula.narrowest == "float64"):
        dtype = jnp.promote_types(inputs[0].dtype, formula.narrowest)
        wide = [value.astype(dtype) for value in inputs]
        program = without_underflow(formula.program)
        y = run(program, _OPERATIONS, partial(jnp.array, dtype=dtype), jnp.finfo(dtype), *wide)
        return jnp.broadcast_arrays(y, *inputs)[0].astype(inputs[0].dtype)


def _changes(formula: Formula, inputs: Any, changes: Any) -> tuple[Any, Any]:
    """The chain rule. The derivatives are formulas too, so they can be differentiated in turn."""
    return _activate(formula, *inputs), sum(
        change * _activate(formula.derivative(i), *inputs)
        for i, change in enumerate(changes)
        if not isinstance(change, SymbolicZero)
    )


_activate = jax.custom_jvp(jax.jit(_evaluate, static_argnums=0), nondiff_argnums=(0,))
_activate.defjvp(_changes, symbolic_zeros=True)


class _Jax:
    where = staticmethod(jnp.where)

    def activate(self, formula: Formula, x: Any, *params: Any) -> Any:
        dtype = jnp.promote_types(x.dtype, "float32")
        return _activate(formula, *(value.astype(dtype) for value in (x, *params)))

    def cast(self, x: Any, like: Any) -> Any:
        return x.astype(like.dtype)


class Function:
    """What `refnet.to_jax` returns.

    Attributes:
        params: the trained arrays by name.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        # They stay NumPy's, and so keep their digits whenever JAX's 64-bit mode is switched on.
        self.params: dict[str, Any] = {key: pipeline.arrays[key] for key in pipeline.trained}

    def __call__(self, x: Any, **params: Any) -> Any:
        """The result, in the type of x. Keywords stand in for parameters during this call."""
        x = jnp.asarray(self._pipeline.unlabelled(x))
        if jnp.iscomplexobj(x):
            raise ValueError(f"{self._pipeline.description} takes real numbers, not {x.dtype}")
        x = x if jnp.issubdtype(x.dtype, jnp.floating) else x.astype(float)
        arrays = self._pipeline.arrays | self.params | params
        return self._pipeline(_Jax(), {key: jnp.asarray(a) for key, a in arrays.items()}, x)

    def __repr__(self) -> str:
        return f"to_jax({self._pipeline.description})"
