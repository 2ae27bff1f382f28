"""Apply a model from `refnet fit` to a table, and write its predictions as CSV."""

import argparse
import csv
import io
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import numpy as np

from refnet._support.arrays import Array
from refnet._support.files import write_atomically
from refnet.cli.options import add_activation, parse_activation
from refnet.cli.outputs import add_force, check_output
from refnet.cli.table_options import add_table_arguments, reading_options
from refnet.data.columns.kinds import table_conventions
from refnet.data.table.grid import naming_the_file, open_table
from refnet.data.table.matching import find_columns
from refnet.data.table.options import Options, as_words
from refnet.model import Model
from refnet.model.new_rows import RowReader
from refnet.model.region import MOST_SHOWN, outside_notice
from refnet.model.rows import Dataset
from refnet.model.storage import load
from refnet.nn.losses import softmax

WORTH_A_KERNEL = 2_000_000  # units times rows; NumPy does fewer in the time that one takes to load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, help="the .npz file that `refnet fit` wrote")
    add_table_arguments(parser, target=False)
    add_activation(parser, note="; needed only if the model uses such a class", action="append")
    parser.add_argument(
        "--out", type=Path, metavar="FILE", help="where the CSV goes (default: standard output)"
    )
    add_force(parser)
    parser.add_argument(
        "--interval",
        type=float,
        metavar="LEVEL",
        help="add the ends of an interval that holds this share of new targets, such as 0.9, and "
        "mark the rows that are outside the training data",
    )


def run(args: argparse.Namespace) -> int:
    if args.out:
        check_output(args.out, "predictions", args.model, args.table, force=args.force)
    model = load(args.model, activation=[parse_activation(text) for text in args.activation or ()])
    if not isinstance(model, Model):
        raise ValueError(
            f"{args.model} holds a bare network or the solution of an equation, with no "
            "columns to match; make a model with `refnet fit`, or use refnet.load in Python"
        )
    if not args.out:
        _say_if_respelled(model)
    with _output(args.out) as file:
        done, outside_count, first_outside = 0, 0, list[int]()
        for rows in _blocks(args, model):
            is_long = (done + len(rows)) * sum(model.network.sizes) > WORTH_A_KERNEL
            backend = "auto" if is_long else "numpy"
            numbers = np.arange(done + 1, done + len(rows) + 1)
            columns = [("row", "%d", numbers), *_answers(model, rows, args.interval, backend)]
            if model.region:
                outside = model.outside(rows)
                outside_count += int(outside.sum())
                first_outside = [*first_outside, *numbers[outside].tolist()][:MOST_SHOWN]
                if args.interval is not None:
                    columns.append(("outside", "%d", outside))
            names, formats, arrays = zip(*columns, strict=True)
            if not done:
                file.write(_as_csv(names) + "\n")
            line = ",".join(formats) + "\n"
            cells = zip(*(array.tolist() for array in arrays), strict=True)
            file.write("".join([line % row for row in cells]))
            done += len(rows)
    if outside_count:
        _say(outside_notice(first_outside, outside_count, done))
    return 0


def _blocks(args: argparse.Namespace, model: Model) -> Iterator[Dataset]:
    """The table's rows, a block at a time so that memory does not grow with them; then notices."""
    options = Options(**reading_options(args), mixed=True, every_row=True)
    chosen = None if args.inputs is None else as_words(args.inputs)
    reader, places = RowReader(model.inputs, model.encoding), list[int]()
    with naming_the_file(args.table):
        source = open_table(args.table, options, chosen or list(model.inputs))
        for block in source.blocks():
            if not places:
                places, notices = find_columns(
                    source, block, model.inputs, model.columns, model.targets, chosen
                )
                columns = (source.cells(block, j) for j in range(len(source.names)))
                conventions = table_conventions(columns, source.conventions)
            yield reader.read([source.cells(block, j) for j in places], conventions)
        if not places:
            raise ValueError("it has no rows of data")
    for text in (*source.notices(), *notices, *reader.notices()):
        _say(text)


def _answers(
    model: Model, rows: Dataset, level: float | None, backend: str
) -> Iterator[tuple[str, str, Array]]:
    """Each column's name, format and cells: numbers, or the label and the probabilities."""
    if level is None:
        outputs, ends = model.outputs(rows, backend), []
    else:
        answers = model.predict_with_interval(rows, level, backend)
        outputs, *ends = (answer.reshape(-1, len(model.targets)) for answer in answers)
    if model.classes is None:
        for k, name in enumerate(model.targets):
            yield f"predicted {name}", "%r", outputs[:, k]
            for side, end in zip(("low", "high"), ends, strict=False):
                yield f"{side} {name}", "%r", end[:, k]
        return
    labels = np.array([_as_csv([_inert(label)]) for label in model.classes], object)
    yield f"predicted {model.target}", "%s", labels[outputs.argmax(axis=1)]
    for label, column in zip(model.classes, softmax(outputs).T, strict=True):
        yield f"p({label})", "%.6g", column


def _as_csv(cells: Iterable[Any]) -> str:
    csv.writer(text := io.StringIO()).writerow(cells)
    return text.getvalue().removesuffix("\r\n")


def _inert(label: Any) -> Any:
    """A spreadsheet runs text that starts like a formula, unless an apostrophe comes first."""
    is_formula = isinstance(label, str) and label.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{label}" if is_formula else label


@contextmanager
def _output(path: Path | None) -> Iterator[TextIO]:
    if path is None:
        yield sys.stdout
        return
    with write_atomically(path) as file, io.TextIOWrapper(file, "utf-8", newline="") as text:
        yield text


def _say_if_respelled(model: Model) -> None:
    """In a CSV, a label that is spelled out would no longer match the user's own."""
    try:
        "".join(map(str, model.classes or ())).encode(sys.stdout.encoding or "utf-8")
    except UnicodeEncodeError:
        _say(
            f"Standard output is {sys.stdout.encoding}, so some labels are spelled out; "
            "--out keeps them as they are"
        )


def _say(text: str) -> None:
    print(text[0].upper() + text[1:], file=sys.stderr)  # the predictions may be going to stdout
