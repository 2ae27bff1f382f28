"""The part of a model file that says how far the model can be trusted."""

from collections.abc import Mapping, MutableMapping
from dataclasses import asdict, fields, replace
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.model.estimate import Estimate
from refnet.model.intervals import Intervals, Noise
from refnet.model.region import Region

FIGURES = ("error", "constant", "linear")


def describe_estimate(estimate: Estimate) -> dict[str, Any]:
    """The header's `table.estimate`."""
    intervals = [
        {
            "levels": one.levels.tolist(),
            "scores": one.scores.tolist(),
            "noise": [
                {"column": j, "knots": knots.tolist(), "values": values.tolist()}
                for j, knots, values in one.noise.terms
            ],
        }
        for one in estimate.intervals
    ]
    return asdict(replace(estimate, intervals=())) | {"intervals": intervals}


def read_estimate(entry: Mapping[str, Any], targets: int, features: int) -> Estimate:
    figures = [[float(value) for value in entry[name]] for name in FIGURES]
    beats, accuracy = [*map(bool, entry["beats_constant"])], [*map(float, entry["accuracy"])]
    intervals = [_intervals(one, features) for one in entry["intervals"]]
    lengths = {*map(len, figures), len(beats), targets if accuracy else len(intervals)}
    if lengths != {targets} or len(accuracy) not in (0, 3):
        raise ValueError("its estimate does not have one entry for each target")
    error, constant, linear = figures
    return Estimate(int(entry["rows"]), error, constant, linear, beats, accuracy, intervals)


def region_arrays(region: Region) -> dict[str, Array]:
    return {f"region_{name}": value for name, value in vars(region).items()}


def read_region(arrays: MutableMapping[str, Array], features: int) -> Region:
    region = Region(*(arrays.pop(f"region_{field.name}") for field in fields(Region)))
    count = len(region.columns)
    is_sound = (
        region.low.shape == region.high.shape == (features,)
        and region.is_flag.shape == region.has_gaps.shape == (features,)
        and region.is_flag.dtype == region.has_gaps.dtype == bool
        and region.columns.dtype.kind == "i"
        and set(region.columns.tolist()) <= set(range(features))
        and region.whitening.shape == (count, count)
        and region.centres.shape[1:] == (count,)
        and len(region.centres) > 0
        and region.distances.shape == (2,)
        and all(np.isfinite(value).all() for value in vars(region).values())
        and region.distances.min() > 0
    )
    if not is_sound:
        raise ValueError("its region does not match its features")
    return region


def _intervals(entry: Mapping[str, Any], features: int) -> Intervals:
    terms = [(int(t["column"]), *_curve(t["knots"], t["values"])) for t in entry["noise"]]
    if not all(0 <= j < features + 2 for j, _, _ in terms):
        raise ValueError("its intervals depend on a feature that it does not have")
    return Intervals(Noise(terms), *_curve(entry["levels"], entry["scores"]))


def _curve(x: Any, y: Any) -> tuple[Array, Array]:
    points = np.array([x, y], float)
    if points.ndim != 2 or not points.size or np.isnan(points).any() or (np.diff(x) < 0).any():
        raise ValueError("its intervals are not given as rising curves")
    return points[0], points[1]
