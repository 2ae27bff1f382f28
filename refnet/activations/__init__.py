"""Activations and their bells, each with hand-written derivatives.

A good order to read in: `hinges` and `sigmoidals` for the formulas, `kinds` for how a finite
difference makes a bell of them, `bells` for the width θ, then `splines` and `repu_bell` for q.
"""

from refnet.activations.base import Activation
from refnet.activations.bells import Bell
from refnet.activations.kinds import Hinge, Sigmoidal
from refnet.activations.parameter import Parameter
from refnet.activations.registry import (
    PAPER_BELLS,
    activation,
    activation_names,
    bell,
    is_builtin,
    register,
)
from refnet.activations.splines import Q_RANGE

__all__ = [
    "PAPER_BELLS",
    "Q_RANGE",
    "Activation",
    "Bell",
    "Hinge",
    "Parameter",
    "Sigmoidal",
    "activation",
    "activation_names",
    "bell",
    "is_builtin",
    "register",
]
