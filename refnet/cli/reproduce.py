"""Run the experiments of the two papers, and set the results beside the published ones."""

import argparse
import sys
from pathlib import Path

from refnet._support.arrays import whole_number
from refnet._support.limits import within_limit
from refnet.cli.options import add_backend, add_dtype, add_seed, add_workers
from refnet.cli.outputs import add_force
from refnet.reporting import section_text
from refnet.reproduce.part import PARTS, Settings
from refnet.reproduce.protocols import PROTOCOLS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "parts",
        nargs="*",
        metavar="PART",
        help=f"{', '.join(PARTS)} or all (default: all that need no download)",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("report"),
        metavar="DIR",
        help="the folder for index.html, results.json and figures/; parts that it already holds "
        "are kept unless they run again (default: report)",
    )
    add_force(parser)
    parser.add_argument(
        "--mnist",
        type=Path,
        metavar="DIR",
        help="a folder with the four MNIST files (default: download them once)",
    )
    parser.add_argument(
        "--protocol",
        choices=(*PROTOCOLS, "both"),
        default="both",
        help="the settings that the nAI paper states, or those inferred from its tables "
        "(default: both)",
    )
    parser.add_argument(
        "--targets",
        type=int,
        default=Settings.targets,
        metavar="N",
        help=f"random functions of each family in the regression (default: {Settings.targets})",
    )
    add_seed(parser)
    add_dtype(parser, default=None)
    add_backend(parser)
    add_workers(parser)
    parser.epilog = "Without --dtype, MNIST trains in float32 and the rest in float64."


def run(args: argparse.Namespace) -> int:
    from refnet.reproduce.folder import ReportFolder
    from refnet.reproduce.runner import run_parts, select_parts

    parts = select_parts(args.parts, mnist_at_hand=args.mnist is not None)
    targets = whole_number(args.targets, "--targets")
    settings = Settings(
        seed=args.seed,
        protocols=tuple(PROTOCOLS) if args.protocol == "both" else (args.protocol,),
        targets=within_limit(targets, "targets", "that is", "use fewer"),
        dtype=args.dtype,
        backend=args.backend,
        mnist=args.mnist,
    )
    if args.workers is not None:
        whole_number(args.workers, "--workers")
    if "mnist" in parts and args.mnist is not None:
        from refnet.reproduce.nai.mnist import load_digits

        load_digits(args.mnist)  # a wrong folder should not wait for the other parts
    folder = ReportFolder(args.out.expanduser(), args.force)

    finished = []
    try:
        for section in run_parts(parts, settings, folder, args.workers, args.scheduler):
            finished.append(section.name)
            print(section_text(section), end="\n\n", flush=True)
    finally:
        if finished:
            print(f"Saved {', '.join(finished)}: open {folder.page}", file=sys.stderr)
    return 0
