"""How this folder was written, with the released commit c5dc166 on the path. Never run it again."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd

import refnet
from refnet.sklearn import NetworkClassifier, NetworkRegressor
from tests.released.cacd9d6.record import rows

FOLDER = Path(__file__).parent


class Ramp(refnet.Hinge):
    """A user's class with a parameter."""

    b = refnet.Parameter(2.0, positive=True)

    def value(self, x):
        return (x + np.sqrt(x * x + self.b)) / 2

    def slope(self, x):
        return (1 + x / np.sqrt(x * x + self.b)) / 2

    def d_b(self, x):
        return 0.25 / np.sqrt(x * x + self.b)


def mixed(count=7):
    """A number with gaps, a long tail, a category with gaps, and a category of many levels."""
    x, row = rows(2, count), np.arange(count)
    return pd.DataFrame(
        {
            "size": np.where(row % 6 == 5, np.nan, x[:, 0]),
            "income": np.exp(4 * x[:, 1]),
            "site": np.array(["north", "South", "east", None])[row % 4],
            "shop": [f"shop {k % 52}" for k in row],
        }
    )


def new_rows(model):
    """The rows on which a model's answers were recorded."""
    return mixed()[list(model.inputs)] if "site" in model.inputs else rows(len(model.inputs))


def answers(model):
    x = new_rows(model)
    found = {"outputs": model.outputs(x), "predictions": model.predict(x)}
    return {key: value.tolist() for key, value in (found | {"jacobian": model.jacobian(x)}).items()}


def main():
    x, plane, table = rows(3, 120), rows(2, 80), mixed(160)
    y, labels = x[:, 0] * x[:, 1], np.array(["lo", "mid", "hi"])[np.digitize(x[:, 2], [-1, 1])]
    price = table["size"].fillna(0) + np.log(table["income"]) + (table["site"] == "east")
    surface, small = np.sin(plane[:, 0]) * plane[:, 1], {"hidden": 4, "epochs": 40}
    few, mish = table[["size", "site"]], refnet.activation("b-mish", theta=0.7)
    refnet.register(Ramp)
    estimators = {
        "regressor": NetworkRegressor().fit(x, y),
        "regressor-mixed": NetworkRegressor(mish, **small).fit(table, price),
        "regressor-least-squares": NetworkRegressor(solver="levenberg-marquardt").fit(x, y),
        "regressor-grid": NetworkRegressor(solver="projection", hidden=5).fit(plane, surface),
        "regressor-qbnn": NetworkRegressor(architecture="qbnn", **small).fit(x[:, :1], y),
        "regressor-lookup": NetworkRegressor(refnet.tabulate("tanh", 16), **small).fit(x, y),
        "regressor-own": NetworkRegressor("b-ramp", **small).fit(x, y),
        "classifier": NetworkClassifier(dtype="float32").fit(x[:60], labels[:60]),
        "classifier-mixed": NetworkClassifier(class_weight="balanced", **small).fit(few, price > 0),
    }
    files = {
        "mixed": refnet.fit(table, price, target="price", **small),
        "average": refnet.fit(few, (few["size"] > 0.5) + 0.5, dtype="float32"),
        "grid": refnet.fit(plane, surface, solver="projection", hidden=5),
        "own-activation": refnet.fit(x, y, "ramp", train=["b"], **small),
        "own-bell": refnet.fit(x, y, "b-ramp", **small),
        "trained-slope": refnet.fit(x, y, "prelu", **small),
        "classifier": refnet.fit(few, np.where(price > 0, "dear", "cheap"), "softsign", **small),
    }
    expected = {}
    for name, estimator in estimators.items():
        (FOLDER / f"{name}.pickle").write_bytes(pickle.dumps(estimator))
        expected[f"{name}.pickle"] = answers(estimator.model_)
    for name, model in files.items():
        refnet.save(model, FOLDER / f"{name}.npz")
        expected[f"{name}.npz"] = answers(model)
    # An estimator may hold any activation.
    names = [name for name in refnet.activation_names() if "ramp" not in name]
    (FOLDER / "activations.pickle").write_bytes(pickle.dumps([*map(refnet.activation, names)]))
    lines = [f"{json.dumps(name)}: {json.dumps(value)}" for name, value in expected.items()]
    (FOLDER / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
