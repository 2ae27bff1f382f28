"""A quick look at whether an activation's hand-written derivatives belong to its value."""

from collections.abc import Callable, Iterator
from functools import partial
from weakref import WeakSet

import numpy as np

from refnet._support.arrays import Array
from refnet._support.differences import derivative
from refnet._support.notices import notice
from refnet.activations.base import Activation
from refnet.activations.parameter import split_entry

# From −40 to 40, closest near 0, and clear of the round numbers where kinks lie.
_POINTS = np.sinh(np.linspace(-4.4, 4.4, 400) + 0.001 * np.pi)
# A derivative is right if any of these steps confirms it. Long ones are for noisy values.
_STEPS = (1e-3, 1e-6, 5e-2)
_TOLERANCE = 1e-4

_checked: WeakSet[type] = WeakSet()


def check_once(f: Activation) -> None:
    """The first time that a class trains, say where a derivative disagrees with `value`."""
    f = f.underlying  # a bell is as right as what it is made from
    if f.surrogate or type(f) in _checked:
        return
    found: dict[str, str] = {}
    for variant in _variants(f):
        found = dict(_disagreements(variant)) | found
    _checked.add(type(f))
    if found:
        name = type(f).__name__
        notice(f"in {name}, {'; '.join(found.values())}. If that is meant, set surrogate = True")


def _variants(f: Activation) -> Iterator[Activation]:
    """`f`, and `f` with each parameter moved: at a default of 1 a forgotten factor would hide."""
    f = f.with_params(**{name: np.ravel(value)[0] for name, value in f.scalar_params.items()})
    yield f
    for name, value in f.scalar_params.items():
        if f.has_derivative(name):
            moved = (np.array(m) for m in (1.3 * value + 0.1, 0.7 * value - 0.1, 0.99 * value))
            if allowed := [m for m in moved if not f.declared[split_entry(name)[0]].problem(m)]:
                yield f.with_params(**{name: allowed[0]})


def _disagreements(f: Activation) -> Iterator[tuple[str, str]]:
    def along_x(function: Callable[[Array], Array], h: float) -> Array:
        return function(_POINTS + h)

    def along(name: str, h: float) -> Array:
        return f.with_unchecked(**{name: f.scalar_params[name] + h})(_POINTS)

    # Each derivative, what it is the derivative of, that as a function of a step, and a scale.
    pairs: dict[str, tuple[Callable[[Array], Array], str, Callable[[float], Array], float]] = {}
    pairs["slope"] = (f.grad, "value", partial(along_x, f), 1.0)
    if f.written_formula(("x", "x")):
        pairs["curvature"] = (f.grad2, "slope", partial(along_x, f.grad), 1.0)
    for name, value in f.scalar_params.items():
        if f.has_derivative(name):
            pairs[f"d_{name}"] = (
                partial(f.grad, wrt=name),
                "value",
                partial(along, name),
                abs(value),
            )
    for method, (claim, source, shifted, scale) in pairs.items():
        with np.errstate(all="ignore"):
            if where := _where_wrong(claim(_POINTS), shifted, source, scale):
                settings = "".join(
                    f", {name} = {value:g}" for name, value in f.scalar_params.items()
                )
                yield method, f"{method} disagrees with {source} {where.format(settings)}"


def _where_wrong(
    claimed: Array, shifted: Callable[[float], Array], source: str, scale: float
) -> str | None:
    # A parameter such as ε = 1e-8 needs steps of its own size, and one that only passes 0 does not.
    steps = [h * unit for unit in dict.fromkeys([scale or 1.0, 1.0]) for h in _STEPS]
    values = shifted(0.0)
    is_float32 = np.array_equal(values, values.astype(np.float32), equal_nan=True)
    rounding = (2e-5 if is_float32 else 1e-12) * np.abs(values)
    best, least_doubt, error = np.full((3, len(_POINTS)), np.inf)
    for step in steps:
        estimate, doubt = derivative(shifted, step)
        best, least_doubt = (
            np.where(doubt < least_doubt, estimate, best),
            np.fmin(doubt, least_doubt),
        )
        error = np.fmin(error, np.abs(estimate - claimed))
        known = np.isfinite(best)
        size = np.abs(best) + 0.01 * np.abs(best[known & (np.abs(_POINTS) < 3)]).max(initial=0)
        unconfirmed = known & (error > _TOLERANCE * size + rounding)
        if known.any() and not unconfirmed.any():
            return None
    # At a kink or a jump no step is free of doubt.
    wrong = np.flatnonzero(unconfirmed & (error > 3 * least_doubt))
    if not wrong.size:
        return None
    worst = wrong[error[wrong].argmax()]
    return (
        f"for x from {_POINTS[wrong[0]]:.3g} to {_POINTS[wrong[-1]]:.3g}: at x = "
        f"{_POINTS[worst]:.3g}{{}} it is {claimed[worst]:.6g}, but differences of {source} give "
        f"{best[worst]:.6g}"
    )
