"""How the report writes numbers."""

import math

import numpy as np

from refnet._support.arrays import Array
from refnet.reporting import Cell
from refnet.study.statistics import standard_error


def number(value: float, places: int = 4) -> str:
    """Fixed decimals like the paper's, unless the value is too small or too large for them."""
    if not math.isfinite(value):
        return "–"
    if value == 0 or 10 ** (1 - places) <= abs(value) < 1000:
        return f"{value:.{places}f}".replace("-", "−")
    return f"{value:.1e}".replace("-", "−")


def quoted(value: float | None, places: int = 4) -> Cell:
    """A figure from the paper, set apart from ours."""
    return Cell("" if value is None else number(value, places), "muted")


def mean_with_error(values: Array, places: int = 3) -> str:
    """The mean ± standard error of the runs that finished; the caller counts the others."""
    finished = values[np.isfinite(values)]
    if finished.size < 2:
        return number(finished_mean(values), places)
    error = standard_error(finished)
    margin = f"{error:.{places}f}" if error < 1 else number(error, places)
    return f"{number(finished.mean(), places)} ± {margin}"


def finished_mean(values: Array) -> float:
    """The mean of the runs that did not diverge, or NaN if all did."""
    finished = values[np.isfinite(values)]
    return float(finished.mean()) if finished.size else math.nan


def median_error(errors: Array) -> float:
    """The median, in which a run that diverged counts as the worst."""
    return float(np.median(np.where(np.isnan(errors), np.inf, errors)))
