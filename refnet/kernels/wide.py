"""Training one large hidden layer, such as MNIST's, with its panels shared among the cores.

The numbers do not depend on how many cores there are: whichever thread works on a panel does the
same arithmetic, and the panels' shares of the outputs are added in a fixed order.
"""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import TypeAlias

import numpy as np
from numba.core import config

from refnet._support.arrays import Array
from refnet.kernels import panels
from refnet.kernels.descent import PLAIN, rule_for, settings_of, take_step
from refnet.kernels.packing import row_function, target_columns
from refnet.kernels.panels import BIAS, MASS, OUTGOING, THETA, Batch
from refnet.kernels.products import compress, empty_sparse
from refnet.kernels.simd import aligned_zeros, lane_count, round_up
from refnet.kernels.steps import Recipe, split
from refnet.nn.network import Network

Job: TypeAlias = Callable[[Array], None]  # takes a scratch array that belongs to its thread

_SPARSE_SHARE = 0.3  # skipping zeros pays when fewer of the inputs than this are non-zero
_WORK_PER_THREAD = 5_000_000  # multiplications in a step that are worth waking a thread for


class WideTrainer:
    def __init__(self, net: Network, x: Array, y: Array, recipe: Recipe) -> None:
        self.net, self.recipe, self.steps = net, recipe, 0
        self.targets = np.array(target_columns(y, net, recipe.loss), net.dtype)
        self.x = x.view()
        self.x.flags.writeable = False  # one compiled version, whatever the caller's array is
        self.settings = settings_of(recipe.optimizer)
        self.address, mass, _, self.shape = row_function(net, 0)
        self.inputs, units, outputs = net.sizes
        dtype, size, self.width = net.dtype, recipe.batch_size, 2 * lane_count(net.dtype)
        count, rows = round_up(units, self.width) // self.width, self.inputs + OUTGOING + outputs

        self.state = aligned_zeros((count, 3, rows, self.width), dtype)
        self.state[:, 0, self.inputs + THETA] = 1
        # Units that only fill the last panel have mass 0, so they never take part.
        is_real = np.arange(count * self.width).reshape(count, -1) < units
        self.state[:, 0, self.inputs + MASS] = mass * is_real
        for _, in_net, in_panel in self._pieces():
            in_panel[...] = in_net
        self.segments = np.array(
            [
                (span.start * self.width, span.stop * self.width, rule_for(name, recipe.log_theta))
                for name, span in self._rows().items()
                if name not in net.frozen
            ],
            np.intp,
        ).reshape(-1, 3)
        # The output bias, its gradient and its two moments.
        self.bias = aligned_zeros((4, round_up(outputs, self.width)), dtype)
        self.bias[0, :outputs] = net.params.get("b1", 0)
        self.bias_segments = np.array([(0, outputs * ("b1" in net.trained), PLAIN)], np.intp)

        self.kept = aligned_zeros((count, 4, size, self.width), dtype)
        self.shares = aligned_zeros((count, outputs, round_up(size, self.width)), dtype)
        self.results = aligned_zeros((3, *self.shares.shape[1:]), dtype)
        worthwhile = size * self.inputs * units // _WORK_PER_THREAD
        threads = max(1, min(config.NUMBA_NUM_THREADS, count, worthwhile))
        self.scratch = aligned_zeros((threads, rows, self.width), dtype)
        self.is_sparse = np.mean(x[:: max(1, len(x) // 200)] != 0) < _SPARSE_SHARE
        # Three batches are in use at once: going backward, going forward, and being fetched.
        self.batches = [self._empty_batch() for _ in range(3)]

    def _rows(self) -> dict[str, slice]:
        """The rows of a panel that hold each parameter."""
        rows = {
            "W0": slice(0, self.inputs),
            "b0": slice(self.inputs + BIAS, self.inputs + BIAS + 1),
            "theta0": slice(self.inputs + THETA, self.inputs + THETA + 1),
            "W1": slice(self.inputs + OUTGOING, self.state.shape[2]),
        }
        return {name: span for name, span in rows.items() if name in self.net.params}

    def _pieces(self) -> Iterator[tuple[str, Array, Array]]:
        """Each parameter's name, with matching views of the network and of a panel."""
        for name, span in self._rows().items():
            value = self.net.params[name]
            by_unit = value.T if name == "W1" else np.atleast_2d(value)
            for panel, state in enumerate(self.state):
                in_net = by_unit[:, panel * self.width : (panel + 1) * self.width]
                yield name, in_net, state[0, span, : in_net.shape[1]]

    def _empty_batch(self) -> Batch:
        size, dtype = self.recipe.batch_size, self.net.dtype
        capacity = size * self.inputs * int(self.is_sparse)
        dense_inputs = 0 if self.is_sparse else self.inputs
        return Batch(
            np.zeros((size, dense_inputs), dtype),
            np.zeros((dense_inputs, size), dtype),
            empty_sparse(size, capacity, dtype),
            empty_sparse(self.inputs, capacity, dtype),
        )

    @np.errstate(all="ignore")
    def run(self, epochs: int, orders: Array | None) -> Array:
        losses = []
        with ThreadPoolExecutor(len(self.scratch)) as pool:
            for epoch in range(epochs):
                order = np.arange(len(self.x)) if orders is None else orders[epoch]
                loss = self._epoch(split(order, self.recipe.batch_size), pool)
                finite = np.isfinite(self.state[:, 0]).all() and np.isfinite(self.bias[0]).all()
                if not (finite and math.isfinite(loss)):
                    break
                losses.append(loss)
        for name, in_net, in_panel in self._pieces():
            if name not in self.net.frozen:
                in_net[...] = in_panel
        if "b1" in self.net.trained:
            self.net.params["b1"][...] = self.bias[0, : self.net.sizes[-1]]
        return np.array(losses)

    def _epoch(self, parts: list[Array], pool: Executor) -> float:
        """In round i each panel finishes batch i − 1 and, still in the cache, starts batch i."""
        batches = [self.batches[i % 3].first(len(samples)) for i, samples in enumerate(parts)]
        self._fetch(parts[0], batches[0])
        loss = 0.0
        for i, (done, current) in enumerate(pairwise([None, *batches, None])):
            jobs: list[Job] = [
                partial(self._advance, panel, done, current) for panel in range(len(self.state))
            ]
            if i + 1 < len(parts):
                jobs.insert(0, partial(self._fetch, parts[i + 1], batches[i + 1]))
            self._share_out(jobs, pool)
            if current is not None:
                loss += self._loss_and_bias_step(parts[i]) / len(parts)
            if not math.isfinite(loss):
                break
        return loss

    def _share_out(self, jobs: list[Job], pool: Executor) -> None:
        """Every thread, this one too, takes the next job until none is left."""
        queue = iter(jobs)

        def work(scratch: Array) -> None:
            for job in queue:
                job(scratch)

        others = [pool.submit(work, scratch) for scratch in self.scratch[1:]]
        work(self.scratch[0])
        for other in others:
            other.result()

    def _fetch(self, samples: Array, batch: Batch, scratch: Array | None = None) -> None:
        if self.is_sparse:
            compress(self.x, samples, batch.sparse, batch.sparse_transposed)
        else:
            np.take(self.x, samples, axis=0, out=batch.dense, mode="clip")  # "raise" would buffer
            batch.dense_transposed[:, : len(samples)] = batch.dense.T

    def _advance(self, panel: int, done: Batch | None, current: Batch | None, grads: Array) -> None:
        state, kept, inputs = self.state[panel], self.kept[panel], self.inputs
        if done is not None:
            step = self.segments, self.settings, self.steps
            panels.backward_and_step(state, inputs, done, kept, self.results[2], grads, *step)
        if current is not None:
            share = self.shares[panel]
            panels.forward(state[0], inputs, current, self.address, self.shape, kept, share)

    def _loss_and_bias_step(self, samples: Array) -> float:
        bias, gradient, first, second = self.bias
        is_mse, upstream = self.recipe.loss == "mse", self.results[2]
        loss = panels.join(self.shares, bias, self.targets, samples, is_mse, self.results)
        upstream[:, : len(samples)].sum(axis=1, out=gradient[: len(upstream)])
        self.steps += 1
        take_step(bias, gradient, first, second, self.bias_segments, self.settings, self.steps)
        return loss
