"""An epoch's multiplications alone, by NumPy's BLAS: what limits any trainer's speed."""

import math

import numpy as np

_SIDE = 768


def prepare_epochs(work, variant):
    """As many multiplications as the work has, in large matrices."""
    rows = work.flops() / (2 * _SIDE**2)
    repeats = math.ceil(rows / _SIDE)
    left, out = np.ones((2, round(rows / repeats), _SIDE), work.x.dtype)
    right = np.ones((_SIDE, _SIDE), work.x.dtype)

    def run():
        for _ in range(repeats):
            np.matmul(left, right, out=out)
        return [math.nan]  # nothing is learnt

    return run
