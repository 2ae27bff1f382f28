"""A name as the reference: which operation it is, and which of the user's arguments is what."""

import ast
import inspect
import itertools
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from typing import Any

from refnet._support.arrays import Array
from refnet.activations import activation, activation_names
from refnet.nn.attention import attention
from refnet.nn.gates import gated, glu, softcap
from refnet.nn.norms import layernorm, rmsnorm
from refnet.nn.passes import Passes
from refnet.nn.softmax import cross_entropy, log_softmax, softmax
from refnet.oracle.frameworks import ByHand, Call, Tensor
from refnet.oracle.fused.arguments import parameters
from refnet.oracle.fused.pairing import parameters_as_keywords

GATES = {
    "swiglu": "silu",
    "geglu": "gelu",
    "geglu-tanh": "gelu-tanh",
    "reglu": "relu",
    "bilinear": "linear",
}
OPERATIONS: dict[str, Callable[..., Passes]] = {
    **{name: partial(gated, gate=gate) for name, gate in GATES.items()},
    "glu": glu,
    "softmax": softmax,
    "log-softmax": log_softmax,
    "cross-entropy": cross_entropy,
    "softcap": softcap,
    "rmsnorm": rmsnorm,
    "layernorm": layernorm,
    "attention": attention,
}

# Where libraries have no common default. Of an option that is not given, the best fit is taken.
CUSTOMS: dict[str, dict[str, tuple[Any, ...]]] = {
    "rmsnorm": {"eps": (1e-6, 1e-5, 1e-8, 1e-12, 2.0**-23, 2.0**-52)},
    "softcap": {"cap": (30.0, 50.0)},
    "cross-entropy": {"reduction": ("mean", "none")},
    "attention": {"layout": ("bhsd", "bshd")},
}

# What other libraries call an option.
SYNONYMS = {
    "axis": "dim",
    "epsilon": "eps",
    "gamma": "weight",
    "beta": "bias",
    "causal": "is_causal",
    "mask": "attn_mask",
    "bias": "attn_mask",
    "sm_scale": "scale",
    "softmax_scale": "scale",
    "softcap": "cap",
    "smoothing": "label_smoothing",
    "window_size": "window",
    "local_window_size": "window",
}
# PyTorch's, which leave the mathematics as it is while they are None, 0 or False.
IDLE = {"dropout_p", "size_average", "reduce", "dtype"}
IMPLIED = {"enable_gqa", "_stacklevel", "implementation"}

# By the first word of a parameter's annotation, the constants that can be meant for it.
FITS: dict[str, Callable[[Any], bool]] = {
    "bool": lambda value: isinstance(value, bool),
    "int": lambda value: isinstance(value, Integral) and not isinstance(value, bool),
    "float": lambda value: isinstance(value, Real) and not isinstance(value, bool),
    "str": lambda value: isinstance(value, str),
    "tuple": lambda value: isinstance(value, tuple | list),
}


@dataclass(frozen=True)
class Named:
    """An operation that takes the user's arguments. `roles` gives the parameter for each tensor."""

    name: str
    operation: Callable[..., Passes]
    call: Call
    roles: dict[str, str]
    options: dict[str, Any]
    constants: dict[str, str]  # the options that come from arguments, as `roles`
    assumed: tuple[str, ...]

    def __call__(
        self, *args: Any, **kwargs: Any
    ) -> tuple[Array, Callable[[Array], dict[str, Any]]]:
        given = dict(zip(self.call.arguments, args, strict=False)) | kwargs
        taken = {role: given[name] for name, role in (self.roles | self.constants).items()}
        y, backward = self.operation(**self.options | taken)
        arrays = [role for role, kind in _kinds(self.operation).items() if kind == "array"]

        def by_name(dy: Array) -> dict[str, Any]:
            gradients = dict(zip(arrays, backward(dy), strict=True))
            return {name: gradients.get(role) for name, role in self.roles.items()}

        return y, by_name

    def __str__(self) -> str:
        tensors = [name if name == role else f"{role}={name}" for name, role in self.roles.items()]
        options = [f"{key}={value!r}" for key, value in self.options.items()]
        return f"{self.name}({', '.join(tensors + options)})"


