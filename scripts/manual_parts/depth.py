"""docs/deep-networks.md: the figure of a signal, and what the theory says of the paper's bells."""

import math
from pathlib import Path

from scipy.optimize import brentq

import refnet
from refnet.activations import PAPER_BELLS
from refnet.cli import main
from scripts.manual_parts._blocks import replace_block, table


def generate(docs: Path) -> None:
    picture = str(docs / "figures" / "depth.png")
    main(["plot", "b-tanh", "relu", "--depth", "50", "--out", picture, "--force"])
    header = ["bell", "χ at θ = 1", "layers that a signal lasts", "θ at the edge", "χ at θ = 0.1"]
    replace_block(
        docs / "deep-networks.md", "bells", table(header, [row(name) for name in PAPER_BELLS])
    )


def row(name: str) -> list[str]:
    def theory(theta: float) -> refnet.MeanField:
        return refnet.MeanField(refnet.activation(name, theta=theta))

    edge = brentq(lambda theta: math.log(theory(theta).chi()), 0.1, 3, xtol=1e-4)
    return [
        f"`{name}`",
        f"{theory(1).chi():.2g}",
        f"{6 * theory(1).depth_scale():.0f}",
        f"{edge:.2f}",
        f"{theory(0.1).chi():,.0f}",
    ]
