"""An epoch's multiplications alone, by NumPy's BLAS: what limits any trainer's speed."""

import math
from itertools import pairwise

import numpy as np

_SIDE = 768


def prepare_epoch(work, variant):
    """`variant` is `own` for the network's own shapes, or `peak` for large ones."""

    def operands(rows, depth, columns):
        shapes = (rows, depth), (depth, columns), (rows, columns)
        return [np.ones(shape, work.x.dtype) for shape in shapes]

    if variant == "peak":
        rows = work.flops() / (2 * _SIDE**2)
        repeats = math.ceil(rows / _SIDE)
        products = [operands(round(rows / repeats), _SIDE, _SIDE)]
    else:
        repeats, products = work.epochs * len(work.x) // work.batch_size, []
        for i, sizes in enumerate(pairwise(work.net.sizes)):
            h, weights, z = operands(work.batch_size, *sizes)
            products += [(h, weights, z), (h.T, z, weights.copy())]
            products += [(z, weights.T, h.copy())] * (i > 0)

    def run():
        for _ in range(repeats):
            for left, right, out in products:
                np.matmul(left, right, out=out)
        return [math.nan]  # nothing is learnt

    return run
