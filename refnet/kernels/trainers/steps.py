"""The optimiser's step as calls of a plan: `nn.descent`'s own three lines, traced."""

from dataclasses import fields
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Parameter
from refnet.kernels.formulas.tracer import Node, Program, Traced, Untraceable, symbol, trace
from refnet.kernels.simd.elementwise import Shape
from refnet.kernels.simd.machine import DType, aligned_zeros, lane_count
from refnet.kernels.trainers.binding import Extent, bind
from refnet.kernels.trainers.plan import BATCH, Call, Plan, Private
from refnet.nn.descent import Recipe, updater
from refnet.nn.network import Network
from refnet.nn.optimizers import Adam, Momentum, State, is_weight_matrix

_programs: dict[Any, Program] = {}


class Steps:
    """Makes the call that steps an array, or a part of one. `preludes` must run before any."""

    def __init__(self, plan: Plan, net: Network, recipe: Recipe) -> None:
        optimizer: Any = recipe.optimizer
        if type(optimizer) not in (Adam, Momentum):
            raise Untraceable(f"the optimizer {type(optimizer).__name__}")
        self.optimizer, self.rules, self.dtype = optimizer, recipe.rules(net), net.dtype
        # Settings are symbols, so that another rate needs no compiling. A 0 simplifies the step.
        settings = {f.name: v for f in fields(optimizer) if (v := getattr(optimizer, f.name))}
        lanes = np.repeat(np.array([*settings.values()], float)[:, None], lane_count(net.dtype), 1)
        self.settings = tuple(settings)
        self.fixed = dict(zip(settings, lanes, strict=True)) | {"t": plan.step, "rate": plan.rate}
        self.preludes: list[Call] = []
        self.moments: list[Array] = []
        self.alarms = np.zeros(4096, net.dtype)  # NaN once a step leaves the finite numbers
        self._hoisted: dict[Any, Array] = {}

    def call(self, key: str, value: Array, gradient: Array | Private) -> list[Call]:
        """The step on a contiguous part of `key`, which also clears its gradient."""
        if key not in self.rules:
            return []
        program = self._program(self.rules[key], "W0" if is_weight_matrix(key) else "b0")
        stores = ("value", "gradient", "first", "second")[: len(program.results) - 1]
        names = tuple(self.fixed)
        shape = Shape(self.dtype, stores, ("alarm",), names, doubles=names, is_flat=True)
        moments = aligned_zeros((2, value.size), self.dtype)
        alarm = self.alarms[len(self.moments) % len(self.alarms) :]
        self.moments.append(moments)
        arrays = self.fixed | dict(zip(stores, (value, gradient, *moments), strict=False))
        extent = Extent(1, [0, value.size // lane_count(self.dtype)])
        *prelude, step = bind(
            program, shape, arrays | {"alarm": alarm}, extent, BATCH, self._hoisted
        )
        self.preludes += prelude
        return [step]

    def _program(self, rule: Parameter, key: str) -> Program:
        decays = is_weight_matrix(key) and getattr(self.optimizer, "weight_decay", 0) > 0
        known = type(self.optimizer), self.settings, decays, self.dtype, *vars(rule).values()
        if type(rule) is not Parameter:
            return _traced_step(self.optimizer, self.settings, rule, key, self.dtype)
        if known not in _programs:
            _programs[known] = _traced_step(self.optimizer, self.settings, rule, key, self.dtype)
        return _programs[known]


class _NonZero(Traced):
    def __bool__(self) -> bool:
        return True


def _traced_step(
    optimizer: Any, settings: tuple[str, ...], rule: Parameter, key: str, dtype: DType
) -> Program:
    twin = object.__new__(type(optimizer))
    vars(twin).update(
        vars(optimizer), **{name: _NonZero(Node("symbol", name)) for name in settings}
    )

    def step() -> list[Any]:
        value, gradient, first, second, t, rate = (
            symbol(name, dtype) for name in ("value", "gradient", "first", "second", "t", "rate")
        )
        grads = {key: rule.stepping_gradient(value, gradient)}
        updates, state = updater(twin, {key: value})(
            grads, State(t - 1, {key: first}, {key: second})
        )
        moved = rule.stepped(value, rate * updates[key])
        is_sound = (abs(moved) < np.inf) & (moved > 0) if rule.positive else abs(moved) < np.inf
        return [
            moved,
            0,
            *state.first.values(),
            *state.second.values(),
            np.where(is_sound, 0, np.nan),
        ]

    try:
        return trace(step)
    except Untraceable as error:
        raise Untraceable(f"the steps of {rule.name}, as they use {error}") from None
