"""The table of docs/checkers.md on `check_op` and its peers."""

import re
from pathlib import Path

import jax
import torch

import refnet
from scripts.manual_parts._blocks import replace_block, table
from validation.oracle.framework_functions import DTYPES
from validation.oracle.fused import first_batch, kernels, own_operations, peers, second_batch

GROUPS = {
    "bugs, batch 1": first_batch.BUGS,
    "bugs, batch 2": second_batch.BUGS,
    "sound kernels": kernels.SOUND,
}
OURS = "`check_op`"


def check_op_rejects(kernel, dtype):
    return refnet.check_op(kernel, kernel.name, kernel.args(dtype)).verdict == "wrong"


CHECKERS = {
    OURS: check_op_rejects,
    "PyTorch's `gradcheck`": peers.gradcheck_rejects,
    "float64 comparison": peers.comparison_rejects,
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
    text = f"{table(['', 'rejected by', *DTYPES], rows)}\n\nMissed: {'; '.join(missed) or 'none'}."
    replace_block(docs / "checkers.md", "fused", text)


def own(framework, operations, convert):
    def rejected(function, reference, kinds, dtype):
        args = own_operations.arguments(kinds, convert)
        return refnet.check_op(function, reference, args, dtype=dtype).verdict == "wrong"

    counts = [sum(rejected(*one, dtype) for one in operations.values()) for dtype in DTYPES]
    return [f"{len(operations)} of {framework}'s own", OURS, *counts]


def in_words(name):
    return re.sub("(?<=.)(?=[A-Z])", " ", name).lower()
