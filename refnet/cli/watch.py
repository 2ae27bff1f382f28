"""Train a classifier on Glass or on your table, and watch it learn in a barycentric plot."""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from refnet._support.arrays import Array, positive_number, whole_number
from refnet._support.limits import within_limit
from refnet.activations import Sigmoidal, activation
from refnet.cli.options import add_activation, add_backend, add_seed, parse_activation
from refnet.cli.outputs import add_force, check_output
from refnet.cli.table_options import add_table_arguments, read_table_from
from refnet.data.glass import CREDIT, GLASS_INPUTS, GLASS_TYPES, load_glass
from refnet.nn.network import Network
from refnet.plots.barycentric_map import SCALINGS, target_vectors
from refnet.reproduce.barycentric import transfer_network as paper

if TYPE_CHECKING:
    from refnet.model.dataset import Dataset
    from refnet.plots.watcher import Watcher

FRAMES = 60
MOST_CLASSES = 30
MOST_DOTS = 10_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser, optional=True)
    parser.add_argument(
        "--out",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a .gif, or an .html player with a slider; may be repeated (default: open a window)",
    )
    add_force(parser)
    group = parser.add_argument_group("training")
    note = "; a sigmoidal one also serves the output layer (default: sigmoid)"
    add_activation(group, note=note, default="sigmoid")
    training = group.add_argument
    training(
        "--hidden",
        type=int,
        default=paper.HIDDEN,
        help="the number of hidden units (default: %(default)s)",
    )
    training(
        "--epochs",
        type=int,
        default=paper.EPOCHS,
        help="passes over the rows (default: %(default)s)",
    )
    training(
        "--learning-rate",
        type=float,
        default=paper.RATE,
        metavar="RATE",
        help="the rate for a loss of half the squared error of one sample (default: %(default)s)",
    )
    training(
        "--momentum",
        type=float,
        default=paper.MOMENTUM,
        help="the share of each step that carries over (default: %(default)s)",
    )
    picture = parser.add_argument_group("the picture").add_argument
    picture(
        "--every",
        type=int,
        metavar="K",
        help="the number of epochs between frames (default: few at first, then more)",
    )
    picture(
        "--sigma",
        type=float,
        default=0.35,
        help="the width of the Gaussian that weighs each corner; a smaller one pulls the dots"
        " towards the corners (default: %(default)s)",
    )
    picture(
        "--scaling",
        choices=SCALINGS,
        default="fixed",
        help="max and avg give each class a width of its own (default: fixed)",
    )
    picture("--hulls", action="store_true", help="outline each class")
    picture("--no-trails", action="store_true", help="leave out the dots' trails")
    add_seed(parser)
    add_backend(parser)


def run(args: argparse.Namespace) -> int:
    from refnet.model.preparation import prepare
    from refnet.plots import animation, window
    from refnet.plots.watcher import Watcher

    hidden = parse_activation(args.activation)
    output = hidden if isinstance(hidden, Sigmoidal) else activation("sigmoid")
    within_limit(whole_number(args.hidden, "--hidden"), "units", "--hidden asks for", "use fewer")
    within_limit(whole_number(args.epochs, "--epochs"), "epochs", "that is", "use fewer")
    if args.every is not None:
        frames = args.epochs // whole_number(args.every, "--every")
        within_limit(frames, "frames", "that makes", "raise --every")
    positive_number(args.learning_rate, "--learning-rate")
    for path in args.out:
        animation.animation_format(path)
        check_output(path, "picture", *filter(None, [args.table]), force=args.force)
    if not args.out:
        window.require_display("save the animation with --out training.gif or --out training.html")

    data, source = _read(args)
    prepared, rng = prepare(data), np.random.default_rng(args.seed)
    x = prepared.data.x
    for line in (*data.notices, *prepared.notices):
        print(line)
    weights = (x.shape[1] + data.outputs) * args.hidden
    within_limit(weights, "weights", "the network has", "use fewer hidden units")
    net = paper.paper_network((x.shape[1], args.hidden, data.outputs), hidden, output, rng)
    names, dots = data.classes or (), np.arange(len(data))
    if len(data) > MOST_DOTS:
        print(f"Training on all rows; the plot and its scores are for a random {MOST_DOTS:,}.")
        dots = rng.choice(dots, MOST_DOTS, replace=False)
    watcher = Watcher(
        x[dots], [names[column] for column in data.y[dots]], classes=names, live=not args.out,
        title=f"{source}, training rows: {'-'.join(map(str, net.sizes))} {args.activation} network",
        sigma=args.sigma, scaling=args.scaling, hulls=args.hulls, trails=not args.no_trails,
        backend=args.backend,
    )  # fmt: skip
    _train(net, x, target_vectors(data.outputs)[data.y], watcher, rng, args)
    print(watcher.snapshots[-1].caption, "on the training rows")
    if args.out:
        watcher.save(*args.out)
        print("wrote", *args.out)
    else:
        window.wait_until_closed()
    return 0


def _read(args: argparse.Namespace) -> tuple["Dataset", str]:
    """The rows to train on, and their name."""
    from refnet.model.dataset import make_dataset

    if args.table is None:
        if args.target is not None:
            raise ValueError("--target needs a table: refnet watch data.csv --target NAME")
        print(CREDIT)
        glass = make_dataset(*load_glass(), "classification", GLASS_INPUTS)
        return replace(glass, classes=tuple(GLASS_TYPES.values())), "Glass"
    if args.task == "regression":
        raise ValueError("watch shows classes, so it cannot do --task regression")
    table = read_table_from(args, mixed=True)
    print(table.summary())
    data = make_dataset(table.x, table.y, "classification", table.inputs, table.targets)
    if data.outputs > MOST_CLASSES or data.outputs == len(data):
        raise ValueError(
            f"the target {table.target!r} has {data.outputs} different values in {len(data)} rows, "
            f"but watch needs classes, at most {MOST_CLASSES}; choose another column with --target"
        )
    return data, Path(args.table).name


def _train(
    net: Network,
    x: Array,
    y: Array,
    watcher: "Watcher",
    rng: np.random.Generator,
    args: argparse.Namespace,
) -> None:
    from refnet.study.executors import progress_bar

    # Most happens in the first epochs, so by default the frames start close together.
    shown = {0, *np.geomspace(1, args.epochs, FRAMES).round()}
    with progress_bar(args.epochs, "training" if sys.stderr.isatty() else None, "epoch") as bar:

        def watch(epoch: int, net: Network) -> bool:
            bar.update(epoch - bar.n)
            return (args.every is not None or epoch in shown) and watcher(epoch, net)

        watch(0, net)
        paper.train_online(
            net, x, y, args.learning_rate, args.momentum, epochs=args.epochs,
            callback=watch, every=args.every or 1, seed=rng, backend=args.backend,
        )  # fmt: skip
