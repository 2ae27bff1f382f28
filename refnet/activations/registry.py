"""Every activation and bell by name."""

import inspect
from collections.abc import Iterable
from typing import Any, TypeVar

from refnet._support.arrays import choice
from refnet.activations.base import Activation
from refnet.activations.bells import Bell, DifferenceBell
from refnet.activations.exponentials import Exponential, Gaussian
from refnet.activations.gated import GELU, GELUTanh, Mish, QuickGELU, SiLU
from refnet.activations.hinges import CELU, ELU, SELU, LogSigmoid, ReLU, Softplus, Squareplus
from refnet.activations.kinds import Asymptotic
from refnet.activations.periodic import Sine, Snake
from refnet.activations.piecewise import (
    Hardsigmoid,
    Hardtanh,
    ReLU6,
    Semilinear,
    Semiquadratic,
    Threshold,
)
from refnet.activations.powers import Linear, RePU
from refnet.activations.rectifiers import Hardswish, LeakyReLU, PReLU, SparsePlus
from refnet.activations.repu_bell import RePUBell
from refnet.activations.shrinks import Hardshrink, Softshrink, Tanhshrink
from refnet.activations.sigmoidals import LogExp, Sigmoid, Softsign, Tanh
from refnet.activations.splines import SplineBell

PAPER_BELLS = ("b-relu", "b-repu", "b-tanh", "b-elu", "b-gelu", "b-silu", "b-mish")

# No user's class may take the name of one of these, so in any file such a name means refnet's own.
_RESERVED: tuple[type[Activation], ...] = (
    *(ReLU, RePU, ELU, GELU, SiLU, Mish, Softplus),
    *(Tanh, Sigmoid, Semilinear, Semiquadratic, LogExp, Linear, Threshold),
    *(RePUBell, SplineBell),
)
# A user's class takes precedence over these, so that adding one here breaks no program.
_BUILT_IN: tuple[type[Activation], ...] = (
    *_RESERVED,
    *(LeakyReLU, PReLU, SELU, CELU, GELUTanh, QuickGELU, Squareplus, LogSigmoid),
    *(Hardswish, SparsePlus, ReLU6, Hardtanh, Hardsigmoid, Softsign),
    *(Tanhshrink, Softshrink, Hardshrink, Gaussian, Exponential, Sine, Snake),
)

Classes = dict[str, type[Activation]]
ActivationClass = TypeVar("ActivationClass", bound=type[Activation])

_built_in: Classes = {cls.name: cls for cls in _BUILT_IN}
_classes = dict(_built_in)  # and what users register


def _names(classes: Iterable[type[Activation]]) -> list[str]:
    names = []
    for cls in classes:
        names += [cls.name, f"b-{cls.name}"] if issubclass(cls, Asymptotic) else [cls.name]
    return sorted(names, key=lambda name: name.startswith("b-"))


RESERVED_NAMES = frozenset(_names(_RESERVED))
BUILT_IN_NAMES = tuple(_names(_BUILT_IN))


def activation_names() -> list[str]:
    """Every name that `activation` knows: the plain activations, then the bells.

    >>> activation_names()[:4]
    ['relu', 'repu', 'elu', 'gelu']
    """
    return _names(_classes.values())


def activation(name: str | Activation, /, **params: Any) -> Activation:
    """The activation or bell of that name, such as `activation("b-gelu", theta=0.1)`.

    Args:
        name: one of `activation_names()`, or an instance.
        params: its parameters. Each may be an array that broadcasts against x.

    >>> f = activation("leaky-relu", negative_slope=0.5)
    >>> f([-2, 3]), f.grad([-2, 3])
    (array([-1.,  3.]), array([0.5, 1. ]))
    """
    if isinstance(name, Activation):
        return name.with_params(**params) if params else name
    if isinstance(name, type) and issubclass(name, Activation):
        raise ValueError(f"{name.__name__} is a class; pass an instance, {name.__name__}()")
    if not isinstance(name, str):
        raise ValueError(f"expected an activation or its name, not {name!r}")
    return _make(_classes, name, params)


def built_in(name: str, /, **params: Any) -> Activation:
    """As `activation`, but refnet's own even where a user's class has taken the name."""
    return _make(_built_in, name, params)


def _make(classes: Classes, name: str, params: dict[str, Any]) -> Activation:
    choice(name, _names(classes.values()), "activation")
    if name in classes:
        return classes[name](**params)
    return bell(classes[name.removeprefix("b-")]()).with_params(**params)


def bell(of: str | Activation, /, theta: Any = 1.0, normalization: str = "unit") -> Bell:
    """The bell of an activation, B(x) = g(x/θ)/θ, with g a finite difference of it.

    Args:
        of: a hinge, a sigmoidal or `repu`, or its name. Given a bell, the result is that bell.
        theta: the width θ.
        normalization: "unit" for mass 1, or "printed" for the scale in the nAI paper.

    >>> bell("relu", theta=2)([0, 1, 2])
    array([0.5 , 0.25, 0.  ])
    """
    f = activation(of)
    if isinstance(f, Bell):
        return f.with_params(theta=theta, normalization=normalization)
    if isinstance(f, Asymptotic):
        return DifferenceBell(f, theta=theta, normalization=normalization)
    if type(f) is RePU:
        return RePUBell(q=f.q, theta=theta, normalization=normalization)
    raise ValueError(f"{f.name} has no bell: it is neither a Hinge nor a Sigmoidal")


def register(cls: ActivationClass) -> ActivationClass:
    """A class decorator that makes an activation, and its bell, known by name.

    Instances work without it. Registering a name again replaces the earlier class, so that a
    notebook cell can be run twice. It replaces a built-in too, unless that is one of the papers'
    activations, whose names are in `RESERVED_NAMES`.

    Args:
        cls: a subclass of `Activation`.

    >>> from refnet import Activation
    >>> register(type("Tanh", (Activation,), {"value": abs, "slope": abs}))
    Traceback (most recent call last):
    ValueError: 'tanh' is built in; set another name in Tanh
    """
    if not (isinstance(cls, type) and issubclass(cls, Activation)):
        raise ValueError(f"register takes a subclass of Activation, not {cls!r}")
    if inspect.isabstract(cls):
        missing = " and ".join(sorted(cls.__abstractmethods__))
        raise ValueError(f"{cls.__name__} must define {missing}")
    if _classes.get(cls.name) in _RESERVED:
        raise ValueError(f"{cls.name!r} is built in; set another name in {cls.__name__}")
    if cls.name.startswith("b-"):
        raise ValueError(f"{cls.name!r}: names that start with 'b-' are kept for bells")
    _classes[cls.name] = cls
    return cls


def registered_class(name: str) -> type[Activation] | None:
    """The user's class that a name, or the name of its bell, now stands for, if any."""
    cls = _classes.get(name) or _classes.get(name.removeprefix("b-"))
    return None if cls in _BUILT_IN else cls
