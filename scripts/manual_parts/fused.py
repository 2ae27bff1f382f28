"""The table of docs/checkers.md on `check_op` and its peers."""

import re
from functools import partial
from pathlib import Path

import jax
import torch

import refnet
from scripts.manual_parts._blocks import replace_block, table
from validation.oracle.framework_functions import DTYPES
from validation.oracle.fused import first_batch, kernels, own_operations, peers, second_batch

GROUPS = {
    "planted bugs": first_batch.BUGS + second_batch.BUGS,
    "sound kernels": kernels.SOUND,
}
OURS = "`check_op`"
REJECTIONS = ("wrong", "inconclusive")


def check_op_rejects(kernel, dtype):
    """Doubt does not count as finding a bug, but counts as rejecting a sound kernel."""
    verdict = refnet.check_op(kernel, kernel.name, kernel.args(dtype)).verdict
    return verdict in REJECTIONS if type(kernel) in kernels.SOUND else verdict == "wrong"


def gradcheck_rejects(kernel, dtype):
    return peers.gradcheck_rejects(kernel, peers.leaves(kernel.args(dtype)))


CHECKERS = {
    OURS: check_op_rejects,
    "`torch.autograd.gradcheck`": gradcheck_rejects,
    "`allclose` at 1e-2": partial(peers.comparison_rejects, rtol=1e-2, atol=1e-2),
    "`assert_close`": peers.comparison_rejects,
}


def generate(docs: Path) -> None:
    torch.manual_seed(0)  # for gradcheck's directions
    rows, missed = [], []
    for title, group in GROUPS.items():
        for name, rejects in CHECKERS.items():
            rejected = {dtype: [one for one in group if rejects(one(), dtype)] for dtype in DTYPES}
            label = f"{len(group)} {title}" if name == OURS else ""
            rows.append([label, name, *map(len, rejected.values())])
            if name == OURS and group is not kernels.SOUND:
                missed += [
                    f"{in_words(one.__name__)} ({dtype})"
                    for dtype in DTYPES
                    for one in group
                    if one not in rejected[dtype]
                ]
    rows.append(own("PyTorch", own_operations.of_torch(), torch.tensor))
    rows.append(own("JAX", own_operations.of_jax(), jax.numpy.asarray))
    misses = f"The bugs that `check_op` misses: {'; '.join(missed) or 'none'}."
    text = f"{table(['', 'rejected by', *DTYPES], rows)}\n\n{misses}"
    replace_block(docs / "checkers.md", "fused", text)


def own(framework, operations, convert):
    def rejected(function, reference, kinds, dtype):
        args = own_operations.arguments(kinds, convert)
        return refnet.check_op(function, reference, args, dtype=dtype).verdict in REJECTIONS

    counts = [sum(rejected(*one, dtype) for one in operations.values()) for dtype in DTYPES]
    return [f"{len(operations)} of {framework}'s own", OURS, *counts]


def in_words(name):
    return re.sub("(?<=.)(?=[A-Z])", " ", name).lower()
