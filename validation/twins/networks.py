"""A multilayer perceptron and its losses, for a framework to differentiate."""

from refnet.nn.network import unit_key
from validation.twins import definitions


def outputs(lib, params, layers, x):
    """`layers` holds each activation's name and settings. One in `params` takes their place."""
    for i, (name, settings) in enumerate(layers):
        z = x @ params[f"W{i}"] + params.get(f"b{i}", 0)
        keys = {setting: unit_key(setting, i) for setting in (*settings, "theta")}
        settings = settings | {s: params[key] for s, key in keys.items() if key in params}
        if f"q{i}" not in params:
            x = definitions.evaluate(lib, name, z, **settings)
            continue
        # The number of terms depends on q, so each unit is evaluated by itself.
        units = zip(z.T, params[f"theta{i}"], params[f"q{i}"], strict=True)
        x = lib.stack(
            [
                definitions.evaluate(lib, name, column, **settings | {"theta": theta, "q": q})
                for column, theta, q in units
            ]
        ).T
    return x


def loss(lib, kind, params, layers, x, y):
    predicted = outputs(lib, params, layers, x)
    return lib.mse(predicted, y) if kind == "mse" else lib.cross_entropy(predicted, y)
