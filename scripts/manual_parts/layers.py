"""The tables of docs/checkers.md on the layers of `torch.nn`, sound and with planted faults."""

import warnings
from collections import Counter, defaultdict
from itertools import product
from pathlib import Path

import torch

import refnet
from refnet.oracle.frameworks.trees import leaves
from refnet.oracle.fused.cases import KINDS
from refnet.oracle.verdicts import VERDICTS
from scripts.manual_parts._blocks import replace_block, table
from validation.oracle.fused import layers, peers


def generate(docs: Path) -> None:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # PyTorch's, about the layers' settings
        replace_block(docs / "checkers.md", "layers", copies())
        replace_block(docs / "checkers.md", "faults", faults())


def copies() -> str:
    rows, doubted = [], defaultdict(dict)
    for dtype, training in product(("float32", "bfloat16"), (True, False)):
        found = Counter()
        for name in layers.LAYERS:
            report = refnet.check_op(*layers.made(name, dtype, training))
            found[report.verdict] += 1
            if report.verdict in ("inconclusive", "wrong"):
                doubted[reason(report)][f"`{name}`"] = None
        mode = "training" if training else "evaluation"
        rows.append([f"{dtype}, {mode}", *(found[verdict] for verdict in VERDICTS)])
    reasons = [f"- {why}: {', '.join(names)}." for why, names in doubted.items()]
    header = [f"{len(layers.LAYERS)} layers of PyTorch {torch.__version__}", *VERDICTS]
    return "\n\n".join([table(header, rows), "The layers that do not pass:", "\n".join(reasons)])


def reason(report) -> str:
    if "NotImplementedError" in report.worst.cause:
        return f"PyTorch has no {report.dtype} version for the CPU"
    return report.worst.cause.partition(";")[0].capitalize()


def faults() -> str:
    names = [name for name in layers.LAYERS if list(layers.made(name)[0].parameters())]
    checkers = {
        "`check_op`": check_op_finds,
        "`torch.autograd.gradcheck`": gradcheck_finds,
        "`allclose` at 1e-2": allclose_finds,
    }
    rows = [
        [label, *(count(finds, names, fault) for fault in layers.FAULTS)]
        for label, finds in checkers.items()
    ]
    return table([f"faults found in {len(names)} layers by", *layers.FAULTS], rows)


def count(finds, names, fault) -> int:
    """Each fault goes into another of a layer's parameters."""
    found = 0
    for i, name in enumerate(names):
        layer, reference, args = layers.made(name)
        layers.plant(layer, fault, i + list(layers.FAULTS).index(fault))
        found += finds(layer, reference, args)
    return found


def check_op_finds(layer, reference, args) -> bool:
    """Without the further kinds of case, which could only find more."""
    return refnet.check_op(layer, reference, args, skip=KINDS).verdict == "wrong"


def gradcheck_finds(layer, reference, args) -> bool:
    """In float64, as it is meant to be used. It moves the parameters in place."""
    layer, args = layer.double(), layers.converted(args, torch.float64)
    return peers.gradcheck_rejects(lambda *_: outputs(layer, args), [*layer.parameters()])


def allclose_finds(layer, reference, args) -> bool:
    def gradients(module):
        ys = outputs(module, args)
        return torch.autograd.grad(ys, [*module.parameters()], [torch.randn_like(y) for y in ys])

    pairs = zip(gradients(layer), gradients(reference), strict=True)
    return not all(torch.allclose(*pair, rtol=1e-2, atol=1e-2) for pair in pairs)


def outputs(module, args):
    torch.manual_seed(0)  # for dropout, and for the upstream gradient that is drawn next
    return tuple(y for y in leaves(module(*args), "").values() if y is not None)
