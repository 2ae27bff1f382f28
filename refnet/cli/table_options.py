"""The flags with which the commands read a table."""

import argparse
import csv
from dataclasses import fields
from typing import Any

from refnet.data.columns.dates import ORDERS
from refnet.data.table import Table, read_table
from refnet.data.table.options import DECIMAL_MARKS, DELIMITERS, QUOTES, TASKS, Options


def add_table_arguments(
    parser: argparse.ArgumentParser,
    target: bool = True,
    optional: bool = False,
    several: bool = False,
) -> None:
    """Add the path of a table and the flags that say how to read it.

    If the table is `optional`, `args.table` is None without one. With `several` it is a list.
    """
    meaning = "a table in a text file, such as a CSV; it may be compressed"
    if several:
        meaning += ". Give several, each with its target, to rank the activations over all of them"
        parser.add_argument("table", nargs="+", metavar="TABLE[:TARGET]", help=meaning)
    else:
        parser.add_argument("table", nargs="?" if optional else None, help=meaning)
    add = parser.add_argument_group("choosing columns").add_argument
    if target:
        add(
            "--target",
            action="append",
            required=not (optional or several),
            metavar="COLUMN",
            help="what to predict: a name, or a number from 1 (-1 is the last); fit takes several",
        )
        add(
            "--task",
            choices=TASKS,
            help="whether the target holds numbers or classes (default: inferred from its values)",
        )
    default = "all except identifiers" if target else "matched to the model's by name"
    add(
        "--inputs",
        action="extend",
        type=_comma_separated,
        metavar="A,B,...",
        help=f"the input columns, as names, numbers or ranges such as 2-10 (default: {default})",
    )

    add = add_layout_arguments(parser, "reading the file (these are usually detected)").add_argument
    add("--decimal", metavar="NAME", help=f"the decimal mark: {', '.join(DECIMAL_MARKS)}")
    add("--dates", choices=ORDERS, help="how to read a date such as 01/02/2024")
    add(
        "--missing",
        action="append",
        metavar="WORD",
        help="a word or number that stands for a missing value; may be repeated",
    )


def add_role_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the flags that give a column, or a class, a special part. See `data_keywords`."""
    add = parser.add_argument_group("categories, weights and groups").add_argument
    add(
        "--categories",
        action="extend",
        type=_comma_separated,
        metavar="A,B,...",
        help="columns of numbers that are codes, not quantities",
    )
    add("--weights", metavar="COLUMN", help="a column that says how much each row counts")
    add(
        "--class-weights",
        type=_class_weights,
        metavar="WEIGHTS",
        help="how much each class counts: balanced, or weights such as yes=5,no=1",
    )
    add(
        "--groups",
        metavar="COLUMN",
        help="rows with the same value in this column are held out together",
    )


def add_layout_arguments(parser: argparse.ArgumentParser, title: str) -> argparse._ArgumentGroup:
    """Add the flags that say where a file's cells are, as a group."""
    group = parser.add_argument_group(title)
    add = group.add_argument
    add("--delimiter", metavar="NAME", help=f"what separates the cells: {', '.join(DELIMITERS)}")
    add(
        "--quote",
        metavar="NAME",
        help=f"the kind of quotation mark around cells: {', '.join(QUOTES)}",
    )
    add("--header", action=argparse.BooleanOptionalAction, help="whether a row names the columns")
    add(
        "--skip-rows",
        type=int,
        default=0,
        metavar="N",
        help="the number of lines to skip at the top",
    )
    add("--skip-footer", type=int, metavar="N", help="the number of rows to skip at the bottom")
    add(
        "--comment",
        metavar="MARK",
        help="the mark that starts a comment line (default: #; '' for none)",
    )
    add(
        "--encoding",
        default="utf-8",
        metavar="NAME",
        help="the text encoding of the file (default: utf-8)",
    )
    return group


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    """The fields of `Options` that this command has flags for."""
    return {f.name: getattr(args, f.name) for f in fields(Options) if f.name in args}


def read_table_from(args: argparse.Namespace, mixed: bool = False) -> Table:
    if args.target is None:
        raise ValueError(f"say which column of {args.table} to predict with --target")
    given = {name: getattr(args, name, None) for name in ("categories", "weights", "groups")}
    roles: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    return read_table(
        args.table,
        target=args.target,
        task=args.task,
        mixed=mixed,
        inputs=args.inputs,
        **roles,
        **reading_options(args),
    )


def data_keywords(args: argparse.Namespace, table: Table) -> dict[str, Any]:
    """A mixed table as the arguments that `refnet.fit` and `refnet.compare` have in common."""
    return {
        "x": table.x,
        "y": table.y,
        "inputs": table.inputs,
        "target": table.targets,
        "task": args.task,
        "categories": table.categories,
        "sample_weight": table.weights,
        "class_weight": args.class_weights,
        "groups": table.groups,
    }


def _comma_separated(text: str) -> list[str]:
    """Split at commas; a name that holds one goes in double quotes."""
    return next(csv.reader([text], skipinitialspace=True))


def _class_weights(text: str) -> str | dict[str, float]:
    if text.strip().lower() == "balanced":
        return "balanced"
    pairs = [item.rpartition("=") for item in _comma_separated(text)]
    try:
        weights = {label.strip(): float(weight) for label, _, weight in pairs if label}
    except ValueError:
        weights = {}
    if not weights or len(weights) < len(pairs):
        message = f"write balanced, or LABEL=NUMBER,... with each label once, not {text!r}"
        raise argparse.ArgumentTypeError(message)
    return weights
