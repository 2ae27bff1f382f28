"""Forward and backward for one panel of a wide hidden layer: a few dozen units, side by side.

All that belongs to those units is one array with a column for each, whose rows are: the
incoming weights, the bias, θ, the bell's mass, and the outgoing weights. Panels meet only in the
sum that makes the network's outputs, so they can be worked on at the same time.
"""

from typing import NamedTuple

from refnet._support.arrays import Array
from refnet.kernels.compiler import inline, kernel
from refnet.kernels.descent import Settings, descend
from refnet.kernels.losses import cross_entropy, squared_error
from refnet.kernels.plain import Shape
from refnet.kernels.products import Sparse, dense_product, sparse_product
from refnet.kernels.rows import activate_row
from refnet.kernels.simd import full, lanes, load, store, total

BIAS, THETA, MASS, OUTGOING = range(4)  # rows, counted from the end of the incoming weights


class Batch(NamedTuple):
    """A batch's inputs and their transpose: dense, or if `dense` has no columns, sparse."""

    dense: Array
    dense_transposed: Array
    sparse: Sparse
    sparse_transposed: Sparse

    def first(self, count: int) -> "Batch":
        """The same storage for fewer samples. Kernels count them by the rows of `dense`."""
        return self._replace(dense=self.dense[:count])


@kernel
def forward(
    params: Array, inputs: int, batch: Batch, address: int, shape: Shape, kept: Array, share: Array
) -> None:
    """Put the panel's share of the outputs in `share`, and u, h and g′ in `kept`."""
    samples, half, rest = len(batch.dense), lanes(params), params[inputs:]
    u, h, slope = kept[0][:samples], kept[1][:samples], kept[2][:samples]
    if batch.dense.shape[1]:
        dense_product(batch.dense, params[:inputs], u)
    else:
        sparse_product(batch.sparse, params, u)
    for column in (0, half):
        bias, inverse = load(rest[BIAS], column), 1 / load(rest[THETA], column)
        for s in range(samples):
            store(u[s], column, (load(u[s], column) + bias) * inverse)
    activate_row(address, u, h, slope, slope, u.size, 1, 0, shape)
    gain_left = load(rest[MASS], 0) / load(rest[THETA], 0)
    gain_right = load(rest[MASS], half) / load(rest[THETA], half)
    for s in range(samples):
        left, right = gain_left * load(h[s], 0), gain_right * load(h[s], half)
        store(h[s], 0, left)
        store(h[s], half, right)
        for k in range(len(share)):
            outgoing = rest[OUTGOING + k]
            share[k, s] = total(left * load(outgoing, 0) + right * load(outgoing, half))


@kernel
def join(
    shares: Array, bias: Array, targets: Array, samples: Array, is_mse: bool, results: Array
) -> float:
    """Add up the panels' shares, and return the loss.

    `results` gets the outputs, their targets and ∂loss/∂outputs, each as (outputs, samples).
    """
    outputs, wanted, upstream, count = results[0], results[1], results[2], len(samples)
    for k in range(len(outputs)):
        for s in range(0, count, lanes(outputs)):
            output = full(outputs, bias[k])
            for panel in range(len(shares)):
                output += load(shares[panel, k], s)
            store(outputs[k], s, output)
        for s in range(count):
            wanted[k, s] = targets[samples[s], k]
    if is_mse:
        return squared_error(outputs, wanted, upstream, count, 1 / (count * len(outputs)))
    return cross_entropy(outputs, wanted, upstream, count, 1 / count)


@kernel
def backward_and_step(
    state: Array,
    inputs: int,
    batch: Batch,
    kept: Array,
    upstream: Array,
    grads: Array,
    segments: Array,
    settings: Settings,
    t: int,
) -> None:
    """From ∂loss/∂outputs in `upstream`, update `state`: the parameters and the two moments."""
    params, samples = state[0], len(batch.dense)
    u, h, slope, dz = kept[0], kept[1][:samples], kept[2], kept[3][:samples]
    rest, rest_grads = params[inputs:], grads[inputs:]
    dense_product(upstream, h, rest_grads[OUTGOING:])
    dense_product(upstream.T, rest[OUTGOING:], dz)
    _through_the_bells(rest, rest_grads, u, h, slope, dz)
    if batch.dense.shape[1]:
        dense_product(batch.dense_transposed, dz, grads[:inputs])
    else:
        sparse_product(batch.sparse_transposed, dz, grads[:inputs])
    descend(params, grads, state[1], state[2], segments, settings, t)


@inline
def _through_the_bells(
    rest: Array, rest_grads: Array, u: Array, h: Array, slope: Array, dz: Array
) -> None:
    """Turn ∂loss/∂h in `dz` into ∂loss/∂z, and sum the gradients of the bias and of θ."""
    for column in (0, lanes(rest)):
        inverse = 1 / load(rest[THETA], column)
        gain = load(rest[MASS], column) * inverse
        bias_sum = theta_sum = full(rest, 0)
        for s in range(len(dz)):
            dh = load(dz[s], column)
            du = dh * gain * load(slope[s], column)
            store(dz[s], column, du * inverse)
            bias_sum += du
            theta_sum += dh * load(h[s], column) + du * load(u[s], column)
        store(rest_grads[BIAS], column, bias_sum * inverse)
        store(rest_grads[THETA], column, -theta_sum * inverse)
