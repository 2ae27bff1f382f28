"""Fit a network to a table and save it for `refnet predict`."""

import argparse
from dataclasses import replace
from pathlib import Path

from refnet.cli.model_options import add_network_arguments, network_settings
from refnet.cli.options import add_activation, parse_activation
from refnet.cli.outputs import add_force, check_output
from refnet.cli.table_options import (
    add_role_arguments,
    add_table_arguments,
    data_keywords,
    read_table_from,
)
from refnet.model.dataset import make_dataset
from refnet.model.designs import ARCHITECTURES
from refnet.model.fitting import fit_dataset
from refnet.model.holdout import HOLDOUT
from refnet.model.objective import task_of
from refnet.model.solvers import SOLVERS
from refnet.model.storage import save
from refnet.model.stored_activations import describe, own_activations
from refnet.nn.losses import LOSSES
from refnet.reporting import check_report_folder, write_report
from refnet.study.notices import task_notice


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)
    add_role_arguments(parser)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("model.npz"),
        metavar="FILE",
        help="where the model goes (default: %(default)s)",
    )
    parser.add_argument(
        "--report",
        type=Path,
        metavar="DIR",
        help="write a page of held-out predictions, residuals and each input's effect",
    )
    add_force(parser)
    add_activation(parser, note=" (default: the solver's own)")
    parser.add_argument(
        "--architecture",
        choices=ARCHITECTURES,
        help="fixed-theta and qbnn are for bells (default: mlp, or qbnn for --solver projection)",
    )
    parser.add_argument(
        "--solver",
        choices=SOLVERS,
        help="how to find the weights; all but adam are for smooth regressions (default: the one "
        "that does best on held-out rows, or adam if you set the network or its training)",
    )
    parser.add_argument(
        "--loss", choices=LOSSES, help="what Adam minimises (default: mse, or cross-entropy)"
    )
    parser.add_argument(
        "--holdout",
        type=float,
        default=HOLDOUT,
        metavar="SHARE",
        help="the share of the rows that is held out at a time, to choose settings and measure the "
        f"error; with 0 the model has no estimate of its error (default: {HOLDOUT})",
    )
    parser.add_argument(
        "--train",
        nargs="+",
        default=(),
        metavar="PARAMETER",
        help="parameters of the activation to train, one for each unit, such as beta",
    )
    add_network_arguments(parser)


def run(args: argparse.Namespace) -> int:
    activation = parse_activation(args.activation) if args.activation else None
    if activation:
        describe(activation, own_activations(activation))  # raises now if it cannot be saved later
    check_output(args.out, "model", args.table, force=args.force)
    if args.report:
        check_report_folder(args.report, "fit", args.force)
    args.task = task_of(args.loss, args.task)
    table = read_table_from(args, mixed=True)
    data = make_dataset(**data_keywords(args, table))
    fitted = fit_dataset(
        data,
        activation,
        architecture=args.architecture,
        train=args.train,
        solver=args.solver,
        loss=args.loss,
        holdout=args.holdout,
        **network_settings(args),
    )
    save(replace(fitted.model, columns=tuple(table.columns)), args.out, activation=activation)
    print(fitted.model.summary(), end="\n\n")
    print(table.summary())
    print(task_notice(data), end="\n\n")
    print(f"Wrote {args.out}", flush=True)
    if args.report:
        from refnet.model import report  # only now, because importing Matplotlib takes a while

        page = report.page(fitted, data, args.backend)
        write_report(args.report, "fit", report.results(fitted.model), page, args.force)
        print(f"Wrote {args.report / 'index.html'}")
    return 0
