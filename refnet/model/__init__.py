"""A network fitted to a table, with the scaling, names and labels needed to use it again."""

from refnet.model.fitted import Model
from refnet.model.fitting import fit

__all__ = ["Model", "fit"]
