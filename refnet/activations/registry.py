"""Every activation and bell by name."""

import inspect
from typing import Any, TypeVar

from refnet._support.arrays import choice
from refnet.activations.base import Activation
from refnet.activations.bells import Bell, DifferenceBell
from refnet.activations.gated import GELU, Mish, SiLU
from refnet.activations.hinges import ELU, ReLU, Softplus
from refnet.activations.kinds import Asymptotic
from refnet.activations.piecewise import Semilinear, Semiquadratic, Threshold
from refnet.activations.powers import Linear, RePU
from refnet.activations.repu_bell import RePUBell
from refnet.activations.sigmoidals import LogExp, Sigmoid, Tanh
from refnet.activations.splines import SplineBell

PAPER_BELLS = ("b-relu", "b-repu", "b-tanh", "b-elu", "b-gelu", "b-silu", "b-mish")

_BUILT_IN: tuple[type[Activation], ...] = (
    *(ReLU, RePU, ELU, GELU, SiLU, Mish, Softplus),
    *(Tanh, Sigmoid, Semilinear, Semiquadratic, LogExp, Linear, Threshold),
    *(RePUBell, SplineBell),
)
_classes = {cls.name: cls for cls in _BUILT_IN}

ActivationClass = TypeVar("ActivationClass", bound=type[Activation])


def activation_names() -> list[str]:
    """Every name that `activation` knows: the plain activations, then the bells."""
    names = []
    for name, cls in _classes.items():
        names += [name, f"b-{name}"] if issubclass(cls, Asymptotic) else [name]
    return sorted(names, key=lambda name: name.startswith("b-"))


def activation(name: str | Activation, /, **params: Any) -> Activation:
    """The activation or bell of that name, such as `activation("b-gelu", theta=0.1)`.

    An instance serves in place of a name. A parameter may be an array that broadcasts against x.
    """
    if isinstance(name, Activation):
        return name.with_params(**params) if params else name
    if isinstance(name, type) and issubclass(name, Activation):
        raise ValueError(f"{name.__name__} is a class; pass an instance, {name.__name__}()")
    if not isinstance(name, str):
        raise ValueError(f"expected an activation or its name, not {name!r}")
    choice(name, activation_names(), "activation")
    if name in _classes:
        return _classes[name](**params)
    return bell(name.removeprefix("b-")).with_params(**params)


def bell(of: str | Activation, /, theta: Any = 1.0, normalization: str = "unit") -> Bell:
    """The bell of an activation, of width `theta`. Given a bell, that bell at this width."""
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
    notebook cell can be run twice.
    """
    if not (isinstance(cls, type) and issubclass(cls, Activation)):
        raise ValueError(f"register takes a subclass of Activation, not {cls!r}")
    if inspect.isabstract(cls):
        missing = " and ".join(sorted(cls.__abstractmethods__))
        raise ValueError(f"{cls.__name__} must define {missing}")
    if _classes.get(cls.name) in _BUILT_IN:
        raise ValueError(f"{cls.name!r} is built in; set another name in {cls.__name__}")
    if cls.name.startswith("b-"):
        raise ValueError(f"{cls.name!r}: names that start with 'b-' are kept for bells")
    _classes[cls.name] = cls
    return cls


def is_builtin(f: Activation) -> bool:
    """False for a user's subclass, and for the bell of one."""
    return type(f.base if type(f) is DifferenceBell else f) in _BUILT_IN
