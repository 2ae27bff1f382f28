"""Fit a network to a table and save it for `refnet predict`."""

import argparse
from dataclasses import replace
from pathlib import Path

from refnet.cli.model_options import add_network_arguments, check_output, network_settings
from refnet.cli.options import parse_activation
from refnet.cli.table_options import add_table_arguments, read_table_from
from refnet.model import Model
from refnet.model.dataset import Dataset, make_dataset
from refnet.model.designs import ARCHITECTURES
from refnet.model.fitted import scores
from refnet.model.fitting import fit
from refnet.model.solvers import SOLVERS
from refnet.model.storage import save
from refnet.model.tuning import HOLDOUT
from refnet.study.notices import task_notice


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("model.npz"),
        metavar="FILE",
        help="where the model goes (default: %(default)s)",
    )
    parser.add_argument(
        "--activation",
        metavar="NAME",
        help="such as mish or b-gelu:theta=0.5 (default: gelu, or b-tanh where a bell is needed)",
    )
    parser.add_argument(
        "--architecture",
        choices=ARCHITECTURES,
        help="fixed-theta and qbnn are for bells (default: mlp, or qbnn for --solver projection)",
    )
    parser.add_argument(
        "--solver",
        choices=SOLVERS,
        default="adam",
        help="projection fits a qbnn regression by least squares (default: adam)",
    )
    parser.add_argument(
        "--holdout",
        type=float,
        default=HOLDOUT,
        metavar="SHARE",
        help=f"the rows that pick the rate and when to stop; 0 for exact data (default: {HOLDOUT})",
    )
    add_network_arguments(parser)


def run(args: argparse.Namespace) -> int:
    activation = parse_activation(args.activation) if args.activation else None
    check_output(args.out, args.table)
    table = read_table_from(args)
    print(table.summary(), end="\n\n", flush=True)
    data = make_dataset(table.x, table.y, args.task, table.inputs, table.target)
    print(task_notice(data, inferred=args.task is None), flush=True)
    model = fit(
        table.x,
        table.y,
        activation,
        architecture=args.architecture,
        solver=args.solver,
        holdout=args.holdout,
        **network_settings(args, table),
    )
    save(replace(model, columns=tuple(table.columns)), args.out)
    print(_summary(model, data, args.backend))
    print(f"Wrote {args.out}")
    return 0


def _summary(model: Model, data: Dataset, backend: str) -> str:
    net, found = model.network, model.training
    shape = f"{'-'.join(map(str, net.sizes))} {net.activations[0].name} {found['architecture']}"
    if found["solver"] == "projection":
        how = "variable projection"
    else:
        how = f"{found['epochs']:,} epochs of Adam at the rate {found['learning_rate']:g}"
        if found["diverged_runs"]:
            how += f" (runs that diverged: {found['diverged_runs']})"
    score, accuracy = scores(model.outputs(data.x, backend), data)
    error = f"RMSE {score:.4g}" if accuracy is None else f"accuracy {accuracy:.1%}"
    return (
        f"Fitted a {shape} by {how}.\n"
        f"On the rows it was fitted to: {error}. `refnet compare` estimates this for new rows."
    )
