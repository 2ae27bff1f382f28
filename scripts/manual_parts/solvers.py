"""The table of docs/solvers.md."""

from pathlib import Path

import numpy as np

import refnet
from refnet.data.targets import example_target

from ._blocks import replace_block, table


def generate(docs: Path) -> None:
    x, (nodes, _) = np.linspace(-1, 1, 2000), refnet.quadrature_rule("lobatto", 10)
    rows = []
    for ridge in (1e-12, None, 1e-6, 1e-3):
        net = refnet.qbnn(nodes, refnet.activation("b-tanh", theta=0.1), bias=False)
        mse = refnet.solve_qbnn(net, x, example_target(x), ridge=ridge)
        name = "default" if ridge is None else f"{ridge:.0e}".replace("e-0", "e-")
        rows.append((name, f"{mse:.2g}", f"{np.abs(net.params['W1']).max():,.1f}"))
    header = ("`ridge`", "training MSE", "largest weight")
    replace_block(docs / "solvers.md", "ridge", table(header, rows))
