"""Many runs of one plan, one after another, without returning to Python between them.

A run of the paper's sweep takes a fraction of a millisecond. Threads that came back after each
would spend a third of their time waiting for the interpreter lock.
"""

from collections.abc import Sequence

import numpy as np

from refnet._support.arrays import Array
from refnet.kernels.simd.assembly import Code
from refnet.kernels.simd.cache import cached
from refnet.kernels.simd.machine import REGISTER_BYTES, DType
from refnet.kernels.trainers.plan import RUN, Call, Plan, make_now


class Series:
    """An *image* is a copy of all the arrays that a run starts from, end to end.

    `call` must be in the plan. When a run ends, it saves that run's image and loads the next.
    """

    def __init__(self, plan: Plan, arrays: Sequence[Array]) -> None:
        self.plan, self.arrays = plan, [array.reshape(-1) for array in arrays]
        self.size, dtype = sum(array.size for array in arrays), arrays[0].dtype
        self._place = np.zeros(1, np.int64)  # of the present run's image, or 0 outside a series
        table = [entry for array in arrays for entry in (array, array.nbytes)]
        arguments = self._place, self.size * dtype.itemsize, table, len(arrays)
        self.call = Call(_exchange(dtype), arguments, RUN)

    def images(self, count: int) -> Array:
        """Room for so many. The first row and the last are spare, for the ends of the series."""
        return np.empty((count + 2, self.size), self.arrays[0].dtype)

    def save(self, image: Array) -> None:
        np.concatenate(self.arrays, out=image)

    def run(self, images: Array, rates: Array) -> Array:
        """Go on from each image, and return the losses as (runs, epochs)."""
        self._place[0] = images.ctypes.data
        try:
            make_now([self.call])
            return self.plan.run(rates, None, runs=len(images) - 2).reshape(-1, len(rates))
        finally:
            self._place[0] = 0


@cached
def _exchange(dtype: DType) -> Code:
    code = Code(4, dtype)
    place, image_bytes, table, count = code.arguments
    image = [code.read(place)]
    with code.branch(code.integer(0) < image[0], []):
        with code.loop(0, count, 1, image) as i:
            array, size = code.read(table + i * 16), code.read(table + i * 16 + 8)
            with code.loop(0, size, REGISTER_BYTES) as k:
                code.store(image[0] + k, code.load(array + k))
                code.store(array + k, code.load(image[0] + image_bytes + k))
            image[0] += size
        code.store(place, image[0])
    return code
