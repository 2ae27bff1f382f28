"""Draw activations or bells with their derivatives, or what many layers of them do."""

import argparse
import math
from pathlib import Path
from typing import Any

import numpy as np

from refnet._support.arrays import choice, whole_number
from refnet._support.limits import within_limit
from refnet.activations import PAPER_BELLS, Activation
from refnet.building import INITS, mlp
from refnet.cli.options import add_activation, parse_activation
from refnet.cli.outputs import add_force, check_output
from refnet.study.signal import signal

UNITS, ROWS = 64, 500  # of the networks that --depth draws


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_activation(parser, "activations", " (default: the nAI paper's seven bells)", nargs="*")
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
    parser.add_argument(
        "--depth",
        type=int,
        metavar="LAYERS",
        help=f"draw what this many layers of {UNITS} units do to the signal and the gradient",
    )
    parser.add_argument(
        "--init",
        nargs="+",
        choices=INITS,
        help="the initialisations to draw with --depth (default: lecun shaped)",
    )
    add_force(parser)


def run(args: argparse.Namespace) -> int:
    from refnet.plots import style, window

    curves = {text: parse_activation(text) for text in args.activations or PAPER_BELLS}
    if args.out:
        check_output(args.out, "picture", force=args.force)
    figure = _derivatives(args, curves) if args.depth is None else _depth(args, curves)
    if args.out:
        style.save(figure, args.out)
        print(f"wrote {args.out}")
    else:
        window.wait_until_closed()
    return 0


def _derivatives(args: argparse.Namespace, curves: dict[str, Activation]) -> Any:
    from refnet.plots.activations import plot_activations

    if args.init:
        raise ValueError("--init needs --depth")
    if args.interval and not 0 < args.interval[1] - args.interval[0] < math.inf:
        raise ValueError("--interval needs two finite numbers, the lower one first")
    for text, f in curves.items():
        for name in args.wrt:
            choice(name, ["x", *f.params], f"parameter of {text}")
    panels = ["value", "slope", "curvature"] if args.second else ["value", "slope"]
    panels += args.wrt
    figure, axes = _figure(args, 1, len(panels), size=(4.4 * len(panels), 4.4))
    for ax, show in zip(axes, panels, strict=True):
        plot_activations(ax, curves, show, args.interval)
    figure.legend(
        handles=axes[0].lines, loc="outside lower center", ncols=2 * len(panels) + 1, frameon=False
    )
    return figure


def _depth(args: argparse.Namespace, curves: dict[str, Activation]) -> Any:
    """A row for each activation: its signal from each start, then its order and chaos."""
    from refnet.plots.signal import plot_order_and_chaos, plot_signals
    from refnet.plots.style import plain_text

    if args.interval or args.second or args.wrt:
        raise ValueError("--interval, --second and --wrt do not go with --depth")
    depth = within_limit(whole_number(args.depth, "--depth"), "layers", "that is", "use fewer")
    x = np.random.default_rng(0).normal(size=(ROWS, UNITS))
    figure, axes = _figure(args, len(curves), 5, size=(17, 3.4 * len(curves)))
    for row, (text, f) in enumerate(curves.items()):
        reports = {}
        for init in args.init or (["lecun", "shaped"] if f.trainable else ["lecun"]):
            report = signal(mlp([UNITS] * (depth + 2), f, init=init, seed=1), x)
            reports[init] = (report.measured, report.predicted)
            print(f"{text} from {init}: {report.problem or 'the signal and the gradient pass'}")
        *four, last = axes[5 * row : 5 * row + 5]
        plot_signals(four, reports)
        plot_order_and_chaos(last, f, depth)
        four[0].set_ylabel(plain_text(text), fontsize=12, fontweight="bold")
    return figure


def _figure(
    args: argparse.Namespace, rows: int, columns: int, size: tuple[float, float]
) -> tuple[Any, list[Any]]:
    """A figure for the file or for a window, and its axes row by row."""
    from refnet.plots import style, window

    if args.out:
        return style.new_figure(rows, columns, size=size)
    figure = window.open_window(size, "save the plot with --out plot.png").figure
    figure.set_layout_engine("constrained")
    grid = figure.subplots(rows, columns, squeeze=False)
    return figure, [style.style_axes(ax) for ax in grid.flat]
