"""Activations and their bells, each with hand-written derivatives.

A good order to read in: `hinges` and `sigmoidals` for the formulas, `kinds` for how a finite
difference makes a bell of them, `bells` for the width θ, then `splines` and `repu_bell` for q.
`logistic`, `normal` and `primitives` hold the small functions that keep every digit.
"""

from refnet.activations.base import Activation
from refnet.activations.bells import Bell
from refnet.activations.kinds import Hinge, Sigmoidal
from refnet.activations.parameter import Parameter
from refnet.activations.registry import (
    BUILT_IN_NAMES,
    PAPER_BELLS,
    RESERVED_NAMES,
    activation,
    activation_names,
    bell,
    built_in,
    register,
    registered_class,
)
from refnet.activations.splines import Q_RANGE

__all__ = [
    "BUILT_IN_NAMES",
    "PAPER_BELLS",
    "Q_RANGE",
    "RESERVED_NAMES",
    "Activation",
    "Bell",
    "Hinge",
    "Parameter",
    "Sigmoidal",
    "activation",
    "activation_names",
    "bell",
    "built_in",
    "register",
    "registered_class",
]
