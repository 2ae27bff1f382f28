"""Find out which activation is best for a table of your own, or across several."""

import argparse
import os
import re
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import NamedTuple

from refnet.activations import Activation
from refnet.cli.model_options import add_network_arguments, network_settings
from refnet.cli.options import add_activation, add_workers, parse_activation
from refnet.cli.outputs import add_force
from refnet.cli.table_options import (
    add_role_arguments,
    add_table_arguments,
    data_keywords,
    read_table_from,
)
from refnet.data.table import Table
from refnet.model.designs import ARCHITECTURES
from refnet.reporting import PAGE, RESULTS, check_report_folder
from refnet.study import overall
from refnet.study.candidates import DEFAULT_ACTIVATIONS, trainable_names
from refnet.study.checkpoint import is_checkpoint
from refnet.study.comparison import FOLDS, MAX_ROWS, REPEATS, Comparison, compare
from refnet.study.executors import open_executor

CHECKPOINT = "finished-fits.jsonl"
ONE_FOLDER, MANY_FOLDER = "refnet-comparison", "refnet-ranking"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_table_arguments(parser, several=True)
    add_role_arguments(parser)
    parser.add_argument(
        "--out",
        type=Path,
        metavar="FOLDER",
        help=f"where {PAGE} and {RESULTS} go (default: {ONE_FOLDER}, or {MANY_FOLDER} for several)",
    )
    add_force(parser)
    note = f"; or all (default: {' '.join(DEFAULT_ACTIVATIONS)})"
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
        help="a parameter such as beta, to train in each activation that has it",
    )
    for flag, default, meaning in (
        ("--folds", FOLDS, "the number of folds in the cross-validation"),
        ("--repeats", REPEATS, "how often the cross-validation is repeated"),
        ("--max-rows", MAX_ROWS, "use a random sample of this size from a longer table"),
    ):
        parser.add_argument(
            flag, type=int, default=default, metavar="N", help=f"{meaning} (default: {default})"
        )
    add_network_arguments(parser)
    add_workers(parser)


class Job(NamedTuple):
    """One table: its name in a ranking, what was read, and where its report goes."""

    name: str
    table: Table
    folder: Path


def run(args: argparse.Namespace) -> int:
    names = [n for a in args.activations or () for n in (trainable_names() if a == "all" else [a])]
    activations = [parse_activation(name) for name in names] or None
    is_one = len(args.table) == 1
    out = args.out or Path(ONE_FOLDER if is_one else MANY_FOLDER)
    if not is_one and len(set(names)) == 1:
        raise ValueError("a ranking across tables needs at least two activations")
    check_report_folder(out, "compare" if is_one else overall.COMMAND, args.force)
    jobs = _jobs(args, out)  # every table is read before the first is trained on
    checkpoints = [job.folder / CHECKPOINT for job in jobs]
    try:
        with open_executor(args.workers, args.scheduler, fork=True) as executor:
            comparisons = {}
            for number, job in enumerate(jobs, 1):
                if not is_one:
                    print(f"Table {number} of {len(jobs)}: {job.name}\n")
                comparisons[job.name] = _compare(args, job, activations, executor)
        if not is_one:
            ranking = overall.rank_across(comparisons)
            ranking.write(out, force=args.force)
            print(f"{ranking.summary()}\n")
    except (KeyboardInterrupt, OSError, ValueError) as error:
        if kept := [path for path in checkpoints if path.exists()]:
            where = kept[0] if is_one else out
            error.add_note(f"{where} keeps the finished fits: the same command goes on")
        raise
    for path in checkpoints:
        path.unlink(missing_ok=True)
    each = "" if is_one else ", and a folder beside them for each table"
    print(f"Wrote {out / PAGE} and {out / RESULTS}{each}")
    return 0


def _compare(
    args: argparse.Namespace, job: Job, activations: list[Activation] | None, executor: Executor
) -> Comparison:
    checkpoint = job.folder / CHECKPOINT
    if args.force and not is_checkpoint(checkpoint):
        checkpoint.unlink()
    print(job.table.summary(), end="\n\n", flush=True)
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
        **data_keywords(args, job.table),
    )
    try:
        print(f"\n{comparison.summary(notices=False)}\n", flush=True)
    finally:  # the files are written even if nobody is reading the terminal any more
        comparison.write(job.folder, job.table.summary(), force=args.force)
    return comparison


def _jobs(args: argparse.Namespace, out: Path) -> list[Job]:
    jobs, seen = list[Job](), set[tuple[Path, str]]()
    for number, text in enumerate(args.table, 1):
        path, target = _path_and_target(text)
        own = vars(args) | {"table": path, "target": target or args.target}
        table = read_table_from(argparse.Namespace(**own), mixed=True)
        name = f"{Path(path).name}:{table.targets[0]}"
        if len(args.table) == 1:
            return [Job(name, table, out)]
        if (identity := (Path(path).resolve(), table.targets[0])) in seen:
            raise ValueError(f"{name} is given twice, and a table must count only once")
        seen.add(identity)
        # Named by the table and not by its place, so that a list can grow and still resume.
        words = re.findall(r"[^\W_]+", f"{Path(path).stem} {table.targets[0]}".casefold())
        folder = out / ("-".join(words)[:60] or "table")
        if any(job.folder == folder for job in jobs):
            name, folder = f"{name} (table {number})", out / f"{folder.name}_{number}"
        check_report_folder(folder, "compare", args.force)
        jobs.append(Job(name, table, folder))
    return jobs


def _path_and_target(text: str) -> tuple[str, str | None]:
    """Split `a.csv:price` at the colon that follows a file's name. Either part may hold others."""
    ends = [len(text), *(colon.start() for colon in re.finditer(":", text))]
    end = next((end for end in ends if os.path.exists(text[:end])), ends[-1])
    return text[:end], text[end + 1 :] or None