def readings(text: str, function: Any, call: Call) -> list[Named]:
    """What "NAME" or "NAME:OPTION=VALUE,..." means for this call: one thing, but for CUSTOMS."""
    name, _, settings = text.partition(":")
    name, written = _spelling(name), _read_options(settings)
    operation = OPERATIONS.get(name) or _elementwise(name, written)
    kinds = _kinds(operation)
    if unknown := [key for key in written if name in OPERATIONS and not _role(key, kinds)]:
        raise ValueError(f"{name} has no option {unknown[0]!r}; it takes {', '.join(kinds)}")
    if nested := call.inputs.keys() - call.arguments.keys():
        raise ValueError(f"{name} takes no tree, as {min(nested)} is in; pass each as an argument")
    roles, constants = _bind(name, parameters_as_keywords(call), kinds, call.state.keys())
    options = {role: call.arguments[key] for key, role in constants.items()}
    for key, value in _own_settings(function).items():
        role = None if key in call.arguments else _role(key, kinds)
        if role and role not in roles.values() and _fits(value, kinds[role]):
            options.setdefault(role, value)
    written = {role: value for key, value in written.items() if (role := _role(key, kinds))}
    options |= written
    constants = {key: role for key, role in constants.items() if role not in written}
    customs = CUSTOMS.get(name, {})
    assumed = tuple(key for key in customs if key not in {*options, *roles.values()})
    guesses = itertools.product(*([(key, value) for value in customs[key]] for key in assumed))
    return [
        Named(name, operation, call, roles, options | dict(one), constants, assumed)
        for one in guesses
    ]


def _own_settings(function: Any) -> dict[str, Any]:
    """What the function is already set to: its defaults, and what a module or `partial` holds."""
    function = function.forward if isinstance(function, ByHand) else function
    defaults = {parameter.name: parameter.default for parameter in parameters(function)}
    return getattr(function, "__dict__", {}) | defaults | getattr(function, "keywords", {})


def _spelling(name: str) -> str:
    """The known name that differs from `name` only by case, dashes and underscores."""
    known = {one.replace("-", ""): one for one in [*activation_names(), *OPERATIONS]}
    if (found := known.get(name.strip().lower().replace("-", "").replace("_", ""))) is None:
        raise ValueError(
            f"unknown operation {name!r}; choose from {', '.join(OPERATIONS)}, or an activation"
        )
    return found


def _elementwise(name: str, params: dict[str, Any]) -> Callable[..., Passes]:
    f = activation(name, **params)

    def operation(x: Array) -> Passes:
        return f(x), lambda dy: (dy * f.grad(x),)

    return operation


def _read_options(settings: str) -> dict[str, Any]:
    options = {}
    for setting in filter(None, re.split(r",(?![^(]*\))", settings)):  # no comma in brackets
        key, _, text = (part.strip() for part in setting.partition("="))
        try:
            options[key] = ast.literal_eval(text.title() if text in ("true", "false") else text)
        except (SyntaxError, ValueError):
            if not text.isidentifier():
                raise ValueError(f"cannot read {setting!r}: write as in rmsnorm:eps=1e-5") from None
            options[key] = text
    return options


def _kinds(operation: Callable[..., Any]) -> dict[str, str]:
    """For each parameter, "array" or a key of FITS."""
    found = inspect.signature(operation).parameters.values()
    words = {
        p.name: inspect.formatannotation(p.annotation) for p in found if p.kind != p.KEYWORD_ONLY
    }
    return {
        name: next((kind for kind in FITS if word.startswith(kind)), "array")
        for name, word in words.items()
    }


def _role(name: str, kinds: dict[str, str]) -> str | None:
    return next((role for role in (name, SYNONYMS.get(name)) if role in kinds), None)


def _fits(value: Any, kind: str) -> bool:
    return isinstance(value, Tensor) if kind == "array" else FITS[kind](value)


def _bind(
    name: str, call: Call, kinds: dict[str, str], state: Collection[str]
) -> tuple[dict[str, str], dict[str, str]]:
    """Tensors go in order. A constant goes by its name, or else to the next option of its type."""
    taken: dict[str, str] = {}
    for place, (key, value) in enumerate(call.arguments.items()):
        free = [role for role in kinds if role not in taken]
        role = _role(key, kinds)
        # The user's names for tensors mean little: f(b, a) is still silu of the first.
        is_trusted = (
            place >= call.positional
            or not isinstance(value, Tensor)
            or role in ("bias", "attn_mask")
        )
        if key in IMPLIED or (key in IDLE and not value):
            continue
        if role not in free or not is_trusted or (value is None and kinds[role] == "array"):
            is_keyword = place >= call.positional and key not in state
            role = None if key in IDLE or is_keyword else _next_fit(value, free, kinds)
        if role:
            taken[role] = key
        elif value is not None and not (name == "attention" and value == 0):
            raise ValueError(
                f"{name} has no place for the argument {key}: it takes {', '.join(kinds)}."
                " Wrap the function, or give a formula as the reference"
            )
    given = {role: call.arguments[key] for role, key in taken.items()}
    roles = {taken[role]: role for role, value in given.items() if isinstance(value, Tensor)}
    return roles, {
        key: role for role, key in taken.items() if key not in roles and given[role] is not None
    }


def _next_fit(value: Any, free: list[str], kinds: dict[str, str]) -> str | None:
    if value is None:
        return next((role for role in free if kinds[role] == "array"), None)
    fitting = [role for role in free if _fits(value, kinds[role])]
    if FITS["int"](value) and value > 0 and "normalized_shape" in free:
        return "normalized_shape"
    if fitting[:1] == ["scale"] and value == 0:  # PyTorch's dropout_p comes first
        return None
    return next(iter(fitting), None)
