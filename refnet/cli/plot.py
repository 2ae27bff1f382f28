"""Draw activations or bells with their derivatives."""

import argparse
import math
from pathlib import Path

from refnet._support.arrays import choice
from refnet.activations import PAPER_BELLS
from refnet.cli.options import add_activation, parse_activation


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_activation(parser, "activations", "(default: the nAI paper's seven bells)", nargs="*")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="a .png, .svg or .pdf (default: open a window)"
    )
    parser.add_argument(
        "--interval",
        type=float,
        nargs=2,
        metavar=("LOW", "HIGH"),
        help="the range of x (default: where the curves bend)",
    )
    parser.add_argument("--second", action="store_true", help="add the second derivative")
    parser.add_argument(
        "--wrt",
        action="append",
        default=[],
        metavar="PARAMETER",
        help="add the derivative in a parameter, such as theta; may be repeated",
    )


def run(args: argparse.Namespace) -> int:
    from refnet.plots import style, window
    from refnet.plots.activations import plot_activations

    curves = {text: parse_activation(text) for text in args.activations or PAPER_BELLS}
    if args.interval and not 0 < args.interval[1] - args.interval[0] < math.inf:
        raise ValueError("--interval needs two finite numbers, the lower one first")
    for text, f in curves.items():
        for name in args.wrt:
            choice(name, ["x", *f.params], f"parameter of {text}")
    panels = ["value", "slope", *["curvature"] * args.second, *args.wrt]
    size = (4.4 * len(panels), 4.4)

    if args.out:
        figure, axes = style.new_figure(1, len(panels), size=size)
    else:
        figure = window.open_window(size, "save the plot with --out plot.png")
        figure.set_layout_engine("constrained")
        axes = [style.style_axes(ax) for ax in figure.subplots(1, len(panels))]
    for ax, show in zip(axes, panels, strict=True):
        plot_activations(ax, curves, show, args.interval)
    figure.legend(
        handles=axes[0].lines, loc="outside lower center", ncols=2 * len(panels) + 1, frameon=False
    )

    if args.out:
        style.save(figure, args.out)
        print(f"wrote {args.out}")
    else:
        window.wait_until_closed()
    return 0
