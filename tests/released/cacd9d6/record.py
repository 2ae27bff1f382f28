"""How this folder was written, with the released commit cacd9d6 on the path. Never run it again."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd

import refnet
from refnet.sklearn import NetworkClassifier, NetworkRegressor

FOLDER = Path(__file__).parent


class Squareplus(refnet.Hinge):
    """A user's class under a name that is now built in, and with other values."""

    b = refnet.Parameter(4.0, positive=True)

    def value(self, x):
        return 0.1 + (x + np.sqrt(x * x + self.b)) / 2

    def slope(self, x):
        return (1 + x / np.sqrt(x * x + self.b)) / 2


def rows(columns, count=6):
    return np.sin(np.arange(1.0, count * columns + 1) ** 2).reshape(count, columns) * 2


def main():
    x, curve = rows(3, 60), rows(1, 60)
    y, labels = x[:, 0] * x[:, 1], np.array(["lo", "mid", "hi"])[np.digitize(x[:, 2], [-1, 1])]
    frame, wave, quick = pd.DataFrame(x, columns=list("abc")), np.sin(curve[:, 0]), {"epochs": 40}
    mish, table = refnet.activation("b-mish", theta=0.7), refnet.tabulate("tanh", 16)
    estimators = {
        "regressor": NetworkRegressor(**quick).fit(x, y),
        "regressor-frame": NetworkRegressor(mish, hidden=(5, 4), **quick).fit(frame, y),
        "regressor-projection": NetworkRegressor(solver="projection", hidden=7).fit(curve, wave),
        "regressor-lookup": NetworkRegressor(table, **quick).fit(x, y),
        "classifier": NetworkClassifier("b-spline", dtype="float32", **quick).fit(x, labels),
        "classifier-binary": NetworkClassifier("silu", **quick).fit(x, y > 0),
    }
    refnet.register(Squareplus)
    printed = refnet.activation("b-logexp", b=2, normalization="printed")
    repu, betas = refnet.activation("b-repu", q=2.5), refnet.activation("sigmoid", beta=[1, 2, 3])
    files = {
        "mlp": refnet.fit(x, y, **quick),
        "fixed-theta": refnet.fit(x, labels, "b-elu", architecture="fixed-theta", **quick),
        "qbnn": refnet.fit(curve, wave, "b-repu", architecture="qbnn", **quick),
        "projection": refnet.fit(curve, wave, solver="projection", hidden=7),
        "trained-q": refnet.mlp([3, 4, 2], repu, train_q=True, seed=0),
        "printed": refnet.mlp([3, 4, 3, 2], printed, output="tanh", seed=0, dtype="float32"),
        "array-setting": refnet.mlp([3, 3, 1], betas, seed=0),
        "own-activation": refnet.fit(x, y, "squareplus", **quick),
        "own-bell": refnet.mlp([3, 4, 1], "b-squareplus", seed=0),
    }
    expected = {}
    for name, estimator in estimators.items():
        (FOLDER / f"{name}.pickle").write_bytes(pickle.dumps(estimator))
        expected[f"{name}.pickle"] = estimator.model_.outputs(rows(estimator.n_features_in_))
    for name, thing in files.items():
        refnet.save(thing, FOLDER / f"{name}.npz")
        is_model = isinstance(thing, refnet.Model)
        new = rows((thing.network if is_model else thing).sizes[0])
        expected[f"{name}.npz"] = thing.outputs(new) if is_model else thing(new)
    names = [n for n in refnet.activation_names() if "squareplus" not in n]
    activations = [refnet.activation(name) for name in names]
    objects = activations, refnet.Adam(0.1), refnet.Momentum(0.1), files["trained-q"]
    (FOLDER / "objects.pickle").write_bytes(pickle.dumps(objects))
    lines = [f"{json.dumps(name)}: {json.dumps(v.tolist())}" for name, v in expected.items()]
    (FOLDER / "outputs.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
