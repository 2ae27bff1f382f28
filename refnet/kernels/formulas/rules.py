"""Checking the record of a parameter that takes its steps in a way of its own."""

from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Parameter
from refnet.tracing.checking import allowance, check_trace, evaluate, probes, tolerance_of
from refnet.tracing.tracer import Untraceable, symbol, trace


@np.errstate(all="ignore")
def check_rule(rule: Parameter, values: Array) -> None:
    """Raise `Untraceable` unless the rule's records are its methods, at these values."""
    points = probes(64, values.size).reshape(-1, *values.shape)
    changes = (points / 1000).astype(values.dtype)
    for method in rule.stepping_gradient, rule.stepped:
        try:
            _check(method, values, changes, points)
        except Untraceable as error:
            raise Untraceable(f"the steps of {rule.name}, as they use {error}") from None


def _check(method: Any, values: Array, changes: Array, points: Array) -> None:
    dtype, inputs = values.dtype, {"value": values, "change": changes}
    program = trace(lambda: [method(symbol("value", dtype), symbol("change", dtype))])
    own = np.array([method(values.copy(), change.copy()) for change in changes])
    allowed = allowance(own, points, tolerance_of(program, dtype))
    check_trace(method.__name__, evaluate(program, inputs, dtype)[0], own, allowed, inputs)
