"""The QBNN in n dimensions: a product of bells, one for each axis, at every node of a grid.

    F(x, y, …) = Σᵢⱼ… Wᵢⱼ… B(x − xᵢ) B(y − yⱼ) … + b

A product of bells of mass 1 has mass 1, so it is a bell too, and the paper's argument carries over.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from refnet._support.arrays import Array
from refnet.activations import Activation, activation
from refnet.nn.network import Network, unit_key

MOST_GIGABYTES = 2
MANY_AXES = 8  # beyond these, fewer nodes on each is no remedy
_BLOCK = 2**22  # partial sums held at a time


def combine(bells: Any, weights: Any) -> Any:
    """Σᵢⱼ… Wᵢⱼ… aᵢ bⱼ … as a column, where each row of `bells` holds a, b, … side by side.

    Summing over one axis at a time never forms the products. PyTorch and JAX run this code too.
    """
    start, *others = weights.shape
    partial = bells[:, :start] @ weights.reshape(start, -1)
    for count in others:
        rest = partial.reshape(len(bells), count, partial.shape[1] // count)
        partial = (bells[:, start : start + count, None] * rest).sum(1)
        start += count
    return partial


def combine_in_blocks(bells: Array, weights: Array) -> Array:
    """As `combine`, a few rows at a time, since a row's partial sums can be many."""
    blocks = np.array_split(bells, 1 + len(bells) * weights[0].size // _BLOCK)
    return np.concatenate([combine(block, weights) for block in blocks])


class ProductNetwork:
    """A layer of bells, each of which sees one input, and a weighted sum of their products.

    `refnet.fit(x, y, solver="projection")` makes one for two inputs or more.

    Args:
        params: `W0`, `b0` and `theta0` as in a `Network`, with the first axis's units first. `W1`
            has a weight for each node, and is shaped like the grid. `b1` is the bias.
        activations: the bell, alone in a list.
        frozen: as in a `Network`.

    >>> net = ProductNetwork.on_grid([[0, 1], [0, 1]], activation("b-relu"), theta=[1, 1])
    >>> net.params["W1"][1, 1] = 8  # on the unit square that tent is 8xy
    >>> net([[0.5, 0.25]]), net.jacobian([[0.5, 0.25]])
    (array([[1.]]), array([[[2., 4.]]]))
    """

    kind = "products"  # its name in a model file

    def __init__(
        self,
        params: Mapping[str, Array],
        activations: Sequence[Activation],
        frozen: Iterable[str] = (),
    ) -> None:
        self.params = dict(params)
        self.activations = tuple(activations)
        self.frozen = frozenset(frozen)
        self.validate()

    @classmethod
    def on_grid(
        cls,
        nodes: Sequence[ArrayLike],
        bell: Activation,
        theta: Sequence[ArrayLike],
        dtype: DTypeLike = "float64",
    ) -> Self:
        """Weights of 0 on the grid with these nodes on each axis, and a θ for each axis or bell."""
        shape = [np.size(axis) for axis in nodes]
        held = {name: rule for name, rule in bell.declared.items() if rule.per_unit}
        params = {
            "W0": _selector(shape),
            "b0": -np.concatenate(nodes, dtype=float),
            **{
                unit_key(k, 0): rule.in_layer(bell.params[k], sum(shape))
                for k, rule in held.items()
            },
            "theta0": np.concatenate([np.full(n, t) for n, t in zip(shape, theta, strict=True)]),
            "W1": np.zeros(shape),
            "b1": np.zeros(1),
        }
        frozen = params.keys() - {"theta0", "W1", "b1"}
        return cls({key: value.astype(dtype) for key, value in params.items()}, [bell], frozen)

    def __call__(self, x: ArrayLike) -> Array:
        """Map (samples, inputs) to (samples, 1)."""
        self.validate()
        return self.readout(self.dense(x))

    def readout(self, bells: Any, params: Mapping[str, Any] | None = None) -> Any:
        """The output, from that of `dense`. PyTorch and JAX give their own `params`."""
        if params is None:
            return combine_in_blocks(bells, self.params["W1"]) + self.params["b1"]
        rows = combine(bells.reshape(-1, bells.shape[-1]), params["W1"]) + params["b1"]
        return rows.reshape(*bells.shape[:-1], 1)

    def jacobian(self, x: ArrayLike) -> Array:
        """∂F/∂x as (samples, 1, inputs). One factor of each product holds xₖ: put B′ for it."""
        tables = self._bell_derivatives(x, 1)
        return np.stack([self._derivative(tables, k) for k in range(self.sizes[0])], axis=-1)

    def hessian(self, x: ArrayLike) -> Array:
        """(samples, 1, inputs, inputs): B′ for each of two factors, or B″ for one."""
        tables, axes = self._bell_derivatives(x, 2), range(self.sizes[0])
        rows = [np.stack([self._derivative(tables, j, k) for k in axes], axis=-1) for j in axes]
        return np.stack(rows, axis=-2)

    @property
    def dense(self) -> Network:
        """The layer of bells, as a network that shares its arrays."""
        first = {key: value for key, value in self.params.items() if key not in ("W1", "b1")}
        return Network(first, self.activations)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of inputs, of nodes and of outputs."""
        return (self.params["W1"].ndim, self.params["W1"].size, 1)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.params["W0"].dtype

    def copy(self) -> Self:
        """A network with the same values in arrays of its own."""
        params = {key: value.copy() for key, value in self.params.items()}
        return type(self)(params, self.activations, self.frozen)

    def as_network(self) -> Network:
        """The network that `qbnn` builds, sharing its arrays. Only one input allows that."""
        if self.sizes[0] > 1:
            raise ValueError(f"this takes a Network of layers, and {self!r} multiplies its bells")
        params = self.params | {"W1": self.params["W1"][:, None]}
        return Network(params, [*self.activations, activation("linear")], self.frozen)

    def __repr__(self) -> str:
        grid = "×".join(map(str, self.params["W1"].shape))
        return f"<ProductNetwork {grid} ({self.activations[0].name}), {self.dtype}>"

    def validate(self) -> None:
        """Raise a ValueError unless `params`, which anyone may edit, still make such a network."""
        dtype = self.dense.dtype
        for key in ("W1", "b1"):
            value = self.params.get(key)
            if not (isinstance(value, np.ndarray) and value.dtype == dtype):
                raise ValueError(f"{key} must be a {dtype} array")
            if not np.isfinite(value).all():
                raise ValueError(f"{key} holds NaN or infinity")
        if self.params["b1"].shape != (1,):
            raise ValueError(f"b1 must have shape (1,), not {self.params['b1'].shape}")
        shape = self.params["W1"].shape
        if not math.prod(shape) or not np.array_equal(self.params["W0"], _selector(shape)):
            raise ValueError(f"W0 must give each input the bells of its axis of W1, {shape}")

    def _bell_derivatives(self, x: ArrayLike, order: int) -> list[Array]:
        """B, B′ and so on up to `order`, each as (samples, bells)."""
        self.validate()
        (bell,), (z,), (_, values) = self.dense.forward(self.dense.checked_inputs(x))
        return [values, *(derivative(z) for derivative in (bell.grad, bell.grad2)[:order])]

    def _derivative(self, tables: Sequence[Array], *axes: int) -> Array:
        orders = self.params["W0"][list(axes)].sum(axis=0).astype(int)  # for each bell
        return combine_in_blocks(np.choose(orders, tables), self.params["W1"])


def check_memory(shape: Sequence[int], floats: int, what: str) -> None:
    """Raise a ValueError if `what` holds too many floats, for a grid of this shape."""
    if 8 * floats <= MOST_GIGABYTES * 10**9:
        return
    if len(shape) > MANY_AXES:
        raise ValueError(
            f"a grid of about 1e{math.log10(math.prod(shape)):.0f} nodes on {len(shape):,} axes is "
            "too large for memory. Grids suit a few inputs: for more, use another solver"
        )
    raise ValueError(
        f"a grid of {' × '.join(map(str, shape))} = {math.prod(shape):,} nodes is too large "
        f"for memory: {what} takes over {8 * floats // 10**9:,} GB, and the limit is "
        f"{MOST_GIGABYTES}. Use fewer nodes on each axis"
    )


def _selector(shape: Sequence[int]) -> Array:
    """The first layer's weights: 1 where a bell belongs to an input's axis, and 0 elsewhere."""
    return np.repeat(np.eye(len(shape)), shape, axis=1)
