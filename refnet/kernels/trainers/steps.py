"""The optimiser's step as calls of a plan: the three lines of `nn.descent`, traced."""

import math
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Parameter
from refnet.kernels.formulas.rules import check_rule
from refnet.kernels.simd.elementwise import Shape
from refnet.kernels.simd.machine import DType, aligned_zeros, lane_count, round_up
from refnet.kernels.trainers.binding import Extent, bind
from refnet.kernels.trainers.plan import BATCH, Call, Plan, Private
from refnet.nn.descent import Recipe, stepping_value, updater
from refnet.nn.network import Network
from refnet.nn.optimizers import Adam, Momentum, State, is_weight_matrix
from refnet.tracing.tracer import Node, Program, Traced, Untraceable, symbol, trace

# Settings are symbols, so that another learning rate needs no compiling.
_SETTINGS = tuple(dict.fromkeys(field.name for kind in (Adam, Momentum) for field in fields(kind)))
_LOGARITHMS = tuple(f"ln {name}" for name in _SETTINGS)
_FIXED = (*_SETTINGS, *_LOGARITHMS, "zero", "t", "rate")

_programs: dict[Any, Program] = {}


def step_programs(net: Network, recipe: Recipe) -> tuple[tuple[str, Program], ...]:
    """Each trained array's key, and the program for its step."""
    optimizer = recipe.optimizer
    if type(optimizer) not in (Adam, Momentum):
        raise Untraceable(f"the optimizer {type(optimizer).__name__}")
    settings = tuple(name for name in _SETTINGS if getattr(optimizer, name, 0))  # a 0 simplifies
    programs, origins = [], recipe.origins(net)
    for key, rule in recipe.rules(net).items():
        like = "W0" if is_weight_matrix(key) else "theta0" if key in origins else "b0"
        arguments = type(optimizer), settings, like, net.dtype
        if type(rule) is not Parameter:
            check_rule(rule, net.params[key])
            program = _traced_step(rule, *arguments)
        elif (known := (*vars(rule).values(), arguments)) in _programs:
            program = _programs[known]
        else:
            program = _programs[known] = _traced_step(rule, *arguments)
        programs.append((key, program))
    return tuple(programs)


class _Setting(Traced):
    """One that is not 0. Its logarithm is at hand, so βᵗ costs each step only an exponential."""

    def __bool__(self) -> bool:
        return True

    def __pow__(self, exponent: Any) -> Any:
        return np.exp(exponent * symbol(f"ln {self.node.arguments[0]}"))


def _traced_step(
    rule: Parameter, kind: Any, settings: tuple[str, ...], key: str, dtype: DType
) -> Program:
    optimizer = object.__new__(kind)
    vars(optimizer).update(
        {s: _Setting(Node("symbol", s)) if s in settings else 0 for s in _SETTINGS}
    )
    value, gradient, first, second = (
        symbol(n, dtype) for n in ("value", "gradient", "first", "second")
    )

    def step() -> list[Any]:
        grads = {key: rule.stepping_gradient(value, gradient)}
        state = State(symbol("t") - 1, {key: first}, {key: second})
        drifts = {"theta0": stepping_value(rule, value) - symbol("origin", dtype)}
        updates, state = updater(optimizer, params={key: value}, drifts=drifts)(grads, state)
        moved = rule.stepped(value, symbol("rate") * updates[key])
        alarm = symbol("zero") * (np.where(moved > 0, moved, np.nan) if rule.positive else moved)
        return [moved, 0, *state.first.values(), *state.second.values(), alarm]

    try:
        return trace(step)
    except Untraceable as error:
        raise Untraceable(f"the steps of {rule.name}, as they use {error}") from None


class Part(NamedTuple):
    """`view` stands for `net.params[key][place]` in the trainer's own memory."""

    key: str
    place: Any
    view: Array


class Steps:
    """Makes the call that steps an array, or a part of one. `preludes` must run before any."""

    def __init__(self, plan: Plan, programs: dict[str, Program], dtype: DType) -> None:
        self.programs, self.dtype = programs, dtype
        self.settings = np.zeros((2 * len(_SETTINGS) + 1, 1))
        self.fixed = dict(zip(_FIXED, (*self.settings, plan.step, plan.rate), strict=True))
        self.preludes: list[Call] = []
        self.memories: list[Array] = []  # a step's moments, and the origin that it decays to
        self.held: dict[str, list[Part]] = {"first": [], "second": [], "origin": []}
        self.alarms = np.zeros(1024, dtype)  # NaN once a step leaves the finite numbers
        self._hoisted: dict[Any, Array] = {}

    def call(self, part: Part, value: Array, gradient: Array | Private) -> list[Call]:
        """The step on `value`, the contiguous memory of a part. It also clears the gradient."""
        if (program := self.programs.get(part.key)) is None:
            return []
        stores = ("value", "gradient", "first", "second")[: len(program.results) - 1]
        shape = Shape(self.dtype, stores, ("alarm",), _FIXED, doubles=_FIXED, is_flat=True)
        arrays = self.fixed | {"alarm": self.alarms[len(self.memories) % len(self.alarms) :]}
        arrays |= {"value": value, "gradient": gradient}
        names = [name for name in self.held if name in stores or name in program.symbols]
        self.memories.append(memory := aligned_zeros((len(names), value.size), self.dtype))
        for name, row in zip(names, memory, strict=True):
            view = np.ndarray(part.view.shape, self.dtype, row, strides=part.view.strides)
            self.held[name].append(part._replace(view=view))
            arrays[name] = row
        extent = Extent(1, [0, value.size // lane_count(self.dtype)])
        *prelude, step = bind(program, shape, arrays, extent, BATCH, self._hoisted)
        self.preludes += prelude
        return [step]

    def remembered(self) -> list[Array]:
        """What the steps carry from one to the next. Each array is of whole registers."""
        alarms = self.alarms[: round_up(len(self.memories), lane_count(self.dtype))]
        return [*self.memories, alarms]

    def restart(self, net: Network, recipe: Recipe, state: State | None) -> None:
        settings = [getattr(recipe.optimizer, name, 0) for name in _SETTINGS]
        self.settings[:-1, 0] = settings + [math.log(setting or 1) for setting in settings]
        for array in self.alarms, *self.memories:
            array.fill(0)
        given = {"origin": recipe.origins(net)}
        given |= {"first": state.first, "second": state.second} if state else {}
        for name, arrays in given.items():
            for key, place, view in self.held[name]:
                view[...] = arrays[key][place]

    def state(self, net: Network, steps: int) -> State:
        """The optimiser's state, as the NumPy loop would hold it."""
        state = State(steps, {}, {})
        for name, arrays in ("first", state.first), ("second", state.second):
            for key, place, view in self.held[name]:
                if key not in arrays:
                    arrays[key] = np.empty_like(net.params[key])
                arrays[key][place] = view
        return state
