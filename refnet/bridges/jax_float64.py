"""A function that runs in float64 although JAX's 64-bit mode is off, derivatives included.

`jax.enable_x64` lasts only while a function is traced, and JAX builds the backward pass later. So
the function is made one operation, with narrow arguments and results. Its derivative, its transpose
and its batched form are each another such operation.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

Function = Callable[..., Sequence[Any]]

_operation = Primitive("refnet_float64")
_operation.multiple_results = True


def in_float64(function: Function, *arguments: Any) -> Sequence[Any]:
    """The results of `function`, which may use float64 but must not return it."""
    return _operation.bind(*arguments, function=function)


def _run(*arguments: Any, function: Function) -> Sequence[Any]:
    with jax.enable_x64(True):
        return function(*arguments)


def _shapes(*arguments: Any, function: Function) -> list[Any]:
    given = [jax.ShapeDtypeStruct(a.shape, a.dtype) for a in arguments]
    results = jax.eval_shape(partial(_run, function=function), *given)
    return [jax.core.ShapedArray(result.shape, result.dtype) for result in results]


def _lowering(context: Any, *arguments: Any, function: Function) -> Any:
    with jax.enable_x64(True):
        return mlir.lower_fun(function, multiple_results=True)(context, *arguments)


def _in_some(function: Function, arguments: Sequence[Any], places: Sequence[int]) -> Function:
    """`function` of the arguments at these places, with the others fixed."""

    def of_some(*some: Any) -> Sequence[Any]:
        given = dict(zip(places, some, strict=True))
        return list(function(*(given.get(i, fixed) for i, fixed in enumerate(arguments))))

    return of_some


def _derivative(arguments: Any, changes: Any, *, function: Function) -> tuple[Any, Any]:
    count = len(arguments)
    moving = [i for i, change in enumerate(changes) if type(change) is not ad.Zero]

    def forward(*both: Any) -> Sequence[Any]:
        of_moving = _in_some(function, both[:count], moving)
        return jax.jvp(of_moving, [both[i] for i in moving], list(both[count:]))[1]

    moved = in_float64(forward, *arguments, *(changes[i] for i in moving))
    return in_float64(function, *arguments), moved


def _transpose(upstream: Any, *arguments: Any, function: Function) -> list[Any]:
    count = len(arguments)
    linear = [i for i, argument in enumerate(arguments) if ad.is_undefined_primal(argument)]
    known = [
        jnp.zeros(a.aval.shape, a.aval.dtype) if i in linear else a for i, a in enumerate(arguments)
    ]

    def backward(*both: Any) -> Sequence[Any]:
        of_linear = _in_some(function, both[:count], linear)
        return jax.vjp(of_linear, *(both[i] for i in linear))[1](list(both[count:]))

    found = in_float64(backward, *known, *map(ad.instantiate_zeros, upstream))
    by_place = dict(zip(linear, found, strict=True))
    return [by_place.get(i) for i in range(count)]


def _batched(arguments: Any, axes: Any, *, function: Function) -> tuple[Any, list[int]]:
    results = in_float64(jax.vmap(function, in_axes=tuple(axes)), *arguments)
    return results, [0] * len(results)


_operation.def_impl(_run)
_operation.def_abstract_eval(_shapes)
mlir.register_lowering(_operation, _lowering)
ad.primitive_jvps[_operation] = _derivative
ad.primitive_transposes[_operation] = _transpose
batching.primitive_batchers[_operation] = _batched
