"""Fit a network to a table and save it for `refnet predict`."""

import argparse
from dataclasses import replace
from pathlib import Path

from refnet.cli.model_options import add_network_arguments, check_output, network_settings
from refnet.cli.options import add_activation, parse_activation
from refnet.cli.table_options import (
    add_role_arguments,
    add_table_arguments,
    data_keywords,
    read_table_from,
)
from refnet.model.dataset import make_dataset
from refnet.model.designs import ARCHITECTURES
from refnet.model.fitted import scores
from refnet.model.fitting import fit
from refnet.model.solvers import SOLVERS
from refnet.model.storage import save
from refnet.model.stored_activations import describe, own_activations
from refnet.model.tuning import HOLDOUT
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
    add_activation(parser, note="(default: the solver's own)")
    parser.add_argument(
        "--architecture",
        choices=ARCHITECTURES,
        help="fixed-theta and qbnn are for bells (default: mlp, or qbnn for --solver projection)",
    )
    parser.add_argument(
        "--solver",
        choices=SOLVERS,
        default="adam",
        help="all but adam are least squares, for smooth regressions (default: adam)",
    )
    parser.add_argument(
        "--holdout",
        type=float,
        default=HOLDOUT,
        metavar="SHARE",
        help=f"the rows that judge each setting; 0 for exact data (default: {HOLDOUT})",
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
    check_output(args.out, args.table)
    table = read_table_from(args, mixed=True)
    print(table.summary(), end="\n\n", flush=True)
    columns = data_keywords(args, table)
    data = make_dataset(**columns)
    print(task_notice(data, inferred=args.task is None), flush=True)
    model = fit(
        activation=activation,
        architecture=args.architecture,
        train=args.train,
        solver=args.solver,
        holdout=args.holdout,
        notify=lambda text: None,  # the summary has it
        **columns,
        **network_settings(args),
    )
    save(replace(model, columns=tuple(table.columns)), args.out, activation=activation)
    score, accuracy = scores(model.outputs(data, args.backend), data)
    error = f"RMSE {score:.4g}" if accuracy is None else f"accuracy {accuracy:.1%}"
    print(model.summary())
    print(f"On the rows it was fitted to: {error}. `refnet compare` estimates this for new rows.")
    print(f"Wrote {args.out}")
    return 0
