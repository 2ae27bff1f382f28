"""The flags with which the commands read a table."""

import argparse
import csv
import sys
from collections.abc import Sequence
from dataclasses import fields
from functools import partial
from typing import Any

from refnet._support.arrays import Array
from refnet.data.table import Table, read_columns, read_table
from refnet.data.table.options import DECIMAL_MARKS, DELIMITERS, TASKS, Options


def add_table_arguments(
    parser: argparse.ArgumentParser, target: bool = True, optional: bool = False
) -> None:
    """Add the path of a table and the flags that say how to read it.

    If the table is `optional`, `args.table` is None without one.
    """
    parser.add_argument(
        "table",
        nargs="?" if optional else None,
        help="a text file with one row a line, such as a CSV",
    )
    add = parser.add_argument_group("choosing columns").add_argument
    if target:
        add(
            "--target",
            required=not optional,
            metavar="COLUMN",
            help="what to predict: a name, or a number from 1 (-1 is the last)",
        )
        add("--task", choices=TASKS, help="(default: inferred from the target)")
    default = "all numbers but ids" if target else "matched to the model's by name"
    add(
        "--inputs",
        action="extend",
        type=_comma_separated,
        metavar="A,B,...",
        help=f"names, numbers or ranges such as 2-10 (default: {default})",
    )

    add = add_layout_arguments(parser, "reading the file, if it needs help").add_argument
    add("--decimal", metavar="NAME", help=f"the decimal mark: {', '.join(DECIMAL_MARKS)}")
    add(
        "--missing",
        action="append",
        metavar="WORD",
        help="a word or number that stands for a missing value; may be repeated",
    )


def add_layout_arguments(parser: argparse.ArgumentParser, title: str) -> argparse._ArgumentGroup:
    """Add the flags that say where a file's cells are, as a group."""
    group = parser.add_argument_group(title)
    add = group.add_argument
    add("--delimiter", metavar="NAME", help=f"between cells: {', '.join(DELIMITERS)}")
    add("--header", action=argparse.BooleanOptionalAction, help="whether a row names the columns")
    add("--skip-rows", type=int, default=0, metavar="N", help="lines to pass over at the top")
    add("--skip-footer", type=int, metavar="N", help="rows to leave out at the bottom")
    add("--comment", metavar="MARK", help="starts a comment line (default: #; '' for none)")
    add("--encoding", default="utf-8", metavar="NAME", help="of the file (default: utf-8)")
    return group


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    """The fields of `Options` that this command has flags for."""
    return {f.name: getattr(args, f.name) for f in fields(Options) if f.name in args}


def read_table_from(args: argparse.Namespace) -> Table:
    if args.target is None:
        raise ValueError(f"say which column of {args.table} to predict with --target")
    return read_table(args.table, target=args.target, task=args.task, **_keywords(args))


def read_columns_from(
    args: argparse.Namespace,
    names: Sequence[str],
    *,
    columns: Sequence[str] = (),
    target: str | None = None,
) -> Array:
    notify = partial(print, file=sys.stderr)  # predictions may be going to stdout
    return read_columns(
        args.table, names, columns=columns, target=target, notify=notify, **_keywords(args)
    )


def _keywords(args: argparse.Namespace) -> dict[str, Any]:
    return {"inputs": args.inputs, **reading_options(args)}


def _comma_separated(text: str) -> list[str]:
    """Split at commas; a name that holds one goes in double quotes."""
    return next(csv.reader([text], skipinitialspace=True))
