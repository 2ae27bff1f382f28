"""From a network of bells to the ordinary network that it abbreviates: nAI paper, equation (2.3).

A bell is a sum of shifted copies of its activation, B(z) = Σₖ cₖ σ(z/θ + sₖ) / θ. So a bell unit
with input z = h·w + b is the same as one σ unit for each k, with weights w/θ and bias b/θ + sₖ,
whose outputs the next layer adds up with the factors cₖ/θ.
"""

import numpy as np

from refnet._support.arrays import Array
from refnet.activations import Activation, Bell, activation
from refnet.activations.parameter import Number
from refnet.nn.network import Network


def unfold(net: Network) -> Network:
    """The same function as `net`, as a new network of plain activations.

    A hinge's bell becomes three units, a sigmoidal's two, and `b-repu` ⌈q⌉ + 2. If the last
    layer is a bell, a linear layer is added to sum its terms.

    A trained parameter of the activation, such as `beta0`, goes to each of its unit's terms.

    The result computes the cancelling form of each bell, so it is float64 whatever `net` is, and
    agrees with it to rounding in the terms, not in their sum. Nothing in it is frozen.

    >>> import refnet
    >>> unfold(refnet.mlp([1, 4, 1], "b-relu"))
    <Network 1-12-1 (relu, linear), float64>
    """
    if not isinstance(net, Network):
        raise ValueError(f"unfold takes a Network of layers, not {net!r}")
    net.validate()
    params: dict[str, Array] = {}
    layers: list[tuple[Array, Array | None, Activation]] = []
    # Unit j of the layer just unfolded adds factor[j] times its output to original unit source[j].
    source, factor = np.arange(net.sizes[0]), np.ones(net.sizes[0])
    for i, units in enumerate(net.sizes[1:]):
        weights = factor[:, None] * net.params[f"W{i}"][source]
        bias, f = net.params.get(f"b{i}"), net.layer_activation(i)
        if isinstance(f, Bell):
            source, weight, shift, f_plain = _split(f, units)
            theta = f.params["theta"][source]
            weights = weights[:, source] / theta
            bias = shift if bias is None else bias[source] / theta + shift
            layers.append((weights, bias, f_plain))
            factor = weight / theta
        else:
            layers.append((weights, bias, f))
            source, factor = np.arange(units), np.ones(units)
        for name, key in net.unit_keys(i).items():
            if layers[i][2].declared.get(name) is f.declared[name]:  # not one of the bell's own
                value = net.params[key].astype(np.float64)
                is_shared = f.declared[name].shared and value.shape[-1] == 1
                params[key] = value if is_shared else value[..., source]
    if isinstance(net.activations[-1], Bell):
        adding_up = factor[:, None] * np.eye(net.sizes[-1])[source]
        layers.append((adding_up, None, activation("linear")))

    for i, (weights, bias, _) in enumerate(layers):
        params[f"W{i}"] = np.array(weights, order="C")
        if bias is not None:
            params[f"b{i}"] = bias.astype(np.float64)
    return Network(params, [f for _, _, f in layers])


def _split(bell: Bell, units: int) -> tuple[Array, Array, Array, Activation]:
    """For each term of each unit, that unit's index, cₖ and sₖ; and the σ that they all share."""
    terms = bell.shifted_terms()

    def by_unit(per_term: list[Number]) -> Array:
        return np.column_stack([np.broadcast_to(entry, units) for entry in per_term])

    weights = by_unit([term.weight for term in terms])
    used = weights != 0  # units of lower q have fewer terms
    plain = terms[0].activation
    # From one value each, as the new layer has another number of units.
    plain = plain.with_params(**{key: np.ravel(v)[0] for key, v in plain.scalar_params.items()})
    params = {}
    for name in plain.scalar_params:
        values = by_unit([term.activation.scalar_params[name] for term in terms])[used]
        params[name] = values[0] if np.all(values == values[0]) else values
    shifts = by_unit([term.shift for term in terms])[used]
    return np.nonzero(used)[0], weights[used], shifts, plain.with_params(**params)
