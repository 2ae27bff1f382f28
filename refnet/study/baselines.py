"""The names under which a comparison ranks the constant and the linear model."""

from refnet.model.baselines import constant_baseline, linear_baseline

__all__ = ["BASELINES", "CONSTANT", "LINEAR", "constant_baseline", "linear_baseline"]

CONSTANT, LINEAR = BASELINES = ("constant baseline", "linear baseline")
