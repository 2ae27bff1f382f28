"""Apply a model from `refnet fit` to a table, and write its predictions as CSV."""

import argparse
import csv
import io
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

from refnet._support.arrays import Array
from refnet._support.files import write_atomically
from refnet.cli.options import add_activation, parse_activation
from refnet.cli.outputs import add_force, check_output
from refnet.cli.table_options import add_table_arguments, read_columns_from
from refnet.model import Model
from refnet.model.storage import load
from refnet.nn.losses import softmax


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="the .npz file that `refnet fit` wrote")
    add_table_arguments(parser, target=False)
    add_activation(parser, note="(only for a model that uses a class of your own)", action="append")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="where the CSV goes (default: standard output)"
    )
    add_force(parser)


def run(args: argparse.Namespace) -> int:
    if args.out:
        check_output(args.out, "predictions", args.model, args.table, force=args.force)
    model = load(args.model, activation=[parse_activation(text) for text in args.activation or ()])
    if not isinstance(model, Model):
        raise ValueError(
            f"{args.model} holds a bare network, with no column names to match; "
            "make a model with `refnet fit`, or use refnet.load in Python"
        )
    x = read_columns_from(
        args, model.inputs, columns=model.columns, target=model.target, text=model.categories
    )
    outputs = model.outputs(x)
    if args.out:
        with write_atomically(args.out) as file:
            text = io.TextIOWrapper(file, encoding="utf-8", newline="")
            _write(text, model, outputs)
            text.detach()
    else:
        _say_if_respelled(model)
        _write(sys.stdout, model, outputs)
    return 0


def _say_if_respelled(model: Model) -> None:
    """In a CSV, a label that is spelled out would no longer match the user's own."""
    try:
        "".join(map(str, model.classes or ())).encode(sys.stdout.encoding or "utf-8")
    except UnicodeEncodeError:
        print(
            f"Standard output is {sys.stdout.encoding}, so some labels are spelled out; "
            "--out keeps them as they are",
            file=sys.stderr,
        )


def _write(file: TextIO, model: Model, outputs: Array) -> None:
    header = ["row", f"predicted {model.target}", *(f"p({c})" for c in model.classes or ())]
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(header)
    for row, cells in enumerate(_predictions(model, outputs), start=1):
        writer.writerow([row, *cells])


def _predictions(model: Model, outputs: Array) -> Iterator[list[Any]]:
    """The cells of each row: the number, or the label and the probabilities."""
    labels = [_inert(label) for label in model.classes or ()]
    for values in softmax(outputs) if labels else outputs:
        yield (
            [labels[values.argmax()], *(f"{p:.6g}" for p in values)] if labels else values.tolist()
        )


def _inert(label: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    is_formula = isinstance(label, str) and label.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{label}" if is_formula else label
