"""Find out which activation is best for a table of your own."""

import argparse
from functools import partial
from pathlib import Path

from refnet.cli.model_options import add_network_arguments, network_settings
from refnet.cli.options import add_activation, add_workers, parse_activation
from refnet.cli.outputs import add_force
from refnet.cli.table_options import (
    add_role_arguments,
    add_table_arguments,
    data_keywords,
    read_table_from,
)
from refnet.model.designs import ARCHITECTURES
from refnet.reporting import PAGE, RESULTS, check_report_folder
from refnet.study.candidates import DEFAULT_ACTIVATIONS, trainable_names
from refnet.study.checkpoint import is_checkpoint
from refnet.study.comparison import FOLDS, MAX_ROWS, REPEATS, compare
from refnet.study.executors import open_executor

CHECKPOINT = "finished-fits.jsonl"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser)
    add_role_arguments(parser)
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("refnet-comparison"),
        metavar="FOLDER",
        help=f"where {PAGE} and {RESULTS} go (default: %(default)s)",
    )
    add_force(parser)
    note = f"or all (default: {' '.join(DEFAULT_ACTIVATIONS)})"
    add_activation(parser, "--activations", note, nargs="+")
    parser.add_argument(
        "--architectures",
        nargs="+",
        choices=ARCHITECTURES,
        help="fixed-theta and qbnn are for bells, and qbnn for one input (default: all that apply)",
    )
    parser.add_argument(
        "--train",
        nargs="+",
        default=(),
        metavar="PARAMETER",
        help="such as beta: train it in each activation that has it",
    )
    for flag, default, meaning in (
        ("--folds", FOLDS, "the parts that the rows are dealt into"),
        ("--repeats", REPEATS, "how often they are dealt"),
        ("--max-rows", MAX_ROWS, "a longer table is sampled down to this"),
    ):
        parser.add_argument(
            flag, type=int, default=default, metavar="N", help=f"{meaning} (default: {default})"
        )
    add_network_arguments(parser)
    add_workers(parser)


def run(args: argparse.Namespace) -> int:
    names = [n for a in args.activations or () for n in (trainable_names() if a == "all" else [a])]
    activations = [parse_activation(name) for name in names] or None
    check_report_folder(args.out, "compare", args.force)
    table, checkpoint = read_table_from(args, mixed=True), args.out / CHECKPOINT
    if args.force and not is_checkpoint(checkpoint):
        checkpoint.unlink()
    print(table.summary(), end="\n\n", flush=True)
    try:
        with open_executor(args.workers, args.scheduler) as executor:
            comparison = compare(
                activations=activations,
                architectures=args.architectures,
                folds=args.folds,
                repeats=args.repeats,
                max_rows=args.max_rows,
                executor=executor,
                checkpoint=checkpoint,
                progress=True,
                notify=partial(print, flush=True),
                train=args.train,
                **network_settings(args),
                **data_keywords(args, table),
            )
        try:
            print(f"\n{comparison.summary(notices=False)}", flush=True)
        finally:  # the files are written even if nobody is reading the terminal any more
            comparison.write(args.out, table.summary(), force=args.force)
            checkpoint.unlink(missing_ok=True)
    except (KeyboardInterrupt, OSError) as error:
        if checkpoint.exists():
            error.add_note(f"{checkpoint} keeps the finished fits: the same command goes on")
        raise
    print(f"\nWrote {args.out / PAGE} and {args.out / RESULTS}")
    return 0
