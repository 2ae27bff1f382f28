"""JAX's operations, and a function whose derivatives are refnet's."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_derivatives import SymbolicZero
from jax.scipy import special

from refnet.bridges.formulas import Formula, program_of, run
from refnet.bridges.jax_float64 import in_float64
from refnet.bridges.pipeline import Pipeline
from refnet.bridges.underflow import without_underflow
from refnet.tracing.operations import OPERATIONS


def _erfcx(x: Any) -> Any:
    """e^(x²) erfc x. From 6 on it is Laplace's continued fraction: JAX's own overflows near 9.4."""
    fraction = x
    for k in range(16, 0, -1):
        fraction = x + k / 2 / fraction
    return jnp.where(x < 6, jnp.exp(x * x) * special.erfc(x), jnp.pi**-0.5 / fraction)


_ROWS = "x"  # no array has this key
_SPELT_OTHERWISE = {
    **{name: getattr(special, name) for name in ("expit", "erf", "erfc", "ndtr")},
    "erfcx": _erfcx,
    "log_expit": jax.nn.log_sigmoid,
    # The compiler would drop a conversion there and back.
    "to_float32": partial(jax.lax.reduce_precision, exponent_bits=8, mantissa_bits=23),
}
_OPERATIONS = {name: _SPELT_OTHERWISE.get(name) or getattr(jnp, name) for name in OPERATIONS}


@contextmanager
def _numpys_rules(is_wide: bool = False) -> Iterator[None]:
    """The formulas broadcast and mix types as NumPy does, whatever the caller's own settings."""
    with (
        jax.numpy_dtype_promotion("standard"),
        jax.numpy_rank_promotion("allow"),
        jax.enable_x64(jax.config.jax_enable_x64 or is_wide),
    ):
        yield


def _evaluate(formula: Formula, *inputs: Any) -> Any:
    with _numpys_rules(formula.narrowest == "float64"):
        dtype = jnp.promote_types(inputs[0].dtype, formula.narrowest)
        wide = [value.astype(dtype) for value in inputs]
        program = without_underflow(program_of(formula))
        y = run(program, _OPERATIONS, partial(jnp.array, dtype=dtype), jnp.finfo(dtype), *wide)
        return jnp.broadcast_arrays(y, *inputs)[0].astype(inputs[0].dtype)


def _changes(formula: Formula, inputs: Any, changes: Any) -> tuple[Any, Any]:
    """The chain rule. The derivatives are formulas too, so they can be differentiated in turn."""
    with _numpys_rules():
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


def _as_array(x: Any) -> Any:
    """A NumPy array, which keeps its digits; unless `x` is a list of JAX's own values."""
    is_jax = any(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(x))
    return jnp.asarray(x) if is_jax else np.asarray(x)


def _unrounded(value: Any, own: Any) -> Any:
    """`value`, but with all the digits of `own` wherever it is only `own` rounded to float32."""
    if own is None or own.shape != value.shape:
        return value
    rounded = own.astype(np.float32).astype(np.float64)
    return value + jnp.where(value == rounded, own - rounded, 0)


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
        pipeline = self._pipeline
        x = pipeline.unlabelled(x)
        x = x if isinstance(x, jax.Array) else _as_array(x)
        if jnp.iscomplexobj(x):
            raise ValueError(f"{pipeline.description} takes real numbers, not {x.dtype}")
        is_real = jnp.issubdtype(x.dtype, jnp.floating)
        dtype = jax.dtypes.canonicalize_dtype(x.dtype if is_real else float)
        arrays = pipeline.arrays | self.params | params
        is_wide = any(array.dtype == np.float64 for array in pipeline.arrays.values())
        if jax.config.jax_enable_x64 or not (is_wide and pipeline.has_own_dtype):
            with _numpys_rules():
                arrays = {key: jnp.asarray(array) for key, array in arrays.items()}
                return pipeline(_Jax(), arrays, jnp.asarray(x, dtype))
        if isinstance(x, jax.Array):
            pipeline.check_resolution(float(jnp.finfo(dtype).eps))
        return self._with_all_digits(arrays | {_ROWS: x}, dtype)

    def _with_all_digits(self, arrays: dict[str, Any], dtype: Any) -> Any:
        """Without 64-bit mode JAX would round a float64 network, and NumPy's rows, to float32."""
        own = self._pipeline.arrays
        inputs = {key: array for key, array in arrays.items() if isinstance(array, jax.Array)}
        # Copies, as JAX remembers the type that it last gave to a NumPy array.
        fixed = {key: np.array(array, float) for key, array in arrays.items() if key not in inputs}

        def function(*values: Any) -> list[Any]:
            with _numpys_rules():
                wide = {key: jnp.asarray(array) for key, array in fixed.items()}
                for key, value in zip(inputs, values, strict=True):
                    wide[key] = _unrounded(value.astype(np.float64), own.get(key))
                x = wide.pop(_ROWS)
                return [self._pipeline(_Jax(), wide, x).astype(dtype)]

        return in_float64(function, *inputs.values())[0]

    def __repr__(self) -> str:
        return f"to_jax({self._pipeline.description})"
