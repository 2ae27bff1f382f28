"""The part of a model file that lies around the network: names, encoding and scaling."""

from collections.abc import Mapping, MutableMapping
from typing import Any

import numpy as np

from refnet._support.arrays import Array
from refnet.model import stored_columns, stored_estimate
from refnet.model.fitted import AnyNetwork, Model
from refnet.model.scaling import Link, Scaling, Squash
from refnet.model.stored_columns import distinct

ARRAY_NAMES = r"[xy]_(mean|spread|centre|width|levels_\d+)|(link|region)_\w+"


def describe(model: Model) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header's `table`, and the arrays that go with it."""
    table: dict[str, Any] = {
        "inputs": model.inputs,
        "target": model.target,
        "columns": model.columns,
        "classes": model.classes,
        "training": dict(model.training),
    }
    arrays: dict[str, Array] = {}
    for name, scaling in {"x": model.x_scaling, "y": model.y_scaling}.items():
        if scaling is not None:
            arrays |= {f"{name}_mean": scaling.mean, f"{name}_spread": scaling.spread}
    keys, more = stored_columns.describe(model.encoding, model.inputs)
    table, arrays = table | keys, arrays | more
    if model.squash:
        table["squashed"] = True
        arrays |= {f"x_{name}": value for name, value in model.squash.params.items()}
    if model.several:
        table["targets"] = model.several
    if model.link:
        table["linked"] = True
        arrays |= {f"link_{name}": value for name, value in model.link.params.items()}
    if model.region:
        table["region"] = True
        arrays |= stored_estimate.region_arrays(model.region)
    if model.estimate:
        table["estimate"] = stored_estimate.describe_estimate(model.estimate)
    return table, arrays


def read(net: AnyNetwork, table: Mapping[str, Any], arrays: MutableMapping[str, Array]) -> Model:
    """The model that `describe` described. The arrays that it uses are taken out."""
    inputs, columns = distinct(table["inputs"], "inputs"), tuple(table["columns"])
    several = distinct(table.get("targets", []), "targets")
    if not all(isinstance(name, str) for name in (*inputs, *columns, *several, table["target"])):
        raise ValueError("a column's name is not text")
    if columns and (strays := [name for name in inputs if name not in columns]):
        raise ValueError(f"its input {strays[0]!r} is not among its columns")
    classes = None if table["classes"] is None else _classes(table["classes"])
    encoding = stored_columns.read(table, inputs, arrays)
    features = encoding.starts(len(inputs))[-1] + len(encoding.flagged) if encoding else len(inputs)
    if features != net.sizes[0]:
        raise ValueError(
            f"its inputs make {features} features, which do not match its network's {net.sizes[0]}"
        )
    targets, outputs = len(several) or 1, net.sizes[-1]
    if (len(classes) if classes else targets) != outputs or (classes and several):
        raise ValueError(f"its classes, {classes}, or targets do not match its {outputs} outputs")
    squash = None
    if table.get("squashed"):
        centre, width = _place_and_size(arrays, "x", ("centre", "width"), features)
        squash = Squash(centre=centre, width=width)
    x_scaling = Scaling(*_place_and_size(arrays, "x", ("mean", "spread"), features))
    y_scaling, estimate = None, table.get("estimate")
    if not classes:
        y_scaling = Scaling(*_place_and_size(arrays, "y", ("mean", "spread"), targets))
    return Model(
        net,
        inputs,
        table["target"],
        x_scaling,
        y_scaling,
        classes,
        dict(table["training"]),
        columns,
        encoding,
        squash,
        _link(arrays, targets) if table.get("linked") else None,
        several,
        stored_estimate.read_estimate(estimate, targets, features) if estimate else None,
        stored_estimate.read_region(arrays, features) if table.get("region") else None,
    )


def _link(arrays: MutableMapping[str, Array], targets: int) -> Link:
    params = {name: arrays.pop(f"link_{name}") for name in Link().declared}
    if any(value.shape != (targets,) for value in params.values()):
        raise ValueError("its link does not have one entry for each target")
    return Link(**params)


def _classes(labels: Any) -> tuple[Any, ...]:
    classes = distinct(labels, "classes")
    are_text = {isinstance(label, str) for label in classes}
    if len(classes) < 2 or len(are_text) > 1 or any(c is None or c != c for c in classes):
        raise ValueError(f"its classes, {classes}, are not two or more labels of one kind")
    return classes


def _place_and_size(
    arrays: MutableMapping[str, Array], of: str, names: tuple[str, str], columns: int
) -> tuple[Array, Array]:
    place, size = (arrays.pop(f"{of}_{name}") for name in names)
    fits = place.shape == size.shape == (columns,) and place.dtype.kind == size.dtype.kind == "f"
    if not (fits and np.isfinite([place, size]).all() and size.min() >= 0):
        raise ValueError(f"the scaling of {of} is not a {' and a '.join(names)} for each column")
    return place, size
