"""The names under which a comparison ranks the constant and the linear model."""

CONSTANT, LINEAR = BASELINES = ("constant baseline", "linear baseline")
