"""The things that can be checked, by name: value, grad, grad2, and grad_P for a parameter P."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation, Bell, Sigmoidal, activation
from refnet.activations.parameter import split_entry
from refnet.oracle.elementwise.exact.formula import ExactFormula
from refnet.oracle.formats import Format

Reference: TypeAlias = str | Activation | Callable[[Any], Any]

ORDERS = {"value": 0, "grad": 1, "grad2": 2}  # of the derivative in x


def single_activation(given: Reference, form: Format) -> Activation:
    """The reference as an activation, which must have one number for each parameter."""
    if callable(given) and not isinstance(given, Activation | type):
        given = ExactFormula(given)
    f = activation(given)  # type: ignore[arg-type]
    f = f if form.name == "float64" else rough(f)
    for key, value in f.scalar_params.items():
        if np.ndim(value):
            raise ValueError(f"{key} is an array; check one value of it at a time")
    return f


def rough(f: Activation) -> Activation:
    """`f`, or something quicker if ten digits will do."""
    return f.rough() if isinstance(f, ExactFormula) else f


def entries_of(f: Activation, parameter: str) -> list[str]:
    """The scalars that a name stands for: itself, or for a vector "a[0]", "a[1]" and so on."""
    if entries := [name for name in f.scalar_params if parameter in (name, split_entry(name)[0])]:
        return entries
    has = f"it has {', '.join(f.scalar_params)}" if f.scalar_params else "it has none"
    raise ValueError(f"{f.name} has no parameter {parameter!r}; {has}")


def quantities_of(f: Activation) -> list[str]:
    """Every quantity for which `f` has a formula. A user's class may lack some."""
    known = []
    for quantity in [*ORDERS, *(f"grad_{name}" for name in f.scalar_params)]:
        try:
            reference(f, quantity, np.ones(1))
        except ValueError:
            continue
        known.append(quantity)
    return known


def reference(f: Activation, quantity: str, x: Array) -> Array:
    """refnet's own result, in float64."""
    try:
        if quantity in ORDERS:
            return (f, f.grad, f.grad2)[ORDERS[quantity]](x)
        return f.grad(x, wrt=quantity.removeprefix("grad_"))
    except NotImplementedError as error:
        raise ValueError(f"there is no reference for {quantity}: {error}") from None


def label(f: Activation) -> str:
    """The activation as the command line writes it, such as "b-gelu:theta=0.1"."""
    settings = ",".join(f"{key}={float(value):.12g}" for key, value in f.scalar_params.items())
    printed = " (as printed)" if isinstance(f, Bell) and f.normalization == "printed" else ""
    return f"{f.name}:{settings}".rstrip(":") + printed


def centre_and_width(f: Activation) -> tuple[float, float]:
    """Roughly where `f` bends, and over what distance: 0 and 1 for the sigmoid."""
    if isinstance(f, Bell):
        centre, width = (0.0, 1.0) if f.underlying is f else centre_and_width(f.underlying)
        return float(f.theta * centre), float(f.theta * max(width, 1.0))
    centre = float(getattr(f, "centre", None) or 0.0)
    # A power of two, so that the last bit of a slope cannot move the probes.
    return centre, f.climb_width if isinstance(f, Sigmoidal) else 1.0
