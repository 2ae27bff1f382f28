"""Write probes and expected results, to test an activation written in another language."""

import argparse
import sys
from contextlib import redirect_stdout
from pathlib import Path

from refnet.cli.check import add_probe_arguments, parse_reference
from refnet.cli.outputs import add_force, check_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_probe_arguments(parser)
    parser.add_argument(
        "-o", "--out", metavar="FILE", help="a .csv or .npz file (default: CSV on standard output)"
    )
    add_force(parser)


def run(args: argparse.Namespace) -> int:
    import numpy as np

    from refnet._support.files import write_atomically
    from refnet.oracle.elementwise.probes import as_domain
    from refnet.oracle.elementwise.quantities import single_activation
    from refnet.oracle.elementwise.vectors import make_vectors, write_csv
    from refnet.oracle.formats import find_format

    if args.out is not None:
        check_output(Path(args.out), "vectors", force=args.force)
    with redirect_stdout(sys.stderr):  # what the user's code prints must not spoil the CSV
        form = find_format(args.dtype)
        f = single_activation(parse_reference(args.activation), form)
        columns = make_vectors(f, form, as_domain(args.domain))
    if args.out is None:
        write_csv(sys.stdout.buffer, columns)
        return 0
    with write_atomically(args.out) as file:
        if Path(args.out).suffix.lower() == ".npz":
            np.savez_compressed(file, **columns)  # type: ignore[arg-type]
        else:
            write_csv(file, columns)
    print(
        f"wrote {len(columns['x']):,} rows of {', '.join(columns)} to {args.out}", file=sys.stderr
    )
    return 0
